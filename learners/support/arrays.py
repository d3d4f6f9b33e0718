"""Array types, and the sparse binary matrix that several families of learners use."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Words = NDArray[np.uint64]


class Sparse(NamedTuple):
    """A binary matrix in CSR form: row `r` has the columns `indices[starts[r]:starts[r + 1]]`.

    `starts` is int64 and `indices` is int32, so that a kernel is compiled once.
    """

    starts: Ints
    indices: Ints

    @classmethod
    def sized(cls, sizes: Ints | Sequence[int], indices: Ints) -> Self:
        """Cut `indices` into rows of the given sizes."""
        starts = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=starts[1:])
        return cls(starts, indices.astype(np.int32, copy=False))

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        """Build it from the columns of each row."""
        return cls.sized([len(row) for row in rows], np.fromiter(chain.from_iterable(rows), np.int32))

    @classmethod
    def pairs(cls, rows: Ints, columns: Ints, height: int) -> Self:
        """Build it from (row, column) pairs in any order. Each row comes out sorted."""
        merged = np.sort(rows.astype(np.int64) << 32 | columns)
        return cls.sized(np.bincount(rows, minlength=height), merged & 0xFFFFFFFF)

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def row(self, row: int) -> Ints:
        return self.indices[self.starts[row] : self.starts[row + 1]]

    def owners(self) -> Ints:
        """Return the row of each entry of `indices`."""
        return np.repeat(np.arange(self.height), self.sizes)

    def take(self, rows: Ints) -> Self:
        """Return these rows, in this order."""
        sizes = self.sizes[rows]
        shifts = self.starts[rows] - (np.cumsum(sizes) - sizes)
        return self.sized(sizes, self.indices[np.arange(sizes.sum()) + np.repeat(shifts, sizes)])

    def transposed(self, width: int) -> Self:
        """Return the inverted index: for each of `width` columns, the rows that have it."""
        return self.pairs(self.indices, self.owners(), width)

    def dense(self, width: int) -> Flags:
        """Return it as a matrix of flags."""
        matrix = np.zeros((self.height, width), np.bool_)
        matrix[self.owners(), self.indices] = True
        return matrix

    def packed(self, width: int) -> Words:
        """Return each row as a bit set: column `c` is bit `c % 64` of word `c // 64`."""
        words = np.zeros((self.height, (width + 63) // 64), np.uint64)
        bits = np.uint64(1) << (self.indices & 63).astype(np.uint64)
        # A row names each column once, so adding is the same as a bitwise or, and numpy has a fast path for it.
        np.add.at(words.reshape(-1), self.owners() * words.shape[1] + (self.indices >> 6), bits)
        return words


PackedNumbers = tuple[str, int, bytes]
"""The dtype of the bytes, the power of ten by which to divide them, and the bytes. It is stored, so it is a tuple."""

DTYPES = ("<i1", "<i2", "<i4", "<f8")
MOST_DECIMALS = 9
_SCALES = 10.0 ** np.arange(MOST_DECIMALS + 1)[:, None]


def pack_numbers(numbers: Floats) -> PackedNumbers:
    """Pack numbers of few digits as scaled integers, of which the least stands for NaN, and others as doubles.

    >>> pack_numbers(np.array([0.5, 1.27, np.nan]))
    ('<i1', 2, b'2\\x7f\\x80')
    """
    missing = np.isnan(numbers)
    known = np.where(missing, 0, numbers)
    largest = np.abs(known).max(initial=0)
    if largest < np.iinfo(np.int32).max:
        first = known[:16]  # These rule most scales out cheaply.
        for decimals in np.flatnonzero((np.rint(first * _SCALES) / _SCALES == first).all(axis=1)).tolist():
            scaled = np.rint(known * 10**decimals)
            fitting = [dtype for dtype in DTYPES[:-1] if round(largest * 10**decimals) <= np.iinfo(dtype).max]
            if fitting and np.array_equal(scaled / 10**decimals, known):
                scaled[missing] = np.iinfo(fitting[0]).min
                return fitting[0], decimals, scaled.astype(fitting[0]).tobytes()
    return "<f8", 0, numbers.astype("<f8").tobytes()


def unpack_numbers(packed: PackedNumbers) -> Floats:
    """Return the numbers that `pack_numbers` was given."""
    dtype, decimals, data = packed
    stored = np.frombuffer(data, dtype)
    if dtype == "<f8":
        return stored
    return np.where(stored == np.iinfo(dtype).min, np.nan, stored / float(10**decimals))
