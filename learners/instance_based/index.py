"""What the two exact indexes of `ib1` share: the sorted instances, the k nearest distances, and their votes."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..statistics import entropy
from ..support.arrays import Floats, Ints
from ..support.jit import kernel
from .metric import TOLERANCE, Metric

EQUAL, INVERSE, LINEAR, EXPONENTIAL = range(4)
EPSILON = float(np.finfo(np.float64).eps)


class NearestDistances(NamedTuple):
    """The k nearest distances found by one search, ascending, with their instances. The rest are infinite."""

    distances: Floats
    counts: Ints
    """Distances by classes: how many instances there are."""
    examples: Ints
    """Distances by classes: one of those instances."""

    @classmethod
    def empty(cls, k: int, classes: int) -> Self:
        return cls(np.empty(k), np.empty((k, classes), np.int64), np.empty((k, classes), np.int64))


@kernel
def clear(nearest_k: NearestDistances) -> None:
    """Prepare for the next case."""
    for level in range(len(nearest_k.distances)):
        nearest_k.distances[level] = np.inf


@kernel
def add_neighbour(nearest_k: NearestDistances, distance: float, label: int, count: int, row: int) -> float:
    """Count an instance that is no further than the k-th distance, and return how far the next one may be."""
    distances, counts, examples = nearest_k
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
def add_votes(nearest_k: NearestDistances, voting: int, votes: Floats) -> None:
    """Add the weighted votes of the nearest instances to `votes`, which has a number for each class."""
    distances, counts, _ = nearest_k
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


class SortedInstances:
    """The distinct instances, sorted by their cells with the most heavily weighted column first."""

    def __init__(self, data: Dataset, metric: Metric) -> None:
        cases, value_starts = data.cases, metric.value_starts
        if data.features.sets:
            rows, counts = data.order, np.ones(len(data), np.int64)
        else:
            _, rows, counts = np.unique(data.rows.identities(data.schema.label), return_index=True, return_counts=True)
        values = [np.arange(value_starts[c], value_starts[c + 1], dtype=float) for c in range(len(value_starts) - 1)]
        narrow = np.min_scalar_type(-max(map(len, values), default=1))
        ranks = list(np.ascontiguousarray(cases.codes.astype(narrow)[rows].T) + 1)
        for numbers in cases.numbers.T:
            distinct, inverse = np.unique(numbers[rows], return_inverse=True)
            values.append(distinct)
            ranks.append(inverse)
        self.order = np.lexsort(([-entropy(np.bincount(column)) for column in ranks], -metric.weights))
        """The columns by weight. Of equal weights, the one that divides the instances most evenly goes first."""
        self.values = np.concatenate([np.empty(0), *values])
        """Every value of every column. Those of column `c` begin at `starts[c]`."""
        self.starts = np.cumsum([0, *map(len, values)])
        ordered = _lexicographic_order([ranks[c] for c in self.order], [len(values[c]) for c in self.order], len(rows))
        self.rows, self.counts, self.labels = rows[ordered], counts[ordered], data.y[rows[ordered]]
        self.cells = np.empty((len(ranks), len(rows)), np.uint16 if len(self.values) < 2**16 else np.uint32)
        """Columns by instances. A cell is a place in `values`."""
        for place, c in enumerate(self.order):
            self.cells[place] = ranks[c][ordered]
            self.cells[place] += int(self.starts[c])


class NeighbourIndex(ABC):
    """Finds the instances at the k nearest distances."""

    rows: Ints
    """The row in the training data of each of the index's instances."""

    @abstractmethod
    def search(self, cases: Cases, rows: Ints, voting: int, nearest_k: NearestDistances, votes: Floats) -> None:
        """Add the votes for some rows of `cases`. Afterwards, `nearest_k` holds the result for the last of them."""


def _lexicographic_order(columns: list[Ints], sizes: list[int], rows: int) -> Ints:
    """Return the order of the rows by their columns. For speed, several columns are packed into each sort key."""
    keys, room = [np.zeros(rows, np.int64)], 2**62
    for column, size in zip(columns, sizes, strict=True):
        if size > room:
            keys.append(np.zeros(rows, np.int64))
            room = 2**62
        keys[-1] *= size
        keys[-1] += column
        room //= size
    return np.lexsort(keys[::-1])
