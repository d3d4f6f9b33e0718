"""The cubic loop of analogical classification, compiled: the peer of kb's searches.

Both loops visit every triplet that has a solution. `by_feature` is the definition as written. `by_word` is a tuned
loop: it packs the features into words, and counts them with popcount or weighs them a byte at a time.
"""

from collections.abc import Callable
from functools import cache

import numba
import numpy as np

from kbstore.learners.analogy.apc import Apc
from kbstore.learners.encoding.cases import Cases
from kbstore.learners.support import jit

TOLERANCE = 1e-9
popcount = jit.popcount.callee
u = np.uint64


@numba.njit(_nrt=False, forceinline=True, fastmath=True)
def _features(objects, a, b, c, x, width, weights, i, j):
    if not len(weights):
        count = np.int32(0)
        for f in range(width):
            count += np.int32(abs(np.int8(objects[a, f] - objects[b, f] - objects[c, f] + x[f])))
        return float(count)
    total = 0.0
    for f in range(width):
        total += weights[i, j, f] * abs(np.int8(objects[a, f] - objects[b, f] - objects[c, f] + x[f]))
    return total


@numba.njit(_nrt=False, forceinline=True)
def _counted(objects, a, b, c, x, width, weights, i, j):
    count = 0
    for word in range(width):
        b1, c1 = objects[b, word] ^ x[word], objects[c, word] ^ x[word]
        count += popcount(b1 & c1) + popcount(objects[a, word] ^ x[word] ^ (b1 | c1))
    return float(count)


@numba.njit(_nrt=False, forceinline=True)
def _weighed(objects, a, b, c, x, width, weights, i, j):
    total, byte, low = 0.0, np.uint64(8), np.uint64(255)
    for word in range(width):
        b1, c1 = objects[b, word] ^ x[word], objects[c, word] ^ x[word]
        both, rest = b1 & c1, objects[a, word] ^ x[word] ^ (b1 | c1)
        for place in range(8 * word, min(8 * word + 8, weights.shape[2])):
            total += weights[i, j, u(place), both & low] + weights[i, j, u(place), rest & low]
            both, rest = both >> byte, rest >> byte
    return total


@cache
def _loop(dissimilarity, width):
    """The loop, compiled for one width of row so that the innermost loop unrolls."""

    @numba.njit
    def loop(objects, classes, firsts, cases, weights, k, votes):
        found, solutions, count = np.empty(1 << 16), np.empty(1 << 16, np.int64), len(objects)
        for row in range(len(cases)):
            x, size, bound, room = cases[row], 0, np.inf, 4 * k
            for a in range(count):
                for b in range(count):
                    if size > room:  # Keep only what can still vote, so that the loop stores next to nothing.
                        bound = np.partition(found[:size], k - 1)[k - 1] + TOLERANCE
                        keep = np.flatnonzero(found[:size] <= bound)
                        size, room = len(keep), 2 * len(keep) + 2 * k
                        found[:size], solutions[:size] = found[keep], solutions[keep]
                    if size + count > len(found):
                        found, solutions = np.concatenate((found, found)), np.concatenate((solutions, solutions))
                    i, j = classes[a], classes[b]
                    # The rows are sorted by class, so the c that give a solution are one run.
                    low, high = (0, count) if i == j else (firsts[i], firsts[i + 1])
                    for c in range(low, high):
                        solution = classes[u(c)] if i == j else j
                        ad = dissimilarity(objects, u(a), u(b), u(c), x, width, weights, i, solution)
                        if ad <= bound:
                            found[size], solutions[size] = ad, solution
                            size += 1
            bound = np.partition(found[:size], min(k, size) - 1)[min(k, size) - 1] + TOLERANCE
            for n in range(size):
                votes[row, solutions[n]] += found[n] <= bound

    return loop


def by_feature(learner: Apc, cases: Cases) -> Callable[[], np.ndarray]:
    """A call that gives the learner's votes for the cases, with everything prepared beforehand."""
    weights = learner.matrix.array().transpose(1, 2, 0).copy() if learner.weighted else np.empty((0, 0, 0))

    def dense(rows: Cases) -> np.ndarray:
        bits = np.unpackbits(rows.packed.view(np.uint8), axis=1, count=rows.features.count, bitorder="little")
        return bits.astype(np.int8)

    return _prepared(_features, learner, dense(learner.data.cases), dense(cases), weights)


def by_word(learner: Apc, cases: Cases) -> Callable[[], np.ndarray]:
    if not learner.weighted:
        return _prepared(_counted, learner, learner.data.cases.packed, cases.packed, np.empty(0))
    matrix = learner.matrix.array().transpose(1, 2, 0)
    matrix = np.pad(matrix, [(0, 0), (0, 0), (0, -matrix.shape[2] % 8)]).reshape(*matrix.shape[:2], -1, 8)
    of_bytes = matrix @ (np.arange(256) >> np.arange(8)[:, None] & 1)
    return _prepared(_weighed, learner, learner.data.cases.packed, cases.packed, np.ascontiguousarray(of_bytes))


def _prepared(dissimilarity, learner, objects, cases, weights):
    loop, order = _loop(dissimilarity, objects.shape[1]), np.argsort(learner.data.y)
    objects, classes = objects[order], learner.data.y[order].astype(np.int64)
    firsts = np.searchsorted(classes, np.arange(classes[-1] + 2))

    def run():
        votes = np.zeros((len(cases), len(firsts) - 1))
        loop(objects, classes, firsts, cases, weights, learner.params.k, votes)
        return votes

    return run
