"""The kernels of FADANA*, which `analogy.fadana` describes."""

from typing import NamedTuple

from ...support.arrays import Floats, Ints, Words
from .objects import Objects
from .proportions import BOUND, COMPUTED, WORK, Tally, lean, vote, weighted

SLACK = 2.0**-22
"""The table is in single precision. This share of a distance covers its rounding."""


class PairTable(NamedTuple):
    """The AD from each base pair to every pair within a class."""

    bases: Ints
    """The base pairs, as rows of two objects."""
    starts: Ints
    """The first pair of each object a. Its pairs follow in the order of b."""
    distances: Floats
    """Solutions by base pairs by pairs."""


@lean
def measure(objects: Objects, mixing: Floats, p: int, q: int, solution: int, distances: Floats) -> None:
    """Fill in the AD from the pair (p,q) to every pair within a class."""
    bits, firsts, pair = objects.bits, objects.firsts, 0
    for a in range(len(bits)):
        i = objects.classes[a]
        for b in range(firsts[i], firsts[i + 1]):
            distances[pair] = weighted(bits[a], bits[b], bits[p], bits[q], mixing[i], mixing[solution])
            pair += 1


@lean
def search(
    objects: Objects, tally: Tally, x: Words, table: PairTable, away: Floats, start: int, allowance: float
) -> int:
    """Go on from `start` = c·m + a. Return where the allowance ran out, or -1. `away` keeps AD(p, (c,x)) for each p."""
    bits, classes, firsts, mixing, state = objects.bits, objects.classes, objects.firsts, objects.mixing, tally.state
    count, is_weighted, limit = len(bits), mixing.shape[1] > 0, state[WORK] + allowance
    for position in range(start, count * count):
        if state[WORK] > limit:
            return position
        c, a = position // count, position % count
        i, j = classes[a], classes[c]
        computed = looked = 0
        if a == (firsts[i] if is_weighted else 0):
            for base in range(len(away)):
                p, q = table.bases[base, 0], table.bases[base, 1]
                away[base] = weighted(bits[p], bits[q], bits[c], x, mixing[i], mixing[j])
            computed += len(away)
        distances = table.distances[j if is_weighted else 0]
        # Within one class, (a,b,c) and its mirror both come up here, and `vote` counts the two at once.
        for b in range(c if i == j else firsts[i], firsts[i + 1]):
            pair = table.starts[a] + b - firsts[i]
            for base in range(len(away)):
                looked += 1
                if abs(distances[base, pair] - away[base]) > state[BOUND] + SLACK * distances[base, pair]:
                    break
            else:
                computed += 1
                vote(objects, tally, a, b, c, x, weighted(bits[a], bits[b], bits[c], x, mixing[i], mixing[j]), 1)
        state[COMPUTED] += computed
        state[WORK] += 4 * looked + computed * len(x) * (30 if is_weighted else 3)
    return -1
