"""C4.5 (Quinlan 1993), with the numeric splits of its eighth release."""

from dataclasses import dataclass

import numpy as np

from ..contract import Candidate
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.features import Features
from ..parameters import parameter
from ..support.arrays import Floats, Ints
from ..tables.values import spell
from .builder import Frontier, by_class, grow
from .node import Test
from .shape import LEAF, Inputs, Shape
from .tree import Tree, TreeParams

MANY_VALUES = 0.3
"""A column with this many values for each row has a gain that says little, so it stays out of the average."""


@dataclass(frozen=True)
class C45Params(TreeParams):
    confidence: float = parameter(0.25, "The confidence of pruning: less prunes more.", low=0.0001, high=0.5)
    min_cases: int = parameter(2, "The instances that two branches of a split must each have.", low=1)
    prune: bool = parameter(True, "Prune the tree.")


class C45(Tree[C45Params]):
    """A pruned decision tree with numeric thresholds, split by gain ratio.

    gain = known share · (entropy before − entropy after), less log2(candidate cuts)/N for a numeric column
    gain ratio = gain / entropy of the branch sizes, where the missing values count as a branch
    """

    name = "c45"
    Params = C45Params

    @classmethod
    def candidates(cls, data: Dataset) -> list[Candidate]:
        return [] if data.features.texts else cls.small_data_candidates()

    @classmethod
    def small_data_candidates(cls) -> list[Candidate]:
        return [Candidate({}, complexity=10), Candidate({"prune": False, "min_cases": 1}, complexity=20)]

    def inputs(self, cases: Cases) -> Inputs:
        return _inputs(cases)

    def grown(self) -> Shape:
        from .kernels.pruning import prune

        shape = unpruned(self.data, self.params.min_cases)
        if not self.params.prune or len(shape.parent) == 1:
            return shape
        return prune(shape, *_sample(self.data), _arities(self.features), self.params.confidence)

    def test(self, question: int, threshold: float, branch: int) -> Test:
        features = self.features
        column = question - len(features.nominal)
        if column < 0:
            return self.feature_test(int(features.starts[question]) + branch, 0)
        if column >= len(features.numeric):
            return self.feature_test(features.first_token + column - len(features.numeric), branch)
        name, value = features.numeric[column], spell(threshold)
        return Test(f"{name} {'>' if branch else '<='} {value}", name, value)


def unpruned(data: Dataset, min_cases: int) -> Shape:
    """The whole tree, but for subtrees that make as many errors on the training data as a leaf would."""
    from .kernels.dividing import subtree_sums
    from .kernels.gain import best_ratios

    (inputs, y), arities, nominal = _sample(data), _arities(data.features), len(data.features.nominal)
    cells = np.append(0, np.cumsum(arities[:nominal] + 1))
    levels, ranks = _ranked(inputs.numbers)
    few = (arities < MANY_VALUES * len(data)) | (np.arange(len(arities)) >= nominal)
    usual = (few if few.any() else ~few).astype(np.int64)
    whole = np.arange(len(data) + 2.0)
    logs, classes = whole * np.log2(np.maximum(whole, 1)), len(data.features.classes)

    def choose(frontier: Frontier) -> tuple[Ints, Floats]:
        return best_ratios(frontier, inputs, cells, ranks, usual, logs, classes, float(min_cases))

    shape = grow(inputs, y, arities, choose)
    for question, values in enumerate(levels, nominal):  # A threshold is a value that occurs in the data.
        asking = shape.question == question
        shape.threshold[asking] = values[np.searchsorted(values, shape.threshold[asking], side="right") - 1]
    errors = shape.errors()
    helps = subtree_sums(shape.parent, np.where(shape.question == LEAF, errors, 0)) < errors - 1e-3
    needed = subtree_sums(shape.parent, helps.astype(np.float64)) > 0
    return shape.only(np.append(True, needed[shape.parent[1:]]))


def _inputs(cases: Cases) -> Inputs:
    return Inputs(cases.codes, cases.numbers, *cases.tokens)


def _sample(data: Dataset) -> tuple[Inputs, Ints]:
    """The instances and their classes. Sums of fractions depend on their order, so then it is set by content."""
    cases = data.cases
    if not _inputs(cases).has_unknowns():
        return _inputs(cases), data.y
    order = data.order[by_class(data.y[data.order])]
    return Inputs(cases.codes.take(order, 0), cases.numbers.take(order, 0), *cases.tokens.take(order)), data.y[order]


def _arities(features: Features) -> Ints:
    return np.array([*map(len, features.values), *[2] * (len(features.numeric) + features.token_count)], np.int64)


def _ranked(numbers: Floats) -> tuple[list[Floats], Ints]:
    """The distinct values of each column, and each row's place among them; -1 where it is missing."""
    levels, ranks = [], np.empty(numbers.shape[::-1], np.int32)
    for column, values in enumerate(numbers.T):
        distinct, places = np.unique(values, return_inverse=True)
        levels.append(distinct)
        ranks[column] = np.where(np.isnan(values), -1, places)
    return levels, ranks
