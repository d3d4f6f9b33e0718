"""The reason for an answer."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Relation = Literal["=", "!=", "in", "not in", "<", "<=", ">", ">=", "is missing", "is known", "has", "lacks"]


class Statement(NamedTuple):
    """Something that an explanation says of the case. The shared checks test each one against the case."""

    column: str
    relation: Relation
    value: str | float | tuple[str, ...] = ""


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

    def __str__(self) -> str:
        return "\n".join([self.summary, *(f"  {line}" for line in self.lines)])

    def as_dict(self) -> dict[str, Any]:
        """Return it as JSON values."""
        return {"summary": self.summary, "lines": self.lines, **self.facts}
