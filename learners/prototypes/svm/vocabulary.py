"""The terms that `svm-pro` has weights for, each with its inverse document frequency (IDF).

A term is stored as a key: 8 bits for its group, and then 44 bits of a hash of its name. Keys are part of the store's
format. No text is stored; the names of terms are recovered from the instances.
"""

import copy
from collections.abc import Iterable, Sequence

import numpy as np

from ...support.arrays import Floats, Ints, Words
from ...support.derived import derived
from ...support.stored import Stored, expect, expect_array

HASH_BITS, GROUP_BITS = 44, 8
KEY_BITS = HASH_BITS + GROUP_BITS
VALUED_GROUP, TOKEN_GROUP, FIRST_TEXT_GROUP = range(3)
"""Terms of the first group come from a table's columns or from embeddings. They have no TF-IDF."""
BIAS = 1
"""The key of the term that is 1 in every case."""
_UNUSED_BITS = np.array(64 - HASH_BITS, np.uint64)  # As an array, it costs numpy half as much to use.

PAGE_TERMS = 1024
UNKNOWN = 0
"""The number of every term that was not seen in training. It has no weight."""
_HASH_MULTIPLIER = np.array(0x9E3779B97F4A7C15, np.uint64)


def hash_bits(hashed: Words) -> Words:
    """Return the part of a key that comes from a 64-bit hash."""
    return hashed >> _UNUSED_BITS


def group_bits(groups: Ints | int) -> Words:
    """Return the part of a key that names the group."""
    return np.asarray(groups, np.uint64) << np.uint64(HASH_BITS)


class TermPage(Stored):
    """Consecutive terms, each with the square root of its IDF. A forgotten term leaves zeros in both arrays."""

    def __init__(self, keys: Words, sqrt_idf: Floats) -> None:
        self.keys, self.sqrt_idf = keys.copy(), sqrt_idf.astype(np.float32)

    def validate(self) -> None:
        expect_array(self.keys, np.uint64, (None,), "the keys of terms")
        expect_array(self.sqrt_idf, np.float32, self.keys.shape, "the IDF of terms")
        expect(len(self.keys), "a page to have terms")


class Vocabulary(Stored):
    """Numbers the terms. Lessons change no term's number or IDF, so the other classes' prototypes stay valid."""

    def __init__(self, keys: Words, sqrt_idf: Floats, reuse: Sequence[TermPage] = ()) -> None:
        pages = []
        for place, start in enumerate(range(0, len(keys), PAGE_TERMS)):
            run = slice(start, start + PAGE_TERMS)
            is_same = place < len(reuse) and np.array_equal(reuse[place].keys, keys[run])
            pages.append(reuse[place] if is_same else TermPage(keys[run], sqrt_idf[run]))
        self.pages = tuple(pages)

    @classmethod
    def of(cls, batches: Iterable[Words], rows: int) -> "Vocabulary":
        """Return the vocabulary of `rows` rows, given their keys in batches. No row may repeat a key."""
        keys, sqrt_idf = _count_terms(batches, rows)
        return cls(np.insert(keys, UNKNOWN, 0), np.insert(sqrt_idf, UNKNOWN, _sqrt_idf(np.zeros(1), rows)))

    def extended(self, batches: Iterable[Words], rows: int, min_rows: int = 1) -> "Vocabulary":
        """Return this vocabulary with the new terms that occur in at least `min_rows` rows of `batches`.

        `rows` is the total number of rows, old and new, from which the IDF of the new terms is computed.
        """
        keys, sqrt_idf = _count_terms((keys[self.numbers(keys) == UNKNOWN] for keys in batches), rows, min_rows)
        if not len(keys):
            return self
        last = self.pages[-1]
        extended = Vocabulary(np.append(last.keys, keys), np.append(last.sqrt_idf, sqrt_idf), [last])
        extended.pages = self.pages[:-1] + extended.pages
        if len(keys) <= len(self) / 100:  # A lesson's few terms are not worth indexing all the others again.
            extended._index = self._index.extended(extended.keys)
        return extended

    def restricted_to(self, terms: Iterable[Ints]) -> "Vocabulary":
        """Return this vocabulary with all but these terms erased. Their numbers stay."""
        unused = np.ones(len(self), bool)
        unused[UNKNOWN] = False
        for some in terms:
            unused[some] = False
        return Vocabulary(np.where(unused, 0, self.keys), np.where(unused, 0, self.sqrt_idf), self.pages)

    def frequencies(self, terms: Ints, rows: int) -> Floats:
        """Return the share of the `rows` training rows that had each term, by inverting its IDF."""
        frequencies: Floats = (np.exp(1 - self.sqrt_idf[terms] ** 2) * (1 + rows) - 1) / rows
        return frequencies

    def validate(self) -> None:
        expect(self.pages and all(isinstance(page, TermPage) for page in self.pages), "pages of terms")

    def __len__(self) -> int:
        return len(self.keys)

    @derived
    def keys(self) -> Words:
        return np.concatenate([page.keys for page in self.pages])

    @derived
    def sqrt_idf(self) -> Floats:
        return np.concatenate([page.sqrt_idf for page in self.pages])

    def numbers(self, keys: Words) -> Ints:
        """Return the number of each key's term."""
        return self._index.numbers(keys)

    @derived
    def _index(self) -> "KeyIndex":
        return KeyIndex(self.keys)


class KeyIndex:
    """A vectorised hash table with one key in each slot. The few keys that collide are found by binary search."""

    def __init__(self, keys: Words) -> None:
        bits, numbers = len(keys).bit_length() + 2, np.arange(len(keys))
        self.keys, self.shift = keys, np.array(64 - bits, np.uint64)
        slots = self._slots(keys)
        self.table = np.zeros(1 << bits, np.int32)
        self.table[slots[::-1]] = numbers[::-1]
        collided = np.flatnonzero((self.table[slots] != numbers) & (keys != 0))
        self.has_collision = np.zeros(1 << bits, bool)
        self.has_collision[slots[collided]] = True
        self.collided = collided[np.argsort(keys[collided])]
        self.collided_keys = keys[self.collided]

    def extended(self, keys: Words) -> "KeyIndex":
        """Return the index of `keys`, which begin with this one's. The further keys count as collided."""
        added = len(self.keys) + np.argsort(keys[len(self.keys) :])
        places = self.collided_keys.searchsorted(keys[added])
        index = copy.copy(self)
        index.keys, index.has_collision = keys, self.has_collision.copy()
        index.has_collision[self._slots(keys[added])] = True
        index.collided = np.insert(self.collided, places, added)
        index.collided_keys = np.insert(self.collided_keys, places, keys[added])
        return index

    def numbers(self, keys: Words) -> Ints:
        slots = self._slots(keys)
        numbers: Ints = self.table.take(slots)
        missed = (self.keys.take(numbers) != keys).nonzero()[0]
        numbers[missed] = UNKNOWN
        if len(missed := missed[self.has_collision[slots[missed]]]):
            wanted = keys[missed]
            found = self.collided.take(self.collided_keys.searchsorted(wanted), mode="clip")
            numbers[missed] = np.where(self.keys[found] == wanted, found, UNKNOWN)
        return numbers

    def _slots(self, keys: Words) -> Ints:
        """Hash by multiplication, since a short word and its stem differ only in the high bits of their keys."""
        slots: Ints = (keys * _HASH_MULTIPLIER >> self.shift).view(np.int64)
        return slots


def _count_terms(batches: Iterable[Words], rows: int, min_rows: int = 1) -> tuple[Words, Floats]:
    """Return the distinct keys and their `_sqrt_idf`, commonest first, so that the busiest weights lie together."""
    keys, counts = np.unique(np.concatenate([np.empty(0, np.uint64), *batches]), return_counts=True)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_rows)]
    return keys[order], _sqrt_idf(counts[order], rows)


def _sqrt_idf(counts: Ints | Floats, rows: int) -> Floats:
    """Return the square root of the smoothed IDF, which does better on sentences than the IDF itself."""
    sqrt_idf: Floats = np.sqrt(np.log((1 + rows) / (1 + counts)) + 1)
    return sqrt_idf
