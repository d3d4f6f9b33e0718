"""The terms of texts, as hashes. It is all numpy, so that answering needs no compiler.

A term is made of spans of the joined texts. With H the running sum of code·P^(position + 1), a span's hash is
(H[stop] − H[start]) / P^start, modulo 2⁶⁴: the same wherever the span stands. Hashes are stored, so this file is part
of the store's format.
"""

import re
from collections.abc import Sequence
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
_ELONGATED = re.compile(r"([^0-9\0 ])\1\1+")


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
_OCTAL, _SIZES, _STEM = np.array([64, 8, 1]), np.arange(1, 5), np.array(STEM)
_BYTE_SCRIPTS = _SCRIPTS[:256].tobytes()
_NO_WORDS: tuple[Ints, Words] = np.empty(0, np.int64), np.empty(0, np.uint64)


def runs(items: Ints) -> Ints:
    """Return where each run of equal items begins, and lastly how many items there are."""
    changes = np.empty(len(items) + 1, bool)
    changes[0] = changes[-1] = True
    np.not_equal(items[1:], items[:-1], changes[1:-1])
    return changes.nonzero()[0]


class Letters:
    """Joined texts as code points with their scripts. Its words run from `starts` to `stops`."""

    def __init__(self, codes: Ints, scripts: Ints, starts: Ints, stops: Ints) -> None:
        self.codes, self.scripts, self.starts, self.stops = codes, scripts, starts, stops
        up, self._down = _POWERS if len(codes) <= len(_POWERS[0]) else _powers(len(codes))
        self._sums = np.zeros(len(codes) + 1, np.uint64)
        np.add.accumulate(codes * up[: len(codes)], out=self._sums[1:])

    def hashes(self, starts: Ints, stops: Ints) -> Words:
        hashes: Words = (self._sums[stops] - self._sums[starts]) * self._down[starts]
        return hashes

    def word_hashes(self) -> Words:
        return self.hashes(self.starts, self.stops)

    def stem_stops(self) -> Ints:
        stops: Ints = np.minimum(self.stops, self.starts + _STEM)
        return stops

    def rows(self, places: Ints) -> Ints:
        """Return the text that each of some places is in. They ascend."""
        firsts = places.searchsorted((self.scripts == _BORDER).nonzero()[0])
        return np.arange(len(firsts) - 1).repeat(firsts[1:] - firsts[:-1])

    def respelled(self, spelling: str) -> "Letters":
        """Return the same words in a spelling of the same length, less the characters that it marks as dropped."""
        codes = _codes(spelling)
        if DROPPED not in spelling:
            return Letters(codes, self.scripts, self.starts, self.stops)
        kept = codes != ord(DROPPED)
        kept[self.starts] = True
        dropped = np.logical_not(kept).nonzero()[0]
        starts, stops = (places - dropped.searchsorted(places) for places in (self.starts, self.stops))
        return Letters(codes[kept], self.scripts[kept], starts, stops)


class Terms(NamedTuple):
    """The hash of each term of some texts, and its row. They are of three kinds, one after the other."""

    hashes: Words
    sizes: tuple[int, int, int]
    rows: Ints | None
    """None where there is only one text."""


class Texts:
    """Some texts, each a string of words and spaces. In a script that has no spaces, a run of one script is a word."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts, self.joined = texts, _joined(texts)
        codes = _codes(self.joined)
        scripts: Ints
        if codes.itemsize == 1:
            scripts = np.frombuffer(self.joined.encode().translate(_BYTE_SCRIPTS), np.uint8)
        else:
            scripts = _SCRIPTS.take(codes, mode="clip")
        bounds = runs(scripts)
        run_scripts = scripts[bounds[:-1]]
        self._bounds, self._run_scripts = bounds, run_scripts
        words = (run_scripts > _BORDER).nonzero()[0]
        self.written = Letters(codes, scripts, bounds[words], bounds[1:][words])

    def word_spans(self, *, pairs: bool) -> tuple[Ints, Ints]:
        """Return where the words start and stop; and after them, with `pairs`, each two adjacent words.

        A border counts as a word in pairs, so that a text's first and last words are terms of their own.
        """
        starts, stops = self.written.starts, self.written.stops
        if not pairs:
            return starts, stops
        solid = self._run_scripts.nonzero()[0]
        return np.concatenate((starts, self._bounds[solid[:-1]])), np.concatenate((stops, self._bounds[1:][solid[1:]]))

    def unmarked(self, *, shortened: bool) -> Letters:
        """Return the letters without their optional marks. With `shortened`, `nooo` is also `no`."""
        spelling = self.joined if self.joined.isascii() else _joined(list(map(unmarked_in_place, self.texts)))
        if shortened:
            spelling = _ELONGATED.sub(_first_letter, spelling)
        return self.written if spelling == self.joined else self.written.respelled(spelling)

    def sentence_terms(self, unmarked: Letters) -> Terms:
        """Return words and their pairs, as written; and in the `unmarked` letters, n-grams and pairs of stems."""
        written, count = self.written, len(self.written.starts)
        word_starts, word_stops = self.word_spans(pairs=True)
        words = written.hashes(word_starts, word_stops)
        marked, plain = self._plain_words(unmarked, words)
        places, sizes = _GRAMS.take(np.correlate(unmarked.scripts, _OCTAL), 0).nonzero()
        stops = np.concatenate((places + _SIZES[sizes], unmarked.stem_stops()))
        spans = unmarked.hashes(np.concatenate((places, unmarked.starts)), stops)
        stems = spans[len(places) :].byteswap()  # Swapped, or products of sums would often agree.
        left, right = _NEIGHBOURS[count] if count < len(_NEIGHBOURS) else _neighbours(count)
        rows = None
        if len(self.texts) > 1:
            own = written.rows(written.starts)
            together = own[left] == own[right]
            left, right = left[together], right[together]
            rows = np.concatenate(
                (own, written.rows(word_starts[count:]), own[marked], unmarked.rows(places), own[left])
            )
        hashes = np.concatenate((words, plain, spans[: len(places)], stems[left] * stems[right]))
        return Terms(hashes, (len(words) + len(plain), len(places), len(left)), rows)

    def long_terms(self, unmarked: Letters, *, pairs: bool) -> Terms:
        """Return words and any `pairs`, as written; and in the `unmarked` letters, stems and the opening stems.

        A script that has no spaces also gives its 1- and 2-grams, among the stems.
        """
        written, (starts, stops) = self.written, self.word_spans(pairs=pairs)
        rows, words = written.rows(written.starts), written.hashes(starts, stops)
        marked, plain = self._plain_words(unmarked, words)
        stems = unmarked.hashes(unmarked.starts, unmarked.stem_stops())
        places = (unmarked.scripts > _LETTER).nonzero()[0].repeat(2)
        grams = unmarked.hashes(places, places + 1 + np.arange(len(places)) % 2)
        is_opening = np.ones(len(rows), bool)
        np.not_equal(rows[OPENING:], rows[:-OPENING], is_opening[OPENING:])
        opening = is_opening.nonzero()[0]
        return Terms(
            np.concatenate((words, plain, stems, grams, stems[opening])),
            (len(words) + len(plain), len(stems) + len(grams), len(opening)),
            np.concatenate(
                (rows, written.rows(starts[len(rows) :]), rows[marked], rows, unmarked.rows(places), rows[opening])
            ),
        )

    def spelled(self, starts: Ints, stops: Ints) -> list[str]:
        """Return the text of some spans; "" for one that holds a border."""
        spans = (self.joined[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True))
        return ["" if _EDGE in span else span for span in spans]

    def _plain_words(self, unmarked: Letters, hashes: Words) -> tuple[Ints, Words]:
        """A word with marks also counts without them. Return which words those are, and their plain hashes."""
        if unmarked is self.written:
            return _NO_WORDS
        plain = unmarked.word_hashes()
        marked = (plain != hashes[: len(plain)]).nonzero()[0]
        return marked, plain[marked]


def _joined(texts: Sequence[str]) -> str:
    return "".join([f"{_EDGE} {text} " if text else f"{_EDGE} " for text in texts]) + _EDGE


def _codes(text: str) -> Ints:
    return (
        np.frombuffer(text.encode(), np.uint8) if text.isascii() else np.frombuffer(text.encode("utf-32-le"), np.uint32)
    )


def _first_letter(run: re.Match[str]) -> str:
    return run[1].ljust(len(run[0]), DROPPED)
