"""Large blocks of CSV: numbers through a kernel, and text through Arrow, with no Python object for a cell."""

import re
from collections.abc import Mapping
from itertools import chain

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ..learners.support.arrays import Floats
from ..learners.tables.column import Cells, NumberCells
from ..learners.tables.typed import plain_numbers
from . import limits
from .arrow import raw_cells
from .number_kernel import TEXT, WHOLE, take_numbers

_WORDS = pa.dictionary(pa.int32(), pa.string())


def parse_csv(text: str, separator: str, width: int, marks: Mapping[int, str]) -> list[Cells] | None:
    """Return the columns of whole lines of CSV; None unless each is a row of `width` cells, and perhaps empty ones.

    `marks` has the decimal mark of each column that is likely to hold distinct numbers, or "" for whole numbers.
    """
    data = text.encode(errors="replace")
    lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    given = width if '"' in text else max(width, text.count(separator, 0, text.find("\n")) + 1)
    if not 0 < lines * given <= len(data) or given > limits.MOST_COLUMNS:
        return None
    columns = _mixed(data, separator, given, lines, marks) if marks else _texts(data, separator, given, lines)
    if columns is None or any(value for cells in columns[width:] for value in cells.values):
        return None
    return columns[:width]


def _mixed(data: bytes, separator: str, width: int, lines: int, marks: Mapping[int, str]) -> list[Cells] | None:
    mark_bytes = np.array([(ord(marks[at]) if marks[at] else WHOLE) if at in marks else TEXT for at in range(width)])
    numbers, odd = np.empty((width, lines)), np.empty((len(marks) * lines, 4), np.int32)
    rest = np.empty(len(data) + lines, np.uint8)
    size, odd_cells = take_numbers(np.frombuffer(data, np.uint8), ord(separator), mark_bytes, numbers, odd, rest)
    if size < 0:
        return None
    odd, fitting = odd[:odd_cells], dict(marks)
    for column in np.unique(odd[:, 0]).tolist():
        _, rows, starts, ends = odd[odd[:, 0] == column].T.tolist()
        cells = [data[start:end].decode().strip() for start, end in zip(starts, ends, strict=True)]
        if (values := _odd_numbers(cells, marks[column])) is None:
            del fitting[column]
        else:
            numbers[column, rows] = values
    if len(fitting) < len(marks):
        return _mixed(data, separator, width, lines, fitting)
    texts = _texts(rest[:size].tobytes(), separator, width - len(marks) + 1, lines)
    if texts is None:
        return None
    each = iter(texts)
    return [NumberCells(numbers[at].copy()) if at in marks else next(each) for at in range(width)]


def _odd_numbers(cells: list[str], mark: str) -> Floats | None:
    """Return cells such as `NA`, `inf` and `1e-9` as numbers, or None if one of them is not a plain number."""
    if mark != "." and any("." in cell for cell in cells):
        return None
    return plain_numbers(Cells.of(cell.replace(mark or ".", ".") for cell in cells))


def _texts(data: bytes, separator: str, width: int, lines: int) -> list[Cells] | None:
    # The line before keeps Arrow from dropping a byte order mark; the one after shows up a quote that is left open.
    # The bytes go into Arrow's own memory, since its threads may let go of them while Python is shutting down.
    buffer = pa.allocate_buffer(len(data) + 2)
    with pa.FixedSizeBufferWriter(buffer) as writer:
        for part in b"\n", data, b"\n":
            writer.write(part)
    names = [str(position) for position in range(width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(buffer),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=buffer.size + 1, skip_rows=1),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, newlines_in_values=True),
            csv.ConvertOptions(column_types=dict.fromkeys(names, _WORDS), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != lines + 1:
        return None
    raw = list(map(raw_cells, table.columns))
    columns = [cells.map(str.strip) for cells in raw]
    padded = (old.values for old, new in zip(raw, columns, strict=True) if old.values != new.values)
    # Arrow takes a quote that follows a space literally.
    if b'"' in data and any(re.match(' +"', value) for value in chain.from_iterable(padded)):
        return None
    return list(map(_less_last_row, columns))


def _less_last_row(cells: Cells) -> Cells:
    last = int(cells.codes[-1])
    alone = last == len(cells.values) - 1 and not (cells.codes[:-1] == last).any()
    return Cells(cells.codes[:-1], cells.values[:-1] if alone else cells.values)
