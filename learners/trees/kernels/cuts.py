"""The kernels that find the best threshold of a numeric column, in the notation of `gain`."""

import math
from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from .shape import Frontier

TINY = 1e-6
"""Weights, gains and ratios that are closer than this are equal."""
LOW_HALF = 0xFFFFFFFF


class CutSpace(NamedTuple):
    """The working space of `best_cut`.

    Instances with the same number and class are merged first, so that less is sorted. Merged entry `e` has the key
    `rank << 32 | e`, and `latest[rank]` is the last entry of that rank, if it is not left over from another call.
    """

    latest: Ints
    keys: Ints
    spare_keys: Ints
    digit_places: Ints
    examples: Ints
    """For each entry, one of its rows."""
    merged: Floats
    """For each entry, its weight."""
    by_class: Floats
    """Rows for each class's weight, its weight below the cut, and its two terms of the entropy."""

    @classmethod
    def empty(cls, rows: int, classes: int) -> Self:
        return cls(
            latest=np.zeros(rows, np.uint32),
            keys=np.empty(rows, np.int64),
            spare_keys=np.empty(rows, np.int64),
            digit_places=np.empty(257, np.int64),
            examples=np.empty(rows, np.uint32),
            merged=np.empty(rows),
            by_class=np.empty((3, classes)),
        )


@kernel(_nrt=False)
def n_log_n(logs: Floats, x: float) -> float:
    """Return x·log2(x), from the table `logs` where x is whole."""
    whole = int(x)
    return logs[whole] if whole == x else x * math.log2(x) if x > 0 else 0.0


@kernel(_nrt=False)
def best_cut(
    frontier: Frontier, node: int, total: float, ranks: Ints, space: CutSpace, logs: Floats, least: float
) -> tuple[float, float, int | np.int64, int | np.int64]:
    """Return the best cut's gain, less log2(candidate cuts)/N, its split information, and a row on each side of it."""
    y, rows, weights, spans, _ = frontier
    latest, keys, spare_keys, digit_places, examples, merged, by_class = space
    low, high, classes = spans[node, 0], spans[node, 1], by_class.shape[1]
    count, first_of_class, current = 0, 0, y[rows[low]]
    for i in range(np.uint64(low), np.uint64(high)):
        row = rows[i]
        rank = np.int64(ranks[row])
        if y[row] != current:
            current, first_of_class = y[row], count
        if rank < 0:
            continue
        entry = latest[rank]
        if first_of_class <= entry < count and keys[entry] >> 32 == rank:
            merged[entry] += weights[i]
        else:
            keys[count], examples[count], merged[count], latest[rank] = rank << 32 | count, row, weights[i], count
            count += 1
    _sort(keys, np.int64(count), spare_keys, digit_places)  # The literal 0 would have it compiled twice.
    if count < 2 or keys[0] >> 32 == keys[count - 1] >> 32:
        return 0.0, 0.0, 0, 0

    each, left, terms, known, within = by_class[0], by_class[1], by_class[2], 0.0, 0.0
    for c in range(classes):
        each[c] = left[c] = 0.0
    for entry in range(count):
        each[y[examples[entry]]] += merged[entry]
    for c in range(classes):
        terms[c] = n_log_n(logs, each[c])
        known, within = known + each[c], within + terms[c]
    before = n_log_n(logs, known) - within
    least = max(least, min(0.1 * known / classes, 25.0))
    below, best, best_below, best_at, cuts = 0.0, 0.0, 0.0, 0, 0
    for at in range(count - 1):
        entry = keys[at] & LOW_HALF
        c = y[examples[entry]]
        left[c] += merged[entry]
        below += merged[entry]
        candidate = keys[at] >> 32 != keys[at + 1] >> 32 and min(below, known - below) > least - TINY
        cuts += int(candidate)
        following = keys[at + 1] & LOW_HALF
        if y[examples[following]] == c:
            # The gain is convex along a run of one class, so a cut between two candidates there is not the best.
            inner = cuts > 1 and known - below - merged[following] > least - TINY
            if not candidate or (
                inner and keys[at - 1] >> 32 != keys[at] >> 32 and keys[at + 1] >> 32 != keys[at + 2] >> 32
            ):
                continue
        term = n_log_n(logs, left[c]) + n_log_n(logs, each[c] - left[c])
        within, terms[c] = within + term - terms[c], term
        if candidate:
            gain = (before - n_log_n(logs, below) - n_log_n(logs, known - below) + within) / total
            if gain > best + TINY:
                best, best_below, best_at = gain, below, at
    split = (
        n_log_n(logs, total)
        - n_log_n(logs, best_below)
        - n_log_n(logs, known - best_below)
        - n_log_n(logs, total - known)
    ) / total
    under, over = np.int64(examples[keys[best_at] & LOW_HALF]), np.int64(examples[keys[best_at + 1] & LOW_HALF])
    return best - math.log2(max(cuts, 1)) / total, split, under, over


@kernel(_nrt=False)
def _sort(keys: Ints, count: int | np.int64, spare: Ints, places: Ints) -> None:
    """Sort the first keys, whose low halves ascend: a few by insertion, more by radix on the bytes of the high half."""
    if count <= 24:
        for i in range(1, count):
            key, at = keys[i], i
            while at and keys[at - 1] > key:
                keys[at] = keys[at - 1]
                at -= 1
            keys[at] = key
        return
    shift, most = 32, 0
    for i in range(count):
        most = max(most, keys[i])
    while shift < 64 and most >> shift:
        digits = min(most >> shift, 255) + 2
        for digit in range(digits):
            places[digit] = 0
        for i in range(count):
            spare[i] = keys[i]
            places[(keys[i] >> shift & 255) + 1] += 1
        for digit in range(1, digits):
            places[digit] += places[digit - 1]
        for i in range(count):
            digit = spare[i] >> shift & 255
            keys[np.uint64(places[digit])] = spare[i]
            places[digit] += 1
        shift += 8
