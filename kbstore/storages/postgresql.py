"""A store in a PostgreSQL database, through RelStorage."""

import re
import selectors
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import psycopg2
from psycopg2.errors import UndefinedTable
from psycopg2.extensions import POLL_OK, POLL_READ, make_dsn, parse_dsn
from relstorage.adapters.interfaces import UnableToAcquireLockError
from relstorage.adapters.postgresql import PostgreSQLAdapter
from relstorage.options import Options
from relstorage.storage import RelStorage
from ZODB.POSException import StorageError
from ZODB.serialize import referencesf

from ..learners.support.errors import UsageError
from .connections import unresolved
from .forks import not_inherited
from .server import CONNECT_SECONDS, REPLY_SECONDS, Server, Session

_TURN = "SELECT pg_advisory_lock(27490, 1)"  # "kb". RelStorage's locks have one number, and so are others.


class _Adapter(PostgreSQLAdapter):
    def __str__(self) -> str:
        """RelStorage logs this, and its own leaves in what follows a space in a password."""
        return "PostgreSQL"

    __repr__ = __str__


class _Storage(RelStorage):
    _crs_untransform_record_data = unresolved  # The first step of its conflict resolution.


def _options() -> Options:
    # Versions are ordinary objects, so RelStorage need keep no history. Its cache is let hold pages of instances.
    return Options(keep_history=False, create_schema=False, driver="psycopg2", cache_local_object_max=1 << 20)


class _Session(Session):
    def __init__(self, dsn: str) -> None:
        super().__init__()
        self._dsn = dsn
        self._watch = psycopg2.connect(dsn, async_=True)  # Only so can a client stop waiting for a silent server.
        self._wait(int(parse_dsn(dsn)["connect_timeout"]) or None)

    def last_commit(self) -> object:
        cursor = self._watch.cursor()
        try:
            cursor.execute("SELECT max(tid) FROM object_state")
            self._wait(REPLY_SECONDS)
        except UndefinedTable:
            return None
        return cursor.fetchone()[0]

    def storage(self) -> Any:
        options = _options()
        return _Storage(_Adapter(self._dsn, options), options=options)

    def disconnect(self) -> None:
        self._watch.close()

    def _wait(self, seconds: float | None) -> None:
        while (state := self._watch.poll()) != POLL_OK:
            with selectors.PollSelector() as selector:
                selector.register(self._watch, selectors.EVENT_READ if state == POLL_READ else selectors.EVENT_WRITE)
                if not selector.select(seconds):
                    raise psycopg2.OperationalError(f"no reply in {seconds} seconds")


class PostgreSQL(Server):
    failures = (psycopg2.Error, StorageError, UnableToAcquireLockError)

    def __init__(self, url: str) -> None:
        super().__init__()
        advice = "Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @ / ? & % or space in a part as %XX."
        try:
            given = parse_dsn(url)
        except (psycopg2.Error, ValueError):  # Its message quotes the URL.
            given = None
        # A stray @ means that part of the password was taken for the host or the database, which messages name.
        if given is None or not re.fullmatch(r"postgresql://([^@/?]*@)?[^@]*", url) or not _numbers(given):
            raise UsageError(f"The store's URL cannot be read. {advice}")
        user, port = (f"{given['user']}@" if "user" in given else ""), (f":{given['port']}" if "port" in given else "")
        self.location = f"postgresql://{user}{given.get('host', '')}{port}/{given.get('dbname', '')}"
        # The last two notice a server that has vanished from the network.
        patience = {"connect_timeout": CONNECT_SECONDS, "keepalives_idle": 30, "keepalives_interval": 5}
        self._dsn = make_dsn(**{"application_name": "kb", **patience, **given})

    @contextmanager
    def turn(self) -> Iterator[None]:
        """The lock belongs to a connection, so the server releases it if this process dies."""
        with self._writer, self._cursor() as cursor, not_inherited(cursor.connection.fileno()):
            cursor.execute(_TURN)
            yield

    @contextmanager
    def writing(self) -> Iterator[Any]:
        with self._using(writing=True) as (_, last):
            if last is None:
                with closing(_Adapter(self._dsn, _options())) as adapter:
                    adapter.schema.prepare()
        with super().writing() as connection:
            yield connection

    def pack(self) -> None:
        with self._using(writing=True) as (session, _), closing(session.storage()) as storage:
            storage.pack(None, referencesf)
        with self._cursor() as cursor:
            cursor.execute("VACUUM object_state")

    def size(self) -> int:
        with self._cursor() as cursor:
            cursor.execute("SELECT coalesce(sum(state_size), 0) FROM object_state")
            return int(cursor.fetchone()[0])

    def _connect(self) -> Session:
        return _Session(self._dsn)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        with self._using(writing=False), closing(psycopg2.connect(self._dsn)) as connection:
            connection.autocommit = True
            yield connection.cursor()


def _numbers(given: dict[str, str]) -> bool:
    return bool(re.fullmatch(r"[\d,]*", given.get("port", ""))) and given.get("connect_timeout", "0").isdecimal()
