"""The persistent rule."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..contract import Part
from ..support.errors import counted
from ..tables.table import Case
from .literals import Literal, Plain


class Rule(Part):
    """A conjunction of literals and the class that it gives.

    It covers `covered` training instances, and `errors` of those are in another class.
    """

    reason = "It satisfies a rule for {}."

    def __init__(self, label: str, conditions: tuple[Plain, ...], covered: int, errors: int) -> None:
        self.label, self.conditions, self.covered, self.errors = label, conditions, covered, errors

    @property
    def literals(self) -> list[Literal]:
        return [Literal(*each) for each in self.conditions]

    @property
    def support(self) -> float:
        return self.covered

    @property
    def accuracy(self) -> float:
        """The Laplace accuracy: (covered − errors + 1) / (covered + 2)."""
        return (self.covered - self.errors + 1) / (self.covered + 2)

    def divergent(self, case: "Case | Part") -> list[Literal]:
        """The literals that a case does not satisfy, exactly as classification tests them."""
        failed: list[Literal] = self.owner.tests.failed(self.conditions, self.owner.encode(case))
        return failed

    def differ(self, case: "Case | Part") -> int:
        """How many literals diverge from a case: 0 where the rule is satisfied."""
        return len(self.divergent(case))

    def test(self, case: "Case | Part", *, approximate: bool = False) -> bool:
        """Whether a case satisfies the rule. The approximate test tolerates one divergent literal."""
        return self.differ(case) <= approximate

    def mentions(self) -> Iterator[tuple[str, str]]:
        return ((column, value) for column, _, value, _ in self.conditions)

    def signature(self) -> object:
        return self.label, frozenset(self.conditions)

    def as_dict(self) -> dict[str, Any]:
        facts = {"errors": self.errors, "accuracy": round(self.accuracy, 4), "if": self.premises}
        return super().as_dict() | facts

    @property
    def premises(self) -> list[str]:
        return list(map(str, self.literals))

    @property
    def record(self) -> str:
        return f"support {self.covered:,}, {counted(self.errors, 'error')}"

    @property
    def conclusion(self) -> str:
        return f"{self.label} ({self.record})"

    def __str__(self) -> str:
        return f"if {' and '.join(self.premises) or 'true'} then {self.conclusion}"

    def __repr__(self) -> str:
        return f"<Rule {self}>"


def conjunction(literals: Iterable[Plain]) -> str:
    return " and ".join(str(Literal(*each)) for each in literals) or "true"
