"""The search of `index.TrieIndex`."""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints, Sparse
from ...support.jit import kernel
from .ballot import Ballot, admit, clear, vote
from .differences import ColumnMetrics, difference

LEAD = 24
"""The scan begins this many rows before the case's own place in the order, to find a tight bound early."""


class Trie(NamedTuple):
    """Distinct instances in the order of their cells. A cell is a place in `values`."""

    cells: Ints
    """Instances by columns, with the columns in `order`."""
    shared: Ints
    skips: Ints
    """These two are what `link` returns."""
    labels: Ints
    counts: Ints
    values: Floats
    """Every value of every column. Those of column `c` are `values[starts[c]:starts[c + 1]]`."""
    starts: Ints
    order: Ints


class TokenIndex(NamedTuple):
    """The instances that have token `t` are `holders[starts[t]:starts[t + 1]]`."""

    starts: Ints
    holders: Ints
    costs: Floats
    """What each token adds to a distance, if only one side has it."""
    totals: Floats
    """The cost of each instance's tokens."""


@kernel(work=lambda cells: cells.size)
def link(cells: Ints) -> tuple[Ints, Ints]:
    """For each sorted row, how many leading cells it shares with the one before, and the next row that shares fewer."""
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
    return len(rows) * (len(trie.values) * (2 + len(columns.profiles.T)) + trie.cells.size + 3 * len(trie.labels))


@kernel(work=_search_work)
def search(
    points: Floats,
    rows: Ints,
    columns: ColumnMetrics,
    trie: Trie,
    case_tokens: Sparse,
    token_index: TokenIndex,
    voting: int,
    ballot: Ballot,
    votes: Floats,
) -> None:
    """Add the votes for some `rows` of the cases, whose cells are `points`."""
    cells, shared, skips, labels, counts, values, starts, order = trie
    kinds, scales, ranges, profiles = columns
    count, width = cells.shape
    costs, nearest, prefix = np.empty(len(values)), np.empty(width, np.int64), np.zeros(width + 1)
    has_tokens = len(token_index.costs) > 0
    unshared = np.empty(count if has_tokens else 0)
    for case in range(len(rows)):
        # What each value costs this case, so that a row's distance is a sum of look-ups.
        for place in range(width):
            c = order[place]
            kind, own, span, scale = kinds[c], points[case, c], ranges[c], scales[c]
            least = np.inf
            nearest[place] = starts[c]
            for value in range(starts[c], starts[c + 1]):
                apart = difference(kind, own, values[value], span, profiles)
                costs[value] = scale * apart
                if apart < least:
                    least, nearest[place] = apart, value
        if has_tokens:
            _token_distances(case_tokens, token_index, rows[case], unshared)
        clear(ballot)
        bound = np.inf
        first = max(_place(cells, nearest) - LEAD, 0)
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
                        total += unshared[np.uint32(row)]
                    if total <= bound:
                        bound = admit(ballot, total, labels[row], counts[row], row)
                    row += 1
                depth = shared[np.uint32(row)]
        vote(ballot, voting, votes[rows[case]])


@kernel
def _place(cells: Ints, wanted: Ints) -> int:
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
    """cost(X xor Y) = cost(X) + cost(Y) − 2·cost(X and Y), so only the holders of X's tokens are visited."""
    starts, indices = case_tokens
    holder_starts, holders, costs, totals = token_index
    own = 0.0
    for entry in range(starts[case], starts[case + 1]):
        own += costs[indices[entry]]
    for row in range(len(distances)):
        distances[row] = totals[row] + own
    for entry in range(starts[case], starts[case + 1]):
        token = indices[entry]
        for holder in range(holder_starts[token], holder_starts[token + 1]):
            distances[np.uint32(holders[np.uint64(holder)])] -= 2 * costs[token]
