"""What a sentence needs, beyond known words, to change the database: the form of a request, and clear roles."""

from collections.abc import Callable, Iterator, Sequence

from ..learners.language.analysis import Value
from ..learners.language.grammar import FILLER, Sense
from ..learners.language.outline import REQUEST, STATEMENT, Outline
from ..learners.support.errors import listing
from .binding import Binding
from .relations import interchangeable
from .specification import Slot

_TELLING_CASES = frozenset({"from", "until"})
"""A name or a text in one of these is the start or the end of something, and seldom the thing itself."""


class WriteForms:
    """The forms that the `examples` of the write `label` have.

    `things` are what the database has, and `tables` those that the command names. A statement may leave out the
    `optional` meanings of an example.
    """

    def __init__(self, label: str, examples: Sequence[Binding], things: Sense, tables: Sense, optional: Sense) -> None:
        self._label, self._examples, self._optional = label, examples, things | optional
        owned = FILLER.union(*(meanings for example in examples for _, meanings in _owned(example)))
        verbs = (verb.senses[0] for example in examples if (verb := example.outline.mood.verb))
        self._nouns = (things | owned).difference(*verbs)
        self._unowned, self._tables = things - owned, tables
        self._cases = [_by_slot(example, Outline.cases) for example in examples if not example.filled.problems]
        self._before = [_by_slot(example, Outline.before) for example in examples]
        self._after = [_by_slot(example, Outline.after) for example in examples]
        self._beside = [_by_slot(example, Outline.beside) for example in examples]

    def problems(self, binding: Binding) -> list[str]:
        """Why a sentence is not evidently a request for this write."""
        mood, label = self.mood(binding), self._label
        alike = (example for example in self._examples if self.mood(example) == mood)
        if mood != REQUEST and not any(self._repeats(binding, example) for example in alike):
            return [f"The sentence reads as a {mood}, and {label} would change the database. Word it as a request."]
        if other := min(self._other_things(binding), default=None):
            return [f"The sentence is about the {other} of something, and no example of {label} is."]
        if values := self._in_strange_cases(binding) or self._counts(binding) or self._maybe_swapped(binding):
            return [f"No example of {label} shows what {listing(value.surface for value in values)} would be for."]
        return []

    def _other_things(self, binding: Binding) -> Iterator[str]:
        """`Delete Ann's employees` is not about the employee Ann. `Cancel Ann's order 7` is about the order."""
        taken = binding.filled.taken
        own = self._tables.union(slot.type for slot in taken.values())
        for value, meanings in _owned(binding):
            kind = taken[value].type if value in taken else None
            yield from (meaning for meaning in meanings & self._unowned if meaning == kind or meaning not in own)

    def _in_strange_cases(self, binding: Binding) -> list[Value]:
        """The values that are `from` or `until` in the sentence, and in no example."""
        return [
            value
            for value, slot in binding.filled.taken.items()
            if not (slot.is_number or slot.is_time or slot.markers)
            and (cases := binding.outline.cases(value)) <= _TELLING_CASES
            and cases.isdisjoint(_together(self._cases, slot))
        ]

    def _counts(self, binding: Binding) -> list[Value]:
        """The numbers that count what they identify in the examples: `ship 20 orders` is not `ship order 20`."""
        found = []
        for value, slot in binding.filled.taken.items():
            identified = _together(self._before, slot) & self._tables
            counted = binding.outline.after(value) - _together(self._after, slot)
            if "number" in value.readings and identified and counted & (identified | {"piece"}):
                found.append(value)
        return found

    def _maybe_swapped(self, binding: Binding) -> list[Value]:
        """The values that only their order tells apart, unless they have the cases and the units of an example."""
        values = interchangeable(binding.filled.taken)
        slots = [binding.filled.taken[value] for value in values]
        if all(slot.markers for slot in slots):
            return []
        beside, cases = _by_slot(binding, Outline.beside), _by_slot(binding, Outline.cases)
        units = {slot: _together(self._beside, slot) for slot in slots if slot.is_number}
        if any((beside[slot] - units[slot]) & units[other] for slot in units for other in units):
            return values
        is_known = any(all(cases[slot] & example.get(slot, FILLER) for slot in slots) for example in self._cases)
        return [] if is_known else values

    def mood(self, binding: Binding) -> str:
        """`Order 7 ships` only looks like a request."""
        mood = binding.outline.mood
        if mood.verb and mood.verb.senses[0] <= self._nouns:
            return STATEMENT
        return mood.name

    def _repeats(self, binding: Binding, example: Binding) -> bool:
        """Whether a sentence says all that an example says: `it costs 5` is less than `it now costs 5`."""
        said = self._optional.union(*(sense for term in binding.terms for sense in term.senses))
        return all(
            any(all(meaning in said or ":" in meaning for meaning in sense) for sense in term.senses)
            for term in example.terms
        )


def _owned(binding: Binding) -> list[tuple[Value, Sense]]:
    """The names of a sentence, with what they have: `price` in `the price of Steel Bolt`."""
    return [(role.value, role.word.senses[0]) for role in binding.outline.roles() if role.name == "owner"]


def _by_slot(binding: Binding, read: Callable[[Outline, Value], Sense]) -> dict[Slot, Sense]:
    return {slot: read(binding.outline, value) for value, slot in binding.filled.taken.items()}


def _together(examples: Sequence[dict[Slot, Sense]], slot: Slot) -> Sense:
    return FILLER.union(*(example.get(slot, FILLER) for example in examples))
