"""The vocabulary of a trained model: its classes, nominal values, numeric thresholds and tokens, each with a number.

Everything is numbered in the order of its name, so a tie that is broken by number is broken by name.
"""

import math
import sys
from bisect import bisect_right
from decimal import ROUND_FLOOR, Decimal
from typing import NamedTuple

import numpy as np

from ..columns.date_parts import PARTS, part_name
from ..columns.labels import respell_labels
from ..columns.schema import FORMS, Schema
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.stored import Stored, expect, expect_array
from ..tables.column import Cells, NumberCells
from ..tables.dates import DAY, HOUR, MINUTE, clock_seconds_of, seconds_of, spell_date, spell_time
from ..tables.durations import spell_duration
from ..tables.reading_settings import ReadingSettings, are_reading_settings
from ..tables.table import Table
from ..tables.typed import read_numbers
from ..tables.values import MISSING, loosely, quantity, spell
from ..tables.words import without_marks

ABSENT, UNSEEN = -1, -2
"""The codes of a missing nominal value, and of one that training did not hold."""

MOST_THRESHOLDS = 16


class Feature(NamedTuple):
    """The name of a binary feature or of a weight, in the user's terms.

    It tests nothing itself: `phrasing.feature_statement` gives the `Condition` that tests a binary feature.
    """

    column: str
    relation: str
    value: str

    def phrase(self) -> str:
        """Return the name for a person: `age >= 30`, `text has light`."""
        return " ".join(self).rstrip()


class Coder(dict[str, int]):
    """The code of each value of a nominal column. `Sunny` finds `sunny`, unless several values match."""

    def __init__(self, values: list[str]) -> None:
        super().__init__({value: code for code, value in enumerate(values)} | dict.fromkeys(MISSING, ABSENT))
        self.spelled = values

    def __missing__(self, value: str) -> int:
        return self.loose.get(loosely(value), UNSEEN)

    def as_trained(self, value: str) -> str:
        """Return the spelling that training had for a value, or the value itself if there was none."""
        return self.spelled[code] if (code := self[value]) >= 0 else value

    @derived
    def loose(self) -> dict[str, int]:
        """The code for each value's loose spelling; UNSEEN where two values share one."""
        codes: dict[str, int] = {}
        for code, key in enumerate(map(loosely, self.spelled)):
            codes[key] = UNSEEN if key in codes else code
        return codes


class TokenCoder(dict[str, int]):
    """The number of each token of one column, or `UNSEEN`.

    With `words`, an unknown one finds the trained word that differs only by accents, unless several do.
    """

    def __init__(self, tokens: list[str], first: int, *, words: bool) -> None:
        super().__init__(zip(tokens, range(first, first + len(tokens)), strict=True))
        self._words = words

    def __missing__(self, token: str) -> int:
        return self._unmarked.get(without_marks(token), UNSEEN) if self._words else UNSEEN

    @derived
    def _unmarked(self) -> dict[str, int]:
        numbers: dict[str, int] = {}
        for token, number in self.items():
            unmarked = without_marks(token)
            numbers[unmarked] = UNSEEN if unmarked in numbers else number
        return numbers


class Features(Stored):
    """Binary features are numbered in this order: nominal values, then each numeric column's bits, then tokens.

    A numeric column has a bit `x >= t` for each of its thresholds, and then one for `is missing`. A date or a time is
    a numeric column of seconds, and each of a date's parts is one more nominal or numeric column.
    """

    durations: tuple[str, ...] = ()
    """The numeric columns that hold durations, as seconds."""

    def __init__(self, schema: Schema, table: Table) -> None:
        if durations := tuple(name for name in schema.named("numeric") if schema.columns[name].durations):
            self.durations = durations
        self.reading_settings = schema.reading_settings
        counts = schema.class_counts(table.columns[schema.label])
        self.classes = sorted(counts, key=lambda label: (-counts[label], label))
        """The labels in the order of the tie rule: of equal scores, the first wins."""
        self.class_counts: Ints = np.array([counts[label] for label in self.classes], np.int64)
        self.dates = {name: kind for name, kind in schema.kinds.items() if kind in ("date", "time")}
        """The kind of each column that holds dates or times. It is a numeric column, unless only its parts count."""
        self.parts = {
            part_name(name, part): (name, part) for name in self.dates for part in schema.columns[name].date_parts
        }
        """For each column that is derived from a date: the date's column, and which part it is."""
        nominal_parts = [name for name, (_, part) in self.parts.items() if PARTS[part].names]
        self.nominal = sorted([*schema.named("nominal"), *nominal_parts])
        trends = [name for name in self.dates if schema.columns[name].trend is not False]
        self.numeric = sorted([*schema.named("numeric"), *trends, *self.parts.keys() - nominal_parts])
        self.texts = schema.named("text")
        self.sets = schema.named("set") + [name + FORMS for name in schema.analysed]
        table = self.expanded(table)
        self.values = [sorted(table.columns[name].occurring - MISSING) for name in self.nominal]
        self.tokens = [_tokens(table.columns[name]) for name in self.sets]
        """For each of `sets`, the tokens that occur in it."""
        self.thresholds: list[list[float]] = []
        self.medians: list[float] = []
        self.ranges: list[float] = []
        """Like the medians, these are of the finite numbers."""
        for name in self.numeric:
            numbers = read_numbers(table, name)
            known = np.sort(numbers[~np.isnan(numbers)])
            finite = known[np.isfinite(known)]
            finite = finite if len(finite) else np.zeros(1)
            self.medians.append(float(finite[len(finite) // 2]))
            self.ranges.append(min(float(finite[-1]) - float(finite[0]), sys.float_info.max))
            limits = _limits(self.medians[-1], self.ranges[-1])
            self.thresholds.append(_thresholds(known.clip(*limits) if len(known) else finite))

    @derived
    def reading(self) -> ReadingSettings:
        """The rules by which cells and words are read."""
        return ReadingSettings(**self.reading_settings)

    def validate(self) -> None:
        expect(are_reading_settings(self.reading_settings), "the reading settings")
        expect_array(self.class_counts, np.int64, (len(self.classes),), "the class counts", within=(0, 2**62))
        expect(self.classes and len(self.values) == len(self.nominal), "classes, and values for each nominal column")
        expect(len(self.tokens) == len(self.sets), "tokens for each set column")
        for names in (self.classes, *self.values, *self.tokens):
            expect(all(type(name) is str for name in names) and len(set(names)) == len(names), "distinct names")
        for each in (self.thresholds, self.medians, self.ranges):
            expect(len(each) == len(self.numeric), "thresholds, a median and a range for each numeric column")
        for cuts in self.thresholds:
            expect(len(cuts) <= MOST_THRESHOLDS and list(cuts) == sorted(cuts), "a few thresholds, in order")
        expect(all(name in self.dates and part in PARTS for name, part in self.parts.values()), "parts of dates")
        expect(all(name in self.numeric for name in self.durations), "durations among the numeric columns")

    def expanded(self, table: Table) -> Table:
        """Return an aligned table with its dates and times as seconds, and a column for each of `parts`."""
        columns = dict(table.columns)
        dates = {date for date, _ in self.parts.values()}
        clocks = {name: clock_seconds_of(columns[name].values)[columns[name].codes] for name in dates}
        for name, kind in self.dates.items():
            columns[name] = NumberCells(seconds_of(columns[name].values, kind)[columns[name].codes])
        for name, (date, part) in self.parts.items():
            columns[name] = PARTS[part].column(clocks[date])
        return table.having(columns)

    def with_parts(self, record: dict[str, str]) -> dict[str, str]:
        """Return an aligned record with a cell for each of `parts`."""
        if not self.parts:
            return record
        parts = self.parts.items()
        return record | {name: PARTS[part].column(clock_seconds_of([record[date]]))[0] for name, (date, part) in parts}

    @derived
    def in_seconds(self) -> set[str]:
        """The columns of dates, times and durations, whose round numbers are whole days, hours and minutes."""
        return {*self.dates, *self.durations}

    @derived
    def limits(self) -> Floats:
        """For each numeric column, the two numbers beyond all training values that stand in for -inf and inf."""
        return np.array(list(map(_limits, self.medians, self.ranges))).reshape(-1, 2)

    def source(self, name: str) -> str:
        """Return the user's column from which the nominal, numeric, text or set column `name` comes."""
        return self.parts[name][0] if name in self.parts else name.removesuffix(FORMS)

    def spell(self, name: str, value: float, digits: int | None = None) -> str:
        """Return a value or threshold of the numeric column `name` for a person, which may be a date or duration.

        With `digits`, a fraction is rounded to that many significant digits.
        """
        if name in self.dates and math.isfinite(value):
            return spell_date(value) if self.dates[name] == "date" else spell_time(value)
        if digits is not None and value and math.isfinite(value):
            value = round(value, max(digits - 1 - math.floor(math.log10(abs(value))), 0))
        return spell_duration(value) if name in self.durations else spell(value)

    def spell_cell(self, name: str, cell: str) -> str:
        """Return an aligned cell for a person: a duration's `4140` as `1h 9m`, and any other cell as it is."""
        seconds = quantity(cell) if name in self.durations else None
        return cell if seconds is None else spell_duration(seconds)

    def round_between(self, name: str, low: float, high: float) -> float:
        """Return the threshold above `low` and at most `high` that is shortest to write in the column `name`."""
        if not (math.isfinite(low) and math.isfinite(high) and low < high):
            return high
        steps = [Decimal(step) for step in (DAY, HOUR, MINUTE, 1)] if name in self.in_seconds else []
        if name not in self.dates:
            largest = Decimal(max(abs(low), abs(high))).adjusted() + 1
            # A step above the gap has at most one multiple in it, so no larger step could find another.
            first = min(Decimal(high - low).adjusted() + 2, largest) if math.isfinite(high - low) else largest
            steps += [Decimal(1).scaleb(exponent) for exponent in range(first, largest - 18, -1)]
        top = Decimal(repr(float(high)))
        rounded = (float((top / step).to_integral_value(ROUND_FLOOR) * step) + 0.0 for step in steps)
        return next((value for value in rounded if low < value <= high), high)

    def shown(self, feature: Feature) -> Feature:
        """Return a binary feature with its threshold or range spelled for a person."""
        if feature.relation == "in" and feature.column in self.in_seconds:
            low, high = (self.spell(feature.column, float(end)) for end in feature.value[1:-1].split(", "))
            return feature._replace(value=f"[{low}, {high})")
        if feature.relation != ">=":
            return feature
        return feature._replace(value=self.spell(feature.column, float(feature.value)))

    @derived
    def coders(self) -> list[Coder]:
        """A coder for each of `nominal`."""
        return [Coder(values) for values in self.values]

    @derived
    def token_numbers(self) -> list[TokenCoder]:
        """For each of `sets`, the number of each of its tokens among all tokens."""
        firsts = np.cumsum([0, *map(len, self.tokens)]).tolist()
        return [
            TokenCoder(tokens, first, words=self.reading.ignores_accents and name.endswith(FORMS))
            for name, tokens, first in zip(self.sets, self.tokens, firsts, strict=False)
        ]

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
        """How many tokens all the set columns have."""
        return self.count - self.first_token

    def feature(self, bit: int) -> Feature:
        """Return what the binary feature `bit` tests. A threshold is a plain number; `shown` spells it for a person."""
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

    def respell(self, table: Table, label: str | None = None) -> Table:
        """Return an aligned table with each nominal value that is known in another spelling as training wrote it.

        The same is done for the column `label`, where only another file format's spelling of a class counts.
        """
        columns = dict(table.columns)
        for name, coder in zip(self.nominal, self.coders, strict=True):
            if name not in self.parts:
                columns[name] = columns[name].map(coder.as_trained)
        if label is not None:
            columns[label] = respell_labels(columns[label], self.classes)
        return table.having(columns)


def _limits(median: float, span: float) -> tuple[float, float]:
    margin = 2 * span or max(abs(median), 1)
    return max(median - margin, -sys.float_info.max), min(median + margin, sys.float_info.max)


def _thresholds(ordered: Floats) -> list[float]:
    """Return thresholds for sorted numbers: every value but the smallest if there are few, and otherwise quantiles."""
    above = ordered[ordered > ordered[0]]
    cuts = np.unique(above)
    if len(cuts) > MOST_THRESHOLDS:
        # Where the least value fills a quantile (a column of mostly zeros), the cuts go to the rest.
        candidates = above if ordered[len(ordered) // (MOST_THRESHOLDS + 1)] == ordered[0] else ordered
        first = 0 if candidates is above else 1
        cuts = np.unique(
            candidates[np.arange(first, MOST_THRESHOLDS + first) * len(candidates) // (MOST_THRESHOLDS + first)]
        )
    return [float(cut) for cut in cuts]


def _tokens(cells: Cells) -> list[str]:
    tokens, of_value = cells.bags
    used = np.bincount(cells.codes, minlength=len(cells.values)) > 0
    if used.all():
        return sorted(tokens)
    present = np.flatnonzero(np.bincount(of_value.indices[np.repeat(used, of_value.sizes)]))
    return sorted([tokens[token] for token in present.tolist()])
