"""The loops of trees that all outputs share.

Such a tree has the `nodes` and `runs` that `prediction` describes. Its `steps` and `outputs` have a row for each node:
a few amounts, and the output that each is added to. The matrices here are rows by outputs.

Training keeps each row's `odds`, which are the exponentials of its scores, and their sum in `totals`. A step then
multiplies a few odds, and no softmax is computed.
"""

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from . import CALLS_PER_TRAINING
from .prediction import AXIS, LEFT_CHILD, RUN_COUNT, find_leaves
from .trees import MAX_STEP

MAX_TOTAL = 1e4
"""A row's odds are divided by their sum when it leaves the range from the reciprocal of this to this."""
MIN_ODDS = 1e-12
"""Odds stay above this, so that their squares do not underflow."""
PADDED_TO = 4
"""The rows of `odds` are padded with zeros to a multiple of this."""


@kernel(work=lambda rows, odds, *_: CALLS_PER_TRAINING * len(rows) * odds.shape[1], _nrt=False)
def expected_signs(rows: Ints, odds: Floats, totals: Floats, signs: Floats, expected: Floats) -> None:
    """Fill `expected` with the mean of the outputs' `signs` under the probabilities of each of `rows`."""
    for index in range(len(rows)):
        row_odds = odds[rows[index]]
        first = second = third = fourth = np.float32(0)  # Four sums, so that no addition waits for the one before.
        for block in range(len(signs) // 4):
            first += row_odds[4 * block] * signs[4 * block]
            second += row_odds[4 * block + 1] * signs[4 * block + 1]
            third += row_odds[4 * block + 2] * signs[4 * block + 2]
            fourth += row_odds[4 * block + 3] * signs[4 * block + 3]
        expected[index] = np.float64(first + second + third + fourth) / totals[rows[index]]


@kernel(work=lambda rows, weights, truth, odds, *_: CALLS_PER_TRAINING * len(rows) * odds.shape[1], _nrt=False)
def sum_gradients(
    rows: Ints, weights: Floats, truth: Ints, odds: Floats, totals: Floats, leaves: Ints, residuals: Floats,
    hessians: Floats,
) -> None:  # fmt: skip
    """Add the residuals and Hessians of `rows` to those of their leaves. `weights` go with `rows`."""
    for index in range(len(rows)):
        row, weight = rows[index], weights[index]
        leaf, reciprocal = leaves[row], np.float32(1 / totals[row])
        for output in range(odds.shape[1]):
            probability = odds[row, output] * reciprocal
            residuals[leaf, output] -= weight * probability
            hessians[leaf, output] += weight * probability * (np.float32(1) - probability)
        residuals[leaf, truth[row]] += weight


@kernel(work=lambda nodes, support, residuals, *_: CALLS_PER_TRAINING * 4 * residuals.size, _nrt=False)
def choose_steps(
    nodes: Ints, support: Ints, residuals: Floats, hessians: Floats, l2: float, learning_rate: float, outputs: Ints,
    steps: Floats, gains: Floats,
) -> None:  # fmt: skip
    """Give each leaf the Newton steps that gain most, and each inner node the largest mean steps of its rows.

    `support` comes with the leaves' rows, and gets the inner nodes'. `steps` must be zeros, and `gains` is scratch
    space of one node's size. Each row of `residuals` is replaced by the node's mean steps.
    """
    width = steps.shape[1]
    for node in range(len(nodes) - 1, -1, -1):
        left, left_share = np.int64(nodes[node, LEFT_CHILD]), 0.0
        if left:
            support[node] = support[left] + support[left + 1]
            left_share = np.float64(support[left]) / np.float64(support[node])
        for place in range(width):
            gains[place] = 0
        for output in range(residuals.shape[1]):
            if left:
                step = left_share * np.float64(residuals[left, output])
                step += (1 - left_share) * np.float64(residuals[left + 1, output])
                residuals[node, output], gain = step, abs(step)
            else:
                residual = np.float64(residuals[node, output])
                step = residual / (np.float64(hessians[node, output]) + l2)
                residuals[node, output], gain = 0, residual * step
                step = np.float64(learning_rate * min(max(step, -MAX_STEP), MAX_STEP))
            if gain > gains[width - 1]:
                place = width - 1
                while place > 0 and gains[place - 1] < gain:  # An insertion sort.
                    gains[place], steps[node, place] = gains[place - 1], steps[node, place - 1]
                    outputs[node, place] = outputs[node, place - 1]
                    place -= 1
                gains[place], steps[node, place], outputs[node, place] = gain, step, output
        if not left:
            for place in range(width):
                residuals[node, outputs[node, place]] += steps[node, place]


@kernel(work=lambda rows, leaves, outputs, *_: CALLS_PER_TRAINING * len(rows) * outputs.shape[1], _nrt=False)
def multiply_odds(rows: Ints, leaves: Ints, outputs: Ints, factors: Floats, odds: Floats, totals: Floats) -> None:
    """Apply a tree to the odds of `rows`. `factors` are the exponentials of its steps."""
    for index in range(len(rows)):
        row = rows[index]
        leaf, total = leaves[row], totals[row]
        for place in range(outputs.shape[1]):
            before = odds[row, outputs[leaf, place]]
            after = max(before * factors[leaf, place], np.float32(MIN_ODDS))
            odds[row, outputs[leaf, place]] = after
            total += np.float64(after) - np.float64(before)
        if not 1 / MAX_TOTAL < total < MAX_TOTAL:
            divisor, total = np.float32(total), 0.0
            for output in range(odds.shape[1]):
                if odds[row, output] > 0:
                    odds[row, output] = max(odds[row, output] / divisor, np.float32(MIN_ODDS))
                    total += np.float64(odds[row, output])
        totals[row] = total


@kernel(
    work=lambda trees, nodes, runs, first_runs, outputs, steps, bins, start, leaves, _: len(nodes) * len(leaves),
    _nrt=False,
)
def add_shared_trees(
    trees: Ints, nodes: Ints, runs: Ints, first_runs: Ints, outputs: Ints, steps: Floats, bins: Ints, start: int,
    leaves: Ints, scores: Floats,
) -> None:  # fmt: skip
    """Add every tree's steps to the `scores` of a block of cases. It begins at `start`, and is as long as `leaves`."""
    for tree in range(len(trees)):
        root, end = trees[tree, 0], trees[tree, 1]
        find_leaves(nodes[root:end], runs[first_runs[root] :], bins, start, leaves)
        tree_outputs, tree_steps, block_scores = outputs[root:end], steps[root:end], scores[start:]
        for case in range(len(leaves)):
            leaf = leaves[case]
            for place in range(steps.shape[1]):
                block_scores[case, tree_outputs[leaf, place]] += np.float64(tree_steps[leaf, place])


@kernel(
    work=lambda trees, nodes, runs, first_runs, outputs, steps, bins, *_: 40 * len(trees) * bins.shape[1], _nrt=False
)
def walk_shared_trees(
    trees: Ints, nodes: Ints, runs: Ints, first_runs: Ints, outputs: Ints, steps: Floats, bins: Ints, scores: Floats,
    contributions: Floats,
) -> None:  # fmt: skip
    """Add every tree's steps to the `scores` of a few cases, by walking down from each root.

    Unless `contributions` is empty, it is outputs by axes. Each split adds to it the change that it makes to the steps.
    """
    for case in range(bins.shape[1]):
        for tree in range(len(trees)):
            root = node = trees[tree, 0]
            while nodes[node, LEFT_CHILD]:
                axis, first_run, goes_left = nodes[node, AXIS], np.int64(first_runs[node]), False
                for run in range(first_run, first_run + np.int64(nodes[node, RUN_COUNT])):
                    goes_left |= (runs[run, 0] <= bins[axis, case]) & (bins[axis, case] <= runs[run, 1])
                child = root + np.int64(nodes[node, LEFT_CHILD]) + np.int64(not goes_left)
                if len(contributions):
                    for place in range(steps.shape[1]):
                        contributions[outputs[child, place], axis] += np.float64(steps[child, place])
                        contributions[outputs[node, place], axis] -= np.float64(steps[node, place])
                node = child
            for place in range(steps.shape[1]):
                scores[case, outputs[node, place]] += np.float64(steps[node, place])
