"""The result of analysing a sentence: the deep forms of its words, and its values."""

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
    """A number, date, quotation, identifier or name in a sentence. `surface` is its text."""

    surface: str
    span: Span
    position: int
    """How many of the sentence's `deep_forms` come before it."""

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
    """Its alternative senses. A value has none."""
    tokens: range = range(0)
    """Its indices in the sentence's `deep_forms`."""
    value: Value | None = None
    is_known: bool = True
    """False for a word that is neither in the lexicon nor in the language's grammar file."""
    feature_meanings: Sense = frozenset()
    """The meanings that it adds to the features: from the grammar file, or from the word's stem or parts."""


@dataclass(frozen=True)
class Analysis:
    """What was found in a sentence, before any command is chosen."""

    text: str
    """The sentence in Unicode's normal form NFKC. The spans of values index into this."""
    language: str
    deep_forms: list[Token]
    unknown_values: list[Value]
    terms: list[SentenceTerm]
    """Words and values together, in order. It is empty if the reader does not read meanings."""

    @derived
    def features(self) -> list[str]:
        """The learners' features: the deep forms, the types of the values, and the grammatical meanings.

        Values are counted, so the first date gives `<date>` and the second `<date>#2`.
        """
        counts = Counter(kind for value in self.unknown_values for kind in value.types)
        if periods := counts.pop("period", 0) if self.terms else 0:  # A period counts as two dates.
            counts["date"] += 2 * periods
        value_features = [
            f"<{kind}>#{n + 1}" if n else f"<{kind}>" for kind, count in counts.items() for n in range(count)
        ]
        meanings = [meaning for term in self.terms for meaning in sorted(term.feature_meanings)]
        meanings += [f"[{value.span.relative}]" for value in self.unknown_values if value.span.relative]
        if self.terms and self.is_question:
            meanings.append("[question]")
        forms = [form for token in self.deep_forms for form in token.deep.split()]
        return forms + value_features + [meaning for meaning in dict.fromkeys(meanings) if meaning not in forms]

    @derived
    def is_question(self) -> bool:
        """Whether it is a question, by its question mark or its words. `Could you cancel it?` is a request."""
        rules = grammar(self.language)
        # German nouns are masked, because one may have the same ending as the verb that opens a question.
        words = ["n" if self.language == "de" and each.category == "noun" else each.surface for each in self.deep_forms]
        for value in reversed(self.unknown_values):
            words.insert(value.position, "_")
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
        """Where each token begins and ends in `text`.

        Tokens are case-folded and have lost their punctuation, so each is searched for after the end of the previous
        one.
        """
        characters = [fold(character) for character in self.text]
        folded = "".join(characters)
        original_positions = [position for position, each in enumerate(characters) for _ in each] + [len(self.text)]
        value_ends = {value.position: len("".join(characters[: value.span.end])) for value in self.unknown_values}
        extents, searched_to = [], 0
        for number, token in enumerate(self.deep_forms):
            searched_to = max(searched_to, value_ends.get(number, 0))
            starts = []
            for piece in token.surface.split() if self.language != "ja" else token.surface:
                if (start := folded.find(piece, searched_to)) >= 0:
                    starts.append(start)
                    searched_to = start + len(piece)
            extents.append(
                (original_positions[starts[0]], original_positions[searched_to - 1] + 1)
                if starts
                else (original_positions[searched_to], original_positions[searched_to])
            )
        return extents
