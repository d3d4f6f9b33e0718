"""The names in the application's database, read again whenever it may have changed."""

import time
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from ..databases.connections import DatabaseError
from ..learners.language.names import NameIndex
from ..learners.tables.values import spell
from .application import Application
from .statements import SqlTemplate

MAX_AGE_SECONDS = 60
"""A view over the clock or over another server changes while the database does not."""
MANY_ROWS, RECENT_SECONDS = 2000, 2
"""Fewer rows are read in about the time that a question takes."""

_Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class _Known:
    queries: dict[str, SqlTemplate]
    version: Hashable
    time: float
    rows: dict[str, _Rows]
    names: NameIndex


class Entities:
    """It holds no lock: threads that find the names stale at the same moment each read them."""

    def __init__(self, application: Application) -> None:
        self._application = application
        self._known: _Known | None = None

    def names(self, queries: dict[str, SqlTemplate]) -> NameIndex:
        # The version is taken first, so that a change made while the names are read shows in the next one.
        known, version, now = self._known, self._application.database.data_version(), time.monotonic()
        if known and (known.queries, known.version) == (queries, version) and now - known.time < MAX_AGE_SECONDS:
            return known.names
        rows = {kind: self._rows(kind, query) for kind, query in queries.items()}
        same = known is not None and known.rows == rows
        index = known.names if known and same else NameIndex({kind: _pairs(each) for kind, each in rows.items()})
        self._known = _Known(queries, version, now, rows, index)
        return index

    def recent_names(self, queries: dict[str, SqlTemplate]) -> NameIndex | None:
        """Names that were read a moment ago, if there are many and a busy server could have them read every time."""
        known = self._known
        if known is None or known.queries != queries or not self._application.database.data_version_covers_server:
            return None
        is_recent = time.monotonic() - known.time < RECENT_SECONDS
        return known.names if is_recent and sum(map(len, known.rows.values())) > MANY_ROWS else None

    def _rows(self, kind: str, query: SqlTemplate) -> _Rows:
        try:
            return self._application.run(query, {}).rows
        except DatabaseError as error:
            raise DatabaseError(f"The names of the entity {kind!r} cannot be looked up. {error}") from None


def _pairs(rows: _Rows) -> Iterator[tuple[str, Hashable]]:
    """A row of one column is a name. In a row of several, the first is the key and the others are its names."""
    for key, *names in rows:
        if key is not None:
            for name in names or [key]:
                yield (name if type(name) is str else spell(name)), key
