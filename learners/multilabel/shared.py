"""What the heads of a multi-label model share: the encoded instances, and in boosting, the model of the text."""

import copy
import threading
from dataclasses import fields
from typing import Self

import numpy as np

from ..boosting.loss import Outputs
from ..boosting.text_score import TextScore, text_dataset
from ..columns.schema import Schema
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset, Rows
from ..encoding.features import Features
from ..encoding.folds import FOLDS
from ..prototypes.svm.svm_pro import SvmPro
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.stored import expect
from ..tables.column import Cells


class SharedTextModel(SvmPro):
    """One `svm-pro` for all labels. Each head in turn asks it for the same scores, so it remembers them."""

    text_features: Features
    """Its `features`, stored so that a loaded model need not decode the instances."""

    def fit(self, previous: Self | None) -> None:
        super().fit(previous)
        self.text_features = self.features

    def attached_to(self, whole: Dataset) -> Self:
        """Return it, joined to the texts of the instances."""
        return self.attach(lambda: text_dataset(whole, self.text_features))

    def scores(self, cases: Cases) -> Floats:
        latest = self._latest_batch
        if getattr(latest, "texts", None) is not cases.texts:  # Every head's view of a batch has the same list.
            latest.scores, latest.texts = super().scores(cases), cases.texts
        scores: Floats = latest.scores
        return scores

    def scores_without(self, rows: Ints) -> Floats:
        if (key := rows.tobytes()) not in self._held_out_scores:
            self._held_out_scores[key] = super().scores_without(rows)
        return self._held_out_scores[key]

    @derived
    def _latest_batch(self) -> threading.local:
        return threading.local()

    @derived
    def _held_out_scores(self) -> dict[bytes, Floats]:
        return {}


class HeadData(Dataset):
    """The rows of `whole` with two classes: the label with the number `label`, and `not` that label."""

    def __init__(self, whole: Dataset, label: int, text_model: SharedTextModel | None = None) -> None:
        self.whole, self.label, self.text_model = whole, label, text_model
        name, count = whole.features.classes[label], int(whole.features.class_counts[label])
        self.names = [f"not {name}", name]
        counts = {each: rows for each, rows in zip(self.names, (len(whole) - count, count), strict=True) if rows}
        classes = sorted(counts, key=lambda each: (-counts[each], each))
        features = whole.features.replace(
            classes=classes, class_counts=np.array([counts[c] for c in classes], np.int64)
        )
        schema = Schema(**{each.name: getattr(whole.schema, each.name) for each in fields(Schema)})
        super().__init__(schema.replace(positive=name), self._binary_rows, features)

    def _binary_rows(self) -> Rows:
        has_label = self.whole.members(self.label).astype(np.uint8)
        return self.whole.rows.with_labels(self.schema.label, Cells(has_label, self.names))

    def view(self, cases: Cases) -> Cases:
        """Return cases of the whole model as this head sees them. The arrays are shared."""
        view = copy.copy(cases)
        view.features = self.features
        return view

    @derived
    def cases(self) -> Cases:
        return self.view(self.whole.cases)

    def folds(self, count: int = FOLDS, seed: int = 0) -> Ints:
        return self.whole.folds(count, seed)


class HeadTextScore(TextScore):
    """A head's part of the shared text model: the score of its own label, with its own weight."""

    def attached(self, data: Dataset) -> SvmPro:
        return self._model_for(data, None)

    def validate_model(self, data: Dataset) -> None:
        model = self.attached(data)  # `Heads` validates it, once for all heads.
        expect(self.model is model and self.vocabulary is model.features, "one text model for all heads")

    @staticmethod
    def _model_for(data: Dataset, previous: SvmPro | None) -> SvmPro:
        assert isinstance(data, HeadData) and data.text_model is not None
        return data.text_model.attached_to(data.whole)

    @staticmethod
    def _margins(scores: Floats, features: Features, outputs: Outputs, data: Dataset) -> Floats:
        label = data.schema.positive
        sign = 1 if outputs.positive == label else -1
        return sign * scores[None, :, features.classes.index(label)].astype(np.float64)
