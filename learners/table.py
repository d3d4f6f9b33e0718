"""Rows as the user gave them: named columns of text. Every reader makes a `Table`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from .arrays import Ints
from .cells import Cells
from .errors import InputError
from .values import spell

Kind = Literal["nominal", "numeric", "text", "set"]
"""A set column lists the things that are present, with spaces between them, as a sparse file does."""

Case = str | Mapping[str, Any]
"""One row from a caller: a dict of columns, or a bare string for a model with one input column."""

BARE = "\0bare"
"""The name of the column that bare strings arrive in."""


def _row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True)
class Table:
    columns: dict[str, Cells]
    rows: int
    source: str = "the data"
    """What to call it in a message."""
    place: Callable[[int], str] = _row_number
    """Where a row is in the source, such as `line 7`."""
    absent: str | None = None
    """The value of a column that is not here: "" for records, "0" for a sparse file; None refuses."""
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """The kinds that the file itself declares."""
    label: str | None = None
    """The label column, where the format says which it is."""

    @classmethod
    def of(cls, cases: Iterable[Case], source: str = "the data") -> Self:
        """From dicts, whose absent keys are missing values, or from bare strings."""
        records = [as_record(case) for case in cases]
        names: dict[Any, Any] = {}
        for record in records:
            names.update(record)
        columns = {name: _spelled([record.get(name) for record in records]) for name in names}
        return cls({spell(name): cells for name, cells in columns.items()}, len(records), source, absent="")

    @classmethod
    def concat(cls, tables: Sequence["Table"]) -> "Table":
        """The rows of tables that have the same columns, end to end."""
        if len(tables) == 1:
            return tables[0]
        columns = {name: Cells.concat([table.columns[name] for table in tables]) for name in tables[0].columns}
        return cls(columns, sum(table.rows for table in tables))

    def __len__(self) -> int:
        return self.rows

    def where(self, row: int) -> str:
        return f"{self.source}, {self.place(row)}"

    def record(self, row: int) -> dict[str, str]:
        return {name: cells[row] for name, cells in self.columns.items()}

    def take(self, rows: Ints | slice) -> Self:
        chosen = range(self.rows)[rows] if isinstance(rows, slice) else rows
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        place = self.place
        return replace(self, columns=columns, rows=len(chosen), place=lambda row: place(int(chosen[row])))

    def having(self, columns: dict[str, Cells]) -> Self:
        """The same rows with other columns."""
        return replace(self, columns=columns)


def as_record(case: Case) -> Mapping[str, Any]:
    if isinstance(case, str):
        return {BARE: case}
    if isinstance(case, Mapping):
        return case
    raise InputError(f"A row must be a string or a dict of columns, not a {type(case).__name__}.")


def _spelled(cells: list[Any]) -> Cells:
    if {str}.issuperset(map(type, cells)):
        return Cells.of(cells).map(str.strip)
    return Cells.of(map(spell, cells))
