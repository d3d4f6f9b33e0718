"""Settling how a file writes its numbers, a column at a time."""

import re
from dataclasses import replace

from ..learners.support.errors import InputError
from ..learners.tables.column import Cells
from ..learners.tables.formatted_numbers import readings
from ..learners.tables.table import Kind, Table
from ..learners.tables.values import NO_NUMBER, fold, quantity
from .request import Request

_SIGNS_OF_DRESS = [*" ,'’\xa0\u202f\u2009$€£¥%(", "-\0"]
_UNSURE_POINTS = re.compile(r"[^.]*+(?:\.\d{3}(?!\d)[^.]*+)++")


def _seems_dressed(values: str) -> bool:
    """A quick look through values with zero bytes between them, for a sign or for two points in one number."""
    signed = values.endswith("-") or any(sign in values for sign in _SIGNS_OF_DRESS)
    return signed or b".." in values.encode(errors="replace").translate(None, b"0123456789")


class Numerals:
    """Rewrites a file's columns of numbers plainly.

    `1,234` and `1.234` are settled by the numbers in the column, then by those in the file, then by the separator.
    """

    def __init__(self, request: Request, separator: str | None) -> None:
        """With no separator it is a workbook, whose own numbers come with a decimal point."""
        self.request, self.workbook = request, separator is None
        self.usual = {",": ".", ";": ","}.get(separator or "")
        self.assumed: str | None = None
        """An earlier block's doubtful number that was read with a decimal point."""
        self.marks: set[str] = set()
        """The decimal marks that the file has shown beyond doubt."""

    def plain(self, table: Table) -> Table:
        columns = {name: table.columns[name] for name in self._candidates(table)}
        texts = {name: "\0".join(cells.values) for name, cells in columns.items()}
        dressed = {name for name, text in texts.items() if _seems_dressed(text)}
        pointed = {name for name, text in texts.items() if "." in text and self.usual != "." and not self.workbook}
        unsure = any(_UNSURE_POINTS.fullmatch(texts[name]) for name in pointed)
        if not dressed and not unsure and "," not in self.marks:
            return table
        read = {name: self._read(columns[name]) for name in dressed | pointed}
        marks = {name: {next(iter(ways)) for ways in read[name].values() if len(ways) == 1} for name in read}
        self.marks.update(*marks.values())
        if self.assumed and self.marks == {","}:
            raise InputError(self.assumed)
        changed, kinds = dict(table.columns), dict[str, Kind](table.kinds)
        for name, values in read.items():
            shown = marks[name] or self.marks
            mark = next(iter(shown)) if len(shown) == 1 else None
            if values and (name in dressed or mark != "."):
                plain = {value: self._settled(value, ways, mark, table, name) for value, ways in values.items()}
                changed[name] = Cells(columns[name].codes, [plain.get(value, value) for value in columns[name].values])
                if any(value != new for value, new in plain.items()):
                    kinds[name] = "numeric"
        return replace(table, columns=changed, kinds=kinds)

    def _candidates(self, table: Table) -> list[str]:
        schema, roles = self.request.schema, self.request.roles
        if schema:
            numeric = set(map(fold, schema.named("numeric")))
            return [name for name in table.columns if fold(name) in numeric]
        label = self.request.label(table.columns)
        others = {fold(name.strip()) for name in (*roles.nominal, *roles.text, *roles.ignore)}
        return [name for name in table.columns if name != label and fold(name) not in others]

    def _read(self, cells: Cells) -> dict[str, dict[str, str]]:
        """The readings of each value. When training, none at all unless all are numbers of one kind."""
        found: dict[str, dict[str, str]] = {}
        for value in cells.values:
            if ways := readings(value):
                found[value] = ways
            elif not self.request.schema and value.lower() not in NO_NUMBER and quantity(value) is None:
                return {}
        currencies = set("$€£¥").intersection("".join(found))
        grades = all(len(value) < 3 for value in found) and any(value.endswith("-") for value in found)
        return {} if not self.request.schema and (len(currencies) > 1 or grades) else found

    def _settled(self, value: str, ways: dict[str, str], mark: str | None, table: Table, name: str) -> str:
        if len(set(ways.values())) == 1:
            return next(iter(ways.values()))
        pointed = "," not in value
        if pointed and self.workbook:
            return ways["."]
        if mark := mark or (None if pointed else self.usual):
            return ways[mark]
        if pointed and self.usual != ",":
            self.assumed = self.assumed or (None if self.usual else _doubt(value, ways, table, name))
            return ways["."]
        raise InputError(_doubt(value, ways, table, name))


def _doubt(value: str, ways: dict[str, str], table: Table, name: str) -> str:
    fraction = ways[","] if "," in value else f"{ways['.']}0"
    whole = ways["." if "," in value else ","]
    return (
        f"{table.where(table.columns[name].first(value))} has {value!r} in the column {name!r}, which could be "
        f"{whole} or {fraction}. Write it as one of those, or train with --nominal {name}."
    )
