"""An evaluation, a comparison or a model as one HTML page, which has no script and loads nothing."""

import os
import re
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from ..learners.answering.evaluation import Evaluation
from ..learners.contract import Learner
from ..learners.support.errors import UsageError, counted
from ..learners.support.files import write_file
from ..learners.training.selection.comparison import Comparison
from . import charts, summaries
from .scorecard import scorecard_html

MOST_ROWS = 1000
MOST_ROWS_A_LEARNER = 100
OWNER_ONLY = 0o600
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def write_html(result: Evaluation | Comparison, path: str | os.PathLike[str], *, mode: int = OWNER_ONLY) -> None:
    """Write the report on a `result` of `Model.evaluate` or `compare` to `path`.

    It quotes the wrong rows, so it gets at most the permissions `mode`. Raises `UsageError` if `path` is in no folder
    or would replace a file that is not a page, and `KBError` if it cannot be written.
    """
    page = _evaluation_page(result) if isinstance(result, Evaluation) else _comparison_page(result)
    write_file(page_path(path), page, mode)


def write_model_html(name: str, learner: Learner[Any], path: str | os.PathLike[str], *, mode: int = OWNER_ONLY) -> None:
    """Write what the version `name` learned, as `write_html` would: a scorecard as charts, and others as lines."""
    body = scorecard_html(learner) or "<pre>" + escape("\n".join(learner.describe(None))) + "</pre>"
    write_file(page_path(path), _page(name, body), mode)


def page_path(path: str | os.PathLike[str]) -> Path:
    """Check that a page can go there, so that a slip of the hand replaces no data and wastes no long run."""
    target = Path(path)
    if target.is_dir() or not target.parent.is_dir():
        raise UsageError(f"The page cannot be written to {target}. Name a file in a folder that exists.")
    if target.is_file() and target.stat().st_size and target.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"The page would replace {target}. Give it a name that ends in .html.")
    return target


def _evaluation_page(result: Evaluation) -> str:
    lead = f"{counted(result.rows, 'row')} of {result.source}."
    return _page(f"Evaluation of {result.model}", _notes([lead]) + _details(result, MOST_ROWS))


def _comparison_page(comparison: Comparison) -> str:
    listing, evaluations = summaries.standings(comparison), [each.evaluation for each in comparison.results]
    scale = min(each.interval[0] for each in evaluations), max(each.interval[1] for each in evaluations)
    rows = [
        [*map(escape, row[:3]), charts.interval_bar(each.accuracy, each.interval, scale), *map(escape, row[3:])]
        for row, each in zip(listing.rows, evaluations, strict=True)
    ]
    table = _table([*listing.header[:3], "", *listing.header[3:]], rows)
    lead = f"{counted(comparison.rows, 'row')}, {comparison.method}. Times are processor time."
    details = (
        f"<details{'' if rank else ' open'}><summary>{escape(each.model)}</summary>"
        f"{_details(each, MOST_ROWS_A_LEARNER)}</details>"
        for rank, each in enumerate(evaluations)
    )
    notes = _notes(summaries.reading_of(comparison) + comparison.warnings)
    body = f'{_notes([lead])}<div class="scroll">{table}</div>{notes}<h2>Each learner</h2>{"".join(details)}'
    return _page(f"Learners on {comparison.source}", body)


def _details(result: Evaluation, most_rows: int) -> str:
    figures = "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in result.figures().items())
    on_line = "Dots on the dashed line are right as often as they claim. A larger dot stands for more rows."
    shading = "Blue is right and red is wrong; darker is a larger share of the class. Point at a cell for its count."
    if len(result.classes) > charts.MOST_CLASSES:
        shading += f" These are the {charts.MOST_CLASSES} classes with the most errors, of {len(result.classes):,}."
    beside = (
        _section("Calibration", charts.calibration_plot(result.calibration), on_line)
        + _listed(summaries.class_scores(result, MOST_ROWS), "short")
        + _listed(summaries.confused_pairs(result, most_rows), "short")
    )
    return (
        f'<dl>{figures}</dl>{_notes(summaries.caveats(result))}{_curves(result)}<div class="beside">{beside}</div>'
        + _section("Confusion matrix", charts.confusion_matrix(result), shading)
        + _listed(summaries.wrong_rows(result, most_rows))
    )


def _curves(result: Evaluation) -> str:
    """Return the ROC, precision-recall and gains charts: of the rarer of two classes, or else of the weakest."""
    shown = result.separations[:1]
    if len(result.separations) > 2:
        shown = sorted(result.separations, key=lambda each: (each.average_precision, each.label))[: charts.MOST_CURVES]
    if not shown:
        return ""
    legend = "".join(
        f'<li class="series{number}">{escape(each.label)}: AUC {each.auc:.1%}, '
        f"average precision {each.average_precision:.1%}, lift {each.lift:.1f}</li>"
        for number, each in enumerate(shown)
    )
    note = "Each curve follows one class as rows are taken in order of their confidence in it. Dashes mark chance."
    if len(result.separations) > charts.MOST_CURVES:
        note += f" These are the {len(shown)} classes of {len(result.separations):,} with the least average precision."
    plots = (
        _section("ROC", charts.roc_plot(shown))
        + _section("Precision and recall", charts.precision_recall_plot(shown))
        + _section("Gains", charts.gains_plot(shown))
    )
    return f'<div class="beside">{plots}</div><ul class="legend">{legend}</ul>{_notes([note])}'


def _listed(listing: summaries.Listing, style: str = "") -> str:
    if not listing.rows:
        return ""
    table = _table(listing.header, [[escape(cell) for cell in row] for row in listing.rows])
    return _section(listing.heading, table, style=style)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table of cells that are HTML already."""
    numeric = [
        all(re.fullmatch(r"([-\d.,]*%?|\w+ \d+)", cell) for cell in column) for column in zip(*rows, strict=True)
    ]

    def line(tag: str, cells: Sequence[str]) -> str:
        opening = (f'{tag} class="number"' if number else tag for number in numeric)
        return "<tr>" + "".join(f"<{o}>{cell}</{tag}>" for o, cell in zip(opening, cells, strict=True)) + "</tr>\n"

    return (
        f"<table><thead>{line('th', header)}</thead><tbody>{''.join(line('td', row) for row in rows)}</tbody></table>"
    )


def _section(heading: str, content: str, *notes: str, style: str = "") -> str:
    return f'<section><h2>{escape(heading)}</h2>{_notes(notes)}<div class="scroll {style}">{content}</div></section>\n'


def _notes(notes: Sequence[str]) -> str:
    return "".join(f"<p>{escape(note)}</p>" for note in notes)


def _page(title: str, body: str) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title><style>\n{style}</style></head>\n"
        f"<body><h1>{escape(title)}</h1>\n{body}</body></html>\n"
    )
