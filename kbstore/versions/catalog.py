"""The root of a store: its format number and its models."""

from typing import Any

from BTrees.OOBTree import OOBTree

from ..learners.support.errors import NotFoundError, StoreError, suggest
from ..learners.support.store_format import FORMAT, READABLE_FORMATS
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
        """The models that have a version. A deleted model keeps its history, so that no number is used twice."""
        return [history for history in self._root.get("models", {}).values() if history.pointers]

    def names(self) -> list[str]:
        """Of every model, even a deleted one."""
        return list(self._root.get("models", ()))

    def find(self, name: str) -> History | None:
        history: History | None = self._root.get("models", {}).get(name)
        return history if history is not None and history.pointers else None

    def history(self, name: str) -> History:
        if (history := self.find(name)) is None:
            known = suggest(name, [each.name for each in self.histories()]) or " It is empty."
            raise NotFoundError(f"{self.location} has no model {name!r}.{known}")
        return history

    def resolve(self, ref: Ref) -> tuple[History, Version]:
        history = self.history(ref.name)
        return history, history.resolve(ref)

    def ensure(self, name: str) -> History:
        if not self._root:
            self._root["models"] = OOBTree()
        if self._root.get("kb_format") != FORMAT:  # An older kb must refuse what this one is about to write.
            self._root["kb_format"] = FORMAT
        history: History = self._root["models"].setdefault(name, History(name))
        return history
