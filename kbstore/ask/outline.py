"""Shallow parsing of a sentence: whether it is a request, and which grammatical roles and cases its values have.

Each language's patterns (see `Grammar`) are matched against the sentence's *outline*. There a name is `_`, any other
value is `0`, and a break between clauses is `,`. An inflected word ends in `*`, and a German noun keeps its capital. So
`Hi, we shipped 5 Steel Bolts` becomes `hi , we shipped* 0 _`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..learners.language.analysis import Analysis, SentenceTerm, Value
from ..learners.language.grammar import FILLER, Sense, grammar
from ..learners.language.morphology import token
from ..learners.support.derived import derived

REQUEST, STATEMENT = "request", "statement"
_BREAK = re.compile(r"[,:;.!–—、。]|\s-\s")
_NOT_NAMES = frozenset({"number", "integer", "date", "period"})


@dataclass(frozen=True)
class Mood:
    name: str
    """`request`, `supposition`, `wish`, `report` or `statement`."""
    verb: SentenceTerm | None = None
    """The word that an English request begins with. It may be a noun after all."""


@dataclass(frozen=True)
class Role:
    """The name `value` is the `subject`, the `object`, the `owner` or an `instance` of `word`."""

    name: str
    word: SentenceTerm
    value: Value


@dataclass(frozen=True)
class Surroundings:
    """What stands around a value."""

    cases: frozenset[str] = frozenset()
    """The cases that its preposition or particle can give it, such as `of` or `to`. With none, it is `plain`."""
    before: Sense = FILLER
    after: Sense = FILLER
    """`before` and `after` are the meanings of the adjacent words in its clause, as in `order 7` and `7 boxes`."""

    @property
    def beside(self) -> Sense:
        return self.before | self.after

    def __or__(self, other: "Surroundings") -> "Surroundings":
        return Surroundings(self.cases | other.cases, self.before | other.before, self.after | other.after)


class Outline:
    """`text` is the outline of a sentence."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._grammar = analysis, grammar(analysis.language)
        self._terms: dict[int, SentenceTerm] = {}
        """The terms, by the position at which they begin in `text`."""
        self.text, previous_end, space = "", 0, self._grammar.space
        for term in analysis.terms:
            start, end = analysis.extent(term)
            if previous_end:
                self.text += f"{space},{space}" if _BREAK.search(analysis.text, previous_end, start) else space
            self._terms[len(self.text)], previous_end = term, end
            self.text += self._outline_of(term)

    @derived
    def mood(self) -> Mood:
        """The mood of the first pattern that matches. With no match it is a statement, which is the safe default."""
        for name, pattern in self._grammar.moods:
            if found := pattern.search(self.text):
                return Mood(name, self._terms.get(found.start("verb")) if "verb" in pattern.groupindex else None)
        return Mood(STATEMENT)

    def roles(self) -> Iterator[Role]:
        for name, pattern in self._grammar.roles:
            for found in pattern.finditer(self.text):
                word = self._terms.get(found.start("word"))
                named = self._terms.get(self.text.find("_", found.start()))
                if word and word.senses and all(word.senses) and named and named.value:
                    yield Role(name, word, named.value)

    def surroundings(self, value: Value) -> Surroundings:
        starts = list(self._terms)
        number = next(number for number, term in enumerate(self._terms.values()) if term.value is value)
        position = starts[number]

        def adjacent_meanings(other: int) -> Sense:
            senses = self._terms[other].senses
            return senses[0] if senses and "," not in self.text[min(position, other) : max(position, other)] else FILLER

        marked = f"{self.text[:position]}@{self.text[position + 1 :]}"
        cases = next((names for names, pattern in self._grammar.cases if pattern.search(marked)), "plain")
        before, after = starts[max(number - 1, 0)], starts[min(number + 1, len(starts) - 1)]
        return Surroundings(frozenset(cases.split()), adjacent_meanings(before), adjacent_meanings(after))

    def _outline_of(self, term: SentenceTerm) -> str:
        if term.value:
            return "0" if _NOT_NAMES.issuperset(term.value.types) else "_"
        language = self._analysis.language
        surfaces = [self._analysis.deep_forms[number].surface for number in term.tokens]
        if language == "ja":
            return "".join(surfaces)
        return " ".join(_with_inflection_mark(word, language) for word in " ".join(surfaces).split())


def _with_inflection_mark(word: str, language: str) -> str:
    found = token(word, language)
    spelled = word.capitalize() if found.category == "noun" else word
    is_base = found.deep == word or (language == "de" and found.deep == word + "n")  # Or an imperative.
    return spelled if is_base else spelled + "*"
