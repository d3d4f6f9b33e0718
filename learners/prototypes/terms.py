"""From cases to the vectors that `svm-pro` weighs.

A term's key is its group and a hash of its name. In a group of words, of n-grams or of tokens, a term has the value
(1 + ln count) · rarity, and the group is scaled to a set length. Unknown terms count towards that length, so a text
that is mostly unknown scores low in every class.
"""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Ints, Sparse, Words
from ..cases import Cases
from ..features import Feature, Features
from ..keys import hashes
from .columns import Columns, Entries
from .grams import Grams
from .vectors import Vectors
from .vocabulary import Vocabulary

BATCH_ROWS = 256
_HASH_BITS, _GROUP_BITS = 44, 8
_KEY_BITS = _HASH_BITS + _GROUP_BITS
_PLAIN, _TOKENS, _WORDS, _CHARACTERS = range(4)
"""The groups. Each further text column has the next two."""
_BIAS = np.ones(1, np.uint64)
BIAS = Feature("", "bias", "")
LENGTHS = {"bias": 1.0, "tokens": 1.0, "words": 1.0, "characters": 1.0}


class Reader:
    """Finds the terms of cases."""

    def __init__(self, features: Features, paired: list[list[int]]) -> None:
        self.features = features
        self.columns = Columns(features, paired) if features.first_token else None
        self.token_keys = _keys(hashes(features.names[features.first_token :]), _TOKENS)
        self.salts = hashes(features.texts)
        self.lengths = np.tile(np.array([LENGTHS["words"], LENGTHS["characters"]], np.float32), 1 << _GROUP_BITS - 1)
        self.lengths[[_PLAIN, _TOKENS]] = LENGTHS["bias"], LENGTHS["tokens"]

    def counted(self, cases: Cases) -> tuple[Words, Floats]:
        """The bias, tokens and terms of text, as row and key in one number, ascending; and 1 + ln count for each."""
        found = [np.arange(len(cases), dtype=np.uint64) << _KEY_BITS | _BIAS]
        if self.features.sets:
            found.append(cases.tokens.owners().view(np.uint64) << _KEY_BITS | self.token_keys[cases.tokens.indices])
        for column, texts in enumerate(cases.texts):
            grams = Grams(texts)
            found.append(grams.rows.view(np.uint64) << _KEY_BITS | self._gram_keys(grams, column))
        merged = np.concatenate(found)
        merged.sort()
        runs = _runs(merged)
        return merged[runs[:-1]], np.log(runs[1:] - runs[:-1], dtype=np.float32) + 1

    def _gram_keys(self, grams: Grams, column: int) -> Words:
        group = _WORDS + 2 * (column % ((1 << _GROUP_BITS - 1) - 1))
        keys = _keys(grams.hashes * (self.salts[column] | np.uint64(1)), group)
        keys[grams.word_count :] += 1 << _HASH_BITS
        return keys


class Batch:
    """The terms of a few cases, before any vocabulary is applied."""

    def __init__(self, reader: Reader, cases: Cases) -> None:
        self.reader, self.count = reader, len(cases)
        self.merged, self.counts = reader.counted(cases)
        self.plain: list[Entries] = list(reader.columns.entries(cases)) if reader.columns else []

    @property
    def keys(self) -> Words:
        keys = self.merged & (1 << _KEY_BITS) - 1
        return np.concatenate([keys, *(_keys(each, _PLAIN) for _, each, _ in self.plain)]) if self.plain else keys

    def vectors(self, vocabulary: Vocabulary) -> Vectors:
        numbers = vocabulary.numbers(self.keys)
        values = self.counts * vocabulary.rarities.take(numbers[: len(self.counts)])
        groups = (self.merged >> _HASH_BITS).view(np.int64)
        runs = _runs(groups)
        firsts = runs[:-1]
        scales = self.reader.lengths.take(groups[firsts], mode="wrap") / np.sqrt(
            np.add.reduceat(values * values, firsts)
        )
        values *= scales.repeat(runs[1:] - firsts)
        if not self.plain:
            return Vectors(groups.searchsorted(np.arange(self.count + 1) << _GROUP_BITS), numbers, values)
        rows = np.concatenate([groups >> _GROUP_BITS, *(rows for rows, _, _ in self.plain)])
        values = np.concatenate([values, *(each for _, _, each in self.plain)], dtype=np.float32)
        order = np.argsort(rows, kind="stable")
        return Vectors(*Sparse.sized(np.bincount(rows), numbers[order]), values[order])


def split(cases: Cases) -> Iterator[Cases]:
    """The cases, in runs whose terms fit the processor's cache."""
    count = len(cases)
    if count <= BATCH_ROWS:
        return iter([cases] * (count > 0))
    return (cases.take(np.arange(start, min(start + BATCH_ROWS, count))) for start in range(0, count, BATCH_ROWS))


def name_terms(reader: Reader, cases: Cases, vocabulary: Vocabulary) -> dict[int, Feature]:
    """The name of each known term of the cases, by its number."""
    features = reader.features
    tokens = np.unique(cases.tokens.indices)
    lists = [
        (_BIAS, [BIAS]),
        (reader.token_keys[tokens], [features.feature(features.first_token + t) for t in tokens.tolist()]),
    ]
    if reader.columns:
        lists += [(_keys(each, _PLAIN), named) for each, named in reader.columns.names(cases)]
    names = {n: name for keys, named in lists for n, name in zip(vocabulary.numbers(keys).tolist(), named, strict=True)}
    for some in split(cases):
        for column, texts in enumerate(some.texts):
            grams = Grams(texts)
            numbers, firsts = np.unique(vocabulary.numbers(reader._gram_keys(grams, column)), return_index=True)
            for number, term in zip(numbers.tolist(), firsts.tolist(), strict=True):
                if number not in names:
                    names[number] = Feature(features.texts[column], "has", grams.spell(term))
    names.pop(0, None)
    return names


def _keys(hashed: Words, group: int) -> Words:
    return hashed >> 64 - _HASH_BITS | group << _HASH_BITS


def _runs(ordered: Ints) -> Ints:
    """Where each run of equal numbers begins, and lastly how many numbers there are."""
    changes = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return changes.nonzero()[0]
