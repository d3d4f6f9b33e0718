"""Ranking a model's columns by how much they matter."""

import numpy as np

from ..columns.schema import FORMS
from ..encoding.cases import Cases
from ..tables.table import Table
from .classifier import Classifier
from .held_out import scores_of

MIN_ROWS, MAX_ROWS, MAX_TEXT_ROWS = 10, 1000, 200
MAX_CELLS = 4_000_000
MAX_SECONDS = 1.0
"""As a learner's `cost` estimates them, so the limit is the same on every machine."""


def column_importance(classifier: Classifier) -> dict[str, float]:
    """Return each input column's share of the importance, the greatest first. All are 0 if no column matters.

    It is the learner's own measure if it has one. Otherwise it is how far the confidences of a sample of instances
    move when that column is shuffled among them. The result is empty where that would be too much work.
    """
    columns = list(classifier.schema.kinds)
    if len(columns) == 1:
        return {columns[0]: 1.0}
    weights = classifier.learner.column_importances()
    if weights is None and (weights := _permutation_importance(classifier, columns)) is None:
        return {}
    total = sum(weights.values()) or 1.0
    shares = {name: weights.get(name, 0.0) / total for name in columns}
    return dict(sorted(shares.items(), key=lambda each: (-each[1], each[0])))


def _permutation_importance(classifier: Classifier, columns: list[str]) -> dict[str, float] | None:
    learner = classifier.learner
    data, copies = learner.data, len(columns) + 1
    affordable_rows = min(MAX_CELLS / copies**2, MAX_SECONDS / copies / max(type(learner).cost(data).answering, 1e-9))
    if affordable_rows < min(MIN_ROWS, len(data)):
        return None
    count = min(int(affordable_rows), MAX_TEXT_ROWS if data.features.texts else MAX_ROWS, len(data))
    rows = np.random.default_rng(0).permutation(data.order)[:count]
    # One table holds the sample as it is, and then once more for each column, with that column's cells rotated.
    stacked = {}
    for name, cells in data.rows.table.take(rows).columns.items():
        indices = np.tile(np.arange(count), (copies, 1))
        if (source := name.removesuffix(FORMS)) in columns:
            indices[1 + columns.index(source)] = np.roll(indices[0], 1)
        stacked[name] = cells.take(indices.ravel())
    scores = scores_of(learner, Cases.encode(learner.features, Table(stacked, copies * count)))
    confidences = classifier.confidences_of(scores)
    original, *shuffled = confidences.reshape(copies, count, -1)
    return {name: float(np.abs(each - original).sum()) for name, each in zip(columns, shuffled, strict=True)}
