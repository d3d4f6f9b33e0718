"""A SQL database, through SQLAlchemy Core, and all that differs between SQLite and PostgreSQL.

A database is either the user's, which kb only queries unless it is told to write, or kb's own, such as an answer log.
kb's own is opened with its `tables`, and gets the tables and columns that it lacks.
"""

import importlib
import json
import os
import re
import sqlite3
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.schema import CreateColumn

from ..learners.support.errors import KBError, NotFoundError, UsageError, require
from ..learners.support.forks import after_fork
from ..learners.support.options import option
from ..learners.support.system import system
from .postgresql_vacuum import rewrite_table, stop_sampling
from .urls import PostgreSQLURL

CONNECT_SECONDS = 10
LOCK_SECONDS = 5
"""How long a vacuum waits for other sessions. On PostgreSQL, new readers wait behind it for that long."""
CACHE_KILOBYTES = 32_000
"""The most that SQLite caches of kb's own file. With its default, a large insert writes index pages many times."""
ROWS_PER_INSERT = 500
_POOL_OPTIONS = {"poolclass": sa.QueuePool, "pool_size": 4, "max_overflow": -1}
"""Keep four idle connections, and never make a thread wait for one."""
_BAD_URL = (
    "The database must be an SQLite file, or a URL such as sqlite:///app.db or postgresql://user:password@host/name. "
    "In a password, write @ as %40."
)
_inherited_pools: list[sa.Pool] = []
"""A forked child keeps its parent's pools here. Collecting one would close connections that the parent still uses."""


class DatabaseError(KBError):
    """A database cannot be reached, or refuses a statement. The message shows no password."""


class Database(ABC):
    """Threads may share a database, and it works after a fork. Nothing is opened until the first transaction."""

    name: str
    """How a message begins that is about this database."""
    location: str
    """The absolute path, or the URL without its password."""
    data_version_covers_server = False
    """Whether `data_version` also changes with a write to another database of the same server."""

    def __init__(
        self, *, reader: sa.Engine, writer: sa.Engine, tables: sa.MetaData | None, secrets: Sequence[str] = ()
    ) -> None:
        self._reader, self._writer, self._tables, self._secrets = reader, writer, tables, secrets
        self.dialect = writer.dialect.name
        """`sqlite` or `postgresql`."""
        after_fork(self, Database._leave_connections_to_parent)
        weakref.finalize(self, writer.dispose)

    @contextmanager
    def transaction(self, *, write: bool = False, timeout: float | None = None) -> Iterator[sa.Connection]:
        """Yield a connection in a transaction, and stop any statement after `timeout` seconds.

        With `write`, the changes are committed at the end, all or none. Without it, a user's database itself refuses
        every change. Raises `DatabaseError` in place of the errors of SQLAlchemy and the drivers.
        """
        with self._translated_errors(timeout), self._connect(write=write) as connection:
            self._complete_tables(connection)
            self._begin(connection, write=write, timeout=timeout)
            yield connection
            if write:
                connection.commit()

    def insert_many(self, table: sa.Table, rows: Sequence[Sequence[object]], on_conflict: str = "DO NOTHING") -> None:
        """Insert rows, each with a value for every column in order, in one transaction. `on_conflict` is SQL.

        Many rows go into one statement, straight to the driver. SQLAlchemy would process every value in Python, and
        `executemany` waits after each row: for the server on PostgreSQL, and for the GIL on SQLite.
        """
        if not rows:
            return
        insert = f"INSERT INTO {table.name} ({', '.join(table.columns.keys())})"
        with self.transaction(write=True) as connection:
            for start in range(0, len(rows), ROWS_PER_INSERT):
                source, parameters = self._rows_in_sql(table, rows[start : start + ROWS_PER_INSERT])
                connection.exec_driver_sql(f"{insert} {source} ON CONFLICT {on_conflict}", parameters)

    def close(self) -> None:
        """Close the idle connections. A later transaction opens a new one."""
        self._writer.dispose()

    def with_row_limit(self, query: str, rows: int) -> str:
        """The query to send when only its first `rows` rows will be fetched."""
        return query

    @abstractmethod
    def vacuum(self) -> list[str]:
        """Rewrite kb's own tables, so that nothing of a deleted row is kept. Return a sentence on each obstacle."""

    @abstractmethod
    def data_version(self) -> Hashable:
        """A value that changes whenever the data may have changed."""

    @abstractmethod
    def proves_invalid(self, verb: str, error: BaseException | None) -> bool:
        """Whether the error from EXPLAIN shows that a statement is wrong, whatever values its parameters get."""

    @abstractmethod
    def _rows_in_sql(self, table: sa.Table, rows: Sequence[Sequence[object]]) -> tuple[str, tuple[object, ...]]:
        """Return the part of an `INSERT` that gives these rows, and its parameters."""

    @abstractmethod
    def _begin(self, connection: sa.Connection, *, write: bool, timeout: float | None) -> None:
        """Make a new transaction read-only unless `write`, and set its time limit."""

    @abstractmethod
    def _is_timeout(self, error: BaseException | None) -> bool:
        """Whether a driver's error comes from the time limit that `_begin` set."""

    @abstractmethod
    def _lock_schema(self, connection: sa.Connection) -> None:
        """Keep other processes from changing tables until this transaction ends."""

    def _connect(self, *, write: bool) -> sa.Connection:
        return (self._writer if write else self._reader).connect()

    def _complete_tables(self, connection: sa.Connection) -> None:
        """Look once for each new connection, since the database may have been replaced by an empty one."""
        if self._tables is None or connection.info.get("has_tables"):
            return
        if _missing_columns(connection, self._tables):
            self._lock_schema(connection)
            for table, columns in _missing_columns(connection, self._tables).items():
                self._add_columns(connection, table, columns)
        connection.commit()
        connection.info["has_tables"] = True

    def _add_columns(self, connection: sa.Connection, table: sa.Table, columns: Sequence[sa.Column[Any]]) -> None:
        if len(columns) == len(table.columns):
            table.create(connection)
            return
        for column in columns:
            connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD {CreateColumn(column).compile(connection)}")

    @contextmanager
    def _translated_errors(self, timeout: float | None = None) -> Iterator[None]:
        try:
            yield
        except KBError:
            raise
        except (sa.exc.SQLAlchemyError, OSError, ValueError, OverflowError) as error:
            cause = error.orig if isinstance(error, sa.exc.StatementError) else error
            if timeout is not None and self._is_timeout(cause):
                raise DatabaseError(
                    f"{self.name} took more than {timeout:g} s, and was stopped. {option('timeout')} allows more."
                ) from None
            reason = str(cause or error).strip().partition("\n")[0]
            for secret in self._secrets:
                reason = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", reason)
            raise DatabaseError(f"{self.name} says: {reason}") from None

    def _leave_connections_to_parent(self) -> None:
        _inherited_pools.append(self._writer.pool)
        self._writer.dispose(close=False)


class SQLite(Database):
    """A file. Connections to a user's file are not pooled, so that kb holds it open no longer than it must."""

    def __init__(self, path: Path, name: str, *, tables: sa.MetaData | None = None, create: bool = False) -> None:
        self._path, self.name, self.location = path, name, str(path)
        if tables is None:
            reader = _engine("sqlite://", lambda: _open_users_file(path, "ro"), poolclass=sa.NullPool)
            writer = _engine("sqlite://", lambda: _open_users_file(path, "rw"), poolclass=sa.NullPool)
        else:
            reader = writer = _engine("sqlite://", lambda: _open_own_file(path, create=create), **_POOL_OPTIONS)
        super().__init__(reader=reader, writer=writer, tables=tables)

    def vacuum(self) -> list[str]:
        with self.transaction(write=True) as connection:  # sqlite3 sends no BEGIN before these statements.
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_milliseconds(LOCK_SECONDS)}")
            is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_milliseconds(CONNECT_SECONDS)}")
        if is_busy:
            return [f"{self.name} keeps deleted rows in its files while another program is reading it."]
        return []

    def data_version(self) -> Hashable:
        real_path = self._path.resolve()
        files = [path.stat() for path in (real_path, Path(f"{real_path}-wal")) if path.exists()]
        if files and all(map(_is_older_than_a_clock_tick, files)):
            return tuple((file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns) for file in files)
        return object()  # It equals no other version.

    def proves_invalid(self, verb: str, error: BaseException | None) -> bool:
        return True

    def _connect(self, *, write: bool) -> sa.Connection:
        if not self._path.exists():  # A pooled connection would go on writing to the removed file.
            self.close()
        return super()._connect(write=write)

    def _begin(self, connection: sa.Connection, *, write: bool, timeout: float | None) -> None:
        driver = connection.connection.driver_connection
        assert driver is not None
        if timeout is None:  # A pooled connection may still have the limit of an earlier transaction.
            driver.set_progress_handler(None, 0)
        else:
            deadline = time.monotonic() + timeout
            driver.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            driver.execute(f"PRAGMA busy_timeout = {_milliseconds(timeout)}")

    def _rows_in_sql(self, table: sa.Table, rows: Sequence[Sequence[object]]) -> tuple[str, tuple[object, ...]]:
        one_row = f"({', '.join('?' * len(table.columns))})"
        return f"VALUES {', '.join([one_row] * len(rows))}", tuple(chain.from_iterable(rows))

    def _is_timeout(self, error: BaseException | None) -> bool:
        return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT

    def _lock_schema(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")


class PostgreSQL(Database):
    """A server, through psycopg2 or psycopg 3."""

    data_version_covers_server = True
    _INVALID_STATEMENT = ("42601", "42P01", "42703", "42883")
    """Bad syntax, and an unknown table, column or function. Other errors may be due to null parameters."""
    _QUERY_CANCELLED = "57014"

    def __init__(self, url: PostgreSQLURL, name: str, *, tables: sa.MetaData | None = None) -> None:
        self.name, self.location = name, url.without_secrets
        settings: dict[str, object] = {"connect_timeout": CONNECT_SECONDS, "keepalives_idle": 30}
        settings |= {"fallback_application_name": "kb", **url.settings}
        if url.driver == "psycopg2":
            driver = require("psycopg2", "sql")
        elif url.driver == "psycopg":
            try:
                driver = importlib.import_module("psycopg")
            except ImportError as error:
                raise DatabaseError(f"The driver psycopg cannot be loaded: {error}") from None
            # This cursor binds values as psycopg2 does. The server cannot find a type for `:slot IS NULL`.
            settings["cursor_factory"] = driver.ClientCursor
        else:
            raise UsageError(f"The PostgreSQL driver {url.driver} is not supported. Use psycopg2 or psycopg.")
        address = url.without_secrets.partition("?")[0]
        engine = _engine(
            f"postgresql+{url.driver}://",
            lambda: driver.connect(address, **settings),
            pool_pre_ping=True,  # The server may have restarted.
            **_POOL_OPTIONS,
        )
        super().__init__(reader=engine, writer=engine, tables=tables, secrets=url.secrets)

    def vacuum(self) -> list[str]:
        assert self._tables is not None
        obstacles = []
        for table in self._tables.sorted_tables:
            with self.transaction(write=True) as connection:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = {_milliseconds(LOCK_SECONDS)}")
                obstacles += [f"{self.name} {obstacle}" for obstacle in rewrite_table(connection, table)]
        return obstacles

    def data_version(self) -> Hashable:
        with self._translated_errors(), self._connect(write=False) as connection:
            return str(connection.exec_driver_sql("SELECT txid_current_snapshot()::text").scalar())

    def with_row_limit(self, query: str, rows: int) -> str:
        """The drivers load a whole result, however few rows are fetched."""
        return f"SELECT * FROM ({query}\n) AS result LIMIT {rows}"

    def proves_invalid(self, verb: str, error: BaseException | None) -> bool:
        can_be_explained = verb in ("select", "with", "insert", "update", "delete", "merge")
        return can_be_explained and _sql_state(error) in self._INVALID_STATEMENT

    def _begin(self, connection: sa.Connection, *, write: bool, timeout: float | None) -> None:
        settings = [] if write else ["SET TRANSACTION READ ONLY"]
        if timeout is not None:
            settings.append(f"SET LOCAL statement_timeout = {_milliseconds(timeout)}")
        if settings:
            connection.exec_driver_sql("; ".join(settings))

    def _rows_in_sql(self, table: sa.Table, rows: Sequence[Sequence[object]]) -> tuple[str, tuple[object, ...]]:
        """Each column is one JSON array. The driver would quote every value, and the server parse and plan it."""
        names = [f"c{number}" for number in range(len(table.columns))]
        types = [column.type.compile(self._writer.dialect) for column in table.columns]
        values = ", ".join(f"CAST({name} AS {kind})" for name, kind in zip(names, types, strict=True))
        arrays = ", ".join(["json_array_elements_text(CAST(%s AS json))"] * len(names))
        columns = tuple(json.dumps(column, ensure_ascii=False) for column in zip(*rows, strict=True))
        return f"SELECT {values} FROM ROWS FROM ({arrays}) AS listed({', '.join(names)})", columns

    def _is_timeout(self, error: BaseException | None) -> bool:
        return _sql_state(error) == self._QUERY_CANCELLED

    def _lock_schema(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(27490, 2)")

    def _add_columns(self, connection: sa.Connection, table: sa.Table, columns: Sequence[sa.Column[Any]]) -> None:
        super()._add_columns(connection, table, columns)
        stop_sampling(connection, table)


def users_database(location: str, folder: Path) -> Database:
    """The database at a URL, or in an SQLite file whose path is relative to `folder`. No file is ever created.

    Raises `NotFoundError` for a missing file, and `UsageError` for a bad URL or an unsupported database.
    """
    if url := PostgreSQLURL.parse(location):
        return PostgreSQL(url, f"The database {url.database} on {url.hosts or 'this host'}")
    file = _sqlite_file(location, folder)
    name = f"The database {file}"
    if not os.path.isfile(folder / file):  # noqa: PTH113 - Path.is_file raises where a name is too long.
        raise NotFoundError(f"{name} does not exist. Its URL is sqlite:///relative or sqlite:////absolute.")
    return SQLite((folder / file).absolute(), name)


def _missing_columns(connection: sa.Connection, tables: sa.MetaData) -> dict[sa.Table, list[sa.Column[Any]]]:
    """Return the columns that the database lacks, by table. Of a table that it lacks, that is all of them."""
    found = sa.inspect(connection).get_multi_columns(filter_names=list(tables.tables))
    present = {(table, column["name"]) for (_, table), columns in found.items() for column in columns}
    missing = {
        table: [column for column in table.columns if (table.name, column.name) not in present]
        for table in tables.sorted_tables
    }
    return {table: columns for table, columns in missing.items() if columns}


def _sqlite_file(location: str, folder: Path) -> str:
    """The path that `location` gives. No error repeats `location`, which may hold a password."""
    can_hold_password = any(mark in location for mark in ":@=")
    if not can_hold_password or ("://" not in location and os.path.isfile(folder / location)):  # noqa: PTH113
        return location
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError(_BAD_URL) from None
    backend = url.get_backend_name()
    if backend == "sqlite" and url.password is None:
        return url.database or ""
    if backend in ("sqlite", "postgres", "postgresql"):
        raise UsageError(_BAD_URL)
    raise UsageError(
        f"The database {backend} is not supported, because kb cannot keep its queries read-only. "
        "Use SQLite or PostgreSQL."
    )


def _engine(dialect_url: str, connect: Callable[[], object], **pool_options: object) -> sa.Engine:
    return sa.create_engine(dialect_url, creator=connect, hide_parameters=True, **pool_options)


def _open_users_file(path: Path, mode: str) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True, timeout=CONNECT_SECONDS)
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


def _open_own_file(path: Path, *, create: bool) -> sqlite3.Connection:
    if create:
        with suppress(FileExistsError):  # It holds users' text. SQLite gives the journal the same permissions.
            os.close(system.open_file(path, os.O_CREAT | os.O_EXCL, 0o600))
    # Each size of batch in `insert_many` is another statement, and a large one, so few are cached.
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode=rw", uri=True, timeout=CONNECT_SECONDS, check_same_thread=False, cached_statements=8
    )
    for setting in (
        "journal_mode = WAL",
        "synchronous = NORMAL",
        "secure_delete = ON",
        f"cache_size = -{CACHE_KILOBYTES}",
    ):
        connection.execute(f"PRAGMA {setting}")
    return connection


def _is_older_than_a_clock_tick(file: os.stat_result) -> bool:
    """Within one tick of the file system's clock, a file can change again and keep its modification time."""
    tick = 0.05 if file.st_mtime_ns % 10**9 else 2
    return time.time() - file.st_mtime > tick


def _sql_state(error: BaseException | None) -> str | None:
    return getattr(error, "pgcode", None) or getattr(error, "sqlstate", None)


def _milliseconds(seconds: float) -> int:
    """At least 1, since 0 means no limit, and at most what the databases accept."""
    return max(round(min(seconds * 1000, 2**31 - 1)), 1)
