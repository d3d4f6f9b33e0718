"""The terms of texts, as hashes. It is all numpy, so that answering needs no compiler.

A term is made of spans of the joined texts. With H the running sum of code·P^(position + 1), a span's hash is
(H[stop] − H[start]) / P^start, modulo 2⁶⁴: the same wherever the span stands. Hashes are stored, so this file is part
of the store's format.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...support.arrays import Flags, Ints, Words
from ...tables.words import DROPPED, unmarked_in_place

STEM = 4
"""A stem is a word's first characters."""
WINDOW = 6
"""In a sentence, a stem is paired with those of so many following words, in either order."""
OPENING = 12
"""So many words at the start of a document, where its subject or title stands, count a second time."""

_BASE = 0x9E3779B97F4A7C15
_EDGE = "\n"
_SPACE, _BORDER, _LETTER = range(3)
_UNSPACED = [
    [(0x3041, 0x309F)],  # hiragana
    [(0x30A0, 0x30FF), (0x31F0, 0x31FF)],  # katakana
    [(0x3005, 0x3007), (0x3400, 0x9FFF), (0xF900, 0xFAFF)],  # Han
    [(0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF)],  # Thai, Lao, Burmese and Khmer
]
_ELONGATED = re.compile(r"([^\d\0 ])\1\1+")


def _scripts() -> Ints:
    scripts = np.full(0x10000, _LETTER, np.uint8)
    scripts[[ord(" "), ord(_EDGE)]] = _SPACE, _BORDER
    for script, ranges in enumerate(_UNSPACED, _LETTER + 1):
        for first, last in ranges:
            scripts[first : last + 1] = script
    return scripts


def _powers(count: int) -> tuple[Words, Words]:
    up, down = (np.full(count, base, np.uint64).cumprod() for base in (_BASE, pow(_BASE, -1, 1 << 64)))
    return up * np.uint64(_BASE), down


def _gram_table() -> Flags:
    """For the scripts of three characters in a row, as one octal number: whether a 1- to 4-gram begins there.

    N-grams have 2 to 4 letters, or 1 or 2 of a denser script. One may begin or end with a space, but holds none.
    """
    first, second, third = np.indices((8, 8, 8)).reshape(3, -1)
    long = (first != _BORDER) & (first <= _LETTER) & (second >= _LETTER)
    return np.column_stack([first > _LETTER, long | (first >= _LETTER), long, long & (third >= _LETTER)])


def _neighbours(count: int) -> tuple[Ints, Ints]:
    """The pairs of places, among `count`, that are at most `WINDOW` apart."""
    right, back = (np.arange(count)[:, None] > np.arange(WINDOW)).nonzero()
    return right - back - 1, right


# For one sentence, the time goes to the number of numpy calls, so whatever can be is looked up.
_SCRIPTS, _POWERS, _GRAMS = _scripts(), _powers(1 << 17), _gram_table()
_NEIGHBOURS = [_neighbours(count) for count in range(40)]
_OCTAL, _SIZES = np.array([64, 8, 1]), np.arange(1, 5)


def runs(items: Ints) -> Ints:
    """Return where each run of equal items begins, and lastly how many items there are."""
    changes = np.empty(len(items) + 1, bool)
    changes[0] = changes[-1] = True
    np.not_equal(items[1:], items[:-1], changes[1:-1])
    return changes.nonzero()[0]


def _codes(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


class Letters:
    """Code points with their scripts, and where each word or border between two texts starts and stops."""

    def __init__(self, codes: Ints, scripts: Ints, starts: Ints, stops: Ints) -> None:
        self.codes, self.scripts, self.starts, self.stops = codes, scripts, starts, stops
        up, self._down = _POWERS if len(codes) <= len(_POWERS[0]) else _powers(len(codes))
        self._sums = np.zeros(len(codes) + 1, np.uint64)
        np.add.accumulate(codes * up[: len(codes)], out=self._sums[1:])

    def hashes(self, starts: Ints, stops: Ints) -> Words:
        hashes: Words = (self._sums[stops] - self._sums[starts]) * self._down[starts]
        return hashes

    def rows(self, places: Ints) -> Ints:
        """Return the text that each place is in."""
        borders = self.scripts == _BORDER
        borders[0] = False
        rows: Ints = borders.cumsum()[places]
        return rows

    def respelled(self, spelling: str) -> "Letters":
        """Return the same words in a spelling of the same length, less the characters that it marks as dropped."""
        codes = _codes(spelling)
        kept = codes != ord(DROPPED)
        kept[self.starts] = True
        places = np.concatenate(([0], kept.cumsum()))
        return Letters(codes[kept], self.scripts[kept], places[self.starts], places[self.stops])


class Terms(NamedTuple):
    """The row and the hash of each term of some texts. They are of three kinds, one after the other."""

    rows: Ints
    hashes: Words
    sizes: tuple[int, int, int]


class Texts:
    """Some texts, each a string of words and spaces. In a script that has no spaces, a run of one script is a word."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.count = len(texts)
        self.joined = "".join([f"{_EDGE} {text} " if text else f"{_EDGE} " for text in texts]) + _EDGE
        codes = _codes(self.joined)
        scripts = _SCRIPTS.take(codes, mode="clip")
        bounds = runs(scripts)
        run_scripts = scripts[bounds[:-1]]
        solid = run_scripts.nonzero()[0]
        self.written = Letters(codes, scripts, bounds[solid], bounds[1:][solid])
        is_border = run_scripts[solid] == _BORDER
        self.words = np.logical_not(is_border).nonzero()[0]
        """Which of the spans in `written` are words."""
        is_border[0] = False
        self.span_rows = is_border.cumsum()
        self.word_rows = self.span_rows[self.words]

    def word_hashes(self, letters: Letters) -> Words:
        return letters.hashes(letters.starts[self.words], letters.stops[self.words])

    def unmarked(self, *, shortened: bool) -> Letters:
        """Return the letters without their optional marks. With `shortened`, `nooo` is also `no`."""
        spelling = unmarked_in_place(self.joined)
        if shortened:
            spelling = _ELONGATED.sub(lambda run: run[1].ljust(len(run[0]), DROPPED), spelling)
        return self.written if spelling == self.joined else self.written.respelled(spelling)

    def sentence_terms(self, unmarked: Letters) -> Terms:
        """Return words and their pairs, as written; and in the `unmarked` letters, n-grams and pairs of stems."""
        written, count = self.written, len(self.words)
        # A border counts as a word in pairs, so that a text's first and last words are terms of their own.
        starts = np.concatenate((written.starts[self.words], written.starts[:-1]))
        words = written.hashes(starts, np.concatenate((written.stops[self.words], written.stops[1:])))
        plain_rows, plain = self._plain_words(unmarked, words[:count])

        places, sizes = _GRAMS.take(np.correlate(unmarked.scripts, _OCTAL), 0).nonzero()
        firsts, lasts = self._stems(unmarked)
        spans = unmarked.hashes(np.concatenate((places, firsts)), np.concatenate((places + _SIZES[sizes], lasts)))
        stems = spans[len(places) :].byteswap()  # Swapped, or products of sums would often agree.
        left, right = _NEIGHBOURS[count] if count < len(_NEIGHBOURS) else _neighbours(count)
        if self.count > 1:
            together = self.word_rows[left] == self.word_rows[right]
            left, right = left[together], right[together]

        hashes = np.concatenate((words, plain, spans[: len(places)], stems[left] * stems[right]))
        if self.count > 1:
            parts = self.word_rows, self.span_rows[:-1], plain_rows, unmarked.rows(places), self.word_rows[left]
            rows = np.concatenate(parts)
        else:
            rows = np.zeros(len(hashes), np.int64)
        return Terms(rows, hashes, (len(words) + len(plain), len(places), len(left)))

    def document_terms(self, unmarked: Letters) -> Terms:
        """Return words, as written; and in the `unmarked` letters, stems and those of the opening words.

        A script that has no spaces also gives its 1- and 2-grams, among the stems.
        """
        rows, words = self.word_rows, self.word_hashes(self.written)
        plain_rows, plain = self._plain_words(unmarked, words)
        stems = unmarked.hashes(*self._stems(unmarked))
        gram_rows, grams = rows[:0], stems[:0]
        if len(places := (unmarked.scripts > _LETTER).nonzero()[0]):
            starts = np.concatenate((places, places))
            gram_rows, grams = unmarked.rows(starts), unmarked.hashes(starts, np.concatenate((places + 1, places + 2)))
        is_opening = np.ones(len(rows), bool)
        np.not_equal(rows[OPENING:], rows[:-OPENING], is_opening[OPENING:])
        opening = is_opening.nonzero()[0]
        return Terms(
            np.concatenate((rows, plain_rows, rows, gram_rows, rows[opening])),
            np.concatenate((words, plain, stems, grams, stems[opening])),
            (len(words) + len(plain), len(stems) + len(grams), len(opening)),
        )

    def spelled(self, terms: Iterable[int]) -> list[str]:
        """Return the text of some terms that are words or pairs of words; "" for a pair with a border."""
        starts, stops, words = self.written.starts, self.written.stops, self.words
        spans = []
        for term in terms:
            first = words[term] if term < len(words) else term - len(words)
            last = first if term < len(words) else first + 1
            spans.append(self.joined[starts[first] : stops[last]])
        return ["" if _EDGE in span else span for span in spans]

    def _stems(self, letters: Letters) -> tuple[Ints, Ints]:
        starts = letters.starts[self.words]
        return starts, np.minimum(letters.stops[self.words], starts + STEM)

    def _plain_words(self, unmarked: Letters, written: Words) -> tuple[Ints, Words]:
        """A word with marks also counts without them. Return the rows and hashes of those plain forms."""
        if unmarked is self.written:
            return self.word_rows[:0], written[:0]
        plain = self.word_hashes(unmarked)
        differing = (plain != written).nonzero()[0]
        return self.word_rows[differing], plain[differing]
