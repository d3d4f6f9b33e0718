"""The exact search for many objects: it finds every triplet that is out of proportion in at most e units.

A unit is a nominal column, or any other single bit. Outside those e units, b′ and c′ are disjoint and a′ = b′ + c′.

- So b and c both differ from x in at most e units. Bit sets over the objects find all such c for a b, 64 at a time.
- So |b′| + |c′| ≤ |a′| + 2e, counted in units, which rules out the pairs of two distant objects.
- Of any e + 1 blocks of units, one is wholly in proportion. There an additive hash of a′ is the sum of those of b′
  and c′, so one look-up for each block finds a.
"""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints, Words
from ...support.jit import kernel, lowest_bit, popcount
from .objects import Objects
from .proportions import BOUND, COMPUTED, WORK, Tally, add, dissimilarity, lean, lean_inlined, unsigned, vote, weighted

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
ONE = np.uint64(1)


class Neighbourhood(NamedTuple):
    """The objects around one case, nearest first."""

    order: Ints
    leads: Words
    """Each object's bits ^ x, with one bit left for each unit that differs."""
    distances: Ints
    starts: Ints
    """The first object that is at least so many units away."""
    differ: Words
    """For each bit of `leads`, the set of objects that have it."""


class BlockTables(NamedTuple):
    """A hash table of the objects for each block."""

    blocks: Words
    keys: Words
    """Objects, in the order of `Neighbourhood`, by blocks."""
    shift: np.uint64
    slots: Ints
    """Blocks by slots: where the slot's objects begin in `members` and `marks`."""
    members: Ints
    marks: Words
    """The key of each of `members`."""
    within: Words
    """Working space: row n is the set of objects that clash with the current b in at most n units."""
    perfect: Floats
    """Working space: for each class, the votes at AD 0 that the tally does not have yet."""


@kernel
def arrange(objects: Objects, x: Words, lead: Words) -> Neighbourhood:
    """Sort the objects around a case, by counting. `lead` is `CaseUnits.lead`."""
    bits, count, words = objects.bits, len(objects.bits), len(x)
    away, farthest = np.zeros(count, np.int64), 0
    for row in range(count):
        for word in range(words):
            away[row] += popcount((bits[row, word] ^ x[word]) & lead[word])
        farthest = max(farthest, away[row])
    starts = np.zeros(farthest + 2, np.int64)
    for row in range(count):
        starts[away[row]] += 1
    for distance in range(farthest + 1):
        starts[distance + 1] += starts[distance]
    order, distances, leads = np.empty(count, np.int64), np.empty(count, np.int64), np.empty((count, words), np.uint64)
    for row in range(count):
        starts[away[row]] -= 1
        order[starts[away[row]]], distances[starts[away[row]]] = row, away[row]
    differ = np.zeros((words * 64, (count + 63) >> 6), np.uint64)
    for place in range(count):
        for word in range(words):
            left = leads[place, word] = (bits[order[place], word] ^ x[word]) & lead[word]
            while left:
                differ[word * 64 + lowest_bit(left), place >> 6] |= ONE << np.uint64(place & 63)
                left &= left - ONE
    return Neighbourhood(order, leads, distances, starts, differ)


@lean_inlined
def _slot(key: np.uint64, shift: np.uint64) -> int:
    return int(np.int64(((key ^ (key >> np.uint64(29))) * GOLDEN) >> shift))


@kernel
def build_index(objects: Objects, x: Words, order: Ints, blocks: Words) -> BlockTables:
    """Hash the objects, taken in `order`, on the bits of each block."""
    count, size, shift = len(order), 2, np.uint64(63)
    while size < 2 * count:
        size, shift = 2 * size, shift - ONE
    keys, slots = np.zeros((count, len(blocks)), np.uint64), np.zeros((len(blocks), size + 1), np.int32)
    members, marks = np.empty((len(blocks), count), np.int32), np.empty((len(blocks), count), np.uint64)
    for block in range(len(blocks)):
        for place in range(count):
            key = np.uint64(0)
            for word in range(len(x)):
                key = key * GOLDEN + ((objects.bits[order[place], word] ^ x[word]) & blocks[block, word])
            keys[place, block] = key
            slots[block, _slot(key, shift)] += 1
        for slot in range(size):
            slots[block, slot + 1] += slots[block, slot]
        for place in range(count):
            slot = _slot(keys[place, block], shift)
            slots[block, slot] -= 1
            members[block, slots[block, slot]], marks[block, slots[block, slot]] = order[place], keys[place, block]
    within = np.empty((len(blocks), (count + 63) >> 6), np.uint64)
    return BlockTables(blocks, keys, shift, slots, members, marks, within, np.zeros(len(objects.mixing)))


@lean
def _partners(lead: Words, differ: Words, within: Words, low: int, high: int) -> None:
    """Fill the words from `low` to `high` of `within`, for the b whose differing units are `lead`."""
    for clashes in range(len(within)):
        row = within[clashes, low:high]
        for n in range(len(row)):
            row[n] = ~np.uint64(0)
    for word in range(len(lead)):
        left = lead[word]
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


@lean_inlined
def _first_exact(blocks: Words, a: Words, b: Words, c: Words, x: Words) -> int:
    """The first block in which the four are in proportion. A triplet is counted there alone."""
    for block in range(len(blocks)):
        wrong = np.uint64(0)
        for word in range(len(x)):
            b1, c1 = b[word] ^ x[word], c[word] ^ x[word]
            wrong |= ((b1 & c1) | (a[word] ^ x[word] ^ (b1 | c1))) & blocks[block, word]
        if not wrong:
            return block
    return -1


@lean
def _vote_once(
    objects: Objects, tally: Tally, x: Words, blocks: Words, block: int, a: int, b: int, c: int, times: int
) -> None:
    """Let a triplet vote, if `block` is the first that could find it."""
    bits, classes, mixing = objects.bits, objects.classes, objects.mixing
    if _first_exact(blocks, bits[a], bits[b], bits[c], x) == block:
        ad = weighted(bits[a], bits[b], bits[c], x, mixing[classes[b]], mixing[classes[c]])
        vote(objects, tally, a, b, c, x, ad, times)


@lean
def probe(
    objects: Objects,
    tally: Tally,
    x: Words,
    around: Neighbourhood,
    index: BlockTables,
    start: int,
    stride: int,
    allowance: float,
) -> int:
    """Go on from the pair `start` = b·m + c, with every `stride`-th b. Return where the allowance ran out, or -1."""
    order, leads, distances, starts, differ = around
    blocks, keys, shift, slots, members, marks, within, perfect = index
    bits, classes, counts, state = objects.bits, objects.classes, objects.counts, tally.state
    count, faults, words, farthest = len(order), len(blocks) - 1, len(x), len(starts) - 2
    stopped = -1
    work = computed = 0
    for nearer in range(start // count, count, stride):
        first = max(nearer, start - nearer * count)
        end = starts[min(farthest + 2 * faults - distances[nearer], farthest) + 1]
        if end <= nearer:
            break
        low, high, b = first >> 6, (end + 63) >> 6, order[nearer]
        _partners(leads[nearer], differ, within, low, high)
        work += (high - low) + (distances[nearer] + 1) * len(blocks) * (4 + (high - low) // 6)
        partners = within[faults]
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
                        if marks[block, unsigned(member)] != key:
                            continue
                        a = np.int64(members[block, unsigned(member)])
                        total, own = (
                            dissimilarity(bits[unsigned(a)], bits[unsigned(b)], bits[unsigned(c)], x),
                            classes[unsigned(a)],
                        )
                        solves = (own == i) | (own == j)
                        work += 6 + 2 * words
                        computed += 1
                        if not total and tally.wanted < 0:
                            # A short form of `vote`: large data has such triplets by the million.
                            times = (stride if b == c else 2 * stride) if solves & (block == 0) else 0
                            triplets = counts[unsigned(a)] * counts[unsigned(b)] * counts[unsigned(c)]
                            perfect[unsigned(j if own == i else i)] += triplets * times
                        elif total * objects.lightest <= state[BOUND] and solves:
                            work += 30 + 4 * total
                            _vote_once(objects, tally, x, blocks, block, a, b, c, stride)  # type: ignore[arg-type]
                if work > allowance and farther + 1 < end:
                    stopped = nearer * count + farther + 1
                    break
            if stopped >= 0:
                break
        if stopped < 0 and work > allowance and nearer + stride < count:
            stopped = (nearer + stride) * count
        if stopped >= 0:
            break
    for solution in range(len(perfect)):
        if perfect[solution]:
            add(tally, 0.0, solution, perfect[solution])
            perfect[solution] = 0
    state[WORK] += work
    state[COMPUTED] += computed
    return stopped
