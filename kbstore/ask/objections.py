"""Checking that a command accounts for a whole sentence, judged by the command's examples.

The check runs both ways. Every word of the sentence must have a sense that the examples have. And the sentence must not
say less than they do: `orders that are shipped` has only words of `orders that are not shipped`.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from ..learners.language.analysis import SentenceTerm
from ..learners.language.grammar import FILLER, Sense, union_of
from ..learners.language.sentences import SentenceReader
from ..learners.support.errors import listing
from .binding import CONSTANT, Binding
from .interface_file import Command
from .meaning_rules import apply_rules, meaning_rules, traits_of
from .outline import REQUEST
from .relations import COMPARISONS, DIRECTIONS, OPPOSITES, TIME_RELATIONS
from .write_checks import WriteChecks

_RANKINGS = frozenset({"superlative", "recent", "early", "next"})
_OPERATORS = COMPARISONS | TIME_RELATIONS | _RANKINGS | {"not", "between", "count", "average", "percent"}
"""A sentence resembles an example only if it has every one of these meanings that the example has."""
_WEAK_QUALIFIERS = frozenset({"how_much", "who", "each", "to_be_done", "now", "total"})
"""Optional meanings that become required if nothing else in a query's example says what its SQL does."""
_OPTIONAL = _WEAK_QUALIFIERS | {"show", "do", "or", "roughly", "to", "by", "from"} | meaning_rules().optional_units
"""A sentence may leave these out. If it has one, the command must still account for it."""

_Requirements = frozenset[tuple[Sense, ...]]
"""For each required word of an example, its senses. A sentence should have one of them."""


@dataclass
class Objections:
    """Why a command may not be what a sentence asks for. It is false if there is no reason."""

    not_understood: list[SentenceTerm] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.not_understood or self.problems)


@dataclass(frozen=True)
class Domain:
    """What all the commands of a model have in common."""

    reader: SentenceReader
    entity_types: Collection[str]
    common: Sense
    """The deep forms that the examples of several commands have."""


class CommandUsage:
    """The meanings with which people ask for one command, gathered from its example sentences in `bindings`."""

    def __init__(self, label: str, command: Command, bindings: Sequence[Binding], domain: Domain) -> None:
        reader, examples = domain.reader, [binding.terms for binding in bindings]

        def meanings(names: Iterable[str]) -> Sense:
            return union_of(reader.meanings(name, "en") for name in names) - _OPERATORS

        self._label, self._command, self._example_count = label, command, len(examples)
        self._slot_words = {slot: meanings([slot.type] if slot.is_entity else []) for slot in command.slots}
        statement = command.statement
        self._is_plain = statement.is_plain and not command.writes
        subject = meanings([*statement.tables[:1], *([] if command.writes else statement.criteria)])
        self._entities = meanings([*domain.entity_types, *statement.tables]) | subject
        """The meanings that say what the command is about, and not what it does."""
        self._common = domain.common - meanings(statement.fixed_conditions)
        self._by_negations: dict[int, Sense] = {}
        for terms in [*examples, reader.terms(label, "en")]:
            negations = _negations(terms)
            self._by_negations[negations] = self._by_negations.get(negations, FILLER) | _meanings(terms)
        self._counts = Counter(meaning for terms in examples for meaning in _meanings(terms))
        self._in_examples = union_of(self._by_negations.values())
        self._traits = traits_of(command, self._in_examples)
        self._always_allowed = subject | apply_rules(meaning_rules().allowed, self._in_examples, self._traits)
        self._write_checks = None
        if command.writes:
            optional = _OPTIONAL.union(*self._slot_words.values()) - {"now"}
            self._write_checks = WriteChecks(label, bindings, self._entities, meanings(statement.tables), optional)
        self._requirements = list(
            dict.fromkeys((self._requirements_of(each.terms), self._mood(each)) for each in bindings)
        )

    def objections(self, binding: Binding) -> Objections:
        """What the sentence says and the command does not; or else what the command does and the sentence omits."""
        if objections := self.unexplained(binding):
            return objections
        known = self._allowed_in(binding) | self._in_examples
        said = union_of(sense for term in binding.terms for sense in term.senses if sense <= known)
        if self._write_checks and (problems := self._write_checks.problems(binding)):
            return Objections(problems=problems)
        said |= apply_rules(meaning_rules().implied, said, self._traits)
        if omitted := self._omitted_meanings(said, self._mood(binding)):
            words = listing(sorted(map(_for_message, omitted)))
            return Objections(problems=[f"The examples of {self._label} say more than this sentence does: {words}."])
        return Objections()

    def unexplained(self, binding: Binding) -> Objections:
        """What the sentence says and the command does not account for."""
        label, writes = self._label, self._command.writes
        if writes and binding.analysis.is_question:
            return Objections(problems=[f"The sentence is a question, and {label} would change the database."])
        allowed, negations = self._allowed_in(binding), _negations(binding.terms)
        unknown = _terms_outside(binding.terms, allowed | self._in_examples)
        # A word counts only if an example has it in a sentence with the same number of negations.
        same_polarity = allowed | self._entities | _OPTIONAL | self._by_negations.get(negations, FILLER)
        wrong_polarity = _terms_outside(binding.terms, same_polarity)
        if not unknown and wrong_polarity and not negations:
            words = listing(map(binding.analysis.written, wrong_polarity))
            return Objections(problems=[f"The examples of {label} have {words} only with a negation."])
        if writes and negations and wrong_polarity:
            denial = f"The sentence seems to say not to, and {label} would change the database."
            return Objections(unknown or wrong_polarity, [denial])
        return Objections(unknown or wrong_polarity)

    def _mood(self, binding: Binding) -> str:
        """The sentence's mood. It matters only for a write, so for a query every sentence counts as a request."""
        return self._write_checks.mood(binding) if self._write_checks else REQUEST

    def _allowed_in(self, binding: Binding) -> Sense:
        """The meanings that this sentence may have although no example has them."""
        relations = filter(self._is_uncontradicted, _meanings(binding.terms))
        return self._always_allowed.union(
            relations, *(self._slot_words[slot] for slot in binding.filled.taken.values())
        )

    def _is_uncontradicted(self, meaning: str) -> bool:
        """A relation that no example has, such as `from Berlin`, is harmless unless they have its opposite."""
        relation, colon, rest = meaning.partition(":")
        if not colon or relation not in OPPOSITES:
            return False
        count = self._counts[f"{OPPOSITES[relation]}:{rest}"]
        if relation in DIRECTIONS and not self._command.writes:
            return 2 * count < self._example_count  # German `von` is also `of`, so one example is not enough.
        return not count

    def _requirements_of(self, example: list[SentenceTerm]) -> _Requirements:
        """The words of an example that a sentence should have too.

        Optional words are required as well if no other word identifies the command. `Current orders` says more than
        `orders`, and `check in loan 7` says more than `loan 7`.
        """
        slot_words = union_of(self._slot_words.values())

        def requirements(ignored: Sense, is_kept: Callable[[str], bool]) -> _Requirements:
            words = (tuple(frozenset(filter(is_kept, sense - ignored)) for sense in term.senses) for term in example)
            return frozenset(senses for senses in words if any(senses))

        usual = requirements(_OPTIONAL | slot_words, _is_untied)
        if self._is_plain or any(all(sense - self._entities for sense in senses) for senses in usual):
            return usual
        if self._command.writes:
            return requirements(slot_words, lambda meaning: _is_untied(meaning) or meaning.startswith("show:"))
        return requirements((_OPTIONAL - _WEAK_QUALIFIERS) | slot_words, _is_untied)

    def _omitted_meanings(self, said: Sense, mood: str) -> Sense:
        """The meanings that the sentence omits, if it omits too much to mean the same as the examples. Otherwise none.

        It must have whatever all the examples have, and resemble at least one of them. That one must be in the same
        mood, if any is: `invoice 7 is paid` does not teach `pay invoice 7`.
        """
        omitted_by_example: list[Sense] = []
        omitted_from_all: Sense | None = None
        resembles_one = False
        mood_has_examples = any(example_mood == mood for _, example_mood in self._requirements)
        for requirements, example_mood in self._requirements:
            required = union_of(_closest_sense(senses, said) for senses in requirements)
            omitted = required - said
            omitted_from_all = omitted - self._entities if omitted_from_all is None else omitted & omitted_from_all
            if example_mood == mood or not mood_has_examples:
                omitted_by_example.append(omitted)
                resembles_one = resembles_one or self._resembles(required, said)
            if resembles_one and not omitted_from_all:
                return FILLER
        return omitted_from_all or min(omitted_by_example, key=len, default=FILLER)

    def _resembles(self, required: Sense, said: Sense) -> bool:
        """Whether a sentence has all of an example's operators, and enough of its other words.

        One word is enough for a plain query. If the SQL filters or writes, any of the words could be the one that says
        so, and more than half are required.
        """
        if any(meaning in _OPERATORS or meaning.startswith(CONSTANT) for meaning in required - said):
            return False
        qualifiers = required - self._entities - _OPERATORS
        lacks_bound = self._command.statement.has_one_bound and said.isdisjoint(COMPARISONS | TIME_RELATIONS)
        if not qualifiers or (self._is_plain and not lacks_bound):
            return not required or not required.isdisjoint(said)
        qualifier_sets = [qualifiers] if self._command.writes else [qualifiers, qualifiers - self._common]
        return any(2 * len(each & said) > len(each) for each in qualifier_sets)


def _closest_sense(senses: Iterable[Sense], said: Sense) -> Sense:
    """The sense of which the sentence omits the least. Of those that tie, the one with the most meanings."""
    return min(senses, key=lambda sense: (len(sense - said), -len(sense)))


def _is_untied(meaning: str) -> bool:
    """Whether a meaning is not tied to a slot, as `less:limit` is."""
    return meaning.startswith(CONSTANT) or ":" not in meaning


def _meanings(terms: Iterable[SentenceTerm]) -> Sense:
    return union_of(sense for term in terms for sense in term.senses)


def _terms_outside(terms: Iterable[SentenceTerm], meanings: Sense) -> list[SentenceTerm]:
    """The terms that have no sense within `meanings`."""
    return [term for term in terms if not any(sense <= meanings for sense in term.senses)]


def _negations(terms: Iterable[SentenceTerm]) -> int:
    return sum(all("not" in sense for sense in term.senses) for term in terms)


def _for_message(meaning: str) -> str:
    if meaning.startswith(CONSTANT) and ":" in meaning:
        return "a certain time"
    return meaning.removeprefix(CONSTANT).replace("_", " ")
