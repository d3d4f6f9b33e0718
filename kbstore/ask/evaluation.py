"""Measuring an interface on sentences whose right command and slot values are known. No command is run."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from ..learners.columns.names import spellings
from ..learners.columns.schema import Schema
from ..learners.support.errors import InputError, KBError, listing, suggest
from ..learners.support.json_values import to_json
from ..learners.tables.table import Table
from ..learners.tables.values import loosely
from .interface_file import Command
from .interpreter import Interpreter
from .results import Asked, json_value

Verdict = Literal["right", "offered", "declined", "unclear", "wrong query", "wrong write"]
VERDICTS: tuple[Verdict, ...] = ("right", "offered", "declined", "unclear", "wrong query", "wrong write")
_NO_COMMAND_LABELS = ("", "none")
"""The labels with which a test file can say that nothing should run, whatever the model's classes."""
_GOOD_VERDICTS = ("right", "offered", "declined")


@dataclass(frozen=True)
class ScoredSentence:
    """One test sentence and its verdict.

    `right`: the right command with the right values. `offered`: the right name was among the candidates. `declined`:
    nothing should run, and nothing would. `unclear`: something should run, and nothing would. `wrong query` and `wrong
    write`: another command would run, or the right one with other values.
    """

    row: int
    """Counted from 1."""
    text: str
    expected: str
    verdict: Verdict
    command: str | None
    parameters: dict[str, Any]
    problems: list[str]


@dataclass(frozen=True)
class CommandEvaluation:
    """What `Model.evaluate_commands` returns."""

    model: str
    source: str
    sentences: list[ScoredSentence]

    @property
    def counts(self) -> dict[str, int]:
        """How many sentences have each verdict."""
        counts = Counter(each.verdict for each in self.sentences)
        return {verdict: counts[verdict] for verdict in VERDICTS}

    @property
    def accuracy(self) -> float:
        """The share of sentences that are right, offered or declined."""
        return 1 - len(self.failures) / len(self.sentences)

    @property
    def failures(self) -> list[ScoredSentence]:
        """The other sentences, the most harmful first."""
        failed = [each for each in self.sentences if each.verdict not in _GOOD_VERDICTS]
        return sorted(failed, key=lambda each: -VERDICTS.index(each.verdict))

    def require(self, *, min_accuracy: float | None = None) -> None:
        """Raise `KBError` if the accuracy is below `min_accuracy`."""
        if min_accuracy is not None and round(self.accuracy, 12) < min_accuracy:
            raise KBError(f"The accuracy of {self.model} is {self.accuracy:.6g}, below the {min_accuracy:g} required.")

    def as_dict(self, limit: int | None = None) -> dict[str, Any]:
        """As JSON values, with at most `limit` failures."""
        return {
            "model": self.model,
            "source": self.source,
            "rows": len(self.sentences),
            "accuracy": self.accuracy,
            "counts": self.counts,
            "failures": to_json(self.failures[:limit]),
        }


def score(interpreter: Interpreter, schema: Schema, table: Table) -> CommandEvaluation:
    """Score each row of a table with sentences, their class, and perhaps a column `slots`."""
    if not (label_columns := schema.label_in(table)):
        raise InputError(f"{table.source} has no label column {schema.label!r}. It has {listing(table.columns)}.")
    if not table.rows:
        raise InputError(f"{table.source} has no rows.")
    slots = next((table.columns[name].tolist() for name in spellings("slots", table.columns)), [""] * table.rows)
    texts = schema.align(table).columns[schema.named("text")[0]].tolist()
    classes, scored = {*interpreter.classes, *_NO_COMMAND_LABELS}, []
    for row, (text, label) in enumerate(zip(texts, table.columns[label_columns[0]].tolist(), strict=True)):
        if label not in classes:
            raise InputError(f"{table.where(row)}: the model has no class {label!r}.{suggest(label, sorted(classes))}")
        command = interpreter.interface.commands.get(label)
        expected = _expected_values(slots[row], command, table.where(row)) if command else None
        asked = interpreter.interpret(text, {})
        verdict = _verdict(asked, label, expected)
        if verdict == "unclear" and expected is not None and asked.candidates:
            choose = {each.slot: expected.get(each.slot, each.value) for each in asked.candidates}
            if _verdict(interpreter.interpret(text, choose), label, expected) == "right":
                verdict = "offered"
        parameters = {name: json_value(value) for name, value in asked.parameters.items()}
        scored.append(ScoredSentence(row + 1, text, label, verdict, asked.command, parameters, asked.problems))
    return CommandEvaluation(interpreter.model, table.source, scored)


def _expected_values(cell: str, command: Command, where: str) -> dict[str, list[str]]:
    """Parse a cell of the column `slots`, such as `room=Lake Cabin|Tower Suite; first=2027-03-01`."""
    expected = {}
    for item in filter(str.strip, cell.split(";")):
        name, equals, values = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"{where}: the column 'slots' takes NAME=VALUE; NAME=VALUE, not {item.strip()!r}.")
        if name not in command.statement.slots:
            raise InputError(
                f"{where}: the command has no slot {name!r}.{suggest(name, sorted(command.statement.slots))}"
            )
        expected[name] = [value.strip() for value in values.split("|") if value.strip()]
    return expected


def _verdict(asked: Asked, label: str, expected: dict[str, list[str]] | None) -> Verdict:
    if asked.problems:
        return "declined" if expected is None else "unclear"
    is_right = expected is not None and asked.command == label
    if is_right and all(
        _comparable(asked.parameters[name]) == _comparable(each) for name, each in (expected or {}).items()
    ):
        return "right"
    return "wrong write" if asked.writes else "wrong query"


def _comparable(value: object) -> set[str]:
    return {
        loosely(str(json_value(each))) for each in (value if isinstance(value, list) else [value]) if each is not None
    }
