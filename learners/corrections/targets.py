"""The instances that a correction or a query names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..answering.classifier import Classifier
from ..columns.schema import KEY
from ..support.arrays import Flags
from ..support.errors import NotFoundError, UsageError, listing, suggest
from ..support.options import option


@dataclass(frozen=True)
class Targets:
    """The instances that a correction is about: by id, by key, or as whole classes."""

    ids: Sequence[int] = ()
    keys: Sequence[str] = ()
    classes: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.ids or self.keys or self.classes)

    def named(self, classifier: Classifier) -> Flags:
        """Return which instances have one of the ids or keys. Raises `NotFoundError` for one that none has."""
        rows = classifier.learner.data.rows
        if unknown := sorted(set(self.ids).difference(rows.ids.tolist())):
            raise NotFoundError(f"No instance has the id {listing(unknown)}. `kb query NAME instances` lists them.")
        chosen: Flags = np.isin(rows.ids, list(self.ids))
        if self.keys:
            keyed = self.with_keys(classifier)
            if absent := sorted(set(self.keys) - set(rows.table.columns[KEY].take(np.flatnonzero(keyed)).tolist())):
                raise NotFoundError(f"No instance has the key {listing(absent)}.")
            chosen |= keyed
        return chosen

    def with_keys(self, classifier: Classifier) -> Flags:
        """Return which instances have one of the keys. Raises `UsageError` for a model without keys."""
        if classifier.schema.key is None:
            raise UsageError(f"The model has no keys. Train it with {option('key')} to keep a column of ids.")
        return classifier.learner.data.rows.table.columns[KEY].among(filter(None, self.keys))

    def in_classes(self, classifier: Classifier) -> Flags:
        """Return which instances are in one of the classes. Raises `NotFoundError` for an unknown class."""
        known = classifier.learner.features.classes
        if unknown := sorted(set(self.classes).difference(known)):
            raise NotFoundError(f"The model has no class {unknown[0]!r}.{suggest(unknown[0], known)}")
        labels = classifier.learner.data.rows.table.columns[classifier.schema.label]
        in_classes: Flags = classifier.schema.memberships(labels, self.classes).sizes > 0
        return in_classes
