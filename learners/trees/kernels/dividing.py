"""The kernels that send instances down branches.

The instances of a node are `rows[low:high]`, each with its entry of `weights`. Both arrays are free from `top` on.
"""

import math

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from .shape import LEAF, UNKNOWN, Inputs, spanned


@kernel
def branch_of(
    codes: Ints, numbers: Floats, starts: Ints, indices: Ints, row: int, question: int, threshold: float
) -> int:
    """The branch that a case takes, as `Inputs` defines it."""
    column = question - codes.shape[1]
    feature = column - numbers.shape[1]
    if column < 0:
        branch = int(codes[row, question] + 1 != threshold) if threshold else max(codes[row, question], UNKNOWN)
    elif feature < 0:
        branch = UNKNOWN if math.isnan(numbers[row, column]) else int(numbers[row, column] > threshold)
    else:
        at, left = starts[row], starts[row + 1] - starts[row]
        while left > 1:
            at += left >> 1 if indices[at + (left >> 1)] <= feature else 0
            left -= left >> 1
        branch = 0 if left and indices[at] == feature else 1
    return branch


@kernel(work=lambda inputs, questions, thresholds: 3 * len(questions))
def branches_taken(inputs: Inputs, questions: Ints, thresholds: Floats) -> Ints:
    """Return the branch that the first case takes at each of some splits."""
    codes, numbers, starts, indices = inputs
    branches = np.empty(len(questions), np.int64)
    for split in range(len(questions)):
        branches[split] = branch_of(codes, numbers, starts, indices, 0, questions[split], thresholds[split])
    return branches


@kernel
def spread(
    inputs: Inputs,
    question: int,
    threshold: float,
    arity: int,
    rows: Ints,
    weights: Floats,
    low: int,
    high: int,
    top: int,
) -> tuple[Ints, Floats, Ints]:
    """Group a node's instances by branch, keeping their order; branch `b` gets `bounds[b]:bounds[b + 1]`.

    An instance whose value is unknown goes down every branch, in proportion to the known weight there. Then the groups
    are put at `top`, and otherwise in the node's own place. The two arrays are returned, because they may have grown.
    """
    codes, numbers, starts, indices = inputs
    its_rows, its_weights = rows[low:high], weights[low:high]
    # These count the unknown values in place 0, and branch b in place b + 1.
    places, bounds, known = np.empty(high - low, np.uint32), np.zeros(arity + 1, np.int64), np.zeros(arity + 1)
    for i in range(len(its_rows)):
        places[i] = branch_of(codes, numbers, starts, indices, its_rows[i], question, threshold) - UNKNOWN
    for i in range(len(its_rows)):
        bounds[places[i]] += 1
        known[places[i]] += its_weights[i]
    ends, unknown, total = np.empty(arity + 1, np.uint32), bounds[0], 0.0
    bounds[0] = top
    for place in range(1, arity + 1):
        ends[place], total = bounds[place - 1], total + known[place]
        bounds[place] += bounds[place - 1] + (unknown if known[place] else 0)
    if bounds[arity] > len(rows):
        more_rows, more_weights = np.empty(2 * bounds[arity], np.uint32), np.empty(2 * bounds[arity])
        copy(rows[:top], weights[:top], more_rows, more_weights)
        rows, weights = more_rows, more_weights
    for i in range(len(its_rows)):
        if places[i]:
            end = ends[places[i]]
            rows[end], weights[end], ends[places[i]] = its_rows[i], its_weights[i], end + 1
            continue
        for place in range(1, arity + 1):
            if known[place]:
                end = ends[place]
                rows[end], weights[end], ends[place] = its_rows[i], its_weights[i] * (known[place] / total), end + 1
    if not unknown:
        copy(rows[top:], weights[top:], rows[low:high], weights[low:high])
        for place in range(arity + 1):
            bounds[place] += low - top
    return rows, weights, bounds


@kernel
def copy(rows: Ints, weights: Floats, to_rows: Ints, to_weights: Floats) -> None:
    """As many as both sides hold. An assignment to a slice would take seconds to compile."""
    for i in range(min(len(rows), len(to_rows))):
        to_rows[i], to_weights[i] = rows[i], weights[i]


@kernel(work=lambda inputs, arities, questions, thresholds, rows, weights, spans, top: 6 * spanned(spans))
def divide(
    inputs: Inputs,
    arities: Ints,
    questions: Ints,
    thresholds: Floats,
    rows: Ints,
    weights: Floats,
    spans: Ints,
    top: int,
) -> tuple[Ints, Floats, Ints, int]:
    """Spread each node that has a question. A child is a row of: its parent's place, its branch, low, high."""
    room = count = 0
    for node in range(len(spans)):
        if questions[node] != LEAF:
            room += min(arities[questions[node]], spans[node, 1] - spans[node, 0])
    children = np.empty((room, 4), np.int64)
    for node in range(len(spans)):
        question, low, high = questions[node], spans[node, 0], spans[node, 1]
        if question == LEAF:
            continue
        arity = arities[question]
        rows, weights, bounds = spread(inputs, question, thresholds[node], arity, rows, weights, low, high, top)
        top = max(top, bounds[arity])
        for branch in range(arity):
            if bounds[branch] < bounds[branch + 1]:
                children[count, 0], children[count, 1] = node, branch
                children[count, 2], children[count, 3] = bounds[branch], bounds[branch + 1]
                count += 1
    return rows, weights, children[:count], top


@kernel(work=lambda y, rows, weights, spans, room: spanned(spans))
def tally(y: Ints, rows: Ints, weights: Floats, spans: Ints, room: int) -> tuple[Ints, Ints, Floats]:
    """How many classes each node has, and all those classes with their weights. Instances are in order of class."""
    sizes, classes, counts = np.zeros(len(spans), np.int64), np.empty(room, np.int64), np.empty(room)
    at = -1
    for node in range(len(spans)):
        current = -1
        for i in range(spans[node, 0], spans[node, 1]):
            if y[rows[i]] != current:
                current = y[rows[i]]
                at += 1
                sizes[node] += 1
                classes[at], counts[at] = current, 0.0
            counts[at] += weights[i]
    return sizes, classes[: at + 1], counts[: at + 1]


@kernel(work=lambda parent, values: len(parent))
def subtree_sums(parent: Ints, values: Floats) -> Floats:
    """For each node, the sum of `values` over it and all below it."""
    sums = values.copy()
    for node in range(len(parent) - 1, 0, -1):
        sums[parent[node]] += sums[node]
    return sums
