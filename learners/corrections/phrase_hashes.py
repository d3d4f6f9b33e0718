"""Finding many phrases in many texts in one pass, when only the phrases' hashes are known.

A text is a sequence of tokens, and punctuation and spacing are not among them. Each digit is a token, so that digits
match however they are grouped, and so is each character of a script that has no spaces. The hash of a run of tokens is
`sum(hash(token[i]) * BASE ** i)` modulo 2 ** 64. Prefix sums give it for every run of one length at once (Karp and
Rabin, 1987). The hashes are stored, so all this is part of the store format.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..support.arrays import Words
from ..support.hashing import hashes
from ..tables.column import Cells
from ..tables.phrases import ALPHABETIC, LETTER, UNSPACED
from ..tables.values import fold

BASE = 0x9E3779B97F4A7C15
TEXTS_AT_ONCE = 4096
PLACEHOLDERS = ("[email]", "[phone]", "[account]")
"""What cleaning puts in place of contact details. Each is one token, so the phrase `phone` does not match it."""
_EMOJI = "\u2600-\u27bf\U0001f000-\U0001faff"
_TOKEN = "|".join([rf"{ALPHABETIC}+(?:[#+]+(?!\w))?", rf"[\d@{UNSPACED}{_EMOJI}]", *map(re.escape, PLACEHOLDERS)])
_MARKUP = re.compile(r"_|&#?\w+;")


class HashedPhrase(NamedTuple):
    """How many tokens a phrase has, and their hash."""

    length: int
    hashed: int

    @classmethod
    def of(cls, phrase: str) -> "HashedPhrase":
        tokens = tokens_of(phrase)
        return cls(len(tokens), int((hashes(tokens) * _powers(BASE, len(tokens))).sum()))


def tokens_of(text: str) -> list[str]:
    """Return the tokens of a text.

    >>> tokens_of("14, ELM-Terrace: [phone], C#")
    ['1', '4', 'elm', 'terrace', '[phone]', 'c#']
    """
    return re.findall(_TOKEN, fold(text))


def has_words(phrase: str) -> bool:
    """Return whether a phrase is more than punctuation and placeholders."""
    return any(token not in PLACEHOLDERS for token in tokens_of(phrase))


class PhraseSet:
    """Phrases to look for as whole words, whatever the case, the spacing and the punctuation between them.

    >>> phrases = PhraseSet(map(HashedPhrase.of, ["14 elm terrace", "ann@example.org"]))
    >>> texts = ["At 14,  ELM Terrace.", "114 Elm Terrace", "<Ann@example.org>", "jo.ann@example.org"]
    >>> sorted(position for position, _ in phrases.found_in(texts))
    [0, 2]
    """

    def __init__(self, phrases: Iterable[HashedPhrase]) -> None:
        by_length = defaultdict(list)
        for phrase in phrases:
            if phrase.length:
                by_length[phrase.length].append(phrase.hashed)
        self._by_length = {length: np.sort(np.array(each, np.uint64)) for length, each in by_length.items()}

    def __bool__(self) -> bool:
        return bool(self._by_length)

    def found_in(self, texts: Sequence[str], *, are_labels: bool = False) -> set[tuple[int, HashedPhrase]]:
        """Return the position of each text that holds a phrase, with that phrase.

        A text is also searched with `_` as punctuation and its HTML entities decoded. A label is not, or else erasing
        the text `lost card` would erase the whole class `lost_card`.
        """
        if not self:
            return set()
        marked = [] if are_labels else [position for position, text in enumerate(texts) if "_" in text or "&" in text]
        decoded = self._found_as_written([_MARKUP.sub(_decoded, texts[position]) for position in marked])
        return self._found_as_written(texts) | {(marked[position], phrase) for position, phrase in decoded}

    def _found_as_written(self, texts: Sequence[str]) -> set[tuple[int, HashedPhrase]]:
        found = set()
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            for position, first_token, phrase in self._equal_runs(texts[start : start + TEXTS_AT_ONCE]):
                hit = start + position, phrase
                if hit not in found and _is_whole(texts[start + position], first_token, phrase.length):
                    found.add(hit)
        return found

    def _equal_runs(self, texts: Sequence[str]) -> Iterator[tuple[int, int, HashedPhrase]]:
        """Yield each run of tokens that has a phrase's hash: the text's position, the first token's, and the phrase."""
        tokens = list(map(tokens_of, texts))
        sizes = np.array(list(map(len, tokens)))
        stream = Cells.of(chain.from_iterable(tokens))
        sums = np.zeros(len(stream) + 1, np.uint64)
        np.cumsum(stream.hashes() * _powers(BASE, len(stream)), out=sums[1:])
        inverse_powers = _powers(pow(BASE, -1, 2**64), len(stream))
        text_of = np.repeat(np.arange(len(texts)), sizes)
        tokens_left = np.cumsum(sizes)[text_of] - np.arange(len(stream))
        for length, wanted in self._by_length.items():
            starts = np.flatnonzero(tokens_left >= length)
            runs = (sums[starts + length] - sums[starts]) * inverse_powers[starts]
            equal = wanted.take(wanted.searchsorted(runs), mode="clip") == runs
            for start, hashed in zip(starts[equal].tolist(), runs[equal].tolist(), strict=True):
                text = int(text_of[start])
                yield text, int(sizes[text] - tokens_left[start]), HashedPhrase(length, hashed)


def _decoded(markup: re.Match[str]) -> str:
    """A hyphen parts words as a space does, but keeps `jo_ann@example.org` one address."""
    return "-" if markup[0] == "_" else html.unescape(markup[0])


def _powers(base: int, count: int) -> Words:
    factors = np.full(count, base, np.uint64)
    factors[:1] = 1
    return np.cumprod(factors)


def _is_whole(text: str, first_token: int, length: int) -> bool:
    """Whether a run of tokens neither begins nor ends within a word, a number or an e-mail address."""
    text = fold(text)
    run = list(re.finditer(_TOKEN, text))[first_token : first_token + length]
    start, end = run[0].start(), run[-1].end()
    within_word = re.compile(rf"(?<={LETTER}){LETTER}")
    if within_word.match(text, start) or within_word.match(text, end):
        return False
    if "@" in text[start + 1 : end - 1]:
        return not (re.compile(r"(?<=\w[.+-])").match(text, start) or re.compile(r"[.-]\w").match(text, end))
    return True
