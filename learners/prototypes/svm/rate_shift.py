"""The shift that lets the scores of a weighted two-class SVM be calibrated to the classes' true rates.

A hinge loss does not keep those rates, and a temperature cannot move the point at which two classes are equally likely.
"""

from collections.abc import Callable

import numpy as np

from ...encoding.dataset import Dataset
from ...support.arrays import Floats, Ints

NEWTON_STEPS, L2 = 12, 1.0
MIN_SLOPE, MAX_SHIFT = 0.1, 1.0


def rate_shift(data: Dataset, scores_without: Callable[[Ints], Floats]) -> float:
    """Return what to add to the second class's score, and take from the first's."""
    tests = [split.test for split in data.splits()]
    if not tests:
        return 0.0
    rows, scores = np.concatenate(tests), np.concatenate(list(map(scores_without, tests)))
    order = np.argsort(data.rank[rows])
    margins = (scores[order, 1] - scores[order, 0]) / 2
    return platt_shift(margins, targets=data.y[rows[order]].astype(np.float64), weights=data.weights[rows[order]])


def platt_shift(margins: Floats, *, targets: Floats, weights: Floats) -> float:
    """Return the intercept over the slope of a weighted logistic regression on held-out margins (Platt 1999)."""
    inputs, fitted = np.column_stack([margins, np.ones(len(margins))]), np.zeros(2)
    for _ in range(NEWTON_STEPS):
        probabilities = 1 / (1 + np.exp(-(inputs @ fitted).clip(-30, 30)))
        gradient = inputs.T @ (weights * (targets - probabilities)) - L2 * fitted
        hessian = (inputs.T * (weights * probabilities * (1 - probabilities))) @ inputs + L2 * np.eye(2)
        fitted += np.linalg.solve(hessian, gradient)
    slope, intercept = fitted.tolist()
    return float(np.clip(intercept / slope, -MAX_SHIFT, MAX_SHIFT)) if slope > MIN_SLOPE else 0.0
