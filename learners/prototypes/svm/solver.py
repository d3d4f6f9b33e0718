"""One-against-the-rest linear SVMs, by dual coordinate descent (Hsieh et al. 2008).

For each class, with y = ±1:   minimise ½‖w‖² + Σ_i cost_i · max(0, 1 − y_i·w·x_i)²,   where w = Σ_i α_i·y_i·x_i
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from ...support.arrays import Flags, Floats, Ints
from ...support.threads import checkpoint, parallel_map
from .kernels.lanes import LANES, add_rows, score_rows, sweep
from .vectors import Vectors

R = TypeVar("R")
TOLERANCE = 0.1
"""A class is solved when no row is further than this from where the optimum wants it."""
MOST_SWEEPS = 100


class Support(NamedTuple):
    """The rows that a class's weights are a sum of, each with its α·y."""

    rows: Ints
    duals: Floats

    def take(self, chosen: Flags) -> "Support":
        return Support(self.rows[chosen], self.duals[chosen])


class Offset(NamedTuple):
    """Weights that are added to a class's own, and that the solver leaves as they are."""

    terms: Ints
    weights: Floats


NO_SUPPORT = Support(np.empty(0, np.int64), np.empty(0, np.float32))
Supports = Mapping[int, Support]
"""By class."""


@dataclass(frozen=True)
class Problem:
    """Only the rows in `order` take part. That order, and not their position, decides every sum."""

    vectors: Vectors
    width: int
    y: Ints
    costs: Floats
    order: Ints

    def solve(
        self, starts: Supports, offsets: Mapping[int, Offset] | None = None, *, gently: bool = False
    ) -> dict[int, Support]:
        """Solve some classes, each from its start. `gently` moves no row that is already within the tolerance."""
        slack = TOLERANCE if gently else TOLERANCE / 4

        def solve_block(classes: list[int], duals: Floats, weights: Floats) -> list[Support]:
            for lane, c in enumerate(classes):
                if offsets and c in offsets:
                    weights[offsets[c].terms, lane] += offsets[c].weights
            self._descend(classes, duals, weights, slack)
            return [Support(rows := column.nonzero()[0], column[rows]) for column in duals.T[: len(classes)]]

        return dict(zip(starts, self._by_block(starts, solve_block), strict=True))

    def weigh(self, supports: Supports, keep: Callable[[int, Floats], R]) -> list[R]:
        """Return what `keep` makes of each class and its weights. A term that no supporting row has weighs nothing."""

        def weigh_block(classes: list[int], duals: Floats, weights: Floats) -> list[R]:
            return list(map(keep, classes, np.ascontiguousarray(weights[:, : len(classes)].T)))

        return self._by_block(supports, weigh_block)

    def scores(self, supports: Supports, rows: Ints) -> Floats:
        """Return the scores of some rows, which need not take part, by the classes of `supports`."""

        def score_block(classes: list[int], duals: Floats, weights: Floats) -> list[Floats]:
            scores = np.empty((len(rows), LANES), np.float32)
            score_rows(*self.vectors.arrays, rows, weights, scores)
            return [scores[:, : len(classes)]]

        return np.hstack(self._by_block(supports, score_block))

    def _by_block(self, supports: Supports, work: Callable[[list[int], Floats, Floats], Sequence[R]]) -> list[R]:
        """Call `work(classes, duals, weights)` for each block of classes, a lane a class, and join its results."""
        classes, left_out = list(supports), np.bincount(self.order, minlength=len(self.y)) == 0

        def block(first: int) -> Sequence[R]:
            own = classes[first : first + LANES]
            duals, weights = np.zeros((len(self.y), LANES), np.float32), _aligned(self.width, LANES)
            supporting = np.zeros(len(self.y), bool)
            for lane, c in enumerate(own):
                duals[supports[c].rows, lane], supporting[supports[c].rows] = supports[c].duals, True
            duals[left_out] = 0
            add_rows(*self.vectors.arrays, self.order[supporting[self.order]], duals, weights)
            return work(own, duals, weights)

        return [each for results in parallel_map(block, range(0, len(classes), LANES)) for each in results]

    def _descend(self, classes: list[int], duals: Floats, weights: Floats, slack: float) -> None:
        vectors, order = self.vectors, self.order
        lane_of, active = np.full(len(self.y), -1, np.int32), np.zeros(len(self.y), bool)
        for lane, c in enumerate(classes):
            lane_of[self.y == c] = lane
        starts, indices, values = vectors.arrays
        settings = vectors.squares, 0.5 / self.costs, lane_of, len(classes), slack
        steps = np.zeros(LANES, np.float32)
        chance, whole, goal = np.random.RandomState(0), True, 0.0
        for _ in range(MOST_SWEEPS):
            checkpoint()
            # Most rows are far from every margin. They are visited again only when the others have settled.
            rows = chance.permutation(order if whole else order[active[order]])
            worst = sweep(starts, indices, values, rows, *settings, duals, weights, active, steps)
            if whole and worst <= TOLERANCE:
                break
            if whole:
                goal = max(worst / 6, TOLERANCE)
            whole = worst <= goal


def _aligned(rows: int, lanes: int) -> Floats:
    """Return zeros whose rows each begin a cache line."""
    room = np.zeros((rows + 1) * lanes, np.float32)
    skip = -room.ctypes.data % (4 * lanes) // 4
    return room[skip : skip + rows * lanes].reshape(rows, lanes)
