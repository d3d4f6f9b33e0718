"""A summary of each input column of the training data, to compare live traffic with.

It holds no one's data: only counts, the hashes of values that many rows share, and rounded quantiles.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..columns.schema import Schema
from ..columns.weights import row_weights
from ..support.arrays import Floats, Ints
from ..support.hashing import hashes
from ..support.stored import Stored, expect
from ..tables.column import Cells, NumberCells
from ..tables.dates import seconds_of
from ..tables.table import Kind, Table
from ..tables.values import MISSING

MIN_ROWS = 10
"""Nothing is recorded of a value that fewer rows have, and no quantile lies nearer than this to either end."""
MAX_COMMON_VALUES = 30
LEVELS = np.concatenate([[0.001], np.arange(1, 40) / 40, [0.999]])
"""The quantiles that divide a column into bins."""


class ColumnSummary(NamedTuple):
    """The counts of one column. A nominal column has `common` and `singletons`, and any other `edges` and `bins`."""

    missing: int
    edges: tuple[float, ...] = ()
    """Rounded quantiles of the column's `measurements`, ascending. A small column has none."""
    bins: tuple[int, ...] = ()
    """How many rows are in each bin of `bins_of`."""
    common: tuple[tuple[int, int], ...] = ()
    """The hash of each of the commonest values, with its number of rows."""
    singletons: int = 0
    """How many values only one row has. By Good and Turing's estimate, as many new rows have a new value."""


@dataclass(eq=False)
class InputSummary(Stored):
    """The summary of every input column, and the number of `rows` that it was made from."""

    rows: int
    columns: dict[str, tuple[object, ...]]
    """Each `ColumnSummary`, as a plain tuple."""

    @classmethod
    def of(cls, schema: Schema, table: Table) -> Self:
        """Summarise an aligned table."""
        columns = {name: tuple(_summarise(table.columns[name], kind)) for name, kind in schema.kinds.items()}
        return cls(table.rows, columns)

    def weighted(self, schema: Schema, table: Table) -> Self:
        """Count the rows of an aligned table by their weights, in the same bins. They sum to the effective size."""
        weights = row_weights(table)
        rows = max(round(weights.sum() ** 2 / (weights**2).sum()), 1)
        weights = weights * rows / weights.sum()
        columns = {
            name: tuple(_recount(self.column(name), table.columns[name], kind, weights))
            for name, kind in schema.kinds.items()
        }
        return type(self)(rows, columns)

    def column(self, name: str) -> ColumnSummary:
        return ColumnSummary._make(self.columns[name])

    def validate(self) -> None:
        expect(type(self.rows) is int and self.rows > 0, "a number of summarised rows")
        for column in map(self.column, self.columns):
            counts = [column.missing, column.singletons, *column.bins, *(rows for _, rows in column.common)]
            expect(all(type(count) is int and 0 <= count <= self.rows for count in counts), "counts of rows")
            expect(all(type(edge) is float for edge in column.edges), "numbers as the edges of bins")
            expect(len(column.bins) == (2 * len(column.edges) + 1 if column.edges else 0), "a count for each bin")


def measurements(cells: Cells, kind: Kind) -> Floats:
    """Return a number for each row, NaN where it is missing: its value, its time, or the length of its text or set."""
    if isinstance(cells, NumberCells):
        return cells.per_row
    if kind == "numeric":
        return cells.numbers[cells.codes]
    if kind in ("date", "time"):
        return seconds_of(cells.values, kind)[cells.codes]
    lengths = [np.nan if value in MISSING else len(value.split() if kind == "set" else value) for value in cells.values]
    return np.array(lengths, np.float64)[cells.codes]


def bins_of(values: Floats, edges: tuple[float, ...]) -> Ints:
    """Return each value's bin. Each edge is a bin of its own, since many rows may have exactly that value.

    >>> bins_of(np.array([-5, 0, 3, 10, 99]), edges=(0.0, 10.0)).tolist()
    [0, 1, 2, 3, 4]
    """
    return np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")


def _summarise(cells: Cells, kind: Kind) -> ColumnSummary:
    if kind == "nominal":
        return _summarise_nominal(cells)
    values = measurements(cells, kind)
    ordered = np.sort(values[~np.isnan(values)])
    missing = len(values) - len(ordered)
    finite = ordered[np.isfinite(ordered)]
    if len(finite) < 3 * MIN_ROWS:
        return ColumnSummary(missing)
    ranks = np.clip((LEVELS * len(finite)).astype(int), MIN_ROWS, len(finite) - 1 - MIN_ROWS)
    lows, highs = finite[ranks - MIN_ROWS // 2].tolist(), finite[ranks + MIN_ROWS // 2].tolist()
    edges = tuple(sorted(set(map(_roundest_between, lows, highs))))
    ends = np.column_stack([ordered.searchsorted(edges, "left"), ordered.searchsorted(edges, "right")])
    bins = np.diff(ends.ravel(), prepend=0, append=len(ordered))
    return ColumnSummary(missing, edges=edges, bins=tuple(bins.tolist()))


def _summarise_nominal(cells: Cells) -> ColumnSummary:
    counts = cells.counts()
    missing = sum(counts.pop(blank, 0) for blank in MISSING)
    shared = sorted((value for value, rows in counts.items() if rows >= MIN_ROWS), key=lambda it: (-counts[it], it))
    commonest = shared[:MAX_COMMON_VALUES]
    common = tuple(zip(hashes(commonest).tolist(), (counts[value] for value in commonest), strict=True))
    return ColumnSummary(missing, common=common, singletons=sum(rows == 1 for rows in counts.values()))


def _recount(summary: ColumnSummary, cells: Cells, kind: Kind, weights: Floats) -> ColumnSummary:
    if kind == "nominal":
        return _recount_nominal(summary, cells.compact(), weights)
    values = measurements(cells, kind)
    is_filled = ~np.isnan(values)
    missing = round(weights[~is_filled].sum())
    in_bins = np.bincount(bins_of(values[is_filled], summary.edges), weights[is_filled], len(summary.bins))
    bins = tuple(map(round, in_bins.tolist()))
    return ColumnSummary(missing, summary.edges, bins) if summary.edges and any(bins) else ColumnSummary(missing)


def _recount_nominal(summary: ColumnSummary, cells: Cells, weights: Floats) -> ColumnSummary:
    """`cells` must list each value once, which a column that was joined from pages or lessons does not."""
    totals = np.bincount(cells.codes, weights, len(cells.values))
    is_blank = np.array([value in MISSING for value in cells.values])
    is_unique = (np.bincount(cells.codes, minlength=len(cells.values)) == 1) & ~is_blank
    by_hash = dict(zip(hashes(cells.values).tolist(), map(int, totals.tolist()), strict=True))
    common = tuple((value_hash, by_hash[value_hash]) for value_hash, _ in summary.common if by_hash.get(value_hash))
    return ColumnSummary(int(totals[is_blank].sum()), common=common, singletons=round(totals[is_unique].sum()))


def _roundest_between(low: float, high: float) -> float:
    """Return a number from `low` to `high` with as few digits as possible, so that it is not one row's value.

    >>> _roundest_between(52_318.55, 52_971.20), _roundest_between(-0.3, 0.1), _roundest_between(7.25, 7.25)
    (52600.0, 0.0, 7.25)
    """
    if low == high:
        return low
    middle = low / 2 + high / 2
    magnitude = math.floor(math.log10(max(abs(low), abs(high))))
    for decimals in range(max(-magnitude - 1, -307), 17 - magnitude):
        if low <= (rounded := round(middle, decimals)) <= high:
            return rounded + 0.0  # Adding 0 turns -0 into 0.
    return middle
