"""Labelled rows, ready for a learner."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..columns.schema import GROUP, Schema, times
from ..columns.weights import row_weights
from ..support.arrays import Flags, Floats, Ints, Sparse, Words
from ..support.derived import derived
from ..support.hashing import mix
from ..tables.column import Cells
from ..tables.table import Table
from ..tables.values import MISSING
from .cases import Cases
from .features import Features
from .folds import FOLDS, Fold, connected_units, folds_by_time, recurring_rows, stratified_folds
from .same_case import RowHasher, occurrence

DESCRIPTION_SHARE = 2 / 3
"""If more of the trained texts than this are alone in their class, they are descriptions of the classes."""
MIN_CASES_BESIDE_DESCRIPTIONS = 20
"""A model of descriptions is not measured or calibrated on fewer real cases than this."""


class Rows(NamedTuple):
    """Instances in bulk: an aligned table with its label column, and each row's id, hash and taught flag."""

    table: Table
    ids: Ints
    keys: Words
    taught: Flags
    provisional: Flags
    """Which rows are examples from an unsure source. They are trained on, but decide no case and are not held out."""

    @property
    def from_data(self) -> Flags:
        """Which rows came from training data, and not from `learn`."""
        return ~(self.taught | self.provisional)

    @classmethod
    def of(
        cls, schema: Schema, table: Table, first_id: int = 1, *, taught: bool = False, provisional: bool = False
    ) -> "Rows":
        """Give each row of an aligned table an id, and a hash of its inputs."""
        features = Features(schema.replace(analyser=None), table)
        keys = RowHasher(features)(Cases.encode(features, table))
        ids = np.arange(first_id, first_id + table.rows)
        return cls(table, ids, keys, np.full(table.rows, taught), np.full(table.rows, provisional))

    @classmethod
    def concat(cls, parts: "list[Rows]") -> "Rows":
        tables, *arrays = zip(*parts, strict=True)
        return cls(Table.concat(tables), *map(np.concatenate, arrays))

    def take(self, rows: Ints | slice) -> "Rows":
        return Rows(self.table.take(rows), self.ids[rows], self.keys[rows], self.taught[rows], self.provisional[rows])

    def where(self, chosen: Flags) -> "Rows":
        return self.take(np.flatnonzero(chosen))

    def with_labels(self, label: str, labels: Cells) -> "Rows":
        """The same rows with other classes in the column `label`."""
        return self._replace(table=self.table.having({**self.table.columns, label: labels}))

    def identities(self, label: str) -> Words:
        """Return a hash of each row's inputs together with its class."""
        labels = self.table.columns[label]
        return mix(self.keys + labels.hashes())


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
        """Each row's class, as an int32 index into `features.classes`. Of several labels, it is the rarest."""
        return self.classes_in(self.features)

    @derived
    def weights(self) -> Floats:
        """How much each row counts. Their mean is 1, and with no weight column so is each."""
        return row_weights(self.rows.table)

    @derived
    def class_weights(self) -> Floats:
        """The total weight of each of `features.classes`."""
        return np.bincount(self.y[self.order], self.weights[self.order], len(self.features.classes)).astype(np.float64)

    @derived
    def order(self) -> Ints:
        """The rows in a shuffled order that depends on their content alone: use it to sample or to iterate."""
        if self.schema.weight:
            return np.lexsort((self.weights, self.identities))
        return np.argsort(self.identities, kind="stable")

    @derived
    def rank(self) -> Ints:
        """Each row's place in `order`."""
        rank = np.empty(len(self), np.int64)
        rank[self.order] = np.arange(len(self))
        return rank

    @derived
    def counted(self) -> Flags:
        """Which rows count in a measurement: all but the second and later copies of a record."""
        counted: Flags = self._recurring | (self._occurrence == 0)
        return counted

    def __len__(self) -> int:
        return len(self.rows.ids)

    def classes_in(self, features: Features) -> Ints:
        """Return each row's class as a model numbers it; -1 for a class that the model lacks."""
        return self.schema.class_numbers(self.rows.table.columns[self.schema.label], features.classes)

    @derived
    def memberships(self) -> Sparse:
        """Each row's classes: one, or with several labels a row, any number."""
        return self.schema.memberships(self.rows.table.columns[self.schema.label], self.features.classes)

    def members(self, number: int) -> Flags:
        """Return which rows have the class with this number."""
        members = np.zeros(len(self), np.bool_)
        members[self._rows_by_class.row(number)] = True
        return members

    @derived
    def _rows_by_class(self) -> Sparse:
        return self.memberships.transposed(len(self.features.classes))

    def take(self, rows: Ints) -> "Dataset":
        """Return some of the rows, with a vocabulary of their own."""
        return Dataset(self.schema, self.rows.take(rows))

    def folds(self, count: int = FOLDS, seed: int = 0) -> Ints:
        """Return each row's fold, from 0 to below `count`. It depends on the rows' content and `seed` alone.

        Copies of a record share a fold, and so do the rows of a group, so a fold may be empty. Classes are spread
        evenly, except that with a time column the folds are periods, of which fold 0 is the latest.
        """
        if (count, seed) not in self._cached_folds:
            if self.schema.time is None:
                self._cached_folds[count, seed] = stratified_folds(self.units, self.y, count, seed)
            else:
                self._cached_folds[count, seed] = folds_by_time(self.units, times(self.rows.table), count)
        return self._cached_folds[count, seed]

    def splits(
        self, count: int = FOLDS, seed: int = 0, *, every_period: bool = False, provisional: bool = False
    ) -> list[Fold]:
        """Return the splits to measure on: one for each of `folds` that leaves rows on both sides.

        With a time column only the latest period is held out, unless `every_period`. Provisional rows are held
        out only with `provisional`, since their labels are no test of a model, and `descriptions` never are.
        """
        testable = ~self.descriptions & (provisional | ~self.rows.provisional)
        if self.descriptions.any() and np.count_nonzero(testable) < MIN_CASES_BESIDE_DESCRIPTIONS:
            return []
        folds = np.where(testable, self.folds(count, seed), -1)
        tested = range(count if self.schema.time is None or every_period else 1)
        splits = (Fold(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in tested)
        return [split for split in splits if len(split.train) and len(split.test)]

    def holds_copy(self, cases: Cases) -> Flags:
        """Return which cases are copies of one of these rows, and so no fair test of a model trained on them."""
        return np.isin(RowHasher(cases.features)(cases), self.rows.keys[~self._recurring])

    @derived
    def descriptions(self) -> Flags:
        """Which rows are the only trained text of their class, where nearly all trained rows are.

        Such a text describes its class, often in the words of its name. It is unlike the cases to come, and so no test.
        """
        none = np.zeros(len(self), np.bool_)
        if not self.features.texts:
            return none
        trained = self.rows.from_data
        distinct = trained & (self._occurrence == 0)
        counts = np.bincount(self.y[distinct], minlength=len(self.features.classes))
        alone: Flags = trained & (counts == 1)[self.y]
        return alone if np.count_nonzero(counts == 1) > DESCRIPTION_SHARE * counts.sum() else none

    @derived
    def _cached_folds(self) -> dict[tuple[int, int], Ints]:
        return {}

    @derived
    def identities(self) -> Words:
        """A hash of each row's inputs together with its label."""
        return self.rows.identities(self.schema.label)

    @derived
    def _occurrence(self) -> Ints:
        return occurrence(self.identities)

    @derived
    def _recurring(self) -> Flags:
        return recurring_rows(self.cases, self.rows.keys, self.identities, self.y)

    @derived
    def units(self) -> Words:
        """A key for each row. Rows with one key must share a fold."""
        own = mix(self.identities + self._occurrence.astype(np.uint64))
        records = np.where(self._recurring, own, self.rows.keys)
        if self.schema.group is None:
            return records
        groups = self.rows.table.columns[GROUP]
        return connected_units(np.where(groups.among(MISSING), records, groups.hashes()), records)
