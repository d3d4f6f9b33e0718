"""The commands that make a version: train, learn and forget."""

import os
from typing import Annotated

import typer

import kbstore
from kbstore import Change, UsageError
from kbstore.learners.support.errors import counted, listing
from kbstore.learners.tables.table import Case

from . import options as o
from .leaderboard import estimate_lines
from .output import show, show_json

app = typer.Typer()


@app.command()
def train(
    name: o.Name,
    data: Annotated[list[str], typer.Argument(metavar="DATA", help="Labelled files, or - for standard input.")],
    learner: Annotated[str, typer.Option(metavar="NAME", help="`kb learners` lists them.")] = "auto",
    param: o.Params = None,
    message: o.Message = "",
    out_of_scope: Annotated[
        str | None, typer.Option(metavar="FILE", help="Examples that belong to no class; sets when to abstain.")
    ] = None,
    label: o.Label = None,
    text: o.Text = None,
    nominal: o.Nominal = None,
    numeric: o.Numeric = None,
    ignore: o.Ignore = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Drop what was taught and forgotten.")] = False,
    interface: Annotated[str | None, typer.Option(metavar="FILE", help="A lexicon, look-ups and SQL commands.")] = None,
    database: o.Database = None,
    semantic: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Add sentence embeddings from a hub name or a folder.")
    ] = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Train the next version of a model.

    Example: kb train intents examples/intents.csv
    """
    with kbstore.open(store, create=True) as opened:
        change = opened.train(
            name,
            o.files(data),
            learner=learner,
            params=o.pairs("--param", param),
            message=message,
            label=label,
            text=text or (),
            nominal=nominal or (),
            numeric=numeric or (),
            ignore=ignore or (),
            out_of_scope=out_of_scope,
            fresh=fresh,
            interface=interface,
            database=database,
            semantic=semantic,
            **o.reading(header, encoding, input_format),
        )
    lines = column_lines(change.label, change.columns)
    lines += [f"  left out: {column} ({reason})" for column, reason in change.ignored.items()]
    if any(change.reapplied.values()):
        lines.append("  reapplied: {taught:,} taught, {forgotten:,} forgotten".format(**change.reapplied))
    report(change, "Trained", lines + estimate_lines(change.estimate), json)


@app.command()
def learn(
    name: o.Name,
    data: Annotated[str | None, typer.Argument(metavar="DATA|TEXT", help="A labelled file; with --as, a text.")] = None,
    label: Annotated[str | None, typer.Option("--as", metavar="LABEL", help="The class of one example.")] = None,
    cells: o.Set = None,
    message: o.Message = "",
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Teach examples. They are live at once, and later trainings keep them.

    Example: kb learn intents --as light_off "lights out"
    """
    if label is None and (data is None or cells):
        raise UsageError("Give a labelled file, or one example with --as LABEL.")
    if data is None and not cells:
        raise UsageError("Give the example: a text, or its cells with --set COL=VALUE.")
    if label is not None and data and "." in data and os.path.isfile(data):  # noqa: PTH113
        raise UsageError(f"{data} is a file, but --as takes one text. Give the file a label column, and drop --as.")
    with kbstore.open(store) as opened:
        example: Case = data or ""
        if cells:
            example = opened.model(name, follow=False).case(data, o.pairs("--set", cells))
        given = example if label is None else [example]
        reading = o.reading(header, encoding, input_format)
        change = opened.learn(name, given, label=label, message=message, database=database, **reading)
    report(change, "Taught", [f"  new instance id: {listing(change.learned)}"], json)


@app.command()
def forget(
    name: o.Name,
    ids: Annotated[
        list[int] | None, typer.Option("--id", metavar="N", help="An instance, as `kb query` lists it.")
    ] = None,
    labels: Annotated[list[str] | None, typer.Option("--class", metavar="LABEL", help="A whole class.")] = None,
    message: o.Message = "",
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Remove instances or a class. Later trainings leave them out too.

    Example: kb forget intents --id 12
    """
    with kbstore.open(store) as opened:
        change = opened.forget(name, ids or (), label=labels or (), message=message)
    lines = [f"  forgot {counted(len(change.forgotten), 'instance')}"]
    if change.still_in:
        holders = ", ".join(f"{name}@{number}" for number in change.still_in)
        lines.append(f"  still held by {holders}; to erase it, `kb delete` those and `kb pack`")
    report(change, "Made", lines, json)


def column_lines(label: str, columns: dict[str, str]) -> list[str]:
    by_kind: dict[str, list[str]] = {"label": [label]}
    for column, kind in columns.items():
        by_kind.setdefault(kind, []).append(column)
    return [f"  {kind}: {', '.join(names)}" for kind, names in by_kind.items()]


def report(change: Change, verb: str, lines: list[str], json: bool) -> None:
    if json:
        show_json(change.as_dict())
    else:
        show(f"{verb} {change.model}: {change.learner}, {counted(change.instances, 'instance')}", *lines)
