"""The interface file's entities and commands."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from zoneinfo import available_timezones

from ..learners.language.document import Entry, sections, settings
from ..learners.language.lexicon import concept_name
from ..learners.language.sentences import SentenceReader
from ..learners.support.derived import derived
from ..learners.support.errors import guess, listing, suggest
from .statements import SqlTemplate, statement

LEAST_CONFIDENCE, LEAST_MARGIN = 0.3, 0.2
_RESERVED = ("number", "integer", "date", "string", "identifier")
DATA_TYPES = (*_RESERVED, "period")
"""An entity type may be called `period`, as stored interfaces may have one. It then hides the data type."""


@dataclass(frozen=True)
class Slot:
    name: str
    type: str
    is_entity: bool
    markers: frozenset[str] = frozenset()
    """The concepts that point its value out, such as `to`."""
    optional: bool = False
    is_list: bool = False

    @property
    def is_number(self) -> bool:
        return self.type in ("number", "integer")

    @property
    def is_period(self) -> bool:
        return self.type == "period" and not self.is_entity

    @property
    def is_time(self) -> bool:
        return self.type == "date" or self.is_period

    @property
    def parameters(self) -> tuple[str, ...]:
        """Its names in the SQL."""
        return (f"{self.name}_start", f"{self.name}_end") if self.is_period else (self.name,)

    def put(self, reading: Any, parameters: dict[str, Any]) -> None:
        """Give it a value, or to a list one more."""
        if self.is_period:
            parameters.update(zip(self.parameters, (reading.first, reading.last), strict=True))
        elif self.is_list:
            parameters.setdefault(self.name, []).append(reading)
        else:
            parameters[self.name] = reading


@dataclass(frozen=True)
class Command:
    statement: SqlTemplate
    slots: list[Slot]
    writes: bool
    ordered: bool
    """Values of one type go to its slots in the order in which they are written."""
    entry: Entry

    @derived
    def date_range(self) -> tuple[Slot, Slot] | None:
        """Its two date slots, if they are a first and a last day, so that a period can fill them."""
        dates = [slot for slot in self.slots if slot.type == "date" and not slot.is_list]
        if len(dates) != 2 or any(slot.is_period for slot in self.slots):
            return None
        for first, last in (dates, dates[::-1]):
            if (first.name, last.name) in self.statement.ranges or not last.markers.isdisjoint({"to", "until", "and"}):
                return first, last
        return (dates[0], dates[1]) if self.ordered else None


@dataclass(frozen=True)
class Specification:
    entities: dict[str, SqlTemplate]
    commands: dict[str, Command]
    declined: frozenset[str]
    """The classes that are listed with no SQL, for sentences that no command is for."""
    confidence: float
    """The least confidence at which a command runs."""
    margin: float
    """Its least lead over the next."""
    sets_margin: bool
    """Otherwise the margin is kept only to the commands that could run too."""
    time_zone: str | None


@lru_cache(16)
def specification(interface: str) -> Specification:
    """Parse an interface file. Raises `InputError` for what is wrong whatever the data and the database."""
    parts, given = sections(interface), settings(interface)
    concepts = SentenceReader(interface, ()).lexicon.concepts
    entities = {name: _entity(name, entry) for name, entry in parts["entities"].mapping().items()}
    classes = parts["commands"].mapping()
    return Specification(
        entities,
        {label: _command(entry, entities, concepts) for label, entry in classes.items() if not entry.is_empty},
        frozenset(label for label, entry in classes.items() if entry.is_empty),
        given["confidence"].share() if "confidence" in given else LEAST_CONFIDENCE,
        given["margin"].share() if "margin" in given else LEAST_MARGIN,
        "margin" in given,
        _time_zone(given["time_zone"]) if "time_zone" in given else None,
    )


def _time_zone(entry: Entry) -> str:
    name, known = entry.text(), available_timezones()
    if name not in known:
        entry.refuse(f"must be a time zone such as Europe/Berlin.{guess(name, known)}")
    return name


def _entity(name: str, entry: Entry) -> SqlTemplate:
    if name in _RESERVED or not name.isidentifier():
        entry.refuse(f"needs another name: one word, and none of {listing(_RESERVED)}.")
    query = statement(entry)
    if query.writes or query.slots:
        entry.refuse("must be a query with no slots, such as: SELECT name FROM materials")
    return query


def _command(entry: Entry, entities: Collection[str], concepts: Collection[str]) -> Command:
    fields = entry.mapping(("sql", "slots", "writes", "ordered")) if entry.is_mapping else {"sql": entry}
    if "sql" not in fields:
        entry.refuse("has no `sql`.")
    sql = statement(fields["sql"])
    declared = fields["slots"].mapping() if "slots" in fields else {}
    slots = [_slot(name, each, entities, concepts) for name, each in declared.items()]
    for slot in slots:
        if not sql.slots.issuperset(slot.parameters):
            written = " and ".join(f":{name}" for name in slot.parameters)
            declared[slot.name].refuse(f"is not in the SQL, where it would be written {written}.")
    slots += _undeclared(sql.slots.difference(*(slot.parameters for slot in slots)), entities, entry)
    ordered = "ordered" in fields and fields["ordered"].flag()
    for kind, count in Counter(slot.type for slot in slots if not slot.markers).items():
        if count > 1 and not ordered:
            entry.refuse(f"has {count} slots of the type {kind!r}. Give them a `marker`, or say `ordered: true`.")
    if ordered and len(declared) < len(slots):
        entry.refuse("is ordered, so `slots` must list every slot, in that order.")
    return Command(sql, slots, fields["writes"].flag() if "writes" in fields else sql.writes, ordered, entry)


def _undeclared(parameters: frozenset[str], entities: Collection[str], entry: Entry) -> list[Slot]:
    """The slots that are named after their types."""
    types = dict.fromkeys([*DATA_TYPES, *entities])
    named = [Slot(kind, kind, kind in entities) for kind in sorted(types)]
    slots = [slot for slot in named if parameters.issuperset(slot.parameters)]
    if unknown := parameters.difference(*(slot.parameters for slot in slots)):
        name = min(unknown)
        entry.refuse(f"has the slot :{name}, but no type for it. Add `slots: {{{name}: TYPE}}`: {listing(types, 20)}.")
    return slots


def _slot(name: str, entry: Entry, entities: Collection[str], concepts: Collection[str]) -> Slot:
    fields = entry.mapping(("type", "marker", "optional", "list")) if entry.is_mapping else {"type": entry}
    if "type" not in fields:
        entry.refuse("has no `type`.")
    kind = fields["type"].text([*DATA_TYPES, *entities])
    markers = {concept_name(each.text()) for each in fields["marker"].items()} if "marker" in fields else set()
    if unknown := sorted(markers.difference(concepts)):
        hint = suggest(unknown[0], concepts)
        fields["marker"].refuse(f"names {unknown[0]!r}, which is no concept of the lexicon.{hint}")
    optional, is_list = (key in fields and fields[key].flag() for key in ("optional", "list"))
    slot = Slot(name, kind, kind in entities, frozenset(markers), optional, is_list)
    if is_list and (optional or slot.is_period):
        entry.refuse("is a list, so it cannot be optional or a period.")
    return slot
