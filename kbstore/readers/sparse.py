"""Columns from the entries of a sparse file."""

from collections.abc import Sequence

import numpy as np

from ..learners.support.arrays import Ints
from ..learners.tables.column import Cells
from ..learners.tables.table import used


def spread(sizes: Sequence[int], columns: Ints, entries: Cells, gaps: Sequence[str]) -> list[Cells]:
    """Row `r` has the next `sizes[r]` entries, each in its place in `columns`. Column `c` is otherwise `gaps[c]`."""
    rows = np.repeat(np.arange(len(sizes)), sizes)
    order = np.argsort(columns, kind="stable")
    ends = np.cumsum(np.bincount(columns, minlength=len(gaps))).tolist()
    spread_out = []
    for gap, start, end in zip(gaps, [0, *ends], ends, strict=False):
        own = order[start:end]
        given = used(entries.codes[own], entries.values)
        codes = np.full(len(sizes), len(given.values), np.min_scalar_type(len(given.values)))
        codes[rows[own]] = given.codes
        spread_out.append(Cells(codes, [*given.values, gap]))
    return spread_out


def first_repeat(sizes: Sequence[int], columns: Ints) -> int | None:
    """The first row that gives a column twice."""
    keys = np.sort(np.repeat(np.arange(len(sizes)), sizes) << 32 | columns)
    twice = keys[1:][keys[1:] == keys[:-1]]
    return int(twice[0] >> 32) if len(twice) else None
