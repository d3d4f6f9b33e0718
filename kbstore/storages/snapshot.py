"""A store file as a ZODB storage, for the length of one reading or one commit.

ZODB's FileStorage class is made for a process that keeps the file to itself. It unpickles its index with no allow-list,
rewrites that index at every close, leaves a copy of the last commit in a side file, and cuts off whatever follows
a damaged length. This one writes the same format, and does none of those.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ZODB.POSException import ConflictError, POSKeyError
from ZODB.utils import newTid, p64

from ..learners.support.errors import StoreError
from ..learners.support.files import sync_to_disk
from .base import UNCHANGED
from .commits import Commits, Header
from .guard import reachable
from .index import Positions

log = logging.getLogger("kbstore")


@contextmanager
def failing(verb: str, location: str) -> Iterator[None]:
    """Raise the system's errors as kb's."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot {verb} {location}: {error.strerror or error}.{UNCHANGED}") from error


class Snapshot:
    """The methods in camel case, `store` and `tpc_*` are those of `ZODB.interfaces.IStorage`."""

    def __init__(self, commits: Commits, index: Positions) -> None:
        self.commits, self.index = commits, index
        self._pending: dict[bytes, tuple[bytes, int, bytes]] = {}
        self._oid: int | None = None

    def header(self, oid: bytes) -> Header:
        if not (position := self.index.position(oid)):
            raise POSKeyError(oid)
        if (header := self.commits.header(position)).oid != oid or header.tid > self.index.last.tid:
            raise self.commits.damage(position)
        return header

    def serial(self, oid: bytes) -> bytes:
        return self.header(oid).tid

    def reachable(self) -> list[Header]:
        """Return the records that the root reaches, in the file's order."""
        oids = reachable(lambda some: ((oid, self.commits.data(self.header(oid))) for oid in some))
        return sorted(map(self.header, oids))

    def loadBefore(self, oid: bytes, _: bytes) -> tuple[bytes, bytes, None]:
        try:
            header = self.header(oid)
            return self.commits.data(header), header.tid, None
        except OSError:
            with failing("read", self.commits.location):
                raise

    def lastTransaction(self) -> bytes:
        return self.index.last.tid

    def sortKey(self) -> str:
        return self.commits.location

    def new_oid(self) -> bytes:
        self._oid = (self._oid or self.index.highest_oid()) + 1
        return bytes(p64(self._oid))

    def tpc_begin(self, _: Any) -> None:
        self._pending = {}

    tpc_abort = tpc_begin

    def store(self, oid: bytes, serial: bytes, data: bytes, *_: Any) -> None:
        if (previous := self.index.position(oid)) and self.serial(oid) != serial:
            raise ConflictError(oid=oid)
        self._pending[oid] = oid, previous, data

    def checkCurrentSerialInTransaction(self, *_: Any) -> None:
        """Nobody else commits while the write lock is held."""

    def tpc_vote(self, _: Any) -> None:
        """No other resource takes part in kb's transactions, so all the work is in `tpc_finish`."""

    def tpc_finish(self, _: Any, announce: Any) -> bytes:
        descriptor, last = self.commits.descriptor, self.index.last
        with failing("write to", self.commits.location):
            if extra := os.fstat(descriptor).st_size - last.end:
                log.warning(
                    "Dropped an unfinished commit of %d bytes from the end of %s.", extra, self.commits.location
                )
                os.ftruncate(descriptor, last.end)
                sync_to_disk(descriptor)
            try:
                commit = self.commits.append(last, newTid(last.tid), list(self._pending.values()), sync=True)
            except BaseException:
                os.ftruncate(descriptor, last.end)
                raise
        self.index = self.index.advanced(self.commits)
        announce(commit.tid)
        return commit.tid

    def close(self) -> None:
        """The file belongs to whoever opened it."""
