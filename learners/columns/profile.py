"""What the name and the cells of one column suggest."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..tables.booleans import MOST_SPELLINGS, boolean_spellings
from ..tables.column import Cells, NumberCells
from ..tables.dates import date_readings, time_reading
from ..tables.durations import duration_seconds, short_form_among
from ..tables.typed import plain_numbers
from ..tables.values import MISSING, NO_NUMBER, fold, number
from .class_evidence import Classes
from .name_hints import NameHints

FEW_NUMBERS = 12
"""A column with at most this many distinct whole numbers may hold category codes."""
FEWEST_ID_ROWS = 50
SAMPLE = 2000
LONG_NUMBER = 10**7
"""Whole numbers of eight digits or more are often codes rather than quantities."""

# A word and then another, or a script that is written without spaces: kana, Han and Thai.
_SEVERAL_WORDS = re.compile(r"[^\W\d_][^\w\s]{0,3}\s+(?:[\d\W]{1,20}\s)?[^\w\s]?[^\W\d_]|[ぁ-ヿ㐀-鿿ｦ-ﾟก-๛]")
MEASURE = re.compile(r"[<>~]? ?[+-]?\d+(?:[.,]\d+)? ?(?:[^\d\s]{1,3})")
"""A number with a unit."""
_ONE_LETTER_UNIT = re.compile(r"[\d.,]+ ?[a-zA-Z]")
_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+\.\w+")
_SERIAL = re.compile(r"(?=\w).*\d{3}.*|[0-9a-f-]{8,}")
_UUID = re.compile(r"\{?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?", re.IGNORECASE)
_VERSION = re.compile(r"[1-9]\d?\.\d\.\d\d|\d\.\d\d\.\d\d")
_CODED = re.compile(r"\d|\w[/._]\w|\w ?\* ?\w|[A-Z]-[A-Z]{2}")
_NUMBERED_NAME = re.compile(r"[^\W\d_]{3}\W{0,3}(?:#\d|\d{3})")
_HEXADECIMAL = re.compile(r"\b(?![a-f]+\d*\b)[0-9a-f]+\b")
_STEM = re.compile(r"^[^\W\d_]+|[^\W\d_]{2,}")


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
    def sample(self) -> list[str]:
        """Distinct values from all over the column, whatever the order of its rows."""
        values = sorted(value for value in self.counts if value.lower() not in NO_NUMBER)
        return values[:: len(values) // SAMPLE + 1]

    def share(self, test: Callable[[str], object]) -> float:
        """Return the share of the sampled values that pass a test."""
        return sum(bool(test(value)) for value in self.sample) / max(len(self.sample), 1)

    def holds_dates(self) -> bool:
        """Whether nine values in ten are dates. A number that could be a quantity needs a name that says so."""
        if self.hints.date:
            return self._nearly_all(date_readings)
        if self.numbers is None:
            dated = self._nearly_all(lambda value: number(value) is None and date_readings(value))
            return dated and not self._holds_versions()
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
        if self.numbers is not None or not self._nearly_all(lambda value: value == "0" or _is_duration(value)):
            return ""
        values = [value for value in self.counts if value != "0" and value.lower() not in NO_NUMBER]
        may_be_other_units = all(_ONE_LETTER_UNIT.fullmatch(value) for value in values)  # `5m` may be five metres.
        return short_form_among(values) if all(map(_is_duration, values)) and not may_be_other_units else ""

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

    def holds_names(self) -> bool:
        """Whether values of several words name people or firms, and are no sentences and no subjects of mail."""
        return fold(self.name) != "subject" and self.share(_is_a_name) >= 0.5

    def holds_coded_strings(self) -> bool:
        """Whether the values are many, and share substrings, as `FUELSTOP 8463` and URLs do."""
        once = sum(rows == 1 for rows in self.counts.values())
        varied = self.distinct > FEW_NUMBERS and (10 * self.distinct >= self.filled or 20 * once >= self.filled)
        if not varied and self.share(_NUMBERED_NAME.search) < 0.5:
            return False
        if self.share(_CODED.search) < 0.5 or self.share(_ADDRESS.fullmatch) > 0.5:
            return False
        if self.share(lambda value: MEASURE.fullmatch(value) and not value[-1].isupper()) > 0.5:
            return False
        stems = [set(_STEM.findall(_HEXADECIMAL.sub("", fold(value[:200])))) for value in self.sample]
        counts = Counter(stem for each in stems for stem in each)
        shared = {stem for stem, values in counts.items() if max(2, len(stems) / 500) < values < len(stems)}
        rarer = {stem for stem in shared if counts[stem] < 0.9 * len(stems)}
        return bool(rarer) and 2 * sum(not shared.isdisjoint(each) for each in stems) >= len(stems)

    def may_hold_contacts(self) -> bool:
        """Whether the column holds whole numbers as long as phone or account numbers, and is not named as amounts."""
        if self.whole_numbers is None or self.hints.measure:
            return False
        return bool(np.median(self.whole_numbers) >= LONG_NUMBER)

    def holds_codes(self, classes: Classes) -> bool:
        """Whether whole numbers that repeat predict held-out rows by their values, and not by their order."""
        if self.whole_numbers is None or not FEW_NUMBERS < self.distinct <= 0.6 * self.filled:
            return False
        return classes.evidence(self.ranks).suggests_codes

    def holds_quantities(self, classes: Classes) -> bool:
        """Whether many whole numbers predict held-out rows by their order, whatever the column's name says."""
        if self.whole_numbers is None or self.distinct <= FEW_NUMBERS or self._follows_row_order:
            return False
        evidence = classes.evidence(self.ranks)
        return evidence.orders_the_classes and 2 * evidence.by_order > evidence.by_value

    def is_id(self, classes: Classes) -> bool:
        """Whether nearly every row has a code or a serial number of its own."""
        if self.holds_fractions or self.filled < FEWEST_ID_ROWS or self.distinct < 0.95 * self.filled:
            return False
        if self.whole_numbers is None:
            return self.share(MEASURE.fullmatch) < 0.5
        if self.hints.measure and not self.hints.row_number:
            return False
        low, high = self.whole_numbers[[0, -1]]
        running = high - low < 1.5 * self.filled
        long_codes = low >= LONG_NUMBER and len(f"{low:.0f}") == len(f"{high:.0f}")
        serial = self._follows_row_order and high - low < low
        return bool(self.hints.row_number or running or long_codes or serial) and not self.holds_quantities(classes)

    def is_repeating_id(self, classes: Classes) -> bool:
        """Whether the values stand for customers, patients or the like, whose rows must be held out together.

        A column that bears on the class is one only if it names people, and each person's rows mostly share a class.
        """
        if self.holds_fractions or self.filled < FEWEST_ID_ROWS or not FEW_NUMBERS < self.distinct < self.filled:
            return False
        names_people = self.hints.person or self._nearly_all_words(_ADDRESS)
        looks_like_id = names_people or self.hints.id or self._nearly_all_words(_SERIAL)
        is_uuid = self.filled <= 20 * self.distinct and self._nearly_all_words(_UUID)
        if not (self.hints.person or is_uuid or (looks_like_id and self.has_few_rows_a_value())):
            return False
        if self.holds_quantities(classes):
            return False
        evidence = classes.evidence(self.ranks)
        return not evidence.by_value or (names_people and evidence.fixes_the_class)

    def may_identify_records(self, classes: Classes) -> bool:
        """Whether each value has a few rows, which mostly share a class that near values do not."""
        if self.holds_fractions or not self.has_few_rows_a_value() or self.holds_quantities(classes):
            return False
        return classes.evidence(self.ranks).fixes_the_class

    def determines(self, other: "Profile") -> bool:
        """Whether `other` holds varied numbers, which hardly ever differ among rows that share a value here."""
        if other.numbers is None or other is self:
            return False
        known = (self.ranks >= 0) & ~np.isnan(other.numbers)
        numbers, ranks = np.unique(other.numbers[known], return_inverse=True)
        pairs = len(np.unique(self.ranks[known] * len(numbers) + ranks))
        return len(numbers) > FEW_NUMBERS and pairs <= 1.05 * len(np.unique(self.ranks[known])) < known.sum() / 1.5

    def has_few_rows_a_value(self) -> bool:
        """Whether there are many values, each in ten rows or fewer on average."""
        return self.distinct >= 30 and self.filled <= 10 * self.distinct

    def is_named_code(self) -> bool:
        """Whether the name says that the column's numbers are no quantities, as `store_id` and `zip` do."""
        if not self.hints.code:
            return self.hints.id
        # Codes are few or of one length, unlike the counts in `lines_of_code`.
        return self.hints.id or self.distinct <= FEW_NUMBERS or len(set(map(len, self.sample))) <= 2

    @derived
    def _follows_row_order(self) -> bool:
        """Whether the numbers count the rows. They then tell the class only because the file is sorted by it."""
        assert self.numbers is not None
        steps = np.diff(self.numbers[~np.isnan(self.numbers)])
        steps = steps[steps != 0]
        return bool(max(np.mean(steps > 0), np.mean(steps < 0)) > 0.9)

    def _nearly_all_words(self, pattern: re.Pattern[str]) -> bool:
        """Whether the column holds no numbers or measures, and nine values in ten match."""
        return self.numbers is None and self._nearly_all(lambda v: pattern.fullmatch(v) and not MEASURE.fullmatch(v))

    def _holds_versions(self) -> bool:
        """Whether values such as `1.2.10` begin with too few numbers to be days."""
        return self.share(_VERSION.fullmatch) > 0.5 and len({value.split(".")[0] for value in self.sample}) < 10

    def _nearly_all(self, test: Callable[[str], object]) -> bool:
        allowed = len(self.sample) // 10
        for value in self.sample:
            if not test(value):
                allowed -= 1
                if allowed < 0:
                    return False
        return bool(self.sample)


def _is_a_name(value: str) -> bool:
    """A name is short. Either its first and last words are not in lower case, or it has only two."""
    words = value.split()
    is_capitalised = not (words[0].islower() or words[-1].islower())
    return len(words) <= 2 or (len(words) <= 5 and is_capitalised)


def _is_duration(value: str) -> bool:
    return duration_seconds(value) is not None
