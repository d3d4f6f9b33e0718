"""What the data is being read for."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..learners.columns.names import LABEL_NAMES, TEXT_NAMES
from ..learners.columns.roles import ORDER_OPTIONS, Roles, label_among
from ..learners.columns.schema import Schema
from ..learners.support.derived import derived
from ..learners.support.errors import InputError
from ..learners.tables.column import Cells
from ..learners.tables.reading_settings import ReadingSettings
from ..learners.tables.table import Table
from ..learners.tables.values import fold, spell


@dataclass(frozen=True)
class ReadRequest:
    """The purpose of a read.

    `schema` is that of the model that will answer the data. If it is None, the data is for training.
    """

    schema: Schema | None
    roles: Roles
    header: bool | None
    keep: Sequence[str] | None = ()
    """Columns that the caller wants as they were written, whether or not the model has them. None is all."""
    to_answer: bool = False
    """Whether each record is to be answered by itself, so that a misnamed one must not stop the others."""
    has_inputs: bool = True
    """False for records that only refer to cases, as outcomes do. No name in them can be a mistyped input."""

    @derived
    def expected_names(self) -> set[str]:
        """The folded names of the columns that the model has, or that the user named in an option."""
        if schema := self.schema:
            return _folded([*schema.kinds, *schema.label_columns, *schema.role_columns.values(), *(self.keep or ())])
        return _folded(name for name, column in self.roles.columns.items() if column.options)

    @derived
    def known_names(self) -> set[str]:
        """The folded names by which a header is recognised: the expected ones, and usual names of labels and texts."""
        return {*self.expected_names, *LABEL_NAMES, *TEXT_NAMES}

    @derived
    def only_input(self) -> str | None:
        """The model's input column, if it has just one. A bare line of text is then a case."""
        return next(iter(self.schema.kinds)) if self.schema and len(self.schema.kinds) == 1 else None

    @property
    def reading(self) -> ReadingSettings:
        """The rules of the version that the data is for, or else those of a new training."""
        return self.schema.reading if self.schema else ReadingSettings()

    def needs(self, name: str) -> bool:
        """Whether the cells of a column matter. Those that do not may hold anything, such as nested JSON."""
        if self.schema:
            return fold(name) in self.known_names
        return fold(name) not in self._ignored_names or fold(name) in self._kept_names

    def unneeded_column(self, values: Callable[[], Iterable[Any]], rows: int) -> Cells:
        """Return a column that the model does not need: blank, or the text of its `values` if all are to be kept."""
        return Cells.filled("", rows) if self.keep is not None else Cells.of(map(_any_text, values()))

    def label(self, names: Collection[str], declared: str | None = None, unused: Collection[str] = ()) -> str | None:
        """Return the label among these columns, of which the file has `declared` one and marks some as `unused`."""
        return self.schema.label if self.schema else label_among(names, self.roles, declared, unused)

    def numeric(self, table: Table) -> list[str]:
        """Return the columns of a table that are numeric, or that training may find to be numeric."""
        if self.schema:
            numeric = _folded([*self.schema.named("numeric"), *self._numeric_time, self.schema.weight or ""])
            return [name for name in table.columns if fold(name) in numeric]
        roles = self.roles
        declared_numeric = _folded(roles.named("numeric"))
        others = [name for role, name in roles.mentions() if role not in ("numeric", "time", "weight", *ORDER_OPTIONS)]
        others += [name for name, kind in table.kinds.items() if kind != "numeric"]
        others += [name for name, column in roles.columns.items() if column.previous not in (None, "", "numeric")]
        excluded = _folded([*others, self.label(table.columns, table.label, table.unused) or ""]) - declared_numeric
        return [name for name in table.columns if fold(name) not in excluded]

    def columns_to_parse(self, table: Table) -> list[str]:
        """Return those of the `numeric` columns whose original text need not be kept."""
        if self.keep is None:
            return []
        return [name for name in self.numeric(table) if fold(name) not in self._kept_names]

    def numeric_columns_to_keep(self, table: Table) -> list[str]:
        """Return those of the `numeric` columns that the caller also wants, by name, as they were written."""
        return [name for name in self.numeric(table) if fold(name) in self._kept_names] if self.keep else []

    @derived
    def _kept_names(self) -> set[str]:
        return _folded([*(self.keep or ()), (self.schema and self.schema.key) or ""])

    @property
    def _numeric_time(self) -> list[str]:
        schema = self.schema
        return [schema.time] if schema and schema.time and schema.time_kind == "numeric" else []

    @derived
    def _ignored_names(self) -> set[str]:
        roles = self.roles
        return _folded(roles.named("ignore")) - _folded(roles.named("key", "group", "time"))


def _any_text(value: object) -> str:
    try:
        return spell(value)
    except InputError:
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)


def _folded(names: Iterable[str]) -> set[str]:
    return {fold(name.strip()) for name in names}
