"""What rows of cells have in common, whether from CSV or a sheet: titles, the header, and empty rows."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from ..learners.encoding.schema import Schema
from ..learners.support.arrays import Flags
from ..learners.support.errors import InputError, counted, guess, listing
from ..learners.tables.column import Cells, NumberCells
from ..learners.tables.table import Table, columns_of
from ..learners.tables.values import MISSING, NO_NUMBER, fold, number, numbers
from . import limits
from .request import Request

log = logging.getLogger("kbstore")
MOST_TITLE_ROWS = 30
_MIGHT_BE_DATA = "The first row of %s is read as its header. If it is data, pass --no-header."
UNNAMED = "it has no name in the header"
_WHOLE = r"-?(?:0|[1-9]\d{0,14})"
_PLAIN_NUMBERS = {
    "": re.compile(rf"(?:{_WHOLE} )++"),
    ".": re.compile(rf"(?:{_WHOLE}(?:\.\d+)?(?:[eE][+-]?\d+)? )++"),
    ",": re.compile(rf"(?:{_WHOLE}(?:,\d+)?(?:[eE][+-]?\d+)? )++"),
}
_NO_THOUSANDS = re.compile(r"[.,](?!\d{3} )")
_BY_POSITION = re.compile(r"c\d+")


def places(numbers: Sequence[int], unit: str = "line") -> Callable[[int], str]:
    """`Table.place` for rows that start on these lines."""
    kept = numbers if isinstance(numbers, range) else np.array(numbers, np.int64)
    return lambda row: f"{unit} {kept[row]}"


def check_names(names: Sequence[str], where: str, advice: str = "") -> None:
    limits.check_columns(len(names), where)
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise InputError(f"{where} has two columns named {name!r}. Rename one.{advice}")
        seen.add(name)


def names_by_position(width: int, schema: Schema | None, where: str) -> list[str]:
    """Names for columns that have none: `c1`, `c2` and so on, or the model's, in the order that it was trained with."""
    limits.check_columns(width, where)
    if schema is None:
        return [f"c{position}" for position in range(1, width + 1)]
    inputs = list(schema.kinds)
    trained = [name or f"(column {at})" for at, name in enumerate(schema.layout or [*inputs, schema.label], 1)]
    kept = [name for name in trained if name in schema.kinds or name == schema.label]
    for names in (trained, [name for name in trained if name != schema.label], inputs, kept):
        if len(names) == width:
            return names
    raise InputError(
        f"{where} has {counted(width, 'column')} and no header, but the model was trained on {listing(trained)}."
    )


class Grid:
    """The columns of a file, worked out from its first rows. `start` is the first of them that holds data."""

    def __init__(self, sample: list[list[str]], source: str, request: Request, separator: str | None) -> None:
        """`separator` is None for a sheet."""
        self.source, self.request, self.separator = source, request, separator
        self.unit = "row" if separator is None else "line"
        rows = [[cell.strip() for cell in row] for row in sample]
        top = next((at for at, row in enumerate(rows) if any(row)), None)
        if top is None:
            raise InputError(f"{source} is empty.")
        first = top if may_start_with_data(request) else _below_titles(rows, top, request)
        limits.check_columns(len(rows[first]), source)
        if first > top:
            log.warning("%s: the title %r is skipped.", source, " ".join(filter(None, rows[top]))[:60])
        below = [row for row in rows[first + 1 :] if any(row)]
        self.headed, self.unproven = _is_header(rows[first], below, source, request)
        self.start = first + 1 if self.headed else first
        self.header = rows[first] if self.headed else []
        self.unnamed: list[str] = []
        schema = request.schema
        if self.headed and (schema is None or request.named.intersection(map(fold, self.header))):
            self.names = [" ".join(name.split("\n")) or f"c{at}" for at, name in enumerate(self.header, 1)]
            self.unnamed = [name for name, heading in zip(self.names, self.header, strict=True) if not heading]
            check_names(self.names, source, " If the first row is data, pass --no-header.")
        elif self.headed and schema and not _is_positional(schema):
            headings = listing(_trimmed(self.header))
            raise InputError(
                f"{source} lacks the trained column {listing(schema.kinds)}; its first row is {headings}."
                f"{_near(self.header, schema)} If that row is data, pass --no-header."
            )
        else:
            width = max(len(_trimmed(row)) for row in [rows[first], *below] if len(row) == len(rows[first]))
            width = max(width, min(len(rows[first]), len(schema.kinds))) if schema else width
            self.names = names_by_position(width, schema, source)
        self.width = len(self.names)
        self.least_width = len(_trimmed(self.header)) if self.unnamed else self.width
        """A row may leave out the cells under the empty end of the header."""
        self.number_columns = self._number_columns(below)
        """By position, the columns that seem to hold distinct numbers: the decimal mark, or "" for whole numbers."""
        # With one column, an empty line is how an empty cell looks, and whoever asks is owed an answer to it.
        self.keeps_blanks = schema is not None and self.least_width == 1
        if self.keeps_blanks and not self.headed:
            self.start = 0

    def of_rows(self, rows: list[list[str]], lines: Sequence[int]) -> Table:
        if {self.width} != set(map(len, rows)):
            kept = [at for at, row in enumerate(rows) if self.keeps_blanks or "".join(row).strip()]
            rows, lines = [self._fitted(rows[at], lines[at]) for at in kept], [lines[at] for at in kept]
        return self.of_columns(columns_of(rows, self.width), lines)

    def of_columns(self, columns: list[Cells], lines: Sequence[int]) -> Table:
        named = dict(zip(self.names, columns, strict=True))
        for name in self.unnamed:
            if not isinstance(named[name], NumberCells) and not any(named[name].values):
                del named[name]
        parsed = {at: mark for at, mark in self.number_columns.items() if isinstance(columns[at], NumberCells)}
        marks = {self.names[at]: mark for at, mark in parsed.items() if mark and self.separator != ","}
        table = replace(self._table(named, len(lines)), place=places(lines, self.unit), decimal_marks=marks)
        if self.keeps_blanks:
            return table
        dropped = _rows_like([""] * self.width, columns)
        if self.headed and self.width > 1:  # Files that were joined end to end repeat their header.
            dropped |= _rows_like(self.header, columns)
        if self.unproven:
            last, heading = columns[self.least_width - 1], self.header[self.least_width - 1]
            if last.may_hold(heading) and last.holds(heading)[~dropped].any():
                log.warning(_MIGHT_BE_DATA, self.source)
                self.unproven = False
        return table.take(np.flatnonzero(~dropped)) if dropped.any() else table

    def _table(self, columns: dict[str, Cells], rows: int) -> Table:
        unused = {name: UNNAMED for name in columns if name in self.unnamed or is_pandas_unnamed(name)}
        return Table(columns, rows, self.source, unused=unused, separator=self.separator)

    def _number_columns(self, sample: list[list[str]]) -> dict[int, str]:
        rows = [row for row in sample if len(row) >= self.width]
        wanted = set(self.request.as_numbers(self._table(dict.fromkeys(self.names, Cells.filled("", 0)), 0)))
        marks = {}
        for at, name in enumerate(self.names):
            values = {row[at] for row in rows} - {""} if name in wanted else set()
            if 2 * len(values) > len(rows) and (mark := _plain_mark(values, self.separator)) is not None:
                marks[at] = mark
        return marks

    def _fitted(self, row: list[str], line: int) -> list[str]:
        if (row and len(row) < self.least_width) or "".join(row[self.width :]).strip():
            advice = "Put quotes round a cell that holds the separator."
            raise InputError(
                f"{self.source}, {self.unit} {line} has {counted(len(row), 'cell')}, but the "
                f"{'header' if self.headed else 'first row'} has {self.least_width}. "
                + (advice if len(row) > self.width else "Give every column a cell, even an empty one.")
            )
        return row[: self.width] + [""] * (self.width - len(row))


def is_pandas_unnamed(name: str) -> bool:
    """Whether it is the name that pandas gives to a column whose heading was empty."""
    return name.startswith("Unnamed: ") and name.removeprefix("Unnamed: ").isdigit()


def _plain_mark(values: set[str], separator: str | None) -> str | None:
    """Return the decimal mark that plain numbers have beyond doubt, "" for whole numbers, and otherwise None."""
    joined = " ".join(values) + " "
    for mark, pattern in _PLAIN_NUMBERS.items():
        if pattern.fullmatch(joined) and joined.count(" ") == len(values):
            if separator == ",":
                return None if mark == "," else "."
            return mark if not mark or _NO_THOUSANDS.search(joined) else None
    return None


def _rows_like(cells: Sequence[str], columns: list[Cells]) -> Flags:
    like = np.ones(len(columns[0]), np.bool_)
    for cell, column in sorted(
        zip(cells, columns, strict=False), key=lambda pair: not isinstance(pair[1], NumberCells)
    ):
        if not column.may_hold(cell):
            return np.zeros_like(like)
        like &= column.holds(cell)
    return like


def _trimmed(row: list[str]) -> list[str]:
    return row[: max(at for at, cell in enumerate(row) if cell) + 1]


def _near(header: list[str], schema: Schema) -> str:
    return next(filter(None, (guess(name, schema.kinds) for name in header[:20])), "")


def may_start_with_data(request: Request) -> bool:
    return request.header is False or (not request.header and bool(request.schema and _is_positional(request.schema)))


def _is_positional(schema: Schema) -> bool:
    return all(map(_BY_POSITION.fullmatch, [*schema.kinds, schema.label]))


def _below_titles(rows: list[list[str]], top: int, request: Request) -> int:
    """The first row of the table.

    A title is a lone cell, a comment, or a short row that an empty row sets apart or that a familiar header follows.
    """
    filled = [sum(map(bool, row)) for row in rows]
    usual = sorted(filter(None, filled))[sum(map(bool, filled)) // 2]
    for at in range(top, min(top + MOST_TITLE_ROWS, len(rows))):
        row, rest = rows[at], filled[at + 1 : at + MOST_TITLE_ROWS]
        familiar = len(request.familiar.intersection(map(fold, row)))
        if not filled[at]:
            continue
        if familiar and (request.sole or filled[at] > 1):
            return at
        lone = filled[at] == 1 and max(rest, default=0) > 1 and (usual > 1 or len(row) > 1 or len(rows) < 4)
        gap = rest.index(0) if 0 in rest else len(rest)
        after = next((rows[at + 1 + step] for step in range(gap, len(rest)) if rest[step]), [])
        apart = gap < 5 and bool(after) and max([filled[at], *rest[:gap]]) < sum(map(bool, after))
        announced = gap < 5 and len(request.familiar.intersection(map(fold, after))) > 1
        spanning = gap > 0 and filled[at] < rest[0] and len(request.familiar.intersection(map(fold, rows[at + 1]))) > 0
        alone = [[fold(request.sole)]] if request.sole else []
        announced |= any([*map(fold, filter(None, each))] in alone for each in rows[at + 1 : at + 3])
        if not (lone or apart or announced or spanning or (row[0].startswith("#") and filled[at] != usual)):
            return at
    return top


def _is_header(first: list[str], below: list[list[str]], source: str, request: Request) -> tuple[bool, bool]:
    """Whether the first row names the columns, and whether later rows may yet cast doubt on that."""
    if request.header is not None:
        return request.header, False
    if request.schema:
        return not _is_positional(request.schema) or all(map(_BY_POSITION.fullmatch, first)), False
    below = [row for row in below if len(row) >= len(first) and row != first]
    signs = [_sign(cell, [row[at] for row in below], request) for at, cell in enumerate(first) if cell not in MISSING]
    mostly_data = 2 * signs.count("data") > len(signs) or "sentence" in signs
    counting = len(first) > 2 and first == [str(at) for at in range(len(first))]  # As pandas writes an array.
    if mostly_data and "name" not in signs and signs[-1] != "rare" and not counting:
        log.warning(
            "%s seems to have no header, so its first row is data and its columns are c1 to c%d. "
            "Pass --no-header to confirm that, or --header.",
            *(source, len(first)),
        )
        return False, False
    untested = "name" not in signs and 0 < len(below) == len({row[-1] for row in below})  # No label recurs at all.
    if mostly_data or untested:
        log.warning(_MIGHT_BE_DATA, source)
    return True, not (mostly_data or untested) and "name" not in signs


def _sign(cell: str, column: list[str], request: Request) -> Literal["data", "sentence", "name", "rare", "none"]:
    """What a cell of the first row looks like, given the cells below it."""
    values = set(column) - MISSING
    parsed = zip(values, numbers(list(values)), strict=True)
    numeric = bool(values) and all(each is not None or value.lower() in NO_NUMBER for value, each in parsed)
    if cell in values or ((numeric or not values) and number(cell) is not None):
        return "data"
    if fold(cell) in request.familiar and not _BY_POSITION.fullmatch(cell):
        return "name"
    if numeric:
        return "none" if cell.lower() in NO_NUMBER else "name"
    if values and 10 * len(values) <= len(column):
        return "rare"
    sentences = 2 * sum(" " in value for value in values) > len(values)
    return "sentence" if sentences and cell.count(" ") > 1 else "none"
