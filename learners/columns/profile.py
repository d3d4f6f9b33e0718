"""What the cells of one column look like, whatever their classes."""

from collections import Counter
from collections.abc import Callable
from itertools import filterfalse, islice

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.patterns import lazy_pattern
from ..tables.booleans import MOST_SPELLINGS, boolean_spellings
from ..tables.column import Cells, NumberCells
from ..tables.dates import date_readings, time_reading
from ..tables.durations import duration_seconds, short_form_among
from ..tables.typed import plain_numbers
from ..tables.values import MISSING, NO_NUMBER, fold, number
from .name_hints import NameHints

FEW_NUMBERS = 12
"""A column with at most this many distinct whole numbers may hold category codes."""
FEWEST_ID_ROWS = 50
SAMPLE = 2000
LONG_NUMBER = 10**7
"""Whole numbers of eight digits or more are often codes rather than quantities."""

# A word and then another, or a script that is written without spaces: kana, Han and Thai.
_SEVERAL_WORDS = lazy_pattern(r"[^\W\d_][^\w\s]{0,3}\s+(?:[\d\W]{1,20}\s)?[^\w\s]?[^\W\d_]|[ぁ-ヿ㐀-鿿ｦ-ﾟก-๛]")
MEASURE = lazy_pattern(r"[<>~]? ?[+-]?\d+(?:[.,]\d+)? ?(?:[^\d\s]{1,3})")
"""A number with a unit."""
_ONE_LETTER_UNIT = lazy_pattern(r"[\d.,]+ ?[a-zA-Z]")
_ADDRESS = lazy_pattern(r"[^\s@]+@[^\s@]+\.\w+")
_SERIAL = lazy_pattern(r"(?=\w).*\d{3}.*|[0-9a-f-]{8,}")
_VERSION = lazy_pattern(r"[1-9]\d?\.\d\.\d\d|\d\.\d\d\.\d\d")
_CODED = lazy_pattern(r"\d|\w[/._]\w|\w ?\* ?\w|[A-Z]-[A-Z]{2}")
_NUMBERED_NAME = lazy_pattern(r"[^\W\d_]{3}\W{0,3}(?:#\d|\d{3})")
_HEXADECIMAL = lazy_pattern(r"\b(?![a-f]+\d*\b)[0-9a-f]+\b")
_STEM = lazy_pattern(r"^[^\W\d_]+|[^\W\d_]{2,}")


class Profile:
    """The evidence on one column's kind. Each piece is worked out on first use."""

    def __init__(self, name: str, cells: Cells) -> None:
        self.name, self.cells, self.hints = name, cells, NameHints(name)

    @derived
    def counts(self) -> dict[str, int]:
        """How many rows hold each value that is not missing."""
        return {value: rows for value, rows in self.cells.counts().items() if value not in MISSING}

    @derived
    def filled(self) -> int:
        """How many rows hold a value."""
        if isinstance(self.cells, NumberCells):
            return int(np.count_nonzero(~np.isnan(self.cells.per_row)))
        return sum(self.counts.values())

    @derived
    def distinct(self) -> int:
        """How many values there are. It is slow for fractional numbers, which it converts to text."""
        return len(self.counts) if self.whole_numbers is None else len(self.whole_numbers)

    @derived
    def numbers(self) -> Floats | None:
        """Each row's number or NaN, if the column holds numbers and nothing else."""
        numbers = plain_numbers(self.cells)
        return None if numbers is None or np.isnan(numbers).all() else numbers

    @derived
    def whole_numbers(self) -> Floats | None:
        """The distinct numbers in order, if the column holds whole numbers and nothing else."""
        if self.numbers is None or (self.numbers > np.floor(self.numbers)).any() or np.isinf(self.numbers).any():
            return None
        return np.unique(self.numbers[~np.isnan(self.numbers)])

    @property
    def holds_fractions(self) -> bool:
        """Whether the column holds numbers and nothing else, and not all of them are whole."""
        return self.numbers is not None and self.whole_numbers is None

    @property
    def density(self) -> float:
        """From 0 to 1: how much of their range whole numbers fill. Codes with letters count as 1."""
        return 1.0 if self.whole_numbers is None else self.distinct / (float(np.ptp(self.whole_numbers)) + 1)

    @derived
    def booleans(self) -> tuple[str, str] | None:
        """The spellings of false and true, if the column holds both and nothing else."""
        if self.holds_fractions or self.distinct > MOST_SPELLINGS:
            return None
        return boolean_spellings(self.counts)

    @derived
    def values(self) -> list[str]:
        """The distinct values in order, without those such as `NA` that stand for none."""
        return sorted(value for value in self.counts if value.lower() not in NO_NUMBER)

    @derived
    def sample(self) -> list[str]:
        """Distinct values from all over the column, whatever the order of its rows."""
        return self.values[:: len(self.values) // SAMPLE + 1]

    def share(self, test: Callable[[str], object]) -> float:
        """Return the share of the sampled values that pass a test."""
        return sum(bool(test(value)) for value in self.sample) / max(len(self.sample), 1)

    def holds_dates(self) -> bool:
        """Whether nine values in ten are dates. A number that could be a quantity needs a name that says so."""
        if self.hints.date:
            return self._nearly_all(date_readings)
        if self.numbers is None:
            # Versions such as `1.2.10` begin with too few numbers to be days.
            if self.share(_VERSION.fullmatch) > 0.5 and len({value.split(".")[0] for value in self.sample}) < 10:
                return False
            return self._nearly_all(lambda value: number(value) is None and date_readings(value))
        low, high = np.nanmin(self.numbers), np.nanmax(self.numbers)
        unix_time = self.hints.moment and low >= 1e9
        # Of other numbers with eight or fourteen digits, hardly any is a day of the calendar.
        compact = any(19 * unit <= low and high < 21 * unit for unit in (1e6, 1e12)) and self.distinct > FEW_NUMBERS
        return bool(unix_time or compact) and self._nearly_all(date_readings)

    def holds_times(self) -> bool:
        return self.numbers is None and self._nearly_all(time_reading)

    @derived
    def durations(self) -> str:
        """What `12:30` means, if the column holds durations and nothing else but zeros; otherwise ""."""
        values = [] if self.numbers is not None else [value for value in self.values if value != "0"]
        if all(map(_ONE_LETTER_UNIT.fullmatch, values)):  # `5m` may be five metres.
            return ""
        return short_form_among(values) if all(duration_seconds(value) is not None for value in values) else ""

    @derived
    def ranks(self) -> Ints:
        """Each row's place among the distinct values in order, or -1 if it has none."""
        if self.whole_numbers is not None and self.numbers is not None:
            return np.where(np.isnan(self.numbers), -1, np.searchsorted(self.whole_numbers, self.numbers))
        cells = self.cells.compact()
        return np.where(cells.holds("") | cells.holds("?"), -1, cells.codes.astype(np.int64))

    def holds_prose(self) -> bool:
        """Whether the values are mostly distinct and of several words, or are many sentences that recur."""
        if 2 * self.distinct > self.filled:
            return self.distinct > 1 and 3 * self.share(_SEVERAL_WORDS.search) >= 1
        return sum(value.count(" ") >= 3 for value in self.counts) > max(self.distinct / 2, FEWEST_ID_ROWS)

    def holds_coded_strings(self) -> bool:
        """Whether the values are many, and share substrings, as `FUELSTOP 8463` and URLs do."""
        once = sum(rows == 1 for rows in self.counts.values())
        varied = self.distinct > FEW_NUMBERS and (10 * self.distinct >= self.filled or 20 * once >= self.filled)
        if not varied and self.share(_NUMBERED_NAME.search) < 0.5:
            return False
        if self.share(_CODED.search) < 0.5 or self.share(_ADDRESS.fullmatch) > 0.5:
            return False
        stems = [set(_STEM.findall(_HEXADECIMAL.sub("", fold(value[:200])))) for value in self.sample]
        counts = Counter(stem for each in stems for stem in each)
        shared = {stem for stem, values in counts.items() if max(2, len(stems) / 500) < values < len(stems)}
        has_variety = any(counts[stem] < 0.9 * len(stems) for stem in shared)
        return has_variety and 2 * sum(not shared.isdisjoint(each) for each in stems) >= len(stems)

    def may_hold_contacts(self) -> bool:
        """Whether the column holds whole numbers as long as phone or account numbers, and is not named as amounts."""
        numbers = self.whole_numbers
        return numbers is not None and not self.hints.amount and bool(np.median(numbers) >= LONG_NUMBER)

    @property
    def repeats(self) -> bool:
        """Whether there are many values, and more than the odd one has several rows."""
        return FEW_NUMBERS < self.distinct < 0.95 * self.filled

    def has_few_rows_a_value(self) -> bool:
        """Whether there are many values, each in ten rows or fewer on average."""
        return self.distinct >= 30 and self.filled <= 10 * self.distinct

    def looks_like_row_ids(self) -> bool:
        """Whether values that do not repeat are codes or serial numbers, rather than amounts."""
        if self.whole_numbers is None:
            return self.share(MEASURE.fullmatch) < 0.5
        if self.hints.row_number or self.hints.amount:
            return self.hints.row_number
        low, high = self.whole_numbers[[0, -1]]
        long_codes = low >= LONG_NUMBER and len(f"{low:.0f}") == len(f"{high:.0f}")
        return bool(long_codes or high - low < 1.5 * self.filled or (self.follows_row_order() and high < 2 * low))

    def looks_like_group_ids(self) -> bool:
        """Whether values that repeat could stand for customers, orders or the like, rather than for categories."""
        serials = self.numbers is None and self._nearly_all(lambda v: _SERIAL.fullmatch(v) and not MEASURE.fullmatch(v))
        has_id_values = self.hints.id or self.names_people() or serials
        return self.hints.person or (self.has_few_rows_a_value() and has_id_values)

    def names_people(self) -> bool:
        return self.hints.person or (self.numbers is None and self._nearly_all(_ADDRESS.fullmatch))

    def determines(self, other: "Profile") -> bool:
        """Whether `other` holds varied numbers, which hardly ever differ among rows that share a value here."""
        if other.numbers is None or other is self:
            return False
        known = (self.ranks >= 0) & ~np.isnan(other.numbers)
        numbers, ranks = np.unique(other.numbers[known], return_inverse=True)
        pairs = len(np.unique(self.ranks[known] * len(numbers) + ranks))
        return len(numbers) > FEW_NUMBERS and pairs <= 1.05 * len(np.unique(self.ranks[known])) < known.sum() / 1.5

    def follows_row_order(self) -> bool:
        """Whether the numbers count the rows. They then tell the class only because the file is sorted by it."""
        assert self.numbers is not None
        steps = np.diff(self.numbers[~np.isnan(self.numbers)])
        steps = steps[steps != 0]
        return bool(max(np.mean(steps > 0), np.mean(steps < 0)) > 0.9)

    def _nearly_all(self, test: Callable[[str], object]) -> bool:
        failures = islice(filterfalse(test, self.sample), len(self.sample) // 10 + 1)  # It stops at one too many.
        return bool(self.sample) and len(list(failures)) <= len(self.sample) // 10
