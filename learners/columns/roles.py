"""What the user says about the columns of the training data, and which columns of a table that refers to."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations

from ..support.errors import UsageError, suggest
from ..support.options import option
from ..tables.table import Table
from ..tables.values import fold
from .column import Column
from .names import LABEL_NAMES, spellings

ORDER_OPTIONS = ("monotone", "bins")
"""The options that need a column to be an input of numbers or dates."""
_ALONGSIDE_AN_ID = ("time", "nominal", "numeric", "date", "ignore", *ORDER_OPTIONS)
_COMPATIBLE = {
    "label": ("nominal",),
    "key": ("group", *_ALONGSIDE_AN_ID),
    "group": _ALONGSIDE_AN_ID,
    "time": ("numeric", "date", "ignore", *ORDER_OPTIONS),
    "weight": ("numeric", *ORDER_OPTIONS),
    "monotone": ("numeric", "date", "bins"),
    "bins": ("numeric", "date"),
}
"""The options that may name the same column. Each pair is listed once, under either of the two."""
_UNNAMED = Column()


@dataclass(frozen=True)
class Roles:
    """The settings of the columns, for reading training data and inferring its schema.

    They override what the file declares and what the cells suggest.
    """

    columns: Mapping[str, Column] = field(default_factory=dict)
    clean: tuple[str, ...] = ()
    """Any of `html`, `quotes`, `contacts` and `none`."""

    def __getitem__(self, name: str) -> Column:
        """Return the settings of a column, which are the defaults if nothing was said about it."""
        return self.columns.get(name, _UNNAMED)

    def named(self, *options: str) -> list[str]:
        """Return the columns that were given to any of these options."""
        return [name for name, column in self.columns.items() if not column.options.keys().isdisjoint(options)]

    def one(self, option_name: str) -> str | None:
        """Return the column of an option that takes only one, such as `key`, if it was given."""
        return next(iter(self.named(option_name)), None)

    @property
    def label(self) -> str | None:
        """The label column, if the user or an earlier training named it."""
        return self.one("label")

    def mentions(self) -> Iterator[tuple[str, str]]:
        """Yield each option that gives a column a role, with the column's name. `use` gives none."""
        for name, column in self.columns.items():
            yield from ((option_name, name) for option_name in column.options if option_name != "use")

    def resolved(self, table: Table) -> "Roles":
        """Return these roles with each column named as `table` spells it.

        Raises `UsageError` for a column that the table lacks, or options that contradict each other.
        """
        read_before = {fold(name): column for name, column in self.columns.items() if column.previous}
        columns = {}
        for name in table.columns:
            before = self[name] if self[name].previous else read_before.get(fold(name), Column())
            columns[name] = Column(previous=before.previous, trend=before.trend)
        for option_name, name in self.mentions():
            matches = spellings(name, table.columns)
            if not matches:
                raise UsageError(f"{table.source} has no column {name!r}.{suggest(name, table.columns)}")
            columns[matches[0]] = columns[matches[0]].with_options({option_name: self[name].options[option_name]})
        for name, column in columns.items():
            _check_compatible(name, column)
        for name in self.named("use"):
            for match in spellings(name, table.columns):
                columns[match] = columns[match].with_options({"use": ""})
        return Roles(columns, self.clean)


def _check_compatible(name: str, column: Column) -> None:
    for first, second in combinations(column.options, 2):
        if second not in _COMPATIBLE.get(first, ()) and first not in _COMPATIBLE.get(second, ()):
            raise UsageError(f"The column {name!r} is given to both {option(first)} and {option(second)}. Choose one.")


def label_among(
    names: Collection[str], roles: Roles, declared: str | None = None, unused: Collection[str] = ()
) -> str | None:
    """Return the label column: the user's, else the `declared` one, else one with a usual name, else the last.

    A column that has another role, or that the file marks as `unused`, is passed over.
    """
    if roles.label:
        return next(iter(spellings(roles.label, names)), None)
    taken = {fold(name.strip()) for role, name in roles.mentions() if role != "nominal"}
    free = [name for name in names if fold(name) not in taken and name not in unused] or list(names)
    usual = [name for wanted in LABEL_NAMES for name in spellings(wanted, free)]
    return declared or next(iter(usual or free[-1:]), None)
