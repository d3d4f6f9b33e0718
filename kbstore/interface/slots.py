"""Giving the values of a sentence to the slots of a command, without guessing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import takewhile
from typing import Any

from ..learners.language.analysis import Analysis, Value
from ..learners.language.morphology import Token
from ..learners.language.periods import Period
from ..learners.support.errors import listing
from .specification import Command, Slot

_WANTED = {
    "number": "number",
    "integer": "whole number",
    "date": "date",
    "period": "date or period",
    "string": "text in quotation marks",
    "identifier": "identifier",
}
_MOST_READINGS = 8


@dataclass
class Filled:
    parameters: dict[str, Any] = field(default_factory=dict)
    """For SQL. A list may still lack the names that are `unsettled`."""
    problems: list[str] = field(default_factory=list)
    taken: dict[Value, Slot] = field(default_factory=dict)
    unsettled: list[Value] = field(default_factory=list)
    """The names that went to a slot, but are near matches or stand for several entities."""
    missing: list[Slot] = field(default_factory=list)


def fill(command: Command, analysis: Analysis, relations: Mapping[Value, str], today: date) -> Filled:
    """Fill a command's slots. `relations` has `before`, `after`, `since` or `until` for the times that follow one."""
    filling = _Filling(command, analysis, relations, today)
    filling.spread_period()
    filling.match()
    filling.check_ranges()
    return filling.filled


class _Filling:
    def __init__(self, command: Command, analysis: Analysis, relations: Mapping[Value, str], today: date) -> None:
        self._command, self._relations, self._today = command, relations, today
        self._waiting, self._free = list(command.slots), list(analysis.unknown_values)
        self._readings = {value: self._related(value) for value in self._free}
        self._marked = {value: self._marked_slots(analysis, number) for number, value in enumerate(self._free)}
        self.filled = Filled()

    def spread_period(self) -> None:
        """Give a sentence's only period to a first and a last date. For a query, one day is a period too."""
        times = [value for value in self._free if "period" in self._readings[value] and "number" not in value.types]
        times = times or [value for value in self._free if "period" in self._readings[value]]
        if (ends := self._command.date_range) is None or len(times) != 1:
            return
        [value] = times
        if "date" in self._readings[value] and (self._command.writes or self._marked[value]):
            return
        self._free.remove(value)
        self._waiting = [slot for slot in self._waiting if slot not in ends]
        self.filled.taken[value] = ends[0]
        if period := self._only(ends[0], value, "period"):
            self.filled.parameters |= {ends[0].name: period.first, ends[1].name: period.last}

    def match(self) -> None:
        """A slot takes a value when it is the only one of its type, or the only one that a marker points out."""
        waiting = self._waiting
        while slot := next(filter(self._is_certain, waiting), None) or next(filter(self._is_next, waiting), None):
            values = self._choices(slot) if slot.is_list else self._choices(slot)[:1]
            waiting.remove(slot)
            for value in values:
                self._free.remove(value)
                self._bind(slot, value)
        for slot in waiting:
            if choices := [value.surface for value in self._choices(slot)]:
                doubt = f"{choices[0]!r} could be for it or for another slot"
                if len(choices) > 1:
                    doubt = f"it could take any of {listing(choices)}"
                self.filled.problems.append(f"The slot {slot.name} is ambiguous: {doubt}.")
            elif slot.optional:
                self.filled.parameters |= dict.fromkeys(slot.parameters)
            else:
                wanted = f"{slot.type} that is in the database" if slot.is_entity else _WANTED[slot.type]
                self.filled.problems.append(f"The slot {slot.name} is missing: the sentence gives it no {wanted}.")
                self.filled.missing.append(slot)

    def check_ranges(self) -> None:
        """Refuse a range that runs backwards, and a number of rows below 1."""
        command, values = self._command, self.filled.parameters
        ranges = {*command.statement.ranges, *(slot.parameters for slot in command.slots if slot.is_period)}
        if command.date_range and (command.ordered or not command.writes):
            ranges.add(tuple(slot.name for slot in command.date_range))
        for low, high in ([values.get(name) for name in ends] for ends in sorted(ranges)):
            if low is None or high is None or isinstance(low, str) or isinstance(high, str):
                continue
            if isinstance(low, date) == isinstance(high, date) and low > high:
                self.filled.problems.append(f"The range from {low} to {high} runs backwards.")
        for name in sorted(command.statement.row_counts):
            if not isinstance(count := values.get(name), str | None) and count < 1:
                self.filled.problems.append(f"The slot {name} is a number of rows, so it cannot be {count}.")

    def _related(self, value: Value) -> dict[str, list[Any]]:
        """`before March` is before its first day, and `since March` lasts until today."""
        readings: dict[str, list[Any]] = dict(value.readings)
        if (relation := self._relations.get(value)) and "period" in readings:
            periods = readings["period"]
            readings.setdefault("date", [p.first if relation in ("before", "since") else p.last for p in periods])
            if relation == "since":
                readings["period"] = [Period(period.first, self._today) for period in periods]
        return readings

    def _choices(self, slot: Slot) -> list[Value]:
        fitting = [value for value in self._free if slot.type in self._readings[value]]
        marked = [value for value in fitting if slot in self._marked[value]]
        unmarked = [value for value in fitting if not self._marked[value]]
        if slot.is_list and not any(other != slot and other.type == slot.type for other in self._waiting):
            return fitting
        return marked or unmarked

    def _is_certain(self, slot: Slot) -> bool:
        own = self._choices(slot)
        is_contested = any(other != slot and self._choices(other) == own for other in self._waiting)
        return (len(own) == 1 or (slot.is_list and len(own) > 1)) and not is_contested

    def _is_next(self, slot: Slot) -> bool:
        """Whether the slots that want the same values are as many as the values, and may take them in order."""
        own = self._choices(slot)
        rivals = sum(self._choices(other) == own for other in self._waiting)
        return self._command.ordered and bool(own) and len(own) == rivals

    def _bind(self, slot: Slot, value: Value) -> None:
        filled = self.filled
        filled.taken[value] = slot
        if slot.is_entity and (value.span.near or len(value.readings[slot.type]) > 1):
            filled.unsettled.append(value)
        elif (reading := self._only(slot, value, slot.type)) is not None:
            slot.put(reading, filled.parameters)

    def _only(self, slot: Slot, value: Value, kind: str) -> Any:
        """A value's one reading. Otherwise None, and a problem is noted."""
        readings = self._readings[value][kind]
        if not readings:
            problem = f"The slot {slot.name} needs a date that exists, not {value.surface!r}."
        elif len(readings) > 1:
            either = " or ".join(map(str, readings[:_MOST_READINGS]))
            problem = f"The slot {slot.name} is ambiguous: {value.surface!r} could be {either}."
        elif self._command.writes and kind in ("date", "period") and self._may_be_next_time(value):
            problem = f"The slot {slot.name} is ambiguous: {value.surface!r} has passed. Write the date with its year."
        else:
            return readings[0]
        self.filled.problems.append(problem)
        return None

    def _may_be_next_time(self, value: Value) -> bool:
        return value.span.assumed and self._readings[value]["period"][0].first < self._today

    def _marked_slots(self, analysis: Analysis, number: int) -> list[Slot]:
        """The slots of a fitting type whose marker stands nearest to a value."""
        readings = self._readings[analysis.unknown_values[number]]
        fitting = [slot for slot in self._command.slots if slot.markers and slot.type in readings]
        for token in _neighbours(analysis, number) if fitting else ():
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
