"""The exact search for few objects or distant cases: bounds discard most pairs (b,c), and the rest scan for a.

With u = b′ | c′, AD = |b′ & c′| + |a′ ^ u|. The second term is at least | |a′| − |u| |, so only the objects at about
the distance |u| from x can serve. It is also at least the excess of |u ^ x| over the most bits that any object has,
which charges a pair for every nominal column in which it asks for two values at once.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Words
from ..jit import kernel, popcount
from .objects import Objects
from .proportions import BOUND, COMPUTED, WORK, Tally, count_votes, differing, first_bound, tight, vote, weighted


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
    order, primed = np.empty(len(bits), np.int64), np.empty((len(x), len(bits)), np.uint64)
    for row in range(len(bits)):
        starts[classes[row], distances[row]] -= 1
        place = starts[classes[row], distances[row]]
        order[place] = row
        for word in range(len(x)):
            primed[word, place] = bits[row, word] ^ x[word]
    return Shells(order, primed, starts, fullest)


@tight
def scan(objects: Objects, tally: Tally, x: Words, shells: Shells, start: int, stride: int, allowance: float) -> int:
    """Go on from the pair `start` = b·m + c, with every `stride`-th b. Return where the allowance ran out, or -1."""
    order, primed, starts, fullest = shells
    bits, classes, mixing, state = objects.bits, objects.classes, objects.mixing, tally.state
    count, words, beyond = len(order), len(x), starts.shape[1] - 1
    lead = primed[0]
    reach = int(min(state[BOUND] / objects.lightest, 1e9))
    work = computed = 0
    stopped = -1
    for b in range(start // count, count, stride):
        i, first = classes[b], max(b, start - b * count)
        work += (count - first) * words
        for c in range(first, count):
            overlap = popcount(lead[b] & lead[np.uint64(c)])
            for word in range(1, words):
                overlap += popcount(primed[word, b] & primed[word, np.uint64(c)])
            if overlap > reach:
                continue
            size = held = 0
            for word in range(words):
                size += popcount(primed[word, b] | primed[word, c])
                held += popcount((primed[word, b] | primed[word, c]) ^ x[word])
            work += 2 * words
            if overlap + max(held - fullest, 0) > reach:
                continue
            if work > allowance and b * count + c > start:
                stopped = b * count + c
                break
            j, union = classes[c], lead[b] | lead[c]
            near, far = min(max(size - reach + overlap, 0), beyond), min(size + reach - overlap + 1, beyond)
            for side in range(1 if i == j else 2):
                low, high = starts[j if side else i, near], starts[j if side else i, far]
                computed += high - low
                work += 8 + (high - low) * words
                for a in range(low, high):
                    total = overlap + popcount(lead[np.uint64(a)] ^ union)
                    for word in range(1, words):
                        total += popcount(primed[word, np.uint64(a)] ^ (primed[word, b] | primed[word, c]))
                    if total <= reach:
                        ad = weighted(bits[order[a]], bits[order[b]], bits[order[c]], x, mixing[i], mixing[j])
                        vote(objects, tally, order[a], order[b], order[c], x, ad, stride)
                        reach = int(min(state[BOUND] / objects.lightest, 1e9))
                        work += 15 + words + (2 * total if mixing.shape[1] else 0)
        if stopped < 0 and work > allowance and b + stride < count:
            stopped = (b + stride) * count
        if stopped >= 0:
            break
    state[WORK] += work
    state[COMPUTED] += computed
    return stopped


@kernel
def scan_each(objects: Objects, tally: Tally, cases: Words, votes: Floats) -> None:
    """The whole search for a batch of cases, where it is too short to need interrupting."""
    start, stride = np.int64(0), np.int64(1)  # Literals would have `scan` compiled a second time.
    for row in range(len(cases)):
        first_bound(objects, tally, cases[row])
        scan(objects, tally, cases[row], arrange(objects, cases[row]), start, stride, np.inf)  # type: ignore[arg-type]
        count_votes(tally, votes[row])
