"""Intermediate values within one SQL expression or query, as a chain of common table expressions."""

from collections.abc import Collection
from typing import NamedTuple

from ...learners.expression import InexpressibleError
from .dialects import Dialect

MAX_VALUES = 1600
"""PostgreSQL selects at most 1,664 columns, and SQLite 2,000."""


class Alias(NamedTuple):
    """The name of a value, which the steps after `step` can use."""

    sql: str
    step: int

    def __str__(self) -> str:
        return self.sql


class Steps:
    """A query in which each step is the table of the step before, with further columns.

    Only step 0 reads the user's rows: those of `table`, or else the one row of the query that this one is a part of.
    """

    def __init__(self, dialect: Dialect, table: str | None, columns: Collection[str]) -> None:
        self.dialect, self.table = dialect, table
        self._prefix = "kb_"
        while any(column.lower().startswith(self._prefix) for column in columns):  # A name could hide a column.
            self._prefix += "_"
        self._steps: list[dict[str, str]] = []
        self._count = 0

    def add(self, sql: str, *after: Alias, step: int = 0) -> Alias:
        """Name a value, in a step that follows those of the names it uses, and is no earlier than `step`.

        Raises `InexpressibleError` when there are more values than a database can hold.
        """
        step = max([step, *(name.step + 1 for name in after)])
        self._count += 1
        if self._count > MAX_VALUES:
            raise InexpressibleError("This model has too many columns or classes, or too deep a tree, for one query.")
        name = Alias(f"{self._prefix}{self._count}", step)
        self._steps += [{} for _ in range(step + 1 - len(self._steps))]
        self.define(name, sql)
        return name

    def define(self, name: Alias, sql: str) -> None:
        """Set the SQL that an alias stands for."""
        self._steps[name.step][name.sql] = sql

    def add_last(self, sql: str) -> Alias:
        """Name a value that may use every name so far."""
        return self.add(sql, step=len(self._steps))

    def add_column(self, column: str) -> Alias:
        """Name one of the user's columns."""
        return self.add(self.dialect.column(column) if self.table is None else f"kb_row.{self.dialect.quoted(column)}")

    def select(self, results: str) -> str:
        """Return the whole query, which selects `results` from the last step."""
        tables, source = [], ""
        if self.table is not None:
            source = f"FROM {'.'.join(map(self.dialect.quoted, self.table.split('.')))} AS kb_row"
        for number, values in enumerate(filter(None, self._steps), 1):
            columns = [f"{sql} AS {name}" for name, sql in values.items()]
            selected = ",\n    ".join(columns if number == 1 else ["*", *columns])
            tables.append(f"kb_step{number} AS (SELECT\n    {selected}\n  {source}{self.dialect.fence})")
            source = f"FROM kb_step{number}"
        return f"WITH {', '.join(tables)}\nSELECT {results}\n{source}"
