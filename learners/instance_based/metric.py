"""TiMBL's distance between two cases: Δ(X, Y) = Σ_i w_i · δ(x_i, y_i), a column at a time."""

import math
from typing import NamedTuple

import numpy as np

from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.features import UNSEEN
from ..statistics import class_shares, column_weight, column_weights, contingency, token_tables
from ..support.arrays import Floats, Ints
from ..support.jit import inlined, kernel

OVERLAP, MVDM, JEFFREY, NUMERIC = range(4)

METRICS = {"overlap": OVERLAP, "mvdm": MVDM, "jeffrey": JEFFREY}
TOLERANCE = 1e-9
"""Distances this close count as equal, so the order in which their terms were added does not matter."""
BINS = 20
"""To weight a numeric column, TiMBL cuts its range into this many equal parts."""


class ColumnMetrics(NamedTuple):
    """What the kernels need of a metric. The columns are the nominal ones and then the numeric ones."""

    kinds: Ints
    weights: Floats
    """Each column's weight; for a numeric column, also what a missing number costs."""
    ranges: Floats
    class_distributions: Floats
    """P(C|v) for every nominal value, a column's missing value first. All zero for one that never occurred."""


@kernel
def distribution_distance(kind: int, class_distributions: Floats, this: int, that: int) -> float:
    """Return the distance between the class distributions of two values, or 1 if one of them never occurred.

    MVDM is Σ_C |p − q|. Jeffrey divergence is, as TiMBL computes it, half of Σ_C (p − q)·log2(p/q), with p + q for a
    class that only one of the values has.
    """
    total = this_mass = that_mass = 0.0
    for c in range(class_distributions.shape[1]):
        p, q = class_distributions[this, c], class_distributions[that, c]
        this_mass += p
        that_mass += q
        if kind == MVDM:
            total += abs(p - q)
        else:
            total += ((p - q) * math.log2(p / q) if p > 0 and q > 0 else p + q) / 2
    return total if this_mass > 0 and that_mass > 0 else 1.0


@inlined
def difference(kind: int, this: float, that: float, span: float, class_distributions: Floats) -> float:
    """Return δ for two cells, as `Metric.points` gives them. `span` is the range of a numeric column."""
    if kind == NUMERIC:
        if math.isnan(this) or math.isnan(that):
            return 0.0 if math.isnan(this) and math.isnan(that) else 1.0
        return abs(this - that) / span if span > 0 else 0.0
    if this < 0 or that < 0:
        return 1.0
    if this == that:
        return 0.0
    return 1.0 if kind == OVERLAP else distribution_distance(kind, class_distributions, int(this), int(that))


@kernel(work=lambda point, others, columns: others.size * (2 + columns.class_distributions.shape[1]))
def _column_distances(point: Floats, others: Floats, columns: ColumnMetrics) -> Floats:
    """Return the distance from one point to each of the others."""
    kinds, weights, ranges, class_distributions = columns
    totals = np.zeros(len(others))
    for row in range(len(others)):
        for c in range(len(point)):
            totals[row] += weights[c] * difference(kinds[c], point[c], others[row, c], ranges[c], class_distributions)
    return totals


@kernel(work=lambda kind, pairs: pairs.size)
def token_differences(kind: int, pairs: Floats) -> Floats:
    """Return δ between presence and absence for each token, given the pair of class distributions of each."""
    result = np.empty(len(pairs))
    for pair in range(len(pairs)):
        result[pair] = distribution_distance(kind, pairs[pair], 0, 1)
    return result


class Metric:
    """The weights and value differences of one training set. A missing value is a value like any other."""

    def __init__(self, data: Dataset, metric: str, weighting: str) -> None:
        features, cases, classes = data.features, data.cases, len(data.features.classes)
        self.kind, self.weighting = METRICS[metric], weighting
        self.value_starts = np.cumsum([0] + [len(values) + 1 for values in features.values])
        """The number of each nominal column's first value, among the values of all columns."""
        tables = []
        if self.kind != OVERLAP or weighting != "none":
            tables = [contingency(codes, data.y, classes) for codes in [*cases.codes.T, *map(_binned, cases.numbers.T)]]
        nominal, numeric = len(features.nominal), len(features.numeric)
        self.weights = np.ones(nominal + numeric) if weighting == "none" else column_weights(tables, weighting)
        class_distributions: list[Floats] = [np.empty((0, classes))]
        if self.kind != OVERLAP:
            class_distributions += map(class_shares, tables[:nominal])
        self.columns = ColumnMetrics(
            kinds=np.array([self.kind] * nominal + [NUMERIC] * numeric, np.int64),
            weights=self.weights,
            ranges=np.array([1.0] * nominal + features.ranges),
            class_distributions=np.vstack(class_distributions),
        )
        self.token_costs = self._token_costs(data)
        """What it adds to the distance if one case has a token and the other does not."""

    def points(self, codes: Ints, numbers: Floats) -> Floats:
        """Return cases by columns: a number itself, or a nominal value's number among all values; -1 if unseen."""
        places = np.where(codes == UNSEEN, -1.0, codes + (self.value_starts[:-1] + 1.0))
        return np.hstack([places, numbers]) if numbers.size else places

    def distances(self, case: Cases, others: Cases) -> Floats:
        """Return the distance from one case to each of the others."""
        point = self.points(case.codes, case.numbers)[0]
        of_columns = _column_distances(point, self.points(others.codes, others.numbers), self.columns)
        # Start from the cost of the case's tokens. Another's token adds its cost, or takes it away if it is shared.
        own, theirs = case.tokens.indices, others.tokens.indices
        changes = np.where(np.isin(theirs, own), -self.token_costs[theirs], self.token_costs[theirs])
        of_tokens = self.token_costs[own].sum() + np.bincount(others.tokens.owners(), changes, len(others))
        total: Floats = of_columns + np.where(of_tokens > TOLERANCE, of_tokens, 0)
        return total

    def _token_costs(self, data: Dataset) -> Floats:
        """Return the cost of each token, which counts as a column with two values, present and absent."""
        if not data.features.token_count or (self.kind == OVERLAP and self.weighting == "none"):
            return np.ones(data.features.token_count)
        costs = []
        for tables in token_tables(data):
            weights = np.ones(len(tables)) if self.weighting == "none" else column_weight(tables, self.weighting)
            costs.append(
                weights if self.kind == OVERLAP else weights * token_differences(self.kind, class_shares(tables))
            )
        return np.concatenate(costs)


def _binned(numbers: Floats) -> Ints:
    """Return the bin of each number, or -1 where it is missing."""
    known = ~np.isnan(numbers)
    bins = np.full(len(numbers), -1)
    if known.any():
        above = numbers[known] - numbers[known].min()
        bins[known] = np.minimum(above * BINS / (above.max() or 1), BINS - 1)
    return bins
