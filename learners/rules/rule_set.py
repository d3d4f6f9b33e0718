"""What the rule learners share: testing, explaining and showing a set of rules."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np

from ..arrays import Floats
from ..cases import Cases
from ..contract import Explanation, Learner, Part
from ..derived import derived
from ..errors import counted
from ..parameters import parameter
from ..values import spell
from .literals import Tests
from .matcher import Branch, Matcher, merged
from .rule import Rule


@dataclass(frozen=True)
class RuleParams:
    approximate: bool = parameter(True, "Rank the rules with one divergent literal after the satisfied ones.")


P = TypeVar("P", bound=RuleParams)


class RuleSet(Learner[P]):
    """A class scores 2 + the Laplace accuracy of its best satisfied rule.

    Failing that, it scores 1 + that of its best rule with one divergent literal, or else its share of the instances.
    """

    Params: Any = RuleParams
    votes = False
    part_kind = "rules"

    def induce(self) -> Iterable[Rule]:
        """The rules of `self.data`."""
        raise NotImplementedError

    def fit(self, previous: Self | None) -> None:
        shared = {_content(rule): rule for rule in previous.rules} if previous else {}
        self.rules: list[Rule] = [shared.get(_content(rule), rule) for rule in self.induce()]
        """Each class's rules are together, with the most accurate first."""

    @derived
    def tests(self) -> Tests:
        return Tests(self.features, chain.from_iterable(rule.conditions for rule in self.rules))

    def branches(self) -> Iterable[Branch]:
        return merged(rule.conditions for rule in self.rules)

    @derived
    def matcher(self) -> Matcher:
        numbers = {label: number for number, label in enumerate(self.features.classes)}
        classes = [numbers[rule.label] for rule in self.rules]
        return Matcher(self.tests, self.branches(), classes, approximate=self.params.approximate)

    @derived
    def worth(self) -> Floats:
        """The score for each standing."""
        accuracies = np.array([rule.accuracy for rule in reversed(self.rules)])
        return np.concatenate([[0], 1 + accuracies, 2 + accuracies])

    @derived
    def frequencies(self) -> Floats:
        shares: Floats = self.features.class_counts / self.features.class_counts.sum()
        return shares

    def scores(self, cases: Cases) -> Floats:
        scores: Floats = np.maximum(self.worth.take(self.matcher.standings(cases)), self.frequencies)
        return scores

    def explain(self, case: Cases, winner: int) -> Explanation:
        label, standing = self.features.classes[winner], int(self.matcher.standings(case)[0, winner])
        if not standing:
            return Explanation(f"No rule applies, and {label} is the most frequent class.", [], {"rule": None})
        rule = self.rules[-standing % len(self.rules)]
        failed = self.tests.failed(rule.conditions, case)
        summary, lines = f"It satisfies a rule for {label}.", [str(rule)]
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

    def shown(self, depth: int | None) -> Iterator[Rule | str]:
        """The first `depth` rules of each class, and then a note of how many more it has."""
        totals, seen = Counter(rule.label for rule in self.rules), Counter[str]()
        for rule in self.rules:
            seen[rule.label] += 1
            if depth is None or seen[rule.label] <= depth:
                yield rule
            elif seen[rule.label] == depth + 1:
                yield f"... {counted(totals[rule.label] - depth, 'more rule')} for {rule.label}"

    def describe(self, depth: int | None) -> Iterator[str]:
        return map(str, self.shown(depth))


def _content(rule: Rule) -> tuple[object, ...]:
    return rule.label, rule.conditions, rule.covered, rule.errors
