"""IGTree (Daelemans, van den Bosch and Weijters 1997): the instances as a trie, with the best column first."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..conditions import Condition
from ..encoding.cases import Cases
from ..encoding.features import ABSENT, MOST_THRESHOLDS, UNSEEN
from ..parameters import parameter
from ..phrasing import feature_statement
from ..statistics import column_weight, contingency, token_tables
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.stored import expect_array
from .kernels.arrays import LEAF, NO_NUMBERS, Frontier, Inputs, TreeArrays
from .kernels.growing import grow_tree, next_levels, subtree_sums
from .searching import TreeParams
from .tree import DecisionTree


@dataclass(frozen=True)
class IgTreeParams(TreeParams):
    weighting: str = parameter("ig", "Rank the columns by information gain or by gain ratio.", choices=("ig", "gr"))


class IgTree(DecisionTree[IgTreeParams]):
    """A tree with a level for each column, in order of information gain, and a branch for each value.

    A missing value is a value of its own, and a number's value is its interval between the column's thresholds.
    On text, nearly all nodes would ask for a word that none of their instances has, and have one branch. Those are
    left out, and the search finds from `ranks` where a case would have stopped at one.
    """

    name = "igtree"
    Params = IgTreeParams

    @derived
    def cuts(self) -> Floats:
        """The thresholds of each numeric column, filled up with infinity."""
        filled = [cuts + [np.inf] * (MOST_THRESHOLDS - len(cuts)) for cuts in self.features.thresholds]
        return np.array(filled).T[:, None, :].copy()

    def inputs(self, cases: Cases) -> Inputs:
        codes = cases.codes
        if self.features.numeric:
            intervals = (cases.numbers >= self.cuts).sum(axis=0, dtype=np.int8)
            intervals[np.isnan(cases.numbers)] = ABSENT
            codes = np.concatenate([codes, intervals], axis=1)
        return Inputs(codes - UNSEEN, NO_NUMBERS, *cases.tokens)

    def arities(self) -> Ints:
        """A column has a branch for each value, after those for an unseen and a missing one."""
        features = self.features
        values = [*map(len, features.values), *(len(cuts) + 1 for cuts in features.thresholds)]
        return np.array([count - UNSEEN for count in values] + [2] * features.token_count, np.int64)

    def fit(self, previous: Self | None) -> None:
        self.ranks = np.argsort(np.argsort(-self._weights(), kind="stable"))
        super().fit(previous)

    def grow(self) -> TreeArrays:
        inputs, ranks = self.inputs(self.data.cases), self.ranks
        column_ranks, token_ranks = np.split(ranks, [inputs.codes.shape[1]])
        # The last entries stand for "no level is left", and for the level before the first.
        column_levels = np.append(np.sort(column_ranks), len(ranks))
        question_at, level_after = np.append(np.argsort(ranks), LEAF), np.append(ranks + 1, 0)

        def choose(frontier: Frontier) -> tuple[Ints, Floats]:
            floors = level_after[frontier.asked]
            limits = column_levels[np.searchsorted(column_levels, floors)]
            levels = next_levels(frontier, inputs.starts, inputs.indices, token_ranks, floors, limits)
            return question_at[levels], np.zeros(len(levels))

        tree = grow_tree(inputs, self.data.y, self.arities(), choose)
        labels = tree.labels()
        differs = labels != labels[tree.parent]
        differs[0] = True
        return tree.pruned_to(subtree_sums(tree.parent, differs.astype(np.float64)) > 0)

    def _weights(self) -> Floats:
        data, classes, weighting = self.data, len(self.features.classes), self.params.weighting
        columns = self.inputs(data.cases).codes.T
        of_columns = [column_weight(contingency(codes, data.y, classes), weighting) for codes in columns]
        return np.concatenate([of_columns, *(column_weight(tables, weighting) for tables in token_tables(data))])

    def branch_test(self, question: int, threshold: float, branch: int) -> Condition:
        features, code = self.features, branch + UNSEEN
        column = question - len(features.nominal)
        token = column - len(features.numeric)
        if token >= 0:
            return feature_statement(features.feature(features.first_token + token), holds=branch == 0)
        name = features.nominal[question] if column < 0 else features.numeric[column]
        if code < 0:
            return Condition(name, "is missing")
        if column < 0:
            return Condition(name, "=", features.values[question][code])
        cuts = features.thresholds[column]
        if not cuts:
            return Condition(name, "is known")
        if code == 0:
            return Condition(name, "<", cuts[0])
        if code == len(cuts):
            return Condition(name, ">=", cuts[-1])
        return Condition(name, "between", (cuts[code - 1], cuts[code]))

    def validate(self) -> None:
        questions = len(self.arities())
        expect_array(self.ranks, np.int64, (questions,), "the level of each question", (0, questions))
        super().validate()
