"""The words, n-grams and stems of texts, as hashes. Only numpy is used, so answering needs no compiler.

The texts of a batch are joined into one string, and each term is made of spans of it. Spans are hashed with a
polynomial rolling hash. With H the prefix sums of code·P^(position + 1), a span's hash is (H[stop] − H[start]) /
P^start, modulo 2⁶⁴, which is the same wherever the span stands. Hashes are stored, so this file is part of the store's
format.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ...support.arrays import Flags, Ints, Words
from ...support.derived import derived
from ...tables.words import DROPPED, unmarked_in_place

STEM_LENGTH = 4
"""A stem is a word's first characters."""
PAIR_WINDOW = 6
"""In a sentence, each stem is paired with the stems of this many following words. A pair has no order."""
OPENING_WORDS = 12
"""This many words at the start of a document, where its subject or title stands, count a second time."""

_BASE = 0x9E3779B97F4A7C15
_SEPARATOR = "\n"
_SPACE, _BORDER, _LETTER = range(3)
_SCRIPTS_WITHOUT_SPACES = [
    [(0x3041, 0x309F)],  # hiragana
    [(0x30A0, 0x30FF), (0x31F0, 0x31FF)],  # katakana
    [(0x3005, 0x3007), (0x3400, 0x9FFF), (0xF900, 0xFAFF)],  # Han
    [(0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF)],  # Thai, Lao, Burmese and Khmer
]
_ELONGATED = re.compile(r"([^0-9\0 ])\1\1+")


def _scripts() -> Ints:
    """Return the script of each code point. Spaces, the border between texts and ordinary letters count as three."""
    scripts = np.full(0x10000, _LETTER, np.uint8)
    scripts[[ord(" "), ord(_SEPARATOR)]] = _SPACE, _BORDER
    for script, ranges in enumerate(_SCRIPTS_WITHOUT_SPACES, _LETTER + 1):
        for first, last in ranges:
            scripts[first : last + 1] = script
    return scripts


def _powers(count: int) -> tuple[Words, Words]:
    """Return the powers of P and of its inverse, modulo 2⁶⁴, for `count` positions."""
    factors = np.empty((2, count), np.uint64)
    factors[0], factors[1] = _BASE, pow(_BASE, -1, 1 << 64)
    factors[0, 0] = pow(_BASE, 2, 1 << 64)
    powers, inverse_powers = factors.cumprod(axis=1, out=factors)
    return powers, inverse_powers


_cached_powers = cache(_powers)


def _powers_for(count: int) -> tuple[Words, Words]:
    """Return the powers for at least `count` positions. Those for a text and for a batch are kept."""
    for size in (1 << 12, 1 << 17):
        if count <= size:
            return _cached_powers(size)
    return _powers(count)


def _ngram_table() -> Flags:
    """Return whether a 1-, 2-, 3- or 4-gram begins at a character, for each combination of scripts.

    A row is indexed by the scripts of that character and the next two, as three octal digits. N-grams have 2 to 4
    letters, or 1 or 2 characters of a script without spaces. One may begin or end with a space, but has none inside.
    """
    first, second, third = np.indices((8, 8, 8)).reshape(3, -1)
    long = (first != _BORDER) & (first <= _LETTER) & (second >= _LETTER)
    return np.column_stack([first > _LETTER, long | (first >= _LETTER), long, long & (third >= _LETTER)])


def _nearby_pairs(count: int) -> tuple[Ints, Ints]:
    """Return the pairs of positions, among `count`, that are at most `PAIR_WINDOW` apart."""
    right, back = (np.arange(count)[:, None] > np.arange(PAIR_WINDOW)).nonzero()
    return right - back - 1, right


# For a single sentence, the overhead of each numpy call dominates, so as much as possible is computed in advance.
_SCRIPTS, _NGRAM_TABLE = _scripts(), _ngram_table()
_NEARBY_PAIRS = [_nearby_pairs(count) for count in range(40)]
_OCTAL, _SIZES, _STEM = np.array([64, 8, 1]), np.arange(1, 5), np.array(STEM_LENGTH)
_BYTE_SCRIPTS = _SCRIPTS[:256].tobytes()
_NO_WORDS: tuple[Ints, Words] = np.empty(0, np.int64), np.empty(0, np.uint64)


def run_boundaries(items: Ints) -> Ints:
    """Return where each run of equal items begins, followed by the number of items."""
    changes = np.empty(len(items) + 1, bool)
    changes[0] = changes[-1] = True
    np.not_equal(items[1:], items[:-1], changes[1:-1])
    return changes.nonzero()[0]


class CodePoints:
    """Joined texts as code points, each with its script. The words run from `starts` to `stops`."""

    def __init__(self, codes: Ints, scripts: Ints, starts: Ints, stops: Ints) -> None:
        self.codes, self.scripts, self.starts, self.stops = codes, scripts, starts, stops
        powers, self._inverse_powers = _powers_for(len(codes))
        self._prefix_sums = np.empty(len(codes) + 1, np.uint64)
        self._prefix_sums[0] = 0
        sums = self._prefix_sums[1:]
        np.add.accumulate(np.multiply(codes, powers[: len(codes)], out=sums), out=sums)

    def hashes(self, starts: Ints, stops: Ints) -> Words:
        hashes: Words = self._prefix_sums.take(stops)
        hashes -= self._prefix_sums.take(starts)
        hashes *= self._inverse_powers.take(starts)
        return hashes

    def word_hashes(self) -> Words:
        return self.hashes(self.starts, self.stops)

    def stem_stops(self) -> Ints:
        stops: Ints = np.minimum(self.stops, self.starts + _STEM)
        return stops

    def rows(self, positions: Ints) -> Ints:
        """Return the number of the text that holds each of some ascending `positions`."""
        firsts = positions.searchsorted(self._borders)
        return np.arange(len(firsts) - 1).repeat(firsts[1:] - firsts[:-1])

    @derived
    def _borders(self) -> Ints:
        return np.flatnonzero(self.scripts == _BORDER)

    def respelled(self, spelling: str) -> "CodePoints":
        """Return the same words in another spelling, which has the same length but may mark characters `DROPPED`."""
        codes = _code_points(spelling)
        if DROPPED not in spelling:
            return CodePoints(codes, self.scripts, self.starts, self.stops)
        kept = codes != ord(DROPPED)
        kept[self.starts] = True
        dropped = np.logical_not(kept).nonzero()[0]
        starts, stops = (positions - dropped.searchsorted(positions) for positions in (self.starts, self.stops))
        return CodePoints(codes[kept], self.scripts[kept], starts, stops)


class TermHashes(NamedTuple):
    """The hash and the row of each term of some texts. `sizes` counts the three kinds, which follow one another."""

    hashes: Words
    sizes: tuple[int, int, int]
    rows: Ints | None
    """None where there is only one text."""


class JoinedTexts:
    """Texts that hold only words and spaces, joined. In a script without spaces, a run of one script is a word.

    Pairs of words need `single_spaced`, since the space between them is part of their hash.
    """

    def __init__(self, texts: Sequence[str], *, single_spaced: bool = True) -> None:
        self.count = len(texts)
        self.joined = " ".join([_SEPARATOR, f" {_SEPARATOR} ".join(texts), _SEPARATOR])
        if single_spaced and "  " in self.joined:
            self.joined = _single_spaced(self.joined)
        codes = _code_points(self.joined)
        scripts: Ints
        if codes.itemsize == 1:
            scripts = np.frombuffer(codes.tobytes().translate(_BYTE_SCRIPTS), np.uint8)
        else:
            scripts = _SCRIPTS.take(codes, mode="clip")
        bounds = run_boundaries(scripts)
        run_scripts = scripts[bounds[:-1]]
        self._bounds, self._run_scripts = bounds, run_scripts
        words = (run_scripts > _BORDER).nonzero()[0]
        self.written = CodePoints(codes, scripts, bounds[words], bounds[1:][words])

    def word_spans(self, *, pairs: bool) -> tuple[Ints, Ints]:
        """Return where the words start and stop. With `pairs`, the spans of adjacent words follow.

        In pairs, the border between texts counts as a word, so a text's first and last words are terms of their own.
        """
        starts, stops = self.written.starts, self.written.stops
        if not pairs:
            return starts, stops
        not_spaces = self._run_scripts.nonzero()[0]
        return np.concatenate((starts, self._bounds[not_spaces[:-1]])), np.concatenate(
            (stops, self._bounds[1:][not_spaces[1:]])
        )

    def normalized(self, *, collapse_repeats: bool) -> CodePoints:
        """Return the letters without accents and other optional marks. With `collapse_repeats`, `nooo` becomes `no`."""
        spelling = unmarked_in_place(self.joined)
        if collapse_repeats:
            spelling = _ELONGATED.sub(_first_letter, spelling)
        return self.written if spelling == self.joined else self.written.respelled(spelling)

    def sentence_terms(self, normalized: CodePoints) -> TermHashes:
        """Return the words and word pairs as written, and the n-grams and stem pairs of the `normalized` letters."""
        written, count = self.written, len(self.written.starts)
        word_starts, word_stops = self.word_spans(pairs=True)
        words = written.hashes(word_starts, word_stops)
        changed, normalized_hashes = self._normalized_words(normalized, words)
        positions, sizes = _NGRAM_TABLE.take(np.correlate(normalized.scripts, _OCTAL), 0).nonzero()
        stops = np.concatenate((positions + _SIZES[sizes], normalized.stem_stops()))
        spans = normalized.hashes(np.concatenate((positions, normalized.starts)), stops)
        stems = spans[len(positions) :].byteswap()  # Otherwise the products of two pairs would often collide.
        left, right = _NEARBY_PAIRS[count] if count < len(_NEARBY_PAIRS) else _nearby_pairs(count)
        rows = None
        if self.count > 1:
            word_rows = written.rows(written.starts)
            same_text = word_rows[left] == word_rows[right]
            left, right = left[same_text], right[same_text]
            rows = np.concatenate(
                (
                    word_rows,
                    written.rows(word_starts[count:]),
                    word_rows[changed],
                    normalized.rows(positions),
                    word_rows[left],
                )
            )
        hashes = np.concatenate((words, normalized_hashes, spans[: len(positions)], stems[left] * stems[right]))
        return TermHashes(hashes, (len(words) + len(normalized_hashes), len(positions), len(left)), rows)

    def long_terms(self, normalized: CodePoints, *, pairs: bool) -> TermHashes:
        """Return the words and any `pairs` as written, and the stems and opening stems of the `normalized` letters.

        A script without spaces also gives its 1- and 2-grams, which count among the stems.
        """
        written, (starts, stops) = self.written, self.word_spans(pairs=pairs)
        rows, words = written.rows(written.starts), written.hashes(starts, stops)
        changed, normalized_hashes = self._normalized_words(normalized, words)
        stems = normalized.hashes(normalized.starts, normalized.stem_stops())
        positions = (normalized.scripts > _LETTER).nonzero()[0].repeat(2)
        ngrams = normalized.hashes(positions, positions + 1 + np.arange(len(positions)) % 2)
        is_opening = np.ones(len(rows), bool)
        np.not_equal(rows[OPENING_WORDS:], rows[:-OPENING_WORDS], is_opening[OPENING_WORDS:])
        opening = is_opening.nonzero()[0]
        return TermHashes(
            np.concatenate((words, normalized_hashes, stems, ngrams, stems[opening])),
            (len(words) + len(normalized_hashes), len(stems) + len(ngrams), len(opening)),
            np.concatenate(
                (
                    rows,
                    written.rows(starts[len(rows) :]),
                    rows[changed],
                    rows,
                    normalized.rows(positions),
                    rows[opening],
                )
            ),
        )

    def spelled(self, starts: Ints, stops: Ints) -> list[str]:
        """Return the text of each span, or "" for one that reaches a border between texts."""
        spans = (self.joined[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True))
        return ["" if _SEPARATOR in span else span for span in spans]

    def _normalized_words(self, normalized: CodePoints, hashes: Words) -> tuple[Ints, Words]:
        """Return the words that normalising changes, and their new hashes. Such a word counts in both spellings."""
        if normalized is self.written:
            return _NO_WORDS
        normalized_hashes = normalized.word_hashes()
        changed = (normalized_hashes != hashes[: len(normalized_hashes)]).nonzero()[0]
        return changed, normalized_hashes[changed]


def _single_spaced(joined: str) -> str:
    """Return joined texts with one space in place of each run of spaces."""
    if len(joined) < 1000:
        return " ".join(filter(None, joined.split(" ")))
    encoded = np.frombuffer(joined.encode(), np.uint8)
    is_kept = encoded != ord(" ")
    is_kept[1:] |= is_kept[:-1].copy()
    return str(encoded[is_kept].data, "utf-8")


def _code_points(text: str) -> Ints:
    """Return a text's code points, as single bytes where they all fit, since those are much quicker to work on."""
    try:
        return np.frombuffer(text.encode("latin-1"), np.uint8)
    except UnicodeEncodeError:
        return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def _first_letter(run: re.Match[str]) -> str:
    return run[1].ljust(len(run[0]), DROPPED)
