"""Assigning rows to folds, so that no model is tested on a row that it has in effect been trained on.

A *unit* is a set of rows that must share a fold: the copies of one record, or the rows of one group.
"""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Flags, Floats, Ints, Words
from ..support.hashing import mix
from .cases import Cases

FOLDS = 5
MIN_COMMON_ROWS, MIN_COMMON_SHARE = 10, 0.005
"""Equal rows that are at least this many, and this share of all rows, are a common case and not a copied record."""
MIN_DISTINCT_CASES = 5
"""A class needs this many distinct cases before their counts can show that the whole class was duplicated."""
SATURATED_SHARE = 0.9
"""A table that holds this share of all combinations of its values repeats them by chance."""
MAX_UNIT_SHARE = 0.2
"""The share of the rows that one unit may reach when groups that have equal rows are merged."""


class Fold(NamedTuple):
    """The numbers of the rows to train on, and of those held out, each in ascending order."""

    train: Ints
    test: Ints


def recurring_rows(cases: Cases, keys: Words, identities: Words, y: Ints) -> Flags:
    """Return which rows hold a case that will recur in new data. Other equal rows are taken for copies of one record.

    A case recurs if it is very common, or if the table has so few combinations of values that it holds nearly all of
    them. Hiding every row of such a case from a model would measure the wrong task.

    `keys` are the hashes of the rows' inputs, and `identities` those of their inputs together with their class.
    """
    distinct, case, counts = np.unique(keys, return_inverse=True, return_counts=True)
    if len(distinct) < len(keys) and _repeats_by_chance(cases, len(distinct), identities):
        return np.ones(len(keys), np.bool_)
    common = counts >= max(MIN_COMMON_ROWS, MIN_COMMON_SHARE * len(keys))
    if common.any():
        copies = np.ones(len(counts))
        np.maximum.at(copies, case, _duplication_factors(identities, y)[y])
        common &= counts >= MIN_COMMON_ROWS * copies
    is_common: Flags = common[case]
    return is_common


def _duplication_factors(identities: Words, y: Ints) -> Floats:
    """Estimate how many times each class was duplicated, as by a faulty join or by oversampling.

    If most cases of the table occur once, that is the median count of the class's cases. Otherwise it is the greatest
    common divisor of their counts.
    """
    _, first, counts = np.unique(identities, return_index=True, return_counts=True)
    classes, most_are_single = y[first], np.median(counts) == 1
    copies = np.ones(y.max() + 1)
    for c in np.flatnonzero(np.bincount(classes) >= MIN_DISTINCT_CASES):
        own = counts[classes == c]
        copies[c] = np.median(own) if most_are_single else np.gcd.reduce(own)
    return copies


def _repeats_by_chance(cases: Cases, distinct: int, identities: Words) -> bool:
    """Return whether the columns allow so few combinations of values that equal rows are to be expected."""
    features = cases.features
    if features.texts or features.sets:
        return False
    if len(features.nominal) == 1 and not features.numeric:  # Such a model can only recognise values that recur.
        return True
    combinations = 1
    for column in (*cases.codes.T, *cases.numbers.T):
        combinations *= len(np.unique(column))
        if SATURATED_SHARE * combinations > distinct:
            return False
    # Chance does not make every count a multiple of one number, as repeating a whole file does.
    return bool(np.gcd.reduce(np.unique(identities, return_counts=True)[1]) == 1)


def connected_units(groups: Words, records: Words) -> Words:
    """Return each row's unit: its connected component, where rows are linked by a shared group or a shared record.

    If one component would be too large to fit in a fold, the units are just the `groups`.
    """
    links = [np.unique(keys, return_inverse=True)[1] for keys in (records, groups)]
    units = groups
    while True:
        before = units
        for link in links:
            least = np.full(link.max() + 1, np.iinfo(np.uint64).max, np.uint64)
            np.minimum.at(least, link, units)
            units = least[link]
        if np.unique(units, return_counts=True)[1].max() > MAX_UNIT_SHARE * len(units):
            return groups
        if np.array_equal(units, before):
            return units


def stratified_folds(units: Words, y: Ints, count: int, seed: int) -> Ints:
    """Return each row's fold. Units are sorted by their rarest class, their size and a hash, and dealt round-robin."""
    keys, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    rarest = np.zeros(len(keys), y.dtype)
    np.maximum.at(rarest, unit, y)
    folds = np.empty(len(keys), np.int64)
    folds[np.lexsort((mix(keys + np.uint64(seed)), -sizes, rarest))] = np.arange(len(keys)) % count
    return folds[unit]


def folds_by_time(units: Words, times: Floats, count: int) -> Ints:
    """Return each row's fold, where fold 0 is the latest period.

    A unit belongs to the period of its first row. A row with no time counts as the oldest.
    """
    keys, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    first = np.full(len(keys), np.inf)
    np.minimum.at(first, unit, np.where(np.isnan(times), -np.inf, times))
    latest_first = np.argsort(-first, kind="stable")
    later_rows = np.cumsum(sizes[latest_first]) - sizes[latest_first]
    folds = np.empty(len(keys), np.int64)
    folds[latest_first] = later_rows * count // len(units)
    return folds[unit]
