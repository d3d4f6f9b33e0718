"""The search of `index.Trie`."""

from typing import Any

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from ..index import Ballot
from ..metric import Columns
from .ballot import admit, vote
from .differences import difference

LEAD = 24
"""The scan begins this many rows before the case's own place in the order, to find a tight bound early."""


@kernel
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


@kernel
def search(
    points: Floats,
    rows: Ints,
    columns: Columns,
    layout: Any,
    trie: Any,
    tokens: Any,
    voting: int,
    ballot: Ballot,
    votes: Floats,
) -> None:
    values, starts, order = layout
    cells, shared, skips, labels, counts = trie
    kinds, scales, ranges, profiles = columns
    count, width = cells.shape
    costs, nearest, prefix = np.empty(len(values)), np.empty(width, np.int64), np.zeros(width + 1)
    has_tokens = len(tokens[4]) > 0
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
            _token_distances(tokens, rows[case], unshared)
        ballot.levels[:] = np.inf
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
    """Where a row with these cells would be sorted."""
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
def _token_distances(tokens: Any, case: int, distances: Floats) -> None:
    """cost(X xor Y) = cost(X) + cost(Y) − 2·cost(X and Y), so only the holders of X's tokens are visited."""
    starts, indices, holder_starts, holders, costs, own_costs = tokens
    own = 0.0
    for entry in range(starts[case], starts[case + 1]):
        own += costs[indices[entry]]
    for row in range(len(distances)):
        distances[row] = own_costs[row] + own
    for entry in range(starts[case], starts[case + 1]):
        token = indices[entry]
        for holder in range(holder_starts[token], holder_starts[token + 1]):
            distances[np.uint32(holders[np.uint64(holder)])] -= 2 * costs[token]
