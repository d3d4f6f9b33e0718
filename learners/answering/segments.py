"""The figures of an evaluation for each value of a column, to show whom a model serves worse or treats differently."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..columns.names import as_written, spellings
from ..columns.schema import is_internal
from ..support.arrays import Flags, Floats
from ..support.errors import InputError, suggest
from ..tables.column import Cells
from ..tables.table import Table
from ..tables.values import MISSING, spell
from .decisions import Decisions
from .metrics import wilson

MAX_NUMBERS, RANGES = 100, 5
"""A column with more distinct numbers than this is cut into so many ranges of about equal size.

One with more distinct dates is divided by month.
"""
MAX_SEGMENTS = 1000
_ISO_DATE = re.compile(r"\d{4}-\d{2}-\d{2}([ T].*)?")


@dataclass(frozen=True)
class AnswerShare:
    """How often a segment gets one answer."""

    label: str
    share: float
    """Of all the segment's rows, also those with no answer."""
    ratio: float
    """`share`, divided by the highest share of this answer in any segment of the column: the adverse impact ratio."""


@dataclass(frozen=True)
class Segment:
    """The rows with one `value` in a `column`, which is "" where it is missing. The figures are as for all rows."""

    column: str
    value: str
    rows: int
    accuracy: float
    interval: tuple[float, float]
    cost: float
    precision: float | None
    coverage: float
    answers: list[AnswerShare]
    """One for each class that any row gets as its answer."""


def segment_cells(table: Table, column: str) -> Cells:
    """Return each row's segment. Raises `InputError` if there is no such column, or it has too many values."""
    if not (names := spellings(column, table.columns)):
        known = [name for name in table.columns if not is_internal(name)]
        raise InputError(f"{table.source} has no column {column!r} to divide it by.{suggest(column, known)}")
    cells = as_written(table, names).map(lambda value: "" if value in MISSING else value).compact()
    numbers = table.columns[names[0]].numbers[table.columns[names[0]].codes]
    if len(cells.values) > MAX_NUMBERS and np.array_equal(np.isnan(numbers), cells.holds("")):
        return _ranges(numbers)
    if len(cells.values) > MAX_NUMBERS and all(_ISO_DATE.fullmatch(value) for value in cells.values if value):
        return _months(cells)
    if len(cells.values) > MAX_SEGMENTS:
        raise InputError(
            f"The column {column!r} has {len(cells.values):,} values, which are too many segments. "
            f"Divide the rows by one with at most {MAX_SEGMENTS:,}."
        )
    return cells


def _months(dates: Cells) -> Cells:
    months, codes = np.unique([value[: len("2024-03")] for value in dates.values], return_inverse=True)
    return Cells(codes[dates.codes], months.tolist())


def _ranges(numbers: Floats) -> Cells:
    edges = np.unique(np.nanquantile(numbers, np.arange(1, RANGES) / RANGES, method="higher"))
    texts = list(map(spell, edges.tolist()))
    names = [f"below {texts[0]}", *(f"{low} to below {high}" for low, high in pairwise(texts)), f"{texts[-1]} or more"]
    return Cells(np.where(np.isnan(numbers), len(names), edges.searchsorted(numbers, "right")), [*names, ""])


def segments_of(
    column: str,
    cells: Cells,
    decisions: Decisions,
    *,
    right: Flags,
    costs: Floats,
    weights: Floats,
) -> list[Segment]:
    """Return a segment for each value of `cells`. The arrays have an item for each row."""
    classes, abstained, (given_rows, labels) = decisions.classes, decisions.abstained, decisions.given_classes()
    codes, count = cells.codes.astype(np.int64), len(cells.values)

    def sums(values: Floats | Flags) -> Floats:
        return np.bincount(codes, weights * values, count).astype(np.float64)

    totals, answered, hits, total_costs = sums(np.ones(len(codes))), sums(~abstained), sums(right), sums(costs)
    given = np.bincount(codes[given_rows] * len(classes) + labels, weights[given_rows], count * len(classes)).reshape(
        count, -1
    )
    shares = given / np.where(totals > 0, totals, 1)[:, None]
    highest, rows, squares = shares.max(axis=0), np.bincount(codes, minlength=count), sums(weights)
    segments = []
    for code in np.flatnonzero(totals).tolist():
        accuracy, effective_rows = float(hits[code] / totals[code]), float(totals[code] ** 2 / squares[code])
        answers = [
            AnswerShare(classes[c], float(shares[code, c]), float(shares[code, c] / highest[c]))
            for c in np.flatnonzero(highest).tolist()
        ]
        segment = Segment(
            column=column,
            value=cells.values[code],
            rows=int(rows[code]),
            accuracy=accuracy,
            interval=wilson(accuracy * effective_rows, effective_rows),
            cost=float(total_costs[code] / totals[code]),
            precision=float(hits[code] / answered[code]) if answered[code] else None,
            coverage=float(answered[code] / totals[code]),
            answers=answers,
        )
        segments.append(segment)
    return segments
