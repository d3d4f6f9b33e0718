"""Reading a row's cells in SQL as the model reads them, whatever types the database gives its columns.

A cell has a value, is missing, or cannot be read. A row with a cell that is needed and cannot be read gets no answer.
"""

from collections import defaultdict
from itertools import islice

from ...learners.columns.schema import Schema
from ...learners.encoding.features import Features
from ...learners.expression import InexpressibleError
from ...learners.tables.booleans import TRUTHS
from ...learners.tables.cleaning import cleaner
from ...learners.tables.values import INFINITIES, NO_NUMBER
from .dates import Timestamp
from .dialects import Dialect, literal_list, string_literal
from .nominal import NominalColumn
from .steps import Alias, Steps

MAX_UNTESTED_COLUMNS = 20
"""A column that the model never tests shows only whether a row has any input, so a wide table's are not all read."""


class RowReader:
    """Gives each column that an expression uses an alias for its value.

    A numeric value is NULL where it is missing. A nominal one is empty there, and is otherwise spelled as the
    expression spells it. The aliases are defined by `finish`, when it is known what they are compared with.
    """

    def __init__(self, schema: Schema, features: Features, dialect: Dialect, steps: Steps) -> None:
        self.schema, self.features, self.dialect, self.steps = schema, features, dialect, steps
        self._cells: dict[str, Alias] = {}
        self._texts: dict[str, Alias] = {}
        self._values: dict[str, Alias] = {}
        self._timestamps: dict[str, Timestamp] = {}
        self._nominal: dict[str, NominalColumn] = {}
        self._thresholds: dict[str, set[float]] = defaultdict(set)

    @property
    def columns(self) -> list[str]:
        """The model's columns that are read, in the order of the training data."""
        return [column for column in self.schema.kinds if column in self._cells]

    def cell(self, column: str) -> Alias:
        """Return one of the user's columns as it is."""
        if column not in self._cells:
            self._cells[column] = self.steps.add_column(column)
        return self._cells[column]

    def value(self, column: str) -> Alias:
        """Return the value of a nominal or numeric feature. Raises `InexpressibleError` if SQL cannot read it."""
        if column not in self._values:
            self._values[column] = self._read(column)
        return self._values[column]

    def spelling(self, column: str, value: str) -> str:
        """Return the literal to compare a nominal column's `value` with. Cells that spell that value will equal it."""
        return string_literal(value if column in self.features.parts else self._nominal[column].spelling(value))

    def threshold(self, column: str, value: float) -> str:
        """Return the literal to compare a numeric column's `value` with."""
        self._thresholds[column].add(value)
        return self.dialect.threshold(value)

    def finish(self) -> str:
        """Define the values. Returns a number that is 0 if the row has no input, or a tested cell cannot be read."""
        tested = list(self._texts)
        untested = (name for name in self.schema.kinds if name not in tested and not self._is_cleaned(name))
        untested_inputs = [self._has_value(name, is_tested=False) for name in islice(untested, MAX_UNTESTED_COLUMNS)]
        self.dialect.check_names(self._cells)
        for column, text in self._texts.items():
            if column in self._nominal:
                self._nominal[column].define(self._values[column], self._cells[column])
            elif column not in self._timestamps:
                self.steps.define(self._values[column], self._number(column, text))
        branches = [f"WHEN {self._is_unreadable(column)} THEN 0" for column in tested]
        inputs = [*(self._has_value(name, is_tested=True) for name in tested), *untested_inputs]
        branches += [f"WHEN {has_value} THEN 1" for has_value in inputs]
        return self.steps.add_last("\n".join(["CASE", *branches, "ELSE 0 END"]) if branches else "0").sql

    def _read(self, column: str) -> Alias:
        features = self.features
        if column in features.parts:
            date, part = features.parts[column]
            return self._timestamp(date).part(part)
        if column in features.dates:
            timestamp = self._timestamp(column)
            return timestamp.since_1970() if features.dates[column] == "date" else timestamp.since_midnight()
        if column in features.numeric:
            return self.steps.add("", self._text(column))
        if self._is_cleaned(column):
            raise InexpressibleError(f"The model removes contact details from {column!r}, which SQL cannot do.")
        coder = features.coders[features.nominal.index(column)]
        self._nominal[column] = NominalColumn(column, self.schema, coder, self.dialect, self.steps, self._text(column))
        return self._nominal[column].add_value()

    def _is_cleaned(self, column: str) -> bool:
        return cleaner(self.schema.clean, self.schema.kinds[column]) is not None

    def _text(self, column: str) -> Alias:
        cell = self.cell(column)
        self._texts[column] = self.steps.add(self.dialect.text(cell.sql, self.schema.kinds[column]), cell)
        return self._texts[column]

    def _number(self, column: str, text: Alias) -> str:
        words = dict(INFINITIES)
        if self.schema.columns[column].booleans:
            words |= {word: float(truth) for word, truth in TRUTHS.items()}
        branches = [
            f"WHEN {self.dialect.lower(text.sql)} IN {literal_list(word for word in words if words[word] == value)} "
            f"THEN {self.dialect.threshold(value)}"
            for value in sorted(set(words.values()))
        ]
        number = self.dialect.number(self._cells[column].sql, text.sql, self._thresholds[column])
        return f"CASE WHEN {self.dialect.is_numeral(text.sql)} THEN {number} {' '.join(branches)} END"

    def _timestamp(self, column: str) -> Timestamp:
        if column not in self._timestamps:
            is_time = self.schema.kinds[column] == "time"
            text, keep_zone = self._text(column), self.schema.reading.keeps_zones
            self._timestamps[column] = Timestamp(
                self.dialect, self.steps, self.cell(column), text, is_time=is_time, keep_zone=keep_zone
            )
        return self._timestamps[column]

    def _has_value(self, column: str, *, is_tested: bool) -> str:
        if self.schema.kinds[column] in ("date", "time"):
            return f"{self._timestamp(column).seconds} IS NOT NULL"
        if self.schema.kinds[column] == "numeric":
            return f"{self.value(column)} IS NOT NULL"
        if is_tested:
            return f"{self.value(column)} <> ''"
        # Standard SQL on SQLite reads a column that the table lacks as the column's name.
        return f"{self.value(column)} NOT IN {literal_list(['', column])}"

    def _is_unreadable(self, column: str) -> str:
        if column in self._nominal:
            return f"{self._values[column]} IS NULL"
        is_unread = (
            self._timestamps[column].is_unread if column in self._timestamps else f"{self._values[column]} IS NULL"
        )
        is_missing = f"{self.dialect.lower(self._texts[column].sql)} IN {literal_list(NO_NUMBER)}"
        return f"{is_unread} AND ({is_missing}) IS NOT TRUE"
