"""The instances, arranged so that a search visits few of them. Both indexes are exact."""

from abc import ABC, abstractmethod

import numpy as np

from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..statistics import entropy
from ..support.arrays import Floats, Ints, Words
from .kernels import packed, trie
from .kernels.ballot import Ballot
from .kernels.differences import OVERLAP
from .kernels.packed import FAN, BitTree
from .kernels.trie import TokenIndex, Trie
from .metric import Metric

MOST_PACKED_BITS = 1024


class SortedInstances:
    """The distinct instances, sorted by their cells with the weightiest column first, so that near rows are alike."""

    def __init__(self, data: Dataset, metric: Metric) -> None:
        cases, firsts = data.cases, metric.firsts
        if data.features.sets:
            rows, counts = data.order, np.ones(len(data), np.int64)
        else:
            _, rows, counts = np.unique(data.rows.identities(data.schema.label), return_index=True, return_counts=True)
        values = [np.arange(firsts[c], firsts[c + 1], dtype=float) for c in range(len(firsts) - 1)]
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
        ordered = _lexicographic([ranks[c] for c in self.order], [len(values[c]) for c in self.order], len(rows))
        self.rows, self.counts, self.labels = rows[ordered], counts[ordered], data.y[rows[ordered]]
        self.cells = np.empty((len(ranks), len(rows)), np.uint16 if len(self.values) < 2**16 else np.uint32)
        """Columns by instances. A cell is a place in `values`."""
        for place, c in enumerate(self.order):
            self.cells[place] = ranks[c][ordered]
            self.cells[place] += int(self.starts[c])


class NeighbourIndex(ABC):
    """Finds the instances at the k nearest distances."""

    rows: Ints
    """For each instance that a ballot can name, its row of the training data."""

    @abstractmethod
    def search(self, cases: Cases, rows: Ints, voting: int, ballot: Ballot, votes: Floats) -> None:
        """Add the votes for some rows of `cases`. `ballot` is left as the last of them filled it."""


def neighbour_index(data: Dataset, metric: Metric) -> NeighbourIndex:
    """Return the quickest index that can measure with `metric`."""
    features = data.features
    plain = metric.kind == OVERLAP and metric.weighting == "none" and not features.numeric and not features.sets
    return BitIndex(data, metric) if plain and metric.firsts[-1] <= MOST_PACKED_BITS else TrieIndex(data, metric)


class TrieIndex(NeighbourIndex):
    """For any metric. Sorted rows are a trie's leaves: a prefix that is already too far rules out all that share it."""

    def __init__(self, data: Dataset, metric: Metric) -> None:
        instances = SortedInstances(data, metric)
        self.metric, self.rows = metric, instances.rows
        cells = np.ascontiguousarray(instances.cells.T)
        shared, skips = trie.link(cells)
        self.trie = Trie(
            cells,
            shared,
            skips,
            instances.labels,
            instances.counts,
            instances.values,
            instances.starts,
            instances.order,
        )
        tokens = data.cases.tokens.take(self.rows)
        totals = np.bincount(tokens.owners(), metric.token_costs[tokens.indices], tokens.height).astype(float)
        self.tokens = TokenIndex(*tokens.transposed(data.features.token_count), metric.token_costs, totals)

    def search(self, cases: Cases, rows: Ints, voting: int, ballot: Ballot, votes: Floats) -> None:
        points = self.metric.points(cases.codes[rows], cases.numbers[rows])
        trie.search(points, rows, self.metric.columns, self.trie, cases.tokens, self.tokens, voting, ballot, votes)


class BitIndex(NeighbourIndex):
    """For unweighted overlap on nominal columns. A row has a bit for each of its values, so matches are a popcount."""

    def __init__(self, data: Dataset, metric: Metric) -> None:
        instances = SortedInstances(data, metric)
        self.firsts, self.rows = metric.firsts, instances.rows
        members = packed.pack(instances.cells, (len(instances.values) + 63) // 64)
        levels: list[Words] = []
        while not levels or len(members) > 1:
            padded = np.vstack([members, np.zeros((-len(members) % FAN, members.shape[1]), np.uint64)])
            levels.append(padded.reshape(-1, FAN, members.shape[1]).transpose(0, 2, 1))
            members = np.bitwise_or.reduce(levels[-1], axis=2)
        groups, level_starts = np.ascontiguousarray(np.concatenate(levels)), np.cumsum([0, *map(len, levels)])
        self.tree = BitTree(groups, level_starts, instances.labels, instances.counts)

    def search(self, cases: Cases, rows: Ints, voting: int, ballot: Ballot, votes: Floats) -> None:
        packed.search(cases.codes, rows, self.firsts, self.tree, voting, ballot, votes)


def _lexicographic(columns: list[Ints], sizes: list[int], rows: int) -> Ints:
    """Return the order of the rows by their columns, with as many columns to a sort key as fit."""
    keys, room = [np.zeros(rows, np.int64)], 2**62
    for column, size in zip(columns, sizes, strict=True):
        if size > room:
            keys.append(np.zeros(rows, np.int64))
            room = 2**62
        keys[-1] *= size
        keys[-1] += column
        room //= size
    return np.lexsort(keys[::-1])
