"""Reading files, data frames and records into a `Table`. Importing this loads no table library."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from ..learners.columns.labels import choose_label
from ..learners.columns.roles import Roles
from ..learners.columns.schema import Schema
from ..learners.support.errors import InputError, UsageError
from ..learners.support.options import option
from ..learners.tables.column import NumberCells
from ..learners.tables.table import BARE, Table
from . import limits
from .grid import UNNAMED_REASON, is_pandas_unnamed
from .joining import join
from .label_lists import label_studio_columns, with_annotation_as_label
from .label_sheet import without_formula_guards
from .numerals import NumberNormaliser
from .python_data import read_cases, read_frame
from .query import read_query
from .request import ReadRequest

Data = str | os.PathLike[str] | Table | Iterable[Any] | None
"""A path, `"-"` for standard input, an open file, a list of paths, a data frame, or an iterable of dicts or strings.

It is None where a query gives the rows.
"""


class Reading(TypedDict, total=False):
    """How to read data."""

    header: bool | None
    encoding: str | None
    input_format: str | None
    query: str | None
    """SQL whose rows are read in place of the data."""
    database: str | None
    """The URL or SQLite file that the query runs on."""


def read(
    data: Data,
    expect: Schema | Roles | None = None,
    *,
    keep: Sequence[str] | None = (),
    to_answer: bool = False,
    has_inputs: bool = True,
    **reading: Unpack[Reading],
) -> Table:
    """Return all of the data.

    `expect` is the schema of the model that it is for, or the user's roles when training. The columns in `keep` are
    read too, even if the model lacks them; None keeps all. With `to_answer`, a record with a mistyped name is not
    refused, and lists its names in the column `GIVEN_NAMES`. Without `has_inputs`, no name is taken to be mistyped.

    Raises `InputError` for bad data, and `UsageError` for a bad option.
    """
    if isinstance(data, Table):
        return data
    request = replace(_request(expect, keep, reading), to_answer=to_answer, has_inputs=has_inputs)
    table = join(_read_batches(data, request, reading, whole=True), request)
    if request.schema is None:
        _check_size(table, request.roles)
    return table


def stream(
    data: Data, expect: Schema, *, keep: Sequence[str] | None = (), to_answer: bool = False, **reading: Unpack[Reading]
) -> Iterator[Table]:
    """Like `read`, but a batch at a time, in constant memory. A line on standard input is yielded as it arrives."""
    if isinstance(data, Table):
        return iter([data])
    request = replace(_request(expect, keep, reading), to_answer=to_answer)
    return _read_batches(data, request, reading, whole=False)


def may_be_endless(data: Data) -> bool:
    """Whether `data` is a pipe or an iterator, whose rows may arrive over days, and not a file, a query or a table."""
    if isinstance(data, str | os.PathLike):
        return not (os.path.isfile(data) or os.path.isdir(data))  # noqa: PTH112, PTH113 (Path raises for a bad name)
    return isinstance(data, Iterator)


def _request(expect: Schema | Roles | None, keep: Sequence[str] | None, reading: Reading) -> ReadRequest:
    if unknown := sorted(reading.keys() - Reading.__annotations__.keys()):
        raise UsageError(
            f"There is no option {unknown[0]!r}. Those for reading are {', '.join(Reading.__annotations__)}."
        )
    if isinstance(expect, Schema):
        return ReadRequest(expect, Roles(), reading.get("header"), keep)
    return ReadRequest(None, expect or Roles(), reading.get("header"), keep)


def _read_batches(data: Any, request: ReadRequest, reading: Reading, *, whole: bool) -> Iterator[Table]:
    if (query := reading.get("query")) is not None:
        if data is not None and not (isinstance(data, list | tuple) and not data):
            raise UsageError(f"Give either data or {option('query')}, not both.")
        return _normalised(read_query(query, reading.get("database"), request, whole=whole), request)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return _normalised(read_frame(data, request, whole=whole), request)
    if hasattr(data, "__arrow_c_stream__") and (hasattr(data, "columns") or hasattr(data, "schema")):
        from .arrow import read_arrow

        return _normalised(read_arrow(data, request, whole=whole), request)
    if isinstance(data, str | os.PathLike) or hasattr(type(data), "read"):
        return _read_files([data], request, reading, whole=whole)
    # For a model, a list of strings holds cases to answer. In training they would lack labels, so they are paths.
    path_types = os.PathLike if request.schema else (os.PathLike, str)
    if isinstance(data, list | tuple) and data and isinstance(data[0], path_types):
        return _read_files(data, request, reading, whole=whole)
    if isinstance(data, bytes) or not isinstance(data, Iterable):
        raise InputError(
            f"Data is a path, a data frame, or an iterable of dicts or strings, not {type(data).__name__}."
        )
    if hasattr(data, "to_pylist"):
        data = data.to_pylist()
    return _normalised(read_cases([data] if isinstance(data, Mapping) else data, request), request)


def _read_files(files: Iterable[Any], request: ReadRequest, reading: Reading, *, whole: bool) -> Iterator[Table]:
    from .folders import read_folder
    from .formats import batches
    from .sources import opened, without_names_files

    for file in without_names_files(list(files)):
        # `Path.is_dir` would take an empty name for the current folder.
        if isinstance(file, str | os.PathLike) and os.fspath(file) != "-" and os.path.isdir(file):  # noqa: PTH112
            yield from _normalised(read_folder(Path(file), request, reading.get("encoding")), request)
            continue
        with opened(file, reading.get("encoding"), live=not whole) as source:
            rows = 0
            for table in _normalised(batches(source, request, reading.get("input_format")), request):
                rows += table.rows
                if table.rows:
                    yield table
            if not rows and (whole or source.path):  # An empty pipe of cases is no error.
                raise InputError(f"{source.name} has no rows: it is empty, or holds a header alone.")


def _normalised(batches: Iterator[Table], request: ReadRequest) -> Iterator[Table]:
    """Check each batch of any reader, remove a labelling sheet's formula guards, and write its numbers plainly."""
    normaliser = NumberNormaliser(request)
    for table in map(without_formula_guards, map(_check_cells, batches)):
        unused = dict.fromkeys(filter(is_pandas_unnamed, table.columns), UNNAMED_REASON)
        unused |= dict.fromkeys(label_studio_columns(table.columns), "Label Studio's bookkeeping")
        marked = replace(table, unused={**table.unused, **unused}) if unused else table
        yield normaliser.normalise(with_annotation_as_label(marked, request))


def _check_cells(table: Table) -> Table:
    """Return the table, or raise `InputError` for a cell that is too long or is not Unicode (a lone surrogate)."""
    for name, cells in table.columns.items():
        text = name + ("" if isinstance(cells, NumberCells) else "".join(cells.values))
        cell = "a text" if name == BARE else f"the column {name!r}"
        if len(text) > limits.MAX_CELL_CHARACTERS:
            limits.check(len(name), limits.MAX_CELL_CHARACTERS, "characters in a column's name", table.source)
            if len(longest := max(cells.values, key=len)) > limits.MAX_CELL_CHARACTERS and cells.holds(longest).any():
                where = table.where(cells.first(longest))
                limits.check(len(longest), limits.MAX_CELL_CHARACTERS, f"characters in {cell}", where)
        if text.isascii():
            continue
        try:
            text.encode()
        except UnicodeEncodeError as error:
            broken = text[max(error.start - 20, 0) : error.end]
            raise InputError(f"{table.source} has half a character in {cell}: {broken!r}.") from None
    return table


def _check_size(table: Table, roles: Roles) -> None:
    """Raise `InputError` if training data has too many classes or nominal values."""
    label = choose_label(table, roles)
    if label is not None and len(table.columns[label].values) > limits.MAX_CLASSES:
        advice = f"Is {label!r} the label column? --label names another."
        limits.check(len(table.columns[label].counts()), limits.MAX_CLASSES, "classes", table.source, advice)
    texts = [cells for cells in table.columns.values() if not isinstance(cells, NumberCells)]
    if sum(len(cells.values) for cells in texts) > limits.MAX_FEATURES:
        from ..learners.columns.inference import infer

        values = sum(len(table.columns[name].counts()) for name in infer(table, roles).schema.named("nominal"))
        limits.check(values, limits.MAX_FEATURES, "nominal values", table.source, "--ignore leaves a column out.")
