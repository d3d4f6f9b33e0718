"""The diff command."""

from typing import Annotated

import typer

import kbstore
from kbstore.diff import ChangedAnswer, Diff
from kbstore.learners.answering.answers import NO_ANSWER
from kbstore.learners.support.errors import counted, shortened

from . import options as o
from .lines import as_text
from .output import WIDEST_CASE, show, show_json, show_table

app = typer.Typer()


@app.command()
def diff(
    old: o.Ref,
    new: o.Ref,
    on: Annotated[str | None, typer.Option("--on", metavar="FILE", help="List the rows whose answer changed.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=0, help="How many of each kind to print; 0 prints all.")] = 20,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Show what changed from one version to another.

    Example: kb diff intents@1 intents --on test.csv
    """
    with kbstore.open(store) as opened:
        result = opened.diff(old, new, on=on, **o.reading(header, encoding, input_format, database))
    if json:
        show_json(result)
        return
    show(
        f"{result.old} -> {result.new}", *(_difference_lines(result, limit or None) or ["The versions do not differ."])
    )
    if result.answers is not None:
        summary = f"{counted(len(result.answers), 'answer')} changed"
        if any(each.verdict for each in result.answers):
            summary += f": {result.count('better'):,} better, {result.count('worse'):,} worse"
        show(summary)
        if result.answers:
            show_table(
                ["row", "case", "old", "new", "true", "verdict"], map(_answer_cells, result.answers[: limit or None])
            )
        show(*_more_line(len(result.answers), limit or None))


def _difference_lines(result: Diff, limit: int | None) -> list[str]:
    lines = [
        "interface: changed" if key == "interface" else f"{key}: {as_text(old) or 'none'} -> {as_text(new) or 'none'}"
        for key, (old, new) in result.settings.items()
    ]
    for kind, changed in {"instances": result.instances, **result.parts}.items():
        if changed.added or changed.removed:
            lines.append(f"{kind}: {len(changed.added):,} added, {len(changed.removed):,} removed")
        for sign, parts in (("-", changed.removed), ("+", changed.added)):
            lines += [f"  {sign} {part.text}" for part in parts[:limit]] + _more_line(len(parts), limit)
    return lines


def _answer_cells(change: ChangedAnswer) -> list[object]:
    case = shortened(", ".join(change.values.values()), WIDEST_CASE)
    return [change.row, case, change.old or NO_ANSWER, change.new or NO_ANSWER, change.truth, change.verdict]


def _more_line(count: int, limit: int | None) -> list[str]:
    return [f"  and {count - limit:,} more"] if limit and count > limit else []
