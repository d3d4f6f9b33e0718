"""Text as one more input: the score that `svm-pro` gives it, scaled to log odds. Boosting adds the columns to that."""

from typing import Self

import numpy as np

from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.features import Features
from ..encoding.folds import Fold
from ..prototypes.svm.svm_pro import SvmPro
from ..support.arrays import Floats, Sparse
from ..support.stored import Stored, expect
from .engine import derivatives
from .outputs import Outputs

NEWTON_STEPS = 30
UNMEASURED_WEIGHT = 2.0
"""About what the weight comes to. It stands in on a table with too few rows to hold any out."""


class TextScore(Stored):
    """A model of the text columns alone, and the `weight` that turns its scores into log odds."""

    def __init__(self, model: SvmPro, outputs: Outputs, weight: float) -> None:
        self.model, self.vocabulary, self.outputs, self.weight = model, model.features, outputs, weight

    @classmethod
    def fitted(cls, data: Dataset, outputs: Outputs, splits: list[Fold], prior: Floats) -> tuple[Self, Floats, Floats]:
        """Return it, the prior that suits it, and what it adds to each output for the rows in `data.order`.

        Those amounts come from models that did not see the row, so that the text seems no surer than it is.
        """
        model = SvmPro.fitted(_texts_of(data))
        scores = np.zeros((len(data), len(model.features.classes))) if splits else model.scores(model.data.cases)
        for split in splits:
            scores[split.test] = model.scores_without(split.test)
        margins = _margins(scores[data.order], model.features, outputs)
        weight, prior = _weighed(margins, outputs.targets(data), prior) if splits else (UNMEASURED_WEIGHT, prior)
        return cls(model, outputs, weight), prior, weight * margins

    def taught(self, before: Dataset, data: Dataset) -> Self:
        """Return it with the lessons that `data` has and `before`, which it was fitted on, has not."""
        return type(self)(SvmPro.fitted(_texts_of(data), None, self.attached(before)), self.outputs, self.weight)

    def attached(self, data: Dataset) -> SvmPro:
        """Return the model, joined to the instances that it was fitted on."""
        return self.model.attach(lambda: _texts_of(data, self.vocabulary))

    def amounts(self, data: Dataset, cases: Cases) -> Floats:
        """Return outputs by cases. A case whose text says nothing has NaN."""
        return self.weight * _margins(self.attached(data).scores(self.narrowed(cases)), self.vocabulary, self.outputs)

    def narrowed(self, cases: Cases) -> Cases:
        """Return the cases with their texts alone."""
        none = np.empty((len(cases), 0))
        tokens = Sparse.sized(np.zeros(len(cases), np.int64), np.empty(0, np.int32))
        return Cases(self.vocabulary, none.astype(np.int32), none, tokens, cases.texts, cases.record)

    def validate(self) -> None:
        expect(isinstance(self.model, SvmPro) and isinstance(self.vocabulary, Features), "a model of the text")
        expect(sorted(self.vocabulary.classes) == sorted(self.outputs.labels), "a text score for each class")
        expect(not (self.vocabulary.nominal or self.vocabulary.numeric or self.vocabulary.sets), "text columns alone")
        expect(isinstance(self.weight, float), "a weight")


def _texts_of(data: Dataset, features: Features | None = None) -> Dataset:
    kinds = dict.fromkeys(data.schema.named("text"), "text")
    schema = data.schema.replace(kinds=kinds, analyser=None, monotone={}, date_parts={})
    return Dataset(schema, lambda: data.rows, features)


def _margins(scores: Floats, features: Features, outputs: Outputs) -> Floats:
    """Turn cases by classes into outputs by cases: how far each class is above the mean."""
    centred: Floats = scores.astype(np.float64) - scores.mean(axis=1, keepdims=True, dtype=np.float64)
    return centred.T.take(outputs.numbers(features), axis=0)


def _weighed(margins: Floats, targets: Floats, prior: Floats) -> tuple[float, Floats]:
    """Fit the weight and the prior by maximum likelihood, in alternate Newton steps. The weight is not negative."""
    margins, weight = np.nan_to_num(margins), 0.0
    mean = margins.mean(axis=1)
    centred = margins - mean[:, None]
    for _ in range(NEWTON_STEPS):
        residuals, curvatures = derivatives(prior[:, None] + weight * centred, targets)
        step = ((residuals * centred).sum() - weight / 10) / ((curvatures * centred**2).sum() + 1 / 10)
        weight = max(weight + float(np.clip(step, -1, 1)), 0.0)
        residuals, curvatures = derivatives(prior[:, None] + weight * centred, targets)
        prior = prior + np.clip(residuals.sum(axis=1) / (curvatures.sum(axis=1) + 1), -1, 1)
    return weight, prior - weight * mean
