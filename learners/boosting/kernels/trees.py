"""Growing one regression tree on histograms, best leaf first, as LightGBM does (Ke et al. 2017).

For rows whose residuals sum to R and whose Hessians sum to H, a leaf's Newton step is R / (H + l2). A split's gain is
R² / (H + l2) summed over the two children, minus that of the parent.

A row's residual r and Hessian h are scaled, truncated to integers and *packed* into one int64, r·2³² + h. One addition
then sums both, the sum does not depend on the order of the rows, and a node's histogram is exactly its parent's minus
its sibling's.
"""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Flags, Floats, Ints
from ...support.jit import inlined, kernel
from . import CALLS_PER_TRAINING
from .prediction import AXIS, LEFT_CHILD, RUN_COUNT

HESSIAN_BITS = 32
HESSIAN_MASK = (1 << HESSIAN_BITS) - 1
NOMINAL_SMOOTHING = 2.0
"""Nominal values are ranked by their Newton step, shrunk towards the node's with this much Hessian."""
MAX_STEP = 4.0

AXIS_NUMBER, BIN_COUNT, IS_ORDERED, DIRECTION = range(4)
"""The columns of `axes`, which has a row for each axis that the tree may split on."""
HISTOGRAM, START, STOP, TOTAL, SPLIT_AXIS, LEFT_TOTAL = range(6)
"""The columns of `node_ints`: which histogram is the node's, its slice of the rows and their packed sum, and for its
best split, the row of `axes` and the packed sum of the left side."""
GAIN, LOWEST_STEP, HIGHEST_STEP = range(3)
"""The columns of `node_floats`: the gain of the node's best split, and the bounds that monotone axes put on steps."""


class GrowthSettings(NamedTuple):
    """The hyperparameters of one tree."""

    scale: float
    """What the residuals and Hessians were multiplied by before they were packed."""
    l2: float
    min_rows_in_leaf: int
    min_gain: float
    learning_rate: float
    cuts_per_split: int
    max_nodes: int


class GrowthBuffers(NamedTuple):
    """Space that is allocated once, and used for every tree. The last three receive the tree: see `prediction`."""

    histograms: Ints
    """Leaves, by axes, by bins: packed sums."""
    node_ints: Ints
    node_floats: Floats
    goes_left: Flags
    """Nodes by bins: the bins that the node's best split sends left."""
    spare_rows: Ints
    bin_order: Ints
    sort_keys: Floats
    nodes: Ints
    steps: Floats
    runs: Ints


@kernel(work=lambda train, *_: CALLS_PER_TRAINING * 2 * len(train), _nrt=False)
def sample_rows(
    train: Ints, residuals: Floats, hessians: Floats, uniform: Floats, row_share: float, small_gradient: float,
    scale: float, rows: Ints, packed: Ints,
) -> int:  # fmt: skip
    """Fill `rows` with a sample of `train`, and `packed` with their residuals and Hessians. Return the sample's size.

    A row is taken with the probability `row_share`, by its random number in `uniform`. One whose |residual| + Hessian
    is below `small_gradient` is taken less often, in proportion, and is weighted up so that sums stay unbiased.
    """
    count = 0
    for index in range(len(train)):
        row = train[index]
        residual, hessian = np.float64(residuals[row]), np.float64(hessians[row])
        probability = min((abs(residual) + hessian) / small_gradient + 1e-12, 1.0)
        weight = scale / probability
        rows[count] = row  # The next row overwrites it unless it is counted, which spares a branch.
        packed[row] = (np.int64(residual * weight) << HESSIAN_BITS) + np.int64(hessian * weight)
        count += 1 if np.float64(uniform[index]) < row_share * probability else 0
    return count


@kernel(
    work=lambda bins_by_row, bins, numbers, axes, rows, *_: CALLS_PER_TRAINING * 10 * len(rows) * len(axes), _nrt=False
)
def grow_tree(
    bins_by_row: Ints, bins: Ints, axis_numbers: Ints, axes: Ints, rows: Ints, packed: Ints, settings: GrowthSettings,
    buffers: GrowthBuffers,
) -> tuple[int, int]:  # fmt: skip
    """Grow a tree on `rows` into the buffers `nodes`, `steps` and `runs`. Return its numbers of nodes and of runs.

    `bins` is axes by rows, and `bins_by_row` is its transpose. `axis_numbers` repeats the first column of `axes` as
    unsigned integers, which index faster. `rows` is reordered, so that each node's rows are a slice of it.
    """
    histograms, ints, floats, goes_left, spare_rows, bin_order, sort_keys, nodes, steps, runs = buffers
    l2 = settings.l2 * settings.scale
    _fill_histogram(bins_by_row, axis_numbers, axes, rows, packed, histograms[0])
    ints[0, HISTOGRAM], ints[0, START], ints[0, STOP], ints[0, TOTAL] = 0, 0, len(rows), 0
    for each in range(axes[0, BIN_COUNT]):
        ints[0, TOTAL] += histograms[0, 0, each]
    floats[0, LOWEST_STEP], floats[0, HIGHEST_STEP] = -MAX_STEP, MAX_STEP
    node_count, first_new = 1, 0
    while True:
        for node in range(first_new, node_count):
            nodes[node, AXIS] = nodes[node, LEFT_CHILD] = nodes[node, RUN_COUNT] = 0
            floats[node, GAIN] = 0
            step = _newton_step(ints[node, TOTAL], l2, floats[node, LOWEST_STEP], floats[node, HIGHEST_STEP])
            steps[node] = settings.learning_rate * step
            row_count = ints[node, STOP] - ints[node, START]
            if node_count < settings.max_nodes and row_count >= 2 * settings.min_rows_in_leaf:
                histogram = histograms[ints[node, HISTOGRAM]]
                floats[node, GAIN] = _find_split(
                    histogram, axes, settings, ints[node], goes_left[node], bin_order, sort_keys
                )

        parent = 0
        for node in range(node_count):
            if floats[node, GAIN] > floats[parent, GAIN]:
                parent = node
        if floats[parent, GAIN] <= settings.min_gain or node_count == settings.max_nodes:
            break

        left, right = node_count, node_count + 1
        first_new, node_count = left, node_count + 2
        axis, start, stop = ints[parent, SPLIT_AXIS], ints[parent, START], ints[parent, STOP]
        middle = start + _partition(bins[axes[axis, AXIS_NUMBER]], goes_left[parent], rows[start:stop], spare_rows)
        nodes[parent, AXIS], nodes[parent, LEFT_CHILD] = axes[axis, AXIS_NUMBER], left
        floats[parent, GAIN] = 0
        ints[left, START], ints[left, STOP] = start, middle
        ints[right, START], ints[right, STOP] = middle, stop
        ints[left, TOTAL] = ints[parent, LEFT_TOTAL]
        ints[right, TOTAL] = ints[parent, TOTAL] - ints[parent, LEFT_TOTAL]
        _bound_children(ints, floats, parent, left, axes[axis, DIRECTION], l2)

        # Only the smaller child's rows are summed. The larger takes over the parent's histogram, less its sibling's.
        smaller, larger = (left, right) if middle - start <= stop - middle else (right, left)
        ints[smaller, HISTOGRAM], ints[larger, HISTOGRAM] = node_count // 2, ints[parent, HISTOGRAM]
        if node_count < settings.max_nodes:
            of_smaller, of_larger = histograms[ints[smaller, HISTOGRAM]], histograms[ints[larger, HISTOGRAM]]
            smaller_rows = rows[ints[smaller, START] : ints[smaller, STOP]]
            _fill_histogram(bins_by_row, axis_numbers, axes, smaller_rows, packed, of_smaller)
            for axis in range(len(axes)):
                for each in range(axes[axis, BIN_COUNT]):
                    of_larger[axis, each] -= of_smaller[axis, each]
    return node_count, _write_runs(axes, ints, goes_left, nodes[:node_count], runs)


@inlined
def _residual(packed: int) -> int:
    return packed >> HESSIAN_BITS


@inlined
def _hessian(packed: int) -> int:
    return packed & HESSIAN_MASK


@kernel
def _newton_step(total: int, l2: float, lowest: float, highest: float) -> float:
    return min(max(_residual(total) / (_hessian(total) + l2), lowest), highest)


@kernel
def _bound_children(ints: Ints, floats: Floats, parent: int, left: int, direction: int, l2: float) -> None:
    """Give two children their parent's bounds. On a monotone axis, the mean of their steps also divides them."""
    right, lowest, highest = left + 1, floats[parent, LOWEST_STEP], floats[parent, HIGHEST_STEP]
    floats[left, LOWEST_STEP] = floats[right, LOWEST_STEP] = lowest
    floats[left, HIGHEST_STEP] = floats[right, HIGHEST_STEP] = highest
    if direction:
        left_step = _newton_step(ints[left, TOTAL], l2, lowest, highest)
        right_step = _newton_step(ints[right, TOTAL], l2, lowest, highest)
        lower, higher = (left, right) if direction > 0 else (right, left)
        floats[lower, HIGHEST_STEP] = floats[higher, LOWEST_STEP] = (left_step + right_step) / 2


@kernel
def _fill_histogram(
    bins_by_row: Ints, axis_numbers: Ints, axes: Ints, rows: Ints, packed: Ints, histogram: Ints
) -> None:
    """Sum the packed residuals and Hessians of `rows` in each bin of each axis."""
    for axis in range(len(axis_numbers)):
        for each in range(axes[axis, BIN_COUNT]):
            histogram[axis, each] = 0
    for pair in range(len(rows) // 2):  # Two rows at a time, so that each axis is looked up half as often.
        first_row, second_row = rows[2 * pair], rows[2 * pair + 1]
        first, second = packed[first_row], packed[second_row]
        for axis in range(len(axis_numbers)):
            number = axis_numbers[axis]
            histogram[axis, bins_by_row[first_row, number]] += first
            histogram[axis, bins_by_row[second_row, number]] += second
    if len(rows) % 2:
        for axis in range(len(axis_numbers)):
            histogram[axis, bins_by_row[rows[-1], axis_numbers[axis]]] += packed[rows[-1]]


@kernel
def _order_bins(
    sums: Ints, bin_count: int, ordered: bool, total: int, smoothing: float, order: Ints, keys: Floats
) -> int:
    """Fill `order` with the bins that have rows, so that a split sends a prefix left. Return how many they are.

    An ordered axis keeps its order. Nominal bins are sorted by their smoothed Newton step (Fisher 1958).
    """
    count, node_step = 0, _residual(total) / (_hessian(total) + 1.0)
    for each in range(bin_count):
        if ordered:
            order[count] = each
            count += 1 if sums[each] != 0 else 0
        elif sums[each] != 0:
            hessian = _hessian(sums[each])
            key = (_residual(sums[each]) - node_step * hessian) / (hessian + smoothing)
            position = count
            while position > 0 and keys[position - 1] > key:  # An insertion sort.
                keys[position], order[position] = keys[position - 1], order[position - 1]
                position -= 1
            keys[position], order[position] = key, each
            count += 1
    return count


@kernel
def _find_split(
    histogram: Ints, axes: Ints, settings: GrowthSettings, node: Ints, goes_left: Flags, order: Ints, keys: Floats
) -> float:
    """Find the best split of one node, record it in `node` and `goes_left`, and return its gain; 0 if there is none."""
    total, l2, smoothing = node[TOTAL], settings.l2 * settings.scale, NOMINAL_SMOOTHING * settings.scale
    residual, hessian = np.float64(_residual(total)), np.float64(_hessian(total))
    # Histograms do not count rows. So a child needs the Hessian that the fewest rows allowed would have on average.
    min_hessian = l2 + hessian * settings.min_rows_in_leaf / (node[STOP] - node[START])
    unsplit = best = residual * residual / (hessian + l2)
    best_axis, best_first, best_last = -1, 0, 0
    for axis in range(len(axes)):
        sums, ordered, direction = histogram[axis], axes[axis, IS_ORDERED] != 0, axes[axis, DIRECTION]
        count = _order_bins(sums, axes[axis, BIN_COUNT], ordered, total, smoothing, order, keys)
        stride = max(count // settings.cuts_per_split, 1) if ordered else 1
        # order[first : last + 1] goes left. Missing numbers are in bin 0, so beginning at 1 tries them on the right.
        for first in range(2 if ordered and sums[0] != 0 else 1):
            next_cut = first + _hessian(sums[order[0]]) % stride  # The low bits of a sum serve as a random offset.
            left_total = 0
            for last in range(first, count - 1):
                left_total += sums[order[last]]
                if last < next_cut:
                    continue
                next_cut += stride
                left_r, left_h = np.float64(_residual(left_total)), np.float64(_hessian(left_total)) + l2
                right_r, right_h = residual - left_r, hessian + 2 * l2 - left_h
                # Scores and steps are compared times left_h · right_h, which spares a division for each cut.
                score = left_r * left_r * right_h + right_r * right_r * left_h
                if (
                    score > best * left_h * right_h
                    and min(left_h, right_h) >= min_hessian
                    and direction * (right_r * left_h - left_r * right_h) >= 0
                ):
                    best, best_axis, best_first, best_last = score / (left_h * right_h), axis, first, last
                    node[LEFT_TOTAL] = left_total
    if best_axis < 0:
        return 0.0

    node[SPLIT_AXIS] = best_axis
    bin_count, ordered = axes[best_axis, BIN_COUNT], axes[best_axis, IS_ORDERED] != 0
    count = _order_bins(histogram[best_axis], bin_count, ordered, total, smoothing, order, keys)
    # Empty bins in a range go with the nearer side, and other empty bins with the side that has more Hessian.
    left_is_heavier = 2 * _hessian(node[LEFT_TOTAL]) >= hessian
    last_left = (order[best_last] + order[best_last + 1] - 1) // 2 if order[best_last] else 0
    for each in range(bin_count):
        goes_left[each] = each <= last_left if ordered and each > 0 else left_is_heavier
    for position in range(count):
        goes_left[order[position]] = best_first <= position <= best_last
    return (best - unsplit) / settings.scale


@kernel
def _partition(bins: Ints, goes_left: Flags, rows: Ints, spare_rows: Ints) -> int:
    """Move the rows that go left to the front, keeping their order, and return how many they are."""
    left_count = right_count = np.uint64(0)
    for index in range(len(rows)):
        row = rows[index]
        is_left = np.uint64(goes_left[bins[row]])
        rows[left_count] = spare_rows[right_count] = row  # Writing both and counting one spares a branch.
        left_count += is_left
        right_count += np.uint64(1) - is_left
    for index in range(np.int64(right_count)):
        rows[np.int64(left_count) + index] = spare_rows[index]
    return np.int64(left_count)  # type: ignore[return-value]


@kernel
def _write_runs(axes: Ints, ints: Ints, goes_left: Flags, nodes: Ints, runs: Ints) -> int:
    """Write the bins that each inner node sends left as runs of neighbours, and return how many runs there are."""
    count = 0
    for node in range(len(nodes)):
        if nodes[node, LEFT_CHILD] == 0:
            continue
        for each in range(axes[ints[node, SPLIT_AXIS], BIN_COUNT]):
            if goes_left[node, each]:
                if each == 0 or not goes_left[node, each - 1]:
                    runs[count, 0] = each
                    nodes[node, RUN_COUNT] += 1
                    count += 1
                runs[count - 1, 1] = each
    return count
