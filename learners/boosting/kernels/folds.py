"""One pass over the rows for all folds at once. Each fold's model is one lane of a SIMD vector.

The folds share their rows and cells, and differ only in their scores and in which rows they hold out. So a pass for
five folds costs about what a pass for one would.
"""

from typing import Any

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import intrinsic

LANES = 8
RESIDUAL, HESSIAN = range(2)
"""The two sums of a histogram's cell."""


def _typed_pass(
    context: Any, odds: Any, ratios: Any, previous_cells: Any, cells: Any, targets: Any, weights: Any, held_out_by: Any,
    trains_on: Any, histogram: Any,
) -> Any:  # fmt: skip
    """Return the signature and the LLVM code of `pass_over_rows`, which numba would not vectorise."""
    from llvmlite import ir
    from numba import void
    from numba.core import cgutils

    vector, word = ir.VectorType(ir.FloatType(), LANES), ir.IntType(64)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        arrays = [
            context.make_array(kind)(context, builder, each) for kind, each in zip(signature.args, args, strict=True)
        ]
        odds, ratios, previous_cells, cells, targets, weights, held_out_by, trains_on, histogram = arrays

        def address(array: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])

        def lanes(array: Any, index: Any) -> Any:
            return builder.load(address(array, index), align=4)

        def integer(array: Any, row: Any) -> Any:
            return builder.zext(builder.load(builder.gep(array.data, [row])), word)

        def repeated(array: Any, row: Any) -> Any:
            first = builder.insert_element(vector(None), builder.load(builder.gep(array.data, [row])), word(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

        one = vector([1.0] * LANES)
        with cgutils.for_range(builder, cells.nitems) as loop:
            row = loop.index
            row_odds = builder.fmul(lanes(odds, row), lanes(ratios, integer(previous_cells, row)))
            builder.store(row_odds, address(odds, row), align=4)
            against = builder.fdiv(one, builder.fadd(one, row_odds))
            probability = builder.fmul(row_odds, against)
            weight = builder.fmul(repeated(weights, row), lanes(trains_on, integer(held_out_by, row)))
            amounts = {
                RESIDUAL: builder.fsub(repeated(targets, row), probability),
                HESSIAN: builder.fmul(probability, against),
            }
            first_sum = builder.mul(integer(cells, row), word(len(amounts)))
            for number, amount in amounts.items():
                place = builder.add(first_sum, word(number))
                total = builder.fadd(lanes(histogram, place), builder.fmul(weight, amount))
                builder.store(total, address(histogram, place), align=4)

    return void(odds, ratios, previous_cells, cells, targets, weights, held_out_by, trains_on, histogram), build


@intrinsic(_typed_pass)
def pass_over_rows(
    odds: Floats, ratios: Floats, previous_cells: Ints, cells: Ints, targets: Floats, weights: Floats,
    held_out_by: Ints, trains_on: Floats, histogram: Floats,
) -> None:  # fmt: skip
    """Apply the previous term's step to the rows' `odds`, and add their gradients to the next term's `histogram`.

    The floats are float32, and all arrays are contiguous. `odds` is rows by lanes, `ratios` cells by lanes, and
    `histogram` cells by its two sums by lanes. A row counts in the lanes where `trains_on[held_out_by[row]]` is 1.
    """
    odds *= ratios[previous_cells]
    against = 1 / (1 + odds)
    probabilities = odds * against
    lane_weights = weights[:, None] * trains_on[held_out_by]
    np.add.at(histogram[:, RESIDUAL], cells, lane_weights * (targets[:, None] - probabilities))
    np.add.at(histogram[:, HESSIAN], cells, lane_weights * (probabilities * against))
