"""The kernels that choose a C4.5 split.

With f(x) = x·log2(x), a group of weight n has n·entropy = f(n) − Σ_C f(n_C). So only classes that occur cost anything.
"""

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from .cuts import TINY, best_cut, f
from .shape import LEAF, Frontier, Inputs

NEARLY_AVERAGE = 1e-3
GAIN, SPLIT, CUT = range(3)


def _ratio_work(frontier: Frontier, inputs: Inputs, cells: Ints, ranks: Ints, *_: object) -> int:
    return frontier.instances() * (inputs.row_width() + 12 * len(ranks)) + 4 * len(frontier.spans) * int(cells[-1])


@kernel(work=_ratio_work)
def best_ratios(
    frontier: Frontier,
    inputs: Inputs,
    cells: Ints,
    ranks: Ints,
    averaged: Ints,
    logs: Floats,
    classes: int,
    least: float,
) -> tuple[Ints, Floats]:
    """For each node, the best gain ratio among the splits with at least the average gain of the `averaged` ones.

    Nominal column `j` counts its missing value in cell `cells[j]` and its values after it; the binary features follow.
    `ranks` has, for each numeric column, each row's place among its values, or -1.
    """
    y, rows, weights, spans, _ = frontier
    nominal, numeric = inputs.codes.shape[1], len(ranks)
    questions, thresholds = np.full(len(spans), LEAF), np.zeros(len(spans))
    merits, candidates = np.empty((len(averaged), 3)), np.empty(len(averaged), np.int64)
    sums = np.zeros((4, cells[nominal] + len(averaged) - nominal - numeric))
    latest = np.zeros(ranks.shape[1] * (numeric > 0), np.uint32)
    for node in range(len(spans)):
        low, high, total = spans[node, 0], spans[node, 1], 0.0
        for i in range(low, high):
            total += weights[i]
        if total < 2 * least - TINY:
            continue
        count = discrete_gains(y, rows, weights, low, high, total, inputs, cells, logs, least, sums, merits, candidates)
        for column in range(numeric):
            gain, split, below, above = best_cut(frontier, node, total, ranks[column], latest, logs, classes, least)
            if gain > TINY:
                under, over = inputs.numbers[below, column], inputs.numbers[above, column]
                middle, question = under / 2 + over / 2, nominal + column
                merits[question, GAIN], merits[question, SPLIT] = gain, split
                merits[question, CUT] = middle if under <= middle < over else under
                candidates[count] = question
                count += 1
        gains, voters = 0.0, 0
        for question in candidates[:count]:
            if averaged[question]:
                gains, voters = gains + merits[question, GAIN], voters + 1
        enough, best = max(gains / max(voters, 1) - NEARLY_AVERAGE, TINY), 0.0
        for question in candidates[:count]:
            if merits[question, GAIN] >= enough:
                best = max(best, merits[question, GAIN] / merits[question, SPLIT])
        for question in candidates[:count]:
            gain = merits[question, GAIN]
            first = questions[node] == LEAF or question < questions[node]
            if first and gain >= enough and gain / merits[question, SPLIT] > best - TINY:
                questions[node] = question
                thresholds[node] = merits[question, CUT] if 0 <= question - nominal < numeric else 0.0
    return questions, thresholds


@kernel
def discrete_gains(
    y: Ints, rows: Ints, weights: Floats, low: int, high: int, total: float,
    inputs: Inputs, cells: Ints, logs: Floats, least: float, sums: Floats, merits: Floats, candidates: Ints,
) -> int:  # fmt: skip
    """List the nominal columns and binary features that give two branches `least` weight, and fill in their merits.

    For each cell, `sums` gathers: its weight in the class at hand; its weight; Σ_C f(n_C) within it; and what taking
    it out does to the node's Σ_C f(n_C). It is left as it came, all zero.
    """
    codes, numbers, starts, indices = inputs
    nominal, valued = codes.shape[1], cells[codes.shape[1]]
    run, size, inside, outside = sums[0], sums[1], sums[2], sums[3]
    fresh, seen = np.empty(len(run), np.int64), np.empty(len(run), np.int64)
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
        all_in = f(logs, in_class)
        for k in range(valued + fresh_count):
            cell = k if k < valued else fresh[k - valued]
            if run[cell]:
                if k >= valued and not size[cell]:
                    seen[seen_count] = cell
                    seen_count += 1
                size[cell] += run[cell]
                inside[cell] += f(logs, run[cell])
                outside[cell] += f(logs, in_class - run[cell]) - all_in
                run[cell] = 0.0
        in_class, whole, fresh_count = 0.0, whole + all_in, 0

    count, everything = 0, f(logs, total)
    for column in range(nominal):
        missing, branches, within, large = cells[column], 0.0, 0.0, 0
        for cell in range(missing + 1, cells[column + 1]):
            branches += f(logs, size[cell])
            within += inside[cell]
            large += size[cell] > least - TINY
        if large >= 2:
            before = f(logs, total - size[missing]) - whole - outside[missing]
            merits[column, GAIN] = (before - branches + within) / total
            merits[column, SPLIT] = (everything - branches - f(logs, size[missing])) / total
            candidates[count] = column
            count += 1
    for cell in range(valued):
        size[cell] = inside[cell] = outside[cell] = 0.0
    for cell in seen[:seen_count]:
        if min(size[cell], total - size[cell]) > least - TINY:
            question = nominal + numbers.shape[1] + cell - valued
            split = everything - f(logs, size[cell]) - f(logs, total - size[cell])
            merits[question, GAIN] = (split + inside[cell] + outside[cell]) / total
            merits[question, SPLIT] = split / total
            candidates[count] = question
            count += 1
        size[cell] = inside[cell] = outside[cell] = 0.0
    return count
