"""Numbers and codes to bins."""

import math

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel

CUTS = 256
"""The width of a row of cuts, which is padded with infinity."""
BLOCK = 512


@kernel(work=lambda numbers, codes, numeric, cuts, nominal, lookup, bins: 4 * bins.size)
def fill_bins(
    numbers: Floats, codes: Ints, numeric: Ints, cuts: Floats, nominal: Ints, lookup: Ints, bins: Ints
) -> None:
    """Fill `bins`, which is axes by cases.

    A row of `numeric` is an axis and its column of `numbers`. A row of `nominal` is an axis, its column of `codes`,
    and the place of that column's code 0 in `lookup`.
    """
    count = bins.shape[1]
    for start in range(0, count, BLOCK):
        stop = min(start + BLOCK, count)
        for place in range(len(numeric)):
            axis, column = numeric[place, 0], numeric[place, 1]
            for case in range(start, stop):
                value, below = numbers[case, column], np.uint64(0)
                for step in (128, 64, 32, 16, 8, 4, 2, 1):  # A binary search with no branch to mispredict.
                    below += np.uint64(step) * np.uint64(cuts[place, below + np.uint64(step - 1)] <= value)
                bins[axis, case] = np.uint64(0) if math.isnan(value) else below + np.uint64(1)
        for place in range(len(nominal)):
            axis, column, first = nominal[place, 0], nominal[place, 1], nominal[place, 2]
            for case in range(start, stop):
                bins[axis, case] = lookup[first + codes[case, column]]
