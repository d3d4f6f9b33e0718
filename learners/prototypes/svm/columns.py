"""The nominal and numeric columns of a table as terms: values, thresholds, numbers, and pairs of values."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...encoding.cases import Cases
from ...encoding.dataset import Dataset
from ...encoding.features import Feature, Features
from ...encoding.row_hashes import hashes, mix
from ...statistics import column_weights, contingency
from ...support.arrays import Floats, Ints, Words
from ...support.stored import Stored, expect
from ...tables.values import spell
from .keys import hash_bits

MOST_CUTS = 8
"""In a pair, a number stands for one of the ranges between this many cuts."""
MOST_PAIRS = 20_000_000
"""In all training rows together. Beyond it, only the most telling columns are paired."""
STEP, LINE = 0.5, 2.0
"""The values of a threshold that a number reaches, and of the number itself over its range. A nominal value has 1."""
PAIRED_VALUE, PAIRED_RANGE = 1.15, 0.7
"""A pair's value is the product of its members'."""


class Entries(NamedTuple):
    """Some terms that have values of their own."""

    rows: Ints
    keys: Words
    values: Floats


class NumberScales(Stored):
    """The thresholds and the median of each numeric column. Lessons keep them, so that the weights stay valid."""

    def __init__(self, features: Features) -> None:
        self.thresholds, self.medians = features.thresholds, features.medians

    def validate(self) -> None:
        expect(len(self.thresholds) == len(self.medians), "a median for each numeric column")


class ColumnTerms:
    """The terms of a table's columns, which together have about the given `length`.

    `paired` has, for each column that takes part in pairs, its number and the code that is left out, or -1.
    """

    def __init__(self, features: Features, scales: NumberScales, paired: list[list[int]], length: float) -> None:
        self.features, self.scales = features, scales
        nominal, numeric, thresholds = features.nominal, features.numeric, scales.thresholds
        self.scale = length * (len(nominal) + len(numeric)) ** -0.5
        self.cuts, self.medians = np.array([cut for cuts in thresholds for cut in cuts]), np.array(scales.medians)
        self.cut_columns = np.repeat(np.arange(len(numeric)), [len(cuts) for cuts in thresholds])
        self.spans = np.array([cuts[-1] - cuts[0] if len(cuts) > 1 else np.inf for cuts in thresholds])
        self.singles = [value for column in range(len(nominal)) for value in self._codes_named(column)]
        """Nominal values; and from `first_numeric` on, all thresholds, then all missing flags, then the numbers."""
        self.first_numeric = len(self.singles)
        self.singles += [Feature(numeric[c], ">=", spell(cut)) for c, cuts in enumerate(thresholds) for cut in cuts]
        self.singles += [Feature(name, "is missing", "") for name in numeric]
        self.singles += [Feature(name, "is", "high") for name in numeric]
        self.single_keys = hash_bits(_hashed(self.singles))

        self.paired, self.left_out = np.array(paired, np.int64).reshape(-1, 2).T
        members = [self._codes_named(column) for column in self.paired.tolist()]
        self.first_members = np.cumsum([0, *map(len, members)])[:-1]
        self.members = [member for column in members for member in column]
        self.member_hashes = _hashed(self.members)
        self.shares = np.array([PAIRED_VALUE if each.relation == "=" else PAIRED_RANGE for each in self.members])

    def entries(self, cases: Cases) -> Iterator[Entries]:
        if self.features.nominal:
            rows, columns = (cases.codes >= 0).nonzero()
            singles = cases.codes[rows, columns] + self.features.starts[columns]
            yield Entries(rows, self.single_keys[singles], np.full(len(rows), self.scale))
        if self.features.numeric:
            missing = np.isnan(cases.numbers)
            filled = np.where(missing, self.medians, cases.numbers)
            rows, steps = np.hstack([filled[:, self.cut_columns] >= self.cuts, missing]).nonzero()
            yield Entries(rows, self.single_keys[self.first_numeric + steps], np.full(len(rows), STEP * self.scale))
            with np.errstate(over="ignore", invalid="ignore"):
                lines = np.nan_to_num(np.clip((filled - self.medians) / self.spans, -2, 2)) * (LINE * self.scale)
            rows, columns = lines.nonzero()
            yield Entries(rows, self.single_keys[columns - len(self.medians)], lines[rows, columns])
        if len(self.paired):
            owners, left, right = self._pairs(cases)
            yield Entries(owners, self._pair_keys(left, right), self.shares[left] * self.shares[right] * self.scale)

    def names(self, cases: Cases) -> Iterator[tuple[int, tuple[Feature, ...]]]:
        """Yield the key of each term that the cases may have, with its one feature or the two of its pair."""
        yield from zip(self.single_keys.tolist(), zip(self.singles), strict=True)
        if len(self.paired):
            _, left, right = self._pairs(cases)
            left, right = np.divmod(np.unique(left * len(self.members) + right), len(self.members))
            for key, a, b in zip(self._pair_keys(left, right).tolist(), left.tolist(), right.tolist(), strict=True):
                yield key, (self.members[a], self.members[b])

    def _pair_keys(self, left: Ints, right: Ints) -> Words:
        return hash_bits(mix(self.member_hashes)[left] * self.member_hashes[right])

    def _pairs(self, cases: Cases) -> tuple[Ints, Ints, Ints]:
        """Return the row of each pair, and its two members as indices into `members`."""
        codes = _codes(cases, self.scales.thresholds)[:, self.paired]
        rows, columns = ((codes >= 0) & (codes != self.left_out)).nonzero()
        members = codes[rows, columns] + self.first_members[columns]
        places = np.arange(len(rows))
        later = np.bincount(rows).cumsum()[rows] - places - 1
        partners = np.arange(later.sum()) + np.repeat(places + 1 - (later.cumsum() - later), later)
        return np.repeat(rows, later), np.repeat(members, later), members[partners]

    def _codes_named(self, column: int) -> list[Feature]:
        """Return the name of each of the `_codes` of a column."""
        features = self.features
        if column < len(features.nominal):
            return [Feature(features.nominal[column], "=", value) for value in features.values[column]]
        column -= len(features.nominal)
        edges = ["-inf", *map(spell, _cuts(self.scales.thresholds[column])), "inf"]
        return [Feature(features.numeric[column], "in", f"[{low}, {high})") for low, high in pairwise(edges)]


def choose_pairs(data: Dataset, most_a_row: int) -> list[list[int]]:
    """Return the columns to pair, each with the value that more than half of the rows have, if any.

    That value is left out of pairs: the single features and the other pairs can express the same, in far fewer terms.
    """
    features = data.features
    columns = _codes(data.cases, features.thresholds).T
    tables = [contingency(np.maximum(codes, -1), data.y, len(features.classes)) for codes in columns]
    chosen: list[list[int]] = []
    members = 0.0
    for column in np.argsort(-column_weights(tables, "gr"), kind="stable").tolist():
        shares = tables[column][1:].sum(axis=1) / len(data)
        left_out = int(shares.argmax()) if shares.max(initial=0) > 0.5 else -1
        members += shares.sum() if left_out < 0 else shares.sum() - shares[left_out]
        if len(chosen) > 1 and members**2 / 2 > min(most_a_row, MOST_PAIRS / len(data)):
            break
        chosen.append([column, left_out])
    return sorted(chosen)


def renumbered_pairs(paired: list[list[int]], old: Features, new: Features) -> list[list[int]]:
    """Return the same choice of pairs for a vocabulary that has gained or lost some nominal values."""
    renumbered = []
    for column, code in paired:
        if column < len(old.nominal) and code >= 0:
            value, values = old.values[column][code], new.values[column]
            code = values.index(value) if value in values else -1
        renumbered.append([column, code])
    return renumbered


def _cuts(thresholds: list[float]) -> list[float]:
    step = -(-(len(thresholds) + 1) // (MOST_CUTS + 1))
    return thresholds[step - 1 :: step]


def _codes(cases: Cases, thresholds: list[list[float]]) -> Ints:
    """Return the nominal codes, and then the range that each number is in."""
    ranges = [
        np.where(np.isnan(numbers), -1, np.searchsorted(_cuts(cuts), numbers, side="right"))
        for numbers, cuts in zip(cases.numbers.T, thresholds, strict=True)
    ]
    return np.column_stack([cases.codes, *ranges])


def _hashed(features: list[Feature]) -> Words:
    return hashes(map("\0".join, features)) | np.uint64(1)
