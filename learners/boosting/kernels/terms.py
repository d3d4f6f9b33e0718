"""Boosting the terms of a scorecard one at a time, as EBM does, and merging their ranges afterwards.

A term is a grid of points: the ranges of one axis down, and those of a second axis, if it has one, across. Its cells
are numbered row by row. One boosting step divides the grid into a few *blocks* at random cuts, and adds a Newton step
to each block.
"""

import math
from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from . import CALLS_PER_TRAINING

MAX_CELLS = 1024
HISTOGRAM_COPIES = 4
"""Neighbouring rows add to different copies of a histogram, so that no addition waits for the one before it."""
MAX_STEP = 2.0

HEIGHT, WIDTH, DOWN_IS_ORDERED, ACROSS_IS_ORDERED = range(4)
"""The columns of `TermArrays.shapes`."""
RESIDUAL, HESSIAN = range(2)
"""The columns of a histogram."""
POINTS, ODDS_RATIO = range(2)
"""The columns of a step: what it adds to the log odds, and the exponential of that."""


class TermArrays(NamedTuple):
    """The terms of one output. Each array has a row for each term."""

    cells: Ints
    """The cell of each row of the table, as a uint16."""
    shapes: Ints
    directions: Ints
    """1 where the points may only rise down the grid, -1 where they may only fall, or 0."""
    l2: Floats
    points: Floats
    """The points of each cell so far."""
    gains: Floats
    """The gain of the term's latest step."""


class StepBuffers(NamedTuple):
    """Space that is allocated once, and used for every step. Each array has room for `MAX_CELLS`."""

    histograms: Floats
    down_groups: Ints
    across_groups: Ints
    block_of_cell: Ints
    block_sums: Floats
    block_steps: Floats
    cell_steps: Floats


@kernel(work=lambda terms, *_: CALLS_PER_TRAINING * 3 * terms.cells.size)
def boost_round(
    terms: TermArrays, order: Ints, random_cuts: Floats, learning_rate: float, reference_gain: float, targets: Floats,
    weights: Floats, odds: Floats, other_odds: Floats, buffers: StepBuffers,
) -> None:  # fmt: skip
    """Take a step on each term in `order`, for one output. Add it to the term's points, and update the rows' `odds`.

    `odds` is the exponential of each row's score, and its probability is odds / (odds + other_odds). So a step costs a
    row one product, and no exponential. A held-out row has the weight 0, and so no gradient.
    """
    histograms, cell_steps = buffers.histograms, buffers.cell_steps
    previous_cells = terms.cells[0]
    for cell in range(MAX_CELLS):
        cell_steps[cell, ODDS_RATIO] = 1
    for turn in range(len(order)):
        term = order[turn]
        cells, points = terms.cells[term], terms.points[term]
        cell_count = terms.shapes[term, HEIGHT] * terms.shapes[term, WIDTH]
        for copy in range(HISTOGRAM_COPIES):
            for cell in range(cell_count):
                histograms[copy, cell, RESIDUAL] = histograms[copy, cell, HESSIAN] = 0
        for row in range(len(odds)):  # One pass applies the previous term's step, and fills this term's histogram.
            row_odds = odds[row] * cell_steps[previous_cells[row], ODDS_RATIO]
            odds[row] = row_odds
            probability = row_odds / (row_odds + other_odds[row])
            copy = row & (HISTOGRAM_COPIES - 1)
            histograms[copy, cells[row], RESIDUAL] += weights[row] * (targets[row] - probability)
            histograms[copy, cells[row], HESSIAN] += weights[row] * probability * (1 - probability)
        for copy in range(1, HISTOGRAM_COPIES):
            for cell in range(cell_count):
                histograms[0, cell, RESIDUAL] += histograms[copy, cell, RESIDUAL]
                histograms[0, cell, HESSIAN] += histograms[copy, cell, HESSIAN]
        terms.gains[term] = _best_step(
            shape=terms.shapes[term],
            direction=terms.directions[term],
            l2=terms.l2[term],
            points=points,
            random_cuts=random_cuts[turn],
            learning_rate=learning_rate,
            reference_gain=reference_gain,
            buffers=buffers,
        )
        for cell in range(cell_count):
            points[cell] += cell_steps[cell, POINTS]
        previous_cells = cells
    for row in range(len(odds)):
        odds[row] *= cell_steps[previous_cells[row], ODDS_RATIO]


@kernel
def _group_ranges(count: int, ordered: bool, first_cut: float, second_cut: float, groups: Ints) -> int:
    """Put each range of one side of a grid in a group, and return the number of groups.

    Ordered ranges are cut into three groups, at two positions from 0 to 1. Range 0, which holds what is missing, and
    each nominal range is a group of its own.
    """
    first, second = 2 + np.int64(first_cut * (count - 2)), 2 + np.int64(second_cut * (count - 2))
    for each in range(count):
        groups[each] = 1 + np.int64(each >= first) + np.int64(each >= second) if ordered and each > 0 else each
    return 4 if ordered and count > 1 else count


@kernel
def _best_step(
    shape: Ints, direction: int, l2: float, points: Floats, random_cuts: Floats, learning_rate: float,
    reference_gain: float, buffers: StepBuffers,
) -> float:  # fmt: skip
    """Try the blocks that each row of `random_cuts` makes. Put the best step in `cell_steps`, and return its gain.

    The learning rate is scaled by gain / (gain + reference_gain). A step that would break the term's monotone
    `direction` is not taken.
    """
    histograms, down_groups, across_groups, block_of_cell, block_sums, block_steps, cell_steps = buffers
    height, width, best_gain = shape[HEIGHT], shape[WIDTH], 0.0
    for cell in range(height * width):
        cell_steps[cell, POINTS], cell_steps[cell, ODDS_RATIO] = 0, 1
    for attempt in range(len(random_cuts)):
        down = _group_ranges(
            height, shape[DOWN_IS_ORDERED] != 0, random_cuts[attempt, 0], random_cuts[attempt, 1], down_groups
        )
        across = _group_ranges(
            width, shape[ACROSS_IS_ORDERED] != 0, random_cuts[attempt, 2], random_cuts[attempt, 3], across_groups
        )
        for block in range(down * across):
            block_sums[block, RESIDUAL], block_sums[block, HESSIAN] = 0, l2
        for column in range(width):
            for row in range(height):
                cell, block = row * width + column, down_groups[row] * across + across_groups[column]
                block_of_cell[cell] = block
                block_sums[block, RESIDUAL] += histograms[0, cell, RESIDUAL]
                block_sums[block, HESSIAN] += histograms[0, cell, HESSIAN]
        gain = 0.0
        for block in range(down * across):
            gain += block_sums[block, RESIDUAL] * block_sums[block, RESIDUAL] / block_sums[block, HESSIAN]
        if gain <= best_gain:
            continue
        scaled_rate = learning_rate * gain / (gain + reference_gain)
        for block in range(down * across):
            newton_step = block_sums[block, RESIDUAL] / block_sums[block, HESSIAN]
            block_steps[block, POINTS] = scaled_rate * min(max(newton_step, -MAX_STEP), MAX_STEP)
            block_steps[block, ODDS_RATIO] = math.exp(block_steps[block, POINTS])
        stays_monotone = True
        if direction:  # A monotone axis is in no pair, so its cells are its bins.
            for cell in range(2, height):
                added = block_steps[block_of_cell[cell], POINTS] - block_steps[block_of_cell[cell - 1], POINTS]
                if direction * (points[cell] - points[cell - 1] + added) < 0:
                    stays_monotone = False
        if stays_monotone:
            best_gain = gain
            for cell in range(height * width):
                cell_steps[cell, POINTS] = block_steps[block_of_cell[cell], POINTS]
                cell_steps[cell, ODDS_RATIO] = block_steps[block_of_cell[cell], ODDS_RATIO]
    return best_gain


@kernel
def _merge_cost(points: Floats, hessians: Floats, one: int, other: int) -> float:
    """Return how much the loss rises, to second order, if two ranges both get the weighted mean of their points."""
    cost = 0.0
    for each in range(points.shape[1]):
        gap, first, second = points[one, each] - points[other, each], hessians[one, each], hessians[other, each]
        cost += gap * gap * first * second / (first + second)
    return cost / 2


@kernel(work=lambda points, *_: CALLS_PER_TRAINING * len(points) * points.size)
def ward_merges(
    points: Floats, hessians: Floats, ordered: bool, pair_costs: Floats, remaining: Ints, merges: Ints, costs: Floats
) -> None:
    """Merge ranges two at a time, the cheapest pair first, until one is left (Ward's method).

    `points` and the positive `hessians` have a row for each range, and are overwritten. If `ordered`, only neighbours
    merge. Each merge is written to `merges`, as the range that stays and the one that joins it, and its rise in the
    loss to `costs`. `pair_costs` is scratch space, and `remaining` must begin as 0, 1, 2, ….
    """
    for turn in range(len(points) - 1):
        count = len(points) - turn
        last_merged = merges[turn - 1, 0] if turn else -1
        best_cost, best_first, best_second = np.inf, 0, 1
        for first in range(count - 1):
            for second in range(first + 1, first + 2 if ordered else count):
                one, other = remaining[first], remaining[second]
                if turn == 0 or one == last_merged or other == last_merged:
                    pair_costs[one, other] = _merge_cost(points, hessians, one, other)
                if pair_costs[one, other] < best_cost:
                    best_cost, best_first, best_second = pair_costs[one, other], first, second
        kept, joining = remaining[best_first], remaining[best_second]
        merges[turn, 0], merges[turn, 1], costs[turn] = kept, joining, best_cost
        for each in range(points.shape[1]):
            total = hessians[kept, each] + hessians[joining, each]
            points[kept, each] += (points[joining, each] - points[kept, each]) * hessians[joining, each] / total
            hessians[kept, each] = total
        for index in range(best_second, count - 1):
            remaining[index] = remaining[index + 1]
