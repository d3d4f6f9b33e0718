"""The base of every rule."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..conditions import Condition
from ..contract import Part
from ..support.errors import counted
from ..support.stored import expect
from ..tables.table import Case
from .literals import StoredLiteral, as_tested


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
        dates = self.owner.features.dates if "_v_owner" in self.__dict__ else ()  # Only its model knows which they are.
        return [
            literal.spelled(self.owner.features).phrase if literal.column in dates else literal.phrase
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
