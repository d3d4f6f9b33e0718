"""An evaluation, a comparison, live figures or a model as one HTML page, which has no script and loads nothing."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..learners.answering.card import policy_notes
from ..learners.answering.classifier import Classifier
from ..learners.answering.evaluation import Evaluation
from ..learners.support.errors import UsageError
from ..learners.support.files import write_file
from ..learners.support.templating import macro, templates_of
from ..learners.support.text_table import TextTable
from ..learners.training.selection.comparison import Comparison
from . import charts, summaries
from .scorecard import scorecard_html

if TYPE_CHECKING:
    from ..monitoring.monitor import MonitorReport

MAX_ROWS = 1000
MAX_ROWS_PER_LEARNER = 100
OWNER_ONLY = 0o600


def write_html(
    result: "Evaluation | Comparison | MonitorReport", path: str | os.PathLike[str], *, mode: int = OWNER_ONLY
) -> None:
    """Write the report on a `result` of `Model.evaluate`, `compare` or `Store.monitor` to `path`.

    It quotes the wrong rows, so it gets at most the permissions `mode`. Raises `UsageError` if `path` is in no folder
    or would replace a file that is not a page, and `KBError` if it cannot be written.
    """
    if isinstance(result, Evaluation):
        page = _render("evaluation.html", title=f"Evaluation of {result.model}", evaluation=result, max_rows=MAX_ROWS)
    elif isinstance(result, Comparison):
        page = _render(
            "comparison.html",
            title=f"Learners on {result.source}",
            comparison=result,
            table=_comparison_table(result),
            max_rows=MAX_ROWS_PER_LEARNER,
        )
    else:
        from . import monitoring

        title = f"Monitoring {result.ref}"
        page = _render("monitor.html", title=title, report=result, monitoring=monitoring, max_rows=MAX_ROWS)
    write_page(page, path, mode=mode)


def model_page(name: str, sections: Mapping[str, Sequence[str]], classifier: Classifier) -> str:
    """Return the document of the version `name`: the `sections`, whose lines read `name: text`, and what it learned."""
    return _render(
        "model.html",
        title=name,
        sections={
            heading: [line.strip().partition(": ")[::2] for line in lines] for heading, lines in sections.items()
        },
        learner=classifier.learner,
        scorecard=scorecard_html(classifier),
        notes=policy_notes(classifier),
    )


def write_page(page: str, path: str | os.PathLike[str], *, mode: int) -> None:
    """Write a page, and raise as `write_html` does."""
    write_file(page_path(path), page, mode)


def framed(title: str, page: str) -> str:
    """Return a page in a frame, for a notebook."""
    return _render("frame.html", title=title, page=page)


def page_path(path: str | os.PathLike[str]) -> Path:
    """Raise `UsageError` unless a page can be written there, so that a typo neither replaces data nor wastes a run."""
    target = Path(path)
    if target.is_dir() or not target.parent.is_dir():
        raise UsageError(f"The page cannot be written to {target}. Name a file in a folder that exists.")
    if target.is_file() and target.stat().st_size and target.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"The page would replace {target}. Give it a name that ends in .html.")
    return target


def _comparison_table(comparison: Comparison) -> TextTable:
    """Return the table of learners, with each one's interval drawn in a column after its numbers."""
    table = summaries.comparison_table(comparison)
    evaluations = [result.evaluation for result in comparison.results]
    lowest = min(each.interval[0] for each in evaluations)
    highest = max(each.interval[1] for each in evaluations)
    interval_bar = macro(__package__, "charts.html", "interval_bar")
    place = table.header.index("95% interval") + 1
    rows = [
        [*row[:place], interval_bar(each.accuracy, each.interval, lowest, highest), *row[place:]]
        for row, each in zip(table.rows, evaluations, strict=True)
    ]
    return TextTable([*table.header[:place], "", *table.header[place:]], rows)


def _render(template: str, **values: object) -> str:
    shared = {"charts": charts, "summaries": summaries, "max_classes": MAX_ROWS}
    return templates_of(__package__).get_template(template).render(shared | values)
