"""What to expect of a model on new data, from its held-out predictions."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from ..encoding.dataset import Dataset
from ..support.arrays import Flags, Floats
from ..support.json_values import NOT_IN_JSON, KeyedResult
from ..support.stored import Stored, expect, expect_array
from .decisions import Decisions
from .held_out import HeldOut
from .metrics import curves, mean, wilson
from .performance import Performance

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
    """How a version's decisions, with its policy, fared on rows that the measuring models had not seen.

    Shares are from 0 to 1. The accuracy, its interval and the rows are always there. The other figures may not have
    been measured.
    """

    accuracy: float
    """An abstention counts as wrong."""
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
    cost: float | None = None
    """The mean cost of a row, by the policy's costs. An abstention costs as an error does."""
    precision: float | None = None
    """The share of the given answers that are right."""
    coverage: float | None = None
    """The share of the rows that get an answer."""
    optimism: float = field(default=0.0, metadata=NOT_IN_JSON)
    """The selection bias that the figures allow for."""
    class_shares: dict[str, float] = field(default_factory=dict, metadata=NOT_IN_JSON)
    """The share of the rows that have each class first, answered or not, to compare live traffic with."""
    confidence_quantiles: Floats = field(default_factory=lambda: np.empty(0, np.float32), metadata=NOT_IN_JSON)
    """The percentiles 0 to 100 of the confidence in that first class. It may be empty."""
    score_quantiles: Floats = field(default_factory=lambda: np.empty(0, np.float32), metadata=NOT_IN_JSON)
    """The same of the highest score, among the rows that were answered."""

    json_properties = ("rare_classes",)

    @classmethod
    def of(cls, data: Dataset, held: HeldOut, decisions: Decisions, optimism: float = 0.0) -> Self:
        """Summarise the `decisions` for at least one held-out row of `data`.

        `optimism` is the selection bias of an answer's accuracy, where the learner was chosen on these same rows.
        """
        truth = data.rows.table.columns[data.schema.label].take(held.rows)
        right = decisions.right(truth)
        measured = Performance.of(
            decisions.classifier.policy, truth, right=right, abstained=decisions.abstained, weights=held.weights
        )
        baseline = float(np.average(held.truth == data.class_weights.argmax(), weights=held.weights))
        # Where no learner finds a signal, the optimism is mostly noise, so do not correct to below the baseline.
        accuracy = max(measured.accuracy - optimism * measured.coverage, min(measured.accuracy, baseline))
        effective_rows = len(held) / held.design_effect(data)
        class_weights = np.bincount(decisions.best, held.weights, len(decisions.classes))
        return cls(
            accuracy=accuracy,
            interval=wilson(accuracy * effective_rows, effective_rows),
            rows=len(held),
            baseline=baseline,
            auc=mean([curve.auc for curve in curves(decisions.confidences, held.truth, held.weights).values()]),
            rare=tuple((each.label, each.share, each.rows, each.recall) for each in _rare_classes(data, held, right)),
            group=data.schema.group,
            time=data.schema.time,
            cost=measured.cost + (measured.accuracy - accuracy),
            precision=min(accuracy / measured.coverage, 1.0) if measured.coverage else None,
            coverage=measured.coverage,
            optimism=optimism,
            class_shares=dict(zip(decisions.classes, (class_weights / class_weights.sum()).tolist(), strict=True)),
            confidence_quantiles=_percentiles(decisions.best_confidence, held.weights),
            score_quantiles=_percentiles(held.scores[held.answered].max(axis=1), held.weights[held.answered]),
        )

    @property
    def rare_classes(self) -> list[RareClass]:
        """The rarest first."""
        return [RareClass(*each) for each in self.rare]

    def validate(self) -> None:
        shares = [self.accuracy, *self.interval, self.baseline or 0, self.auc or 0]
        expect(all(len(each) == len(RareClass._fields) for each in self.rare), "a label and three numbers a class")
        shares += [share for each in self.rare_classes for share in (each.share, each.recall)]
        shares += [self.precision or 0, self.coverage or 0, self.optimism, *self.class_shares.values()]
        expect(self.cost is None or (isinstance(self.cost, float) and self.cost >= 0), "a cost from 0")
        expect(len(self.interval) == 2 and isinstance(self.rows, int), "an interval, and a whole number of rows")
        expect(all(isinstance(each, int | float) and 0 <= each <= 1 for each in shares), "shares from 0 to 1")
        for quantiles in (self.confidence_quantiles, self.score_quantiles):
            expect_array(quantiles, np.floating, (None,), "the quantiles")


def _rare_classes(data: Dataset, held: HeldOut, right: Flags) -> list[RareClass]:
    classes, shares = data.features.classes, data.class_weights / data.class_weights.sum()
    counted = (None, held.weights, held.weights * right)
    rows, weights, found = (np.bincount(held.truth, each, len(classes)) for each in counted)
    rare = np.flatnonzero((shares < RARE_FRACTION / len(classes)) & (rows > 0))[::-1].tolist()
    rarest = sorted(rare, key=shares.item)[:MAX_RARE_CLASSES]
    return [RareClass(classes[c], float(shares[c]), int(rows[c]), float(found[c] / weights[c])) for c in rarest]


def _percentiles(values: Floats, weights: Floats) -> Floats:
    if len(values) and np.ptp(weights):  # numpy interpolates only between values of equal weight.
        return np.quantile(values, QUANTILES, weights=weights, method="inverted_cdf").astype(np.float32)
    return np.asarray(np.quantile(values, QUANTILES) if len(values) else [], np.float32)
