"""The two ways to store a tree: a record for each node of a small one, and pages of arrays for a large one."""

from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np

from ..support.arrays import Ints, Sparse
from ..support.stored import Stored, expect, expect_array, reused
from .kernels.packed import NodeArrays
from .kernels.shape import LEAF, TALLY, majorities, tallied
from .split_node import SplitNode

MOST_NODE_RECORDS = 32
"""A tree with more nodes is stored in pages. Beyond this, reading its records would be most of loading the model."""
PAGE_NODES = 8192


class NodePage(Stored):
    """A run of a tree's nodes in one record, with the fields of `NodeArrays`. Only inner nodes have a threshold."""

    def __init__(self, nodes: NodeArrays) -> None:
        self.question, self.branch, self.widths = map(_narrowed, (nodes.question, nodes.branch, nodes.widths))
        self.sizes, self.classes = _narrowed(nodes.sizes), _narrowed(nodes.classes)
        self.threshold = nodes.threshold[nodes.question != LEAF]
        self.counts = nodes.counts.astype(np.float32)

    def arrays(self) -> NodeArrays:
        """Return its nodes."""
        threshold = np.zeros(len(self.question))
        threshold[self.question != LEAF] = self.threshold
        return NodeArrays(self.question, threshold, self.branch, self.widths, self.sizes, self.classes, self.counts)

    def validate(self) -> None:
        expect_array(self.question, np.signedinteger, (None,), "a page's questions")
        for array in (self.branch, self.widths, self.sizes):
            expect_array(array, np.signedinteger, self.question.shape, "a page's nodes", (0, 2**31))
        expect_array(self.threshold, np.float64, (int((self.question != LEAF).sum()),), "a page's thresholds")
        expect_array(self.classes, np.signedinteger, (int(self.sizes.sum()),), "a page's classes")
        expect_array(self.counts, np.float32, self.classes.shape, "a page's counts")


def to_pages(nodes: NodeArrays, earlier: Sequence[NodePage]) -> tuple[NodePage, ...]:
    """Return the nodes as pages. One that equals the `earlier` page in its place is that page."""
    pages = (NodePage(nodes.run(start, start + PAGE_NODES)) for start in range(0, len(nodes.question), PAGE_NODES))
    return tuple(map(reused, chain(earlier, repeat(None)), pages))


def from_pages(pages: Sequence[NodePage]) -> NodeArrays:
    """Return the nodes of all pages."""
    return NodeArrays._make(map(np.concatenate, zip(*(page.arrays() for page in pages), strict=True)))


def to_records(nodes: NodeArrays, classes: list[str]) -> SplitNode:
    """Return the root of linked nodes."""
    starts = Sparse.sized(nodes.sizes, nodes.classes).starts
    labels, tallies = majorities(starts, nodes.classes, nodes.counts), tallied(nodes.classes, nodes.counts)
    first = np.cumsum(np.append(1, nodes.widths))
    records: dict[int, SplitNode] = {}
    for number in reversed(range(len(labels))):
        records[number] = SplitNode(
            label=classes[labels[number]],
            branch=nodes.branch.item(number),
            tally=tallies[starts[number] : starts[number + 1]].tobytes(),
            question=nodes.question.item(number),
            threshold=nodes.threshold.item(number),
            links=tuple(records[child] for child in range(first[number], first[number + 1])),
        )
    return records[0]


def from_records(root: SplitNode) -> NodeArrays:
    """Return the nodes that a root links to. Raises `ValueError` if they are not a tree."""
    records, seen = [root], set()
    for record in records:
        expect(id(record) not in seen, "each node to have one parent")
        seen.add(id(record))
        records += record.links
    tallies = np.frombuffer(b"".join([record.tally for record in records]), TALLY)
    return NodeArrays(
        question=np.array([record.question for record in records]),
        threshold=np.array([record.threshold for record in records]),
        branch=np.array([record.branch for record in records]),
        widths=np.array([len(record.links) for record in records]),
        sizes=np.array([len(record.tally) // TALLY.itemsize for record in records]),
        classes=tallies["class"],
        counts=tallies["count"],
    )


def expect_tree(nodes: NodeArrays, arities: Ints, classes: int) -> None:
    """Raise `ValueError` unless the nodes are one tree that asks these questions and counts these classes."""
    count = len(nodes.question)
    expect_array(nodes.question, np.integer, (count,), "the questions", (LEAF, len(arities)))
    expect_array(nodes.sizes, np.integer, (count,), "each node's number of classes", (1, classes + 1))
    expect_array(nodes.classes, np.integer, (None,), "the nodes' classes", (0, classes))
    expect(np.isfinite(nodes.threshold).all(), "finite thresholds")
    expect((np.isfinite(nodes.counts) & (nodes.counts >= 0)).all(), "counts that are not negative")
    expect(((nodes.question == LEAF) == (nodes.widths == 0)).all(), "the nodes with a question to have children")
    expect(count and nodes.widths.sum() == count - 1, "each node but the root to be a child")
    parent = np.repeat(np.arange(count), nodes.widths)
    expect((parent < np.arange(1, count)).all(), "each node to follow its parent")
    branch = nodes.branch[1:].astype(np.int64)
    expect(((branch >= 0) & (branch < arities[nodes.question[parent]])).all(), "branches that their question has")
    expect(((np.diff(branch) > 0) | (np.diff(parent) > 0)).all(), "children in the order of their branches")


def _narrowed(array: Ints) -> Ints:
    """Return whole numbers from -1 up in the smallest signed type that holds them."""
    return array.astype(np.min_scalar_type(-int(array.max()) - 2))
