"""Reading a row's cells in SQL as the model reads them, whatever types the database gives its columns."""

import unicodedata
from collections.abc import Iterable, Iterator

from ...learners.columns.schema import Schema
from ...learners.encoding.features import Features
from ...learners.expression import InexpressibleError
from ...learners.tables.booleans import truth
from ...learners.tables.cleaning import cleaner
from ...learners.tables.values import INFINITIES, MISSING, NO_NUMBER, loosely, number
from .dates import Timestamp, is_iso
from .dialects import DOUBLE, Dialect, ascii_lower, string_literal
from .steps import Alias, Steps

BOOLEAN_WORDS = ("0", "1", "0.0", "1.0", "false", "true", "f", "t", "no", "yes", "n", "y", "nein", "ja")


class RowReader:
    """Gives each column that an expression uses an alias for its value.

    A numeric value is NULL where it is missing. A nominal one is never NULL: it is empty where it is missing, and is
    spelled as the expression spells it.
    """

    def __init__(self, schema: Schema, features: Features, dialect: Dialect, steps: Steps) -> None:
        self.schema, self.features, self.dialect, self.steps = schema, features, dialect, steps
        self.texts: dict[str, Alias] = {}
        """For each of the user's columns that is read, its trimmed text."""
        self.unreadable: list[str] = []
        """Conditions under which a cell is no plain number or ISO date, so that the row can get no answer."""
        self._values: dict[str, Alias] = {}
        self._timestamps: dict[str, Timestamp] = {}
        self._compared: dict[str, dict[object, str]] = {}

    def value(self, column: str) -> Alias:
        """Return the value of a nominal or numeric feature. Raises `InexpressibleError` if SQL cannot read it."""
        if column not in self._values:
            self._values[column] = self._read(column)
        return self._values[column]

    def spelling(self, column: str, value: str) -> str:
        """Return the literal to compare a nominal column's `value` with. Cells that spell that value will equal it."""
        if column in self.features.parts:
            return string_literal(value)
        return string_literal(self._compared.setdefault(column, {}).setdefault(self._value_key(column, value), value))

    def finish(self) -> None:
        """Define the nominal values, now that it is known what they are compared with."""
        self.dialect.check_names(self.texts)
        for column, name in self._values.items():
            if column in self.features.nominal and column not in self.features.parts:
                branches = " ".join(
                    f"WHEN {string_literal(cell)} THEN {string_literal(value)}"
                    for cell, value in self._spelling_map(column)
                )
                self.steps.define(name, f"CASE LOWER({self.texts[column]}) {branches} ELSE {self.texts[column]} END")

    def _read(self, column: str) -> Alias:
        features = self.features
        if column in features.parts:
            date, part = features.parts[column]
            return self._timestamp(date).part(part)
        if column in features.dates:
            timestamp = self._timestamp(column)
            return timestamp.since_1970() if features.dates[column] == "date" else timestamp.since_midnight()
        if column in features.numeric:
            return self._number(column)
        if cleaner(self.schema.clean, "nominal"):
            raise InexpressibleError(f"The model removes contact details from {column!r}, which SQL cannot do.")
        return self.steps.add("", self._text(column))

    def _text(self, column: str) -> Alias:
        trimmed = f"TRIM(CAST({self.dialect.column(column)} AS TEXT), {self.dialect.spaces})"
        self.texts[column] = self.steps.add(f"COALESCE({trimmed}, '')")
        return self.texts[column]

    def _number(self, column: str) -> Alias:
        as_text, words = self._text(column), dict(INFINITIES)
        if self.schema.columns[column].booleans:
            words |= {word: float(bool(truth(word))) for word in BOOLEAN_WORDS}
            plain = f"CAST({as_text} AS {DOUBLE})"  # PostgreSQL cannot cast a boolean to a number.
        else:
            plain = self.dialect.number_in(self.steps.add(self.dialect.column(column)).sql, as_text.sql)
        branches = [
            f"WHEN LOWER({as_text}) IN ({_literal_list(word for word in words if words[word] == value)}) "
            f"THEN {self.dialect.threshold(value)}"
            for value in sorted(set(words.values()))
        ]
        is_plain = f"LTRIM({as_text}, '0123456789+-.eE') = '' AND NOT {_is_missing(as_text)}"
        value = self.steps.add(f"CASE WHEN {is_plain} THEN {plain} {' '.join(branches)} END", as_text)
        self.unreadable.append(f"{value} IS NULL AND NOT {_is_missing(as_text)}")
        return value

    def _timestamp(self, column: str) -> Timestamp:
        if column not in self._timestamps:
            as_text = self._text(column)
            date = as_text.sql if self.features.dates[column] == "date" else f"('1970-01-01 ' || {as_text})"
            iso = self.steps.add(f"CASE WHEN {is_iso(date)} THEN {date} END", as_text)
            self.unreadable.append(f"{iso} IS NULL AND NOT {_is_missing(as_text)}")
            self._timestamps[column] = Timestamp(self.steps, iso)
        return self._timestamps[column]

    def _value_key(self, column: str, value: str) -> object:
        """Return what all spellings of a value share: its code, or if training did not hold it, its loose form."""
        code = self.features.coders[self.features.nominal.index(column)][value]
        return code if code >= 0 else loosely(value)

    def _spelling_map(self, column: str) -> Iterator[tuple[str, str]]:
        """Yield cells in lower case, each with the value that the model takes it for, in whatever case it comes."""
        yield from ((cell, "") for cell in sorted(MISSING) if cell)
        coder = self.features.coders[self.features.nominal.index(column)]
        for value in self._compared.get(column, {}).values():
            if coder[value] >= 0 and coder.loose[loosely(value)] < 0:  # Only its case tells it from another value.
                continue
            cells = {ascii_lower(each) for each in _spellings(value) if loosely(each) == loosely(value)}
            if value in (self.schema.columns[column].booleans or ()):
                cells |= {word for word in BOOLEAN_WORDS if truth(word) == truth(value)}
            yield from ((cell, value) for cell in sorted(cells))


def _spellings(value: str) -> list[str]:
    """Return some ways in which a database may hold a nominal value."""
    spellings = [value, value.lower(), value.upper(), value.title(), value.capitalize(), loosely(value)]
    spellings += [unicodedata.normalize("NFD", each) for each in spellings]
    if (as_number := number(value)) is not None:
        spellings += [repr(as_number), f"{as_number:.2f}"]
    return spellings


def _is_missing(as_text: Alias) -> str:
    return f"LOWER({as_text}) IN ({_literal_list(NO_NUMBER)})"


def _literal_list(values: Iterable[str]) -> str:
    return ", ".join(map(string_literal, sorted(values)))
