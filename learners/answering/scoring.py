"""Scoring many cases in bounded memory."""

from typing import Any

import numpy as np

from ..contract import Learner
from ..encoding.cases import Cases
from ..support.arrays import Floats

MOST_SCORES_AT_ONCE = 4_000_000


def scores_of(learner: Learner[Any], cases: Cases) -> Floats:
    """Return a learner's scores, computed a block of cases at a time.

    They are in single precision, so that scores which differ only by the order of a sum are equal, and tie.
    """
    classes, count = len(cases.features.classes), len(cases)
    block = max(MOST_SCORES_AT_ONCE // classes, 1)
    if 0 < count <= block:
        return learner.scores(cases).astype(np.float32)
    scores = np.empty((count, classes), np.float32)
    for start in range(0, count, block):
        scores[start : start + block] = learner.scores(cases.take(np.arange(start, min(start + block, count))))
    return scores
