"""From cases to the vectors that `svm-pro` weighs.

In a group of words, n-grams, stems or tokens, a term has the value (1 + ln count) · rarity, and the group is scaled to
a set length. Unknown terms count towards that length, so a text that is mostly unknown scores low in every class.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ...encoding.cases import Cases
from ...encoding.features import Features
from ...encoding.row_hashes import hashes, mix
from ...support.arrays import Flags, Floats, Sparse, Words
from ...support.threads import parallel_map
from .columns import ColumnTerms, Entries, NumberScales
from .grams import runs
from .keys import BIAS, FIRST_TEXT_GROUP, GROUP_BITS, HASH_BITS, KEY_BITS, TOKEN_GROUP, group_bits, hash_bits
from .text_terms import KINDS, PIECES, SENTENCES, STYLES, WORDS, TextTerms
from .vectors import Vectors
from .vocabulary import UNKNOWN, Vocabulary

BATCH_ROWS, BATCH_TERMS = 512, 100_000
TOKEN_LENGTH = 1.5
MEANING_LENGTH, BESIDE_MEANING = 1.1, 0.5
"""The length of an embedding, and what the lengths of a text's terms are then multiplied by."""
BESIDE_LONG_TEXTS = 0.42
"""What the lengths of other columns, short texts too, are multiplied by where a column has long texts."""

# As arrays, these cost numpy half as much to use as numbers would.
_ROW, _GROUP, _KEY = (np.array(n, np.uint64) for n in (KEY_BITS, HASH_BITS, (1 << KEY_BITS) - 1))
_SUBLINEAR = np.log(np.arange(1024).clip(1), dtype=np.float32) + 1
_ROW_GROUPS = np.arange(BATCH_ROWS + 1) << GROUP_BITS
_BIASES: Words = np.arange(BATCH_ROWS, dtype=np.uint64) << _ROW | np.uint64(BIAS)


class TermReader:
    """How one model finds terms. `styles` has those of its text columns; `dimensions` is its embeddings' size."""

    def __init__(
        self,
        features: Features,
        scales: NumberScales,
        paired: list[list[int]],
        styles: Mapping[str, str],
        dimensions: int,
    ) -> None:
        self.features = features
        self.token_keys = hash_bits(hashes(features.names[features.first_token :])) | group_bits(TOKEN_GROUP)
        self.texts = [
            TextTerms(name, number, features.reading, STYLES[styles.get(name, SENTENCES)])
            for number, name in enumerate(features.texts)
        ]
        self.has_long_texts = any(text.style.is_long for text in self.texts)
        short = BESIDE_LONG_TEXTS if self.has_long_texts else 1.0
        self.columns = ColumnTerms(features, scales, paired, short) if features.first_token else None
        self.dimension_keys = hash_bits(mix(np.arange(1, dimensions + 1, dtype=np.uint64)))
        self.lengths = np.ones(1 << GROUP_BITS, np.float32)
        self.lengths[TOKEN_GROUP] = TOKEN_LENGTH
        self.is_long = np.zeros(1 << GROUP_BITS, bool)
        for text in self.texts:
            self.lengths[text.groups] = np.multiply(text.style.lengths, 1.0 if text.style.is_long else short)
            self.is_long[text.groups] = text.style.is_long
        if dimensions:
            self.lengths[FIRST_TEXT_GROUP:] *= BESIDE_MEANING

    def bounds(self, cases: Cases) -> list[tuple[int, int]]:
        """Return runs of rows whose terms fit the processor's cache."""
        count = len(cases)
        if count < 2:
            return [(0, 1)] * count
        work = np.full(count, BATCH_TERMS // BATCH_ROWS + 1)
        for text, cells in zip(self.texts, cases.texts, strict=True):
            letters = np.fromiter(map(len, cells), np.int64, count)
            work += letters if text.style.is_long else letters * 5 // 2
        return list(pairwise(runs(work.cumsum() // BATCH_TERMS).tolist()))

    def batch(self, cases: Cases, embeddings: Floats | None, start: int, stop: int) -> "Batch":
        some = cases if stop - start == len(cases) else cases.take(np.arange(start, stop))
        return Batch(self, some, None if embeddings is None else embeddings[start:stop])

    def batches(self, cases: Cases, embeddings: Floats | None) -> list["Batch"]:
        """Return the terms of all the cases, found on all cores."""
        return parallel_map(lambda bounds: self.batch(cases, embeddings, *bounds), self.bounds(cases))

    def unknown_texts(self, cases: Cases, vocabulary: Vocabulary) -> Flags:
        """Return cases by text columns: whether the cell is wholly unknown."""
        unknown, instances = np.zeros((len(cases), len(self.texts)), bool), int(self.features.class_counts.sum())
        for start, stop in self.bounds(cases):
            for column, (text, cells) in enumerate(zip(self.texts, cases.texts, strict=True)):
                for place in text.unknown(cells[start:stop], vocabulary, instances):
                    unknown[start + place, column] = True
        return unknown


class Batch:
    """The terms of a few cases, before a vocabulary numbers them."""

    def __init__(self, reader: TermReader, cases: Cases, embeddings: Floats | None) -> None:
        self.reader, self.cases, self.count = reader, cases, len(cases)
        # With the row in front of the key, one sort groups the terms by row and brings repeats together.
        found: list[Words] = [_BIASES[: self.count]]
        if reader.features.sets:
            found.append(cases.tokens.owners().view(np.uint64) << _ROW | reader.token_keys[cases.tokens.indices])
        for text, cells in zip(reader.texts, cases.texts, strict=True):
            rows, keys = text.keys(text.split(cells))
            found.append(keys if rows is None else rows.view(np.uint64) << _ROW | keys)
        merged = np.concatenate(found)
        merged.sort()
        bounds = runs(merged)
        merged = merged[bounds[:-1]]
        self.counts = _SUBLINEAR.take(bounds[1:] - bounds[:-1], mode="clip")
        groups = (merged >> _GROUP).view(np.int64)
        self.group_bounds = runs(groups)
        self.groups = groups[self.group_bounds[:-1]]
        """For each run of terms, its row and then its group, in one number."""
        self.keys: Words = np.bitwise_and(merged, _KEY)
        self.plain: list[Entries] = list(reader.columns.entries(cases)) if reader.columns else []
        if embeddings is not None:
            rows, dimensions = embeddings.nonzero()
            values = embeddings[rows, dimensions] * np.float32(MEANING_LENGTH)
            self.plain.append(Entries(rows, reader.dimension_keys[dimensions], values))
        if self.plain:
            self.keys = np.concatenate([self.keys, *(each.keys for each in self.plain)])

    def vectors(self, vocabulary: Vocabulary) -> Vectors:
        numbers, reader = vocabulary.numbers(self.keys), self.reader
        firsts, groups = self.group_bounds[:-1], self.groups.astype(np.uint8)
        sizes = self.group_bounds[1:] - firsts
        values = vocabulary.rarities.take(numbers[: len(self.counts)])
        if reader.has_long_texts:  # They do best with the inverse document frequency to the power 1.25.
            values *= np.where(reader.is_long[groups].repeat(sizes), values * np.sqrt(values), np.float32(1))
        values *= self.counts
        values *= (reader.lengths[groups] / np.sqrt(np.add.reduceat(values * values, firsts))).repeat(sizes)
        if not self.plain:
            return Vectors(self.group_bounds[self.groups.searchsorted(_ROW_GROUPS[: self.count + 1])], numbers, values)
        rows = np.concatenate([(self.groups >> GROUP_BITS).repeat(sizes), *(each.rows for each in self.plain)])
        values = np.concatenate([values, *(each.values for each in self.plain)], dtype=np.float32)
        order = np.argsort(rows, kind="stable")
        return Vectors(*Sparse.sized(np.bincount(rows), numbers[order]), values[order])

    def gibberish(self, suspects: Flags, vocabulary: Vocabulary) -> Flags:
        """Return which of the `suspects` have strange texts, and no known cell in another column."""
        suspects = suspects & self.cases.blank()
        return suspects & self._strange(vocabulary) if suspects.any() else suspects

    def _strange(self, vocabulary: Vocabulary) -> Flags:
        """Return which texts have hardly a known word, and more new n-grams or stems than real ones would.

        By Heaps' law, the share that is new in real text falls as a power of the number of rows seen.
        """
        is_known = vocabulary.numbers(self.keys[: len(self.counts)]) != UNKNOWN
        known, total = (
            np.add.reduceat(counts, self.group_bounds[:-1], dtype=np.float64)
            for counts in (np.where(is_known, self.counts, 0), self.counts)
        )
        rows, groups = np.divmod(self.groups, 1 << GROUP_BITS)
        shares = []
        for kind in (WORDS, PIECES):
            chosen = (groups >= FIRST_TEXT_GROUP) & ((groups - FIRST_TEXT_GROUP) % len(KINDS) == kind)
            part, whole = (np.bincount(rows[chosen], each[chosen], self.count) for each in (known, total))
            shares.append(part / np.maximum(whole, 1))
        words, pieces = shares
        instances = int(self.reader.features.class_counts.sum())
        strange: Flags = (words < 0.15) & (pieces < max(1 - instances**-0.2, 0.3))
        return strange


def numbered(batches: list[Batch], vocabulary: Vocabulary) -> Vectors:
    """Return the vectors of all the batches."""
    return Vectors.stacked(parallel_map(lambda batch: batch.vectors(vocabulary), batches))
