"""The commands that measure: evaluate and compare."""

from dataclasses import replace
from typing import Annotated, Any

import typer

import kbstore
from kbstore import UsageError, comparing
from kbstore.learners.answering.evaluation import Evaluation
from kbstore.learners.support.errors import counted, shortened
from kbstore.learners.support.files import ANYONE
from kbstore.learners.tables.values import number
from kbstore.learners.training.options import ColumnOptions
from kbstore.reports import summaries
from kbstore.reports.description import column_lines
from kbstore.reports.html import page_path, write_html

from . import options as o
from .ask import Now, TimeZone, show_command_evaluation
from .output import show, show_json
from .training_options import with_options

app = typer.Typer()
Html = Annotated[str | None, typer.Option("--html", metavar="FILE", help="Also write a self-contained report.")]
LINES = 20
WIDEST_CELL = 100


@app.command()
def evaluate(
    ref: o.Ref,
    data: Annotated[
        str | None, typer.Argument(metavar="DATA", help="A labelled file, or - for standard input.")
    ] = None,
    query: o.Query = None,
    min_accuracy: Annotated[
        float | None, typer.Option(metavar="P", min=0, max=1, help="Exit with status 1 if the accuracy is lower.")
    ] = None,
    min_precision: Annotated[
        float | None, typer.Option(metavar="P", min=0, max=1, help="The same, for the answers that are given.")
    ] = None,
    min_coverage: Annotated[
        float | None, typer.Option(metavar="P", min=0, max=1, help="The same, for the share of rows answered.")
    ] = None,
    min_auc: Annotated[float | None, typer.Option(metavar="P", min=0, max=1, help="The same, for the AUC.")] = None,
    min_recall: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=P", help="The same, for one class's recall. Repeatable.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Give the figures for each value of this column too. Repeatable."),
    ] = None,
    weight: Annotated[
        str | None, typer.Option(metavar="COL", help="How much each row counts. Default: the model's, if DATA has it.")
    ] = None,
    html: Html = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help=f"Lines in each list; 0 is all. Default: {LINES}, or all with --json."),
    ] = None,
    min_confidence: o.MinConfidence = None,
    commands: Annotated[
        bool, typer.Option("--commands", help="Score what `kb ask` would run, with the values in a column `slots`.")
    ] = False,
    now: Now = None,
    time_zone: TimeZone = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Measure a version against labelled rows.

    Example: kb evaluate intents test.csv --min-accuracy 0.9
    """
    if data is None and query is None:
        raise UsageError("Give a labelled file, or --query SQL.")
    if commands and (
        by or min_recall or {html, min_precision, min_coverage, min_auc, min_confidence, weight} != {None}
    ):
        raise UsageError("--commands does not go with --html, --weight, --by, or any --min- option but --min-accuracy.")
    least_recalls = dict(map(_least_recall, min_recall or ()))
    if not commands and (now or time_zone):
        raise UsageError("--now and --time-zone are for --commands.")
    reading = o.reading(header, encoding, input_format, database, query)
    page = None if html is None else page_path(html)
    with kbstore.open(store) as opened:
        model = opened.model(ref, database=database)
        if commands:
            scored = model.evaluate_commands(data, now=now, time_zone=time_zone, **reading)
            show_command_evaluation(scored, (LINES if limit is None and not json else limit) or None, json=json)
            scored.require(min_accuracy=min_accuracy)
            return
        result = model.evaluate(data, min_confidence=min_confidence, weight=weight, by=by or (), **reading)
        if page:
            write_html(result, page, mode=opened.file_mode)
    if json:
        show_json(result.as_dict(limit or None))
    else:
        _show_evaluation(result, LINES if limit is None else limit or None)
    result.require(
        min_accuracy=min_accuracy,
        min_precision=min_precision,
        min_coverage=min_coverage,
        min_auc=min_auc,
        min_recall=least_recalls,
    )


@app.command()
@with_options(ColumnOptions, before="header")
def compare(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help="Labelled files, or - for standard input.")],
    test: Annotated[str | None, typer.Option(metavar="FILE", help="Test on this, and do not cross-validate.")] = None,
    learner: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this one, such as c45, auto or ib1:k=5,metric=mvdm. Repeatable."),
    ] = None,
    folds: Annotated[int, typer.Option(metavar="N", min=2, help="How many parts to cross-validate over.")] = 5,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Another number gives other folds.")] = 0,
    html: Html = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    store: o.Store = None,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Compare the learners on your data. Nothing is stored.

    Example: kb compare examples/tennis.csv --learner c45 --learner ib1
    """
    page = None if html is None else page_path(html)
    result = comparing.compare(
        o.files(data),
        test=test,
        learners=learner or (),
        folds=folds,
        seed=seed,
        **options,
        **o.reading(header, encoding, input_format),
    )
    if json:
        show_json(result.as_dict())
    else:
        show(f"{result.source}: {counted(result.rows, 'row')} answered, {result.method}")
        show(*column_lines(result.label, result.columns), "")
        show(*summaries.comparison_table(result).lines())
        show("", *summaries.conclusions(result))
    if page:
        write_html(result, page, mode=ANYONE)


def _least_recall(item: str) -> tuple[str, float]:
    """Split `LABEL=P` at its last sign, since a label such as `<=50K` may have one too."""
    label, _, share = item.rpartition("=")
    least = number(share.strip())
    if not label or least is None or not 0 <= least <= 1:
        raise UsageError(f"--min-recall takes LABEL=P, with P from 0 to 1, not {item!r}.")
    return label, least


def _show_evaluation(result: Evaluation, limit: int | None) -> None:
    show(f"{result.model} on {counted(result.rows, 'row')} of {result.source}")
    show(*(f"  {name}: {value}" for name, value in result.figures().items()), *summaries.caveats(result))
    tables = [
        make_table(result, limit)
        for make_table in (summaries.class_table, summaries.confusion_table, summaries.error_table)
    ]
    for table in [*summaries.segment_tables(result, limit), *tables]:
        if limit is not None:
            table = replace(table, rows=[[shortened(str(cell), WIDEST_CELL) for cell in row] for row in table.rows])
        if table.rows:
            show("", table.heading, *table.lines())
