"""The analogical weighting matrix of WAPC."""

from collections.abc import Iterator
from itertools import chain, combinations_with_replacement, repeat
from typing import Self

import numpy as np

from ..encoding.features import Features
from ..support.arrays import Floats, Ints
from ..support.errors import counted
from ..support.options import option
from ..support.stored import Stored, expect, expect_array, reused
from ..support.text_table import TextTable
from .proportions import weight

FEATURES_PER_DEPTH = 5


class ClassCounts(Stored):
    """One class's part of the matrix: how many of its instances have each feature that occurs in it."""

    def __init__(self, instances: int, counts: Ints) -> None:
        self.instances = instances
        self.features = np.flatnonzero(counts).astype(np.int32)
        self.counts = counts[self.features].astype(np.int32)

    def validate(self) -> None:
        expect(type(self.instances) is int and self.instances > 0, "a class to have instances")
        expect_array(self.features, np.int32, (None,), "a class's features", (0, 2**31))
        expect_array(self.counts, np.int32, self.features.shape, "a class's counts", (1, self.instances + 1))


class WeightingMatrix(Stored):
    """W[f,i,j]: the chance that feature f is in proportion where the first object has class i and the solution is j.

    It is stored as the counts that determine it, a record for each class. That is smaller by a factor of the number
    of classes, and teaching an example rewrites one record.
    """

    def __init__(self, counts: Ints, instances: Ints, previous: Self | None = None) -> None:
        self.width = len(counts)
        earlier = chain(previous.classes if previous else (), repeat(None))
        self.classes: list[ClassCounts] = list(map(reused, earlier, map(ClassCounts, instances.tolist(), counts.T)))

    def validate(self) -> None:
        expect(type(self.width) is int and all(type(each) is ClassCounts for each in self.classes), "counts by class")
        for each in self.classes:
            expect_array(each.features, np.int32, (None,), "a class's features", (0, self.width))

    def impurity(self) -> Floats:
        """Return the Gini impurity 2·q·(1 − q), classes by features, where q is the share that has the feature."""
        impurity = np.zeros((len(self.classes), self.width))
        for row, each in zip(impurity, self.classes, strict=True):
            shares = each.counts / each.instances
            row[each.features] = 2 * shares * (1 - shares)
        return impurity

    def array(self) -> Floats:
        """Return the whole matrix: features by first class by solution."""
        impurity = self.impurity().T
        return weight(impurity[:, :, None], impurity[:, None, :])

    def lines(self, features: Features, depth: int | None) -> Iterator[str]:
        """Yield a table with a row for each feature and a column for each pair of classes."""
        impurity, labels = self.impurity(), features.classes
        pairs = list(combinations_with_replacement(range(len(labels))[:depth], 2))[:depth]
        # A rare feature has a weight near 1 everywhere. The informative ones are those whose weights vary.
        order = np.argsort(-np.ptp(impurity, axis=0).round(9), kind="stable")
        shown = order[: None if depth is None else depth * FEATURES_PER_DEPTH]
        names = [features.shown(features.feature(bit)).phrase() for bit in shown.tolist()]
        first_classes, solutions = np.array(pairs).T
        rows = []
        for bit, name in zip(shown, names, strict=True):
            weights = weight(impurity[first_classes, bit], impurity[solutions, bit])
            rows.append([name, *(f"{value:.3f}" for value in weights)])
        header = ["feature", *(f"{labels[i]}:{labels[j]}" for i, j in pairs)]
        yield "Weighting matrix, by first class:solution class (the reverse is equal). The most varied features lead."
        yield from (f"  {line}" for line in TextTable(header, rows, is_matrix=True).lines())
        more_pairs = len(labels) * (len(labels) + 1) // 2 - len(pairs)
        rest = [(self.width - len(shown), "more feature"), (more_pairs, "more class pair")]
        if left_out := [counted(number, noun) for number, noun in rest if number]:
            yield f"  ... and {' and '.join(left_out)}; {option('depth', 0)} shows all."
