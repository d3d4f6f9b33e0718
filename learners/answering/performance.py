"""Judging decisions against the true classes: the cost of each row under a policy, and the figures that go with it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..support.arrays import Flags, Floats
from ..support.json_values import Result
from ..tables.column import Cells
from .policy import Policy


def row_costs(policy: Policy | None, truth: Cells, right: Flags) -> Floats:
    """Return each row's loss: 0 where it is `right`, and else the policy's cost of missing its class, by default 1.

    An abstention is not right, so it costs as an error does. To compare two versions, give the newer one's policy
    for both.

    >>> row_costs(Policy(costs={"fraud": 5}), Cells.of(["fraud", "ok", "fraud"]), np.array([False, False, True]))
    array([5., 1., 0.])
    """
    cost_of_missing = (policy or Policy()).weights(truth.values)[truth.codes]
    return np.where(right, 0.0, cost_of_missing)


@dataclass(frozen=True)
class Performance(Result):
    """How the decisions for some labelled rows fared. Shares are from 0 to 1."""

    cost: float
    """The mean of `row_costs`. With no costs in the policy, it is the share of rows that are not right."""
    accuracy: float
    """The share of all rows that are right."""
    precision: float | None
    """The share of the given answers that are right. None if there is none."""
    coverage: float
    """The share of the rows that got an answer."""

    @classmethod
    def of(
        cls, policy: Policy | None, truth: Cells, *, right: Flags, abstained: Flags, weights: Floats | None = None
    ) -> Self:
        """Summarise at least one row, by the costs of `policy`. Each counts as much as `weights` says."""
        accuracy = float(np.average(right, weights=weights))
        coverage = float(np.average(~abstained, weights=weights))
        answered_weights = None if weights is None else weights[~abstained]
        return cls(
            cost=float(np.average(row_costs(policy, truth, right), weights=weights)),
            accuracy=accuracy,
            precision=None if abstained.all() else float(np.average(right[~abstained], weights=answered_weights)),
            coverage=coverage,
        )
