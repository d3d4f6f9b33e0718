"""Choosing the axes of a table, and binning its training rows."""

from typing import NamedTuple

import numpy as np

from ..encoding.dataset import Dataset
from ..encoding.date_parts import PARTS
from ..encoding.features import ABSENT
from ..support.arrays import Floats, Ints
from ..tables.dates import DAY
from .axes import MISSING_VALUE, MOST_BINS, Axis, Binner, NumberAxis, TokenAxis, ValueAxis

QUANTILES, MOST_SPIKES = 250, 25
"""A numeric column has at most so many cuts: on both sides of a few very common values, and at quantiles."""
ROWS_A_QUANTILE = 4
MOST_SAMPLED = 100_000
"""Quantiles are taken from so many rows."""
MOST_PLAIN_VALUES = 100
"""A nominal column with more values is binned by what each value says of the class."""
LEVELS = 32
PRIOR_ROWS = 5
"""A value's class shares are smoothed as if it had so many more rows, with the shares of the whole table."""
MOST_TOKENS = 500


class Binned(NamedTuple):
    axes: tuple[Axis, ...]
    bins: Ints
    """uint8, axes by the training rows in `data.order`."""


def binned(data: Dataset, *, numbers: tuple[Axis, ...] | None = None, values_of: Ints | None = None) -> Binned:
    """Bin every column that is not constant.

    For lessons, `numbers` are the numeric axes to keep, and only values and tokens of the rows `values_of` get bins.
    """
    features, cases = data.features, data.cases
    axes = list(_number_axes(data) if numbers is None else numbers)
    rows = slice(None) if values_of is None else values_of
    out_of_fold = {}
    for column, name in enumerate(features.nominal):
        if _is_part_of_monotone_date(data, name):
            continue
        codes, values = cases.codes[:, column] - ABSENT, [MISSING_VALUE, *features.values[column]]
        counts = np.bincount(codes[rows], minlength=len(values))
        if values_of is None and np.count_nonzero(counts) > MOST_PLAIN_VALUES:
            axis, out_of_fold[len(axes)] = _target_axis(data, name, values, codes)
            axes.append(axis)
        elif codes.min() < codes.max():
            chosen = [values[code] for code in _commonest(counts, MOST_BINS - 1)]
            if name in features.parts:  # Weekdays and months read in the order of the calendar.
                chosen.sort(key=[*PARTS[features.parts[name][1]].names, MISSING_VALUE].index)
            axes.append(ValueAxis(name, chosen, np.arange(1, len(chosen) + 1), len(chosen) + 1))
    axes += _token_axes(data, values_of)
    bins = Binner(axes, features)(cases)
    for place, own in out_of_fold.items():
        bins[place] = own
    return Binned(tuple(axes), bins.take(data.order, axis=1))


def _is_part_of_monotone_date(data: Dataset, name: str) -> bool:
    """Return whether a column is the weekday, month or hour of a monotone date: those go round as the date rises."""
    return name in data.features.parts and data.features.source(name) in data.schema.monotone


def _number_axes(data: Dataset) -> list[Axis]:
    features, sample = data.features, data.cases.numbers[data.order[:: -(-len(data) // MOST_SAMPLED)]]
    axes: list[Axis] = []
    for name, column in zip(features.numeric, sample.T, strict=True):
        if _is_part_of_monotone_date(data, name):
            continue
        missing = np.isnan(column)
        lows, highs = _gaps(column[~missing], DAY if features.dates.get(name) == "date" else 1)
        cuts = [features.round_between(name, *gap) for gap in zip(lows.tolist(), highs.tolist(), strict=True)]
        if cuts or missing.any() != missing.all():
            whole = name not in features.dates and not (column[~missing] % 1).any() and all(map(float.is_integer, cuts))
            axes.append(NumberAxis(name, np.array(cuts, np.float64), whole=whole))
    return axes


def _gaps(known: Floats, unit: int) -> tuple[Floats, Floats]:
    """Return the spans that each get one cut: between neighbouring values, or quantiles where there are many values.

    Across a gap with no value in it, the span is the middle half, so that a new value goes with its nearer neighbour.
    Where all values are whole `unit`s, so are the ends of the spans.
    """
    values, counts = np.unique(known, return_counts=True)
    quantiles, edges = min(QUANTILES, max(len(known) // ROWS_A_QUANTILE, LEVELS)), np.arange(len(values))
    if len(values) > min(2 * quantiles, QUANTILES):
        spikes = np.argsort(-counts, kind="stable")[:MOST_SPIKES]
        spikes = spikes[counts[spikes] > 2 * len(known) / quantiles]
        weights = np.minimum(counts, len(known) / quantiles)
        shares = np.linspace(0, weights.sum(), min(quantiles, QUANTILES - 2 * len(spikes)) + 1)
        inner = np.cumsum(weights).searchsorted(shares[1:-1])
        edges = np.unique(np.concatenate([edges[[0, -1]], inner, spikes - 1, spikes + 1]).clip(0, len(values) - 1))
    low, high = values[edges[:-1]], values[edges[1:]]
    slack = np.where(np.diff(edges) == 1, high / 4 - low / 4, 0)
    if not (values % unit).any():
        slack -= slack % unit
    return low + slack, high - slack


def _target_axis(data: Dataset, name: str, values: list[str], codes: Ints) -> tuple[ValueAxis, Ints]:
    """Bin a column of many values by their class shares. Return the axis, and the bin of each training row.

    A training row's bin comes from the other folds alone. With its own label in it, a rare value would seem to
    predict the class perfectly.
    """
    classes, folds = len(data.features.classes), data.folds()
    prior = data.features.class_counts / len(data)
    cells, cell_of_row = np.unique(codes.astype(np.int64) * classes + data.y, return_inverse=True)
    value_of, class_of = np.divmod(cells, classes)

    def evidence(counts: Ints) -> tuple[Ints, Floats]:
        """Return each value's most favoured class, or -1 if it has no rows, and how far its share exceeds the prior."""
        totals = np.bincount(value_of, counts, len(values))
        excess = (counts - prior[class_of] * totals[value_of]) / (totals[value_of] + PRIOR_ROWS)
        ranked = np.lexsort((class_of, excess, value_of))
        favoured, strength = np.full(len(values), -1), np.zeros(len(values))
        best = ranked[np.append(np.diff(value_of[ranked]) > 0, True)]
        favoured[value_of[best]], strength[value_of[best]] = class_of[best], excess[best]
        if classes == 2:  # One scale runs from the first class to the second.
            favoured, strength = np.zeros_like(favoured), np.where(favoured == 0, -strength, strength)
        return np.where(totals > 0, favoured, -1), strength

    counts = np.bincount(cell_of_row)
    groups = 1 if classes == 2 else min(classes, MOST_BINS - 1)
    levels = max(min(LEVELS if classes == 2 else 2 * LEVELS // classes, LEVELS), 1)
    favoured, strength = evidence(counts)
    cuts = np.quantile(strength[codes], np.linspace(0, 1, levels + 1)[1:-1])

    def bins(favoured: Ints, strength: Floats) -> Ints:
        return np.where((favoured >= 0) & (favoured < groups), 1 + favoured * levels + cuts.searchsorted(strength), 0)

    own = np.zeros(len(data), np.uint8)
    for fold in np.unique(folds):
        held = folds == fold
        own[held] = bins(*evidence(counts - np.bincount(cell_of_row[held], minlength=len(cells))))[codes[held]]
    whole = bins(favoured, strength)
    known = np.flatnonzero(whole)
    named = [values[code] for code in known.tolist()]
    return ValueAxis(name, named, whole[known], 1 + groups * levels, ordered=classes == 2), own


def _token_axes(data: Dataset, rows: Ints | None) -> list[Axis]:
    """Return an axis for each of the commonest tokens. The choice ignores the labels, so it flatters nothing."""
    features, tokens = data.features, data.cases.tokens
    counts = np.bincount((tokens if rows is None else tokens.take(rows)).indices, minlength=features.token_count)
    named = (features.feature(features.first_token + token) for token in _commonest(counts, MOST_TOKENS))
    return [TokenAxis(each.column, each.value) for each in named if each.column not in features.texts]


def _commonest(counts: Ints, most: int) -> list[int]:
    """Return the places of at most `most` of the highest counts that are not zero, in ascending order."""
    return sorted(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), most)].tolist())
