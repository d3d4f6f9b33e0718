"""The kernels that choose a split for BS-tree, BD-tree and IGTree."""

import numpy as np

from ...support.arrays import Ints
from ...support.jit import kernel
from .shape import LEAF, Frontier


def _features_visited(frontier: Frontier, starts: Ints, indices: Ints, *_: object) -> int:
    return 2 * frontier.instances() * (1 + len(indices) // len(frontier.y))


@kernel(work=_features_visited)
def best_dividers(frontier: Frontier, starts: Ints, indices: Ints, merits: Ints, dynamic: bool) -> Ints:
    """For each node, of the binary features that divide it, the one with most merit, or if `dynamic`, the best w_f.

    As Σ_C p = 1, w_f = 1 − (4/c)·(1 − Σ_C p²): it rises with Σ_C n_C² / n², which is exact, so that ties are ties.
    """
    y, rows, _, spans, _ = frontier
    questions = np.full(len(spans), LEAF)
    run, size, squares = np.zeros(len(merits), np.int64), np.zeros_like(merits), np.zeros_like(merits)
    fresh, seen = np.empty(len(merits) + 1, np.int64), np.empty(len(merits) + 1, np.int64)
    for node in range(len(spans)):
        low, high, fresh_count, seen_count = spans[node, 0], spans[node, 1], 0, 0
        for i in range(low, high):
            row = rows[i]
            for at in range(starts[row], starts[row + 1]):
                feature = np.uint32(indices[np.uint64(at)])
                fresh[np.uint64(fresh_count)] = feature
                fresh_count += int(run[feature] == 0)  # Not an `if`, which the processor would often guess wrong.
                run[feature] += 1
            if i + 1 == high or (dynamic and y[rows[i + 1]] != y[row]):
                for f in fresh[:fresh_count]:
                    seen[seen_count] = f
                    seen_count += int(size[f] == 0)
                    size[f], squares[f], run[f] = size[f] + run[f], squares[f] + run[f] ** 2, 0
                fresh_count = 0
        best, most = LEAF, -1.0
        for f in seen[:seen_count]:
            merit = squares[f] / size[f] ** 2 if dynamic else merits[f]
            if size[f] < high - low and (merit > most or (merit == most and (size[f], best) > (size[best], f))):
                best, most = f, merit
        questions[node] = best
        for f in seen[:seen_count]:
            size[f] = squares[f] = 0
    return questions


@kernel(work=_features_visited)
def next_levels(frontier: Frontier, starts: Ints, indices: Ints, ranks: Ints, floors: Ints, limits: Ints) -> Ints:
    """For each node, the least rank from its floor among the features of its instances, and at most its limit."""
    _, rows, _, spans, _ = frontier
    levels = limits.copy()
    for node in range(len(spans)):
        floor, level = floors[node], levels[node]
        for i in range(spans[node, 0], spans[node, 1]):
            if level == floor:
                break
            for at in range(starts[rows[i]], starts[rows[i] + 1]):
                rank = ranks[indices[at]]
                level = min(level, rank if rank >= floor else level)
        levels[node] = level
    return levels
