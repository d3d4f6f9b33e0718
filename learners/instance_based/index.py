"""The instances, arranged so that a search visits few of them. Both indexes are exact."""

from typing import NamedTuple

import numpy as np

from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..statistics import entropy
from ..support.arrays import Floats, Ints, Words
from .metric import Metric

EQUAL, INVERSE, LINEAR, EXPONENTIAL = range(4)
VOTINGS = {"equal": EQUAL, "inverse": INVERSE, "linear": LINEAR, "exponential": EXPONENTIAL}
TOLERANCE = 1e-9
"""Distances this close are the same distance, whatever the order in which their terms were added."""
FAN = 16
MOST_PACKED_BITS = 1024


class Ballot(NamedTuple):
    """The k nearest distances of one search. For each distance and class: how many instances, and one of them."""

    levels: Floats
    counts: Ints
    witnesses: Ints

    @classmethod
    def empty(cls, k: int, classes: int) -> "Ballot":
        return cls(np.empty(k), np.empty((k, classes), np.int64), np.empty((k, classes), np.int64))


class Index:
    """The distinct instances, sorted by their cells with the weightiest column first, so that near rows are alike.

    `values` lists every value of every column, and a cell is a place in that list.
    """

    def __init__(self, data: Dataset, metric: Metric) -> None:
        self.metric = metric
        cases, identities = data.cases, data.rows.identities(data.schema.label)
        if data.features.sets:
            rows, counts = data.order, np.ones(len(data), np.int64)
        else:
            _, rows, counts = np.unique(identities, return_index=True, return_counts=True)
        firsts = metric.firsts
        values = [np.arange(firsts[c], firsts[c + 1], dtype=float) for c in range(len(firsts) - 1)]
        narrow = np.min_scalar_type(-max(map(len, values), default=1))
        ranks = list(np.ascontiguousarray(cases.codes.astype(narrow)[rows].T) + 1)
        for numbers in cases.numbers.T:
            distinct, inverse = np.unique(numbers[rows], return_inverse=True)
            values.append(distinct)
            ranks.append(inverse)
        # Of equal weights, the column that divides the instances most evenly goes first.
        self.order = np.lexsort(([-entropy(np.bincount(column)) for column in ranks], -metric.weights))
        self.values = np.concatenate([np.empty(0), *values])
        self.starts = np.cumsum([0, *map(len, values)])
        ordered = _sorted([ranks[c] for c in self.order], [len(values[c]) for c in self.order], len(rows))
        self.rows, self.counts, self.labels = rows[ordered], counts[ordered], data.y[rows[ordered]]
        cells = np.empty((len(ranks), len(rows)), np.uint16 if len(self.values) < 2**16 else np.uint32)
        for place, c in enumerate(self.order):
            cells[place] = ranks[c][ordered]
            cells[place] += int(self.starts[c])
        self.arrange(cells, data)

    def arrange(self, cells: Ints, data: Dataset) -> None:
        """Build the search structure from the sorted cells, columns by instances."""

    def search(self, cases: Cases, rows: Ints, voting: int, ballot: Ballot, votes: Floats) -> None:
        """Add the votes for some rows of `cases`. `ballot` is left as the last of them filled it."""


class Trie(Index):
    """For any metric. Sorted rows are a trie's leaves: a prefix that is already too far rules out all that share it."""

    def arrange(self, cells: Ints, data: Dataset) -> None:
        from .kernels.trie import link

        self.cells = np.ascontiguousarray(cells.T)
        self.shared, self.skips = link(self.cells)
        tokens = data.cases.tokens.take(self.rows)
        self.holders = tokens.transposed(data.features.token_count)
        self.own_costs = np.bincount(tokens.owners(), self.metric.token_costs[tokens.indices], tokens.height).astype(
            float
        )

    def search(self, cases: Cases, rows: Ints, voting: int, ballot: Ballot, votes: Floats) -> None:
        from .kernels.trie import search

        points = self.metric.points(cases.codes[rows], cases.numbers[rows])
        trie = self.cells, self.shared, self.skips, self.labels, self.counts
        tokens = *cases.tokens, *self.holders, self.metric.token_costs, self.own_costs
        search(
            points,
            rows,
            self.metric.columns,
            (self.values, self.starts, self.order),
            trie,
            tokens,
            voting,
            ballot,
            votes,
        )


class Packed(Index):
    """For unweighted overlap on nominal columns. A row is a bit for each of its values, so matches are a popcount.

    Each group of `FAN` rows, and each group of groups, has the union of its bits, which bounds its matches.
    """

    def arrange(self, cells: Ints, data: Dataset) -> None:
        from .kernels.packed import pack

        level = pack(cells, (len(self.values) + 63) // 64)
        levels: list[Words] = []
        while not levels or len(level) > 1:
            padded = np.vstack([level, np.zeros((-len(level) % FAN, level.shape[1]), np.uint64)])
            levels.append(padded.reshape(-1, FAN, level.shape[1]).transpose(0, 2, 1))
            level = np.bitwise_or.reduce(levels[-1], axis=2)
        self.groups = np.ascontiguousarray(np.concatenate(levels))
        """Groups by words by members: first the groups of rows, and last the root."""
        self.level_starts = np.cumsum([0, *map(len, levels)])

    def search(self, cases: Cases, rows: Ints, voting: int, ballot: Ballot, votes: Floats) -> None:
        from .kernels.packed import search

        tree = self.groups, self.level_starts, self.labels, self.counts
        search(cases.codes, rows, self.metric.firsts, tree, voting, ballot, votes)


def _sorted(columns: list[Ints], sizes: list[int], rows: int) -> Ints:
    """The lexicographic order, with as many columns to a sort key as fit."""
    keys, room = [np.zeros(rows, np.int64)], 2**62
    for column, size in zip(columns, sizes, strict=True):
        if size > room:
            keys.append(np.zeros(rows, np.int64))
            room = 2**62
        keys[-1] *= size
        keys[-1] += column
        room //= size
    return np.lexsort(keys[::-1])
