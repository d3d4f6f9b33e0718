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

    def packed(self, width: int) -> Words:
        """Return each row as a bit set: column `c` is bit `c % 64` of word `c // 64`."""
        words = np.zeros((self.height, (width + 63) // 64), np.uint64)
        bits = np.uint64(1) << (self.indices & 63).astype(np.uint64)
        # A row names each column once, so adding is the same as a bitwise or, and numpy has a fast path for it.
        np.add.at(words.reshape(-1), self.owners() * words.shape[1] + (self.indices >> 6), bits)
        return words
