"""Running the statements of an interface file on the application's database."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ..databases.connections import users_database
from .statements import SqlTemplate


@dataclass(frozen=True)
class Fetched:
    """What a statement gave."""

    columns: list[str] = field(default_factory=list)
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    changed: int | None = None
    """How many rows it changed, where the database says."""
    truncated: bool = False
    """Whether it had more rows than were asked for."""


class Application:
    """Runs one statement a transaction. Unless it is told to write, the database itself refuses any change.

    `location` is a URL, or the path of an SQLite file from `folder`. Raises `UsageError` for a bad URL or an
    unsupported database, and `NotFoundError` for a missing file. Every method may raise `DatabaseError`.
    """

    def __init__(self, location: str, folder: Path) -> None:
        self.database = users_database(location, folder)

    def run(
        self,
        statement: SqlTemplate,
        parameters: Mapping[str, object],
        *,
        write: bool = False,
        max_rows: int | None = None,
        timeout: float | None = None,
    ) -> Fetched:
        """Run a statement with bound parameters, for at most `timeout` seconds, and fetch up to `max_rows` rows.

        With `write`, a change is committed whole or not at all.
        """
        template = statement.template
        if max_rows is not None and not write and not statement.writes:
            template = self.database.with_row_limit(template, max_rows + 1)
        with (
            self.database.transaction(write=write, timeout=timeout) as connection,
            connection.execute(_bound(template, parameters)) as cursor,
        ):
            if not cursor.returns_rows:
                return Fetched(changed=cursor.rowcount if cursor.rowcount >= 0 else None)
            found = cursor.fetchall() if max_rows is None else cursor.fetchmany(max_rows + 1)
            rows = list(map(tuple, found[:max_rows]))
            return Fetched(list(cursor.keys()), rows, truncated=len(found) > len(rows))

    def check(self, statement: SqlTemplate, parameters: Mapping[str, object]) -> None:
        """Have the database compile a statement, without running it."""
        with self.database.transaction() as connection:
            try:
                connection.execute(_bound(f"EXPLAIN {statement.template}", parameters))
            except sa.exc.DBAPIError as error:
                if self.database.proves_invalid(statement.verb, error.orig):
                    raise


def _bound(template: str, parameters: Mapping[str, object]) -> sa.TextClause:
    bound = []
    for name, value in parameters.items():
        is_list = isinstance(value, list)
        if is_list:  # SQLAlchemy writes a list's brackets itself.
            template = re.sub(rf"\(\s*:{name}\s*\)", f":{name}", template)
        # With psycopg 3, SQLAlchemy would cast text to VARCHAR, which an enum or a UUID does not equal.
        is_text = isinstance(value[0] if isinstance(value, list) else value, str)
        bound.append(sa.bindparam(name, value, sa.types.NullType() if is_text else None, expanding=is_list))
    return sa.text(template).bindparams(*bound)
