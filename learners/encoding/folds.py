"""Dealing rows into folds, so that no model is tested on a row that it has in effect been trained on."""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Flags, Floats, Ints, Words
from ..support.hashing import mix
from .cases import Cases

FOLDS = 5
COMMON_ROWS, COMMON_SHARE = 10, 0.005
"""A case with this many rows, and this share of all, is a common case and not a copied record."""
FEWEST_CASES = 5
"""It takes so many distinct cases of a class to show that the class was copied."""
SATURATED = 0.9
"""A table that holds this share of all combinations of its values repeats them by chance."""
LARGEST_UNIT = 0.2
"""The share of the rows beyond which groups are no longer joined by the equal rows that they have."""


class Fold(NamedTuple):
    """The rows to train on, and those held out. Both ascend."""

    train: Ints
    test: Ints


def recurring(cases: Cases, keys: Words, identities: Words, y: Ints) -> Flags:
    """Return which rows hold a case that new data will bring again. Other equal rows are copies of one record.

    That is a very common case, or any case of a table with so few combinations of values that it holds nearly all.
    Hiding every row of such a case from a model would measure the wrong task.
    """
    distinct, case, counts = np.unique(keys, return_inverse=True, return_counts=True)
    if len(distinct) < len(keys) and _repeats_by_chance(cases, len(distinct), identities):
        return np.ones(len(keys), np.bool_)
    common = counts >= max(COMMON_ROWS, COMMON_SHARE * len(keys))
    if common.any():
        copies = np.ones(len(counts))
        np.maximum.at(copies, case, _copies_made(identities, y)[y])
        common &= counts >= COMMON_ROWS * copies
    is_common: Flags = common[case]
    return is_common


def _copies_made(identities: Words, y: Ints) -> Floats:
    """Return how many times over each class seems to have been copied, as a faulty join or oversampling does.

    The signs are that all its cases occur a multiple of some number of times, or that they repeat where most do not.
    """
    _, first, counts = np.unique(identities, return_index=True, return_counts=True)
    classes, most_are_single = y[first], np.median(counts) == 1
    copies = np.ones(y.max() + 1)
    for c in np.flatnonzero(np.bincount(classes) >= FEWEST_CASES):
        own = counts[classes == c]
        copies[c] = np.median(own) if most_are_single else np.gcd.reduce(own)
    return copies


def _repeats_by_chance(cases: Cases, distinct: int, identities: Words) -> bool:
    features = cases.features
    if features.texts or features.sets:
        return False
    if len(features.nominal) == 1 and not features.numeric:  # Such a model can only recognise values that recur.
        return True
    combinations = 1
    for column in (*cases.codes.T, *cases.numbers.T):
        combinations *= len(np.unique(column))
        if SATURATED * combinations > distinct:
            return False
    # Chance does not make every count a multiple of one number, as repeating a whole file does.
    return bool(np.gcd.reduce(np.unique(identities, return_counts=True)[1]) == 1)


def joined(groups: Words, records: Words) -> Words:
    """Return a key for each connected set of rows, where rows are linked by their group and by their record."""
    links = [np.unique(keys, return_inverse=True)[1] for keys in (records, groups)]
    units = groups
    while True:
        before = units
        for link in links:
            least = np.full(link.max() + 1, np.iinfo(np.uint64).max, np.uint64)
            np.minimum.at(least, link, units)
            units = least[link]
        if np.unique(units, return_counts=True)[1].max() > LARGEST_UNIT * len(units):
            return groups
        if np.array_equal(units, before):
            return units


def stratified(units: Words, y: Ints, count: int, seed: int) -> Ints:
    """Return each row's fold. Units are dealt in turn, by their rarest class, then by size, then by a hash."""
    keys, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    rarest = np.zeros(len(keys), y.dtype)
    np.maximum.at(rarest, unit, y)
    folds = np.empty(len(keys), np.int64)
    folds[np.lexsort((mix(keys + np.uint64(seed)), -sizes, rarest))] = np.arange(len(keys)) % count
    return folds[unit]


def by_time(units: Words, times: Floats, count: int) -> Ints:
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
