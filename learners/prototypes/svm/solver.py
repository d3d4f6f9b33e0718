"""One-against-the-rest linear SVMs, by dual coordinate descent (Hsieh et al. 2008).

For each class, with y = ±1:   minimise ½‖w‖² + Σ_i cost_i · max(0, 1 − y_i·w·x_i)²,   where w = Σ_i α_i·y_i·x_i
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from ...support.arrays import Flags, Floats, Ints
from ...support.threads import checkpoint, parallel_map
from .kernels import LANES, add_rows, run_epoch, score_rows
from .vectorizer import Vectors

R = TypeVar("R")
TOLERANCE = 0.1
"""A class is solved when no row's projected gradient is larger than this."""
MAX_EPOCHS = 100
TERMS_IN_CACHE = 512


class Support(NamedTuple):
    """A class's support vectors: the rows whose weighted sum is its weights, each with its α·y."""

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
"""The support vectors of each class, by its number."""


@dataclass(frozen=True)
class Problem:
    """The rows, their classes `y` and the `costs` of their errors. `width` is the number of terms.

    Only the rows in `order` take part. They are summed in that order, so their position does not affect the result.
    """

    vectors: Vectors
    width: int
    y: Ints
    costs: Floats
    order: Ints

    def members(self, c: int) -> Flags:
        """Return which rows have the class `c`."""
        members: Flags = self.y == c
        return members

    def solve(
        self, starts: Supports, offsets: Mapping[int, Offset] | None = None, *, minimal_change: bool = False
    ) -> dict[int, Support]:
        """Solve the classes of `starts`, each from the support vectors given there.

        With `minimal_change`, a row that is already within the tolerance keeps its dual, so that fewer weights change.
        """
        slack = TOLERANCE if minimal_change else TOLERANCE / 4

        def solve_block(classes: list[int], duals: Floats, weights: Floats) -> list[Support]:
            self._coordinate_descent(classes, duals, weights, offsets or {}, slack)
            supports = []
            for class_duals in duals.T[: len(classes)]:
                rows = class_duals.nonzero()[0]
                supports.append(Support(rows, class_duals[rows]))
            return supports

        return dict(zip(starts, self._for_each_block(starts, solve_block), strict=True))

    def map_weights(self, supports: Supports, convert: Callable[[int, Floats], R]) -> list[R]:
        """Return `convert(class, weights)` for each class. A thread holds one block's weights at a time."""

        def convert_block(classes: list[int], duals: Floats, weights: Floats) -> list[R]:
            return list(map(convert, classes, _transposed(weights[:, : len(classes)])))

        return self._for_each_block(supports, convert_block)

    def scores(self, supports: Supports, rows: Ints, *, solving_with: Mapping[int, Offset] | None = None) -> Floats:
        """Return the scores of some rows, which need not take part, by the classes of `supports`.

        Given `solving_with`, the classes are first solved from there with those offsets, which count in the scores.
        """

        def score_block(classes: list[int], duals: Floats, weights: Floats) -> list[Floats]:
            if solving_with is not None:
                self._coordinate_descent(classes, duals, weights, solving_with, TOLERANCE / 4)
            scores = np.empty((len(rows), LANES), np.float32)
            score_rows(*self.vectors.arrays, rows, weights, scores)
            return [scores[:, : len(classes)]]

        return np.hstack(self._for_each_block(supports, score_block))

    def _for_each_block(self, supports: Supports, work: Callable[[list[int], Floats, Floats], Sequence[R]]) -> list[R]:
        """Call `work(classes, duals, weights)` for each block of `LANES` classes, and join the results."""
        classes, is_left_out = list(supports), np.bincount(self.order, minlength=len(self.y)) == 0

        def block(first: int) -> Sequence[R]:
            block_classes = classes[first : first + LANES]
            duals, weights = np.zeros((len(self.y), LANES), np.float32), _cache_aligned_zeros(self.width, LANES)
            is_support = np.zeros(len(self.y), bool)
            for lane, c in enumerate(block_classes):
                duals[supports[c].rows, lane], is_support[supports[c].rows] = supports[c].duals, True
            duals[is_left_out] = 0
            add_rows(*self.vectors.arrays, self.order[is_support[self.order]], duals, weights)
            return work(block_classes, duals, weights)

        return [each for results in parallel_map(block, range(0, len(classes), LANES)) for each in results]

    def _coordinate_descent(
        self, classes: list[int], duals: Floats, weights: Floats, offsets: Mapping[int, Offset], slack: float
    ) -> None:
        vectors, order = self.vectors, self.order
        own_lanes, active = np.zeros(len(self.y), np.int32), np.zeros(len(self.y), bool)
        for lane, c in enumerate(classes):
            own_lanes[self.members(c)] |= 1 << lane
            if c in offsets:
                weights[offsets[c].terms, lane] += offsets[c].weights
        starts, indices, values = vectors.arrays
        squared_norms, diagonal = vectors.squared_norms, 0.5 / self.costs
        steps = np.zeros(LANES, np.float32)
        generator = np.random.RandomState(0)
        visit_all, active_goal = True, 0.0
        for _ in range(MAX_EPOCHS):
            checkpoint()
            # Shrinking: most rows are far from every margin, and are visited again only when the others have converged.
            rows = generator.permutation(order if visit_all else order[active[order]])
            max_violation = run_epoch(
                starts,
                indices,
                values,
                rows,
                squared_norms,
                diagonal,
                own_lanes,
                len(classes),
                slack,
                duals,
                weights,
                active,
                steps,
            )
            if visit_all:
                if max_violation <= TOLERANCE:
                    break
                active_goal = max(max_violation / 6, TOLERANCE)
            visit_all = max_violation <= active_goal


@dataclass(frozen=True)
class MultiLabelProblem(Problem):
    """The first rows may have several classes. `has_class(c)` says which of them have `c`."""

    has_class: Callable[[int], Flags]

    def members(self, c: int) -> Flags:
        own = self.has_class(c)
        return np.append(own, self.y[len(own) :] == c)


def _transposed(weights: Floats) -> Floats:
    """Return a transposed copy, made in pieces that fit the cache. numpy would read the whole for each column."""
    by_class = np.empty(weights.shape[::-1], weights.dtype)
    for start in range(0, len(weights), TERMS_IN_CACHE):
        piece = slice(start, start + TERMS_IN_CACHE)
        by_class[:, piece] = weights[piece].T
    return by_class


def _cache_aligned_zeros(rows: int, lanes: int) -> Floats:
    """Return a matrix of zeros in which each row begins a cache line."""
    buffer = np.zeros((rows + 1) * lanes, np.float32)
    skip = -buffer.ctypes.data % (4 * lanes) // 4
    return buffer[skip : skip + rows * lanes].reshape(rows, lanes)
