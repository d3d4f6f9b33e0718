"""Fitting a card: single columns first, then pairs on what they leave. Each stage is boosted and then shortened."""

from collections.abc import Sequence

import numpy as np

from ..support.arrays import Floats
from .card import UNIT, Card, Term
from .engine import Problem
from .grids import Draft, Grid, Pace, boost_grids
from .merging import mean_points, scores_with, shortened_drafts
from .pairs import promising_pairs

PAIR_ATTEMPTS = 3


def fit_card(problem: Problem, prior: Floats, pace: Pace, pairs: int, least_gain: float) -> tuple[Card, list[Floats]]:
    """Return the mean of the folds' cards, and each fold's scores for its test rows.

    A range or a term that lowers the total loss by less than `least_gain` is merged away.
    """

    def stage(starts: list[Floats], grids: Sequence[Grid], pace: Pace) -> tuple[list[Draft], list[Floats]]:
        drafts = shortened_drafts(problem, starts, boost_grids(problem, starts, grids, pace), least_gain)
        return drafts, [scores_with(drafts, fold, start, problem.bins) for fold, start in enumerate(starts)]

    grids = [Grid.of_bins(place, axis.size) for place, axis in enumerate(problem.axes) if axis.size > 1]
    singles, scores = stage([problem.start] * len(problem.folds), grids, pace)
    unflattered = np.mean(scores, axis=0)
    for own, fold in zip(scores, problem.folds, strict=True):
        unflattered[:, fold.test] = own[:, fold.test]
    grids = promising_pairs(problem, unflattered, singles, pairs)
    doubles, scores = stage(scores, grids, pace._replace(attempts=PAIR_ATTEMPTS))
    base = prior + sum(map(mean_points, singles + doubles))
    terms = [term for term in map(_term, singles + doubles) if term.points.any()]
    terms.sort(key=lambda term: (len(term.axes), -term.importance))
    held_out = [each.take(fold.test, axis=1) for each, fold in zip(scores, problem.folds, strict=True)]
    return Card(problem.axes, np.round(base * UNIT).astype(np.int64), terms), held_out


def _term(draft: Draft) -> Term:
    """Centre the points on the training rows, so that 0 is what an average case gets, and what an unknown one does."""
    grid, points = draft.grid, draft.points.mean(axis=2) - mean_points(draft)
    points[draft.support.sum(axis=1) == 0] = 0
    points[:, draft.support.sum(axis=0) == 0] = 0
    return Term(grid.axes, grid.down, grid.across, np.round(points * UNIT), draft.support)
