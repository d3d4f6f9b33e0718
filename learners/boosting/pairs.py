"""Finding the pairs of columns that explain most of what single columns leave (after Lou et al. 2013)."""

import math
from collections.abc import Sequence

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.threads import parallel_map
from .engine import Problem, derivatives, total_loss
from .grids import Draft, Grid

SIDE = 16
"""Each side of a pair has at most so many ranges, so that a cell is one byte."""
MOST_AXES = 64
LUCK = 10.0
"""About how much of the total log loss a lucky pair seems to save."""
MOST_WORK, FEWEST_ROWS = 30_000_000, 2000
"""The search looks at a sample of the rows, so that rows times pairs times outputs stays below this."""


def promising_pairs(problem: Problem, scores: Floats, singles: Sequence[Draft], most: int) -> list[Grid]:
    """Return at most `most` pairs in whose cells the residuals of `scores` are larger than chance would make them.

    The search sees the held-out rows, so a pair that was merely lucky flatters their scores a little. Where the single
    columns have gained no more than such luck, a pair must stand out among all that were tried.
    """
    spread = {draft.grid.axes[0]: float(draft.points.std()) for draft in singles}
    free = np.flatnonzero(~problem.directions.any(axis=0)).tolist()
    axes = sorted(sorted(free, key=lambda axis: -spread.get(axis, 0))[:MOST_AXES])
    pairs = [(first, second) for place, first in enumerate(axes) for second in axes[place + 1 :]]
    if not pairs or not most:
        return []
    gained = total_loss(problem.start, problem.targets) - total_loss(scores, problem.targets)
    surprise = math.log(len(pairs)) * LUCK / max(gained, LUCK)
    ranges = {axis: _coarse_ranges(problem, axis) for axis in axes}
    sample = slice(None, None, -(-scores.shape[1] // max(MOST_WORK // (len(pairs) * len(scores)), FEWEST_ROWS)))
    coarse = {axis: ranges[axis].take(problem.bins[axis, sample]) for axis in axes}
    gradient = np.concatenate(derivatives(scores[:, sample], problem.targets[:, sample]), dtype=np.float64)

    def strengths(first: int) -> list[float]:
        down = SIDE * coarse[first].astype(np.intp)
        cells = (down + coarse[second] for second in axes if second > first)
        sums = np.array([[np.bincount(own, each, SIDE * SIDE) for each in gradient] for own in cells])
        return list(_strength(sums.reshape(len(sums), 2, -1, SIDE, SIDE), surprise))

    strength = np.concatenate(parallel_map(strengths, axes[:-1]))
    best = [pairs[place] for place in np.argsort(-strength, kind="stable")[:most].tolist() if strength[place] > 0]
    return [Grid(pair, ranges[pair[0]], ranges[pair[1]]) for pair in best]


def _coarse_ranges(problem: Problem, axis: int) -> Ints:
    """Return the range of each bin: quantiles if they are ordered, and otherwise the commonest values and the rest."""
    counts = np.bincount(problem.bins[axis], minlength=problem.sizes[axis])[1:]
    if len(counts) < SIDE:
        groups = np.arange(len(counts))
    elif problem.ordered[axis]:
        weights = np.minimum(counts, counts.sum() / SIDE) + 1e-6
        groups = ((np.cumsum(weights) - weights / 2) / weights.sum() * (SIDE - 1)).astype(np.int64)
    else:
        groups = np.minimum(np.argsort(-counts, kind="stable").argsort(), SIDE - 2)
    return np.append(0, 1 + np.unique(groups, return_inverse=True)[1]).astype(np.uint8)


def _strength(sums: Floats, surprise: float) -> Floats:
    """Return how far each pair's chi-square exceeds what chance reaches once in exp(`surprise`) tries.

    `sums` is pairs, by residual and curvature, by outputs, by the two sides. Coarser grids are tried too.
    The bound is Laurent and Massart's.
    """
    strength = np.full(len(sums), -np.inf)
    while sums.shape[-1] > 1:
        residuals, curvatures = sums[:, 0], sums[:, 1]
        chi_square = (residuals**2 / (curvatures + 1)).sum(axis=(1, 2, 3))
        freedom = (curvatures / (curvatures + 1)).sum(axis=(1, 2, 3))
        strength = np.maximum(strength, chi_square - freedom - 2 * np.sqrt(freedom * surprise) - 2 * surprise)
        sums = sums[..., ::2, :] + sums[..., 1::2, :]
        sums = sums[..., ::2] + sums[..., 1::2]
    return strength
