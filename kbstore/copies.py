"""Moving classifiers between a database connection and plain memory.

A loaded model is a copy that belongs to no connection. So it needs no lock, is never turned into a ghost, can be
shared by threads and across a fork, and answers on after its version is deleted. Versions share stored objects, and
their copies are shared too: loading the next version reads only what changed.
"""

from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

from ZODB.POSException import POSKeyError

from .learners.stored import Stored, in_bulk, relinked
from .storages import Damage
from .storages.guard import Unpickler

S = TypeVar("S", bound=Stored)


class Copies:
    """The copies of one store's objects that are in memory, each with the id and serial of its record."""

    def __init__(self) -> None:
        self._by_oid: WeakValueDictionary[bytes, Stored] = WeakValueDictionary()
        self._records: WeakKeyDictionary[Stored, tuple[bytes, bytes]] = WeakKeyDictionary()

    @in_bulk()
    def read(self, stored: S) -> S:
        """Copy an object of a connection, and all that it reaches, into memory."""
        connection = stored._p_jar
        found: dict[bytes, Any] = {}
        pending: list[tuple[Stored, Unpickler, tuple[bytes, bytes]]] = []

        def copy(oid: bytes) -> Any:
            if oid not in found:
                found[oid] = known = self._by_oid.get(oid)
                if known is None or self._records[known] != (oid, connection.serial(oid)):
                    data, serial = connection.records.load(oid)
                    record = Unpickler(data, copy)
                    kind = record.load()
                    if not (isinstance(kind, type) and issubclass(kind, Stored)):
                        raise Damage("A model holds an object that is not one of kb's. Run `kb check`.")
                    found[oid] = kind.__new__(kind)
                    pending.append((found[oid], record, (oid, serial)))
            return found[oid]

        root: S = copy(stored._p_oid)
        done = []
        while pending:  # Each record is let go once it is read, so that a large model is not in memory twice.
            shell, record, origin = pending.pop()
            shell.__setstate__(record.load())
            done.append((shell, origin))
        for shell, origin in done:
            self._remember(shell, origin)
        found.clear()  # `copy` refers to itself, and would keep them all until the next garbage collection.
        return root

    def write(self, root: S, connection: Any) -> tuple[S, list[tuple[Stored, Stored]]]:
        """Make twins for a connection to store; an object that it already holds is referred to instead.

        Returns the root's twin, and the pairs to hand to `committed`.
        """
        twins: dict[int, Any] = {}
        pairs: list[tuple[Stored, Stored]] = []

        def twin(original: Stored) -> Any:
            if id(original) not in twins:
                twins[id(original)] = found = self._held(original, connection)
                if found is None:
                    twins[id(original)] = type(original).__new__(type(original))
                    pairs.append((original, twins[id(original)]))
            return twins[id(original)]

        top: S = twin(root)
        for original, shell in pairs:
            shell.__setstate__(relinked(original.__getstate__(), twin))
        made = pairs.copy()
        pairs.clear()  # As in `read`.
        return top, made

    def committed(self, pairs: list[tuple[Stored, Stored]]) -> None:
        for original, twin in pairs:
            self._remember(original, (twin._p_oid, twin._p_serial))

    def _held(self, original: Stored, connection: Any) -> Any:
        oid, serial = self._records.get(original, (None, None))
        try:
            return connection.ghost(oid, type(original)) if oid and connection.serial(oid) == serial else None
        except POSKeyError:  # Its version was deleted and packed away meanwhile.
            return None

    def _remember(self, copy: Stored, origin: tuple[bytes, bytes]) -> None:
        self._records[copy] = origin  # First, since another thread may find the copy at once.
        self._by_oid[origin[0]] = copy
