"""The exact search for few objects or distant cases: bounds discard most pairs (b,c), and the rest scan for a.

With u = b′ | c′, AD = |b′ & c′| + |a′ ^ u|. The second term is at least | |a′| − |u| |, so only the objects at about
the distance |u| from x can serve. It is also at least the excess of |u ^ x| over the most bits that any object has,
which charges a pair for every nominal column in which it asks for two values at once.
"""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints, Words
from ...support.jit import kernel, lowest_bit, popcount
from .lanes import LANES, differing_at_most, sharing_at_most
from .objects import Objects
from .proportions import (
    BOUND,
    COMPUTED,
    WORK,
    Tally,
    count_votes,
    differing,
    first_bound,
    lean,
    lean_inlined,
    unsigned,
    vote,
    weigh,
    weighted,
)

RUN = 56
"""The pairs that are filtered together: whole lanes, with a bit for each in one signed word."""


class Shells(NamedTuple):
    """The objects around one case, in the order of class and then of distance from it."""

    order: Ints
    primed: Words
    """Words by objects: their bits ^ x."""
    starts: Ints
    """Classes by distances: the first object of the class that is at least so far away."""
    fullest: int
    """The most bits that an object has."""


@kernel
def arrange(objects: Objects, x: Words) -> Shells:
    """Sort the objects around a case, by counting."""
    bits, classes = objects.bits, objects.classes
    distances, farthest, fullest = np.empty(len(bits), np.int64), 0, 0
    for row in range(len(bits)):
        distances[row], held = differing(bits[row], x), 0
        for word in range(len(x)):
            held += popcount(bits[row, word])
        farthest, fullest = max(farthest, distances[row]), max(fullest, held)
    starts = np.zeros((len(objects.mixing), farthest + 2), np.int64)
    for row in range(len(bits)):
        starts[classes[row], distances[row]] += 1
    total = 0
    for i in range(len(starts)):
        for distance in range(farthest + 2):
            total += starts[i, distance]
            starts[i, distance] = total
    order, primed = np.empty(len(bits), np.int64), np.zeros((len(x), len(bits) + LANES), np.uint64)
    for row in range(len(bits)):
        starts[classes[row], distances[row]] -= 1
        place = starts[classes[row], distances[row]]
        order[place] = row
        for word in range(len(x)):
            primed[word, place] = bits[row, word] ^ x[word]
    return Shells(order, primed, starts, fullest)


@lean_inlined
def _reach(objects: Objects, tally: Tally) -> int:
    """Return the most bits that a triplet within the bound can have wrong."""
    return int(min(tally.state[BOUND] / objects.lightest, 1e9))


@lean
def _found(objects: Objects, tally: Tally, x: Words, a: int, b: int, c: int, stride: int) -> int:
    """Let a triplet vote, and return the new `_reach`."""
    bits, classes, mixing = objects.bits, objects.classes, objects.mixing
    ad = weighted(bits[a], bits[b], bits[c], x, mixing[classes[b]], mixing[classes[c]])
    vote(objects, tally, a, b, c, x, ad, stride)
    tally.state[WORK] += 30 + 2 * len(x) + (6 * ad if mixing.shape[1] else 0)
    return _reach(objects, tally)


@lean_inlined
def _scan(
    objects: Objects, tally: Tally, x: Words, shells: Shells, start: int, stride: int, allowance: float, words: int
) -> int:
    order, primed, starts, fullest = shells
    classes, mixing, state = objects.classes, objects.mixing, tally.state
    count, beyond, reach, limit = len(order), starts.shape[1] - 1, _reach(objects, tally), state[WORK] + allowance
    for b in range(start // count, count, stride):
        i = classes[unsigned(b)]
        for first in range(max(b, start - b * count), count, RUN):
            if state[WORK] > limit:
                return b * count + first
            partners, run, computed = 0, min(count - first, RUN), 0
            for lane in range(0, run, LANES):
                partners |= sharing_at_most(primed, words, first + lane, b, b, reach) << lane
            partners &= (1 << run) - 1
            visits = run // LANES + 3 * popcount(unsigned(partners))
            while partners:
                c = first + lowest_bit(unsigned(partners))
                partners &= partners - 1
                overlap = size = held = 0
                for word in range(words):
                    b1, c1 = primed[word, unsigned(b)], primed[word, unsigned(c)]
                    overlap += popcount(b1 & c1)
                    size += popcount(b1 | c1)
                    held += popcount((b1 | c1) ^ x[word])
                side, j = i, classes[unsigned(c)]
                spare = reach - overlap
                if spare < max(held - fullest, 0):
                    continue
                if mixing.shape[1]:
                    left = state[BOUND]
                    for word in range(words):
                        left -= weigh(
                            primed[word, unsigned(b)] & primed[word, unsigned(c)],
                            word,
                            mixing[unsigned(i)],
                            mixing[unsigned(j)],
                        )
                    spare = int(min(left / objects.lightest, 1e9))
                    visits += overlap // (1 + words)
                    if left < 0 or spare < held - fullest:
                        continue
                near, far = min(max(size - spare, 0), beyond), min(size + spare + 1, beyond)
                while True:
                    low, high = starts[unsigned(side), unsigned(near)], starts[unsigned(side), unsigned(far)]
                    computed += high - low
                    while True:
                        found = differing_at_most(primed, words, low, b, c, spare)
                        found &= (1 << min(high - low, LANES)) - 1
                        while found:
                            a = low + lowest_bit(unsigned(found))
                            found &= found - 1
                            reach = _found(
                                objects, tally, x, order[unsigned(a)], order[unsigned(b)], order[unsigned(c)], stride
                            )
                        low += LANES
                        if low >= high:
                            break
                    if side == j:
                        break
                    side = j
            state[WORK] += (visits + computed // LANES) * (2 + 2 * words)
            state[COMPUTED] += computed
    return -1


@lean
def scan(objects: Objects, tally: Tally, x: Words, shells: Shells, start: int, stride: int, allowance: float) -> int:
    """Go on from the pair `start` = b·m + c, with every `stride`-th b. Return where the allowance ran out, or -1."""
    if len(x) == 1:  # The compiler then drops every loop over words.
        return _scan(objects, tally, x, shells, start, stride, allowance, np.int64(1))  # type: ignore[arg-type]
    return _scan(objects, tally, x, shells, start, stride, allowance, len(x))


@kernel
def scan_each(objects: Objects, tally: Tally, cases: Words, votes: Floats) -> None:
    """The whole search for a batch of cases, where it is too short to need interrupting."""
    start, stride = np.int64(0), np.int64(1)  # Literals would have `scan` compiled a second time.
    for row in range(len(cases)):
        first_bound(objects, tally, cases[row])
        scan(objects, tally, cases[row], arrange(objects, cases[row]), start, stride, np.inf)  # type: ignore[arg-type]
        count_votes(tally, votes[row])
