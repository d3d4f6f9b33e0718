"""From a sentence to the result of a command."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..learners.answering.answers import Answer
from ..learners.answering.classifier import Classifier
from ..learners.support.errors import InputError, KBError, UsageError, listing
from .asked import Asked
from .slots import fill
from .specification import Specification, specification
from .writes import objections

if TYPE_CHECKING:
    from . import Lookups


def answer(classifier: Classifier, model: str, text: str, lookups: "Lookups", *, execute: bool) -> Asked:
    analyser = classifier.schema.analyser
    if analyser is None or analyser.interface is None:
        raise UsageError(f"{model} was trained without --interface, so it has no commands.")
    known = specification(analyser.interface)
    if not known.commands:
        raise UsageError(f"The interface of {model} has no commands. Add them to its file, and train again.")
    if not isinstance(text, str):
        raise InputError(f"A question must be a string, not a {type(text).__name__}.")
    application, names = lookups.application, lookups.names(analyser.interface)
    best = classifier.answer(classifier.encode_one(text, names), model)[0]
    asked = Asked("unclear", best, analyser.reader.analyse(text, names))
    if best.label is None:
        return replace(asked, problems=["No command fits this sentence."])
    if (command := known.commands.get(best.label)) is None:
        return replace(asked, problems=[f"The class {best.label} was taught, but the interface has no command for it."])

    parameters, problems, unused = fill(command, asked.analysis)
    if unused and command.writes and not problems:
        problems.append(f"The command has no slot for {listing(unused)}, so it may not do what was meant.")
    problems = _doubts(best, known) + problems
    if command.writes and not problems:
        problems = objections(classifier, best, asked.analysis, known)
    sql, writes = command.statement.sql, command.writes
    asked = replace(asked, problems=problems, sql=sql, writes=writes, parameters=parameters, unused=unused)
    if problems:
        return asked
    if writes and not execute:
        return replace(asked, status="needs-execute")
    try:
        fetched = application.run(command.statement, parameters, write=writes)
    except KBError as error:
        refused = not writes and ("read-only" in str(error) or "readonly" in str(error))
        advice = ". If it is meant to write, give it `writes: true` in the interface file." * refused
        raise type(error)(f"The command {best.label} failed. {error}{advice}") from None
    return replace(asked, status="ran", columns=fetched.columns, rows=fetched.rows, changed=fetched.changed)


def _doubts(best: Answer, known: Specification) -> list[str]:
    (label, confidence), *others = best.ranking
    if others and confidence - others[0].confidence < known.margin:
        return [
            f"The commands {label} ({confidence:.2f}) and {others[0].label} ({others[0].confidence:.2f}) are close."
        ]
    if confidence < known.confidence:
        return [f"The best command, {label}, has a confidence of only {confidence:.2f}."]
    return []
