"""Rows as the user gave them: named columns of cells. Every reader makes a `Table`."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import itemgetter
from struct import Struct
from typing import Any, Literal, Self

import numpy as np

from ..support.arrays import Ints
from ..support.errors import InputError
from .column import Cells, code_type, numbering
from .values import MISSING, spell

Kind = Literal["nominal", "numeric", "text", "set", "date", "time"]
"""A set lists the tokens that are present, with spaces between them. A date may have a time; a time has no date."""

Case = str | Mapping[str, Any]
"""One row from a caller: a dict of columns, or a bare string for a model with one input column."""

BARE = "\0bare"
"""The name of the column that bare strings arrive in."""


def _row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True)
class Table:
    """Named columns of equal length, with what their source says about them."""

    columns: dict[str, Cells]
    rows: int
    source: str = "the data"
    """What to call it in a message."""
    place: Callable[[int], str] = _row_number
    """Where a row is in the source, such as `line 7`."""
    absent: str | None = None
    """The value of a column that is not here: "" for records, "0" for a sparse file; None if that is an error."""
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """The kinds that the file itself declares."""
    label: str | None = None
    """The label column, where the format says which it is."""
    no_label: frozenset[str] = MISSING
    """The cells that mean a row has no label. In TiMBL's files, `?` is a class like any other."""
    unused: Mapping[str, str] = field(default_factory=dict)
    """The columns that the file itself marks as no input, each with the reason."""
    separator: str | None = None
    """What separates the cells of a text file. None for a format with a number type, such as JSON."""
    day_orders: Mapping[str, str] = field(default_factory=dict)
    """The order of day and month that the file declares for a date column."""
    decimal_marks: Mapping[str, str] = field(default_factory=dict)
    """The decimal mark of each column whose numbers the reader has rewritten or parsed; "" if none showed."""

    @classmethod
    def of(cls, cases: Iterable[Case], source: str = "the data") -> Self:
        """Make a table from dicts, whose absent keys are missing values, or from bare strings."""
        records = [as_record(case) for case in cases]
        names = list(dict.fromkeys(chain.from_iterable(records)))
        columns = columns_of([list(map(record.get, names)) for record in records], len(names))
        return cls(dict(zip(map(spell, names), columns, strict=True)), len(records), source, absent="")

    @classmethod
    def concat(cls, tables: Sequence["Table"]) -> "Table":
        """Return the rows of tables that have the same columns, end to end."""
        if len(tables) == 1:
            return tables[0]
        columns = {name: Cells.concat([table.columns[name] for table in tables]) for name in tables[0].columns}
        return cls(columns, sum(table.rows for table in tables))

    def __len__(self) -> int:
        return self.rows

    def where(self, row: int) -> str:
        """Return a row's source and place, for a message."""
        return f"{self.source}, {self.place(row)}"

    def record(self, row: int) -> dict[str, str]:
        """Return the text of a row's cells, by column."""
        return {name: cells[row] for name, cells in self.columns.items()}

    def take(self, rows: Ints | slice) -> Self:
        """Return the chosen rows, which keep their places in the source."""
        chosen = range(self.rows)[rows] if isinstance(rows, slice) else rows
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        place = self.place
        return replace(self, columns=columns, rows=len(chosen), place=lambda row: place(int(chosen[row])))

    def having(self, columns: dict[str, Cells]) -> Self:
        """Return the same rows with other columns."""
        return replace(self, columns=columns)


def as_record(case: Any) -> Mapping[str, Any]:
    """Return a case as a mapping of columns. Raises `InputError` if it is neither a string nor a record."""
    if isinstance(case, str):
        return {BARE: case}
    if isinstance(case, Mapping):
        return case
    if hasattr(case, "to_dict") and getattr(case, "ndim", None) == 1:  # A row of a pandas frame.
        return dict(case.to_dict())
    if not isinstance(case, Collection) and not spell(case):  # A null among texts.
        return {BARE: ""}
    raise InputError(f"A row must be a string or a dict of columns, but one has the type {type(case).__name__}.")


def columns_of(rows: Sequence[Any], width: int, cells: Callable[[Any], Iterable[Any]] = iter) -> list[Cells]:
    """Spell and encode rows of Python values, where `cells(row)` gives `width` of them.

    One dictionary serves all columns, so each cell is touched once, in the order in which it lies in memory.
    """

    def encoded(cells: Callable[[Any], Iterable[Any]]) -> tuple[Ints, dict[Any, int]]:
        index = numbering()
        if width < 16:
            flat = chain.from_iterable(map(cells, rows))
            return np.fromiter(map(index.__getitem__, flat), np.int32, len(rows) * width), index
        pack = Struct(f"={width}i").pack  # `itemgetter` looks a whole row up in one call.
        return np.frombuffer(b"".join([pack(*itemgetter(*row)(index)) for row in map(cells, rows)]), np.int32), index

    try:
        codes, index = encoded(cells)
        types = map(type, chain.from_iterable(map(cells, rows)))
        distinct = not ((0 in index or 1 in index) and {bool, np.bool_}.intersection(types))  # As a key, True is 1.
    except TypeError:  # A cell cannot be a key; `spell` says what is wrong with it.
        distinct = False
    if not distinct:
        codes, index = encoded(lambda row: map(spell, cells(row)))
    values = [value.strip() if type(value) is str else spell(value) for value in index]
    by_column = codes.astype(code_type(len(values))).reshape(len(rows), width).T
    return [without_unused_values(column, values) for column in np.ascontiguousarray(by_column)]


def without_unused_values(codes: Ints, values: Sequence[str]) -> Cells:
    """Return a column that keeps only those of the shared `values` that its rows hold."""
    if len(values) > 8 * len(codes):
        held, renamed = np.unique(codes, return_inverse=True)
        renamed = renamed.astype(code_type(len(held)))
    else:
        present = np.bincount(codes) > 0
        held = np.flatnonzero(present)
        renamed = (present.cumsum() - 1).astype(code_type(len(held))).take(codes)
    return Cells(renamed, list(map(values.__getitem__, held.tolist())))


def case_text(cells: Mapping[str, str]) -> str:
    """Return a case on one line: its only cell, or else each cell with the name of its column."""
    if len(cells) == 1:
        return next(iter(cells.values()))
    return ", ".join(f"{name}={cell}" for name, cell in cells.items())
