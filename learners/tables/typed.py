"""Reading the cells of a column as values of its kind: numbers, dates and times."""

import re
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ..support.arrays import Floats
from ..support.errors import InputError
from .booleans import truth
from .column import Cells, NumberCells
from .dates import ANY_ORDER, date_readings, orders_shown, time_reading
from .durations import duration_seconds
from .formatted_numbers import number_readings
from .table import Table
from .values import INFINITIES, MISSING, NO_NUMBER, are_plain, loosely, number, quantity, spell

T = TypeVar("T")


class CellError(InputError):
    """A cell is no value of its column's kind. The message says what to do, and `at` adds where the cell is."""

    def at(self, where: str, cell: str, column: str, kind: str) -> InputError:
        """Return the error to raise for the `cell` of a `column` of this `kind`."""
        return InputError(f"{where} has {cell!r} in the {kind} column {column!r}. {self}")


def read_number(cell: str, decimal_mark: str = "") -> float:
    """Return the number in a cell, or NaN if it is missing. `decimal_mark` decides `1,234`. Raises `CellError`."""
    if (value := number(cell)) is not None:
        return value
    if cell.lower() in NO_NUMBER:
        return np.nan
    if cell.lower() in INFINITIES:
        return INFINITIES[cell.lower()]
    found = number_readings(cell)
    plain = [found[decimal_mark]] if decimal_mark in found else found.values()
    ways = sorted({way for way in map(number, plain) if way is not None})
    if not ways:
        raise CellError("Write a number, or leave it empty.")
    if len(ways) > 1:
        raise CellError(f"It could be {' or '.join(map(spell, ways))}.")
    return ways[0]


def read_duration(cell: str, short_form: str) -> str:
    """Return a duration's seconds, or "" if it is missing. A plain number is seconds already. Raises `CellError`."""
    if (seconds := duration_seconds(cell, short_form)) is not None:
        return spell(seconds)
    try:
        return spell(read_number(cell))
    except CellError:
        raise CellError("Write a duration, such as 33:06:28, or a number of seconds, or leave it empty.") from None


def read_date(cell: str, day_order: str = ANY_ORDER, *, keep_zone: bool = False) -> str:
    """Return a date in ISO form, or "" if it is missing. A day that the calendar lacks is returned as it is.

    Raises `CellError` for any other cell, and for a date that contradicts `day_order` or needs one.
    """
    if cell.lower() in NO_NUMBER:
        return ""
    found = date_readings(cell, day_order, keep_zone=keep_zone)
    if found is None:
        raise CellError("Write a date, such as 2024-03-31, or leave it empty.")
    if not found:
        return cell
    if reading := found.get(ANY_ORDER) or found.get(day_order):
        return reading
    if day_order != ANY_ORDER:
        raise CellError(f"That column is read {day_order}. Write it so, or as {min(found.values())}.")
    if len(ways := sorted(set(found.values()))) > 1:
        raise CellError(f"It could be {' or '.join(ways)}. Write it as one of those.")
    return ways[0]


def read_time(cell: str, *, keep_zone: bool = False) -> str:
    """Return a time of day in ISO form, or "" if it is missing. Raises `CellError` for any other cell."""
    if cell.lower() in NO_NUMBER:
        return ""
    if reading := time_reading(cell, keep_zone=keep_zone):
        return reading
    raise CellError("Write a time, such as 14:30, or leave it empty.")


def day_order_of(cells: Cells) -> str:
    """Return the order of day and month that a column's dates prove, or `ANY_ORDER` if they prove none or both."""
    without_year_first = [cell for cell in cells.occurring if not cell[:4].isdigit()]
    shown = orders_shown(map(date_readings, without_year_first))
    return shown.pop() if len(shown) == 1 else ANY_ORDER


def read_column(table: Table, column: str, kind: str, read: Callable[[str], str]) -> Cells:
    """Return a column with `read` applied to each value. Raises `InputError`, naming the row of a bad cell."""
    cells = table.columns[column]
    values = [_read_value(table, column, kind, value, read, "") for value in cells.values]
    return cells if values == cells.values else Cells(cells.codes, values)


def read_numbers(table: Table, column: str, decimal_mark: str = "") -> Floats:
    """Return each row's number, or NaN. Raises `InputError`, naming the row of a cell that is no number."""
    cells = table.columns[column]
    if isinstance(cells, NumberCells):
        return cells.per_row

    def read(cell: str) -> float:
        return read_number(cell, decimal_mark)

    parsed = cells.numbers.copy()
    for code in np.flatnonzero(np.isnan(parsed)).tolist():
        parsed[code] = _read_value(table, column, "numeric", cells.values[code], read, np.nan)
    return parsed[cells.codes]


def plain_numbers(cells: Cells) -> Floats | None:
    """Return each row's number or NaN; or None if some cell is a word, a formatted number or a code such as `007`."""
    if isinstance(cells, NumberCells):
        return cells.per_row
    values = cells.values
    in_bulk = len(values) > 1000 and number(values[0]) is not None and are_plain(values)
    parsed = cells.numbers.copy() if in_bulk else np.full(len(values), np.nan)
    used = np.bincount(cells.codes, minlength=len(values)) > 0
    for code in np.flatnonzero(np.isnan(parsed) & used).tolist():
        if (value := quantity(values[code])) is not None:
            parsed[code] = value
        elif (word := values[code].lower()) in INFINITIES:
            parsed[code] = INFINITIES[word]
        elif word not in NO_NUMBER:
            return None
    return parsed[cells.codes]


def _read_value(table: Table, column: str, kind: str, value: str, read: Callable[[str], T], unused: T) -> T:
    """Read one of a column's values. A bad one that no row holds, such as a dropped row's, gives `unused`."""
    try:
        return read(value)
    except CellError as error:
        cells = table.columns[column]
        if value not in cells.occurring:
            return unused
        raise error.at(table.where(cells.first(value)), value, column, kind) from None


def canonical(cell: str, day_order: str = ANY_ORDER) -> str:
    """Return a text that is the same for a cell in any file format, and whatever kind its column has.

    `day_order` decides a date such as `3/4/21`. Hashes of the result are stored, so it is part of the store's format.

    >>> [canonical(cell) for cell in ("4.0", "$1,037.50", "True", "12.03.2021", "New  York", "007", "?")]
    ['4', '1037.5', '1', '2021-03-12', 'new york', '007', '']
    """
    if cell in MISSING:
        return ""
    if quantity(cell) is not None:
        return loosely(cell)
    if (said := truth(cell, letters=False)) is not None:
        return "1" if said else "0"
    if cell.isascii() and not re.search(r"\d", cell):  # Most texts. Trying them as dates and amounts is slow.
        return loosely(cell)
    dates = date_readings(cell, day_order, other_languages=False) or {}
    if day_order in dates:
        return dates[day_order]
    ways = {*dates.values()} or {*number_readings(cell).values()}
    return loosely(ways.pop()) if len(ways) == 1 else time_reading(cell) or loosely(cell)
