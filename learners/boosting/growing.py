"""Boosting trees that may split on any axis."""

from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints
from .axes import MOST_BINS
from .engine import FoldFit, Objective, derivatives, descend
from .forest import Tree
from .kernels.growing import grow, sample_rows
from .kernels.routing import add_tree

FEWEST_COLUMNS, MOST_COLUMNS = 4, 128
"""Bounds on how many axes one tree is offered."""
FULL_WEIGHT = 0.5
"""A row whose gradient is below this share of the mean is sampled less often."""
ROUNDS_A_LEAF = 4
PADDING = 8
"""It keeps the histograms of different axes from sharing the same few lines of the processor's cache."""


class Growth(NamedTuple):
    """How trees are grown."""

    rounds: int
    rate: float
    leaves: int
    first_leaves: int
    """The first trees have so many leaves, and later ones more, up to `leaves`. A noisy table stops before that."""
    l2: float
    least_rows: float
    least_gain: float
    row_share: float
    column_share: float
    cuts: int
    """About how many cuts of an ordered axis each node tries. A random few make a smoother model than all would."""


class TreeFit(FoldFit):
    """Each round adds one tree for each output."""

    def __init__(self, objective: Objective, number: int, growth: Growth, by_row: Ints) -> None:
        super().__init__(objective, number, objective.start)
        self.growth, self.by_row = growth, by_row
        self.trees: list[Tree] = []
        self.rounds, self.best_trees, self.totals = 0, 0, objective.start.copy()
        rows, axes = by_row.shape
        nodes = 2 * growth.leaves - 1
        self.offered = min(max(round(growth.column_share * axes), FEWEST_COLUMNS), MOST_COLUMNS, axes)
        self.axes = [
            np.column_stack([np.arange(axes), objective.sizes, objective.ordered, directions])
            for directions in objective.directions
        ]
        self.train = self.fold.train.astype(np.uint32)
        self.noise = self.random.random(2 * rows, np.float32)
        self.rows, self.packed, self.leaves = (
            np.empty(rows, np.uint32),
            np.empty(rows, np.int64),
            np.empty(rows, np.uint8),
        )
        self.scratch: tuple[Any, ...] = (
            np.empty((growth.leaves, self.offered, MOST_BINS + PADDING), np.int64),
            np.empty((nodes, 6), np.int64),
            np.empty((nodes, 3)),
            np.empty((nodes, MOST_BINS), np.bool_),
            np.empty(rows, np.uint32),
            np.empty(MOST_BINS + 1, np.int64),
            np.empty(MOST_BINS),
        )
        self.grown: tuple[Any, ...] = (
            np.empty((nodes, 3), np.uint16),
            np.empty(nodes, np.float32),
            np.empty((growth.leaves * MOST_BINS // 2, 2), np.uint8),
        )

    def scores(self) -> Floats:
        return self.totals.copy()

    def step(self) -> None:
        residuals, curvatures = derivatives(self.totals, self.objective.targets)
        growth, (count, axes) = self.growth, self.by_row.shape
        leaves = growth.first_leaves + self.rounds // ROUNDS_A_LEAF
        arrays = *self.scratch, self.grown[0][: 2 * leaves - 1], *self.grown[1:]
        self.rounds += 1
        masses = (np.abs(residuals).sum(axis=1) + curvatures.sum(axis=1)).tolist()
        offers = np.sort(self.random.random((len(masses), axes)).argsort(axis=1)[:, : self.offered]).astype(np.uint32)
        shifts = self.random.integers(count, size=len(masses)).tolist()
        for output, mass in enumerate(masses):
            full = FULL_WEIGHT * (mass + 1e-6) / count
            scale = 2.0**30 / (mass + 1e-6)  # A sample's mass is at most 1.5 times `mass`, so its sums fit 31 bits.
            sampling = self.noise[shifts[output] :], growth.row_share, full, scale
            taken = sample_rows(self.train, residuals[output], curvatures[output], *sampling, self.rows, self.packed)
            settings = np.array([scale, growth.l2, growth.least_rows, growth.least_gain, growth.rate, growth.cuts])
            offer = offers[output], self.axes[output][offers[output]]
            sample = self.rows[:taken], self.packed
            sizes = grow(self.by_row, self.objective.bins, *offer, *sample, settings, *arrays)
            self._add(output, *sizes)

    def _add(self, output: int, node_count: int, run_count: int) -> None:
        if node_count == 1:
            return
        nodes, steps, runs = self.grown
        support = np.zeros(node_count, np.uint32)
        tree = Tree(output, nodes[:node_count].copy(), runs[:run_count].copy(), steps[:node_count].copy(), support)
        add_tree(tree.nodes, tree.runs, tree.steps, self.objective.bins, self.leaves, self.totals[output], support)
        self.trees.append(tree)

    def mark_best(self) -> None:
        super().mark_best()
        self.best_trees = len(self.trees)


def grow_trees(objective: Objective, growth: Growth) -> tuple[list[Tree], list[Floats]]:
    """Return the trees of the mean of the folds' models, and each fold's scores for its test rows."""
    by_row = np.ascontiguousarray(objective.bins.T)
    fits = [TreeFit(objective, number, growth, by_row) for number in range(len(objective.folds))]
    descend(fits, growth.rounds if objective.axes else 0)
    trees = [tree for each in fits for tree in each.trees[: each.best_trees]]
    for tree in trees:
        np.divide(tree.steps, len(fits), out=tree.steps)
    return trees, [each.best_scores.take(each.fold.test, axis=1) for each in fits]
