"""Finding the pairs of columns that explain most of what single columns leave (after Lou et al. 2013)."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..encoding.folds import Fold
from ..support.arrays import Floats, Ints
from ..support.threads import parallel_map
from .engine import Objective, derivatives
from .grids import Grid, TermDraft

SIDE, FITTED_SIDE = 8, 32
"""Each side of a pair has at most so many ranges in the search, and so many when it is fitted."""
MOST_AXES = 64
MOST_WORK, FEWEST_ROWS = 30_000_000, 2000
"""The search looks at a sample of the rows, so that rows times pairs times outputs stays below this."""


def promising_pairs(
    objective: Objective, scores: Floats, singles: Sequence[TermDraft], most: int, folds: Sequence[Fold]
) -> list[list[Grid]]:
    """Return at most `most` pairs in whose cells the residuals of `scores` are larger than chance would make them.

    After that list comes one for each of `folds`: as many pairs, chosen without its test rows.
    """
    spread = {draft.grid.axes[0]: float(draft.points.std()) for draft in singles}
    free = np.flatnonzero(~objective.directions.any(axis=0)).tolist()
    axes = sorted(sorted(free, key=lambda axis: -spread.get(axis, 0))[:MOST_AXES])
    pairs = list(combinations(axes, 2))
    if not pairs or not most:
        return [[]]
    part = np.zeros(scores.shape[1], np.intp)
    for number, fold in enumerate(folds, 1):
        part[fold.test] = number
    sample = slice(None, None, -(-len(part) // max(MOST_WORK // (len(pairs) * len(scores)), FEWEST_ROWS)))
    coarse = {axis: _coarse_ranges(objective, axis, SIDE).take(objective.bins[axis, sample]) for axis in axes}
    gradient = np.concatenate(derivatives(scores[:, sample], objective.targets[:, sample]), dtype=np.float64)

    def strengths(first: int) -> Floats:
        down, parts = SIDE * (SIDE * part[sample] + coarse[first]), len(folds) + 1
        cells = (down + coarse[second] for second in axes if second > first)
        sums = np.array(
            [[np.bincount(own, each, parts * SIDE * SIDE) for each in gradient] for own in cells], np.float32
        )
        sums = sums.reshape(len(sums), 2, -1, parts, SIDE, SIDE)
        whole = sums.sum(axis=3, keepdims=True)
        return _strength(np.concatenate([whole, whole - sums[:, :, :, 1:]], axis=3))

    strength = np.concatenate(parallel_map(strengths, axes[:-1]))
    ranked = np.argsort(-strength, axis=0, kind="stable")[: min(most, np.count_nonzero(strength[:, 0] > 0))]
    ranges = {axis: _coarse_ranges(objective, axis, FITTED_SIDE) for n in np.unique(ranked) for axis in pairs[n]}
    return [[Grid(pairs[n], ranges[pairs[n][0]], ranges[pairs[n][1]]) for n in own] for own in ranked.T.tolist()]


def _coarse_ranges(objective: Objective, axis: int, side: int) -> Ints:
    """Return the range of each bin: quantiles if they are ordered, and otherwise the commonest values and the rest."""
    counts = np.bincount(objective.bins[axis], minlength=objective.sizes[axis])[1:]
    if len(counts) < side:
        groups = np.arange(len(counts))
    elif objective.ordered[axis]:
        weights = np.minimum(counts, counts.sum() / side) + 1e-6
        groups = ((np.cumsum(weights) - weights / 2) / weights.sum() * (side - 1)).astype(np.int64)
    else:
        groups = np.minimum(np.argsort(-counts, kind="stable").argsort(), side - 2)
    return np.append(0, 1 + np.unique(groups, return_inverse=True)[1]).astype(np.uint8)


def _strength(sums: Floats) -> Floats:
    """Return how far each pair's chi-square exceeds its degrees of freedom, on its grid or on a coarser one.

    `sums` is pairs, by residual and curvature, by outputs, by sets of rows, by the two sides.
    """
    excesses = []
    while sums.shape[-1] > 1:
        residuals, curvatures = sums[:, 0], sums[:, 1]
        excesses.append(((residuals**2 - curvatures) / (curvatures + 1)).sum(axis=(1, 3, 4)))
        sums = sums[..., ::2, :] + sums[..., 1::2, :]
        sums = sums[..., ::2] + sums[..., 1::2]
    strength: Floats = np.max(excesses, axis=0)
    return strength
