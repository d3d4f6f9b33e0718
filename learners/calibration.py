"""Scores to confidences, and the point below which a model abstains."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .arrays import Flags, Floats, Ints
from .cases import Cases
from .contract import Learner
from .stored import Stored
from .table import Table

FOLDS = 5
ENOUGH_HELD_OUT = 500
MOST_HELD_OUT = 2000


class Calibration(Stored):
    """softmax(score / temperature). Votes give their shares, or with a temperature, softmax of log(share + floor)."""

    def __init__(self, votes: bool, temperature: float | None = None, floor: float = 0.0, rows: int = 0) -> None:
        self.votes, self.temperature, self.floor = votes, temperature, floor
        self.rows = rows
        """How many training rows there were when it was fitted."""
        self.threshold: float | None = None
        """A case whose best score is lower is out of scope."""

    def confidences(self, scores: Floats) -> Floats:
        """Rows that sum to 1. They rank the classes as the scores do."""
        values: Floats = scores.astype(np.float64)
        if self.votes:
            values /= values.sum(axis=-1, keepdims=True)
            if self.temperature is None:
                return values
            values = np.log(values + self.floor)
        values -= values.max(axis=-1, keepdims=True)
        values /= self.temperature or 1.0
        np.exp(values, out=values)
        values /= values.sum(axis=-1, keepdims=True)
        return values

    def out_of_scope(self, scores: Floats) -> Flags:
        """Which rows fall short of the threshold."""
        below: Flags = scores.max(axis=1) < self.threshold
        return below

    def still_fits(self, rows: int) -> bool:
        """Whether teaching may keep it. A small model is cheap to refit, and one example can move it."""
        return self.temperature is None or (rows > MOST_HELD_OUT and abs(rows - self.rows) <= self.rows / 10)


def held_out(learner: Learner[Any]) -> Iterator[tuple[Floats, Ints]]:
    """Scores for training rows from models that did not see them, with the true classes; a fold at a time."""
    data, seen = learner.data, 0
    count = max(FOLDS, len(data) // MOST_HELD_OUT)
    folds = data.folds(count)
    for fold in range(min(count, len(data)) if len(data) > 1 else 0):
        rival = learner.fitted(data.take(np.flatnonzero(folds != fold)), learner.settings)
        test = data.take(np.flatnonzero(folds == fold))
        scores, truth = rival.scores(Cases.encode(rival.features, test.rows.table)), test.classes_in(rival.features)
        usable = (truth >= 0) & ~np.isnan(scores[:, 0])
        yield scores[usable], truth[usable]
        seen += len(test)
        if seen >= ENOUGH_HELD_OUT:
            return


def calibrate(learner: Learner[Any], *, votes_too: bool = False, out_of_scope: Table | None = None) -> Calibration:
    """Fit the confidences of a trained learner. Votes keep their plain shares unless `votes_too`."""
    if learner.votes and not votes_too:
        return Calibration(votes=True)
    return fit_temperature(list(held_out(learner)), learner.votes, len(learner.data))


def fit_temperature(folds: list[tuple[Floats, Ints]], votes: bool, rows: int) -> Calibration:
    """The calibration under which the held-out classes are likeliest."""
    count = sum(len(truth) for _, truth in folds)
    if not count:
        return Calibration(votes, 1.0, 0.1, rows)

    def loss(calibration: Calibration) -> float:
        # As in Platt scaling, a little doubt keeps a few rows that are all right from giving certainty.
        logs = [(np.log(calibration.confidences(scores) + 1e-300), truth) for scores, truth in folds if len(truth)]
        right = sum(log[np.arange(len(truth)), truth].sum() for log, truth in logs)
        return float(-right - sum(log.mean(axis=1).sum() for log, _ in logs) / count)

    def best(floor: float) -> Calibration:
        low, high = -8.0, 12.0
        for _ in range(24):  # The loss is convex in 1 / temperature, so it has one valley.
            left, right = (low + high) / 2 - 1e-3, (low + high) / 2 + 1e-3
            losses = [loss(Calibration(votes, float(np.exp(x)), floor)) for x in (left, right)]
            low, high = (low, right) if losses[0] < losses[1] else (left, high)
        return Calibration(votes, float(np.exp(round(low, 2))), floor, rows)

    return min(map(best, (0.001, 0.01, 0.1) if votes else (0.0,)), key=loss)
