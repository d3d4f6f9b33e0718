"""Reading and appending commits in ZODB's FileStorage format, which `ZODB.FileStorage.format` describes.

    file   = "FS30" commit*
    commit = tid length status sizes metadata record* length
    record = oid tid previous-record start-of-commit 0 size data

A commit counts once its closing length is there. That is written only when the rest is on disk, so a crash leaves
either a whole commit or the beginning of one, and the file's size changes at the moment that the commit counts.
"""

import os
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ZODB.FileStorage.format import DATA_HDR, TRANS_HDR

from ..learners.support.system import system
from .base import Damage

MAGIC = b"FS30"
_COMMIT, _RECORD, _LENGTH = struct.Struct(TRANS_HDR), struct.Struct(DATA_HDR), struct.Struct(">Q")
_MAX_READ_BYTES = 1 << 30  # One system call moves at most 2 GB.
_SCAN_BYTES = 1 << 16


class Commit(NamedTuple):
    """A commit's transaction id, and the byte offsets at which it starts and ends."""

    tid: bytes
    start: int
    end: int


BEFORE_FIRST_COMMIT = Commit(bytes(8), 0, len(MAGIC))
"""Stands for the last commit of a file that has none."""


class RecordHeader(NamedTuple):
    """The header of the record at `position`.

    `previous` is the position of the same object's record before it, and `commit` is that of its commit.
    `version_length` belongs to a feature that ZODB has dropped, and is always zero.
    """

    position: int
    oid: bytes
    tid: bytes
    previous: int
    commit: int
    version_length: int
    size: int


class CommitFile:
    """An open store file. It is read by offset, with no file position and no buffer."""

    def __init__(self, descriptor: int, location: str) -> None:
        self.descriptor, self.location = descriptor, location

    def _read(self, size: int, position: int) -> bytes:
        return system.read_at(self.descriptor, size, position)

    def header(self, position: int) -> RecordHeader:
        """Read the header of the record at `position`."""
        if len(found := self._read(_RECORD.size, position)) < _RECORD.size:
            raise self.damage_error(position)
        return RecordHeader(position, *_RECORD.unpack(found))

    def data(self, header: RecordHeader) -> bytes:
        """Read the data that follows a header."""
        start = header.position + _RECORD.size
        if (end := start + header.size) > os.fstat(self.descriptor).st_size:
            raise self.damage_error(header.position)
        starts = range(start, end, _MAX_READ_BYTES)
        return b"".join([self._read(min(_MAX_READ_BYTES, end - at), at) for at in starts])

    def contains(self, commit: Commit) -> bool:
        """Whether a commit is still where it was. If so, neither a pack nor a restore has changed what precedes it."""
        length = _LENGTH.pack(commit.end - commit.start - _LENGTH.size)
        first_bytes = self._read(len(commit.tid + length), commit.start)
        return first_bytes == commit.tid + length and self._read(8, commit.end - 8) == length

    def after(self, last: Commit) -> Iterator[tuple[Commit, list[RecordHeader]]]:
        """Yield the commits that follow `last`, with their records.

        What follows them must be an unfinished commit: the beginning of one, zeros, or both. A power cut leaves zeros
        where the file's new size reached the disk before its data. Anything else raises `Damage`.
        """
        size = os.fstat(self.descriptor).st_size
        while True:
            try:
                found = self._read_next(last, size)
            except Damage:
                if not self._is_unfinished(last, self._end_of_data(last.end, size)):
                    raise
                return
            if found is None:
                return
            yield found
            last = found[0]

    def _read_next(self, last: Commit, size: int) -> tuple[Commit, list[RecordHeader]] | None:
        """Return the commit after `last` in the file's first `size` bytes, or None if they hold no whole one."""
        start = last.end
        if start + _COMMIT.size > size or len(first_bytes := self._read(_COMMIT.size, start)) < _COMMIT.size:
            return None
        tid, length, status, *metadata = _COMMIT.unpack(first_bytes)
        position, records_end = start + _COMMIT.size + sum(metadata), start + length
        commit, headers = Commit(tid, start, records_end + _LENGTH.size), []
        if tid <= last.tid or status not in b" pc" or position > records_end:
            raise self.damage_error(start, start)
        while position < records_end and position + _RECORD.size <= size:
            headers.append(header := self.header(position))
            position += _RECORD.size + header.size
            if (header.tid, header.commit, header.version_length) != (tid, start, 0) or position > records_end:
                raise self.damage_error(header.position, start)
        if commit.end > size:
            # A damaged length also points past the end, but then the true one follows the records.
            if self._read(8, position) == _LENGTH.pack(position - start) and position != records_end:
                raise self.damage_error(start, start)
            return None
        if status == b"c" and commit.end == size:  # How ZODB itself marks a commit that it did not finish.
            return None
        if status == b"c" or position != records_end or not self.contains(commit):
            raise self.damage_error(start, start)
        return commit, headers

    def _is_unfinished(self, last: Commit, size: int) -> bool:
        """Whether the bytes from `last` to `size` begin a commit, and stop short of its closing length."""
        if size < last.end + _COMMIT.size:
            return True
        _, length, *_ = _COMMIT.unpack(self._read(_COMMIT.size, last.end))
        return size <= last.end + length and self._read_next(last, size) is None

    def _end_of_data(self, start: int, end: int) -> int:
        """Return where the zeros begin that fill the file up to `end`, or `start` if they begin before it."""
        while end > start:
            block = max(start, end - _SCAN_BYTES)
            if data := self._read(end - block, block).rstrip(b"\0"):
                return block + len(data)
            end = block
        return start

    def append(self, last: Commit, tid: bytes, records: Sequence[tuple[bytes, int, bytes]], *, sync: bool) -> Commit:
        """Write a commit of (oid, position of the previous record, data) after `last`."""
        length = _COMMIT.size + sum(_RECORD.size + len(data) for *_, data in records)
        with open(self.descriptor, "wb", closefd=False) as file:
            file.seek(last.end)
            file.write(_COMMIT.pack(tid, length, b" ", 0, 0, 0))
            for oid, previous, data in records:
                file.write(_RECORD.pack(oid, tid, previous, last.end, 0, len(data)))
                file.write(data)
            if sync:
                file.flush()
                system.sync_to_disk(self.descriptor)
            file.write(_LENGTH.pack(length))
        if sync:
            system.sync_to_disk(self.descriptor)
        return Commit(tid, last.end, last.end + length + _LENGTH.size)

    def damage_error(self, position: int, intact_bytes: int = 0) -> Damage:
        """Return the error to raise. `intact_bytes` is the length of the whole commits before the damage, if known."""
        advice = ""
        if intact_bytes > BEFORE_FIRST_COMMIT.end:
            advice = f", or copy its first {intact_bytes} bytes to a new file to keep what precedes the damage"
        return Damage(
            f"{self.location} is damaged at byte {position}, and was left as it is. Restore a backup{advice}."
        )
