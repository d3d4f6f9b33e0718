"""What words mean in their places: `by` before a date is `until`, and before a number it is a change.

A meaning with a colon ties a word to its place. `less:limit` is that the slot `limit` is an upper bound.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ..learners.language.analysis import Analysis, SentenceTerm, Value
from ..learners.language.grammar import FILLER, Sense, grammar
from ..learners.language.outline import Outline, Role
from .specification import Slot

TIME_RELATIONS = frozenset({"before", "after", "since", "until"})
COMPARISONS = frozenset({"more", "less", "at_least", "at_most", "roughly"})
DIRECTIONS = frozenset({"origin", "destination"})
UNITS = frozenset({"money", "piece", "percent"})
OPPOSITES = {"origin": "destination", "more": "less", "before": "after", "subject": "object", "owner": "instance"}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}

_CHANGES = frozenset({"to", "by", "from"})
_PREPOSITIONS = _CHANGES | DIRECTIONS
"""They mean something only beside a value."""
_DIFFERENCES = frozenset({"raise", "lower", "more", "less"})
_LOOSE = frozenset({"show", "to_be_done"})
"""The words that have one of these are alike to a query, but not to a write."""
_ACTIONS = frozenset({"add", "change", "delete", "cancel", "raise", "lower"})
_NUMBERED = re.compile(r"\.\s*\S*\d")


class Relations:
    """The words of a sentence, read for a command that `writes`, or for a query."""

    def __init__(self, analysis: Analysis, *, writes: bool) -> None:
        self._analysis, self._writes, self._grammar = analysis, writes, grammar(analysis.language)
        self.outline = Outline(analysis)
        self._words = [term for term in analysis.terms if not term.value and not self._is_abbreviation(term)]
        self._telling = [term for term in analysis.terms if term.value or self._is_telling(term)]
        """Every term but fillers and units."""
        in_order = self._telling[::-1] if analysis.language == "ja" else self._telling
        self._governors = {term.value: word for word, term in pairwise(in_order) if term.value and word.senses}
        """The word before each value; in Japanese, after it."""

    def of_times(self) -> dict[Value, str]:
        """For a query: `before`, `after`, `since` or `until`, by the date or period that follows it."""
        relations = {}
        for value, governor in self._governors.items():
            if not self._writes and "period" in value.readings and (senses := _having(governor, TIME_RELATIONS)):
                relations[value] = min(senses[0] & TIME_RELATIONS)
        return relations

    def words(self, slots: Mapping[Value, Slot]) -> list[SentenceTerm]:
        """Each word with the senses that it can have once the values are in `slots`, and what their order implies."""
        words = {term: self._alone(term) for term in self._words}
        implied: list[SentenceTerm] = []
        for value, slot in slots.items():
            if governor := self._governors.get(value):
                words[governor] = self._governing(governor, slot) or words[governor]
                implied += self._tied(governor, slot)
            if self._writes and slot.is_number:
                implied += self._of_change(value, slot)
        if self._writes:
            implied += self._undoing()
        else:
            words |= self._number_ranges([value for value, slot in slots.items() if slot.is_number])
            implied += self._imperative()
        return [*words.values(), *implied, *self._roles(slots)]

    def _is_abbreviation(self, word: SentenceTerm) -> bool:
        is_listed = self._surface(word) in self._grammar.abbreviations
        return is_listed and bool(_NUMBERED.match(self._analysis.text, self._analysis.extent(word)[1]))

    def _is_telling(self, word: SentenceTerm) -> bool:
        return not all(sense <= UNITS for sense in word.senses) and not self._is_abbreviation(word)

    def _alone(self, word: SentenceTerm) -> SentenceTerm:
        senses = tuple(dict.fromkeys(sense - _PREPOSITIONS for sense in word.senses))
        if self._writes:  # One example with `list` in it must not explain `check` and `tell`.
            own = frozenset([f"show:{self._analysis.written(word).lower()}"])
            senses = tuple(own if sense & _LOOSE else sense for sense in senses)
        # `Out of stock` is a negation in a query, and none in a withdrawal.
        chosen = tuple(sense for sense in senses if ("not" in sense) != self._writes)
        return replace(word, senses=chosen or senses)

    def _governing(self, word: SentenceTerm, slot: Slot) -> SentenceTerm | None:
        """The word with only those senses that suit the slot's value, if it has any."""
        suitable = FILLER
        if slot.is_number:
            suitable = _CHANGES if self._writes else COMPARISONS
        elif slot.is_time:
            suitable = frozenset({"from"}) if self._writes else TIME_RELATIONS
        senses = _having(word, suitable)
        return replace(word, senses=senses) if senses else None

    def _tied(self, word: SentenceTerm, slot: Slot) -> Iterator[SentenceTerm]:
        if governing := self._governing(word, slot):
            relations = FILLER.union(*governing.senses) & OPPOSITES.keys()
        else:
            relations = FILLER.union(*word.senses) & (FILLER if slot.is_number or slot.is_time else DIRECTIONS)
        # In `hasn't Ann paid`, the negation is the verb's.
        if self._surface(word) not in self._grammar.auxiliaries and all("not" in sense for sense in word.senses):
            relations |= {"not"}
        for relation in sorted(relations):
            yield _meaning(word, f"{relation}:{slot.name}")

    def _of_change(self, value: Value, slot: Slot) -> Iterator[SentenceTerm]:
        """To lower a price 5 is to lower it by 5, and to add -5 is to take away."""
        governor = self._governors.get(value)
        if governor and frozenset(["to"]) in governor.senses:
            return
        for word in self._telling:
            if word.senses and _having(word, _DIFFERENCES) == word.senses:
                yield _meaning(word, "by")
        numbers: list[Any] = value.readings["number"]
        if min(numbers) < 0:
            yield _meaning(SentenceTerm((), value=value), f"negative:{slot.name}")

    def _number_ranges(self, numbers: list[Value]) -> dict[SentenceTerm, SentenceTerm]:
        """`From 5 to 10` is `between 5 and 10`."""
        changed: dict[SentenceTerm, SentenceTerm] = {}
        for low, word, high in zip(self._telling, self._telling[1:], self._telling[2:], strict=False):
            if low.value in numbers and high.value in numbers and _having(word, frozenset({"to", "until", "from"})):
                for value, governor in self._governors.items():
                    if value in (low.value, high.value) and _having(governor, _PREPOSITIONS):
                        changed[governor] = replace(governor, senses=(FILLER,))
                changed[word] = _meaning(word, "between")
        return changed

    def _undoing(self) -> Iterator[SentenceTerm]:
        """To cancel a cancellation is not to cancel."""
        for action in ("cancel", "delete"):
            for word in [each for each in self._words if action in each.senses[0]][1:]:
                yield _meaning(word, f"twice:{action}")

    def _imperative(self) -> Iterator[SentenceTerm]:
        """`Cancel the orders` is no request for the cancelled orders, though the two have one lemma."""
        if self._telling and self._analysis.language != "ja":
            first = self._telling[0]
            if all(sense & _ACTIONS for sense in self._grammar.senses.get(self._surface(first), (FILLER,))):
                yield _meaning(first, "imperative:")

    def _roles(self, slots: Mapping[Value, Slot]) -> Iterator[SentenceTerm]:
        """Ann is the owner of the manager in `who is Ann's manager`, and an instance in `whose manager is Ann`."""
        roles = list(self.outline.roles())
        for value in interchangeable(slots):
            word = self._governors.get(value)
            if word and word.tokens.stop == value.place:  # Assign manager Ann to Bob.
                roles.append(Role("instance", word, value))
        for role in roles:
            if slot := slots.get(role.value):
                yield _meaning(role.word, *(f"{role.name}:{meaning}:{slot.name}" for meaning in role.word.senses[0]))

    def _surface(self, term: SentenceTerm) -> str:
        return self._analysis.deep_forms[term.tokens[0]].surface if term.tokens else ""


def interchangeable(slots: Mapping[Value, Slot]) -> list[Value]:
    """The values that could change slots with another. Not times, whose order is checked."""
    return [
        value
        for value, slot in slots.items()
        if not slot.is_time
        and any(
            its != slot and its.type in value.readings and slot.type in other.readings for other, its in slots.items()
        )
    ]


def _having(term: SentenceTerm, meanings: Sense) -> tuple[Sense, ...]:
    return tuple(sense for sense in term.senses if sense & meanings)


def _meaning(term: SentenceTerm, *meanings: str) -> SentenceTerm:
    return replace(term, senses=(frozenset(meanings),))
