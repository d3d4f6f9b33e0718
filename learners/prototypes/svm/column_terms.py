"""The nominal and numeric columns of a table as terms: values, thresholds, numbers, and pairs of values."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...encoding.cases import Cases
from ...encoding.dataset import Dataset
from ...encoding.features import Feature, Features
from ...statistics import column_weights, contingency
from ...support.arrays import Floats, Ints, Words
from ...support.hashing import hashes, mix
from ...support.stored import Stored, expect
from ...tables.values import spell
from .vocabulary import hash_bits

MAX_PAIR_CUTS = 8
"""As a member of a pair, a number is binned, with at most this many cuts."""
MAX_PAIRS = 20_000_000
"""The limit on pairs in all training rows together. Beyond it, only the most informative columns are paired."""
THRESHOLD_VALUE, LINEAR_SCALE = 0.5, 2.0
"""The value of a threshold that a number reaches, and the factor on the scaled number. A nominal value has 1."""
PAIRED_VALUE, PAIRED_RANGE = 1.15, 0.7
"""What a nominal value and a number's bin count as members of a pair. The pair's value is their product."""


class ValuedTerms(NamedTuple):
    """Terms that bring their own values instead of TF-IDF: for each, its row, its key and its value."""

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
    """Finds the terms of a table's columns, scaled so that a row's vector has about the given `norm`.

    `paired_columns` is what `choose_pairs` returned.
    """

    def __init__(self, features: Features, scales: NumberScales, paired_columns: list[list[int]], norm: float) -> None:
        self.features, self.scales = features, scales
        nominal, numeric, thresholds = features.nominal, features.numeric, scales.thresholds
        self.scale = norm * (len(nominal) + len(numeric)) ** -0.5
        self.cuts, self.medians = np.array([cut for cuts in thresholds for cut in cuts]), np.array(scales.medians)
        self.cut_columns = np.repeat(np.arange(len(numeric)), [len(cuts) for cuts in thresholds])
        self.ranges = np.array([cuts[-1] - cuts[0] if len(cuts) > 1 else np.inf for cuts in thresholds])
        self.single_terms = [value for column in range(len(nominal)) for value in self._code_names(column)]
        """The nominal values. From `first_numeric` on follow all thresholds, all missing flags and all numbers."""
        self.first_numeric = len(self.single_terms)
        self.single_terms += [
            Feature(numeric[c], ">=", spell(cut)) for c, cuts in enumerate(thresholds) for cut in cuts
        ]
        self.single_terms += [Feature(name, "is missing", "") for name in numeric]
        self.single_terms += [Feature(name, "is", "high") for name in numeric]
        self.single_keys = hash_bits(_hashed(self.single_terms))

        self.paired_columns, self.majority_code = np.array(paired_columns, np.int64).reshape(-1, 2).T
        members = [self._code_names(column) for column in self.paired_columns.tolist()]
        self.first_members = np.cumsum([0, *map(len, members)])[:-1]
        self.members = [member for column in members for member in column]
        self.member_hashes = _hashed(self.members)
        self.member_values = np.array([PAIRED_VALUE if each.relation == "=" else PAIRED_RANGE for each in self.members])

    def terms(self, cases: Cases) -> Iterator[ValuedTerms]:
        """Yield the terms of the cases, one kind at a time."""
        if self.features.nominal:
            rows, columns = (cases.codes >= 0).nonzero()
            single_terms = cases.codes[rows, columns] + self.features.starts[columns]
            yield ValuedTerms(rows, self.single_keys[single_terms], np.full(len(rows), self.scale))
        if self.features.numeric:
            missing = np.isnan(cases.numbers)
            filled = np.where(missing, self.medians, cases.numbers)
            rows, reached = np.hstack([filled[:, self.cut_columns] >= self.cuts, missing]).nonzero()
            yield ValuedTerms(
                rows, self.single_keys[self.first_numeric + reached], np.full(len(rows), THRESHOLD_VALUE * self.scale)
            )
            with np.errstate(over="ignore", invalid="ignore"):
                linear = np.nan_to_num(np.clip((filled - self.medians) / self.ranges, -2, 2)) * (
                    LINEAR_SCALE * self.scale
                )
            rows, columns = linear.nonzero()
            yield ValuedTerms(rows, self.single_keys[columns - len(self.medians)], linear[rows, columns])
        if len(self.paired_columns):
            owners, left, right = self._pairs(cases)
            yield ValuedTerms(
                owners, self._pair_keys(left, right), self.member_values[left] * self.member_values[right] * self.scale
            )

    def names(self, cases: Cases) -> Iterator[tuple[int, tuple[Feature, ...]]]:
        """Yield the key of each term that the cases may have, with its one feature or the two of its pair."""
        yield from zip(self.single_keys.tolist(), zip(self.single_terms), strict=True)
        yield from self.pair_names(cases)

    def pair_names(self, cases: Cases) -> Iterator[tuple[int, tuple[Feature, Feature]]]:
        """Yield the key of each pair that the cases have, with its two features."""
        if len(self.paired_columns):
            _, left, right = self._pairs(cases)
            left, right = np.divmod(np.unique(left * len(self.members) + right), len(self.members))
            for key, a, b in zip(self._pair_keys(left, right).tolist(), left.tolist(), right.tolist(), strict=True):
                yield key, (self.members[a], self.members[b])

    def _pair_keys(self, left: Ints, right: Ints) -> Words:
        return hash_bits(mix(self.member_hashes)[left] * self.member_hashes[right])

    def _pairs(self, cases: Cases) -> tuple[Ints, Ints, Ints]:
        """Return the row of each pair, and its two members as indices into `members`."""
        codes = _codes(cases, self.scales.thresholds)[:, self.paired_columns]
        rows, columns = ((codes >= 0) & (codes != self.majority_code)).nonzero()
        members = codes[rows, columns] + self.first_members[columns]
        positions = np.arange(len(rows))
        partner_counts = np.bincount(rows).cumsum()[rows] - positions - 1
        partners = np.arange(partner_counts.sum()) + np.repeat(
            positions + 1 - (partner_counts.cumsum() - partner_counts), partner_counts
        )
        return np.repeat(rows, partner_counts), np.repeat(members, partner_counts), members[partners]

    def _code_names(self, column: int) -> list[Feature]:
        """Return the name of each of the `_codes` of a column."""
        features = self.features
        if column < len(features.nominal):
            return [Feature(features.nominal[column], "=", value) for value in features.values[column]]
        column -= len(features.nominal)
        edges = ["-inf", *map(spell, _pair_cuts(self.scales.thresholds[column])), "inf"]
        return [Feature(features.numeric[column], "in", f"[{low}, {high})") for low, high in pairwise(edges)]


def choose_pairs(data: Dataset, max_per_row: int) -> list[list[int]]:
    """Return the columns to pair, chosen by gain ratio, each as [column, code of its majority value or -1].

    A value that over half of the rows have is left out of pairs. The single features and the other pairs can express
    the same, in far fewer terms.
    """
    features = data.features
    columns = _codes(data.cases, features.thresholds).T
    tables = [contingency(np.maximum(codes, -1), data.y, len(features.classes)) for codes in columns]
    chosen: list[list[int]] = []
    max_pairs_per_row = min(max_per_row, MAX_PAIRS / len(data))
    members_per_row = 0.0
    for column in np.argsort(-column_weights(tables, "gr"), kind="stable").tolist():
        shares = tables[column][1:].sum(axis=1) / len(data)
        if shares.max(initial=0) > 0.5:
            majority_code = int(shares.argmax())
            members_per_row += shares.sum() - shares[majority_code]
        else:
            majority_code = -1
            members_per_row += shares.sum()
        if len(chosen) > 1 and members_per_row**2 / 2 > max_pairs_per_row:
            break
        chosen.append([column, majority_code])
    return sorted(chosen)


def renumbered_pairs(paired_columns: list[list[int]], old: Features, new: Features) -> list[list[int]]:
    """Return the same choice of pairs for a vocabulary that has gained or lost some nominal values."""
    renumbered = []
    for column, code in paired_columns:
        if column < len(old.nominal) and code >= 0:
            value, values = old.values[column][code], new.values[column]
            code = values.index(value) if value in values else -1
        renumbered.append([column, code])
    return renumbered


def _pair_cuts(thresholds: list[float]) -> list[float]:
    """Return at most `MAX_PAIR_CUTS` of the thresholds, evenly spaced."""
    step = math.ceil((len(thresholds) + 1) / (MAX_PAIR_CUTS + 1))
    return thresholds[step - 1 :: step]


def _codes(cases: Cases, thresholds: list[list[float]]) -> Ints:
    """Return cases by columns: the code of each nominal value, and then the bin of each number."""
    ranges = [
        np.where(np.isnan(numbers), -1, np.searchsorted(_pair_cuts(cuts), numbers, side="right"))
        for numbers, cuts in zip(cases.numbers.T, thresholds, strict=True)
    ]
    return np.column_stack([cases.codes, *ranges])


def _hashed(features: list[Feature]) -> Words:
    return hashes(map("\0".join, features)) | np.uint64(1)
