"""Finding damage in a store, and the versions that it affects."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple
from weakref import WeakSet

from ZODB.POSException import POSKeyError
from ZODB.utils import z64

from ..learners.support.errors import StoreError, counted, listing
from ..learners.support.stored import Stored
from ..storages import Damage, Interrupted
from ..storages.guard import Unpickler
from .catalog import Catalog
from .history import Version
from .repository import Repository
from .salvage import has_damaged_history
from .validation import validate

progress = logging.getLogger("kbstore.progress")
MISSING = "It is missing."


class Record(NamedTuple):
    """A stored object, the objects that it refers to, and what is wrong with it, if anything."""

    oid: bytes
    links: list[bytes]
    fault: str


class Inspection:
    """A check of every record and version of a store. Raises `Interrupted` if the store is packed meanwhile."""

    def __init__(self, repository: Repository) -> None:
        storage = repository.storage
        self.models = self.objects = 0
        self.versions: dict[str, Version] = {}
        self.damaged: list[str] = []
        stamp, self.problems = storage.stamp(), list(storage.faults())
        try:
            with repository.reading() as catalog:
                faults = self._read_records(catalog)
                if MISSING in faults.values() and storage.stamp() != stamp:
                    raise Interrupted(f"{storage.location} kept changing while it was checked. Try again.")
                self._list_versions(catalog)
                if faults:
                    self._find_affected_versions(catalog, faults)
                self._validate(repository, catalog)
        except Damage as error:
            self.problems = list(dict.fromkeys([*self.problems, _without_advice(error)]))

    def _read_records(self, catalog: Catalog) -> dict[bytes, str]:
        faults = {}
        for record in _walk(catalog.connection):
            self.objects += 1
            if record.fault:
                faults[record.oid] = record.fault
            if self.objects % 10_000 == 0:
                progress.info("Read %s", counted(self.objects, "object"))
        return faults

    def _list_versions(self, catalog: Catalog) -> None:
        for name in catalog.names():
            if has_damaged_history(catalog, name):
                self.problems.append(f"The history of {name!r} cannot be read.")
                self.damaged.append(name)
            elif (history := catalog.find(name)) is not None:
                self.models += 1
                self.versions |= {f"{name}@{number}": version for number, version in history.versions.items()}

    def _find_affected_versions(self, catalog: Catalog, faults: dict[bytes, str]) -> None:
        """Name the versions that reach each faulty object."""
        parents = defaultdict(list)
        for record in _walk(catalog.connection):
            for link in record.links:
                parents[link].append(record.oid)
        affected = set()
        for oid, fault in faults.items():
            above, seen = [oid], {oid}
            for each in above:
                unseen = set(parents[each]) - seen
                above += unseen
                seen |= unseen
            holders = [ref for ref, version in self.versions.items() if version._p_oid in seen]
            whose = listing(holders) if holders else "the list of models and versions"
            self.problems.append(f"Object {int.from_bytes(oid)}, part of {whose}: {fault}")
            affected.update(holders)
        self.damaged += [ref for ref in self.versions if ref in affected]

    def _validate(self, repository: Repository, catalog: Catalog) -> None:
        """Validate the readable versions in turn. The previous one stays loaded, since they share most objects."""
        validated: WeakSet[Stored] = WeakSet()
        unreadable = set(self.damaged)
        for ref, version in self.versions.items():
            if ref not in unreadable:
                progress.info("Validating %s", ref)
                try:
                    trained = repository.read(catalog, version)
                    validate(trained, validated)
                except POSKeyError:  # It was deleted and packed away meanwhile.
                    raise
                except (ValueError, TypeError, LookupError, AttributeError) as error:
                    self.problems.append(f"{ref} is not a valid model ({error}).")
                    self.damaged.append(ref)


def _walk(connection: Any) -> Iterator[Record]:
    """Read each object that the root reaches."""
    oids, seen = [z64], {z64}
    while oids:
        oid, fault = oids.pop(), ""
        links: list[bytes] = []
        try:
            pickles = Unpickler(connection.records.load(oid)[0], links.append)
            pickles.load()  # The class,
            pickles.load()  # and the state.
        except POSKeyError:
            fault = MISSING
        except StoreError as error:
            fault = _without_advice(error)
        yield Record(oid, links, fault)
        unseen = set(links) - seen
        seen |= unseen
        oids += sorted(unseen)


def _without_advice(error: Exception) -> str:
    return str(error).removesuffix(" Run `kb check`.")
