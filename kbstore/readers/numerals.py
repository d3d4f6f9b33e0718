"""Numbers as spreadsheets show them: `1,5`, `1.234,50 €`, `$1,234.50`, `12%` and `(3.50)`."""

import re
from dataclasses import replace
from decimal import Decimal

from ..learners.cells import Cells
from ..learners.errors import InputError
from ..learners.table import Kind, Table
from ..learners.values import NO_NUMBER, fold, quantity
from .request import Request

_DRESS = re.compile(r"(\()?([+−-]?)[$€£¥]?\s?([+−-]?)([\d.,'’\s]{0,40}\d(?:[eE][+-]?\d{1,3})?)\s?([$€£¥%]?)(?(1)\))")
_BODIES = {
    mark: re.compile(rf"(?:[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{3}})+|[1-9]\d*|0?)(?:[{mark}]\d+)?(?:[eE].+)?")
    for mark, group in (".,", ",.")
}
_DRESSED = re.compile(r"[,'’\s$€£¥%(]")


def _readings(text: str) -> dict[str, str]:
    """The plain number that `text` is, for each decimal mark with which it is one."""
    dress = _DRESS.fullmatch(text)
    if dress is None:
        return {}
    bracket, before, after, body, unit = dress.groups()
    sign = "-" if bracket or (before + after).strip("+") else ""
    found = {}
    for mark, pattern in _BODIES.items():
        if pattern.fullmatch(body):
            plain = sign + re.sub(rf"[^\d{mark}eE+-]", "", body).replace(mark, ".")
            found[mark] = f"{Decimal(plain).scaleb(-2):f}" if unit == "%" else plain
    return found


class Numerals:
    """Rewrites a file's columns of numbers plainly.

    `1,234` and `1.234` are settled by the numbers in the column, then by those in the file, then by the separator.
    """

    def __init__(self, request: Request, separator: str) -> None:
        self.request = request
        self.usual = {",": ".", ";": ","}.get(separator)
        self.marks: set[str] = set()
        """The decimal marks that the file has shown beyond doubt."""

    def plain(self, table: Table) -> Table:
        columns = {name: table.columns[name] for name in self._candidates(table)}
        dressed = {name for name, cells in columns.items() if _DRESSED.search("".join(cells.values))}
        if not dressed and "," not in self.marks:
            return table
        read = {name: self._read(cells) for name, cells in columns.items() if name in dressed or self.usual != "."}
        marks = {name: {next(iter(ways)) for ways in read[name].values() if len(ways) == 1} for name in read}
        self.marks.update(*marks.values())
        changed, kinds = dict(table.columns), dict[str, Kind](table.kinds)
        for name, values in read.items():
            shown = marks[name] or self.marks
            mark = next(iter(shown)) if len(shown) == 1 else None
            if values and (name in dressed or mark == ","):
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
        """The readings of each value. When training, none at all unless every value is a number."""
        found = {}
        for value in cells.values:
            if ways := _readings(value):
                found[value] = ways
            elif not self.request.schema and value.lower() not in NO_NUMBER and quantity(value) is None:
                return {}
        return found

    def _settled(self, value: str, ways: dict[str, str], mark: str | None, table: Table, name: str) -> str:
        if len(set(ways.values())) == 1:
            return next(iter(ways.values()))
        if mark := mark or ("." if "," not in value else self.usual):
            return ways[mark]
        raise InputError(
            f"{table.where(table.columns[name].first(value))} has {value!r} in the column {name!r}, which could be "
            f"{ways['.']} or {ways[',']}. Write it as one of those, or train with --nominal {name}."
        )
