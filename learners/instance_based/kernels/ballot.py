"""Kernels that keep the instances at the k nearest distances, and turn them into votes."""

import math
from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel

EQUAL, INVERSE, LINEAR, EXPONENTIAL = range(4)
TOLERANCE = 1e-9
"""Distances this close are the same distance, whatever the order in which their terms were added."""
EPSILON = float(np.finfo(np.float64).eps)


class Ballot(NamedTuple):
    """The k nearest distances of one search, ascending. Those not found yet are infinite."""

    distances: Floats
    counts: Ints
    """Distances by classes: how many instances there are."""
    examples: Ints
    """Distances by classes: one of those instances."""

    @classmethod
    def empty(cls, k: int, classes: int) -> Self:
        return cls(np.empty(k), np.empty((k, classes), np.int64), np.empty((k, classes), np.int64))


@kernel
def clear(ballot: Ballot) -> None:
    """Make a ballot ready for the next case."""
    for level in range(len(ballot.distances)):
        ballot.distances[level] = np.inf


@kernel
def admit(ballot: Ballot, distance: float, label: int, count: int, row: int) -> float:
    """Count an instance that is no further than the k-th distance. Returns how far the next one may be."""
    distances, counts, examples = ballot
    level = 0
    while level < len(distances) - 1 and distances[level] < distance - TOLERANCE:
        level += 1
    if distances[level] > distance + TOLERANCE:
        for later in range(len(distances) - 1, level, -1):
            distances[later] = distances[later - 1]
            if distances[later] < np.inf:
                for c in range(counts.shape[1]):
                    counts[later, c], examples[later, c] = counts[later - 1, c], examples[later - 1, c]
        distances[level] = distance
        for c in range(counts.shape[1]):
            counts[level, c] = 0
    if not counts[level, label]:
        examples[level, label] = row
    counts[level, label] += count
    return float(distances[-1] + TOLERANCE)


@kernel
def vote(ballot: Ballot, voting: int, votes: Floats) -> None:
    """Add the weighted votes of the instances on a ballot to each class's."""
    distances, counts, _ = ballot
    last = len(distances) - 1
    while last and distances[last] == np.inf:
        last -= 1
    for level in range(last + 1):
        weight = 1.0
        if voting == INVERSE:
            weight = 1 / ((distances[level] if distances[level] > TOLERANCE else 0.0) + EPSILON)
        elif voting == LINEAR and last:
            weight = (distances[last] - distances[level]) / (distances[last] - distances[0])
        elif voting == EXPONENTIAL:
            weight = math.exp(distances[0] - distances[level])  # The shares of exp(−d), without its underflow.
        for c in range(len(votes)):
            votes[c] += weight * counts[level, c]
