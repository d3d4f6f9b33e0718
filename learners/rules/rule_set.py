"""What the rule learners share: testing, explaining and showing a set of rules."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from typing import ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from ..contract import Cost, Explanation, Learner, Part
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..parameters import parameter
from ..statistics import row_width
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.drawing import Arrow, Box, graph
from ..support.errors import counted
from ..tables.values import spell
from .literals import Plain, Tests
from .matcher import Branch, Matcher, merged
from .rule import Rule


@dataclass(frozen=True)
class RuleParams:
    approximate: bool = parameter(True, "Rank the rules with one divergent literal after the satisfied ones.")


P = TypeVar("P", bound=RuleParams)


class Omitted(NamedTuple):
    """The rules of a class that a limited view leaves out."""

    label: str
    rules: int

    def __str__(self) -> str:
        return f"... {counted(self.rules, 'more rule')} for {self.label}"


class RuleSet(Learner[P]):
    """A class scores 2 + the Laplace accuracy of its best satisfied rule.

    Failing that, it scores 1 + that of its best rule with one divergent literal, or else its share of the instances.
    """

    Params: ClassVar[type] = RuleParams
    votes = False
    part_kind = "rules"

    @abstractmethod
    def induce(self) -> Iterable[Rule]:
        """The rules of `self.data`."""

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        """On noisy data the rules grow in number with the rows, and growing each one reads the rows."""
        rows = len(data)
        return Cost(training=rows * row_width(data) * (2e-7 + 2e-11 * rows), answering=1e-6 + 1e-10 * rows)

    def fit(self, previous: Self | None) -> None:
        shared = {_content(rule): rule for rule in previous.rules} if previous else {}
        self.rules: list[Rule] = [shared.get(_content(rule), rule) for rule in self.induce()]
        """Each class's rules are together, with the most accurate first."""

    @derived
    def tests(self) -> Tests:
        return Tests(self.features, chain.from_iterable(rule.conditions for rule in self.rules))

    def branches(self) -> Iterable[Branch[Plain]]:
        return merged(rule.conditions for rule in self.rules)

    @derived
    def matcher(self) -> Matcher:
        return self.matcher_for(self.branches())

    def matcher_for(self, branches: Iterable[Branch[Plain]]) -> Matcher:
        numbers = {label: number for number, label in enumerate(self.features.classes)}
        classes = [numbers[rule.label] for rule in self.rules]
        return Matcher(self.tests, branches, classes, approximate=self.params.approximate)

    @derived
    def worth(self) -> Floats:
        """The score for each standing."""
        accuracies = np.array([rule.accuracy for rule in reversed(self.rules)])
        return np.concatenate([[0], 1 + accuracies, 2 + accuracies])

    @derived
    def frequencies(self) -> Floats:
        shares: Floats = self.features.class_counts / self.features.class_counts.sum()
        return shares

    def standings(self, cases: Cases) -> Ints:
        return self.matcher.standings(cases)

    def scored(self, standings: Ints) -> Floats:
        scores: Floats = np.maximum(self.worth.take(standings), self.frequencies)
        return scores

    def scores(self, cases: Cases) -> Floats:
        return self.scored(self.standings(cases))

    def rule_at(self, standing: int) -> Rule | None:
        return self.rules[-standing % len(self.rules)] if standing else None

    def explain(self, case: Cases, winner: int) -> Explanation:
        label, rule = self.features.classes[winner], self.rule_at(int(self.standings(case)[0, winner]))
        if rule is None:
            return Explanation(f"No rule applies, and {label} is the most frequent class.", [], {"rule": None})
        failed = self.tests.failed(rule.conditions, case)
        summary, lines = rule.reason.format(label), [str(rule)]
        if failed:
            summary = f"No rule is satisfied. The nearest is a rule for {label}, in which one test fails: {failed[0]}."
        compared = {column for column, relation, _, _ in rule.conditions if relation == ">="}
        for column, number, median in zip(self.features.numeric, case.numbers[0], self.features.medians, strict=True):
            if column in compared and np.isnan(number):
                lines.append(f"{column} is missing, so it counts as its median, {spell(median)}")
        facts = {"rule": rule.as_dict(), "approximate": bool(failed), "failed": str(failed[0]) if failed else None}
        return Explanation(summary, lines, facts)

    def parts(self, kind: str) -> Iterator[Part]:
        return (rule.owned_by(self) for rule in self.rules if kind == "rules")

    def size(self) -> int:
        return len(self.rules)

    def shown(self, rules: list[Rule], depth: int | None) -> list[Rule | Omitted]:
        """The first `depth` rules of each class."""
        shown: list[Rule | Omitted] = []
        for label, group in groupby(rules, lambda rule: rule.label):
            own = list(group)
            shown += own[:depth]
            if depth is not None and depth < len(own):
                shown.append(Omitted(label, len(own) - depth))
        return shown

    def listed(self, depth: int | None, winner: str) -> Iterator[str]:
        yield f"{counted(len(self.rules), 'rule')}. The {winner} one that a case satisfies answers."
        yield from map(str, self.shown(self.rules, depth))

    def describe(self, depth: int | None) -> Iterator[str]:
        return self.listed(depth, "most accurate")

    def draw(self, style: str, depth: int | None) -> Iterator[str]:
        """A box for each rule, with an arrow to its class."""
        numbers = {label: number for number, label in enumerate(self.features.classes)}
        items: list[Box | Arrow] = [Box(number, [label], answers=True) for label, number in numbers.items()]
        for number, each in enumerate(self.shown(self.rules, depth), len(numbers)):
            lines, text = (each.premises or ["true"], each.record) if isinstance(each, Rule) else ([str(each)], "")
            items += Box(number, lines), Arrow(number, numbers[each.label], text)
        return graph(style, items)


def _content(rule: Rule) -> tuple[object, ...]:
    return rule.label, rule.conditions, rule.covered, rule.errors
