"""Working with a damaged store: skipping a model whose history cannot be read, or deleting it."""

import logging
from collections.abc import Callable
from typing import TypeVar

from ..storages import Damage
from ..storages.connections import translated
from .catalog import Catalog
from .history import History

T = TypeVar("T")


def of_sound_models(catalog: Catalog, read: Callable[[History], T]) -> list[T]:
    """Return what `read` gives for each model. Where it meets damage, the model is left out with a warning."""
    found = []
    for name in catalog.names():
        try:
            with translated(catalog.location):
                if (history := catalog.find(name)) is not None:
                    found.append(read(history))
        except Damage:
            logging.getLogger("kbstore").warning("The model %r is damaged, and is left out. Run `kb check`.", name)
    return found


def has_damaged_history(catalog: Catalog, name: str) -> bool:
    """Whether the list of a model's versions, or of its moves, cannot be read to its end."""
    try:
        with translated(catalog.location):
            if name in catalog.names():
                history = catalog.connection.root()["models"][name]
                for tree in (history.versions, history.moves):
                    tree._check()
    except Damage:
        return True
    return False


def discard(catalog: Catalog, name: str) -> None:
    """Remove a model without reading its history. Its versions will be numbered from 1 again."""
    del catalog.connection.root()["models"][name]
