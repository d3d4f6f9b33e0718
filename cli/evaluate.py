"""The commands that measure: evaluate and compare."""

from typing import Annotated

import typer

import kbstore

from . import options as o
from .output import show, show_json

app = typer.Typer()


@app.command()
def evaluate(
    ref: o.Ref,
    data: Annotated[str, typer.Argument(metavar="DATA", help="A labelled file, or - for standard input.")],
    min_confidence: o.MinConfidence = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Measure a version against labelled rows.

    Example: kb evaluate intents test.csv
    """
    with kbstore.open(store) as opened:
        model = opened.model(ref, database=database)
        result = model.evaluate(data, min_confidence=min_confidence, **o.reading(header, encoding, input_format))
    show_json(result.as_dict()) if json else show(*(f"{key}: {value}" for key, value in result.as_dict().items()))
