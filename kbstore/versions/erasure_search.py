"""Searching every version of every model for what a request for erasure names. Nothing is changed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..learners.columns.schema import KEY, Schema, is_internal
from ..learners.corrections.bans import Ban, Hits, flags
from ..learners.corrections.erasing import Find, Request, Search, Traces, instance_bans
from ..learners.encoding.dataset import Rows
from ..learners.encoding.same_case import HashedRows
from ..learners.support.arrays import Flags
from ..learners.support.errors import counted, listing
from ..learners.support.options import option
from ..results import Erased, Found
from .catalog import Catalog
from .detached import Copies
from .history import History, Version
from .holders import corrections_held, holders


@dataclass
class ModelFindings:
    """What one model holds of a request."""

    history: History
    search: Search
    finds: list[tuple[Find, list[int]]] = field(default_factory=list)
    """Each with the versions that hold it."""
    holders: set[int] = field(default_factory=set)
    """The versions that must go."""
    messages: list[Version] = field(default_factory=list)
    """The other versions whose message must go."""
    sources: list[Version] = field(default_factory=list)
    """The versions whose query or file name must go."""


class Findings:
    """What a whole store holds of a request."""

    def __init__(self, catalog: Catalog, request: Request) -> None:
        self.request = request
        self.models = [_search_model(history, request) for history in catalog.histories()]
        self.finds = [find for each in self.models for find, _ in each.finds]
        self._schemas = {each.history.name: _schemas(each.history) for each in self.models}
        self.traces = Traces(request, self.finds, self._schemas)
        for each in self.models:
            versions = [v for v in each.history.versions.values() if v.message and v.number not in each.holders]
            positions = self.traces.in_messages(each.history.name, [version.message for version in versions])
            each.messages = [versions[position] for position in sorted(positions)]
            named = [version for version in each.history.versions.values() if version.source.get("name")]
            positions = self.traces.in_messages(each.history.name, [version.source["name"] for version in named])
            each.sources = [named[position] for position in sorted(positions)]

    def bans(self) -> list[Ban]:
        """Return the request's bans, each with the instances that it found."""
        bans = self.request.bans
        instances: list[list[tuple[object, ...]]] = [[] for _ in bans]
        erased: list[set[object]] = [set() for _ in bans]
        for find in self.finds:
            for found, (instance, numbers) in zip(_described(find), find.banned_instances(), strict=True):
                for number in numbers:
                    instances[number].append(instance)
                    erased[number].add(_identity(found))
        return [ban.adding(instances[ban.number], len(erased[ban.number])) for ban in bans]

    def summary(self, *, dry_run: bool) -> Erased:
        merged: dict[object, Found] = {}
        for each in self.models:
            for find, versions in each.finds:
                for found in _described(find):
                    first = merged.setdefault(_identity(found), found)
                    first.versions[:] = sorted({*first.versions, *versions})
        return Erased(
            found=list(merged.values()),
            deleted=[f"{each.history.name}@{number}" for each in self.models for number in sorted(each.holders)],
            messages=[f"{each.history.name}@{version.number}" for each in self.models for version in each.messages],
            warnings=[
                *self._absent_keys(),
                *self._phrases_never_stored(),
                *self._unlabelled_texts(),
                *self._copies_elsewhere(),
                *self._protected_holders(),
            ],
            dry_run=dry_run,
        )

    def _protected_holders(self) -> Iterator[str]:
        for each in self.models:
            for tag in each.history.protected_tags:
                if each.history.target(tag) in each.holders:
                    yield (
                        f"{each.history.name}@{tag} is protected, but an erasure fits it afresh too, so its answers "
                        "can change. Write any document or SQL of it again afterwards."
                    )

    def _absent_keys(self) -> Iterator[str]:
        request = self.request
        finding = {number for find in self.finds for numbers in find.bans for number in numbers}
        if absent := [key for number, key in enumerate(request.keys, len(request.phrases)) if number not in finding]:
            always_keyed = all(schema.key for schema in self._schemas.get(request.key_model, ()))
            advice = "" if always_keyed else " Its versions without keys can be searched only by a phrase."
            yield f"No instance of {request.key_model} has the key {listing(absent)}.{advice}"

    def _phrases_never_stored(self) -> Iterator[str]:
        for name, schemas in self._schemas.items():
            lost = max(map(self.request.lost_in_cleaning, {schema.clean for schema in schemas}))
            if lost and self.request.model in (None, name):
                yield (
                    f"{counted(lost, 'phrase')} cannot be found in the cells of {name}: with "
                    f"{option('clean', 'contacts')}, e-mail addresses and phone and account numbers were never stored. "
                    "To erase the rows that had them, give their keys or some of their other words."
                )

    def _unlabelled_texts(self) -> Iterator[str]:
        for each in self.models if self.request.phrases else ():
            name, kept = each.history.name, (v for v in each.history.versions.values() if v.number not in each.holders)
            if self.request.model in (None, name) and any(v.recipe and v.recipe.unlabelled for v in kept):
                yield (
                    f"{name} has weights from unlabelled texts, which are not stored and so cannot be searched. If "
                    "those held the phrase, train again, which leaves them out, and delete the older versions."
                )

    def _copies_elsewhere(self) -> Iterator[str]:
        """A model that the request is not for keeps its instances, but one with the same key and inputs is banned."""
        if not (self.request.keys or self.request.model) or not self.finds:
            return
        bans = instance_bans(self.finds, keyed_only=True)
        for each in self.models:
            name = each.history.name

            def is_copy(schema: Schema, rows: Rows, name: str = name) -> Flags:
                return flags(bans.hits([name], HashedRows(schema, rows.table)), rows.table.rows)

            if name not in (self.request.model, self.request.key_model) and any(
                runs and version.number not in each.holders for version, runs in holders(each.history, is_copy)
            ):
                yield (
                    f"The model {name} has the same key and inputs, and keeps them until it is trained again. "
                    f"Erase them there with {option('model', name)}."
                )


def _search_model(history: History, request: Request) -> ModelFindings:
    findings = ModelFindings(history, Search(request, history.name))
    if request.model not in (None, history.name):
        return findings
    if request.phrases or request.key_model == history.name:
        findings.finds = _finds(history, findings.search)
    if keyed := [find for find, _ in findings.finds if find.rows.schema.key]:
        findings.search = Search(request, history.name, keyed)
        findings.finds = _finds(history, findings.search)
    findings.holders = {number for _, versions in findings.finds for number in versions}
    findings.holders |= _naming_a_class(history, request)
    return findings


def _finds(history: History, search: Search) -> list[tuple[Find, list[int]]]:
    """Search the instances and the out-of-scope examples. What versions share is searched once."""
    copies = Copies()
    finds: dict[object, tuple[Find | None, list[int]]] = {}
    for version, runs in holders(history, partial(_wanted, search)):
        outside = version.recipe.out_of_scope if version.recipe else None
        for run in runs:
            if id(run) not in finds:
                rows = HashedRows(copies.read(version.classifier.schema), run.table, ids=run.ids)
                finds[id(run)] = _find(search, rows), []
            finds[id(run)][1].append(version.number)
        if outside is not None and len(outside):
            if outside._p_oid not in finds:
                schema = copies.read(version.classifier.schema).replace(key=None)
                finds[outside._p_oid] = _find(search, HashedRows(schema, copies.read(outside).table())), []
            finds[outside._p_oid][1].append(version.number)
    return [(find, versions) for find, versions in finds.values() if find]


def _wanted(search: Search, schema: Schema, rows: Rows) -> Flags:
    return flags(search.hits(HashedRows(schema, rows.table, ids=rows.ids)), rows.table.rows)


def _find(search: Search, rows: HashedRows) -> Find | None:
    hits: Hits = search.hits(rows)
    if not hits:
        return None
    chosen = np.array(sorted(hits))
    found = HashedRows(rows.schema, rows.table.take(chosen), ids=None if rows.ids is None else rows.ids[chosen])
    return Find(search.model, found, [hits[row] for row in chosen.tolist()])


def _naming_a_class(history: History, request: Request) -> set[int]:
    """The versions with a correction that has a phrase in the name of a class."""
    labels: dict[str, set[int]] = {}
    for correction, numbers in corrections_held(history) if request.phrases else ():
        for label in filter(None, [correction.label, correction.old_label]):
            labels.setdefault(label, set()).update(numbers)
    names = list(labels)
    return {
        number
        for position in request.mentions(history.name, names, are_labels=True)
        for number in labels[names[position]]
    }


def _schemas(history: History) -> list[Schema]:
    stored = {version.classifier.schema._p_oid: version.classifier.schema for version in history.versions.values()}
    return list(map(Copies().read, stored.values()))


def _described(find: Find) -> Iterator[Found]:
    rows, label = find.rows, find.rows.schema.label
    for row in range(rows.table.rows):
        cells = rows.table.record(row)
        values = {name: cell for name, cell in cells.items() if name != label and not is_internal(name)}
        id_ = None if rows.ids is None else int(rows.ids[row])
        answer = rows.schema.as_answer(cells[label]) if label in cells else None
        yield Found(find.model, id_, cells.get(KEY) or None, answer, values, [])


def _identity(found: Found) -> object:
    """Return a key for a found instance: its id, since versions may store it under other columns, or else its cells."""
    return found.model, found.id or tuple(found.values.items())
