"""Where each object's newest record is. It is only a shortcut: the commits can always give it again."""

import pickle
from typing import NamedTuple, Self

from ZODB.fsIndex import fsIndex

from .commits import ORIGIN, Commit, Commits
from .guard import Unpickler, sealed, verified

RECENT = 256
"""How many records an opener may have to read beyond the saved index."""


class Index(NamedTuple):
    """The positions as of the commit `last`. It never changes, so threads and forks share it without a lock."""

    last: Commit
    settled: fsIndex
    recent: dict[bytes, int]
    unsettled: int = 0
    """The number of records that went into `recent`."""

    @classmethod
    def empty(cls) -> Self:
        return cls(ORIGIN, fsIndex(), {})

    def position(self, oid: bytes) -> int:
        """Zero if there is no such object."""
        return self.recent.get(oid) or int(self.settled.get(oid, 0))

    def is_large(self) -> bool:
        """Whether it is worth saving."""
        return bytes(8) in self.settled

    def highest_oid(self) -> int:
        return int.from_bytes(max([self.settled.maxKey() if self.is_large() else b"", *self.recent]))

    def advanced(self, commits: Commits) -> "Index":
        """This index with the commits that followed it."""
        last, settled, recent, unsettled = self.last, self.settled, dict(self.recent), self.unsettled
        for last, headers in commits.after(self.last):
            for header in headers:
                if header.previous != (recent.get(header.oid) or settled.get(header.oid, 0)):
                    raise commits.damage(header.position, last.start)
            recent.update((header.oid, header.position) for header in headers)
            unsettled += len(headers)
        if unsettled <= RECENT:
            return Index(last, settled, recent, unsettled)
        settled = _positions(settled.__getstate__())
        settled.update(recent)
        return Index(last, settled, {})

    def dumps(self) -> bytes:
        """A dict of plain values. ZODB's own tools find nothing of theirs in it, and build their own index."""
        state = {"last": tuple(self.last), "settled": self.settled.__getstate__(), "recent": self.recent}
        return sealed(b"index", pickle.dumps(state, protocol=4))

    @classmethod
    def loads(cls, data: bytes) -> Self:
        state = Unpickler(verified(b"index", data)).load()
        return cls(Commit(*state["last"]), _positions(state["settled"]), state["recent"], len(state["recent"]))


def _positions(state: object) -> fsIndex:
    positions = fsIndex()
    positions.__setstate__(state)
    return positions
