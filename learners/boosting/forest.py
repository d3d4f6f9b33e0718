"""The model of `boosted-trees` as it is stored: pages of trees, in the arrays that `kernels.prediction` describes."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from ..expression import Conditional, Expression, Sum
from ..support.arrays import Flags, Floats, Ints
from ..support.derived import derived
from ..support.stored import Stored, expect, expect_array
from ..support.threads import in_blocks
from .axes import Axis
from .booster import BoostedModel, OutputEffect
from .kernels.prediction import AXIS, LEFT_CHILD, RUN_COUNT, ForestArrays, add_forest, walk_forest

TREES_PER_PAGE = 512
MAX_NODES = 255
CASES_PER_BLOCK = 2048
MAX_CASES_WALKED = 12
"""For more cases, it is quicker to send them down each tree together."""
NO_CONTRIBUTIONS = np.empty((0, 0))


class Tree(NamedTuple):
    """One tree, which adds to one output."""

    output: int
    nodes: Ints
    runs: Ints
    steps: Floats
    support: Ints
    """How many training rows reach each node."""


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
        expect_array(self.sizes, np.int64, (None,), "the sizes of the trees", (1, MAX_NODES + 1))
        count = int(self.sizes.sum())
        expect_array(self.nodes, np.uint16, (count, 3), "the nodes")
        expect_array(self.runs, np.uint8, (int(self.nodes[:, RUN_COUNT].sum()), 2), "the runs")
        expect_array(self.support, np.uint32, (count,), "the support")
        index_in_tree = np.arange(count) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        left = self.nodes[:, LEFT_CHILD].astype(np.int64)
        children_follow = (left > index_in_tree) & (left + 1 < np.repeat(self.sizes, self.sizes))
        is_inner = self.nodes[:, RUN_COUNT] > 0
        expect(np.where(is_inner, children_follow, left == 0).all(), "children to follow their parents")

    def validate_steps(self, output_count: int) -> None:
        """Raise `ValueError` unless the steps fit the nodes, and add to outputs that exist."""
        expect_array(self.steps, np.float32, (len(self.nodes),), "the steps")
        expect_array(self.outputs, np.int64, self.sizes.shape, "the outputs of the trees", (0, output_count))


class Forest(BoostedModel):
    """The sum of some trees. The last are single leaves, one for each output, which hold the `prior`.

    Its methods number the nodes across all trees.
    """

    page_type: ClassVar[type[TreePage]] = TreePage

    def __init__(self, axes: tuple[Axis, ...], prior: Floats, trees: Sequence[Tree], row_count: int) -> None:
        self.axes, self.outputs = axes, len(prior)
        trees = [*trees, *(_single_leaf(output, step, row_count) for output, step in enumerate(prior.tolist()))]
        starts = range(0, len(trees), TREES_PER_PAGE)
        self.pages = tuple(TreePage(trees[start : start + TREES_PER_PAGE]) for start in starts)

    def validate(self) -> None:
        expect(self.pages and type(self.outputs) is int, "some trees and outputs")
        expect(all(isinstance(axis, Axis) for axis in self.axes), "axes")
        for page in self.pages:
            expect(type(page) is type(self).page_type, "pages of trees")
            page.validate()
            page.validate_steps(self.outputs)
            expect(np.isfinite(page.steps).all(), "finite steps")
            axes = page.nodes[page.nodes[:, RUN_COUNT] > 0, AXIS]
            expect_array(axes, np.uint16, (None,), "the axes of the splits", (0, len(self.axes)))

    @derived
    def arrays(self) -> ForestArrays:
        """All pages, joined."""
        sizes = np.concatenate([page.sizes for page in self.pages])
        nodes = np.concatenate([page.nodes for page in self.pages])
        return ForestArrays(
            trees=np.column_stack([np.cumsum(sizes) - sizes, np.cumsum(sizes)]),
            nodes=nodes,
            runs=np.concatenate([page.runs for page in self.pages]),
            first_runs=np.cumsum(nodes[:, RUN_COUNT], dtype=np.uint32) - nodes[:, RUN_COUNT],
            outputs=np.concatenate([page.outputs for page in self.pages]),
            steps=np.concatenate([page.steps for page in self.pages]),
        )

    @derived
    def support(self) -> Ints:
        return np.concatenate([page.support for page in self.pages])

    @derived
    def base(self) -> Floats:
        roots, outputs = self.arrays.trees[:, 0], self.arrays.outputs
        return np.bincount(outputs, self.arrays.steps[roots], self.outputs).astype(np.float64)

    def scores(self, bins: Ints) -> Floats:
        case_count = bins.shape[1]
        scores = np.zeros((self.outputs, case_count))

        def score_block(start: int, stop: int) -> None:
            add_forest(self.arrays, bins, start, np.empty(stop - start, np.uint8), scores)

        if case_count <= MAX_CASES_WALKED:
            walk_forest(*self.arrays, bins, scores, NO_CONTRIBUTIONS)
        else:
            in_blocks(score_block, case_count, CASES_PER_BLOCK)
        return scores

    def contributions(self, bins: Ints) -> Floats:
        """Return outputs by axes, for one case.

        Each split on its path is credited with the change that it makes to the mean step (Saabas's method).
        """
        contributions = np.zeros((self.outputs, len(self.axes)))
        walk_forest(*self.arrays, bins, np.zeros((self.outputs, 1)), contributions)
        return contributions

    def effects(self, bins: Ints) -> Iterator[OutputEffect]:
        for axis, amounts in zip(self.axes, self.contributions(bins).T.tolist(), strict=True):
            if any(amounts):
                yield OutputEffect((axis.column,), amounts)

    def steps_at(self, tree: int, node: int) -> dict[int, float]:
        """Return a node's step for each output that it adds to."""
        return {int(self.arrays.outputs[tree]): float(self.arrays.steps[node])}

    def split_axis(self, node: int) -> Axis:
        """Return the axis that an inner node splits on."""
        return self.axes[int(self.arrays.nodes[node, AXIS])]

    def left_bins(self, node: int) -> Flags:
        """Return which bins of its axis an inner node sends to its left child."""
        goes_left = np.zeros(self.split_axis(node).size, np.bool_)
        first_run, run_count = int(self.arrays.first_runs[node]), int(self.arrays.nodes[node, RUN_COUNT])
        for low, high in self.arrays.runs[first_run : first_run + run_count].tolist():
            goes_left[low : high + 1] = True
        return goes_left

    def expression(self, output: int) -> Expression:
        def subtree(root: int, node: int) -> Expression:
            left = int(self.arrays.nodes[node, LEFT_CHILD])
            if not left:
                return float(self.arrays.steps[node])
            goes_left = self.split_axis(node).condition(self.left_bins(node))
            return Conditional([(goes_left, subtree(root, root + left))], subtree(root, root + left + 1))

        roots, outputs = self.arrays.trees[:, 0], self.arrays.outputs
        return Sum([subtree(root, root) for root in roots[outputs == output].tolist()])


def _single_leaf(output: int, step: float, row_count: int) -> Tree:
    return Tree(
        output=output,
        nodes=np.zeros((1, 3), np.uint16),
        runs=np.empty((0, 2), np.uint8),
        steps=np.array([step], np.float32),
        support=np.array([row_count], np.uint32),
    )
