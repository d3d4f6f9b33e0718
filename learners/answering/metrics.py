"""Measures of how well confidences rank and predict the true classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import numpy as np

from ..support.arrays import Flags, Floats, Ints

Z = 1.959964
"""The z-score of a two-sided 95% interval."""
LIFT_SHARE = 0.1
CURVE_POINTS = 200
Count = TypeVar("Count", float, Floats)


def wilson_lower(right: Count, rows: Count, z: float = Z) -> Count:
    """Return the lower end of Wilson's interval of `z` standard errors for a share, or for an array of them."""
    lower: Count = (right + z * z / 2 - z * (right * (rows - right) / rows + z * z / 4) ** 0.5) / (rows + z * z)
    return lower


def wilson(right: float, rows: float) -> tuple[float, float]:
    """Return Wilson's 95% interval for a share. Unlike the usual ±, it stays wide when a few rows are all right."""
    return max(wilson_lower(right, rows), 0.0), min(1 - wilson_lower(rows - right, rows), 1.0)


def weighted_interval(share: float, weights: Floats) -> tuple[float, float]:
    """Return Wilson's 95% interval for a share that was measured on rows with these weights.

    They count as Kish's effective sample size: the rows of equal weight that would measure a mean as precisely.

    >>> weighted_interval(0.5, np.array([1.0, 3.0])) == wilson(0.8, rows=1.6)
    True
    """
    rows = float(weights.sum() ** 2 / (weights**2).sum())
    return wilson(share * rows, rows)


def binomial_tail(successes: int, trials: int, chance: float) -> float:
    """Return the chance of at least so many successes.

    >>> round(binomial_tail(2, 3, 0.5), 9)
    0.5
    """
    total = 0.0
    for k in range(successes, trials + 1):
        log_ways = math.lgamma(trials + 1) - math.lgamma(k + 1) - math.lgamma(trials - k + 1)
        total += math.exp(log_ways + k * math.log(chance) + (trials - k) * math.log1p(-chance))
    return total


def interval_text(interval: Sequence[float]) -> str:
    """Write an interval as percentages.

    >>> interval_text((0.8123, 0.9))
    '81.2-90.0%'
    """
    return f"{100 * interval[0]:.1f}-{interval[1]:.1%}"


def log_loss(confidences: Floats, truth: Ints, weights: Floats | None = None) -> float:
    """Return the mean of −ln(confidence in the true class). A class that the model lacks has a confidence of 0.

    Confidences are clipped at the machine epsilon, as in scikit-learn, so the loss is finite.
    """
    known = np.flatnonzero(truth < confidences.shape[1])
    given = np.zeros(len(truth))
    given[known] = confidences[known, truth[known]]
    return float(np.average(-np.log(np.maximum(given, np.finfo(np.float64).eps)), weights=weights))


class Point(NamedTuple):
    """An operating point: the result of flagging every row whose confidence in a class reaches a threshold."""

    flagged: float
    """The share of all rows."""
    recall: float
    precision: float
    false_positive_rate: float


@dataclass(frozen=True)
class Curve:
    """One class against the rest: the weight that is `flagged` down to each distinct confidence, and the `hits`."""

    flagged: Floats
    hits: Floats

    @classmethod
    def of(cls, confidence: Floats, positive: Flags, weights: Floats | None = None) -> Self:
        """Rank rows by their `confidence` in a class. `positive` says which have it; some must, and some must not."""
        order = np.argsort(-confidence)
        last_of_each_value = np.flatnonzero(np.diff(confidence[order], append=-np.inf))
        ordered_weights = np.ones(len(order)) if weights is None else weights[order]
        flagged, hits = np.cumsum(ordered_weights), np.cumsum(ordered_weights * positive[order])
        return cls(np.append(0, flagged[last_of_each_value]), np.append(0, hits[last_of_each_value]))

    @property
    def recall(self) -> Floats:
        recall: Floats = self.hits / self.hits[-1]
        return recall

    @property
    def false_positive_rate(self) -> Floats:
        wrong = self.flagged - self.hits
        shares: Floats = wrong / wrong[-1]
        return shares

    @property
    def auc(self) -> float:
        """The chance that a row of the class ranks above another row, where a tie counts half."""
        return float(np.clip(np.trapezoid(self.recall, self.false_positive_rate), 0, 1))

    @property
    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic: the widest gap between the flagged shares of the class and of the rest."""
        return float(np.abs(self.recall - self.false_positive_rate).max())

    @property
    def average_precision(self) -> float:
        return float((np.diff(self.recall) * self.hits[1:] / self.flagged[1:]).sum())

    @property
    def lift(self) -> float:
        """How many times as common the class is in the top tenth of the rows as in all."""
        return float(np.interp(LIFT_SHARE * self.flagged[-1], self.flagged, self.recall) / LIFT_SHARE)

    def points(self) -> list[Point]:
        """Return enough points to draw it, evenly spaced along the ROC curve."""
        recall, false_positive_rate = self.recall, self.false_positive_rate
        steps = np.linspace(0, 2, CURVE_POINTS + 1)
        chosen = np.unique((recall + false_positive_rate).searchsorted(steps).clip(1, len(recall) - 1))
        flagged, hits = self.flagged[chosen], self.hits[chosen]
        columns = flagged / self.flagged[-1], recall[chosen], hits / flagged, false_positive_rate[chosen]
        return [Point(*point) for point in np.column_stack(columns).tolist()]


def curves(confidences: Floats, truth: Ints, weights: Floats | None = None) -> dict[int, Curve]:
    """Return the curve of each class that some rows have, and some have not."""
    counts = np.bincount(truth, minlength=confidences.shape[1])[: confidences.shape[1]]
    present = np.flatnonzero((counts > 0) & (counts < len(truth))).tolist()
    return {number: Curve.of(confidences[:, number], truth == number, weights) for number in present}


def mean(values: list[float]) -> float | None:
    """Return the mean, or None of no values."""
    return sum(values) / len(values) if values else None
