"""Turning formatted numbers such as `1.234,50 €` into plain ones, so that the file format never changes a model."""

import re
from dataclasses import replace

import numpy as np

from ..learners.columns.names import WRITTEN
from ..learners.support.errors import InputError
from ..learners.tables.column import Cells, NumberCells
from ..learners.tables.formatted_numbers import currency, number_readings
from ..learners.tables.table import Table
from ..learners.tables.typed import plain_numbers
from ..learners.tables.values import INFINITIES, NO_NUMBER, fold, quantity
from .request import ReadRequest

MAX_VALUES_AS_TEXT = 1000
"""A column with more distinct numbers than this is parsed into `NumberCells`."""

Readings = dict[str, dict[str, str]]
"""For each value of a column, the plain number that it is under each decimal mark."""

_FORMAT_SIGNS = [*" ,'$%(", "-\0", "EUR", "USD"]
_AMBIGUOUS_POINTS = re.compile(r"[^.]*+(?:\.\d{3}(?!\d)[^.]*+)++")
_POINT_CURRENCIES = ("$", "£", "¥", "₹")


class NumberNormaliser:
    """Rewrites the formatted numbers of one input as plain ones, a batch at a time.

    The decimal mark of `1,234` or `1.234` is inferred from the other numbers in its column, then from those in the rest
    of the input, and then from the file format.
    """

    def __init__(self, request: ReadRequest) -> None:
        self.request = request
        self.marks: set[str] = set()
        """The decimal marks that the input has shown beyond doubt."""
        self.pending_error: str | None = None
        """The error to raise about an earlier batch, if decimal commas show that its `1.234` was misread."""
        columns = request.schema.columns if request.schema else {}
        self.trained_marks = {fold(name): each.decimal_mark for name, each in columns.items() if each.decimal_mark}

    def normalise(self, table: Table) -> Table:
        """Return a batch with its numbers plain, or as `NumberCells`. Raises `InputError` if one is unclear."""
        if table.separator is not None:
            self.marks.update(filter(None, table.decimal_marks.values()))
        written = {name + WRITTEN: table.columns[name] for name in self.request.numeric_columns_to_keep(table)}
        table = self._rewrite_formatted(table)
        columns = table.columns | written
        for name in self.request.columns_to_parse(table):
            if not isinstance(cells := columns[name], NumberCells) and len(cells.values) > MAX_VALUES_AS_TEXT:
                columns[name] = as_number_cells(cells)
        return table.having(columns)

    def _rewrite_formatted(self, table: Table) -> Table:
        candidates = [name for name in self.request.numeric(table) if not isinstance(table.columns[name], NumberCells)]
        texts = {name: "\0".join(table.columns[name].values) for name in candidates}
        formatted = {name for name, text in texts.items() if _seems_formatted(text)}
        with_points = {name for name, text in texts.items() if "." in text and table.separator not in (",", None)}
        self._raise_if_misread()
        if (
            not formatted
            and "," not in self.marks
            and not any(_AMBIGUOUS_POINTS.fullmatch(texts[n]) for n in with_points)
        ):
            return table
        read = {name: self._readings(table.columns[name]) for name in candidates if name in formatted | with_points}
        proven_marks = {
            name: {next(iter(by_mark)) for by_mark in read[name].values() if len(by_mark) == 1} for name in read
        }
        self.marks.update(*proven_marks.values())
        self._raise_if_misread()
        columns, marks = dict(table.columns), dict(table.decimal_marks)
        for name, values in read.items():
            # Input with no separator, such as records, is read by the trained mark, as a single case is.
            trained = self.trained_marks.get(fold(name)) if table.separator is None else None
            possible_marks = proven_marks[name] or ({trained} if trained else self.marks)
            mark = next(iter(possible_marks)) if len(possible_marks) == 1 else None
            if values and (name in formatted or mark != "."):
                plain = self._plain_values(table, name, values, mark)
                columns[name] = Cells(columns[name].codes, [plain.get(value, value) for value in columns[name].values])
                if any(value != new for value, new in plain.items()):
                    with_comma = next((value for value in values if "," in value), None)
                    marks[name] = (mark or self._mark_for_comma(table, name, with_comma) or "") if with_comma else ""
        return replace(table, columns=columns, decimal_marks=marks)

    def _raise_if_misread(self) -> None:
        if self.pending_error and self.marks == {","}:
            raise InputError(self.pending_error)

    def _readings(self, cells: Cells) -> Readings:
        """Return the readings of each value. When training, none at all unless all are numbers of one kind."""
        training, found = self.request.schema is None, Readings()
        for value in cells.values:
            if by_mark := number_readings(value):
                found[value] = by_mark
            elif training and value.lower() not in (*NO_NUMBER, *INFINITIES) and quantity(value) is None:
                return {}
        if not training:
            return found
        currencies = set(map(currency, found)) - {""}
        are_grades = all(len(value) < 3 for value in found) and any(value.endswith("-") for value in found)
        return {} if len(currencies) > 1 or are_grades else found

    def _plain_values(self, table: Table, name: str, values: Readings, mark: str | None) -> dict[str, str]:
        """Return the plain number for each value, given the decimal `mark` if other numbers have shown it."""
        # A format with a type for numbers, such as JSON, writes them with a point, whatever its text cells use.
        infers_marks = self.request.reading.infers_decimal_marks
        grouped = infers_marks and any("." in value and "," in value for value in values)
        has_number_type = table.separator is None and not grouped
        plain = {}
        for value, by_mark in values.items():
            if len(set(by_mark.values())) == 1:
                chosen = next(iter(by_mark))
            elif "," in value:
                chosen = mark or self._mark_for_comma(table, name, value) or ""
            elif has_number_type and (quantity(value) is not None or not infers_marks):
                chosen = "."
            else:
                chosen = mark or self._mark_for_point(table, name, value, by_mark)
            if not chosen:
                raise InputError(_ambiguity_message(table, name, value, by_mark))
            plain[value] = by_mark[chosen]
        return plain

    def _mark_for_comma(self, table: Table, name: str, value: str) -> str | None:
        """Return the decimal mark for `1,234` where no other number shows it, or None if that would be a guess."""
        if table.separator == ",":
            return "."
        if not self.request.reading.infers_decimal_marks:
            return "," if table.separator == ";" else None
        if currency(value) in _POINT_CURRENCIES:
            return "."
        trained = self.trained_marks.get(fold(name))
        if table.separator is None:
            return trained if self.request.schema else "."
        return trained if trained == "," or table.separator != ";" else None

    def _mark_for_point(self, table: Table, name: str, value: str, by_mark: dict[str, str]) -> str:
        """Return the decimal mark for `1.234` where no other number shows it, or "" if that would be a guess."""
        # A person wrote text such as `1.200 €`, so its point may well mark thousands.
        if self.request.reading.infers_decimal_marks and quantity(value) is None:
            if trained := self.trained_marks.get(fold(name)):
                return trained
            if currency(value) == "€" and value[0].isdigit():
                return ""
        if table.separator == ";":
            return ""
        if table.separator not in (",", None):
            self.pending_error = self.pending_error or _ambiguity_message(table, name, value, by_mark)
        return "."


def as_number_cells(cells: Cells) -> Cells:
    """Return a column as numbers if it holds nothing else, and otherwise as it is."""
    numbers = plain_numbers(cells)
    return cells if numbers is None else NumberCells(np.asarray(numbers, np.float64))


def _seems_formatted(values: str) -> bool:
    """Return whether any value has a formatting character or two points. Zero bytes separate the `values`."""
    signed = values.endswith("-") or not values.isascii() or any(sign in values for sign in _FORMAT_SIGNS)
    return signed or b".." in values.encode(errors="replace").translate(None, b"0123456789")


def _ambiguity_message(table: Table, name: str, value: str, by_mark: dict[str, str]) -> str:
    fraction = by_mark[","] if "," in value else f"{by_mark['.']}0"
    whole = by_mark["." if "," in value else ","]
    return (
        f"{table.where(table.columns[name].first(value))} has {value!r} in the column {name!r}, which could be "
        f"{whole} or {fraction}: no other number shows whether the {'comma' if ',' in value else 'point'} marks "
        f"thousands or decimals. Write it as one of those, or train with --nominal {name}."
    )
