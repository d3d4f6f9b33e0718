"""The analogical weighting matrix of WAPC."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Self, TypeVar

import numpy as np

from ..encoding.features import Features
from ..support.arrays import Floats, Ints
from ..support.errors import counted
from ..support.stored import Stored

W = TypeVar("W", float, Floats)
FEATURES_A_LEVEL = 5


def weight(first: W, solution: W) -> W:
    """W[f,i,j] from the mixing of f in the classes i and j. Kernels compile this same function.

    With q the share of a class that has f and r = 1 − q, the mixing 2·r·q is the chance that two of its instances
    differ on f. Then W = (r_i² + q_i²)(r_j² + q_j²) + 2·r_i·q_i·r_j·q_j, which is symmetric, and from 3/8 to 1.
    """
    return (1 - first) * (1 - solution) + first * solution / 2


class ClassCounts(Stored):
    """One class's part of the matrix: how many of its instances have each feature that occurs in it."""

    def __init__(self, instances: int, counts: Ints) -> None:
        self.instances = instances
        self.features = np.flatnonzero(counts).astype(np.int32)
        self.counts = counts[self.features].astype(np.int32)


class WeightingMatrix(Stored):
    """W[f,i,j]: the chance that feature f is in proportion where the first object has class i and the solution is j.

    It is stored as the counts that determine it, a record for each class. That is smaller by a factor of the number
    of classes, and teaching an example rewrites one record.
    """

    def __init__(self, counts: Ints, instances: Ints, previous: Self | None = None) -> None:
        self.width = len(counts)
        self.classes: list[ClassCounts] = []
        for number, (size, column) in enumerate(zip(instances.tolist(), counts.T, strict=True)):
            new = ClassCounts(size, column)
            old = previous.classes[number] if previous and number < len(previous.classes) else new
            self.classes.append(old if old.__getstate__() == new.__getstate__() else new)

    def mixing(self) -> Floats:
        """2·r·q, classes by features."""
        mixing = np.zeros((len(self.classes), self.width))
        for row, each in zip(mixing, self.classes, strict=True):
            shares = each.counts / each.instances
            row[each.features] = 2 * shares * (1 - shares)
        return mixing

    def array(self) -> Floats:
        """The whole matrix: features by first class by solution."""
        mixing = self.mixing().T
        return weight(mixing[:, :, None], mixing[:, None, :])

    def lines(self, features: Features, depth: int | None) -> Iterator[str]:
        """A table with a row for each feature and a column for each pair of classes."""
        mixing, labels = self.mixing(), features.classes
        pairs = list(combinations_with_replacement(range(len(labels))[:depth], 2))[:depth]
        # A rare feature has a weight near 1 everywhere. The informative ones are those whose weights vary.
        order = np.argsort(-np.ptp(mixing, axis=0).round(9), kind="stable")
        shown = order[: None if depth is None else depth * FEATURES_A_LEVEL]
        names = [features.feature(bit).phrase() for bit in shown.tolist()]
        heads = [f"{labels[i]}:{labels[j]}".rjust(5) for i, j in pairs]
        width = max(map(len, ["feature", *names]))
        yield "Weighting matrix, by first class:solution class (the reverse is equal). The most varied features lead."
        yield "  ".join(["", "feature".ljust(width), *heads])
        firsts, solutions = np.array(pairs).T
        for bit, name in zip(shown, names, strict=True):
            weights = weight(mixing[firsts, bit], mixing[solutions, bit])
            cells = [f"{value:{len(head)}.3f}" for value, head in zip(weights, heads, strict=True)]
            yield "  ".join(["", name.ljust(width), *cells])
        more_pairs = len(labels) * (len(labels) + 1) // 2 - len(pairs)
        rest = [(self.width - len(shown), "more feature"), (more_pairs, "more class pair")]
        if left_out := [counted(number, noun) for number, noun in rest if number]:
            yield f"  ... and {' and '.join(left_out)}; --depth 0 shows all."
