"""Analysing a sentence by an interface file."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date

from ..tables.dates import DAY_ORDERS
from .analysis import Analysis, SentenceTerm, Value
from .closed_words import CATEGORIES
from .detection import detect, evident
from .document import sections, settings
from .grammar import FILLER, Sense
from .lexicon import Lexicon, words_and_signs
from .literals import literals, quotations, written_dates
from .meanings import join_english_particle, join_german_particle, terms_of
from .morphology import Token, tokens
from .number_words import number_words
from .spans import Names, Span, apart
from .times import times

_EITHER = ["en", "de"]
"""Where nothing tells English from German, `1.250` has both of its readings."""


class SentenceReader:
    """Analyses sentences in `languages` and those of the lexicon.

    Without `reads_meanings`, it finds no relative dates, periods, number words or meanings.
    """

    def __init__(self, interface: str, languages: Collection[str], *, reads_meanings: bool = True) -> None:
        self.lexicon = Lexicon(sections(interface)["lexicon"])
        self.languages = {*languages, *self.lexicon.languages}
        if self.lexicon.concepts:
            self.languages.add("en")
        dates = settings(interface).get("dates")
        self._day_order = dates.text(DAY_ORDERS) if dates else None
        self._reads_meanings = reads_meanings

    def analyse(
        self, text: str, names: Names | None = None, today: date | None = None, given: Sequence[Span] = ()
    ) -> Analysis:
        """Analyse a sentence. `today` changes the readings of dates, and no feature.

        `given` are values that the caller has found in the `text` of an earlier analysis of this sentence.
        """
        text, quoted = quotations(text)
        today = today or date.today()

        def values_in(languages: list[str]) -> list[Span]:
            return apart([*given, *self._values(text, quoted, languages, names, today)], len(given))

        possible = self._languages(text, quoted)
        spans = values_in(possible)
        pieces = _between(text, spans)
        # A name says nothing about the language of the sentence around it.
        rest = [word for piece in pieces for word in piece]
        sure = evident(rest, self.languages, self.lexicon.words)
        if not sure and self._reads_meanings and any("period" in span.readings for span in spans):
            sure = possible[0] if len(possible) == 1 else None  # The words of a date do.
        settled = [sure] if sure else possible if possible == ["ja"] else _EITHER
        if settled != possible:
            spans = values_in(settled)
            pieces = _between(text, spans)
        language = detect(rest, self.languages) if settled == _EITHER else settled[0]
        lemmas = [tokens(piece, language) for piece in pieces]
        if language != "ja" and self._reads_meanings:
            join_particle = join_german_particle if language == "de" else join_english_particle
            join_particle(lemmas, self.lexicon)
        forms: list[Token] = []
        values = []
        for piece, span in zip(lemmas, [*spans, None], strict=True):
            forms += self.lexicon.apply(piece, language)
            if span:
                values.append(Value(text[span.start : span.end], span, len(forms)))
        terms = terms_of(forms, values, language, self.lexicon) if self._reads_meanings else []
        return Analysis(text, language, forms, values, terms)

    def terms(self, text: str, language: str) -> list[SentenceTerm]:
        """The terms of a few words, of which none is taken for a value."""
        forms = list(self.lexicon.apply(tokens(words_and_signs(text), language), language))
        return terms_of(forms, [], language, self.lexicon)

    def meanings(self, text: str, language: str) -> Sense:
        """The first sense of each of a few words, together."""
        return FILLER.union(*(term.senses[0] for term in self.terms(text, language)))

    def _languages(self, text: str, quoted: list[Span]) -> list[str]:
        """A first guess, before the names are known."""
        unquoted = [word for piece in _between(text, quoted) for word in piece]
        language = evident(unquoted, self.languages, self.lexicon.words)
        return [language] if language else _EITHER

    def _literals(self, text: str, languages: list[str], today: date) -> list[Span]:
        """Dates, numbers and identifiers. Of equal spans, the first is meant."""
        if not self._reads_meanings:
            dates = [Span(each.start, each.end, ["date"], {}) for each in written_dates(text, languages, None)]
            return [*dates, *literals(text, languages)]
        plain = list(literals(text, languages))
        also = {(span.start, span.end): span.readings for span in reversed(plain)}
        # 2026 is a year, a number and an identifier.
        spans = [*times(text, languages, self._day_order, today), *number_words(text, languages)]
        return [replace(span, readings=also.get((span.start, span.end), {}) | span.readings) for span in spans] + plain

    def _values(
        self, text: str, quoted: list[Span], languages: list[str], names: Names | None, today: date
    ) -> list[Span]:
        """The values of a text, in order and apart. The longest wins, but a name never splits another value."""
        spans = apart(quoted + apart(self._literals(text, languages, today)), len(quoted))
        if names is None:
            return spans
        places = {(span.start, span.end): span for span in spans}
        inside = {place for span in spans for place in range(span.start + 1, span.end)}
        found = [replace(span, readings=names.named(text[span.start : span.end].strip())) for span in quoted]
        found += names.find(text, languages[0], lambda word: self._is_ordinary(word, languages))
        for name in found:
            if name.readings and name.start not in inside and name.end not in inside:
                literal = places.get((name.start, name.end), name)
                types = sorted(name.readings)
                if "number" in literal.types:  # Where ids are numbers, any quantity may happen to be one.
                    types.append("number")
                places[name.start, name.end] = replace(literal, types=types, readings=literal.readings | name.readings)
        return apart(list(places.values()))

    def _is_ordinary(self, word: str, languages: list[str]) -> bool:
        return any(word in self.lexicon.words[each] or word in CATEGORIES.get(each, ()) for each in languages)


def _between(text: str, spans: list[Span]) -> list[list[str]]:
    """The words before, between and after the spans."""
    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
    return [words_and_signs(text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]
