"""Whether held-out rows bear out a term. A reader believes every line of a card, so noise must stay off it."""

from collections.abc import Sequence

import numpy as np

from ..support.arrays import Floats
from .engine import Problem, losses
from .grids import Draft, mean_points

CLEAR, HARMFUL = 0.7, -1.5
"""In standard errors. Many weak terms add up, so one on the user's own columns stays unless it does harm."""
LEAST_FOR_A_DATE_PART = 2.0
"""A weekday or a month is only kb's guess at what may matter."""


def is_clearly_better(problem: Problem, these: Sequence[Floats], those: Sequence[Floats]) -> bool:
    """Return whether the folds' scores `these` have a clearly lower held-out loss than `those`."""
    return _evidence(problem, problem.out_of_fold(those), problem.out_of_fold(these)) > CLEAR


def _evidence(problem: Problem, without: Floats, within: Floats) -> float:
    """Return by how many standard errors the scores `within` have a lower loss on the held-out rows."""
    tested = np.concatenate([fold.test for fold in problem.folds])
    gains = (losses(without, problem.targets) - losses(within, problem.targets))[tested].astype(np.float64)
    return float(gains.sum() / (np.sqrt((gains**2).sum()) + 1e-12))


def proven(problem: Problem, drafts: Sequence[Draft], scores: Sequence[Floats]) -> list[Draft]:
    """Return the drafts that have enough evidence; all, if no row is held out. `scores` are each fold's, with all."""
    if not problem.held_out:
        return list(drafts)
    within, fold_of_row = problem.out_of_fold(scores), np.zeros(problem.bins.shape[1], np.intp)
    for number, fold in enumerate(problem.folds):
        fold_of_row[fold.test] = number

    def without(draft: Draft) -> Floats:
        points = (draft.points - mean_points(draft)).astype(np.float32).reshape(-1, len(problem.folds), len(within))
        rest: Floats = within - points[draft.grid.cells(problem.bins), fold_of_row].T
        return rest

    def needed(axes: tuple[int, ...]) -> float:
        is_guess = any(problem.axes[axis].column in problem.date_parts for axis in axes)
        return LEAST_FOR_A_DATE_PART if is_guess else HARMFUL

    return [draft for draft in drafts if _evidence(problem, without(draft), within) > needed(draft.grid.axes)]
