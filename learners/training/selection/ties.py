"""Comparing candidates by their log loss on the same held-out rows."""

import math
from collections.abc import Sequence

import numpy as np

from ...support.arrays import Floats

SHARE_OF_LOSS, SHARE_OF_GAIN = 0.02, 0.01
"""A gap is too small to matter below this share of the best loss, or this share of its gain over the baseline."""
MOST_FORGONE = 0.05
"""A tie gives up at most this share of that gain. Where the signal is weak, it is about half a point of AUC."""
ONE_MISTAKE = 4.0
"""The log loss of one confident mistake. Chance alone makes such a gap, on top of any other."""
REACH = 0.15
"""A candidate that is behind by this share on a sample may still catch up on the whole table."""


def standard_error(losses: Floats, best: Floats) -> float:
    """Return the standard error of the mean gap between two candidates' losses on the same rows."""
    return float((losses - best).std()) / math.sqrt(len(best))


def ties(losses: Floats, best: Floats, baseline: float) -> bool:
    """Return whether `losses` are not clearly worse than `best`. `baseline` is the loss of the class frequencies."""
    least = float(best.mean())
    gain = max(baseline - least, 0)
    margin = max(SHARE_OF_LOSS * least, SHARE_OF_GAIN * gain, standard_error(losses, best))
    return float(losses.mean()) - least <= min(margin, MOST_FORGONE * gain) + ONE_MISTAKE / len(best)


def beats_baseline(losses: Floats, baseline: float) -> bool:
    """Return whether a candidate has learned more than chance would let it seem to."""
    return float(losses.mean()) + ONE_MISTAKE / len(losses) < baseline


def within_reach(losses: Floats, best: Floats, baseline: float) -> bool:
    """Return whether a candidate could yet tie with the best, given more rows to train and to test on."""
    least = float(best.mean())
    margin = REACH * max(min(least, baseline - least), 0) + standard_error(losses, best)
    return float(losses.mean()) - least <= margin or ties(losses, best, baseline)


def pick(losses: Sequence[Floats], baseline: float) -> int:
    """Return the place of the first candidate that ties with the best."""
    best = min(losses, key=np.mean)
    return next(place for place, own in enumerate(losses) if ties(own, best, baseline))
