"""Whether a command accounts for a whole sentence, judged by the command's examples.

Every word must have a sense that the examples have. And the sentence must not say less than they do: without its
`not`, `orders that are not shipped` still has only known words.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..learners.language.analysis import Term
from ..learners.language.grammar import FILLER, Sense
from ..learners.language.sentences import SentenceReader
from ..learners.support.errors import listing
from .binding import COMPARISONS, CONSTANT, OPPOSITES, TIME_RELATIONS, UNITS, Binding
from .specification import Command

_OPERATORS = COMPARISONS | TIME_RELATIONS | {"not", "superlative", "between", "count", "average", "percent"}
_OPERATORS |= {"recent", "early", "next"}
"""A sentence is like an example only if it has all of these that the example has."""
_NEVER_NEEDED = frozenset(
    {"show", "do", "how_much", "total", "who", "money", "piece", "or", "each", "to", "by", "from", "roughly"}
)
"""A sentence may leave these out, although they need explaining where it has them."""


@dataclass
class Objections:
    """Why a command may not be what a sentence asks for. It is false if there is no reason."""

    not_understood: list[Term] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.not_understood or self.problems)


class Usage:
    """How people ask for one command. `examples` are the terms of each of its example sentences."""

    def __init__(
        self, label: str, command: Command, examples: Sequence[list[Term]], reader: SentenceReader, types: Iterable[str]
    ) -> None:
        def meanings(names: Iterable[str]) -> Sense:
            return FILLER.union(*(reader.meanings(name, "en") for name in names)) - _OPERATORS

        self._label, self._command, self._examples = label, command, examples
        self._slot_words = {slot: meanings([slot.type] if slot.is_entity else []) for slot in command.slots}
        statement = command.statement
        subject = meanings([*statement.tables[:1], *([] if command.writes else statement.criteria)])
        self._things = meanings([*types, *statement.tables]) | subject
        """What the command is about, rather than what it does with it."""
        self._by_negations: dict[int, set[str]] = {}
        for terms in [*examples, reader.terms(label, "en")]:
            said = self._by_negations.setdefault(_negations(terms), set())
            said.update(meaning for term in terms for sense in term.senses for meaning in sense)
        self._said = FILLER.union(*self._by_negations.values())
        self._free = subject | self._harmless()

    def objections(self, binding: Binding) -> Objections:
        command = self._command
        if command.writes and binding.analysis.is_question:
            return Objections(problems=[f"The sentence is a question, and {self._label} would change the database."])
        free = self._free.union(*(self._slot_words[slot] for slot in binding.filled.taken.values()))
        known = free | self._said
        senses = [[sense for sense in term.senses if sense <= known] for term in binding.terms]
        if unknown := [term for term, its in zip(binding.terms, senses, strict=True) if not its]:
            denies = command.writes and _negations(unknown)
            return Objections(unknown, [self._denial()] if denies else [])
        negations = _negations(binding.terms)
        alike = free | self._things | _NEVER_NEEDED | self._by_negations.get(negations, set())
        if reversed_ := [term for term in binding.terms if not any(sense <= alike for sense in term.senses)]:
            if negations:
                return Objections(reversed_, [self._denial()] if command.writes else [])
            words = listing(binding.analysis.written(term) for term in reversed_)
            return Objections(problems=[f"The examples of {self._label} have {words} only with a negation."])
        said = FILLER.union(*(sense for its in senses for sense in its))
        if lacking := self._lacking(said):
            words = listing(sorted(meaning.removeprefix(CONSTANT) for meaning in lacking))
            return Objections(problems=[f"The examples of {self._label} say more than this sentence does: {words}."])
        return Objections()

    def _denial(self) -> str:
        return f"The sentence seems to say not to, and {self._label} would change the database."

    def _harmless(self) -> set[str]:
        """What the command explains although no example says it."""
        command, said = self._command, self._said
        harmless = {"do"} if command.writes else {"do", "show", "how_much"}
        if command.statement.verb == "update":
            harmless.add("change")
        if "count" in said or "count" in command.statement.aggregates:
            harmless |= {"count", "total", "piece"}
        if "superlative" in said and "less" not in said:
            harmless.add("more")
        if "sum" in command.statement.aggregates:
            harmless.add("total")
        if "stock" in said and any(slot.is_entity for slot in command.slots):
            harmless |= {"count", "piece"}
        if not said.isdisjoint({"price", "money"}):
            harmless |= {"price"} if "percent" in said else {"price", "money"}
        elif said.isdisjoint(UNITS) and any(slot.is_number for slot in command.slots):
            harmless |= {"money", "piece"}
        if any(slot.type == "integer" for slot in command.slots) and "percent" not in said:
            harmless.add("piece")
        if any(slot.is_list for slot in command.slots):
            harmless.add("or")
        if not command.writes and (command.date_range or any(slot.is_period for slot in command.slots)):
            harmless.add("since")
        return harmless | self._uncontradicted_relations()

    def _uncontradicted_relations(self) -> set[str]:
        """`to Berlin` is harmless unless most examples say `from Berlin`."""
        counts = Counter(meaning for terms in self._examples for meaning in {m for t in terms for m in t.senses[0]})
        return {
            f"{relation}:{slot.name}"
            for slot in self._command.slots
            for relation, opposite in OPPOSITES.items()
            if 2 * counts[f"{opposite}:{slot.name}"] <= len(self._examples)
        }

    def _lacking(self, said: Sense) -> Sense:
        """What the nearest example says and the sentence does not, if that is too much for them to mean the same."""
        if "count" in said and "count" in self._free:
            said |= {"stock"}
        if "superlative" in said and "less" not in said:
            said |= {"more"}
        if "money" in said:
            said |= {"price"}
        gaps = [self._compare(terms, said) for terms in self._examples]
        if not gaps:
            return FILLER
        if always := frozenset.intersection(*(lacking for lacking, _ in gaps)) - self._things:
            return always
        if any(is_alike for _, is_alike in gaps):
            return FILLER
        return min((lacking for lacking, _ in gaps), key=len)

    def _compare(self, example: list[Term], said: Sense) -> tuple[Sense, bool]:
        """The meanings of an example that a sentence lacks, and whether the two are alike all the same."""
        needed = FILLER.union(
            *(min(map(_needed, term.senses), key=lambda s: (len(s - said), -len(s))) for term in example)
        )
        needed = needed.difference(*self._slot_words.values())
        lacking = needed - said
        if any(meaning in _OPERATORS or meaning.startswith(CONSTANT) for meaning in lacking):
            return lacking, False
        qualifiers = needed - self._things - _OPERATORS
        if not qualifiers:
            return lacking, not needed or bool(needed & said)
        return lacking, 2 * len(qualifiers & said) > len(qualifiers)


def _needed(sense: Sense) -> Sense:
    return frozenset(m for m in sense - _NEVER_NEEDED if m.startswith(CONSTANT) or ":" not in m)


def _negations(terms: Iterable[Term]) -> int:
    return sum(all("not" in sense for sense in term.senses) for term in terms)
