"""Text as one more input: the score that `svm-pro` gives it, scaled to log odds. Boosting adds the columns to that."""

from typing import Self

import numpy as np

from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.features import Features
from ..encoding.folds import Fold
from ..prototypes.svm.svm_pro import SvmPro
from ..support.arrays import Floats, Sparse
from ..support.stored import Stored, expect, expect_array
from .loss import Outputs, residuals_and_hessians

NEWTON_STEPS, L2 = 30, 0.1
DEFAULT_WEIGHT = 2.0
"""A typical fitted weight. It is used on a table with too few rows to hold any out."""


class TextScore(Stored):
    """A model of the text columns alone, and the `weight` that turns its scores into log odds.

    Scores count from their `mean` over the training rows, so that an average text adds nothing.
    """

    def __init__(self, model: SvmPro, outputs: Outputs, weight: float, mean: Floats) -> None:
        self.model, self.vocabulary = model, model.features
        self.outputs, self.weight, self.mean = outputs, weight, mean

    @classmethod
    def fitted(cls, data: Dataset, outputs: Outputs, splits: list[Fold], prior: Floats) -> tuple[Self, Floats, Floats]:
        """Return the text score, the prior refitted with it, and what it adds to the rows in `data.order`.

        Those amounts come from models that did not see the row, so that the text seems no surer than it is.
        """
        model = cls._model_for(data, None)
        if splits:
            margins: Floats = np.zeros((outputs.count, len(data)))
            for split in splits:
                margins[:, split.test] = cls._margins(model.scores_without(split.test), model.features, outputs, data)
        else:
            margins = cls._margins(model.scores(model.data.cases), model.features, outputs, data)
        margins = margins.take(data.order, axis=1)
        known = ~np.isnan(margins)
        mean = np.nansum(margins, axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
        margins = np.where(known, margins - mean, 0)
        weight = DEFAULT_WEIGHT
        if splits:
            weight, prior = _fit_weight_and_prior(margins, outputs.targets(data), data.weights[data.order], prior)
        return cls(model, outputs, weight, mean), prior, weight * margins

    def with_lessons(self, before: Dataset, data: Dataset) -> Self:
        """Return a text score that has also learned the rows which `data` adds to `before`. The weight stays."""
        return type(self)(self._model_for(data, self.attached(before)), self.outputs, self.weight, self.mean)

    def attached(self, data: Dataset) -> SvmPro:
        """Return the model, joined to the instances that it was fitted on."""
        return self.model.attach(lambda: text_dataset(data, self.vocabulary))

    def amounts(self, data: Dataset, cases: Cases) -> Floats:
        """Return what the text adds to each output, as outputs by cases. A case whose text says nothing has NaN."""
        scores = self.attached(data).scores(self.texts_only(cases))
        return self.weight * (self._margins(scores, self.vocabulary, self.outputs, data) - self.mean)

    def texts_only(self, cases: Cases) -> Cases:
        """Return the cases with their texts alone."""
        no_columns = np.empty((len(cases), 0))
        no_tokens = Sparse.sized(np.zeros(len(cases), np.int64), np.empty(0, np.int32))
        return Cases(self.vocabulary, no_columns.astype(np.int32), no_columns, no_tokens, cases.texts, cases.record)

    def validate(self) -> None:
        expect(isinstance(self.model, SvmPro) and isinstance(self.vocabulary, Features), "a model of the text")
        expect(not (self.vocabulary.nominal or self.vocabulary.numeric or self.vocabulary.sets), "text columns alone")
        expect(isinstance(self.weight, float), "a weight")
        expect_array(self.mean, np.float64, (self.outputs.count, 1), "the mean scores")

    def validate_model(self, data: Dataset) -> None:
        """Raise `ValueError` unless the model is sound, and is one of `data`."""
        expect(sorted(self.vocabulary.classes) == sorted(self.outputs.labels), "a text score for each class")
        self.attached(data).validate()

    @staticmethod
    def _model_for(data: Dataset, previous: SvmPro | None) -> SvmPro:
        return SvmPro.fitted(text_dataset(data), None, previous)

    @staticmethod
    def _margins(scores: Floats, features: Features, outputs: Outputs, data: Dataset) -> Floats:
        """Turn cases by `features.classes` into outputs by cases: how far each class is above the mean."""
        centred: Floats = scores.astype(np.float64) - scores.mean(axis=1, keepdims=True, dtype=np.float64)
        return centred.T.take(outputs.class_numbers(features), axis=0)


def text_dataset(data: Dataset, features: Features | None = None) -> Dataset:
    """Return the same rows with their text columns alone."""
    columns = {name: data.schema.columns[name] for name in data.schema.named("text")}
    schema = data.schema.replace(columns=columns, analyser=None)
    return Dataset(schema, lambda: data.rows, features)


def _fit_weight_and_prior(margins: Floats, targets: Floats, row_weights: Floats, prior: Floats) -> tuple[float, Floats]:
    """Fit the weight and the prior by maximum likelihood, in alternate Newton steps. The weight is not negative."""
    weight = 0.0
    for _ in range(NEWTON_STEPS):
        residuals, hessians = residuals_and_hessians(prior[:, None] + weight * margins, targets, row_weights)
        step = ((residuals * margins).sum() - L2 * weight) / ((hessians * margins**2).sum() + L2)
        weight = max(weight + float(np.clip(step, -1, 1)), 0.0)
        residuals, hessians = residuals_and_hessians(prior[:, None] + weight * margins, targets, row_weights)
        prior = prior + np.clip(residuals.sum(axis=1) / (hessians.sum(axis=1) + 1), -1, 1)
    return weight, prior
