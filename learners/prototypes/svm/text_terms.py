"""The terms of one text column, which `svm-pro` reads as sentences, paragraphs or documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...support.arrays import Ints, Words
from ...support.hashing import hashes
from ...tables.reading_settings import ReadingSettings
from ...tables.words import spaced_texts
from .ngrams import CodePoints, JoinedTexts
from .vocabulary import FIRST_TEXT_GROUP, GROUP_BITS, UNKNOWN, Vocabulary, group_bits, hash_bits

WORDS, SUBWORDS, CONTEXT = KINDS = range(3)
"""The kinds of term. Words include word pairs. Subwords are n-grams, or stems in a long text. Context is pairs of
stems, or the opening stems of a long text.
"""
BOILERPLATE_FREQUENCY = 0.75
"""A word that occurs in this share of the instances says nothing about a text."""
QUICK_CHECK_WORDS = 12
"""If one of this many first words is already known to be informative, `unknown_cells` need not tokenise the text."""
_MAX_TEXT_COLUMNS = ((1 << GROUP_BITS) - FIRST_TEXT_GROUP) // len(KINDS)


class TextStyle(NamedTuple):
    """The terms that suit texts of some length. A version stores the name of each column's style."""

    min_bytes: int
    """The style applies where the column's average text has at least this many bytes in UTF-8."""
    is_long: bool
    has_pairs: bool
    norms: tuple[float, float, float]
    """The Euclidean norm that the terms of each kind are scaled to."""


SENTENCES = "sentences"
STYLES = {
    "documents": TextStyle(600, is_long=True, has_pairs=False, norms=(0.59, 0.42, 0.32)),
    "paragraphs": TextStyle(160, is_long=True, has_pairs=True, norms=(0.75, 0.42, 0.32)),
    SENTENCES: TextStyle(0, is_long=False, has_pairs=True, norms=(0.6, 0.9, 0.6)),
}


class Spans(NamedTuple):
    """Where some terms stand in joined texts, and their keys."""

    starts: Ints
    stops: Ints
    keys: Words


def style_for(texts: Sequence[str]) -> str:
    """Return the name of the style for a column. Long texts do better, and far quicker, without n-grams."""
    sizes = [len(text if text.isascii() else text.encode(errors="replace")) for text in texts if text]
    average = sum(sizes) / max(len(sizes), 1)
    return next(name for name, style in STYLES.items() if average >= style.min_bytes)


class TextTerms:
    """Finds the terms of one text column, the model's `number`-th. Each kind of term is a group of its own."""

    def __init__(self, name: str, number: int, reading: ReadingSettings, style: TextStyle) -> None:
        self.name, self.reading, self.style = name, reading, style
        self.groups = FIRST_TEXT_GROUP + number % _MAX_TEXT_COLUMNS * len(KINDS) + np.array(KINDS)
        self._group_bits, self._salt = group_bits(self.groups), np.array(hashes([name])[0] | np.uint64(1))
        self._informative_words: set[str] = set()  # A cache for `unknown_cells`.

    def split(self, cells: Sequence[str]) -> JoinedTexts:
        """Cut cells into words."""
        limit, signs_are_words = self.reading.max_characters, self.reading.signs_are_words
        spaced = spaced_texts([cell[:limit] for cell in cells], signs_are_words=signs_are_words)
        return JoinedTexts(spaced, single_spaced=self.style.has_pairs)

    def keys(self, texts: JoinedTexts) -> tuple[Ints | None, Words]:
        """Return the row of each term (None if there is only one text) and its key. Terms may repeat."""
        normalized = self._normalized(texts)
        terms = (
            texts.long_terms(normalized, pairs=self.style.has_pairs)
            if self.style.is_long
            else texts.sentence_terms(normalized)
        )
        return terms.rows, hash_bits(terms.hashes * self._salt) | self._group_bits.repeat(terms.sizes)

    def spans(self, texts: JoinedTexts) -> Spans:
        """Return the terms that a person can read: the words, and after them any pairs of words."""
        starts, stops = texts.word_spans(pairs=self.style.has_pairs)
        return Spans(starts, stops, self._word_keys(texts.written.hashes(starts, stops)))

    def unknown_cells(self, cells: Sequence[str], vocabulary: Vocabulary, instances: int) -> list[int]:
        """Return the positions of the cells that have an unknown word and no informative known one.

        Numbers and boilerplate are not informative.
        """
        candidates = [
            position
            for position, cell in enumerate(cells)
            if self._informative_words.isdisjoint(cell.split(None, QUICK_CHECK_WORDS))
        ]
        if not candidates:
            return []
        texts = self.split([cells[position] for position in candidates])
        code_points = texts.written
        written, normalized = (
            vocabulary.numbers(self._word_keys(each.word_hashes())) for each in (code_points, self._normalized(texts))
        )
        terms = np.where(written == UNKNOWN, normalized, written)
        rows, first_letters = code_points.rows(code_points.starts), code_points.codes[code_points.starts]
        is_word = (first_letters < ord("0")) | (first_letters > ord("9"))
        is_boilerplate = vocabulary.frequencies(terms, instances) >= BOILERPLATE_FREQUENCY
        is_informative = is_word & (terms != UNKNOWN) & ~is_boilerplate
        cacheable = is_informative & (written != UNKNOWN)
        spellings = texts.spelled(code_points.starts[cacheable], code_points.stops[cacheable])
        self._informative_words.update(filter(str.isalpha, spellings))
        is_unknown = np.zeros(len(candidates), bool)
        is_unknown[rows[is_word & (terms == UNKNOWN)]] = True
        is_unknown[rows[is_informative]] = False
        return [candidates[row] for row in is_unknown.nonzero()[0].tolist()]

    def _normalized(self, texts: JoinedTexts) -> CodePoints:
        if not self.reading.ignores_accents:
            return texts.written
        return texts.normalized(collapse_repeats=not self.style.is_long)

    def _word_keys(self, hashed: Words) -> Words:
        keys: Words = hash_bits(hashed * self._salt) | self._group_bits[WORDS]
        return keys
