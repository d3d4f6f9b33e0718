"""Numbers as spreadsheets show them: `1,5`, `1.234,50 €`, `$1,234.50`, `12%`, `(3.50)` and `3.50-`."""

import logging
import re
from dataclasses import replace
from decimal import Decimal

from ..learners.cells import Cells
from ..learners.errors import InputError
from ..learners.table import Kind, Table
from ..learners.values import NO_NUMBER, fold, quantity
from .request import Request

_DRESS = re.compile(
    r"(\()?([+−-]?)[$€£¥]?\s?([+−-]?)([0-9.,'’\s]{0,40}[0-9](?:[eE][+-]?[0-9]{1,3})?)(-?)\s?([$€£¥%]?)(?(1)\))"
)
_BODIES = {
    mark: re.compile(rf"(?:[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{3}})+|[1-9]\d*|0?)(?:[{mark}]\d+)?(?:[eE].+)?")
    for mark, group in (".,", ",.")
}
_SIGNS_OF_DRESS = [*" ,'’\xa0\u202f\u2009$€£¥%(", "-\0"]
_UNSURE_POINTS = re.compile(r"[^.]*+(?:\.\d{3}(?!\d)[^.]*+)++")
log = logging.getLogger("kbstore")


def _readings(text: str) -> dict[str, str]:
    """The plain number that `text` is, for each decimal mark with which it is one."""
    dress = _DRESS.fullmatch(text)
    if dress is None:
        return {}
    bracket, before, after, body, last, unit = dress.groups()
    sign = "-" if bracket or (before + after + last).strip("+") else ""
    found = {}
    for mark, pattern in _BODIES.items():
        if pattern.fullmatch(body):
            plain = sign + re.sub(rf"[^\d{mark}eE+-]", "", body).replace(mark, ".")
            found[mark] = f"{Decimal(plain).scaleb(-2):f}" if unit == "%" else plain
    return found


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
        self.warned = False
        self.marks: set[str] = set()
        """The decimal marks that the file has shown beyond doubt."""

    def plain(self, table: Table) -> Table:
        columns = {name: table.columns[name] for name in self._candidates(table)}
        texts = {name: "\0".join(cells.values) for name, cells in columns.items()}
        dressed = {name for name, text in texts.items() if _seems_dressed(text)}
        pointed = {name for name, text in texts.items() if "." in text and self.usual != "." and not self.workbook}
        unsure = self.usual == "," and any(_UNSURE_POINTS.fullmatch(texts[name]) for name in pointed)
        if not dressed and not unsure and "," not in self.marks:
            return table
        read = {name: self._read(columns[name]) for name in dressed | pointed}
        marks = {name: {next(iter(ways)) for ways in read[name].values() if len(ways) == 1} for name in read}
        self.marks.update(*marks.values())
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
        if "," not in value and (self.workbook or not mark):
            if self.usual == "," and not self.warned:
                self.warned = True
                log.warning(
                    "%s: %s in the column %r is read as a fraction. If its point marks thousands, remove it.",
                    *(table.source, value, name),
                )
            return ways["."]
        if mark := mark or self.usual:
            return ways[mark]
        raise InputError(
            f"{table.where(table.columns[name].first(value))} has {value!r} in the column {name!r}, which could be "
            f"{ways['.']} or {ways[',']}. Write it as one of those, or train with --nominal {name}."
        )
