"""Batches and files, end to end."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate

from ..learners.encoding.roles import label_among
from ..learners.encoding.schema import LABEL_NAMES
from ..learners.support.errors import InputError, listing
from ..learners.tables.column import Cells
from ..learners.tables.table import BARE, Table
from ..learners.tables.values import fold
from . import limits
from .request import Request


def join(batches: Iterable[Table], request: Request) -> Table:
    """One table of all the rows. Columns match by name, and files must agree on those that matter."""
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
        limits.check_implied(starts[-1], len(names), first.source)
        _check_agreement(tables, request)
    columns = {
        name: Cells.joined([t.columns.get(name) or Cells.filled(t.absent or "", t.rows) for t in tables])
        for name in names
    }
    sources = list(dict.fromkeys(table.source for table in tables))
    origins = [(table.place, f" of {table.source}" * (len(sources) > 1)) for table in tables]

    def place(row: int) -> str:
        part = bisect_right(starts, row) - 1
        within, source = origins[part]
        return within(row - starts[part]) + source

    source = sources[0] if len(sources) == 1 else f"the data of {len(sources)} files"
    kinds = {name: kind for table in reversed(tables) for name, kind in table.kinds.items()}
    return replace(first, columns=columns, rows=starts[-1], source=source, place=place, kinds=kinds)


def _renamed(table: Table, names: dict[str, None], first: Table, request: Request) -> Table:
    """The table with its columns spelled as earlier ones spell them."""
    spare = {fold(name): name for name in names if name not in table.columns}
    new = {name: name if name in names else spare.pop(fold(name), name) for name in table.columns}
    if request.sole and BARE in new and request.sole not in new:
        new[BARE] = request.sole
    if table.source != first.source:  # `intent` in one file is `class` in another.
        ours, theirs = (label_among(each.columns, request.roles, each.label) for each in (table, first))
        usual = ours and theirs and fold(ours) in LABEL_NAMES and fold(theirs) in LABEL_NAMES
        if ours and theirs and usual and theirs not in new.values():
            new[ours] = theirs
    columns = {new[name]: cells for name, cells in table.columns.items()}
    return replace(table, columns=columns, kinds={new[name]: kind for name, kind in table.kinds.items()})


def _check_agreement(tables: list[Table], request: Request) -> None:
    files: dict[str, set[str]] = {}
    for table in tables:
        files.setdefault(table.source, set()).update(table.columns)
    label = request.schema.label if request.schema else None
    needed = {name for names in files.values() for name in names if request.needs(name) and name != label}
    for table in tables:
        if table.absent is None and (lacking := sorted(needed - files[table.source])):
            other = next(source for source, names in files.items() if lacking[0] in names)
            raise InputError(f"{table.source} lacks the column {listing(lacking)}, which {other} has.")
