"""What the name and the cells of one column suggest."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from ..support.arrays import Floats
from ..support.derived import derived
from ..tables.booleans import MOST_SPELLINGS, boolean_spellings
from ..tables.column import Cells, NumberCells
from ..tables.dates import date_readings, time_reading
from ..tables.typed import plain_numbers
from ..tables.values import MISSING, NO_NUMBER, fold, number

FEW_NUMBERS = 12
"""So few whole numbers may as well be codes for categories."""
FEWEST_ID_ROWS = 50
SAMPLE = 2000

# A word and then another, or a script that is written without spaces: kana, Han and Thai.
_SEVERAL_WORDS = re.compile(r"[^\W\d_][^\w\s]{0,3}\s+(?:[\d\W]{1,20}\s)?[^\w\s]?[^\W\d_]|[ぁ-ヿ㐀-鿿ｦ-ﾟก-๛]")
MEASURE = re.compile(r"[<>~]? ?[+-]?\d+(?:[.,]\d+)? ?(?:[^\d\s]{1,3})")
"""A number with a unit."""
_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+\.\w+")
_SERIAL = re.compile(r"\d{3}|^[0-9a-f-]{8,}$")
_CODED = re.compile(r"\d|\w[/._]\w")
_NUMBERED_NAME = re.compile(r"[^\W\d_]{3}\W{0,3}(?:#\d|\d{3})")
_HEXADECIMAL = re.compile(r"\b(?![a-f]+\d*\b)[0-9a-f]+\b")
_STEM = re.compile(r"^[^\W\d_]+|[^\W\d_]{2,}")

_ID_WORDS = {"id", "uuid", "guid", "key"}
_NUMBER_WORDS = {"no", "nr", "num", "number", "nummer", "ref"}
_ROW_WORDS = {"index", "idx", "row", "line", "seq", "serial", "record", "code"}
_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "plz", "postleitzahl", "コード", "郵便番号"}
_PERSON_WORDS = {
    *("customer", "cust", "client", "user", "patient", "member", "subject", "account", "employee", "student"),
    *("person", "household", "device", "session", "kunde", "kunden", "konto", "顧客", "患者", "会員"),
}
_CATEGORY_WORDS = {
    *("product", "item", "sku", "article", "category", "type", "store", "shop", "branch", "region", "merchant"),
    *("produkt", "artikel", "filiale", "商品", "店舗"),
}
_MEASURE_WORDS = {
    *("score", "points", "rank", "rating", "grade", "mark", "marks", "level", "age", "year", "years", "days", "hours"),
    *("minutes", "seconds", "months", "amount", "price", "cost", "income", "salary", "value", "total", "count"),
    *("quantity", "qty", "size", "length", "width", "height", "weight", "distance", "speed", "duration", "percent"),
    *("percentage", "pct", "percentile", "temperature", "temp", "dose", "punkte", "alter", "jahr", "betrag", "preis"),
    *("menge", "anzahl", "gewicht", "点数", "得点", "年齢", "金額", "価格", "数量"),
}
_DATE_WORDS = {"date", "datum", "datetime", "timestamp", "yyyymmdd", "日付", "日時", "年月日"}
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-zß-ÿ]+|[^\W\dA-Za-z_]+")
_JOINED_ENDING = re.compile(
    rf"({'|'.join(sorted(_PERSON_WORDS | _CATEGORY_WORDS))})(id|nr|no|番号)|(.+)(nummer|datum|コード)"
)


class Profile:
    """The evidence on one column's kind. Each piece is worked out on first use."""

    def __init__(self, name: str, cells: Cells) -> None:
        self.name, self.cells = name, cells

    @derived
    def name_words(self) -> list[str]:
        """The words of the name, from `customerID`, `customer_id` and `customerid` alike."""
        words: list[str] = []
        for word in map(fold, _NAME_WORD.findall(self.name)):
            joined = _JOINED_ENDING.fullmatch(word)
            words += filter(None, joined.groups()) if joined else [word]
        return ["no" if word == "番号" else word for word in words]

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
        """How many values there are. Do not ask it of measurements, each of which it would spell."""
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

    @derived
    def booleans(self) -> tuple[str, str] | None:
        """The spellings of false and true, if the column holds both and nothing else."""
        if self.numbers is not None and (self.whole_numbers is None or self.distinct > MOST_SPELLINGS):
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
        """Whether nine values in ten are dates. A number such as `20210312` is one only if the name says so."""
        named = not _DATE_WORDS.isdisjoint(self.name_words) and "to" not in self.name_words  # Not `sales to date`.
        if named:
            return self._nearly_all(date_readings)
        return self.numbers is None and self._nearly_all(lambda value: number(value) is None and date_readings(value))

    def holds_times(self) -> bool:
        return self.numbers is None and self._nearly_all(time_reading)

    def holds_prose(self) -> bool:
        """Whether the values are mostly distinct and of several words, or are many sentences that recur."""
        if 2 * self.distinct > self.filled:
            return self.distinct > 1 and 3 * self.share(_SEVERAL_WORDS.search) >= 1
        return sum(value.count(" ") >= 3 for value in self.counts) > max(self.distinct / 2, FEWEST_ID_ROWS)

    def holds_coded_strings(self) -> bool:
        """Whether new values will keep coming, and share parts with known ones, as `FUELSTOP 8463` and URLs do."""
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

    def is_id(self, labels: Cells) -> bool:
        """Whether nearly every row has a code or a running number of its own."""
        if self.numbers is not None and self.whole_numbers is None:
            return False
        if self.filled < FEWEST_ID_ROWS or self.distinct < 0.95 * self.filled:
            return False
        if self.numbers is None or self.whole_numbers is None:
            return self.share(MEASURE.fullmatch) < 0.5
        last = self.name_words[-1] if self.name_words else "no"
        if self.is_named_id() or last in _NUMBER_WORDS | _ROW_WORDS:
            return True
        if not _MEASURE_WORDS.isdisjoint(self.name_words) or np.ptp(self.whole_numbers) >= 1.5 * self.filled:
            return False
        # A number that follows the file's order counts its rows, and tells the class only if the file is sorted by it.
        steps = np.diff(self.numbers[~np.isnan(self.numbers)])
        in_file_order = max(np.mean(steps > 0), np.mean(steps < 0)) > 0.9
        return bool(in_file_order) or not _sorts_the_classes(self.numbers, labels)

    def is_repeating_id(self) -> bool:
        """Whether the values stand for customers, patients or the like, each with a few rows."""
        if self.numbers is not None and self.whole_numbers is None:
            return False
        if self.filled < FEWEST_ID_ROWS or self.distinct <= FEW_NUMBERS or self.distinct == self.filled:
            return False
        if not _CATEGORY_WORDS.isdisjoint(self.name_words) or not _CODE_WORDS.isdisjoint(self.name_words):
            return False
        rows_each = self.filled / self.distinct
        if self.is_named_id():
            return rows_each <= 20 or not _PERSON_WORDS.isdisjoint(self.name_words)
        if self.numbers is not None or rows_each > 10 or self.distinct < 30 or self.share(MEASURE.fullmatch) >= 0.5:
            return False
        return self._nearly_all(
            lambda value: _ADDRESS.fullmatch(value) or (_SERIAL.search(value) and value[0].isalnum())
        )

    def is_named_code(self) -> bool:
        """Whether the name says that the column's numbers are no quantities, as `store_id` and `zip` do."""
        if self.is_named_id():
            return True
        # Codes are few or of one length, unlike the counts in `lines_of_code`.
        alike = self.distinct <= FEW_NUMBERS or len(set(map(len, self.sample))) <= 2
        return not _CODE_WORDS.isdisjoint(self.name_words[-1:]) and alike

    def is_named_id(self) -> bool:
        """Whether the name is like `order_id`, `customer` or `Kundennummer`."""
        words = self.name_words
        if words and (words[-1] in _ID_WORDS or words[0] == "id"):
            return True
        owner = words[:-1] if len(words) == 2 and words[-1] in _NUMBER_WORDS else words
        return len(owner) == 1 and owner[0] in _PERSON_WORDS

    def _nearly_all(self, test: Callable[[str], object]) -> bool:
        allowed = len(self.sample) // 10
        for value in self.sample:
            if not test(value):
                allowed -= 1
                if allowed < 0:
                    return False
        return bool(self.sample)


def _sorts_the_classes(numbers: Floats, labels: Cells) -> bool:
    """Whether neighbours in the order of `numbers` share a class more often than by chance: a runs test."""
    classes = labels.distinct_codes()[np.argsort(numbers, kind="stable")]
    chance = float(np.square(np.bincount(classes) / len(classes)).sum())
    alike = float(np.mean(classes[1:] == classes[:-1]))
    return bool(alike - chance > 3 * np.sqrt(chance * (1 - chance) / len(classes)))
