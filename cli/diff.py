"""The diff command."""

from typing import Annotated

import typer

import kbstore
from kbstore.diff import ChangedAnswer, ComparedPerformance, Diff
from kbstore.learners.answering.answers import NO_ANSWER
from kbstore.learners.answering.performance import Performance
from kbstore.learners.support.errors import counted, percent, shortened
from kbstore.learners.tables.label_sets import label_text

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
        if result.performance:
            _show_performance(result, result.performance)
        show(_changes_line(result, len(result.answers)))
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


def _show_performance(result: Diff, compared: ComparedPerformance) -> None:
    judged = f"On {counted(compared.rows, 'labelled row')}"
    if compared.costs:
        judged += f", by the costs of {compared.costs_of}"
    relation = "as good as" if compared.verdict == "equal" else f"{compared.verdict} than"
    show(f"{judged}, {result.new} is {relation} {result.old}:")
    rows = [_performance_cells(result.old, compared.old), _performance_cells(result.new, compared.new)]
    show_table(["version", "cost of a row", "accuracy", "precision", "coverage"], rows)
    for model, count in zip((result.old, result.new), compared.trained_on, strict=True):
        if count:
            show(f"{model} was trained on {count:,} of these rows, so new rows may do worse.")


def _performance_cells(model: str, each: Performance) -> list[str]:
    return [model, f"{each.cost:.3f}", *map(percent, (each.accuracy, each.precision, each.coverage))]


def _changes_line(result: Diff, changed: int) -> str:
    line = f"{counted(changed, 'answer')} changed"
    if not changed or not result.performance:
        return line
    line += f": {result.count('better'):,} better, {result.count('worse'):,} worse"
    if result.performance.costs or any(each.weight != 1 for each in result.answers or ()):
        saved, added = round(result.cost_of("better"), 3), round(result.cost_of("worse"), 3)
        line += f". The better ones save a cost of {saved:,.10g}, and the worse ones add {added:,.10g}."
    return line


def _answer_cells(change: ChangedAnswer) -> list[object]:
    case = shortened(", ".join(change.values.values()), WIDEST_CASE)
    return [
        change.row,
        case,
        label_text(change.old, NO_ANSWER),
        label_text(change.new, NO_ANSWER),
        label_text(change.truth),
        change.verdict,
    ]


def _more_line(count: int, limit: int | None) -> list[str]:
    return [f"  and {count - limit:,} more"] if limit and count > limit else []
