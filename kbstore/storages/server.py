"""What the stores on a server share: one session a process, which is made again after a fork or a restart."""

import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ZODB.POSException import ConflictError, POSKeyError

from ..learners.support.errors import StoreError
from ..learners.support.forks import after_fork
from .base import Interrupted, Storage
from .connections import DB, translated

CONNECT_SECONDS, REPLY_SECONDS = 5, 3
_INHERITED: list[object] = []


class Session(ABC):
    """A process's connections to the server."""

    def __init__(self) -> None:
        self._opening = threading.Lock()
        self._database: DB | None = None

    @abstractmethod
    def last_commit(self) -> object:
        """Ask the server, and wait at most `REPLY_SECONDS`. None if nothing was ever stored."""

    @abstractmethod
    def storage(self) -> Any:
        """The ZODB storage."""

    @abstractmethod
    def disconnect(self) -> None: ...

    def database(self) -> DB:
        with self._opening:
            if self._database is None:
                try:
                    self._database = DB(self.storage())
                except ConflictError:  # Another process made the empty root first.
                    self._database = DB(self.storage())
            return self._database

    def close(self) -> None:
        with suppress(Exception):  # The server may be gone.
            if self._database is not None:
                self._database.close()
        with suppress(Exception):
            self.disconnect()


class Server(Storage):
    failures: tuple[type[Exception], ...]
    """What the client library raises when the server is away or refuses."""

    def __init__(self) -> None:
        self._lock, self._writer = threading.RLock(), threading.Lock()
        self._session: Session | None = None
        self._users: dict[Session, int] = {}
        self._found = False
        self._unreachable: tuple[float, str] = 0, ""
        after_fork(self, Server._start_afresh)

    @abstractmethod
    def _connect(self) -> Session: ...

    @abstractmethod
    def _pack(self) -> None: ...

    def pack(self) -> None:
        self._pack()
        self.close()  # The session's cache holds what was dropped.

    def exists(self) -> bool:
        if not self._found and self._live()[1] is not None:
            with self.reading() as connection:
                self._found = bool(connection.root_outline())
        return self._found

    def stamp(self) -> object:
        with self._lock:
            until, reason = self._unreachable
            if time.monotonic() < until:
                raise StoreError(reason)
            return self._live()[1]

    @contextmanager
    def reading(self) -> Iterator[Any]:
        with self._using(writing=False) as (session, last), translated(self.location):
            if last is None:
                self._found = False
                raise self._absent()
            try:
                with session.database().connected() as connection:
                    yield connection
            except POSKeyError as error:
                if self._live()[1] != last:  # Deleted and packed away meanwhile, which is no damage.
                    raise Interrupted(f"{self.location} was packed while it was read. Try again.") from error
                raise

    @contextmanager
    def writing(self) -> Iterator[Any]:
        with self._using(writing=True) as (session, _), translated(self.location), session.database().connected() as it:
            yield it

    def close(self) -> None:
        with self._lock:
            session, self._session = self._session, None
            if session is not None and session not in self._users:
                session.close()

    def __del__(self) -> None:
        if getattr(self, "_session", None) is not None and not sys.is_finalizing():
            self._retire()

    def _live(self) -> tuple[Session, object]:
        """Return a session that has just answered, and the last commit that it knows of."""
        with self._lock:
            started = time.monotonic()
            if self._session is not None:
                with suppress(*self.failures):
                    return self._session, self._session.last_commit()
                self._retire()
            try:
                self._session = self._connect()
                answer = self._session, self._session.last_commit()
            except self.failures as error:
                self._retire()
                reason = f"Cannot reach {self.location}: {_reason(error)}"
                # A silent server must not hold up every answer: nine tenths of the time, `stamp` does not ask.
                self._unreachable = time.monotonic() + 9 * (time.monotonic() - started), reason
                raise StoreError(reason) from error
            self._unreachable = 0, ""
            return answer

    @contextmanager
    def _using(self, *, writing: bool) -> Iterator[tuple[Any, object]]:
        with self._lock:
            session, last = self._live()
            self._users[session] = self._users.get(session, 0) + 1
        try:
            yield session, last
        except self.failures as error:
            if writing:
                advice = "`kb log` shows whether the change was stored."
                raise StoreError(f"Writing to {self.location} failed: {_reason(error)} {advice}") from error
            raise Interrupted(f"Reading {self.location} failed: {_reason(error)}") from error
        finally:
            with self._lock:
                self._users[session] -= 1
                if not self._users[session]:
                    del self._users[session]
                    if session is not self._session:
                        session.close()

    def _start_afresh(self) -> None:
        """A forked child must neither use nor close its parent's connections, so it keeps them for ever."""
        _INHERITED.append((self._session, self._users))
        self._lock, self._writer, self._session, self._users = threading.RLock(), threading.Lock(), None, {}

    def _retire(self) -> None:
        session, self._session = self._session, None
        if session is not None and session not in self._users:
            threading.Thread(target=session.close, daemon=True).start()  # Closing may wait for a silent server.


def _reason(error: Exception) -> str:
    return (str(error).strip() or "the connection was lost").splitlines()[0].rstrip(".") + "."
