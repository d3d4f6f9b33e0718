"""The node of a tree that splits its instances."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ..conditions import Condition
from ..contract import Part
from ..support.derived import derived
from ..support.stored import expect
from ..tables.table import Case
from .kernels.shape import LEAF, TALLY
from .node import Node
from .searching import SearchedTree


class SplitNode(Node):
    """The training instances that pass the tests on its path, by class, and the question that divides them.

    A small tree stores one of these for each node. Those that a model hands out, whatever the size of its tree, read
    the tree's arrays at their `number`.
    """

    branch: int
    """Which answer to the parent's question leads here."""
    tally: bytes
    """Its instances by class, as an array of TALLY."""
    question = LEAF
    threshold = 0.0
    _v_number = 0

    def __init__(
        self, label: str, branch: int, tally: bytes, question: int, threshold: float, links: tuple[Self, ...]
    ) -> None:
        self.label, self.branch, self.tally = label, branch, tally
        if links:
            self.question, self.threshold, self.links = question, threshold, links

    @classmethod
    def root_of(cls, tree: SearchedTree[Any]) -> Self:
        """Return the root of a loaded tree."""
        return cls._at(tree, 0, None)

    @classmethod
    def _at(cls, tree: SearchedTree[Any], number: int, parent: Self | None) -> Self:
        node: Self = cls.__new__(cls)
        depth = 0 if parent is None else parent._v_depth + 1
        node.__dict__.update(
            label=tree.labels[number], _v_owner=tree, _v_number=number, _v_parent=parent, _v_depth=depth
        )
        return node

    def validate(self) -> None:
        expect(type(self.branch) is int and type(self.question) is int, "a node's branch and question to be whole")
        expect(type(self.threshold) is float, "a node's threshold to be a number")
        expect(type(self.tally) is bytes and not len(self.tally) % TALLY.itemsize, "a node's counts to be whole")
        expect(all(type(child) is SplitNode for child in self.links), "a node's children to be nodes")

    @property
    def tree(self) -> SearchedTree[Any]:
        """The learner that it was fetched from."""
        return self.owner_as(SearchedTree)

    @property
    def number(self) -> int:
        """Its place in the tree, level by level; the root is 0."""
        return self._v_number

    @property
    def width(self) -> int:
        return len(self.tree.packed.children(self._v_number))

    @property
    def children(self) -> list[Self]:
        tree = self.tree
        return [self._at(tree, number, self) for number in tree.packed.children(self._v_number)]

    def child(self, place: int) -> Self:
        return self._at(self.tree, self.tree.packed.children(self._v_number)[place], self)

    def descendant(self, number: int) -> Self:
        """Return the node with this `number`, which must be at or below this one."""
        node, tree = self, self.tree
        for step in tree.packed.path(number, self._v_number):
            node = self._at(tree, step, node)
        return node

    def descendants(self) -> int:
        # In level order, the descendants on each level are one run of numbers.
        first, count = self.tree.packed.first, 0
        start, stop = self._v_number, self._v_number + 1
        while start < stop:
            start, stop = first.item(start), first.item(stop)
            count += stop - start
        return count

    @property
    def counts(self) -> dict[str, float]:
        """The training instances that come here, by class."""
        classes = self.tree.features.classes
        return {classes[label]: count for label, count in self.tree.packed.tally(self._v_number).items()}

    @property
    def support(self) -> float:
        return float(self.tree.packed.support.item(self._v_number))

    @property
    def errors(self) -> float:
        return self.support - max(self.tree.packed.tally(self._v_number).values())

    @derived
    def test(self) -> Condition | None:
        return self.tree.edge(self._v_number) if self._v_number else None

    @property
    def asks(self) -> str | None:
        """The column that its question is about. A leaf has none."""
        children = self.tree.packed.children(self._v_number)
        return self.tree.edge(children[0]).column if children else None

    def traverse(self, case: "Case | Part") -> Self:
        """Return the node at or below this one that answers for a case, exactly as classification finds it.

        Where a missing value divides the case among several, it is the one that gives the answer most votes.
        """
        tree = self.tree
        scores, ends = tree.search_one(tree.encode(case), self._v_number)
        end = tree.packed.strongest(ends, int(np.argmax(scores)))
        return self.descendant(end.node) if end else self

    def mentions(self) -> Iterator[tuple[str, str]]:
        yield from super().mentions()
        if column := self.asks:
            yield column, ""

    def as_dict(self) -> dict[str, Any]:
        parent = self.parent.number if self.parent else None
        return {"id": self._v_number, "parent": parent, **super().as_dict(), "asks": self.asks}
