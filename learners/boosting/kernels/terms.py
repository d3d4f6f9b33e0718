"""The terms of a scorecard. A term is a grid of points: the bins of one axis down, and of a second or of none across.

A row's cell in a grid is a uint16, counted row by row. A row of `shapes` is a grid's height and width, whether its
rows are ordered, and whether its columns are.
"""

import math

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from . import CALLS

CELLS = 1024
LANES = 4
"""Neighbouring rows add to different copies of a histogram, so that none waits for the sum before it."""
LONGEST_STEP = 2.0


@kernel
def _draw_groups(size: int, ordered: bool, first: float, second: float, groups: Ints) -> int:
    """Give each bin a group: its own, or on an ordered axis one of three random ranges. Return how many there are."""
    one, two = 2 + np.int64(first * (size - 2)), 2 + np.int64(second * (size - 2))
    for each in range(size):
        groups[each] = 1 + np.int64(each >= one) + np.int64(each >= two) if ordered and each else each
    return 4 if ordered and size > 1 else size


@kernel
def _best_step(
    sums: Floats, shape: Ints, direction: int, points: Floats, draws: Floats, l2: float, rate: float, bar: float,
    groups: Ints, blocks: Floats, step: Floats,
) -> float:  # fmt: skip
    """Find the Newton step on the best of a few random coarse grids, one for each row of `draws`. Return its gain.

    Each cell's row of `step` gets the step and its exponential. A step that gains `bar` is halved.
    """
    height, width, best = shape[0], shape[1], 0.0
    for cell in range(height * width):
        step[cell, 0], step[cell, 1] = 0, 1
    for attempt in range(len(draws)):
        down = _draw_groups(height, shape[2] != 0, draws[attempt, 0], draws[attempt, 1], groups[0])
        across = _draw_groups(width, shape[3] != 0, draws[attempt, 2], draws[attempt, 3], groups[1])
        for block in range(down * across):
            blocks[block, 0], blocks[block, 1] = 0, l2
        for column in range(width):
            for row in range(height):
                cell, block = row * width + column, groups[0, row] * across + groups[1, column]
                groups[2, cell] = block
                blocks[block, 0] += sums[cell, 0]
                blocks[block, 1] += sums[cell, 1]
        gain = 0.0
        for block in range(down * across):
            gain += blocks[block, 0] * blocks[block, 0] / blocks[block, 1]
        share = rate * gain / (gain + bar)
        for block in range(down * across):
            blocks[block, 0] = share * min(max(blocks[block, 0] / blocks[block, 1], -LONGEST_STEP), LONGEST_STEP)
            blocks[block, 1] = math.exp(blocks[block, 0])
        for cell in range(2, height if direction else 0):
            rise = points[cell] - points[cell - 1] + (blocks[groups[2, cell], 0] - blocks[groups[2, cell - 1], 0])
            if direction * rise < 0:
                gain = 0.0
        if gain > best:
            best = gain
            for cell in range(height * width):
                step[cell, 0], step[cell, 1] = blocks[groups[2, cell], 0], blocks[groups[2, cell], 1]
    return best


@kernel(work=lambda cells, *_: CALLS * 3 * cells.size)
def sweep(
    cells: Ints, terms: Ints, shapes: Ints, directions: Ints, penalties: Floats, rate: float, bar: float, draws: Floats,
    targets: Floats, rivals: Floats, odds: Floats, points: Floats, gains: Floats, sums: Floats, groups: Ints,
    blocks: Floats, step: Floats,
) -> None:  # fmt: skip
    """Take a step on each of `terms` in turn, for one output. Add it to the term's `points`, and update the `odds`.

    A row's probability is odds / (odds + rivals), so a step costs it a product and no exponential. A row that is held
    out has the target 0 and infinite rivals, and so no gradient. The arguments from `sums` on are scratch space.
    """
    before = cells[0]
    for cell in range(CELLS):
        step[cell, 1] = 1
    for turn in range(len(terms)):
        term = terms[turn]
        own, size, grid = cells[term], shapes[term, 0] * shapes[term, 1], points[term]
        for lane in range(LANES):
            for cell in range(size):
                sums[lane, cell, 0] = sums[lane, cell, 1] = 0
        for row in range(len(odds)):  # One pass applies the last step and sums for the next.
            raised = odds[row] * step[before[row], 1]
            odds[row], probability = raised, raised / (raised + rivals[row])
            sums[row & (LANES - 1), own[row], 0] += targets[row] - probability
            sums[row & (LANES - 1), own[row], 1] += probability * (1 - probability)
        for lane in range(1, LANES):
            for cell in range(size):
                sums[0, cell, 0] += sums[lane, cell, 0]
                sums[0, cell, 1] += sums[lane, cell, 1]
        gains[term] = _best_step(
            sums[0], shapes[term], directions[term], grid, draws[turn], penalties[term], rate, bar, groups, blocks, step
        )
        for cell in range(size):
            grid[cell] += step[cell, 0]
        before = own
    for row in range(len(odds)):
        odds[row] *= step[before[row], 1]


@kernel
def _merging_cost(points: Floats, weights: Floats, one: int, two: int) -> float:
    cost = 0.0
    for each in range(points.shape[1]):
        gap, first, second = points[one, each] - points[two, each], weights[one, each], weights[two, each]
        cost += gap * gap * first * second / (first + second)
    return cost / 2


@kernel(work=lambda points, *_: CALLS * len(points) * points.size)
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
