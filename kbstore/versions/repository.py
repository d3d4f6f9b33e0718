"""Loading versions into memory, and committing a change without losing one that another writer made meanwhile."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Literal, NamedTuple

from ..ask import Lookups
from ..learners.corrections.bans import Bans
from ..learners.corrections.log import Corrections
from ..learners.corrections.revising import StoredRows
from ..learners.support.errors import StoreError
from ..learners.support.object_graph import without_gc
from ..learners.support.stored import Stored
from ..learners.training.recipe import Protections
from ..learners.training.trained import NewVersion, Trained
from ..results import Source, VersionInfo
from ..storages import Interrupted, retrying, storage_at
from .catalog import Catalog
from .detached import Copies
from .following import Follower, Loaded, catch_up
from .history import CURRENT, Act, History, Version
from .moves import Effect
from .refs import Ref

Needs = Literal["current", "any", "protections"]
"""What a change builds on: a version that must exist, the current one if there is one, or only the protections."""
progress = logging.getLogger("kbstore.progress")


@dataclass(frozen=True)
class Basis:
    """What a change to a model builds on."""

    current: Trained | None = None
    tagged: Trained | None = None
    """The version of the tag that the change is for, unless that is the current one."""
    current_number: int | None = None
    tagged_number: int | None = None
    tag_is_protected: bool = False
    retracted: dict[int, int] = field(default_factory=dict)
    """For a training or an import: the number of each retracted correction, by its `uid`."""
    next_correction: int = 1
    number: int = 1
    """The number of the next version."""
    next_id: int = 1
    protections: Protections = field(default_factory=Protections)
    bans: Bans = field(default_factory=Bans)


class Draft(NamedTuple):
    """A version to commit, and the pointers to move to it."""

    new_version: NewVersion
    pointers: Sequence[str] = (CURRENT,)
    protections: Protections | None = None
    """The model's protections from now on, if they change."""
    message: str | None = None
    """The version's message, in place of the act's."""
    source: Source | None = None
    """Where the data came from, unless it is that of the version before."""


class Transaction:
    """A write under way. Whatever it adds is committed together, or not at all."""

    def __init__(self, catalog: Catalog, copies: Copies) -> None:
        self.catalog, self._copies = catalog, copies
        self._written: list[tuple[Stored, Stored]] = []

    @without_gc()
    def add(self, history: History, act: Act, trained: Trained, pointers: Sequence[str], replaces: int = 0) -> Version:
        """Add a version to a history, and move `pointers` to it."""
        content, pairs = self._copies.write(trained, self.catalog.connection)
        self._written += [(original, copy) for original, copy in pairs if original is not trained]
        return history.add(act, trained, content, list(pointers), replaces)

    @without_gc()
    def commit(self) -> None:
        """Commit the transaction."""
        self.catalog.raise_format()
        self.catalog.connection.transaction_manager.commit()
        self._copies.committed(self._written)


class Repository:
    """The versions in one storage. It holds no lock between calls."""

    def __init__(self, location: str) -> None:
        self.given_location = location
        """Unlike `storage.location`, it may hold a password, which an answer log on the same server borrows."""
        self.storage, self._copies = storage_at(location), Copies()
        self._last: object = None  # Keeps the copies of the last change alive for the next one.
        self._erasures_seen: object = None
        self._erasures: object = None  # Keeps their copy alive, so that each lesson need not index them again.

    @contextmanager
    def reading(self) -> Iterator[Catalog]:
        """Open a read-only snapshot of the store as it is now."""
        with self.storage.reading() as connection:
            yield Catalog(connection, self.storage.location)

    @contextmanager
    def writing(self) -> Iterator[Catalog]:
        """Change an existing store in one transaction, which adds no version."""
        with self.transaction() as transaction:
            yield transaction.catalog

    @contextmanager
    def transaction(self, *, dry_run: bool = False) -> Iterator[Transaction]:
        """Change an existing store in one transaction, under the write lock. A `dry_run` is not committed."""
        self.storage.require()
        with self.storage.write_lock(), self.storage.writing() as connection:
            transaction = self._begin(Catalog(connection, self.storage.location))
            yield transaction
            if not dry_run:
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

    def follow(self, ref: Ref, lookups: Lookups | None) -> Follower:
        """Load `ref`, and return its follower. A new version is tried out first, with the names of any `lookups`."""

        def load_next(old: Loaded) -> Loaded:
            new = self.load(ref)
            if new.classifier is not old.classifier:
                # One that loads but cannot answer, because an extra is not installed, must not replace one that can.
                new.classifier.warm_up(lookups.names(new.classifier.schema.interface) if lookups else None)
            return new

        return Follower(str(ref), self.load(ref), self.storage.stamp, load_next)

    def read(self, catalog: Catalog, version: Version) -> Trained:
        """Copy the content of a version of `catalog` into memory."""
        copies = self._copies_for(catalog)
        classifier = copies.read(version.classifier)
        if version.recipe is None or version.corrections is None:
            from ..learners.older_formats.format_1 import with_recipe_and_corrections

            return with_recipe_and_corrections(classifier)
        return Trained(classifier, copies.read(version.recipe), copies.read(version.corrections))

    def read_numbered(self, catalog: Catalog, history: History, number: int) -> Trained:
        """As `read`, for a version that a pointer is on or has been on, and with a number for each correction."""
        trained = self.read(catalog, history.versions[number])
        if trained.corrections.last_number is None:
            return trained.replace(corrections=self.corrections(catalog, history, number))
        return trained

    def corrections(self, catalog: Catalog, history: History, number: int) -> Corrections:
        """Return the corrections of `read_numbered`, without loading the learner."""
        log = self._stored_corrections(catalog, history.versions[number])
        if log.last_number is not None:
            return log
        from ..learners.older_formats.unnumbered_corrections import with_numbers

        rows_of = cache(partial(self.rows, catalog, history, log_of=lambda _: Corrections()))  # They kept no originals.
        stored = rows_of(number)
        assert stored is not None
        return with_numbers(log, history.numbering()[0].numbered(log), stored.instances, stored.schema.label, rows_of)

    def rows(
        self, catalog: Catalog, history: History, number: int | None, log_of: Callable[[int], Corrections]
    ) -> StoredRows | None:
        """Copy the rows of a version into memory, without its learner. Returns None if it has been deleted.

        `log_of` returns the corrections of a version, which hold its original rows.
        """
        if number is None or (version := history.versions.get(history.successor(number))) is None:
            return None
        copies = self._copies_for(catalog)
        instances = copies.read(version.classifier.base).rows()
        policy = version.classifier.policy and copies.read(version.classifier.policy)
        given = log_of(version.number).given_rows(instances)
        return StoredRows(copies.read(version.classifier.schema), instances, given, policy)

    def _stored_corrections(self, catalog: Catalog, version: Version) -> Corrections:
        if version.corrections is None:
            return self.read(catalog, version).corrections
        return self._copies_for(catalog).read(version.corrections)

    def bans(self, catalog: Catalog, name: str) -> Bans:
        """Return the store's bans, as they apply to a model."""
        erasures = catalog.erasures and self._copies_for(catalog).read(catalog.erasures)
        self._erasures = erasures
        return Bans(name, erasures)

    @retrying
    def current_bans(self, name: str) -> Bans:
        """As `bans`, in a snapshot of its own."""
        with self.reading() as catalog:
            return self.bans(catalog, name)

    @retrying
    def settings(self, section: str) -> dict[str, Any]:
        """Return a copy of one section of the settings that belong to the whole store."""
        self.storage.require()
        with self.reading() as catalog:
            return catalog.settings(section)

    @retrying
    def update_settings(self, section: str, change: Callable[[dict[str, Any]], object]) -> None:
        """Call `change` on a section's dict and commit it, in one transaction. A retry calls `change` again."""
        with self.writing() as catalog:
            settings = catalog.settings(section)
            change(settings)
            catalog.store_settings(section, settings)

    def change(
        self, ref: Ref, act: Act, make: Callable[[Basis], Sequence[Draft]], *, needs: Needs
    ) -> list[tuple[VersionInfo, NewVersion]]:
        """Commit the versions that `make` builds, in one transaction.

        The work is done outside any lock. If another writer changes the model meanwhile, it is done again on the newer
        version, and now under the write lock, so that a slow training is not overtaken for ever.
        """
        if needs == "current":
            self.storage.require()
        self.storage.require_writable()
        made: dict[object, Sequence[Draft]] = {}

        @retrying
        def attempt() -> list[tuple[VersionInfo, NewVersion]]:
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
                if _preconditions(catalog, ref, needs) != state:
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
            return _preconditions(None, ref, needs), Basis()
        with self.reading() as catalog:
            state, bans = _preconditions(catalog, ref, needs), self.bans(catalog, ref.name)
            if needs != "current" and catalog.find(ref.name) is None:
                return state, Basis(
                    protections=catalog.protections(ref.name),
                    bans=bans,
                    retracted=catalog.retracted(ref.name),
                    next_correction=catalog.last_correction(ref.name) + 1,
                )
            history = catalog.history(ref.name)
            try:
                current = self.read_numbered(catalog, history, history.number(Ref(ref.name)))
            except StoreError as error:
                if needs != "protections" or isinstance(error, Interrupted):
                    raise
                current = None  # Training afresh is the way out of a version that no longer loads.
            number = history.number(ref)
            return state, Basis(
                current=current,
                tagged=None if number == history.target() else self.read_numbered(catalog, history, number),
                current_number=history.target(),
                tagged_number=number,
                tag_is_protected=ref.tag in history.protected_tags,
                retracted=history.retracted_uids() if needs == "any" else {},
                next_correction=history.numbering()[1] + 1,
                number=history.last_version + 1,
                next_id=history.next_id,
                protections=history.protections.union(current.recipe.protections) if current else history.protections,
                bans=bans,
            )

    def _commit(
        self, catalog: Catalog, name: str, act: Act, drafts: Sequence[Draft]
    ) -> list[tuple[VersionInfo, NewVersion]]:
        transaction, history, versions = self._begin(catalog), catalog.ensure(name), []
        for draft in drafts:
            message = act.message if draft.message is None else draft.message
            noted = replace(
                act, message=message, source=draft.source, effect=Effect.of(added=draft.new_version.corrections)
            )
            versions.append(transaction.add(history, noted, draft.new_version.trained, draft.pointers))
            if draft.protections is not None:
                history.protect(draft.protections)
        infos = [history.info(version) for version in versions]
        transaction.commit()
        self._last = drafts
        return [(info, draft.new_version) for info, draft in zip(infos, drafts, strict=True)]


def _preconditions(catalog: Catalog | None, ref: Ref, needs: Needs) -> object:
    """Return all that a change builds on. If it differs at the commit, the change must be made again."""
    history = catalog.find(ref.name) if catalog else None
    common = catalog and catalog.erasure_mark, catalog.protections(ref.name) if catalog else Protections()
    if history is None or needs == "protections":
        return common
    targets = history.target(), history.target(ref.tag or CURRENT)
    numbering = history.last_correction, *history.unnumbered_targets()
    return *common, targets, history.last_version, numbering, ref.tag in history.protected_tags
