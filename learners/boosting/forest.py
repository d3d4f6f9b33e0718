"""Boosted trees as they are stored: in pages of arrays, laid out as `kernels.routing` describes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..encoding.features import Features
from ..expression import Conditional, Expression, Sum
from ..support.arrays import Flags, Floats, Ints
from ..support.derived import derived
from ..support.stored import Stored, expect, expect_array
from ..support.threads import in_blocks
from .additive import Additive, Contribution
from .axes import Axis
from .kernels.routing import AXIS, CHILD, RUNS, add_forest, walk_forest

PAGE_TREES = 512
MOST_NODES = 255
BLOCK = 2048
MOST_WALKED = 12
"""For more cases, it is quicker to route them together."""
_NO_SHARES = np.empty((0, 0))


class Tree(NamedTuple):
    """One tree, which adds to one output."""

    output: int
    nodes: Ints
    runs: Ints
    steps: Floats
    """A leaf's step is what it adds. An inner node's is the mean over its training rows."""
    support: Ints


class TreePage(Stored):
    """Some trees, end to end."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        self.outputs = np.array([tree.output for tree in trees], np.int64)
        self.sizes = np.array([len(tree.nodes) for tree in trees], np.int64)
        self.nodes = np.concatenate([tree.nodes for tree in trees])
        self.runs = np.concatenate([tree.runs for tree in trees])
        self.steps = np.concatenate([tree.steps for tree in trees])
        self.support = np.concatenate([tree.support for tree in trees])

    def validate(self) -> None:
        expect_array(self.sizes, np.int64, (None,), "the sizes of the trees", (1, MOST_NODES + 1))
        expect_array(self.outputs, np.int64, self.sizes.shape, "the outputs of the trees")
        count = int(self.sizes.sum())
        expect_array(self.nodes, np.uint16, (count, 3), "the nodes")
        expect_array(self.runs, np.uint8, (int(self.nodes[:, RUNS].sum()), 2), "the runs")
        expect_array(self.steps, np.float32, (count,), "the steps")
        expect_array(self.support, np.uint32, (count,), "the support")
        expect(np.isfinite(self.steps).all(), "finite steps")
        place = np.arange(count) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        child = self.nodes[:, CHILD].astype(np.int64)
        below = (child > place) & (child + 1 < np.repeat(self.sizes, self.sizes))
        expect(np.where(self.nodes[:, RUNS] > 0, below, child == 0).all(), "children to follow their parents")


class Layout(NamedTuple):
    """All pages joined, in the order of the kernels' arguments."""

    trees: Ints
    nodes: Ints
    runs: Ints
    first_runs: Ints
    steps: Floats


class Forest(Additive):
    """The sum of some trees. The last are single leaves, one for each output, which hold the `prior`."""

    def __init__(self, axes: tuple[Axis, ...], prior: Floats, trees: Sequence[Tree], rows: int) -> None:
        self.axes, self.outputs = axes, len(prior)
        leaf, support = (np.zeros((1, 3), np.uint16), np.empty((0, 2), np.uint8)), np.array([rows], np.uint32)
        trees = [*trees, *(Tree(n, *leaf, step, support) for n, step in enumerate(prior.astype(np.float32)[:, None]))]
        self.pages = tuple(TreePage(trees[start : start + PAGE_TREES]) for start in range(0, len(trees), PAGE_TREES))

    def validate(self) -> None:
        expect(self.pages and type(self.outputs) is int, "some trees and outputs")
        expect(all(isinstance(axis, Axis) for axis in self.axes), "axes")
        for page in self.pages:
            expect(isinstance(page, TreePage), "pages of trees")
            page.validate()
            expect_array(page.outputs, np.int64, (None,), "the outputs of the trees", (0, self.outputs))
            axes = page.nodes[page.nodes[:, RUNS] > 0, AXIS]
            expect_array(axes, np.uint16, (None,), "the axes of the splits", (0, len(self.axes)))

    @derived
    def layout(self) -> Layout:
        sizes = np.concatenate([page.sizes for page in self.pages])
        outputs = np.concatenate([page.outputs for page in self.pages])
        nodes = np.concatenate([page.nodes for page in self.pages])
        return Layout(
            np.column_stack([np.cumsum(sizes) - sizes, np.cumsum(sizes), outputs]),
            nodes,
            np.concatenate([page.runs for page in self.pages]),
            np.cumsum(nodes[:, RUNS], dtype=np.uint32) - nodes[:, RUNS],
            np.concatenate([page.steps for page in self.pages]),
        )

    @derived
    def support(self) -> Ints:
        return np.concatenate([page.support for page in self.pages])

    @derived
    def base(self) -> Floats:
        roots, _, outputs = self.layout.trees.T
        return np.bincount(outputs, self.layout.steps[roots], self.outputs).astype(np.float64)

    def scores(self, bins: Ints) -> Floats:
        count = bins.shape[1]
        scores = np.zeros((self.outputs, count))

        def add(start: int, stop: int) -> None:
            add_forest(*self.layout, bins, start, np.empty(stop - start, np.uint8), scores)

        if count <= MOST_WALKED:
            walk_forest(*self.layout, bins, scores, _NO_SHARES)
        else:
            in_blocks(add, count, BLOCK)
        return scores

    def contributions(self, bins: Ints) -> Iterator[Contribution]:
        """Credit each split on the case's path with the change that it makes to the mean step (Saabas's method)."""
        shares = np.zeros((self.outputs, len(self.axes)))
        walk_forest(*self.layout, bins, np.zeros((self.outputs, 1)), shares)
        pairs = zip(self.axes, shares.T.tolist(), strict=True)
        return (Contribution((axis.column,), amounts) for axis, amounts in pairs if any(amounts))

    def axis_of(self, node: int) -> Axis:
        return self.axes[int(self.layout.nodes[node, AXIS])]

    def first_bins(self, node: int) -> Flags:
        """Return which bins of its axis an inner node sends to its first child."""
        layout, inside = self.layout, np.zeros(self.axis_of(node).size, np.bool_)
        first = int(layout.first_runs[node])
        for low, high in layout.runs[first : first + int(layout.nodes[node, RUNS])].tolist():
            inside[low : high + 1] = True
        return inside

    def expression(self, output: int, features: Features) -> Expression:
        layout = self.layout

        def subtree(root: int, node: int) -> Expression:
            if not (child := int(layout.nodes[node, CHILD])):
                return float(layout.steps[node])
            condition = self.axis_of(node).condition(self.first_bins(node))
            return Conditional([(condition, subtree(root, root + child))], subtree(root, root + child + 1))

        roots = layout.trees[layout.trees[:, 2] == output, 0].tolist()
        return Sum([subtree(root, root) for root in roots])
