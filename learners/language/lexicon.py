"""The interface file's lexicon, which maps the words of each language to concepts with English names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..tables.values import fold
from ..tables.words import words
from .detection import LANGUAGES
from .interface_yaml import Entry
from .morphology import Token, tokens

_LINKING_ELEMENTS = ("", "s", "es", "n", "en")
"""What German puts between the parts of a compound, as in Einkauf-s-preis."""
_MIN_PART_LENGTH = 4


class Concept(NamedTuple):
    name: str
    category: str | None


class _Terms(NamedTuple):
    """One language's terms, both as they are written and as lemmas."""

    written: dict[str, list[Concept]]
    lemmas: dict[str, list[Concept]]
    longest: int


class Lexicon:
    """A concept's own name is one of its English terms. A term may have several words, and several concepts."""

    def __init__(self, section: Entry) -> None:
        self._listed: dict[str, list[tuple[list[str], Concept]]] = {language: [] for language in LANGUAGES}
        self._terms: dict[str, _Terms] = {}
        self.languages: set[str] = set()
        self.concepts: set[str] = set()
        for name, entry in section.mapping().items():
            fields = entry.mapping((*LANGUAGES, "category"))
            category = fields.pop("category").text() if "category" in fields else None
            concept = Concept(concept_name(name) or entry.refuse("needs a name with letters in it."), category)
            self.concepts.add(concept.name)
            self._listed["en"].append((words(name), concept))
            for language, terms in fields.items():
                for term in terms.items():
                    self._listed[language].append(
                        (words_and_signs(term.text()) or term.refuse("has no word."), concept)
                    )
                    self.languages.add(language)
        self.words = {
            language: {term[0] for term, _ in listed if len(term) == 1} for language, listed in self._listed.items()
        }
        """For each language, the terms that are a single word."""

    def apply(self, found: list[Token], language: str) -> Iterator[Token]:
        """Replace lemmas by concepts, taking the longest term that matches at each position."""
        terms, start = self._terms_of(language), 0
        while start < len(found):
            for end in range(min(start + terms.longest, len(found)), start, -1):
                surface, lemma = _surface_and_lemma(found[start:end], language)
                if concepts := terms.written.get(surface) or terms.lemmas.get(lemma):
                    break
            last = found[end - 1]
            if not concepts and language == "de":
                concepts = _compound_concepts(surface, terms) or _compound_concepts(lemma, terms)
            if concepts:
                category = concepts[-1].category or found[start].category
                last = Token(surface, category, " ".join(dict.fromkeys(concept.name for concept in concepts)))
            yield last
            start = end

    def _terms_of(self, language: str) -> _Terms:
        """Terms are lemmatised when a sentence first needs them, so the other languages' libraries stay unloaded."""
        if language not in self._terms:
            written: dict[str, list[Concept]] = {}
            lemmas: dict[str, list[Concept]] = {}
            longest = 1
            for term, concept in self._listed[language]:
                found = tokens(term, language)
                surface, lemma = _surface_and_lemma(found, language)
                written.setdefault(surface, []).append(concept)
                lemmas.setdefault(lemma, []).append(concept)
                # Within a sentence, Japanese may be cut into more pieces than the term alone is.
                longest = max(longest, len(surface) if language == "ja" else len(found))
            self._terms[language] = _Terms(written, lemmas, longest)
        return self._terms[language]


def words_and_signs(text: str) -> list[str]:
    """Like `words`, but keep the percent sign. Unicode counts it as punctuation, yet it can decide the command."""
    return [word for piece in fold(text).split("%") for word in ("%", *words(piece))][1:]


def concept_name(text: str) -> str:
    """A concept as a feature: `Purchase price` is `purchase_price`."""
    return "_".join(words(text))


def _surface_and_lemma(found: Sequence[Token], language: str) -> tuple[str, str]:
    space = "" if language == "ja" else " "
    return space.join([token.surface for token in found]), space.join([token.deep for token in found])


def _compound_concepts(word: str, terms: _Terms) -> list[Concept] | None:
    """The concepts of a German word that is wholly made of terms, such as Material-bestand."""
    if len(word) > 64:
        return None
    concepts_up_to: dict[int, list[Concept]] = {0: []}
    for start in range(len(word)):
        for end in range(len(word), start + _MIN_PART_LENGTH - 1, -1) if start in concepts_up_to else ():
            if concepts := terms.written.get(word[start:end]) or terms.lemmas.get(word[start:end]):
                for link in _LINKING_ELEMENTS:
                    if word.startswith(link, end):
                        concepts_up_to.setdefault(end + len(link), concepts_up_to[start] + concepts)
    return concepts_up_to.get(len(word))
