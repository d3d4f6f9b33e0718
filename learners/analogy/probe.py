"""The exact search for many objects: it finds every triplet that is out of proportion in at most e units.

A unit is a nominal column, or any other single bit. With b′ = b ^ x, and so on, outside those e units
b′ and c′ are disjoint and a′ = b′ + c′.

- So b and c both differ from x in at most e units. Bit sets over the objects find all such c for a b, 64 at a time.
- So |b′| + |c′| ≤ |a′| + 2e, counted in units, which rules out the pairs of two distant objects.
- Of any e + 1 blocks of units, one is wholly in proportion. There an additive hash of a′ is the sum of those of b′
  and c′, so one look-up for each block finds a.
"""

from typing import NamedTuple

import numpy as np

from ..encoding.features import Features
from ..support.arrays import Flags, Floats, Ints, Words
from ..support.jit import kernel, lowest_bit, popcount
from .proportions import (
    BOUND,
    COMPUTED,
    WORK,
    Objects,
    Tally,
    add_votes,
    dissimilarity,
    inlined_kernel,
    kernel_without_refcounts,
    unsigned,
    vote,
    weight,
    weighted_dissimilarity,
)

HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
ONE = np.uint64(1)


def _flags(words: Words) -> Flags:
    return np.unpackbits(words.astype("<u8").view(np.uint8), bitorder="little").view(np.bool_)


def _words(flags: Flags) -> Words:
    return np.packbits(flags, axis=-1, bitorder="little").view("<u8").astype(np.uint64)


class CaseUnits(NamedTuple):
    """How one case relates to the units."""

    unit_bits: Words
    """A mask. In each matched unit where an object differs from the case, bits ^ x has exactly one of these bits."""
    matched: Words
    """The units in which some object agrees with the case. In the others, no triplet is in proportion."""
    lower_bounds: Floats
    """The least AD of a triplet that is out of proportion in 0, 1, 2 ... matched units."""


class Units:
    """The binary features of some objects, grouped into units."""

    def __init__(self, features: Features, objects: Objects) -> None:
        width, columns = 64 * objects.bits.shape[1], features.starts[: len(features.nominal) + 1]
        begins = np.ones(width, np.bool_)
        begins[: columns[-1]] = False
        begins[columns[columns < width]] = True
        self.of_bit, self.starts = np.cumsum(begins) - 1, np.flatnonzero(begins)
        counts = np.array([_bit_counts(word) for word in objects.bits.T]).ravel()
        shares = counts / len(objects.bits)
        self.occurs = counts > 0
        self.sometimes_empty = np.add.reduceat(counts, self.starts) < len(objects.bits)
        """The units in which some object has no bit, such as a column with a missing value."""
        weights = np.ones(width)
        impurity = objects.impurity.max(axis=0)  # A weight falls as either class's impurity rises.
        weights[: len(impurity)] = weight(impurity, impurity)
        self.min_weight = np.minimum.reduceat(weights, self.starts)
        self.ranks = np.argsort(np.argsort(np.add.reduceat(shares * (shares - 1), self.starts), kind="stable"))
        """Each unit's rank by how well it tells objects apart."""
        self._blocks: dict[int, Words] = {}

    def of_case(self, x: Words) -> CaseUnits:
        """Return how a case relates to the units."""
        present = _flags(x)
        case_has_bit = np.logical_or.reduceat(present, self.starts)
        matched = np.where(
            case_has_bit, np.logical_or.reduceat(present & self.occurs, self.starts), self.sometimes_empty
        )
        # Where all four objects have a value, a − b − c + x sums to zero over the column, so a mismatch costs two bits.
        costs = np.where(case_has_bit & ~self.sometimes_empty, 2 * self.min_weight, self.min_weight)
        lower_bounds = np.cumsum(np.concatenate([[costs[~matched].sum()], np.sort(costs[matched]), [np.inf]]))
        matched_bits = matched[self.of_bit]
        return CaseUnits(
            _words(matched_bits & (present | ~case_has_bit[self.of_bit])), _words(matched_bits), lower_bounds
        )

    def blocks(self, count: int) -> Words:
        """Return the bits of `count` disjoint blocks of units, which tell objects apart about equally well."""
        if count not in self._blocks:
            places = self.ranks[self.of_bit] % (2 * count)
            self._blocks[count] = _words(np.minimum(places, 2 * count - 1 - places) == np.arange(count)[:, None])
        return self._blocks[count]


def _bit_counts(words: Words) -> Ints:
    counts: Ints = _flags(words).reshape(-1, 64).sum(axis=0)
    return counts


class Neighbourhood(NamedTuple):
    """The objects, sorted by the number of units in which they differ from one case."""

    order: Ints
    differing_units: Words
    """Each object's bits ^ x, with one bit left for each unit that differs."""
    distances: Ints
    starts: Ints
    """For each distance, the first object that is at least that many units away."""
    differ: Words
    """For each bit of `differing_units`, the set of objects that have it."""


class BlockTables(NamedTuple):
    """A hash table of the objects for each block."""

    blocks: Words
    keys: Words
    """Objects, in the order of `Neighbourhood`, by blocks."""
    shift: np.uint64
    slots: Ints
    """Blocks by slots: where the slot's objects begin in `members` and `member_keys`."""
    members: Ints
    member_keys: Words
    """The key of each of `members`."""
    within: Words
    """Working space: row n is the set of objects that clash with the current b in at most n units."""
    exact_votes: Floats
    """Working space: for each class, the votes at AD 0 that the tally does not have yet."""


@kernel
def arrange(objects: Objects, x: Words, unit_bits: Words) -> Neighbourhood:
    """Sort the objects for a case, with a counting sort. `unit_bits` comes from `CaseUnits`."""
    bits, count, words = objects.bits, len(objects.bits), len(x)
    away, farthest = np.zeros(count, np.int64), 0
    for row in range(count):
        for word in range(words):
            away[row] += popcount((bits[row, word] ^ x[word]) & unit_bits[word])
        farthest = max(farthest, away[row])
    starts = np.zeros(farthest + 2, np.int64)
    for row in range(count):
        starts[away[row]] += 1
    for distance in range(farthest + 1):
        starts[distance + 1] += starts[distance]
    order, distances, differing_units = (
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty((count, words), np.uint64),
    )
    for row in range(count):
        starts[away[row]] -= 1
        order[starts[away[row]]], distances[starts[away[row]]] = row, away[row]
    differ = np.zeros((words * 64, (count + 63) >> 6), np.uint64)
    for place in range(count):
        for word in range(words):
            left = differing_units[place, word] = (bits[order[place], word] ^ x[word]) & unit_bits[word]
            while left:
                differ[word * 64 + lowest_bit(left), place >> 6] |= ONE << np.uint64(place & 63)
                left &= left - ONE
    return Neighbourhood(order, differing_units, distances, starts, differ)


@inlined_kernel
def _slot(key: np.uint64, shift: np.uint64) -> int:
    return int(np.int64(((key ^ (key >> np.uint64(29))) * HASH_MULTIPLIER) >> shift))


@kernel
def build_index(objects: Objects, x: Words, order: Ints, blocks: Words) -> BlockTables:
    """Hash the objects, taken in `order`, on the bits of each block."""
    count, size, shift = len(order), 2, np.uint64(63)
    while size < 2 * count:
        size, shift = 2 * size, shift - ONE
    keys, slots = np.zeros((count, len(blocks)), np.uint64), np.zeros((len(blocks), size + 1), np.int32)
    members, member_keys = np.empty((len(blocks), count), np.int32), np.empty((len(blocks), count), np.uint64)
    for block in range(len(blocks)):
        for place in range(count):
            key = np.uint64(0)
            for word in range(len(x)):
                key = key * HASH_MULTIPLIER + ((objects.bits[order[place], word] ^ x[word]) & blocks[block, word])
            keys[place, block] = key
            slots[block, _slot(key, shift)] += 1
        for slot in range(size):
            slots[block, slot + 1] += slots[block, slot]
        for place in range(count):
            slot = _slot(keys[place, block], shift)
            slots[block, slot] -= 1
            members[block, slots[block, slot]], member_keys[block, slots[block, slot]] = (
                order[place],
                keys[place, block],
            )
    within = np.empty((len(blocks), (count + 63) >> 6), np.uint64)
    return BlockTables(blocks, keys, shift, slots, members, member_keys, within, np.zeros(len(objects.impurity)))


@kernel_without_refcounts
def _find_partners(b_units: Words, differ: Words, within: Words, low: int, high: int) -> None:
    """Fill the words from `low` to `high` of `within`, for the b whose differing units are `b_units`."""
    for clashes in range(len(within)):
        row = within[clashes, low:high]
        for n in range(len(row)):
            row[n] = ~np.uint64(0)
    for word in range(len(b_units)):
        left = b_units[word]
        while left:
            clashing = differ[word * 64 + lowest_bit(left), low:high]
            left &= left - ONE
            for clashes in range(len(within) - 1, 0, -1):
                row, fewer = within[clashes, low:high], within[clashes - 1, low:high]
                for n in range(len(row)):
                    row[n] = (row[n] & ~clashing[n]) | fewer[n]
            row = within[0, low:high]
            for n in range(len(row)):
                row[n] &= ~clashing[n]


@inlined_kernel
def _first_exact_block(blocks: Words, a: Words, b: Words, c: Words, x: Words) -> int:
    """Return the first block in which the four are in proportion, or -1. A triplet counts only in that one."""
    for block in range(len(blocks)):
        wrong = np.uint64(0)
        for word in range(len(x)):
            b1, c1 = b[word] ^ x[word], c[word] ^ x[word]
            wrong |= ((b1 & c1) | (a[word] ^ x[word] ^ (b1 | c1))) & blocks[block, word]
        if not wrong:
            return block
    return -1


@kernel_without_refcounts
def _vote_once(
    objects: Objects, tally: Tally, x: Words, blocks: Words, block: int, a: int, b: int, c: int, times: int
) -> None:
    """Let a triplet vote, if `block` is the first that could find it."""
    bits, classes, impurity = objects.bits, objects.classes, objects.impurity
    if _first_exact_block(blocks, bits[a], bits[b], bits[c], x) == block:
        ad = weighted_dissimilarity(bits[a], bits[b], bits[c], x, impurity[classes[b]], impurity[classes[c]])
        vote(objects, tally, a, b, c, x, ad, times)


@kernel_without_refcounts
def probe(
    objects: Objects,
    tally: Tally,
    x: Words,
    neighbourhood: Neighbourhood,
    index: BlockTables,
    start: int,
    stride: int,
    work_budget: float,
) -> int:
    """Continue from the pair `start` = b·m + c, taking every `stride`-th b, where m is the number of objects.

    Returns the pair at which `work_budget` ran out, or -1 at the end.
    """
    order, differing_units, distances, starts, differ = neighbourhood
    blocks, keys, shift, slots, members, member_keys, within, exact_votes = index
    bits, classes, counts, state = objects.bits, objects.classes, objects.counts, tally.state
    count, mismatches, words, farthest = len(order), len(blocks) - 1, len(x), len(starts) - 2
    stopped = -1
    work = computed = 0
    for nearer in range(start // count, count, stride):
        first = max(nearer, start - nearer * count)
        end = starts[min(farthest + 2 * mismatches - distances[nearer], farthest) + 1]
        if end <= nearer:
            break
        low, high, b = first >> 6, (end + 63) >> 6, order[nearer]
        _find_partners(differing_units[nearer], differ, within, low, high)
        work += (high - low) + (distances[nearer] + 1) * len(blocks) * (4 + (high - low) // 6)
        partners = within[mismatches]
        partners[low] &= ~unsigned(0) << unsigned(first & 63)
        partners[high - 1] &= ~unsigned(0) >> unsigned(-end & 63)
        for n in range(low, high):
            left = partners[unsigned(n)]
            while left:
                farther = n * 64 + lowest_bit(left)
                left &= left - ONE
                c = order[unsigned(farther)]
                i, j = classes[unsigned(b)], classes[unsigned(c)]
                for block in range(len(blocks)):
                    key = keys[unsigned(nearer), block] + keys[unsigned(farther), block]
                    slot = _slot(key, shift)
                    work += 15
                    for member in range(slots[block, unsigned(slot)], slots[block, unsigned(slot + 1)]):
                        if member_keys[block, unsigned(member)] != key:
                            continue
                        a = np.int64(members[block, unsigned(member)])
                        total, own = (
                            dissimilarity(bits[unsigned(a)], bits[unsigned(b)], bits[unsigned(c)], x),
                            classes[unsigned(a)],
                        )
                        solves = (own == i) | (own == j)
                        work += 6 + 2 * words
                        computed += 1
                        if not total and tally.explained_class < 0:
                            # A short form of `vote`: large data has such triplets by the million.
                            times = (stride if b == c else 2 * stride) if solves & (block == 0) else 0
                            triplets = counts[unsigned(a)] * counts[unsigned(b)] * counts[unsigned(c)]
                            exact_votes[unsigned(j if own == i else i)] += triplets * times
                        elif total * objects.min_weight <= state[BOUND] and solves:
                            work += 30 + 4 * total
                            _vote_once(objects, tally, x, blocks, block, a, b, c, stride)  # type: ignore[arg-type]
                if work > work_budget and farther + 1 < end:
                    stopped = nearer * count + farther + 1
                    break
            if stopped >= 0:
                break
        if stopped < 0 and work > work_budget and nearer + stride < count:
            stopped = (nearer + stride) * count
        if stopped >= 0:
            break
    for solution in range(len(exact_votes)):
        if exact_votes[solution]:
            add_votes(tally, 0.0, solution, exact_votes[solution])
            exact_votes[solution] = 0
    state[WORK] += work
    state[COMPUTED] += computed
    return stopped
