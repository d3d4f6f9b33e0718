"""Choosing the bins of each column of a table, and binning its training rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..columns.date_parts import PARTS
from ..encoding.dataset import Dataset
from ..encoding.features import ABSENT, Features
from ..support.arrays import Floats, Ints
from ..tables.dates import DAY
from .axes import MAX_BINS, MISSING_VALUE, Axis, Binner, NumberAxis, TokenAxis, ValueAxis

MIN_QUANTILES, MAX_QUANTILES = 32, 250
ROWS_PER_QUANTILE = 4
MAX_FREQUENT_NUMBERS = 25
"""So many very frequent values of a numeric column get a cut on both sides."""
MAX_SAMPLED_ROWS = 100_000
"""Quantiles are taken from a sample of this size."""
MAX_PLAIN_VALUES = 100
"""A nominal column with more values is target encoded: binned by what each value says of the class."""
TARGET_LEVELS = 32
"""Target encoding has at most so many bins for one class."""
SMOOTHING_ROWS = 5
"""A value's class shares are smoothed as if it had so many more rows, with the shares of the whole table."""
MAX_TOKENS = 500
PLAIN_DIGITS, PLAIN_DECIMALS = 8, 7


class BinnedTable(NamedTuple):
    axes: tuple[Axis, ...]
    bins: Ints
    """uint8, axes by the training rows in `data.order`."""


def bin_table(data: Dataset) -> BinnedTable:
    """Bin every column that is not constant."""
    axes: list[Axis] = [*_number_axes(data)]
    out_of_fold_bins = {}
    for column in _nominal_columns(data):
        if np.count_nonzero(np.bincount(column.codes)) > MAX_PLAIN_VALUES:
            axis, out_of_fold_bins[len(axes)] = _target_encoded_axis(data, column)
        else:
            axis = _value_axis(data, column, column.codes)
        axes.append(axis)
    axes += _token_axes(data, data.cases.tokens.indices)
    bins = Binner(axes, data.features).bins(data.cases)
    for number, axis_bins in out_of_fold_bins.items():
        bins[number] = axis_bins
    return BinnedTable(tuple(axes), bins.take(data.order, axis=1))


def bin_for_lessons(data: Dataset, trained_axes: Sequence[Axis], taught_rows: Ints) -> BinnedTable:
    """Keep the numeric bins of the trained model, and give a bin to each value and token of the taught rows.

    A column with fixed cuts is left out, since no line may be added to it.
    """
    axes: list[Axis] = [
        axis for axis in trained_axes if isinstance(axis, NumberAxis) and axis.column not in data.schema.bins
    ]
    axes += [_value_axis(data, column, column.codes[taught_rows]) for column in _nominal_columns(data)]
    axes += _token_axes(data, data.cases.tokens.take(taught_rows).indices)
    bins = Binner(axes, data.features).bins(data.cases)
    return BinnedTable(tuple(axes), bins.take(data.order, axis=1))


def _is_part_of_constrained_date(data: Dataset, name: str) -> bool:
    """Return whether a column is the weekday, month or hour of a date that is monotone, or has fixed cuts.

    Those go round as the date rises, and so would undo the constraint.
    """
    return name in data.features.parts and data.features.source(name) in (*data.schema.monotone, *data.schema.bins)


def _number_axes(data: Dataset) -> list[NumberAxis]:
    features, sampled_rows = data.features, data.order[:: math.ceil(len(data) / MAX_SAMPLED_ROWS)]
    axes = []
    for name, numbers in zip(features.numeric, data.cases.numbers[sampled_rows].T, strict=True):
        if _is_part_of_constrained_date(data, name):
            continue
        known = numbers[~np.isnan(numbers)]
        if name in data.schema.bins:
            cuts = data.schema.bins[name]
        else:
            lows, highs = _cut_intervals(known, unit=DAY if features.dates.get(name) == "date" else 1)
            cuts = round_cuts(features, name, lows, highs)
        is_partly_missing = 0 < len(known) < len(numbers)
        if cuts or is_partly_missing:
            whole = name not in features.in_seconds and not (known % 1).any() and all(cut.is_integer() for cut in cuts)
            axes.append(NumberAxis(name, np.array(cuts, np.float64), whole=whole))
    return axes


def round_cuts(features: Features, name: str, lows: Floats, highs: Floats) -> list[float]:
    """Return `features.round_between` of each interval. Ordinary numbers are done together, which is much quicker."""
    cuts = np.full(len(highs), np.nan)
    if name not in features.in_seconds and (np.abs([lows, highs]) < 10.0**PLAIN_DIGITS).all():
        # Whole numbers and these powers of ten are exact, so their quotient is the float nearest to the decimal.
        exponents = np.arange(-PLAIN_DIGITS, PLAIN_DECIMALS + 1)[:, None]
        steps, parts = 10.0 ** np.maximum(-exponents, 0), 10.0 ** np.maximum(exponents, 0)
        multiples = np.rint(highs * parts / steps)
        multiples -= multiples * steps / parts > highs
        rounded = multiples * steps / parts + 0.0
        fits = rounded > lows
        cuts = np.where(fits.any(axis=0), rounded[fits.argmax(axis=0), np.arange(len(highs))], np.nan)
    for place in np.flatnonzero(np.isnan(cuts)).tolist():
        cuts[place] = features.round_between(name, float(lows[place]), float(highs[place]))
    return list(map(float, cuts))


def _cut_intervals(numbers: Floats, unit: int) -> tuple[Floats, Floats]:
    """Return the ends of the intervals that each get one cut: between neighbouring values, or else between quantiles.

    Between neighbouring values, the interval is the middle half, so that a new value goes with its nearer neighbour.
    Where all values are whole multiples of `unit`, so are the ends of the intervals.
    """
    values, counts = np.unique(numbers, return_counts=True)
    quantile_count = min(MAX_QUANTILES, max(len(numbers) // ROWS_PER_QUANTILE, MIN_QUANTILES))
    if len(values) > min(2 * quantile_count, MAX_QUANTILES):
        edges = _quantile_edges(counts, quantile_count)
    else:
        edges = np.arange(len(values))
    lows, highs = values[edges[:-1]], values[edges[1:]]
    margins = np.where(np.diff(edges) == 1, highs / 4 - lows / 4, 0)
    if not (values % unit).any():
        margins -= margins % unit
    return lows + margins, highs - margins


def _quantile_edges(counts: Ints, quantile_count: int) -> Ints:
    """Given the sorted values' counts, return the indices of the quantiles, frequent values and their neighbours."""
    rows_per_quantile, last = counts.sum() / quantile_count, len(counts) - 1
    frequent = np.argsort(-counts, kind="stable")[:MAX_FREQUENT_NUMBERS]
    frequent = frequent[counts[frequent] > 2 * rows_per_quantile]
    weights = np.minimum(counts, rows_per_quantile)  # So that a frequent value does not use up many quantiles.
    levels = np.linspace(0, weights.sum(), min(quantile_count, MAX_QUANTILES - 3 * len(frequent)) + 1)
    quantiles = np.cumsum(weights).searchsorted(levels[1:-1])
    return np.unique(np.concatenate([[0, last], quantiles, frequent - 1, frequent, frequent + 1]).clip(0, last))


class _NominalColumn(NamedTuple):
    name: str
    values: list[str]
    """The missing value, and then the others."""
    codes: Ints
    """For each row, an index into `values`."""


def _nominal_columns(data: Dataset) -> list[_NominalColumn]:
    columns = []
    for index, name in enumerate(data.features.nominal):
        codes = data.cases.codes[:, index] - ABSENT
        if codes.min() < codes.max() and not _is_part_of_constrained_date(data, name):
            columns.append(_NominalColumn(name, [MISSING_VALUE, *data.features.values[index]], codes))
    return columns


def _value_axis(data: Dataset, column: _NominalColumn, codes: Ints) -> ValueAxis:
    """Give a bin to each of the commonest values among `codes`."""
    values = [column.values[code] for code in _commonest(codes, MAX_BINS - 1)]
    if column.name in data.features.parts:  # Weekdays and months read in the order of the calendar.
        _, part = data.features.parts[column.name]
        values.sort(key=[*PARTS[part].names, MISSING_VALUE].index)
    return ValueAxis(column.name, values, bins=np.arange(1, len(values) + 1), count=len(values) + 1)


def _target_encoded_axis(data: Dataset, column: _NominalColumn) -> tuple[ValueAxis, Ints]:
    """Bin each value by the class that it favours, and how strongly. Return the axis, and each training row's bin.

    A training row's bin comes from the other folds alone. With its own label in it, a rare value would seem to
    predict the class perfectly.
    """
    class_count, value_count = len(data.features.classes), len(column.values)
    class_shares = data.features.class_counts / len(data)
    # The table of values by classes is sparse, so only its cells that have rows are counted.
    cells, cell_of_row = np.unique(column.codes.astype(np.int64) * class_count + data.y, return_inverse=True)
    value_of_cell, class_of_cell = np.divmod(cells, class_count)

    def favoured_classes(counts: Ints) -> tuple[Ints, Floats]:
        """Return each value's class, or -1 if it has no rows, and how far that class's share exceeds its usual one."""
        totals = np.bincount(value_of_cell, counts, value_count)
        expected = class_shares[class_of_cell] * totals[value_of_cell]
        excess = (counts - expected) / (totals[value_of_cell] + SMOOTHING_ROWS)
        ranked = np.lexsort((class_of_cell, excess, value_of_cell))
        is_last_of_value = np.append(np.diff(value_of_cell[ranked]) > 0, True)
        best = ranked[is_last_of_value]
        favoured, strength = np.full(value_count, -1), np.zeros(value_count)
        favoured[value_of_cell[best]], strength[value_of_cell[best]] = class_of_cell[best], excess[best]
        if class_count == 2:  # One ordered scale runs from the first class to the second.
            favoured, strength = np.zeros_like(favoured), np.where(favoured == 0, -strength, strength)
        return np.where(totals > 0, favoured, -1), strength

    if class_count == 2:
        scale_count, levels = 1, TARGET_LEVELS
    else:
        scale_count = min(class_count, MAX_BINS - 1)
        levels = max(min(2 * TARGET_LEVELS // class_count, TARGET_LEVELS), 1)
    all_counts = np.bincount(cell_of_row)
    _, all_strengths = favoured_classes(all_counts)
    cuts = np.quantile(all_strengths[column.codes], np.linspace(0, 1, levels + 1)[1:-1])

    def bins_of_values(counts: Ints) -> Ints:
        favoured, strength = favoured_classes(counts)
        has_bin = (favoured >= 0) & (favoured < scale_count)
        return np.where(has_bin, 1 + favoured * levels + cuts.searchsorted(strength), 0)

    folds, row_bins = data.folds(), np.zeros(len(data), np.uint8)
    for fold in np.unique(folds):
        held_out = folds == fold
        other_counts = all_counts - np.bincount(cell_of_row[held_out], minlength=len(cells))
        row_bins[held_out] = bins_of_values(other_counts)[column.codes[held_out]]
    bins = bins_of_values(all_counts)
    codes = np.flatnonzero(bins)
    values = [column.values[code] for code in codes.tolist()]
    axis = ValueAxis(column.name, values, bins=bins[codes], count=1 + scale_count * levels, ordered=class_count == 2)
    return axis, row_bins


def _token_axes(data: Dataset, tokens: Ints) -> list[TokenAxis]:
    """Return an axis for each of the commonest of `tokens`. The choice ignores the labels, so it leaks nothing."""
    features = data.features
    chosen = [features.feature(features.first_token + token) for token in _commonest(tokens, MAX_TOKENS)]
    return [TokenAxis(each.column, each.value) for each in chosen if each.column not in features.texts]


def _commonest(codes: Ints, limit: int) -> list[int]:
    """Return at most `limit` of the commonest codes, in ascending order."""
    counts = np.bincount(codes)
    return sorted(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), limit)].tolist())
