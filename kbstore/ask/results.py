"""The result of `Model.ask`."""

import math
from dataclasses import dataclass, field, replace
from datetime import date, time
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal

from ..learners.answering.answers import Answer, Ranked
from ..learners.support.json_values import to_json

if TYPE_CHECKING:
    from ..learners.language.analysis import Analysis

Status = Literal["ran", "needs-execute", "unclear"]
MAX_ROWS, TIMEOUT_SECONDS = 1000, 10.0


@dataclass(frozen=True)
class NameCandidate:
    """An entity that a name in the sentence may stand for. To choose it, ask with `choose={slot: value}`."""

    slot: str
    written: str
    """The name as the sentence has it."""
    name: str
    value: Any
    """The value that the SQL would be given."""
    other_names: tuple[str, ...] = ()

    def __str__(self) -> str:
        return repr(self.name) if self.name == self.value else f"{self.name!r} ({self.value})"


@dataclass(frozen=True)
class Nearest:
    """A command that may have been meant, and one of its example sentences."""

    command: str
    example: str


@dataclass(frozen=True)
class Asked:
    """`status` is `ran`, `needs-execute` for a command that writes, or `unclear`, and then `problems` says why."""

    status: Status
    answer: Answer
    analysis: "Analysis"
    """The sentence's language, deep forms and values."""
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
    truncated: bool = False
    """Whether the result had more rows than the limit."""
    not_understood: list[str] = field(default_factory=list)
    """The words and values that the command does not account for, as they were typed."""
    candidates: list[NameCandidate] = field(default_factory=list)
    """If only a name is in doubt, the entities that it may stand for, the likeliest first."""
    nearest: list[Nearest] = field(default_factory=list)
    """If the sentence is unclear for another reason, the top-ranked commands."""

    @property
    def message(self) -> str:
        """Why nothing can run, and what could be asked instead, for the person who asked. Otherwise it is empty."""
        lines = list(self.problems)
        if self.nearest:
            lines += ["The nearest commands:", *(f"  {each.command}: {each.example}" for each in self.nearest)]
        return "\n".join(lines)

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

    def as_dict(self, top: int | None = None, *, explain: bool = False, content: bool = False) -> dict[str, Any]:
        """As JSON values, with the `top` commands, and with `explain` the analysis and the reason too.

        The reason quotes stored examples only with `content`. Dates are ISO text.
        """
        facts = self.answer.as_dict(top) | {
            "status": self.status,
            "ran": self.ran,
            "problems": self.problems,
            "language": self.analysis.language,
            "sql": self.sql,
            "writes": self.writes,
            "parameters": {name: json_value(value) for name, value in self.parameters.items()},
            "unused": self.unused,
            "columns": self.columns,
            "rows": [list(map(json_value, row)) for row in self.rows],
            "changed": self.changed,
            "truncated": self.truncated,
            "message": self.message,
            "not_understood": self.not_understood,
            "candidates": [to_json(replace(each, value=json_value(each.value))) for each in self.candidates],
            "nearest": to_json(self.nearest),
        }
        if explain:
            facts |= self.analysis.as_dict() | {"explanation": self.answer.explain(content=content).as_dict()}
        return facts


def json_value(value: Any) -> Any:
    """A database value as a JSON value. A decimal that a float would round becomes text."""
    if value is None or isinstance(value, str | int | dict) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Decimal) and value.is_finite() and Decimal(repr(float(value))) == value:
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list):
        return list(map(json_value, value))
    return value.hex() if isinstance(value, bytes | memoryview) else str(value)
