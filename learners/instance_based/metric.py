"""TiMBL's distance between two cases: Δ(X, Y) = Σ_i w_i · δ(x_i, y_i), a column at a time."""

import numpy as np

from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.features import UNSEEN
from ..statistics import class_shares, column_weight, column_weights, contingency, token_tables
from ..support.arrays import Floats, Ints
from .kernels.ballot import TOLERANCE
from .kernels.differences import JEFFREY, MVDM, NUMERIC, OVERLAP, ColumnMetrics, between_pairs, distances

METRICS = {"overlap": OVERLAP, "mvdm": MVDM, "jeffrey": JEFFREY}
BINS = 20
"""To weight a numeric column, TiMBL cuts its range into this many equal parts."""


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
        profiles: list[Floats] = [np.empty((0, classes))]
        if self.kind != OVERLAP:
            profiles += map(class_shares, tables[:nominal])
        self.columns = ColumnMetrics(
            kinds=np.array([self.kind] * nominal + [NUMERIC] * numeric, np.int64),
            scales=self.weights,
            ranges=np.array([1.0] * nominal + features.ranges),
            profiles=np.vstack(profiles),
        )
        self.token_costs = self._token_costs(data)
        """What it adds to the distance if one case has a token and the other does not."""

    def points(self, codes: Ints, numbers: Floats) -> Floats:
        """Return cases by columns: a number itself, or a nominal value's place among the profiles; -1 if unseen."""
        places = np.where(codes == UNSEEN, -1.0, codes + (self.firsts[:-1] + 1.0))
        return np.hstack([places, numbers]) if numbers.size else places

    def distances(self, case: Cases, others: Cases) -> Floats:
        """Return the distance from one case to each of the others."""
        point = self.points(case.codes, case.numbers)[0]
        of_columns = distances(point, self.points(others.codes, others.numbers), self.columns)
        # Start from the cost of the case's tokens. Another's token adds its cost, or takes it away if it is shared.
        own, theirs = case.tokens.indices, others.tokens.indices
        changes = np.where(np.isin(theirs, own), -self.token_costs[theirs], self.token_costs[theirs])
        of_tokens = self.token_costs[own].sum() + np.bincount(others.tokens.owners(), changes, len(others))
        total: Floats = of_columns + np.where(of_tokens > TOLERANCE, of_tokens, 0)
        return total

    def _token_costs(self, data: Dataset) -> Floats:
        """A token is a column with two values, present and absent."""
        if not data.features.token_count or (self.kind == OVERLAP and self.weighting == "none"):
            return np.ones(data.features.token_count)
        costs = []
        for tables in token_tables(data):
            weights = np.ones(len(tables)) if self.weighting == "none" else column_weight(tables, self.weighting)
            costs.append(weights if self.kind == OVERLAP else weights * between_pairs(self.kind, class_shares(tables)))
        return np.concatenate(costs)


def _binned(numbers: Floats) -> Ints:
    """Return each number's part of the range, or -1 where it is missing."""
    known = ~np.isnan(numbers)
    bins = np.full(len(numbers), -1)
    if known.any():
        above = numbers[known] - numbers[known].min()
        bins[known] = np.minimum(above * BINS / (above.max() or 1), BINS - 1)
    return bins
