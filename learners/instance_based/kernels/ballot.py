"""Kernels that keep the instances at the k nearest distances, and turn them into votes."""

import numpy as np

from ...support.arrays import Floats
from ...support.jit import kernel
from ..index import EXPONENTIAL, INVERSE, LINEAR, TOLERANCE, Ballot

EPSILON = float(np.finfo(np.float64).eps)


@kernel
def admit(ballot: Ballot, distance: float, label: int, count: int, row: int) -> float:
    """Count an instance that is no further than the k-th distance. Returns how far the next one may be."""
    levels, counts, witnesses = ballot
    level = 0
    while level < len(levels) - 1 and levels[level] < distance - TOLERANCE:
        level += 1
    if levels[level] > distance + TOLERANCE:
        for later in range(len(levels) - 1, level, -1):
            levels[later] = levels[later - 1]
            if levels[later] < np.inf:
                for c in range(counts.shape[1]):
                    counts[later, c], witnesses[later, c] = counts[later - 1, c], witnesses[later - 1, c]
        levels[level] = distance
        for c in range(counts.shape[1]):
            counts[level, c] = 0
    if not counts[level, label]:
        witnesses[level, label] = row
    counts[level, label] += count
    return float(levels[-1] + TOLERANCE)


@kernel
def vote(ballot: Ballot, voting: int, votes: Floats) -> None:
    levels, counts, _ = ballot
    last = len(levels) - 1
    while last and levels[last] == np.inf:
        last -= 1
    for level in range(last + 1):
        weight = 1.0
        if voting == INVERSE:
            weight = 1 / ((levels[level] if levels[level] > TOLERANCE else 0.0) + EPSILON)
        elif voting == LINEAR and last:
            weight = (levels[last] - levels[level]) / (levels[last] - levels[0])
        elif voting == EXPONENTIAL:
            weight = np.exp(levels[0] - levels[level])  # The shares of exp(−d), without its underflow.
        for c in range(len(votes)):
            votes[c] += weight * counts[level, c]
