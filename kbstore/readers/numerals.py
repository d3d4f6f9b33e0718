"""The step after every reader: settling how the input writes its numbers, so that no format changes a model."""

import re
from dataclasses import replace

import numpy as np

from ..learners.encoding.column_names import WRITTEN
from ..learners.support.errors import InputError
from ..learners.tables.column import Cells, NumberCells
from ..learners.tables.formatted_numbers import currency, readings
from ..learners.tables.table import Table
from ..learners.tables.typed import plain_numbers
from ..learners.tables.values import INFINITIES, NO_NUMBER, fold, quantity
from .request import ReadRequest

MANY_VALUES = 1000
"""A column of more numbers than this is not kept as text."""

Readings = dict[str, dict[str, str]]
"""For each value of a column, the plain number that it is under each decimal mark."""

_FORMAT_SIGNS = [*" ,'$%(", "-\0", "EUR", "USD"]
_AMBIGUOUS_POINTS = re.compile(r"[^.]*+(?:\.\d{3}(?!\d)[^.]*+)++")
_POINT_CURRENCIES = ("$", "£", "¥", "₹")


class Numerals:
    """Rewrites the formatted numbers of one input plainly, a batch at a time.

    `1,234` and `1.234` are settled by the other numbers in the column, then by those in the input, then by its format.
    """

    def __init__(self, request: ReadRequest) -> None:
        self.request = request
        self.marks: set[str] = set()
        """The decimal marks that the input has shown beyond doubt."""
        self.assumed: str | None = None
        """The error to raise about an earlier batch, if decimal commas show that its `1.234` was misread."""
        trained = request.schema.decimal_marks if request.schema else {}
        self.trained = {fold(name): mark for name, mark in trained.items()}

    def typed(self, table: Table) -> Table:
        """Return a batch with its numbers plain, or as `NumberCells`. Raises `InputError` if one is unclear."""
        if table.separator is not None:
            self.marks.update(filter(None, table.decimal_marks.values()))
        written = {name + WRITTEN: table.columns[name] for name in self.request.kept_numbers(table)}
        table = self._plain(table)
        columns = table.columns | written
        for name in self.request.as_numbers(table):
            if not isinstance(cells := columns[name], NumberCells) and len(cells.values) > MANY_VALUES:
                columns[name] = as_number_cells(cells)
        return table.having(columns)

    def _plain(self, table: Table) -> Table:
        candidates = [name for name in self.request.numeric(table) if not isinstance(table.columns[name], NumberCells)]
        texts = {name: "\0".join(table.columns[name].values) for name in candidates}
        formatted = {name for name, text in texts.items() if _seems_formatted(text)}
        pointed = {name for name, text in texts.items() if "." in text and table.separator not in (",", None)}
        self._check_assumption()
        if not formatted and "," not in self.marks and not any(_AMBIGUOUS_POINTS.fullmatch(texts[n]) for n in pointed):
            return table
        read = {name: self._readings(table.columns[name]) for name in candidates if name in formatted | pointed}
        shown = {name: {next(iter(ways)) for ways in read[name].values() if len(ways) == 1} for name in read}
        self.marks.update(*shown.values())
        self._check_assumption()
        columns, marks = dict(table.columns), dict(table.decimal_marks)
        for name, values in read.items():
            trained = self.trained.get(fold(name)) if table.separator is None else None  # As for a single case.
            clues = shown[name] or ({trained} if trained else self.marks)
            mark = next(iter(clues)) if len(clues) == 1 else None
            if values and (name in formatted or mark != "."):
                plain = self._plain_values(table, name, values, mark)
                columns[name] = Cells(columns[name].codes, [plain.get(value, value) for value in columns[name].values])
                if any(value != new for value, new in plain.items()):
                    with_comma = next((value for value in values if "," in value), None)
                    marks[name] = (mark or self._usual_mark(table, name, with_comma) or "") if with_comma else ""
        return replace(table, columns=columns, decimal_marks=marks)

    def _check_assumption(self) -> None:
        if self.assumed and self.marks == {","}:
            raise InputError(self.assumed)

    def _readings(self, cells: Cells) -> Readings:
        """Return the readings of each value. When training, none at all unless all are numbers of one kind."""
        training, found = self.request.schema is None, Readings()
        for value in cells.values:
            if ways := readings(value):
                found[value] = ways
            elif training and value.lower() not in (*NO_NUMBER, *INFINITIES) and quantity(value) is None:
                return {}
        if not training:
            return found
        currencies = set(map(currency, found)) - {""}
        grades = all(len(value) < 3 for value in found) and any(value.endswith("-") for value in found)
        return {} if len(currencies) > 1 or grades else found

    def _plain_values(self, table: Table, name: str, values: Readings, mark: str | None) -> dict[str, str]:
        """Return the plain number for each value, where the column's or the input's clues show this `mark`."""
        # A format with numbers of its own writes them with a point, even beside text with a decimal comma.
        infers_marks = self.request.reading.infers_decimal_marks
        grouped = infers_marks and any("." in value and "," in value for value in values)
        own_numbers = table.separator is None and not grouped
        plain = {}
        for value, ways in values.items():
            if len(set(ways.values())) == 1:
                chosen = next(iter(ways))
            elif "," in value:
                chosen = mark or self._usual_mark(table, name, value) or ""
            elif own_numbers and (quantity(value) is not None or not infers_marks):
                chosen = "."
            else:
                chosen = mark or self._mark_of_lone_point(table, name, value, ways)
            if not chosen:
                raise InputError(_doubt(table, name, value, ways))
            plain[value] = ways[chosen]
        return plain

    def _usual_mark(self, table: Table, name: str, value: str) -> str | None:
        """Return the decimal mark for `1,234` where no other number shows it, or None if that would be a guess."""
        if table.separator == ",":
            return "."
        if not self.request.reading.infers_decimal_marks:
            return "," if table.separator == ";" else None
        if currency(value) in _POINT_CURRENCIES:
            return "."
        trained = self.trained.get(fold(name))
        if table.separator is None:
            return trained if self.request.schema else "."
        return trained if trained == "," or table.separator != ";" else None

    def _mark_of_lone_point(self, table: Table, name: str, value: str, ways: dict[str, str]) -> str:
        """Return the decimal mark for `1.234` where no other number shows it, or "" if that would be a guess."""
        # Text such as `1.200 €`, which no program wrote.
        if self.request.reading.infers_decimal_marks and quantity(value) is None:
            if trained := self.trained.get(fold(name)):
                return trained
            if currency(value) == "€" and value[0].isdigit():
                return ""
        if table.separator == ";":
            return ""
        if table.separator not in (",", None):
            self.assumed = self.assumed or _doubt(table, name, value, ways)
        return "."


def as_number_cells(cells: Cells) -> Cells:
    """Return a column as numbers if it holds nothing else, and otherwise as it is."""
    numbers = plain_numbers(cells)
    return cells if numbers is None else NumberCells(np.asarray(numbers, np.float64))


def _seems_formatted(values: str) -> bool:
    """A quick look through values with zero bytes between them, for a sign or for two points in one number."""
    signed = values.endswith("-") or not values.isascii() or any(sign in values for sign in _FORMAT_SIGNS)
    return signed or b".." in values.encode(errors="replace").translate(None, b"0123456789")


def _doubt(table: Table, name: str, value: str, ways: dict[str, str]) -> str:
    fraction = ways[","] if "," in value else f"{ways['.']}0"
    whole = ways["." if "," in value else ","]
    return (
        f"{table.where(table.columns[name].first(value))} has {value!r} in the column {name!r}, which could be "
        f"{whole} or {fraction}: no other number shows whether the {'comma' if ',' in value else 'point'} marks "
        f"thousands or decimals. Write it as one of those, or train with --nominal {name}."
    )
