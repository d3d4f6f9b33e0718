"""The databases that kb can query, and what differs between them."""

import importlib
import os
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING

from ..learners.support.errors import NotFoundError, UsageError, require
from .statements import SqlTemplate

if TYPE_CHECKING:
    import sqlalchemy as sa
else:
    sa = require("sqlalchemy", "sql")

CONNECT_SECONDS = 10
_NOT_A_URL = (
    "The database must be an SQLite file, or a URL such as sqlite:///app.db or postgresql://user:password@host/name. "
    "In a password, write @ as %40."
)


class Engines(ABC):
    """SQLAlchemy's engines for one database: one to read with, and one to write with."""

    name: str
    """For messages. It holds no password."""
    reader: "sa.Engine"
    writer: "sa.Engine"
    is_version_shared = False
    """Whether `data_version` changes with a write to any database of a server."""

    @abstractmethod
    def begin(self, connection: "sa.Connection", *, write: bool, timeout: float | None) -> None:
        """Make a new transaction read-only unless `write`, and stop its statement after `timeout` seconds."""

    @abstractmethod
    def timed_out(self, error: BaseException | None) -> bool:
        """Whether a driver's error is the time-out that `begin` set."""

    @abstractmethod
    def is_fault_of(self, statement: SqlTemplate, error: BaseException | None) -> bool:
        """Whether a driver's error for EXPLAIN shows that the statement is wrong, whatever its slots hold."""

    @abstractmethod
    def data_version(self) -> Hashable:
        """A value that changes whenever the data may have."""

    def limited(self, template: str, rows: int) -> str:
        """The query to send when only its first rows will be fetched."""
        return template


class SQLiteEngines(Engines):
    """A file, which is never created. Connections are cheap, so none is kept to be shared by threads or forks."""

    def __init__(self, url: "sa.URL", folder: Path) -> None:
        self.name = f"The database {url.database}"
        self._file = folder / (url.database or "")
        if not os.path.isfile(self._file):  # noqa: PTH113 - Path.is_file raises where a name is too long.
            raise NotFoundError(f"{self.name} does not exist. Its URL is sqlite:///relative or sqlite:////absolute.")
        self.reader, self.writer = _sqlite_engine(self._file, "ro"), _sqlite_engine(self._file, "rw")

    def begin(self, connection: "sa.Connection", *, write: bool, timeout: float | None) -> None:
        if timeout is not None:
            deadline, driver = time.monotonic() + timeout, connection.connection.driver_connection
            assert driver is not None
            driver.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            driver.execute(f"PRAGMA busy_timeout = {_milliseconds(timeout)}")

    def timed_out(self, error: BaseException | None) -> bool:
        return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT

    def is_fault_of(self, statement: SqlTemplate, error: BaseException | None) -> bool:
        return True

    def data_version(self) -> Hashable:
        real = self._file.resolve()
        files = [each.stat() for each in (real, Path(f"{real}-wal")) if each.exists()]
        if files and all(map(_is_older_than_a_tick, files)):
            return tuple((each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in files)
        return object()


class PostgreSQLEngines(Engines):
    """A server, through psycopg2 or psycopg 3."""

    is_version_shared = True
    _FAULTS = ("42601", "42P01", "42703", "42883")
    """Bad syntax, and an unknown table, column or function. Other errors may be due to the slots' null values."""
    _CANCELLED = "57014"

    def __init__(self, url: "sa.URL") -> None:
        self.name = f"The database {url.database or ''} on {url.host or 'this host'}"
        arguments: dict[str, object] = {} if "connect_timeout" in url.query else {"connect_timeout": CONNECT_SECONDS}
        driver = url.drivername.partition("+")[2] or "psycopg2"
        if driver == "psycopg2":
            require("psycopg2", "sql")
        elif driver == "psycopg":
            # It then binds values as psycopg2 does. The server cannot find a type for `:slot IS NULL`.
            arguments["cursor_factory"] = importlib.import_module("psycopg").ClientCursor
        else:
            raise UsageError(f"The PostgreSQL driver {driver} is not supported. Use psycopg2 or psycopg.")
        url = url.set(drivername=f"postgresql+{driver}")
        self.reader = self.writer = sa.create_engine(
            url, connect_args=arguments, pool_pre_ping=True, hide_parameters=True
        )

    def begin(self, connection: "sa.Connection", *, write: bool, timeout: float | None) -> None:
        settings = [] if write else ["SET TRANSACTION READ ONLY"]
        if timeout is not None:
            settings.append(f"SET LOCAL statement_timeout = {_milliseconds(timeout)}")
        if settings:
            connection.exec_driver_sql("; ".join(settings))

    def timed_out(self, error: BaseException | None) -> bool:
        return _sql_state(error) == self._CANCELLED

    def is_fault_of(self, statement: SqlTemplate, error: BaseException | None) -> bool:
        can_be_explained = statement.verb in ("select", "with", "insert", "update", "delete", "merge")
        return can_be_explained and _sql_state(error) in self._FAULTS

    def data_version(self) -> Hashable:
        with self.reader.connect() as connection:
            return str(connection.exec_driver_sql("SELECT txid_current_snapshot()::text").scalar())

    def limited(self, template: str, rows: int) -> str:
        """The drivers load a whole result, however few rows are fetched."""
        return f"SELECT * FROM ({template}\n) AS result LIMIT {rows}"


def parse_url(location: str, folder: Path) -> "sa.URL":
    """Read a URL, or the path of an SQLite file from `folder`. Raises `UsageError`, which shows no password."""
    path_like = {":", "@", "="}.isdisjoint(location)  # Otherwise it may hold a password.
    if path_like or ("://" not in location and os.path.isfile(folder / location)):  # noqa: PTH113
        return sa.URL.create("sqlite", database=location)
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError(_NOT_A_URL) from None
    if url.password is not None and "@" in f"{url.host}{url.database}":  # The rest of a password.
        raise UsageError(_NOT_A_URL)
    return url


def engines_for(url: "sa.URL", folder: Path) -> Engines:
    """Raises `UsageError` for any database on which kb cannot be sure that a query only reads."""
    backend = url.get_backend_name()
    if backend == "sqlite":
        return SQLiteEngines(url, folder)
    if backend in ("postgres", "postgresql"):
        return PostgreSQLEngines(url)
    raise UsageError(
        f"The database {backend} is not supported, because kb cannot keep its queries read-only. "
        "Use SQLite or PostgreSQL."
    )


def _sqlite_engine(path: Path, mode: str) -> "sa.Engine":
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True, timeout=CONNECT_SECONDS)
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool, hide_parameters=True)


def _is_older_than_a_tick(file: os.stat_result) -> bool:
    """Within one tick of the file system's clock, a file can change again and keep its time."""
    tick = 0.05 if file.st_mtime_ns % 10**9 else 2
    return time.time() - file.st_mtime > tick


def _sql_state(error: BaseException | None) -> str | None:
    return getattr(error, "pgcode", None) or getattr(error, "sqlstate", None)


def _milliseconds(seconds: float) -> int:
    """At least 1, since 0 means no limit, and at most what the databases take."""
    return max(round(min(seconds * 1000, 2**31 - 1)), 1)
