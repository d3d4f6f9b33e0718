"""Where each object's newest record is. It is only a shortcut: the commits can always give it again."""

import pickle
from typing import NamedTuple, Self

from ZODB.fsIndex import fsIndex

from .commits import ORIGIN, Commit, Commits
from .guard import Unpickler, sealed, verified

RECENT = 256
"""How many records an opener may have to read beyond the saved index."""


class Positions(NamedTuple):
    """The positions as of the commit `last`. It never changes, so threads and forks share it without a lock."""

    last: Commit
    folded: fsIndex
    """The positions of older records, in compact form."""
    recent: dict[bytes, int]
    recent_records: int = 0
    """The number of records that went into `recent`."""

    @classmethod
    def empty(cls) -> Self:
        return cls(ORIGIN, fsIndex(), {})

    def position(self, oid: bytes) -> int:
        """Return where an object's newest record is, or zero if there is no such object."""
        return self.recent.get(oid) or int(self.folded.get(oid, 0))

    def is_large(self) -> bool:
        """Whether it is worth saving."""
        return bytes(8) in self.folded

    def highest_oid(self) -> int:
        return int.from_bytes(max([self.folded.maxKey() if self.is_large() else b"", *self.recent]))

    def advanced(self, commits: Commits) -> "Positions":
        """Return this index with the commits that followed it."""
        last, folded, recent, recent_records = self.last, self.folded, dict(self.recent), self.recent_records
        for last, headers in commits.after(self.last):
            for header in headers:
                if header.previous != (recent.get(header.oid) or folded.get(header.oid, 0)):
                    raise commits.damage(header.position, last.start)
            recent.update((header.oid, header.position) for header in headers)
            recent_records += len(headers)
        if recent_records <= RECENT:
            return Positions(last, folded, recent, recent_records)
        folded = _from_state(folded.__getstate__())
        folded.update(recent)
        return Positions(last, folded, {})

    def dumps(self) -> bytes:
        """Pickle a dict of plain values, in a protocol that ZODB can read. It ignores the dict, and builds its own."""
        state = {"last": tuple(self.last), "settled": self.folded.__getstate__(), "recent": self.recent}
        return sealed(b"index", pickle.dumps(state, protocol=3))

    @classmethod
    def loads(cls, data: bytes) -> Self:
        state = Unpickler(verified(b"index", data)).load()
        return cls(Commit(*state["last"]), _from_state(state["settled"]), state["recent"], len(state["recent"]))


def _from_state(state: object) -> fsIndex:
    index = fsIndex()
    index.__setstate__(state)
    return index
