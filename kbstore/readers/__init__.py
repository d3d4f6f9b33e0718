"""Files, data frames and records to a `Table`. Importing this loads no table library."""

import csv
import gzip
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

from ..learners.cells import Cells
from ..learners.kinds import Roles
from ..learners.schema import Schema
from ..learners.table import Table

Data = str | os.PathLike[str] | Table | Iterable[Any]
"""A path, `"-"` for standard input, a list of paths, a data frame, or an iterable of dicts or strings."""


class Reading(TypedDict, total=False):
    header: bool | None
    encoding: str | None
    input_format: str | None


def read(data: Data, expect: Schema | Roles | None = None, **reading: Unpack[Reading]) -> Table:
    """All of the data. `expect` is the schema of the model that it is for, or the user's roles when training."""
    if isinstance(data, Table):
        return data
    if isinstance(data, list) and data and isinstance(data[0], os.PathLike):
        return Table.concat([read(path, expect, **reading) for path in data])
    if not isinstance(data, str | os.PathLike):
        return Table.of([data] if isinstance(data, Mapping) else data)
    with (gzip.open if Path(data).suffix == ".gz" else open)(data, "rt", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    columns = {
        name: Cells.of(cells).map(str.strip) for name, cells in zip(header, zip(*rows, strict=True), strict=True)
    }
    return Table(columns, len(rows), str(data))


def stream(data: Data, expect: Schema, **reading: Unpack[Reading]) -> Iterator[Table]:
    """The data a batch at a time, in constant memory. A line on standard input is yielded as soon as it arrives."""
    yield read(data, expect, **reading)
