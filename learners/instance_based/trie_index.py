"""Nearest-neighbour search for any metric, in a trie of the instances with the most heavily weighted column first."""

from typing import NamedTuple

import numpy as np

from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..support.arrays import Floats, Ints, Sparse
from ..support.jit import kernel
from .index import NearestDistances, NeighbourIndex, SortedInstances, add_neighbour, add_votes, clear
from .metric import ColumnMetrics, Metric, difference

ROWS_BEFORE_CASE = 24
"""The scan begins this many rows before the place where the case would be sorted, to find a tight bound early."""


class Trie(NamedTuple):
    """Distinct instances in the order of their cells. A cell is a place in `values`."""

    cells: Ints
    """Instances by columns, with the columns in `order`."""
    shared: Ints
    skips: Ints
    """These two are what `_prefix_links` returns."""
    labels: Ints
    counts: Ints
    values: Floats
    """Every value of every column. Those of column `c` are `values[starts[c]:starts[c + 1]]`."""
    starts: Ints
    order: Ints


class TokenIndex(NamedTuple):
    """An inverted index. The instances that have token `t` are `instances[starts[t]:starts[t + 1]]`."""

    starts: Ints
    instances: Ints
    costs: Floats
    """What each token adds to a distance, if only one side has it."""
    totals: Floats
    """The cost of each instance's tokens."""


@kernel(work=lambda cells: cells.size)
def _prefix_links(cells: Ints) -> tuple[Ints, Ints]:
    """Return two arrays over the sorted rows.

    The first has the number of leading cells that a row shares with the row before. The second has the next row that
    shares fewer, which is where a search continues after ruling out that prefix.
    """
    count, width = cells.shape
    shared, skips = np.zeros(count + 1, np.int32), np.full(count + 1, count, np.int32)
    for row in range(1, count):
        while shared[row] < width and cells[row, shared[row]] == cells[row - 1, shared[row]]:
            shared[row] += 1
    for row in range(count - 1, -1, -1):
        later = row + 1
        while later < count and shared[later] >= shared[row]:
            later = skips[later]
        skips[row] = later
    return shared, skips


def _search_work(points: Floats, rows: Ints, columns: ColumnMetrics, trie: Trie, *_: object) -> int:
    return len(rows) * (
        len(trie.values) * (2 + len(columns.class_distributions.T)) + trie.cells.size + 3 * len(trie.labels)
    )


@kernel(work=_search_work)
def _search_trie(
    points: Floats,
    rows: Ints,
    columns: ColumnMetrics,
    trie: Trie,
    case_tokens: Sparse,
    token_index: TokenIndex,
    voting: int,
    nearest_k: NearestDistances,
    votes: Floats,
) -> None:
    """Add the votes for some `rows` of the cases, whose cells are `points`."""
    cells, shared, skips, labels, counts, values, starts, order = trie
    kinds, weights, ranges, class_distributions = columns
    count, width = cells.shape
    costs, nearest_values, prefix = np.empty(len(values)), np.empty(width, np.int64), np.zeros(width + 1)
    has_tokens = len(token_index.costs) > 0
    token_distances = np.empty(count if has_tokens else 0)
    for case in range(len(rows)):
        # What each value costs this case, so that a row's distance is a sum of look-ups.
        for place in range(width):
            c = order[place]
            kind, own, span, weight = kinds[c], points[case, c], ranges[c], weights[c]
            least = np.inf
            nearest_values[place] = starts[c]
            for value in range(starts[c], starts[c + 1]):
                delta = difference(kind, own, values[value], span, class_distributions)
                costs[value] = weight * delta
                if delta < least:
                    least, nearest_values[place] = delta, value
        if has_tokens:
            _token_distances(case_tokens, token_index, rows[case], token_distances)
        clear(nearest_k)
        bound = np.inf
        first = max(_insertion_point(cells, nearest_values) - ROWS_BEFORE_CASE, 0)
        for row, stop in ((first, count), (0, first)):
            depth = 0
            while row < stop:
                total = prefix[depth]
                while depth < width and total <= bound:
                    total += costs[cells[np.uint32(row), np.uint32(depth)]]
                    depth += 1
                    prefix[np.uint32(depth)] = total
                if total > bound:
                    row += 1
                    while shared[np.uint32(row)] >= depth and row < stop:
                        row = skips[np.uint32(row)]
                else:
                    if has_tokens:
                        total += token_distances[np.uint32(row)]
                    if total <= bound:
                        bound = add_neighbour(nearest_k, total, labels[row], counts[row], row)
                    row += 1
                depth = shared[np.uint32(row)]
        add_votes(nearest_k, voting, votes[rows[case]])


@kernel
def _insertion_point(cells: Ints, wanted: Ints) -> int:
    """Return where a row with these cells would be sorted."""
    low, high = 0, len(cells)
    while low < high:
        middle, depth = (low + high) // 2, 0
        while depth < len(wanted) and cells[middle, depth] == wanted[depth]:
            depth += 1
        if depth < len(wanted) and cells[middle, depth] < wanted[depth]:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _token_distances(case_tokens: Sparse, token_index: TokenIndex, case: int, distances: Floats) -> None:
    """Fill in what the tokens add to the distance from one case to each instance.

    cost(X xor Y) = cost(X) + cost(Y) − 2·cost(X and Y), so only the instances that share a token with X are visited.
    """
    starts, indices = case_tokens
    instance_starts, instances, costs, totals = token_index
    own = 0.0
    for entry in range(starts[case], starts[case + 1]):
        own += costs[indices[entry]]
    for row in range(len(distances)):
        distances[row] = totals[row] + own
    for entry in range(starts[case], starts[case + 1]):
        token = indices[entry]
        for position in range(instance_starts[token], instance_starts[token + 1]):
            distances[np.uint32(instances[np.uint64(position)])] -= 2 * costs[token]


class TrieIndex(NeighbourIndex):
    """The sorted rows are the leaves of a trie. A prefix that is already too far rules out all rows that share it."""

    def __init__(self, data: Dataset, metric: Metric) -> None:
        instances = SortedInstances(data, metric)
        self.metric, self.rows = metric, instances.rows
        cells = np.ascontiguousarray(instances.cells.T)
        shared, skips = _prefix_links(cells)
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

    def search(self, cases: Cases, rows: Ints, voting: int, nearest_k: NearestDistances, votes: Floats) -> None:
        points = self.metric.points(cases.codes[rows], cases.numbers[rows])
        _search_trie(points, rows, self.metric.columns, self.trie, cases.tokens, self.tokens, voting, nearest_k, votes)
