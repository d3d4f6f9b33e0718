"""The kernels that choose a C4.5 split.

With f(x) = x·log2(x), a group of weight n has n·entropy = f(n) − Σ_C f(n_C). So only classes that occur cost anything.
"""

from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from .cuts import TINY, CutSpace, best_cut, n_log_n
from .shape import LEAF, Frontier, Inputs

NEARLY_AVERAGE = 1e-3
GAIN, SPLIT, CUT = range(3)


class GainTables(NamedTuple):
    """What `best_ratios` knows of the training data, and its working space."""

    cells: Ints
    """Nominal column `j` counts its missing value in cell `cells[j]` and its values after it. The tokens follow."""
    ranks: Ints
    """For each numeric column, each row's place among its values, or -1."""
    averaged: Ints
    """For each question, whether its gain counts toward the average."""
    logs: Floats
    """x·log2(x) for each whole x."""
    merits: Floats
    """For each question, its GAIN, SPLIT and CUT at the node in hand."""
    candidates: Ints
    sums: Floats
    """Rows for each cell's weight in the class at hand; its weight; Σ_C f(n_C) within it; and what taking it out does
    to the node's Σ_C f(n_C). All are zero between nodes."""
    fresh: Ints
    """The tokens' cells that the class at hand has."""
    seen: Ints
    """Those that the node has."""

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
            merits=np.empty((questions, 3)),
            candidates=np.empty(questions, np.int64),
            sums=np.zeros((4, width)),
            fresh=np.empty(width, np.int64),
            seen=np.empty(width, np.int64),
        )


def _ratio_work(frontier: Frontier, inputs: Inputs, tables: GainTables, *_: object) -> int:
    an_instance, a_node = inputs.row_width() + 12 * len(tables.ranks), 4 * int(tables.cells[-1])
    return frontier.instances() * an_instance + len(frontier.spans) * a_node


@kernel(work=_ratio_work, _nrt=False)
def best_ratios(
    frontier: Frontier, inputs: Inputs, tables: GainTables, space: CutSpace, least: float,
    questions: Ints, thresholds: Floats,
) -> None:  # fmt: skip
    """Give each node the split with the best gain ratio among those with at least the average gain.

    A node with no split that gives two branches `least` weight keeps its question, which must be LEAF.
    """
    weights, spans = frontier.weights, frontier.spans
    _, ranks, averaged, logs, merits, candidates, _, _, _ = tables
    nominal, numeric = inputs.codes.shape[1], len(ranks)
    for node in range(len(spans)):
        low, high, total = spans[node, 0], spans[node, 1], 0.0
        for i in range(low, high):
            total += weights[i]
        if total < 2 * least - TINY:
            continue
        count = _discrete_gains(frontier, node, total, inputs, tables, least)
        for column in range(numeric):
            gain, split, below, above = best_cut(frontier, node, total, ranks[column], space, logs, least)
            if gain > TINY:
                under, over = inputs.numbers[below, column], inputs.numbers[above, column]
                middle, question = under / 2 + over / 2, nominal + column
                merits[question, GAIN], merits[question, SPLIT] = gain, split
                merits[question, CUT] = middle if under <= middle < over else under
                candidates[count] = question
                count += 1
        gains, voters = 0.0, 0
        for place in range(count):
            question = candidates[place]
            if averaged[question]:
                gains, voters = gains + merits[question, GAIN], voters + 1
        enough, best = max(gains / max(voters, 1) - NEARLY_AVERAGE, TINY), 0.0
        for place in range(count):
            question = candidates[place]
            if merits[question, GAIN] >= enough:
                best = max(best, merits[question, GAIN] / merits[question, SPLIT])
        for place in range(count):
            question = candidates[place]
            gain = merits[question, GAIN]
            first = questions[node] == LEAF or question < questions[node]
            if first and gain >= enough and gain / merits[question, SPLIT] > best - TINY:
                questions[node] = question
                thresholds[node] = merits[question, CUT] if 0 <= question - nominal < numeric else 0.0


@kernel(_nrt=False)
def _discrete_gains(
    frontier: Frontier, node: int, total: float, inputs: Inputs, tables: GainTables, least: float
) -> int:
    """List the columns and tokens that give two branches `least` weight, with their merits; return how many."""
    y, rows, weights, spans, _ = frontier
    codes, numbers, starts, indices = inputs
    cells, _, _, logs, merits, candidates, sums, fresh, seen = tables
    low, high, nominal, valued = spans[node, 0], spans[node, 1], codes.shape[1], cells[codes.shape[1]]
    run, size, inside, outside = sums[0], sums[1], sums[2], sums[3]
    in_class, whole, fresh_count, seen_count = 0.0, 0.0, 0, 0
    for i in range(low, high):
        row, weight = rows[i], weights[i]
        in_class += weight
        for column in range(nominal):
            run[np.uint64(cells[column] + 1 + codes[row, column])] += weight
        for at in range(starts[row], starts[row + 1]):
            cell = valued + indices[at]
            if not run[cell] and weight:
                fresh[fresh_count] = cell
                fresh_count += 1
            run[cell] += weight
        if i + 1 < high and y[rows[i + 1]] == y[row]:
            continue
        all_in = n_log_n(logs, in_class)
        for k in range(valued + fresh_count):
            cell = k if k < valued else fresh[k - valued]
            if run[cell]:
                if k >= valued and not size[cell]:
                    seen[seen_count] = cell
                    seen_count += 1
                size[cell] += run[cell]
                inside[cell] += n_log_n(logs, run[cell])
                outside[cell] += n_log_n(logs, in_class - run[cell]) - all_in
                run[cell] = 0.0
        in_class, whole, fresh_count = 0.0, whole + all_in, 0

    count, everything = 0, n_log_n(logs, total)
    for column in range(nominal):
        missing, branches, within, large = cells[column], 0.0, 0.0, 0
        for cell in range(missing + 1, cells[column + 1]):
            branches += n_log_n(logs, size[cell])
            within += inside[cell]
            large += int(size[cell] > least - TINY)
        if large >= 2:
            before = n_log_n(logs, total - size[missing]) - whole - outside[missing]
            merits[column, GAIN] = (before - branches + within) / total
            merits[column, SPLIT] = (everything - branches - n_log_n(logs, size[missing])) / total
            candidates[count] = column
            count += 1
    for cell in range(valued):
        size[cell] = inside[cell] = outside[cell] = 0.0
    for place in range(seen_count):
        cell = seen[place]
        if min(size[cell], total - size[cell]) > least - TINY:
            question = nominal + numbers.shape[1] + cell - valued
            split = everything - n_log_n(logs, size[cell]) - n_log_n(logs, total - size[cell])
            merits[question, GAIN] = (split + inside[cell] + outside[cell]) / total
            merits[question, SPLIT] = split / total
            candidates[count] = question
            count += 1
        size[cell] = inside[cell] = outside[cell] = 0.0
    return count
