"""Names that resemble a text: misspelt, partial, or in another script."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from anyascii import anyascii
from rapidfuzz.fuzz import ratio

from ..support.arrays import Ints
from ..tables.values import fold
from .morphology import KANJI, pronounced

LEAST_SCORE = 78
"""Out of 100."""
_PARTIAL = 86
"""The score of a text whose words are all words of the name."""
_MOST_POSTINGS, _MOST_COMPARED = 8_000, 12
_KANJI, _KATAKANA = re.compile(f"[{KANJI}]"), re.compile("[ァ-ヺ]")
_SPELLING = [
    (r"[^a-z0-9\n]+", " "),
    (r" (?:and|und) ", " "),
    (r"(?<=[aou])e|(?<=o)u", ""),  # Mueller is Müller, and Satou is Satō.
    (r"(?:(?<=sh)|(?<=ch)|(?<=j))iy", ""),
    (r"(?<=[kgnhbpmr])i(?=y)", ""),
    (r"([a-z])\1", r"\1"),
]
_SOUND = [("ph", "f"), ("x", "ks"), ("s?ch|c(?=[eiy])|t[sz]|th", "s"), ("ng", "n"), (r"(?<=[aeiou])r(?![aeiouy])", "")]
_CONSONANTS = str.maketrans("lvcqzjdgpm", "rbkksstkbn", "aeiouyhw ")
"""What survives the way into katakana and back."""


@dataclass(frozen=True)
class _Spelling:
    folded: str
    words: list[str]
    """In plain Latin letters."""
    sound: str
    has_katakana: bool


class NearNames:
    """An index of the letter triples in `names`. Only the few names that share the most are compared with a text."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        triples, owners = _triples(names)
        self._postings = np.sort(triples << 32 | owners)

    def shortlist(self, text: str) -> list[int]:
        """The numbers of the names that share the most of the rarer triples with a text."""
        triples = np.array(sorted(set(_triples([text])[0].tolist())), np.int64)
        starts, ends = self._postings.searchsorted([triples << 32, (triples + 1) << 32])
        rarest = np.argsort(ends - starts, kind="stable")
        affordable = np.count_nonzero(np.cumsum((ends - starts)[rarest]) <= _MOST_POSTINGS) + 1
        lists = [self._postings[starts[k] : ends[k]][:_MOST_POSTINGS] for k in rarest[:affordable].tolist()]
        if not lists:
            return []
        owners, counts = np.unique(np.concatenate(lists).astype(np.int32), return_counts=True)
        likely = np.flatnonzero(2 * counts > counts.max(initial=0))
        numbers: list[int] = owners[likely[np.argsort(-counts[likely], kind="stable")[:_MOST_COMPARED]]].tolist()
        return numbers

    def alike(self, text: str, among: Sequence[int]) -> list[tuple[int, float]]:
        """The numbers of the names that resemble a text enough, with their scores, the best first."""
        typed = _spelling(text)
        scored = [(number, _score(typed, _spelling(self._names[number]))) for number in among]
        return sorted((pair for pair in scored if pair[1] >= LEAST_SCORE), key=lambda pair: -pair[1])


def _score(typed: _Spelling, name: _Spelling) -> float:
    if not typed.words:
        return 0
    scores = [
        ratio("".join(typed.words), "".join(name.words)),
        ratio(" ".join(sorted(typed.words)), " ".join(sorted(name.words))),
    ]
    if not typed.folded.isascii() and len(typed.folded) > 1 and typed.folded in name.folded:
        scores.append(_PARTIAL)
    elif len(typed.words) <= len(name.words) and len("".join(typed.words)) > 2:
        parts = [max((_word_score(word, other) for other in name.words), default=0) for word in typed.words]
        scores.append(_PARTIAL - (100 - min(parts)) / 3 if min(parts) >= LEAST_SCORE else 0)
    if typed.has_katakana != name.has_katakana and len(typed.sound) > 2:
        scores.append(0.8 * ratio(typed.sound, name.sound) + 0.2 * scores[0])
    return float(max(scores))


def _word_score(word: str, other: str) -> float:
    if len(word) > 3 and (other.startswith(word) or other.endswith(word)):  # An abbreviation, or half a compound.
        return 100 if word == other else 90
    return float(ratio(word, other))


@lru_cache(4096)
def _spelling(text: str) -> _Spelling:
    latin = _latin([text])
    return _Spelling(fold(text), latin.split(), _sound(latin), bool(_KATAKANA.search(text)))


def _latin(texts: Sequence[str]) -> str:
    """The texts in plain Latin letters, a line each. One pass over all is far quicker than one for each."""

    def transliterated(text: str) -> str:
        spoken = pronounced(text) if _KANJI.search(text) else text
        return anyascii(re.sub("[ーッっ]", "", spoken.replace("・", " ")))

    lines = (text if text.isascii() else transliterated(fold(text)) for text in texts)
    latin = "\n".join(line.replace("\n", " ") for line in lines).lower()
    for pattern, replacement in _SPELLING:
        latin = re.sub(pattern, replacement, latin)
    return latin


def _sound(latin: str) -> str:
    for pattern, replacement in _SOUND:
        latin = re.sub(pattern, replacement, latin)
    return re.sub(r"([a-z])\1+", r"\1", latin.translate(_CONSONANTS))


def _triples(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """The letter triples of each text's spelling and of its sound, and the number of the text that has each."""
    latin = _latin(texts)
    lines = zip(latin.split("\n"), _sound(latin).upper().split("\n"), strict=True)
    letters = np.frombuffer("\n".join(f" {spelt} \t{sound}\t" for spelt, sound in lines).encode(), np.uint8)
    wide, owners = letters.astype(np.int64), np.cumsum(letters == ord("\n"))
    within = (owners[:-2] == owners[2:]) & (letters[:-2] != ord("\n"))
    return (wide[:-2] << 16 | wide[1:-1] << 8 | wide[2:])[within], owners[2:][within]
