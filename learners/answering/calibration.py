"""From scores to confidences, and the threshold below which a case is out of scope."""

import logging
import math
from dataclasses import dataclass

import numpy as np

from ..support.arrays import Flags, Floats, Ints
from ..support.errors import InputError
from ..support.stored import Stored, expect
from .held_out import ENOUGH_ROWS, HeldOut

MOST_ROWS, MOST_SCORES = 10_000, 150_000
"""A temperature is fitted on at most so many held-out rows, and, beyond `ENOUGH_ROWS` rows, so many scores."""
SMALL_MODEL = 500
"""Up to this many instances, one lesson can move the calibration, and fitting it again is cheap."""
LEAST_OUTSIDE, MOST_OUTSIDE = 0.025, 0.5
"""The share of all cases that are taken to be out of scope is their share of the given rows, within these bounds."""
log = logging.getLogger("kbstore")


@dataclass(eq=False)
class Calibration(Stored):
    """softmax(−gap^power / temperature), where a class's gap is how far its score is below the best.

    With no temperature, votes give their shares. With one, their scores are log(share + floor).
    """

    votes: bool
    temperature: float | None = None
    floor: float = 0.0
    rows: int = 0
    """How many training rows there were when it was fitted."""
    power: float = 1.0
    """Below 1, it leaves more doubt after a clear win, as noisy labels call for."""
    threshold: float | None = None
    """A case whose `measure` is lower is out of scope."""
    measure: str = "score"
    """The best `score`, or its `lead` over the second. Neither moves when the temperature is fitted again."""

    def validate(self) -> None:
        numbers = [self.floor, self.rows, self.power, self.temperature or 0, self.threshold or 0]
        expect(all(isinstance(each, int | float) and math.isfinite(each) for each in numbers), "finite numbers")
        expect(self.votes if self.temperature is None else self.temperature > 0, "a positive temperature")
        expect(self.power > 0 and self.floor >= 0, "a positive power, and a floor from 0")
        expect(self.measure in ("score", "lead"), "the measure to be score or lead")

    def confidences(self, scores: Floats) -> Floats:
        """Return rows that sum to 1. They rank the classes as the scores do."""
        values: Floats = scores.astype(np.float64) if self.temperature is None else self.logits(scores)
        if self.temperature is not None:
            values /= self.temperature
            np.exp(values, out=values)
        values /= values.sum(axis=-1, keepdims=True)
        return values

    def with_abstentions(self, scores: Floats, class_counts: Ints) -> Floats:
        """Return the confidences of scores in which a row of NaN abstains. Such a row gets the class frequencies."""
        return self.confidences(np.where(np.isnan(scores[:, :1]), self.scores_for(class_counts), scores))

    def of_held_out(self, held: HeldOut, class_counts: Ints) -> Floats:
        """Return the confidences of held-out rows, rows by classes."""
        return self.with_abstentions(held.scores, class_counts)

    def logits(self, scores: Floats) -> Floats:
        """Return what the temperature divides. The best of each row is 0."""
        values: Floats = scores.astype(np.float64)
        if self.votes:
            values = np.log(values / values.sum(axis=-1, keepdims=True) + self.floor)
        values -= values.max(axis=-1, keepdims=True)
        if self.power != 1:
            np.negative((-values) ** self.power, out=values)
        return values

    def scores_for(self, counts: Ints) -> Floats:
        """Return scores whose confidences are the shares of `counts`."""
        gaps: Floats = (np.log(counts.max() / counts) * (self.temperature or 1)) ** (1 / self.power)
        return np.asarray(counts if self.votes else -gaps, np.float32)

    def measured(self, scores: Floats) -> Floats:
        """Return each row's `measure`."""
        if self.measure == "score":
            highest: Floats = scores.max(axis=1).astype(np.float64)
            return highest
        best = np.sort(scores, axis=1)[:, -2:].astype(np.float64)
        lead: Floats = (best[:, -1] - best[:, 0]) / (scores.sum(axis=1) if self.votes else 1)
        return lead

    def out_of_scope(self, scores: Floats) -> Flags:
        """Return which rows fall short of the threshold."""
        assert self.threshold is not None
        return self.measured(scores) < self.threshold

    def still_fits(self, rows: int) -> bool:
        """Return whether a lesson that leaves so many instances may keep it."""
        return rows > SMALL_MODEL and abs(rows - self.rows) <= self.rows / 10


def fit_temperature(held: HeldOut, votes: bool, rows: int) -> Calibration:
    """Fit a temperature by maximum likelihood for each shape, and return the fit with the lowest top-1 Brier score.

    `votes` is the learner's, and `rows` is how many instances it has.
    """
    usable = np.flatnonzero(held.answered & held.learnable)
    most = min(MOST_ROWS, max(MOST_SCORES // held.scores.shape[1], 2 * ENOUGH_ROWS))
    held = held.take(usable[:most])
    if not len(held):
        return Calibration(votes, 1.0, 0.1, rows)

    def brier(calibration: Calibration) -> float:
        return float(((calibration.confidences(held.scores).max(axis=1) - held.right) ** 2).sum())

    if votes:
        shapes = [Calibration(votes, 1.0, floor, rows) for floor in (0.001, 0.01, 0.1)]
    else:
        powers = (1.0, 0.75) if len(held) >= ENOUGH_ROWS else (1.0,)
        shapes = [Calibration(votes, 1.0, 0.0, rows, power) for power in powers]
    fits = (
        shape.replace(temperature=_likeliest_temperature(shape.logits(held.scores), held.truth)) for shape in shapes
    )
    return min(fits, key=brier)


def _likeliest_temperature(logits: Floats, truth: Ints) -> float:
    count = len(truth)
    # As in Platt scaling, one row's worth of doubt keeps a few rows that are all right from giving certainty.
    observed = (logits[np.arange(count), truth].sum() + logits.mean()) / (1 + 1 / count)
    low, high = -8.0, 12.0
    while high - low > 0.005:  # The loss is convex in 1 / temperature: it is least where its slope is zero.
        middle = (low + high) / 2
        odds = np.exp(logits * np.exp(-middle))
        expected = (np.einsum("ij,ij->i", logits, odds) / odds.sum(axis=1)).sum()
        low, high = (middle, high) if expected > observed else (low, middle)
    return float(np.exp(round(low, 2)))


def fit_threshold(calibration: Calibration, held: HeldOut, outside: Floats, instances: int) -> Calibration:
    """Add the measure and the threshold under which most cases are handled rightly.

    `outside` has the scores of the out-of-scope examples, NaN where the model abstains anyway. The model was trained
    on so many `instances`. Raises `InputError` if no row could be held out.
    """
    held = held.take(held.answered & held.learnable)
    if not len(held):
        raise InputError("A threshold needs training rows to hold out. Give each class at least two examples.")
    share = min(max(len(outside) / (len(outside) + instances), LEAST_OUTSIDE), MOST_OUTSIDE)
    worth = share / (1 - share) / len(outside)
    inside, outside = held.scores[held.right], outside[~np.isnan(outside[:, 0])]
    best_gain, chosen = 0.0, calibration
    # The score is kept unless it is clearly worse: a small lead also refuses cases between two classes.
    for measure, preference in (("score", 1.2), ("lead", 1.0)):
        if len(outside) and len(inside):
            trial = calibration.replace(measure=measure)
            gain, threshold = _best_cut(trial.measured(inside), trial.measured(outside), 1 / len(held), worth)
            if gain * preference > best_gain:
                best_gain, chosen = gain * preference, trial.replace(threshold=threshold)
    if not best_gain and len(outside):
        log.warning("This learner is as sure of the out-of-scope examples as of the others, so no threshold was set.")
    return chosen


def _best_cut(inside: Floats, outside: Floats, loss: float, worth: float) -> tuple[float, float]:
    """Return the gain of the best threshold, and that threshold.

    Refusing one of `outside` gains `worth`, and refusing one of `inside` loses `loss`.
    """
    levels = np.unique(np.concatenate([inside, outside]))
    cuts = (levels[1:] + levels[:-1]) / 2
    gains = worth * np.sort(outside).searchsorted(cuts) - loss * np.sort(inside).searchsorted(cuts)
    if not len(cuts) or gains.max() <= 0:
        return 0.0, 0.0
    # The very best cut is an accident of a few rows, so take the middle one of those that are nearly as good.
    good = np.flatnonzero(gains >= 0.85 * gains.max())
    chosen = good[len(good) // 2]
    return float(gains[chosen]), float(cuts[chosen])
