"""Judging decisions against the true classes: the cost of each row under a policy, and the figures that go with it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ..columns.labels import respell_labels
from ..support.arrays import Flags, Floats, Ints
from ..support.json_values import Result
from ..tables.column import Cells
from ..tables.label_sets import labels_of
from .decisions import Decisions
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


@dataclass(frozen=True)
class Graded:
    """One version's decisions for labelled rows, to compare with another's. Each array has an item for each row."""

    truth: Cells
    given: Cells
    right: Flags
    abstained: Flags
    weights: Floats
    multi_label: bool

    @classmethod
    def of(
        cls, decisions: Decisions, truth: Cells, weights: Floats | None = None, renamed: Mapping[str, str] | None = None
    ) -> Self:
        """Grade decisions. A class that is a key of `renamed` gets its new name, in them and in the `truth`."""
        schema = decisions.classifier.schema
        rename = partial(schema.renamed, names=renamed or {})
        truth, given = respell_labels(truth, decisions.classes).map(rename), decisions.guesses.map(rename)
        right = given.equal(truth) & ~decisions.abstained
        weights = np.ones(len(right)) if weights is None else weights
        return cls(truth, given, right, decisions.abstained, weights, schema.multi_label)

    def where(self, chosen: Flags) -> "Graded":
        return self.take(np.flatnonzero(chosen))

    def take(self, rows: Ints) -> "Graded":
        truth, given = self.truth.take(rows), self.given.take(rows)
        return Graded(truth, given, self.right[rows], self.abstained[rows], self.weights[rows], self.multi_label)

    def true_labels(self) -> "Graded":
        """Return an item for each true label, to measure recall on."""
        return self._split(self.truth, right_if_in=self.given)

    def given_labels(self) -> "Graded":
        """Return an item for each label that was given, to measure precision on."""
        answered = self.where(~self.abstained)
        return answered._split(answered.given, right_if_in=answered.truth)

    def performance(self, policy: Policy | None) -> Performance:
        """Return the figures of at least one row, by the costs of `policy`. The precision counts single labels."""
        by_row = Performance.of(policy, self.truth, right=self.right, abstained=self.abstained, weights=self.weights)
        labels = self.given_labels()
        precision = float(np.average(labels.right, weights=labels.weights)) if len(labels.right) else None
        return replace(by_row, precision=precision)

    def _split(self, sets: Cells, right_if_in: Cells) -> "Graded":
        if not self.multi_label:
            return self
        items = [(row, label) for row, cell in enumerate(sets.tolist()) for label in labels_of(cell)]
        rows, labels = np.array([row for row, _ in items], np.int64), Cells.of(label for _, label in items)
        in_both = np.array([label in labels_of(right_if_in[row]) for row, label in items], np.bool_)
        abstained = self.abstained[rows]
        return Graded(labels, labels, in_both & ~abstained, abstained, self.weights[rows], multi_label=False)
