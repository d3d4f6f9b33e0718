"""The words, word pairs and character n-grams of texts, as hashes. It is all numpy, so answering needs no compiler.

Every term is a span of the joined texts. With H the running sum of code·P^position, a span's hash is
(H[stop] − H[start]) / P^start, modulo 2⁶⁴: the same wherever the span stands.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Ints, Words
from ..words import words

MOST_CHARACTERS = 20_000
"""How much of one text is read."""
_BASE = 0x9E3779B97F4A7C15
_BASES = np.array([[_BASE], [pow(_BASE, -1, 1 << 64)]], np.uint64)
_EDGE = "\n"
_SPACE, _BORDER, _LETTER = range(3)
_UNSPACED = [
    [(0x3041, 0x309F)],  # hiragana
    [(0x30A0, 0x30FF), (0x31F0, 0x31FF)],  # katakana
    [(0x3005, 0x3007), (0x3400, 0x9FFF), (0xF900, 0xFAFF)],  # Han
    [(0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF)],  # Thai, Lao, Burmese and Khmer
]
_SCRIPTS = np.full(0x10000, _LETTER, np.uint8)
_SCRIPTS[[ord(" "), ord(_EDGE)]] = _SPACE, _BORDER
for _script, _ranges in enumerate(_UNSPACED, _LETTER + 1):
    for _first, _last in _ranges:
        _SCRIPTS[_first : _last + 1] = _script
_LENGTHS = np.arange(1, 6)[:, None]


class Grams:
    """The terms of some texts. The first `word_count` are words and word pairs; the rest are character n-grams.

    In a script that is written without spaces, a run of one script stands for a word.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        lines = [f"{_EDGE} {' '.join(words(text[:MOST_CHARACTERS]))} " for text in texts]
        self.joined = "".join(lines) + _EDGE
        codes = np.frombuffer(self.joined.encode("utf-32-le"), np.uint32)
        scripts = _SCRIPTS.take(codes, mode="clip")
        border = scripts == _BORDER

        # A border counts as a word in pairs, so that a text's first and last words are terms of their own.
        changes = np.ones(len(codes) + 1, bool)
        np.not_equal(scripts[1:], scripts[:-1], out=changes[1:-1])
        runs = changes.nonzero()[0]
        solid = scripts[runs[:-1]].nonzero()[0]
        firsts, lasts = runs[solid], runs[solid + 1]
        real = ~border[firsts]

        # An n-gram may begin or end with a space, but holds none.
        gaps = (scripts <= _BORDER).nonzero()[0]
        room = np.repeat(gaps[1:], gaps[1:] - gaps[:-1]) - np.arange(-1, len(codes) - 2)
        dense = scripts[:-1] > _LETTER
        longest = np.minimum(room, 5 - 2 * dense)
        longest[gaps[:-1][gaps[1:] - gaps[:-1] == 1]] = 0
        fits = longest >= _LENGTHS
        fits[0] = dense
        lengths, places = np.divmod(fits.ravel().nonzero()[0], len(longest))

        self.starts: Ints = np.concatenate([firsts[real], firsts[:-1], places])
        self.stops: Ints = np.concatenate([lasts[real], lasts[1:], places + lengths + 1])
        self.word_count = len(self.starts) - len(places)
        self.rows: Ints = (border.cumsum() - 1)[self.starts]

        powers, inverses = _BASES.repeat(len(codes), axis=1).cumprod(axis=1)
        sums = np.zeros(len(codes) + 1, np.uint64)
        (codes * powers).cumsum(out=sums[1:])
        self.hashes: Words = (sums[self.stops] - sums[self.starts]) * inverses[self.starts]

    def spell(self, term: int) -> str:
        """A term for a person to read: `turn off`, `^ turn` at the start of a text, `*ight` at the end of a word."""
        text = self.joined[self.starts[term] : self.stops[term]]
        if term < self.word_count:
            return text.replace(f"{_EDGE} ", "^ ").replace(f" {_EDGE}", " $")
        return f"*{text}*".replace("* ", "").replace(" *", "")
