"""C4.5 (Quinlan 1993), with the numeric splits of its eighth release."""

from dataclasses import dataclass

import numpy as np

from ..conditions import Condition
from ..contract import Candidate
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.features import Features
from ..parameters import parameter
from ..phrasing import feature_statement
from ..support.arrays import Floats, Ints
from .kernels.arrays import LEAF, Frontier, Inputs, TreeArrays, by_class
from .kernels.gain_ratio import CutWorkspace, GainTables, choose_splits
from .kernels.growing import grow_tree, subtree_sums
from .kernels.pruning import prune
from .searching import TreeParams
from .tree import DecisionTree

PRUNED = Candidate({}, complexity=10)
UNPRUNED = Candidate({"prune": False, "min_cases": 1}, complexity=20)
MOST_ROWS_UNPRUNED = 5000
"""On more rows, boosting beats the unpruned tree, so `auto` does not try it."""
MANY_VALUES = 0.3
"""A column with this many values for each row has a gain that says little, so it stays out of the average."""


@dataclass(frozen=True)
class C45Params(TreeParams):
    confidence: float = parameter(0.25, "The confidence of pruning: less prunes more.", low=0.0001, high=0.5)
    min_cases: int = parameter(2, "The instances that two branches of a split must each have.", low=1)
    prune: bool = parameter(True, "Prune the tree.")


class C45(DecisionTree[C45Params]):
    """A pruned decision tree with numeric thresholds, split by gain ratio.

    gain = known share · (entropy before − entropy after), less log2(candidate cuts)/N for a numeric column
    gain ratio = gain / entropy of the branch sizes, where the missing values count as a branch
    """

    name = "c45"
    Params = C45Params
    splits_unknowns = True
    honours_weight = True

    @classmethod
    def candidates(cls, data: Dataset) -> list[Candidate]:
        if data.features.texts:
            return []
        return [PRUNED] if len(data) > MOST_ROWS_UNPRUNED else [PRUNED, UNPRUNED]

    @classmethod
    def small_data_candidates(cls) -> list[Candidate]:
        return [PRUNED, UNPRUNED]

    def inputs(self, cases: Cases) -> Inputs:
        return _inputs(cases)

    def arities(self) -> Ints:
        return _arities(self.features)

    def grow(self) -> TreeArrays:
        tree = grow_unpruned(self.data, self.params.min_cases)
        if not self.params.prune or len(tree.parent) == 1:
            return tree
        return prune(tree, *_instances(self.data), self.arities(), self.params.confidence)

    def branch_test(self, question: int, threshold: float, branch: int) -> Condition:
        return branch_test(self.features, question, threshold, branch)


def branch_test(features: Features, question: int, threshold: float, branch: int) -> Condition:
    """Return what a case must satisfy to take a branch of a C4.5 split."""
    column = question - len(features.nominal)
    token = column - len(features.numeric)
    if column < 0:
        return Condition(features.nominal[question], "=", features.values[question][branch])
    if token < 0:
        return Condition(features.numeric[column], ">" if branch else "<=", threshold)
    return feature_statement(features.feature(features.first_token + token), holds=branch == 0)


def grow_unpruned(data: Dataset, min_cases: int) -> TreeArrays:
    """Return the whole tree, without the subtrees that make as many errors on the training data as a leaf would."""
    inputs, y, weights = _instances(data)
    arities, nominal, classes = _arities(data.features), len(data.features.nominal), len(data.features.classes)
    distinct, ranks = _ranked(inputs.numbers)
    few_values = (arities < MANY_VALUES * len(data)) | (np.arange(len(arities)) >= nominal)
    tables = GainTables.of(arities[:nominal], ranks, (few_values if few_values.any() else ~few_values).astype(np.int64))
    space = CutWorkspace.empty(len(data), classes)

    def choose(frontier: Frontier) -> tuple[Ints, Floats]:
        questions, thresholds = np.full(len(frontier.spans), LEAF), np.zeros(len(frontier.spans))
        choose_splits(frontier, inputs, tables, space, float(min_cases), questions, thresholds)
        return questions, thresholds

    tree = grow_tree(inputs, y, arities, choose, weights)
    for question, values in enumerate(distinct, nominal):  # A threshold is a value that occurs in the data.
        nodes = tree.question == question
        tree.threshold[nodes] = values[np.searchsorted(values, tree.threshold[nodes], side="right") - 1]
    errors = tree.errors()
    helps = subtree_sums(tree.parent, np.where(tree.question == LEAF, errors, 0)) < errors - 1e-3
    needed = subtree_sums(tree.parent, helps.astype(np.float64)) > 0
    return tree.pruned_to(np.append(True, needed[tree.parent[1:]]))


def _inputs(cases: Cases) -> Inputs:
    return Inputs(cases.codes, cases.numbers, *cases.tokens)


def _instances(data: Dataset) -> tuple[Inputs, Ints, Floats]:
    """Return the instances, their classes and their weights.

    Sums of fractional weights, which missing values give too, depend on their order. So then content sets the order.
    """
    cases = data.cases
    if not _inputs(cases).has_unknowns() and not data.schema.weight:
        return _inputs(cases), data.y, data.weights
    order = data.order[by_class(data.y[data.order])]
    inputs = Inputs(cases.codes.take(order, 0), cases.numbers.take(order, 0), *cases.tokens.take(order))
    # Pruning reads a weight as a number of instances. So the weights are scaled to sum to the effective sample size.
    weights = data.weights[order]
    return inputs, data.y[order], weights * (weights.sum() / (weights**2).sum())


def _arities(features: Features) -> Ints:
    return np.array([*map(len, features.values), *[2] * (len(features.numeric) + features.token_count)], np.int64)


def _ranked(numbers: Floats) -> tuple[list[Floats], Ints]:
    """Return the distinct values of each column, and each row's place among them; -1 where it is missing."""
    levels, ranks = [], np.empty(numbers.shape[::-1], np.int32)
    for column, values in enumerate(numbers.T):
        distinct, places = np.unique(values, return_inverse=True)
        levels.append(distinct)
        ranks[column] = np.where(np.isnan(values), -1, places)
    return levels, ranks
