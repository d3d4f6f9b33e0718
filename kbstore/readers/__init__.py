"""Files, data frames and records to a `Table`. Importing this loads no table library."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypedDict, Unpack

from ..learners.encoding.inference import infer
from ..learners.encoding.roles import Roles, label_among
from ..learners.encoding.schema import Schema
from ..learners.support.errors import InputError, UsageError
from ..learners.tables.column import NumberCells
from ..learners.tables.table import BARE, Table
from . import limits
from .joining import join
from .objects import read_cases, read_frame
from .request import Request

Data = str | os.PathLike[str] | Table | Iterable[Any]
"""A path, `"-"` for standard input, an open file, a list of paths, a data frame, or an iterable of dicts or strings."""


class Reading(TypedDict, total=False):
    header: bool | None
    encoding: str | None
    input_format: str | None


def read(data: Data, expect: Schema | Roles | None = None, **reading: Unpack[Reading]) -> Table:
    """All of the data. `expect` is the schema of the model that it is for, or the user's roles when training."""
    if isinstance(data, Table):
        return data
    request = _request(expect, reading)
    table = join(map(_checked, _batches(data, request, reading, whole=True)), request)
    if request.schema is None:
        _check_size(table, request.roles)
    return table


def stream(data: Data, expect: Schema, **reading: Unpack[Reading]) -> Iterator[Table]:
    """The data a batch at a time, in constant memory. A line on standard input is yielded as soon as it arrives."""
    if isinstance(data, Table):
        return iter([data])
    return map(_checked, _batches(data, _request(expect, reading), reading, whole=False))


def _request(expect: Schema | Roles | None, reading: Reading) -> Request:
    for name in reading.keys() - Reading.__annotations__.keys():
        raise UsageError(f"There is no option {name!r}. Those for reading are header, encoding and input_format.")
    if isinstance(expect, Schema):
        return Request(expect, Roles(), reading.get("header"))
    return Request(None, expect or Roles(), reading.get("header"))


def _batches(data: Any, request: Request, reading: Reading, *, whole: bool) -> Iterator[Table]:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return read_frame(data, request, whole=whole)
    if hasattr(data, "__arrow_c_stream__") and (hasattr(data, "columns") or hasattr(data, "schema")):
        from .arrow import read_arrow

        return read_arrow(data, request, whole=whole)
    if isinstance(data, str | os.PathLike) or hasattr(type(data), "read"):
        return _files([data], request, reading, whole=whole)
    # Strings are cases for a model. They have no labels to train on, so there they are paths.
    path = os.PathLike if request.schema else (os.PathLike, str)
    if isinstance(data, list | tuple) and data and isinstance(data[0], path):
        return _files(data, request, reading, whole=whole)
    if isinstance(data, bytes) or not isinstance(data, Iterable):
        raise InputError(
            f"Data is a path, a data frame, or an iterable of dicts or strings, not {type(data).__name__}."
        )
    if hasattr(data, "to_pylist"):
        data = data.to_pylist()
    return read_cases([data] if isinstance(data, Mapping) else data, request)


def _files(files: Iterable[Any], request: Request, reading: Reading, *, whole: bool) -> Iterator[Table]:
    from .formats import batches
    from .sources import opened, without_names_files

    for file in without_names_files(list(files)):
        with opened(file, reading.get("encoding"), live=not whole) as source:
            rows = 0
            for table in batches(source, request, reading.get("input_format")):
                rows += table.rows
                if table.rows:
                    yield table
            if not rows and (whole or source.path):  # A pipe may well have nothing to ask.
                raise InputError(f"{source.name} has no rows: it is empty, or holds a header alone.")


def _checked(table: Table) -> Table:
    """Refuse a cell that is too long, or that is not Unicode, as a lone surrogate in JSON is not."""
    for name, cells in table.columns.items():
        text = name + ("" if isinstance(cells, NumberCells) else "".join(cells.values))
        cell = "a text" if name == BARE else f"the column {name!r}"
        if len(text) > limits.MOST_CELL_CHARACTERS:
            limits.check(len(name), limits.MOST_CELL_CHARACTERS, "characters in a column's name", table.source)
            if len(longest := max(cells.values, key=len)) > limits.MOST_CELL_CHARACTERS and cells.holds(longest).any():
                where = table.where(cells.first(longest))
                limits.check(len(longest), limits.MOST_CELL_CHARACTERS, f"characters in {cell}", where)
        try:
            text.isascii() or text.encode()
        except UnicodeEncodeError as error:
            broken = text[max(error.start - 20, 0) : error.end]
            raise InputError(f"{table.source} has half a character in {cell}: {broken!r}.") from None
    return table


def _check_size(table: Table, roles: Roles) -> None:
    label = label_among(table.columns, roles, table.label)
    if label is not None and len(table.columns[label].values) > limits.MOST_CLASSES:
        advice = f"Is {label!r} the label column? --label names another."
        limits.check(len(table.columns[label].counts()), limits.MOST_CLASSES, "classes", table.source, advice)
    if sum(len(cells.values) for cells in table.columns.values()) > limits.MOST_FEATURES:
        values = sum(len(table.columns[name].counts()) for name in infer(table, roles).schema.named("nominal"))
        limits.check(values, limits.MOST_FEATURES, "nominal values", table.source, "--ignore leaves a column out.")
