"""How well one column predicts the class of held-out rows: by its values, and by their order.

A row's residual is its one-hot class minus the class shares. It is compared with those of the other rows that have its
value, and of the rows with near values. Counts of each value and class are enough for that, so no model is trained.
"""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints
from ..tables.column import Cells

STANDARD_ERRORS = 3
"""How far a correlation must be from chance to count as evidence."""
MOSTLY = 0.5
"""Above this agreement, the rows of one value mostly share a class, as the repeated records of one customer do."""
MOST_CLASSES = 16
"""The rarer classes are pooled, which bounds the size of the table of counts."""
MOST_COUNTS = 120
"""Ages and percentages have fewer values. Among more, smooth frequencies may come from numbering codes by frequency."""


class ClassEvidence(NamedTuple):
    """What a column says about the class."""

    agreement: float = 0.0
    """From 0, if rows with one value share a class by chance alone, to 1, if they always do."""
    is_ordered: bool = False
    """Whether near values predict the class better than they would if the values were shuffled."""
    suggests_codes: bool = False
    """Whether a number says much more about its own rows than the numbers next to it do."""


class Classes:
    """The class of each training row, and its group if the rows have groups."""

    def __init__(self, labels: Cells, groups: Cells | None = None) -> None:
        codes = labels.compact().codes
        by_size = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
        self.numbers = np.minimum(by_size, MOST_CLASSES - 1)[codes]
        self.groups = None if groups is None else groups.distinct_codes().astype(np.int64)

    def evidence(self, ranks: Ints) -> ClassEvidence:
        """Return the evidence of a column. `ranks` numbers each row's value in order, and is -1 where it is missing."""
        width, known = int(self.numbers.max()) + 1, ranks >= 0
        size = (int(ranks.max()) + 1) * width
        cells = ranks[known].astype(np.int64) * width + self.numbers[known]
        if self.groups is not None:  # A group's rows count once, or they would predict each other.
            cells = np.unique(self.groups[known] * size + cells) % size
        counts = np.bincount(cells, minlength=size).reshape(-1, width).astype(np.float64)
        return _evidence(counts[counts.any(axis=1)])


def _evidence(counts: Floats) -> ClassEvidence:
    """`counts` has a row for each value, in order, and a column for each class."""
    sizes = np.log(counts.sum(axis=1)) - np.log(counts.sum(axis=1)).mean()
    # Near counts and ages are about equally common, and near codes are not.
    is_count = len(sizes) < MOST_COUNTS and np.ptp(sizes) > 0 and sizes[1:] @ sizes[:-1] > sizes @ sizes / 2
    # One value that stands for "none", such as 0 or -1, often differs from the rest. That makes no quantity a code.
    counts = np.delete(counts, sizes.argmax(), axis=0)
    if np.count_nonzero(counts.any(axis=0)) < 2:
        return ClassEvidence()
    rows, shares = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    agreement = _agreement(counts, shares)
    # The share of the variance that a value's other rows explain: the fewer they are, the noisier their mean.
    by_value = agreement * np.average(1 - 1 / (1 + agreement * (rows - 1)), weights=rows)
    # The next values show a steep trend, and a tenth of all values a faint one.
    by_order, is_ordered = np.max([_by_order(counts, shares, reach) for reach in (1, len(rows) // 20 + 1)], axis=0)
    # Where each customer has several rows, an income fixes the class as a code does, but it has an order too.
    is_code = (by_value > 2 * by_order and not is_ordered) if agreement > MOSTLY else by_value > 4 * by_order
    return ClassEvidence(agreement, bool(is_ordered), bool(is_code and not is_count))


def _agreement(counts: Floats, shares: Floats) -> float:
    """Return the intraclass correlation, or 0 if it could be chance."""
    counts = counts[counts.sum(axis=1) > 1]
    rows = counts.sum(axis=1)
    squares = counts @ (1 - 2 * shares + shares @ shares)  # For each value, the sum of its squared residuals.
    products = np.square(counts - np.outer(rows, shares)).sum(axis=1) - squares  # And of the products of two of them.
    total, covariance = (products / (rows - 1)).sum(), np.diag(shares) - np.outer(shares, shares)
    standard_error = np.sqrt(2 * (rows / (rows - 1)).sum() * np.square(covariance).sum())
    return float(total / squares.sum()) if total > STANDARD_ERRORS * standard_error else 0.0


def _by_order(counts: Floats, shares: Floats, reach: int) -> tuple[float, bool]:
    """Return the share of variance that `reach` values on each side explain, and whether that is more than chance."""
    running, places = np.vstack([np.zeros_like(shares), counts.cumsum(axis=0)]), np.arange(len(counts))
    near = running[np.minimum(places + reach + 1, len(counts))] - running[np.maximum(places - reach, 0)] - counts
    rows, predicted = counts.sum(axis=1), near / near.sum(axis=1, keepdims=True) - shares
    products = ((counts - np.outer(rows, shares)) * predicted).sum(axis=1)
    if (total := products.sum()) <= 0:
        return 0.0, False
    explained = total**2 / (rows @ np.square(predicted).sum(axis=1)) / (rows.sum() * (1 - shares @ shares))
    return float(explained), bool(total > STANDARD_ERRORS * np.sqrt(2 * products @ products))
