"""The rules of `meaning_rules.yml`, such as that a sentence about euros is about a price."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from ..learners.language.grammar import Sense, union_of
from .interface_file import Command


@dataclass(frozen=True)
class MeaningRule:
    """Gives its `meanings` if all of its conditions hold."""

    meanings: Sequence[str]
    if_said: Sequence[str] = ()
    """At least one of these meanings must be present."""
    unless_said: Sequence[str] = ()
    """None of these meanings may be present."""
    if_command: str | None = None
    """The command must have this trait."""

    def applies(self, said: Sense, traits: Collection[str]) -> bool:
        if self.if_said and said.isdisjoint(self.if_said):
            return False
        return said.isdisjoint(self.unless_said) and (self.if_command is None or self.if_command in traits)


@dataclass(frozen=True)
class MeaningRules:
    """The file's entries. Its comments say what each is for."""

    units: Sense
    optional_units: Sense
    counting_units: Sense
    allowed: list[MeaningRule]
    implied: list[MeaningRule]


@cache
def meaning_rules() -> MeaningRules:
    data = yaml.load(Path(__file__).with_suffix(".yml").read_text(encoding="utf-8"), yaml.CBaseLoader)
    return MeaningRules(
        units=frozenset(data["units"]),
        optional_units=frozenset(data["optional_units"]),
        counting_units=frozenset(data["counting_units"]),
        allowed=[MeaningRule(**rule) for rule in data["allowed"]],
        implied=[MeaningRule(**rule) for rule in data["implied"]],
    )


def apply_rules(rules: Iterable[MeaningRule], said: Sense, traits: Collection[str]) -> Sense:
    """The meanings of all the rules that apply."""
    return union_of(rule.meanings for rule in rules if rule.applies(said, traits))


def traits_of(command: Command, examples_say: Sense) -> set[str]:
    """What `if_command` can test. The `implied` rules can also test `allows M`, for a meaning that `allowed` gives."""
    slots, statement = command.slots, command.statement
    has_period = command.date_range is not None or any(slot.is_period for slot in slots)
    tests = {
        "reads": not command.writes,
        "reads a period": not command.writes and has_period,
        "updates": statement.verb == "update",
        "counts": "count" in statement.aggregates,
        "sums": "sum" in statement.aggregates,
        "has an entity slot": any(slot.is_entity for slot in slots),
        "has a number slot": any(slot.is_number for slot in slots),
        "has an integer slot": any(slot.type == "integer" for slot in slots),
        "has a time slot": any(slot.is_time for slot in slots),
        "has a list slot": any(slot.is_list for slot in slots),
    }
    traits = {trait for trait, holds in tests.items() if holds}
    return traits | {f"allows {meaning}" for meaning in apply_rules(meaning_rules().allowed, examples_say, traits)}
