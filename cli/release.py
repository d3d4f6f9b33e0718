"""The command that moves a tag through the gate: release."""

from typing import Annotated

import typer

import kbstore
from kbstore import UsageError
from kbstore.releasing import ReleaseRefused

from . import options as o
from .output import show_result

app = typer.Typer()


@app.command()
def release(
    ref: o.Ref,
    tag: Annotated[str, typer.Argument(metavar="TAG", help="The tag to move, such as prod. It may be protected.")],
    on: Annotated[
        str | None, typer.Option(metavar="FILE", help="Labelled rows to compare on, or - for standard input.")
    ] = None,
    query: o.Query = None,
    must_pass: Annotated[
        str | None, typer.Option(metavar="FILE", help="Labelled cases that must all be answered correctly.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Move the tag even if a check fails. The log says so.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only compare, and move nothing.")] = False,
    author: o.Author = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Move a tag to a version, unless that is clearly worse than what the tag holds. Exits with 1 if it is refused.

    Example: kb release intents prod --on test.csv
    """
    if on is None and query is None and not force:
        raise UsageError("Give labelled rows to compare on, with --on FILE or --query SQL.")
    reading = o.reading(header, encoding, input_format, database, query)
    with kbstore.open(store) as opened:
        try:
            result = opened.release(
                ref, tag, on=on, must_pass=must_pass, force=force, dry_run=dry_run, author=author, **reading
            )
        except ReleaseRefused as refused:
            show_result(refused.release, *refused.release.lines(), json=json)
            raise
    show_result(result, *result.lines(), json=json)
    if dry_run and not result.passed and not force:
        raise ReleaseRefused(result)
