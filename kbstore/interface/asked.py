"""What came of a sentence that was put to `ask`."""

import math
from dataclasses import dataclass, field
from datetime import date, time
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal

from ..learners.answering.answers import Answer, Ranked

if TYPE_CHECKING:
    from ..learners.language.sentences import Analysis

Status = Literal["ran", "needs-execute", "unclear"]


@dataclass(frozen=True)
class Asked:
    """`status` is `ran`, `needs-execute` for a command that writes, or `unclear`, and then `problems` says why."""

    status: Status
    answer: Answer
    analysis: "Analysis"
    """The language, the deep form list and the unknown value list."""
    problems: list[str] = field(default_factory=list)
    sql: str | None = None
    writes: bool = False
    parameters: dict[str, Any] = field(default_factory=dict)
    """The value of each slot that could be filled."""
    unused: list[str] = field(default_factory=list)
    """The sentence's values that no slot took."""
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    changed: int | None = None
    """How many rows a command changed, where the database says."""

    @property
    def ran(self) -> bool:
        return self.status == "ran"

    @property
    def command(self) -> str | None:
        """The best command, or None where the model abstains."""
        return self.answer.label

    @property
    def suggestions(self) -> list[Ranked]:
        """The other commands, best first. They never run."""
        return [each for each in self.answer.ranking if each.label != self.command]

    def as_dict(self, top: int | None = None, *, explain: bool = False) -> dict[str, Any]:
        """As JSON values. Dates are ISO text."""
        facts = self.answer.as_dict(top) | {
            "status": self.status,
            "ran": self.ran,
            "problems": self.problems,
            "language": self.analysis.language,
            "sql": self.sql,
            "writes": self.writes,
            "parameters": {name: portable(value) for name, value in self.parameters.items()},
            "unused": self.unused,
            "columns": self.columns,
            "rows": [list(map(portable, row)) for row in self.rows],
            "changed": self.changed,
        }
        return facts | self.analysis.as_dict() | {"explanation": self.answer.explain().as_dict()} if explain else facts


def portable(value: Any) -> Any:
    """A database value as a JSON value. A decimal that a float would round becomes text."""
    if value is None or isinstance(value, str | int | dict) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Decimal) and value.is_finite() and Decimal(repr(float(value))) == value:
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list):
        return list(map(portable, value))
    return value.hex() if isinstance(value, bytes | memoryview) else str(value)
