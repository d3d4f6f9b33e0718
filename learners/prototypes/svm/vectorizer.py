"""From cases to the sparse vectors that `svm-pro` weighs.

Terms come in groups: the words of a text column, its n-grams, the tokens of set columns, and so on. A term has the
TF-IDF value (1 + ln count) · √IDF, and each group is scaled to a fixed Euclidean norm. Unknown terms count towards that
norm, so a text that is mostly unknown scores low in every class.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ...encoding.cases import Cases
from ...encoding.features import Features
from ...support.arrays import Flags, Floats, Ints, Sparse, Words
from ...support.derived import derived
from ...support.hashing import hashes, mix
from ...support.threads import parallel_map
from .column_terms import ColumnTerms, NumberScales, ValuedTerms
from .ngrams import run_boundaries
from .text_terms import KINDS, SENTENCES, STYLES, SUBWORDS, WORDS, TextTerms
from .vocabulary import (
    BIAS,
    FIRST_TEXT_GROUP,
    GROUP_BITS,
    HASH_BITS,
    KEY_BITS,
    TOKEN_GROUP,
    UNKNOWN,
    Vocabulary,
    group_bits,
    hash_bits,
)

BATCH_ROWS, BATCH_TERMS = 1024, 100_000
TOKEN_NORM = 1.5
EMBEDDING_NORM, TEXT_SCALE_WITH_EMBEDDING = 1.1, 0.5
"""The norm of an embedding, and the factor on the norms of a text's terms where there is one."""
SCALE_WITH_LONG_TEXTS = 0.42
"""Where one column has long texts, the factor on the norms of the other columns, short texts included."""

# numpy takes half as long with these as arrays as it would with Python numbers.
_ROW_SHIFT, _GROUP_SHIFT, _KEY_MASK = (np.array(n, np.uint64) for n in (KEY_BITS, HASH_BITS, (1 << KEY_BITS) - 1))
_SUBLINEAR_TF = np.log(np.arange(1024).clip(1), dtype=np.float32) + 1
_ROW_GROUPS = np.arange(BATCH_ROWS + 1) << GROUP_BITS
_BIASES: Words = np.arange(BATCH_ROWS, dtype=np.uint64) << _ROW_SHIFT | np.uint64(BIAS)


class Vectors:
    """A sparse matrix in CSR form, with no empty row.

    Row `r` has `values[k]` at `indices[k]`, for k from `starts[r]` up to `starts[r + 1]`.
    """

    def __init__(self, starts: Ints, indices: Ints, values: Floats) -> None:
        self.starts, self.indices, self.values = starts, indices, values

    @classmethod
    def stacked(cls, parts: Sequence["Vectors"]) -> "Vectors":
        if len(parts) == 1:
            return parts[0]
        sizes = np.concatenate([np.diff(part.starts) for part in parts])
        shape = Sparse.sized(sizes, np.concatenate([part.indices for part in parts]))
        return cls(*shape, np.concatenate([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def arrays(self) -> tuple[Ints, Ints, Floats]:
        """The three arrays, as the kernels take them."""
        return self.starts, self.indices, self.values

    def take(self, rows: Ints) -> "Vectors":
        """Return some of the rows. `rows` must ascend."""
        if len(rows) == len(self):
            return self
        sizes, chosen = np.diff(self.starts), np.zeros(len(self), bool)
        chosen[rows] = True
        entries = np.repeat(chosen, sizes)
        return Vectors(*Sparse.sized(sizes[rows], self.indices[entries]), self.values[entries])

    @derived
    def squared_norms(self) -> Floats:
        """Each row's squared Euclidean norm."""
        return np.add.reduceat(self.values * self.values, self.starts[:-1])

    def cosines(self, other: "Vectors", width: int) -> Floats:
        """Return each row's cosine with the one row of `other`. The bias, which is 1 in all, is left out."""
        dense = np.zeros(width, np.float32)
        dense[other.indices] = other.values
        norms = np.sqrt(np.maximum((self.squared_norms - 1) * (other.squared_norms - 1), 1e-6))
        cosines: Floats = ((self.dot(dense) - 1) / norms).round(5)
        return cosines

    def dot(self, weights: Floats) -> Floats:
        """Return each row's dot product with one dense vector."""
        return np.add.reduceat(self.values * weights.take(self.indices), self.starts[:-1])


class Vectorizer:
    """Finds the terms of cases for one model.

    `styles` names the style of each text column, and `dimensions` is the size of a case's embedding, or 0.
    """

    def __init__(
        self,
        features: Features,
        scales: NumberScales,
        paired_columns: list[list[int]],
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
        short_scale = SCALE_WITH_LONG_TEXTS if self.has_long_texts else 1.0
        self.columns = ColumnTerms(features, scales, paired_columns, short_scale) if features.first_token else None
        self.dimension_keys = hash_bits(mix(np.arange(1, dimensions + 1, dtype=np.uint64)))
        self.norms = np.ones(1 << GROUP_BITS, np.float32)
        self.norms[TOKEN_GROUP] = TOKEN_NORM
        self.is_long = np.zeros(1 << GROUP_BITS, bool)
        for text in self.texts:
            self.norms[text.groups] = np.multiply(text.style.norms, 1.0 if text.style.is_long else short_scale)
            self.is_long[text.groups] = text.style.is_long
        if dimensions:
            self.norms[FIRST_TEXT_GROUP:] *= TEXT_SCALE_WITH_EMBEDDING

    def batch_bounds(self, cases: Cases) -> list[tuple[int, int]]:
        """Return the start and stop of batches of rows whose terms fit the processor's cache."""
        count = len(cases)
        if count < 2:
            return [(0, 1)] * count
        # Each row's estimated number of terms. The constant part keeps a batch within `BATCH_ROWS`.
        work = np.full(count, BATCH_TERMS // BATCH_ROWS + 1)
        for text, cells in zip(self.texts, cases.texts, strict=True):
            characters = np.fromiter(map(len, cells), np.int64, count)
            work += characters if text.style.is_long else characters * 5 // 2
        return list(pairwise(run_boundaries(work.cumsum() // BATCH_TERMS).tolist()))

    def batch(self, cases: Cases, embeddings: Floats | None, start: int, stop: int) -> "TermBatch":
        """Return the terms of the cases from `start` to `stop`."""
        some = cases if stop - start == len(cases) else cases.take(np.arange(start, stop))
        return TermBatch(self, some, None if embeddings is None else embeddings[start:stop])

    def batches(self, cases: Cases, embeddings: Floats | None) -> list["TermBatch"]:
        """Return the terms of all the cases, found on all cores."""
        return parallel_map(lambda bounds: self.batch(cases, embeddings, *bounds), self.batch_bounds(cases))

    def unknown_texts(self, cases: Cases, vocabulary: Vocabulary) -> Flags:
        """Return cases by text columns: whether the cell is wholly unknown."""
        unknown, instances = np.zeros((len(cases), len(self.texts)), bool), int(self.features.class_counts.sum())
        for start, stop in self.batch_bounds(cases):
            for column, (text, cells) in enumerate(zip(self.texts, cases.texts, strict=True)):
                for place in text.unknown_cells(cells[start:stop], vocabulary, instances):
                    unknown[start + place, column] = True
        return unknown


class TermBatch:
    """The terms of a few cases, before a vocabulary numbers them."""

    def __init__(self, vectorizer: Vectorizer, cases: Cases, embeddings: Floats | None) -> None:
        self.vectorizer, self.cases, self.count = vectorizer, cases, len(cases)
        # With the row in front of the key, one sort groups the terms by row and brings repeats together.
        found: list[Words] = [_BIASES[: self.count]]
        if vectorizer.features.sets:
            token_rows = cases.tokens.owners().view(np.uint64)
            found.append(token_rows << _ROW_SHIFT | vectorizer.token_keys[cases.tokens.indices])
        for text, cells in zip(vectorizer.texts, cases.texts, strict=True):
            rows, keys = text.keys(text.split(cells))
            found.append(keys if rows is None else rows.view(np.uint64) << _ROW_SHIFT | keys)
        merged = np.concatenate(found)
        merged.sort()
        bounds = run_boundaries(merged)
        merged = merged[bounds[:-1]]
        self.term_frequencies = _SUBLINEAR_TF.take(bounds[1:] - bounds[:-1], mode="clip")
        groups = (merged >> _GROUP_SHIFT).view(np.int64)
        self.group_bounds = run_boundaries(groups)
        self.groups = groups[self.group_bounds[:-1]]
        """For each run of terms that share a row and a group, those two packed into one number."""
        self.keys: Words = np.bitwise_and(merged, _KEY_MASK)
        self.valued_terms: list[ValuedTerms] = list(vectorizer.columns.terms(cases)) if vectorizer.columns else []
        if embeddings is not None:
            rows, dimensions = embeddings.nonzero()
            values = embeddings[rows, dimensions] * np.float32(EMBEDDING_NORM)
            self.valued_terms.append(ValuedTerms(rows, vectorizer.dimension_keys[dimensions], values))
        if self.valued_terms:
            self.keys = np.concatenate([self.keys, *(each.keys for each in self.valued_terms)])

    def vectors(self, vocabulary: Vocabulary) -> Vectors:
        """Return the TF-IDF vector of each case."""
        numbers, vectorizer = vocabulary.numbers(self.keys), self.vectorizer
        firsts, groups = self.group_bounds[:-1], self.groups.astype(np.uint8)
        sizes = self.group_bounds[1:] - firsts
        values = vocabulary.sqrt_idf.take(numbers[: len(self.term_frequencies)])
        if vectorizer.has_long_texts:  # Long texts do best with the IDF to the power 1.25.
            values *= np.where(vectorizer.is_long[groups].repeat(sizes), values * np.sqrt(values), np.float32(1))
        values *= self.term_frequencies
        values *= (vectorizer.norms[groups] / np.sqrt(np.add.reduceat(values * values, firsts))).repeat(sizes)
        if not self.valued_terms:
            return Vectors(self.group_bounds[self.groups.searchsorted(_ROW_GROUPS[: self.count + 1])], numbers, values)
        rows = np.concatenate([(self.groups >> GROUP_BITS).repeat(sizes), *(each.rows for each in self.valued_terms)])
        values = np.concatenate([values, *(each.values for each in self.valued_terms)], dtype=np.float32)
        order = np.argsort(rows, kind="stable")
        return Vectors(*Sparse.sized(np.bincount(rows), numbers[order]), values[order])

    def gibberish(self, suspects: Flags, vocabulary: Vocabulary) -> Flags:
        """Return which of the `suspects` have mostly unknown texts, and no known cell in another column."""
        suspects = suspects & self.cases.blank()
        return suspects & self._mostly_unknown(suspects, vocabulary) if suspects.any() else suspects

    def _mostly_unknown(self, suspects: Flags, vocabulary: Vocabulary) -> Flags:
        """Return which `suspects` have hardly a known word, and more unknown n-grams or stems than real text would.

        By Heaps' law, the share that is unknown in real text falls as a power of the number of training rows.
        """
        sizes, is_suspect = np.diff(self.group_bounds), suspects[self.groups >> GROUP_BITS]
        terms = is_suspect.repeat(sizes).nonzero()[0]
        is_known, frequencies = vocabulary.numbers(self.keys[terms]) != UNKNOWN, self.term_frequencies[terms]
        firsts = sizes[is_suspect].cumsum() - sizes[is_suspect]
        known = np.add.reduceat(np.where(is_known, frequencies, 0), firsts, dtype=np.float64)
        total = np.add.reduceat(frequencies, firsts, dtype=np.float64)
        rows, groups = np.divmod(self.groups[is_suspect], 1 << GROUP_BITS)

        def known_share(kind: int) -> Floats:
            chosen = (groups >= FIRST_TEXT_GROUP) & ((groups - FIRST_TEXT_GROUP) % len(KINDS) == kind)
            known_by_row = np.bincount(rows[chosen], known[chosen], self.count)
            total_by_row = np.bincount(rows[chosen], total[chosen], self.count)
            shares: Floats = known_by_row / np.maximum(total_by_row, 1)
            return shares

        instances = int(self.vectorizer.features.class_counts.sum())
        mostly_unknown: Flags = (known_share(WORDS) < 0.15) & (known_share(SUBWORDS) < max(1 - instances**-0.2, 0.3))
        return mostly_unknown


def vectorize(batches: list[TermBatch], vocabulary: Vocabulary) -> Vectors:
    """Return the vectors of all the batches."""
    return Vectors.stacked(parallel_map(lambda batch: batch.vectors(vocabulary), batches))
