"""A grown tree as arrays, level by level: the form that is stored in pages, and the form that is searched."""

from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Floats, Ints, Sparse
from .shape import LEAF, NO_PARENT, Shape

EXACT = -1
"""In place of the node that a wrong edge led to: there was no wrong edge."""
SKIPPED = -2
"""`SKIPPED - n` says that the wrong edge is in one of the levels that an IGTree leaves out above node `n`."""
NO_RANKS = np.empty(0, np.int64)


class End(NamedTuple):
    """Where a search ended."""

    node: int
    wrong: int
    """The node that its one wrong edge led to, or EXACT, or a code below SKIPPED."""
    fraction: float
    """How much of the case came here."""


class NodeArrays(NamedTuple):
    """A run of nodes in level order. Each has `sizes[n]` consecutive entries of `classes` and `counts`."""

    question: Ints
    threshold: Floats
    branch: Ints
    """Which answer to the parent's question leads to the node."""
    widths: Ints
    """How many children it has."""
    sizes: Ints
    classes: Ints
    counts: Floats

    @classmethod
    def of(cls, shape: Shape) -> Self:
        """Return all nodes of a grown tree."""
        count = len(shape.parent)
        children = Sparse.pairs(shape.parent[1:], np.arange(1, count), count)
        starts, numbers = children.starts.tolist(), children.indices.tolist()
        order = [0]
        for node in order:
            order += numbers[starts[node] : starts[node + 1]]
        nodes = np.array(order)
        entries = Sparse(shape.starts, np.arange(len(shape.tallies))).take(nodes)
        question, tallies = shape.question[nodes], shape.tallies[entries.indices]
        threshold = np.where(question == LEAF, 0.0, shape.threshold[nodes])
        widths = children.sizes[nodes]
        return cls(question, threshold, shape.branch[nodes], widths, entries.sizes, tallies["class"], tallies["count"])

    def run(self, start: int, stop: int) -> Self:
        """Return the nodes `start:stop`."""
        nodes = slice(start, stop)
        entries = slice(int(self.sizes[:start].sum()), int(self.sizes[:stop].sum()))
        return self._replace(
            question=self.question[nodes],
            threshold=self.threshold[nodes],
            branch=self.branch[nodes],
            widths=self.widths[nodes],
            sizes=self.sizes[nodes],
            classes=self.classes[entries],
            counts=self.counts[entries],
        )


class PackedTree(NamedTuple):
    """A tree's nodes, level by level. The children of node `n` are `first[n]:first[n + 1]`.

    Its training instances are `counts[starts[n]:starts[n + 1]]`, of the `classes` in the same places.
    """

    question: Ints
    threshold: Floats
    first: Ints
    parent: Ints
    branch: Ints
    support: Floats
    starts: Ints
    classes: Ints
    counts: Floats
    ranks: Ints
    """For an IGTree that can ask for tokens, the level of each question. Otherwise it is empty."""
    floors: Ints
    """With `ranks`, the level after that of each node's parent."""

    @classmethod
    def of(cls, nodes: NodeArrays, ranks: Ints) -> Self:
        """Return the searchable form of all of a tree's nodes."""
        question, widths = nodes.question.astype(np.int64), nodes.widths.astype(np.int64)
        parent = np.append(NO_PARENT, np.repeat(np.arange(len(widths)), widths))
        starts, classes = Sparse.sized(nodes.sizes.astype(np.int64), nodes.classes.copy())
        counts = nodes.counts.astype(np.float64)
        return cls(
            question=question,
            threshold=nodes.threshold.astype(np.float64),
            first=np.cumsum(np.append(1, widths)),
            parent=parent,
            branch=nodes.branch.astype(np.int64),
            support=np.add.reduceat(counts, starts[:-1]),
            starts=starts,
            classes=classes,
            counts=counts,
            ranks=ranks,
            floors=np.append(0, ranks[question[parent[1:]]] + 1) if len(ranks) else ranks,
        )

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

    def tally(self, node: int) -> dict[int, float]:
        """Return a node's training instances by class, in the order of the classes."""
        entries = slice(self.starts.item(node), self.starts.item(node + 1))
        return dict(zip(self.classes[entries].tolist(), self.counts[entries].tolist(), strict=True))

    def strongest(self, ends: list[End], label: int) -> End | None:
        """Return the exact end that gives a class most votes, or else the approximate end that does, or None."""
        votes = {end: end.fraction * self.tally(end.node).get(label, 0) / self.support.item(end.node) for end in ends}
        return max((end for end in ends if votes[end]), key=lambda end: (end.wrong == EXACT, votes[end]), default=None)
