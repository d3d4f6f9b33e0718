"""The reason for an answer."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .conditions import Condition


class Alternative(NamedTuple):
    """Another value for one column of a case, which might alter its answer."""

    column: str
    relation: str
    """`>=` or `<` for a number that reaches `value` or falls below it, and `=` for a nominal value."""
    value: float | str
    cell: float | str
    """The nearest content of the cell that satisfies the relation."""
    distance: float
    """How large the change is: the share of a number's quantiles that it crosses, or 1 for a nominal value."""


@dataclass(frozen=True)
class Explanation:
    """Why a model answered as it did: a sentence and lines for a person, and the same `facts` as JSON values.

    It cites stored instances by id alone, since they may be other people's records.
    """

    summary: str
    lines: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    statements: list[Condition] = field(default_factory=list, repr=False)
    """Everything that the summary and the lines claim of the case."""
    quoting: "Explanation | None" = field(default=None, repr=False, compare=False)
    """The same explanation, but with the content of the instances that it cites, if the learner gave one."""
    alternatives: list[Alternative] | None = field(default=None, repr=False, compare=False)
    """If the learner proposes changes: those, the smallest first. kb suggests the first that alters the decision."""
    reasons: list[str] | None = field(default=None, repr=False, compare=False)
    """If the score is a sum: the parts that count towards the class, the largest first, in words for a letter."""

    @classmethod
    def citing(cls, explain: Callable[[bool], "Explanation"]) -> "Explanation":
        """Return `explain(False)`, which cites instances by id, with `explain(True)`, which quotes them, inside."""
        return replace(explain(False), quoting=explain(True))

    def __str__(self) -> str:
        return "\n".join([self.summary, *(f"  {line}" for line in self.lines)])

    def as_dict(self) -> dict[str, Any]:
        """Return it as JSON values."""
        return {"summary": self.summary, "lines": self.lines, **self.facts}
