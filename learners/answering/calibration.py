"""From scores to confidences, and the threshold below which a case is out of scope."""

import logging
import math
from dataclasses import dataclass

import numpy as np

from ..support.arrays import Flags, Floats, Ints
from ..support.errors import InputError
from ..support.stored import Stored, expect
from .held_out import ENOUGH_ROWS, HeldOut

MAX_ROWS, MAX_SCORES = 10_000, 150_000
"""The limits on the sample that a temperature is fitted on. With many classes, it still has `2 * ENOUGH_ROWS` rows."""
SMALL_MODEL = 500
"""Up to this many instances, one lesson can move the calibration, and fitting it again is cheap."""
MIN_OUT_OF_SCOPE_SHARE, MAX_OUT_OF_SCOPE_SHARE = 0.025, 0.5
"""The prior probability of an out-of-scope case is their share of the given rows, clipped to this range."""
log = logging.getLogger("kbstore")


@dataclass(eq=False)
class Calibration(Stored):
    """Temperature scaling: softmax(−gap^power / temperature), where a gap is how far a score is below the best.

    Where the learner's scores are `votes`, log(share of the votes + floor) takes the place of the score. With no
    temperature, the shares themselves are the confidences.
    """

    votes: bool
    temperature: float | None = None
    floor: float = 0.0
    rows: int = 0
    """How many training rows there were when it was fitted."""
    power: float = 1.0
    """A power below 1 makes a clear win less certain, which suits noisy labels."""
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

    @property
    def is_fitted(self) -> bool:
        """Whether it was fitted to scores, and does not just take the shares of the votes."""
        return self.temperature is not None

    def confidences(self, scores: Floats) -> Floats:
        """Return confidences, rows by classes, that sum to 1 in each row. They rank the classes as the scores do."""
        values: Floats = scores.astype(np.float64) if self.temperature is None else self.logits(scores)
        if self.temperature is not None:
            values /= self.temperature
            np.exp(values, out=values)
        values /= values.sum(axis=-1, keepdims=True)
        return values

    def with_abstentions(self, scores: Floats, class_counts: Ints) -> Floats:
        """As `confidences`, but a row of NaN, where the learner abstained, gets the class frequencies."""
        return self.confidences(np.where(np.isnan(scores[:, :1]), self.scores_for(class_counts), scores))

    def of_held_out(self, held: HeldOut, class_counts: Ints) -> Floats:
        """Return the confidences of held-out rows, rows by classes."""
        return self.with_abstentions(held.scores, class_counts)

    def logits(self, scores: Floats) -> Floats:
        """Return the logits before temperature scaling, shifted so that the highest of each row is 0."""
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
        """Return whether the calibration can be kept after a correction that leaves the model with `rows` instances."""
        return rows > SMALL_MODEL and abs(rows - self.rows) <= self.rows / 10


def fit_temperature(held: HeldOut, votes: bool, rows: int) -> Calibration:
    """Fit a temperature by maximum likelihood for each floor or power, and keep the lowest top-1 Brier score.

    `votes` says whether the learner's scores are votes, and `rows` is how many instances it has.
    """
    usable = np.flatnonzero(held.answered & held.learnable)
    sample_size = min(MAX_ROWS, max(MAX_SCORES // held.scores.shape[1], 2 * ENOUGH_ROWS))
    held = held.take(usable[:sample_size])
    if not len(held):
        return Calibration(votes, 1.0, 0.1, rows)

    def brier(calibration: Calibration) -> float:
        return float(held.weights @ (calibration.confidences(held.scores).max(axis=1) - held.right) ** 2)

    if votes:
        candidates = [Calibration(votes, 1.0, floor, rows) for floor in (0.001, 0.01, 0.1)]
    else:
        powers = (1.0, 0.75) if len(held) >= ENOUGH_ROWS else (1.0,)
        candidates = [Calibration(votes, 1.0, 0.0, rows, power) for power in powers]
    fits = []
    for candidate in candidates:
        temperature = _maximum_likelihood_temperature(candidate.logits(held.scores), held.truth, held.weights)
        fits.append(candidate.replace(temperature=temperature))
    return min(fits, key=brier)


def _maximum_likelihood_temperature(logits: Floats, truth: Ints, weights: Floats) -> float:
    count, weights = len(truth), weights / weights.mean()
    # Smooth the targets by one row, as Platt scaling does, so that a few correct rows do not give a confidence of 1.
    observed = ((weights * logits[np.arange(count), truth]).sum() + logits.mean()) / (1 + 1 / count)
    # Bisect on log(temperature). The loss is convex in 1 / temperature, so its minimum is where the slope is zero.
    low, high = -8.0, 12.0
    while high - low > 0.005:
        middle = (low + high) / 2
        odds = np.exp(logits * np.exp(-middle))
        expected = (weights * np.einsum("ij,ij->i", logits, odds) / odds.sum(axis=1)).sum()
        low, high = (middle, high) if expected > observed else (low, middle)
    return float(np.exp(round(low, 2)))


def fit_threshold(calibration: Calibration, held: HeldOut, outside: Floats, instances: int) -> Calibration:
    """Return the calibration with the out-of-scope measure and threshold that maximise the expected accuracy.

    `outside` has the scores of the out-of-scope examples, NaN where the model abstains anyway. The model was trained
    on `instances` rows. Raises `InputError` if no row could be held out.
    """
    held = held.take(held.answered & held.learnable)
    if not len(held):
        raise InputError("A threshold needs training rows to hold out. Give each class at least two examples.")
    share = min(max(len(outside) / (len(outside) + instances), MIN_OUT_OF_SCOPE_SHARE), MAX_OUT_OF_SCOPE_SHARE)
    reward = share / (1 - share) / len(outside)
    inside, outside = held.scores[held.right], outside[~np.isnan(outside[:, 0])]
    best_gain, chosen = 0.0, calibration
    # Prefer the score unless it is clearly worse, since a threshold on the lead also rejects cases between two classes.
    for measure, preference in (("score", 1.2), ("lead", 1.0)):
        if len(outside) and len(inside):
            trial = calibration.replace(measure=measure)
            gain, threshold = _best_threshold(trial.measured(inside), trial.measured(outside), 1 / len(held), reward)
            if gain * preference > best_gain:
                best_gain, chosen = gain * preference, trial.replace(threshold=threshold)
    if not best_gain and len(outside):
        log.warning("This learner is as sure of the out-of-scope examples as of the others, so no threshold was set.")
    return chosen


def _best_threshold(inside: Floats, outside: Floats, loss: float, reward: float) -> tuple[float, float]:
    """Return the gain of the best threshold, and that threshold.

    Rejecting an out-of-scope case, one of `outside`, gains `reward`. Rejecting one of `inside` costs `loss`.
    """
    values = np.unique(np.concatenate([inside, outside]))
    thresholds = (values[1:] + values[:-1]) / 2
    gains = reward * np.sort(outside).searchsorted(thresholds) - loss * np.sort(inside).searchsorted(thresholds)
    if not len(thresholds) or gains.max() <= 0:
        return 0.0, 0.0
    # The very best threshold overfits a few rows, so take the median of those that are nearly as good.
    good = np.flatnonzero(gains >= 0.85 * gains.max())
    chosen = good[len(good) // 2]
    return float(gains[chosen]), float(thresholds[chosen])
