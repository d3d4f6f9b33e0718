"""A model's lazy handle on the application's database, and on the names in it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..learners.columns.roles import Roles
from ..learners.support.derived import derived
from ..learners.support.errors import UsageError
from ..learners.support.options import option
from ..learners.tables.table import Table

if TYPE_CHECKING:
    from .application import Application, NameCache
    from .interface_file import InterfaceFile
    from .name_index import NameIndex


class Lookups:
    """The application's database, at `url` or else `KB_DATABASE`. Nothing connects until it is needed.

    Threads may share it, it works after a fork, and it pickles as its URL alone.
    """

    def __init__(self, url: str | os.PathLike[str] | None) -> None:
        self._url = os.fspath(url or os.environ.get("KB_DATABASE", "")) or None
        self._folder = Path.cwd() if self._url else Path()

    def __getstate__(self) -> dict[str, Any]:
        return {"_url": self._url, "_folder": self._folder}

    @derived
    def application(self) -> "Application":
        """Raises `UsageError` if no database was named."""
        if self._url is None:
            raise UsageError(
                f"The interface needs the application's database. Give {option('database', 'URL')}, or set KB_DATABASE."
            )
        from .application import Application

        return Application(self._url, self._folder)

    @derived
    def _entities(self) -> "NameCache":
        from .application import NameCache

        return NameCache(self.application)

    def names(self, interface: str | None) -> "NameIndex | None":
        """The names of an interface's entities as the database has them now, or None if it has no entities."""
        if interface is None:
            return None
        from .interface_file import parse_interface

        queries = parse_interface(interface).entities
        return self._entities.names(queries) if queries else None

    def recent_names(self, interface: "InterfaceFile") -> "NameIndex | None":
        """Names that may be a moment old, if reading them again might take long. Otherwise None."""
        return self._entities.recent_names(interface.entities) if interface.entities else None

    def check(self, interface: str | None, table: Table, roles: Roles) -> "NameIndex | None":
        """Return `names`. Raises `InputError` if the interface does not fit the training data or the database."""
        if interface is None:
            return None
        from .interface_file import check_classes, check_commands

        check_classes(interface, table, roles)
        names = self.names(interface)
        if self._url:
            check_commands(interface, self.application)
        return names
