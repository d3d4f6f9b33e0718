"""The store's protocol: read a version out, or commit a change without losing anyone else's."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from ..learners.answering.classifier import Classifier
from ..learners.support.object_graph import without_gc
from ..learners.training.training import Outcome
from ..results import Change, VersionInfo
from ..storages import Interrupted, retrying, storage_at
from .catalog import Catalog
from .detached import Copies
from .history import History
from .refs import Ref


class Loaded(NamedTuple):
    """A version in memory. `stamp` is the storage's, from no later than the reading."""

    info: VersionInfo
    ref: str
    classifier: Classifier
    stamp: object


class Database:
    def __init__(self, location: str) -> None:
        self.storage, self.copies = storage_at(location), Copies()
        self._last: Classifier | None = None  # Keeps the copies of the last change alive for the next one.

    @contextmanager
    def reading(self) -> Iterator[Catalog]:
        with self.storage.reading() as connection:
            yield Catalog(connection, self.storage.location)

    @contextmanager
    def writing(self) -> Iterator[Catalog]:
        """Change an existing store in one transaction."""
        self.storage.require()
        with self.storage.turn(), self.storage.writing() as connection:
            yield Catalog(connection, self.storage.location)
            connection.transaction_manager.commit()

    @retrying
    def load(self, ref: Ref) -> Loaded:
        self.storage.require()
        stamp = self.storage.stamp()
        with self.reading() as catalog:
            history, version = catalog.resolve(ref)
            info = history.info(version)
            return Loaded(info, info.model, self.copies.read(version.classifier), stamp)

    def change(self, name: str, action: str, message: str, make: Callable[[Any], Outcome], *, needs: str) -> Change:
        """Commit the classifier that `make` builds from the current one, as the name's next version.

        `needs` says what `make` wants: the `current` classifier, that or None (`any`), or `nothing`.
        The work is done outside any lock. If another writer commits meanwhile, it is done again on the newer version,
        and now within the writers' turn, so that a slow training is not overtaken for ever.
        """
        if needs == "current":
            self.storage.require()
        self.storage.require_writable()
        made: dict[object, Outcome] = {}

        @retrying
        def attempt() -> Change:
            with ExitStack() as stack:
                if holding := bool(made):
                    stack.enter_context(self.storage.turn())
                state, base = self._current(name, needs)
                if state not in made:
                    if holding:
                        logging.getLogger("kbstore.progress").info("%s changed meanwhile. Starting again.", name)
                    made.clear()
                    made[state] = make(base)
                if not holding:
                    stack.enter_context(self.storage.turn())
                catalog = Catalog(stack.enter_context(self.storage.writing()), self.storage.location)
                history = catalog.ensure(name)
                if needs != "nothing" and _state(history) != state:
                    raise Interrupted(f"Other writers kept changing {name}. Nothing was stored; try again.")
                return self._commit(catalog, history, action, message, made[state])

        return attempt()

    def close(self) -> None:
        self._last = None
        self.storage.close()

    def _current(self, name: str, needs: str) -> tuple[object, Classifier | None]:
        if needs != "current" and (not self.storage.exists() or needs == "nothing"):
            return None, None
        with self.reading() as catalog:
            if needs == "any" and catalog.find(name) is None:
                return None, None
            history, version = catalog.resolve(Ref(name))
            current = self.copies.read(version.classifier)
            if current.base.next_id < history.next_id:
                current = current.replace(base=current.base.replace(next_id=history.next_id))
            return _state(history), current

    @without_gc()
    def _commit(self, catalog: Catalog, history: History, action: str, message: str, outcome: Outcome) -> Change:
        classifier = outcome.classifier
        version = history.add(action, message, classifier)
        version.classifier, pairs = self.copies.write(classifier, catalog.connection)
        info = history.info(version)
        catalog.connection.transaction_manager.commit()
        self.copies.committed(pairs)
        self._last = classifier
        schema = classifier.schema
        columns: dict[str, str] = dict(schema.kinds)
        return Change(**vars(info), label=schema.label, columns=columns, warnings=outcome.warnings, **outcome.facts)


def _state(history: History) -> object:
    """What a change builds on. None for a model with no version."""
    return (history.target(), history.next_id) if history.pointers else None
