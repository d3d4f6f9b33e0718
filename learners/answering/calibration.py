"""Scores to confidences, and the point below which a model abstains."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..contract import Learner
from ..encoding.cases import Cases
from ..support.arrays import Flags, Floats, Ints
from ..support.errors import InputError
from ..support.stored import Stored
from ..tables.table import Table

FOLDS = 5
ENOUGH_HELD_OUT = 500
MOST_HELD_OUT = 2000
LEAST_OUTSIDE, MOST_OUTSIDE = 0.025, 0.5
"""The share of all cases that are taken to be out of scope is their share of the given rows, within these bounds."""
Folds = list[tuple[Floats, Ints]]
log = logging.getLogger("kbstore")


class Calibration(Stored):
    """softmax(−gap^power / temperature), where a class's gap is how far its score is below the best.

    Votes give their shares; with a temperature, their scores are log(share + floor).
    """

    threshold: float | None = None
    """A case whose `measure` is lower is out of scope."""
    measure = "score"
    """The best `score`, or its `lead` over the second. Neither moves when the temperature is fitted again."""
    power = 1.0
    """Below 1, it leaves more doubt after a clear win, as noisy labels call for."""
    held_out = (0, 0)
    """How many of the held-out rows were answered rightly, and how many there were."""

    def __init__(self, votes: bool, temperature: float | None = None, floor: float = 0.0, rows: int = 0) -> None:
        self.votes, self.temperature, self.floor = votes, temperature, floor
        self.rows = rows
        """How many training rows there were when it was fitted."""

    def confidences(self, scores: Floats) -> Floats:
        """Rows that sum to 1. They rank the classes as the scores do."""
        values: Floats = scores.astype(np.float64) if self.temperature is None else self.logits(scores)
        if self.temperature is not None:
            values /= self.temperature
            np.exp(values, out=values)
        values /= values.sum(axis=-1, keepdims=True)
        return values

    def logits(self, scores: Floats) -> Floats:
        """What the temperature divides. The best of each row is 0."""
        values: Floats = scores.astype(np.float64)
        if self.votes:
            values = np.log(values / values.sum(axis=-1, keepdims=True) + self.floor)
        values -= values.max(axis=-1, keepdims=True)
        if self.power != 1:
            np.negative((-values) ** self.power, out=values)
        return values

    def scores_for(self, counts: Ints) -> Floats:
        """Scores whose confidences are the shares of `counts`."""
        gaps: Floats = (np.log(counts.max() / counts) * (self.temperature or 1)) ** (1 / self.power)
        return np.asarray(counts if self.votes else -gaps, np.float32)

    def sureness(self, scores: Floats) -> Floats:
        """Each row's `measure`."""
        if self.measure == "score":
            highest: Floats = scores.max(axis=1).astype(np.float64)
            return highest
        best = np.sort(scores, axis=1)[:, -2:].astype(np.float64)
        lead: Floats = (best[:, -1] - best[:, 0]) / (scores.sum(axis=1) if self.votes else 1)
        return lead

    def out_of_scope(self, scores: Floats) -> Flags:
        """Which rows fall short of the threshold."""
        assert self.threshold is not None
        return self.sureness(scores) < self.threshold

    def still_fits(self, rows: int) -> bool:
        """Whether teaching may keep it. A small model is cheap to refit, and one example can move it."""
        return rows > MOST_HELD_OUT and abs(rows - self.rows) <= self.rows / 10

    def after_teaching(self, learner: Learner[Any]) -> "Calibration":
        """The calibration for a learner that has a few instances more or fewer. The threshold stays."""
        if self.temperature is None or self.still_fits(len(learner.data)):
            return self
        return calibrate(learner, votes_too=True).replace(threshold=self.threshold, measure=self.measure)


def held_out(learner: Learner[Any]) -> Iterator[tuple[Floats, Ints]]:
    """Scores for training rows from models that did not see them, with the true classes; a fold at a time.

    The class is -1 where the model abstained, or did not know that class.
    """
    data, seen = learner.data, 0
    count = max(FOLDS, len(data) // MOST_HELD_OUT)
    folds = data.folds(count)
    for fold in range(min(count, len(data)) if len(data) > 1 else 0):
        rows, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if (scores := learner.scores_without(rows)) is not None:
            truth = np.where(np.isin(data.y[rows], data.y[rest]), data.y[rows], -1)
        else:
            rival, test = learner.fitted(data.take(rest), learner.settings), data.take(rows)
            scores, truth = rival.scores(Cases.encode(rival.features, test.rows.table)), test.classes_in(rival.features)
        yield scores.astype(np.float32), np.where(np.isnan(scores[:, 0]), -1, truth)
        seen += len(rows)
        if seen >= ENOUGH_HELD_OUT:
            return


def calibrate(learner: Learner[Any], *, votes_too: bool = False, out_of_scope: Table | None = None) -> Calibration:
    """Fit the confidences of a trained learner. Votes keep their plain shares unless `votes_too`.

    `out_of_scope` holds aligned rows that belong to no class; they set the threshold.
    """
    if out_of_scope is not None and not out_of_scope.rows:
        raise InputError(f"{out_of_scope.source} has no out-of-scope examples. Add some, or leave the option out.")
    plain = learner.votes and not votes_too
    tried = [] if plain and out_of_scope is None else list(held_out(learner))
    folds = [(scores[truth >= 0], truth[truth >= 0]) for scores, truth in tried]
    calibration = Calibration(votes=True) if plain else fit_temperature(folds, learner.votes, len(learner.data))
    right = sum(int((scores.argmax(axis=1) == truth).sum()) for scores, truth in folds)
    calibration.held_out = right, sum(len(truth) for _, truth in tried)
    if out_of_scope is None:
        return calibration
    cases = Cases.encode(learner.features, out_of_scope)
    outside = learner.scores(cases).astype(np.float32)
    answered = ~np.isnan(outside[:, 0]) & ~(cases.blank() & bool(cases.texts and learner.reads_forms))
    share = min(max(len(cases) / (len(cases) + len(learner.data)), LEAST_OUTSIDE), MOST_OUTSIDE)
    return fit_threshold(calibration, folds, outside[answered], share / (1 - share) / len(cases))


def fit_temperature(folds: Folds, votes: bool, rows: int) -> Calibration:
    """For each of a few shapes, the likeliest temperature; of those, the one whose best confidences are truest."""
    folds = [fold for fold in folds if len(fold[1])]
    count = sum(len(truth) for _, truth in folds)
    if not count:
        return Calibration(votes, 1.0, 0.1, rows)

    def fitted(shape: Calibration) -> Calibration:
        logits = [(shape.logits(scores), truth) for scores, truth in folds]
        # As in Platt scaling, one row's worth of doubt keeps a few rows that are all right from giving certainty.
        wanted = sum(z[np.arange(len(z)), truth].sum() + z.mean(axis=1).sum() / count for z, truth in logits)
        wanted /= 1 + 1 / count
        low, high = -8.0, 12.0
        while high - low > 0.005:  # The loss is convex in 1 / temperature: it is least where its slope is zero.
            middle = (low + high) / 2
            odds = [(z, np.exp(z * np.exp(-middle))) for z, _ in logits]
            expected = sum((np.einsum("ij,ij->i", z, e) / e.sum(axis=1)).sum() for z, e in odds)
            low, high = (middle, high) if expected > wanted else (low, middle)
        return shape.replace(temperature=float(np.exp(round(low, 2))))

    def brier(calibration: Calibration) -> float:
        misses = (calibration.confidences(s).max(axis=1) - (s.argmax(axis=1) == truth) for s, truth in folds)
        return float(sum((each**2).sum() for each in misses))

    if votes:
        shapes = [Calibration(votes, 1.0, floor, rows) for floor in (0.001, 0.01, 0.1)]
    else:
        powers = (1.0, 0.75) if count >= ENOUGH_HELD_OUT else (1.0,)
        shapes = [Calibration(votes, 1.0, 0.0, rows).replace(power=power) for power in powers]
    return min(map(fitted, shapes), key=brier)


def fit_threshold(calibration: Calibration, folds: Folds, outside: Floats, worth: float) -> Calibration:
    """Add the measure and the threshold under which most cases are handled rightly.

    Refusing one of the rows `outside` gains `worth`; refusing a held-out row that was right loses 1 / their number.
    """
    count = sum(len(truth) for _, truth in folds)
    if not count:
        raise InputError("A threshold needs training rows to hold out. Give each class at least two examples.")
    choices = []
    for measure in ("score", "lead"):
        trial = calibration.replace(measure=measure)
        right = np.concatenate([trial.sureness(scores)[scores.argmax(axis=1) == truth] for scores, truth in folds])
        if len(outside) and len(right):
            gain, trial.threshold = _best_cut(right, trial.sureness(outside), 1 / count, worth)
            # The score is kept unless it is clearly worse: a small lead also refuses cases between two classes.
            choices.append((gain * (1.2 if measure == "score" else 1), trial))
    gain, chosen = max(choices, key=lambda choice: choice[0], default=(0, calibration))
    if gain > 0:
        return chosen
    if len(outside):
        log.warning("This learner is as sure of the out-of-scope examples as of the others, so no threshold was set.")
    return calibration


def _best_cut(right: Floats, outside: Floats, loss: float, worth: float) -> tuple[float, float]:
    """The gain of the best threshold, and that threshold."""
    levels = np.unique(np.concatenate([right, outside]))
    cuts = (levels[1:] + levels[:-1]) / 2
    gains = worth * np.sort(outside).searchsorted(cuts) - loss * np.sort(right).searchsorted(cuts)
    if not len(cuts) or gains.max() <= 0:
        return 0.0, 0.0
    # The very best cut is an accident of a few rows, so take the middle one of those that are nearly as good.
    good = np.flatnonzero(gains >= 0.85 * gains.max())
    chosen = good[len(good) // 2]
    return float(gains[chosen]), float(cuts[chosen])
