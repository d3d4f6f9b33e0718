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
from ..learners.support.system import system
from .base import UNCHANGED
from .commits import CommitFile, RecordHeader
from .guard import reachable
from .index import Index

log = logging.getLogger("kbstore")


@contextmanager
def translating_os_errors(verb: str, location: str) -> Iterator[None]:
    """Raise an `OSError` as a `StoreError` that says what could not be done."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot {verb} {location}: {error.strerror or error}.{UNCHANGED}") from error


class Snapshot:
    """A store file as of one commit.

    `store`, `new_oid`, `tpc_*` and the methods in camel case are those of `ZODB.interfaces.IStorage`.
    """

    def __init__(self, commits: CommitFile, index: Index) -> None:
        self.commits, self.index = commits, index
        self._pending: dict[bytes, tuple[bytes, int, bytes]] = {}
        self._last_oid: int | None = None

    def header(self, oid: bytes) -> RecordHeader:
        if not (position := self.index.position(oid)):
            raise POSKeyError(oid)
        if (header := self.commits.header(position)).oid != oid or header.tid > self.index.last.tid:
            raise self.commits.damage_error(position)
        return header

    def serial(self, oid: bytes) -> bytes:
        """Return the id of the commit that wrote an object. Each commit asks again for all that it links to."""
        position, serials = self.index.position(oid), self.index.serials
        if position not in serials:
            serials[position] = self.header(oid).tid
        return serials[position]

    def reachable(self) -> list[RecordHeader]:
        """Return the records that the root reaches, in the file's order."""
        oids = reachable(lambda batch: ((oid, self.commits.data(self.header(oid))) for oid in batch))
        return sorted(map(self.header, oids))

    def loadBefore(self, oid: bytes, _: bytes) -> tuple[bytes, bytes, None]:
        try:
            header = self.header(oid)
            return self.commits.data(header), header.tid, None
        except OSError:
            with translating_os_errors("read", self.commits.location):
                raise

    def lastTransaction(self) -> bytes:
        return self.index.last.tid

    def sortKey(self) -> str:
        return self.commits.location

    def new_oid(self) -> bytes:
        self._last_oid = (self._last_oid or self.index.highest_oid()) + 1
        return bytes(p64(self._last_oid))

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

    def tpc_finish(self, _: Any, on_commit: Any) -> bytes:
        descriptor, last = self.commits.descriptor, self.index.last
        with translating_os_errors("write to", self.commits.location):
            if extra := os.fstat(descriptor).st_size - last.end:
                log.warning(
                    "Dropped an unfinished commit of %d bytes from the end of %s.", extra, self.commits.location
                )
                os.ftruncate(descriptor, last.end)
                system.sync_to_disk(descriptor)
            try:
                commit = self.commits.append(last, newTid(last.tid), list(self._pending.values()), sync=True)
            except BaseException:
                os.ftruncate(descriptor, last.end)
                raise
        self.index = self.index.updated(self.commits)
        on_commit(commit.tid)
        return commit.tid

    def close(self) -> None:
        """Do nothing: whoever opened the file closes it."""
