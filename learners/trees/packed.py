"""The nodes of a tree that splits its instances, and the arrays that are derived from them for searching."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from ..contract import Part
from ..support.arrays import Floats, Ints, Sparse
from ..tables.table import Case
from .node import Node, Test
from .shape import LEAF, TALLY, Shape

EXACT = -1
"""In place of the node that a wrong edge led to: there was no wrong edge."""
STRAY = -2
"""`STRAY - n` says that the wrong edge is one of the levels that are left out above the question of node `n`."""


class End(NamedTuple):
    """Where a search ended: the node, the node that its wrong edge led to or EXACT, and how much of the case came."""

    node: int
    wrong: int
    fraction: float


class SplitNode(Node):
    """The training instances that pass the tests on its path, by class, and the question that divides them."""

    branch: int
    """Which answer to the parent's question leads here."""
    tally: bytes
    question = LEAF
    threshold = 0.0
    _v_number = 0

    @classmethod
    def linked(cls, shape: Shape, classes: list[str]) -> Self:
        """The root of a tree of nodes with this shape."""
        nodes = [cls() for _ in range(len(shape.parent))]
        links: dict[int, list[Self]] = {}
        tallies, starts = shape.tallies.tobytes(), (shape.starts * TALLY.itemsize).tolist()
        facts = shape.parent.tolist(), shape.labels().tolist(), shape.branch.tolist(), starts, starts[1:]
        for node, parent, label, branch, start, stop in zip(nodes, *facts, strict=False):
            node.__dict__.update(label=classes[label], branch=branch, tally=tallies[start:stop])
            links.setdefault(parent, []).append(node)
        questions, thresholds = shape.question.tolist(), shape.threshold.tolist()
        for number in np.flatnonzero(shape.question != LEAF).tolist():
            nodes[number].__dict__.update(question=questions[number], links=tuple(links[number]))
            if thresholds[number]:
                nodes[number].threshold = thresholds[number]
        return nodes[0]

    @property
    def number(self) -> int:
        """Its place in the tree, level by level; the root is 0."""
        return self._v_number

    def child(self, place: int) -> Self:
        child = super().child(place)
        child._v_number = self.owner.packed.first.item(self.number) + place
        return child

    @property
    def counts(self) -> dict[str, float]:
        """The training instances that come here, by class."""
        classes = self.owner.features.classes
        return {classes[c]: count for c, count in np.frombuffer(self.tally, TALLY).tolist()}

    @property
    def support(self) -> float:
        return float(self.owner.packed.support[self.number])

    @property
    def errors(self) -> float:
        return self.support - float(np.frombuffer(self.tally, TALLY)["count"].max())

    @property
    def test(self) -> Test | None:
        return self.parent and self.parent.answer(self.branch)

    def answer(self, branch: int) -> Test:
        """The test that leads down one of its branches."""
        test: Test = self.owner.test(self.question, self.threshold, branch)
        return test

    def traverse(self, case: "Case | Part") -> "SplitNode":
        """The node at or below this one that answers for a case, exactly as classification finds it.

        Where a missing value divides the case among several, it is the one that gives the answer most votes.
        """
        owner = self.owner
        scores, ends = owner.ends(owner.encode(case), self.number)
        return self.descendant(owner.packed.strongest(ends, scores.argmax()).node)

    def descendant(self, number: int) -> Self:
        first, trail, node = self.owner.packed.first, [], self
        while number > self.number:
            parent = int(np.searchsorted(first, number, side="right")) - 1
            trail.append(number - first.item(parent))
            number = parent
        for place in reversed(trail):
            node = node.child(place)
        return node

    def mentions(self) -> Iterator[tuple[str, str]]:
        yield from super().mentions()
        if self.links:
            yield self.answer(self.links[0].branch).column, ""

    def as_dict(self) -> dict[str, Any]:
        asks = self.answer(self.links[0].branch).column if self.links else None
        return {"id": self.number, "parent": self.parent and self.parent.number} | super().as_dict() | {"asks": asks}


class Packed(NamedTuple):
    """A tree's nodes, level by level. The children of node `n` are `first[n]:first[n + 1]`."""

    question: Ints
    threshold: Floats
    first: Ints
    branch: Ints
    support: Floats
    starts: Ints
    classes: Ints
    counts: Floats
    ranks: Ints
    """For an IGTree, the level of each question. Otherwise it is empty."""
    floors: Ints
    """For an IGTree, the level after that of each node's parent."""

    @classmethod
    def of(cls, root: SplitNode, ranks: Ints) -> Self:
        nodes = [root]
        for node in nodes:
            nodes += node.links
        question, branch = np.array([node.question for node in nodes]), np.array([node.branch for node in nodes])
        threshold, widths = np.array([node.threshold for node in nodes]), [len(node.links) for node in nodes]
        tallies = np.frombuffer(b"".join([node.tally for node in nodes]), TALLY)
        starts, classes = Sparse.sized([len(node.tally) // TALLY.itemsize for node in nodes], tallies["class"].copy())
        counts = tallies["count"].astype(np.float64)
        floors = np.append(0, ranks[np.repeat(question, widths)] + 1) if len(ranks) else ranks
        first, support = np.cumsum([1, *widths]), np.add.reduceat(counts, starts[:-1])
        return cls(question, threshold, first, branch, support, starts, classes, counts, ranks, floors)

    def strongest(self, ends: list[End], winner: int) -> End:
        """The exact end that gives a class most votes, or if none gives it any, the approximate end that does."""
        places = np.flatnonzero(self.classes == winner)
        counts = np.zeros(len(self.support))
        counts[np.searchsorted(self.starts, places, side="right") - 1] = self.counts[places]
        votes = {end: end.fraction * counts.item(end.node) / self.support.item(end.node) for end in ends}
        return max(ends, key=lambda end: (votes[end] > 0, end.wrong == EXACT, votes[end]))
