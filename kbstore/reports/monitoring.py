"""The report of `kb monitor` for people: its headline figures, tables and charts, as text and for a page."""

from collections.abc import Sequence
from typing import NamedTuple

from ..learners.answering.metrics import interval_text, wilson
from ..learners.support.errors import counted, listing, percent
from ..learners.support.text_table import TextTable
from ..moments import seconds_at
from ..monitoring.live_accuracy import Figures, Interval
from ..monitoring.monitor import MonitorReport

MAX_ROWS = 14
"""The most rows of a table on a terminal."""


class TrendPoint(NamedTuple):
    """A period's value and interval. `x` is from 0 to 1."""

    x: float
    value: float
    interval: Interval
    tooltip: str


class Trend(NamedTuple):
    """A share over time, on an axis from `bottom` to `top`. `reference` is drawn as a dashed line."""

    name: str
    note: str
    points: list[TrendPoint]
    bottom: float
    top: float
    reference: float | None
    first: str
    last: str


def lines(report: MonitorReport) -> list[str]:
    """Return the whole report as text."""
    text = [introduction(report), *(f"ALERT: {alert}" for alert in report.alerts)]
    if report.answers:
        text += ["", *(f"{name:<19}{value}  {note}".rstrip() for name, value, note in headline(report))]
    if sentences := notes(report):
        text += ["", *sentences]
    for table in tables(report, MAX_ROWS):
        if table.rows:
            text += ["", table.heading, *table.lines()]
    return text


def introduction(report: MonitorReport) -> str:
    ref = report.ref if report.ref == report.model else f"{report.ref} (now {report.model})"
    if not report.answers:
        others = f" Each name and tag is judged apart, and these have some: {listing(report.other_refs)}."
        return f"{ref} has no logged answers to report on.{others if report.other_refs else ''}"
    share = f"{counted(report.outcomes, 'has', 'have')} an outcome ({report.outcome_share:.1%})"
    return f"{ref}: {counted(report.answers, 'answer')} since {report.since}, of which {share}."


def headline(report: MonitorReport) -> list[tuple[str, str, str]]:
    """Return the name, value and note of each figure that there is."""
    promised = "" if report.promise is None else f"; {report.promise:.1%} promised"
    figures = []
    if report.accuracy_interval:
        figures.append((_accuracy_name(report), percent(report.accuracy), interval_text(report.accuracy_interval)))
    figures.append((_implied_name(report), percent(report.implied_accuracy), "from the confidences, not measured"))
    if report.precision_interval:
        figures.append(("precision", percent(report.precision), interval_text(report.precision_interval) + promised))
    if report.recall_interval:
        figures.append(("recall", percent(report.recall), interval_text(report.recall_interval)))
    if report.micro_f1 is not None:
        figures.append(("micro F1", percent(report.micro_f1), ""))
    figures.append(("coverage", percent(report.coverage), _interval(report.coverage_interval)))
    if report.cost_interval:
        figures.append(("cost", f"{report.cost:.3f}", "{:.3f}-{:.3f}".format(*report.cost_interval)))
        figures.append(("calibration error", percent(report.calibration_error), ""))
    return figures


def notes(report: MonitorReport) -> list[str]:
    """Return what a reader must know to trust the figures."""
    sentences = []
    if report.answers and not report.outcomes:
        sentences.append("No answer has an outcome yet, so nothing is measured. `kb outcomes` records them.")
    elif report.outcomes < report.answers:
        sentences.append("The measured figures hold for all the answers only if those with an outcome are typical.")
    if report.outcomes and report.promise is not None:
        sentences.append("Like the promise, the precision leaves out what rules and taught examples decided.")
    if report.waiting:
        sentences.append(f"{counted(report.waiting, 'outcome matches', 'outcomes match')} no answer yet.")
    if report.answers and not report.drift.judged:
        sentences.append("There are too few recent answers to test for drift.")
    elif report.answers and not report.drift.alert:
        sentences.append(f"The latest {report.drift.answers:,} answers show no drift.")
    return sentences


def tables(report: MonitorReport, max_rows: int) -> list[TextTable]:
    """Return the latest periods and versions, newest first, the classes with the most errors, and the calibration."""
    header = ["answers", "with outcome", _accuracy_name(report), "95% interval", "implied", "precision", "95% interval"]
    header += ["recall", "micro F1", "coverage", "cost"]
    periods = [[_when(report, each.start), *_cells(each)] for each in report.periods[::-1][:max_rows]]
    versions = [[each.version, *_cells(each), percent(each.promise)] for each in report.versions[::-1][:max_rows]]
    classes = [
        [
            *(each.label, f"{each.answers:,}", percent(each.outcome_share)),
            *(percent(each.precision), _interval(each.precision_interval)),
            *(f"{each.outcomes:,}", percent(each.recall), _interval(each.recall_interval)),
        ]
        for each in report.classes[:max_rows]
    ]
    class_header = [
        "class",
        "answers",
        "with outcome",
        "precision",
        "95% interval",
        "outcomes",
        "recall",
        "95% interval",
    ]
    bins = [
        [percent(confidence), f"{rows:,}", percent(right), _interval(wilson(right * rows, rows))]
        for rows, confidence, right in report.calibration
    ]
    return [
        _table([f"{report.period} (UTC)", *header], periods, "Over time", len(report.periods)),
        _table(["version", *header, "promise"], versions, "By version", len(report.versions)),
        _table(class_header, classes, "Classes, by their errors", len(report.classes)),
        _table(["confidence", "outcomes", "right", "95% interval"], bins, "Calibration", len(bins)),
    ]


def trends(report: MonitorReport) -> list[Trend]:
    """Return the charts over time for which there are figures."""
    periods = report.periods
    accuracy = [(each.accuracy, each.accuracy_interval) for each in periods]
    precision = [(each.precision, each.precision_interval) for each in periods]
    coverage = [(each.coverage, each.coverage_interval) for each in periods]
    implied = [(each.implied_accuracy, None) for each in periods]
    charts = [
        _trend(report, _accuracy_name(report).capitalize(), "Bars are 95% intervals.", accuracy)
        if report.outcomes
        else _trend(report, _implied_name(report).capitalize(), "From the confidences, not measured.", implied)
    ]
    if report.multi_label:
        recall = [(each.recall, each.recall_interval) for each in periods]
        charts.append(_trend(report, "Recall", "The share of the true labels that were given.", recall))
    if report.multi_label or report.coverage != 1 or report.promise is not None:
        note = "Of the answers that were given." if report.promise is None else "Dashes mark the promise."
        charts.append(_trend(report, "Precision", note, precision, report.promise))
        charts.append(_trend(report, "Coverage", "The share of cases that got an answer.", coverage))
    return [chart for chart in charts if chart is not None]


def _trend(
    report: MonitorReport,
    name: str,
    note: str,
    values: Sequence[tuple[float | None, Interval | None]],
    reference: float | None = None,
) -> Trend | None:
    starts, points = [seconds_at(each.start) for each in report.periods], []
    for period, start, (value, interval) in zip(report.periods, starts, values, strict=True):
        if value is not None:
            x = (start - starts[0]) / (starts[-1] - starts[0]) if len(starts) > 1 else 0.5
            points.append(
                TrendPoint(x, value, interval or (value, value), f"{_when(report, period.start)}: {value:.1%}")
            )
    if not points:
        return None
    shown = [*(end for point in points for end in point.interval), *filter(None, [reference])]
    bottom, top = min(int(min(shown) * 10), 9) / 10, min(int(max(shown) * 10) + 1, 10) / 10
    first, last = (_when(report, report.periods[end].start) for end in (0, -1))
    return Trend(name, note, points, bottom, top, reference, first, last)


def _table(header: list[str], rows: Sequence[Sequence[object]], title: str, total: int) -> TextTable:
    """Make a table without the columns that are empty, as many are until outcomes arrive."""
    used = [column for column in range(len(header)) if any(row[column] for row in rows)]
    cells = [[row[column] for column in used] for row in rows]
    return TextTable([header[column] for column in used], cells, title, total, is_matrix=True)


def _accuracy_name(report: MonitorReport) -> str:
    return "whole set right" if report.multi_label else "accuracy"


def _implied_name(report: MonitorReport) -> str:
    return "implied set right" if report.multi_label else "implied accuracy"


def _cells(figures: Figures) -> list[str]:
    return [
        *(f"{figures.answers:,}", percent(figures.outcome_share)),
        *(percent(figures.accuracy), _interval(figures.accuracy_interval), percent(figures.implied_accuracy)),
        *(percent(figures.precision), _interval(figures.precision_interval)),
        *(percent(figures.recall), percent(figures.micro_f1)),
        *(percent(figures.coverage), "" if figures.cost is None else f"{figures.cost:.3f}"),
    ]


def _when(report: MonitorReport, start: str) -> str:
    day, _, time = start.partition("T")
    return f"{day} {time[:5]}" if report.period == "hour" else day


def _interval(interval: Interval | None) -> str:
    return "" if interval is None else interval_text(interval)
