"""The kernel that adds up the weights of each case's features."""

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import kernel


@kernel
def sum_rows(starts: Ints, indices: Ints, weights: Floats) -> Floats:
    """Sparse binary cases times a dense features-by-classes matrix."""
    sums = np.zeros((len(starts) - 1, weights.shape[1]))
    for case in range(len(starts) - 1):
        for f in indices[starts[case] : starts[case + 1]]:
            for c in range(weights.shape[1]):
                sums[case, c] += weights[f, c]
    return sums
