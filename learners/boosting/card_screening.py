"""What a scorecard finds in the class rates of the bins, before boosting: special values, and columns of noise."""

import math
from typing import NamedTuple, Self

import numpy as np

from ..support.arrays import Flags, Floats, Ints
from .axes import NumberAxis
from .engine import TrainingSet
from .loss import residuals_and_hessians

MIN_Z_FOR_SPECIAL = 4.0
"""A special value's class rate is so many standard errors from the rates on both sides of it."""
MIN_VARIANCE = 1.0
"""Without this floor on a count's variance, two rows of a rare class would be enough to make their bin special."""
MAX_UNSCREENED_AXES = 64
FALSE_DISCOVERY_RATE = 0.2
"""Of the axes that pass the screening of a wider table, about this share are noise. Held-out rows then drop some."""
SCREENING_RANGES = (3, 9)
"""Each axis is tested on both numbers of ranges: a trend shows best on few, and a peak on many."""


class BinSums(NamedTuple):
    """Sums over the rows of each bin of one axis, at the initial scores. The last two have a row for each output."""

    counts: Ints
    weights: Floats
    residuals: Floats
    variances: Floats
    """What the variance of `residuals` is, if the axis says nothing of the class."""

    @classmethod
    def of_each_axis(cls, training: TrainingSet) -> list[Self]:
        residuals, hessians = residuals_and_hessians(training.initial_scores, training.targets, training.weights)
        per_row = np.vstack([training.weights, residuals, hessians * training.weights], dtype=np.float64)
        # Weights that undo a sampling of one class are themselves a sign of the class. A bin that by chance has only
        # light rows then varies more than its own weights suggest, so each row counts at least as an average one.
        mean_variances = np.mean(residuals**2, axis=1, keepdims=True, dtype=np.float64)
        found = []
        for axis_bins, size in zip(training.bins, training.bin_counts.tolist(), strict=True):
            bins = axis_bins.astype(np.intp)
            sums = np.array([np.bincount(bins, each, size) for each in per_row])
            counts, (bin_residuals, variances) = np.bincount(bins, minlength=size), np.split(sums[1:], 2)
            found.append(cls(counts, sums[0], bin_residuals, np.maximum(variances, counts * mean_variances)))
        return found


def special_bins(training: TrainingSet, axis: int, sums: BinSums, min_support: int) -> Flags:
    """Return which bins of an axis behave unlike their neighbours, as a code such as −9 or 999 does.

    Boosting moves neighbouring bins together, and so would blur them. A monotone axis has none.
    """
    is_special = np.zeros(len(sums.counts), np.bool_)
    if not isinstance(training.axes[axis], NumberAxis) or training.directions[:, axis].any():
        return is_special
    counts, weights, residuals, variances = (np.cumsum(each, axis=-1) - each[..., :1] for each in sums)

    def rates(after: Ints, last: Ints) -> tuple[Floats, Floats]:
        """Return the mean residual of the bins above `after` and up to `last`, and its variance."""
        total = np.maximum(weights[last] - weights[after], 1e-9)
        variance = np.maximum(variances[:, last] - variances[:, after], MIN_VARIANCE)
        return (residuals[:, last] - residuals[:, after]) / total, variance / total**2

    bins = 1 + np.flatnonzero(sums.counts[1:] >= min_support)
    own_rate, own_variance = rates(bins - 1, bins)
    # On each side, the neighbours are the nearest bins that together have as many rows.
    below = np.maximum(counts.searchsorted(counts[bins - 1] - sums.counts[bins], side="right") - 1, 0), bins - 1
    above = bins, np.minimum(counts.searchsorted(counts[bins] + sums.counts[bins]), len(counts) - 1)
    is_special[bins] = True
    for after, last in (below, above):
        rate, variance = rates(after, last)
        differs = ((own_rate - rate) ** 2 > MIN_Z_FOR_SPECIAL**2 * (own_variance + variance)).any(axis=0)
        is_special[bins] &= differs | (counts[last] - counts[after] < min_support)
    return is_special


def informative_axes(training: TrainingSet, sums: list[BinSums]) -> list[int]:
    """Return the axes to fit: all of them or, on a wide table, those that say something of the class by themselves.

    Among many columns, some noise always looks useful. So a chi-square test of each must pass the procedure of
    Benjamini and Hochberg (1995). An axis that the user constrained is always fitted.
    """
    count = len(training.axes)
    if count <= MAX_UNSCREENED_AXES:
        return list(range(count))
    p_values = np.array([_p_value(training, axis, own) for axis, own in enumerate(sums)])
    ascending = np.sort(p_values)
    threshold = ascending[ascending <= FALSE_DISCOVERY_RATE * np.arange(1, count + 1) / count].max(initial=-1)
    return np.flatnonzero((p_values <= threshold) | training.is_fixed | training.directions.any(axis=0)).tolist()


def _p_value(training: TrainingSet, axis: int, sums: BinSums) -> float:
    p_values = []
    for max_ranges in SCREENING_RANGES:
        ranges = coarse_ranges(sums.counts, max_ranges, ordered=bool(training.is_ordered[axis]))
        residuals, variances = (np.array([np.bincount(ranges, own) for own in each]) for each in sums[2:])
        freedom = (np.count_nonzero(variances[0]) - 1) * max(len(residuals) - 1, 1)
        if freedom < 1:
            return 1.0
        # The 1 keeps a range of a few rows, whose residuals are far from normal, from passing by itself.
        chi_square = float((residuals**2 / (variances + 1)).sum())
        spread = 2 / (9 * freedom)  # Wilson and Hilferty: the cube root of a chi-square is nearly normal.
        z_score = (math.cbrt(chi_square / freedom) - 1 + spread) / math.sqrt(spread)
        p_values.append(math.erfc(z_score / math.sqrt(2)) / 2)
    return min(p_values) * len(p_values)


def coarse_ranges(bin_rows: Ints, max_ranges: int, *, ordered: bool) -> Ints:
    """Given the rows of each bin, return its range: quantiles if ordered, or else the commonest values and the rest."""
    counts = bin_rows[1:]
    if len(counts) < max_ranges:
        groups = np.arange(len(counts))
    elif ordered:
        weights = np.minimum(counts, counts.sum() / max_ranges) + 1e-6
        groups = ((np.cumsum(weights) - weights / 2) / weights.sum() * (max_ranges - 1)).astype(np.int64)
    else:
        rank_by_count = np.argsort(-counts, kind="stable").argsort()
        groups = np.minimum(rank_by_count, max_ranges - 2)
    _, numbered = np.unique(groups, return_inverse=True)
    return np.append(0, 1 + numbered).astype(np.uint8)
