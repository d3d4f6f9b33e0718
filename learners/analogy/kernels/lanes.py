"""Comparing several bit sets with one pattern at once, without a branch.

A scan looks at short runs of objects, of which few pass. A loop spends most of its time on the branches that it
guesses wrong, so these are written as LLVM vectors, which compile for any processor.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from ...support.arrays import Words

LANES = 8
Comparison = Callable[[Words, int, int, int, int, int], int]


def _comparison(operation: str) -> Comparison:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        words, start, b, c, limit = arguments[1:]
        vector = ir.VectorType(ir.IntType(64), LANES)
        popcounts = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector]), f"llvm.ctpop.v{LANES}i64"
        )

        def spread(value: Any) -> Any:
            first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, words) as loop:
            row = builder.gep(array.data, [builder.mul(loop.index, builder.extract_value(array.shape, 1))])
            pattern = builder.or_(*(builder.load(builder.gep(row, [each])) for each in (b, c)))
            run = builder.load(builder.bitcast(builder.gep(row, [start]), vector.as_pointer()), align=8)
            counts = builder.call(popcounts, [getattr(builder, operation)(run, spread(pattern))])
            builder.store(builder.add(builder.load(total), counts), total)
        passed = builder.icmp_signed("<=", builder.load(total), spread(limit))
        return builder.zext(builder.bitcast(passed, ir.IntType(LANES)), ir.IntType(64))

    def typed(context: Any, sets: Any, words: Any, start: Any, b: Any, c: Any, limit: Any) -> Any:
        return numba.int64(sets, *[numba.int64] * 5), build

    comparison: Comparison = intrinsic(typed)
    return comparison


sharing_at_most = _comparison("and_")
"""In a kernel, (sets, words, start, b, c, limit): bit n says whether set `start + n` shares at most `limit` bits with
the union of the sets b and c. `sets` is C-contiguous, words by sets, with LANES columns of padding."""
differing_at_most = _comparison("xor")
"""The same, for the bits in which they differ."""
