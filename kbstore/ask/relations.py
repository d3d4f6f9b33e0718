"""What words mean in context: `by` before a date means `until`, and before a number it gives the size of a change.

A meaning with a colon ties a word to a slot. `less:limit` says that the slot `limit` is an upper bound.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ..learners.language.analysis import Analysis, SentenceTerm, Value
from ..learners.language.grammar import FILLER, Sense, grammar, union_of
from .interface_file import Slot
from .meaning_rules import meaning_rules
from .outline import Outline, Role

TIME_RELATIONS = frozenset({"before", "after", "since", "until"})
COMPARISONS = frozenset({"more", "less", "at_least", "at_most", "roughly"})
DIRECTIONS = frozenset({"origin", "destination"})
OPPOSITES = {"origin": "destination", "more": "less", "before": "after", "subject": "object", "owner": "instance"}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}

_CHANGES = frozenset({"to", "by", "from"})
_PREPOSITIONS = _CHANGES | DIRECTIONS
"""These have a meaning only beside a value."""
_DIFFERENCES = frozenset({"raise", "lower", "more", "less"})
_VAGUE = frozenset({"show", "to_be_done"})
"""For a query, the words with one of these meanings are synonyms. For a write, each word counts as itself."""
_ACTIONS = frozenset({"add", "change", "delete", "cancel", "raise", "lower"})
_DOT_AND_NUMBER = re.compile(r"\.\s*\S*\d")


class Relations:
    """The words of a sentence, read for a command that `writes`, or for a query."""

    def __init__(self, analysis: Analysis, *, writes: bool) -> None:
        self._analysis, self._writes, self._grammar = analysis, writes, grammar(analysis.language)
        self.outline = Outline(analysis)
        self._words = [term for term in analysis.terms if not term.value and not self._is_abbreviation(term)]
        self._content_terms = [term for term in analysis.terms if term.value or self._is_content_word(term)]
        """Every term except fillers and units."""
        in_order = self._content_terms[::-1] if analysis.language == "ja" else self._content_terms
        self._governors = {term.value: word for word, term in pairwise(in_order) if term.value and word.senses}
        """The word that governs each value: the one before it, or in Japanese the one after it."""

    def of_times(self) -> dict[Value, str]:
        """For a query, the relation that governs each date or period: `before`, `after`, `since` or `until`."""
        relations = {}
        for value, governor in self._governors.items():
            if not self._writes and "period" in value.readings and (senses := _senses_with(governor, TIME_RELATIONS)):
                relations[value] = min(senses[0] & TIME_RELATIONS)
        return relations

    def words(self, slots: Mapping[Value, Slot]) -> list[SentenceTerm]:
        """Each word with the senses that remain once the values are in `slots`, and what word order adds."""
        words = {term: self._without_context(term) for term in self._words}
        implied: list[SentenceTerm] = []
        for value, slot in slots.items():
            if governor := self._governors.get(value):
                words[governor] = self._suited_to_slot(governor, slot) or words[governor]
                implied += self._slot_relations(governor, slot)
            if self._writes and slot.is_number:
                implied += self._relative_change(value, slot)
        if self._writes:
            implied += self._double_undo()
        else:
            words |= self._number_ranges([value for value, slot in slots.items() if slot.is_number])
            implied += self._imperative()
        return [*words.values(), *implied, *self._roles(slots)]

    def _is_abbreviation(self, word: SentenceTerm) -> bool:
        is_listed = self._surface(word) in self._grammar.abbreviations
        return is_listed and bool(_DOT_AND_NUMBER.match(self._analysis.text, self._analysis.extent(word)[1]))

    def _is_content_word(self, word: SentenceTerm) -> bool:
        return not all(sense <= meaning_rules().units for sense in word.senses) and not self._is_abbreviation(word)

    def _without_context(self, word: SentenceTerm) -> SentenceTerm:
        """The senses that a word keeps if it governs no value."""
        senses = tuple(dict.fromkeys(sense - _PREPOSITIONS for sense in word.senses))
        if self._writes:  # An example with `list` must not make `check` and `tell` known too.
            own = frozenset([f"show:{self._analysis.written(word).lower()}"])
            senses = tuple(own if sense & _VAGUE else sense for sense in senses)
        # `Out of stock` is a negation in a query, but not in a withdrawal.
        chosen = tuple(sense for sense in senses if ("not" in sense) != self._writes)
        return replace(word, senses=chosen or senses)

    def _suited_to_slot(self, word: SentenceTerm, slot: Slot) -> SentenceTerm | None:
        """The word with only those senses that suit the slot's type, or None if it has none."""
        suitable = FILLER
        if slot.is_number:
            suitable = _CHANGES if self._writes else COMPARISONS
        elif slot.is_time:
            suitable = frozenset({"from"}) if self._writes else TIME_RELATIONS
        senses = _senses_with(word, suitable)
        return replace(word, senses=senses) if senses else None

    def _slot_relations(self, word: SentenceTerm, slot: Slot) -> Iterator[SentenceTerm]:
        """Tie the word that governs a value to its slot, as `less:limit` or `origin:city`."""
        if suited := self._suited_to_slot(word, slot):
            relations = union_of(suited.senses) & OPPOSITES.keys()
        else:
            relations = union_of(word.senses) & (FILLER if slot.is_number or slot.is_time else DIRECTIONS)
        # In `hasn't Ann paid`, the negation is the verb's.
        if self._surface(word) not in self._grammar.auxiliaries and all("not" in sense for sense in word.senses):
            relations |= {"not"}
        for relation in sorted(relations):
            yield _term_meaning(word, f"{relation}:{slot.name}")

    def _relative_change(self, value: Value, slot: Slot) -> Iterator[SentenceTerm]:
        """Mark a number as a difference, or as negative: `lower it 5` means by 5, and `add -5` takes away."""
        governor = self._governors.get(value)
        if governor and frozenset(["to"]) in governor.senses:
            return
        for word in self._content_terms:
            if word.senses and _senses_with(word, _DIFFERENCES) == word.senses:
                yield _term_meaning(word, "by")
        numbers: list[Any] = value.readings["number"]
        if min(numbers) < 0:
            yield _term_meaning(SentenceTerm((), value=value), f"negative:{slot.name}")

    def _number_ranges(self, numbers: list[Value]) -> dict[SentenceTerm, SentenceTerm]:
        """`From 5 to 10` is `between 5 and 10`."""
        changed: dict[SentenceTerm, SentenceTerm] = {}
        for low, word, high in zip(self._content_terms, self._content_terms[1:], self._content_terms[2:], strict=False):
            if (
                low.value in numbers
                and high.value in numbers
                and _senses_with(word, frozenset({"to", "until", "from"}))
            ):
                for value, governor in self._governors.items():
                    if value in (low.value, high.value) and _senses_with(governor, _PREPOSITIONS):
                        changed[governor] = replace(governor, senses=(FILLER,))
                changed[word] = _term_meaning(word, "between")
        return changed

    def _double_undo(self) -> Iterator[SentenceTerm]:
        """Mark a second `cancel` or `delete`, since to cancel a cancellation is not to cancel."""
        for action in ("cancel", "delete"):
            for word in [each for each in self._words if action in each.senses[0]][1:]:
                yield _term_meaning(word, f"twice:{action}")

    def _imperative(self) -> Iterator[SentenceTerm]:
        """Mark a leading verb of action: `cancel the orders` has the lemmas of `the cancelled orders`."""
        if self._content_terms and self._analysis.language != "ja":
            first = self._content_terms[0]
            if all(sense & _ACTIONS for sense in self._grammar.senses.get(self._surface(first), (FILLER,))):
                yield _term_meaning(first, "imperative:")

    def _roles(self, slots: Mapping[Value, Slot]) -> Iterator[SentenceTerm]:
        """Ann is the owner of the manager in `who is Ann's manager`, and an instance in `whose manager is Ann`."""
        roles = list(self.outline.roles())
        for value in interchangeable(slots):
            word = self._governors.get(value)
            if word and word.tokens.stop == value.position:  # Assign manager Ann to Bob.
                roles.append(Role("instance", word, value))
        for role in roles:
            if slot := slots.get(role.value):
                yield _term_meaning(
                    role.word, *(f"{role.name}:{meaning}:{slot.name}" for meaning in role.word.senses[0])
                )

    def _surface(self, term: SentenceTerm) -> str:
        return self._analysis.deep_forms[term.tokens[0]].surface if term.tokens else ""


def interchangeable(slots: Mapping[Value, Slot]) -> list[Value]:
    """The values that would also fit each other's slots. Times are left out, since their order is checked."""
    return [
        value
        for value, slot in slots.items()
        if not slot.is_time
        and any(
            its != slot and its.type in value.readings and slot.type in other.readings for other, its in slots.items()
        )
    ]


def _senses_with(term: SentenceTerm, meanings: Sense) -> tuple[Sense, ...]:
    return tuple(sense for sense in term.senses if sense & meanings)


def _term_meaning(term: SentenceTerm, *meanings: str) -> SentenceTerm:
    return replace(term, senses=(frozenset(meanings),))
