"""Sparse rows of real numbers."""

from collections.abc import Sequence

import numpy as np

from ...support.arrays import Floats, Ints, Sparse
from ...support.derived import derived


class Vectors:
    """Row `r` has `values[k]` at `indices[k]`, for k from `starts[r]` up to `starts[r + 1]`. No row is empty."""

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
        """What a kernel takes."""
        return self.starts, self.indices, self.values

    def take(self, rows: Ints) -> "Vectors":
        """Some of the rows, which ascend."""
        if len(rows) == len(self):
            return self
        sizes, chosen = np.diff(self.starts), np.zeros(len(self), bool)
        chosen[rows] = True
        entries = np.repeat(chosen, sizes)
        return Vectors(*Sparse.sized(sizes[rows], self.indices[entries]), self.values[entries])

    @derived
    def squares(self) -> Floats:
        """Each row's squared length."""
        return np.add.reduceat(self.values * self.values, self.starts[:-1])

    def cosines(self, other: "Vectors", width: int) -> Floats:
        """Return each row's cosine with the one row of `other`. The bias, which is 1 in all, is left out."""
        dense = np.zeros(width, np.float32)
        dense[other.indices] = other.values
        lengths = np.sqrt(np.maximum((self.squares - 1) * (other.squares - 1), 1e-6))
        cosines: Floats = ((self.dot(dense) - 1) / lengths).round(5)
        return cosines

    def dot(self, weights: Floats) -> Floats:
        """Each row times one dense vector."""
        return np.add.reduceat(self.values * weights.take(self.indices), self.starts[:-1])
