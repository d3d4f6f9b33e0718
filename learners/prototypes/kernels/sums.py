"""The kernel that adds up the weights of each case's features."""

from ...support.arrays import Floats, Ints
from ...support.jit import kernel


@kernel(work=lambda starts, indices, weights, sums: len(indices) * weights.shape[1])
def sum_rows(starts: Ints, indices: Ints, weights: Floats, sums: Floats) -> None:
    """Add sparse binary cases times a dense features-by-classes matrix to `sums`."""
    for case in range(len(starts) - 1):
        for entry in range(starts[case], starts[case + 1]):
            feature = indices[entry]
            for c in range(weights.shape[1]):
                sums[case, c] += weights[feature, c]
