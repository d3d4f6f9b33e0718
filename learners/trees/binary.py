"""BS-tree and BD-tree (Winiwarter and Kambayashi 1997): binary trees that split on the feature with the best weight."""

from typing import ClassVar

import numpy as np

from ..arrays import Floats, Ints
from ..cases import Cases
from ..statistics import class_shares, feature_counts, feature_weights
from .builder import Frontier, grow
from .node import Test
from .shape import NO_CODES, NO_NUMBERS, Inputs, Shape
from .tree import Tree, TreeParams


class BinaryTree(Tree[TreeParams]):
    """w_f = (1/c) Σ_C [1 − 4·p(f,C)·(1 − p(f,C))]. Of equal weights the larger D_f wins, and then the first name."""

    Params = TreeParams
    dynamic: ClassVar[bool]

    def inputs(self, cases: Cases) -> Inputs:
        return Inputs(NO_CODES, NO_NUMBERS, *cases.bits)

    def grown(self) -> Shape:
        from .choosing import best_dividers

        inputs, merits = self.inputs(self.data.cases), np.zeros(self.features.count, np.int64)
        if not self.dynamic:
            counts = feature_counts(self.data)
            best_first = np.lexsort((-counts.sum(axis=1), -feature_weights(class_shares(counts)).round(12)))
            merits[best_first[::-1]] = np.arange(len(merits))

        def choose(frontier: Frontier) -> tuple[Ints, Floats]:
            questions = best_dividers(frontier, inputs.starts, inputs.indices, merits, self.dynamic)
            return questions, np.zeros(len(questions))

        return grow(self.data, inputs, np.full(len(merits), 2), choose)

    def test(self, question: int, threshold: float, branch: int) -> Test:
        return self.feature_test(question, branch)


class BsTree(BinaryTree):
    """A binary tree whose features are ranked once: a node takes the first that divides its instances."""

    name = "bs-tree"
    dynamic = False


class BdTree(BinaryTree):
    """A binary tree whose features are weighted anew on the instances of each node."""

    name = "bd-tree"
    dynamic = True
