"""What the user says about the columns, and which columns of a table that means."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..support.errors import UsageError, suggest
from ..support.options import option
from ..tables.dates import ANY_ORDER, DATE_ORDERS
from ..tables.table import Table
from ..tables.values import fold, spell, spell_all
from .column_names import LABEL_NAMES, spellings

DIRECTIONS = ("up", "down")
_COMPATIBLE = [{"label", "nominal"}, {"key", "group"}, {"key", "nominal"}, {"group", "nominal"}]


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns. It overrides what the file declares and what the cells suggest."""

    label: str | None = None
    text: Sequence[str] = ()
    nominal: Sequence[str] = ()
    numeric: Sequence[str] = ()
    ignore: Sequence[str] = ()
    dates: Mapping[str, str] = field(default_factory=dict)
    """Date columns, each with `day-first`, `month-first`, `year-first`, or "" where the column shows its order."""
    key: str | None = None
    group: str | None = None
    time: str | None = None
    monotone: Mapping[str, str] = field(default_factory=dict)
    clean: Sequence[str] = ()
    """Any of `html`, `quotes`, `contacts` and `none`."""
    use: Sequence[str] = ()
    """Columns that are inputs even if they look like ids."""
    settled: Mapping[str, str] = field(default_factory=dict)
    """`Schema.settled` of the version before. It holds unless the user says otherwise or the cells no longer fit."""

    @classmethod
    def of(cls, label: object, text: object, nominal: object, numeric: object, ignore: object) -> "Roles":
        """Make roles from a caller's arguments, each of which may be one name or several, of any type."""
        return cls(spell(label) or None, spell_all(text), spell_all(nominal), spell_all(numeric), spell_all(ignore))

    def mentions(self) -> Iterator[tuple[str, str]]:
        """Yield each option that names a column, with that name."""
        for role in ("label", "key", "group", "time"):
            if name := getattr(self, role):
                yield role, name
        several = {"text": self.text, "nominal": self.nominal, "numeric": self.numeric, "date": self.dates}
        for role, names in {**several, "ignore": self.ignore, "monotone": self.monotone}.items():
            yield from ((role, name) for name in names)

    def resolved(self, table: Table) -> "Roles":
        """Return these roles with each column named as `table` spells it.

        Raises `UsageError` for a column that the table lacks, a bad value, or options that contradict each other.
        """

        def named(name: str) -> str:
            if not (matches := spellings(str(name), table.columns)):
                raise UsageError(f"{table.source} has no column {name!r}.{suggest(str(name), table.columns)}")
            return matches[0]

        label, key, group, time = (named(n) if n else None for n in (self.label, self.key, self.group, self.time))
        text, nominal, numeric, ignore = (
            list(map(named, names)) for names in (self.text, self.nominal, self.numeric, self.ignore)
        )
        dates = {named(name): order for name, order in self.dates.items()}
        monotone = {named(name): direction for name, direction in self.monotone.items()}
        use = [match for name in self.use for match in spellings(name, table.columns)]
        loose = {fold(name): kind for name, kind in self.settled.items()}
        settled = {name: kind for name in table.columns if (kind := self.settled.get(name) or loose.get(fold(name)))}
        roles = Roles(
            label, text, nominal, numeric, ignore, dates, key, group, time, monotone, self.clean, use, settled
        )
        roles._check()
        return roles

    def _check(self) -> None:
        for role, given, allowed in ("date", self.dates, DATE_ORDERS), ("monotone", self.monotone, DIRECTIONS):
            for name, value in given.items():
                if value not in allowed and (role, value) != ("date", ANY_ORDER):
                    raise UsageError(f"{option(role)} takes {' or '.join(allowed)} for {name!r}, not {value!r}.")
        earlier: dict[str, list[str]] = {}
        for role, name in self.mentions():
            for other in earlier.setdefault(name, []):
                if not _go_together(other, role):
                    raise UsageError(
                        f"The column {name!r} is given to both {option(other)} and {option(role)}. Choose one."
                    )
            earlier[name].append(role)


def _go_together(first: str, second: str) -> bool:
    """Whether one column may be given to both options, of which `first` comes first in `Roles.mentions`."""
    if first == second or {first, second} in _COMPATIBLE:
        return True
    if first in ("key", "group", "time"):
        return second in ("time", "numeric", "date", "ignore", "monotone")
    return first in ("numeric", "date") and second == "monotone"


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
