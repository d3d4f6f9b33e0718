"""How well one column predicts the class of held-out rows: by its values, and by their order.

Both are gains in the Brier score over predicting the class shares, as a share of that score. They come in closed form
from the counts of each value and class, so no model is trained, and the order of the rows does not matter.
"""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints
from ..tables.column import Cells

STANDARD_ERRORS = 3
"""How far a statistic must be from chance to count as evidence."""
MOST_CLASSES = 16
"""The rarer classes are pooled, which bounds the size of the table of counts."""
MOST_COUNTS = 64
"""Beyond so many values, smooth frequencies are no sign of a count: codes are often numbered by frequency."""
SMOOTHINGS = (1, 4, 16, 64, 256)
"""The numbers of rows with average classes that are tried as a prior for each value."""


class ClassEvidence(NamedTuple):
    """What a column says about the class."""

    by_value: float = 0.0
    """The gain from predicting each row by the other rows with its value, or 0 if that could be chance."""
    by_order: float = 0.0
    """The gain from predicting each row by the nearest other values, with all the rows of its own held out."""
    agreement: float = 0.0
    """The intraclass correlation: 0 if rows with one value share a class by chance alone, and 1 if they always do."""
    orders_the_classes: bool = False
    """Whether `by_order` is more than chance would give if the values were shuffled."""
    looks_like_counts: bool = False
    """Whether there are few values, and near ones are about equally common. Those of a code are not."""

    @property
    def fixes_the_class(self) -> bool:
        """Whether the rows of one value mostly share a class, as the repeated records of one customer do."""
        return self.by_value > 0 and self.agreement > 0.5

    @property
    def suggests_codes(self) -> bool:
        """Whether a number says much more about its own rows than about those of the numbers next to it."""
        if self.looks_like_counts:
            return False
        if self.fixes_the_class:  # An income does so too where each customer has several rows, but it has an order.
            return self.by_value > 2 * self.by_order and not self.orders_the_classes
        return self.by_value > 4 * self.by_order


class Classes:
    """The class of each training row, and its group if the rows have groups."""

    def __init__(self, labels: Cells, groups: Cells | None = None) -> None:
        codes = labels.compact().codes
        by_size = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
        self.numbers = np.minimum(by_size, MOST_CLASSES - 1)[codes]
        self.groups = None if groups is None else groups.distinct_codes().astype(np.int64)

    def evidence(self, ranks: Ints) -> ClassEvidence:
        """Return the evidence of a column. `ranks` numbers each row's value in order, and is -1 where it is missing."""
        width = int(self.numbers.max()) + 1
        size = (int(ranks.max()) + 1) * width
        known = ranks >= 0
        if not known.any():
            return ClassEvidence()
        cells = ranks[known].astype(np.int64) * width + self.numbers[known]
        if self.groups is not None:  # A group's rows count once, or they would predict each other.
            cells = np.unique(self.groups[known] * size + cells) % size
        return _evidence(np.bincount(cells, minlength=size).reshape(-1, width))


def _evidence(counts: Ints) -> ClassEvidence:
    """`counts` has a row for each value, in order, and a column for each class."""
    rows = counts.sum(axis=1)
    # One value that stands for "none", such as 0 or -1, often differs from the rest. That makes no quantity a code.
    counts = counts[(rows > 0) & (np.arange(len(rows)) != rows.argmax())]
    if np.count_nonzero(counts.sum(axis=0)) < 2:
        return ClassEvidence()
    residuals = _Residuals(counts.astype(np.float64))
    by_value, agreement = residuals.gain_by_value()
    by_order = residuals.gain_by_order()
    # One fitted factor gains by chance what one row explains, and what one value does, weighted by its rows.
    shares = residuals.rows / residuals.rows.sum()
    by_chance = 1 / residuals.rows.sum() + agreement * (shares @ shares)
    return ClassEvidence(
        by_value,
        by_order,
        agreement,
        orders_the_classes=bool(by_order > STANDARD_ERRORS**2 * by_chance),
        looks_like_counts=len(counts) < MOST_COUNTS and _is_smooth(rows[rows > 0]),
    )


def _is_smooth(rows: Ints) -> bool:
    """Return whether the numbers of rows of neighbouring values correlate by more than a half."""
    sizes = np.log(rows) - np.log(rows).mean()
    return bool(np.ptp(rows) > 0 and sizes[1:] @ sizes[:-1] > (sizes @ sizes) / 2)


class _Residuals:
    """A row's residual is its one-hot class minus the class shares. Predicting `d` for it gains `2 r·d - d·d`."""

    def __init__(self, counts: Floats) -> None:
        self.rows = counts.sum(axis=1)
        shares = counts.sum(axis=0) / self.rows.sum()
        self.sums = counts - np.outer(self.rows, shares)
        """For each value, the sum of its rows' residuals."""
        self.squares = counts @ (1 - 2 * shares + shares @ shares)
        """For each value, the sum of their squared lengths."""
        self.covariance = np.diag(shares) - np.outer(shares, shares)

    def gain_by_value(self) -> tuple[float, float]:
        """Return the leave-one-out gain at the best smoothing, and the intraclass correlation."""
        repeats = self.rows > 1
        rows, squares = self.rows[repeats], self.squares[repeats]
        lengths = np.square(self.sums[repeats]).sum(axis=1)
        products = lengths - squares  # Of each row's residual with the sum of the others'.
        others = (rows - 2) * lengths + squares  # The squared lengths of those sums.
        agreement = float((products / (rows - 1)).sum())
        standard_error = np.sqrt(2 * (rows / (rows - 1)).sum() * np.square(self.covariance).sum())
        if agreement <= STANDARD_ERRORS * standard_error:
            return 0.0, 0.0
        gain = max((2 * products / (rows - 1 + k) - others / (rows - 1 + k) ** 2).sum() for k in SMOOTHINGS)
        return max(float(gain / self.squares.sum()), 0.0), agreement / float(squares.sum())

    def gain_by_order(self) -> float:
        """Return the gain from the 1, 4, 16 or more values on each side, whichever is best."""
        places = np.arange(len(self.rows))
        running_sums = np.vstack([np.zeros_like(self.sums[0]), self.sums.cumsum(axis=0)])
        running_rows = np.append(0, self.rows.cumsum())
        best, reach = 0.0, 1
        while reach < len(places) / 2:
            start, stop = np.maximum(places - reach, 0), np.minimum(places + reach + 1, len(places))
            neighbours = running_rows[stop] - running_rows[start] - self.rows
            predicted = (running_sums[stop] - running_sums[start] - self.sums) / (neighbours + 1)[:, None]
            product = (self.sums * predicted).sum()
            if product > 0:  # The prediction is scaled by the factor that suits it best, as smoothing does for values.
                best = max(best, product**2 / (self.rows @ np.square(predicted).sum(axis=1)))
            reach *= 4
        return float(best / self.squares.sum())
