"""Fuzzy matching of names that are misspelt, partial, or in another script."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from anyascii import anyascii
from rapidfuzz.fuzz import ratio

from ..learners.language.morphology import KANJI, in_katakana
from ..learners.support.arrays import Ints
from ..learners.tables.values import fold

MIN_SCORE = 78
"""Out of 100."""
_PARTIAL_MATCH_SCORE = 86
"""The score of a text whose words are all words of the name."""
_MAX_POSTINGS, _MAX_COMPARED = 8_000, 12
_KANJI, _KATAKANA = re.compile(f"[{KANJI}]"), re.compile("[ァ-ヺ]")
_SPELLING_RULES = [
    (r"[^a-z0-9\n]+", " "),
    (r" (?:and|und) ", " "),
    (r"(?<=[aou])e|(?<=o)u", ""),  # Mueller is Müller, and Satou is Satō.
    (r"(?:(?<=sh)|(?<=ch)|(?<=j))iy", ""),
    (r"(?<=[kgnhbpmr])i(?=y)", ""),
    (r"([a-z])\1", r"\1"),
]
_PHONETIC_RULES = [
    ("ph", "f"),
    ("x", "ks"),
    ("s?ch|c(?=[eiy])|t[sz]|th", "s"),
    ("ng", "n"),
    (r"(?<=[aeiou])r(?![aeiouy])", ""),
]
_CONSONANTS = str.maketrans("lvcqzjdgpm", "rbkksstkbn", "aeiouyhw ")
"""Drops vowels and merges the consonants that katakana does not tell apart."""


@dataclass(frozen=True)
class _Spelling:
    folded: str
    words: list[str]
    """In plain Latin letters."""
    sound: str
    """A phonetic key, for comparing katakana with Latin letters."""
    has_katakana: bool


class FuzzyNames:
    """An inverted index of the character trigrams in `names`. Only the few names that share the most are scored."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        trigrams, name_numbers = _trigrams(names)
        self._postings = np.sort(trigrams << 32 | name_numbers)

    def shortlist(self, text: str) -> list[int]:
        """The indices of the names that share the most of a text's rarer trigrams."""
        trigrams = np.array(sorted(set(_trigrams([text])[0].tolist())), np.int64)
        starts, ends = self._postings.searchsorted([trigrams << 32, (trigrams + 1) << 32])
        rarest = np.argsort(ends - starts, kind="stable")
        affordable = np.count_nonzero(np.cumsum((ends - starts)[rarest]) <= _MAX_POSTINGS) + 1
        lists = [self._postings[starts[k] : ends[k]][:_MAX_POSTINGS] for k in rarest[:affordable].tolist()]
        if not lists:
            return []
        name_numbers, counts = np.unique(np.concatenate(lists).astype(np.int32), return_counts=True)
        likely = np.flatnonzero(2 * counts > counts.max(initial=0))
        numbers: list[int] = name_numbers[likely[np.argsort(-counts[likely], kind="stable")[:_MAX_COMPARED]]].tolist()
        return numbers

    def best_matches(self, text: str, among: Sequence[int]) -> list[tuple[int, float]]:
        """The indices and scores of the names in `among` that are similar enough to a text, the best first."""
        typed = _spelling(text)
        scored = [(number, _score(typed, _spelling(self._names[number]))) for number in among]
        return sorted((pair for pair in scored if pair[1] >= MIN_SCORE), key=lambda pair: -pair[1])


def _score(typed: _Spelling, name: _Spelling) -> float:
    if not typed.words:
        return 0
    scores = [
        ratio("".join(typed.words), "".join(name.words)),
        ratio(" ".join(sorted(typed.words)), " ".join(sorted(name.words))),
    ]
    if not typed.folded.isascii() and len(typed.folded) > 1 and typed.folded in name.folded:
        scores.append(_PARTIAL_MATCH_SCORE)
    elif len(typed.words) <= len(name.words) and len("".join(typed.words)) > 2:
        parts = [max((_word_score(word, other) for other in name.words), default=0) for word in typed.words]
        scores.append(_PARTIAL_MATCH_SCORE - (100 - min(parts)) / 3 if min(parts) >= MIN_SCORE else 0)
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
    return _Spelling(fold(text), latin.split(), _phonetic_key(latin), bool(_KATAKANA.search(text)))


def _latin(texts: Sequence[str]) -> str:
    """The texts in plain Latin letters, a line each. One pass over all is far quicker than one for each."""

    def transliterated(text: str) -> str:
        spoken = in_katakana(text) if _KANJI.search(text) else text
        return anyascii(re.sub("[ーッっ]", "", spoken.replace("・", " ")))

    lines = (text if text.isascii() else transliterated(fold(text)) for text in texts)
    latin = "\n".join(line.replace("\n", " ") for line in lines).lower()
    for pattern, replacement in _SPELLING_RULES:
        latin = re.sub(pattern, replacement, latin)
    return latin


def _phonetic_key(latin: str) -> str:
    for pattern, replacement in _PHONETIC_RULES:
        latin = re.sub(pattern, replacement, latin)
    return re.sub(r"([a-z])\1+", r"\1", latin.translate(_CONSONANTS))


def _trigrams(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """The trigrams of each text's spelling and phonetic key as integers, and for each the index of its text."""
    latin = _latin(texts)
    lines = zip(latin.split("\n"), _phonetic_key(latin).upper().split("\n"), strict=True)
    letters = np.frombuffer("\n".join(f" {spelt} \t{sound}\t" for spelt, sound in lines).encode(), np.uint8)
    wide, name_numbers = letters.astype(np.int64), np.cumsum(letters == ord("\n"))
    within = (name_numbers[:-2] == name_numbers[2:]) & (letters[:-2] != ord("\n"))
    return (wide[:-2] << 16 | wide[1:-1] << 8 | wide[2:])[within], name_numbers[2:][within]
