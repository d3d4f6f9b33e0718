"""Fitting a card: single columns first, then pairs on what they leave. Each stage is boosted and then shortened."""

import math

import numpy as np

from ..support.arrays import Floats
from .card import UNIT, Card, Term
from .engine import Objective, total_loss
from .evidence import is_clearly_better, proven
from .grids import Grid, Pace, TermDraft, boost_grids, cross_validate_grids, mean_points, scores_with
from .merging import shortened_drafts
from .pairs import promising_pairs

PAIR_ATTEMPTS = 3
LARGE_LOSS = 5000
"""Beside a total log loss of this size, what luck in the choice of ranges and pairs seems to save is negligible."""


def fit_card(
    objective: Objective, prior: Floats, pace: Pace, pairs: int, least_gain: float
) -> tuple[Card, list[Floats]]:
    """Return the mean of the folds' cards, and each fold's scores for its test rows.

    A range or a term that lowers the total loss by less than `least_gain` is merged away. The card's ranges and pairs
    are chosen on all rows, which flatters it on a small table. There, the test rows are scored by models whose ranges
    are not merged, and whose pairs were chosen without them.
    """

    def scored(drafts: list[TermDraft], starts: list[Floats]) -> list[Floats]:
        return [scores_with(drafts, fold, start, objective.bins) for fold, start in enumerate(starts)]

    starts = [objective.start] * len(objective.folds)
    grids = [Grid.of_bins(axis, size) for axis, size in enumerate(objective.sizes.tolist())]
    singles = boost_grids(objective, starts, grids, pace)
    unmerged = scored(singles, starts)
    loss = total_loss(objective.out_of_fold(unmerged), objective.targets) if objective.held_out else math.inf
    singles = shortened_drafts(objective, proven(objective, singles, unmerged), loss, least_gain)
    scores, tested = scored(singles, starts), unmerged if loss < LARGE_LOSS else None
    folds = objective.folds if tested else ()
    grids, *by_fold = promising_pairs(objective, objective.out_of_fold(scores), singles, pairs, folds)
    pace = pace._replace(attempts=max(pace.attempts, PAIR_ATTEMPTS))
    if tested and grids:
        rounds, paired = cross_validate_grids(objective, tested, by_fold, pace)
        if is_clearly_better(objective, paired, tested):
            pace, tested = pace._replace(rounds=rounds), paired
        else:
            grids = []
    doubles = boost_grids(objective, scores, grids, pace)
    doubles = shortened_drafts(objective, proven(objective, doubles, scored(doubles, scores)), loss, least_gain)
    scores = tested or scored(doubles, scores)
    base = prior + sum(map(mean_points, singles + doubles))
    terms = [term for term in map(_term, singles + doubles) if term.points.any()]
    terms.sort(key=lambda term: (len(term.axes), -term.importance))
    held_out = [each.take(fold.test, axis=1) for each, fold in zip(scores, objective.folds, strict=True)]
    return Card(objective.axes, np.round(base * UNIT).astype(np.int64), terms), held_out


def _term(draft: TermDraft) -> Term:
    """Centre the points on the training rows, so that 0 is what an average case gets, and what an unknown one does."""
    grid, points = draft.grid, draft.points.mean(axis=2) - mean_points(draft)
    points[draft.support.sum(axis=1) == 0] = 0
    points[:, draft.support.sum(axis=0) == 0] = 0
    return Term(grid.axes, grid.down, grid.across, np.round(points * UNIT), draft.support)
