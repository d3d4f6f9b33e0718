"""δ, the difference between two values of one column."""

import numpy as np

from ...support.arrays import Floats
from ...support.jit import inlined, kernel
from ..metric import MVDM, NUMERIC, OVERLAP, Columns


@kernel
def between_profiles(kind: int, profiles: Floats, this: int, that: int) -> float:
    """How differently two values spread over the classes. A value that never occurred falls back to overlap.

    MVDM is Σ_C |p − q|. Jeffrey divergence is, as TiMBL computes it, half of Σ_C (p − q)·log2(p/q), with p + q for
    a class that only one of the values has.
    """
    total = this_mass = that_mass = 0.0
    for c in range(profiles.shape[1]):
        p, q = profiles[this, c], profiles[that, c]
        this_mass += p
        that_mass += q
        if kind == MVDM:
            total += abs(p - q)
        else:
            total += ((p - q) * np.log2(p / q) if p > 0 and q > 0 else p + q) / 2
    return total if this_mass > 0 and that_mass > 0 else 1.0


@inlined
def difference(kind: int, this: float, that: float, span: float, profiles: Floats) -> float:
    if kind == NUMERIC:
        if np.isnan(this) or np.isnan(that):
            return 0.0 if np.isnan(this) and np.isnan(that) else 1.0
        return abs(this - that) / span if span > 0 else 0.0
    if this < 0 or that < 0:
        return 1.0
    if this == that:
        return 0.0
    return 1.0 if kind == OVERLAP else between_profiles(kind, profiles, int(this), int(that))


@kernel
def distance(this: Floats, that: Floats, columns: Columns) -> float:
    total = 0.0
    for c in range(len(this)):
        total += columns.scales[c] * difference(columns.kinds[c], this[c], that[c], columns.ranges[c], columns.profiles)
    return total


@kernel
def between_pairs(kind: int, pairs: Floats) -> Floats:
    """`between_profiles` for a stack of two-valued columns."""
    result = np.empty(len(pairs))
    for pair in range(len(pairs)):
        result[pair] = between_profiles(kind, pairs[pair], 0, 1)
    return result
