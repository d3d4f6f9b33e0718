"""The interface file's entities and commands."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ..learners.language.document import Entry, sections
from ..learners.language.lexicon import concept_name
from ..learners.language.literals import DATA_TYPES
from ..learners.language.sentences import Reader, settings
from ..learners.support.errors import listing, suggest
from .statements import Statement, statement

LEAST_CONFIDENCE, LEAST_MARGIN = 0.3, 0.2


class Slot(NamedTuple):
    name: str
    type: str
    markers: frozenset[str]
    """The concepts that point its value out, such as `to`."""


@dataclass(frozen=True)
class Command:
    statement: Statement
    slots: list[Slot]
    writes: bool
    ordered: bool
    """Values of one type go to its slots in the order in which they are written."""
    entry: Entry


@dataclass(frozen=True)
class Specification:
    entities: dict[str, Statement]
    commands: dict[str, Command]
    confidence: float
    """The least confidence at which a command runs."""
    margin: float
    """Its least lead over the next."""


@lru_cache(16)
def specification(interface: str) -> Specification:
    """Parse an interface file, and refuse whatever can be seen to be wrong without the data and the database."""
    parts, given = sections(interface), settings(interface)
    concepts = Reader(interface, ()).lexicon.concepts
    entities = {name: _entity(name, entry) for name, entry in parts["entities"].mapping().items()}
    types = [*DATA_TYPES, *entities]
    return Specification(
        entities,
        {label: _command(entry, types, concepts) for label, entry in parts["commands"].mapping().items()},
        given["confidence"].share() if "confidence" in given else LEAST_CONFIDENCE,
        given["margin"].share() if "margin" in given else LEAST_MARGIN,
    )


def _entity(name: str, entry: Entry) -> Statement:
    if name in DATA_TYPES or not name.isidentifier():
        entry.refuse(f"needs another name: one word, and none of {listing(DATA_TYPES)}.")
    query = statement(entry)
    if query.writes or query.slots:
        entry.refuse("must be a query with no slots, such as: SELECT name FROM materials")
    return query


def _command(entry: Entry, types: Collection[str], concepts: Collection[str]) -> Command:
    fields = entry.mapping(("sql", "slots", "writes", "ordered")) if entry.is_mapping else {"sql": entry}
    if "sql" not in fields:
        entry.refuse("has no `sql`.")
    sql = statement(fields["sql"])
    declared = fields["slots"].mapping() if "slots" in fields else {}
    for name in sorted(declared.keys() - sql.slots):
        declared[name].refuse(f"is not in the SQL, where it would be written :{name}.")
    slots = [_slot(name, each, types, concepts) for name, each in declared.items()]
    for name in sorted(sql.slots - declared.keys()):
        if name not in types:
            entry.refuse(
                f"has the slot :{name}, but no type for it. Add `slots: {{{name}: TYPE}}`: {listing(types, 20)}."
            )
        slots.append(Slot(name, name, frozenset()))
    ordered = "ordered" in fields and fields["ordered"].flag()
    for kind, count in Counter(slot.type for slot in slots if not slot.markers).items():
        if count > 1 and not ordered:
            entry.refuse(f"has {count} slots of the type {kind!r}. Give them a `marker`, or say `ordered: true`.")
    if ordered and len(declared) < len(slots):
        entry.refuse("is ordered, so `slots` must list every slot, in that order.")
    return Command(sql, slots, fields["writes"].flag() if "writes" in fields else sql.writes, ordered, entry)


def _slot(name: str, entry: Entry, types: Collection[str], concepts: Collection[str]) -> Slot:
    fields = entry.mapping(("type", "marker")) if entry.is_mapping else {"type": entry}
    if "type" not in fields:
        entry.refuse("has no `type`.")
    markers = {concept_name(each.text()) for each in fields["marker"].items()} if "marker" in fields else set()
    for marker in sorted(markers.difference(concepts)):
        fields["marker"].refuse(f"names {marker!r}, which is no concept of the lexicon.{suggest(marker, concepts)}")
    return Slot(name, fields["type"].text(types), frozenset(markers))
