"""How a scorecard's lines divide the model's instances: their rows, class rates and information values."""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints
from .card_screening import coarse_ranges
from .scorecard import Scorecard
from .sheet import listed_ranges

RANGES_WITHOUT_A_TERM = 11
"""A column that has no term is measured on its tenths, and on its missing values."""
EMPTY_CELL_WEIGHT = 0.5
"""It stands in for a class that a line lacks, which would make the information value infinite."""


class LineCounts(NamedTuple):
    """The instances in each cell of one term, laid out as its `TermSheet` is."""

    rows: Ints
    rates: Floats
    """Down, by across, by the classes of the sheet: their share of the cell's weight. NaN where it has no rows."""


class ColumnValue(NamedTuple):
    """A column's information value for each class of the sheet, against the rest."""

    column: str
    has_term: bool
    values: list[float]


def line_counts(learner: Scorecard) -> list[LineCounts]:
    """Return the counts for each term of `learner.sheet()`."""
    found = []
    for card, binner in learner.stages:
        bins = binner.bins(learner.data.cases)
        for term in card.terms:
            shape, listed = term.support.shape, np.ix_(*listed_ranges(term))
            cells = np.ravel_multi_index(term.cell_of(bins), shape)
            of_class, totals = _weights_by_cell(learner, cells, term.support.size)
            rates = np.divide(of_class, totals, out=np.full(of_class.shape, np.nan), where=totals > 0)
            rows = np.bincount(cells, minlength=term.support.size)
            found.append(LineCounts(rows.reshape(shape)[listed], rates.reshape(*shape, -1)[listed]))
    return found


def information_values(learner: Scorecard) -> list[ColumnValue]:
    """Return Σ (p − q)·ln(p / q) over each column's lines, the greatest first.

    p is a line's share of the class, and q its share of the other rows (Siddiqi, "Credit Risk Scorecards", 2006).
    """
    card, binner = learner.stages[0]
    ranges_of_axis: dict[int, Ints] = {term.axes[0]: term.down for term in card.terms if len(term.axes) == 1}
    found = []
    for number, (axis, bins) in enumerate(zip(card.axes, binner.bins(learner.data.cases), strict=True)):
        ranges = ranges_of_axis.get(number)
        if ranges is None:
            ranges = coarse_ranges(np.bincount(bins, minlength=axis.size), RANGES_WITHOUT_A_TERM, ordered=axis.ordered)
        _, lines = np.unique(ranges[bins], return_inverse=True)
        of_class, totals = _weights_by_cell(learner, lines, int(lines.max()) + 1)
        p, q = (_shares(each) for each in (of_class, totals - of_class))
        name = axis.condition(np.array([False, True])).phrase if axis.subject != axis.column else axis.column
        found.append(ColumnValue(name, number in ranges_of_axis, ((p - q) * np.log(p / q)).sum(axis=0).tolist()))
    return sorted(found, key=lambda each: -max(each.values))


def _weights_by_cell(learner: Scorecard, cells: Ints, count: int) -> tuple[Floats, Floats]:
    """Return cells by the classes of the sheet: the weight of each. The second result has one column: all weight."""
    data, class_count = learner.data, len(learner.features.classes)
    sums = np.bincount(cells * class_count + data.y, data.weights, count * class_count)
    by_class = sums.astype(np.float64).reshape(count, class_count)
    return by_class[:, learner.outputs.class_numbers(learner.features)], by_class.sum(axis=1, keepdims=True)


def _shares(weights: Floats) -> Floats:
    filled = np.where(weights > 1e-6, weights, EMPTY_CELL_WEIGHT)
    shares: Floats = filled / filled.sum(axis=0)
    return shares
