"""The commands of the labelling loop: suggest and audit."""

import sys
from typing import Annotated

import typer

import kbstore
from kbstore.learners.answering.audit import Audit, Suspect
from kbstore.learners.answering.suggestions import Suggestion
from kbstore.learners.support.errors import counted, listing, shortened
from kbstore.learners.tables.label_sets import label_text
from kbstore.learners.tables.table import case_text
from kbstore.readers.label_sheet import guess_column

from . import options as o
from .output import WIDEST_CASE, csv_line, say, show, show_json, show_rows, show_table

app = typer.Typer()
Top = Annotated[int, typer.Option(metavar="N", min=1, help="How many to list.")]


@app.command()
def suggest(
    ref: o.Ref,
    file: Annotated[str, typer.Argument(metavar="FILE", help="Unlabelled rows, or - for standard input.")],
    top: Top = 50,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Pick the rows most worth labelling. In a pipe it prints CSV: fill in its last column, and `kb learn` it.

    Example: kb suggest intents inbox.csv --top 100 > to-label.csv
    """
    with kbstore.open(store) as opened:
        model = opened.model(ref, database=database, follow=False)
    suggestions = model.suggest(file, top=top, **o.reading(header, encoding, input_format))
    if not suggestions:
        say("There is nothing to suggest: every row is empty, or the model has it already.")
    if json:
        show_json(*suggestions)
    elif sys.stdout.isatty():
        rows = [
            (each.row, _short_case_text(each.values), label_text(each.label), f"{each.confidence:.2f}")
            for each in suggestions
        ]
        show_table(["row", "case", "guess", "confidence"], rows)
    else:
        _write_labelling_sheet(suggestions, model.classifier.schema.label)


@app.command()
def audit(ref: o.Ref, top: Top = 50, store: o.Store = None, json: o.Json = False) -> None:
    """List the stored instances whose label is probably wrong, then contradictions, and classes that overlap.

    Keep the rows that you agree with, and give them to `kb relabel --input` or `kb forget --input`.

    Example: kb audit intents > suspects.csv
    """
    with kbstore.open(store) as opened:
        found = opened.model(ref, follow=False).audit(top=top)
    if json:
        show_json(*found)
    elif sys.stdout.isatty():
        show(f"{counted(len(found), 'suspect instance')}, most suspect first")
        for each in found:
            show(
                f"  #{each.id} {_short_case_text(each.values)}: {_change_text(each)}",
                f"    {each.reason}",
            )
        show(*_contradiction_and_overlap_lines(found))
        return
    else:
        rows = [
            (
                e.id,
                e.key,
                label_text(e.label),
                label_text(e.suggested),
                f"{e.confidence:.4f}",
                case_text(e.values),
                e.reason,
            )
            for e in found
        ]
        show_rows(["id", "key", "label", "suggested", "confidence", "case", "reason"], rows)
    if lines := _contradiction_and_overlap_lines(found):
        say("\n".join(lines))


def _change_text(suspect: Suspect) -> str:
    return f"{label_text(suspect.label)} -> {label_text(suspect.suggested)}"


def _write_labelling_sheet(suggestions: list[Suggestion], label: str) -> None:
    """Write CSV with the user's columns, the model's guess, and an empty label column to fill in."""
    names = list(dict.fromkeys(name for each in suggestions for name in each.values))
    sys.stdout.write(csv_line([*names, guess_column([*names, label]), label]))
    for each in suggestions:
        sys.stdout.write(csv_line([*map(each.values.get, names), label_text(each.label), ""], line_breaks=True))


def _contradiction_and_overlap_lines(found: Audit) -> list[str]:
    lines = []
    if found.contradictions:
        lines.append("Identical instances with different classes")
    for each in found.contradictions:
        classes = "; ".join(f"{label}: id {listing(ids)}" for label, ids in each.ids.items())
        lines.append(f"  {_short_case_text(each.values)} ({classes})")
    if found.overlaps:
        lines.append("Classes that overlap; `kb relabel --class` merges two")
    for overlap in found.overlaps:
        first, second = overlap.classes
        lines.append(f"  {first} and {second}: {overlap.confused:,} of {overlap.instances:,} are taken for the other")
    return lines


def _short_case_text(values: dict[str, str]) -> str:
    return shortened(" ".join(case_text(values).split()), 2 * WIDEST_CASE)
