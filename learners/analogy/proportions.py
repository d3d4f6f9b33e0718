"""What every search is built on: binary objects, analogical dissimilarity (AD), and the tally of the best triplets.

AD(a,b,c,x) = Σ_f |a_f − b_f − c_f + x_f|. With a′ = a ^ x, and likewise b′ and c′, it is

    popcount(b′ & c′) + popcount(a′ ^ (b′ | c′))

and the weighted AD is the same sum over weighted bits.
"""

from typing import NamedTuple, Self, TypeVar

import numpy as np

from ..support.arrays import Floats, Ints, Words
from ..support.jit import F, kernel, lowest_bit, popcount

W = TypeVar("W", float, Floats)

TOLERANCE = 1e-9
"""Weighted sums that are closer than this are tied."""
MAX_BEST_TRIPLETS = 12
BOUND, SIZE, TOTAL, COMPUTED, WORK = range(5)
"""The positions in `Tally.state`."""
unsigned = np.uint64
"""An unsigned index spares the test for a negative one."""


def weight(first: W, solution: W) -> W:
    """Return W[f,i,j] from the Gini impurity of f in the classes i and j. Kernels compile this same function.

    With q the share of a class that has f and r = 1 − q, the impurity 2·r·q is the chance that two of its instances
    differ on f. Then W = (r_i² + q_i²)(r_j² + q_j²) + 2·r_i·q_i·r_j·q_j, which is symmetric, and from 3/8 to 1.
    """
    return (1 - first) * (1 - solution) + first * solution / 2


class Objects(NamedTuple):
    """The paper's binary objects: the distinct (class, bits) pairs of the instances.

    They are sorted by class and then by bits, so the order of the training rows changes nothing.
    """

    bits: Words
    classes: Ints
    counts: Floats
    """How many instances each object stands for."""
    rows: Ints
    """The first of those instances, as a row of the training data."""
    class_starts: Ints
    """The first object of each class, followed by the number of objects."""
    impurity: Floats
    """Classes by features, from which `weight` gives W. If it has no columns, every weight is 1."""
    min_weight: float
    """The smallest weight. Multiplied by a count of bits, it is a lower bound on their weighted sum."""

    @classmethod
    def of(cls, bits: Words, y: Ints, rows: Ints, impurity: Floats, min_weight: float) -> Self:
        """Return the objects for the bits and classes of some `rows` of the training data."""
        table = np.hstack([y[:, None].astype(np.uint64), bits])
        order = np.lexsort(table.T[::-1])
        table = table[order]
        starts = np.flatnonzero(np.append(True, (table[1:] != table[:-1]).any(axis=1)))
        classes, counts = table[starts, 0].astype(np.int64), np.diff(starts, append=len(rows)).astype(np.float64)
        class_starts = np.searchsorted(classes, np.arange(len(impurity) + 1))
        distinct = np.ascontiguousarray(table[starts, 1:])
        return cls(distinct, classes, counts, rows[order[starts]].astype(np.int64), class_starts, impurity, min_weight)


def kernel_without_refcounts(function: F) -> F:
    """Make a kernel that allocates nothing, and so can skip reference counting, which would outweigh its work."""
    return kernel(function, _nrt=False)


def inlined_kernel(function: F) -> F:
    """Make a kernel without reference counting that is inlined into the loops that call it."""
    return kernel(function, _nrt=False, forceinline=True)


_weight = inlined_kernel(weight)


class Tally(NamedTuple):
    """The votes of the least dissimilar triplets so far: the k best, and all that tie with the k-th."""

    k: float
    state: Floats
    """At BOUND, the AD above which a triplet cannot vote; at SIZE, the rows of `kept` in use; at TOTAL, their votes;
    at COMPUTED, the dissimilarities computed; at WORK, the steps taken, each of about a nanosecond."""
    kept: Floats
    """Rows of (AD, class, votes), by rising AD."""
    explained_class: int
    """The class whose best triplets are kept for an explanation, or -1."""
    best_triplets: Floats
    """Those triplets, best first, as rows of (AD, distance from a to b, a, b, c)."""

    @classmethod
    def empty(cls, k: int, classes: int, explained_class: int = -1) -> Self:
        state = np.array([np.inf, 0, 0, 0, 0])
        return cls(
            float(k), state, np.empty((k + classes + 1, 3)), explained_class, np.full((MAX_BEST_TRIPLETS, 5), np.inf)
        )


@inlined_kernel
def hamming_distance(one: Words, other: Words) -> int:
    """Return the Hamming distance."""
    count = 0
    for word in range(len(one)):
        count += popcount(one[word] ^ other[word])
    return count


@inlined_kernel
def dissimilarity(a: Words, b: Words, c: Words, x: Words) -> int:
    """Return the unweighted AD."""
    total = 0
    for word in range(len(x)):
        b1, c1 = b[word] ^ x[word], c[word] ^ x[word]
        total += popcount(b1 & c1) + popcount(a[word] ^ x[word] ^ (b1 | c1))
    return total


@inlined_kernel
def weight_of_bits(bits: np.uint64, word: int, first: Floats, solution: Floats) -> float:
    """Return the total weight of the features that are set in one word."""
    total = 0.0
    while bits:
        feature = np.uint64(word * 64 + lowest_bit(bits))
        total += _weight(first[feature], solution[feature])
        bits &= bits - np.uint64(1)
    return total


@inlined_kernel
def weighted_dissimilarity(a: Words, b: Words, c: Words, x: Words, first: Floats, solution: Floats) -> float:
    """Return the AD under the weights of two classes, given as their rows of `Objects.impurity`."""
    if not len(first):
        return float(dissimilarity(a, b, c, x))
    total = 0.0
    for word in range(len(x)):
        b1, c1 = b[word] ^ x[word], c[word] ^ x[word]
        total += weight_of_bits(b1 & c1, word, first, solution) + weight_of_bits(
            a[word] ^ x[word] ^ (b1 | c1), word, first, solution
        )
    return total


@inlined_kernel
def add_votes(tally: Tally, ad: float, solution: int, votes: float) -> None:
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


@kernel_without_refcounts
def _keep_if_best(best_triplets: Floats, ad: float, length: int, a: int, b: int, c: int) -> None:
    """Insert a triplet among the best, if it is one of them."""
    entry = (round(ad, 8), float(length), float(a), float(b), float(c))
    for row in range(len(best_triplets) - 1, -1, -1):
        old = best_triplets[row]
        if entry >= (old[0], old[1], old[2], old[3], old[4]):
            return
        for column in range(5):
            if row + 1 < len(best_triplets):
                best_triplets[row + 1, column] = old[column]
            old[column] = entry[column]


@inlined_kernel
def vote(objects: Objects, tally: Tally, a: int, b: int, c: int, x: Words, ad: float, times: int) -> None:
    """Let (a,b,c) and its mirror (a,c,b) vote, if their AD is within the bound. `a` has the class of `b` or `c`."""
    if ad > tally.state[BOUND]:
        return
    bits, classes, counts = objects.bits, objects.classes, objects.counts
    if classes[a] != classes[b]:
        b, c = c, b
    add_votes(tally, ad, classes[c], counts[a] * counts[b] * counts[c] * (times if b == c else 2 * times))
    if classes[c] == tally.explained_class:
        if classes[b] == classes[c] and (hamming_distance(bits[b], x), b) < (hamming_distance(bits[c], x), c):
            b, c = c, b
        # A short change reads best; "a is to a" says least, so it comes last.
        _keep_if_best(tally.best_triplets, ad, hamming_distance(bits[a], bits[b]) if a != b else 1 << 30, a, b, c)


@kernel_without_refcounts
def clear_triplets(tally: Tally) -> None:
    """Empty the tally, but keep the bound that its triplets proved."""
    tally.state[SIZE] = tally.state[TOTAL] = 0
    for row in range(len(tally.best_triplets)):
        tally.best_triplets[row, 0] = np.inf


@kernel_without_refcounts
def set_initial_bound(objects: Objects, tally: Tally, x: Words) -> None:
    """Bound the search by the triplets (a,a,c): whatever a is, their AD is the distance from c to x."""
    bits, counts, class_starts, impurity, state = (
        objects.bits,
        objects.counts,
        objects.class_starts,
        objects.impurity,
        tally.state,
    )
    clear_triplets(tally)
    state[BOUND] = np.inf
    for i in range(len(impurity)):
        equal_pairs = 0.0
        for a in range(class_starts[i], class_starts[i + 1]):
            equal_pairs += counts[a] ** 2
        for c in range(len(bits) if equal_pairs else 0):
            if hamming_distance(bits[c], x) * objects.min_weight <= state[BOUND]:
                j = objects.classes[c]
                ad = weighted_dissimilarity(x, x, bits[c], x, impurity[i], impurity[j])
                if ad <= state[BOUND]:
                    add_votes(tally, ad, j, counts[c] * (2 * equal_pairs - (counts[c] ** 2 if i == j else 0)))
    state[COMPUTED] += len(bits) * len(impurity)
    clear_triplets(tally)


@kernel_without_refcounts
def count_votes(tally: Tally, votes: Floats) -> None:
    """Add the tally's votes to `votes`, which has a number for each class."""
    for row in range(int(tally.state[SIZE])):
        votes[int(tally.kept[row, 1])] += tally.kept[row, 2]
