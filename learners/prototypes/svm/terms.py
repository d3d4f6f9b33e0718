"""From cases to the vectors that `svm-pro` weighs.

A term's key is its group and a hash of its name. In a group of words, n-grams, stems or tokens, a term has the value
(1 + ln count) · rarity, and the group is scaled to a set length. Unknown terms count towards that length, so a text
that is mostly unknown scores low in every class. Columns and embeddings give plain terms, with values of their own.
"""

from itertools import cycle, pairwise

import numpy as np

from ...encoding.cases import Cases
from ...encoding.features import Feature, Features
from ...encoding.row_hashes import hashes, mix
from ...support.arrays import Floats, Ints, Sparse, Words
from .columns import Columns, Entries
from .grams import CHARACTERS, KINDS, WORDS, Grams, runs
from .vectors import Vectors
from .vocabulary import UNKNOWN, Vocabulary

BATCH_ROWS, BATCH_CHARACTERS = 512, 20_000
TEXT_LENGTHS = (0.6, 0.9, 0.6)
"""Of a text's words, n-grams and stems."""
TOKEN_LENGTH = 1.5
MEANING_LENGTH, BESIDE_MEANING = 1.1, 0.5
"""The length of an embedding, and what the other lengths are then multiplied by."""

_HASH_BITS, _GROUP_BITS = 44, 8
_KEY_BITS = _HASH_BITS + _GROUP_BITS
_PLAIN, _TOKENS, _TEXT = range(3)
"""The groups. From `_TEXT` on, each text column has one for each kind of term."""
_TEXT_SLOTS = ((1 << _GROUP_BITS) - _TEXT) // len(KINDS)
# As arrays, these cost numpy half as much to use as numbers would.
_SPARE, _ROW, _GROUP, _KEY = (
    np.array(n, np.uint64) for n in (64 - _HASH_BITS, _KEY_BITS, _HASH_BITS, (1 << _KEY_BITS) - 1)
)
_SUBLINEAR = np.log(np.arange(1024).clip(1), dtype=np.float32) + 1
_ROW_GROUPS = np.arange(BATCH_ROWS + 1) << _GROUP_BITS
BIAS = 1
"""The key of the term that is 1 in every case."""
_BIASES = np.arange(BATCH_ROWS, dtype=np.uint64) << _ROW | BIAS


class Reader:
    """How one model finds terms. `dimensions` is the size of its embeddings, or 0."""

    def __init__(self, features: Features, paired: list[list[int]], dimensions: int) -> None:
        self.features = features
        self.columns = Columns(features, paired) if features.first_token else None
        self.token_keys = _keys(hashes(features.names[features.first_token :]), _TOKENS)
        groups = np.arange(_TEXT, _TEXT + _TEXT_SLOTS * len(KINDS), dtype=np.uint64).reshape(_TEXT_SLOTS, -1)
        self.texts = list(zip(map(np.array, hashes(features.texts) | np.uint64(1)), cycle(groups << _HASH_BITS)))
        """For each text column, a factor for its hashes, and the high bits of its kinds of key."""
        self.dimension_hashes = mix(np.arange(1, dimensions + 1, dtype=np.uint64))
        self.lengths = np.zeros(1 << _GROUP_BITS, np.float32)
        self.lengths[: _TEXT + _TEXT_SLOTS * len(KINDS)] = [1, TOKEN_LENGTH, *TEXT_LENGTHS * _TEXT_SLOTS]
        self.lengths[_TEXT:] *= BESIDE_MEANING if dimensions else 1

    def gram_keys(self, grams: Grams, column: int) -> Words:
        (words, spans), (salt, groups) = grams.ends, self.texts[column]
        keys: Words = grams.hashes * salt >> _SPARE | groups.repeat((words, spans - words, len(grams.hashes) - spans))
        return keys

    def names(self, cases: Cases, vocabulary: Vocabulary) -> dict[int, Feature]:
        """The name of each known term of the cases, by its number. The bias and the dimensions have none."""
        features, tokens = self.features, np.unique(cases.tokens.indices)
        lists = [(self.token_keys[tokens], [features.feature(features.first_token + t) for t in tokens.tolist()])]
        if self.columns:
            lists += [(_keys(hashed, _PLAIN), named) for hashed, named in self.columns.names(cases)]
        names: dict[int, Feature] = {}
        for keys, named in lists:
            names.update(zip(vocabulary.numbers(keys).tolist(), named, strict=True))
        for column, texts in enumerate(cases.texts):
            for start, stop in batch_bounds(cases):
                grams = Grams(texts[start:stop])
                numbers, firsts = np.unique(vocabulary.numbers(self.gram_keys(grams, column)), return_index=True)
                for number, term in zip(numbers.tolist(), firsts.tolist(), strict=True):
                    if number not in names:
                        names[number] = Feature(features.texts[column], "has", grams.spell(term))
        names.pop(UNKNOWN, None)
        return names

    def meaning(self, vocabulary: Vocabulary) -> Ints:
        """The terms that are dimensions of the embedding."""
        return vocabulary.numbers(_keys(self.dimension_hashes, _PLAIN))


class Batch:
    """The terms of a few cases, before a vocabulary numbers them."""

    def __init__(self, reader: Reader, cases: Cases, embeddings: Floats | None) -> None:
        self.reader, self.count = reader, len(cases)
        # With the row in front of the key, one sort groups the terms by row and brings repeats together.
        found = [_BIASES[: self.count]]
        if reader.features.sets:
            found.append(cases.tokens.owners().view(np.uint64) << _ROW | reader.token_keys[cases.tokens.indices])
        for column, texts in enumerate(cases.texts):
            grams = Grams(texts)
            found.append(grams.rows.view(np.uint64) << _ROW | reader.gram_keys(grams, column))
        merged = np.concatenate(found)
        merged.sort()
        bounds = runs(merged)
        merged = merged[bounds[:-1]]
        self.groups = (merged >> _GROUP).view(np.int64)
        self.keys: Words = np.bitwise_and(merged, _KEY)
        self.counts = _SUBLINEAR.take(bounds[1:] - bounds[:-1], mode="clip")
        self.plain: list[Entries] = list(reader.columns.entries(cases)) if reader.columns else []
        if embeddings is not None:
            rows, dimensions = embeddings.nonzero()
            self.plain.append(
                (rows, reader.dimension_hashes[dimensions], embeddings[rows, dimensions] * np.float32(MEANING_LENGTH))
            )
        if self.plain:
            self.keys = np.concatenate([self.keys, *(_keys(hashed, _PLAIN) for _, hashed, _ in self.plain)])

    def vectors(self, vocabulary: Vocabulary) -> Vectors:
        numbers, groups = vocabulary.numbers(self.keys), self.groups
        values = self.counts * vocabulary.rarities.take(numbers[: len(groups)])
        bounds = runs(groups)
        firsts = bounds[:-1]
        lengths = self.reader.lengths[groups[firsts].astype(np.uint8)]
        values *= (lengths / np.sqrt(np.add.reduceat(values * values, firsts))).repeat(bounds[1:] - firsts)
        if not self.plain:
            return Vectors(groups.searchsorted(_ROW_GROUPS[: self.count + 1]), numbers, values)
        rows = np.concatenate([groups >> _GROUP_BITS, *(rows for rows, _, _ in self.plain)])
        values = np.concatenate([values, *(each for _, _, each in self.plain)], dtype=np.float32)
        order = np.argsort(rows, kind="stable")
        return Vectors(*Sparse.sized(np.bincount(rows), numbers[order]), values[order])

    def familiarity(self, vocabulary: Vocabulary) -> tuple[Floats, Floats]:
        """For each row, the share of its words and word pairs that training held, and the share of its n-grams."""
        known = vocabulary.numbers(self.keys[: len(self.groups)]) != UNKNOWN
        rows, group = np.divmod(self.groups, 1 << _GROUP_BITS)
        shares = []
        for kind in (WORDS, CHARACTERS):
            counts = self.counts * ((group >= _TEXT) & ((group - _TEXT) % len(KINDS) == kind))
            shares.append(np.bincount(rows, counts * known) / np.maximum(np.bincount(rows, counts), 1))
        return shares[0], shares[1]


def batch_bounds(cases: Cases) -> list[tuple[int, int]]:
    """Runs of rows whose terms fit the processor's cache."""
    count = len(cases)
    if count < 2:
        return [(0, 1)] * count
    work = np.full(count, BATCH_CHARACTERS // BATCH_ROWS + 1)
    for texts in cases.texts:
        work += np.fromiter(map(len, texts), np.int64, count) // 2
    return list(pairwise(runs(work.cumsum() // BATCH_CHARACTERS).tolist()))


def _keys(hashed: Words, group: int) -> Words:
    return hashed >> np.uint64(64 - _HASH_BITS) | np.uint64(group << _HASH_BITS)
