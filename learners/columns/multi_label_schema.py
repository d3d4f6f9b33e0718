"""The schema of a model whose rows may have several labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..support.arrays import Ints, Sparse
from ..support.errors import InputError, listing
from ..support.stored import expect
from ..tables.booleans import truth
from ..tables.column import Cells
from ..tables.label_sets import NO_LABELS, GivenLabel, cell_of, labels_of, split_labels
from ..tables.table import Table
from ..tables.values import MISSING, loosely
from .names import spellings
from .schema import Schema


@dataclass(eq=False)
class MultiLabelSchema(Schema):
    """Its aligned label column holds sets of labels, as `cell_of` writes them. Its classes are the single labels."""

    multi_label: ClassVar[bool] = True
    separator: str = ""
    """What joins the labels in a cell of the user's data. With "", several labels come only as lists."""
    indicators: tuple[str, ...] = ()
    """The user's yes-or-no columns, one for each label, if the labels came that way."""

    def validate(self) -> None:
        super().validate()
        expect(all(type(each) is str for each in (self.separator, *self.indicators)), "a separator and column names")

    @property
    def label_columns(self) -> list[str]:
        return [self.label, *self.indicators]

    def label_in(self, table: Table) -> list[str]:
        indicators = [found for name in self.indicators for found in spellings(name, table.columns)]
        return spellings(self.label, table.columns) or indicators or super().label_in(table)

    def label_cell(self, given: GivenLabel) -> str:
        labels = split_labels(given, self.separator) if isinstance(given, str) else given
        if not MISSING.isdisjoint(labels):
            raise InputError(
                f"'?' means that a row is unlabelled, so it cannot be one of the labels {cell_of(labels)}."
            )
        return cell_of(labels)

    def label_cells(self, given: Cells) -> Cells:
        return given.compact().map(self.label_cell)

    def classes_of(self, cell: str) -> Sequence[str]:
        return labels_of(cell)

    def as_answer(self, cell: str) -> list[str]:
        return list(labels_of(cell))

    def renamed(self, cell: str, names: Mapping[str, str]) -> str:
        return cell_of(names.get(label, label) for label in labels_of(cell))

    def class_counts(self, labels: Cells) -> dict[str, int]:
        counts = Counter[str]()
        for cell, rows in labels.counts().items():
            for label in labels_of(cell):
                counts[label] += rows
        return dict(counts)

    def class_numbers(self, labels: Cells, classes: Sequence[str]) -> Ints:
        """Return each row's rarest label, by which the folds are stratified; 0 for a row with none."""
        index = {label: number for number, label in enumerate(classes)}
        rarest = [max((index.get(label, -1) for label in labels_of(cell)), default=0) for cell in labels.values]
        return np.array(rarest, np.int32)[labels.codes]

    def memberships(self, labels: Cells, classes: Sequence[str]) -> Sparse:
        index = {label: number for number, label in enumerate(classes)}
        of_value = Sparse.of([[index[each] for each in labels_of(cell) if each in index] for cell in labels.values])
        return of_value.take(labels.codes)

    def as_data_set(self, table: Table) -> Table:
        table = self.with_label_column(table)
        if not (names := self.label_in(table)):
            return table
        return table.having(table.columns | {names[0]: table.columns[names[0]].map(lambda cell: cell or NO_LABELS)})

    def _labels(self, table: Table) -> Cells:
        return self.label_cells(super()._labels(self.with_label_column(table)))

    def with_label_column(self, table: Table) -> Table:
        has_indicators = any(spellings(name, table.columns) for name in self.indicators)
        if spellings(self.label, table.columns) or not has_indicators:
            return table
        return with_indicators_merged(table, self.indicators, self.label)


def with_indicators_merged(table: Table, indicators: Sequence[str], label: str) -> Table:
    """Return the table with one column `label` of label sets in place of the yes-or-no columns `indicators`.

    A blank cell means no, unless the whole row is blank. A `?` makes its row unlabelled. Raises `InputError` if a
    column is absent, or holds anything else.
    """
    if absent := [name for name in indicators if not spellings(name, table.columns)]:
        raise InputError(f"{table.source} lacks the label column {listing(absent)}.")
    given = [spellings(name, table.columns)[0] for name in indicators]
    labels: list[list[str]] = [[] for _ in range(table.rows)]
    all_blank, unknown = np.ones(table.rows, np.bool_), np.zeros(table.rows, np.bool_)
    for name, column in zip(indicators, given, strict=True):
        cells = table.columns[column]
        says = {cell: truth(loosely(cell)) for cell in cells.occurring - MISSING}
        if others := sorted(cell for cell, said in says.items() if said is None):
            raise InputError(
                f"{table.where(cells.first(others[0]))} has {others[0]!r} in the label column {column!r}. "
                "Each of several label columns must hold 0 or 1, or no or yes."
            )
        for row in np.flatnonzero(np.array([bool(says.get(cell)) for cell in cells.values])[cells.codes]).tolist():
            labels[row].append(name)
        all_blank &= cells.holds("")
        unknown |= cells.holds("?")
    sets = np.where(unknown, "?", np.where(all_blank, "", np.array(list(map(cell_of, labels)), object)))
    columns = {name: cells for name, cells in table.columns.items() if name not in given}
    return replace(table, columns=columns | {label: Cells.of(sets.tolist())}, label=label)
