"""What teaching or forgetting changed, and how much of a trained `svm-pro` that leaves valid."""

from collections.abc import Mapping

import numpy as np

from ...encoding.dataset import Dataset
from .solver import TOLERANCE
from .svm_prototype import SvmPrototype
from .vectors import Vectors

FEW_ROWS = 500
"""Up to this many, training afresh takes no time."""
MOST_DRIFT, FREE_DRIFT = 0.1, 25
"""The share of the instances, or else their number, that may come or go before the terms are counted again."""


class Revision:
    """The change from the instances `before` to those `after`. `drift` counts the changes before this one."""

    def __init__(self, before: Dataset, after: Dataset, drift: int) -> None:
        self.before, self.after = before, after
        ids, known = after.rows.ids, before.rows.ids
        stays = np.isin(known, ids)
        self.kept = np.flatnonzero(stays)
        """The rows of `before` that are still there."""
        self.gone = known[~stays]
        """The ids of the others."""
        self.added = np.arange(len(self.kept), len(ids))
        """The new rows of `after`."""
        self.keeps_order = np.array_equal(known[self.kept], ids[: len(self.kept)])
        self.relabelled = np.empty(0, np.int64)
        """The ids of the instances that stay, in another class."""
        if self.keeps_order:
            classes = before.classes_in(after.features)[self.kept]
            self.relabelled = known[self.kept][classes != after.y[: len(self.kept)]]
        self.drift = drift + len(self.added) + len(self.gone)
        self.is_small = len(after) <= FEW_ROWS

    def can_continue(self, *, must: bool) -> bool:
        """Return whether to keep the terms' numbers and values. With `must`, it does wherever that is possible."""
        features = self.after.features
        if must or not self.keeps_order:
            return self.keeps_order
        if self.drift > max(MOST_DRIFT * len(self.after), FREE_DRIFT):
            return False
        if len(self.gone):  # A threshold may be a forgotten instance's number.
            return not (self.is_small or features.numeric)
        return not self.is_small or bool(features.texts)  # A small table has few terms, so it is cheap to store again.

    def unsettled(self, old: Mapping[str, SvmPrototype], new: list[Vectors], rewritten: set[str]) -> list[int]:
        """Return the classes whose `old` prototypes may no longer be optimal. `new` holds the added rows.

        The others rest on no forgotten instance, as those in `rewritten` do, and have each new one beyond their margin.
        """
        features, highest = self.after.features, dict.fromkeys(old, -1.0)
        if len(self.relabelled):
            return list(range(len(features.classes)))
        if new:
            vectors = Vectors.stacked(new)
            terms, places = np.unique(vectors.indices, return_inverse=True)
            local = Vectors(vectors.starts, places, vectors.values)
            highest = {label: float(local.dot(each.at(terms)).max()) for label, each in old.items()}
        taught, counts = set(self.after.y[self.added].tolist()), features.class_counts.tolist()
        return [
            c
            for c, label in enumerate(features.classes)
            if c in taught or label in rewritten or old[label].instances != counts[c] or highest[label] > TOLERANCE - 1
        ]
