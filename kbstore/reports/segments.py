"""The segments of an evaluation, as tables for people."""

from collections.abc import Iterator
from itertools import groupby

from ..learners.answering.evaluation import Evaluation
from ..learners.answering.metrics import interval_text
from ..learners.answering.segments import Segment
from ..learners.support.errors import percent
from ..learners.support.text_table import TextTable

MAX_ANSWERS = 4
"""A table has columns for so many answers: those whose shares differ most between the segments."""


def segment_tables(evaluation: Evaluation, limit: int | None) -> Iterator[TextTable]:
    """Yield a table for each column that the rows were divided by, of its `limit` largest segments."""
    for column, group in groupby(evaluation.segments, key=lambda segment: segment.column):
        segments = list(group)
        largest = {segment.value for segment in sorted(segments, key=lambda segment: -segment.rows)[:limit]}
        shown = _most_uneven_answers(segments)
        header = [column, "rows", "accuracy", "95% interval", "cost", "precision", "coverage"]
        header += [title for place in shown for title in (segments[0].answers[place].label, "ratio")]
        rows = [_row(segment, shown) for segment in segments if segment.value in largest]
        title = f"By {column}, with each answer's share and its ratio to the highest"
        yield TextTable(header, rows, title=title, total=len(segments), is_matrix=True)


def _most_uneven_answers(segments: list[Segment]) -> list[int]:
    def spread(place: int) -> float:
        shares = [segment.answers[place].share for segment in segments]
        return max(shares) - min(shares)

    return sorted(sorted(range(len(segments[0].answers)), key=spread, reverse=True)[:MAX_ANSWERS])


def _row(segment: Segment, shown: list[int]) -> list[str]:
    row = [
        segment.value or "(missing)",
        f"{segment.rows:,}",
        f"{segment.accuracy:.1%}",
        interval_text(segment.interval),
    ]
    row += [f"{segment.cost:.3f}", percent(segment.precision), f"{segment.coverage:.1%}"]
    for place in shown:
        row += [f"{segment.answers[place].share:.1%}", f"{segment.answers[place].ratio:.2f}"]
    return row
