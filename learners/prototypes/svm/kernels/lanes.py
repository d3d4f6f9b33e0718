"""The kernels of the SVM solver. They treat `LANES` classes at once, as one vector of the processor.

A feature's weights in those classes fill one cache line, so sixteen classes cost little more than one.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from ....support.arrays import Flags, Floats, Ints
from ....support.jit import kernel

LANES = 16


def _over_features(*, scatter: bool) -> Callable[[Floats, Ints, Floats, int, int, Floats], None]:
    """A loop over the features `start` to `stop` of a sparse row. It is LLVM code, as numba would not vectorise it.

    Gathering:  lanes = Σ_k values[k] · weights[indices[k]]
    Scattering: weights[indices[k]] += values[k] · lanes
    """
    vector = ir.VectorType(ir.FloatType(), LANES)
    zero = ir.Constant(vector, None)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        weights, indices, values, lanes = (
            context.make_array(signature.args[n])(context, builder, args[n]).data for n in (0, 1, 2, 5)
        )
        weights, lanes = (builder.bitcast(each, vector.as_pointer()) for each in (weights, lanes))
        held = cgutils.alloca_once_value(builder, builder.load(lanes, align=4) if scatter else zero)
        with cgutils.for_range(builder, args[4], start=args[3]) as loop:
            index, value = (builder.load(builder.gep(each, [loop.index])) for each in (indices, values))
            value = builder.insert_element(zero, value, ir.IntType(32)(0))
            value = builder.shuffle_vector(value, zero, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
            row = builder.gep(weights, [index])
            source, target = (held, row) if scatter else (row, held)
            product = builder.fmul(value, builder.load(source, align=4))
            builder.store(builder.fadd(builder.load(target, align=4), product), target, align=4)
        if not scatter:
            builder.store(builder.load(held), lanes, align=4)

    def typed(context: Any, weights: Any, indices: Any, values: Any, start: Any, stop: Any, lanes: Any) -> Any:
        floats = numba.float32[::1]
        return numba.void(numba.float32[:, ::1], numba.int32[::1], floats, numba.int64, numba.int64, floats), build

    loop: Callable[[Floats, Ints, Floats, int, int, Floats], None] = intrinsic(typed)
    return loop


_gather, _scatter = _over_features(scatter=False), _over_features(scatter=True)


def _prefetcher(context: Any, array: Any, place: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        item = builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])
        address, word = builder.bitcast(item, cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *map(word, (0, 3, 1))]
        )

    return numba.void(array, numba.int64), build


_prefetch: Callable[[Ints | Floats, int], None] = intrinsic(_prefetcher)
"""Ask for an item of an array to be brought into the cache."""


@kernel
def add_rows(starts: Ints, indices: Ints, values: Floats, rows: Ints, duals: Floats, weights: Floats) -> None:
    """weights += Σ_i duals[i] · x_i over `rows`."""
    for row in rows:
        _scatter(weights, indices, values, starts[row], starts[row + 1], duals[row])


@kernel
def sweep(
    starts: Ints,
    indices: Ints,
    values: Floats,
    squares: Floats,
    rows: Ints,
    lane_of: Ints,
    used: int,
    ridge: float,
    slack: float,
    duals: Floats,
    weights: Floats,
    active: Flags,
) -> float:
    """One step of dual coordinate descent for each of `rows`, in the first `used` lanes. `duals` holds α·y.

    A gradient within `slack` takes no step. Marks the rows that are on or near a margin as `active`, and
    returns the largest projected gradient.
    """
    scores, steps = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    worst = 0.0
    for place, row in enumerate(rows):
        # The rows come in random order, which the processor cannot foresee.
        coming = rows[min(place + 2, len(rows) - 1)]
        _prefetch(duals, coming * LANES)
        for entry in range(starts[coming], starts[coming + 1] + 15, 16):
            _prefetch(indices, entry)
            _prefetch(values, entry)
        _gather(weights, indices, values, starts[row], starts[row + 1], scores)
        curvature = squares[row] + ridge
        moved = near = False
        for lane in range(used):
            sign = 1.0 if lane == lane_of[row] else -1.0
            alpha = sign * duals[row, lane]
            gradient = sign * scores[lane] - 1 + ridge * alpha
            steps[lane] = 0
            near |= gradient < 0.05
            near |= alpha > 0
            if gradient < -slack or (alpha > 0 and gradient > slack):
                dual = np.float32(sign * max(alpha - gradient / curvature, 0.0))
                steps[lane], duals[row, lane] = dual - duals[row, lane], dual
                worst = max(worst, abs(gradient))
                moved = True
        active[row] = near
        if moved:
            _scatter(weights, indices, values, starts[row], starts[row + 1], steps)
    return worst
