"""The store's protocol: read a version out, or commit a change without losing anyone else's."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..learners.answering.classifier import Classifier
from ..learners.corrections.bans import Bans
from ..learners.corrections.log import Corrections
from ..learners.support.errors import StoreError
from ..learners.support.object_graph import without_gc
from ..learners.support.stored import Stored
from ..learners.training.recipe import Protections
from ..learners.training.trained import Outcome, Trained
from ..results import VersionInfo
from ..storages import Interrupted, retrying, storage_at
from .catalog import Catalog
from .detached import Copies
from .following import catch_up
from .history import CURRENT, Act, History, Version
from .refs import Ref

Needs = Literal["current", "any", "protections"]
"""What a change builds on: a version that must exist, the current one if there is one, or only the protections."""
progress = logging.getLogger("kbstore.progress")


class Loaded(NamedTuple):
    """A version in memory. `stamp` is the storage's, from no later than the reading."""

    info: VersionInfo
    ref: str
    trained: Trained
    stamp: object

    @property
    def classifier(self) -> Classifier:
        return self.trained.classifier


@dataclass(frozen=True)
class Basis:
    """What a change to a model builds on."""

    current: Trained | None = None
    tagged: Trained | None = None
    """The version of the tag that the change is for, unless that is the current one."""
    number: int = 1
    """The number of the next version."""
    next_id: int = 1
    protections: Protections = field(default_factory=Protections)
    bans: Bans = field(default_factory=Bans)


class Draft(NamedTuple):
    """A version to commit, and the pointers to move to it."""

    outcome: Outcome
    pointers: Sequence[str] = (CURRENT,)
    protections: Protections | None = None
    """The model's protections from now on, if they change."""
    message: str | None = None
    """In place of the act's."""


class Transaction:
    """A write under way. Whatever it adds is committed together, or not at all."""

    def __init__(self, catalog: Catalog, copies: Copies) -> None:
        self.catalog, self._copies = catalog, copies
        self._written: list[tuple[Stored, Stored]] = []

    @without_gc()
    def add(self, history: History, act: Act, trained: Trained, pointers: Sequence[str]) -> Version:
        """Add a version to a history, and move `pointers` to it."""
        content, pairs = self._copies.write(trained, self.catalog.connection)
        self._written += [(original, copy) for original, copy in pairs if original is not trained]
        return history.add(act, trained, content, list(pointers))

    @without_gc()
    def commit(self) -> None:
        """Make it durable."""
        self.catalog.raise_format()
        self.catalog.connection.transaction_manager.commit()
        self._copies.committed(self._written)


class Repository:
    """The versions in one storage. It holds no lock between calls."""

    def __init__(self, location: str) -> None:
        self.storage, self._copies = storage_at(location), Copies()
        self._last: object = None  # Keeps the copies of the last change alive for the next one.
        self._erasures_seen: object = None

    @contextmanager
    def reading(self) -> Iterator[Catalog]:
        """Give a view of every commit so far."""
        with self.storage.reading() as connection:
            yield Catalog(connection, self.storage.location)

    @contextmanager
    def writing(self) -> Iterator[Catalog]:
        """Change an existing store in one transaction, which adds no version."""
        with self.transaction() as transaction:
            yield transaction.catalog

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Change an existing store in one transaction, under the write lock."""
        self.storage.require()
        with self.storage.write_lock(), self.storage.writing() as connection:
            transaction = self._begin(Catalog(connection, self.storage.location))
            yield transaction
            transaction.commit()
        catch_up()

    @retrying
    def load(self, ref: Ref) -> Loaded:
        """Copy a version into memory. Raises `NotFoundError` if there is none, and `StoreError` if it is damaged."""
        self.storage.require()
        stamp = self.storage.stamp()
        with self.reading() as catalog:
            history, version = catalog.resolve(ref)
            info = history.info(version)
            return Loaded(info, info.model, self.read(catalog, version), stamp)

    def read(self, catalog: Catalog, version: Version) -> Trained:
        """Copy the content of a version of `catalog` into memory."""
        copies = self._copies_for(catalog)
        classifier = copies.read(version.classifier)
        if version.recipe is None or version.corrections is None:
            from ..learners.older_formats.format_1 import with_recipe_and_corrections

            return with_recipe_and_corrections(classifier)
        return Trained(classifier, copies.read(version.recipe), copies.read(version.corrections))

    def corrections(self, catalog: Catalog, version: Version) -> Corrections:
        """Copy the corrections of a version into memory, and no more of it than that takes."""
        if version.corrections is None:
            return self.read(catalog, version).corrections
        return self._copies_for(catalog).read(version.corrections)

    def bans(self, catalog: Catalog, name: str) -> Bans:
        """Return the store's erasures, as they apply to a model."""
        return Bans(name, catalog.erasures and self._copies_for(catalog).read(catalog.erasures))

    def change(
        self, ref: Ref, act: Act, make: Callable[[Basis], Sequence[Draft]], *, needs: Needs
    ) -> list[tuple[VersionInfo, Outcome]]:
        """Commit the versions that `make` builds, in one transaction.

        The work is done outside any lock. If another writer changes the model meanwhile, it is done again on the newer
        version, and now under the write lock, so that a slow training is not overtaken for ever.
        """
        if needs == "current":
            self.storage.require()
        self.storage.require_writable()
        made: dict[object, Sequence[Draft]] = {}

        @retrying
        def attempt() -> list[tuple[VersionInfo, Outcome]]:
            with ExitStack() as stack:
                if locked := bool(made):
                    stack.enter_context(self.storage.write_lock())
                state, basis = self._basis(ref, needs)
                if state not in made:
                    if locked:
                        progress.info("%s changed meanwhile. Starting again.", ref.name)
                    made.clear()
                    made[state] = make(basis)
                if not locked:
                    stack.enter_context(self.storage.write_lock())
                catalog = Catalog(stack.enter_context(self.storage.writing()), self.storage.location)
                if _state(catalog, ref, needs) != state:
                    raise Interrupted(f"Other writers kept changing {ref.name}. Nothing was stored; try again.")
                return self._commit(catalog, ref.name, act, made[state])

        committed = attempt()
        catch_up()
        return committed

    def close(self) -> None:
        """Release the storage and the cached copies."""
        self._last = None
        self.storage.close()

    def _begin(self, catalog: Catalog) -> Transaction:
        return Transaction(catalog, self._copies_for(catalog))

    def _copies_for(self, catalog: Catalog) -> Copies:
        """An erasure changes stored objects in place, so the copies from before it must not be used again."""
        if catalog.erasure_mark != self._erasures_seen:
            self._copies, self._last, self._erasures_seen = Copies(), None, catalog.erasure_mark
        return self._copies

    def _basis(self, ref: Ref, needs: Needs) -> tuple[object, Basis]:
        if needs != "current" and not self.storage.exists():
            return _state(None, ref, needs), Basis()
        with self.reading() as catalog:
            state, bans = _state(catalog, ref, needs), self.bans(catalog, ref.name)
            if needs != "current" and catalog.find(ref.name) is None:
                return state, Basis(protections=catalog.protections(ref.name), bans=bans)
            history = catalog.history(ref.name)
            try:
                current = self.read(catalog, history.resolve(Ref(ref.name)))
            except StoreError as error:
                if needs != "protections" or isinstance(error, Interrupted):
                    raise
                current = None  # Training afresh is the way out of a version that no longer loads.
            version = history.resolve(ref)
            tagged = None if history.target(ref.tag or CURRENT) == history.target() else self.read(catalog, version)
            protections = history.protections.union(current.recipe.protections) if current else history.protections
            return state, Basis(current, tagged, history.last_version + 1, history.next_id, protections, bans)

    def _commit(
        self, catalog: Catalog, name: str, act: Act, drafts: Sequence[Draft]
    ) -> list[tuple[VersionInfo, Outcome]]:
        transaction, history, versions = self._begin(catalog), catalog.ensure(name), []
        for draft in drafts:
            noted = act if draft.message is None else Act(act.action, act.author, draft.message)
            versions.append(transaction.add(history, noted, draft.outcome.trained, draft.pointers))
            if draft.protections is not None:
                history.protect(draft.protections)
        infos = [history.info(version) for version in versions]
        transaction.commit()
        self._last = drafts
        return [(info, draft.outcome) for info, draft in zip(infos, drafts, strict=True)]


def _state(catalog: Catalog | None, ref: Ref, needs: Needs) -> object:
    """What must still be so when a change commits."""
    history = catalog.find(ref.name) if catalog else None
    common = catalog and catalog.erasure_mark, catalog.protections(ref.name) if catalog else Protections()
    if history is None or needs == "protections":
        return common
    return *common, history.target(), history.target(ref.tag or CURRENT), history.last_version
