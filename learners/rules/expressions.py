"""A set of rules as an expression, for the SQL export."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..encoding.features import Features
from ..expression import All, AnyOf, Compare, Conditional, Expression, Not, Predicate, Shared, Sum
from .rule import DefaultRule, Rule, as_tested

NEAR, SATISFIED = 1, 2
"""What a class scores, before the rule's accuracy is added, for a rule with one divergent literal and with none."""


class ConditionalScore(NamedTuple):
    """A score that a class gets if a condition holds."""

    condition: Predicate
    label: str
    score: float


class RuleExpressions:
    """The expressions for rules that score as `RuleSet` defines. With `ordered`, the first satisfied rule wins."""

    def __init__(self, rules: Sequence[Rule], features: Features, *, approximate: bool, ordered: bool) -> None:
        self.features, self.approximate, self.ordered = features, approximate, ordered
        self.rules = [rule for rule in rules if not isinstance(rule, DefaultRule)]
        self.default = next((rule for rule in rules if isinstance(rule, DefaultRule)), None)
        self.satisfied = [
            ConditionalScore(All(self._tests(rule)), rule.label, SATISFIED + rule.accuracy) for rule in self.rules
        ]

    def label(self) -> Expression:
        """Return a decision list: the rules from the best score down, and the most frequent class last."""
        candidates = self.satisfied if self.ordered else self._best_first(self.satisfied)
        if self.default is None:
            candidates = candidates + self._best_first(self._near())
        otherwise = self.features.classes[0] if self.default is None else self.default.label
        return Conditional([(each.condition, each.label) for each in candidates], otherwise)

    def scores(self) -> list[Expression]:
        """Return the score of each class."""
        candidates = list(self.satisfied)
        if self.default is not None:
            none_satisfied = Not(AnyOf([each.condition for each in self.satisfied]))
            candidates.append(ConditionalScore(none_satisfied, self.default.label, SATISFIED + self.default.accuracy))
        candidates += self._near()
        counts, winner = self.features.class_counts, Shared(self.label())
        scores: list[Expression] = []
        for label, frequency in zip(self.features.classes, (counts / counts.sum()).tolist(), strict=True):
            score = Conditional([(each.condition, each.score) for each in candidates if each.label == label], frequency)
            scores.append(
                Sum([score, Conditional([(Compare(winner, "=", label), 1.0)], 0.0)]) if self.ordered else score
            )
        return scores

    def _near(self) -> list[ConditionalScore]:
        candidates = []
        for rule in self.rules if self.approximate else ():
            failures = Sum([Conditional([(test, 0.0)], 1.0) for test in self._tests(rule)])
            candidates.append(ConditionalScore(Compare(failures, "<=", 1.0), rule.label, NEAR + rule.accuracy))
        return candidates

    def _tests(self, rule: Rule) -> list[Predicate]:
        return [as_tested(literal, self.features) for literal in rule.literals]

    def _best_first(self, candidates: Iterable[ConditionalScore]) -> list[ConditionalScore]:
        """Sort as a classifier ranks: by score in single precision, and then by the order of the classes."""
        places = {label: place for place, label in enumerate(self.features.classes)}
        return sorted(candidates, key=lambda each: (-np.float32(each.score), places[each.label]))
