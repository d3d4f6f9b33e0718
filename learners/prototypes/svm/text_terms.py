"""How `svm-pro` reads one text column: as sentences or as documents."""

from collections.abc import Sequence

import numpy as np

from ...encoding.row_hashes import hashes
from ...support.arrays import Flags, Ints, Words
from ...tables.words import spaced_words
from .grams import Letters, Terms, Texts
from .keys import FIRST_TEXT_GROUP, GROUP_BITS, group_bits, hash_bits
from .vocabulary import UNKNOWN, Vocabulary

WORDS, PIECES, CONTEXT = KINDS = range(3)
"""Of a sentence: words and their pairs, n-grams, and pairs of stems. Of a document: words, stems, and opening stems."""
SENTENCE_LENGTHS, DOCUMENT_LENGTHS = (0.6, 0.9, 0.6), (0.7, 0.5, 0.38)
"""The length that the terms of each kind are scaled to."""
DOCUMENT_BYTES = 160
"""A column whose texts are this long on average, in UTF-8, holds documents."""
BOILERPLATE = 0.75
"""A word that this share of the instances have says nothing of a text."""
FORMAT_1_CHARACTERS = 100_000
"""A model of format 1 reads no further."""
_SLOTS = ((1 << GROUP_BITS) - FIRST_TEXT_GROUP) // len(KINDS)


def are_documents(texts: Sequence[str]) -> bool:
    """Return whether a column's texts are long enough to do better, and far quicker, without n-grams and pairs."""
    sizes = [len(text.encode(errors="replace")) for text in texts if text]
    return bool(sizes) and sum(sizes) >= DOCUMENT_BYTES * len(sizes)


class TextTerms:
    """The terms of the text column `name`, which is the `number`-th. It has a group for each kind of term."""

    def __init__(self, name: str, number: int, format: int, *, documents: bool) -> None:
        self.name, self.format, self.documents = name, format, documents
        self.groups = FIRST_TEXT_GROUP + number % _SLOTS * len(KINDS) + np.array(KINDS)
        self.lengths = DOCUMENT_LENGTHS if documents else SENTENCE_LENGTHS
        self._group_bits, self._salt = group_bits(self.groups), np.array(hashes([name])[0] | np.uint64(1))

    def split(self, cells: Sequence[str]) -> Texts:
        """Cut cells into words."""
        if self.format == 1:
            cells = [cell[:FORMAT_1_CHARACTERS] for cell in cells]
        spaced = [spaced_words(cell, self.format) for cell in cells]
        return Texts(spaced if self.documents else [" ".join(text.split()) for text in spaced])

    def keys(self, texts: Texts) -> tuple[Ints, Words]:
        """Return the row and the key of each term, repeats included."""
        terms = self._terms(texts)
        return terms.rows, hash_bits(terms.hashes * self._salt) | self._group_bits.repeat(terms.sizes)

    def word_keys(self, texts: Texts) -> Words:
        """Return the keys of the terms that `Texts.spelled` can name, in its order: the words, and then any pairs."""
        written, words = texts.written, texts.word_hashes(texts.written)
        if not self.documents:
            words = np.concatenate((words, written.hashes(written.starts[:-1], written.stops[1:])))
        return self._as_words(words)

    def unknown(self, cells: Sequence[str], vocabulary: Vocabulary, instances: int) -> Flags:
        """Return which cells have an unknown word, and no known one but numbers and boilerplate."""
        texts = self.split(cells)
        written, plain = (
            vocabulary.numbers(self._as_words(texts.word_hashes(letters)))
            for letters in (texts.written, self._unmarked(texts))
        )
        terms = np.where(written == UNKNOWN, plain, written)
        initials = texts.written.codes[texts.written.starts[texts.words]]
        is_word = (initials < ord("0")) | (initials > ord("9"))
        telling = is_word & (terms != UNKNOWN) & (vocabulary.shares(terms, instances) < BOILERPLATE)
        unknown = np.zeros(len(cells), bool)
        unknown[texts.word_rows[is_word & (terms == UNKNOWN)]] = True
        unknown[texts.word_rows[telling]] = False
        return unknown

    def _terms(self, texts: Texts) -> Terms:
        unmarked = self._unmarked(texts)
        return texts.document_terms(unmarked) if self.documents else texts.sentence_terms(unmarked)

    def _unmarked(self, texts: Texts) -> Letters:
        return texts.written if self.format == 1 else texts.unmarked(shortened=not self.documents)

    def _as_words(self, hashed: Words) -> Words:
        keys: Words = hash_bits(hashed * self._salt) | self._group_bits[WORDS]
        return keys
