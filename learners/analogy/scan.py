"""The exact search for few objects or distant cases: bounds discard most pairs (b,c), and the rest scan for a.

With u = b′ | c′, AD = |b′ & c′| + |a′ ^ u|. The second term is at least | |a′| − |u| |, so only the objects at about
the distance |u| from x can serve. It is also at least the excess of |u ^ x| over the most bits that any object has,
which charges a pair for every nominal column in which it asks for two values at once.

The scan looks at short runs of objects, of which few pass. A loop would spend most of its time on mispredicted
branches, so `LANES` objects are compared at once, in LLVM vectors, which compile for any processor.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints, Words
from ..support.jit import intrinsic, kernel, lowest_bit, popcount
from .proportions import (
    BOUND,
    COMPUTED,
    WORK,
    Objects,
    Tally,
    count_votes,
    hamming_distance,
    inlined_kernel,
    kernel_without_refcounts,
    set_initial_bound,
    unsigned,
    vote,
    weight_of_bits,
    weighted_dissimilarity,
)

LANES = 8

PAIRS_PER_WORD = 56
"""How many pairs are filtered together: a multiple of `LANES`, with a bit for each in one signed word."""


def _emit_comparison(
    combine: Callable[[Any, Any, Any], Any], context: Any, builder: Any, signature: Any, arguments: Any
) -> Any:
    """Emit a comparison. `combine(builder, sets, pattern)` emits the operation whose bits are counted."""
    from llvmlite import ir
    from numba.core import cgutils

    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    words, start, b, c, limit = arguments[1:]
    vector = ir.VectorType(ir.IntType(64), LANES)
    popcount_type = ir.FunctionType(vector, [vector])
    popcounts = cgutils.get_or_insert_function(builder.module, popcount_type, f"llvm.ctpop.v{LANES}i64")

    def in_every_lane(value: Any) -> Any:
        first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    total = cgutils.alloca_once_value(builder, vector(None))
    with cgutils.for_range(builder, words) as loop:
        row = builder.gep(array.data, [builder.mul(loop.index, builder.extract_value(array.shape, 1))])
        pattern = builder.or_(*(builder.load(builder.gep(row, [each])) for each in (b, c)))
        run = builder.load(builder.bitcast(builder.gep(row, [start]), vector.as_pointer()), align=8)
        counts = builder.call(popcounts, [combine(builder, run, in_every_lane(pattern))])
        builder.store(builder.add(builder.load(total), counts), total)
    passed = builder.icmp_signed("<=", builder.load(total), in_every_lane(limit))
    return builder.zext(builder.bitcast(passed, ir.IntType(LANES)), ir.IntType(64))


def _typed_comparison(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def typed(context: Any, sets: Any, words: Any, start: Any, b: Any, c: Any, limit: Any) -> Any:
        from numba import int64

        return int64(sets, *[int64] * 5), partial(_emit_comparison, combine)

    return typed


@intrinsic(_typed_comparison(lambda builder, sets, pattern: builder.and_(sets, pattern)))
def sharing_at_most(sets: Words, words: int, start: int, b: int, c: int, limit: int) -> int:
    """Return a bit for each lane n: whether set `start + n` shares at most `limit` bits with the union of b and c.

    `sets` is C-contiguous, `words` by sets, with LANES columns of padding.
    """
    return _at_most(sets[:, start : start + LANES] & (sets[:, [b]] | sets[:, [c]]), limit)


@intrinsic(_typed_comparison(lambda builder, sets, pattern: builder.xor(sets, pattern)))
def differing_at_most(sets: Words, words: int, start: int, b: int, c: int, limit: int) -> int:
    """Like `sharing_at_most`, for the bits in which they differ."""
    return _at_most(sets[:, start : start + LANES] ^ (sets[:, [b]] | sets[:, [c]]), limit)


def _at_most(sets: Words, limit: int) -> int:
    return int(np.packbits(np.bitwise_count(sets).sum(axis=0) <= limit, bitorder="little")[0])


class SortedObjects(NamedTuple):
    """The objects, sorted by class and then by distance from one case."""

    order: Ints
    differences: Words
    """Words by objects: their bits ^ x."""
    starts: Ints
    """Classes by distances: the first object of the class that is at least so far away."""
    max_bits: int
    """The most bits that an object has."""


@kernel
def arrange(objects: Objects, x: Words) -> SortedObjects:
    """Sort the objects for a case, with a counting sort."""
    bits, classes = objects.bits, objects.classes
    distances, farthest, max_bits = np.empty(len(bits), np.int64), 0, 0
    for row in range(len(bits)):
        distances[row], own_bits = hamming_distance(bits[row], x), 0
        for word in range(len(x)):
            own_bits += popcount(bits[row, word])
        farthest, max_bits = max(farthest, distances[row]), max(max_bits, own_bits)
    starts = np.zeros((len(objects.impurity), farthest + 2), np.int64)
    for row in range(len(bits)):
        starts[classes[row], distances[row]] += 1
    total = 0
    for i in range(len(starts)):
        for distance in range(farthest + 2):
            total += starts[i, distance]
            starts[i, distance] = total
    order, differences = np.empty(len(bits), np.int64), np.zeros((len(x), len(bits) + LANES), np.uint64)
    for row in range(len(bits)):
        starts[classes[row], distances[row]] -= 1
        place = starts[classes[row], distances[row]]
        order[place] = row
        for word in range(len(x)):
            differences[word, place] = bits[row, word] ^ x[word]
    return SortedObjects(order, differences, starts, max_bits)


@inlined_kernel
def _max_wrong_bits(objects: Objects, tally: Tally) -> int:
    """Return the most bits that a triplet within the bound can have wrong."""
    return int(min(tally.state[BOUND] / objects.min_weight, 1e9))


@kernel_without_refcounts
def _vote_and_tighten(objects: Objects, tally: Tally, x: Words, a: int, b: int, c: int, stride: int) -> int:
    """Let a triplet vote, and return the new `_max_wrong_bits`."""
    bits, classes, impurity = objects.bits, objects.classes, objects.impurity
    ad = weighted_dissimilarity(bits[a], bits[b], bits[c], x, impurity[classes[b]], impurity[classes[c]])
    vote(objects, tally, a, b, c, x, ad, stride)
    tally.state[WORK] += 30 + 2 * len(x) + (6 * ad if impurity.shape[1] else 0)
    return _max_wrong_bits(objects, tally)


@inlined_kernel
def _scan(
    objects: Objects,
    tally: Tally,
    x: Words,
    sorted_objects: SortedObjects,
    start: int,
    stride: int,
    work_budget: float,
    words: int,
) -> int:
    order, differences, starts, max_bits = sorted_objects
    classes, impurity, state = objects.classes, objects.impurity, tally.state
    count, beyond, max_wrong, limit = (
        len(order),
        starts.shape[1] - 1,
        _max_wrong_bits(objects, tally),
        state[WORK] + work_budget,
    )
    for b in range(start // count, count, stride):
        i = classes[unsigned(b)]
        for first in range(max(b, start - b * count), count, PAIRS_PER_WORD):
            if state[WORK] > limit:
                return b * count + first
            partners, run, computed = 0, min(count - first, PAIRS_PER_WORD), 0
            for lane in range(0, run, LANES):
                partners |= sharing_at_most(differences, words, first + lane, b, b, max_wrong) << lane
            partners &= (1 << run) - 1
            visits = run // LANES + 3 * popcount(unsigned(partners))
            while partners:
                c = first + lowest_bit(unsigned(partners))
                partners &= partners - 1
                overlap = size = union_bits = 0
                for word in range(words):
                    b1, c1 = differences[word, unsigned(b)], differences[word, unsigned(c)]
                    overlap += popcount(b1 & c1)
                    size += popcount(b1 | c1)
                    union_bits += popcount((b1 | c1) ^ x[word])
                class_of_a, j = i, classes[unsigned(c)]
                spare_bits = max_wrong - overlap
                if spare_bits < max(union_bits - max_bits, 0):
                    continue
                if impurity.shape[1]:
                    left = state[BOUND]
                    for word in range(words):
                        left -= weight_of_bits(
                            differences[word, unsigned(b)] & differences[word, unsigned(c)],
                            word,
                            impurity[unsigned(i)],
                            impurity[unsigned(j)],
                        )
                    spare_bits = int(min(left / objects.min_weight, 1e9))
                    visits += overlap // (1 + words)
                    if left < 0 or spare_bits < union_bits - max_bits:
                        continue
                near, far = min(max(size - spare_bits, 0), beyond), min(size + spare_bits + 1, beyond)
                while True:
                    low, high = (
                        starts[unsigned(class_of_a), unsigned(near)],
                        starts[unsigned(class_of_a), unsigned(far)],
                    )
                    computed += high - low
                    while True:
                        found = differing_at_most(differences, words, low, b, c, spare_bits)
                        found &= (1 << min(high - low, LANES)) - 1
                        while found:
                            a = low + lowest_bit(unsigned(found))
                            found &= found - 1
                            max_wrong = _vote_and_tighten(
                                objects, tally, x, order[unsigned(a)], order[unsigned(b)], order[unsigned(c)], stride
                            )
                        low += LANES
                        if low >= high:
                            break
                    if class_of_a == j:
                        break
                    class_of_a = j
            state[WORK] += (visits + computed // LANES) * (2 + 2 * words)
            state[COMPUTED] += computed
    return -1


@kernel_without_refcounts
def scan(
    objects: Objects, tally: Tally, x: Words, sorted_objects: SortedObjects, start: int, stride: int, work_budget: float
) -> int:
    """Continue from the pair `start` = b·m + c, taking every `stride`-th b, where m is the number of objects.

    Returns the pair at which `work_budget` ran out, or -1 at the end.
    """
    if len(x) == 1:  # The compiler then drops every loop over words.
        return _scan(objects, tally, x, sorted_objects, start, stride, work_budget, np.int64(1))  # type: ignore[arg-type]
    return _scan(objects, tally, x, sorted_objects, start, stride, work_budget, len(x))


@kernel
def scan_each(objects: Objects, tally: Tally, cases: Words, votes: Floats) -> None:
    """Run the whole search for each of some cases. This is for searches too short to need interrupting."""
    start, stride = np.int64(0), np.int64(1)  # Literals would have `scan` compiled a second time.
    for row in range(len(cases)):
        set_initial_bound(objects, tally, cases[row])
        scan(objects, tally, cases[row], arrange(objects, cases[row]), start, stride, np.inf)  # type: ignore[arg-type]
        count_votes(tally, votes[row])
