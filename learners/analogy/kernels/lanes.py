"""Comparing several bit sets with one pattern at once, without a branch.

A scan looks at short runs of objects, of which few pass. A loop spends most of its time on the branches that it
guesses wrong, so these are written as LLVM vectors, which compile for any processor.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...support.arrays import Words
from ...support.jit import intrinsic

LANES = 8


def _build(combine: Callable[[Any, Any, Any], Any], context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit a comparison. `combine(builder, sets, pattern)` emits the operation whose bits are counted."""
    from llvmlite import ir
    from numba.core import cgutils

    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    words, start, b, c, limit = arguments[1:]
    vector = ir.VectorType(ir.IntType(64), LANES)
    popcount_type = ir.FunctionType(vector, [vector])
    popcounts = cgutils.get_or_insert_function(builder.module, popcount_type, f"llvm.ctpop.v{LANES}i64")

    def in_every_lane(value: Any) -> Any:
        first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    total = cgutils.alloca_once_value(builder, vector(None))
    with cgutils.for_range(builder, words) as loop:
        row = builder.gep(array.data, [builder.mul(loop.index, builder.extract_value(array.shape, 1))])
        pattern = builder.or_(*(builder.load(builder.gep(row, [each])) for each in (b, c)))
        run = builder.load(builder.bitcast(builder.gep(row, [start]), vector.as_pointer()), align=8)
        counts = builder.call(popcounts, [combine(builder, run, in_every_lane(pattern))])
        builder.store(builder.add(builder.load(total), counts), total)
    passed = builder.icmp_signed("<=", builder.load(total), in_every_lane(limit))
    return builder.zext(builder.bitcast(passed, ir.IntType(LANES)), ir.IntType(64))


def _typed(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def typed(context: Any, sets: Any, words: Any, start: Any, b: Any, c: Any, limit: Any) -> Any:
        from numba import int64

        return int64(sets, *[int64] * 5), partial(_build, combine)

    return typed


@intrinsic(_typed(lambda builder, sets, pattern: builder.and_(sets, pattern)))
def sharing_at_most(sets: Words, words: int, start: int, b: int, c: int, limit: int) -> int:
    """Return a bit for each lane n: whether set `start + n` shares at most `limit` bits with the union of b and c.

    `sets` is C-contiguous, `words` by sets, with LANES columns of padding.
    """
    return _at_most(sets[:, start : start + LANES] & (sets[:, [b]] | sets[:, [c]]), limit)


@intrinsic(_typed(lambda builder, sets, pattern: builder.xor(sets, pattern)))
def differing_at_most(sets: Words, words: int, start: int, b: int, c: int, limit: int) -> int:
    """Like `sharing_at_most`, for the bits in which they differ."""
    return _at_most(sets[:, start : start + LANES] ^ (sets[:, [b]] | sets[:, [c]]), limit)


def _at_most(sets: Words, limit: int) -> int:
    return int(np.packbits(np.bitwise_count(sets).sum(axis=0) <= limit, bitorder="little")[0])
