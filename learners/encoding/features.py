"""The vocabulary of a trained model: its classes, nominal values, numeric thresholds and tokens, each with a number.

Everything is numbered in the order of its name, so a tie that is broken by number is broken by name.
"""

import sys
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.errors import InputError
from ..support.stored import Stored, migration
from ..tables.column import Cells
from ..tables.formatted_numbers import readings
from ..tables.table import Table
from ..tables.values import MISSING, NO_NUMBER, loosely, number, spell
from .schema import FORMS, Schema

ABSENT, UNSEEN = -1, -2
"""The codes of a missing nominal value, and of one that training did not hold."""

MOST_THRESHOLDS = 16


class Feature(NamedTuple):
    """A binary feature in the user's terms. `relation` is `=`, `>=`, `is missing` or `has`."""

    column: str
    relation: str
    value: str

    def phrase(self, holds: bool = True) -> str:
        """The test as a person reads it: `sky = sunny`, `age < 30`, `text lacks light`."""
        opposite = {"=": "!=", ">=": "<", "is missing": "is known", "has": "lacks"}
        return f"{self.column} {self.relation if holds else opposite[self.relation]} {self.value}".rstrip()


class Coder(dict[str, int]):
    """The code of each value of a nominal column. `Sunny` finds `sunny`, unless that would be a guess."""

    def __init__(self, values: list[str]) -> None:
        super().__init__({value: code for code, value in enumerate(values)} | dict.fromkeys(MISSING, ABSENT))
        self.spelled = values

    def __missing__(self, value: str) -> int:
        return self.loose.get(loosely(value), UNSEEN)

    @derived
    def loose(self) -> dict[str, int]:
        codes: dict[str, int] = {}
        for code, key in enumerate(map(loosely, self.spelled)):
            codes[key] = UNSEEN if key in codes else code
        return codes


class Features(Stored):
    """Binary features are numbered through: nominal values, then each numeric column's bits, then tokens.

    A numeric column has a bit `x >= t` for each of its thresholds, and then one for `is missing`.
    """

    def __init__(self, schema: Schema, table: Table) -> None:
        self.format = schema.format
        counts = table.columns[schema.label].counts()
        self.classes = sorted(counts, key=lambda label: (-counts[label], label))
        """The labels in the order of the tie rule: of equal scores, the first wins."""
        self.class_counts: Ints = np.array([counts[label] for label in self.classes], np.int64)
        self.nominal, self.numeric, self.texts = (schema.named(kind) for kind in ("nominal", "numeric", "text"))
        self.sets = schema.named("set") + [name + FORMS for name in schema.analysed]
        self.values = [sorted(table.columns[name].occurring - MISSING) for name in self.nominal]
        self.tokens = [_things(table.columns[name]) for name in self.sets]
        """For each of `sets`, the things that occur in it."""
        self.thresholds: list[list[float]] = []
        self.medians: list[float] = []
        self.ranges: list[float] = []
        for name in self.numeric:
            column = parse_numbers(table, name)
            known = np.sort(column[~np.isnan(column)])
            known = known if len(known) else np.zeros(1)
            self.thresholds.append(_thresholds(known))
            self.medians.append(float(known[len(known) // 2]))
            self.ranges.append(min(float(known[-1]) - float(known[0]), sys.float_info.max))

    @migration(1)
    def _from_format_1(state: Any) -> None:
        state["format"] = 1

    @derived
    def coders(self) -> list[Coder]:
        return [Coder(values) for values in self.values]

    @derived
    def token_numbers(self) -> list[dict[str, int]]:
        """For each of `sets`, the number of each thing among all tokens."""
        firsts = np.cumsum([0, *map(len, self.tokens)]).tolist()
        return [{t: n for n, t in enumerate(tokens, first)} for tokens, first in zip(self.tokens, firsts, strict=False)]

    @derived
    def starts(self) -> Ints:
        """The first binary feature of each column of `nominal + numeric + sets`, and lastly their total."""
        sizes = [*map(len, self.values), *(len(cuts) + 1 for cuts in self.thresholds), *map(len, self.tokens)]
        return np.cumsum([0, *sizes], dtype=np.int32)

    @derived
    def count(self) -> int:
        """How many binary features there are."""
        return int(self.starts[-1])

    @derived
    def first_token(self) -> int:
        """The binary feature of token 0."""
        return int(self.starts[len(self.nominal) + len(self.numeric)])

    @derived
    def token_count(self) -> int:
        return self.count - self.first_token

    def feature(self, bit: int) -> Feature:
        """Name a binary feature."""
        column = bisect_right(self.starts, bit) - 1
        within = bit - int(self.starts[column])
        if column < len(self.nominal):
            return Feature(self.nominal[column], "=", self.values[column][within])
        column -= len(self.nominal)
        if column < len(self.numeric):
            if within == len(self.thresholds[column]):
                return Feature(self.numeric[column], "is missing", "")
            return Feature(self.numeric[column], ">=", spell(self.thresholds[column][within]))
        column -= len(self.numeric)
        return Feature(self.sets[column].removesuffix(FORMS), "has", self.tokens[column][within])

    @derived
    def names(self) -> list[str]:
        """A name for each binary feature, which stays the same in another vocabulary."""
        names = [" ".join(self.feature(bit)) for bit in range(self.first_token)]
        for column, tokens in enumerate(self.tokens):
            names += [f"{column} {token}" for token in tokens]
        return names

    def respell(self, table: Table) -> Table:
        """Write each nominal value that is known in another spelling as training wrote it."""
        columns = dict(table.columns)
        for name, coder in zip(self.nominal, self.coders, strict=True):
            cells = columns[name]
            spelled = [coder.spelled[code] if (code := coder[value]) >= 0 else value for value in cells.values]
            columns[name] = Cells(cells.codes, spelled)
        return table.having(columns)


def parse_number(cell: str, column: str, where: Callable[[], str] = lambda: "The row") -> float:
    """The number in a cell of a numeric column; NaN where it is missing."""
    if (value := number(cell)) is not None:
        return value
    if cell.lower() in NO_NUMBER:
        return np.nan
    ways = sorted({way for way in map(number, readings(cell).values()) if way is not None})
    if len(ways) != 1:
        advice = f"It could be {' or '.join(map(spell, ways))}" if ways else "Write a number, or leave it empty"
        raise InputError(f"{where()} has {cell!r} in the numeric column {column!r}. {advice}.")
    return ways[0]


def parse_numbers(table: Table, column: str) -> Floats:
    cells = table.columns[column]
    parsed = cells.numbers
    if (odd := np.isnan(parsed)).any():
        parsed = parsed.copy()
        for code in np.flatnonzero(odd & (np.bincount(cells.codes, minlength=len(odd)) > 0)).tolist():
            cell = cells.values[code]
            parsed[code] = parse_number(cell, column, lambda: table.where(cells.first(cell)))  # noqa: B023
    return parsed[cells.codes]


def _thresholds(ordered: Floats) -> list[float]:
    """Every value but the least, where there are few; otherwise quantiles."""
    above = ordered[ordered > ordered[0]]
    cuts = np.unique(above)
    if len(cuts) > MOST_THRESHOLDS:
        # Where the least value fills a quantile (a column of mostly zeros), the cuts go to the rest.
        pool = above if ordered[len(ordered) // (MOST_THRESHOLDS + 1)] == ordered[0] else ordered
        first = 0 if pool is above else 1
        cuts = np.unique(pool[np.arange(first, MOST_THRESHOLDS + first) * len(pool) // (MOST_THRESHOLDS + first)])
    return [float(cut) for cut in cuts]


def _things(cells: Cells) -> list[str]:
    things, of_value = cells.bags
    used = np.bincount(cells.codes, minlength=len(cells.values)) > 0
    present = np.flatnonzero(np.bincount(of_value.indices[np.repeat(used, of_value.sizes)]))
    return sorted([things[thing] for thing in present.tolist()])
