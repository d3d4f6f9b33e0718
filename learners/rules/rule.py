"""A rule and its literals: how it is stored, tested and explained."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..conditions import Condition
from ..contract import Explanation, Part
from ..encoding.cases import Cases
from ..encoding.features import Features
from ..phrasing import (
    Remark,
    by_column,
    column_lines,
    explanation,
    median_remarks,
    opposite_word_tests,
    requirement,
)
from ..support.errors import counted
from ..support.stored import expect
from ..tables.table import Case

StoredLiteral = tuple[str, str, str, bool]
"""The column, relation, value and sign of a `Condition`. A store holds plain tuples only."""
_NEGATIVE = ("!=", "<", "is known", "lacks")


def stored_literal(test: Condition) -> StoredLiteral:
    """Return a test with one value in the form in which a rule stores it."""
    test = test.statement
    if test.relation in _NEGATIVE:
        return test.column, test.negated().relation, test.values[0], False
    return test.column, test.relation, test.values[0], True


def takes_median(literal: Condition) -> bool:
    """Return whether a learned literal compares a missing number as its column's median.

    A binary feature `x >= t` does. C4.5's `<=` and `>` do not, and a missing number fails both.
    """
    return literal.relation == ">="


def as_tested(literal: Condition, features: Features) -> Condition:
    """Return a learned literal with the outcome that classification gives it for a missing number."""
    return literal.with_median(features) if takes_median(literal) else literal


class Rule(Part):
    """A conjunction of literals and the class that it gives.

    It covers `covered` training instances, and `errors` of those are in another class. A subclass with other tests
    defines `divergent` and `premises`, and one with another outcome defines `conclusion`.
    """

    def __init__(self, label: str, conditions: tuple[StoredLiteral, ...], covered: int, errors: int) -> None:
        self.label, self.conditions, self.covered, self.errors = label, conditions, covered, errors

    @property
    def literals(self) -> list[Condition]:
        """Its tests."""
        return [Condition(*each) for each in self.conditions]

    @property
    def support(self) -> float:
        return self.covered

    @property
    def accuracy(self) -> float:
        """The Laplace accuracy: (covered − errors + 1) / (covered + 2)."""
        return (self.covered - self.errors + 1) / (self.covered + 2)

    def divergent(self, case: "Case | Part") -> list[Condition]:
        """Return the literals that a case does not satisfy, exactly as classification tests them.

        `case` is a text, a dict of columns or an instance. Raises `InputError` if it does not fit the model's columns.
        """
        encoded, features = self.owner.encode(case), self.owner.features
        return [literal for literal in self.literals if not as_tested(literal, features).test(encoded)[0]]

    def differ(self, case: "Case | Part") -> int:
        """Return how many literals diverge from a case: 0 where the rule is satisfied."""
        return len(self.divergent(case))

    def test(self, case: "Case | Part", *, approximate: bool = False) -> bool:
        """Return whether a case satisfies the rule. With `approximate`, one literal may diverge."""
        return self.differ(case) <= (1 if approximate else 0)

    def mentions(self) -> Iterator[tuple[str, str]]:
        return ((literal.column, value) for literal in self.literals for value in literal.values)

    def signature(self) -> object:
        return self.label, frozenset(self.conditions)

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"errors": self.errors, "accuracy": round(self.accuracy, 4), "if": self.premises}

    @property
    def premises(self) -> list[str]:
        """Its tests, as a person reads them."""
        times = self.owner.features.in_seconds if "_v_owner" in self.__dict__ else ()  # Only the model knows these.
        return [
            literal.spelled(self.owner.features).phrase if literal.column in times else literal.phrase
            for literal in self.literals
        ]

    @property
    def record(self) -> str:
        """How it did on the training instances: `support 7, 1 error`."""
        return f"support {self.covered:,}, {counted(self.errors, 'error')}"

    @property
    def conclusion(self) -> str:
        """What follows `then`."""
        return f"{self.label} ({self.record})"

    def __str__(self) -> str:
        return f"if {' and '.join(self.premises) or 'true'} then {self.conclusion}"

    def __repr__(self) -> str:
        return f"<Rule {self}>"


class DefaultRule(Rule):
    """The class of a case that satisfies no other rule. It covers the instances that they all leave."""

    @property
    def premises(self) -> list[str]:
        return ["no other rule is satisfied"]

    def __str__(self) -> str:
        return f"otherwise {self.conclusion}"


def expect_literals(literals: Iterable[object]) -> None:
    """For `validate`: raise `ValueError` unless these are stored literals."""
    for literal in literals:
        expect(type(literal) is tuple and tuple(map(type, literal)) == (str, str, str, bool), "well-formed literals")


def explain_rule(rule: Rule, case: Cases, satisfied: list[bool], winner: str) -> Explanation:
    """Explain how a case meets a rule, given which of its literals are `satisfied`.

    `winner` is the class that scored best, and need not be the rule's.
    """
    outcomes = list(zip(rule.literals, satisfied, strict=True))
    passed = [literal.statement for literal, holds in outcomes if holds]
    failed = [literal.statement for literal, holds in outcomes if not holds]
    remarks = median_remarks(case, [literal.statement for literal in rule.literals if takes_median(literal)])
    for column, own in by_column(failed).items():
        remarks.append(Remark(column, f", but the rule needs {requirement(case, own)}"))
    facts = {"rule": rule.as_dict(), "approximate": len(failed) == 1, "failed": None}
    if failed:
        facts["failed"] = " and ".join(test.spelled(case.features).phrase for test in failed)
    lines = column_lines(case, passed + opposite_word_tests(failed), remarks)
    return explanation(_summary(rule, len(failed), winner), lines, facts)


def _summary(rule: Rule, failures: int, winner: str) -> str:
    if isinstance(rule, DefaultRule):
        return f"No rule is satisfied, and {rule.label} is the default class."
    if not failures:
        outranked = "" if winner == rule.label else f", but a rule for {winner} goes first"
        return f"It satisfies a rule for {rule.conclusion}{outranked}."
    fail = "one test fails" if failures == 1 else f"{failures:,} tests fail"
    if winner == rule.label:
        return f"No rule is satisfied. The nearest is a rule for {rule.conclusion}, in which {fail}."
    return f"It satisfies no rule for {rule.label}. In the nearest ({rule.record}), {fail}."
