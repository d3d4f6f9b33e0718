"""Boosting the terms of a scorecard one at a time, as EBM does, and merging their ranges afterwards.

A term is a grid of points: the ranges of one axis down, and those of a second axis, if it has one, across. Its cells
are numbered row by row. One boosting step divides the grid into a few *blocks* at random cuts, and adds a Newton step
to each block.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Flags, Floats, Ints
from ...support.jit import kernel
from . import CALLS_PER_TRAINING
from .folds import HESSIAN, LANES, RESIDUAL, pass_over_rows

MAX_CELLS = 1024
MAX_STEP = 2.0
MIN_SHARE_OF_OTHERS = 1e-12

HEIGHT, WIDTH, DOWN_IS_ORDERED, ACROSS_IS_ORDERED = range(4)
"""The columns of `TermArrays.shapes`."""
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
    special_ranges: Ints
    """The ranges down that are always a block by themselves, and then zeros."""
    is_fitted: Flags
    """For each fold, whether its model has the term."""
    points: Floats
    """For each fold, the points of each cell so far."""
    gains: Floats
    """For each fold, the gain of the term's latest step."""


class RowArrays(NamedTuple):
    """The rows as one output sees them, in the form that `pass_over_rows` takes."""

    targets: Floats
    weights: Floats
    held_out_by: Ints
    trains_on: Floats


class StepBuffers(NamedTuple):
    """Space that is allocated once, and used for every step. Each array has room for `MAX_CELLS`."""

    histogram: Floats
    odds_ratios: Floats
    """Cells by lanes: the factor by which the latest step changes the odds."""
    down_groups: Ints
    across_groups: Ints
    best_down_groups: Ints
    best_across_groups: Ints
    block_sums: Floats
    block_steps: Floats
    best_steps: Floats

    @classmethod
    def empty(cls) -> Self:
        return cls(
            histogram=np.empty((MAX_CELLS, 2, LANES), np.float32),
            odds_ratios=np.empty((MAX_CELLS, LANES), np.float32),
            down_groups=np.empty(MAX_CELLS, np.int64),
            across_groups=np.empty(MAX_CELLS, np.int64),
            best_down_groups=np.zeros(MAX_CELLS, np.int64),
            best_across_groups=np.zeros(MAX_CELLS, np.int64),
            block_sums=np.empty((MAX_CELLS, 2)),
            block_steps=np.empty(MAX_CELLS),
            best_steps=np.empty((MAX_CELLS, 2)),
        )


@kernel(work=lambda terms, *_: CALLS_PER_TRAINING * 3 * terms.cells.size, _nrt=False)
def boost_round(
    terms: TermArrays, rows: RowArrays, odds: Floats, order: Ints, random_cuts: Floats, learning_rate: float,
    reference_gains: Floats, buffers: StepBuffers,
) -> None:  # fmt: skip
    """Take a step on each term in `order`, for one output of each fold. Add it to the term's points, and to `odds`.

    `odds` has each row's odds of the output's class, in each fold. So a step costs a row a product, and no exponential.
    """
    histogram, odds_ratios = buffers.histogram, buffers.odds_ratios
    targets, weights, held_out_by, trains_on = rows
    previous_cells = terms.cells[0]
    for cell in range(MAX_CELLS):
        for lane in range(LANES):
            odds_ratios[cell, lane] = 1
    for turn in range(len(order)):
        term = order[turn]
        cells = terms.cells[term]
        for cell in range(terms.shapes[term, HEIGHT] * terms.shapes[term, WIDTH]):
            for lane in range(LANES):
                histogram[cell, RESIDUAL, lane] = histogram[cell, HESSIAN, lane] = 0
        pass_over_rows(odds, odds_ratios, previous_cells, cells, targets, weights, held_out_by, trains_on, histogram)
        for fold in range(len(reference_gains)):
            cuts = random_cuts[turn, fold, : random_cuts.shape[2] if terms.is_fitted[term, fold] else 0]
            terms.gains[term, fold] = _take_best_step(
                terms, term, fold, cuts, learning_rate, reference_gains[fold], buffers
            )
        previous_cells = cells
    # One more pass applies the last step. Its histogram is not used.
    last_cells = previous_cells
    pass_over_rows(odds, odds_ratios, last_cells, last_cells, targets, weights, held_out_by, trains_on, histogram)


@kernel(work=lambda odds, *_: CALLS_PER_TRAINING * len(odds), _nrt=False)
def against_others(odds: Floats, totals: Floats) -> None:
    """Make one of several outputs a problem of two classes, in place.

    `odds` comes with the exponentials of its scores, and gets their ratios to the other outputs' sum. `totals` comes
    with the sum over all outputs, and gets that over the others.
    """
    for index in range(len(odds)):
        own = np.float64(odds[index])
        totals[index] = max(totals[index] - own, MIN_SHARE_OF_OTHERS * totals[index])
        odds[index] = own / totals[index]


@kernel(work=lambda odds, *_: CALLS_PER_TRAINING * len(odds), _nrt=False)
def among_others(odds: Floats, totals: Floats) -> None:
    """Undo `against_others`."""
    for index in range(len(odds)):
        odds[index] = np.float64(odds[index]) * totals[index]
        totals[index] += np.float64(odds[index])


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
def _take_best_step(
    terms: TermArrays, term: int, fold: int, random_cuts: Floats, learning_rate: float, reference_gain: float,
    buffers: StepBuffers,
) -> float:  # fmt: skip
    """Try the blocks that each row of `random_cuts` makes. Add the best step to the points, and return its gain.

    The learning rate is scaled by gain / (gain + reference_gain). A step that would break the term's monotone
    direction is not taken.
    """
    histogram, odds_ratios, down_groups, across_groups, best_down, best_across, sums, steps, best_steps = buffers
    shape, direction, points = terms.shapes[term], terms.directions[term], terms.points[term, fold]
    height, width, best_gain = shape[HEIGHT], shape[WIDTH], 0.0
    for attempt in range(len(random_cuts)):
        cuts = random_cuts[attempt]
        down = _group_ranges(height, shape[DOWN_IS_ORDERED] != 0, cuts[0], cuts[1], down_groups)
        across = _group_ranges(width, shape[ACROSS_IS_ORDERED] != 0, cuts[2], cuts[3], across_groups)
        for row in terms.special_ranges[term]:
            if row == 0:
                break
            down_groups[row], down = down, down + 1
        for block in range(down * across):
            sums[block, RESIDUAL], sums[block, HESSIAN] = 0, terms.l2[term]
        for column in range(width):
            row = 0
            while row < height:  # A run of ranges in one group is summed apart, which spares a wait on memory for each.
                group, residual, hessian = down_groups[row], 0.0, 0.0
                while row < height and down_groups[row] == group:
                    cell = np.uint64(row * width + column)
                    residual += np.float64(histogram[cell, RESIDUAL, fold])
                    hessian += np.float64(histogram[cell, HESSIAN, fold])
                    row += 1
                block = group * across + across_groups[column]
                sums[block, RESIDUAL] += residual
                sums[block, HESSIAN] += hessian
        gain = 0.0
        for block in range(down * across):
            gain += sums[block, RESIDUAL] * sums[block, RESIDUAL] / sums[block, HESSIAN]
        if gain <= best_gain:
            continue
        scaled_rate = learning_rate * gain / (gain + reference_gain)
        for block in range(down * across):
            steps[block] = scaled_rate * min(max(sums[block, RESIDUAL] / sums[block, HESSIAN], -MAX_STEP), MAX_STEP)
        if direction and not _stays_monotone(points, steps, down_groups, height, direction):
            continue
        best_gain = gain
        for block in range(down * across):
            best_steps[block, POINTS], best_steps[block, ODDS_RATIO] = steps[block], math.exp(steps[block])
        for row in range(height):
            best_down[row] = down_groups[row] * across
        for column in range(width):
            best_across[column] = across_groups[column]
    for column in range(width):
        for row in range(height):
            cell, best = np.uint64(row * width + column), np.uint64(best_down[row] + best_across[column])
            if best_gain:
                points[cell] += best_steps[best, POINTS]
            odds_ratios[cell, fold] = best_steps[best, ODDS_RATIO] if best_gain else 1
    return best_gain


@kernel
def _stays_monotone(points: Floats, steps: Floats, groups: Ints, height: int, direction: int) -> bool:
    """A monotone axis is in no pair, so its cells are its ranges, and its blocks are their groups."""
    for cell in range(2, height):
        added = steps[groups[cell]] - steps[groups[cell - 1]]
        if direction * (points[cell] - points[cell - 1] + added) < 0:
            return False
    return True


@kernel
def _merge_cost(points: Floats, hessians: Floats, one: int, other: int) -> float:
    """Return how much the loss rises, to second order, if two ranges both get the weighted mean of their points."""
    cost = 0.0
    for each in range(points.shape[1]):
        gap, first, second = points[one, each] - points[other, each], hessians[one, each], hessians[other, each]
        cost += gap * gap * first * second / (first + second)
    return cost / 2


@kernel(work=lambda points, *_: CALLS_PER_TRAINING * len(points) * points.size, _nrt=False)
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
