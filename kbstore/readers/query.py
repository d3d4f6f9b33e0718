"""The rows of a SQL query, streamed over a read-only connection."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..learners.support.errors import InputError, UsageError
from ..learners.support.options import option
from ..learners.tables.column import Cells
from ..learners.tables.table import Table
from .grid import check_names, row_namer
from .python_data import BATCH_ROWS, column_of
from .request import ReadRequest

SOURCE = "the query"


def read_query(sql: str, database: str | None, request: ReadRequest, *, whole: bool) -> Iterator[Table]:
    """Yield the rows that `sql` selects from `database`, or else from the one that `KB_DATABASE` names.

    `whole` says that the caller reads all the rows at once. If those are to be trained on, there must be some.
    """
    from ..databases.connections import users_database
    from ..databases.sql_text import why_not_runnable

    if not (location := database or os.environ.get("KB_DATABASE")):
        raise UsageError(f"A query needs a database. Name it with {option('database')}, or in KB_DATABASE.")
    source = users_database(os.fspath(location), Path.cwd())
    if problem := why_not_runnable(sql):
        raise UsageError(f"The query {problem}")
    next_row = 1
    with source.transaction() as connection:
        cursor = connection.exec_driver_sql(sql, execution_options={"stream_results": True, "no_parameters": True})
        names = [name.strip() for name in cursor.keys()]  # noqa: SIM118 - Iterating a cursor gives its rows.
        check_names(names, SOURCE, " AS gives a column another name.")
        for batch in cursor.partitions(BATCH_ROWS):
            rows = len(batch)
            columns = {
                name: _column(name, values) if request.needs(name) else request.unneeded_column(values.__iter__, rows)
                for name, values in zip(names, zip(*batch, strict=True), strict=True)
            }
            yield Table(columns, rows, SOURCE, row_namer(range(next_row, next_row + rows), "row"))
            next_row += rows
    if next_row == 1 and whole and request.schema is None:
        raise InputError("The query gives no rows to train on.")


def _column(name: str, values: tuple[object, ...]) -> Cells:
    try:
        return column_of(values)
    except InputError as error:
        raise InputError(f"The query's column {name!r}: {error} Leave it out, or cast it to text.") from None
