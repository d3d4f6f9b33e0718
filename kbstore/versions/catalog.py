"""The root of a store: its format number, its models, its erasures and its settings."""

import copy
from typing import Any

from BTrees.OOBTree import OOBTree

from ..learners.corrections.bans import Erasures
from ..learners.support.errors import NotFoundError, StoreError, suggest
from ..learners.support.object_graph import relinked
from ..learners.support.store_format import FORMAT, READABLE_FORMATS
from ..learners.training.recipe import Protections
from .history import History, Version
from .refs import Ref


class Catalog:
    """The models of a store, as one connection sees them."""

    def __init__(self, connection: Any, location: str) -> None:
        self.connection, self.location = connection, location
        root = connection.root_outline()  # A newer or foreign root may name classes that cannot be loaded.
        if root and "kb_format" not in root:
            raise StoreError(f"{location} is a ZODB database of another application, not a kb store.")
        if (found := root.get("kb_format", FORMAT)) not in READABLE_FORMATS:
            raise StoreError(f"{location} has the store format {found}, and this kb reads format {FORMAT}. Upgrade kb.")
        self._root = connection.root()

    def histories(self) -> list[History]:
        """Return the models that have a version. A deleted model keeps its history, so that no number is used twice."""
        return [history for history in self._root.get("models", {}).values() if history.pointers]

    def names(self) -> list[str]:
        """Return the name of every model, even a deleted one."""
        return list(self._root.get("models", ()))

    def find(self, name: str) -> History | None:
        """Return the history of a model, or None if it has no version."""
        history = self._even_if_deleted(name)
        return history if history is not None and history.pointers else None

    def protections(self, name: str) -> Protections:
        """Return a model's ignored columns and redaction, even if an erasure has left it no version."""
        history = self._even_if_deleted(name)
        return Protections() if history is None else history.protections

    def last_correction(self, name: str) -> int:
        """Return the highest number that a correction of a model has had, even if the model was deleted."""
        history = self._even_if_deleted(name)
        return 0 if history is None else history.last_correction

    def retracted(self, name: str) -> dict[int, int]:
        """Return `History.retracted_uids` of a model, even if it was deleted."""
        history = self._even_if_deleted(name)
        return {} if history is None else history.retracted_uids()

    def _even_if_deleted(self, name: str) -> History | None:
        history: History | None = self._root.get("models", {}).get(name)
        return history

    def history(self, name: str) -> History:
        """Return the history of a model. Raises `NotFoundError` if it has no version."""
        if (history := self.find(name)) is None:
            known = suggest(name, [each.name for each in self.histories()]) or " It is empty."
            raise NotFoundError(f"{self.location} has no model {name!r}.{known}")
        return history

    def resolve(self, ref: Ref) -> tuple[History, Version]:
        """Return the version that `ref` names, with its history. Raises `NotFoundError` if there is none."""
        history = self.history(ref.name)
        return history, history.resolve(ref)

    def ensure(self, name: str) -> History:
        """Return the history of a model, which is made if need be."""
        history: History = self._root.setdefault("models", OOBTree()).setdefault(name, History(name))
        return history

    def raise_format(self) -> None:
        """Mark the store as of this format, before a commit: an older kb must refuse what this one writes."""
        if self._root.get("kb_format", 0) < FORMAT:
            self._root["kb_format"] = FORMAT

    @property
    def erasures(self) -> Erasures | None:
        """What was erased from the store, if anything."""
        erasures: Erasures | None = self._root.get("erasures")
        return erasures

    @property
    def erasure_mark(self) -> object:
        """A value that changes with every erasure."""
        return None if self.erasures is None else self.erasures._p_oid

    def record_erasures(self, erasures: Erasures) -> None:
        """Replace the erasures. Every history is marked as changed, so a concurrent write conflicts and is retried."""
        self._root["erasures"] = erasures.replace()
        for changed in (self._root.setdefault("models", OOBTree()), *self.histories()):
            changed._p_activate()
            changed._p_changed = True

    def settings(self, section: str) -> dict[str, Any]:
        """Return a copy of one section of the store's settings."""
        settings: dict[str, Any] = self._root.get("settings", {}).get(section, {})
        return copy.deepcopy(settings)

    def store_settings(self, section: str, settings: dict[str, Any]) -> None:
        """Replace one section of the settings. They must be plain values."""
        if settings != self.settings(section):
            self._root.setdefault("settings", OOBTree())[section] = relinked(settings, lambda _: None)
