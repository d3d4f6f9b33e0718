"""Intermediate values within one SQL expression, as a chain of common table expressions."""

from typing import NamedTuple

from ...learners.expression import InexpressibleError

MAX_VALUES = 1600
"""PostgreSQL selects at most 1,664 columns, and SQLite 2,000."""


class Alias(NamedTuple):
    """The name of a value, which the steps after `step` can use."""

    sql: str
    step: int

    def __str__(self) -> str:
        return self.sql


class Steps:
    """A scalar subquery in which each step is a one-row table: that of the step before, with further columns.

    Only step 0 reads the row that is classified.
    """

    def __init__(self) -> None:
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
        name = Alias(f"kb_{self._count}", step)
        self._steps += [{} for _ in range(step + 1 - len(self._steps))]
        self.define(name, sql)
        return name

    def define(self, name: Alias, sql: str) -> None:
        """Set the SQL that an alias stands for."""
        self._steps[name.step][name.sql] = sql

    def select(self, result: str) -> str:
        """Return the whole expression, whose value is `result`."""
        tables, source = [], ""
        for number, values in enumerate(self._steps, 1):
            columns = [f"{sql} AS {name}" for name, sql in values.items()]
            selected = ",\n    ".join(["*", *columns] if source else columns)
            # The offset keeps a planner from copying each value's expression to every place that uses it.
            tables.append(f"kb_step{number} AS (SELECT\n    {selected}\n  {source}LIMIT 1 OFFSET 0)")
            source = f"FROM kb_step{number} "
        return f"(WITH {', '.join(tables)}\nSELECT {result}\n{source.rstrip()})" if tables else result
