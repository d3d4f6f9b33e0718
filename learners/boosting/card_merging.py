"""Merging the ranges of a scorecard's terms, until they are few enough to read and each has enough rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints
from .card_terms import ACROSS, DOWN, DraftTerm
from .engine import TrainingSet
from .kernels.terms import ward_merges

READABLE_RANGES = {1: 10, 2: 8}
"""By a term's number of axes: how many ranges each side may have before further ones must lower the loss by more."""
EXTRA_RANGE_GAINS = (np.inf, 3e-4, 1e-4, 3e-5, 1e-5)
"""What such a further range must gain, as a share of the total loss. The first that keeps the accuracy is used."""
THIN_SHARE, MIN_Z_FOR_CONTRADICTION = 0.02, 4.0
MAX_SHARE_ON_NO_LINE = 0.01
"""A pair's cell with too few rows gets no points. Ranges merge until such cells have at most this share of rows."""
LOSS_TOLERANCE = 0.01
"""Merging keeps the accuracy if it raises the loss by at most this share."""


class CardLimits(NamedTuple):
    """How large a card may be. A term with fixed cuts is exempt."""

    pairs: int
    min_support: int
    """The fewest training rows that a line may have."""
    terms: int = 0
    """The most terms, or 0 for any number."""
    lines: int = 0
    """The most ranges of a column in one term, or 0 for any number."""
    is_tight: bool = False
    """Whether the user has limited the lines or their support."""
    screens_columns: bool = True
    """Whether a wide table's columns must each pass a test. A few lessons would pass none."""


class MergePlan(NamedTuple):
    """The order in which the ranges of one side of a term would merge, until one is left beside range 0."""

    merges: Ints
    """A row for each merge: the range that stays, and the range that joins it."""
    costs: Floats
    """How much each merge raises the loss."""


def simplify_terms(
    training: TrainingSet, terms: Sequence[DraftTerm], loss: float, min_gain: float, limits: CardLimits
) -> list[DraftTerm]:
    """Merge ranges until the terms are short enough to read, and drop the terms that gain less than `min_gain`.

    `loss` is the total held-out loss with the terms as they are, or infinite if it is not known.
    """
    fixed = [term for term in terms if training.is_fixed[term.grid.axes[0]]]
    terms = [term for term in terms if not training.is_fixed[term.grid.axes[0]] and _is_worth_keeping(term, min_gain)]
    plans = [_plan_merges(training, term, DOWN) for term in terms]
    gain_to_keep = sum(term.gain() for term in terms) - LOSS_TOLERANCE * loss
    for share in EXTRA_RANGE_GAINS:
        extra_range_gain = max(share * loss, min_gain)
        merged = []
        for term, plan in zip(terms, plans, strict=True):
            shorter = _merge_ranges(term, DOWN, plan, min_gain, extra_range_gain)
            if len(term.grid.axes) == 2:
                across_plan = _plan_merges(training, shorter, ACROSS)
                shorter = _merge_ranges(shorter, ACROSS, across_plan, min_gain, extra_range_gain)
            merged.append(shorter)
        if sum(term.gain() for term in merged) >= gain_to_keep:
            break
    limited = [_within_limits(training, term, limits) for term in merged]
    return fixed + [term for term in limited if _is_worth_keeping(term, min_gain, limits.min_support)]


def _within_limits(training: TrainingSet, term: DraftTerm, limits: CardLimits) -> DraftTerm:
    """Merge the ranges that have too few rows or would mislead, and then the cheapest until few enough are left."""
    for side, axis in enumerate(term.grid.axes):
        ordered = bool(training.is_ordered[axis])
        while len(rows := term.support.sum(axis=1 - side)) > 2 and rows[1:].min() < limits.min_support:
            term = _without_range(term, side, 1 + int(rows[1:].argmin()), ordered=ordered)
        while len(term.support) > 2 and (misleading := _misleading_range(training, term)):
            term = _without_range(term, DOWN, misleading, ordered=ordered)
        rows = term.support.sum(axis=1 - side)
        most_ranges = limits.lines - (rows[0] >= limits.min_support)  # Missing values have a line too.
        if limits.lines and len(rows) - 1 > most_ranges:
            term = _after_merges(term, side, _plan_merges(training, term, side).merges[: len(rows) - 1 - most_ranges])
    while len(term.grid.axes) == 2 and min(term.support.shape) > 2 and _is_too_fine(term, limits.min_support):
        plans = {side: _plan_merges(training, term, side) for side in (DOWN, ACROSS)}
        side = min(plans, key=lambda each: plans[each].costs[0])
        term = _after_merges(term, side, plans[side].merges[:1])
    return term


def _misleading_range(training: TrainingSet, term: DraftTerm) -> int | None:
    """Return a thin range of one column, of two classes, whose points contradict its own class rate, if there is one.

    Where columns are correlated, a thin range can take back what the others gave the same rows. A reader would
    then see a range called safe in which most rows were not.
    """
    if len(term.grid.axes) == 2 or len(training.targets) > 1 or not training.held_out_count:
        return None
    points = term.points[:, 0, :, 0].mean(axis=1) - term.mean_points()
    is_thin = term.support[:, 0] < THIN_SHARE * training.row_count
    if not is_thin[1:].any():
        return None
    ranges, rate = term.grid.cells(training.bins), np.average(training.targets[0], weights=training.weights)
    excess = np.bincount(ranges, training.weights * (training.targets[0] - rate), len(points))
    variances = np.bincount(ranges, training.weights**2, len(points)) * rate * (1 - rate)
    is_misleading = is_thin & (np.sign(points) * excess < -MIN_Z_FOR_CONTRADICTION * np.sqrt(variances))
    return next((1 + each for each in np.flatnonzero(is_misleading[1:]).tolist()), None)


def _is_too_fine(pair: DraftTerm, min_support: int) -> bool:
    known = pair.support[1:, 1:]
    return bool(known[known < min_support].sum() > MAX_SHARE_ON_NO_LINE * known.sum())


def _without_range(term: DraftTerm, side: int, joining: int, *, ordered: bool) -> DraftTerm:
    """Merge a range into the one where that costs least. It joins a special value only if it must."""
    points, hessians = (each.swapaxes(0, side) for each in (term.points.mean(axis=2), term.hessians))
    costs = ((points - points[joining]) ** 2 / (1 / hessians + 1 / hessians[joining])).sum(axis=(1, 2))
    others = [each for each in range(1, len(points)) if each != joining and (abs(each - joining) == 1 or not ordered)]
    special_ranges = term.grid.special_ranges
    kept = min(others, key=lambda each: (each in special_ranges, costs[each]))
    return _after_merges(term, side, np.array([[kept, joining]]))


def _reading_cost(term: DraftTerm) -> int:
    """Return the factor on the gains that a term and its ranges need. A pair is harder to read than one column."""
    return 4 if len(term.grid.axes) == 2 else 1


def _is_worth_keeping(term: DraftTerm, min_gain: float, min_support: int = 1) -> bool:
    """Return whether a term gains enough, and still tells cases apart by each of its columns."""
    is_line = term.support >= min_support
    if np.count_nonzero(is_line.any(axis=ACROSS)) < 2:
        return False
    if len(term.grid.axes) == 2 and np.count_nonzero(is_line.any(axis=DOWN)) < 2:
        return False
    return term.gain() > min_gain * _reading_cost(term)


def _plan_merges(training: TrainingSet, term: DraftTerm, side: int) -> MergePlan:
    """Range 0, which holds what is missing or unknown, never merges."""
    count = term.support.shape[side] - 1

    def by_range(array: Floats) -> Floats:
        return array.swapaxes(0, side)[1:].reshape(count, -1).copy()

    points, hessians = by_range(term.points.mean(axis=2)), by_range(term.hessians)
    ordered = bool(training.is_ordered[term.grid.axes[side]])
    merges, costs = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    ward_merges(points, hessians, ordered, np.empty((count, count)), np.arange(count), merges, costs)
    return MergePlan(merges + 1, costs)


def _merge_ranges(term: DraftTerm, side: int, plan: MergePlan, min_gain: float, extra_range_gain: float) -> DraftTerm:
    """Follow a plan up to the first merge that costs too much. A side that is still long allows a higher cost."""
    range_count = term.support.shape[side]
    ranges_before_merge = np.arange(range_count - 1, 1, -1)
    is_too_long = ranges_before_merge > READABLE_RANGES[len(term.grid.axes)]
    is_cheap = plan.costs < np.where(is_too_long, extra_range_gain, min_gain) * _reading_cost(term)
    merge_count = len(is_cheap) if is_cheap.all() else int(is_cheap.argmin())
    return _after_merges(term, side, plan.merges[:merge_count])


def _after_merges(term: DraftTerm, side: int, merges: Ints) -> DraftTerm:
    merged_into = np.arange(term.support.shape[side])
    for kept, joining in reversed(merges.tolist()):  # `kept` may itself join another range later.
        merged_into[joining] = merged_into[kept]
    return _with_ranges(term, side, merged_into)


def _with_ranges(term: DraftTerm, side: int, merged_into: Ints) -> DraftTerm:
    """Join the ranges of one side that are merged into the same one. They get their mean points, by Hessian."""
    _, new_ranges = np.unique(merged_into, return_inverse=True)
    order = np.argsort(new_ranges, kind="stable")
    starts = new_ranges[order].searchsorted(np.arange(new_ranges.max() + 1))

    def summed(array: Floats) -> Floats:
        return np.add.reduceat(array.take(order, axis=side), starts, axis=side)

    if side == DOWN:
        grid = replace(term.grid, down=new_ranges[term.grid.down].astype(np.uint8))
    else:
        grid = replace(term.grid, across=new_ranges[term.grid.across].astype(np.uint8))
    hessians = summed(term.hessians)
    points = summed(term.points * term.hessians[:, :, None]) / hessians[:, :, None]
    return DraftTerm(grid, points, hessians, summed(term.support), summed(term.weights))  # type: ignore[arg-type]
