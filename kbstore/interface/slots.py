"""Giving the values of a sentence to the slots of a command, without guessing."""

from itertools import takewhile
from typing import NamedTuple

from ..learners.language.morphology import Token
from ..learners.language.sentences import Analysis, Value
from ..learners.support.errors import listing
from .specification import Command, Slot

_WANTED = {
    "number": "number in digits",
    "integer": "whole number in digits",
    "date": "date",
    "string": "text in quotation marks",
    "identifier": "identifier",
}


class Filled(NamedTuple):
    parameters: dict[str, object]
    problems: list[str]
    unused: list[str]


def fill(command: Command, analysis: Analysis) -> Filled:
    """A slot takes a value when it is the only one of its type, or the only one that a marker points out."""
    values = analysis.unknown_values
    marked = [_marked(command.slots, analysis, number) for number in range(len(values))]
    waiting, free = list(command.slots), list(range(len(values)))
    taken: dict[str, Value] = {}

    def choices(slot: Slot) -> list[int]:
        fitting = [number for number in free if slot.type in values[number].readings]
        return [number for number in fitting if slot in marked[number]] or [n for n in fitting if not marked[n]]

    def is_certain(slot: Slot) -> bool:
        own = choices(slot)
        return len(own) == 1 and not any(other != slot and choices(other) == own for other in waiting)

    def is_next_in_order(slot: Slot) -> bool:
        own = choices(slot)
        return command.ordered and bool(own) and len(own) == sum(choices(other) == own for other in waiting)

    while slot := next(filter(is_certain, waiting), None) or next(filter(is_next_in_order, waiting), None):
        number = choices(slot)[0]
        taken[slot.name] = values[number]
        waiting.remove(slot)
        free.remove(number)

    parameters, problems = {}, []
    for slot in command.slots:
        if slot in waiting:
            problems.append(_unfilled(slot, [values[number].surface for number in choices(slot)]))
        elif len(readings := (value := taken[slot.name]).readings[slot.type]) == 1:
            parameters[slot.name] = readings[0]
        elif readings:
            problems.append(f"The slot {slot.name} is ambiguous: {value.surface!r} could be {_either(readings)}.")
        else:
            problems.append(f"The slot {slot.name} needs a date that exists, with its year, not {value.surface!r}.")
    return Filled(parameters, problems, [values[number].surface for number in free])


def _marked(slots: list[Slot], analysis: Analysis, number: int) -> list[Slot]:
    """The slots of a fitting type whose marker stands nearest to a value."""
    fitting = [slot for slot in slots if slot.type in analysis.unknown_values[number].readings]
    for token in _neighbours(analysis, number):
        if found := [slot for slot in fitting if not slot.markers.isdisjoint(token.deep.split())]:
            return found
    return []


def _neighbours(analysis: Analysis, number: int) -> list[Token]:
    """The words since the previous value, nearest first. In Japanese, a value's particles follow it, and come first."""
    forms = analysis.deep_forms
    start, place, end = [0, *(value.place for value in analysis.unknown_values), len(forms)][number : number + 3]
    before, after = forms[start:place], forms[place:end]
    if analysis.language != "ja":
        return before[::-1]
    return [*takewhile(_is_particle, after), *(token for token in reversed(before) if not _is_particle(token))]


def _is_particle(token: Token) -> bool:
    return token.category in ("particle", "suffix")


def _unfilled(slot: Slot, choices: list[str]) -> str:
    if not choices:
        wanted = _WANTED.get(slot.type, f"{slot.type} that is in the database")
        return f"The slot {slot.name} is missing: the sentence gives it no {wanted}."
    if len(choices) == 1:
        return f"The slot {slot.name} is ambiguous: {choices[0]!r} could be for it or for another slot."
    return f"The slot {slot.name} is ambiguous: it could take any of {listing(choices)}."


def _either(readings: list[object]) -> str:
    return " or ".join(map(str, readings[:8])) + " or others" * (len(readings) > 8)
