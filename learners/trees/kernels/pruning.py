"""C4.5's pessimistic pruning, with subtree raising."""

import math
from statistics import NormalDist

import numpy as np

from ...support.arrays import Floats, Ints, Sparse
from ...support.jit import kernel
from .dividing import spread
from .shape import LEAF, NO_PARENT, Inputs, Shape, by_class, tallied

SLACK = 0.1
"""The simpler tree is kept unless it is estimated to make this many errors more."""
ENTERING = -1


def deviate(confidence: float) -> float:
    """The z that a normal variable exceeds with probability `confidence`."""
    return NormalDist().inv_cdf(1 - confidence)


@kernel
def pessimistic_errors(total: float, errors: float, confidence: float, z: float) -> float:
    """The upper confidence limit of the errors among `total` cases, where `z` is `deviate(confidence)`.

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
    flawless: float = total * (1 - confidence ** (1 / total))
    return errors + flawless + errors * (limit - 1 - flawless)


def prune(shape: Shape, inputs: Inputs, y: Ints, arities: Ints, confidence: float) -> Shape:
    """From the leaves up, replace a subtree by a leaf or by its largest branch, where that is estimated no worse."""
    # Raising can fill a branch that was empty, so here every branch has a slot: `first[slot] + branch`.
    widths = np.where(shape.question == LEAF, 0, arities[shape.question])
    firsts = 1 + np.cumsum(widths) - widths
    slots = firsts[shape.parent] + shape.branch
    slots[0], size = 0, 1 + int(widths.sum())
    question, threshold, first = np.full(size, LEAF), np.zeros(size), np.zeros(size, np.int64)
    question[slots], threshold[slots], first[slots] = shape.question, shape.threshold, firsts
    place, counts = np.zeros(size, np.int64), np.zeros((len(slots) + 1, y.max() + 1))
    tree = question, threshold, first, place
    counts = _prune(
        tree, counts, inputs, arities, y, by_class(y), inputs.has_unknowns(), confidence, deviate(confidence)
    )
    kept, parent, branch = _reachable(question, first, place, arities)
    nodes, classes = np.nonzero(counts := counts[place[kept]])
    starts = Sparse.sized(np.bincount(nodes), classes).starts
    return Shape(parent, branch, question[kept], threshold[kept], starts, tallied(classes, counts[nodes, classes]))


Slots = tuple[Ints, Floats, Ints, Ints]
"""For each slot: its question, threshold, first child, and row of class counts. Empty slots share row 0."""


@kernel
def _as_leaf(counts: Floats, y: Ints, rows: Ints, weights: Floats, low: int, high: int) -> tuple[float, float]:
    """Add instances to `counts`, and give its total and its errors."""
    its_weights = weights[low:high]
    for i, row in enumerate(rows[low:high]):
        counts[np.uint32(y[row])] += its_weights[i]
    total = most = 0.0
    for count in counts:
        total, most = total + count, max(most, count)
    return total, total - most


@kernel(work=lambda tree, counts, inputs, arities, y, *_: 12 * len(y) * math.log2(len(counts)))
def _prune(
    tree: Slots, counts: Floats, inputs: Inputs, arities: Ints, y: Ints, rows: Ints,
    fractions: bool, confidence: float, z: float,
) -> Floats:  # fmt: skip
    """Prune the slots in place, and return their class counts."""
    question, threshold, first, place = tree
    weights: Floats = np.ones(len(rows))
    estimates, used = np.zeros(len(question)), 1
    # A visit is: the node, its span, the top of the rows, and when it is left, its largest branch with its span.
    visits = [(0, 0, len(rows), len(rows), ENTERING, 0, 0)]
    while visits:
        node, low, high, top, largest, its_low, its_high = visits.pop()
        if largest == ENTERING:
            if not place[node]:
                counts = counts if used < len(counts) else _enlarged(counts)
                place[node], used = used, used + 1
            for c in range(counts.shape[1]):
                counts[place[node], c] = 0.0
            total, errors = _as_leaf(counts[place[node]], y, rows, weights, low, high)
            estimates[node] = pessimistic_errors(total, errors, confidence, z)
            if question[node] == LEAF:
                continue
            arity = arities[question[node]]
            rows, weights, bounds = spread(
                inputs, question[node], threshold[node], arity, rows, weights, low, high, top
            )
            top, leaving, heaviest = max(top, bounds[arity]), len(visits), -1.0
            visits.append((node, low, high, top, ENTERING, 0, 0))
            for branch in range(arity):
                start, stop, weight = bounds[branch], bounds[branch + 1], 0.0
                for i in range(start, stop):
                    weight += weights[i]
                if start < stop:
                    visits.append((first[node] + branch, start, stop, top, ENTERING, 0, 0))
                if weight > heaviest + 1e-6:
                    visits[leaving], heaviest = (node, low, high, top, first[node] + branch, start, stop), weight
            continue
        as_leaf = raised = estimates[node]
        as_tree = 0.0
        for branch in range(arities[question[node]]):
            as_tree += estimates[first[node] + branch]
        if question[largest] != LEAF:
            end = high
            if not fractions:  # The branch's own instances stay where they are, so only the others need to go down.
                for i in range(high - its_high):
                    rows[its_low + i], rows[its_high + i] = rows[its_high + i], rows[its_low + i]
                end -= its_high - its_low
            span = largest, low, end, top
            rows, weights, change = _lowered(
                tree, counts, inputs, arities, y, rows, weights, span, estimates, fractions, confidence, z
            )
            raised = estimates[largest] + change
        if as_leaf <= min(as_tree, raised) + SLACK:
            question[node] = LEAF
        elif raised <= as_tree + SLACK:
            question[node], threshold[node], first[node] = question[largest], threshold[largest], first[largest]
            visits.append((node, low, high, top, ENTERING, 0, 0))
        else:
            estimates[node] = as_tree
    return counts


@kernel
def _enlarged(counts: Floats) -> Floats:
    more = np.zeros((len(counts) * 3 // 2, counts.shape[1]))
    for row in range(len(counts)):
        for c in range(counts.shape[1]):
            more[row, c] = counts[row, c]
    return more


@kernel
def _lowered(
    tree: Slots, counts: Floats, inputs: Inputs, arities: Ints, y: Ints, rows: Ints, weights: Floats,
    span: tuple[int, int, int, int], estimates: Floats, afresh: bool, confidence: float, z: float,
) -> tuple[Ints, Floats, float]:  # fmt: skip
    """How a subtree's estimate changes if instances join those at its leaves, or with `afresh`, replace them."""
    question, threshold, first, place = tree
    visits, joined, change = [span], np.empty(counts.shape[1]), 0.0
    while visits:
        node, low, high, top = visits.pop()
        if question[node] == LEAF:
            for c in range(len(joined)):
                joined[c] = 0.0 if afresh else counts[place[node], c]
            total, errors = _as_leaf(joined, y, rows, weights, low, high)
            change += pessimistic_errors(total, errors, confidence, z) - estimates[node]
            continue
        arity = arities[question[node]]
        rows, weights, bounds = spread(inputs, question[node], threshold[node], arity, rows, weights, low, high, top)
        for branch in range(arity):
            if bounds[branch] < bounds[branch + 1]:
                visits.append((first[node] + branch, bounds[branch], bounds[branch + 1], max(top, bounds[arity])))
    return rows, weights, change


@kernel(work=lambda question, *_: len(question))
def _reachable(question: Ints, first: Ints, place: Ints, arities: Ints) -> tuple[Ints, Ints, Ints]:
    """The slots that the root reaches and that hold instances, with each one's parent among them and its branch."""
    found = np.zeros((3, len(question)), np.int64)
    found[1, 0], count, at = NO_PARENT, 1, 0
    while at < count:
        slot = found[0, at]
        for branch in range(0 if question[slot] == LEAF else arities[question[slot]]):
            if place[first[slot] + branch]:
                found[0, count], found[1, count], found[2, count] = first[slot] + branch, at, branch
                count += 1
        at += 1
    return found[0, :count], found[1, :count], found[2, :count]
