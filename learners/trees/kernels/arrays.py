"""A tree and its cases, as the arrays that the kernels work on.

As in CART, each inner node asks a *question*: a column or a token, by its number, with a threshold where it needs one.
"""

from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Flags, Floats, Ints, Sparse

LEAF = -1
"""The question of a node that asks none."""
UNKNOWN = -1
"""The branch of a case that cannot answer the question. It goes down every branch."""
NO_PARENT = -1

NO_RANKS = np.empty(0, np.int64)
NO_NUMBERS = np.empty((0, 0))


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
    """Nodes that wait to be split. Node `n` has the instances `rows[spans[n, 0]:spans[n, 1]]`, in order of class."""

    y: Ints
    rows: Ints
    weights: Floats
    spans: Ints
    asked: Ints
    """The question of each node's parent."""

    def instances(self) -> int:
        """Return how many instances its nodes have together."""
        return total_length(self.spans)


class TreeArrays(NamedTuple):
    """A tree in memory, with an entry for each node. It is grown, pruned, searched and explained in this form.

    The nodes are in level order, and siblings are in the order of their branches.
    """

    question: Ints
    threshold: Floats
    first: Ints
    """The children of node `n` are `first[n]:first[n + 1]`."""
    parent: Ints
    branch: Ints
    """Which answer to the parent's question leads to the node."""
    support: Floats
    """The total weight of the node's training instances."""
    starts: Ints
    """Node `n` has the entries `starts[n]:starts[n + 1]` of `classes` and `counts`; there is at least one."""
    classes: Ints
    counts: Floats
    ranks: Ints = NO_RANKS
    """For an IGTree that can ask for tokens, the level of each question. Otherwise it is empty."""
    floors: Ints = NO_RANKS
    """With `ranks`, the level after that of each node's parent."""

    @classmethod
    def of(
        cls, *, parent: Ints, branch: Ints, question: Ints, threshold: Floats, classes: Sparse, counts: Floats
    ) -> Self:
        """Return the tree of some nodes. Each parent must come before its children, and those in branch order.

        `classes` has a row for each node, and `counts` a weight for each of its entries. The counts are rounded to
        single precision, so that sums which differ only by rounding are equal.
        """
        if (np.diff(parent) < 0).any():
            order = _level_order(parent)
            entries = Sparse(classes.starts, np.arange(len(counts))).take(order)
            classes, counts = Sparse(entries.starts, classes.indices[entries.indices]), counts[entries.indices]
            branch, question, threshold = branch[order], question[order], threshold[order]
            parent = np.append(NO_PARENT, np.argsort(order)[parent[order[1:]]])
        counts = counts.astype(np.float32).astype(np.float64)
        return cls(
            question=question.astype(np.int64),
            threshold=np.where(question == LEAF, 0.0, threshold),
            first=np.cumsum(np.append(1, np.bincount(parent[1:], minlength=len(parent)))),
            parent=parent.astype(np.int64),
            branch=branch.astype(np.int64),
            support=np.add.reduceat(counts, classes.starts[:-1]),
            starts=classes.starts,
            classes=classes.indices.astype(np.int32),
            counts=counts,
        )

    def with_ranks(self, ranks: Ints) -> Self:
        """Return an IGTree with the level of each question, from which a search finds the levels that it leaves out."""
        return self._replace(ranks=ranks, floors=np.append(0, ranks[self.question[self.parent[1:]]] + 1))

    def pruned_to(self, kept: Flags) -> Self:
        """Return the tree of the `kept` nodes. A node that loses all its children becomes a leaf."""
        parent = (np.cumsum(kept) - 1)[self.parent[kept]]
        parent[0] = NO_PARENT
        has_children = np.bincount(parent[1:], minlength=len(parent)) > 0
        sizes = np.diff(self.starts)
        kept_entries = np.repeat(kept, sizes)
        return self.of(
            parent=parent,
            branch=self.branch[kept],
            question=np.where(has_children, self.question[kept], LEAF),
            threshold=self.threshold[kept],
            classes=Sparse.sized(sizes[kept], self.classes[kept_entries]),
            counts=self.counts[kept_entries],
        )

    def labels(self) -> Ints:
        """Return each node's majority class; of equals, the first."""
        firsts = self.starts[:-1]
        highest = np.repeat(np.maximum.reduceat(self.counts, firsts), np.diff(self.starts))
        candidates = np.where(self.counts == highest, self.classes, np.iinfo(np.int32).max)
        labels: Ints = np.minimum.reduceat(candidates, firsts)
        return labels

    def errors(self) -> Floats:
        """Return each node's weight of instances outside its majority class."""
        errors: Floats = self.support - np.maximum.reduceat(self.counts, self.starts[:-1])
        return errors

    def children(self, node: int) -> range:
        """Return the numbers of a node's children."""
        return range(self.first.item(node), self.first.item(node + 1))

    def path(self, node: int, top: int = 0) -> list[int]:
        """Return the nodes below `top`, down to and including `node`."""
        path = []
        while node > top:
            path.append(node)
            node = self.parent.item(node)
        return path[::-1]

    def class_counts(self, node: int) -> dict[int, float]:
        """Return a node's training instances by class, in the order of the classes."""
        entries = slice(self.starts.item(node), self.starts.item(node + 1))
        return dict(zip(self.classes[entries].tolist(), self.counts[entries].tolist(), strict=True))


def _level_order(parent: Ints) -> Ints:
    """Return the nodes in the order of a breadth-first traversal."""
    children = Sparse.pairs(parent[1:], np.arange(1, len(parent)), len(parent))
    starts, numbers = children.starts.tolist(), children.indices.tolist()
    order = [0]
    for node in order:
        order += numbers[starts[node] : starts[node + 1]]
    return np.array(order)


def total_length(spans: Ints) -> int:
    """Return the total length of some rows of (start, stop)."""
    return int((spans[:, 1] - spans[:, 0]).sum())


def by_class(y: Ints) -> Ints:
    """Return the row numbers, sorted by class. They are unsigned, so a kernel need not check for a negative index."""
    narrow = y.astype(np.min_scalar_type(y.max()))  # numpy sorts narrow integers by radix.
    return np.argsort(narrow, kind="stable").astype(np.uint32)
