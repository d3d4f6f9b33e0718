"""The terms of texts, as hashes. It is all numpy, so that answering needs no compiler.

A term is made of spans of the joined texts. With H the running sum of code·P^(position + 1), a span's hash is
(H[stop] − H[start]) / P^start, modulo 2⁶⁴: the same wherever the span stands. Hashes are stored, so this file is part
of the store's format.
"""

from collections.abc import Sequence

import numpy as np

from ...support.arrays import Flags, Ints, Words
from ...tables.words import words_or_marks

MOST_CHARACTERS = 100_000
"""How much of one text is read."""
STEM, WINDOW = 4, 6
"""A stem is a word's first characters. It is paired with those of the next few words, in either order."""
KINDS = WORDS, CHARACTERS, STEMS = range(3)

_BASE = 0x9E3779B97F4A7C15
_EDGE = "\n"
_SPACE, _BORDER, _LETTER = range(3)
_UNSPACED = [
    [(0x3041, 0x309F)],  # hiragana
    [(0x30A0, 0x30FF), (0x31F0, 0x31FF)],  # katakana
    [(0x3005, 0x3007), (0x3400, 0x9FFF), (0xF900, 0xFAFF)],  # Han
    [(0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF)],  # Thai, Lao, Burmese and Khmer
]


def _scripts() -> Ints:
    scripts = np.full(0x10000, _LETTER, np.int64)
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
_SCRIPTS, _POWERS, _GRAMS = _scripts(), _powers(1 << 15), _gram_table()
_NEIGHBOURS = [_neighbours(count) for count in range(40)]
_OCTAL, _IS_BORDER = np.array([64, 8, 1]), (np.arange(8) == _BORDER).astype(np.int64)
_SIZES = np.arange(1, 5)


def runs(items: Ints) -> Ints:
    """Where each run of equal items begins, and lastly how many items there are."""
    changes = np.empty(len(items) + 1, bool)
    changes[0] = changes[-1] = True
    np.not_equal(items[1:], items[:-1], changes[1:-1])
    return changes.nonzero()[0]


class Grams:
    """The `rows` and `hashes` of the terms of some texts: words and word pairs, character n-grams, pairs of stems.

    In a script that is written without spaces, a run of one script stands for a word.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        lines = [" ".join([_EDGE, *words_or_marks(text[:MOST_CHARACTERS]), ""]) for text in texts]
        self.joined = "".join(lines) + _EDGE
        codes = np.frombuffer(self.joined.encode("utf-32-le"), np.uint32)
        scripts = _SCRIPTS.take(codes, mode="clip")

        # A border counts as a word in pairs, so that a text's first and last words are terms of their own.
        bounds = runs(scripts)
        solid = scripts[bounds[:-1]].nonzero()[0]
        heads, tails = bounds[solid], bounds[1:][solid]
        borders = _IS_BORDER[scripts]
        real = np.logical_not(borders[heads])
        firsts, lasts = heads[real], tails[real]
        places, sizes = _GRAMS.take(np.correlate(scripts, _OCTAL), 0).nonzero()
        self.starts = np.concatenate((firsts, heads[:-1], places, firsts))
        self.stops = np.concatenate((lasts, tails[1:], places + _SIZES[sizes], np.minimum(lasts, firsts + STEM)))

        up, down = _POWERS if len(codes) <= len(_POWERS[0]) else _powers(len(codes))
        sums = np.zeros(len(codes) + 1, np.uint64)
        np.add.accumulate(codes * up[: len(codes)], out=sums[1:])
        hashes = (sums[self.stops] - sums[self.starts]) * down[self.starts]
        borders[0] = 0
        rows = np.add.accumulate(borders)[self.starts]

        count, spans = len(firsts), len(hashes) - len(firsts)
        owners, stems = rows[spans:], hashes[spans:].byteswap()  # Swapped, or products of sums would often agree.
        self.left, self.right = _NEIGHBOURS[count] if count < len(_NEIGHBOURS) else _neighbours(count)
        if len(texts) > 1:
            together = owners[self.left] == owners[self.right]
            self.left, self.right = self.left[together], self.right[together]

        self.ends = count + len(heads) - 1, spans
        """Where the terms of the first two kinds end."""
        self.rows: Ints = np.concatenate((rows[:spans], owners[self.left]))
        self.hashes: Words = np.concatenate((hashes[:spans], stems[self.left] * stems[self.right]))

    def spell(self, term: int) -> str:
        """For a person: `turn off`, `^ turn` at the start, `*ght` ending a word, `ligh* & off` near each other."""
        if term < self.ends[0]:
            return self._span(term).replace(_EDGE, "^", self.joined[self.starts[term]] == _EDGE).replace(_EDGE, "$")
        if term < self.ends[1]:
            return f"*{self._span(term)}*".replace("* ", "").replace(" *", "")
        stems = sorted(self._span(self.ends[1] + side[term - self.ends[1]]) for side in (self.left, self.right))
        return " & ".join(stem + "*" * (len(stem) == STEM) for stem in stems)

    def _span(self, span: int) -> str:
        return self.joined[self.starts[span] : self.stops[span]]
