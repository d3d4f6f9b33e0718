"""The training instances as the searches see them: the paper's binary objects, with duplicates collapsed."""

from typing import NamedTuple, Self

import numpy as np

from ..support.arrays import Floats, Ints, Words


class Objects(NamedTuple):
    """Distinct (class, bits) pairs, in the order of class and then bits, so that row order changes nothing."""

    bits: Words
    classes: Ints
    counts: Floats
    """How many instances each object stands for."""
    rows: Ints
    """The first of those instances, as a row of the training data."""
    firsts: Ints
    """The first object of each class, and lastly their total."""
    mixing: Floats
    """Classes by features, from which `proportions.weight` gives W. With no columns, every weight is 1."""
    lightest: float
    """The least weight. Times a count of bits, it bounds their weighted sum from below."""

    @classmethod
    def of(cls, bits: Words, y: Ints, rows: Ints, mixing: Floats, lightest: float) -> Self:
        """From the bits and classes of some `rows` of the training data."""
        table = np.hstack([y[:, None].astype(np.uint64), bits])
        order = np.lexsort(table.T[::-1])
        table = table[order]
        starts = np.flatnonzero(np.append(True, (table[1:] != table[:-1]).any(axis=1)))
        classes, counts = table[starts, 0].astype(np.int64), np.diff(starts, append=len(rows)).astype(np.float64)
        firsts = np.searchsorted(classes, np.arange(len(mixing) + 1))
        distinct = np.ascontiguousarray(table[starts, 1:])
        return cls(distinct, classes, counts, rows[order[starts]].astype(np.int64), firsts, mixing, lightest)


def balanced_sample(order: Ints, y: Ints, size: int) -> Ints:
    """The first rows of each class in `order`, dealt class by class in turn until there are `size`."""
    by_class = order[np.argsort(y[order], kind="stable")]
    classes = y[by_class]
    ranks = np.arange(len(order)) - np.searchsorted(classes, classes)
    return np.sort(by_class[np.argsort(ranks, kind="stable")[:size]])
