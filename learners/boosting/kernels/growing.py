"""Growing one regression tree on histograms of the gradient, best leaf first.

A row's residual r and curvature c are rounded to integers and packed as r·2³² + c. One addition then sums both, the
sum does not depend on the order of the rows, and a node's histogram is exactly its parent's minus its sibling's.
"""

import numpy as np

from ...support.arrays import Flags, Floats, Ints
from ...support.jit import kernel
from . import CALLS

HALF = 32
LOW_HALF = (1 << HALF) - 1
SMOOTHING = 2.0
"""In ranking nominal values by their mean residual, each has this much more curvature, with the node's mean."""
LONGEST_STEP = 4.0
SLOT, START, STOP, TOTAL, PLACE, LEFT_TOTAL = range(6)
"""A node's integers: its histogram, its span of the rows, their sum, and its best split's axis and left sum."""
GAIN, LOWEST, HIGHEST = range(3)
"""A node's floats: the gain of its best split, and the bounds that monotone axes put on its step."""


@kernel(work=lambda train, *_: CALLS * 2 * len(train))
def sample_rows(
    train: Ints, residuals: Floats, curvatures: Floats, noise: Floats, share: float, full: float, scale: float,
    rows: Ints, packed: Ints,
) -> int:  # fmt: skip
    """Fill `rows` with a sample of `train`, and `packed` with their gradients times `scale`. Return how many.

    A row is taken with the chance `share`. One whose |residual| + curvature is below `full` is taken less often, in
    proportion, and weighs more to make up for it.
    """
    count = 0
    for place in range(len(train)):
        row = train[place]
        residual, curvature = np.float64(residuals[row]), np.float64(curvatures[row])
        chance = min((abs(residual) + curvature) / full + 1e-12, 1.0)
        weight = scale / chance
        rows[count] = row
        packed[row] = (np.int64(residual * weight) << HALF) + np.int64(curvature * weight)
        count += 1 if np.float64(noise[place]) < share * chance else 0
    return count


@kernel
def _step(total: int, l2: float, lowest: float, highest: float) -> float:
    return min(max((total >> HALF) / ((total & LOW_HALF) + l2), lowest), highest)


@kernel
def _arrange(sums: Ints, size: int, ordered: bool, total: int, smoothing: float, order: Ints, keys: Floats) -> int:
    """Put the bins that have rows in the order in which a split may divide them, and return how many there are."""
    count, mean = 0, (total >> HALF) / ((total & LOW_HALF) + 1.0)
    for each in range(size):
        if ordered:
            order[count] = each
            count += 1 if sums[each] != 0 else 0
        elif sums[each] != 0:
            curvature = sums[each] & LOW_HALF
            key, place = ((sums[each] >> HALF) - mean * curvature) / (curvature + smoothing), count
            while place > 0 and keys[place - 1] > key:
                keys[place], order[place] = keys[place - 1], order[place - 1]
                place -= 1
            keys[place], order[place] = key, each
            count += 1
    return count


@kernel
def _find_split(
    histogram: Ints, axes: Ints, whole: Ints, real: Floats, left: Flags, l2: float, least_rows: float, scale: float,
    cuts: int, order: Ints, keys: Floats,
) -> None:  # fmt: skip
    """Find one node's best split, and flag the bins that go `left`. Empty bins go with the heavier side."""
    total = whole[TOTAL]
    residual, curvature = np.float64(total >> HALF), np.float64(total & LOW_HALF)
    least = l2 + curvature * least_rows / (whole[STOP] - whole[START])
    unsplit = best = residual * residual / (curvature + l2)
    best_place, best_end, best_turn = -1, 0, 0
    for place in range(len(axes)):
        sums, ordered, direction = histogram[place], axes[place, 2] != 0, axes[place, 3]
        count = _arrange(sums, axes[place, 1], ordered, total, SMOOTHING * scale, order, keys)
        for turn in range(2 if ordered and sums[0] != 0 else 1):  # On the second turn, missing numbers go right.
            stride = max(count // cuts, 1) if ordered else 1
            running, due = 0, turn + (sums[order[0]] & LOW_HALF) % stride  # Any arbitrary offset will do.
            for end in range(turn, count - 1):
                running += sums[order[end]]
                if end < due:
                    continue
                due += stride
                r1, c1 = np.float64(running >> HALF), np.float64(running & LOW_HALF) + l2
                r2, c2 = residual - r1, curvature + 2 * l2 - c1
                both = r1 * r1 * c2 + r2 * r2 * c1
                if both > best * c1 * c2 and min(c1, c2) >= least and direction * (r2 * c1 - r1 * c2) >= 0:
                    best, best_place, best_end, best_turn = both / (c1 * c2), place, end, turn
                    whole[LEFT_TOTAL] = running
    real[GAIN] = (best - unsplit) / scale
    if best_place < 0:
        return
    whole[PLACE] = best_place
    sums, size, ordered = histogram[best_place], axes[best_place, 1], axes[best_place, 2] != 0
    count = _arrange(sums, size, ordered, total, SMOOTHING * scale, order, keys)
    heavier = 2 * (whole[LEFT_TOTAL] & LOW_HALF) >= curvature
    middle = (order[best_end] + order[best_end + 1] - 1) // 2 if order[best_end] else 0
    for each in range(size):
        left[each] = each <= middle if ordered and each else heavier
    for place in range(count):
        left[order[place]] = best_turn <= place <= best_end


@kernel
def _sum_rows(by_row: Ints, columns: Ints, axes: Ints, rows: Ints, packed: Ints, histogram: Ints) -> None:
    for place in range(len(columns)):
        for each in range(axes[place, 1]):
            histogram[place, each] = 0
    for pair in range(len(rows) // 2):  # Two rows at a time, so that each column is looked up half as often.
        one, two = rows[2 * pair], rows[2 * pair + 1]
        first, second = packed[one], packed[two]
        for place in range(len(columns)):
            column = columns[place]
            histogram[place, by_row[one, column]] += first
            histogram[place, by_row[two, column]] += second
    if len(rows) % 2:
        for place in range(len(columns)):
            histogram[place, by_row[rows[-1], columns[place]]] += packed[rows[-1]]


@kernel
def _divide(bins: Ints, left: Flags, rows: Ints, spare: Ints) -> int:
    """Move the rows that go left to the front, keeping their order, and return how many they are."""
    lefts = rights = np.uint64(0)
    for place in range(len(rows)):
        row = rows[place]
        goes_left = np.uint64(left[bins[row]])
        rows[lefts] = spare[rights] = row
        lefts += goes_left
        rights += np.uint64(1) - goes_left
    for place in range(np.int64(rights)):
        rows[np.int64(lefts) + place] = spare[place]
    return np.int64(lefts)  # type: ignore[return-value]


@kernel(work=lambda by_row, by_axis, columns, axes, rows, *_: CALLS * 10 * len(rows) * len(columns))
def grow(
    by_row: Ints, by_axis: Ints, columns: Ints, axes: Ints, rows: Ints, packed: Ints, settings: Floats,
    histograms: Ints, whole: Ints, real: Floats, left: Flags, spare: Ints, order: Ints, keys: Floats,
    nodes: Ints, steps: Floats, runs: Ints,
) -> tuple[int, int]:  # fmt: skip
    """Grow a tree on `rows` and on the axes `columns`, into `nodes`, `steps` and `runs`. Return the sizes used.

    A row of `axes` describes the axis beside it in `columns`: its number, size, whether it is ordered, its direction.
    `settings` are the scale of `packed`, the L2 penalty, the fewest rows of a leaf, the least gain, the rate, and
    how many cuts of an ordered axis to try.
    The arguments from `histograms` to `keys` are scratch space. `routing` describes the result.
    """
    scale, l2, least_rows, least_gain = settings[0], settings[1] * settings[0], settings[2], settings[3]
    _sum_rows(by_row, columns, axes, rows, packed, histograms[0])
    whole[0, SLOT], whole[0, START], whole[0, STOP], whole[0, TOTAL] = 0, 0, len(rows), 0
    for each in range(axes[0, 1]):
        whole[0, TOTAL] += histograms[0, 0, each]
    real[0, LOWEST], real[0, HIGHEST] = -LONGEST_STEP, LONGEST_STEP
    count, examined = 1, 0
    while True:
        for node in range(examined, count):
            nodes[node, 0] = nodes[node, 1] = nodes[node, 2] = real[node, GAIN] = 0
            steps[node] = settings[4] * _step(whole[node, TOTAL], l2, real[node, LOWEST], real[node, HIGHEST])
            if count < len(nodes) and whole[node, STOP] - whole[node, START] >= 2 * least_rows:
                histogram = histograms[whole[node, SLOT]]
                _find_split(
                    histogram,
                    axes,
                    whole[node],
                    real[node],
                    left[node],
                    l2,
                    least_rows,
                    scale,
                    int(settings[5]),
                    order,
                    keys,
                )
        examined, parent = count, 0
        for node in range(count):
            if real[node, GAIN] > real[parent, GAIN]:
                parent = node
        if real[parent, GAIN] <= least_gain or count == len(nodes):
            break
        place, start, stop = whole[parent, PLACE], whole[parent, START], whole[parent, STOP]
        middle = start + _divide(by_axis[axes[place, 0]], left[parent], rows[start:stop], spare)
        one, two, count = count, count + 1, count + 2
        nodes[parent, 0], nodes[parent, 1], real[parent, GAIN] = axes[place, 0], one, 0
        whole[one, START], whole[one, STOP], whole[two, START], whole[two, STOP] = start, middle, middle, stop
        whole[one, TOTAL] = whole[parent, LEFT_TOTAL]
        whole[two, TOTAL] = whole[parent, TOTAL] - whole[parent, LEFT_TOTAL]
        lowest, highest = real[parent, LOWEST], real[parent, HIGHEST]
        real[one, LOWEST], real[one, HIGHEST], real[two, LOWEST], real[two, HIGHEST] = lowest, highest, lowest, highest
        if axes[place, 3]:  # No step below one child may pass a step below the other.
            between = (
                _step(whole[one, TOTAL], l2, lowest, highest) + _step(whole[two, TOTAL], l2, lowest, highest)
            ) / 2
            lower, higher = (one, two) if axes[place, 3] > 0 else (two, one)
            real[lower, HIGHEST] = real[higher, LOWEST] = between
        smaller, larger = (one, two) if middle - start <= stop - middle else (two, one)
        whole[smaller, SLOT], whole[larger, SLOT] = count // 2, whole[parent, SLOT]
        if count < len(nodes):
            part, rest = histograms[count // 2], histograms[whole[parent, SLOT]]
            _sum_rows(by_row, columns, axes, rows[whole[smaller, START] : whole[smaller, STOP]], packed, part)
            for place in range(len(axes)):
                for each in range(axes[place, 1]):
                    rest[place, each] -= part[place, each]
    return count, _write_runs(axes, whole, left, nodes[:count], runs)


@kernel
def _write_runs(axes: Ints, whole: Ints, left: Flags, nodes: Ints, runs: Ints) -> int:
    count = 0
    for node in range(len(nodes)):
        for each in range(axes[whole[node, PLACE], 1] if nodes[node, 1] else 0):
            if left[node, each]:
                if each == 0 or not left[node, each - 1]:
                    runs[count, 0] = each
                    nodes[node, 2] += 1
                    count += 1
                runs[count - 1, 1] = each
    return count
