"""The policy of a version: how its confidences become a decision, and the threshold that keeps a precision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..contract import Learner
from ..support.arrays import Flags, Floats
from ..support.errors import InputError, counted
from ..support.json_values import KeyedResult
from ..support.stored import Stored, expect, reused
from .metrics import wilson_lower
from .written_rules import DecisionList, WrittenRule

PROMISE_Z = 1.2816 * math.sqrt(2)
"""The z-score of a one-sided 90% prediction bound on the precision of a new sample of the same size.

The new sample varies as much as the measured one does, hence the √2. For the true precision, the bound has a
one-sided confidence of 96.5%.
"""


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
    rules: tuple[WrittenRule, ...] = ()
    threshold: float | None = None
    """An answer with a lower confidence is withheld."""
    coverage: float | None = None
    """The share of the measured rows that get an answer."""
    rows: int = 0
    """How many rows the threshold was measured on."""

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

    def settings(self) -> dict[str, Any]:
        """Return its settings as a flat dict of JSON values, for `kb diff`."""
        settings: dict[str, Any] = {"precision": self.precision, "precision on": self.on}
        settings["least confidence"] = self.threshold
        settings |= {f"cost of {label}": cost for label, cost in self.costs.items()}
        for number, rule in enumerate(self.rules, 1):
            settings[f"rule {number}"] = f"if {' and '.join(rule.premises)} then {rule.label}"
        return {name: value for name, value in settings.items() if value is not None}

    def validate(self) -> None:
        shares = [each for each in (self.precision, self.threshold, self.coverage) if each is not None]
        expect(all(isinstance(each, int | float) and 0 <= each <= 1 for each in shares), "shares from 0 to 1")
        expect(len(shares) in (0, 3), "a precision to come with its threshold and coverage")
        expect(isinstance(self.on, str | None) and isinstance(self.rows, int), "a path, and a whole number of rows")
        expect(isinstance(self.costs, dict) and all(map(is_cost, self.costs.values())), "positive costs")
        expect(all(isinstance(rule, WrittenRule) for rule in self.rules), "written rules")


def is_cost(times: object) -> bool:
    """Return whether a value is a positive and finite number."""
    return isinstance(times, int | float) and 0 < times < math.inf


class PrecisionThreshold(NamedTuple):
    """A confidence `threshold`, and how many of the measured rows are `answered` at or above it."""

    threshold: float
    answered: int


def threshold_for_precision(
    confidence: Floats, right: Flags, precision: float, source: str, design_effect: float = 1.0
) -> PrecisionThreshold:
    """Return the lowest threshold at which a lower confidence bound on the precision still reaches `precision`.

    The measured precision alone would miss on new rows half of the time. Raises `InputError` if there is no such
    threshold, saying how many rows would be needed; `source` names the rows in that message. Where the rows come in
    groups, `design_effect` of them count as one independent row.
    """
    z = PROMISE_Z * math.sqrt(design_effect)
    order = np.argsort(-confidence)
    descending = confidence[order]
    last_of_each_value = np.flatnonzero(np.diff(descending, append=-np.inf))
    answered, hits = last_of_each_value + 1.0, np.cumsum(right[order], dtype=np.float64)[last_of_each_value]
    safe = last_of_each_value[wilson_lower(hits, answered, z) >= precision]
    if not len(safe):
        raise InputError(_why_no_threshold(hits, answered, precision, source, z))
    last = int(safe[-1])
    if last + 1 == len(descending):
        return PrecisionThreshold(0.0, len(descending))
    return PrecisionThreshold(float(descending[last] + descending[last + 1]) / 2, last + 1)


def _why_no_threshold(hits: Floats, answered: Floats, precision: float, source: str, z: float) -> str:
    """Say why no threshold is safe. Where one reaches the precision as measured, more rows would prove it."""
    rows, promise = int(answered[-1]) if len(answered) else 0, f"a precision of {100 * precision:g}%"
    too_few = f"{counted(rows, 'row')} of {source} are too few to promise {promise}."
    min_rows = _rows_to_prove(1.0, precision, z)
    measured = hits / answered
    # A run of right answers at the very top is luck unless it is long, so a short one does not count.
    promising = (measured > precision) & (answered >= min(min_rows, rows) / 2)
    if promising.any():
        shares = zip(measured[promising].tolist(), (answered[promising] / rows).tolist(), strict=True)
        needed = min(_rows_to_prove(share, precision, z) / coverage for share, coverage in shares)
        return f"{too_few} About {_round_up(needed)} are needed."
    if rows < min_rows:
        return f"{too_few} About {math.ceil(min_rows):,} are needed even if every answer is right."
    reachable = math.floor(100 * wilson_lower(hits, answered, z).max())
    return (
        f"The model is not right often enough to promise {promise}, even where it is surest. "
        f"{counted(rows, 'row')} of {source} support at most {max(reachable, 0)}%. Ask for less, or improve the model."
    )


def _rows_to_prove(measured: float, precision: float, z: float) -> float:
    """Return the rows at which Wilson's lower bound for the share `measured` is `precision`."""
    return z * z * precision * (1 - precision) / (measured - precision) ** 2


def _round_up(rows: float) -> str:
    """Round up to two significant digits."""
    step = 10 ** max(len(str(math.ceil(rows))) - 2, 0)
    return f"{math.ceil(rows / step) * step:,}"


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
    data = learner.data
    labels = data.rows.table.columns[data.schema.label]
    first = DecisionList(policy.rules, learner).first_match(data.cases)
    rules, reports = list[WrittenRule](), []
    for number, rule in enumerate(policy.rules):
        covered = first == number
        support, ids = int(covered.sum()), sorted(data.rows.ids[covered & ~labels.holds(rule.label)].tolist())
        rules.append(reused(rule, WrittenRule(rule.label, rule.conditions, support, len(ids))))
        reports.append(RuleReport(number + 1, rule.label, rule.premises, support, ids))
    return policy.replace(rules=tuple(rules)), reports
