"""The form of a sentence: whether it is a request, and what its word order says of its values.

Each language's patterns (see `Grammar`) are matched against an outline. There a name is `_`, any other value `0`, and
a break between clauses `,`. An inflected word ends in `*`, and a German noun has its capital. `Hi, we shipped 5 Steel
Bolts` is `hi , we shipped* 0 _`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..support.derived import derived
from .analysis import Analysis, SentenceTerm, Value
from .grammar import FILLER, Sense, grammar
from .morphology import token

REQUEST, STATEMENT = "request", "statement"
_BREAK = re.compile(r"[,:;.!–—、。]|\s-\s")
_NOT_NAMES = frozenset({"number", "integer", "date", "period"})


@dataclass(frozen=True)
class Mood:
    name: str
    """`request`, `supposition`, `wish`, `report` or `statement`."""
    verb: SentenceTerm | None = None
    """The first word of a request, if only its place says that it is a verb."""


@dataclass(frozen=True)
class Role:
    """The name `value` is the `subject`, the `object`, the `owner` or an `instance` of `word`."""

    name: str
    word: SentenceTerm
    value: Value


class Outline:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._grammar = analysis, grammar(analysis.language)
        self._terms: dict[int, SentenceTerm] = {}
        """By where they begin in `text`."""
        self.text, done, space = "", 0, self._grammar.space
        for term in analysis.terms:
            start, end = analysis.extent(term)
            if done:
                self.text += f"{space},{space}" if _BREAK.search(analysis.text, done, start) else space
            self._terms[len(self.text)], done = term, end
            self.text += self._spelled(term)

    @derived
    def mood(self) -> Mood:
        """That of the first pattern that matches. So a sentence is a request only if it has the form of one."""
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

    def cases(self, value: Value) -> frozenset[str]:
        """What the preposition or particle of a value may make of it: such as `of` or `to`; or else `plain`."""
        place = self._place(value)
        marked = f"{self.text[:place]}@{self.text[place + 1 :]}"
        found = (names for names, pattern in self._grammar.cases if pattern.search(marked))
        return frozenset(next(found, "plain").split())

    def before(self, value: Value) -> Sense:
        """The meanings of the word right before a value in its clause, such as `order` in `order 7`."""
        place = self._place(value)
        return self._touching(place, max((each for each in self._terms if each < place), default=place))

    def after(self, value: Value) -> Sense:
        """Those of the word right after it, such as its unit."""
        place = self._place(value)
        return self._touching(place, min((each for each in self._terms if each > place), default=place))

    def beside(self, value: Value) -> Sense:
        return self.before(value) | self.after(value)

    def _touching(self, place: int, other: int) -> Sense:
        senses = self._terms[other].senses
        return senses[0] if senses and "," not in self.text[min(place, other) : max(place, other)] else FILLER

    def _place(self, value: Value) -> int:
        return next(place for place, term in self._terms.items() if term.value is value)

    def _spelled(self, term: SentenceTerm) -> str:
        if term.value:
            return "0" if _NOT_NAMES.issuperset(term.value.types) else "_"
        language = self._analysis.language
        surfaces = [self._analysis.deep_forms[number].surface for number in term.tokens]
        if language == "ja":
            return "".join(surfaces)
        return " ".join(_marked(word, language) for word in " ".join(surfaces).split())


def _marked(word: str, language: str) -> str:
    found = token(word, language)
    spelled = word.capitalize() if found.category == "noun" else word
    is_base = found.deep == word or (language == "de" and found.deep == word + "n")  # Or an imperative.
    return spelled if is_base else spelled + "*"
