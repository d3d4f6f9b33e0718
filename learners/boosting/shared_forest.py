"""The model of `boosted-trees` for many classes: trees in which each leaf adds to a few outputs of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..expression import Conditional, Expression, Sum
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.stored import expect, expect_array
from ..support.threads import in_blocks
from .axes import Axis
from .forest import CASES_PER_BLOCK, MAX_CASES_WALKED, NO_CONTRIBUTIONS, TREES_PER_PAGE, Forest, TreePage
from .kernels.prediction import LEFT_CHILD
from .kernels.shared_trees import add_shared_trees, walk_shared_trees

MAX_OUTPUTS = 2**16
"""Outputs are numbered in 16 bits."""
MIN_STEPS, MAX_STEPS = 6, 64


def steps_per_node(output_count: int) -> int:
    """Return how many outputs one node adds to."""
    return min(max(output_count // 3, MIN_STEPS), MAX_STEPS, output_count)


class SharedTree(NamedTuple):
    """One tree, in the arrays that `kernels.shared_trees` describes. A step of 0 is an unused place."""

    nodes: Ints
    runs: Ints
    outputs: Ints
    steps: Floats
    support: Ints


class SharedTreePage(TreePage):
    """Some shared trees, end to end. `outputs` and `steps` have a row for each node."""

    def __init__(self, trees: Sequence[SharedTree]) -> None:
        self.sizes = np.array([len(tree.nodes) for tree in trees], np.int64)
        self.nodes, self.runs, self.outputs, self.steps, self.support = map(np.concatenate, zip(*trees, strict=True))

    def validate_steps(self, output_count: int) -> None:
        expect_array(self.steps, np.float32, (len(self.nodes), None), "the steps")
        expect_array(self.outputs, np.uint16, self.steps.shape, "the outputs of the steps", (0, output_count))


class SharedForest(Forest):
    """The sum of some shared trees. The last are single leaves, which hold the `prior`."""

    page_type = SharedTreePage

    def __init__(self, axes: tuple[Axis, ...], prior: Floats, trees: Sequence[SharedTree], row_count: int) -> None:
        self.axes, self.outputs = axes, len(prior)
        trees = [*trees, *_single_leaves(prior, row_count)]
        starts = range(0, len(trees), TREES_PER_PAGE)
        self.pages = tuple(SharedTreePage(trees[start : start + TREES_PER_PAGE]) for start in starts)

    def validate(self) -> None:
        super().validate()
        widths = {page.steps.shape[1] for page in self.pages}
        expect(len(widths) == 1 and 0 not in widths, "as many steps at every node")

    @derived
    def base(self) -> Floats:
        roots = self.arrays.trees[:, 0]
        outputs, steps = self.arrays.outputs[roots].ravel(), self.arrays.steps[roots].ravel()
        return np.bincount(outputs, steps, self.outputs).astype(np.float64)

    def scores(self, bins: Ints) -> Floats:
        case_count = bins.shape[1]
        scores = np.zeros((case_count, self.outputs))

        def score_block(start: int, stop: int) -> None:
            add_shared_trees(*self.arrays, bins, start, np.empty(stop - start, np.uint8), scores)

        if case_count <= MAX_CASES_WALKED:
            walk_shared_trees(*self.arrays, bins, scores, NO_CONTRIBUTIONS)
        else:
            in_blocks(score_block, case_count, CASES_PER_BLOCK)
        return scores.T

    def contributions(self, bins: Ints) -> Floats:
        contributions = np.zeros((self.outputs, len(self.axes)))
        walk_shared_trees(*self.arrays, bins, np.zeros((1, self.outputs)), contributions)
        return contributions

    def steps_at(self, tree: int, node: int) -> dict[int, float]:
        outputs, steps = self.arrays.outputs[node].tolist(), self.arrays.steps[node].tolist()
        return {output: step for output, step in zip(outputs, steps, strict=True) if step} or {outputs[0]: 0.0}

    def expression(self, output: int) -> Expression:
        steps = (self.arrays.steps * (self.arrays.outputs == output)).sum(axis=1).tolist()
        left_children = self.arrays.nodes[:, LEFT_CHILD].tolist()

        def subtree(root: int, node: int) -> "Expression | None":
            """Return None where no leaf adds to the output."""
            if not (left := left_children[node]):
                return steps[node] or None
            if_left, if_right = subtree(root, root + left), subtree(root, root + left + 1)
            if if_left is None and if_right is None:
                return None
            goes_left = self.split_axis(node).condition(self.left_bins(node))
            return Conditional([(goes_left, if_left or 0.0)], if_right or 0.0)

        trees = [subtree(root, root) for root in self.arrays.trees[:, 0].tolist()]
        return Sum([tree for tree in trees if tree is not None] or [0.0])


def _single_leaves(prior: Floats, row_count: int) -> list[SharedTree]:
    width, leaves = steps_per_node(len(prior)), []
    for first in range(0, len(prior), width):
        count = min(width, len(prior) - first)
        outputs, steps = np.full((1, width), first, np.uint16), np.zeros((1, width), np.float32)
        outputs[0, :count], steps[0, :count] = np.arange(first, first + count), prior[first : first + count]
        nodes, runs = np.zeros((1, 3), np.uint16), np.empty((0, 2), np.uint8)
        leaves.append(SharedTree(nodes, runs, outputs, steps, support=np.array([row_count], np.uint32)))
    return leaves
