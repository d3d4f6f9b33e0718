"""The policy of a version: how its confidences become a decision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..contract import Learner
from ..support.arrays import Floats
from ..support.json_values import KeyedResult
from ..support.stored import Stored, expect, reused

if TYPE_CHECKING:  # Written rules need the rule and tree learners, which most models never import.
    from .written_rules import WrittenRule


@dataclass(eq=False)
class Policy(Stored, KeyedResult):
    """Rules decide first, then taught examples. Other cases get the class of least expected cost, if it is sure enough.

    The first four attributes are what the user asked for. The rest were fitted to keep `precision`.
    """

    precision: float | None = None
    """The minimum share of the learner's answers that must be right."""
    on: str | None = None
    """The path of the labelled rows to fit the threshold on. With None, it is fitted on held-out predictions."""
    costs: dict[str, float] = field(default_factory=dict)
    """For some classes, how many ordinary errors it costs to miss one."""
    rules: "tuple[WrittenRule, ...]" = ()
    threshold: float | None = None
    """An answer with a lower confidence is withheld."""
    coverage: float | None = None
    """The share of the measured rows that get an answer."""
    rows: int = 0
    """How many rows the threshold was measured on."""
    lessons: int = 0
    """How many of those were held-out lessons, which count where the trained rows are too few."""

    @property
    def is_empty(self) -> bool:
        """Whether it leaves every decision to the learner."""
        return self.precision is None and not self.costs and not self.rules

    def weights(self, classes: Sequence[str]) -> Floats:
        """Return the cost of missing each class. Cost times confidence is greatest where the expected cost is least."""
        return np.array([self.costs.get(label, 1.0) for label in classes])

    def renamed(self, old: str, new: str) -> "Policy":
        """Return the policy with the class `old` called `new`. If both have a cost, the higher one stays."""
        costs = {label: cost for label, cost in self.costs.items() if label != old}
        if old in self.costs:
            costs[new] = max(self.costs[old], costs.get(new, 0.0))
        rules = tuple(rule.replace(label=new) if rule.label == old else rule for rule in self.rules)
        return self.replace(costs=costs, rules=rules)

    def unmerged(self, old: str, new: str, before: "Policy") -> "Policy":
        """Undo `before.renamed(old, new)` in the costs and rules that have not been changed since."""
        costs = self.costs
        if old not in costs and costs.get(new) == before.renamed(old, new).costs.get(new):
            costs = {label: cost for label, cost in costs.items() if label != new}
            costs |= {label: cost for label, cost in before.costs.items() if label in (old, new)}
        moved = [rule.conditions for rule in before.rules if rule.label == old]
        rules = (
            each.replace(label=old) if each.label == new and each.conditions in moved else each for each in self.rules
        )
        return self.replace(costs=costs, rules=tuple(rules))

    def settings(self) -> dict[str, Any]:
        """Return its settings as a flat dict of JSON values, for `kb diff`."""
        settings: dict[str, Any] = {"precision": self.precision, "precision on": self.on}
        settings["least confidence"] = self.threshold
        settings |= {f"cost of {label}": cost for label, cost in self.costs.items()}
        settings |= {f"rule {number}": rule.text for number, rule in enumerate(self.rules, 1)}
        return {name: value for name, value in settings.items() if value is not None}

    def validate(self) -> None:
        from .written_rules import WrittenRule

        shares = [each for each in (self.precision, self.threshold, self.coverage) if each is not None]
        expect(all(isinstance(each, int | float) and 0 <= each <= 1 for each in shares), "shares from 0 to 1")
        expect(len(shares) in (0, 3), "a precision to come with its threshold and coverage")
        expect(isinstance(self.on, str | None) and isinstance(self.rows, int), "a path, and a whole number of rows")
        expect(isinstance(self.lessons, int), "a whole number of lessons")
        expect(isinstance(self.costs, dict) and all(map(is_cost, self.costs.values())), "positive costs")
        expect(all(isinstance(rule, WrittenRule) for rule in self.rules), "written rules")


def is_cost(times: object) -> bool:
    """Return whether a value is a positive and finite number."""
    return isinstance(times, int | float) and 0 < times < math.inf


@dataclass(frozen=True)
class RuleReport:
    """A written rule, its `number` from 1, and how it fares on the instances that no earlier rule takes."""

    number: int
    label: str
    premises: list[str]
    support: int
    contradicting: list[int]
    """The ids of those instances that have another class."""


def counted_rules(policy: Policy, learner: Learner[Any]) -> tuple[Policy, list[RuleReport]]:
    """Return the policy with each rule's support and errors counted on the learner's instances, and their reports."""
    if not policy.rules:
        return policy, []
    from .written_rules import DecisionList, WrittenRule

    data = learner.data
    labels = data.rows.table.columns[data.schema.label]
    matches = DecisionList(policy.rules, learner).all_matches(data.cases)
    if not data.schema.multi_label:  # Only the first rule that matches decides.
        matches &= matches.cumsum(axis=1) == 1
    rules, reports = list[WrittenRule](), []
    for number, rule in enumerate(policy.rules):
        covered = matches[:, number]
        has_label = data.schema.memberships(labels, [rule.label]).sizes > 0
        support, ids = int(covered.sum()), sorted(data.rows.ids[covered & ~has_label].tolist())
        rules.append(reused(rule, WrittenRule(rule.label, rule.conditions, support, len(ids))))
        reports.append(RuleReport(number + 1, rule.label, rule.premises, support, ids))
    return policy.replace(rules=tuple(rules)), reports
