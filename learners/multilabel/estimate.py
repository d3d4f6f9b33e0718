"""What to expect of a multi-label model on new data, from its held-out predictions."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ..answering.estimate import QUANTILES, Estimate
from ..answering.held_out import HeldOut
from ..answering.metrics import Curve, mean, wilson
from ..encoding.dataset import Dataset
from ..support.arrays import Flags, Floats
from ..support.stored import expect
from .answers import LabelSetAnswers
from .calibration import f1


@dataclass(eq=False)
class LabelSetEstimate(Estimate):
    """The `accuracy` is the share of rows whose whole set is right, and the `precision` that of the given labels."""

    micro_f1: float = 0.0
    macro_f1: float = 0.0

    def validate(self) -> None:
        super().validate()
        expect(0 <= self.micro_f1 <= 1 and 0 <= self.macro_f1 <= 1, "F1 scores from 0 to 1")


def micro_and_macro_f1(given: Flags, truth: Flags) -> tuple[float, float]:
    """Return the F1 over all labels together, and the mean F1 of the labels that are true or given in some row."""
    hits, answers, positives = (each.sum(axis=0) for each in (given & truth, given, truth))
    occurring = answers + positives > 0
    if not occurring.any():
        return 1.0, 1.0
    return float(f1(hits.sum(), answers.sum(), positives.sum())), float(f1(hits, answers, positives)[occurring].mean())


def label_curves(probabilities: Floats, truth: Flags) -> dict[int, Curve]:
    """Return, by its column, the curve of each label that some rows have and some lack."""
    mixed = np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0)).tolist()
    return {label: Curve.of(probabilities[:, label], truth[:, label]) for label in mixed}


def estimate_of(data: Dataset, held: HeldOut, answers: LabelSetAnswers) -> LabelSetEstimate:
    """Summarise the `answers` for at least one held-out row of `data`."""
    sets = data.rows.table.columns[data.schema.label].take(held.rows)
    truth, right, given = answers.holds(sets), answers.right(sets), answers.given
    accuracy, independent_rows = float(right.mean()), len(np.unique(data.units[held.rows]))
    micro_f1, macro_f1 = micro_and_macro_f1(given, truth)
    label_rows = answers.chosen.sum(axis=0)
    return LabelSetEstimate(
        accuracy=accuracy,
        interval=wilson(accuracy * independent_rows, independent_rows),
        rows=len(held),
        baseline=Counter(sets.counts()).most_common(1)[0][1] / len(held),
        auc=mean([curve.auc for curve in label_curves(answers.probabilities, truth).values()]),
        group=data.schema.group,
        time=data.schema.time,
        cost=1 - accuracy,
        precision=float(truth[given].mean()) if given.any() else None,
        coverage=float(1 - answers.abstained.mean()),
        class_shares=dict(zip(answers.classes, (label_rows / max(label_rows.sum(), 1)).tolist(), strict=True)),
        confidence_quantiles=np.quantile(answers.best_confidence, QUANTILES).astype(np.float32),
        micro_f1=micro_f1,
        macro_f1=macro_f1,
    )
