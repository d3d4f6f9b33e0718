"""Loading records safely: an allow-list of classes, and a checksum on each record."""

import importlib
import io
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ZODB.serialize import referencesf
from ZODB.utils import get_pickle_metadata, z64

from ..learners.support.errors import StoreError
from ..learners.support.store_format import HISTORY_MODULE, PLUGIN_MODULE, STORED_MODULE
from ..learners.support.stored import PLUGIN_PREFIX, class_named
from .base import Damage

RECORDS_PER_BATCH = 256
MAX_HISTORY_RECORD_BYTES = 1 << 14
_HISTORY_CLASSES = ("History", "Numbered", "IOBucket")
_CONTAINERS = {
    ("persistent.mapping", "PersistentMapping"),
    ("BTrees.OOBTree", "OOBTree"),
    ("BTrees.OOBTree", "OOBucket"),
    (HISTORY_MODULE, "Numbered"),
    ("BTrees.IOBTree", "IOBucket"),
}


def allowed_class(module: str, name: str) -> Any:
    """Return the class that a record names. Raises `StoreError` unless it is kb's or a plug-in's."""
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


class _Placeholder:
    def __init__(self, *_: object) -> None: ...
    def __setstate__(self, _: object) -> None: ...


class _PlaceholderUnpickler(Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _Placeholder


def outline(record: bytes) -> Any:
    """Return a record's state, with an empty placeholder for every object in it, so that no class is loaded."""
    reader = _PlaceholderUnpickler(record)
    reader.load()
    return reader.load()


def sealed(oid: bytes, pickles: bytes) -> bytes:
    """Return a record with its checksum. That comes after the pickles, where ZODB's own tools do not look."""
    return pickles + _checksum(oid, pickles)


def verified(oid: bytes, record: bytes) -> bytes:
    """Return the record, or raise `Damage` if its checksum is wrong.

    A record that ends with pickle's STOP code was written by another ZODB tool, and has no checksum.
    """
    if record.endswith(pickle.STOP) or _has_checksum(oid, record):
        return record
    raise Damage(f"The stored object {int.from_bytes(oid)} is damaged: its checksum is wrong. Run `kb check`.")


def reachable(load: Callable[[list[bytes]], Iterable[tuple[bytes, bytes]]]) -> set[bytes]:
    """Return the ids of the objects that the root reaches. No class is looked up.

    `load` gives the id and record of each of some objects. Raises `Damage` if one is damaged or missing.
    """
    seen, to_visit = {z64}, [z64]
    while to_visit:
        oids = to_visit[-RECORDS_PER_BATCH:]
        del to_visit[-RECORDS_PER_BATCH:]
        records = dict(load(oids))
        for oid in oids:
            if oid not in records:
                raise Damage(f"The stored object {int.from_bytes(oid)} is missing. Run `kb check`.")
            unseen = set(_links(oid, records[oid])) - seen
            seen |= unseen
            to_visit += unseen
    return seen


def _links(oid: bytes, record: bytes) -> list[bytes]:
    """Return the ids that a record refers to.

    One flipped bit in a model's history must not stop the packing of other models, nor cost this one its versions. The
    checksum tells which bit it was.
    """
    try:
        return list(referencesf(verified(oid, record)))
    except Damage:
        if len(record) <= MAX_HISTORY_RECORD_BYTES:
            for written in _with_one_bit_flipped(record):
                if _has_checksum(oid, written) and get_pickle_metadata(written)[1] in _HISTORY_CLASSES:
                    return list(referencesf(written))
        raise


def _with_one_bit_flipped(record: bytes) -> Iterator[bytes]:
    for at, byte in enumerate(record):
        for bit in range(8):
            yield record[:at] + bytes([byte ^ 1 << bit]) + record[at + 1 :]


def _has_checksum(oid: bytes, record: bytes) -> bool:
    return record.endswith(_checksum(oid, memoryview(record)[:-5]))


def _checksum(oid: bytes, pickles: bytes | memoryview) -> bytes:
    return zlib.crc32(pickles, zlib.crc32(oid)).to_bytes(4) + b"#"
