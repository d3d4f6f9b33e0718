"""Cases, and trees that are being grown, as the arrays that the kernels work on."""

from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Flags, Floats, Ints, Sparse

LEAF = -1
"""The question of a node that asks none."""
UNKNOWN = -1
"""The branch of a case that cannot answer the question. It goes down every branch."""
NO_PARENT = -1

NO_NUMBERS = np.empty((0, 0))
TALLY = np.dtype([("class", "<i4"), ("count", "<f4")])
"""One class of a node's training instances. In single precision, sums that differ only by rounding are equal."""


class Inputs(NamedTuple):
    """What a tree may ask of its cases. Questions number the columns of codes, then of numbers, then the tokens.

    The branch is the code itself; for a number, 0 at or below the threshold and 1 above; for a token, 0 if the case
    has it and 1 if not. A negative code and NaN are UNKNOWN. With a threshold other than 0, a column of codes is asked
    whether it holds the code `threshold - 1`: branch 0 if it does, and otherwise 1.
    """

    codes: Ints
    numbers: Floats
    starts: Ints
    indices: Ints
    """With `starts`, each case's tokens as sparse rows."""

    def has_unknowns(self) -> bool:
        """Return whether any case cannot answer some question."""
        return bool(self.codes.min(initial=0) < 0 or np.isnan(self.numbers).any())

    def row_width(self) -> int:
        """Return how many cells and tokens a case has, on average."""
        return 1 + (self.codes.size + self.numbers.size + len(self.indices)) // max(len(self.codes), 1)


class Frontier(NamedTuple):
    """Nodes that are not pure yet. Node `n` has the instances `rows[spans[n, 0]:spans[n, 1]]`, in order of class."""

    y: Ints
    rows: Ints
    weights: Floats
    spans: Ints
    asked: Ints
    """The question of each node's parent."""

    def instances(self) -> int:
        """Return how many instances its nodes have together."""
        return spanned(self.spans)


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

    def errors(self) -> Floats:
        """Return each node's weight of instances outside its majority class."""
        counts, firsts = self.tallies["count"], self.starts[:-1]
        errors: Floats = np.add.reduceat(counts, firsts, dtype=np.float64) - np.maximum.reduceat(counts, firsts)
        return errors

    def labels(self) -> Ints:
        """Return each node's majority class."""
        return majorities(self.starts, self.tallies["class"], self.tallies["count"])

    def only(self, kept: Flags) -> Self:
        """Return the tree of the `kept` nodes. A node that loses all its children becomes a leaf."""
        parent = (np.cumsum(kept) - 1)[self.parent[kept]]
        parent[0] = NO_PARENT
        has_children = np.bincount(parent[1:], minlength=len(parent)) > 0
        question = np.where(has_children, self.question[kept], LEAF)
        sizes = np.diff(self.starts)
        starts, tallies = Sparse.sized(sizes[kept], parent).starts, self.tallies[np.repeat(kept, sizes)]
        return type(self)(parent, self.branch[kept], question, self.threshold[kept], starts, tallies)


def spanned(spans: Ints) -> int:
    """Return the total length of some rows of (start, stop)."""
    return int((spans[:, 1] - spans[:, 0]).sum())


def tallied(classes: Ints, counts: Floats) -> np.ndarray:
    """Return classes and their counts as an array of TALLY."""
    tallies = np.empty(len(classes), TALLY)
    tallies["class"], tallies["count"] = classes, counts
    return tallies


def majorities(starts: Ints, classes: Ints, counts: Floats) -> Ints:
    """Return the class with the highest count in each run `starts[n]:starts[n + 1]`; of equals, the first."""
    highest = np.repeat(np.maximum.reduceat(counts, starts[:-1]), np.diff(starts))
    labels: Ints = np.minimum.reduceat(np.where(counts == highest, classes, np.iinfo(np.int32).max), starts[:-1])
    return labels


def by_class(y: Ints) -> Ints:
    """Return all rows, class by class. They are unsigned, which spares a kernel the test for a negative index."""
    narrow = y.astype(np.min_scalar_type(y.max()))  # numpy sorts narrow integers by radix.
    return np.argsort(narrow, kind="stable").astype(np.uint32)
