"""Whether one learner is better than another on the same held-out rows, by more than chance.

`auto` compares the log loss of each row, and `compare` tests which rows were answered correctly.
"""

import math
from collections.abc import Sequence

import numpy as np

from ...answering.metrics import binomial_tail
from ...support.arrays import Flags, Floats

SHARE_OF_LOSS, SHARE_OF_GAIN = 0.02, 0.01
"""A gap is too small to matter below this share of the best loss, or this share of its gain over the baseline."""
MAX_GAIN_GIVEN_UP = 0.05
"""A tie gives up at most this share of that gain. Where the signal is weak, it is about half a point of AUC."""
ONE_MISTAKE = 4.0
"""The log loss of one confident mistake. Chance alone can cause such a gap, so it is added to every margin."""
CATCH_UP_MARGIN = 0.15
"""A candidate that is behind by this share on a sample may still catch up on the whole table."""


def standard_error(losses: Floats, best: Floats) -> float:
    """Return the standard error of the mean gap between two candidates' losses on the same rows."""
    return float((losses - best).std()) / math.sqrt(len(best))


def ties(losses: Floats, best: Floats, baseline: float) -> bool:
    """Return whether `losses` are not clearly worse than `best`. `baseline` is the loss of the class frequencies."""
    best_loss = float(best.mean())
    gain = max(baseline - best_loss, 0)
    margin = max(SHARE_OF_LOSS * best_loss, SHARE_OF_GAIN * gain, standard_error(losses, best))
    return float(losses.mean()) - best_loss <= min(margin, MAX_GAIN_GIVEN_UP * gain) + ONE_MISTAKE / len(best)


def beats_baseline(losses: Floats, baseline: float) -> bool:
    """Return whether a candidate's loss is below the baseline by more than chance explains."""
    return float(losses.mean()) + ONE_MISTAKE / len(losses) < baseline


def could_catch_up(losses: Floats, best: Floats, baseline: float) -> bool:
    """Return whether a candidate could still tie with the best, given more rows to train and to test on."""
    best_loss = float(best.mean())
    margin = CATCH_UP_MARGIN * max(min(best_loss, baseline - best_loss), 0) + standard_error(losses, best)
    return float(losses.mean()) - best_loss <= margin or ties(losses, best, baseline)


def first_tie_with_best(losses: Sequence[Floats], baseline: float) -> int:
    """Return the index of the first candidate that ties with the best."""
    best = min(losses, key=np.mean)
    return next(index for index, each in enumerate(losses) if ties(each, best, baseline))


def sign_test(first_correct: Flags, second_correct: Flags) -> float:
    """Return the two-sided p-value of McNemar's exact test, which counts the rows that only one learner gets right."""
    wins, losses = int((first_correct & ~second_correct).sum()), int((second_correct & ~first_correct).sum())
    return min(2 * binomial_tail(max(wins, losses), wins + losses, 0.5), 1.0)


def holm(p_values: Sequence[float]) -> list[float]:
    """Return p-values with Holm's correction: among many learners, some would differ by luck alone."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(p_values), 0, -1))
    return [min(float(p), 1.0) for p in adjusted[np.argsort(order)]]
