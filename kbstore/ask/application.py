"""The application's database: running the interface file's statements on it, and reading its entities' names."""

import re
import time
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ..databases.connections import DatabaseError, users_database
from ..learners.tables.values import spell
from .name_index import NameIndex
from .sql_templates import SqlTemplate

MAX_AGE_SECONDS = 60
"""Names are read again after this time, since a view of the clock or of another server changes with no write."""
MANY_ROWS, RECENT_SECONDS = 2000, 2
"""Up to this many names are read in about the time that a question takes. More may be reused for this long."""

_Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class Fetched:
    """The result of a statement."""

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


@dataclass(frozen=True)
class _CachedNames:
    queries: dict[str, SqlTemplate]
    version: Hashable
    time: float
    rows: dict[str, _Rows]
    names: NameIndex


class NameCache:
    """A cache of the entities' names. It has no lock, so threads that find it stale at once each read them."""

    def __init__(self, application: Application) -> None:
        self._application = application
        self._cached: _CachedNames | None = None

    def names(self, queries: dict[str, SqlTemplate]) -> NameIndex:
        """The names as they are now. They are read again if the database may have changed."""
        # The version is taken first, so that a change made while the names are read shows in the next one.
        cached, version, now = self._cached, self._application.database.data_version(), time.monotonic()
        if cached and (cached.queries, cached.version) == (queries, version) and now - cached.time < MAX_AGE_SECONDS:
            return cached.names
        rows = {kind: self._rows(kind, query) for kind, query in queries.items()}
        unchanged = cached is not None and cached.rows == rows
        index = (
            cached.names
            if cached and unchanged
            else NameIndex({kind: _names_and_keys(each) for kind, each in rows.items()})
        )
        self._cached = _CachedNames(queries, version, now, rows, index)
        return index

    def recent_names(self, queries: dict[str, SqlTemplate]) -> NameIndex | None:
        """The cached names, if they were read a moment ago and are many. Otherwise None.

        On PostgreSQL any write to the server changes the data version, so on a busy server `names` would read them all
        for every question.
        """
        cached = self._cached
        if cached is None or cached.queries != queries or not self._application.database.data_version_covers_server:
            return None
        is_recent = time.monotonic() - cached.time < RECENT_SECONDS
        return cached.names if is_recent and sum(map(len, cached.rows.values())) > MANY_ROWS else None

    def _rows(self, kind: str, query: SqlTemplate) -> _Rows:
        try:
            return self._application.run(query, {}).rows
        except DatabaseError as error:
            raise DatabaseError(f"The names of the entity {kind!r} cannot be looked up. {error}") from None


def _names_and_keys(rows: _Rows) -> Iterator[tuple[str, Hashable]]:
    """A row of one column is a name. In a row of several, the first is the key and the others are its names."""
    for key, *names in rows:
        if key is not None:
            for name in names or [key]:
                yield (name if type(name) is str else spell(name)), key
