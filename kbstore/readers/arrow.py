"""Parquet and Feather files, and Arrow and polars tables.

Arrays are read from their buffers, because Arrow's own conversions import pandas, which takes a second.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..learners.support.arrays import Floats, Ints
from ..learners.support.errors import InputError
from ..learners.tables.column import Cells, NumberCells, code_type
from ..learners.tables.table import Table
from ..learners.tables.values import ONE_VALUE, fold, spell
from . import limits
from .grid import check_names, row_namer
from .label_lists import may_list_labels, with_lists_as_cells
from .request import ReadRequest
from .sources import Source

BATCH_CELLS = 4_000_000


def read_parquet(source: Source, request: ReadRequest) -> Iterator[Table]:
    """Yield the rows of a Parquet file in batches."""
    from pyarrow import parquet

    file = source.binary()
    try:
        size = file.seek(0, 2)
        metadata = parquet.ParquetFile(file).metadata
        limits.check_columns(metadata.num_columns, source.name)
        unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        limits.check_unpacked(max(unpacked, metadata.num_rows * metadata.num_columns), size, source.name)
        flat = [column.path for column in metadata.schema if column.path == column.name]
        opened = parquet.ParquetFile(file, metadata=metadata, read_dictionary=flat, page_checksum_verification=True)
        first_row = 1
        for batch in opened.iter_batches(max(BATCH_CELLS // max(metadata.num_columns, 1), 1), use_threads=False):
            yield _table(batch, source.name, request, first_row)
            first_row += batch.num_rows
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise InputError(f"{source.name} is not a sound Parquet file: {str(error).strip()}") from None


def read_feather(source: Source, request: ReadRequest) -> Iterator[Table]:
    """Yield the rows of a Feather file, which is Arrow's IPC file format, in the batches that it was written in."""
    file = source.binary()
    try:
        size, unpacked, first_row = file.seek(0, 2), 0, 1
        opened = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
        limits.check_columns(len(opened.schema), source.name)
        for batch in map(opened.get_batch, range(opened.num_record_batches)):
            batch.validate(full=True)  # Arrow trusts the file's offsets, which may be damaged.
            unpacked += max(batch.nbytes, batch.num_rows * batch.num_columns)
            limits.check_unpacked(unpacked, size, source.name)
            yield _table(batch, source.name, request, first_row)
            first_row += batch.num_rows
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise InputError(f"{source.name} is not a sound Feather 2 file: {str(error).strip()}") from None


def read_arrow(data: Any, request: ReadRequest, *, whole: bool) -> Iterator[Table]:
    """Yield the rows of anything with Arrow's stream interface, such as a polars frame or a batch reader."""
    first_row = 1
    for batch in [pa.table(data)] if whole else pa.RecordBatchReader.from_stream(data):
        step = max(batch.num_rows if whole else BATCH_CELLS // max(batch.num_columns, 1), 1)
        for start in range(0, batch.num_rows, step):
            yield _table(batch.slice(start, step), "the data", request, first_row + start)
        first_row += batch.num_rows


def _table(batch: Any, source: str, request: ReadRequest, first_row: int) -> Table:
    names = [name.strip() for name in batch.schema.names]
    check_names(names, source)
    columns, index = {}, _pandas_index(batch.schema)
    for name, column in zip(names, batch.columns, strict=True):
        if name.startswith("__index_level_") or (name in index and fold(name) not in request.expected_names):
            continue
        if not request.needs(name):
            columns[name] = request.unneeded_column(column.to_pylist, batch.num_rows)
        elif pa.types.is_nested(column.type) and may_list_labels(name, names, request):
            cells = with_lists_as_cells(column.to_pylist(), request, lambda row: f"{source}, row {first_row + row}")
            columns[name] = Cells.of(map(spell, cells))
        elif pa.types.is_nested(column.type):
            raise InputError(f"{source} has lists or records in the column {name!r}, but {ONE_VALUE}.")
        else:
            try:
                columns[name] = _cells(column)
            except (pa.ArrowException, ValueError, OverflowError) as error:
                raise InputError(f"{source} has values in the column {name!r} that kb cannot read: {error}") from None
    return Table(columns, batch.num_rows, source, row_namer(range(first_row, first_row + batch.num_rows), "row"))


def _pandas_index(schema: Any) -> list[str]:
    """Return the columns in which pandas wrote a frame's index. As in the frame, one is used only if it is named."""
    try:
        return [name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)]
    except (ValueError, AttributeError, TypeError):
        return []


def _cells(column: Any) -> Cells:
    column = unchunked(column)
    if isinstance(column.type, pa.BaseExtensionType):  # Such as UUID and JSON.
        return Cells.of(map(spell, column.to_pylist()))
    if pa.types.is_floating(column.type) or (pa.types.is_integer(column.type) and not column.null_count):
        return NumberCells.of_array(to_numpy(column))
    if pa.types.is_dictionary(column.type):
        column.validate(full=True)  # In a damaged file, an index may point outside the dictionary.
    cells = raw_cells(column)
    types = set(map(type, cells.values))
    return cells.map(str.strip if types == {str} else str if types == {int} else spell)


def raw_cells(array: Any) -> Cells:
    """Return an array as a column whose values are Python objects, not yet written as text."""
    array = unchunked(array)
    if pa.types.is_decimal(array.type) and array.type.bit_width < 128:  # Arrow cannot dictionary-encode these.
        array = array.cast(pa.decimal128(array.type.precision, array.type.scale))
    if not pa.types.is_dictionary(array.type):
        array = array.dictionary_encode(null_encoding="encode")
    dictionary, indices = array.dictionary, array.indices
    values = dictionary.to_pylist()
    if pa.types.is_float32(dictionary.type):  # As a double, its 0.1 would be 0.10000000149.
        values = [None if value is None else np.float32(value) for value in values]
    codes = to_numpy(indices, null=len(values)).astype(code_type(len(values) + 1))
    return Cells(codes, [*values, ""] if indices.null_count else values)


def unchunked(array: Any) -> Any:
    """Return a column of an Arrow table as one array."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def to_numpy(array: Any, null: float = np.nan) -> Ints | Floats:
    """Return an array of numbers in numpy, with `null` for each null."""
    validity, data = array.buffers()
    rows = slice(array.offset, array.offset + len(array))
    kind = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
    numbers = np.frombuffer(data or b"", f"{kind}{array.type.bit_width // 8}", rows.stop)[rows]
    if not array.null_count:
        return numbers
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows]
    return np.where(valid, numbers, null if kind == "f" else np.int64(null))
