"""Moving classifiers between a database connection and plain memory.

A loaded model is a copy that belongs to no connection. So it needs no lock, is never turned into a ghost, can be
shared by threads and across a fork, and answers on after its version is deleted. Versions share stored objects, and
their copies are shared too: loading the next version reads only what changed.
"""

from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

from ZODB.POSException import POSKeyError

from ..learners.support.object_graph import blank, walk, without_gc
from ..learners.support.stored import CLASSES, Stored
from ..storages import Damage
from ..storages.guard import Unpickler

S = TypeVar("S", bound=Stored)


class Copies:
    """The copies of one store's objects that are in memory, each with the id and serial of its record."""

    def __init__(self) -> None:
        self._by_oid: WeakValueDictionary[bytes, Stored] = WeakValueDictionary()
        self._records: WeakKeyDictionary[Stored, tuple[bytes, bytes]] = WeakKeyDictionary()

    @without_gc()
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
        while pending:  # Each record is released once it is read, so that a large model is not in memory twice.
            unfilled, record, origin = pending.pop()
            unfilled.__setstate__(record.load())
            done.append((unfilled, origin))
        for unfilled, origin in done:
            self._remember(unfilled, origin)
        found.clear()  # `copy` refers to itself, and would keep them all until the next garbage collection.
        return root

    def write(self, root: S, connection: Any) -> tuple[S, list[tuple[Stored, Stored]]]:
        """Copy the objects for a connection to commit, reusing those already stored.

        Returns the copy of `root`, and each original with its copy, to hand to `committed`.
        """
        if (existing := self._stored_record(root, connection)) is not None:
            return existing, []
        pairs = []
        for original, copy, state in walk(
            root, lambda item, _: blank(item.stored_name), lambda item: self._stored_record(item, connection)
        ):
            copy.__setstate__(state)
            pairs.append((original, copy))
        return cast(S, pairs[0][1]), pairs

    def committed(self, pairs: list[tuple[Stored, Stored]]) -> None:
        """Remember the record of each object that `write` copied."""
        for original, copy in pairs:
            self._remember(original, (copy._p_oid, copy._p_serial))

    def _stored_record(self, original: Stored, connection: Any) -> Any:
        oid, serial = self._records.get(original, (None, None))
        try:
            return (
                connection.ghost(oid, CLASSES[original.stored_name])
                if oid and connection.serial(oid) == serial
                else None
            )
        except POSKeyError:  # Its version was deleted and packed away meanwhile.
            return None

    def _remember(self, copy: Stored, origin: tuple[bytes, bytes]) -> None:
        self._records[copy] = origin  # First, since another thread may find the copy at once.
        self._by_oid[origin[0]] = copy
