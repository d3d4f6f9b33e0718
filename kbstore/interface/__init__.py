"""The language interface: names from the application's database, and sentences to SQL commands.

Every command imports this module, so it imports the rest of the package only for a model that has an interface.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..learners.answering.classifier import Classifier
from ..learners.encoding.inference import Roles
from ..learners.language.analyser import Names
from ..learners.support.derived import derived
from ..learners.support.errors import InputError, UsageError
from ..learners.tables.table import Table
from .asked import Asked

if TYPE_CHECKING:
    from .application import Application
    from .entities import Entities

__all__ = ["Asked", "Lookups", "ask", "read_interface"]


class Lookups:
    """The application's database, at `url` or else `KB_DATABASE`. Nothing connects until it is needed.

    Threads may share it, it works after a fork, and it pickles as its URL alone.
    """

    def __init__(self, url: str | None) -> None:
        self._url = url or os.environ.get("KB_DATABASE") or None
        self._folder = Path.cwd() if self._url else Path()

    def __getstate__(self) -> dict[str, Any]:
        return {"_url": self._url, "_folder": self._folder}

    @derived
    def application(self) -> "Application":
        if self._url is None:
            raise UsageError("The interface needs the application's database. Give --database URL, or set KB_DATABASE.")
        from .application import Application

        return Application(self._url, self._folder)

    @derived
    def _entities(self) -> "Entities":
        from .entities import Entities

        return Entities(self.application)

    def names(self, interface: str | None) -> Names | None:
        """The names of an interface's entities, as the database has them now."""
        if interface is None:
            return None
        from .specification import specification

        queries = specification(interface).entities
        return self._entities.names(queries) if queries else None

    def check(self, interface: str | None, table: Table, roles: Roles) -> Names | None:
        """Validate an interface against the training data and the database, and return its names."""
        if interface is None:
            return None
        from .validation import check_classes, check_commands

        check_classes(interface, table, roles)
        names = self.names(interface)
        if self._url:
            check_commands(interface, self.application)
        return names


def read_interface(path: str | os.PathLike[str]) -> str:
    """The text of an interface file."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"The interface file {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The interface file {path} is not UTF-8. Save it in that encoding.") from None


def ask(classifier: Classifier, model: str, text: str, lookups: Lookups, *, execute: bool) -> Asked:
    """Rank the commands for a sentence, fill the slots of the best, and run it if nothing speaks against that."""
    from .asking import answer

    return answer(classifier, model, text, lookups, execute=execute)
