"""The application's database, through SQLAlchemy. No message shows the URL's password."""

import re
import weakref
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..learners.support.errors import KBError, UsageError, require
from ..learners.support.forks import after_fork
from ..learners.support.options import option
from .engines import engines_for, parse_url
from .statements import SqlTemplate, fault_of

if TYPE_CHECKING:
    import sqlalchemy as sa
else:
    sa = require("sqlalchemy", "sql")


class DatabaseError(KBError):
    """The application's database cannot be reached, or refuses a statement."""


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
        url = parse_url(location, folder)
        self._secrets = [url.password, *url.normalized_query.get("password", ())]
        self.name = "The database's driver"
        with self._reporting():
            self._engines = engines_for(url, folder)
        self.name, self.is_version_shared = self._engines.name, self._engines.is_version_shared
        after_fork(self, Application._leave_connections_to_the_parent)
        weakref.finalize(self, self._engines.reader.dispose)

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
            template = self._engines.limited(template, max_rows + 1)
        with self._connection(write=write, timeout=timeout) as connection:
            with connection.execute(_bound(template, parameters)) as cursor:
                if cursor.returns_rows:
                    found = cursor.fetchall() if max_rows is None else cursor.fetchmany(max_rows + 1)
                    rows = list(map(tuple, found[:max_rows]))
                    fetched = Fetched(list(cursor.keys()), rows, truncated=len(found) > len(rows))
                else:
                    fetched = Fetched(changed=cursor.rowcount if cursor.rowcount >= 0 else None)
            if write:
                connection.commit()
        return fetched

    def batches(self, sql: str, rows: int) -> Iterator[Fetched]:
        """Run a query as it is written, read-only, and yield `rows` rows at a time. The first batch may be empty.

        Raises `UsageError` unless it is one statement.
        """
        if fault := fault_of(sql):
            raise UsageError(f"The query {fault}")
        with self._connection() as connection:
            cursor = connection.exec_driver_sql(sql, execution_options={"stream_results": True, "no_parameters": True})
            columns = list(cursor.keys())
            yield Fetched(columns, list(map(tuple, cursor.fetchmany(rows))))
            while found := cursor.fetchmany(rows):
                yield Fetched(columns, list(map(tuple, found)))

    def check(self, statement: SqlTemplate, parameters: Mapping[str, object]) -> None:
        """Have the database compile a statement, without running it."""
        with self._connection() as connection:
            try:
                connection.execute(_bound(f"EXPLAIN {statement.template}", parameters))
            except sa.exc.DBAPIError as error:
                if self._engines.is_fault_of(statement, error.orig):
                    raise

    def data_version(self) -> Hashable:
        """A value that changes whenever the data may have."""
        with self._reporting():
            return self._engines.data_version()

    @contextmanager
    def _connection(self, *, write: bool = False, timeout: float | None = None) -> Iterator["sa.Connection"]:
        engines = self._engines
        with self._reporting(timeout), (engines.writer if write else engines.reader).connect() as connection:
            engines.begin(connection, write=write, timeout=timeout)
            yield connection

    @contextmanager
    def _reporting(self, timeout: float | None = None) -> Iterator[None]:
        """Turn the errors of SQLAlchemy and the drivers into `DatabaseError`."""
        try:
            yield
        except KBError:
            raise
        except (sa.exc.SQLAlchemyError, ImportError, ValueError, OverflowError) as error:
            cause = error.orig if isinstance(error, sa.exc.StatementError) else error
            if timeout is not None and self._engines.timed_out(cause):
                raise DatabaseError(
                    f"{self.name} took more than {timeout:g} s, and was stopped. {option('timeout')} allows more."
                ) from None
            said = str(cause or error).strip().partition("\n")[0]
            for secret in filter(None, self._secrets):
                said = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", said)
            raise DatabaseError(f"{self.name} says: {said}") from None

    def _leave_connections_to_the_parent(self) -> None:
        self._engines.reader.dispose(close=False)


def _bound(template: str, parameters: Mapping[str, object]) -> "sa.TextClause":
    bound = []
    for name, value in parameters.items():
        is_list = isinstance(value, list)
        if is_list:  # SQLAlchemy writes a list's brackets itself.
            template = re.sub(rf"\(\s*:{name}\s*\)", f":{name}", template)
        # With psycopg 3, SQLAlchemy would cast text to VARCHAR, which an enum or a UUID does not equal.
        is_text = isinstance(value[0] if isinstance(value, list) else value, str)
        bound.append(sa.bindparam(name, value, sa.types.NullType() if is_text else None, expanding=is_list))
    return sa.text(template).bindparams(*bound)
