"""The loops that score cases: finding their bins, and sending them down trees.

A tree is three arrays.

- `nodes` has a row for each node, the root first: the axis that it splits on, its left child, and how many runs it has.
  Children are numbered from the root, the right child follows the left, and a leaf has the child 0.
- `runs` says which bins go left. A run is the first and the last of some neighbouring bins. Runs are in node order.
- `steps` has what each leaf adds to the score and, for an inner node, the mean of that over its training rows.
"""

import math
from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from . import CALLS_PER_TRAINING

AXIS, LEFT_CHILD, RUN_COUNT = range(3)
"""The columns of `nodes`."""
PADDED_CUTS = 256
CASES_PER_BLOCK = 512


class BinTables(NamedTuple):
    """The axes of a model as arrays, for the cases of one vocabulary."""

    numeric: Ints
    """A row for each numeric axis: its number, and its column of the cases' numbers."""
    cuts: Floats
    """A row for each numeric axis: its cuts, padded with infinity to `PADDED_CUTS`."""
    nominal: Ints
    """A row for each nominal axis: its number, its column of the cases' codes, and where its code 0 is in `lookup`."""
    lookup: Ints
    """The bin of each code of each nominal axis."""


class ForestArrays(NamedTuple):
    """Many trees, end to end."""

    trees: Ints
    """A row for each tree: its root, and the node after its last."""
    nodes: Ints
    runs: Ints
    first_runs: Ints
    """Where each node's runs begin."""
    outputs: Ints
    """The output that each tree adds to. For shared trees, see `shared_trees`."""
    steps: Floats


@kernel(work=lambda numbers, codes, numeric, cuts, nominal, lookup, bins: 4 * bins.size, _nrt=False)
def fill_bins(
    numbers: Floats, codes: Ints, numeric: Ints, cuts: Floats, nominal: Ints, lookup: Ints, bins: Ints
) -> None:
    """Fill `bins`, which is axes by cases. The arguments from `numeric` to `lookup` are the fields of `BinTables`."""
    case_count = bins.shape[1]
    for start in range(0, case_count, CASES_PER_BLOCK):
        stop = min(start + CASES_PER_BLOCK, case_count)
        for index in range(len(numeric)):
            axis, column = numeric[index, 0], numeric[index, 1]
            for case in range(start, stop):
                value, reached = numbers[case, column], np.uint64(0)
                for jump in (128, 64, 32, 16, 8, 4, 2, 1):  # A binary search with no branch to mispredict.
                    reached += np.uint64(jump) * np.uint64(cuts[index, reached + np.uint64(jump - 1)] <= value)
                bins[axis, case] = np.uint64(0) if math.isnan(value) else reached + np.uint64(1)
        for index in range(len(nominal)):
            axis, column, offset = nominal[index, 0], nominal[index, 1], nominal[index, 2]
            for case in range(start, stop):
                bins[axis, case] = lookup[offset + codes[case, column]]


@kernel(work=lambda nodes, runs, bins, start, leaves: CALLS_PER_TRAINING * len(nodes) * len(leaves), _nrt=False)
def find_leaves(nodes: Ints, runs: Ints, bins: Ints, start: int, leaves: Ints) -> None:
    """Fill `leaves` with the leaf that each case from `start` on reaches in one tree.

    Every split looks at every case. That is more work than walking down, but it has no branches and works on bytes, so
    the processor takes dozens of cases at a time.
    """
    for case in range(len(leaves)):
        leaves[case] = 0
    run = 0
    for node in range(len(nodes)):
        if nodes[node, RUN_COUNT] == 0:
            continue
        column = bins[nodes[node, AXIS], start : start + len(leaves)]
        left, right = np.uint8(nodes[node, LEFT_CHILD]), np.uint8(nodes[node, LEFT_CHILD] + 1)
        source = np.uint8(node)
        for _ in range(nodes[node, RUN_COUNT]):
            low, high = runs[run, 0], runs[run, 1]
            for case in range(len(leaves)):
                child = left if (column[case] >= low) & (column[case] <= high) else right
                leaves[case] = child if leaves[case] == source else leaves[case]
            source = right  # A later run may still take cases that this one sent right.
            run += 1


@kernel(work=lambda nodes, runs, steps, bins, *_: CALLS_PER_TRAINING * (len(runs) + 2) * bins.shape[1], _nrt=False)
def add_tree(nodes: Ints, runs: Ints, steps: Floats, bins: Ints, leaves: Ints, scores: Floats, support: Ints) -> None:
    """Add a new tree's steps to the `scores` of all training rows, and count the rows at each node into `support`.

    Each inner node's step becomes the mean step of its rows. `leaves` is scratch space.
    """
    find_leaves(nodes, runs, bins, 0, leaves)
    for case in range(len(leaves)):
        scores[case] += steps[leaves[case]]
        support[leaves[case]] += 1
    for node in range(len(nodes) - 1, -1, -1):
        left = np.int64(nodes[node, LEFT_CHILD])
        if left:
            left_rows, right_rows = np.int64(support[left]), np.int64(support[left + 1])
            support[node] = left_rows + right_rows
            total = left_rows * np.float64(steps[left]) + right_rows * np.float64(steps[left + 1])
            steps[node] = total / (left_rows + right_rows)


@kernel(work=lambda forest, bins, start, leaves, scores: len(forest.nodes) * len(leaves), _nrt=False)
def add_forest(forest: ForestArrays, bins: Ints, start: int, leaves: Ints, scores: Floats) -> None:
    """Add every tree's steps to the `scores` of a block of cases. It begins at `start`, and is as long as `leaves`."""
    trees, nodes, runs, first_runs, outputs, steps = forest
    for tree in range(len(trees)):
        root, end, output = trees[tree, 0], trees[tree, 1], outputs[tree]
        find_leaves(nodes[root:end], runs[first_runs[root] :], bins, start, leaves)
        tree_steps, block_scores = steps[root:end], scores[output, start : start + len(leaves)]
        for case in range(len(leaves)):
            block_scores[case] += np.float64(tree_steps[leaves[case]])


@kernel(
    work=lambda trees, nodes, runs, first_runs, outputs, steps, bins, *_: 20 * len(trees) * bins.shape[1], _nrt=False
)
def walk_forest(
    trees: Ints, nodes: Ints, runs: Ints, first_runs: Ints, outputs: Ints, steps: Floats, bins: Ints, scores: Floats,
    contributions: Floats,
) -> None:  # fmt: skip
    """Add every tree's steps to the `scores` of a few cases, by walking down from each root.

    Unless `contributions` is empty, it is outputs by axes. Each split adds to it the change that it makes to the step.
    The fields of `ForestArrays` come one by one, since numba is slower to accept a tuple, and one answer is brief.
    """
    for case in range(bins.shape[1]):
        for tree in range(len(trees)):
            root, output = np.uint64(trees[tree, 0]), outputs[tree]
            node = root
            while nodes[node, LEFT_CHILD]:
                axis, first_run = nodes[node, AXIS], np.uint64(first_runs[node])
                case_bin = bins[axis, case]
                goes_left = (runs[first_run, 0] <= case_bin) & (case_bin <= runs[first_run, 1])
                for later in range(1, nodes[node, RUN_COUNT]):
                    run = first_run + np.uint64(later)
                    goes_left |= (runs[run, 0] <= case_bin) & (case_bin <= runs[run, 1])
                child = root + np.uint64(nodes[node, LEFT_CHILD]) + np.uint64(not goes_left)
                if len(contributions):
                    contributions[output, axis] += np.float64(steps[child]) - np.float64(steps[node])
                node = child
            scores[output, case] += np.float64(steps[node])
