"""Analogical dissimilarity, and the tally of the k least dissimilar triplets. Every search is built on these.

AD(a,b,c,x) = Σ_f |a_f − b_f − c_f + x_f|. With a′ = a ^ x, and likewise b′ and c′, it is

    popcount(b′ & c′) + popcount(a′ ^ (b′ | c′))

and the weighted AD is the same sum over weighted bits.
"""

from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Floats, Words
from ...support.jit import F, kernel, lowest_bit, popcount
from .objects import Objects, weight

TOLERANCE = 1e-9
"""Weighted sums that are closer than this are tied."""
MOST_WITNESSES = 12
BOUND, SIZE, TOTAL, COMPUTED, WORK = range(5)
unsigned = np.uint64
"""An unsigned index spares the test for a negative one."""


def lean(function: F) -> F:
    """Make a kernel that allocates nothing. It counts no references to arrays, which would cost more than its work."""
    return kernel(function, _nrt=False)


def lean_inlined(function: F) -> F:
    """Make a `lean` kernel that is copied into the loops that call it."""
    return kernel(function, _nrt=False, forceinline=True)


_weight = lean_inlined(weight)


class Tally(NamedTuple):
    """The least dissimilar triplets met so far, as counts: the k best and all that tie with the k-th."""

    k: float
    state: Floats
    """At BOUND, the AD above which a triplet cannot vote; at SIZE, the rows of `kept` in use; at TOTAL, their votes;
    at COMPUTED, the dissimilarities computed; at WORK, the steps taken, each of about a nanosecond."""
    kept: Floats
    """Rows of (AD, class, votes), by rising AD."""
    wanted: int
    """The class whose best triplets are remembered, or -1."""
    witnesses: Floats
    """Those triplets, best first, as rows of (AD, length, a, b, c)."""

    @classmethod
    def empty(cls, k: int, classes: int, wanted: int = -1) -> Self:
        state = np.array([np.inf, 0, 0, 0, 0])
        return cls(float(k), state, np.empty((k + classes + 1, 3)), wanted, np.full((MOST_WITNESSES, 5), np.inf))


@lean_inlined
def differing(one: Words, other: Words) -> int:
    """Return the Hamming distance."""
    count = 0
    for word in range(len(one)):
        count += popcount(one[word] ^ other[word])
    return count


@lean_inlined
def dissimilarity(a: Words, b: Words, c: Words, x: Words) -> int:
    """Return the unweighted AD."""
    total = 0
    for word in range(len(x)):
        b1, c1 = b[word] ^ x[word], c[word] ^ x[word]
        total += popcount(b1 & c1) + popcount(a[word] ^ x[word] ^ (b1 | c1))
    return total


@lean_inlined
def weigh(bits: np.uint64, word: int, first: Floats, solution: Floats) -> float:
    """Return the total weight of the features that are set in one word."""
    total = 0.0
    while bits:
        feature = np.uint64(word * 64 + lowest_bit(bits))
        total += _weight(first[feature], solution[feature])
        bits &= bits - np.uint64(1)
    return total


@lean_inlined
def weighted(a: Words, b: Words, c: Words, x: Words, first: Floats, solution: Floats) -> float:
    """AD under the weights of two classes, given as their rows of `Objects.mixing`."""
    if not len(first):
        return float(dissimilarity(a, b, c, x))
    total = 0.0
    for word in range(len(x)):
        b1, c1 = b[word] ^ x[word], c[word] ^ x[word]
        total += weigh(b1 & c1, word, first, solution) + weigh(a[word] ^ x[word] ^ (b1 | c1), word, first, solution)
    return total


@lean_inlined
def add(tally: Tally, ad: float, solution: int, votes: float) -> None:
    """Count votes at an AD within the bound, then drop the worst AD for as long as k votes remain without it."""
    state, kept = tally.state, tally.kept
    size = at = int(state[SIZE])
    while at and kept[at - 1, 0] > ad + TOLERANCE:
        at -= 1
    tied = at
    while tied and kept[tied - 1, 0] >= ad - TOLERANCE:
        tied -= 1
        ad = kept[tied, 0]
        if kept[tied, 1] == solution:
            kept[tied, 2] += votes
            break
    else:
        for row in range(size, at, -1):
            kept[row, 0], kept[row, 1], kept[row, 2] = kept[row - 1, 0], kept[row - 1, 1], kept[row - 1, 2]
        kept[at, 0], kept[at, 1], kept[at, 2] = ad, solution, votes
        size += 1
    total = state[TOTAL] + votes
    while total >= tally.k:
        worst, without, left = kept[size - 1, 0], total, size
        while left and kept[left - 1, 0] == worst:
            left -= 1
            without -= kept[left, 2]
        if without < tally.k:
            state[BOUND] = worst + TOLERANCE
            break
        total, size = without, left
    state[SIZE], state[TOTAL] = size, total


@lean
def _remember(witnesses: Floats, ad: float, length: int, a: int, b: int, c: int) -> None:
    """Insert a triplet among the best, if it is one of them."""
    entry = (round(ad, 8), float(length), float(a), float(b), float(c))
    for row in range(len(witnesses) - 1, -1, -1):
        old = witnesses[row]
        if entry >= (old[0], old[1], old[2], old[3], old[4]):
            return
        for column in range(5):
            if row + 1 < len(witnesses):
                witnesses[row + 1, column] = old[column]
            old[column] = entry[column]


@lean_inlined
def vote(objects: Objects, tally: Tally, a: int, b: int, c: int, x: Words, ad: float, times: int) -> None:
    """Let (a,b,c) and its mirror (a,c,b) vote, if their AD is within the bound. `a` has the class of `b` or `c`."""
    if ad > tally.state[BOUND]:
        return
    bits, classes, counts = objects.bits, objects.classes, objects.counts
    if classes[a] != classes[b]:
        b, c = c, b
    add(tally, ad, classes[c], counts[a] * counts[b] * counts[c] * (times if b == c else 2 * times))
    if classes[c] == tally.wanted:
        if classes[b] == classes[c] and (differing(bits[b], x), b) < (differing(bits[c], x), c):
            b, c = c, b
        # A short change reads best; "a is to a" says least, so it comes last.
        _remember(tally.witnesses, ad, differing(bits[a], bits[b]) if a != b else 1 << 30, a, b, c)


@lean
def restart(tally: Tally) -> None:
    """Forget the triplets, but keep the bound that they proved."""
    tally.state[SIZE] = tally.state[TOTAL] = 0
    for row in range(len(tally.witnesses)):
        tally.witnesses[row, 0] = np.inf


@lean
def first_bound(objects: Objects, tally: Tally, x: Words) -> None:
    """Start a search from the triplets (a,a,c): whatever a is, their AD is the distance from c to x."""
    bits, counts, firsts, mixing, state = objects.bits, objects.counts, objects.firsts, objects.mixing, tally.state
    restart(tally)
    state[BOUND] = np.inf
    for i in range(len(mixing)):
        equal_pairs = 0.0
        for a in range(firsts[i], firsts[i + 1]):
            equal_pairs += counts[a] ** 2
        for c in range(len(bits) if equal_pairs else 0):
            if differing(bits[c], x) * objects.lightest <= state[BOUND]:
                j = objects.classes[c]
                ad = weighted(x, x, bits[c], x, mixing[i], mixing[j])
                if ad <= state[BOUND]:
                    add(tally, ad, j, counts[c] * (2 * equal_pairs - (counts[c] ** 2 if i == j else 0)))
    state[COMPUTED] += len(bits) * len(mixing)
    restart(tally)


@lean
def count_votes(tally: Tally, votes: Floats) -> None:
    """Add the tally's votes to each class's."""
    for row in range(int(tally.state[SIZE])):
        votes[int(tally.kept[row, 1])] += tally.kept[row, 2]
