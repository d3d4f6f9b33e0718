"""Finding in SQL the value that the model takes a nominal cell for.

kb compares values by their loose form, `loosely`, which SQL can compute only for a *simple* text: one of
`SIMPLE_CHARACTERS` with single spaces. Any other cell must be a listed spelling, or it cannot be read.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import TypeVar

from ...learners.columns.schema import Schema
from ...learners.encoding.features import Coder
from ...learners.expression import InexpressibleError
from ...learners.tables.booleans import TRUTHS
from ...learners.tables.values import EXACT_INTEGERS, MISSING, NO_NUMBER, loosely, quantity
from .dialects import NUMERAL, Dialect, string_literal
from .steps import Alias, Steps

CASED_RANGES = ["¿ı", "Ĵľ", "Łň", "Ŋž", "Șț", "Άώ", "Ѐџ", "Ґӿ", "Ạỹ", "‘’", "“”"]
"""The first and last of some runs of Latin, Greek and Cyrillic letters, and of quotation marks."""
OTHER_RANGES = [" ~", "¡§", "°±", "€€", "\u05d0\u05ea", "\u0621\u064a", "ぁゖ", "ァー", "一鿿", "가힣", "🌀🫸"]
"""ASCII, some signs, Hebrew, Arabic, Japanese, Chinese, Korean and emoji."""
SIMPLE_CHARACTERS = "".join(f"{first}-{last}" for first, last in map(tuple, [*OTHER_RANGES, *CASED_RANGES]))
"""The characters whose loose form does not depend on their neighbours, as the inside of a pattern's brackets."""
FOLDING_STEPS, LETTERS_IN_A_STEP = 12, 12
"""SQLite's parser allows few nested calls, so the letters are replaced in several steps."""
K = TypeVar("K")
_SIMPLE = re.compile(f"(?!.*  )[{SIMPLE_CHARACTERS}]*")
_CASED = [chr(code) for first, last in map(tuple, CASED_RANGES) for code in range(ord(first), ord(last) + 1)]
_LOOSE_LETTERS = {letter: loosely(letter) for letter in _CASED if loosely(letter) != letter}


class NominalColumn:
    """One nominal column, whose cells have the trimmed `text`, with the values that the expression compares it with."""

    def __init__(self, name: str, schema: Schema, coder: Coder, dialect: Dialect, steps: Steps, text: Alias) -> None:
        self.name, self.coder, self.dialect, self.steps, self.text = name, coder, dialect, steps, text
        self.schema = schema.replace(columns={name: schema.columns[name]})
        self._compared: dict[int | str, str] = {}
        self._shared_forms = {form for form, code in coder.loose.items() if code < 0}
        """Where trained values differ in their spelling alone, a further spelling cannot be read."""

    def add_value(self) -> Alias:
        """Name the cell's value. It leaves room for the steps that `define` may add before it."""
        return self.steps.add("", step=self.text.step + FOLDING_STEPS + 1)

    def spelling(self, value: str) -> str:
        """Note that the column is compared with a value, and return the text that every cell of that value gets."""
        return self._compared.setdefault(self._identity(value), value)

    def define(self, value: Alias, cell: Alias) -> None:
        """Define the value: empty if it is missing, NULL if it cannot be read, and the text if nothing tests for it."""
        text, matches = self.text.sql, self.dialect.matches
        by_form = {loosely(word): self._value_of(word) for word in self._words()} | dict.fromkeys(self._shared_forms)
        numbers = {number: found for form, found in by_form.items() if (number := _number_with_form(form)) is not None}
        words = {form: found for form, found in by_form.items() if quantity(form) is None and _SIMPLE.fullmatch(form)}
        branches = [f"WHEN {matches(text, f'*[^{SIMPLE_CHARACTERS}]*')} OR {matches(text, '*  *')} THEN NULL"]
        if numbers:
            branches.append(f"WHEN {self.dialect.is_numeral(text)} THEN {self._by_number(cell, numbers, words)}")
        otherwise = f"CASE {' '.join(branches)} ELSE {self._by_word(self._folded(set(''.join(words))), words)} END"
        self.steps.define(value, _lookup(text, self._by_spelling(), string_literal, otherwise))

    def _identity(self, value: str) -> int | str:
        """Return what all spellings of a value share: its code, or if training did not hold it, its loose form."""
        return code if (code := self.coder[value]) >= 0 else loosely(value)

    def _value_of(self, cell: str) -> str | None:
        """Return a cell's value, as the model's own reader finds it."""
        cell = self.schema.record({self.name: cell})[self.name]
        if cell in MISSING:
            return ""
        identity = self._identity(cell)
        return None if identity in self._shared_forms else self._compared.get(identity, cell)

    def _words(self) -> list[str]:
        """Return the compared values, and the other words that the model may take for one of them or for missing."""
        if self.schema.columns[self.name].booleans:
            return [*self._compared.values(), *TRUTHS, *sorted(NO_NUMBER - MISSING)]
        return list(self._compared.values())

    def _by_spelling(self) -> dict[str, str | None]:
        """Return the values of the cells that are looked up as they are, which is quick and needs no simple text."""
        cells = {*MISSING, *self._compared.values()}
        cells.update(value for value in self.coder.spelled if loosely(value) in self._shared_forms)
        for value in [*self._words(), *self.coder.spelled]:
            cases = [value, value.lower(), value.upper()]
            usual = [*cases, *(unicodedata.normalize("NFD", each) for each in cases)]
            cells.update(cell for cell in usual if not _SIMPLE.fullmatch(cell) and "\0" not in cell)
        return {cell: self._value_of(cell) for cell in sorted(cells)}

    def _by_word(self, folded: Alias, words: dict[str, str | None]) -> str:
        return _lookup(self.dialect.lower(folded.sql), words, string_literal, self.text.sql)

    def _by_number(self, cell: Alias, numbers: dict[float, str | None], words: dict[str, str | None]) -> str:
        """Return the value of a numeral. As in `quantity`, one such as `007` is a code, and is compared as a word."""
        text, dialect = self.text, self.dialect
        number = f"CASE WHEN {dialect.is_numeral(text.sql)} THEN {dialect.number(cell.sql, text.sql, numbers)} END"
        number = self.steps.add(number, text).sql
        is_padded = dialect.matches(f"LTRIM({text}, '+-')", "0[0-9]*")
        is_long = f"{number} >= {EXACT_INTEGERS} AND LTRIM({text}, '0123456789') = ''"
        codes = {word: found for word, found in words.items() if re.fullmatch(NUMERAL, word)}
        return (
            f"CASE WHEN {is_padded} OR {is_long} THEN {self._by_word(text, codes)} "
            f"WHEN {number} IS NOT NULL THEN {_lookup(number, numbers, dialect.threshold, text.sql)} END"
        )

    def _folded(self, alphabet: set[str]) -> Alias:
        """Return the text with its letters outside ASCII in their loose form, as far as that can make it a word.

        Where a letter's loose form is outside the words' `alphabet`, the text equals no word, folded or not.
        """
        letters = [letter for letter, form in _LOOSE_LETTERS.items() if alphabet.issuperset(form)]
        if len(letters) > FOLDING_STEPS * LETTERS_IN_A_STEP:
            raise InexpressibleError(f"The values of {self.name!r} have too many alphabets for SQL to fold their case.")
        text = self.text
        for start in range(0, len(letters), LETTERS_IN_A_STEP):
            sql = text.sql
            for letter in letters[start : start + LETTERS_IN_A_STEP]:
                sql = f"REPLACE({sql}, {string_literal(letter)}, {string_literal(_LOOSE_LETTERS[letter])})"
            text = self.steps.add(sql, text)
        return text


def _number_with_form(form: str) -> float | None:
    return quantity(form) if loosely(form) == form else None


def _lookup(subject: str, values: dict[K, str | None], literal: Callable[[K], str], otherwise: str) -> str:
    branches = [
        f"WHEN {literal(key)} THEN {'NULL' if value is None else string_literal(value)}"
        for key, value in values.items()
    ]
    return f"CASE {subject} {' '.join(branches)} ELSE {otherwise} END" if values else otherwise
