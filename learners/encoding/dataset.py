"""Labelled rows, ready for a learner."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..support.arrays import Flags, Ints, Words
from ..support.derived import derived
from ..tables.table import Table
from .cases import Cases
from .features import Features
from .row_hashes import Keyer, hashes, mix
from .schema import Schema


class Rows(NamedTuple):
    """Instances in bulk: an aligned table with its label column, and for each row its id, key and origin."""

    table: Table
    ids: Ints
    keys: Words
    taught: Flags

    @classmethod
    def of(cls, schema: Schema, table: Table, first_id: int = 1, *, taught: bool = False) -> "Rows":
        """Number and key the rows of an aligned table."""
        features = Features(schema.replace(analyser=None), table)
        keys = Keyer(features)(Cases.encode(features, table))
        return cls(table, np.arange(first_id, first_id + table.rows), keys, np.full(table.rows, taught))

    @classmethod
    def concat(cls, parts: "list[Rows]") -> "Rows":
        tables, *arrays = zip(*parts, strict=True)
        return cls(Table.concat(tables), *map(np.concatenate, arrays))

    def take(self, rows: Ints | slice) -> "Rows":
        return Rows(self.table.take(rows), self.ids[rows], self.keys[rows], self.taught[rows])

    def identities(self, label: str) -> Words:
        """A key for each row's content together with its class."""
        labels = self.table.columns[label]
        return mix(self.keys + hashes(labels.values)[labels.codes])


class Dataset:
    """Training instances, decoded and encoded on first use. A learner's result must not depend on their order."""

    def __init__(self, schema: Schema, rows: Rows | Callable[[], Rows], features: Features | None = None) -> None:
        self.schema, self._rows, self._features = schema, rows, features

    @derived
    def rows(self) -> Rows:
        return self._rows if isinstance(self._rows, Rows) else self._rows()

    @derived
    def features(self) -> Features:
        return self._features or Features(self.schema, self.rows.table)

    @derived
    def cases(self) -> Cases:
        return Cases.encode(self.features, self.rows.table)

    @derived
    def y(self) -> Ints:
        """Each row's class, as an int32 index into `features.classes`."""
        return self.classes_in(self.features)

    @derived
    def order(self) -> Ints:
        """The rows in a shuffled order that depends on their content alone: use it to sample or to iterate."""
        return np.argsort(self.rows.identities(self.schema.label), kind="stable")

    def __len__(self) -> int:
        return len(self.rows.ids)

    def classes_in(self, features: Features) -> Ints:
        """Each row's class as a model numbers it; -1 for a class that the model lacks."""
        index = {label: number for number, label in enumerate(features.classes)}
        labels = self.rows.table.columns[self.schema.label]
        return np.array([index.get(label, -1) for label in labels.values], np.int32)[labels.codes]

    def take(self, rows: Ints) -> "Dataset":
        """Some of the rows, with a vocabulary of their own."""
        return Dataset(self.schema, self.rows.take(rows))

    def folds(self, count: int, seed: int = 0) -> Ints:
        """Deal the rows into `count` folds, class by class, in an order that depends on content and seed alone."""
        order = np.lexsort((mix(self.rows.keys + np.uint64(seed)), self.y))
        folds = np.empty(len(self), np.int64)
        folds[order] = np.arange(len(self)) % count
        return folds
