"""From each label's score to its probability, and the probability from which the label is given.

P(label) = sigmoid(slope · score + intercept), as in Platt scaling. A label's line is drawn towards the one that fits
all labels together, so that a rare label borrows from the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..answering.calibration import Calibration
from ..support.arrays import Flags, Floats, Ints
from ..support.stored import expect

MIN_POSITIVES = 50
"""With fewer held-out labels than this, a fit would be noise, so a label is given where its score is positive."""
SHRINKAGE = 2.0
"""The precision of the Gaussian prior that holds a label's slope and intercept near the common ones."""
THRESHOLD_PRIOR_ROWS = 20
"""A label with this many held-out rows has a threshold halfway between its own and the common one."""
MIN_SLOPE = 0.01
NEWTON_STEPS = 30
LABELS_PER_BLOCK = 32
MAX_COMMON_SCORES = 100_000

Line = tuple[float, float, float]
"""A slope, an intercept, and the threshold on the probability."""


@dataclass(eq=False)
class LabelCalibration(Calibration):
    """A `Line` for each label. It has no temperature and no out-of-scope threshold."""

    common: Line = (1.0, 0.0, 0.5)
    """The line of any label that `lines` lacks, such as one that a lesson brought."""
    lines: dict[str, Line] = field(default_factory=dict)

    def validate(self) -> None:
        expect(self.threshold is None and type(self.rows) is int, "a number of rows, and no out-of-scope threshold")
        for slope, intercept, threshold in (self.common, *self.lines.values()):
            expect(0 < slope < np.inf and np.isfinite(intercept) and 0 < threshold < 1, "a rising line and a threshold")

    @property
    def is_fitted(self) -> bool:
        return True

    def table(self, labels: Sequence[str]) -> Floats:
        """Return the slopes, the intercepts and the thresholds of these labels, as three rows."""
        return np.array([self.lines.get(label, self.common) for label in labels]).T.copy()


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-logits.clip(-30, 30)))
    return probabilities


def fit_labels(scores: Floats, truth: Flags, labels: Sequence[str], *, slope: float, rows: int) -> LabelCalibration:
    """Fit a calibration to held-out `scores` and their `truth`, both rows by `labels`.

    `slope` is the one to expect of the learner, and `rows` is how many instances it has.
    """
    if truth.sum() < MIN_POSITIVES:
        return LabelCalibration(votes=False, rows=rows, common=(slope, 0.0, 0.5))
    step = max(truth.size // MAX_COMMON_SCORES, 1)
    common = _logistic_fit(scores[::step].reshape(-1, 1), truth[::step].reshape(-1, 1), (slope, 0.0))[:, 0]
    blocks = [slice(start, start + LABELS_PER_BLOCK) for start in range(0, len(labels), LABELS_PER_BLOCK)]
    slopes, intercepts = np.hstack([_logistic_fit(scores[:, each], truth[:, each], tuple(common)) for each in blocks])
    common_threshold, thresholds = _thresholds(sigmoid(scores * slopes + intercepts), truth)
    lines = zip(slopes.tolist(), intercepts.tolist(), thresholds.tolist(), strict=True)
    return LabelCalibration(
        votes=False,
        rows=rows,
        common=(float(common[0]), float(common[1]), common_threshold),
        lines=dict(zip(labels, lines, strict=True)),
    )


def _logistic_fit(scores: Floats, truth: Flags, prior: Sequence[float]) -> Floats:
    """Return the slopes and the intercepts of all columns, as two rows, by Newton's method with a bounded step."""
    scores = scores.astype(np.float64)
    slopes, intercepts = (np.full(scores.shape[1], start) for start in prior)
    for _ in range(NEWTON_STEPS):
        probabilities = sigmoid(scores * slopes + intercepts)
        errors, weights = probabilities - truth, probabilities * (1 - probabilities)
        slope_gradient = np.einsum("ij,ij->j", errors, scores) + SHRINKAGE * (slopes - prior[0])
        intercept_gradient = errors.sum(axis=0) + SHRINKAGE * (intercepts - prior[1])
        weighted = weights * scores
        slope_hessian = np.einsum("ij,ij->j", weighted, scores) + SHRINKAGE
        mixed_hessian, intercept_hessian = weighted.sum(axis=0), weights.sum(axis=0) + SHRINKAGE
        determinant = slope_hessian * intercept_hessian - mixed_hessian**2
        slope_step = (intercept_hessian * slope_gradient - mixed_hessian * intercept_gradient) / determinant
        intercept_step = (slope_hessian * intercept_gradient - mixed_hessian * slope_gradient) / determinant
        largest = np.maximum(
            np.maximum(np.abs(slope_step) / np.maximum(slopes / 2, 0.25), np.abs(intercept_step)), 1e-9
        )
        damping = np.minimum(1 / largest, 1.0)
        slopes = np.maximum(slopes - damping * slope_step, MIN_SLOPE)
        intercepts = intercepts - damping * intercept_step
        if largest.max() < 0.01:
            break
    return np.array([slopes, intercepts]).round(4)


def _thresholds(probabilities: Floats, truth: Flags) -> tuple[float, Floats]:
    """Return the common threshold, and each label's.

    For calibrated probabilities, the threshold that maximises F1 is half of that F1 (Lipton et al. 2014). This is
    steadier than the best threshold itself. Half of the micro F1 suits the common labels, and half of a label's own
    F1 suits the macro F1, so the two are averaged.
    """
    grid = np.arange(1, 11) / 20
    positives = truth.sum(axis=0)
    given = np.array([(probabilities >= cut).sum(axis=0) for cut in grid])
    hits = np.array([((probabilities >= cut) & truth).sum(axis=0) for cut in grid])
    common = max(float(f1(hits.sum(axis=1), given.sum(axis=1), positives.sum()).max()) / 2, grid[0])
    own = f1(hits, given, positives).max(axis=0) / 2
    trust = 0.5 * positives / (positives + THRESHOLD_PRIOR_ROWS)
    return round(common, 4), (trust * own + (1 - trust) * common).round(4)


def f1(hits: Ints, given: Ints, positives: Ints) -> Floats:
    """Return the F1 of labels that were `given` so often, `hits` of them rightly. With nothing to count, it is 0."""
    scores: Floats = 2 * hits / np.maximum(given + positives, 1)
    return scores
