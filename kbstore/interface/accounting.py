"""Whether a command accounts for a whole sentence, judged by the command's examples.

Every word must have a sense that the examples have. And the sentence must not say less than they do: without its
`not`, `orders that are not shipped` still has only known words.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from ..learners.language.analysis import SentenceTerm
from ..learners.language.grammar import FILLER, Sense
from ..learners.language.outline import REQUEST
from ..learners.language.sentences import SentenceReader
from ..learners.support.errors import listing
from .binding import CONSTANT, Binding
from .relations import COMPARISONS, DIRECTIONS, OPPOSITES, TIME_RELATIONS, UNITS
from .specification import Command
from .writes import WriteForms

_RANKS = frozenset({"superlative", "recent", "early", "next"})
_OPERATORS = COMPARISONS | TIME_RELATIONS | _RANKS | {"not", "between", "count", "average", "percent"}
"""A sentence is like an example only if it has all of these that the example has."""
_HINTS = frozenset({"how_much", "who", "each", "to_be_done", "now", "total"})
_NEVER_NEEDED = _HINTS | {"show", "do", "or", "roughly", "money", "piece", "to", "by", "from"}
"""A sentence may leave these out, although they need explaining where it has them."""

_Needs = frozenset[tuple[Sense, ...]]
"""For each word of an example, the senses of which a sentence should have one."""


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


class Usage:
    """How people ask for one command. `bindings` are its example sentences."""

    def __init__(self, label: str, command: Command, bindings: Sequence[Binding], domain: Domain) -> None:
        reader, examples = domain.reader, [binding.terms for binding in bindings]

        def meanings(names: Iterable[str]) -> Sense:
            return FILLER.union(*(reader.meanings(name, "en") for name in names)) - _OPERATORS

        self._label, self._command, self._size = label, command, len(examples)
        self._slot_words = {slot: meanings([slot.type] if slot.is_entity else []) for slot in command.slots}
        statement = command.statement
        self._is_plain = statement.is_plain and not command.writes
        subject = meanings([*statement.tables[:1], *([] if command.writes else statement.criteria)])
        self._things = meanings([*domain.entity_types, *statement.tables]) | subject
        """What the command is about, rather than what it does with it."""
        self._common = domain.common - meanings(statement.fixed_conditions)
        self._by_negations: dict[int, Sense] = {}
        for terms in [*examples, reader.terms(label, "en")]:
            negations = _negations(terms)
            self._by_negations[negations] = self._by_negations.get(negations, FILLER) | _meanings(terms)
        self._counts = Counter(meaning for terms in examples for meaning in _meanings(terms))
        self._said = FILLER.union(*self._by_negations.values())
        self._free = subject | _harmless(command, self._said)
        self._forms = None
        if command.writes:
            optional = _NEVER_NEEDED.union(*self._slot_words.values()) - {"now"}
            self._forms = WriteForms(label, bindings, self._things, meanings(statement.tables), optional)
        self._needs = list(dict.fromkeys((self._needs_of(each.terms), self._mood(each)) for each in bindings))

    def objections(self, binding: Binding) -> Objections:
        """What the sentence says and the command does not; or else what the command does and the sentence omits."""
        if objections := self.unexplained(binding):
            return objections
        known = self._free_in(binding) | self._said
        said = FILLER.union(*(sense for term in binding.terms for sense in term.senses if sense <= known))
        if self._forms and (problems := self._forms.problems(binding)):
            return Objections(problems=problems)
        if lacking := self._lacking(self._with_implied(said), self._mood(binding)):
            words = listing(sorted(map(_spelled, lacking)))
            return Objections(problems=[f"The examples of {self._label} say more than this sentence does: {words}."])
        return Objections()

    def unexplained(self, binding: Binding) -> Objections:
        """What the sentence says and the command does not."""
        label, writes = self._label, self._command.writes
        if writes and binding.analysis.is_question:
            return Objections(problems=[f"The sentence is a question, and {label} would change the database."])
        free, negations = self._free_in(binding), _negations(binding.terms)
        unknown = _outside(binding.terms, free | self._said)
        # A word is known only with as many negations as an example has it with.
        alike = free | self._things | _NEVER_NEEDED | self._by_negations.get(negations, FILLER)
        reversed_ = _outside(binding.terms, alike)
        if not unknown and reversed_ and not negations:
            words = listing(map(binding.analysis.written, reversed_))
            return Objections(problems=[f"The examples of {label} have {words} only with a negation."])
        if writes and negations and reversed_:
            denial = f"The sentence seems to say not to, and {label} would change the database."
            return Objections(unknown or reversed_, [denial])
        return Objections(unknown or reversed_)

    def _mood(self, binding: Binding) -> str:
        """To a query, all sentences are requests."""
        return self._forms.mood(binding) if self._forms else REQUEST

    def _free_in(self, binding: Binding) -> Sense:
        """The meanings that need no example."""
        relations = filter(self._is_uncontradicted, _meanings(binding.terms))
        return self._free.union(relations, *(self._slot_words[slot] for slot in binding.filled.taken.values()))

    def _is_uncontradicted(self, meaning: str) -> bool:
        """A relation that no example has, such as `from Berlin`, is harmless unless they have its opposite."""
        relation, colon, rest = meaning.partition(":")
        if not colon or relation not in OPPOSITES:
            return False
        count = self._counts[f"{OPPOSITES[relation]}:{rest}"]
        if relation in DIRECTIONS and not self._command.writes:
            return 2 * count < self._size  # German `von` is also `of`, so one example is not enough.
        return not count

    def _with_implied(self, said: Sense) -> Sense:
        if "count" in said and "count" in self._free:
            said |= {"stock"}
        if "superlative" in said and "less" not in said:
            said |= {"more"}
        if "do" in said and self._command.statement.verb == "update":
            said |= {"change"}
        if "money" in said:
            said |= {"price"}
        if "total" in said:
            said |= {"how_much"}
        return said

    def _needs_of(self, example: list[SentenceTerm]) -> _Needs:
        """Words that are never needed are needed after all, where nothing else says what the SQL does.

        `Current orders` is more than `orders`, and `check in loan 7` is more than `loan 7`.
        """
        slot_words = FILLER.union(*self._slot_words.values())

        def needs(ignored: Sense, is_kept: Callable[[str], bool]) -> _Needs:
            words = (tuple(frozenset(filter(is_kept, sense - ignored)) for sense in term.senses) for term in example)
            return frozenset(senses for senses in words if any(senses))

        usual = needs(_NEVER_NEEDED | slot_words, _stands_alone)
        if self._is_plain or any(all(sense - self._things for sense in senses) for senses in usual):
            return usual
        if self._command.writes:
            return needs(slot_words, lambda meaning: _stands_alone(meaning) or meaning.startswith("show:"))
        return needs((_NEVER_NEEDED - _HINTS) | slot_words, _stands_alone)

    def _lacking(self, said: Sense, mood: str) -> Sense:
        """What the examples say and a sentence does not, if that is too much for it to mean the same.

        The sentence must have whatever all the examples have, and be like at least one of them in its
        own mood: `invoice 7 is paid` does not teach `pay invoice 7`.
        """
        gaps: list[Sense] = []
        always, has_like = None, False
        has_mood = any(its == mood for _, its in self._needs)
        for needs, its in self._needs:
            needed = FILLER.union(*(min(senses, key=lambda s: (len(s - said), -len(s))) for senses in needs))
            always = (needed - said) & (needed - self._things if always is None else always)
            if its == mood or not has_mood:
                gaps.append(needed - said)
                has_like = has_like or self._is_like(needed, said)
            if has_like and not always:
                return FILLER
        return always or min(gaps, key=len, default=FILLER)

    def _is_like(self, needed: Sense, said: Sense) -> bool:
        """Whether a sentence has an example's operators, and enough of its other words.

        One is enough for a plain query. Where the SQL filters or writes, the word that says so could be any of them.
        """
        if any(meaning in _OPERATORS or meaning.startswith(CONSTANT) for meaning in needed - said):
            return False
        qualifiers = needed - self._things - _OPERATORS
        lacks_bound = self._command.statement.has_one_bound and said.isdisjoint(COMPARISONS | TIME_RELATIONS)
        if not qualifiers or (self._is_plain and not lacks_bound):
            return not needed or not needed.isdisjoint(said)
        telling = [qualifiers] if self._command.writes else [qualifiers, qualifiers - self._common]
        return any(2 * len(each & said) > len(each) for each in telling)


def _harmless(command: Command, said: Sense) -> set[str]:
    """What a command explains although none of its examples, which have the meanings `said`, says it."""
    slots, aggregates = command.slots, command.statement.aggregates
    harmless = {"do", "now"} if command.writes else {"do", "now", "show", "how_much"}
    if command.statement.verb == "update":
        harmless.add("change")
    if "count" in said or "count" in aggregates:
        harmless |= {"count", "total", "piece"}
    if "sum" in aggregates:
        harmless.add("total")
    if "superlative" in said and "less" not in said:
        harmless.add("more")
    if "stock" in said and any(slot.is_entity for slot in slots):
        harmless |= {"count", "piece"}
    if not said.isdisjoint({"price", "money"}):
        harmless |= {"price"} if "percent" in said else {"price", "money"}
    elif said.isdisjoint(UNITS) and any(slot.is_number for slot in slots):
        harmless |= {"money", "piece"}
    if "percent" not in said and any(slot.type == "integer" for slot in slots):
        harmless.add("piece")
    if any(slot.is_time for slot in slots):
        harmless.add("to_be_done")
    if any(slot.is_list for slot in slots):
        harmless.add("or")
    if not command.writes and (command.date_range or any(slot.is_period for slot in slots)):
        harmless.add("since")
    return harmless


def _stands_alone(meaning: str) -> bool:
    return meaning.startswith(CONSTANT) or ":" not in meaning


def _meanings(terms: Iterable[SentenceTerm]) -> Sense:
    return FILLER.union(*(sense for term in terms for sense in term.senses))


def _outside(terms: Iterable[SentenceTerm], meanings: Sense) -> list[SentenceTerm]:
    return [term for term in terms if not any(sense <= meanings for sense in term.senses)]


def _negations(terms: Iterable[SentenceTerm]) -> int:
    return sum(all("not" in sense for sense in term.senses) for term in terms)


def _spelled(meaning: str) -> str:
    if meaning.startswith(CONSTANT) and ":" in meaning:
        return "a certain time"
    return meaning.removeprefix(CONSTANT).replace("_", " ")
