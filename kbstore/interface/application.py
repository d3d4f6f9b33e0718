"""The application's database, through SQLAlchemy. No message shows the URL's password."""

import os
import re
import sqlite3
import time
import weakref
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..learners.support.errors import KBError, NotFoundError, UsageError, require
from .statements import Statement

if TYPE_CHECKING:
    import sqlalchemy as sa
else:
    sa = require("sqlalchemy", "sql")

CONNECT_SECONDS = 10
_SETTLED_SECONDS = 2
"""The coarsest clock of a common file system. A file as new as this may change again and keep its time."""
_NOT_A_URL = (
    "The database must be an SQLite file, or a URL such as sqlite:///app.db or postgresql://user:password@host/name. "
    "In a password, write @ as %40."
)
_EXPLAINED = ("select", "with", "insert", "update", "delete", "merge")
_FAULTS = ("42601", "42P01", "42703", "42883")
"""PostgreSQL's codes for bad syntax and an unknown table, column or function. Others may be due to the null values."""
_OPEN: "weakref.WeakSet[Application]" = weakref.WeakSet()


class DatabaseError(KBError):
    """The application's database cannot be reached, or refuses a statement."""


class Result(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]
    changed: int | None = None


class Application:
    """Runs one statement a transaction. Unless it is told to write, the database itself refuses any change."""

    def __init__(self, location: str, folder: Path) -> None:
        url = _parsed(location, folder)
        self._secrets = [url.password, *url.normalized_query.get("password", ())]
        self._file: Path | None = None
        if url.get_backend_name() == "sqlite":
            self._file = folder / (url.database or "")
            self.name = f"The database {url.database}"
            if not os.path.isfile(self._file):  # noqa: PTH113 - Path.is_file raises where a name is too long.
                raise NotFoundError(
                    f"{self.name} does not exist. Its URL is sqlite:///relative or sqlite:////absolute."
                )
            self._reader, self._writer = _sqlite(self._file, "ro"), _sqlite(self._file, "rw")
        else:
            self.name = f"The database {url.database or ''} on {url.host or 'this host'}"
            self._reader = self._writer = self._server(url)
        _OPEN.add(self)
        weakref.finalize(self, self._reader.dispose)

    def run(self, statement: Statement, parameters: Mapping[str, object], *, write: bool = False) -> Result:
        """Run a statement with bound parameters. A change is committed whole, or not at all."""
        bound = sa.text(statement.template).bindparams(*(sa.bindparam(*pair) for pair in parameters.items()))
        with self._connection(write=write) as connection:
            cursor = connection.execute(bound)
            result = Result([], [], cursor.rowcount if cursor.rowcount >= 0 else None)
            if cursor.returns_rows:
                result = Result(list(cursor.keys()), list(map(tuple, cursor)))
            if write:
                connection.commit()
        return result

    def check(self, statement: Statement) -> None:
        """Have the database compile a statement, without running it."""
        if not self._file and (self._reader.name != "postgresql" or statement.verb not in _EXPLAINED):
            return
        with self._connection() as connection:
            try:
                connection.execute(sa.text(f"EXPLAIN {statement.template}"), dict.fromkeys(statement.slots))
            except sa.exc.DBAPIError as error:
                if self._file or getattr(error.orig, "pgcode", getattr(error.orig, "sqlstate", None)) in _FAULTS:
                    raise

    def stamp(self) -> Hashable:
        """Something that stays the same only while the data does. Where nothing tells, it is new each time."""
        if self._file:
            real = self._file.resolve()
            files = [each.stat() for each in (real, Path(f"{real}-wal")) if each.exists()]
            if files and all(time.time() - each.st_mtime > _SETTLED_SECONDS for each in files):
                return tuple((each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in files)
        elif self._reader.name == "postgresql":
            with self._connection() as connection:
                return str(connection.exec_driver_sql("SELECT txid_current_snapshot()::text").scalar())
        return object()

    @contextmanager
    def _connection(self, *, write: bool = False) -> Iterator["sa.Connection"]:
        try:
            with (self._writer if write else self._reader).connect() as connection:
                if not write and not self._file:
                    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
                yield connection
        except (sa.exc.SQLAlchemyError, ValueError) as error:
            raise self._failure(error) from None

    def _server(self, url: "sa.URL") -> "sa.Engine":
        if url.drivername in ("postgres", "postgresql"):
            require("psycopg2", "sql")
            url = url.set(drivername="postgresql+psycopg2")
        if url.drivername.startswith("postgresql+psycopg") and "connect_timeout" not in url.query:
            url = url.update_query_dict({"connect_timeout": str(CONNECT_SECONDS)})
        try:
            return sa.create_engine(url, pool_pre_ping=True, hide_parameters=True)
        except (sa.exc.SQLAlchemyError, ImportError, ValueError) as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> DatabaseError:
        said = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        for secret in filter(None, self._secrets):
            said = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", said)
        return DatabaseError(f"{self.name} says: {said}")


def _parsed(location: str, folder: Path) -> "sa.URL":
    path_like = {":", "@", "="}.isdisjoint(location)  # Otherwise it may hold a password, which no message may show.
    if path_like or ("://" not in location and os.path.isfile(folder / location)):  # noqa: PTH113
        return sa.URL.create("sqlite", database=location)
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError(_NOT_A_URL) from None
    if url.password is not None and "@" in f"{url.host}{url.database}":  # The rest of a password.
        raise UsageError(_NOT_A_URL)
    return url


def _sqlite(path: Path, mode: str) -> "sa.Engine":
    """Neither mode makes a file. A connection costs little, so none is kept to be shared by threads or forks."""

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True, timeout=CONNECT_SECONDS)
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool, hide_parameters=True)


def _leave_connections_to_the_parent() -> None:
    for application in _OPEN:
        application._reader.dispose(close=False)


os.register_at_fork(after_in_child=_leave_connections_to_the_parent)
