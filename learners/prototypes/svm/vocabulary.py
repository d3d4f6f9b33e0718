"""The terms that `svm-pro` has weights for. It stores their keys and no text: names come from the instances."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ...support.arrays import Floats, Ints, Words
from ...support.derived import derived
from ...support.stored import Stored, expect, expect_array

PAGE_TERMS = 1024
UNKNOWN = 0
"""The number of every term that training did not hold. It has no weight."""
_SCATTER = np.array(0x9E3779B97F4A7C15, np.uint64)


class TermPage(Stored):
    """A run of terms, each with its rarity. A term that was forgotten leaves zeros."""

    def __init__(self, keys: Words, rarities: Floats) -> None:
        self.keys, self.rarities = keys.copy(), rarities.astype(np.float32)

    def validate(self) -> None:
        expect_array(self.keys, np.uint64, (None,), "the keys of terms")
        expect_array(self.rarities, np.float32, self.keys.shape, "the rarities of terms")
        expect(len(self.keys), "a page to have terms")


class Vocabulary(Stored):
    """Terms keep their numbers and rarities through teaching, so that the other classes' prototypes stay valid."""

    def __init__(self, keys: Words, rarities: Floats, reuse: Sequence[TermPage] = ()) -> None:
        pages = []
        for place, start in enumerate(range(0, len(keys), PAGE_TERMS)):
            run = slice(start, start + PAGE_TERMS)
            is_same = place < len(reuse) and np.array_equal(reuse[place].keys, keys[run])
            pages.append(reuse[place] if is_same else TermPage(keys[run], rarities[run]))
        self.pages = tuple(pages)

    @classmethod
    def of(cls, batches: Iterable[Words], rows: int) -> "Vocabulary":
        """From the keys of `rows` rows, in which no row repeats a key."""
        keys, rarities = _counted(batches, rows)
        return cls(np.insert(keys, UNKNOWN, 0), np.insert(rarities, UNKNOWN, _rarity(np.zeros(1), rows)))

    def extended(self, batches: Iterable[Words], rows: int, least: int = 1) -> "Vocabulary":
        """With the new terms that at least `least` of some new rows have. Those rows bring the total to `rows`."""
        keys, rarities = _counted((keys[self.numbers(keys) == UNKNOWN] for keys in batches), rows, least)
        if not len(keys):
            return self
        return Vocabulary(np.append(self.keys, keys), np.append(self.rarities, rarities), self.pages)

    def only(self, terms: Iterable[Ints]) -> "Vocabulary":
        """With every other term erased."""
        unused = np.ones(len(self), bool)
        unused[UNKNOWN] = False
        for some in terms:
            unused[some] = False
        return Vocabulary(np.where(unused, 0, self.keys), np.where(unused, 0, self.rarities), self.pages)

    def shares(self, terms: Ints, rows: int) -> Floats:
        """Return the share of the `rows` training rows that had each term, when its rarity was counted."""
        shares: Floats = (np.exp(1 - self.rarities[terms] ** 2) * (1 + rows) - 1) / rows
        return shares

    def validate(self) -> None:
        expect(self.pages and all(isinstance(page, TermPage) for page in self.pages), "pages of terms")

    def __len__(self) -> int:
        return len(self.keys)

    @derived
    def keys(self) -> Words:
        return np.concatenate([page.keys for page in self.pages])

    @derived
    def rarities(self) -> Floats:
        return np.concatenate([page.rarities for page in self.pages])

    @derived
    def numbers(self) -> Callable[[Words], Ints]:
        """Takes keys, and returns the number of each term."""
        return KeyIndex(self.keys).numbers


class KeyIndex:
    """A hash table with one key a slot. The few keys that lost their slot to an earlier one are found by bisection."""

    def __init__(self, keys: Words) -> None:
        bits, numbers = len(keys).bit_length() + 2, np.arange(len(keys))
        self.keys, self.shift = keys, np.array(64 - bits, np.uint64)
        slots = self._slots(keys)
        self.table = np.zeros(1 << bits, np.int32)
        self.table[slots[::-1]] = numbers[::-1]
        lost = np.flatnonzero((self.table[slots] != numbers) & (keys != 0))
        self.is_shared = np.zeros(1 << bits, bool)
        self.is_shared[slots[lost]] = True
        self.lost = lost[np.argsort(keys[lost])]
        self.lost_keys = keys[self.lost]

    def numbers(self, keys: Words) -> Ints:
        slots = self._slots(keys)
        numbers: Ints = self.table.take(slots)
        missed = (self.keys.take(numbers) != keys).nonzero()[0]
        numbers[missed] = UNKNOWN
        if len(missed := missed[self.is_shared[slots[missed]]]):
            wanted = keys[missed]
            found = self.lost.take(self.lost_keys.searchsorted(wanted), mode="clip")
            numbers[missed] = np.where(self.keys[found] == wanted, found, UNKNOWN)
        return numbers

    def _slots(self, keys: Words) -> Ints:
        """Multiplied, since a short word and its stem differ only in the high bits of their keys."""
        slots: Ints = (keys * _SCATTER >> self.shift).view(np.int64)
        return slots


def _counted(batches: Iterable[Words], rows: int, least: int = 1) -> tuple[Words, Floats]:
    """The distinct keys with their rarities, commonest first, so that the weights most in use lie together."""
    keys, counts = np.unique(np.concatenate([np.empty(0, np.uint64), *batches]), return_counts=True)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]
    return keys[order], _rarity(counts[order], rows)


def _rarity(counts: Ints | Floats, rows: int) -> Floats:
    """The root of the inverse document frequency, which does better on sentences than the usual full one."""
    rarities: Floats = np.sqrt(np.log((1 + rows) / (1 + counts)) + 1)
    return rarities
