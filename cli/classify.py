"""The classify command."""

import logging
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

import kbstore
from kbstore import UsageError

from . import options as o
from .answers import Printer

app = typer.Typer()
log = logging.getLogger("kbstore.progress")


@app.command()
def classify(
    ref: o.Ref,
    texts: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="Texts to classify.")] = None,
    cells: o.Set = None,
    source: Annotated[
        str | None, typer.Option("--input", metavar="FILE|-", help="A file of cases, or - for standard input.")
    ] = None,
    query: o.Query = None,
    top: Annotated[int, typer.Option(metavar="N", min=0, help="How many classes to list; 0 lists all.")] = 3,
    explain: Annotated[bool, typer.Option("--explain", help="Give the reason for each answer.")] = False,
    why: Annotated[str | None, typer.Option(metavar="LABEL", help="Explain this class, whatever the answer.")] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Copy this column to the output, as the key is. Repeatable.")
    ] = None,
    probability: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Add a column with this class's confidence. Repeatable.")
    ] = None,
    min_confidence: o.MinConfidence = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Rank the classes for each case: a table on a terminal, CSV in a pipe.

    Example: kb classify intents "turn the light off" --explain
    """
    sources = [given for given in (source, query, texts or cells) if given is not None]
    if len(sources) > 1:
        raise UsageError("Give either --input, or --query, or texts and --set.")
    if not sources and sys.stdin.isatty():
        raise UsageError("Give a text, cells with --set COL=VALUE, --input FILE or --query SQL.")
    with kbstore.open(store) as opened:
        model = opened.model(ref, database=database)
        batches: Iterable[kbstore.Answers]
        if texts or cells:
            given = o.pairs("--set", cells)
            cases = [model.case(text, given) for text in texts] if texts else [model.case(None, given)]
            batches = [
                model.classify_many(
                    cases, min_confidence=min_confidence, keep=keep or (), probability=probability or ()
                )
            ]
        else:
            reading = o.reading(header, encoding, input_format, database, query)
            batches = model.classify_stream(
                source or ("-" if query is None else None),
                min_confidence=min_confidence,
                keep=keep or (),
                probability=probability or (),
                **reading,
            )
        printer = Printer(top or None, explain=explain, why=why, json=json)
        for answers in batches:
            printer.write(answers)
            if len(answers) >= 1000 and not sys.stdout.isatty():
                log.info("Answered %s rows", f"{printer.rows:,}")
