"""Comparing candidates by their log loss on the same held-out rows."""

import math
from collections.abc import Sequence

import numpy as np

from ...support.arrays import Floats

TIE_SHARE, TIE_FLOOR = 0.01, 0.003
"""A gap in log loss of this share of the best, or this share of the baseline, is too small to matter."""
ROW_OR_TWO = 8.0
"""The total log loss of one or two confident mistakes. Chance alone makes such a gap."""
MOST_FORGONE = 0.1
"""However few the rows, a tie gives up at most this share of what the best gains over the class frequencies."""
REACH = 0.15
"""A candidate that is behind by this share on a sample may still catch up on the whole table."""


def standard_error(losses: Floats, best: Floats) -> float:
    """Return the standard error of the mean gap between two candidates' losses on the same rows."""
    return float((losses - best).std()) / math.sqrt(len(best))


def ties(losses: Floats, best: Floats, baseline: float) -> bool:
    """Return whether `losses` are not clearly worse than `best`. `baseline` is the loss of the class frequencies."""
    least = float(best.mean())
    margin = max(TIE_SHARE * least, standard_error(losses, best), ROW_OR_TWO / len(best))
    return float(losses.mean()) - least <= max(min(margin, MOST_FORGONE * (baseline - least)), TIE_FLOOR * baseline)


def within_reach(losses: Floats, best: Floats, baseline: float) -> bool:
    """Return whether a candidate could yet tie with the best, given more rows to train and to test on."""
    least = float(best.mean())
    margin = REACH * max(min(least, baseline - least), 0) + standard_error(losses, best)
    return float(losses.mean()) - least <= max(margin, TIE_FLOOR * baseline)


def pick(losses: Sequence[Floats], baseline: float) -> int:
    """Return the place of the first candidate that ties with the best."""
    best = min(losses, key=np.mean)
    return next(place for place, own in enumerate(losses) if ties(own, best, baseline))
