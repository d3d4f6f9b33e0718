"""The one way in which every tree is grown. A learner supplies only the choice of a split."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints, Sparse
from .kernels.dividing import FULL, Pool, divide, tally
from .kernels.shape import LEAF, NO_PARENT, Frontier, Inputs, Shape, by_class, spanned, tallied

MOST_AT_ONCE = 500_000
"""Missing values multiply the instances at each level, so a level with more than this is grown half at a time."""

Chooser = Callable[[Frontier], tuple[Ints, Floats]]
"""Gives each node its question, or LEAF, and its threshold."""


class _Unsplit(NamedTuple):
    """Nodes that wait for a split, as `Frontier` describes them. The instance arrays are free from `top` on."""

    nodes: Ints
    spans: Ints
    asked: Ints
    top: int

    def part(self, which: slice) -> "_Unsplit":
        return _Unsplit(self.nodes[which], self.spans[which], self.asked[which], self.top)


def grow(inputs: Inputs, y: Ints, arities: Ints, choose: Chooser) -> Shape:
    """Split nodes, level by level, until each is pure or `choose` declines. `arities` counts branches by question."""
    pool = Pool.of(by_class(y), arities, room=2)
    added, splits, count = [], [], 0
    waiting: list[_Unsplit] = []

    def add_nodes(parents: Ints, branches: Ints, spans: Ints, asked: Ints, top: int) -> None:
        nonlocal count
        sizes, tallies = _tallies(y, pool, spans)
        added.append((parents, branches, sizes, tallies))
        if len(mixed := np.flatnonzero(sizes > 1)):
            waiting.append(_Unsplit(count + mixed, spans[mixed], asked[mixed], top))
        count += len(sizes)

    add_nodes(np.array([NO_PARENT]), np.array([0]), np.array([[0, len(y)]]), np.array([LEAF]), len(y))
    while waiting:
        nodes, spans, asked, top = level = waiting.pop()
        if len(nodes) > 1 and spanned(spans) > MOST_AT_ONCE:
            half = len(nodes) // 2
            waiting += [level.part(slice(half)), level.part(slice(half, None))]
            continue
        questions, thresholds = choose(Frontier(y, pool.rows, pool.weights, spans, asked))
        splits.append((nodes, questions, thresholds))
        pool, children, top = _divided(inputs, pool, arities, questions, thresholds, level)
        places, branches, child_spans = children[:, 0], children[:, 1], children[:, 2:].copy()
        add_nodes(nodes[places], branches, child_spans, questions[places], top)

    parent, branch, sizes, tallies = map(np.concatenate, zip(*added, strict=True))
    question, threshold = np.full(count, LEAF), np.zeros(count)
    for nodes, questions, thresholds in splits:
        question[nodes], threshold[nodes] = questions, thresholds
    return Shape(parent, branch, question, threshold, Sparse.sized(sizes, parent).starts, tallies)


def _tallies(y: Ints, pool: Pool, spans: Ints) -> tuple[Ints, np.ndarray]:
    """Return how many classes each of some nodes has, and all those classes with their weights."""
    last_classes = y[pool.rows[spans[:, 1] - 1]]
    most = int(np.minimum(spans[:, 1] - spans[:, 0], last_classes + 1).sum())
    sizes, classes, counts = np.empty(len(spans), np.int64), np.empty(most, np.int64), np.empty(most)
    found = tally(y, pool.rows, pool.weights, spans, sizes, classes, counts)
    return sizes, tallied(classes[:found], counts[:found])


def _divided(
    inputs: Inputs, pool: Pool, arities: Ints, questions: Ints, thresholds: Floats, level: _Unsplit
) -> tuple[Pool, Ints, int]:
    """Split some nodes. Returns the pool, which may have grown, the children as `divide` gives them, and the top."""
    asking = questions != LEAF
    most = np.minimum(arities[questions[asking]], np.diff(level.spans[asking]).ravel()).sum()
    children = np.empty((most, 4), np.int64)
    while True:
        top, count = divide(inputs, pool, arities, questions, thresholds, level.spans, level.top, children)
        if top != FULL:
            return pool, children[:count], int(top)
        pool = pool.doubled()
