"""Parsing large blocks of CSV with Arrow, so that no Python object is made for a cell."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ..learners.support.arrays import Floats
from ..learners.tables.column import Cells, NumberCells
from ..learners.tables.typed import plain_numbers
from . import limits
from .arrow import raw_cells, to_numpy, unchunked

_DICTIONARY = pa.dictionary(pa.int32(), pa.string())
_WHOLE_NUMBER = r"-?(?:0|[1-9]\d{0,14})"
"""It has no leading zero, as a code such as `007` has, and few enough digits for a float to hold it exactly."""


def parse_csv(text: str, separator: str, width: int, marks: Mapping[int, str]) -> list[Cells] | None:
    """Return the columns of some whole lines of CSV, or None unless each line is one row of `width` cells.

    A line may have further cells if they are empty. `marks` has, by position, the decimal mark of each column that is
    likely to hold distinct numbers, or "" for whole numbers.
    """
    data = text.encode(errors="replace")
    lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    cells_per_line = width if '"' in text else max(width, text.count(separator, 0, text.find("\n")) + 1)
    if not 0 < lines * cells_per_line <= len(data) or cells_per_line > limits.MAX_COLUMNS:
        return None
    types = [pa.string() if position in marks else _DICTIONARY for position in range(cells_per_line)]
    table = _read_with_arrow(data, separator, types)
    if table is None or table.num_rows != lines + 1:
        return None
    columns: list[Cells] = []
    for position, array in enumerate(table.columns):
        numbers = _numbers(unchunked(array)[:lines], marks[position]) if position in marks else None
        cells = _texts(array) if numbers is None else NumberCells(numbers)
        if cells is None:
            return None
        columns.append(cells)
    if any(value for cells in columns[width:] for value in cells.values):
        return None
    return columns[:width]


def _read_with_arrow(data: bytes, separator: str, types: list[Any]) -> Any:
    """Return Arrow's table, which has one empty row more than the data, or None if Arrow refuses the data."""
    # The line before keeps Arrow from dropping a byte order mark; the one after shows up a quote that is left open.
    # The bytes go into Arrow's own memory, since its threads may let go of them while Python is shutting down.
    buffer = pa.allocate_buffer(len(data) + 2)
    with pa.FixedSizeBufferWriter(buffer) as writer:
        for part in b"\n", data, b"\n":
            writer.write(part)
    column_types = {str(position): kind for position, kind in enumerate(types)}
    try:
        return csv.read_csv(
            pa.BufferReader(buffer),
            csv.ReadOptions(
                column_names=list(column_types), use_threads=False, block_size=buffer.size + 1, skip_rows=1
            ),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, newlines_in_values=True),
            csv.ConvertOptions(column_types=column_types, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None


def _numbers(array: Any, mark: str) -> Floats | None:
    """Return an array of strings as numbers, with NaN for a missing one, or None if some cell is no number."""
    import pyarrow.compute as pc

    fraction = rf"(?:[{mark}]\d*)?" if mark else ""
    is_plain = pc.match_substring_regex(array, f"^{_WHOLE_NUMBER}{fraction}$")
    plain = array.filter(is_plain)
    if mark == ",":
        plain = pc.replace_substring(plain, ",", ".")
    # The rest, such as `NA`, `inf` and `1e-9`, are few or repeat, and are read in Python.
    rest = raw_cells(array.filter(pc.invert(is_plain))).map(str.strip)
    if mark != "." and any("." in value for value in rest.values):
        return None
    other_numbers = plain_numbers(rest.map(lambda value: value.replace(mark or ".", ".")))
    if other_numbers is None:
        return None
    plain_rows = to_numpy(is_plain.cast(pa.uint8())).astype(bool)
    numbers = np.empty(len(array))
    numbers[plain_rows] = to_numpy(plain.cast(pa.float64())) + 0.0  # Adding 0 turns -0 into 0.
    numbers[~plain_rows] = other_numbers
    return numbers


def _texts(array: Any) -> Cells | None:
    """Return an array without its last row as stripped text, or None if Arrow may have misread a quote in it."""
    raw = raw_cells(array)
    cells = raw.map(str.strip)
    # Arrow takes a quote that follows a space literally.
    if raw.values != cells.values and any(re.match(' +"', value) for value in raw.values):
        return None
    last = int(cells.codes[-1])
    only_in_last_row = last == len(cells.values) - 1 and not (cells.codes[:-1] == last).any()
    return Cells(cells.codes[:-1], cells.values[:-1] if only_in_last_row else cells.values)
