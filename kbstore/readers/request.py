"""What the data is being read for."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..learners.encoding.column_names import LABEL_NAMES, TEXT_NAMES
from ..learners.encoding.roles import Roles, label_among
from ..learners.encoding.schema import Schema
from ..learners.support.derived import derived
from ..learners.support.errors import InputError
from ..learners.tables.column import Cells
from ..learners.tables.reading_settings import ReadingSettings
from ..learners.tables.table import Table
from ..learners.tables.values import fold, spell


@dataclass(frozen=True)
class ReadRequest:
    """`schema` is that of the model that the data is for. With none, it is for training, as `roles` say."""

    schema: Schema | None
    roles: Roles
    header: bool | None
    keep: Sequence[str] | None = ()
    """Columns that the caller wants as they were written, whether or not the model has them. None is all."""

    @derived
    def named(self) -> set[str]:
        """The folded names of the columns that the model has, or that the user spoke of."""
        if self.schema:
            return _folded([*self.schema.kinds, self.schema.label, *self.schema.carried.values(), *(self.keep or ())])
        return _folded([*(name for _, name in self.roles.mentions()), *self.roles.use])

    @derived
    def familiar(self) -> set[str]:
        """The folded names that mark a row as a header."""
        return {*self.named, *LABEL_NAMES, *TEXT_NAMES}

    @derived
    def sole(self) -> str | None:
        """The model's input column, if it has just one: then a bare line of text is a case."""
        return next(iter(self.schema.kinds)) if self.schema and len(self.schema.kinds) == 1 else None

    @property
    def reading(self) -> ReadingSettings:
        """The rules of the version that the data is for, or else those of a new training."""
        return self.schema.reading if self.schema else ReadingSettings()

    def needs(self, name: str) -> bool:
        """Whether the cells of a column matter. Those that do not may hold anything, such as nested JSON."""
        return fold(name) in self.familiar if self.schema else fold(name) not in self._unneeded

    def unneeded(self, values: Callable[[], Iterable[Any]], rows: int) -> Cells:
        """Return a column that the model does not need: blank, or the text of its `values` if all are to be kept."""
        return Cells.filled("", rows) if self.keep is not None else Cells.of(map(_any_text, values()))

    def label(self, names: Collection[str], declared: str | None = None, unused: Collection[str] = ()) -> str | None:
        """Return the label among these columns, of which the file has `declared` one and marks some as `unused`."""
        return self.schema.label if self.schema else label_among(names, self.roles, declared, unused)

    def numeric(self, table: Table) -> list[str]:
        """Return the columns of a table that are numeric, or in training may be, so that their spelling can go."""
        if self.schema:
            numeric = _folded([*self.schema.named("numeric"), *self._numeric_time])
            return [name for name in table.columns if fold(name) in numeric]
        roles = self.roles
        told = _folded(roles.numeric)
        others = [name for role, name in roles.mentions() if role not in ("numeric", "monotone", "time")]
        others += [name for name, kind in (*table.kinds.items(), *roles.settled.items()) if kind != "numeric"]
        excluded = _folded([*others, self.label(table.columns, table.label, table.unused) or ""]) - told
        return [name for name in table.columns if fold(name) not in excluded]

    def as_numbers(self, table: Table) -> list[str]:
        """Return those of the `numeric` columns whose text nobody wants."""
        if self.keep is None:
            return []
        return [name for name in self.numeric(table) if fold(name) not in self._kept]

    def kept_numbers(self, table: Table) -> list[str]:
        """Return those of the `numeric` columns that the caller also wants, by name, as they were written."""
        return [name for name in self.numeric(table) if fold(name) in self._kept] if self.keep else []

    @derived
    def _kept(self) -> set[str]:
        return _folded([*(self.keep or ()), (self.schema and self.schema.key) or ""])

    @property
    def _numeric_time(self) -> list[str]:
        schema = self.schema
        return [schema.time] if schema and schema.time and schema.time_kind == "numeric" else []

    @derived
    def _unneeded(self) -> set[str]:
        roles = self.roles
        return _folded(roles.ignore) - _folded(filter(None, [roles.key, roles.group, roles.time]))


def _any_text(value: object) -> str:
    try:
        return spell(value)
    except InputError:
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)


def _folded(names: Iterable[str]) -> set[str]:
    return {fold(name.strip()) for name in names}
