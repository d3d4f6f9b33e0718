"""The train command."""

import re
import shlex
from collections.abc import Iterator
from typing import Annotated, Any

import typer

import kbstore
from kbstore import Change, UsageError
from kbstore.learners.support.errors import counted, first_few
from kbstore.learners.training.options import TrainingOptions
from kbstore.reports.description import column_lines, readable_lines, recipe_text
from kbstore.reports.summaries import estimate_lines

from . import options as o
from .lines import report
from .training_options import with_options

app = typer.Typer()
MAX_NAMES = 20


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
    """Say first what to expect of the model, then what was left out, and then how the columns were read."""
    lines = estimate_lines(change.estimate) + readable_lines(change.selection)
    if change.repeats_recipe:
        lines.append(f"  repeats the recipe: {recipe_text(change.recipe)}")
    if any(change.reapplied.values()):
        lines.append("  reapplied: " + ", ".join(f"{count:,} {kind}" for kind, count in change.reapplied.items()))
    if change.unlabelled_texts:
        lines.append(f"  also learned from {counted(change.unlabelled_texts, 'different unlabelled text')}")
    lines += [f"  left out: {counted(rows, 'row')} by ban {number}" for number, rows in change.banned.items()]
    if change.unlabelled:
        lines.append(f"  left out: {counted(change.unlabelled, 'row')} with no label")
    lines += [f"  left out: {columns} ({reason})" for columns, reason in _grouped(change.ignored)]
    lines += column_lines(change.label, change.columns)
    lines += [f"    {columns}: {note}" for columns, note in _grouped(change.notes)]
    return lines + [f"  advice: {each}" for each in change.advice]


def _grouped(notes: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each note once, with the columns that have it.

    Notes that differ only in the column that they name after an option count as one, and then say COL there.
    """
    groups: dict[str, list[str]] = {}
    for column, note in notes.items():
        general = re.sub(rf"(--[a-z-]+) {re.escape(shlex.quote(column))}(?=[ =])", r"\1 COL", note)
        groups.setdefault(general, []).append(column)
    for general, columns in groups.items():
        yield first_few(columns, MAX_NAMES), general if len(columns) > 1 else notes[columns[0]]
