"""Choosing the label column and each column's kind from the training data."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from ..support.derived import derived
from ..support.errors import InputError, UsageError, suggest
from ..tables.column import Cells
from ..tables.table import BARE, Kind, Table
from ..tables.values import MISSING, NO_NUMBER, are_plain, fold, loosely, number, numbers, quantity, spell, spell_all
from .schema import LABEL_NAMES, Schema, spellings

TEXT_NAMES = ("text", "sentence", "utterance")
MOST_NOMINAL_NUMBERS = 12
FEWEST_ID_ROWS = 50

# A word and then another, or a script that is written without spaces: kana, Han and Thai.
_SEVERAL_WORDS = re.compile(r"[^\W\d_][^\w\s]{0,3}\s+(?:[\d\W]{1,20}\s)?[^\w\s]?[^\W\d_]|[ぁ-ヿ㐀-鿿ｦ-ﾟก-๛]")
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|no|nr|key|code|index)\.?$|^(?:id[\W_]|#$|unnamed: ))|[a-z](?:Id|ID)$")
_MEASURE = re.compile(r"[<>~]? ?[+-]?\d+(?:[.,]\d+)? ?(?:[^\d\s]{1,3})")
_LIST = re.compile(r"\[['\"].*['\"]\]")


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns. It overrides what the file declares and what the cells suggest."""

    label: str | None = None
    text: Sequence[str] = ()
    nominal: Sequence[str] = ()
    numeric: Sequence[str] = ()
    ignore: Sequence[str] = ()
    dates: Mapping[str, str] = field(default_factory=dict)
    """Date columns, each with `day-first`, `month-first`, or "" where the column shows its order."""
    key: str | None = None
    group: str | None = None
    time: str | None = None
    monotone: Mapping[str, str] = field(default_factory=dict)
    clean: Sequence[str] = ()
    """Any of `html`, `quotes`, `contacts` and `none`."""

    @classmethod
    def of(cls, label: object, text: object, nominal: object, numeric: object, ignore: object) -> "Roles":
        """From a caller's arguments, each of which may be one name or several, of any type."""
        return cls(spell(label) or None, spell_all(text), spell_all(nominal), spell_all(numeric), spell_all(ignore))


@dataclass
class Inferred:
    schema: Schema
    ignored: dict[str, str] = field(default_factory=dict)
    """The columns that were left out, each with the reason."""
    undecided: list[str] = field(default_factory=list)
    """Columns of few whole numbers, which nobody declared: they could be nominal or numeric."""
    warnings: list[str] = field(default_factory=list)


def label_among(names: Collection[str], roles: Roles, declared: str | None = None) -> str | None:
    """The label column: the user's, else the format's, else one with a usual name, else the last not ignored."""
    if roles.label:
        return next(iter(spellings(roles.label, names)), None)
    inputs = {fold(name.strip()) for name in (*roles.ignore, *roles.text, *roles.numeric)}
    free = [name for name in names if fold(name) not in inputs] or list(names)
    usual = [name for wanted in LABEL_NAMES for name in spellings(wanted, free)]
    return declared or next(iter(usual or free[-1:]), None)


def infer(table: Table, roles: Roles) -> Inferred:
    """Make the schema for a training table. The order of its rows changes nothing."""
    if not table.rows or not table.columns:
        raise InputError(f"{table.source} has no rows to train on.")
    if BARE in table.columns:
        raise InputError(f"{table.source} holds texts with no labels. Give each row a text and a class column.")
    told = _told(table, roles)
    label = label_among(table.columns, roles, table.label)
    assert label is not None
    if told.get(label, "label") not in ("label", "nominal"):
        raise UsageError(
            f"{label!r} is the label column, so --{told[label]} does not apply. Name another: --label COL."
        )
    key, group, time = (_column_named(table, name) for name in (roles.key, roles.group, roles.time))
    schema = Schema({}, label, key=key, group=group, time=time, monotone=dict(roles.monotone))
    result = Inferred(schema, warnings=_label_warnings(table, label, chosen=roles.label is not None))
    ids: dict[str, Kind] = {}
    for name, cells in table.columns.items():
        if name in (label, key, group):
            continue
        if told.get(name) == "ignore":
            result.ignored[name] = "ignored"
            continue
        column = _Column(name, cells)
        stated = cast(Kind | None, told.get(name) or table.kinds.get(name))
        kind = stated or column.kind()
        if not column.values:
            result.warnings.append(f"The column {name!r} is empty throughout.")
            if not stated:
                result.ignored[name] = "empty"
                continue
        result.schema.kinds[name] = kind
        if not stated and kind == "nominal":
            result.warnings += column.doubts(table)
        if not stated and kind != "text" and column.is_id():
            ids[name] = kind
        elif kind == "nominal":
            result.warnings += _twins(name, column.values)
            result.undecided += [name] * (not stated and len(column.numbers or ()) > 2)
    if len(ids) < len(result.schema.kinds):  # Where there is nothing else, they are all that there is to learn from.
        for name in ids:
            result.ignored[name] = f"an id, different in every row; --{result.schema.kinds.pop(name)} keeps it"
    if not result.schema.kinds:
        raise InputError(f"{table.source} has no column to learn from besides the label {label!r}.")
    result.schema = schema.replace(layout=tuple("" if name in result.ignored else name for name in table.columns))
    return result


def _column_named(table: Table, name: str | None) -> str | None:
    if name is None:
        return None
    matches = spellings(name, table.columns)
    if not matches:
        raise UsageError(f"{table.source} has no column {name!r}.{suggest(name, table.columns)}")
    return matches[0]


def _told(table: Table, roles: Roles) -> dict[str, str]:
    """The option that the user gave for each column."""
    told: dict[str, str] = {}
    for option in ("label", "text", "nominal", "numeric", "ignore"):
        for name in [roles.label] * bool(roles.label) if option == "label" else getattr(roles, option):
            matches = spellings(str(name), table.columns)
            if not matches:
                raise UsageError(f"{table.source} has no column {name!r}.{suggest(str(name), table.columns)}")
            earlier = told.setdefault(matches[0], option)
            if earlier != option and (earlier, option) != ("label", "nominal"):
                raise UsageError(f"The column {matches[0]!r} is given to both --{earlier} and --{option}. Choose one.")
    return told


class _Column:
    """What the cells of a column suggest."""

    def __init__(self, name: str, cells: Cells) -> None:
        counts = cells.counts()
        self.name, self.cells = name, cells
        self.filled = len(cells) - sum(counts.pop(value, 0) for value in MISSING)
        self.values = list(counts)

    @derived
    def numbers(self) -> set[float] | None:
        """The distinct numbers, if the column holds nothing else."""
        if len(self.values) > 1000 and number(self.values[0]) is not None and are_plain(self.values):
            in_bulk = numbers(self.values)
            if None not in in_bulk and math.isfinite(sum(plain := cast(list[float], in_bulk))):
                return set(plain)
        found = set()
        for value in self.values:
            if (parsed := quantity(value)) is not None:
                found.add(parsed)
            elif value.lower() not in NO_NUMBER:
                return None
        return found or None

    def kind(self) -> Kind:
        if fold(self.name) in TEXT_NAMES:
            return "text"
        if self.numbers:
            few = len(self.numbers) <= MOST_NOMINAL_NUMBERS and all(map(float.is_integer, self.numbers))
            return "nominal" if few else "numeric"
        if 2 * len(self.values) > self.filled:
            wordy = sum(map(bool, map(_SEVERAL_WORDS.search, self.values)))
            return "text" if 3 * wordy >= len(self.values) > 1 else "nominal"
        sentences = sum(value.count(" ") >= 3 for value in self.values)  # Requests that recur are still text.
        return "text" if sentences > max(len(self.values) / 2, FEWEST_ID_ROWS) else "nominal"

    def is_id(self) -> bool:
        """A code, or a running number. Whole numbers with wide gaps are measurements, unless the name says not."""
        rows = len(self.cells)
        if rows < FEWEST_ID_ROWS or len(self.values) < rows:
            return False
        if not self.numbers:
            return 2 * sum(map(bool, map(_MEASURE.fullmatch, self.values))) < rows
        running = max(self.numbers) - min(self.numbers) < 1.5 * rows
        return all(map(float.is_integer, self.numbers)) and (running or bool(_ID_NAME.search(self.name)))

    def doubts(self, table: Table) -> list[str]:
        """A warning where a few cells, or a unit, keep a column from being numeric. Among fractions, an error."""
        if self.numbers or len(self.values) <= MOST_NOMINAL_NUMBERS:
            return []
        others = [value for value in self.values if number(value) is None and value.lower() not in NO_NUMBER]
        few = 5 * len(others) <= len(self.values)
        if not others or not (few or all(map(_MEASURE.fullmatch, others))):
            return []
        fault = f"{table.where(self.cells.first(min(others)))} has {min(others)!r} in the column {self.name!r}"
        fractions = sum(not (quantity(value) or 0.0).is_integer() for value in self.values)
        if 10 * len(others) <= fractions:
            raise InputError(f"{fault}, among numbers. Write a number, leave it empty, or pass --nominal {self.name}.")
        return [f"{fault}, so that column is not read as numeric. Correct it, or confirm with --nominal {self.name}."]


def _twins(name: str, values: Iterable[str]) -> list[str]:
    """A warning where values differ only in case or in how a number is written."""
    alike: dict[str, list[str]] = {}
    for value in values:
        alike.setdefault(loosely(value), []).append(value)
    groups = [sorted(group) for group in alike.values() if len(group) > 1]
    if not groups:
        return []
    return [f"The column {name!r} holds {' and '.join(map(repr, min(groups)[:3]))}, which stay different values."]


def _label_warnings(table: Table, label: str, *, chosen: bool) -> list[str]:
    """Refuse cells that list several labels, unless the user named the column, and warn of odd classes."""
    column = _Column(label, table.columns[label])
    classes = set(column.values)
    for value in () if chosen else sorted(classes):
        parts = {part.strip(" '\"[]") for part in re.split("[,;|]", value)}
        if len(parts) > 1 and (parts <= classes or _LIST.fullmatch(value)):
            raise InputError(
                f"{table.where(column.cells.first(value))} has several labels, {value!r}, but kb gives one label a "
                f"row. Keep one, or pass --label {label} to make each combination a class."
            )
    warnings = _twins(label, column.values)
    if not chosen and len(classes) > MOST_NOMINAL_NUMBERS and column.kind() != "nominal":
        warnings.append(
            f"The label column {label!r} holds {'numbers' if column.numbers else 'text'}, and each of its "
            f"{len(classes):,} values is a class. If another column is the label, name it with --label."
        )
    return warnings
