"""Measuring sets of labels against the true sets."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ..answering.answers import Answers
from ..answering.evaluating import calibration_bins, class_scores, separation_of
from ..answering.evaluation import Confusion, Evaluation, Mistakes, Predictions
from ..answering.metrics import interval_text, mean, wilson
from ..support.arrays import Flags
from ..tables.column import Cells
from ..tables.label_sets import labels_of
from ..tables.table import Table
from .answers import LabelSetAnswers
from .estimate import label_curves, micro_and_macro_f1

MIN_PROBABILITY = 0.05
"""The calibration is measured on the labels with at least this probability, since the many others would hide it."""


@dataclass(frozen=True)
class LabelSetEvaluation(Evaluation):
    """With several labels a row, `accuracy` counts the rows whose whole set is right. The classes are the labels.

    `precision` is the share of the given labels that are right. A confusion is a missed label with a wrong one that
    its row got. `top3` is the share of the true labels that are among the first three.
    """

    micro_f1: float = 0.0
    """The F1 over all labels together. An abstention gives none."""
    label_precision: float | None = None
    recall: float = 0.0
    """The share of the true labels that were given."""

    @property
    def precision(self) -> float | None:
        """The share of the given labels that are right. None if there is none."""
        return self.label_precision

    def figures(self) -> dict[str, str]:
        found = {"micro F1": f"{self.micro_f1:.1%}", "macro F1": f"{self.macro_f1:.1%}"}
        if self.precision is not None:
            found["precision"] = f"{self.precision:.1%}"
        found["recall"] = f"{self.recall:.1%}"
        found["whole set right"] = f"{self.accuracy:.1%}"
        found["95% interval"] = interval_text(self.interval)
        if self.auc is not None:
            found["AUC"] = f"{self.auc:.1%}"
            found["average precision"] = f"{self.average_precision:.1%}"
        found["calibration error"] = f"{self.ece:.1%}"
        found["abstained"] = f"{self.abstained:.1%}"
        return found


def evaluation_of_label_sets(answers: Answers, rows: Table) -> LabelSetEvaluation:
    """Summarise the `answers` of a multi-label model to aligned, labelled `rows`."""
    assert isinstance(answers, LabelSetAnswers)
    schema, known = answers.classifier.schema, answers.classes
    sets = rows.columns[schema.label]
    unknown = sorted(schema.class_counts(sets).keys() - set(known))
    labels = known + unknown
    truth = schema.memberships(sets, labels).dense(len(labels))
    given = np.pad(answers.given, ((0, 0), (0, len(unknown))))
    probabilities = np.pad(answers.probabilities, ((0, 0), (0, len(unknown))))
    right, answered = answers.right(sets), ~answers.abstained
    accuracy, true_labels = float(right.mean()), max(int(truth.sum()), 1)
    micro_f1, macro_f1 = micro_and_macro_f1(given, truth)
    separations = [
        separation_of(known[c], int(each.hits[-1]), each)
        for c, each in label_curves(answers.probabilities, truth[:, : len(known)]).items()
    ]
    likely = probabilities >= min(MIN_PROBABILITY, probabilities.max())
    bins, ece = calibration_bins(probabilities[likely], truth[likely], np.ones(int(likely.sum())))
    likelihoods = np.maximum(np.where(truth, probabilities, 1 - probabilities), np.finfo(np.float64).eps)
    counts = np.column_stack([each.sum(axis=0) for each in (truth, given, given & truth)])
    predicted = Predictions(answers.guesses.codes, answers.best_confidence, answers.abstained, right)
    return LabelSetEvaluation(
        model=answers.model,
        source=rows.source,
        rows=rows.rows,
        accuracy=accuracy,
        interval=wilson(int(right.sum()), rows.rows),
        cost=1 - accuracy,
        costs={},
        top3=int(np.take_along_axis(truth, answers.ranks(3), axis=1).sum()) / true_labels,
        macro_f1=macro_f1,
        abstained=float(answers.abstained.mean()),
        accuracy_when_answering=float(right[answered].mean()) if answered.any() else None,
        ece=ece,
        unknown_classes=unknown,
        classes=class_scores(labels, counts, weights=counts),
        confusions=_confusions(sets, answers.guesses, answered & ~right),
        calibration=bins,
        errors=Mistakes(
            rows, schema.label, answers.guesses.values, predicted, np.flatnonzero(~right), schema.as_answer
        ),
        baseline=max(sets.counts().values()) / rows.rows,
        auc=mean([each.auc for each in separations]),
        average_precision=mean([each.average_precision for each in separations]),
        lift=mean([each.lift for each in separations]),
        log_loss=float(-np.log(likelihoods).sum(axis=1).mean()),
        separations=sorted(separations, key=lambda each: (each.rows, each.label)),
        class_count=len(known),
        micro_f1=micro_f1,
        label_precision=float(truth[given].mean()) if given.any() else None,
        recall=int((given & truth).sum()) / true_labels,
    )


def _confusions(truth: Cells, guesses: Cells, wrong: Flags) -> list[Confusion]:
    pairs = Counter[tuple[str, str]]()
    for row in np.flatnonzero(wrong).tolist():
        true, given = set(labels_of(truth[row])), set(labels_of(guesses[row]))
        pairs.update((missed, added) for missed in true - given for added in given - true)
    found = [Confusion(missed, added, rows) for (missed, added), rows in pairs.items()]
    return sorted(found, key=lambda each: (-each.rows, each.label, each.answer))
