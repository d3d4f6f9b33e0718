"""What stands between stored bytes and the program: an allow-list of classes, and a checksum on each record."""

import importlib
import io
import pickle
import zlib
from collections.abc import Callable
from typing import Any

from ..learners.support.errors import StoreError
from ..learners.support.store_format import HISTORY_MODULE, PLUGIN_MODULE, STORED_MODULE
from ..learners.support.stored import PLUGIN_PREFIX, class_named
from .base import Damage

_CONTAINERS = {
    ("persistent.mapping", "PersistentMapping"),
    ("BTrees.OOBTree", "OOBTree"),
    ("BTrees.OOBTree", "OOBucket"),
    (HISTORY_MODULE, "Numbered"),
    ("BTrees.IOBTree", "IOBucket"),
}


def allowed_class(module: str, name: str) -> Any:
    prefixes = {STORED_MODULE: "", PLUGIN_MODULE: PLUGIN_PREFIX}
    if module in prefixes and (found := class_named(prefixes[module] + name)):
        return found
    if (module, name) in _CONTAINERS:
        return getattr(importlib.import_module(module), name)
    advice = " If it is a learner of your own, import it first." if module in prefixes else ""
    raise StoreError(f"Refused to load {f'{module}.{name}'!r}, which is not one of kb's classes.{advice}")


class Unpickler(pickle.Unpickler):
    """Reads a record: its class, and then its state, in which `link(oid)` stands for each object referred to."""

    def __init__(self, record: bytes, link: Callable[[bytes], Any] = bytes) -> None:
        super().__init__(io.BytesIO(record))
        self._link = link

    def find_class(self, module: str, name: str) -> Any:
        return allowed_class(module, name)

    def persistent_load(self, reference: Any) -> Any:
        return self._link(reference[0] if isinstance(reference, tuple) else reference)

    def load(self) -> Any:
        try:
            return super().load()
        except (pickle.UnpicklingError, EOFError, ValueError, TypeError, AttributeError, IndexError) as error:
            raise Damage(f"A stored object cannot be read ({error}). Run `kb check`.") from error


class _Inert:
    def __init__(self, *_: object) -> None: ...
    def __setstate__(self, _: object) -> None: ...


class _Outliner(Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _Inert


def outline(record: bytes) -> Any:
    """A record's state, with a stand-in that does nothing for every class, allowed or not."""
    reader = _Outliner(record)
    reader.load()
    return reader.load()


def sealed(oid: bytes, pickles: bytes) -> bytes:
    """A record with its checksum. That comes after the pickles, where ZODB's own tools do not look."""
    return pickles + _seal(oid, pickles)


def verified(oid: bytes, record: bytes) -> bytes:
    """The record, if it is as it was written. One that ends as a pickle does was written by another ZODB tool."""
    if record.endswith(pickle.STOP) or record.endswith(_seal(oid, memoryview(record)[:-5])):
        return record
    raise Damage(f"The stored object {int.from_bytes(oid)} is damaged: its checksum is wrong. Run `kb check`.")


def _seal(oid: bytes, pickles: bytes | memoryview) -> bytes:
    return zlib.crc32(pickles, zlib.crc32(oid)).to_bytes(4) + b"#"
