"""What a sentence needs, beyond known words, to change the database: the form of a request, and clear roles."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from ..learners.language.analysis import Value
from ..learners.language.grammar import FILLER, Sense
from ..learners.language.outline import REQUEST, STATEMENT, Surroundings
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
        self._label, self._examples, self._optional = label, examples, tables | optional
        owned = FILLER.union(*(meanings for example in examples for _, meanings in _owned(example)))
        verbs = FILLER.union(*(verb.senses[0] for example in examples if (verb := example.outline.mood.verb)))
        self._nouns = (things | owned) - verbs
        self._unowned, self._tables = things - owned, tables
        self._surroundings = [(each, _surroundings(each)) for each in examples if not each.filled.problems]

    def problems(self, binding: Binding) -> list[str]:
        """Why a sentence is not evidently a request for this write."""
        mood, label = self.mood(binding), self._label
        alike = (example for example in self._examples if self.mood(example) == mood)
        if mood != REQUEST and not any(self._repeats(binding, example) for example in alike):
            return [f"The sentence reads as a {mood}, and {label} would change the database. Word it as a request."]
        if other := min(self._other_things(binding), default=None):
            return [f"The sentence is about the {other} of something, and no example of {label} is."]
        misplaced = [value for value in binding.filled.taken if self._is_misplaced(value, binding)]
        if values := misplaced or self._maybe_swapped(binding):
            return [f"No example of {label} shows what {listing(value.surface for value in values)} would be for."]
        return []

    def _other_things(self, binding: Binding) -> Iterator[str]:
        """`Delete Ann's employees` is not about the employee Ann. `Cancel Ann's order 7` is about the order."""
        taken = binding.filled.taken
        own = self._tables.union(slot.type for slot in taken.values())
        for value, meanings in _owned(binding):
            kind = taken[value].type if value in taken else None
            yield from (meaning for meaning in meanings & self._unowned if meaning == kind or meaning not in own)

    def _is_misplaced(self, value: Value, binding: Binding) -> bool:
        """`Ship 20 orders` is not `ship order 20`, and `delete everyone up to Ann` is not `delete Ann`."""
        slot, around = binding.filled.taken[value], binding.outline.surroundings(value)
        usual = self._usual(slot)
        identified = usual.before & self._tables & self._nouns
        if "number" in value.readings and identified and (around.after - usual.after) & (identified | {"piece"}):
            return True
        if slot.is_number or slot.is_time or slot.markers:
            return False
        if "from" in around.cases and "to" in usual.cases and "of" not in around.cases & usual.cases:
            # `Buy it from Ann` does not teach `change the supplier from Ann`.
            sources = (each for each, its in self._surroundings if slot in its and "from" in its[slot].cases)
            return not any(self._repeats(binding, example) for example in sources)
        return around.cases <= _TELLING_CASES - usual.cases

    def _maybe_swapped(self, binding: Binding) -> list[Value]:
        """The values that only their order tells apart, unless they have the cases and the units of an example."""
        values, around = interchangeable(binding.filled.taken), _surroundings(binding)
        slots = [binding.filled.taken[value] for value in values]
        if all(slot.markers for slot in slots):
            return []
        units = {slot: self._usual(slot).beside for slot in slots if slot.is_number}
        if any((around[slot].beside - units[slot]) & units[other] for slot in units for other in units):
            return values
        for _, example in self._surroundings:
            if all(slot in example and around[slot].cases & example[slot].cases for slot in slots):
                return []
        return values

    def _usual(self, slot: Slot) -> Surroundings:
        """Whatever any example has around a slot's value."""
        return reduce(or_, (example[slot] for _, example in self._surroundings if slot in example), Surroundings())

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


def _surroundings(binding: Binding) -> dict[Slot, Surroundings]:
    return {slot: binding.outline.surroundings(value) for value, slot in binding.filled.taken.items()}
