"""The commands that correct a model, list its corrections and retract them."""

import os
from typing import Annotated

import typer

import kbstore
from kbstore import Change, InputError, UsageError
from kbstore.arguments import targets_from
from kbstore.learners.answering.answers import NO_ANSWER
from kbstore.learners.support.errors import counted, listing
from kbstore.learners.tables.label_sets import label_text
from kbstore.learners.tables.table import Case
from kbstore.learners.tables.values import unescape_formula
from kbstore.moments import readable_time
from kbstore.readers import read

from . import options as o
from .lines import answers_from_lines, correction_lines, report
from .output import show, show_json, show_result, show_rows

app = typer.Typer()
MAX_LISTED = 10
Ids = Annotated[list[int] | None, typer.Option("--id", metavar="N", help="An instance, as `kb query` lists it.")]
Keys = Annotated[list[str] | None, typer.Option("--key", metavar="VALUE", help="An instance, by your own id of it.")]
AuditFile = Annotated[
    str | None, typer.Option("--input", metavar="FILE|-", help="The instances in what `kb audit` printed.")
]
By = Annotated[str | None, typer.Option("--by", metavar="AUTHOR", help="All the corrections of this author.")]
Classes = Annotated[list[str] | None, typer.Option("--class", metavar="LABEL", help="A whole class.")]


@app.command()
def learn(
    name: o.Movable,
    data: Annotated[str | None, typer.Argument(metavar="DATA|TEXT", help="A labelled file; with --as, a text.")] = None,
    label: Annotated[
        list[str] | None,
        typer.Option("--as", metavar="LABEL", help="The class of one example. Repeat it for several labels."),
    ] = None,
    cells: o.Set = None,
    key: Annotated[str | None, typer.Option("--key", metavar="VALUE", help="Your own id of that example.")] = None,
    provisional: Annotated[
        bool, typer.Option("--provisional", help="The labels are unsure: train on them only until better data arrives.")
    ] = False,
    message: o.Message = "",
    author: o.Author = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Teach examples. They are live at once, and later trainings keep them.

    An example replaces the instance with its key. With NAME@TAG, the tagged version is taught and the tag moves.
    The current version gets the lesson too.

    Example: kb learn intents --as light_off "lights out"
    """
    if label is None and (data is None or cells or key):
        raise UsageError("Give a labelled file, or one example with --as LABEL.")
    if data is None and not cells:
        raise UsageError("Give the example: a text, or its cells with --set COL=VALUE.")
    if label is not None and data and "." in data and os.path.isfile(data):  # noqa: PTH113
        raise UsageError(f"{data} is a file, but --as takes one text. Give the file a label column, and drop --as.")
    with kbstore.open(store) as opened:
        example: Case = data or ""
        if cells:
            example = opened.model(name, follow=False).case(data, o.pairs("--set", cells))
        change = opened.learn(
            name,
            example if label is None else [example],
            label=_one_or_several(label) if label else None,
            key=key,
            provisional=provisional,
            message=message,
            author=author,
            **o.reading(header, encoding, input_format, database),
        )
        lines = [f"  new instance id: {listing(change.learned)}"] if change.learned else []
        if change.replaced:
            lines.append(f"  replaces the id: {listing(change.replaced)}")
        report(change, "Taught", [*lines, *_changed_answer_lines(change)], json)


@app.command()
def forget(
    name: o.Movable,
    ids: Ids = None,
    keys: Keys = None,
    labels: Classes = None,
    source: AuditFile = None,
    keep_out: Annotated[
        bool, typer.Option("--keep-out/--no-keep-out", help="Whether later trainings leave the rows out too.")
    ] = True,
    message: o.Message = "",
    author: o.Author = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Remove instances or a class. Later trainings leave them out too; older versions keep them.

    Example: kb forget intents --id 12
    """
    with kbstore.open(store) as opened:
        chosen = [*(ids or ()), *(_read_audit_file(opened, name, source, "id") if source else ())]
        change = opened.forget(
            name, chosen, key=keys or (), label=labels or (), keep_out=keep_out, message=message, author=author
        )
    lines = [f"  forgot {counted(len(change.forgotten), 'instance')}"]
    if change.still_in:
        holders = ", ".join(f"{change.name}@{number}" for number in change.still_in[-MAX_LISTED:])
        more = f" and {len(change.still_in) - MAX_LISTED:,} older" if len(change.still_in) > MAX_LISTED else ""
        lines.append(f"  still held by {holders}{more}; `kb erase` removes data from every version and model")
    report(change, "Made", lines, json)


@app.command()
def relabel(
    name: o.Movable,
    to: Annotated[
        list[str] | None,
        typer.Option("--as", metavar="NEW", help="The class to move them to. Repeat it for several labels."),
    ] = None,
    ids: Ids = None,
    keys: Keys = None,
    labels: Classes = None,
    source: AuditFile = None,
    message: o.Message = "",
    author: o.Author = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Move instances to another class, or rename or merge a class. Later trainings do the same to their rows.

    Example: kb relabel intents --class weather --as forecast
    """
    if source and ids:
        raise UsageError("Give either --input or --id, not both.")
    with kbstore.open(store) as opened:
        change = opened.relabel(
            name,
            _read_audit_file(opened, name, source, "suggested") if source else ids or (),
            key=keys or (),
            label=labels or (),
            to=_one_or_several(to) if to else "",
            message=message,
            author=author,
        )
    report(
        change,
        "Made",
        [f"  moved {counted(len(change.relabelled), 'instance')} to {', '.join(to or ['other classes'])}"],
        json,
    )


@app.command()
def corrections(
    name: Annotated[str, typer.Argument(metavar="NAME[@TAG]", help="A model; with a tag, only what that has.")],
    by: By = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """List a model's corrections, oldest first, with the name and tags that have each.

    Example: kb corrections intents --by support
    """
    with kbstore.open(store) as opened:
        listed = opened.corrections(name, by=by)
    if json:
        show_json(*listed)
    elif not listed:
        show(f"{name} has no corrections" + (f" by {by}" if by else ""))
    else:
        rows = []
        for each in listed:
            live = " ".join(each.live) + (" (retracted)" if each.retracted else "")
            rows.append((each.number, readable_time(each.time) if each.time else "", each.author, live, each.text))
        show_rows(["number", "time", "author", "live in", "correction"], rows)


@app.command()
def retract(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The model.")],
    numbers: Annotated[
        list[int] | None, typer.Argument(metavar="[N]...", help="Corrections, as `kb corrections` numbers them.")
    ] = None,
    by: By = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Only those since 2027-01-31T14:30 (UTC), or in the last 12h or 7d."),
    ] = None,
    message: o.Message = "",
    author: o.Author = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Take corrections back from a model, its tags and later trainings. The others stay.

    Example: kb retract intents --by support --since 7d
    """
    with kbstore.open(store) as opened:
        result = opened.retract(
            name, numbers or (), by=by, since=since, message=message, author=author, database=database
        )
    show_result(result, *correction_lines("Retracted", result.retracted), *answers_from_lines(result.now), json=json)


def _one_or_several(labels: list[str]) -> str | list[str]:
    """One text stays a text, since it may join several labels."""
    return labels[0] if len(labels) == 1 else labels


def _read_audit_file(store: kbstore.Store, name: str, source: str, column: str) -> dict[int, str]:
    """Return one `column` of what `kb audit` printed, by instance id. Refuse a file that no longer fits the model."""
    table = read(source, header=True)
    if absent := sorted({"id", column} - table.columns.keys()):
        raise InputError(f"{table.source} has no column {listing(absent)}. Give it what `kb audit` prints.")
    instances = {each.id: each for each in store.model(name, follow=False).query("instances")}
    listed: dict[int, str] = {}
    for row, id_ in enumerate(targets_from(table.columns["id"].tolist(), (), ()).ids):
        cells = {key: unescape_formula(text) for key, text in table.record(row).items()}
        stored = {"label": instances[id_].label, "key": instances[id_].key or ""} if id_ in instances else {}
        if any(cells.get(key, value) != value for key, value in stored.items()):
            raise InputError(f"{table.where(row)} does not describe #{id_} as it is now. Run `kb audit` again.")
        if listed.setdefault(id_, cells[column]) != cells[column]:
            raise InputError(f"{table.where(row)} gives #{id_} a second class, {cells[column]!r}. Keep one of the two.")
    return listed


def _changed_answer_lines(change: Change) -> list[str]:
    changed = change.changed_answers
    if not changed:
        return []
    lines = [f"  {counted(len(changed), 'stored example')} changed answer:"]
    for each in changed[:MAX_LISTED]:
        old, new = label_text(each.old, NO_ANSWER), label_text(each.new, NO_ANSWER)
        lines.append(f"    #{each.id} ({label_text(each.label)}): {old} -> {new}, {each.verdict}")
    if len(changed) > MAX_LISTED:
        lines.append(f"    and {len(changed) - MAX_LISTED:,} more")
    return lines
