"""The figures of an evaluation for each value of a column, to show whom a model serves worse or treats differently."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..columns.names import as_written, spellings
from ..columns.schema import is_internal
from ..support.arrays import Floats
from ..support.errors import InputError, suggest
from ..tables.column import Cells
from ..tables.table import Table
from ..tables.values import MISSING, spell
from .decisions import Decisions
from .metrics import weighted_interval
from .performance import Graded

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


def segments_of(column: str, cells: Cells, decisions: Decisions, truth: Cells, weights: Floats) -> list[Segment]:
    """Return a segment for each value of `cells`, which has an item for each row, as `truth` and `weights` do."""
    policy, classes, graded = decisions.classifier.policy, decisions.classes, Graded.of(decisions, truth, weights)
    shares = _answer_shares(cells, decisions, weights)
    highest = shares.max(axis=0)
    by_value = np.argsort(cells.codes, kind="stable")
    segments = []
    for rows in np.split(by_value, np.flatnonzero(np.diff(cells.codes[by_value])) + 1):
        code = int(cells.codes[rows[0]])
        figures = graded.take(rows).performance(policy)
        answers = [
            AnswerShare(classes[c], float(shares[code, c]), float(shares[code, c] / highest[c]))
            for c in np.flatnonzero(highest).tolist()
        ]
        interval = weighted_interval(figures.accuracy, weights[rows])
        segments.append(
            Segment(column, cells.values[code], len(rows), interval=interval, answers=answers, **vars(figures))
        )
    return segments


def _answer_shares(cells: Cells, decisions: Decisions, weights: Floats) -> Floats:
    """Return, as values by classes, the share of the rows with each value that are given each class."""
    rows, classes = decisions.given_classes()
    given = np.zeros((len(cells.values), len(decisions.classes)))
    np.add.at(given, (cells.codes[rows], classes), weights[rows])
    totals = np.bincount(cells.codes, weights, len(cells.values))
    shares: Floats = given / np.where(totals > 0, totals, 1)[:, None]
    return shares
