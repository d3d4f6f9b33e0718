"""What to expect of a model on new data, from its held-out predictions."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from ..encoding.dataset import Dataset
from ..support.arrays import Floats
from ..support.json_values import NOT_IN_JSON, KeyedResult
from ..support.stored import Stored, expect, expect_array
from .calibration import Calibration
from .held_out import HeldOut
from .metrics import curves, mean, wilson

RARE_FRACTION = 0.5
"""A class is rare if it has less than this fraction of the rows that it would have in balanced data."""
MAX_RARE_CLASSES = 5
QUANTILES = np.linspace(0, 1, 101)


class RareClass(NamedTuple):
    """A class with this `share` of the instances. Of its held-out `rows`, the share `recall` got it as the answer."""

    label: str
    share: float
    rows: int
    recall: float


@dataclass(eq=False)
class Estimate(Stored, KeyedResult):
    """Measured on rows that the measuring models had not seen, before any policy. Shares are from 0 to 1.

    The accuracy, its interval and the rows are always there. The other figures may not have been measured.
    """

    accuracy: float
    interval: tuple[float, float]
    """The 95% interval of the accuracy."""
    rows: int
    """How many rows were held out. The interval allows for duplicates and groups, which are not independent."""
    baseline: float | None = None
    """The accuracy, on the same rows, of always answering the commonest class."""
    auc: float | None = None
    """The one-vs-rest AUC, averaged over classes. None if the rows have one class."""
    rare: tuple[tuple[str, float, int, float], ...] = field(default=(), metadata=NOT_IN_JSON)
    """`rare_classes`, as they are stored."""
    group: str | None = None
    """The column whose groups were held out whole."""
    time: str | None = None
    """The column by which the latest rows were held out."""
    confidence_quantiles: Floats = field(default_factory=lambda: np.empty(0, np.float32), metadata=NOT_IN_JSON)
    """The percentiles 0 to 100 of the rows' highest confidence, to compare live traffic with. It may be empty."""
    score_quantiles: Floats = field(default_factory=lambda: np.empty(0, np.float32), metadata=NOT_IN_JSON)
    """The same of the highest score, among the rows that were answered."""

    json_properties = ("rare_classes",)

    @classmethod
    def of(cls, data: Dataset, held: HeldOut, calibration: Calibration, optimism: float = 0.0) -> Self | None:
        """Summarise the held-out rows of `data`, or return None if there are none.

        `optimism` is the selection bias to subtract, where the learner was chosen on these same rows.
        """
        if not len(held):
            return None
        confidences = calibration.of_held_out(held, data.features.class_counts)
        measured, baseline = float(held.right.mean()), float((held.truth == 0).mean())
        # Where no learner finds a signal, the optimism is mostly noise, so do not correct to below the baseline.
        accuracy = max(measured - optimism, min(measured, baseline))
        effective_rows = len(held) / held.design_effect(data)
        return cls(
            accuracy=accuracy,
            interval=wilson(accuracy * effective_rows, effective_rows),
            rows=len(held),
            baseline=baseline,
            auc=mean([curve.auc for curve in curves(confidences, held.truth).values()]),
            rare=tuple((each.label, each.share, each.rows, each.recall) for each in _rare_classes(data, held)),
            group=data.schema.group,
            time=data.schema.time,
            confidence_quantiles=_percentiles(confidences.max(axis=1)),
            score_quantiles=_percentiles(held.scores[held.answered].max(axis=1)),
        )

    @property
    def rare_classes(self) -> list[RareClass]:
        """The rarest first."""
        return [RareClass(*each) for each in self.rare]

    def validate(self) -> None:
        shares = [self.accuracy, *self.interval, self.baseline or 0, self.auc or 0]
        expect(all(len(each) == len(RareClass._fields) for each in self.rare), "a label and three numbers a class")
        shares += [share for each in self.rare_classes for share in (each.share, each.recall)]
        expect(len(self.interval) == 2 and isinstance(self.rows, int), "an interval, and a whole number of rows")
        expect(all(isinstance(each, int | float) and 0 <= each <= 1 for each in shares), "shares from 0 to 1")
        for quantiles in (self.confidence_quantiles, self.score_quantiles):
            expect_array(quantiles, np.floating, (None,), "the quantiles")


def _rare_classes(data: Dataset, held: HeldOut) -> list[RareClass]:
    classes, shares = data.features.classes, data.features.class_counts / len(data)
    rows, found = (np.bincount(truth, minlength=len(classes)) for truth in (held.truth, held.truth[held.right]))
    rarest = np.flatnonzero((shares < RARE_FRACTION / len(classes)) & (rows > 0))[::-1][:MAX_RARE_CLASSES].tolist()
    return [RareClass(classes[c], float(shares[c]), int(rows[c]), float(found[c] / rows[c])) for c in rarest]


def _percentiles(values: Floats) -> Floats:
    return np.asarray(np.quantile(values, QUANTILES) if len(values) else [], np.float32)
