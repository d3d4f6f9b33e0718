"""BS-tree and BD-tree (Winiwarter and Kambayashi 1997): binary trees that split on the feature with the best weight."""

from typing import ClassVar, NamedTuple

import numpy as np

from ..conditions import Condition
from ..encoding.cases import Cases
from ..phrasing import feature_statement
from ..statistics import class_shares, feature_counts, feature_weights
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.stored import expect
from .kernels.arrays import LEAF, Frontier, Inputs, TreeArrays
from .kernels.growing import best_binary_features, grow_tree
from .searching import TreeParams
from .tree import DecisionTree


class Splits(NamedTuple):
    """The question and threshold that test each binary feature, so that a search need not compute all features.

    `x >= t` is asked as `-x <= -t`, and `is missing` as `known <= 0`. A last entry, at the index LEAF, asks nothing.
    """

    questions: Ints
    thresholds: Floats


class BinaryTree(DecisionTree[TreeParams]):
    """w_f = (1/c) Σ_C [1 − 4·p(f,C)·(1 − p(f,C))]. Of equal weights the larger D_f wins, and then the first name."""

    Params = TreeParams
    takes_medians = True
    dynamic: ClassVar[bool]
    """Features are weighted again on the instances of each node."""

    def inputs(self, cases: Cases) -> Inputs:
        numbers = cases.numbers
        if self.features.numeric:
            known = ~np.isnan(numbers)
            numbers = np.concatenate([-np.where(known, numbers, self.features.medians), known], axis=1)
        return Inputs(cases.codes, numbers, *cases.tokens)

    def arities(self) -> Ints:
        features = self.features
        return np.full(len(features.nominal) + 2 * len(features.numeric) + features.token_count, 2)

    @derived
    def splits(self) -> Splits:
        features = self.features
        nominal, numeric = len(features.nominal), len(features.numeric)
        pairs = [(column, code + 1.0) for column, values in enumerate(features.values) for code in range(len(values))]
        for column, cuts in enumerate(features.thresholds, nominal):
            pairs += [(column, -cut) for cut in cuts]
            pairs.append((column + numeric, 0.0))
        pairs += [(nominal + 2 * numeric + token, 0.0) for token in range(features.token_count)]
        pairs.append((LEAF, 0.0))
        return Splits._make(map(np.array, zip(*pairs, strict=True)))

    @derived
    def feature_of_split(self) -> dict[tuple[int, float], int]:
        pairs = zip(self.splits.questions.tolist(), self.splits.thresholds.tolist(), strict=True)
        return {pair: feature for feature, pair in enumerate(pairs)}

    def grow(self) -> TreeArrays:
        cases, priorities = self.data.cases, np.zeros(self.features.count, np.int64)
        if not self.dynamic:
            counts = feature_counts(self.data)
            best_first = np.lexsort((-counts.sum(axis=1), -feature_weights(class_shares(counts)).round(12)))
            priorities[best_first[::-1]] = np.arange(len(priorities))

        def choose(frontier: Frontier) -> tuple[Ints, Floats]:
            chosen = best_binary_features(frontier, *cases.bits, priorities, self.dynamic)
            return self.splits.questions[chosen], self.splits.thresholds[chosen]

        return grow_tree(self.inputs(cases), self.data.y, self.arities(), choose)

    def branch_test(self, question: int, threshold: float, branch: int) -> Condition:
        feature = self.features.feature(self.feature_of_split[question, threshold])
        return feature_statement(feature, holds=branch == 0)

    def validate(self) -> None:
        super().validate()
        tree = self.arrays
        splits = set(zip(tree.question.tolist(), tree.threshold.tolist(), strict=True))
        expect(splits <= self.feature_of_split.keys(), "each node to test a binary feature")


class BsTree(BinaryTree):
    """A binary tree whose features are ranked once: a node takes the first that divides its instances."""

    name = "bs-tree"
    dynamic = False


class BdTree(BinaryTree):
    """A binary tree whose features are weighted anew on the instances of each node."""

    name = "bd-tree"
    dynamic = True
