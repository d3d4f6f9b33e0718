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
from .proportions import (
    BOUND,
    COMPUTED,
    WORK,
    Objects,
    Tally,
    kernel_without_refcounts,
    set_initial_bound,
    vote,
    weighted_dissimilarity,
)
from .search import Pass, Search

SLACK = 2.0**-22
"""The table is in single precision. A margin of this share of a distance covers its rounding."""


class PairTable(NamedTuple):
    """The AD from each base pair to every pair within a class."""

    bases: Ints
    """The base pairs, as rows of two objects."""
    starts: Ints
    """The first pair of each object a. Its pairs follow in the order of b."""
    distances: Floats
    """Solutions by base pairs by pairs."""


@kernel_without_refcounts
def _fill_distances(objects: Objects, impurity: Floats, p: int, q: int, solution: int, distances: Floats) -> None:
    """Fill in the AD from the pair (p,q) to every pair within a class."""
    bits, class_starts, pair = objects.bits, objects.class_starts, 0
    for a in range(len(bits)):
        i = objects.classes[a]
        for b in range(class_starts[i], class_starts[i + 1]):
            distances[pair] = weighted_dissimilarity(
                bits[a], bits[b], bits[p], bits[q], impurity[i], impurity[solution]
            )
            pair += 1


@kernel_without_refcounts
def _search_pairs(
    objects: Objects, tally: Tally, x: Words, table: PairTable, base_distances: Floats, start: int, work_budget: float
) -> int:
    """Continue from `start` = c·m + a, and return where `work_budget` ran out, or -1 at the end.

    `base_distances` keeps AD(p, (c,x)) for each base pair p between calls.
    """
    bits, classes, class_starts, impurity, state = (
        objects.bits,
        objects.classes,
        objects.class_starts,
        objects.impurity,
        tally.state,
    )
    count, is_weighted, limit = len(bits), impurity.shape[1] > 0, state[WORK] + work_budget
    for position in range(start, count * count):
        if state[WORK] > limit:
            return position
        c, a = position // count, position % count
        i, j = classes[a], classes[c]
        computed = lookups = 0
        if a == (class_starts[i] if is_weighted else 0):
            for base in range(len(base_distances)):
                p, q = table.bases[base, 0], table.bases[base, 1]
                base_distances[base] = weighted_dissimilarity(bits[p], bits[q], bits[c], x, impurity[i], impurity[j])
            computed += len(base_distances)
        distances = table.distances[j if is_weighted else 0]
        # Within one class, (a,b,c) and its mirror both come up here, and `vote` counts the two at once.
        for b in range(c if i == j else class_starts[i], class_starts[i + 1]):
            pair = table.starts[a] + b - class_starts[i]
            for base in range(len(base_distances)):
                lookups += 1
                if abs(distances[base, pair] - base_distances[base]) > state[BOUND] + SLACK * distances[base, pair]:
                    break
            else:
                computed += 1
                vote(
                    objects,
                    tally,
                    a,
                    b,
                    c,
                    x,
                    weighted_dissimilarity(bits[a], bits[b], bits[c], x, impurity[i], impurity[j]),
                    1,
                )
        state[COMPUTED] += computed
        state[WORK] += 4 * lookups + computed * len(x) * (30 if is_weighted else 3)
    return -1


class FadanaSearch(Search):
    """The search with a table of `bp` base pairs."""

    def __init__(self, objects: Objects, k: int, features: Features, bp: int) -> None:
        super().__init__(objects, k, features)
        sizes = np.diff(objects.class_starts)[objects.classes]
        starts, pairs = np.cumsum(sizes) - sizes, int(sizes.sum())
        solutions = len(objects.impurity) if objects.impurity.size else 1
        bases = np.zeros((min(bp, pairs), 2), np.int64)
        distances = np.empty((solutions, len(bases), pairs), np.float32)
        unweighted = np.empty((len(objects.impurity), 0))
        nearest, latest = np.full(pairs, np.inf, np.float32), np.empty(pairs, np.float32)
        for base in range(len(bases)):
            # Each base pair is the one farthest from those before it.
            pair = int(nearest.argmax())
            p = int(np.searchsorted(starts, pair, side="right")) - 1
            q = int(objects.class_starts[objects.classes[p]] + pair - starts[p])
            bases[base] = p, q
            _fill_distances(objects, unweighted, p, q, 0, latest)
            np.minimum(nearest, latest, out=nearest)
            for solution in range(solutions):
                checkpoint()
                _fill_distances(objects, objects.impurity, p, q, solution, distances[solution, base])
        self.table = PairTable(bases, starts, distances)

    def passes(self, tally: Tally, x: Words) -> Iterator[Pass]:
        set_initial_bound(self.objects, tally, x)
        base_distances = np.empty(len(self.table.bases))
        yield lambda start, _, work_budget: _search_pairs(
            self.objects, tally, x, self.table, base_distances, start, work_budget
        )

    def estimate_work(self, x: Words) -> float:
        """Return 0: every case costs the same, and training has already checked that cost."""
        return 0.0
