"""Analysing a sentence with the lexicon and the settings of an interface file."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date

from ..tables.dates import DAY_ORDERS
from .analysis import Analysis, SentenceTerm, Value
from .detection import detect, detect_without_dictionary
from .function_words import CATEGORIES
from .grammar import Sense, union_of
from .interface_yaml import sections, settings
from .lexicon import Lexicon, words_and_signs
from .literals import literals, quotations, written_dates
from .meanings import join_english_particle, join_german_particle, terms_of
from .morphology import Token, tokens
from .number_words import number_words
from .spans import Names, Span, without_overlaps
from .times import times

_ENGLISH_OR_GERMAN = ["en", "de"]
"""Used if nothing tells the two apart. `1.250` then has both of its readings."""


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
            return without_overlaps([*given, *self._values(text, quoted, languages, names, today)], len(given))

        first_guess = self._guess_languages(text, quoted)
        spans = values_in(first_guess)
        pieces = _words_between(text, spans)
        # A name says nothing about the language of the sentence around it.
        other_words = [word for piece in pieces for word in piece]
        detected = detect_without_dictionary(other_words, self.languages, self.lexicon.words)
        if not detected and self._reads_meanings and any("period" in span.readings for span in spans):
            detected = first_guess[0] if len(first_guess) == 1 else None  # The words of a date show the language.
        if detected:
            languages_found = [detected]
        elif first_guess == ["ja"]:
            languages_found = first_guess
        else:
            languages_found = _ENGLISH_OR_GERMAN
        if languages_found != first_guess:
            spans = values_in(languages_found)
            pieces = _words_between(text, spans)
        language = detect(other_words, self.languages) if languages_found == _ENGLISH_OR_GERMAN else languages_found[0]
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
        """The terms of a short phrase, such as a table's name. No values are looked for in it."""
        forms = list(self.lexicon.apply(tokens(words_and_signs(text), language), language))
        return terms_of(forms, [], language, self.lexicon)

    def meanings(self, text: str, language: str) -> Sense:
        """The meanings of a short phrase, taking the first sense of each word."""
        return union_of(term.senses[0] for term in self.terms(text, language))

    def _guess_languages(self, text: str, quoted: list[Span]) -> list[str]:
        """The languages that the text may be in, judged before its names are found."""
        unquoted = [word for piece in _words_between(text, quoted) for word in piece]
        language = detect_without_dictionary(unquoted, self.languages, self.lexicon.words)
        return [language] if language else _ENGLISH_OR_GERMAN

    def _literals(self, text: str, languages: list[str], today: date) -> list[Span]:
        """Dates, numbers and identifiers. Of two equal spans, the first wins."""
        if not self._reads_meanings:
            dates = [Span(each.start, each.end, ["date"], {}) for each in written_dates(text, languages, None)]
            return [*dates, *literals(text, languages)]
        plain = list(literals(text, languages))
        plain_readings = {(span.start, span.end): span.readings for span in reversed(plain)}
        # 2026 is a year, a number and an identifier.
        spans = [*times(text, languages, self._day_order, today), *number_words(text, languages)]
        return [
            replace(span, readings=plain_readings.get((span.start, span.end), {}) | span.readings) for span in spans
        ] + plain

    def _values(
        self, text: str, quoted: list[Span], languages: list[str], names: Names | None, today: date
    ) -> list[Span]:
        """The values of a text, in order. Where they overlap the longest wins, but a name never splits a value."""
        spans = without_overlaps(quoted + without_overlaps(self._literals(text, languages, today)), len(quoted))
        if names is None:
            return spans
        by_extent = {(span.start, span.end): span for span in spans}
        inside = {position for span in spans for position in range(span.start + 1, span.end)}
        found = [replace(span, readings=names.named(text[span.start : span.end].strip())) for span in quoted]
        found += names.find(text, languages[0], lambda word: self._is_common_word(word, languages))
        for name in found:
            if name.readings and name.start not in inside and name.end not in inside:
                literal = by_extent.get((name.start, name.end), name)
                types = sorted(name.readings)
                if "number" in literal.types:  # Where ids are numbers, any quantity may happen to be one.
                    types.append("number")
                by_extent[name.start, name.end] = replace(
                    literal, types=types, readings=literal.readings | name.readings
                )
        return without_overlaps(list(by_extent.values()))

    def _is_common_word(self, word: str, languages: list[str]) -> bool:
        return any(word in self.lexicon.words[each] or word in CATEGORIES.get(each, ()) for each in languages)


def _words_between(text: str, spans: list[Span]) -> list[list[str]]:
    """The words before, between and after the spans."""
    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
    return [words_and_signs(text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]
