"""What the stores on a server share: one session for each process, which is made again after a fork or a restart."""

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
_INHERITED_SESSIONS: list[object] = []


class Session(ABC):
    """A process's connections to the server."""

    def __init__(self) -> None:
        self._open_lock = threading.Lock()
        self._database: DB | None = None

    @abstractmethod
    def last_commit(self) -> object:
        """Return the id of the server's last commit, or None if it has none. Wait at most `REPLY_SECONDS`."""

    @abstractmethod
    def storage(self) -> Any:
        """Return the ZODB storage."""

    @abstractmethod
    def disconnect(self) -> None: ...

    def database(self) -> DB:
        with self._open_lock:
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
    """A store on a server. Subclasses supply the connection and the packing."""

    client_errors: tuple[type[Exception], ...]
    """What the client library raises when the server is away or refuses."""

    def __init__(self) -> None:
        self._lock, self._write_lock = threading.RLock(), threading.Lock()
        self._session: Session | None = None
        self._use_counts: dict[Session, int] = {}
        self._known_to_exist = False
        self._unreachable: tuple[float, str] = 0, ""
        """After a failure to connect: until when `stamp` does not try again, and the error that it raises."""
        after_fork(self, Server._reset_after_fork)

    @abstractmethod
    def _connect(self) -> Session: ...

    @abstractmethod
    def _pack(self) -> None: ...

    def pack(self) -> None:
        self._pack()
        self.close()  # The session's cache holds what was dropped.

    def exists(self) -> bool:
        if not self._known_to_exist and self._live_session()[1] is not None:
            with self.reading() as connection:
                self._known_to_exist = bool(connection.root_outline())
        return self._known_to_exist

    def stamp(self) -> object:
        with self._lock:
            until, reason = self._unreachable
            if time.monotonic() < until:
                raise StoreError(reason)
            return self._live_session()[1]

    @contextmanager
    def reading(self) -> Iterator[Any]:
        with self._using_session(writing=False) as (session, last), translated(self.location):
            if last is None:
                self._known_to_exist = False
                raise self._not_found()
            try:
                with session.database().connected() as connection:
                    yield connection
            except POSKeyError as error:
                if self._live_session()[1] != last:  # Deleted and packed away meanwhile, which is no damage.
                    raise Interrupted(f"{self.location} was packed while it was read. Try again.") from error
                raise

    @contextmanager
    def writing(self) -> Iterator[Any]:
        with (
            self._using_session(writing=True) as (session, _),
            translated(self.location),
            session.database().connected() as connection,
        ):
            yield connection

    def close(self) -> None:
        with self._lock:
            session, self._session = self._session, None
            if session is not None and session not in self._use_counts:
                session.close()

    def __del__(self) -> None:
        if getattr(self, "_session", None) is not None and not sys.is_finalizing():
            self._discard_session()

    def _live_session(self) -> tuple[Session, object]:
        """Return a session that has just answered, and the last commit that it knows of."""
        with self._lock:
            started = time.monotonic()
            if self._session is not None:
                with suppress(*self.client_errors):
                    return self._session, self._session.last_commit()
                self._discard_session()
            try:
                self._session = self._connect()
                answer = self._session, self._session.last_commit()
            except self.client_errors as error:
                self._discard_session()
                reason = f"Cannot reach {self.location}: {_reason(error)}"
                # A silent server must not delay every answer, so `stamp` waits nine times as long as this took.
                self._unreachable = time.monotonic() + 9 * (time.monotonic() - started), reason
                raise StoreError(reason) from error
            self._unreachable = 0, ""
            return answer

    @contextmanager
    def _using_session(self, *, writing: bool) -> Iterator[tuple[Any, object]]:
        """Yield a live session and the last commit. The session is not closed while the block runs."""
        with self._lock:
            session, last = self._live_session()
            self._use_counts[session] = self._use_counts.get(session, 0) + 1
        try:
            yield session, last
        except self.client_errors as error:
            if writing:
                advice = "`kb log` shows whether the change was stored."
                raise StoreError(f"Writing to {self.location} failed: {_reason(error)} {advice}") from error
            raise Interrupted(f"Reading {self.location} failed: {_reason(error)}") from error
        finally:
            with self._lock:
                self._use_counts[session] -= 1
                if not self._use_counts[session]:
                    del self._use_counts[session]
                    if session is not self._session:
                        session.close()

    def _reset_after_fork(self) -> None:
        """A forked child must neither use nor close its parent's connections, so it keeps them for ever."""
        _INHERITED_SESSIONS.append((self._session, self._use_counts))
        self._lock, self._write_lock, self._session, self._use_counts = threading.RLock(), threading.Lock(), None, {}

    def _discard_session(self) -> None:
        """Stop using the session, and close it unless a thread still has it."""
        session, self._session = self._session, None
        if session is not None and session not in self._use_counts:
            threading.Thread(target=session.close, daemon=True).start()  # Closing may wait for a silent server.


def _reason(error: Exception) -> str:
    return (str(error).strip() or "the connection was lost").splitlines()[0].rstrip(".") + "."
