"""C4.5's pessimistic pruning, with subtree raising."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints, Sparse
from ...support.jit import kernel
from .arrays import LEAF, NO_PARENT, Inputs, TreeArrays, by_class
from .growing import FULL, InstancePool, partition

SLACK = 0.1
"""The simpler tree is kept unless it is estimated to make this many errors more."""
ROOM_WITH_UNKNOWNS = 8
"""Instances with missing values are copied to every branch, so the pool starts at this many times their number."""
FIRST_VISIT = -1
NODE, LOW, HIGH, TOP, LARGEST, LARGEST_LOW, LARGEST_HIGH = range(7)
"""The fields of a visit: a slot, its instances, the top of the pool, and its largest branch with that one's instances.

A slot is visited on the way down, when LARGEST is FIRST_VISIT, and again after its subtrees are pruned.
"""


def z_score(confidence: float) -> float:
    """Return the z that a normal variable exceeds with probability `confidence`."""
    return NormalDist().inv_cdf(1 - confidence)


@kernel(_nrt=False)
def pessimistic_errors(total: float, errors: float, confidence: float, z: float) -> float:
    """Return the upper confidence limit of the errors among `total` cases, where `z` is `z_score(confidence)`.

    It is exact for no errors, Wilson's limit with a continuity correction from one error, and linear in between.
    """
    if total <= 0:
        return 0.0
    whole = max(errors, 1.0)
    limit = max(total, whole)
    if whole + 0.5 < total:
        rate = (whole + 0.5) / total
        margin = z * math.sqrt(rate * (1 - rate) / total + z * z / (4 * total * total))
        limit = total * (rate + z * z / (2 * total) + margin) / (1 + z * z / total)
    if errors >= 1:
        return limit
    limit_without_errors: float = total * (1 - confidence ** (1 / total))
    return errors + limit_without_errors + errors * (limit - 1 - limit_without_errors)


class Slots(NamedTuple):
    """A tree while it is pruned. Raising can fill a branch that was empty, so every branch has a slot."""

    question: Ints
    threshold: Floats
    first: Ints
    """The slot of branch 0."""
    place: Ints
    """Its row of `counts`. Empty slots share row 0."""
    counts: Floats
    """Rows of weights by class. Row 1 is working space."""
    estimates: Floats
    """The pessimistic errors of its subtree."""
    visits: Ints
    """A stack, with room for each slot twice."""


class PruningTask(NamedTuple):
    """What stays the same while a tree is pruned."""

    inputs: Inputs
    y: Ints
    arities: Ints
    has_unknowns: bool
    confidence: float
    z: float


def prune(tree: TreeArrays, inputs: Inputs, y: Ints, weights: Floats, arities: Ints, confidence: float) -> TreeArrays:
    """From the leaves up, replace a subtree by a leaf or by its largest branch, where that is estimated no worse."""
    task = PruningTask(inputs, y, arities, inputs.has_unknowns(), confidence, z_score(confidence))
    room = ROOM_WITH_UNKNOWNS if task.has_unknowns else 2
    while True:
        slots = _slots(tree, arities, rows=room * len(tree.parent) + 2, classes=int(y.max()) + 1)
        if _prune(slots, task, InstancePool.of(by_class(y), arities, room, weights)) != FULL:
            return _pruned_tree(slots, arities)
        room *= 2


def _slots(tree: TreeArrays, arities: Ints, rows: int, classes: int) -> Slots:
    widths = np.where(tree.question == LEAF, 0, arities[tree.question])
    firsts = 1 + np.cumsum(widths) - widths
    of_node, size = np.append(0, firsts[tree.parent[1:]] + tree.branch[1:]), 1 + int(widths.sum())
    question, threshold, first = np.full(size, LEAF), np.zeros(size), np.zeros(size, np.int64)
    question[of_node], threshold[of_node], first[of_node] = tree.question, tree.threshold, firsts
    counts, visits = np.zeros((min(rows, size + 2), classes)), np.empty((2 * size, 7), np.int64)
    return Slots(question, threshold, first, np.zeros(size, np.int64), counts, np.zeros(size), visits)


def _pruned_tree(slots: Slots, arities: Ints) -> TreeArrays:
    """Return the tree of the slots that the root reaches and that hold instances."""
    kept, parents, branches = [0], [NO_PARENT], [0]
    for number, slot in enumerate(kept):
        if (question := slots.question.item(slot)) != LEAF:
            first = slots.first.item(slot)
            filled = slots.place[first : first + arities.item(question)].nonzero()[0].tolist()
            kept += [first + branch for branch in filled]
            parents += [number] * len(filled)
            branches += filled
    counts = slots.counts[slots.place[kept]]
    nodes, classes = np.nonzero(counts)
    return TreeArrays.of(
        parent=np.array(parents),
        branch=np.array(branches),
        question=slots.question[kept],
        threshold=slots.threshold[kept],
        classes=Sparse.sized(np.bincount(nodes), classes),
        counts=counts[nodes, classes],
    )


@kernel(work=lambda slots, task, pool: 12 * len(task.y) * math.log2(len(slots.counts)), _nrt=False)
def _prune(slots: Slots, task: PruningTask, pool: InstancePool) -> int:
    """Prune the slots in place, depth first. Returns FULL if the pool or the counts are too short."""
    question, threshold, first, place, counts, estimates, visits = slots
    used, instances = 2, len(task.y)
    zero: Any = np.int64(0)  # A literal would have each callee compiled a second time.
    waiting = _push(visits, zero, zero, zero, instances, instances)
    while waiting:
        waiting -= 1
        node, low, high, top = visits[waiting, NODE], visits[waiting, LOW], visits[waiting, HIGH], visits[waiting, TOP]
        largest = visits[waiting, LARGEST]
        if largest == FIRST_VISIT:
            if not place[node]:
                if used == len(counts):
                    return FULL
                place[node], used = used, used + 1
            estimates[node] = _as_leaf(counts, place[node], zero, task, pool, low, high)
            if question[node] == LEAF:
                continue
            arity = task.arities[question[node]]
            top = partition(task.inputs, pool, question[node], threshold[node], arity, low, high, top)
            if top == FULL:
                return FULL
            leaving, heaviest = waiting, -1.0
            waiting = _push(visits, waiting, node, low, high, top)
            for branch in range(arity):
                start, stop, weight = pool.bounds[branch], pool.bounds[branch + 1], 0.0
                for i in range(start, stop):
                    weight += pool.weights[i]
                if start < stop:
                    waiting = _push(visits, waiting, first[node] + branch, start, stop, top)
                if weight > heaviest + 1e-6:
                    visits[leaving, LARGEST], heaviest = first[node] + branch, weight
                    visits[leaving, LARGEST_LOW], visits[leaving, LARGEST_HIGH] = start, stop
            continue
        as_leaf = raised = estimates[node]
        as_tree = 0.0
        for branch in range(task.arities[question[node]]):
            as_tree += estimates[first[node] + branch]
        if question[largest] != LEAF:
            raised = estimates[largest] + _change_if_raised(slots, task, pool, waiting)
            if math.isnan(raised):
                return FULL
        if as_leaf <= min(as_tree, raised) + SLACK:
            question[node] = LEAF
        elif raised <= as_tree + SLACK:
            question[node], threshold[node], first[node] = question[largest], threshold[largest], first[largest]
            waiting = _push(visits, waiting, node, low, high, top)
        else:
            estimates[node] = as_tree
    return used


@kernel(_nrt=False)
def _change_if_raised(slots: Slots, task: PruningTask, pool: InstancePool, visit: int) -> float:
    """Return how the estimate of a visit's largest branch changes if it gets all of the visit's instances.

    It is NaN if the pool is full. The stack is free from that visit on.
    """
    question, threshold, first, place, counts, estimates, visits = slots
    rows, weights, low, high = pool.rows, pool.weights, visits[visit, LOW], visits[visit, HIGH]
    if not task.has_unknowns:  # The branch's own instances stay where they are, so only the others need to go down.
        its_low, its_high = visits[visit, LARGEST_LOW], visits[visit, LARGEST_HIGH]
        for i in range(high - its_high):
            rows[its_low + i], rows[its_high + i] = rows[its_high + i], rows[its_low + i]
            weights[its_low + i], weights[its_high + i] = weights[its_high + i], weights[its_low + i]
        high -= its_high - its_low
    waiting, change = _push(visits, visit, visits[visit, LARGEST], low, high, visits[visit, TOP]), 0.0
    while waiting > visit:
        waiting -= 1
        node, low, high, top = visits[waiting, NODE], visits[waiting, LOW], visits[waiting, HIGH], visits[waiting, TOP]
        if question[node] == LEAF:
            before = 0 if task.has_unknowns else place[node]
            change += _as_leaf(counts, np.int64(1), before, task, pool, low, high) - estimates[node]
            continue
        arity = task.arities[question[node]]
        top = partition(task.inputs, pool, question[node], threshold[node], arity, low, high, top)
        if top == FULL:
            return math.nan
        for branch in range(arity):
            if pool.bounds[branch] < pool.bounds[branch + 1]:
                waiting = _push(
                    visits, waiting, first[node] + branch, pool.bounds[branch], pool.bounds[branch + 1], top
                )
    return change


@kernel(_nrt=False)
def _push(visits: Ints, waiting: int, node: int, low: int, high: int, top: int) -> int:
    """Put the first visit to a slot on the stack, and return the stack's new height."""
    visits[waiting, NODE], visits[waiting, LOW], visits[waiting, HIGH] = node, low, high
    visits[waiting, TOP], visits[waiting, LARGEST] = top, FIRST_VISIT
    return waiting + 1


@kernel(_nrt=False)
def _as_leaf(
    counts: Floats, row: int | np.int64, before: int, task: PruningTask, pool: InstancePool, low: int, high: int
) -> float:
    """Fill a row of `counts` with the row `before` plus some instances, and return its pessimistic errors."""
    for c in range(counts.shape[1]):
        counts[row, c] = counts[before, c]
    for i in range(np.uint64(low), np.uint64(high)):
        counts[np.uint64(row), np.uint32(task.y[pool.rows[i]])] += pool.weights[i]
    total = most = 0.0
    for c in range(counts.shape[1]):
        total, most = total + counts[row, c], max(most, counts[row, c])
    return pessimistic_errors(total, total - most, task.confidence, task.z)
