"""The terms of a scorecard. A term is a grid of points: the bins of one axis down, and of a second or of none across.

A row's cell in a grid is one byte, counted row by row. A row of `shapes` is a grid's height and width, whether its
rows are ordered, and whether its columns are.
"""

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel

CELLS = 256
LANES = 4
"""Neighbouring rows add to different copies of a histogram, so that none waits for the sum before it."""
LONGEST_STEP = 2.0


@kernel
def _draw_groups(size: int, ordered: bool, draws: Floats, groups: Ints) -> int:
    """Give each bin a group: its own, or on an ordered axis one of three random ranges. Return how many there are."""
    one, two = 2 + np.int64(draws[0] * (size - 2)), 2 + np.int64(draws[1] * (size - 2))
    for each in range(size):
        groups[each] = 1 + np.int64(each >= one) + np.int64(each >= two) if ordered and each else each
    return min(size, 4) if ordered else size


@kernel
def _best_step(
    sums: Floats, shape: Ints, direction: int, points: Floats, draws: Floats, l2: float, rate: float, groups: Ints,
    blocks: Floats, step: Floats,
) -> None:  # fmt: skip
    """Fill `step` with the Newton step on the best of a few random coarse grids, one for each row of `draws`."""
    height, width, best = shape[0], shape[1], 0.0
    for cell in range(height * width):
        step[cell] = 0
    for attempt in range(len(draws)):
        down = _draw_groups(height, shape[2] != 0, draws[attempt, :2], groups[0])
        across = _draw_groups(width, shape[3] != 0, draws[attempt, 2:], groups[1])
        for block in range(down * across):
            blocks[block, 0], blocks[block, 1] = 0, l2
        for cell in range(height * width):
            block = groups[2, cell] = groups[0, cell // width] * across + groups[1, cell % width]
            blocks[block, 0] += sums[cell, 0]
            blocks[block, 1] += sums[cell, 1]
        gain = 0.0
        for block in range(down * across):
            gain += blocks[block, 0] * blocks[block, 0] / blocks[block, 1]
            blocks[block, 0] = rate * min(max(blocks[block, 0] / blocks[block, 1], -LONGEST_STEP), LONGEST_STEP)
        for cell in range(2, height if direction else 0):
            rise = points[cell] - points[cell - 1] + (blocks[groups[2, cell], 0] - blocks[groups[2, cell - 1], 0])
            if direction * rise < 0:
                gain = 0.0
        if gain > best:
            best = gain
            for cell in range(height * width):
                step[cell] = blocks[groups[2, cell], 0]


@kernel(work=lambda cells, *_: 3 * cells.size)
def sweep(
    cells: Ints, terms: Ints, shapes: Ints, directions: Ints, penalties: Floats, rate: float, draws: Floats,
    residuals: Floats, curvatures: Floats, points: Floats, scores: Floats, sums: Floats, groups: Ints, blocks: Floats,
) -> None:  # fmt: skip
    """Take a step on each of `terms` in turn, and add it to the term's `points` and to the `scores` of one output.

    Between steps, the residuals follow the loss's quadratic approximation, which needs no exponential. Rows that are
    held out have no residual and no curvature. `sums`, `groups` and `blocks` are scratch space.
    """
    step, before = blocks[CELLS:].reshape(-1), cells[0]
    for cell in range(CELLS):
        step[cell] = 0
    for turn in range(len(terms)):
        term = terms[turn]
        own, size = cells[term], shapes[term, 0] * shapes[term, 1]
        for lane in range(LANES):
            for cell in range(size):
                sums[lane, cell, 0] = sums[lane, cell, 1] = 0
        for row in range(len(scores)):  # One pass applies the last step and sums for the next.
            change, curvature = step[before[row]], curvatures[row]
            residual = residuals[row] - change * curvature
            residuals[row] = residual
            scores[row] += change
            sums[row % LANES, own[row], 0] += residual
            sums[row % LANES, own[row], 1] += curvature
        for lane in range(1, LANES):
            for cell in range(size):
                sums[0, cell, 0] += sums[lane, cell, 0]
                sums[0, cell, 1] += sums[lane, cell, 1]
        grid = points[term]
        _best_step(
            sums[0], shapes[term], directions[term], grid, draws[turn], penalties[term], rate, groups, blocks, step
        )
        for cell in range(size):
            grid[cell] += step[cell]
        before = own
    for row in range(len(scores)):
        scores[row] += step[before[row]]


@kernel
def _merging_cost(points: Floats, weights: Floats, one: int, two: int) -> float:
    cost = 0.0
    for each in range(points.shape[1]):
        gap, first, second = points[one, each] - points[two, each], weights[one, each], weights[two, each]
        cost += gap * gap * first * second / (first + second)
    return cost / 2


@kernel(work=lambda points, *_: 3 * len(points) * points.size)
def merge_order(
    points: Floats, weights: Floats, ordered: bool, costs: Floats, alive: Ints, merges: Ints, prices: Floats
) -> None:
    """Merge the rows of `points` two at a time, the cheapest first, until one is left (Ward's method).

    Each merge is written to `merges`, as the row that stays and the row that joins it, and its rise in the loss to
    `prices`. `weights` are positive curvatures. If `ordered`, only neighbours merge. `alive` begins as 0, 1, 2, ….
    """
    count = len(points)
    for turn in range(count - 1):
        left, best, kept, joining = count - turn, np.inf, 0, 1
        changed = merges[turn - 1, 0] if turn else -1
        for first in range(left - 1):
            for second in range(first + 1, first + 2 if ordered else left):
                one, two = alive[first], alive[second]
                if turn == 0 or one == changed or two == changed:
                    costs[one, two] = _merging_cost(points, weights, one, two)
                if costs[one, two] < best:
                    best, kept, joining = costs[one, two], first, second
        one, two = alive[kept], alive[joining]
        merges[turn, 0], merges[turn, 1], prices[turn] = one, two, best
        for each in range(points.shape[1]):
            total = weights[one, each] + weights[two, each]
            points[one, each] += (points[two, each] - points[one, each]) * weights[two, each] / total
            weights[one, each] = total
        for place in range(joining, left - 1):
            alive[place] = alive[place + 1]
