"""What the four trees share beyond searching: storing, explaining and showing."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from ..contract import Cost, Explanation
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..expression import Expression
from ..statistics import row_width
from ..support.errors import counted
from ..support.stored import expect
from . import expressions, reasons
from .kernels.packed import NodeArrays
from .kernels.shape import Shape
from .node import outline, picture
from .searching import P, SearchedTree
from .split_node import SplitNode
from .storing import MOST_NODE_RECORDS, NodePage, expect_tree, from_pages, from_records, to_pages, to_records


class DecisionTree(SearchedTree[P]):
    """A subclass says how the tree is grown. A small tree is stored under `root`, and a large one in `pages`."""

    part_kind = "nodes"
    root: SplitNode | None = None
    pages: tuple[NodePage, ...] = ()

    @abstractmethod
    def grown(self) -> Shape:
        """Return the tree of `self.data`."""

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        """Each level of the tree reads every cell once."""
        return Cost(training=1e-8 * len(data) * row_width(data) * math.log2(len(data) + 1), answering=1e-6)

    def fit(self, previous: Self | None) -> None:
        nodes = NodeArrays.of(self.grown())
        if len(nodes.question) <= MOST_NODE_RECORDS:
            self.root = to_records(nodes, self.features.classes)
        else:
            self.pages = to_pages(nodes, previous.pages if previous else ())

    def node_arrays(self) -> NodeArrays:
        return from_pages(self.pages) if self.root is None else from_records(self.root)

    def validate(self) -> None:
        super().validate()
        paged = self.root is None and len(self.pages) > 0 and all(type(page) is NodePage for page in self.pages)
        expect(paged or type(self.root) is SplitNode, "a tree to have a root or pages")
        expect_tree(self.node_arrays(), self.arities(), len(self.features.classes))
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
        return len(self.packed.question)

    def describe(self, depth: int | None) -> Iterator[str]:
        leaves = int(np.count_nonzero(np.diff(self.packed.first) == 0))
        deepest = len(self.packed.path(self.size() - 1))
        yield f"{counted(self.size(), 'node')}, {counted(leaves, 'leaf', 'leaves')}, depth {deepest:,}"
        yield from outline(SplitNode.root_of(self), depth)

    def draw(self, style: str, depth: int | None) -> Iterator[str]:
        return picture(SplitNode.root_of(self), style, depth)
