"""The interface file's entities and commands: parsing them, and checking them against the data and the database."""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from zoneinfo import available_timezones

from ..learners.columns.roles import Roles
from ..learners.language.interface_yaml import Entry, sections, settings
from ..learners.language.lexicon import concept_name
from ..learners.language.sentences import SentenceReader
from ..learners.support.derived import derived
from ..learners.support.errors import InputError, KBError, guess, listing, suggest
from ..learners.support.options import option
from ..learners.tables.table import Table
from .sql_templates import SqlTemplate, statement

if TYPE_CHECKING:
    from .application import Application

log = logging.getLogger("kbstore")
MIN_CONFIDENCE, MIN_MARGIN = 0.3, 0.2
_RESERVED = ("number", "integer", "date", "string", "identifier")
DATA_TYPES = (*_RESERVED, "period")
"""`period` is not reserved, since a stored interface may have an entity of that name. That hides the data type."""


@dataclass(frozen=True)
class Slot:
    """A parameter of a command, which a value of the sentence fills."""

    name: str
    type: str
    is_entity: bool
    markers: frozenset[str] = frozenset()
    """The concepts, such as `to`, that mark a value beside them as this slot's."""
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
        """Write a value into `parameters`. For a list, append it."""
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
    """Whether values of one type fill its slots in the order in which they are written."""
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
class InterfaceFile:
    """A parsed interface file."""

    entities: dict[str, SqlTemplate]
    commands: dict[str, Command]
    declined: frozenset[str]
    """The classes that are listed with no SQL, for sentences that no command is for."""
    confidence: float
    """The minimum confidence at which a command runs."""
    margin: float
    """The minimum lead of its confidence over the next command's."""
    sets_margin: bool
    """Whether the file sets the margin. If not, it applies only against commands that could run too."""
    time_zone: str | None


@lru_cache(16)
def parse_interface(interface: str) -> InterfaceFile:
    """Parse an interface file. Raises `InputError` for any mistake that shows without the data and the database."""
    parts, given = sections(interface), settings(interface)
    concepts = SentenceReader(interface, ()).lexicon.concepts
    entities = {name: _entity(name, entry) for name, entry in parts["entities"].mapping().items()}
    classes = parts["commands"].mapping()
    return InterfaceFile(
        entities=entities,
        commands={label: _command(entry, entities, concepts) for label, entry in classes.items() if not entry.is_empty},
        declined=frozenset(label for label, entry in classes.items() if entry.is_empty),
        confidence=given["confidence"].fraction() if "confidence" in given else MIN_CONFIDENCE,
        margin=given["margin"].fraction() if "margin" in given else MIN_MARGIN,
        sets_margin="margin" in given,
        time_zone=_time_zone(given["time_zone"]) if "time_zone" in given else None,
    )


def _time_zone(entry: Entry) -> str:
    name, zones = entry.text(), available_timezones()
    if name not in zones:
        entry.refuse(f"must be a time zone such as Europe/Berlin.{guess(name, zones)}")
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
    slots += _implicit_slots(sql.slots.difference(*(slot.parameters for slot in slots)), entities, entry)
    ordered = "ordered" in fields and fields["ordered"].boolean()
    for kind, count in Counter(slot.type for slot in slots if not slot.markers).items():
        if count > 1 and not ordered:
            entry.refuse(f"has {count} slots of the type {kind!r}. Give them a `marker`, or say `ordered: true`.")
    if ordered and len(declared) < len(slots):
        entry.refuse("is ordered, so `slots` must list every slot, in that order.")
    return Command(sql, slots, fields["writes"].boolean() if "writes" in fields else sql.writes, ordered, entry)


def _implicit_slots(parameters: frozenset[str], entities: Collection[str], entry: Entry) -> list[Slot]:
    """The slots that need no declaration, because they are named after their types."""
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
    optional, is_list = (key in fields and fields[key].boolean() for key in ("optional", "list"))
    slot = Slot(name, kind, kind in entities, markers=frozenset(markers), optional=optional, is_list=is_list)
    if is_list and (optional or slot.is_period):
        entry.refuse("is a list, so it cannot be optional or a period.")
    return slot


def check_classes(interface: str, table: Table, roles: Roles) -> None:
    """The data must have text. A class with no command is refused where it looks like a misspelt one."""
    from ..learners.columns.inference import infer

    parsed, schema = parse_interface(interface), infer(table, roles).schema
    if not schema.named("text"):
        raise InputError(
            f"An interface is for sentences, but {table.source} has no text column. Name one with {option('text')}."
        )
    classes = table.columns[schema.label].counts().keys() - table.no_label
    without_examples = sorted(parsed.commands.keys() - classes)
    without_command = sorted(classes - parsed.commands.keys() - parsed.declined) if parsed.commands else []
    for label in without_command:
        if hint := guess(label, without_examples, ask="Is it"):
            raise InputError(f"The interface file has no command for the class {label!r}.{hint}")
    if without_command:
        advice = "If that is meant, list it under `commands` with no SQL."
        log.warning(
            "The class %s has no command, so nothing runs for its sentences. %s", listing(without_command), advice
        )
    if without_examples:
        log.warning("%s has no sentence for the command %s. Teach some.", table.source, listing(without_examples))


def check_commands(interface: str, application: "Application") -> None:
    """The database must accept each command's SQL."""
    for command in parse_interface(interface).commands.values():
        nulls = {name: [None] if slot.is_list else None for slot in command.slots for name in slot.parameters}
        try:
            application.check(command.statement, nulls)
        except KBError as error:
            command.entry.refuse(f"cannot run. {error}")
