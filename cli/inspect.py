"""The commands that look at a store: list, log, show, query and learners."""

from itertools import chain, islice
from typing import Annotated, Any

import typer

import kbstore
from kbstore.learners.tables.values import spell
from kbstore.learners.training.registry import catalogue
from kbstore.moments import readable_time

from . import options as o
from .lines import as_text
from .output import show, show_json, show_result, show_rows, show_table

app = typer.Typer()
LATEST_MOVES = 30


@app.command("list")
def list_models(store: o.Store = None, json: o.Json = False) -> None:
    """List the models, each at its current version.

    Example: kb list
    """
    with kbstore.open(store) as opened:
        models = opened.models()
    if json:
        show_json(*models)
    else:
        rows = [
            (info.name, info.version, info.learner, info.instances, readable_time(info.created), " ".join(info.tags))
            for info in models
        ]
        show_rows(["name", "version", "learner", "instances", "created", "tags"], rows)


@app.command()
def log(
    name: o.Name,
    everything: Annotated[
        bool, typer.Option("--all", help=f"Show every move, not only the latest {LATEST_MOVES}.")
    ] = False,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Show a model's latest versions and moves of its name and tags, newest first. --json has every version.

    Example: kb log intents
    """
    with kbstore.open(store) as opened:
        versions = {entry.version: entry for entry in opened.log(name)}
        if json:
            show_json(*versions.values())
            return
        moves = opened.moves(name)
    rows, first_moves = [], {move.version: move for move in moves}
    for move in moves if everything else moves[:LATEST_MOVES]:
        entry = versions.get(move.version or 0)
        note = f"{move.tag or move.name}: {move.previous or 'none'} -> {move.version or 'none'}"
        if entry and move.action == entry.action and move is first_moves[move.version]:
            marks = " ".join(["current", *entry.marked_tags()] if entry.current else entry.marked_tags())
            message = ", ".join(filter(None, [move.tag and note, entry.message]))
            facts: tuple[object, ...] = (entry.learner, entry.instances, marks, message)
        else:
            if move.gate:
                note += f", {_gate_note(move.gate)}"
            facts = ("", "", "", f"{note} (since deleted)" if move.version and not entry else note)
        rows.append((readable_time(move.time), move.action, move.version, *facts, move.author))
    show_rows(["time", "action", "version", "learner", "instances", "tags", "message", "author"], rows)
    if len(rows) < len(moves):
        show(f"and {len(moves) - len(rows):,} earlier; --all shows them")


def _gate_note(gate: dict[str, Any]) -> str:
    costs = " -> ".join(f"{gate[side]['cost']:.4f}" for side in ("old", "new") if gate[side])
    figures = f"cost {costs} on {gate['rows']:,} rows" if costs else "no rows to compare on"
    return f"{figures}, FORCED past {', '.join(gate['failed'])}" if gate["forced"] else figures


@app.command("show")
def show_model(
    ref: o.Ref,
    depth: Annotated[int, typer.Option(metavar="N", min=0, help="How deep to print a tree; 0 prints everything.")] = 6,
    style: Annotated[str, typer.Option("--format", metavar="FORMAT", help="text, dot or mermaid.")] = "text",
    html: Annotated[
        str | None, typer.Option("--html", metavar="FILE", help="Also write the model's document, as a page.")
    ] = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Print a version: its columns and classes, and its tree, rules, prototypes or weights.

    Example: kb show tennis --format dot
    """
    with kbstore.open(store) as opened:
        model = opened.model(ref, follow=False)
        if html is not None:
            opened.write_html(model.info.model, html)
    if style != "text":
        graph = model.draw(style, depth=depth or None)
        show_result({"model": model.info.model, style: graph}, *graph.split("\n"), json=json)
        return
    shown = model.show(depth=depth or None)
    show_result(shown, *shown.lines(), json=json)


@app.command()
def query(
    ref: o.Ref,
    kind: Annotated[str, typer.Argument(metavar="KIND", help="instances, prototypes, nodes or rules.")],
    label: Annotated[str | None, typer.Option("--class", metavar="LABEL", help="Only of this class.")] = None,
    feature: Annotated[
        str | None, typer.Option("--feature", metavar="FEATURE", help="Only with this column, phrase or COL=VALUE.")
    ] = None,
    min_support: Annotated[float, typer.Option(metavar="N", help="Only with this many instances behind them.")] = 0,
    taught: Annotated[bool, typer.Option("--taught", help="Only instances that were taught.")] = False,
    key: Annotated[str | None, typer.Option("--key", metavar="VALUE", help="Only instances with this key.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=0, help="At most this many.")] = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """List a model's objects.

    Example: kb query intents instances --class light_off --feature kitchen
    """
    with kbstore.open(store) as opened:
        parts = opened.model(ref).query(
            kind, label=label, feature=feature, min_support=min_support, taught=taught, key=key
        )
    rows = (part.as_dict() for part in islice(parts, limit))
    if json:
        for row in rows:
            show_json(row)
    elif (first := next(rows, None)) is not None:
        cells = (list(_flat_cells(row).values()) for row in chain([first], rows))
        show_rows(list(_flat_cells(first)), cells)


@app.command()
def learners(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Show this learner's parameters.")] = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """List the learners and their parameters.

    Example: kb learners ib1
    """
    found = catalogue(name)
    if json:
        show_json(*found)
    elif name is None:
        rows = [(each["name"], each["help"], " ".join(p["name"] for p in each["params"])) for each in found]
        show_rows(["learner", "what it is", "parameters"], rows)
    else:
        show(f"{found[0]['name']}: {found[0]['help']}")
        if params := [(p["name"], spell(p["default"]), p["takes"], p["help"]) for p in found[0]["params"]]:
            show_table(["parameter", "default", "takes", "meaning"], params)


def _flat_cells(row: dict[str, Any]) -> dict[str, str]:
    """Return a part's row as text by column name. Each of an instance's values gets a column of its own."""
    cells = {name: as_text(value) for name, value in row.items() if name != "values"}
    for name, value in row.get("values", {}).items():
        while name in row or name in cells:
            name = f"values.{name}"
        cells[name] = as_text(value)
    return cells
