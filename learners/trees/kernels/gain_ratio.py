"""The kernels that choose a C4.5 split, and the best threshold of a numeric column.

With f(x) = x·log2(x), a group of weight n has n·entropy = f(n) − Σ_C f(n_C). So only classes that occur cost anything.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from .arrays import LEAF, Frontier, Inputs

TOLERANCE = 1e-6
"""Weights, gains and ratios that are closer than this are equal."""
LOW_HALF = 0xFFFFFFFF
AVERAGE_TOLERANCE = 1e-3
GAIN, SPLIT_INFO, CUT = range(3)


class CutWorkspace(NamedTuple):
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
    frontier: Frontier, node: int, total: float, ranks: Ints, space: CutWorkspace, logs: Floats, min_cases: float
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

    totals, left, terms, known, within = by_class[0], by_class[1], by_class[2], 0.0, 0.0
    for c in range(classes):
        totals[c] = left[c] = 0.0
    for entry in range(count):
        totals[y[examples[entry]]] += merged[entry]
    for c in range(classes):
        terms[c] = n_log_n(logs, totals[c])
        known, within = known + totals[c], within + terms[c]
    before = n_log_n(logs, known) - within
    min_cases = max(min_cases, min(0.1 * known / classes, 25.0))
    below, best, best_below, best_at, cuts = 0.0, 0.0, 0.0, 0, 0
    for at in range(count - 1):
        entry = keys[at] & LOW_HALF
        c = y[examples[entry]]
        left[c] += merged[entry]
        below += merged[entry]
        candidate = keys[at] >> 32 != keys[at + 1] >> 32 and min(below, known - below) > min_cases - TOLERANCE
        cuts += int(candidate)
        following = keys[at + 1] & LOW_HALF
        if y[examples[following]] == c:
            # The gain is convex along a run of one class, so a cut between two candidates there is not the best.
            inner = cuts > 1 and known - below - merged[following] > min_cases - TOLERANCE
            if not candidate or (
                inner and keys[at - 1] >> 32 != keys[at] >> 32 and keys[at + 1] >> 32 != keys[at + 2] >> 32
            ):
                continue
        term = n_log_n(logs, left[c]) + n_log_n(logs, totals[c] - left[c])
        within, terms[c] = within + term - terms[c], term
        if candidate:
            gain = (before - n_log_n(logs, below) - n_log_n(logs, known - below) + within) / total
            if gain > best + TOLERANCE:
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


class GainTables(NamedTuple):
    """What `choose_splits` knows of the training data, and its working space."""

    cells: Ints
    """Nominal column `j` counts its missing value in cell `cells[j]` and its values after it. The tokens follow."""
    ranks: Ints
    """For each numeric column, each row's place among its values, or -1."""
    averaged: Ints
    """For each question, whether its gain counts toward the average."""
    logs: Floats
    """x·log2(x) for each whole x."""
    split_scores: Floats
    """For each question, its GAIN, SPLIT_INFO and CUT at the current node."""
    candidates: Ints
    sums: Floats
    """Four rows with an entry for each cell: its weight in the current class; its whole weight; Σ_C f(n_C) within it;
    and how the node's Σ_C f(n_C) changes if the cell is taken out. All are zero between nodes."""
    class_cells: Ints
    """The tokens' cells that the current class has."""
    node_cells: Ints
    """The tokens' cells that the node has."""

    @classmethod
    def of(cls, nominal_arities: Ints, ranks: Ints, averaged: Ints) -> Self:
        cells, questions = np.append(0, np.cumsum(nominal_arities + 1)), len(averaged)
        width = int(cells[-1]) + questions - len(nominal_arities) - len(ranks)
        whole = np.arange(ranks.shape[1] + 2.0)
        return cls(
            cells=cells,
            ranks=ranks,
            averaged=averaged,
            logs=whole * np.log2(np.maximum(whole, 1)),
            split_scores=np.empty((questions, 3)),
            candidates=np.empty(questions, np.int64),
            sums=np.zeros((4, width)),
            class_cells=np.empty(width, np.int64),
            node_cells=np.empty(width, np.int64),
        )


def _ratio_work(frontier: Frontier, inputs: Inputs, tables: GainTables, *_: object) -> int:
    an_instance, a_node = inputs.row_width() + 12 * len(tables.ranks), 4 * int(tables.cells[-1])
    return frontier.instances() * an_instance + len(frontier.spans) * a_node


@kernel(work=_ratio_work, _nrt=False)
def choose_splits(
    frontier: Frontier, inputs: Inputs, tables: GainTables, space: CutWorkspace, min_cases: float,
    questions: Ints, thresholds: Floats,
) -> None:  # fmt: skip
    """Give each node the split with the best gain ratio among those with at least the average gain.

    A node with no split that gives two branches `min_cases` keeps its question, which must be LEAF.
    """
    weights, spans = frontier.weights, frontier.spans
    _, ranks, averaged, logs, split_scores, candidates, _, _, _ = tables
    nominal, numeric = inputs.codes.shape[1], len(ranks)
    for node in range(len(spans)):
        low, high, total = spans[node, 0], spans[node, 1], 0.0
        for i in range(low, high):
            total += weights[i]
        if total < 2 * min_cases - TOLERANCE:
            continue
        count = _discrete_gains(frontier, node, total, inputs, tables, min_cases)
        for column in range(numeric):
            gain, split, below, above = best_cut(frontier, node, total, ranks[column], space, logs, min_cases)
            if gain > TOLERANCE:
                under, over = inputs.numbers[below, column], inputs.numbers[above, column]
                middle, question = under / 2 + over / 2, nominal + column
                split_scores[question, GAIN], split_scores[question, SPLIT_INFO] = gain, split
                split_scores[question, CUT] = middle if under <= middle < over else under
                candidates[count] = question
                count += 1
        gains, averaged_count = 0.0, 0
        for place in range(count):
            question = candidates[place]
            if averaged[question]:
                gains, averaged_count = gains + split_scores[question, GAIN], averaged_count + 1
        min_gain, best = max(gains / max(averaged_count, 1) - AVERAGE_TOLERANCE, TOLERANCE), 0.0
        for place in range(count):
            question = candidates[place]
            if split_scores[question, GAIN] >= min_gain:
                best = max(best, split_scores[question, GAIN] / split_scores[question, SPLIT_INFO])
        for place in range(count):
            question = candidates[place]
            gain = split_scores[question, GAIN]
            first = questions[node] == LEAF or question < questions[node]
            if first and gain >= min_gain and gain / split_scores[question, SPLIT_INFO] > best - TOLERANCE:
                questions[node] = question
                thresholds[node] = split_scores[question, CUT] if 0 <= question - nominal < numeric else 0.0


@kernel(_nrt=False)
def _discrete_gains(
    frontier: Frontier, node: int, total: float, inputs: Inputs, tables: GainTables, min_cases: float
) -> int:
    """List the columns and tokens that give two branches `min_cases`, with their scores; return how many."""
    y, rows, weights, spans, _ = frontier
    codes, numbers, starts, indices = inputs
    cells, _, _, logs, split_scores, candidates, sums, class_cells, node_cells = tables
    low, high, nominal, value_cells = spans[node, 0], spans[node, 1], codes.shape[1], cells[codes.shape[1]]
    run, size, inside, outside = sums[0], sums[1], sums[2], sums[3]
    in_class, whole, class_cell_count, node_cell_count = 0.0, 0.0, 0, 0
    for i in range(low, high):
        row, weight = rows[i], weights[i]
        in_class += weight
        for column in range(nominal):
            run[np.uint64(cells[column] + 1 + codes[row, column])] += weight
        for at in range(starts[row], starts[row + 1]):
            cell = value_cells + indices[at]
            if not run[cell] and weight:
                class_cells[class_cell_count] = cell
                class_cell_count += 1
            run[cell] += weight
        if i + 1 < high and y[rows[i + 1]] == y[row]:
            continue
        class_term = n_log_n(logs, in_class)
        for k in range(value_cells + class_cell_count):
            cell = k if k < value_cells else class_cells[k - value_cells]
            if run[cell]:
                if k >= value_cells and not size[cell]:
                    node_cells[node_cell_count] = cell
                    node_cell_count += 1
                size[cell] += run[cell]
                inside[cell] += n_log_n(logs, run[cell])
                outside[cell] += n_log_n(logs, in_class - run[cell]) - class_term
                run[cell] = 0.0
        in_class, whole, class_cell_count = 0.0, whole + class_term, 0

    count, node_term = 0, n_log_n(logs, total)
    for column in range(nominal):
        missing, branches, within, large = cells[column], 0.0, 0.0, 0
        for cell in range(missing + 1, cells[column + 1]):
            branches += n_log_n(logs, size[cell])
            within += inside[cell]
            large += int(size[cell] > min_cases - TOLERANCE)
        if large >= 2:
            before = n_log_n(logs, total - size[missing]) - whole - outside[missing]
            split_scores[column, GAIN] = (before - branches + within) / total
            split_scores[column, SPLIT_INFO] = (node_term - branches - n_log_n(logs, size[missing])) / total
            candidates[count] = column
            count += 1
    for cell in range(value_cells):
        size[cell] = inside[cell] = outside[cell] = 0.0
    for place in range(node_cell_count):
        cell = node_cells[place]
        if min(size[cell], total - size[cell]) > min_cases - TOLERANCE:
            question = nominal + numbers.shape[1] + cell - value_cells
            split = node_term - n_log_n(logs, size[cell]) - n_log_n(logs, total - size[cell])
            split_scores[question, GAIN] = (split + inside[cell] + outside[cell]) / total
            split_scores[question, SPLIT_INFO] = split / total
            candidates[count] = question
            count += 1
        size[cell] = inside[cell] = outside[cell] = 0.0
    return count
