"""Erasing instances from every version of every model, in one transaction."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..learners.encoding.dataset import Rows
from ..learners.encoding.schema import KEY, Schema, is_internal
from ..learners.support.errors import UsageError, listing
from ..learners.support.object_graph import flatten
from ..learners.tables.table import Table
from ..learners.training.erasing import Request, without
from ..learners.training.erasures import Erasures
from ..learners.training.fingerprints import HashedRows
from ..results import Erased, Found
from ..storages import retrying
from .detached import Copies
from .history import CURRENT, Act, History, Version
from .holders import holders
from .refs import Ref
from .repository import Repository, Transaction


@dataclass
class _Findings:
    """What one model holds of a request."""

    history: History
    found: dict[object, Found] = field(default_factory=dict)
    holders: list[int] = field(default_factory=list)
    sources: list[Version] = field(default_factory=list)
    """Enough of the holders to hold every found instance, in every set of columns that it was stored with."""
    messages: list[Version] = field(default_factory=list)


@retrying
def model_with_keys(repository: Repository, name: str | None) -> str:
    """Return the model that keys belong to: `name`, or else the only one that has keys.

    Raises `UsageError` if that model has none, or if several have and none is named.
    """
    with repository.reading() as catalog:
        histories = catalog.histories() if name is None else [catalog.history(name)]
        keyed = [each.name for each in histories if any(v.classifier.schema.key for v in each.versions.values())]
    if not keyed:
        raise UsageError(f"{name or 'No model'} has {'no ' if name else ''}keys. Erase by a phrase instead.")
    if len(keyed) > 1:
        raise UsageError(f"The models {listing(keyed)} have keys. Name the model that this one belongs to.")
    return keyed[0]


@retrying
def find(repository: Repository, request: Request) -> Erased:
    """Return what `erase` would find and delete. Nothing is changed."""
    repository.storage.require()
    with repository.reading() as catalog:
        return _summary([_search(history, request) for history in catalog.histories()], dry_run=True)


@retrying
def erase(repository: Repository, request: Request, author: str) -> Erased:
    """Ban what is found, rebuild the current and tagged versions without it, and delete the versions that held it.

    The bytes stay in the storage until it is packed.
    """
    with repository.transaction() as transaction:
        catalog = transaction.catalog
        findings = [_search(history, request) for history in catalog.histories()]
        result = _summary(findings, dry_run=False)
        erasures = repository.bans(catalog, "").erasures or Erasures()
        if request.model is not None:
            erasures = erasures.with_keys(request.model, request.keys)
        for each in findings:
            erasures = _ban(each, request, erasures)
            result.rebuilt.update(_rebuild(repository, transaction, each, request, Act("erase", author), result))
            for version in each.messages:
                version.erase_message()
            each.history.delete(each.holders, author)
        if result.found or request.keys:
            catalog.record_erasures(erasures)
    return result


def _search(history: History, request: Request) -> _Findings:
    findings, copies = _Findings(history), Copies()
    outside: dict[bytes, Table] = {}
    for version, runs in holders(history, lambda rows: request.matching(history.name, rows.table)):
        label = version.classifier.base.label
        here = [each for run in runs for each in _instances(history.name, run, label)]
        if version.recipe is not None and (stored := version.recipe.out_of_scope) is not None:
            if stored._p_oid not in outside:
                table = copies.read(stored).table()
                outside[stored._p_oid] = table.take(np.flatnonzero(request.matching("", table)))
            table = outside[stored._p_oid]
            here += [Found(history.name, None, None, None, table.record(row), []) for row in range(table.rows)]
        known = len(findings.found)
        for each in here:
            findings.found.setdefault((each.id, *each.values.items()), each).versions.append(version.number)
        if here:
            findings.holders.append(version.number)
        elif version.message and request.mentioned_in(version.message):
            findings.messages.append(version)
        if len(findings.found) > known:
            findings.sources.append(version)
    return findings


def _instances(model: str, rows: Rows, label: str) -> Iterator[Found]:
    for row, id_ in enumerate(rows.ids.tolist()):
        cells = rows.table.record(row)
        values = {name: cell for name, cell in cells.items() if name != label and not is_internal(name)}
        yield Found(model, id_, cells.get(KEY) or None, cells[label], values, [])


def _summary(findings: list[_Findings], *, dry_run: bool) -> Erased:
    merged: dict[object, Found] = {}
    for each in findings:
        for identity, found in each.found.items():  # One id under other columns is still one instance.
            first = merged.setdefault((found.model, found.id or identity), found)
            first.versions[:] = sorted({*first.versions, *found.versions})
    return Erased(
        found=list(merged.values()),
        deleted=[f"{each.history.name}@{number}" for each in findings for number in each.holders],
        messages=[f"{each.history.name}@{version.number}" for each in findings for version in each.messages],
        dry_run=dry_run,
    )


def _ban(findings: _Findings, request: Request, bans: Erasures) -> Erasures:
    """Add the found instances to the bans, and take their fingerprints out of every version's corrections."""
    history, copies = findings.history, Copies()
    for version in findings.sources:
        schema: Schema = copies.read(version.classifier.schema)
        tables = [(schema, copies.read(version.classifier.base).rows().table)]
        outside = version.recipe and version.recipe.out_of_scope
        if outside is not None and len(outside):
            tables.append((schema.replace(key=None), outside.table()))
        for its_schema, table in tables:
            erased = request.matching(history.name, table)
            if erased.any():
                bans = bans.added(history.name, HashedRows(its_schema, table), erased, request.mentioned_in)
                _drop_fingerprints(history, HashedRows(its_schema, table.take(np.flatnonzero(erased))))
    return bans


def _drop_fingerprints(history: History, erased: HashedRows) -> None:
    seen: set[bytes] = set()
    for version in history.versions.values():
        for correction in version.corrections or ():
            if (stored := correction.fingerprints) is not None and stored._p_oid not in seen:
                seen.add(stored._p_oid)
                stored.erase(erased)


def _rebuild(
    repository: Repository, transaction: Transaction, findings: _Findings, request: Request, act: Act, result: Erased
) -> dict[str, str | None]:
    """Move each pointer off the holders. The current version is rebuilt last, so that it is the newest."""
    history = findings.history
    moved: dict[str, str | None] = {}
    pointers: dict[int, list[str]] = {number: list(tags) for number, tags in history.tags().items()}
    current = history.target() or 0
    pointers[current] = [CURRENT, *pointers.pop(current, [])]
    for number, names in pointers.items():
        trained = None
        if number in findings.holders:
            old = repository.read(transaction.catalog, history.versions[number])
            trained = without(old, lambda rows: request.matching(history.name, rows.table))
            if trained is None:
                for tag in filter(None, names):
                    history.move(act, tag, None)
                target = None
            else:
                number = transaction.add(history, act, trained, names).number
                target = f"{history.name}@{number}"
            moved |= {str(Ref(history.name, tag=name or None)): target for name in names}
        elif request.phrases:
            trained = repository.read(transaction.catalog, history.versions[number])
        if trained is not None and any(_mentions(state, request) for _, state in flatten(trained)):
            result.warnings.append(
                f"{history.name}@{number} still has the phrase outside its instances: in a column's name, a "
                "correction's class, the interface or the policy. Change that, and delete the version."
            )
    return moved


def _mentions(value: Any, request: Request) -> bool:
    if isinstance(value, str):
        return request.mentioned_in(value)
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, list | tuple) and any(_mentions(item, request) for item in value)
