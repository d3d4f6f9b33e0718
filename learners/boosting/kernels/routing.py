"""Sending cases down trees.

A tree is a run of `nodes`, its root first. A node's row is its axis, its first child (counted from the root; 0 for a
leaf), and how many `runs` it has. The second child follows the first. A run is the first and last of some neighbouring
bins that go to the first child. The nodes' runs lie in the nodes' order.
"""

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from . import CALLS

AXIS, CHILD, RUNS = range(3)


@kernel
def _route(nodes: Ints, runs: Ints, bins: Ints, start: int, leaves: Ints) -> None:
    """Fill `leaves` with the leaf of each case from `start` on.

    Every split looks at every case. That is more work than walking down, but it has no branches and works on bytes, so
    the processor takes dozens of cases at a time.
    """
    for case in range(len(leaves)):
        leaves[case] = 0
    run = 0
    for node in range(len(nodes)):
        if nodes[node, RUNS] == 0:
            continue
        column = bins[nodes[node, AXIS], start : start + len(leaves)]
        source, first, second = np.uint8(node), np.uint8(nodes[node, CHILD]), np.uint8(nodes[node, CHILD] + 1)
        for _ in range(nodes[node, RUNS]):
            low, high = runs[run, 0], runs[run, 1]
            for case in range(len(leaves)):
                child = first if (column[case] >= low) & (column[case] <= high) else second
                leaves[case] = child if leaves[case] == source else leaves[case]
            source, run = second, run + 1


@kernel(work=lambda nodes, runs, steps, bins, *_: CALLS * (len(runs) + 2) * bins.shape[1])
def add_tree(nodes: Ints, runs: Ints, steps: Floats, bins: Ints, leaves: Ints, scores: Floats, support: Ints) -> None:
    """Add one tree's steps to the `scores` of all training rows, and count the rows at each node into `support`.

    Each inner node's step becomes the mean step of its rows.
    """
    _route(nodes, runs, bins, 0, leaves)
    for case in range(len(leaves)):
        scores[case] += steps[leaves[case]]
        support[leaves[case]] += 1
    for node in range(len(nodes) - 1, -1, -1):
        child = np.int64(nodes[node, CHILD])
        if child:
            first, second = np.int64(support[child]), np.int64(support[child + 1])
            support[node] = first + second
            steps[node] = (first * np.float64(steps[child]) + second * np.float64(steps[child + 1])) / (first + second)


@kernel(work=lambda trees, nodes, runs, first_runs, steps, bins, start, leaves, scores: len(nodes) * len(leaves))
def add_forest(
    trees: Ints, nodes: Ints, runs: Ints, first_runs: Ints, steps: Floats, bins: Ints, start: int, leaves: Ints,
    scores: Floats,
) -> None:  # fmt: skip
    """Add every tree's steps to the `scores` of as many cases from `start` on as `leaves` is long.

    A row of `trees` is a tree's first node, the node after its last, and its output.
    """
    for tree in range(len(trees)):
        root, end = trees[tree, 0], trees[tree, 1]
        _route(nodes[root:end], runs[first_runs[root] :], bins, start, leaves)
        own, totals = steps[root:end], scores[trees[tree, 2], start : start + len(leaves)]
        for case in range(len(leaves)):
            totals[case] += np.float64(own[leaves[case]])


@kernel(work=lambda trees, nodes, runs, first_runs, steps, bins, *_: 20 * len(trees) * bins.shape[1])
def walk_forest(
    trees: Ints, nodes: Ints, runs: Ints, first_runs: Ints, steps: Floats, bins: Ints, scores: Floats, shares: Floats
) -> None:
    """Add every tree's steps to the `scores` of a few cases, by walking down.

    If `shares` is not empty, it is outputs by axes, and each split adds to it the change of step that it makes.
    """
    for case in range(bins.shape[1]):
        for tree in range(len(trees)):
            root, output = np.uint64(trees[tree, 0]), trees[tree, 2]
            node = root
            while nodes[node, CHILD]:
                axis, first = nodes[node, AXIS], np.uint64(first_runs[node])
                found = bins[axis, case]
                inside = (runs[first, 0] <= found) & (found <= runs[first, 1])
                for further in range(1, nodes[node, RUNS]):
                    run = first + np.uint64(further)
                    inside |= (runs[run, 0] <= found) & (found <= runs[run, 1])
                child = root + np.uint64(nodes[node, CHILD]) + np.uint64(not inside)
                if len(shares):
                    shares[output, axis] += np.float64(steps[child]) - np.float64(steps[node])
                node = child
            scores[output, case] += np.float64(steps[node])
