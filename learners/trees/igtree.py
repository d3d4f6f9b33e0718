"""IGTree (Daelemans, van den Bosch and Weijters 1997): the instances as a trie, with the best column first."""

from dataclasses import dataclass

import numpy as np

from ..encoding.cases import Cases
from ..encoding.features import ABSENT, MOST_THRESHOLDS, UNSEEN, Feature
from ..parameters import parameter
from ..statistics import column_weight, contingency
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..tables.values import spell
from .builder import Frontier, grow
from .node import Test
from .shape import LEAF, NO_NUMBERS, Inputs, Shape
from .tree import Tree, TreeParams


@dataclass(frozen=True)
class IgTreeParams(TreeParams):
    weighting: str = parameter("ig", "Rank the columns by information gain or by gain ratio.", choices=("ig", "gr"))


class IgTree(Tree[IgTreeParams]):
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

    def grown(self) -> Shape:
        from .kernels.choosing import next_levels
        from .kernels.dividing import subtree_sums

        features, inputs = self.features, self.inputs(self.data.cases)
        values = [*map(len, features.values), *(len(cuts) + 1 for cuts in features.thresholds)]
        arities = np.array([count - UNSEEN for count in values] + [2] * features.token_count, np.int64)
        order = np.argsort(-self._weights(inputs), kind="stable")
        self.ranks = ranks = np.argsort(order)
        # The last entries stand for "no level is left", and for the level before the first.
        columns, questions = np.append(np.sort(ranks[: len(values)]), len(order)), np.append(order, LEAF)
        after = np.append(ranks + 1, 0)

        def choose(frontier: Frontier) -> tuple[Ints, Floats]:
            floors = after[frontier.asked]
            limits = columns[np.searchsorted(columns, floors)]
            levels = next_levels(frontier, inputs.starts, inputs.indices, ranks[len(values) :], floors, limits)
            return questions[levels], np.zeros(len(levels))

        shape = grow(inputs, self.data.y, arities, choose)
        labels = shape.labels()
        differs = labels != labels[shape.parent]
        differs[0] = True
        return shape.only(subtree_sums(shape.parent, differs.astype(np.float64)) > 0)

    def _weights(self, inputs: Inputs) -> Floats:
        y, sizes, weighting = self.data.y, self.features.class_counts, self.params.weighting
        columns = [column_weight(contingency(codes, y, len(sizes)), weighting) for codes in inputs.codes.T]
        cells = inputs.indices.astype(np.int64) * len(sizes) + np.repeat(y, np.diff(inputs.starts))
        having = np.bincount(cells, minlength=self.features.token_count * len(sizes)).reshape(-1, len(sizes))
        return np.concatenate([columns, column_weight(np.stack([having, sizes - having], axis=1), weighting)])

    def test(self, question: int, threshold: float, branch: int) -> Test:
        features, code = self.features, branch + UNSEEN
        columns = features.nominal + features.numeric
        if question >= len(columns):
            return self.feature_test(features.first_token + question - len(columns), branch)
        name = columns[question]
        if code < 0:
            return Test(Feature(name, "is missing", "").phrase() if code == ABSENT else f"{name} is new", name, "")
        if question < len(features.nominal):
            return self.feature_test(int(features.starts[question]) + code, 0)
        cuts = ["", *map(spell, features.thresholds[question - len(features.nominal)]), ""]
        low, high = cuts[code : code + 2]
        if not high:
            return Test(f"{name} >= {low}" if low else f"{name} is known", name, low)
        return Test(f"{low} <= {name} < {high}" if low else f"{name} < {high}", name, low or high)
