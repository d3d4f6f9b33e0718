"""ZODB connections that load only allowed classes and intact records, in transactions of their own."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import transaction
import ZODB
import ZODB.Connection
from ZODB.POSException import ConflictError, POSKeyError, ReadOnlyError, StateLoadError
from ZODB.utils import z64

from ..learners.support.errors import StoreError
from .base import Damage, Interrupted
from .guard import allowed_class, outline, sealed, verified


class ChecksummedStorage:
    """One connection's view of a storage, which adds and verifies the checksums."""

    def __init__(self, view: Any) -> None:
        self._view = view

    def __getattr__(self, name: str) -> Any:
        return getattr(self._view, name)

    def load(self, oid: bytes) -> tuple[bytes, bytes]:
        record, serial = self._view.load(oid)
        return verified(oid, record), serial

    def store(self, oid: bytes, serial: bytes, pickles: bytes, version: str, commit: Any) -> Any:
        return self._view.store(oid, serial, sealed(oid, pickles), version, commit)


class Connection(ZODB.Connection.Connection):
    """A connection whose records pass through `ChecksummedStorage`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        view = vars(self)["_storage"]
        self._normal_storage = self._storage = self.records = ChecksummedStorage(view)
        self.serial = getattr(self.db().storage, "serial", None) or (lambda oid: view.load(oid)[1])
        """Gives the id of the commit that wrote an object. A file store can do so without reading the object."""

    def root_outline(self) -> dict[str, Any]:
        """Return the root's items without loading any class. Only those that are plain values can be used."""
        return dict(outline(self.records.load(z64)[0]).get("data", {}))

    def ghost(self, oid: bytes, kind: type) -> Any:
        """Return a ghost, ZODB's placeholder for an object, which can be linked to without reading its record."""
        return self._reader.load_persistent(oid, kind)


class DB(ZODB.DB):
    """A database that loads only the classes on the allow-list."""

    klass = Connection

    def __init__(self, storage: Any) -> None:
        super().__init__(storage, class_factory=lambda _, *name: allowed_class(*name), large_record_size=sys.maxsize)

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        """Yield a connection in its own transaction, which is aborted at the end unless it was committed."""
        manager = transaction.TransactionManager(explicit=True)
        connection = self.open(manager)
        try:
            current = manager.begin()
            try:
                yield connection
            finally:
                if current.status != "Committed":
                    current.abort()
        finally:
            connection.cacheMinimize()
            connection.close()


def refuse_to_resolve(*_: object) -> NoReturn:
    """Replace ZODB's conflict resolution, which would unpickle records without the allow-list."""
    raise ConflictError


@contextmanager
def translated(location: str) -> Iterator[None]:
    """Raise ZODB's errors as kb's."""
    try:
        yield
    except ConflictError as error:
        raise Interrupted(f"Other writers kept changing {location}. Nothing was stored; try again.") from error
    except POSKeyError as error:
        raise Damage(f"{location} lacks the stored object {int.from_bytes(error.args[0])}. Run `kb check`.") from error
    except ReadOnlyError as error:
        raise StoreError(f"{location} is read-only. Nothing was stored.") from error
    except StateLoadError as error:
        if isinstance(error.__cause__, StoreError):
            raise error.__cause__ from None
        raise Damage(f"An object in {location} cannot be read. Run `kb check`.") from error
