"""FADANA* (Bayoudh, Miclet and Delhay 2007): AD is a distance between the pairs (a,b) and (c,x).

A table holds the AD from each of `bp` base pairs p to every pair (a,b). By the triangle inequality,

    AD(a,b,c,x) ≥ | AD(p, (a,b)) − AD(p, (c,x)) |

and a triplet that this puts past the current k-th best is never computed. The table needs only the pairs within a
class, as every other triplet with a solution is the mirror of one of theirs. Weights depend on the solution, so WAPC
has a table for each class.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..encoding.features import Features
from ..support.arrays import Floats, Ints, Words
from ..support.threads import checkpoint
from .kernels.proportions import BOUND, COMPUTED, WORK, Tally, first_bound, tight, vote, weighted
from .objects import Objects
from .search import Pass, Search

SLACK = 2.0**-22
"""The table is in single precision. This share of a distance covers its rounding."""


class Table(NamedTuple):
    bases: Ints
    """The base pairs, as rows of two objects."""
    starts: Ints
    """The first pair of each object a. Its pairs follow in the order of b."""
    distances: Floats
    """Solutions by base pairs by pairs."""


@tight
def _measure(objects: Objects, mixing: Floats, p: int, q: int, solution: int, distances: Floats) -> None:
    """The AD from the pair (p,q) to every pair within a class."""
    bits, firsts, pair = objects.bits, objects.firsts, 0
    for a in range(len(bits)):
        i = objects.classes[a]
        for b in range(firsts[i], firsts[i + 1]):
            distances[pair] = weighted(bits[a], bits[b], bits[p], bits[q], mixing[i], mixing[solution])
            pair += 1


@tight
def _search(objects: Objects, tally: Tally, x: Words, table: Table, away: Floats, start: int, allowance: float) -> int:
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


class Fadana(Search):
    def __init__(self, objects: Objects, k: int, features: Features, bp: int) -> None:
        super().__init__(objects, k, features)
        sizes = np.diff(objects.firsts)[objects.classes]
        starts, pairs = np.cumsum(sizes) - sizes, int(sizes.sum())
        solutions = len(objects.mixing) if objects.mixing.size else 1
        bases, distances = np.zeros((min(bp, pairs), 2), np.int64), np.empty((solutions, min(bp, pairs), pairs), "f4")
        plain, nearest, latest = np.empty((len(objects.mixing), 0)), np.full(pairs, np.inf, "f4"), np.empty(pairs, "f4")
        for base in range(len(bases)):
            # Each base pair is the one farthest from those before it.
            pair = int(nearest.argmax())
            p = int(np.searchsorted(starts, pair, side="right")) - 1
            bases[base] = _, q = p, int(objects.firsts[objects.classes[p]] + pair - starts[p])
            _measure(objects, plain, p, q, 0, latest)
            np.minimum(nearest, latest, out=nearest)
            for solution in range(solutions):
                checkpoint()
                _measure(objects, objects.mixing, p, q, solution, distances[solution, base])
        self.table = Table(bases, starts, distances)

    def passes(self, tally: Tally, x: Words) -> Iterator[Pass]:
        first_bound(self.objects, tally, x)
        away = np.empty(len(self.table.bases))
        yield lambda start, _, allowance: _search(self.objects, tally, x, self.table, away, start, allowance)

    def forecast(self, x: Words) -> float:
        """Every case looks at every pair, so training has already judged this one."""
        return 0.0
