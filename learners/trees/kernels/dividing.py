"""The kernels that send instances down branches. They allocate nothing, which shortens the time to compile them."""

import math
from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel
from .shape import LEAF, UNKNOWN, Inputs, spanned

FULL = -1
"""What a kernel returns when its arrays are too short. The caller runs it again with longer ones."""


class Pool(NamedTuple):
    """The instances of many nodes. A node has `rows[low:high]`, each with its entry of `weights`.

    Both arrays are free from some `top` on. The others are working space for `spread`.
    """

    rows: Ints
    weights: Floats
    places: Ints
    bounds: Ints
    ends: Ints
    known: Floats

    @classmethod
    def of(cls, rows: Ints, arities: Ints, room: int) -> Self:
        """Return a pool that begins with `rows`, at weight 1, and has `room` times their length."""
        widest = int(arities.max(initial=0)) + 1
        by_branch = np.empty(widest, np.int64), np.empty(widest, np.int64), np.empty(widest)
        return cls(np.tile(rows, room), np.ones(room * len(rows)), np.empty(len(rows), np.uint32), *by_branch)

    def doubled(self) -> Self:
        """Return the same instances with twice the room."""
        return self._replace(rows=np.tile(self.rows, 2), weights=np.tile(self.weights, 2))


@kernel(_nrt=False)
def branch_of(
    codes: Ints, numbers: Floats, starts: Ints, indices: Ints, row: int, question: int, threshold: float
) -> int:
    """Return the branch that a case takes, as `Inputs` defines it."""
    column = question - codes.shape[1]
    token = column - numbers.shape[1]
    if column < 0:
        branch = int(codes[row, question] + 1 != threshold) if threshold else max(codes[row, question], UNKNOWN)
    elif token < 0:
        branch = UNKNOWN if math.isnan(numbers[row, column]) else int(numbers[row, column] > threshold)
    else:  # A binary search among the case's tokens.
        at, left = starts[row], starts[row + 1] - starts[row]
        while left > 1:
            at += left >> 1 if indices[at + (left >> 1)] <= token else 0
            left -= left >> 1
        branch = 0 if left and indices[at] == token else 1
    return branch


@kernel(work=lambda inputs, questions, thresholds, branches: 3 * len(questions), _nrt=False)
def branches_taken(inputs: Inputs, questions: Ints, thresholds: Floats, branches: Ints) -> None:
    """Fill in the branch that the first case takes at each of some splits."""
    codes, numbers, starts, indices = inputs
    for split in range(len(questions)):
        branches[split] = branch_of(codes, numbers, starts, indices, 0, questions[split], thresholds[split])


@kernel(_nrt=False)
def spread(
    inputs: Inputs, pool: Pool, question: int, threshold: float, arity: int, low: int, high: int, top: int
) -> int:
    """Group a node's instances by branch, keeping their order; branch `b` gets `pool.bounds[b]:pool.bounds[b + 1]`.

    An instance whose value is unknown goes down every branch, in proportion to the known weight there. Then the groups
    are put at `top`, and otherwise in the node's own place. Returns the new top, or FULL.
    """
    codes, numbers, starts, indices = inputs
    rows, weights, places, bounds, ends, known = pool
    first, count = np.uint64(low), np.uint64(high - low)
    # These count the unknown values in place 0, and branch b in place b + 1.
    for place in range(arity + 1):
        bounds[place], known[place] = 0, 0.0
    for i in range(count):
        places[i] = branch_of(codes, numbers, starts, indices, rows[first + i], question, threshold) - UNKNOWN
    for i in range(count):
        bounds[places[i]] += 1
        known[places[i]] += weights[first + i]
    unknown, total = bounds[0], 0.0
    bounds[0] = top
    for place in range(1, arity + 1):
        ends[place], total = bounds[place - 1], total + known[place]
        bounds[place] += bounds[place - 1] + (unknown if known[place] else 0)
    if bounds[arity] > len(rows):
        return FULL
    for i in range(count):
        row, weight = rows[first + i], weights[first + i]
        if places[i]:
            end = np.uint64(ends[places[i]])
            rows[end], weights[end] = row, weight
            ends[places[i]] += 1
            continue
        for place in range(1, arity + 1):
            if known[place]:
                rows[ends[place]], weights[ends[place]] = row, weight * (known[place] / total)
                ends[place] += 1
    if unknown:
        return int(bounds[arity])
    for i in range(count):
        rows[first + i], weights[first + i] = rows[np.uint64(top) + i], weights[np.uint64(top) + i]
    for place in range(arity + 1):
        bounds[place] += low - top
    return top


@kernel(work=lambda inputs, pool, arities, questions, thresholds, spans, *_: 6 * spanned(spans), _nrt=False)
def divide(
    inputs: Inputs,
    pool: Pool,
    arities: Ints,
    questions: Ints,
    thresholds: Floats,
    spans: Ints,
    top: int,
    children: Ints,
) -> tuple[int, int]:
    """Spread each node that has a question. Returns the new top, or FULL, and the number of `children`.

    A child is a row of: its parent's place, its branch, low, high.
    """
    count = 0
    for node in range(len(spans)):
        question = questions[node]
        if question == LEAF:
            continue
        top = spread(inputs, pool, question, thresholds[node], arities[question], spans[node, 0], spans[node, 1], top)
        if top == FULL:
            break
        for branch in range(arities[question]):
            if pool.bounds[branch] < pool.bounds[branch + 1]:
                children[count, 0], children[count, 1] = node, branch
                children[count, 2], children[count, 3] = pool.bounds[branch], pool.bounds[branch + 1]
                count += 1
    return top, count


@kernel(work=lambda y, rows, weights, spans, *_: spanned(spans), _nrt=False)
def tally(y: Ints, rows: Ints, weights: Floats, spans: Ints, sizes: Ints, classes: Ints, counts: Floats) -> int:
    """Fill in how many classes each node has, and all those classes with their weights. Returns how many they are.

    A node's instances are in order of class.
    """
    at = -1
    for node in range(len(spans)):
        current, sizes[node] = -1, 0
        for i in range(spans[node, 0], spans[node, 1]):
            if y[rows[i]] != current:
                current = y[rows[i]]
                at += 1
                sizes[node] += 1
                classes[at], counts[at] = current, 0.0
            counts[at] += weights[i]
    return at + 1


def subtree_sums(parent: Ints, values: Floats) -> Floats:
    """Return, for each node, the sum of `values` over it and all below it."""
    sums = values.copy()
    _add_to_parents(parent, sums)
    return sums


@kernel(work=lambda parent, sums: len(parent), _nrt=False)
def _add_to_parents(parent: Ints, sums: Floats) -> None:
    for node in range(len(parent) - 1, 0, -1):
        sums[parent[node]] += sums[node]
