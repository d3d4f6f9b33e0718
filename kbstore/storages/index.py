"""The index of a store file: where each object's newest record is. It is a cache, and can always be rebuilt."""

import pickle
from typing import NamedTuple, Self

from ZODB.fsIndex import fsIndex

from .commits import BEFORE_FIRST_COMMIT, Commit, CommitFile
from .guard import Unpickler, sealed, verified

MAX_RECENT_RECORDS = 256
"""The most records that a process must read beyond the saved index when it opens the file."""


class Index(NamedTuple):
    """The positions as of the commit `last`. They never change, so threads and forks share it without a lock."""

    last: Commit
    compact: fsIndex
    """The positions of older records, in compact form."""
    recent: dict[bytes, int]
    recent_records: int
    """The number of records that went into `recent`."""
    serials: dict[int, bytes]
    """A cache of the serial of the record at each position. Later indexes of the same file share it."""

    @classmethod
    def empty(cls) -> Self:
        return cls(BEFORE_FIRST_COMMIT, fsIndex(), {}, 0, {})

    def position(self, oid: bytes) -> int:
        """Return where an object's newest record is, or zero if there is no such object."""
        return self.recent.get(oid) or int(self.compact.get(oid, 0))

    def is_worth_saving(self) -> bool:
        """Return whether there is a compact part. If so, that holds the root, whose id is zero."""
        return bytes(8) in self.compact

    def highest_oid(self) -> int:
        """Return the highest object id in use."""
        return int.from_bytes(max([self.compact.maxKey() if self.is_worth_saving() else b"", *self.recent]))

    def updated(self, commits: CommitFile) -> "Index":
        """Return this index with the commits that followed it."""
        last, compact, recent, recent_records = self.last, self.compact, dict(self.recent), self.recent_records
        for last, headers in commits.after(self.last):
            for header in headers:
                if header.previous != (recent.get(header.oid) or compact.get(header.oid, 0)):
                    raise commits.damage_error(header.position, last.start)
            recent.update((header.oid, header.position) for header in headers)
            recent_records += len(headers)
        if recent_records <= MAX_RECENT_RECORDS:
            return Index(last, compact, recent, recent_records, self.serials)
        compact = _from_state(compact.__getstate__())
        compact.update(recent)
        return Index(last, compact, {}, 0, {})

    def dumps(self) -> bytes:
        """Return the content of the index file: a pickled dict of plain values, with a checksum.

        ZODB's own FileStorage can unpickle it. It then ignores the dict, and builds its own index.
        """
        state = {"last": tuple(self.last), "settled": self.compact.__getstate__(), "recent": self.recent}
        return sealed(b"index", pickle.dumps(state, protocol=3))

    @classmethod
    def loads(cls, data: bytes) -> Self:
        state = Unpickler(verified(b"index", data)).load()
        return cls(Commit(*state["last"]), _from_state(state["settled"]), state["recent"], len(state["recent"]), {})


def _from_state(state: object) -> fsIndex:
    index = fsIndex()
    index.__setstate__(state)
    return index
