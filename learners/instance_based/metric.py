"""TiMBL's distance between two cases: Δ(X, Y) = Σ_i w_i · δ(x_i, y_i), a column at a time."""

from typing import NamedTuple

import numpy as np

from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.features import UNSEEN
from ..statistics import class_shares, column_weight, column_weights, contingency
from ..support.arrays import Floats, Ints

OVERLAP, MVDM, JEFFREY, NUMERIC = range(4)
METRICS = {"overlap": OVERLAP, "mvdm": MVDM, "jeffrey": JEFFREY}
BINS = 20
"""To weight a numeric column, TiMBL cuts its range into this many equal parts."""


class Columns(NamedTuple):
    """What the kernels need of a metric. The columns are the nominal ones and then the numeric ones."""

    kinds: Ints
    scales: Floats
    """Each column's weight; for a numeric column, also what a missing number costs."""
    ranges: Floats
    profiles: Floats
    """P(C|v) for every nominal value, a column's missing value first. All zero for one that never occurred."""


class Metric:
    """The weights and value differences of one training set. A missing value is a value like any other."""

    def __init__(self, data: Dataset, metric: str, weighting: str) -> None:
        features, cases, classes = data.features, data.cases, len(data.features.classes)
        self.kind, self.weighting = METRICS[metric], weighting
        self.firsts = np.cumsum([0] + [len(values) + 1 for values in features.values])
        """Where each nominal column begins among the profiles."""
        tables = []
        if self.kind != OVERLAP or weighting != "none":
            tables = [contingency(codes, data.y, classes) for codes in [*cases.codes.T, *map(_binned, cases.numbers.T)]]
        nominal, numeric = len(features.nominal), len(features.numeric)
        self.weights = np.ones(nominal + numeric) if weighting == "none" else column_weights(tables, weighting)
        profiles = [np.empty((0, classes)), *map(class_shares, tables[: nominal * (self.kind != OVERLAP)])]
        kinds = np.array([self.kind] * nominal + [NUMERIC] * numeric, np.int64)
        self.columns = Columns(kinds, self.weights, np.array([1.0] * nominal + features.ranges), np.vstack(profiles))
        self.token_costs = self._token_costs(data)
        """What it adds to the distance if one case has a token and the other does not."""

    def points(self, codes: Ints, numbers: Floats) -> Floats:
        """Cases by columns: a number as it is, a nominal value as its place among the profiles, or -1 if unseen."""
        places = np.where(codes == UNSEEN, -1.0, codes + (self.firsts[:-1] + 1.0))
        return np.hstack([places, numbers]) if numbers.size else places

    def distance(self, this: Cases, that: Cases) -> float:
        from .kernels.differences import distance

        unshared = np.setxor1d(this.tokens.indices, that.tokens.indices)
        here, there = (self.points(case.codes, case.numbers)[0] for case in (this, that))
        return distance(here, there, self.columns) + float(self.token_costs[unshared].sum())

    def _weight(self, table: Ints) -> Floats:
        return np.ones(table.shape[:-2]) if self.weighting == "none" else column_weight(table, self.weighting)

    def _token_costs(self, data: Dataset) -> Floats:
        """A token is a column with two values, present and absent."""
        count, totals = data.features.token_count, data.features.class_counts
        costs = np.ones(count)
        if not count or (self.kind == OVERLAP and self.weighting == "none"):
            return costs
        holders, block = data.cases.tokens.transposed(count), max(2**15 // len(totals), 1)
        for start in range(0, count, block):
            some = holders.take(np.arange(start, min(start + block, count)))
            cells = some.owners() * len(totals) + data.y[some.indices]
            present = np.bincount(cells, minlength=some.height * len(totals)).reshape(-1, len(totals))
            tables = np.stack([present, totals - present], axis=1)
            costs[start : start + block] = self._weight(tables)
            if self.kind != OVERLAP:
                from .kernels.differences import between_pairs

                costs[start : start + block] *= between_pairs(self.kind, class_shares(tables))
        return costs


def _binned(numbers: Floats) -> Ints:
    known = ~np.isnan(numbers)
    bins = np.full(len(numbers), -1)
    if known.any():
        above = numbers[known] - numbers[known].min()
        bins[known] = np.minimum(above * BINS / (above.max() or 1), BINS - 1)
    return bins
