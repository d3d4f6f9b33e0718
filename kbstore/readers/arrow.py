"""Everything that goes through Arrow: blocks of CSV, Parquet files, and Arrow and polars tables.

Arrays are read from their buffers, because `to_numpy` and `pyarrow.array` import pandas, which takes a second.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from ..learners.support.errors import InputError
from ..learners.tables.column import Cells, code_type
from ..learners.tables.table import Table
from ..learners.tables.values import ONE_VALUE, spell
from . import limits
from .grid import check_names, places
from .request import Request
from .sources import Source

BATCH_CELLS = 4_000_000
_WORDS = pa.dictionary(pa.int32(), pa.string())


def parse_csv(text: str, separator: str, width: int) -> list[Cells] | None:
    """The columns of whole lines of CSV; None unless each line is a row of `width` cells, and perhaps empty ones."""
    from pyarrow import csv

    lines = text.count("\n")
    quoted = '"' in text
    given = width if quoted else max(width, text.count(separator, 0, text.find("\n")) + 1)
    if not 0 < lines * given <= len(text) or given > limits.MOST_COLUMNS:
        return None
    # The line before keeps Arrow from dropping a byte order mark; the one after shows up a quote that is left open.
    # The bytes go into Arrow's own memory, since its threads may let go of them while Python is shutting down.
    data = text.encode(errors="replace")
    buffer = pa.allocate_buffer(len(data) + 2)
    with pa.FixedSizeBufferWriter(buffer) as writer:
        for part in b"\n", data, b"\n":
            writer.write(part)
    names = [str(position) for position in range(given)]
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
    raw = [_raw_cells(column) for column in table.columns]
    columns = [cells.map(str.strip) for cells in raw]
    padded = (old.values for old, new in zip(raw, columns, strict=True) if old.values != new.values)
    # Arrow takes a quote that follows a space literally.
    if quoted and any(re.match(' +"', value) for value in chain.from_iterable(padded)):
        return None
    if any(value for cells in columns[width:] for value in cells.values):
        return None
    return [_less_last_row(cells) for cells in columns[:width]]


def _less_last_row(cells: Cells) -> Cells:
    last = int(cells.codes[-1])
    alone = last == len(cells.values) - 1 and not (cells.codes[:-1] == last).any()
    return Cells(cells.codes[:-1], cells.values[:-1] if alone else cells.values)


def read_parquet(source: Source, request: Request) -> Iterator[Table]:
    from pyarrow import parquet

    file = source.binary()
    try:
        size = file.seek(0, 2)
        facts = parquet.ParquetFile(file).metadata
        limits.check_columns(facts.num_columns, source.name)
        unpacked = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
        limits.check_unpacked(max(unpacked, facts.num_rows * facts.num_columns), size, source.name)
        flat = [column.path for column in facts.schema if column.path == column.name]
        opened = parquet.ParquetFile(file, metadata=facts, read_dictionary=flat, page_checksum_verification=True)
        first = 1
        for batch in opened.iter_batches(max(BATCH_CELLS // max(facts.num_columns, 1), 1), use_threads=False):
            yield _table(batch, source.name, request, first)
            first += batch.num_rows
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise InputError(f"{source.name} is not a sound Parquet file: {str(error).strip()}") from None


def read_arrow(data: Any, request: Request, *, whole: bool) -> Iterator[Table]:
    """Anything that offers Arrow's stream interface, such as a polars frame or a reader of record batches."""
    first = 1
    for batch in [pa.table(data)] if whole else pa.RecordBatchReader.from_stream(data):
        step = max(batch.num_rows if whole else BATCH_CELLS // max(batch.num_columns, 1), 1)
        for start in range(0, batch.num_rows, step):
            yield _table(batch.slice(start, step), "the data", request, first + start)
        first += batch.num_rows


def _table(batch: Any, source: str, request: Request, first: int) -> Table:
    names = [name.strip() for name in batch.schema.names]
    check_names(names, source)
    columns = {}
    for name, column in zip(names, batch.columns, strict=True):
        if name.startswith("__index_level_"):  # Where pandas keeps the numbers of its rows.
            continue
        if not request.needs(name):
            columns[name] = Cells.filled("", batch.num_rows)
        elif pa.types.is_nested(column.type):
            raise InputError(f"{source} has lists or records in the column {name!r}, but {ONE_VALUE}.")
        else:
            try:
                columns[name] = _cells(column)
            except (pa.ArrowException, ValueError, OverflowError) as error:
                raise InputError(f"{source} has values in the column {name!r} that kb cannot read: {error}") from None
    return Table(columns, batch.num_rows, source, places(range(first, first + batch.num_rows), "row"))


def _cells(column: Any) -> Cells:
    if pa.types.is_dictionary(column.type):
        column.validate(full=True)  # In a damaged file, an index may point outside the dictionary.
    cells = _raw_cells(column)
    types = set(map(type, cells.values))
    return cells.map(str.strip if types == {str} else str if types == {int} else spell)


def _raw_cells(column: Any) -> Cells:
    """A column whose values are still Python's objects, unspelled."""
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode(null_encoding="encode")
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    dictionary, indices = column.dictionary, column.indices
    values = dictionary.to_pylist()
    if pa.types.is_float32(dictionary.type):  # As a double, its 0.1 would be 0.10000000149.
        values = [None if value is None else np.float32(value) for value in values]
    validity, data = indices.buffers()
    rows = slice(indices.offset, indices.offset + len(indices))
    codes = np.frombuffer(data, str(indices.type), rows.stop)[rows].astype(code_type(len(values) + 1))
    if indices.null_count:
        codes[np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows] == 0] = len(values)
        values.append("")
    return Cells(codes, values)
