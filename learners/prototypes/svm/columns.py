"""The nominal and numeric columns of a table as terms: their binary features, their numbers, and pairs of values."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...encoding.cases import Cases
from ...encoding.dataset import Dataset
from ...encoding.features import Feature, Features
from ...encoding.row_hashes import hashes, mix
from ...statistics import column_weights, contingency
from ...support.arrays import Floats, Ints, Words
from ...tables.values import spell

MOST_CUTS = 8
"""In a pair, a number stands for one of the ranges between this many cuts."""
MOST_PAIRS = 20_000_000
"""In all training rows together. Beyond it, only the most telling columns are paired."""
STEP, LINE = 0.5, 2.0
"""The values of a number's threshold bits, and of the number itself over its range. A nominal value has 1."""
PAIRED_VALUE, PAIRED_RANGE = 1.15, 0.7
"""A pair's value is the product of its members'."""
Entries = tuple[Ints, Words, Floats]
"""The row, hash and value of some terms."""


class Columns:
    """`paired` has, for each column that takes part in pairs, its number and the code that is left out, or -1."""

    def __init__(self, features: Features, paired: list[list[int]]) -> None:
        self.features = features
        self.bits = [features.feature(bit) for bit in range(features.first_token)]
        self.numbers = [Feature(name, "is", "high") for name in features.numeric]
        self.bit_hashes, self.number_hashes = _hashed(self.bits), _hashed(self.numbers)
        self.scale = max(len(features.nominal) + len(features.numeric), 1) ** -0.5
        self.spans = np.array([cuts[-1] - cuts[0] if len(cuts) > 1 else np.inf for cuts in features.thresholds])
        self.paired, self.left_out = np.array(paired, np.int64).reshape(-1, 2).T
        values = [_values(features, column) for column in self.paired.tolist()]
        self.firsts = np.cumsum([0, *map(len, values)])[:-1]
        self.values = [value for column in values for value in column]
        self.value_hashes = _hashed(self.values)
        self.shares = np.array([PAIRED_VALUE if value.relation == "=" else PAIRED_RANGE for value in self.values])

    def entries(self, cases: Cases) -> Iterator[Entries]:
        features = self.features
        rows, bits = cases.bits.owners(), cases.bits.indices
        if features.sets:
            rows, bits = rows[bits < features.first_token], bits[bits < features.first_token]
        stepped = bits >= features.starts[len(features.nominal)]
        yield rows, self.bit_hashes[bits], np.where(stepped, STEP * self.scale, self.scale)
        if features.numeric:
            scaled = np.nan_to_num(np.clip((cases.numbers - features.medians) / self.spans, -2, 2)) * (
                LINE * self.scale
            )
            rows, columns = scaled.nonzero()
            yield rows, self.number_hashes[columns], scaled[rows, columns]
        if len(self.paired):
            rows, left, right = self._pairs(cases)
            yield rows, self._pair_hashes(left, right), self.shares[left] * self.shares[right] * self.scale

    def names(self, cases: Cases) -> Iterator[tuple[Words, list[Feature]]]:
        """The hash and the name of each term that the cases may have."""
        yield self.bit_hashes, self.bits
        yield self.number_hashes, self.numbers
        if len(self.paired):
            _, left, right = self._pairs(cases)
            left, right = np.divmod(np.unique(left * len(self.values) + right), len(self.values))
            both = [(self.values[a], self.values[b]) for a, b in zip(left.tolist(), right.tolist(), strict=True)]
            yield self._pair_hashes(left, right), [a._replace(value=f"{a.value} and {b.phrase()}") for a, b in both]

    def _pair_hashes(self, left: Ints, right: Ints) -> Words:
        return mix(self.value_hashes)[left] * self.value_hashes[right]

    def _pairs(self, cases: Cases) -> tuple[Ints, Ints, Ints]:
        """The row of each pair, and its two members as indices into `values`."""
        codes = _codes(cases)[:, self.paired]
        rows, columns = ((codes >= 0) & (codes != self.left_out)).nonzero()
        members = codes[rows, columns] + self.firsts[columns]
        places = np.arange(len(rows))
        later = np.bincount(rows).cumsum()[rows] - places - 1
        partners = np.arange(later.sum()) + np.repeat(places + 1 - (later.cumsum() - later), later)
        return np.repeat(rows, later), np.repeat(members, later), members[partners]


def choose_pairs(data: Dataset, most_a_row: int) -> list[list[int]]:
    """The columns to pair, each with the value that more than half of the rows have, if any.

    That value is left out of pairs: the single features and the other pairs can express the same, in far fewer terms.
    """
    tables = [contingency(np.maximum(codes, -1), data.y, len(data.features.classes)) for codes in _codes(data.cases).T]
    chosen: list[list[int]] = []
    members = 0.0
    for column in np.argsort(-column_weights(tables, "gr"), kind="stable").tolist():
        shares = tables[column][1:].sum(axis=1) / len(data)
        common = shares.max(initial=0) > 0.5
        members += shares.sum() - common * shares.max(initial=0)
        if len(chosen) > 1 and members**2 / 2 > min(most_a_row, MOST_PAIRS / len(data)):
            break
        chosen.append([column, int(shares.argmax()) if common else -1])
    return sorted(chosen)


def _cuts(thresholds: list[float]) -> list[float]:
    step = -(-(len(thresholds) + 1) // (MOST_CUTS + 1))
    return thresholds[step - 1 :: step]


def _codes(cases: Cases) -> Ints:
    """The nominal codes, and then the range that each number is in."""
    ranges = [
        np.where(np.isnan(numbers), -1, np.searchsorted(_cuts(thresholds), numbers, side="right"))
        for numbers, thresholds in zip(cases.numbers.T, cases.features.thresholds, strict=True)
    ]
    return np.column_stack([cases.codes, *ranges])


def _values(features: Features, column: int) -> list[Feature]:
    """The name of each code of a column."""
    if column < len(features.nominal):
        return [Feature(features.nominal[column], "=", value) for value in features.values[column]]
    column -= len(features.nominal)
    edges = ["-inf", *map(spell, _cuts(features.thresholds[column])), "inf"]
    return [Feature(features.numeric[column], "in", f"[{low}, {high})") for low, high in pairwise(edges)]


def _hashed(features: list[Feature]) -> Words:
    return hashes(map("\0".join, features)) | np.uint64(1)
