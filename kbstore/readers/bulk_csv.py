"""Large blocks of CSV, through Arrow. Columns of numbers are parsed there too, with no Python object for a cell."""

import re
from collections.abc import Mapping
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ..learners.support.threads import parallel_map, thread_count
from ..learners.tables.column import Cells, NumberCells
from ..learners.tables.values import EXACT_INTEGERS
from . import limits
from .arrow import array_of, raw_cells

_WORDS = pa.dictionary(pa.int32(), pa.string())
LEAST_BYTES_A_THREAD = 500_000


def parse_csv(text: str, separator: str, width: int, marks: Mapping[int, str]) -> list[Cells] | None:
    """Return the columns of whole lines of CSV; None unless each is a row of `width` cells, and perhaps empty ones.

    `marks` has the decimal mark of each column that is likely to hold distinct numbers, or "" for whole numbers.
    """
    data, quoted = text.encode(errors="replace"), '"' in text
    given = width if quoted else max(width, text.count(separator, 0, text.find("\n")) + 1)
    # Only where no cell is quoted does every line end a row.
    shares = 1 if quoted else max(min(thread_count(), len(data) // LEAST_BYTES_A_THREAD), 1)
    ends = sorted({data.index(b"\n", len(data) * share // shares - 1) + 1 for share in range(1, shares + 1)})
    parts = [memoryview(data)[start:end] for start, end in pairwise([0, *ends])]
    parsed = parallel_map(lambda part: _parse(part, separator, given, marks, quoted=quoted), parts)
    if None in parsed:
        return None
    by_column = list(zip(*filter(None, parsed), strict=True))
    if any(len(set(map(type, cells))) > 1 for cells in by_column):  # Some part of a column is not numbers after all.
        return parse_csv(text, separator, width, {})
    columns = [cells[0] if len(cells) == 1 else Cells.joined(cells) for cells in by_column]
    return None if any(value for cells in columns[width:] for value in cells.values) else columns[:width]


def _parse(
    data: memoryview, separator: str, width: int, marks: Mapping[int, str], *, quoted: bool
) -> list[Cells] | None:
    lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    if not 0 < lines * width <= len(data) or width > limits.MOST_COLUMNS:
        return None
    # The line before keeps Arrow from dropping a byte order mark; the one after shows up a quote that is left open.
    # The bytes go into Arrow's own memory, since its threads may let go of them while Python is shutting down.
    buffer = pa.allocate_buffer(len(data) + 2)
    with pa.FixedSizeBufferWriter(buffer) as writer:
        for part in b"\n", data, b"\n":
            writer.write(part)
    types = {str(at): pa.string() if at in marks else _WORDS for at in range(width)}
    try:
        table = csv.read_csv(
            pa.BufferReader(buffer),
            csv.ReadOptions(column_names=list(types), use_threads=False, block_size=buffer.size + 1, skip_rows=1),
            csv.ParseOptions(
                delimiter=separator, quote_char=quoted and '"', newlines_in_values=quoted, ignore_empty_lines=False
            ),
            csv.ConvertOptions(column_types=types, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != lines + 1:
        return None
    arrays = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    numbers = {at: cells for at, mark in marks.items() if (cells := _numbers(arrays[at][:lines], mark)) is not None}
    raw = {at: _less_last_row(raw_cells(array)) for at, array in enumerate(arrays) if at not in numbers}
    texts = {at: cells.map(str.strip) for at, cells in raw.items()}
    padded = (cells.values for at, cells in raw.items() if cells.values != texts[at].values)
    # Arrow takes a quote that follows a space literally.
    if quoted and any(re.match(' +"', value) for value in chain.from_iterable(padded)):
        return None
    return [numbers[at] if at in numbers else texts[at] for at in range(width)]


def _less_last_row(cells: Cells) -> Cells:
    last = int(cells.codes[-1])
    alone = last == len(cells.values) - 1 and not (cells.codes[:-1] == last).any()
    return Cells(cells.codes[:-1], cells.values[:-1] if alone else cells.values)


def _numbers(strings: Any, mark: str) -> NumberCells | None:
    """Parse an array of strings. Return None unless each is empty, or a plain number with this decimal mark."""
    _, offset_buffer, byte_buffer = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(strings) + 1)
    if not offsets[-1]:
        return None
    characters = np.frombuffer(byte_buffer, np.uint8, offsets[-1])
    if mark != "." and (characters == ord(".")).any():
        return None
    if mark == ",":
        byte_buffer = pa.py_buffer(np.where(characters == ord(","), np.uint8(ord(".")), characters))
    filled = offsets[1:] > offsets[:-1]
    validity = None if filled.all() else pa.py_buffer(np.packbits(filled, bitorder="little"))
    try:
        parsed = pa.Array.from_buffers(pa.string(), len(strings), [validity, offset_buffer, byte_buffer]).cast(
            "float64"
        )
    except pa.ArrowInvalid:
        return None
    numbers = array_of(parsed) + 0.0  # Adding 0 turns -0 into 0.
    if not mark:  # Whole numbers with a leading zero, or too long for a float, are codes.
        zero_first = characters[offsets[:-1][np.diff(offsets) > 1]] == ord("0")
        if zero_first.any() or (np.abs(numbers) >= EXACT_INTEGERS).any():
            return None
    return NumberCells(numbers)
