"""What rows of cells have in common, whether from CSV or a sheet: column names, widths and empty rows."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..learners.columns.schema import Schema
from ..learners.support.arrays import Flags
from ..learners.support.errors import InputError, counted, guess, listing
from ..learners.tables.column import Cells, NumberCells
from ..learners.tables.table import Table, columns_of
from ..learners.tables.values import fold
from . import limits
from .header import MIGHT_BE_DATA, first_row_after_titles, is_header, is_positional, may_start_with_data
from .headings import RepeatedHeadings, count_extra_header_rows, names_groups, with_subheadings
from .request import ReadRequest

log = logging.getLogger("kbstore")
UNNAMED_REASON = "it has no name in the header"
_WHOLE = r"-?(?:0|[1-9]\d{0,14})"
_PLAIN_NUMBERS = {
    "": re.compile(rf"(?:{_WHOLE} )++"),
    ".": re.compile(rf"(?:{_WHOLE}(?:\.\d+)?(?:[eE][+-]?\d+)? )++"),
    ",": re.compile(rf"(?:{_WHOLE}(?:,\d+)?(?:[eE][+-]?\d+)? )++"),
}
_NO_THOUSANDS = re.compile(r"[.,](?!\d{3} )")


def row_namer(numbers: Sequence[int], unit: str = "line") -> Callable[[int], str]:
    """Return a function for `Table.place`, which names a row by the number of the line that it starts on."""
    kept = numbers if isinstance(numbers, range) else np.array(numbers, np.int64)
    return lambda row: f"{unit} {kept[row]}"


def check_names(names: Sequence[str], where: str, advice: str = "") -> None:
    """Raise `InputError` for too many columns, or for two with one name."""
    limits.check_columns(len(names), where)
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise InputError(f"{where} has two columns named {name!r}. Rename one.{advice}")
        seen.add(name)


def names_by_position(width: int, schema: Schema | None, where: str) -> list[str]:
    """Return names for the columns of a file with no header.

    In training they are `c1`, `c2` and so on. For a model they are its own, in the order of its training data.
    """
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

    def __init__(self, sample: list[list[str]], source: str, request: ReadRequest, separator: str | None) -> None:
        """`separator` is None for a sheet."""
        self.source, self.request, self.separator = source, request, separator
        self.unit = "row" if separator is None else "line"
        rows = [[cell.strip() for cell in row] for row in sample]
        top = next((at for at, row in enumerate(rows) if any(row)), None)
        if top is None:
            raise InputError(f"{source} is empty.")
        first = top if may_start_with_data(request) else first_row_after_titles(rows, top, request)
        limits.check_columns(len(rows[first]), source)
        if first > top:
            log.warning("%s: the title %r is skipped.", source, " ".join(filter(None, rows[top]))[:60])
        below = [row for row in rows[first + 1 :] if any(row)]
        self.has_header, self.header_is_doubtful = is_header(rows[first], below, source, request)
        self.start = first + 1 if self.has_header else first
        self.header = rows[first] if self.has_header else []
        self.extra_header_rows: list[list[str]] = []
        if self.has_header and request.header is None:
            self._skip_extra_header_rows(rows)
            below = [row for row in rows[self.start :] if any(row)]
        self.unnamed: list[str] = []
        self.repeated: RepeatedHeadings | None = None
        schema = request.schema
        if self.has_header and (schema is None or request.expected_names.intersection(map(fold, self.header))):
            self._name_columns(below)
        elif self.has_header and schema and not is_positional(schema):
            headings = listing(_without_trailing_blanks(self.header))
            raise InputError(
                f"{source} lacks the trained column {listing(schema.kinds)}; its first row is {headings}."
                f"{_spelling_hint(self.header, schema)} If that row is data, pass --no-header."
            )
        else:
            width = max(
                len(_without_trailing_blanks(row)) for row in [rows[first], *below] if len(row) == len(rows[first])
            )
            width = max(width, min(len(rows[first]), len(schema.kinds))) if schema else width
            self.names = names_by_position(width, schema, source)
        self.width = len(self.names)
        self.min_width = len(_without_trailing_blanks(self.header)) if self.unnamed else self.width
        """A row may leave out the cells under the empty end of the header."""
        self.number_columns = self._number_columns(below)
        """By position, the columns that seem to hold distinct numbers: the decimal mark, or "" for whole numbers."""
        # With one column, an empty line is a case with an empty cell, and must get its answer.
        self.keeps_blanks = schema is not None and self.min_width == 1
        if self.keeps_blanks and not self.has_header:
            self.start = 0

    def _skip_extra_header_rows(self, rows: list[list[str]]) -> None:
        """Move `start` past further rows of headings. Under a row of group names, the next one is the header."""
        extra = rows[self.start : self.start + count_extra_header_rows(self.header, rows[self.start :], self.request)]
        if not extra or extra[0] == self.header:
            return
        self.start += len(extra)
        if names_groups(self.header, extra[0], rows[self.start :]):
            log.warning("%s: the row of group names %s is skipped.", self.source, _quoted(self.header))
            self.header = extra.pop(0)
        for row in extra:
            log.warning(
                "%s: the row %s under the header holds more headings, and is skipped. If it is data, pass --header.",
                *(self.source, _quoted(row)),
            )
        self.extra_header_rows = extra

    def _name_columns(self, sample: list[list[str]]) -> None:
        headings = with_subheadings(self.header, self.extra_header_rows[0] if self.extra_header_rows else [])
        self.names = [" ".join(name.split("\n")) or f"c{at}" for at, name in enumerate(headings, 1)]
        if len(set(self.names)) < len(self.names):
            self.repeated = RepeatedHeadings(self.names, sample, self.source, self.request)
            self.names = self.repeated.names
            for note in self.repeated.notes:
                log.warning("%s", note)
        self.unnamed = [name for name, heading in zip(self.names, headings, strict=True) if not heading]

    def of_rows(self, rows: list[list[str]], lines: Sequence[int]) -> Table:
        """Return the table of rows that start on these `lines`. Raises `InputError` for a row of the wrong width."""
        if {self.width} != set(map(len, rows)):
            kept = [at for at, row in enumerate(rows) if self.keeps_blanks or "".join(row).strip()]
            rows, lines = [self._fit_to_width(rows[at], lines[at]) for at in kept], [lines[at] for at in kept]
        return self.of_columns(columns_of(rows, self.width), lines)

    def of_columns(self, columns: list[Cells], lines: Sequence[int]) -> Table:
        """Return the table of whole columns, without empty rows, repeated headers and empty unnamed columns."""
        named = dict(zip(self.names, columns, strict=True))
        for name in self.unnamed:
            if not isinstance(named[name], NumberCells) and not any(named[name].values):
                del named[name]
        place = row_namer(lines, self.unit)
        if self.repeated:
            self.repeated.join(named, lambda row: f"{self.source}, {place(row)}")
        parsed = {at: mark for at, mark in self.number_columns.items() if isinstance(columns[at], NumberCells)}
        marks = {self.names[at]: mark for at, mark in parsed.items() if mark and self.separator != ","}
        table = replace(self._table(named, len(lines)), place=place, decimal_marks=marks)
        if self.keeps_blanks:
            return table
        dropped = _rows_equal_to([""] * self.width, columns)
        if self.has_header and self.width > 1:  # Files that were joined end to end repeat their header.
            for row in [self.header, *self.extra_header_rows]:
                dropped |= _rows_equal_to(row, columns)
        if self.header_is_doubtful:
            last, heading = columns[self.min_width - 1], self.header[self.min_width - 1]
            if last.may_hold(heading) and last.holds(heading)[~dropped].any():
                log.warning(MIGHT_BE_DATA, self.source)
                self.header_is_doubtful = False
        return table.take(np.flatnonzero(~dropped)) if dropped.any() else table

    def _table(self, columns: dict[str, Cells], rows: int) -> Table:
        unused = {name: UNNAMED_REASON for name in columns if name in self.unnamed or is_pandas_unnamed(name)}
        return Table(columns, rows, self.source, unused=unused, separator=self.separator)

    def _number_columns(self, sample: list[list[str]]) -> dict[int, str]:
        rows = [row for row in sample if len(row) >= self.width]
        wanted = set(self.request.columns_to_parse(self._table(dict.fromkeys(self.names, Cells.filled("", 0)), 0)))
        if self.repeated:
            wanted = wanted.difference(*self.repeated.joined.values())
        marks = {}
        for at, name in enumerate(self.names):
            values = {row[at] for row in rows} - {""} if name in wanted else set()
            if 2 * len(values) > len(rows) and (mark := _certain_decimal_mark(values, self.separator)) is not None:
                marks[at] = mark
        return marks

    def _fit_to_width(self, row: list[str], line: int) -> list[str]:
        if (row and len(row) < self.min_width) or "".join(row[self.width :]).strip():
            advice = "Put quotes round a cell that holds the separator."
            raise InputError(
                f"{self.source}, {self.unit} {line} has {counted(len(row), 'cell')}, but the "
                f"{'header' if self.has_header else 'first row'} has {self.min_width}. "
                + (advice if len(row) > self.width else "Give every column a cell, even an empty one.")
            )
        return row[: self.width] + [""] * (self.width - len(row))


def is_pandas_unnamed(name: str) -> bool:
    """Whether it is the name that pandas gives to a column whose heading was empty."""
    return name.startswith("Unnamed: ") and name.removeprefix("Unnamed: ").isdigit()


def _certain_decimal_mark(values: set[str], separator: str | None) -> str | None:
    """Return the decimal mark that plain numbers have beyond doubt, "" for whole numbers, and otherwise None."""
    joined = " ".join(values) + " "
    for mark, pattern in _PLAIN_NUMBERS.items():
        if pattern.fullmatch(joined) and joined.count(" ") == len(values):
            if separator == ",":
                return None if mark == "," else "."
            return mark if not mark or _NO_THOUSANDS.search(joined) else None
    return None


def _rows_equal_to(cells: Sequence[str], columns: list[Cells]) -> Flags:
    """Return which rows have exactly these cells."""
    equal = np.ones(len(columns[0]), np.bool_)
    for cell, column in sorted(
        zip(cells, columns, strict=False), key=lambda pair: not isinstance(pair[1], NumberCells)
    ):
        if not column.may_hold(cell):
            return np.zeros_like(equal)
        equal &= column.holds(cell)
    return equal


def _without_trailing_blanks(row: list[str]) -> list[str]:
    return row[: max(at for at, cell in enumerate(row) if cell) + 1]


def _quoted(row: list[str]) -> str:
    return repr(", ".join(filter(None, row))[:60])


def _spelling_hint(header: list[str], schema: Schema) -> str:
    return next(filter(None, (guess(name, schema.kinds) for name in header[:20])), "")
