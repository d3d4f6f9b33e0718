"""BS-tree and BD-tree (Winiwarter and Kambayashi 1997): binary trees that split on the feature with the best weight."""

from typing import ClassVar

import numpy as np

from ..encoding.cases import Cases
from ..statistics import class_shares, feature_counts, feature_weights
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..tables.values import spell
from .builder import Frontier, grow
from .node import Test
from .shape import LEAF, Inputs, Shape
from .tree import Tree, TreeParams


class BinaryTree(Tree[TreeParams]):
    """w_f = (1/c) Σ_C [1 − 4·p(f,C)·(1 − p(f,C))]. Of equal weights the larger D_f wins, and then the first name."""

    Params = TreeParams
    dynamic: ClassVar[bool]

    def inputs(self, cases: Cases) -> Inputs:
        numbers = cases.numbers
        if self.features.numeric:
            known = ~np.isnan(numbers)
            numbers = np.concatenate([-np.where(known, numbers, self.features.medians), known], axis=1)
        return Inputs(cases.codes, numbers, *cases.tokens)

    @derived
    def asking(self) -> tuple[Ints, Floats]:
        """The question and threshold that test each binary feature, so that a search need not compute them all.

        `x >= t` is asked as `-x <= -t`, and `is missing` as `known <= 0`. The last entry serves LEAF.
        """
        features = self.features
        nominal, numeric = len(features.nominal), len(features.numeric)
        pairs = [(column, code + 1.0) for column, values in enumerate(features.values) for code in range(len(values))]
        for column, cuts in enumerate(features.thresholds, nominal):
            pairs += [*((column, -cut) for cut in cuts), (column + numeric, 0.0)]
        pairs += [*((nominal + 2 * numeric + token, 0.0) for token in range(features.token_count)), (LEAF, 0.0)]
        questions, thresholds = map(np.array, zip(*pairs, strict=True))
        return questions, thresholds

    @derived
    def bit_of(self) -> dict[tuple[int, float], int]:
        return {pair: bit for bit, pair in enumerate(zip(*(each.tolist() for each in self.asking), strict=True))}

    def grown(self) -> Shape:
        from .kernels.choosing import best_dividers

        cases, merits = self.data.cases, np.zeros(self.features.count, np.int64)
        questions, thresholds = self.asking
        if not self.dynamic:
            counts = feature_counts(self.data)
            best_first = np.lexsort((-counts.sum(axis=1), -feature_weights(class_shares(counts)).round(12)))
            merits[best_first[::-1]] = np.arange(len(merits))

        def choose(frontier: Frontier) -> tuple[Ints, Floats]:
            bits = best_dividers(frontier, *cases.bits, merits, self.dynamic)
            return questions[bits], thresholds[bits]

        return grow(self.inputs(cases), self.data.y, np.full(questions.max() + 1, 2), choose)

    def test(self, question: int, threshold: float, branch: int) -> Test:
        return self.feature_test(self.bit_of[question, threshold], branch)

    def assumptions(self, case: Cases, columns: set[str]) -> list[str]:
        numbers = zip(self.features.numeric, case.numbers[0], self.features.medians, strict=True)
        missing = [(name, median) for name, number, median in numbers if name in columns and np.isnan(number)]
        return [f"{name} is missing, so it is compared as the median, {spell(median)}" for name, median in missing]


class BsTree(BinaryTree):
    """A binary tree whose features are ranked once: a node takes the first that divides its instances."""

    name = "bs-tree"
    dynamic = False


class BdTree(BinaryTree):
    """A binary tree whose features are weighted anew on the instances of each node."""

    name = "bd-tree"
    dynamic = True
