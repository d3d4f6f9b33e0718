"""Extra checks before a sentence may change the database: it must be a request, and its values' roles must be clear."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from ..learners.language.analysis import Value
from ..learners.language.grammar import Sense, union_of
from ..learners.support.errors import listing
from .binding import Binding
from .interface_file import Slot
from .meaning_rules import meaning_rules
from .outline import REQUEST, STATEMENT, Surroundings
from .relations import interchangeable

_RANGE_CASES = frozenset({"from", "until"})
"""A name or a text in one of these cases is the start or the end of a range, and seldom what is to be changed."""


class WriteChecks:
    """Compares a sentence's form with those of the `examples` of the write command `label`.

    `entities` are the meanings of the database's entity types and tables, and `tables` those of the tables in the
    command's SQL. A sentence that is not a request must repeat an example, but may leave out its `optional` meanings.
    """

    def __init__(
        self, label: str, examples: Sequence[Binding], entities: Sense, tables: Sense, optional: Sense
    ) -> None:
        self._label, self._examples, self._optional = label, examples, tables | optional
        possessed = union_of(meanings for example in examples for _, meanings in _possessions(example))
        verbs = union_of(verb.senses[0] for example in examples if (verb := example.outline.mood.verb))
        self._nouns = (entities | possessed) - verbs
        self._never_possessed, self._tables = entities - possessed, tables
        self._surroundings = [(each, _surroundings(each)) for each in examples if not each.filled.problems]

    def problems(self, binding: Binding) -> list[str]:
        """Why the sentence is not clearly a request for this write. The list is empty if it is one."""
        mood, label = self.mood(binding), self._label
        same_mood = (example for example in self._examples if self.mood(example) == mood)
        if mood != REQUEST and not any(self._says_all_of(binding, example) for example in same_mood):
            return [f"The sentence reads as a {mood}, and {label} would change the database. Word it as a request."]
        if other := min(self._other_entities(binding), default=None):
            return [f"The sentence is about the {other} of something, and no example of {label} is."]
        misplaced = [value for value in binding.filled.taken if self._is_misplaced(value, binding)]
        if values := misplaced or self._maybe_swapped(binding):
            return [f"No example of {label} shows what {listing(value.surface for value in values)} would be for."]
        return []

    def _other_entities(self, binding: Binding) -> Iterator[str]:
        """The entities that the sentence is about in place of the one that it names.

        `Delete Ann's employees` is not about the employee Ann. But `cancel Ann's order 7` is about the order, as it
        should be.
        """
        taken = binding.filled.taken
        own = self._tables.union(slot.type for slot in taken.values())
        for value, meanings in _possessions(binding):
            kind = taken[value].type if value in taken else None
            yield from (
                meaning for meaning in meanings & self._never_possessed if meaning == kind or meaning not in own
            )

    def _is_misplaced(self, value: Value, binding: Binding) -> bool:
        """Whether a value has another role than in the examples.

        `Ship 20 orders` is not `ship order 20`, and `delete everyone up to Ann` is not `delete Ann`.
        """
        slot, around = binding.filled.taken[value], binding.outline.surroundings(value)
        seen = self._seen_around(slot)
        counting_units = meaning_rules().counting_units
        identified = seen.before & self._tables & self._nouns
        if "number" in value.readings and identified and (around.after - seen.after) & (identified | counting_units):
            return True
        if slot.is_number or slot.is_time or slot.markers:
            return False
        if "from" in around.cases and "to" in seen.cases and "of" not in around.cases & seen.cases:
            # `Buy it from Ann` does not teach `change the supplier from Ann`.
            sources = (
                each for each, its_slots in self._surroundings if slot in its_slots and "from" in its_slots[slot].cases
            )
            return not any(self._says_all_of(binding, example) for example in sources)
        return around.cases <= _RANGE_CASES - seen.cases

    def _maybe_swapped(self, binding: Binding) -> list[Value]:
        """The values that could be in each other's slots, unless their cases and units match those of an example."""
        values, around = interchangeable(binding.filled.taken), _surroundings(binding)
        slots = [binding.filled.taken[value] for value in values]
        if all(slot.markers for slot in slots):
            return []
        units = {slot: self._seen_around(slot).beside for slot in slots if slot.is_number}
        if any((around[slot].beside - units[slot]) & units[other] for slot in units for other in units):
            return values
        for _, example in self._surroundings:
            if all(slot in example and around[slot].cases & example[slot].cases for slot in slots):
                return []
        return values

    def _seen_around(self, slot: Slot) -> Surroundings:
        """Everything that any example has around a slot's value."""
        return reduce(or_, (example[slot] for _, example in self._surroundings if slot in example), Surroundings())

    def mood(self, binding: Binding) -> str:
        """The sentence's mood. It is a statement if the word taken for its verb is a noun, as in `Order 7 ships`."""
        mood = binding.outline.mood
        if mood.verb and mood.verb.senses[0] <= self._nouns:
            return STATEMENT
        return mood.name

    def _says_all_of(self, binding: Binding, example: Binding) -> bool:
        """Whether a sentence says all that an example says: `it costs 5` is less than `it now costs 5`."""
        said = self._optional.union(*(sense for term in binding.terms for sense in term.senses))
        return all(
            any(all(meaning in said or ":" in meaning for meaning in sense) for sense in term.senses)
            for term in example.terms
        )


def _possessions(binding: Binding) -> list[tuple[Value, Sense]]:
    """Each name that owns something, with what it owns: `Steel Bolt` and `price` in `the price of Steel Bolt`."""
    return [(role.value, role.word.senses[0]) for role in binding.outline.roles() if role.name == "owner"]


def _surroundings(binding: Binding) -> dict[Slot, Surroundings]:
    return {slot: binding.outline.surroundings(value) for value, slot in binding.filled.taken.items()}
