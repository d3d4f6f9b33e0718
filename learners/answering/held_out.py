"""A learner's scores, on new cases and in cross-validation.

One set of held-out predictions is used to choose a learner, calibrate it, estimate, set thresholds and audit labels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..columns.schema import times
from ..contract import Learner
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.folds import Fold
from ..support.arrays import Flags, Floats, Ints

MAX_SCORES_PER_BLOCK = 4_000_000
PERIODS = 10
ENOUGH_ROWS = 500
"""Where each fold costs a training, no more folds are tried once this many rows have been held out."""


def scores_of(learner: Learner[Any], cases: Cases) -> Floats:
    """Return a learner's scores, computed a block of cases at a time to bound memory.

    They are in single precision, so that scores which differ only by the order of a sum are equal, and tie.
    """
    classes, count = len(cases.features.classes), len(cases)
    block = max(MAX_SCORES_PER_BLOCK // classes, 1)
    if 0 < count <= block:
        return learner.scores(cases).astype(np.float32)
    scores = np.empty((count, classes), np.float32)
    for start in range(0, count, block):
        scores[start : start + block] = learner.scores(cases.take(np.arange(start, min(start + block, count))))
    return scores


@dataclass(frozen=True)
class HeldOut:
    """The scores of some rows of a dataset, each from a model that was not trained on that row's fold."""

    rows: Ints
    """Their indices in the dataset."""
    truth: Ints
    """Their classes, as the whole dataset numbers them."""
    scores: Floats
    """float32, rows by the classes of the whole dataset. A row of NaN is an abstention."""
    learnable: Flags
    """Whether the model that scored the row had any example of its class."""
    weights: Floats
    """How much each counts, as in `Dataset.weights`."""

    @classmethod
    def of(cls, data: Dataset, fold: Fold, scores: Floats) -> Self:
        """Wrap the scores of `fold.test`, and put the rows in an order that depends on their content alone."""
        places = np.argsort(data.rank[fold.test])
        rows = fold.test[places]
        trained = np.bincount(data.y[fold.train], minlength=len(data.features.classes)) > 0
        return cls(rows, data.y[rows], scores[places].astype(np.float32), trained[data.y[rows]], data.weights[rows])

    @classmethod
    def concat(cls, parts: Sequence["HeldOut"], classes: int) -> Self:
        """Join the predictions of several folds, or of none."""
        no_scores = np.empty((0, classes), np.float32)
        none = HeldOut(np.empty(0, int), np.empty(0, np.int32), no_scores, np.empty(0, bool), np.empty(0))
        columns = zip(*(each._arrays for each in (none, *parts)), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Ints | Flags | slice) -> "HeldOut":
        """Return the predictions of some of the rows."""
        return HeldOut(*(array[chosen] for array in self._arrays))

    @property
    def _arrays(self) -> tuple[Any, ...]:
        return self.rows, self.truth, self.scores, self.learnable, self.weights

    def distinct(self, data: Dataset) -> "HeldOut":
        """Return the predictions with duplicates counted once, as a standard error or a confidence bound needs."""
        return self.take(data.counted[self.rows])

    def design_effect(self, data: Dataset) -> float:
        """Return Kish's design effect: how many of these rows carry as much information as one independent row.

        Errors are correlated within duplicates and groups, so the variance is computed over those clusters. With a
        time column it is also computed over a few periods, and the larger one counts. Unequal weights raise it too.
        """
        if not len(self):
            return 1.0
        weights = self.weights / self.weights.mean()
        unit_of_row = np.unique(data.units[self.rows], return_inverse=True)[1]
        if self.right.all() or not self.right.any():
            return float((weights**2).sum() / (unit_of_row.max() + 1))
        accuracy = np.average(self.right, weights=weights)
        residuals = weights * (self.right - accuracy)
        unit_sums = np.bincount(unit_of_row, residuals)
        variance = (unit_sums**2).sum()
        if data.schema.time:
            in_order = residuals[np.argsort(times(data.rows.table)[self.rows], kind="stable")]
            variance = max(variance, sum(period.sum() ** 2 for period in np.array_split(in_order, PERIODS)))
        return max(float(variance / (len(self) * accuracy * (1 - accuracy))), 1.0)

    @property
    def answered(self) -> Flags:
        """Which rows the learner did not abstain on."""
        answered: Flags = ~np.isnan(self.scores[:, 0])
        return answered

    @property
    def right(self) -> Flags:
        """Which rows have their true class first. An abstention is wrong."""
        right: Flags = self.answered & (self.scores.argmax(axis=1) == self.truth)
        return right


def held_out(learner: Learner[Any], enough: int | None = ENOUGH_ROWS) -> HeldOut:
    """Cross-validate a fitted learner on `data.splits()`, until `enough` rows are held out; None tries every fold."""
    return _cross_validated(learner, learner.data.splits(), enough)


def held_out_everywhere(learner: Learner[Any]) -> HeldOut:
    """Cross-validate a fitted learner on every instance: also on earlier periods, and on provisional examples."""
    return _cross_validated(learner, learner.data.splits(every_period=True, provisional=True), None)


def trial_scores(kind: type[Learner[Any]], params: Mapping[str, object], data: Dataset, fold: Fold) -> Floats:
    """Train a learner on `fold.train`, and return its scores for `fold.test`, by the classes of all of `data`."""
    model = kind.fitted(data.take(fold.train), params)
    scores = scores_of(model, Cases.encode(model.features, data.rows.table.take(fold.test)))
    return widened(scores, model.features.classes, data.features.classes, votes=kind.votes)


def widened(scores: Floats, known: list[str], classes: list[str], *, votes: bool) -> Floats:
    """Renumber the scores of a model with the classes `known`. Any other of `classes` gets the lowest score."""
    if known == classes:
        return scores
    lowest = scores.min(axis=1, keepdims=True)  # NaN where the model abstains.
    wide = np.repeat(lowest * 0 if votes else lowest - 1, len(classes), axis=1)
    numbers = {label: number for number, label in enumerate(classes)}
    wide[:, [numbers[label] for label in known]] = scores
    return wide


def _cross_validated(learner: Learner[Any], folds: list[Fold], enough: int | None) -> HeldOut:
    data, parts = learner.data, list[HeldOut]()
    # A learner's own folds never hold out a provisional example.
    has_own_folds = bool(folds) and not any(data.rows.provisional[fold.test].any() for fold in folds)
    out_of_fold = learner.out_of_fold() if has_own_folds else None
    for fold in folds:
        if out_of_fold is not None and not np.isnan(out_of_fold[fold.test, 0]).all():
            scores = out_of_fold[fold.test]
        elif enough is not None and sum(len(part.distinct(data)) for part in parts) >= enough:
            continue
        elif (shortcut := learner.scores_without(fold.test)) is not None:
            scores = shortcut
        else:
            scores = trial_scores(type(learner), learner.settings, data, fold)
        parts.append(HeldOut.of(data, fold, scores))
    return HeldOut.concat(parts, len(data.features.classes))
