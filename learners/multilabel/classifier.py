"""A version whose rows have several labels. Its learner gives each label a score of its own."""

from typing import Any, Self

import numpy as np

from ..answering.classifier import Classifier
from ..answering.extras import NO_EXTRAS, Extras
from ..answering.held_out import HeldOut, held_out, held_out_everywhere, scores_of
from ..answering.metrics import Curve
from ..columns.multi_label_schema import MultiLabelSchema
from ..contract import Learner
from ..encoding.cases import Cases
from ..support.arrays import Flags, Floats
from ..support.derived import derived
from ..support.stored import expect
from ..tables.label_sets import NO_LABELS, cell_of, labels_of
from .answers import LabelSetAnswers
from .calibration import LabelCalibration, LabelTable, fit_labels
from .estimate import estimate_of, label_curves

ENOUGH_ROWS = 10_000
"""No more folds are tried once this many rows have been held out. A rare label needs many."""
MARGIN_SLOPE = 3.0
"""The usual slope of the log odds in an SVM's margin. Other learners' scores are log odds already."""


class MultiLabelClassifier(Classifier):
    """Its `classes` are the single labels, and its answers are sets of them."""

    calibration: LabelCalibration
    always_labelled: bool
    """Whether every row of the training data had a label. An answer then has at least the likeliest one."""

    def __init__(self, *parts: Any, **named_parts: Any) -> None:
        super().__init__(*parts, **named_parts)
        rows, labels = self.learned.data.rows, self.learned.features.classes
        if not self.calibration.by_label.keys() <= set(labels):  # The name of an erased label must not stay behind.
            kept = {label: each for label, each in self.calibration.by_label.items() if label in labels}
            self.calibration = self.calibration.replace(by_label=kept)
        self.always_labelled = not (rows.table.columns[self.schema.label].holds(NO_LABELS) & rows.from_data).any()

    def _validate_labels(self) -> None:
        expect(isinstance(self.schema, MultiLabelSchema), "a schema of label sets")
        expect(isinstance(self.calibration, LabelCalibration), "a calibration for each label")
        expect(type(self.always_labelled) is bool and self.learned.scores_each_label, "a score for each label")
        for cell in self.base.rows().table.columns[self.schema.label].occurring:
            labels = labels_of(cell)
            expect(all(type(each) is str for each in labels) and cell_of(labels) == cell, "sorted lists of labels")

    @derived
    def label_table(self) -> LabelTable:
        """The calibration and the thresholds of the learner's labels."""
        return self.calibration.table(self.learner.features.classes)

    @derived
    def taught_labels(self) -> dict[int, list[int]]:
        """The numbers of each taught example's labels, by its id."""
        if (rows := self.base.taught_rows()) is None:
            return {}
        labels = self.schema.memberships(rows.table.columns[self.schema.label], self.classes)
        return {instance: labels.row(row).tolist() for row, instance in enumerate(rows.ids.tolist())}

    def answer(
        self,
        cases: Cases,
        model: str = "",
        min_confidence: float | None = None,
        extras: Extras = NO_EXTRAS,
        refused: dict[int, str] | None = None,
    ) -> LabelSetAnswers:
        return LabelSetAnswers(self, cases, scores_of(self.learner, cases), min_confidence, model, extras, refused)

    def decide(self, cases: Cases, scores: Floats, *, use_lessons: bool = True) -> LabelSetAnswers:
        return LabelSetAnswers(self, cases, scores, use_lessons=use_lessons)

    def confidences_of(self, scores: Floats) -> Floats:
        shares = self.learner.features.class_counts / len(self.base)
        return np.where(np.isnan(scores), shares, self.label_table.probabilities(scores))

    def measured(self, held: HeldOut, optimism: float = 0.0) -> Self:
        data = self.learner.data
        answers = self.decide(data.cases.take(held.rows), held.scores, use_lessons=False)
        return self.replace(stored_estimate=estimate_of(data, held, answers) if len(held) else None)

    def recalibrated(self, held: HeldOut) -> Self:
        return self.replace(calibration=calibrate(self.learner, held))

    def held_out_curves(self, held: HeldOut) -> dict[int, Curve]:
        return label_curves(self.confidences_of(held.scores), true_labels(self.learner, held))

    def held_out(self) -> HeldOut:
        return held_out(self.learner, ENOUGH_ROWS)

    def cross_validated(self) -> tuple[HeldOut, Floats]:
        held = held_out_everywhere(self.learner)
        return held, self.confidences_of(held.scores)


def true_labels(learner: Learner[Any], held: HeldOut) -> Flags:
    """Return which labels the held-out rows have, as rows by labels."""
    return learner.data.memberships.take(held.rows).dense(len(learner.features.classes))


def calibrate(learner: Learner[Any], held: HeldOut) -> LabelCalibration:
    """Fit the probabilities and the thresholds of a learner's labels on its held-out scores."""
    held = held.take(held.answered)
    slope = 1.0 if learner.gives_log_odds else MARGIN_SLOPE
    labels, truth = learner.features.classes, true_labels(learner, held)
    return fit_labels(held.scores, truth, labels, slope=slope, rows=len(learner.data))
