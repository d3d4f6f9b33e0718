"""A sentence as the paper's two lists: the deep forms of its words, and its unknown values."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from .analyser import Names
from .closed_words import CATEGORIES
from .detection import detect, evident
from .document import Entry, sections
from .lexicon import Lexicon, words_and_signs
from .literals import DAY_ORDERS, Readings, Span, literals, quotations
from .morphology import Token, tokens

SETTINGS = ("dates", "confidence", "margin")
_EITHER = ["en", "de"]
"""Where nothing tells English from German, `1.250` has both of its readings."""


class Value(NamedTuple):
    """An entry of the unknown value list. `types` are its entity types, or else its data type."""

    surface: str
    types: list[str]
    readings: Readings
    place: int
    """How many entries of the deep form list come before it."""


@dataclass(frozen=True)
class Analysis:
    language: str
    deep_forms: list[Token]
    unknown_values: list[Value]

    @property
    def features(self) -> list[str]:
        """Each deep form, then `<date>` for a first date, `<date>#2` for a second, and so on for each type."""
        counts = Counter(kind for value in self.unknown_values for kind in value.types)
        counted = [f"<{kind}>#{n + 1}" if n else f"<{kind}>" for kind, count in counts.items() for n in range(count)]
        return [form for token in self.deep_forms for form in token.deep.split()] + counted

    def as_dict(self) -> dict[str, Any]:
        return {
            "language": self.language,
            "deep_forms": [token._asdict() for token in self.deep_forms],
            "unknown_values": [{"surface": value.surface, "types": value.types} for value in self.unknown_values],
            "features": self.features,
        }


class Reader:
    """Analyses sentences by an interface file."""

    def __init__(self, interface: str, languages: Collection[str]) -> None:
        self.lexicon = Lexicon(sections(interface)["lexicon"])
        self.languages = {*languages, *self.lexicon.languages, *["en"] * bool(self.lexicon.concepts)}
        dates = settings(interface).get("dates")
        self._day_order = dates.text(DAY_ORDERS) if dates else None

    def analyse(self, text: str, names: Names | None = None) -> Analysis:
        text, quoted = quotations(text)
        possible = self._languages(text, quoted)
        spans = self._values(text, quoted, possible, names)
        pieces = _between(text, spans)
        # A name says nothing about the language of the sentence around it.
        rest = [word for piece in pieces for word in piece]
        sure = evident(rest, self.languages, self.lexicon.words)
        settled = [sure] if sure else possible if possible == ["ja"] else _EITHER
        if settled != possible:
            spans = self._values(text, quoted, settled, names)
            pieces = _between(text, spans)
        language = detect(rest, self.languages) if settled == _EITHER else settled[0]
        forms: list[Token] = []
        values = []
        for piece, span in zip(pieces, [*spans, None], strict=True):
            forms += self.lexicon.apply(tokens(piece, language), language)
            if span:
                values.append(Value(text[span.start : span.end], span.kinds, span.readings, len(forms)))
        return Analysis(language, forms, values)

    def _languages(self, text: str, quoted: list[Span]) -> list[str]:
        """A first guess, before the names are known."""
        unquoted = [word for piece in _between(text, quoted) for word in piece]
        language = evident(unquoted, self.languages, self.lexicon.words)
        return [language] if language else _EITHER

    def _values(self, text: str, quoted: list[Span], languages: list[str], names: Names | None) -> list[Span]:
        """The values of a text, in order and apart. The longest wins, but a name never splits another value."""
        spans = _apart(quoted + _apart(list(literals(text, languages, self._day_order))), len(quoted))
        if names is None:
            return spans
        places = {(span.start, span.end): span for span in spans}
        inside = {place for span in spans for place in range(span.start + 1, span.end)}
        found = [Span(start, end, [], names.named(text[start:end].strip())) for start, end, _, _ in quoted]
        found += names.find(text, languages[0], lambda word: self._is_ordinary(word, languages))
        for start, end, _, readings in found:
            if readings and start not in inside and end not in inside:
                literal = places.get((start, end))
                # Where ids are numbers, any quantity may happen to be one, so it stays a number as well.
                kinds = sorted(readings) + ["number"] * bool(literal and "number" in literal.kinds)
                places[start, end] = Span(start, end, kinds, (literal.readings if literal else {}) | readings)
        return _apart(list(places.values()))

    def _is_ordinary(self, word: str, languages: list[str]) -> bool:
        return any(word in self.lexicon.words[each] or word in CATEGORIES.get(each, ()) for each in languages)


def settings(interface: str) -> dict[str, Entry]:
    return sections(interface)["settings"].mapping(SETTINGS)


def _apart(spans: list[Span], certain: int = 0) -> list[Span]:
    """Drop each span that overlaps a longer one, or one of the first `certain`."""
    taken: set[int] = set()
    kept = []
    for span in spans[:certain] + sorted(spans[certain:], key=lambda span: (span.start - span.end, span.start)):
        if taken.isdisjoint(places := range(span.start, span.end)):
            taken.update(places)
            kept.append(span)
    return sorted(kept, key=lambda span: span.start)


def _between(text: str, spans: list[Span]) -> list[list[str]]:
    """The words before, between and after the spans."""
    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
    return [words_and_signs(text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]
