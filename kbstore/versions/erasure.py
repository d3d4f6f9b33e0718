"""Erasing instances from every version of every model, in one transaction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..learners.columns.schema import KEY, Schema, is_internal
from ..learners.corrections.bans import Bans, Erasures
from ..learners.corrections.erasing import Request
from ..learners.corrections.refitting import fit_from_scratch
from ..learners.encoding.dataset import Rows
from ..learners.encoding.same_case import HashedRows
from ..learners.support.arrays import Flags
from ..learners.support.errors import UsageError, listing
from ..learners.support.object_graph import flatten
from ..learners.support.options import option
from ..learners.tables.table import Table
from ..learners.training.recipe import OutOfScope
from ..learners.training.trained import Trained
from ..results import Erased, Found
from ..storages import retrying
from .catalog import Catalog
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
        request = _with_keyed(catalog, request)
        findings = [_search(history, request) for history in catalog.histories()]
        return _summary(findings, _key_warnings(catalog, request), dry_run=True)


@retrying
def erase(repository: Repository, request: Request, author: str) -> Erased:
    """Ban what is found, rebuild the current and tagged versions without it, and delete the versions that held it.

    The bytes stay in the storage until it is packed.
    """
    with repository.transaction() as transaction:
        catalog = transaction.catalog
        request = _with_keyed(catalog, request)
        findings = [_search(history, request) for history in catalog.histories()]
        result = _summary(findings, _key_warnings(catalog, request), dry_run=False)
        erasures = repository.bans(catalog, "").erasures or Erasures()
        for each in findings:
            erasures = _ban(each, request, erasures)
            result.rebuilt.update(_rebuild(repository, transaction, each, request, Act("erase", author), result))
            for version in each.messages:
                version.erase_message()
            each.history.delete(each.holders, author)
        if result.found:
            catalog.record_erasures(erasures)
    return result


def _with_keyed(catalog: Catalog, request: Request) -> Request:
    """Add the instances that have the request's keys."""
    if request.model is None:
        return request
    copies, keyed, by_key = Copies(), dict[int, HashedRows](), replace(request, phrases=())
    for version, runs in holders(catalog.history(request.model), partial(_matching, by_key, request.model)):
        for run in runs:
            keyed.setdefault(id(run), HashedRows(copies.read(version.classifier.schema), run.table, ids=run.ids))
    return replace(request, keyed=list(keyed.values()))


def _key_warnings(catalog: Catalog, request: Request) -> list[str]:
    """Say where the keys' instances may be, beyond what is erased."""
    if request.model is None:
        return []
    warnings = []
    found = {key for rows in request.keyed for key in rows.table.columns[KEY].tolist()}
    if absent := [key for key in request.keys if key not in found]:
        versions = catalog.history(request.model).versions.values()
        keyless = " Its versions without keys can be searched only by a phrase."
        advice = "" if all(version.classifier.schema.key for version in versions) else keyless
        warnings.append(f"No instance of {request.model} has the key {listing(absent)}.{advice}")
    for history in catalog.histories():
        if history.name != request.model and request.keyed:
            there = partial(_matching, replace(request, phrases=(), model=history.name), history.name)
            if any(runs for _, runs in holders(history, there)):
                warnings.append(
                    f"The model {history.name} has the same key or the same instance, and keeps it. "
                    f"Erase it there with {option('model', history.name)}, or by a phrase."
                )
    return warnings


def _matching(request: Request, model: str, schema: Schema, rows: Rows) -> Flags:
    return request.matching(model, HashedRows(schema, rows.table, ids=rows.ids))


def _search(history: History, request: Request) -> _Findings:
    findings, copies = _Findings(history), Copies()
    outside: dict[bytes, Table] = {}
    checked: dict[bytes, bool] = {}
    for version, runs in holders(history, partial(_matching, request, history.name)):
        label = version.classifier.base.label
        here = [each for run in runs for each in _instances(history.name, run, label)]
        if version.recipe is not None and (stored := version.recipe.out_of_scope) is not None:
            if stored._p_oid not in outside:
                table, schema = copies.read(stored).table(), copies.read(version.classifier.schema)
                examples = HashedRows(schema.replace(key=None), table)
                outside[stored._p_oid] = table.take(np.flatnonzero(request.matching("", examples)))
            table = outside[stored._p_oid]
            here += [Found(history.name, None, None, None, table.record(row), []) for row in range(table.rows)]
        known = len(findings.found)
        for each in here:
            findings.found.setdefault((each.id, *each.values.items()), each).versions.append(version.number)
        if here or _names_a_class(version, request, checked):
            findings.holders.append(version.number)
        elif version.message and request.mentioned_in(version.message):
            findings.messages.append(version)
        if len(findings.found) > known:
            findings.sources.append(version)
    return findings


def _names_a_class(version: Version, request: Request, checked: dict[bytes, bool]) -> bool:
    """Whether a correction of the version has a phrase in a class's name. `checked` remembers that by record."""
    corrections = version.corrections
    if corrections is None or not request.phrases:
        return False
    if corrections._p_oid not in checked:
        checked[corrections._p_oid] = any(map(request.named_by, corrections))
    return checked[corrections._p_oid]


def _instances(model: str, rows: Rows, label: str) -> Iterator[Found]:
    for row, id_ in enumerate(rows.ids.tolist()):
        cells = rows.table.record(row)
        values = {name: cell for name, cell in cells.items() if name != label and not is_internal(name)}
        yield Found(model, id_, cells.get(KEY) or None, cells[label], values, [])


def _summary(findings: list[_Findings], warnings: list[str], *, dry_run: bool) -> Erased:
    merged: dict[object, Found] = {}
    for each in findings:
        for identity, found in each.found.items():  # One id under other columns is still one instance.
            first = merged.setdefault((found.model, found.id or identity), found)
            first.versions[:] = sorted({*first.versions, *found.versions})
    return Erased(
        found=list(merged.values()),
        deleted=[f"{each.history.name}@{number}" for each in findings for number in each.holders],
        messages=[f"{each.history.name}@{version.number}" for each in findings for version in each.messages],
        warnings=warnings,
        dry_run=dry_run,
    )


def _ban(findings: _Findings, request: Request, bans: Erasures) -> Erasures:
    """Add the found instances to the bans, and take their fingerprints out of every version's corrections."""
    history, copies = findings.history, Copies()
    for version in findings.sources:
        schema: Schema = copies.read(version.classifier.schema)
        instances = copies.read(version.classifier.base).rows()
        stored = [HashedRows(schema, instances.table, ids=instances.ids)]
        outside = version.recipe and version.recipe.out_of_scope
        if outside is not None and len(outside):
            stored.append(HashedRows(schema.replace(key=None), outside.table()))
        for rows in stored:
            erased = request.matching(history.name, rows)
            if erased.any():
                bans = bans.added(history.name, rows, erased, request.mentioned_in)
                _drop_fingerprints(history, HashedRows(rows.schema, rows.table.take(np.flatnonzero(erased))))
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
            trained = without_erased(old, partial(request.matching, history.name))
            if trained is not None and any(map(request.named_by, trained.corrections)):
                kept = (each for each in trained.corrections if not request.named_by(each))
                trained = trained.replace(corrections=trained.corrections.rewritten(kept))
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
                f"{history.name}@{number} still has the phrase outside its instances: in a column's name, "
                "an author's, the interface or the policy. Change that, and delete the version."
            )
    return moved


def _mentions(value: Any, request: Request) -> bool:
    if isinstance(value, str):
        return request.mentioned_in(value)
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, list | tuple) and any(_mentions(item, request) for item in value)


def without_erased(trained: Trained, erased: Callable[[HashedRows], Flags]) -> Trained | None:
    """Return a version without the instances and out-of-scope examples that `erased` picks; None if none is left.

    It is fitted afresh, so that nothing learned from them remains. If `erased` picks nothing, it is `trained` itself.
    """
    classifier, recipe, corrections = trained.classifier, trained.recipe, trained.corrections
    schema, rows = classifier.schema, classifier.learner.data.rows
    gone = erased(HashedRows(schema, rows.table, ids=rows.ids))
    if gone.all():
        return None
    if gone.any():
        classifier = fit_from_scratch(classifier, rows.take(np.flatnonzero(~gone)))
    if recipe.out_of_scope is not None and len(recipe.out_of_scope):
        table = recipe.out_of_scope.table()
        if (outside := erased(HashedRows(schema.replace(key=None), table))).any():
            left = table.take(np.flatnonzero(~outside))
            recipe = recipe.replace(out_of_scope=OutOfScope.of(left) if left.rows else None)
    if classifier is trained.classifier and recipe is trained.recipe:
        return trained
    return Trained(classifier, recipe, corrections)


def without_banned(trained: Trained, bans: Bans) -> Trained | None:
    """Return a version from elsewhere without what this store has erased; None if nothing is left."""
    return without_erased(trained, bans.banned) if bans.erasures else trained
