"""The base of the four tree learners, and the two ways to store a tree.

A small tree is stored as a record for each node, and a large one as pages of arrays.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Self

import numpy as np

from ..contract import Cost, Explanation
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..expression import Expression
from ..statistics import row_width
from ..support.arrays import Floats, Ints, Sparse
from ..support.errors import counted
from ..support.stored import Stored, expect, expect_array, reused
from . import expressions, reasons
from .kernels.arrays import LEAF, NO_PARENT, TreeArrays
from .node import outline, picture
from .searching import CLASS_COUNT, P, SearchedTree, SplitNode

MOST_NODE_RECORDS = 32
"""A tree with more nodes is stored in pages. Beyond this, reading its records would be most of loading the model."""
PAGE_NODES = 8192


class NodePage(Stored):
    """Consecutive nodes of a tree in one record. Only inner nodes have a threshold.

    `widths` counts each node's children, and `sizes` its entries in `classes` and `counts`.
    """

    def __init__(self, tree: TreeArrays, start: int, stop: int) -> None:
        question, starts = tree.question[start:stop], tree.starts[start : stop + 1]
        self.question, self.branch = _narrowed(question), _narrowed(tree.branch[start:stop])
        self.widths, self.sizes = _narrowed(np.diff(tree.first[start : stop + 1])), _narrowed(np.diff(starts))
        self.classes = _narrowed(tree.classes[starts[0] : starts[-1]])
        self.threshold = tree.threshold[start:stop][question != LEAF]
        self.counts = tree.counts[starts[0] : starts[-1]].astype(np.float32)

    def validate(self) -> None:
        expect_array(self.question, np.signedinteger, (None,), "a page's questions")
        for array in (self.branch, self.widths, self.sizes):
            expect_array(array, np.signedinteger, self.question.shape, "a page's nodes", (0, 2**31))
        expect_array(self.threshold, np.float64, (int((self.question != LEAF).sum()),), "a page's thresholds")
        expect_array(self.classes, np.signedinteger, (int(self.sizes.sum()),), "a page's classes")
        expect_array(self.counts, np.float32, self.classes.shape, "a page's counts")


class DecisionTree(SearchedTree[P]):
    """A subclass says how the tree is grown. A small tree is stored under `root`, and a large one in `pages`."""

    part_kind = "nodes"
    root: SplitNode | None = None
    pages: tuple[NodePage, ...] = ()

    @abstractmethod
    def grow(self) -> TreeArrays:
        """Return the tree of `self.data`."""

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        """Each level of the tree reads every cell once."""
        return Cost(training=1e-8 * len(data) * row_width(data) * math.log2(len(data) + 1), answering=1e-6)

    def fit(self, previous: Self | None) -> None:
        nodes = self.grow()
        if len(nodes.question) <= MOST_NODE_RECORDS:
            self.root = to_records(nodes, self.features.classes)
        else:
            self.pages = to_pages(nodes, previous.pages if previous else ())

    def load_nodes(self) -> TreeArrays:
        return from_pages(self.pages) if self.root is None else from_records(self.root)

    def validate(self) -> None:
        super().validate()
        paged = self.root is None and len(self.pages) > 0 and all(type(page) is NodePage for page in self.pages)
        expect(paged or type(self.root) is SplitNode, "a tree to have a root or pages")
        expect_tree(self.load_nodes(), self.arities(), len(self.features.classes))
        expect(not len(self.ranks) or len(self.ranks) == len(self.arities()), "a level for each question")

    def explain(self, case: Cases, winner: int) -> Explanation:
        return reasons.explain(self, case, winner)

    def label_expression(self) -> Expression:
        return expressions.label_expression(self)

    def score_expressions(self) -> Sequence[Expression]:
        return expressions.score_expressions(self)

    def parts(self, kind: str) -> Iterator[SplitNode]:
        return SplitNode.root_of(self).walk() if kind == "nodes" else iter(())

    def size(self) -> int:
        return len(self.arrays.question)

    def describe(self, depth: int | None) -> Iterator[str]:
        leaves = int(np.count_nonzero(np.diff(self.arrays.first) == 0))
        deepest = len(self.arrays.path(self.size() - 1))
        yield f"{counted(self.size(), 'node')}, {counted(leaves, 'leaf', 'leaves')}, depth {deepest:,}"
        yield from outline(SplitNode.root_of(self), depth)

    def draw(self, style: str, depth: int | None) -> Iterator[str]:
        return picture(SplitNode.root_of(self), style, depth)


def to_pages(tree: TreeArrays, earlier: Sequence[NodePage]) -> tuple[NodePage, ...]:
    """Return a tree as pages. A page that has not changed is shared with the `earlier` version."""
    pages = (NodePage(tree, start, start + PAGE_NODES) for start in range(0, len(tree.question), PAGE_NODES))
    return tuple(map(reused, chain(earlier, repeat(None)), pages))


def from_pages(pages: Sequence[NodePage]) -> TreeArrays:
    """Return the tree that pages hold. Raises `ValueError` if they are not a tree."""
    question = np.concatenate([page.question for page in pages])
    threshold = np.zeros(len(question))
    threshold[question != LEAF] = np.concatenate([page.threshold for page in pages])
    return _stored_tree(
        question=question,
        threshold=threshold,
        branch=np.concatenate([page.branch for page in pages]),
        widths=np.concatenate([page.widths for page in pages]),
        sizes=np.concatenate([page.sizes for page in pages]),
        classes=np.concatenate([page.classes for page in pages]),
        counts=np.concatenate([page.counts for page in pages]),
    )


def to_records(tree: TreeArrays, classes: list[str]) -> SplitNode:
    """Return a tree as linked nodes, by their root."""
    labels = tree.labels()
    records: dict[int, SplitNode] = {}
    for number in reversed(range(len(labels))):
        records[number] = SplitNode(
            label=classes[labels[number]],
            branch=tree.branch.item(number),
            tally=np.array(list(tree.class_counts(number).items()), CLASS_COUNT).tobytes(),
            question=tree.question.item(number),
            threshold=tree.threshold.item(number),
            links=tuple(records[child] for child in tree.children(number)),
        )
    return records[0]


def from_records(root: SplitNode) -> TreeArrays:
    """Return the tree that a root links to. Raises `ValueError` if the nodes are not a tree."""
    records, seen = [root], set()
    for record in records:
        expect(id(record) not in seen, "each node to have one parent")
        seen.add(id(record))
        records += record.links
    tallies = np.frombuffer(b"".join([record.tally for record in records]), CLASS_COUNT)
    return _stored_tree(
        question=np.array([record.question for record in records]),
        threshold=np.array([record.threshold for record in records]),
        branch=np.array([record.branch for record in records]),
        widths=np.array([len(record.links) for record in records]),
        sizes=np.array([len(record.tally) // CLASS_COUNT.itemsize for record in records]),
        classes=tallies["class"],
        counts=tallies["count"],
    )


def _stored_tree(
    *, question: Ints, threshold: Floats, branch: Ints, widths: Ints, sizes: Ints, classes: Ints, counts: Floats
) -> TreeArrays:
    """Return the tree of stored nodes, which are in level order. The arguments are as `NodePage` names them."""
    count = len(question)
    expect(question.dtype.kind == branch.dtype.kind == "i", "whole questions and branches")
    expect(count and widths.sum() == count - 1, "each node but the root to be a child")
    expect(sizes.min() > 0, "each node to have a class")
    expect_array(classes, np.integer, (None,), "the nodes' classes", (0, 2**31))
    parent = np.append(NO_PARENT, np.repeat(np.arange(count), widths))
    by_node = Sparse.sized(sizes, classes)
    return TreeArrays.of(
        parent=parent, branch=branch, question=question, threshold=threshold, classes=by_node, counts=counts
    )


def expect_tree(tree: TreeArrays, arities: Ints, classes: int) -> None:
    """Raise `ValueError` unless the nodes are one tree that asks these questions and counts these classes."""
    count = len(tree.question)
    expect_array(tree.question, np.integer, (count,), "the questions", (LEAF, len(arities)))
    expect_array(np.diff(tree.starts), np.integer, (count,), "each node's number of classes", (1, classes + 1))
    expect_array(tree.classes, np.integer, (None,), "the nodes' classes", (0, classes))
    expect(np.isfinite(tree.threshold).all(), "finite thresholds")
    expect((np.isfinite(tree.counts) & (tree.counts >= 0)).all(), "counts that are not negative")
    expect(((tree.question == LEAF) == (np.diff(tree.first) == 0)).all(), "the nodes with a question to have children")
    parent, branch = tree.parent[1:], tree.branch[1:]
    expect((parent < np.arange(1, count)).all(), "each node to follow its parent")
    expect(((branch >= 0) & (branch < arities[tree.question[parent]])).all(), "branches that their question has")
    expect(((np.diff(branch) > 0) | (np.diff(parent) > 0)).all(), "children in the order of their branches")


def _narrowed(array: Ints) -> Ints:
    """Return whole numbers from -1 up in the smallest signed type that holds them."""
    return array.astype(np.min_scalar_type(-int(array.max()) - 2))
