"""The train command."""

from typing import Annotated, Any

import typer

import kbstore
from kbstore import Change, UsageError
from kbstore.learners.support.errors import counted
from kbstore.learners.training.options import TrainingOptions
from kbstore.reports.description import column_lines, readable_lines, recipe_text
from kbstore.reports.summaries import estimate_lines

from . import options as o
from .lines import report
from .training_options import with_options

app = typer.Typer()
MOST_NOTES = 60


@app.command()
@with_options(TrainingOptions, before="message")
def train(
    name: o.Name,
    data: Annotated[
        list[str] | None, typer.Argument(metavar="DATA", help="Labelled files, or - for standard input.")
    ] = None,
    message: o.Message = "",
    author: o.Author = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    query: o.Query = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Train the next version of a model. It repeats the model's recipe and corrections, with these options on top.

    Example: kb train intents examples/intents.csv
    """
    if not data and query is None:
        raise UsageError("Give the data: labelled files, - for standard input, or --query SQL.")
    with kbstore.open(store, create=True) as opened:
        change = opened.train(
            name,
            o.files(data) if data else None,
            message=message,
            author=author,
            **options,
            **o.reading(header, encoding, input_format, database, query),
        )
    report(change, "Trained", _lines(change), json)


def _lines(change: Change) -> list[str]:
    lines = [f"  repeats the recipe: {recipe_text(change.recipe)}"] if change.repeats_recipe else []
    lines += column_lines(change.label, change.columns)
    lines += [f"    {column}: {note}" for column, note in list(change.notes.items())[:MOST_NOTES]]
    if len(change.notes) > MOST_NOTES:
        lines.append(f"    and {len(change.notes) - MOST_NOTES:,} more columns, which --json lists")
    if change.unlabelled:
        lines.append(f"  left out: {counted(change.unlabelled, 'row')} with no label")
    lines += [f"  left out: {column} ({reason})" for column, reason in change.ignored.items()]
    lines += [f"  left out: {counted(rows, 'row')} by ban {number}" for number, rows in change.banned.items()]
    if any(change.reapplied.values()):
        lines.append("  reapplied: " + ", ".join(f"{count:,} {kind}" for kind, count in change.reapplied.items()))
    lines += estimate_lines(change.estimate) + readable_lines(change.selection)
    return lines + [f"  advice: {each}" for each in change.advice]
