"""The reason for an answer."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

Relation = Literal["=", "!=", "in", "not in", "<", "<=", ">", ">=", "is missing", "is known", "has", "lacks"]
COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPPOSITES: dict[Relation, Relation] = {
    "=": "!=",
    "in": "not in",
    "<": ">=",
    "<=": ">",
    "is missing": "is known",
    "has": "lacks",
}
_OPPOSITES |= {negative: positive for positive, negative in _OPPOSITES.items()}


class Statement(NamedTuple):
    """A test of one column of a case. The shared checks evaluate those that an explanation makes.

    `value` is a float for a numeric column, a tuple for `in` and `not in`, and otherwise a nominal value or a word.
    """

    column: str
    relation: Relation
    value: str | float | tuple[str, ...] = ""

    @property
    def threshold(self) -> float:
        """The value of a test of a numeric column."""
        if isinstance(self.value, tuple):
            raise TypeError(f"{self.relation!r} has no threshold")
        return float(self.value)

    @property
    def values(self) -> tuple[str, ...]:
        """The value or values of a test of a nominal column."""
        return self.value if isinstance(self.value, tuple) else (str(self.value),)

    def negated(self) -> "Statement":
        """Return the opposite test. A missing number fails both a comparison and its opposite."""
        return self._replace(relation=_OPPOSITES[self.relation])


@dataclass(frozen=True)
class Explanation:
    """Why a model answered as it did: a sentence and lines for a person, and the same `facts` as JSON values.

    It cites stored instances by id alone, since they may be other people's records.
    """

    summary: str
    lines: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list, repr=False)
    """Everything that the summary and the lines claim of the case."""
    quoting: "Explanation | None" = field(default=None, repr=False, compare=False)
    """From a learner: the same reason, with the content of the instances that it cites."""

    @classmethod
    def citing(cls, explain: Callable[[bool], "Explanation"]) -> "Explanation":
        """Return `explain(False)`, which cites instances by id, with `explain(True)`, which quotes them, inside."""
        return replace(explain(False), quoting=explain(True))

    def __str__(self) -> str:
        return "\n".join([self.summary, *(f"  {line}" for line in self.lines)])

    def as_dict(self) -> dict[str, Any]:
        """Return it as JSON values."""
        return {"summary": self.summary, "lines": self.lines, **self.facts}
