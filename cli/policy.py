"""The policy command."""

from typing import Annotated

import typer

import kbstore
from kbstore.learners.support.errors import counted, listing
from kbstore.reports.summaries import estimate_lines, policy_lines

from . import options as o
from .output import show, show_json

app = typer.Typer()


@app.command()
def policy(
    name: o.Name,
    precision: Annotated[
        float | None, typer.Option(metavar="P", help="Abstain so that at least this share of the answers is right.")
    ] = None,
    on: Annotated[
        str | None, typer.Option(metavar="FILE", help="Labelled real cases to measure that on. Default: held-out rows.")
    ] = None,
    cost: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=TIMES", help="Missing this class costs so many ordinary errors.")
    ] = None,
    rules: Annotated[str | None, typer.Option(metavar="FILE", help="YAML rules that decide before the model.")] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="OPTION", help="Drop precision, on, cost or rules. Repeatable.")
    ] = None,
    message: o.Message = "",
    author: o.Author = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Set how confidences become decisions, in a new version. With no options, show that.

    Example: kb policy tickets --precision 0.95 --cost fraud=10
    """
    with kbstore.open(store) as opened:
        report = opened.policy(
            name,
            precision=precision,
            on=on,
            cost=cost,
            rules=rules,
            unset=unset or (),
            message=message,
            author=author,
            **o.reading(header, encoding, input_format, database),
        )
    if json:
        show_json(report)
        return
    heading = f"Made {report.model}" if report.changed else report.model
    show(f"{heading}, with {'this policy:' if report.policy else 'no policy'}", *policy_lines(report.policy))
    for rule in report.rules:
        if ids := rule.contradicting:
            show(f"  rule {rule.number} contradicts {counted(len(ids), 'training row')}, with the id {listing(ids)}")
    show(*estimate_lines(report.estimate))
