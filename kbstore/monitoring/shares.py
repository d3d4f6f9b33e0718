"""Tests of whether a share, or a whole distribution, differs between two samples."""

import math
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from ..learners.support.arrays import Ints


class Share(NamedTuple):
    """A share from 0 to 1, and the number of rows that it was measured on."""

    value: float
    rows: int

    @classmethod
    def of(cls, count: float, rows: float) -> Self:
        return cls(float(count / rows), int(rows))


def rose(before: Share, now: Share, alpha: float, min_rise: float) -> bool:
    """Return whether a share rose by more than `min_rise`, and significantly at the one-sided level `alpha`.

    It is the likelihood-ratio test of two proportions. Unlike the z-test, that stays accurate for rare events in
    samples of very different sizes.

    >>> rose(Share(0.01, 5000), Share(0.05, 500), 0.001, 0.02), rose(Share(0.01, 5000), Share(0.05, 20), 0.001, 0.02)
    (True, False)
    """
    if now.value - before.value <= min_rise:
        return False
    pooled = (before.value * before.rows + now.value * now.rows) / (before.rows + now.rows)
    deviance = 2 * sum(share.rows * _divergence(share.value, pooled) for share in (before, now))
    return deviance > NormalDist().inv_cdf(alpha) ** 2


def _divergence(share: float, expected: float) -> float:
    """The Kullback-Leibler divergence of two Bernoulli distributions."""
    return sum(p * math.log(p / q) for p, q in [(share, expected), (1 - share, 1 - expected)] if p > 0)


def total_variation(first: Ints, second: Ints) -> float:
    """Return the total variation distance of two samples, from their counts, less what sampling alone would give."""
    sizes = first.sum(), second.sum()
    pooled = (first + second) / sum(sizes)
    by_chance = np.sqrt(2 / math.pi * pooled * (1 - pooled) * (1 / sizes[0] + 1 / sizes[1]))
    return max(float((np.abs(first / sizes[0] - second / sizes[1]) - by_chance).sum() / 2), 0.0)


def distance_by_chance(first_rows: float, second_rows: float, alpha: float) -> float:
    """Return the distance that two samples of one distribution exceed with a chance of at most about `alpha`.

    It is the Kolmogorov-Smirnov test's critical value. By McDiarmid's inequality it suits `total_variation` too.
    """
    return math.sqrt(math.log(2 / alpha) / 2 * (1 / first_rows + 1 / second_rows))
