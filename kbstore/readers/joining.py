"""Concatenating batches and files into one table."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Any

from ..learners.columns.labels import respell_labels
from ..learners.columns.names import LABEL_NAMES
from ..learners.columns.roles import label_among
from ..learners.support.errors import InputError, listing
from ..learners.tables.column import Cells, NumberCells
from ..learners.tables.table import BARE, Table
from ..learners.tables.values import fold
from . import limits
from .numerals import as_number_cells
from .request import ReadRequest

_COLUMN_FIELDS = ("kinds", "unused", "day_orders", "decimal_marks")
"""The fields of a `Table` that say something of each column."""


def join(batches: Iterable[Table], request: ReadRequest) -> Table:
    """Return one table of all the rows. Columns match by name, and each file must have those that are needed."""
    tables = list(batches)
    if len(tables) < 2:
        return tables[0] if tables else Table({}, 0, absent="")
    first = tables[0]
    names: dict[str, None] = {}
    for at, table in enumerate(tables):
        if table.columns.keys() != names.keys():
            tables[at] = table = _renamed(table, names, first, request)
            names |= dict.fromkeys(table.columns)
    starts = [0, *accumulate(table.rows for table in tables)]
    if any(len(table.columns) < len(names) for table in tables):
        limits.check_dense_size(starts[-1], len(names), first.source)
        _check_same_columns(tables, request)
    whole = replace(first, columns=dict.fromkeys(names, Cells.filled("", 0)), **_merged_column_fields(tables))
    numeric, label = set(request.columns_to_parse(whole)), request.label(names, whole.label, whole.unused)
    columns = {}
    for name in names:
        # Each batch gives its column up, so that no more than one column is held twice.
        parts = [t.columns.pop(name) if name in t.columns else Cells.filled(t.absent or "", t.rows) for t in tables]
        if name in numeric and any(isinstance(part, NumberCells) for part in parts):
            parts = list(map(as_number_cells, parts))
        if name == label:
            parts = _with_same_spelling(parts, [table.source for table in tables])
        columns[name] = Cells.concat_compact(parts)
    sources = list(dict.fromkeys(table.source for table in tables))
    origins = [(table.place, f" of {table.source}" if len(sources) > 1 else "") for table in tables]

    def place(row: int) -> str:
        part = bisect_right(starts, row) - 1
        within, source = origins[part]
        return within(row - starts[part]) + source

    source = sources[0] if len(sources) == 1 else f"the data of {len(sources)} files"
    return replace(whole, columns=columns, rows=starts[-1], source=source, place=place)


def _merged_column_fields(tables: list[Table]) -> dict[str, Any]:
    """Return what the tables say about their columns. Where they differ, the first wins."""
    return {
        field: {name: value for table in reversed(tables) for name, value in getattr(table, field).items()}
        for field in _COLUMN_FIELDS
    }


def _with_same_spelling(labels: list[Cells], sources: list[str]) -> list[Cells]:
    """Return the batches of the label column with each file's classes spelled as earlier files spell them."""
    if len(set(sources)) == 1:
        return labels
    known: set[str] = set()
    files = []
    for _, batches in groupby(zip(sources, labels, strict=True), key=itemgetter(0)):
        files.append(respell_labels(Cells.concat_compact([cells for _, cells in batches]), known))
        known |= files[-1].occurring
    return files


def _renamed(table: Table, names: dict[str, None], first: Table, request: ReadRequest) -> Table:
    """Return the table with its column names spelled as earlier tables spell them."""
    unmatched = {fold(name): name for name in names if name not in table.columns}
    new = {name: name if name in names else unmatched.pop(fold(name), name) for name in table.columns}
    if request.only_input and BARE in new and request.only_input not in new:
        new[BARE] = request.only_input
    if table.source != first.source:  # `intent` in one file is `class` in another.
        ours, theirs = (label_among(each.columns, request.roles, each.label, each.unused) for each in (table, first))
        both_usual_names = ours and theirs and fold(ours) in LABEL_NAMES and fold(theirs) in LABEL_NAMES
        if ours and theirs and both_usual_names and theirs not in new.values():
            new[ours] = theirs
    columns = {new[name]: cells for name, cells in table.columns.items()}
    declared: dict[str, Any] = {
        field: {new.get(name, name): value for name, value in getattr(table, field).items()} for field in _COLUMN_FIELDS
    }
    return replace(table, columns=columns, **declared)


def _check_same_columns(tables: list[Table], request: ReadRequest) -> None:
    files: dict[str, set[str]] = {}
    for table in tables:
        files.setdefault(table.source, set()).update(table.columns)
    optional = {name for table in tables for name in table.unused}
    if request.schema:
        optional |= {request.schema.label, *request.schema.role_columns.values()}
    needed = {name for names in files.values() for name in names if request.needs(name)} - optional
    for table in tables:
        if table.absent is None and (lacking := sorted(needed - files[table.source])):
            other = next(source for source, names in files.items() if lacking[0] in names)
            raise InputError(f"{table.source} lacks the column {listing(lacking)}, which {other} has.")
