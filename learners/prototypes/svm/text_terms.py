"""How `svm-pro` reads one text column: as sentences, paragraphs or documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...encoding.row_hashes import hashes
from ...support.arrays import Ints, Words
from ...tables.reading_settings import ReadingSettings
from ...tables.words import spaced_words
from .grams import Letters, Texts
from .keys import FIRST_TEXT_GROUP, GROUP_BITS, group_bits, hash_bits
from .vocabulary import UNKNOWN, Vocabulary

WORDS, PIECES, CONTEXT = KINDS = range(3)
"""Words, with any pairs; n-grams, or in a long text stems; and pairs of stems, or in a long text its opening."""
BOILERPLATE = 0.75
"""A word that this share of the instances have says nothing of a text."""
GLANCE = 12
"""So many words at the start of a text are compared with the telling ones, which spares most texts a second reading."""
_SLOTS = ((1 << GROUP_BITS) - FIRST_TEXT_GROUP) // len(KINDS)


class Style(NamedTuple):
    """The terms that suit texts of some length. A version stores the name of each column's style."""

    least_bytes: int
    """Of the column's average text, in UTF-8."""
    is_long: bool
    has_pairs: bool
    lengths: tuple[float, float, float]
    """What the terms of each kind are scaled to."""


SENTENCES = "sentences"
STYLES = {
    "documents": Style(600, is_long=True, has_pairs=False, lengths=(0.59, 0.42, 0.32)),
    "paragraphs": Style(160, is_long=True, has_pairs=True, lengths=(0.75, 0.42, 0.32)),
    SENTENCES: Style(0, is_long=False, has_pairs=True, lengths=(0.6, 0.9, 0.6)),
}


class Spans(NamedTuple):
    starts: Ints
    stops: Ints
    keys: Words


def style_for(texts: Sequence[str]) -> str:
    """Return the name of the style for a column. Long texts do better, and far quicker, without n-grams."""
    sizes = [len(text if text.isascii() else text.encode(errors="replace")) for text in texts if text]
    average = sum(sizes) / max(len(sizes), 1)
    return next(name for name, style in STYLES.items() if average >= style.least_bytes)


class TextTerms:
    """The terms of the text column `name`, which is the `number`-th. It has a group for each kind of term."""

    def __init__(self, name: str, number: int, reading: ReadingSettings, style: Style) -> None:
        self.name, self.reading, self.style = name, reading, style
        self.groups = FIRST_TEXT_GROUP + number % _SLOTS * len(KINDS) + np.array(KINDS)
        self._group_bits, self._salt = group_bits(self.groups), np.array(hashes([name])[0] | np.uint64(1))
        self._telling: set[str] = set()  # A cache of the words of the vocabulary that `unknown` has found to count.

    def split(self, cells: Sequence[str]) -> Texts:
        """Cut cells into words."""
        limit, signs_are_words = self.reading.max_characters, self.reading.signs_are_words
        spaced = [spaced_words(cell[:limit], signs_are_words=signs_are_words) for cell in cells]
        return Texts(list(map(_single_spaced, spaced)) if self.style.has_pairs else spaced)

    def keys(self, texts: Texts) -> tuple[Ints | None, Words]:
        """Return the row of each term, or None if there is one text, and its key. Terms may repeat."""
        unmarked = self._unmarked(texts)
        terms = (
            texts.long_terms(unmarked, pairs=self.style.has_pairs)
            if self.style.is_long
            else texts.sentence_terms(unmarked)
        )
        return terms.rows, hash_bits(terms.hashes * self._salt) | self._group_bits.repeat(terms.sizes)

    def spans(self, texts: Texts) -> Spans:
        """Return the terms that a person can read: the words, and after them any pairs of words."""
        starts, stops = texts.word_spans(pairs=self.style.has_pairs)
        return Spans(starts, stops, self._as_words(texts.written.hashes(starts, stops)))

    def unknown(self, cells: Sequence[str], vocabulary: Vocabulary, instances: int) -> list[int]:
        """Return the places of the cells that have an unknown word, and no known one but numbers and boilerplate."""
        places = [place for place, cell in enumerate(cells) if self._telling.isdisjoint(cell.split(None, GLANCE))]
        if not places:
            return []
        texts = self.split([cells[place] for place in places])
        letters = texts.written
        written, plain = (
            vocabulary.numbers(self._as_words(each.word_hashes())) for each in (letters, self._unmarked(texts))
        )
        terms = np.where(written == UNKNOWN, plain, written)
        rows, initials = letters.rows(letters.starts), letters.codes[letters.starts]
        is_word = (initials < ord("0")) | (initials > ord("9"))
        telling = is_word & (terms != UNKNOWN) & (vocabulary.shares(terms, instances) < BOILERPLATE)
        kept = telling & (written != UNKNOWN)
        self._telling.update(filter(str.isalpha, texts.spelled(letters.starts[kept], letters.stops[kept])))
        unknown = np.zeros(len(places), bool)
        unknown[rows[is_word & (terms == UNKNOWN)]] = True
        unknown[rows[telling]] = False
        return [places[row] for row in unknown.nonzero()[0].tolist()]

    def _unmarked(self, texts: Texts) -> Letters:
        return texts.unmarked(shortened=not self.style.is_long) if self.reading.ignores_accents else texts.written

    def _as_words(self, hashed: Words) -> Words:
        keys: Words = hash_bits(hashed * self._salt) | self._group_bits[WORDS]
        return keys


def _single_spaced(text: str) -> str:
    """Return words with one space between them. This is faster than splitting and joining."""
    while "  " in text:
        text = text.replace("  ", " ")
    return text.strip()
