"""A trained tree and its nodes: how cases are searched, and what each edge tests."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from ..conditions import Condition
from ..contract import Learner, Part
from ..encoding.cases import Cases
from ..parameters import parameter
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.stored import expect
from ..support.threads import in_blocks
from ..tables.table import Case
from .kernels.arrays import LEAF, NO_RANKS, Inputs, TreeArrays
from .kernels.search import PathEnd, Workspace, search, strongest_end
from .node import Node

CASES_PER_TASK = 8192
CLASS_COUNT = np.dtype([("class", "<i4"), ("count", "<f4")])
"""One class of a node's training instances, as the node's record stores it."""


@dataclass(frozen=True)
class TreeParams:
    approximate: bool = parameter(True, "Rank further classes by the paths that have one wrong edge.")


P = TypeVar("P", bound=TreeParams)


class SearchResult(NamedTuple):
    """The result of searching the tree for one case."""

    scores: Floats
    """For each class, in the single precision in which a classifier compares them."""
    ends: list[PathEnd]


class SearchedTree(Learner[P]):
    """A subclass says what may be asked of a case, what each branch tests, and where the nodes are stored."""

    ranks: Ints = NO_RANKS
    """For an IGTree, the level of each question."""
    takes_medians: ClassVar[bool] = False
    """A missing number is compared as its column's median."""
    splits_unknowns: ClassVar[bool] = False
    """A case with a missing or unseen value goes down every branch."""

    @abstractmethod
    def inputs(self, cases: Cases) -> Inputs:
        """Return the cases as the kernels take them."""

    @abstractmethod
    def arities(self) -> Ints:
        """Return the number of branches of each question."""

    @abstractmethod
    def branch_test(self, question: int, threshold: float, branch: int) -> Condition:
        """Return what a case must satisfy to take a branch."""

    @abstractmethod
    def load_nodes(self) -> TreeArrays:
        """Return the tree that its records or pages hold."""

    @derived
    def arrays(self) -> TreeArrays:
        """The tree in memory."""
        tree = self.load_nodes()
        return tree.with_ranks(self.ranks) if len(self.ranks) and self.features.token_count else tree

    @derived
    def labels(self) -> list[str]:
        """Each node's majority class."""
        classes = self.features.classes
        return [classes[label] for label in self.arrays.labels().tolist()]

    def scores(self, cases: Cases) -> Floats:
        tree, inputs, approximate = self.arrays, self.inputs(cases), self.params.approximate
        scores = np.zeros((len(cases), len(self.features.classes)))

        def search_block(start: int, stop: int) -> None:
            search(tree, inputs, self._workspace(), 0, approximate, scores, start, stop)

        in_blocks(search_block, len(scores), CASES_PER_TASK)
        return scores

    def search_one(self, case: Cases, top: int = 0) -> SearchResult:
        """Search for one case, from the node `top` down."""
        scores, space = np.zeros((1, len(self.features.classes))), self._workspace()
        count = search(self.arrays, self.inputs(case), space, top, self.params.approximate, scores, 0, 1)
        ends = map(PathEnd, *space.ends[:count].T.tolist(), space.end_fractions[:count].tolist())
        return SearchResult(scores[0].astype(np.float32), sorted(ends))

    def _workspace(self) -> Workspace:
        return Workspace.empty(len(self.arrays.question), len(self.features.classes), self.features.token_count)

    def edge(self, node: int) -> Condition:
        """Return the test on the edge that leads to a node. Many nodes of a large tree have the same."""
        tree = self.arrays
        parent = tree.parent.item(node)
        key = tree.question.item(parent), tree.threshold.item(parent), tree.branch.item(node)
        if (edge := self._edges.get(key)) is None:
            edge = self._edges[key] = self.branch_test(*key).spelled(self.features)
        return edge

    @derived
    def _edges(self) -> dict[tuple[int, float, int], Condition]:
        return {}


class SplitNode(Node):
    """The training instances that pass the tests on its path, by class, and the question that divides them.

    A small tree is stored as one of these for each node. The nodes that a model hands out are views: they read the
    tree's arrays at their `number`, however it is stored.
    """

    branch: int
    """Which answer to the parent's question leads here."""
    tally: bytes
    """Its instances by class, as an array of CLASS_COUNT."""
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
        expect(type(self.tally) is bytes and not len(self.tally) % CLASS_COUNT.itemsize, "a node's counts to be whole")
        expect(all(type(child) is SplitNode for child in self.links), "a node's children to be nodes")

    def identity(self) -> object:
        return self._v_number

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
        return len(self.tree.arrays.children(self._v_number))

    @property
    def children(self) -> list[Self]:
        tree = self.tree
        return [self._at(tree, number, self) for number in tree.arrays.children(self._v_number)]

    def child(self, place: int) -> Self:
        return self._at(self.tree, self.tree.arrays.children(self._v_number)[place], self)

    def descendant(self, number: int) -> Self:
        """Return the node with this `number`, which must be at or below this one."""
        node, tree = self, self.tree
        for step in tree.arrays.path(number, self._v_number):
            node = self._at(tree, step, node)
        return node

    def descendants(self) -> int:
        # In level order, the descendants on each level are one run of numbers.
        first, count = self.tree.arrays.first, 0
        start, stop = self._v_number, self._v_number + 1
        while start < stop:
            start, stop = first.item(start), first.item(stop)
            count += stop - start
        return count

    @property
    def counts(self) -> dict[str, float]:
        """The training instances that come here, by class."""
        classes = self.tree.features.classes
        return {classes[label]: count for label, count in self.tree.arrays.class_counts(self._v_number).items()}

    @property
    def support(self) -> float:
        return float(self.tree.arrays.support.item(self._v_number))

    @property
    def errors(self) -> float:
        return self.support - max(self.tree.arrays.class_counts(self._v_number).values())

    @derived
    def test(self) -> Condition | None:
        return self.tree.edge(self._v_number) if self._v_number else None

    @property
    def asks(self) -> str | None:
        """The column that its question is about. A leaf has none."""
        children = self.tree.arrays.children(self._v_number)
        return self.tree.edge(children[0]).column if children else None

    def traverse(self, case: "Case | Part") -> Self:
        """Return the node at or below this one that answers for a case, exactly as classification finds it.

        Where a missing value divides the case among several, it is the one that gives the answer most votes.
        """
        tree = self.tree
        scores, ends = tree.search_one(tree.encode(case), self._v_number)
        end = strongest_end(tree.arrays, ends, int(np.argmax(scores)))
        return self.descendant(end.node) if end else self

    def mentions(self) -> Iterator[tuple[str, str]]:
        yield from super().mentions()
        if column := self.asks:
            yield column, ""

    def as_dict(self) -> dict[str, Any]:
        parent = self.parent.number if self.parent else None
        return {"id": self._v_number, "parent": parent, **super().as_dict(), "asks": self.asks}
