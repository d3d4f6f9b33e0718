"""Cases and trees as the arrays that the kernels work on."""

from typing import NamedTuple, Self

import numpy as np

from ..support.arrays import Flags, Floats, Ints, Sparse

LEAF = -1
"""The question of a node that asks none."""
UNKNOWN = -1
"""The branch of a case that cannot answer the question. It goes down every branch."""
NOWHERE = -1
"""The parent of the root."""

NO_NUMBERS = np.empty((0, 0))
TALLY = np.dtype([("class", "<i4"), ("count", "<f4")])
"""One class of a node's training instances. In single precision, sums that differ only by rounding are equal."""


class Inputs(NamedTuple):
    """What a tree may ask of its cases. Questions are numbered through: columns of codes, of numbers, then features.

    The branch is the code itself; for a number, 0 at or below the threshold and 1 above; for a binary feature, 0 if
    the case has it and 1 if not. A negative code and NaN are UNKNOWN. With a threshold other than 0, a column of codes
    is asked whether it holds the code `threshold - 1`: branch 0 if it does, and otherwise 1.
    """

    codes: Ints
    numbers: Floats
    starts: Ints
    indices: Ints

    def has_unknowns(self) -> bool:
        return bool(self.codes.min(initial=0) < 0 or np.isnan(self.numbers).any())


class Shape(NamedTuple):
    """A tree with an entry for each node. A parent comes before its children, and they are in the order of `branch`.

    Node `n` has the classes `tallies[starts[n]:starts[n + 1]]`, ascending; there is at least one.
    """

    parent: Ints
    branch: Ints
    question: Ints
    threshold: Floats
    starts: Ints
    tallies: np.ndarray

    def support(self) -> Floats:
        support: Floats = np.add.reduceat(self.tallies["count"], self.starts[:-1], dtype=np.float64)
        return support

    def errors(self) -> Floats:
        errors: Floats = self.support() - np.maximum.reduceat(self.tallies["count"], self.starts[:-1])
        return errors

    def labels(self) -> Ints:
        """Each node's majority class; of equals, the first."""
        counts, firsts = self.tallies["count"], self.starts[:-1]
        most = np.repeat(np.maximum.reduceat(counts, firsts), np.diff(self.starts))
        labels: Ints = np.minimum.reduceat(np.where(counts == most, self.tallies["class"], 2**31 - 1), firsts)
        return labels

    def only(self, kept: Flags) -> Self:
        """Without the other nodes. A node that loses all its children becomes a leaf."""
        parent = (np.cumsum(kept) - 1)[self.parent[kept]]
        parent[0] = NOWHERE
        question = np.where(np.bincount(parent[1:], minlength=len(parent)) > 0, self.question[kept], LEAF)
        sizes = np.diff(self.starts)
        starts, tallies = Sparse.sized(sizes[kept], parent).starts, self.tallies[np.repeat(kept, sizes)]
        return type(self)(parent, self.branch[kept], question, self.threshold[kept], starts, tallies)


def tallied(classes: Ints, counts: Floats) -> np.ndarray:
    tallies = np.empty(len(classes), TALLY)
    tallies["class"], tallies["count"] = classes, counts
    return tallies
