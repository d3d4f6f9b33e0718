"""Filling a command's slots with the values of a sentence. An ambiguity is reported, and never guessed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import takewhile
from typing import Any

from ..learners.language.analysis import Analysis, Value
from ..learners.language.morphology import Token
from ..learners.language.periods import Period
from ..learners.support.errors import listing
from .interface_file import Command, Slot

_TYPE_DESCRIPTIONS = {
    "number": "number",
    "integer": "whole number",
    "date": "date",
    "period": "date or period",
    "string": "text in quotation marks",
    "identifier": "identifier",
}
_MAX_READINGS_SHOWN = 8


@dataclass
class FilledSlots:
    """The outcome of filling a command's slots. `taken` has the slot that each value went to."""

    parameters: dict[str, Any] = field(default_factory=dict)
    """The SQL's parameters. They still lack the names that are `unresolved`."""
    problems: list[str] = field(default_factory=list)
    taken: dict[Value, Slot] = field(default_factory=dict)
    unresolved: list[Value] = field(default_factory=list)
    """The names that went to a slot, but are fuzzy matches or stand for several entities."""
    missing: list[Slot] = field(default_factory=list)


def fill(command: Command, analysis: Analysis, relations: Mapping[Value, str], today: date) -> FilledSlots:
    """Fill a command's slots. `relations` has `before`, `after`, `since` or `until` for the times that follow one."""
    filler = _SlotFiller(command, analysis, relations, today)
    filler.spread_period()
    filler.match()
    filler.check_ranges()
    return filler.filled


class _SlotFiller:
    def __init__(self, command: Command, analysis: Analysis, relations: Mapping[Value, str], today: date) -> None:
        self._command, self._relations, self._today = command, relations, today
        self._open_slots, self._free_values = list(command.slots), list(analysis.unknown_values)
        self._readings = {value: self._readings_after_relation(value) for value in self._free_values}
        self._marked = {value: self._marked_slots(analysis, number) for number, value in enumerate(self._free_values)}
        self.filled = FilledSlots()

    def spread_period(self) -> None:
        """Fill a first and a last date from the sentence's only period. For a query, one day is a period too."""
        times = [
            value for value in self._free_values if "period" in self._readings[value] and "number" not in value.types
        ]
        times = times or [value for value in self._free_values if "period" in self._readings[value]]
        if (ends := self._command.date_range) is None or len(times) != 1:
            return
        [value] = times
        if "date" in self._readings[value] and (self._command.writes or self._marked[value]):
            return
        self._free_values.remove(value)
        self._open_slots = [slot for slot in self._open_slots if slot not in ends]
        self.filled.taken[value] = ends[0]
        if period := self._single_reading(ends[0], value, "period"):
            self.filled.parameters |= {ends[0].name: period.first, ends[1].name: period.last}

    def match(self) -> None:
        """Give each slot the only value of its type, or the only one beside its marker. Report the slots left over."""
        open_slots = self._open_slots
        while slot := next(filter(self._is_unambiguous, open_slots), None) or next(
            filter(self._can_fill_in_order, open_slots), None
        ):
            values = self._choices(slot) if slot.is_list else self._choices(slot)[:1]
            open_slots.remove(slot)
            for value in values:
                self._free_values.remove(value)
                self._bind(slot, value)
        for slot in open_slots:
            if choices := [value.surface for value in self._choices(slot)]:
                doubt = f"{choices[0]!r} could be for it or for another slot"
                if len(choices) > 1:
                    doubt = f"it could take any of {listing(choices)}"
                self.filled.problems.append(f"The slot {slot.name} is ambiguous: {doubt}.")
            elif slot.optional:
                self.filled.parameters |= dict.fromkeys(slot.parameters)
            else:
                wanted = f"{slot.type} that is in the database" if slot.is_entity else _TYPE_DESCRIPTIONS[slot.type]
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

    def _readings_after_relation(self, value: Value) -> dict[str, list[Any]]:
        """Adjust a period to its preposition: `before March` is before 1 March, and `since March` ends today."""
        readings: dict[str, list[Any]] = dict(value.readings)
        if (relation := self._relations.get(value)) and "period" in readings:
            periods = readings["period"]
            readings.setdefault("date", [p.first if relation in ("before", "since") else p.last for p in periods])
            if relation == "since":
                readings["period"] = [Period(period.first, self._today) for period in periods]
        return readings

    def _choices(self, slot: Slot) -> list[Value]:
        """The free values that could fill a slot. Those beside its marker come before those with no marker."""
        fitting = [value for value in self._free_values if slot.type in self._readings[value]]
        marked = [value for value in fitting if slot in self._marked[value]]
        unmarked = [value for value in fitting if not self._marked[value]]
        if slot.is_list and not any(other != slot and other.type == slot.type for other in self._open_slots):
            return fitting
        return marked or unmarked

    def _is_unambiguous(self, slot: Slot) -> bool:
        choices = self._choices(slot)
        is_contested = any(other != slot and self._choices(other) == choices for other in self._open_slots)
        return (len(choices) == 1 or (slot.is_list and len(choices) > 1)) and not is_contested

    def _can_fill_in_order(self, slot: Slot) -> bool:
        """Whether the slots that want the same values are as many as the values, and may take them in order."""
        choices = self._choices(slot)
        rivals = sum(self._choices(other) == choices for other in self._open_slots)
        return self._command.ordered and bool(choices) and len(choices) == rivals

    def _bind(self, slot: Slot, value: Value) -> None:
        filled = self.filled
        filled.taken[value] = slot
        if slot.is_entity and (value.span.is_fuzzy or len(value.readings[slot.type]) > 1):
            filled.unresolved.append(value)
        elif (reading := self._single_reading(slot, value, slot.type)) is not None:
            slot.put(reading, filled.parameters)

    def _single_reading(self, slot: Slot, value: Value, kind: str) -> Any:
        """The value's reading if it has exactly one. Otherwise record a problem and return None."""
        readings = self._readings[value][kind]
        if not readings:
            problem = f"The slot {slot.name} needs a date that exists, not {value.surface!r}."
        elif len(readings) > 1:
            alternatives = " or ".join(map(str, readings[:_MAX_READINGS_SHOWN]))
            problem = f"The slot {slot.name} is ambiguous: {value.surface!r} could be {alternatives}."
        elif self._command.writes and kind in ("date", "period") and self._may_mean_next_occurrence(value):
            problem = f"The slot {slot.name} is ambiguous: {value.surface!r} has passed. Write the date with its year."
        else:
            return readings[0]
        self.filled.problems.append(problem)
        return None

    def _may_mean_next_occurrence(self, value: Value) -> bool:
        """Whether a date without its year or week has passed, so that its next occurrence may be meant."""
        return value.span.is_assumed and self._readings[value]["period"][0].first < self._today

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
    start, position, end = [0, *(value.position for value in analysis.unknown_values), len(forms)][number : number + 3]
    before, after = forms[start:position], forms[position:end]
    if analysis.language != "ja":
        return before[::-1]
    return [*takewhile(_is_particle, after), *(token for token in reversed(before) if not _is_particle(token))]


def _is_particle(token: Token) -> bool:
    return token.category in ("particle", "suffix")
