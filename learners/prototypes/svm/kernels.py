"""The kernels of the SVM solver. They update `LANES` classes at once, one in each lane of a SIMD vector.

A term's weights in those classes fill one cache line, so sixteen classes cost little more than one.
"""

from typing import Any

import numpy as np

from ...support.arrays import Flags, Floats, Ints
from ...support.jit import intrinsic, kernel

LANES = 16
NEAR_MARGIN = 0.05
"""A row whose gradient is below this may soon be inside the margin."""


def _loop_over_terms(*, scatter: bool) -> Any:
    """Return the signature and the LLVM code of `_gather` or `_scatter`, which numba would not vectorise."""
    from llvmlite import ir
    from numba import float32, int32, int64, void
    from numba.core import cgutils

    vector = ir.VectorType(ir.FloatType(), LANES)
    zero = ir.Constant(vector, None)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        weights, indices, values, lanes = (
            context.make_array(signature.args[n])(context, builder, args[n]).data for n in (0, 1, 2, 5)
        )
        weights, lanes = (builder.bitcast(each, vector.as_pointer()) for each in (weights, lanes))
        accumulator = cgutils.alloca_once_value(builder, builder.load(lanes, align=4) if scatter else zero)
        with cgutils.for_range(builder, args[4], start=args[3]) as loop:
            index, value = (builder.load(builder.gep(each, [loop.index])) for each in (indices, values))
            value = builder.insert_element(zero, value, ir.IntType(32)(0))
            value = builder.shuffle_vector(value, zero, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
            row = builder.gep(weights, [index])
            source, target = (accumulator, row) if scatter else (row, accumulator)
            product = builder.fmul(value, builder.load(source, align=4))
            builder.store(builder.fadd(builder.load(target, align=4), product), target, align=4)
        if not scatter:
            builder.store(builder.load(accumulator), lanes, align=4)

    return void(float32[:, ::1], int32[::1], float32[::1], int64, int64, float32[::1]), build


def _typed_gather(context: Any, weights: Any, indices: Any, values: Any, start: Any, stop: Any, lanes: Any) -> Any:
    return _loop_over_terms(scatter=False)


def _typed_scatter(context: Any, weights: Any, indices: Any, values: Any, start: Any, stop: Any, lanes: Any) -> Any:
    return _loop_over_terms(scatter=True)


def _typed_prefetch(context: Any, array: Any, place: Any) -> Any:
    from llvmlite import ir
    from numba import int64, void
    from numba.core import cgutils

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        item = builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])
        address, word = builder.bitcast(item, cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(word, (0, 3, 1))])

    return void(array, int64), build


@intrinsic(_typed_gather)
def _gather(weights: Floats, indices: Ints, values: Floats, start: int, stop: int, lanes: Floats) -> None:
    """lanes = Σ_k values[k] · weights[indices[k]], for k from `start` to `stop`."""
    np.add.reduce(values[start:stop, None] * weights.take(indices[start:stop], 0), axis=0, out=lanes, initial=0.0)


@intrinsic(_typed_scatter)
def _scatter(weights: Floats, indices: Ints, values: Floats, start: int, stop: int, lanes: Floats) -> None:
    """weights[indices[k]] += values[k] · lanes, for k from `start` to `stop`."""
    weights[indices[start:stop]] += values[start:stop, None] * lanes


@intrinsic(_typed_prefetch)
def _prefetch(array: Ints | Floats, place: int) -> None:
    """Ask for an item of an array to be brought into the cache."""


def _work(starts: Ints, indices: Ints, values: Floats, rows: Ints, *others: Any) -> float:
    return len(rows) * (12 + len(indices) / len(starts) / 8)


@kernel(work=_work)
def add_rows(starts: Ints, indices: Ints, values: Floats, rows: Ints, duals: Floats, weights: Floats) -> None:
    """weights += Σ_i duals[i] · x_i over `rows`."""
    for row in rows:
        _scatter(weights, indices, values, starts[row], starts[row + 1], duals[row])


@kernel(work=_work)
def score_rows(starts: Ints, indices: Ints, values: Floats, rows: Ints, weights: Floats, scores: Floats) -> None:
    """scores[k] = weights · x_i, where i is the k-th of `rows`."""
    for place in range(len(rows)):
        _gather(weights, indices, values, starts[rows[place]], starts[rows[place] + 1], scores[place])


@kernel(work=lambda *arguments: 3 * _work(*arguments))
def run_epoch(
    starts: Ints,
    indices: Ints,
    values: Floats,
    rows: Ints,
    squared_norms: Floats,
    diagonal: Floats,
    own_lanes: Ints,
    used_lanes: int,
    slack: float,
    duals: Floats,
    weights: Floats,
    active: Flags,
    steps: Floats,
) -> float:
    """Take one step of dual coordinate descent for each of `rows`, and return the largest projected gradient.

    `duals` holds α·y, `diagonal` holds each row's 1 / (2·cost), and `own_lanes` a bit for each lane whose class it has.
    A gradient within `slack` takes no step. Rows on or near a margin are marked `active`. `steps` is scratch space,
    with a number for each lane.
    """
    max_violation = 0.0
    for place in range(len(rows)):
        # The rows come in random order, which the processor cannot foresee.
        row, upcoming = rows[place], rows[min(place + 2, len(rows) - 1)]
        _prefetch(duals, upcoming * LANES)
        for entry in range(starts[upcoming], starts[upcoming + 1] + 15, 16):
            _prefetch(indices, entry)
            _prefetch(values, entry)
        _gather(weights, indices, values, starts[row], starts[row + 1], steps)
        diagonal_term = diagonal[row]
        hessian = np.float64(squared_norms[row]) + diagonal_term
        moved = near_margin = False
        for lane in range(used_lanes):
            sign = 1.0 if own_lanes[row] >> lane & 1 else -1.0
            alpha = sign * np.float64(duals[row, lane])
            gradient = sign * np.float64(steps[lane]) - 1 + diagonal_term * alpha
            steps[lane] = 0
            near_margin |= gradient < NEAR_MARGIN
            near_margin |= alpha > 0
            if gradient < -slack or (alpha > 0 and gradient > slack):
                dual = np.float32(sign * max(alpha - gradient / hessian, 0.0))
                steps[lane], duals[row, lane] = dual - duals[row, lane], dual
                max_violation = max(max_violation, abs(gradient))
                moved = True
        active[row] = near_margin
        if moved:
            _scatter(weights, indices, values, starts[row], starts[row + 1], steps)
    return max_violation
