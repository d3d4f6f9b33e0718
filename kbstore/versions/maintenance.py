"""Looking after a store: giving back the space of deleted versions, and finding damage."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ..learners.support.errors import StoreError, UsageError, counted, listing
from ..storages import Damage, Interrupted, retrying

if TYPE_CHECKING:
    from .catalog import Catalog
    from .repository import Database

progress = logging.getLogger("kbstore.progress")
ROOT = bytes(8)
MISSING = "It is missing."


@dataclass(frozen=True)
class Packed:
    """What `Store.pack` did. The sizes are in bytes."""

    deleted: list[str]
    size_before: int
    size_after: int

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Checked:
    """What `Store.check` read, a sentence on each problem, and the versions that cannot be loaded."""

    models: int
    versions: int
    objects: int
    problems: list[str]
    damaged: list[str]

    @property
    def ok(self) -> bool:
        return not self.problems

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}


def pack(database: "Database", keep: int | None = None) -> Packed:
    if keep is not None and (not isinstance(keep, int) or keep < 1):
        raise UsageError(f"The number of versions to keep must be 1 or more, not {keep!r}.")
    storage = database.storage
    storage.require()
    storage.require_writable()
    before = storage.size()
    deleted = _delete_older(database, keep)
    try:
        with storage.turn():
            storage.pack()
    except StoreError as error:
        if deleted:
            raise StoreError(f"Deleted {listing(deleted)}, but did not pack. {error}") from error
        raise
    return Packed(deleted, before, storage.size())


@retrying
def _delete_older(database: "Database", keep: int | None) -> list[str]:
    """Even with nothing to delete, opening the catalog refuses a store that is foreign or too new to pack."""
    deleted = []
    with database.writing() if keep else database.reading() as catalog:
        for history in catalog.histories() if keep else ():
            spared = {history.target(), *history.tags()}
            older = [number for number in list(history.versions)[: -(keep or 0)] if number not in spared]
            history.delete(older)
            deleted += [f"{history.name}@{number}" for number in older]
    return deleted


@retrying
def check(database: "Database") -> Checked:
    storage = database.storage
    storage.require()
    stamp, problems = storage.stamp(), list(storage.faults())
    try:
        with database.reading() as catalog:
            objects, faults = 0, {}
            for objects, (oid, _, fault) in enumerate(_walk(catalog.connection), 1):
                if fault:
                    faults[oid] = fault
                if objects % 10_000 == 0:
                    progress.info("Read %s", counted(objects, "object"))
            if MISSING in faults.values() and storage.stamp() != stamp:
                raise Interrupted(f"{storage.location} kept changing while it was checked. Try again.")
            models, versions = _versions(catalog, problems)
            holders = _holders(catalog.connection, faults, versions) if faults else {}
    except Damage as error:
        return Checked(0, 0, 0, list(dict.fromkeys([*problems, _stated(error)])), [])
    for oid, fault in faults.items():
        whose = f"part of {listing(holders[oid])}" if holders[oid] else "part of the list of models and versions"
        problems.append(f"Object {int.from_bytes(oid)}, {whose}: {fault}")
    damaged = set().union(*holders.values())
    return Checked(models, len(versions), objects, problems, [ref for ref in versions.values() if ref in damaged])


def _walk(connection: Any) -> Iterator[tuple[bytes, list[bytes], str]]:
    """Read each object that the root reaches, and yield its id, those that it refers to, and what is wrong with it."""
    from ZODB.POSException import POSKeyError

    from ..storages.guard import Unpickler

    oids, seen = [ROOT], {ROOT}
    while oids:
        oid, fault = oids.pop(), ""
        links: list[bytes] = []
        try:
            record = Unpickler(connection.records.load(oid)[0], links.append)
            record.load(), record.load()
        except POSKeyError:
            fault = MISSING
        except StoreError as error:
            fault = _stated(error)
        yield oid, links, fault
        fresh = set(links) - seen
        seen |= fresh
        oids += sorted(fresh)


def _versions(catalog: "Catalog", problems: list[str]) -> tuple[int, dict[bytes, str]]:
    """The number of models, and the reference of each version by its object's id, as far as they can be listed."""
    from ..storages.connections import translated

    models, versions = 0, {}
    for name in catalog.names():
        try:
            with translated(catalog.location):
                if (history := catalog.find(name)) is not None:
                    models += 1
                    for number, version in history.versions.items():
                        versions[version._p_oid] = f"{name}@{number}"
        except StoreError:
            problems.append(f"The versions of {name!r} cannot all be listed.")
    return models, versions


def _holders(connection: Any, faults: dict[bytes, str], versions: dict[bytes, str]) -> dict[bytes, list[str]]:
    """The versions that reach each faulty object."""
    parents = defaultdict(list)
    for oid, links, _ in _walk(connection):
        for link in links:
            parents[link].append(oid)
    holders = {}
    for oid in faults:
        above, seen = [oid], {oid}
        for each in above:
            above += (fresh := set(parents[each]) - seen)
            seen |= fresh
        holders[oid] = [ref for version, ref in versions.items() if version in seen]
    return holders


def _stated(error: Exception) -> str:
    return str(error).removesuffix(" Run `kb check`.")
