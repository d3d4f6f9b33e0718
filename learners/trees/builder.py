"""The one way in which every tree is grown. A learner supplies only the choice of a split."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints, Sparse
from .shape import LEAF, NOWHERE, Inputs, Shape, tallied

MOST_AT_ONCE = 500_000
"""Missing values multiply the instances at each level, so a level with more than this is grown half at a time."""


class Frontier(NamedTuple):
    """Nodes of several classes. Node `n` has the instances `rows[spans[n, 0]:spans[n, 1]]`, in order of class."""

    y: Ints
    rows: Ints
    weights: Floats
    spans: Ints
    asked: Ints
    """The question of each node's parent."""


Chooser = Callable[[Frontier], tuple[Ints, Floats]]
"""Gives each node its question, or LEAF, and its threshold."""


def grow(inputs: Inputs, y: Ints, arities: Ints, choose: Chooser) -> Shape:
    """Split nodes, level by level, until each is pure or `choose` declines. `arities` counts branches by question."""
    from .kernels.dividing import divide, tally

    rows, classes = by_class(y), int(y.max()) + 1
    weights: Floats = np.ones(len(y))
    grown, splits, count = [], [], 0
    waiting: list[tuple[Ints, Ints, Ints, int]] = []

    def add(parents: Ints, branches: Ints, spans: Ints, asked: Ints, top: int) -> None:
        nonlocal count
        room = int(np.minimum(spans[:, 1] - spans[:, 0], classes).sum())
        sizes, present, counts = tally(y, rows, weights, spans, room)
        grown.append((parents, branches, sizes, tallied(present, counts)))
        if len(mixed := np.flatnonzero(sizes > 1)):
            waiting.append((count + mixed, spans[mixed], asked[mixed], top))
        count += len(sizes)

    add(np.array([NOWHERE]), np.array([0]), np.array([[0, len(y)]]), np.array([LEAF]), len(y))
    while waiting:
        nodes, spans, asked, top = waiting.pop()
        if len(nodes) > 1 and (spans[:, 1] - spans[:, 0]).sum() > MOST_AT_ONCE:
            halves = slice(len(nodes) // 2), slice(len(nodes) // 2, None)
            waiting += [(nodes[half], spans[half], asked[half], top) for half in halves]
            continue
        questions, thresholds = choose(Frontier(y, rows, weights, spans, asked))
        splits.append((nodes, questions, thresholds))
        rows, weights, children, top = divide(inputs, arities, questions, thresholds, rows, weights, spans, top)
        add(nodes[children[:, 0]], children[:, 1], children[:, 2:].copy(), questions[children[:, 0]], top)

    parent, branch, sizes, tallies = map(np.concatenate, zip(*grown, strict=True))
    question, threshold = np.full(count, LEAF), np.zeros(count)
    for nodes, questions, thresholds in splits:
        question[nodes], threshold[nodes] = questions, thresholds
    return Shape(parent, branch, question, threshold, Sparse.sized(sizes, parent).starts, tallies)


def by_class(y: Ints) -> Ints:
    """All rows, class by class. They are unsigned, which spares a kernel the test for a negative index."""
    narrow = y.astype(np.min_scalar_type(y.max()))  # numpy sorts narrow integers by radix.
    return np.argsort(narrow, kind="stable").astype(np.uint32)
