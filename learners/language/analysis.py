"""A sentence as the paper's two lists: the deep forms of its words, and its unknown values."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..support.derived import derived
from ..tables.values import fold
from .grammar import Sense, grammar
from .morphology import Token
from .spans import Readings, Span


@dataclass(frozen=True, eq=False)
class Value:
    """An entry of the unknown value list."""

    surface: str
    span: Span
    place: int
    """How many entries of the deep form list come before it."""

    @property
    def types(self) -> list[str]:
        """Its entity types, or else its data type."""
        return self.span.types

    @property
    def readings(self) -> Readings:
        """What it can stand for, by type."""
        return self.span.readings


@dataclass(frozen=True, eq=False)
class SentenceTerm:
    """A word, a phrase or a value, with what it may mean in any language."""

    senses: tuple[Sense, ...]
    """Alternatives. A value has none."""
    tokens: range = range(0)
    """Its entries of the deep form list."""
    value: Value | None = None
    is_known: bool = True
    """False for a word that neither the lexicon nor the closed word classes have."""
    closed: Sense = frozenset()
    """What the closed word classes, or the word's parts, add to the features."""


@dataclass(frozen=True)
class Analysis:
    """What was found in a sentence, before any command is chosen."""

    text: str
    """In Unicode's normal form. The spans of values refer to this."""
    language: str
    deep_forms: list[Token]
    unknown_values: list[Value]
    terms: list[SentenceTerm]
    """Words and values together, in order. It is empty unless the reader `reads_meanings`."""

    @derived
    def features(self) -> list[str]:
        """Each deep form; `<date>` for a first date, `<date>#2` for a second, and so on; and closed meanings."""
        counts = Counter(kind for value in self.unknown_values for kind in value.types)
        if periods := counts.pop("period", 0) if self.terms else 0:  # A period is its first and its last day.
            counts["date"] += 2 * periods
        counted = [f"<{kind}>#{n + 1}" if n else f"<{kind}>" for kind, count in counts.items() for n in range(count)]
        meanings = [meaning for term in self.terms for meaning in sorted(term.closed)]
        meanings += [f"[{value.span.relative}]" for value in self.unknown_values if value.span.relative]
        if self.terms and self.is_question:
            meanings.append("[question]")
        forms = [form for token in self.deep_forms for form in token.deep.split()]
        return forms + counted + [meaning for meaning in dict.fromkeys(meanings) if meaning not in forms]

    @derived
    def is_question(self) -> bool:
        """Whether the sentence asks, by its question mark or its words. `Could you cancel it?` is a request."""
        rules = grammar(self.language)
        # A German noun may end as the verb that opens a question does.
        words = ["n" if self.language == "de" and each.category == "noun" else each.surface for each in self.deep_forms]
        for value in reversed(self.unknown_values):
            words.insert(value.place, "_")
        text, requests = rules.request.subn("_", rules.space.join(words))
        marks = self.text.count("?") - sum(value.surface.count("?") for value in self.unknown_values)
        return bool(rules.question.search(text) or (marks and not requests))

    def extent(self, term: SentenceTerm) -> tuple[int, int]:
        """Where a term begins and ends in `text`."""
        if term.value:
            return term.value.span.start, term.value.span.end
        return self._token_extents[term.tokens[0]][0], self._token_extents[term.tokens[-1]][1]

    def written(self, first: SentenceTerm, last: SentenceTerm | None = None) -> str:
        """A term, or everything from one to another, as it was typed."""
        return self.text[self.extent(first)[0] : self.extent(last or first)[1]]

    def as_dict(self) -> dict[str, Any]:
        return {
            "language": self.language,
            "deep_forms": [token._asdict() for token in self.deep_forms],
            "unknown_values": [{"surface": value.surface, "types": value.types} for value in self.unknown_values],
            "features": self.features,
        }

    @derived
    def _token_extents(self) -> list[tuple[int, int]]:
        """Tokens are folded and have lost their punctuation, so each is sought again, after the one before."""
        characters = [fold(character) for character in self.text]
        folded = "".join(characters)
        sources = [place for place, each in enumerate(characters) for _ in each] + [len(self.text)]
        value_ends = {value.place: len("".join(characters[: value.span.end])) for value in self.unknown_values}
        extents, done = [], 0
        for number, token in enumerate(self.deep_forms):
            done = max(done, value_ends.get(number, 0))
            starts = []
            for piece in token.surface.split() if self.language != "ja" else token.surface:
                if (start := folded.find(piece, done)) >= 0:
                    starts.append(start)
                    done = start + len(piece)
            extents.append((sources[starts[0]], sources[done - 1] + 1) if starts else (sources[done], sources[done]))
        return extents
