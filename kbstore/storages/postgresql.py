"""A store in a PostgreSQL database, through RelStorage."""

import logging
import re
import selectors
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg2
from psycopg2.errors import InsufficientPrivilege, LockNotAvailable, UndefinedTable
from psycopg2.extensions import POLL_OK, POLL_READ, make_dsn, parse_dsn
from relstorage.adapters.interfaces import UnableToAcquireLockError
from ZODB.POSException import StorageError
from ZODB.utils import p64, u64

from ..learners.support.errors import StoreError, UsageError
from ..learners.support.forks import not_inherited
from .guard import reachable
from .relstorage import create_tables, relstorage
from .server import CONNECT_SECONDS, REPLY_SECONDS, Server, Session

log = logging.getLogger("kbstore")
# 27490 is "kb" in ASCII. RelStorage's advisory locks have one key, so they cannot collide with this lock of two keys.
_TRY_WRITE_LOCK = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0; "
    "SELECT pg_try_advisory_xact_lock(27490, 1)"
)
RETRY_SECONDS = 0.01
_LAST_COMMIT = "SELECT max(tid) FROM object_state"
# CLUSTER rewrites the table as VACUUM FULL does, and unlike that, it can have a time-out for one transaction.
_REWRITE = "SET LOCAL lock_timeout = '5s'; CLUSTER object_state USING object_state_pkey"
# It copies the deleted rows that an open snapshot can see, and the new index counts them.
_COPIED_DELETED_ROWS = (
    "SELECT reltuples > (SELECT count(*) FROM object_state)::real "
    "FROM pg_class WHERE oid = 'object_state_pkey'::regclass"
)


class _PostgreSQLSession(Session):
    def __init__(self, dsn: str) -> None:
        super().__init__()
        self.dsn = dsn = _on_one_host(dsn)
        self._last_commit: object = None
        self._table_is_locked = False
        # Only an asynchronous connection can stop waiting for a silent server.
        self._polling_connection = psycopg2.connect(dsn, async_=True)
        self._wait(int(parse_dsn(dsn)["connect_timeout"]) or None)

    def last_commit(self) -> object:
        """Return the id of the last commit.

        A pack locks the table while it rewrites it. The first call then waits a second, and later ones return the last
        known id at once, until the pack ends.
        """
        try:
            (self._last_commit,) = self.fetch_one(
                f"SET LOCAL lock_timeout = {1 if self._table_is_locked else 1000}; {_LAST_COMMIT}"
            )
        except UndefinedTable:
            self._last_commit = None
        except LockNotAvailable:
            self._table_is_locked = True
            return self._last_commit or "unknown"
        self._table_is_locked = False
        return self._last_commit

    def fetch_one(self, query: str) -> tuple[Any, ...]:
        """Return the first row of a query. The caller must hold the server's lock, as threads share the connection."""
        cursor = self._polling_connection.cursor()
        cursor.execute(query)
        self._wait(REPLY_SECONDS)
        return tuple(cursor.fetchone())

    def storage(self) -> Any:
        return relstorage(self.dsn)

    def disconnect(self) -> None:
        self._polling_connection.close()

    def _wait(self, seconds: float | None) -> None:
        while (state := self._polling_connection.poll()) != POLL_OK:
            with selectors.PollSelector() as selector:
                selector.register(
                    self._polling_connection, selectors.EVENT_READ if state == POLL_READ else selectors.EVENT_WRITE
                )
                if not selector.select(seconds):
                    raise psycopg2.OperationalError(f"no reply in {seconds} seconds")


class PostgreSQL(Server):
    """A store at a `postgresql://` URL."""

    client_errors = (psycopg2.Error, StorageError, UnableToAcquireLockError)

    def __init__(self, url: str) -> None:
        super().__init__()
        advice = "Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @ / ? & % or space in a part as %XX."
        try:
            given = parse_dsn(url)
        except (psycopg2.Error, ValueError):  # Its message quotes the URL.
            given = None
        # A stray @ means that part of the password was taken for the host or the database, which messages name.
        if given is None or not re.fullmatch(r"postgresql://([^@/?]*@)?[^@]*", url) or not _has_valid_numbers(given):
            raise UsageError(f"The store's URL cannot be read. {advice}")
        user = f"{given['user']}@" if "user" in given else ""
        port = f":{given['port']}" if "port" in given else ""
        self.location = f"postgresql://{user}{given.get('host', '')}{port}/{given.get('dbname', '')}"
        # The keepalives notice a server that has vanished from the network.
        timeouts = {"connect_timeout": CONNECT_SECONDS, "keepalives_idle": 30, "keepalives_interval": 5}
        self._dsn = make_dsn(**{"application_name": "kb", **timeouts, **given})

    def require_writable(self) -> None:
        with self._using_session(writing=False) as (session, last), self._lock:
            schema, temp = session.fetch_one(
                "SELECT current_schema(), has_database_privilege(current_database(), 'TEMP')"
            )
        if last is None and schema != "public":
            raise StoreError(
                f"Cannot make {self.location}: a store must be in the schema 'public', which is not first in this "
                "user's search_path. Give the store a database of its own."
            )
        if not temp:
            raise StoreError(f"Cannot write to {self.location}: this user needs the TEMP privilege on the database.")

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """Hold an advisory lock.

        It ends with its transaction, so a process that dies releases it, even behind a pooler.

        A writer polls for the lock. If it waited in the server, it would hold one of the pooler's connections, which
        the lock's holder may need, and a snapshot, which keeps the rows that a pack deletes.
        """
        with self._write_lock, self._cursor() as cursor, not_inherited(cursor.connection.fileno()):
            cursor.execute(_TRY_WRITE_LOCK)
            while not cursor.fetchone()[0]:
                cursor.execute("ROLLBACK")
                time.sleep(RETRY_SECONDS)
                cursor.execute(_TRY_WRITE_LOCK)
            try:
                yield
            finally:
                with suppress(psycopg2.Error):  # A pooler would drop a connection that is left in a transaction.
                    cursor.execute("ROLLBACK")

    @contextmanager
    def writing(self) -> Iterator[Any]:
        with self._using_session(writing=True) as (session, last):
            if last is None:
                create_tables(session.dsn)
                # The planner would otherwise keep samples of the records.
                with self._cursor() as cursor, suppress(InsufficientPrivilege):
                    cursor.execute("ALTER TABLE object_state ALTER state SET STATISTICS 0")
        with super().writing() as connection:
            yield connection

    def size(self) -> int:
        with self._cursor() as cursor:
            cursor.execute("SELECT coalesce(sum(state_size), 0) FROM object_state")
            return int(cursor.fetchone()[0])

    def _connect(self) -> Session:
        return _PostgreSQLSession(self._dsn)

    def _pack(self) -> None:
        """Delete the records that the root does not reach.

        RelStorage's own pack keeps a lock and tables in its session, which a pooler does not preserve.
        """
        with self._cursor() as cursor:

            def load(oids: list[bytes]) -> list[tuple[bytes, bytes]]:
                cursor.execute("SELECT zoid, state FROM object_state WHERE zoid = ANY(%s)", [list(map(u64, oids))])
                return [(p64(number), bytes(record)) for number, record in cursor]

            cursor.execute(_LAST_COMMIT)
            (last,) = cursor.fetchone()
            kept = list(map(u64, reachable(load)))
            cursor.execute(
                "DELETE FROM object_state WHERE tid <= %s AND NOT EXISTS "
                "(SELECT FROM unnest(%s::bigint[]) AS kept (number) WHERE number = zoid)",
                [last, "{" + ",".join(map(str, kept)) + "}"],
            )
            self._rewrite_table(cursor)

    def _rewrite_table(self, cursor: Any) -> None:
        """Leave no deleted row in the table's files, or else warn. Readings wait while this waits for its lock."""
        try:
            cursor.execute(f"{_REWRITE}; {_COPIED_DELETED_ROWS}")
            reason = "an older transaction is open" if cursor.fetchone()[0] else None
            cursor.execute("ANALYZE object_state")
        except (LockNotAvailable, InsufficientPrivilege) as error:
            reason = "the table is in use" if isinstance(error, LockNotAvailable) else "another user owns the table"
            cursor.execute("VACUUM object_state")
        if reason:
            log.warning(
                "Deleted rows stay in the files of %s, since %s. Run: VACUUM FULL object_state", self.location, reason
            )

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        with self._using_session(writing=False) as (session, _), closing(psycopg2.connect(session.dsn)) as connection:
            connection.autocommit = True
            yield connection.cursor()


def _on_one_host(dsn: str) -> str:
    """Return the connection string with just the first of its hosts that answers.

    libpq skips a silent host only in a blocking connection, and the session has an asynchronous one.
    """
    given = parse_dsn(dsn)
    if "," not in given.get("host", "") or "hostaddr" in given:
        return dsn
    with closing(psycopg2.connect(dsn)) as connection:
        return str(make_dsn(dsn, host=connection.info.host, port=connection.info.port))


def _has_valid_numbers(given: dict[str, str]) -> bool:
    return bool(re.fullmatch(r"[\d,]*", given.get("port", ""))) and given.get("connect_timeout", "0").isdecimal()
