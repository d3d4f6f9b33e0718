"""Whether held-out rows bear out a term. A reader believes every line of a card, so noise must stay off it."""

from collections.abc import Sequence

import numpy as np

from ..support.arrays import Floats
from .engine import Objective, losses
from .grids import TermDraft, mean_points

CLEAR, HARMFUL = 0.7, -1.5
"""In standard errors. Many weak terms add up, so one on the user's own columns stays unless it does harm."""
LEAST_FOR_A_DATE_PART = 2.0
"""A weekday or a month is only kb's guess at what may matter."""


def is_clearly_better(objective: Objective, these: Sequence[Floats], those: Sequence[Floats]) -> bool:
    """Return whether the folds' scores `these` have a clearly lower held-out loss than `those`."""
    return _evidence(objective, objective.out_of_fold(those), objective.out_of_fold(these)) > CLEAR


def _evidence(objective: Objective, without: Floats, within: Floats) -> float:
    """Return by how many standard errors the scores `within` have a lower loss on the held-out rows."""
    tested = np.concatenate([fold.test for fold in objective.folds])
    gains = (losses(without, objective.targets) - losses(within, objective.targets))[tested].astype(np.float64)
    return float(gains.sum() / (np.sqrt((gains**2).sum()) + 1e-12))


def proven(objective: Objective, drafts: Sequence[TermDraft], scores: Sequence[Floats]) -> list[TermDraft]:
    """Return the drafts that have enough evidence; all, if no row is held out. `scores` are each fold's, with all."""
    if not objective.held_out:
        return list(drafts)
    within, fold_of_row = objective.out_of_fold(scores), np.zeros(objective.bins.shape[1], np.intp)
    for number, fold in enumerate(objective.folds):
        fold_of_row[fold.test] = number

    def without(draft: TermDraft) -> Floats:
        points = (draft.points - mean_points(draft)).astype(np.float32).reshape(-1, len(objective.folds), len(within))
        rest: Floats = within - points[draft.grid.cells(objective.bins), fold_of_row].T
        return rest

    def needed(axes: tuple[int, ...]) -> float:
        is_guess = any(objective.axes[axis].column in objective.date_parts for axis in axes)
        return LEAST_FOR_A_DATE_PART if is_guess else HARMFUL

    return [draft for draft in drafts if _evidence(objective, without(draft), within) > needed(draft.grid.axes)]
