"""Growing a tree, level by level. A learner supplies only the choice of a split.

The kernels at the end choose the splits of BS-tree, BD-tree and IGTree; those of C4.5 are in `gain_ratio`. The kernels
that move instances allocate nothing, which shortens the time to compile them.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Floats, Ints, Sparse
from ...support.jit import kernel
from .arrays import LEAF, NO_PARENT, UNKNOWN, Frontier, Inputs, TreeArrays, by_class, total_length

MOST_AT_ONCE = 500_000
"""Missing values multiply the instances at each level, so a level with more than this is grown half at a time."""

SplitChooser = Callable[[Frontier], tuple[Ints, Floats]]
"""Gives each node its question, or LEAF, and its threshold."""
FULL = -1
"""What a kernel returns when its arrays are too short. The caller runs it again with longer ones."""


class InstancePool(NamedTuple):
    """The instances of many nodes. A node has `rows[low:high]`, each with its entry of `weights`.

    Both arrays are free from some `top` on. The others are working space for `partition`.
    """

    rows: Ints
    weights: Floats
    places: Ints
    bounds: Ints
    ends: Ints
    known: Floats

    @classmethod
    def of(cls, rows: Ints, arities: Ints, room: int, weights: Floats | None = None) -> Self:
        """Return a pool that begins with `rows`, at their `weights` or else at 1, and has `room` times their length."""
        widest = int(arities.max(initial=0)) + 1
        by_branch = np.empty(widest, np.int64), np.empty(widest, np.int64), np.empty(widest)
        pooled = np.ones(room * len(rows)) if weights is None else np.tile(weights[rows], room)
        return cls(np.tile(rows, room), pooled, np.empty(len(rows), np.uint32), *by_branch)

    def doubled(self) -> Self:
        """Return the same instances with twice the room."""
        return self._replace(rows=np.tile(self.rows, 2), weights=np.tile(self.weights, 2))


class _Level(NamedTuple):
    """Nodes that wait for a split, as `Frontier` describes them. The instance arrays are free from `top` on."""

    nodes: Ints
    spans: Ints
    asked: Ints
    top: int

    def part(self, which: slice) -> "_Level":
        return _Level(self.nodes[which], self.spans[which], self.asked[which], self.top)


def grow_tree(
    inputs: Inputs, y: Ints, arities: Ints, choose: SplitChooser, weights: Floats | None = None
) -> TreeArrays:
    """Split nodes, level by level, until each is pure or `choose` declines. `arities` counts branches by question."""
    pool = InstancePool.of(by_class(y), arities, room=2, weights=weights)
    added, splits, count = [], [], 0
    waiting: list[_Level] = []

    def add_nodes(parents: Ints, branches: Ints, spans: Ints, asked: Ints, top: int) -> None:
        nonlocal count
        sizes, classes, counts = _class_counts(y, pool, spans)
        added.append((parents, branches, sizes, classes, counts))
        if len(impure := np.flatnonzero(sizes > 1)):
            waiting.append(_Level(count + impure, spans[impure], asked[impure], top))
        count += len(sizes)

    add_nodes(np.array([NO_PARENT]), np.array([0]), np.array([[0, len(y)]]), np.array([LEAF]), len(y))
    while waiting:
        nodes, spans, asked, top = level = waiting.pop()
        if len(nodes) > 1 and total_length(spans) > MOST_AT_ONCE:
            half = len(nodes) // 2
            waiting += [level.part(slice(half)), level.part(slice(half, None))]
            continue
        questions, thresholds = choose(Frontier(y, pool.rows, pool.weights, spans, asked))
        splits.append((nodes, questions, thresholds))
        pool, children, top = _split_level(inputs, pool, arities, questions, thresholds, level)
        places, branches, child_spans = children[:, 0], children[:, 1], children[:, 2:].copy()
        add_nodes(nodes[places], branches, child_spans, questions[places], top)

    parent, branch, sizes, classes, counts = map(np.concatenate, zip(*added, strict=True))
    question, threshold = np.full(count, LEAF), np.zeros(count)
    for nodes, questions, thresholds in splits:
        question[nodes], threshold[nodes] = questions, thresholds
    return TreeArrays.of(
        parent=parent,
        branch=branch,
        question=question,
        threshold=threshold,
        classes=Sparse.sized(sizes, classes),
        counts=counts,
    )


def _class_counts(y: Ints, pool: InstancePool, spans: Ints) -> tuple[Ints, Ints, Floats]:
    """Return how many classes each of some nodes has, and all those classes with their weights."""
    last_classes = y[pool.rows[spans[:, 1] - 1]]
    most = int(np.minimum(spans[:, 1] - spans[:, 0], last_classes + 1).sum())
    sizes, classes, counts = np.empty(len(spans), np.int64), np.empty(most, np.int64), np.empty(most)
    found = count_classes(y, pool.rows, pool.weights, spans, sizes, classes, counts)
    return sizes, classes[:found], counts[:found]


def _split_level(
    inputs: Inputs, pool: InstancePool, arities: Ints, questions: Ints, thresholds: Floats, level: _Level
) -> tuple[InstancePool, Ints, int]:
    """Split some nodes. Returns the pool, which may have grown, the children (see `partition_nodes`), and the top."""
    asking = questions != LEAF
    most = np.minimum(arities[questions[asking]], np.diff(level.spans[asking]).ravel()).sum()
    children = np.empty((most, 4), np.int64)
    while True:
        top, count = partition_nodes(inputs, pool, arities, questions, thresholds, level.spans, level.top, children)
        if top != FULL:
            return pool, children[:count], int(top)
        pool = pool.doubled()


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
def partition(
    inputs: Inputs, pool: InstancePool, question: int, threshold: float, arity: int, low: int, high: int, top: int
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


@kernel(work=lambda inputs, pool, arities, questions, thresholds, spans, *_: 6 * total_length(spans), _nrt=False)
def partition_nodes(
    inputs: Inputs,
    pool: InstancePool,
    arities: Ints,
    questions: Ints,
    thresholds: Floats,
    spans: Ints,
    top: int,
    children: Ints,
) -> tuple[int, int]:
    """Partition each node that has a question. Returns the new top, or FULL, and the number of `children`.

    A child is a row of: its parent's place, its branch, low, high.
    """
    count = 0
    for node in range(len(spans)):
        question = questions[node]
        if question == LEAF:
            continue
        top = partition(
            inputs, pool, question, thresholds[node], arities[question], spans[node, 0], spans[node, 1], top
        )
        if top == FULL:
            break
        for branch in range(arities[question]):
            if pool.bounds[branch] < pool.bounds[branch + 1]:
                children[count, 0], children[count, 1] = node, branch
                children[count, 2], children[count, 3] = pool.bounds[branch], pool.bounds[branch + 1]
                count += 1
    return top, count


@kernel(work=lambda y, rows, weights, spans, *_: total_length(spans), _nrt=False)
def count_classes(y: Ints, rows: Ints, weights: Floats, spans: Ints, sizes: Ints, classes: Ints, counts: Floats) -> int:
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


def _features_visited(frontier: Frontier, starts: Ints, indices: Ints, *_: object) -> int:
    return 2 * frontier.instances() * (1 + len(indices) // len(frontier.y))


@kernel(work=_features_visited)
def best_binary_features(frontier: Frontier, starts: Ints, indices: Ints, priorities: Ints, dynamic: bool) -> Ints:
    """Choose for each node among the binary features that divide it: by `priorities`, or if `dynamic`, by w_f.

    As Σ_C p = 1, w_f = 1 − (4/c)·(1 − Σ_C p²): it rises with Σ_C n_C² / n², which is exact, so that ties are ties.
    """
    y, rows, _, spans, _ = frontier
    questions = np.full(len(spans), LEAF)
    class_size, size, squares = (
        np.zeros(len(priorities), np.int64),
        np.zeros_like(priorities),
        np.zeros_like(priorities),
    )
    in_class, in_node = np.empty(len(priorities) + 1, np.int64), np.empty(len(priorities) + 1, np.int64)
    for node in range(len(spans)):
        low, high, in_class_count, in_node_count = spans[node, 0], spans[node, 1], 0, 0
        for i in range(low, high):
            row = rows[i]
            for at in range(starts[row], starts[row + 1]):
                feature = np.uint32(indices[np.uint64(at)])
                in_class[np.uint64(in_class_count)] = feature
                in_class_count += int(
                    class_size[feature] == 0
                )  # Not an `if`, which the processor would often guess wrong.
                class_size[feature] += 1
            if i + 1 == high or (dynamic and y[rows[i + 1]] != y[row]):
                for f in in_class[:in_class_count]:
                    in_node[in_node_count] = f
                    in_node_count += int(size[f] == 0)
                    size[f], squares[f], class_size[f] = size[f] + class_size[f], squares[f] + class_size[f] ** 2, 0
                in_class_count = 0
        best, most = LEAF, -1.0
        for f in in_node[:in_node_count]:
            score = squares[f] / size[f] ** 2 if dynamic else priorities[f]
            if size[f] < high - low and (score > most or (score == most and (size[f], best) > (size[best], f))):
                best, most = f, score
        questions[node] = best
        for f in in_node[:in_node_count]:
            size[f] = squares[f] = 0
    return questions


@kernel(work=_features_visited)
def next_levels(frontier: Frontier, starts: Ints, indices: Ints, ranks: Ints, floors: Ints, limits: Ints) -> Ints:
    """Return each IGTree node's level: the first from its floor whose token its instances have, up to its limit."""
    _, rows, _, spans, _ = frontier
    levels = limits.copy()
    for node in range(len(spans)):
        floor, level = floors[node], levels[node]
        for i in range(spans[node, 0], spans[node, 1]):
            if level == floor:
                break
            for at in range(starts[rows[i]], starts[rows[i] + 1]):
                rank = ranks[indices[at]]
                level = min(level, rank if rank >= floor else level)
        levels[node] = level
    return levels
