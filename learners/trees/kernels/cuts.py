"""The kernels that find the best threshold of a numeric column, in the notation of `gain`."""

import math

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from .shape import Frontier

TINY = 1e-6
"""Weights, gains and ratios that are closer than this are equal."""
LOW_HALF = 0xFFFFFFFF


@kernel
def f(logs: Floats, x: float) -> float:
    """x·log2(x), from the table `logs` where x is whole."""
    whole = int(x)
    return logs[whole] if whole == x else x * math.log2(x) if x > 0 else 0.0


@kernel
def best_cut(
    frontier: Frontier, node: int, total: float, ranks: Ints, latest: Ints, logs: Floats, classes: int, least: float
) -> tuple[float, float, int | np.int64, int | np.int64]:
    """The gain, less log2(candidate cuts)/N, and split information of the best cut, and a row on each side of it.

    Instances with the same number and class are merged first, so that less is sorted. Merged entry `e` has the key
    `rank << 32 | e`, and `latest[rank]` is the last entry of that rank, if it is not left over from another call.
    """
    y, rows, weights, spans, _ = frontier
    low, high = spans[node, 0], spans[node, 1]
    keys, examples, merged = np.empty(high - low, np.int64), np.empty(high - low, np.uint32), np.empty(high - low)
    count, first_of_class, current = 0, 0, y[rows[low]]
    its_weights = weights[low:high]
    for i, row in enumerate(rows[low:high]):
        rank = np.int64(ranks[row])
        if y[row] != current:
            current, first_of_class = y[row], count
        if rank < 0:
            continue
        entry = latest[rank]
        if first_of_class <= entry < count and keys[entry] >> 32 == rank:
            merged[entry] += its_weights[i]
        else:
            keys[count], examples[count], merged[count], latest[rank] = rank << 32 | count, row, its_weights[i], count
            count += 1
    keys = in_order(keys[:count])
    if count < 2 or keys[0] >> 32 == keys[-1] >> 32:
        return 0.0, 0.0, 0, 0

    each, left, terms, known, within = np.zeros(classes), np.zeros(classes), np.zeros(classes), 0.0, 0.0
    for entry in range(count):
        each[y[examples[entry]]] += merged[entry]
    for c in range(classes):
        terms[c] = f(logs, each[c])
        known, within = known + each[c], within + terms[c]
    before = f(logs, known) - within
    least = max(least, min(0.1 * known / classes, 25.0))
    below, best, best_below, best_at, cuts = 0.0, 0.0, 0.0, 0, 0
    for at in range(count - 1):
        entry = keys[at] & LOW_HALF
        c = y[examples[entry]]
        left[c] += merged[entry]
        below += merged[entry]
        candidate = keys[at] >> 32 != keys[at + 1] >> 32 and min(below, known - below) > least - TINY
        cuts += candidate
        following = keys[at + 1] & LOW_HALF
        if y[examples[following]] == c:
            # The gain is convex along a run of one class, so a cut between two candidates there is not the best.
            inner = cuts > 1 and known - below - merged[following] > least - TINY
            if not candidate or (
                inner and keys[at - 1] >> 32 != keys[at] >> 32 and keys[at + 1] >> 32 != keys[at + 2] >> 32
            ):
                continue
        term = f(logs, left[c]) + f(logs, each[c] - left[c])
        within, terms[c] = within + term - terms[c], term
        if candidate:
            gain = (before - f(logs, below) - f(logs, known - below) + within) / total
            if gain > best + TINY:
                best, best_below, best_at = gain, below, at
    split = (f(logs, total) - f(logs, best_below) - f(logs, known - best_below) - f(logs, total - known)) / total
    under, over = np.int64(examples[keys[best_at] & LOW_HALF]), np.int64(examples[keys[best_at + 1] & LOW_HALF])
    return best - math.log2(max(cuts, 1)) / total, split, under, over


@kernel
def in_order(keys: Ints) -> Ints:
    """Sort keys whose low halves ascend: a few by insertion, more by radix, a byte of the high half at a time."""
    if len(keys) <= 24:
        for i in range(1, len(keys)):
            key, at = keys[i], i
            while at and keys[at - 1] > key:
                keys[at] = keys[at - 1]
                at -= 1
            keys[at] = key
        return keys
    spare, shift, most = np.empty(len(keys), np.int64), 32, 0
    for key in keys:
        most = max(most, key)
    while shift < 64 and most >> shift:
        places = np.zeros(min(most >> shift, 255) + 2, np.int64)
        for key in keys:
            places[(key >> shift & 255) + 1] += 1
        for digit in range(1, len(places)):
            places[digit] += places[digit - 1]
        for key in keys:
            spare[places[key >> shift & 255]] = key
            places[key >> shift & 255] += 1
        keys, spare, shift = spare, keys, shift + 8
    return keys
