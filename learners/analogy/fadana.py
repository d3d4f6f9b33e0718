"""FADANA* (Bayoudh, Miclet and Delhay 2007): AD is a distance between the pairs (a,b) and (c,x).

A table holds the AD from each of `bp` base pairs p to every pair (a,b). By the triangle inequality,

    AD(a,b,c,x) ≥ | AD(p, (a,b)) − AD(p, (c,x)) |

and a triplet that this puts past the current k-th best is never computed. The table needs only the pairs within a
class, as every other triplet with a solution is the mirror of one of theirs. Weights depend on the solution, so WAPC
has a table for each class.
"""

from collections.abc import Iterator

import numpy as np

from ..encoding.features import Features
from ..support.arrays import Words
from ..support.threads import checkpoint
from .kernels.fadana import PairTable, measure, search
from .kernels.objects import Objects
from .kernels.proportions import Tally, first_bound
from .search import Pass, Search


class Fadana(Search):
    """The search with a table of `bp` base pairs."""

    def __init__(self, objects: Objects, k: int, features: Features, bp: int) -> None:
        super().__init__(objects, k, features)
        sizes = np.diff(objects.firsts)[objects.classes]
        starts, pairs = np.cumsum(sizes) - sizes, int(sizes.sum())
        solutions = len(objects.mixing) if objects.mixing.size else 1
        bases = np.zeros((min(bp, pairs), 2), np.int64)
        distances = np.empty((solutions, len(bases), pairs), np.float32)
        unweighted = np.empty((len(objects.mixing), 0))
        nearest, latest = np.full(pairs, np.inf, np.float32), np.empty(pairs, np.float32)
        for base in range(len(bases)):
            # Each base pair is the one farthest from those before it.
            pair = int(nearest.argmax())
            p = int(np.searchsorted(starts, pair, side="right")) - 1
            q = int(objects.firsts[objects.classes[p]] + pair - starts[p])
            bases[base] = p, q
            measure(objects, unweighted, p, q, 0, latest)
            np.minimum(nearest, latest, out=nearest)
            for solution in range(solutions):
                checkpoint()
                measure(objects, objects.mixing, p, q, solution, distances[solution, base])
        self.table = PairTable(bases, starts, distances)

    def passes(self, tally: Tally, x: Words) -> Iterator[Pass]:
        first_bound(self.objects, tally, x)
        away = np.empty(len(self.table.bases))
        yield lambda start, _, allowance: search(self.objects, tally, x, self.table, away, start, allowance)

    def forecast(self, x: Words) -> float:
        """Every case looks at every pair, so training has already judged this one."""
        return 0.0
