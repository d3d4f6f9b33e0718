"""The binary features grouped into units: each nominal column is one, and so is each other bit."""

from typing import NamedTuple

import numpy as np

from ..encoding.features import Features
from ..support.arrays import Flags, Floats, Ints, Words
from .kernels.objects import Objects, weight


def _flags(words: Words) -> Flags:
    return np.unpackbits(words.astype("<u8").view(np.uint8), bitorder="little").view(np.bool_)


def _words(flags: Flags) -> Words:
    return np.packbits(flags, axis=-1, bitorder="little").view("<u8").astype(np.uint64)


class CaseUnits(NamedTuple):
    """What the units say of one case."""

    lead: Words
    """Where an object differs from the case in a matched unit, its bits ^ x have exactly one of these."""
    matched: Words
    """The units in which some object agrees with the case. In the others, no triplet is in proportion."""
    floors: Floats
    """The least AD of a triplet that is out of proportion in 0, 1, 2 ... matched units."""


class Units:
    """The units of one set of objects."""

    def __init__(self, features: Features, objects: Objects) -> None:
        width, columns = 64 * objects.bits.shape[1], features.starts[: len(features.nominal) + 1]
        begins = np.ones(width, np.bool_)
        begins[: columns[-1]] = False
        begins[columns[columns < width]] = True
        self.of_bit, self.firsts = np.cumsum(begins) - 1, np.flatnonzero(begins)
        counts = np.array([_bit_counts(word) for word in objects.bits.T]).ravel()
        shares = counts / len(objects.bits)
        self.held = counts > 0
        self.lacking = np.add.reduceat(counts, self.firsts) < len(objects.bits)
        """The units in which some object has no bit, such as a column with a missing value."""
        weights = np.ones(width)
        mixing = objects.mixing.max(axis=0)  # A weight falls as either class's mixing rises.
        weights[: len(mixing)] = weight(mixing, mixing)
        self.lightest = np.minimum.reduceat(weights, self.firsts)
        self.ranks = np.argsort(np.argsort(np.add.reduceat(shares * (shares - 1), self.firsts), kind="stable"))
        """Each unit's place when those that tell objects apart best come first."""
        self._blocks: dict[int, Words] = {}

    def of_case(self, x: Words) -> CaseUnits:
        """Return what the units say of one case."""
        present = _flags(x)
        has = np.logical_or.reduceat(present, self.firsts)
        matched = np.where(has, np.logical_or.reduceat(present & self.held, self.firsts), self.lacking)
        # Where all four objects have a value, a − b − c + x sums to zero over the column, so a fault costs two bits.
        costs = np.where(has & ~self.lacking, 2 * self.lightest, self.lightest)
        floors = np.cumsum(np.concatenate([[costs[~matched].sum()], np.sort(costs[matched]), [np.inf]]))
        matched_bits = matched[self.of_bit]
        return CaseUnits(_words(matched_bits & (present | ~has[self.of_bit])), _words(matched_bits), floors)

    def blocks(self, count: int) -> Words:
        """Return the bits of `count` disjoint blocks of units, dealt so that all tell objects apart equally well."""
        if count not in self._blocks:
            places = self.ranks[self.of_bit] % (2 * count)
            self._blocks[count] = _words(np.minimum(places, 2 * count - 1 - places) == np.arange(count)[:, None])
        return self._blocks[count]


def _bit_counts(words: Words) -> Ints:
    counts: Ints = _flags(words).reshape(-1, 64).sum(axis=0)
    return counts
