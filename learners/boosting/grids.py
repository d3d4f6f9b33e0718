"""Boosting on one term at a time. The steps add up to a fine grid of points for each term."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints
from .engine import FoldFit, Objective, derivatives, descend
from .kernels.terms import CELLS, LANES, sweep

FLOOR = 0.1
"""A row weighs at least this share of the mean curvature: a row that is sure may be so only through this term."""
FIRST_BAR = 20.0
_ONE_RANGE = np.zeros(1, np.uint8)


class Pace(NamedTuple):
    """How a grid is boosted."""

    rounds: int
    rate: float
    attempts: int
    """Each step takes the best of so many random sets of cuts."""
    l2: float
    nominal_l2: float
    """The penalty where each value has a step of its own."""


@dataclass(frozen=True)
class Grid:
    """The cells of a term: the range of each bin of its first axis, and of its second. Bin 0 has range 0 to itself."""

    axes: tuple[int, ...]
    down: Ints
    across: Ints

    @classmethod
    def of_bins(cls, axis: int, size: int) -> "Grid":
        """Return the grid that has a cell for each bin of one axis."""
        return cls((axis,), np.arange(size).astype(np.uint8), _ONE_RANGE)

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.down.max()) + 1, int(self.across.max()) + 1

    def cells(self, bins: Ints) -> Ints:
        """Return the cell of each row, as a uint16."""
        cells: Ints = self.down.astype(np.uint16).take(bins[self.axes[0]])
        if len(self.axes) == 2:
            cells = cells * np.uint16(self.shape[1]) + self.across.take(bins[self.axes[1]])
        return cells


@dataclass(frozen=True)
class TermDraft:
    """A term with each fold's points, before they are averaged and rounded."""

    grid: Grid
    points: Floats
    """Ranges down, by ranges across, by folds, by outputs."""
    weights: Floats
    """Ranges down, by ranges across, by outputs: the curvature of the loss, which is never quite zero."""
    support: Ints


def scores_with(drafts: Sequence[TermDraft], fold: int, start: Floats, bins: Ints) -> Floats:
    """Return the scores `start` plus the points that one fold's model gives the same rows."""
    scores = start.copy()
    for draft in drafts:
        points = draft.points[:, :, fold].reshape(-1, len(start)).T.astype(np.float32)
        scores += points.take(draft.grid.cells(bins), axis=1)
    return scores


def mean_points(draft: TermDraft) -> Floats:
    """Return, for each output, the mean of the points over the folds and the training rows."""
    means: Floats = np.einsum("ijfo,ij->o", draft.points, draft.support) / draft.support.sum() / draft.points.shape[2]
    return means


class GridFit(FoldFit):
    """Each round takes one step on each term, for each output.

    A step is the shorter the less it gains beside the best of the round before. So a column that matters is fitted
    before one that does not has time to fit noise.
    """

    def __init__(
        self, objective: Objective, number: int, start: Floats, grids: Sequence[Grid], cells: Ints, pace: Pace
    ):
        super().__init__(objective, number, start)
        self.cells, self.pace = cells, pace
        ends = np.array([(grid.axes[0], grid.axes[-1]) for grid in grids])
        self.shapes = np.column_stack([[grid.shape for grid in grids], objective.ordered[ends]])
        self.directions = objective.directions.take(ends[:, 0], axis=1)
        self.penalties = np.where(objective.ordered[ends].all(axis=1), pace.l2, pace.nominal_l2)
        self.barred = np.full(start.shape[1], np.inf)
        self.barred[self.fold.train] = 0
        self.targets = np.where(self.barred, 0, objective.targets.astype(np.float64))
        self.odds = np.exp(start, dtype=np.float64)
        self.points = np.zeros((len(start), len(grids), self.shapes[:, :2].prod(axis=1).max()))
        self.best_points = self.points.copy()
        self.gains = np.full((len(start), len(grids)), FIRST_BAR)
        sums, groups = np.empty((LANES, CELLS, 2)), np.empty((3, CELLS), np.int64)
        self.scratch: tuple[Any, ...] = sums, groups, np.empty((CELLS, 2)), np.empty((CELLS, 2))

    def scores(self) -> Floats:
        return np.log(self.odds).astype(np.float32)

    def step(self) -> None:
        terms = self.random.permutation(len(self.shapes))
        draws = self.random.random((len(self.odds), len(terms), self.pace.attempts, 4))
        total = self.odds.sum(axis=0) + (1 if len(self.odds) == 1 else 0)
        for output, odds in enumerate(self.odds):
            rivals = np.maximum(total - odds, 1e-12 * total)
            bar = float(self.gains[output].max()) + 1e-9
            settings = self.directions[output], self.penalties, self.pace.rate, bar, draws[output]
            rows = self.targets[output], rivals + self.barred, odds
            sweep(
                self.cells, terms, self.shapes, *settings, *rows, self.points[output], self.gains[output], *self.scratch
            )
            total = rivals + odds

    def mark_best(self) -> None:
        super().mark_best()
        self.best_points = self.points.copy()


def cross_validate_grids(
    objective: Objective, starts: Sequence[Floats], grids: Sequence[Sequence[Grid]], pace: Pace
) -> tuple[int, list[Floats]]:
    """Fit each fold's own `grids` on its scores in `starts`. Return the best number of rounds, and the scores."""
    fits = [
        GridFit(objective, number, start, own, np.stack([grid.cells(objective.bins) for grid in own]), pace)
        for number, (start, own) in enumerate(zip(starts, grids, strict=True))
    ]
    return descend(fits, pace.rounds), [each.best_scores for each in fits]


def boost_grids(objective: Objective, starts: Sequence[Floats], grids: Sequence[Grid], pace: Pace) -> list[TermDraft]:
    """Fit the points of `grids` for each fold, on top of that fold's scores in `starts`."""
    if not grids:
        return []
    cells = np.stack([grid.cells(objective.bins) for grid in grids])
    fits = [GridFit(objective, number, start, grids, cells, pace) for number, start in enumerate(starts)]
    descend(fits, pace.rounds)
    points = np.stack([each.best_points for each in fits])
    # Pairs refine what is nearly right, so without one the scores are about where they began.
    scores = starts if len(grids[0].axes) == 2 else [each.best_scores for each in fits]
    _, curvatures = derivatives(objective.out_of_fold(scores), objective.targets)
    weights = curvatures + FLOOR * curvatures.mean(axis=1, keepdims=True, dtype=np.float64)
    drafts = []
    for number, (grid, own) in enumerate(zip(grids, cells, strict=True)):
        shape, size, own = grid.shape, grid.shape[0] * grid.shape[1], own.astype(np.intp)
        sums = np.column_stack([np.bincount(own, each, size) for each in weights]).reshape(*shape, -1)
        grid_points = points[:, :, number, :size].transpose(2, 0, 1).reshape(*shape, *points.shape[:2])
        drafts.append(TermDraft(grid, grid_points, sums + 1e-9, np.bincount(own, minlength=size).reshape(shape)))
    return drafts
