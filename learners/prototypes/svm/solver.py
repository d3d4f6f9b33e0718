"""One-against-the-rest linear SVMs, by dual coordinate descent (Hsieh et al. 2008).

For each class, with y = ±1:   minimise ½‖w‖² + cost · Σ_i max(0, 1 − y_i·w·x_i)²,   where w = Σ_i α_i·y_i·x_i
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.threads import parallel_map
from .vectors import Vectors

R = TypeVar("R")
TOLERANCE = 0.1
"""A class is solved when no instance is further than this from where the optimum wants it."""
MOST_SWEEPS = 100


class Support(NamedTuple):
    """The rows that a class's weights are a sum of, each with its α·y."""

    rows: Ints
    duals: Floats


NO_SUPPORT = Support(np.empty(0, np.int64), np.empty(0, np.float32))


class Problem(NamedTuple):
    """Only the rows in `order` take part. That order, and not their position, decides every sum."""

    vectors: Vectors
    width: int
    y: Ints
    order: Ints
    cost: float

    def solve(self, starts: Mapping[int, Support], keep: Callable[[int, Support, Floats], R]) -> list[R]:
        """Solve some classes, each from its start. Returns what `keep` makes of a class, its support and weights."""
        from .kernels.lanes import LANES

        classes = list(starts)

        def work(first: int) -> list[R]:
            block = classes[first : first + LANES]
            duals, weights = self._descend(block, [starts[c] for c in block])
            supports = [Support(rows := np.flatnonzero(column), column[rows]) for column in duals.T[: len(block)]]
            return list(map(keep, block, supports, np.ascontiguousarray(weights.T[: len(block)])))

        return [each for block in parallel_map(work, range(0, len(classes), LANES)) for each in block]

    def _descend(self, classes: Sequence[int], starts: Sequence[Support]) -> tuple[Floats, Floats]:
        from .kernels.lanes import LANES, add_rows, sweep

        vectors, order = self.vectors, self.order
        duals, weights = np.zeros((len(self.y), LANES), np.float32), _aligned(self.width, LANES)
        lane_of, active = np.full(len(self.y), -1, np.int32), np.zeros(len(self.y), bool)
        for lane, (c, start) in enumerate(zip(classes, starts, strict=True)):
            duals[start.rows, lane], lane_of[self.y == c], active[start.rows] = start.duals, lane, True
        duals[np.bincount(order, minlength=len(self.y)) == 0] = 0
        matrix = vectors.starts, vectors.indices, vectors.values
        add_rows(*matrix, order[active[order]], duals, weights)
        chance, whole, goal = np.random.RandomState(0), True, 0.0
        for _ in range(MOST_SWEEPS):
            # Most rows are far from every margin. They are visited again only when the others have settled.
            rows = chance.permutation(order if whole else order[active[order]])
            worst = sweep(
                *matrix,
                vectors.squares,
                rows,
                lane_of,
                len(classes),
                0.5 / self.cost,
                TOLERANCE / 4,
                duals,
                weights,
                active,
            )
            if whole and worst <= TOLERANCE:
                break
            goal = max(worst / 6, TOLERANCE) if whole else goal
            whole = worst <= goal
        # Summed afresh, so that a feature which no supporting row has weighs exactly nothing.
        weights[:] = 0
        add_rows(*matrix, order[active[order]], duals, weights)
        return duals, weights


def _aligned(rows: int, lanes: int) -> Floats:
    """Zeros whose rows each begin a cache line."""
    room = np.zeros((rows + 1) * lanes, np.float32)
    skip = -room.ctypes.data % (4 * lanes) // 4
    return room[skip : skip + rows * lanes].reshape(rows, lanes)
