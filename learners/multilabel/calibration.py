"""From each label's score to its probability, and the probability from which the label is given.

    P(label) = sigmoid(a + b·min(score − KNEE, 0) + c·max(score − KNEE, 0) + d·rival)

This is Platt scaling with two additions. The line bends, because an SVM's scores crowd together below its margin. And
the `rival`, the best score of the other labels, counts too, because where rows have few labels, one makes the others
less likely. A label's weights are drawn towards those that fit all labels together, so a rare label borrows from the
rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..answering.calibration import Calibration
from ..support.arrays import Flags, Floats, Ints
from ..support.stored import expect

KNEE, MAX_RIVAL = -0.5, 1.0
MIN_POSITIVES = 50
"""With fewer held-out labels than this, a fit would be noise, so a label is given where its score is positive."""
SHRINKAGE = 0.5
"""The precision of the Gaussian prior that holds a label's weights near the common ones."""
MIN_SLOPE = 0.01
NEWTON_STEPS, LAST_STEP = 30, 0.02
LABELS_PER_BLOCK = 16
MAX_COMMON_SCORES = 30_000
MACRO_WEIGHT = 0.5
"""The thresholds maximise the micro F1 plus this much of the macro F1."""
THRESHOLD_PRIOR_ROWS = 10
"""The F1 of a label with this many held-out rows is taken to be halfway between its measured one and the micro F1."""

Settings = tuple[float, ...]
"""One label's weights a, b, c and d, and then its threshold."""


class LabelTable(NamedTuple):
    """The calibration of some labels, as arrays with a column for each."""

    weights: Floats
    thresholds: Floats

    def probabilities(self, scores: Floats) -> Floats:
        """Return the probabilities for `scores`, which are rows by labels."""
        intercept, below, above, rival = self.weights
        from_knee = scores - KNEE
        return sigmoid(intercept + np.where(from_knee < 0, below, above) * from_knee + rival * _rivals(scores))


@dataclass(eq=False)
class LabelCalibration(Calibration):
    """The `Settings` of each label. It has no temperature and no out-of-scope threshold."""

    common: Settings = ()
    """Those of any label that `by_label` lacks, such as one that a lesson brought."""
    by_label: dict[str, Settings] = field(default_factory=dict)

    def validate(self) -> None:
        expect(self.threshold is None and type(self.rows) is int, "a number of rows, and no out-of-scope threshold")
        for each in (self.common, *self.by_label.values()):
            _, below, above, _, threshold = each
            expect(np.isfinite(each).all() and min(below, above) > 0 and 0 < threshold < 1, "slopes and a threshold")

    @property
    def is_fitted(self) -> bool:
        return True

    def table(self, labels: Sequence[str]) -> LabelTable:
        settings = np.array([self.by_label.get(label, self.common) for label in labels]).T.copy()
        return LabelTable(settings[:-1], settings[-1])


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-logits.clip(-30, 30)))
    return probabilities


def set_probabilities(probabilities: Floats, sets: Flags, *, always_labelled: bool) -> Floats:
    """Return the probability that each row has exactly its set of labels, taking the labels as independent.

    If rows are `always_labelled`, the probability of no label at all is shared among the other sets.
    """
    exactly: Floats = np.where(sets, probabilities, 1 - probabilities).prod(axis=-1)
    if not always_labelled:
        return exactly
    some_label = np.maximum(1 - (1 - probabilities).prod(axis=-1), exactly).clip(min=1e-12)
    return np.where(sets.any(axis=-1), exactly / some_label, exactly)


def _rivals(scores: Floats) -> Floats:
    """Return, for each row and label, the best score of the other labels. It is clipped to ±`MAX_RIVAL`."""
    if scores.shape[1] == 1:
        return np.zeros_like(scores)
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T[:, :, None]
    rivals: Floats = np.where(scores == first, second, first).clip(-MAX_RIVAL, MAX_RIVAL)
    return rivals


def fit_labels(scores: Floats, truth: Flags, labels: Sequence[str], *, slope: float, rows: int) -> LabelCalibration:
    """Fit a calibration to held-out `scores` and their `truth`, both rows by `labels`.

    `slope` is that of the log odds in the score to expect of the learner, and `rows` is how many instances it has.
    """
    expected = np.array([slope * KNEE, slope, slope, 0.0])
    if truth.sum() < MIN_POSITIVES:
        return LabelCalibration(votes=False, rows=rows, common=(*expected.tolist(), 0.5))
    scores_by_label, rivals, has = scores.T.copy(), _rivals(scores).T.copy(), truth.T.copy()  # Contiguous, for speed.
    sample = slice(max(MAX_COMMON_SCORES * len(truth) // truth.size, MIN_POSITIVES * 10))
    common = _logistic_fit(_pooled(scores_by_label, sample), _pooled(rivals, sample), _pooled(has, sample), expected)[0]
    blocks = [slice(start, start + LABELS_PER_BLOCK) for start in range(0, len(labels), LABELS_PER_BLOCK)]
    weights = np.vstack([_logistic_fit(scores_by_label[each], rivals[each], has[each], common) for each in blocks])
    common_threshold, thresholds = _thresholds(LabelTable(weights.T, np.empty(0)).probabilities(scores), truth)
    return LabelCalibration(
        votes=False,
        rows=rows,
        common=(*common.tolist(), common_threshold),
        by_label=dict(zip(labels, map(tuple, np.column_stack([weights, thresholds]).tolist()), strict=True)),
    )


def _pooled(by_label: NDArray[Any], rows: slice) -> NDArray[Any]:
    """Return some rows of all labels, as if they were of one label."""
    return by_label[:, rows].reshape(1, -1)


def _logistic_fit(scores: Floats, rivals: Floats, truth: Flags, prior: Floats) -> Floats:
    """Return the weights of each label, by Newton's method with a bounded step. The arrays are labels by rows."""
    from_knee = scores.astype(np.float64) - KNEE
    inputs = np.stack([np.ones_like(from_knee), from_knee.clip(max=0), from_knee.clip(min=0), rivals], axis=1)
    weights = np.tile(prior, (len(scores), 1))
    for _ in range(NEWTON_STEPS):
        probabilities = sigmoid(weights[:, None] @ inputs)
        errors, variances = probabilities - truth[:, None], probabilities * (1 - probabilities)
        gradient = inputs @ errors.swapaxes(1, 2) + SHRINKAGE * (weights - prior)[:, :, None]
        hessian = (inputs * variances) @ inputs.swapaxes(1, 2) + SHRINKAGE * np.eye(len(prior))
        step = np.linalg.solve(hessian, gradient)[:, :, 0]
        # A slope multiplies scores that may be large, so it changes by at most half of itself.
        limits = np.maximum(np.abs(weights) / 2, [1.0, 0.25, 0.25, 1.0])
        new = weights - step / np.maximum((np.abs(step) / limits).max(axis=1, keepdims=True), 1)
        new[:, 1:3] = new[:, 1:3].clip(min=MIN_SLOPE)
        change, weights = np.abs(new - weights).max(), new
        if change < LAST_STEP:
            break
    return weights.round(4)


def _thresholds(probabilities: Floats, truth: Flags) -> tuple[float, Floats]:
    """Return the common threshold, and each label's.

    For calibrated probabilities, the threshold that maximises F1 is half of that F1 (Lipton et al. 2014), which is
    steadier than the best threshold of the sample. So half of the micro F1 suits the micro F1, and half of a label's
    own suits the macro F1. The rarer a label, the more one of its rows moves the macro F1, and the more its own counts.
    """
    grid = np.arange(1, 11) / 20
    positives = truth.sum(axis=0)
    given = np.array([(probabilities >= cut).sum(axis=0) for cut in grid])
    hits = np.array([((probabilities >= cut) & truth).sum(axis=0) for cut in grid])
    common = max(float(f1(hits.sum(axis=1), given.sum(axis=1), positives.sum()).max()) / 2, float(grid[0]))
    trust = positives / (positives + THRESHOLD_PRIOR_ROWS)
    own = trust * f1(hits, given, positives).max(axis=0) / 2 + (1 - trust) * common
    rarity = MACRO_WEIGHT * positives.mean() / np.maximum(positives, 1)
    return round(common, 4), ((common + rarity * own) / (1 + rarity)).clip(min=grid[0]).round(4)


def f1(hits: Ints, given: Ints, positives: Ints) -> Floats:
    """Return the F1 from the counts of labels that were `given`, and of `hits` among those. 0/0 counts as 0."""
    scores: Floats = 2 * hits / np.maximum(given + positives, 1)
    return scores
