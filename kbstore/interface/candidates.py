"""Names that need a person's word: offering the entities that they may stand for, and taking the choice."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from ..learners.language.analysis import Value
from ..learners.language.names import NameIndex
from ..learners.tables.values import fold, spell
from .asked import NameCandidate
from .slots import Filled
from .specification import Slot

MOST_CANDIDATES = 10


@dataclass(frozen=True)
class Settled:
    parameters: dict[str, Any]
    candidates: list[NameCandidate]
    problems: list[str]


def settle(filled: Filled, names: NameIndex | None, choose: Mapping[str, object]) -> Settled:
    """Complete the parameters with what was chosen. `choose` has a name or a value by slot, or a list of them."""
    settled = Settled(deepcopy(filled.parameters) if filled.unsettled else filled.parameters, [], [])
    for value in filled.unsettled:
        assert names is not None
        slot = filled.taken[value]
        offers = [_candidate(slot, value, key, names) for key in value.readings[slot.type]]
        if chosen := _chosen(offers, choose.get(slot.name, [])):
            slot.put(chosen.value, settled.parameters)
            continue
        settled.candidates.extend(offers[:MOST_CANDIDATES])
        either = " or ".join(map(str, offers[:MOST_CANDIDATES]))
        if len(offers) > MOST_CANDIDATES:
            either += " or others"
        if value.span.near:
            settled.problems.append(f"No {slot.type} is called {value.surface!r}. Did you mean {either}?")
        else:
            settled.problems.append(f"The slot {slot.name} is ambiguous: {value.surface!r} could be {either}.")
    for name in sorted(choose.keys() - {filled.taken[value].name for value in filled.unsettled}):
        settled.problems.append(f"There is nothing to choose for {name!r}.")
    return settled


def _candidate(slot: Slot, value: Value, key: Any, names: NameIndex) -> NameCandidate:
    known = list(dict.fromkeys(names.names_of(slot.type, key)))
    name, *others = [each for each in known if each != spell(key)] or known
    if isinstance(key, str) and key in known and not any(map(str.isdigit, key)):
        name, others = key, [each for each in known if each != key]  # The key is a name, and no code.
    return NameCandidate(slot.name, value.surface, name, key, tuple(others))


def _chosen(offers: list[NameCandidate], choices: object) -> NameCandidate | None:
    """The one offer that is chosen by its value, or else by a name."""
    wanted = {fold(spell(each)) for each in (choices if isinstance(choices, list | tuple | set) else [choices])}
    by_value = [offer for offer in offers if fold(spell(offer.value)) in wanted]
    found = by_value or [
        offer for offer in offers if wanted & {fold(each) for each in (offer.name, *offer.other_names)}
    ]
    return found[0] if len(found) == 1 else None
