"""δ, the difference between two values of one column."""

import math
from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.jit import inlined, kernel

OVERLAP, MVDM, JEFFREY, NUMERIC = range(4)


class ColumnMetrics(NamedTuple):
    """What the kernels need of a metric. The columns are the nominal ones and then the numeric ones."""

    kinds: Ints
    scales: Floats
    """Each column's weight; for a numeric column, also what a missing number costs."""
    ranges: Floats
    profiles: Floats
    """P(C|v) for every nominal value, a column's missing value first. All zero for one that never occurred."""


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
            total += ((p - q) * math.log2(p / q) if p > 0 and q > 0 else p + q) / 2
    return total if this_mass > 0 and that_mass > 0 else 1.0


@inlined
def difference(kind: int, this: float, that: float, span: float, profiles: Floats) -> float:
    """Return δ for two cells, as `Metric.points` gives them. `span` is the range of a numeric column."""
    if kind == NUMERIC:
        if math.isnan(this) or math.isnan(that):
            return 0.0 if math.isnan(this) and math.isnan(that) else 1.0
        return abs(this - that) / span if span > 0 else 0.0
    if this < 0 or that < 0:
        return 1.0
    if this == that:
        return 0.0
    return 1.0 if kind == OVERLAP else between_profiles(kind, profiles, int(this), int(that))


@kernel(work=lambda point, others, columns: others.size * (2 + columns.profiles.shape[1]))
def distances(point: Floats, others: Floats, columns: ColumnMetrics) -> Floats:
    """Return the distance from one point to each of the others."""
    kinds, scales, ranges, profiles = columns
    totals = np.zeros(len(others))
    for row in range(len(others)):
        for c in range(len(point)):
            totals[row] += scales[c] * difference(kinds[c], point[c], others[row, c], ranges[c], profiles)
    return totals


@kernel(work=lambda kind, pairs: pairs.size)
def between_pairs(kind: int, pairs: Floats) -> Floats:
    """`between_profiles` for a stack of two-valued columns."""
    result = np.empty(len(pairs))
    for pair in range(len(pairs)):
        result[pair] = between_profiles(kind, pairs[pair], 0, 1)
    return result
