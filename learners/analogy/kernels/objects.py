"""The training instances as the searches see them: the paper's binary objects, with duplicates collapsed."""

from typing import NamedTuple, Self, TypeVar

import numpy as np

from ...support.arrays import Floats, Ints, Words

W = TypeVar("W", float, Floats)


def weight(first: W, solution: W) -> W:
    """Return W[f,i,j] from the mixing of f in the classes i and j. Kernels compile this same function.

    With q the share of a class that has f and r = 1 − q, the mixing 2·r·q is the chance that two of its instances
    differ on f. Then W = (r_i² + q_i²)(r_j² + q_j²) + 2·r_i·q_i·r_j·q_j, which is symmetric, and from 3/8 to 1.
    """
    return (1 - first) * (1 - solution) + first * solution / 2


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
    """Classes by features, from which `weight` gives W. With no columns, every weight is 1."""
    lightest: float
    """The least weight. Times a count of bits, it bounds their weighted sum from below."""

    @classmethod
    def of(cls, bits: Words, y: Ints, rows: Ints, mixing: Floats, lightest: float) -> Self:
        """Return the objects for the bits and classes of some `rows` of the training data."""
        table = np.hstack([y[:, None].astype(np.uint64), bits])
        order = np.lexsort(table.T[::-1])
        table = table[order]
        starts = np.flatnonzero(np.append(True, (table[1:] != table[:-1]).any(axis=1)))
        classes, counts = table[starts, 0].astype(np.int64), np.diff(starts, append=len(rows)).astype(np.float64)
        firsts = np.searchsorted(classes, np.arange(len(mixing) + 1))
        distinct = np.ascontiguousarray(table[starts, 1:])
        return cls(distinct, classes, counts, rows[order[starts]].astype(np.int64), firsts, mixing, lightest)
