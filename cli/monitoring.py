"""The commands for a model in use: recording what turned out to be true, and reporting on it."""

import sys
from typing import Annotated

import typer

import kbstore
from kbstore import UsageError
from kbstore.learners.tables.values import escape_formula
from kbstore.readers.label_sheet import GUARDED_COLUMN

from . import options as o
from .output import csv_line, say, show_json, show_result

app = typer.Typer()
Log = Annotated[str | None, typer.Option("--log", metavar="PATH_OR_URL", help="The answer log. Default: KB_LOG.")]


@app.command()
def outcomes(
    name: o.Name,
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="Rows with a key or an answer_id, and the true class.")
    ] = None,
    query: o.Query = None,
    export: Annotated[bool, typer.Option("--export", help="Print the logged cases with their outcomes.")] = False,
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of outcomes. Default: the model's label.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COL", help="The column that says when each became known. Default: now.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only outcomes from this time on, such as 2024-03-31 or 7d.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Export only outcomes from before this time.")
    ] = None,
    log: Log = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Record the true classes of logged answers, or export them. It teaches nothing.

    Example: kb outcomes churn closed.csv --log answers.db
    """
    if [file is not None, query is not None, export].count(True) != 1:
        raise UsageError("Give either a FILE of outcomes, or --query, or --export.")
    if export and (label or time):
        raise UsageError("--label and --time name columns to record from. They do not go with --export.")
    if until and not export:
        raise UsageError("--until goes with --export.")
    with kbstore.open(store) as opened:
        if export:
            _print_rows(opened.export_outcomes(name, since=since, until=until, log=log), json=json)
            return
        reading = o.reading(header, encoding, input_format, database, query)
        recorded = opened.outcomes(name, file, label=label, time=time, since=since, log=log, **reading)
    show_result(recorded, *recorded.lines(), json=json)


@app.command()
def monitor(
    ref: o.Movable,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only answers from this time on, such as 2024-03-31 or 7d.")
    ] = None,
    html: Annotated[str | None, typer.Option(metavar="FILE", help="Also write a self-contained report.")] = None,
    log: Log = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Report live accuracy and drift. Exit with status 1 on an alert.

    Example: kb monitor churn@prod --since 30d --log answers.db
    """
    from kbstore.reports import monitoring
    from kbstore.reports.html import page_path, write_html

    page = None if html is None else page_path(html)
    with kbstore.open(store) as opened:
        report = opened.monitor(ref, since=since, log=log)
        if page is not None:
            write_html(report, page, mode=opened.file_mode)
    show_result(report, *monitoring.lines(report), json=json)
    if report.alert:
        raise typer.Exit(1)


def _print_rows(rows: list[dict[str, str]], *, json: bool) -> None:
    if not rows:
        say("No logged answer has such an outcome.")
    elif json:
        show_json(*rows)
    else:
        is_guarded = any(escape_formula(cell) != cell for row in rows for cell in row.values())
        mark = {GUARDED_COLUMN: ""} if is_guarded else {}  # So that kb reads the cells back as they were.
        sys.stdout.write(csv_line(rows[0] | mark))
        sys.stdout.writelines(csv_line((row | mark).values(), line_breaks=True) for row in rows)
