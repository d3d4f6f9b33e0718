"""The databases that can hold a log. Each statement is its own transaction, in SQL that both understand."""

import os
import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..learners.support.errors import StoreError, UsageError, require
from ..learners.support.forks import after_fork

WAIT_SECONDS = 10
MOST_IDLE_CONNECTIONS = 4
_TABLES = (
    """CREATE TABLE IF NOT EXISTS kb_answers (
        id TEXT PRIMARY KEY, time DOUBLE PRECISION NOT NULL, source TEXT NOT NULL, name TEXT NOT NULL,
        ref TEXT NOT NULL, version INTEGER NOT NULL, item TEXT NOT NULL, content TEXT NOT NULL, best TEXT NOT NULL,
        answered INTEGER NOT NULL, unseen INTEGER NOT NULL, confidence DOUBLE PRECISION NOT NULL,
        margin DOUBLE PRECISION NOT NULL)""",
    "CREATE INDEX IF NOT EXISTS kb_answers_by_time ON kb_answers (name, source, time)",
    "CREATE INDEX IF NOT EXISTS kb_answers_by_margin ON kb_answers (name, source, margin)",
    """CREATE TABLE IF NOT EXISTS kb_holds (
        name TEXT NOT NULL, item TEXT NOT NULL, holder TEXT NOT NULL, until DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (name, item))""",
)
_inherited: list[object] = []
"""A forked child must not close its parent's connections, so it keeps them here."""


class LogDatabase(ABC):
    """A few reusable connections. Threads may share it. Nothing is opened until the first statement."""

    place: str
    """The absolute path, or the URL without its password."""
    failures: tuple[type[Exception], ...]

    def __init__(self) -> None:
        self._idle: list[Any] = []
        after_fork(self, LogDatabase._abandon_connections)

    def execute(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        """Run a statement with `?` placeholders, and return its rows. It must be safe to run twice.

        Raises `StoreError` if the database is unreachable, full or damaged.
        """
        with suppress(IndexError, *self.failures):  # There is no idle connection, or the server has restarted.
            return self._run(self._idle.pop(), sql, values)
        with self._translated():
            return self._run(self._open(), sql, values)

    def close(self) -> None:
        """Close the idle connections. A later statement opens a new one."""
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    @abstractmethod
    def scrub(self) -> None:
        """Rewrite the tables, so that no file keeps the bytes of deleted rows."""

    @abstractmethod
    def _open(self) -> Any:
        """Connect, and create the tables if they are missing."""

    def _statement(self, sql: str) -> str:
        return sql

    def _run(self, connection: Any, sql: str, values: Sequence[object]) -> list[Any]:
        try:
            with closing(connection.cursor()) as cursor:
                cursor.execute(self._statement(sql), values)
                rows: list[Any] = cursor.fetchall() if cursor.description else []
        except BaseException:
            connection.close()
            raise
        if len(self._idle) < MOST_IDLE_CONNECTIONS:
            self._idle.append(connection)
        else:
            connection.close()
        return rows

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except self.failures as error:
            reason = str(error).strip().partition("\n")[0]
            raise StoreError(f"Cannot use the answer log {self.place}: {reason}") from error

    def _abandon_connections(self) -> None:
        _inherited.append(self._idle)
        self._idle = []


class SQLiteLog(LogDatabase):
    failures = (sqlite3.Error, OSError)

    def __init__(self, path: str, *, create: bool) -> None:
        super().__init__()
        self._path, self._create = Path(path).resolve(), create
        self.place = str(self._path)

    def execute(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        if not self._path.exists():  # An open connection would go on writing to the removed file.
            self.close()
        return super().execute(sql, values)

    def scrub(self) -> None:
        self.execute("VACUUM")
        [(busy, _, _)] = self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise StoreError(f"The answer log {self.place} is being read, so its journal cannot be emptied. Try again.")

    def _open(self) -> Any:
        if self._create:
            with suppress(FileExistsError):  # It holds users' text. SQLite gives the journal the same permissions.
                os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
        uri = f"{self._path.as_uri()}?mode=rw"
        # Each size of batch is another statement, and a large one, so few are cached.
        connection = sqlite3.connect(
            uri, WAIT_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=8, uri=True
        )
        for setting in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON"):
            connection.execute(f"PRAGMA {setting}")
        connection.executescript(";".join(_TABLES))
        return connection


class PostgreSQLLog(LogDatabase):
    def __init__(self, url: str, other_urls: Sequence[str]) -> None:
        super().__init__()
        self._driver = require("psycopg2", "postgres")
        self.failures = (self._driver.Error,)
        given = self._parsed(url)
        if given is None:
            raise UsageError(
                "The log's URL cannot be read. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                "with any @ / ? & % or space in a part as %XX."
            )
        self.place = re.sub(r"(://[^:@/]*):[^@/]*@", r"\1@", url)
        self.place = re.sub(r"(?<=[?&])(ssl)?password=[^&]*&?", "", self.place).rstrip("?&")
        self._settings = {"application_name": "kb log", "connect_timeout": WAIT_SECONDS, "keepalives_idle": 30, **given}
        for other in filter(None, map(self._parsed, other_urls)):
            if "password" in other and all(other.get(part) == given.get(part) for part in ("user", "host", "port")):
                self._settings.setdefault("password", other["password"])

    def scrub(self) -> None:
        self.execute("VACUUM FULL kb_answers, kb_holds")

    def _parsed(self, url: str) -> dict[str, str] | None:
        """A stray @ or / means that part of a password would be taken for the host or the database, and be shown."""
        if not re.fullmatch(r"postgres(ql)?://([^@/?]*@)?[^@]*", url):
            return None
        try:
            parts: dict[str, str] = self._driver.extensions.parse_dsn(url)
        except (self._driver.Error, ValueError):
            return None
        return parts

    def _open(self) -> Any:
        """Creating an index locks its table even if it exists, and two hosts may start at once."""
        connection = self._driver.connect(**self._settings)
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute("SELECT to_regclass('kb_holds')")
        if cursor.fetchone()[0] is None:
            cursor.execute(";".join(["SELECT pg_advisory_xact_lock(27490, 2)", *_TABLES]))
        return connection

    def _statement(self, sql: str) -> str:
        return sql.replace("?", "%s")


def database_at(location: str, *, create: bool, other_urls: Sequence[str] = ()) -> LogDatabase:
    """The database at a path or URL. A URL with no password borrows that of `other_urls` for the same account."""
    if re.match(r"postgres(ql)?://", location):
        return PostgreSQLLog(location, other_urls)
    if "://" in location or "password=" in location:
        raise UsageError("The answer log is a file's path, or a URL that begins with postgresql://.")
    return SQLiteLog(location, create=create)
