"""`boosted-trees`: the sum of many small trees (Friedman 2001), grown on histograms as LightGBM grows them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..contract import Candidate, Cost
from ..encoding.dataset import Dataset
from ..parameters import parameter
from ..support.arrays import Floats
from ..support.errors import counted
from ..trees.node import outline, picture
from .booster import Booster, BoostingParams, boosting_cost, candidates_of
from .engine import Objective
from .forest import MOST_NODES, Forest
from .growing import Growth, grow_trees
from .nodes import BoostedNode

MOST_ROUNDS = 1500
LESSONS = Growth(
    rounds=10,
    rate=0.4,
    leaves=8,
    first_leaves=8,
    l2=1.0,
    least_rows=1,
    least_gain=0.2,
    row_share=1.0,
    column_share=1.0,
    cuts=255,
)
MOST_LEAVES = 96
SHOWN_TREES = 2


@dataclass(frozen=True)
class BoostedTreesParams(BoostingParams):
    leaves: int = parameter(
        0, "The most leaves of a tree. 0 takes more for more rows and in later rounds.", high=(MOST_NODES + 1) // 2
    )
    rate: float = parameter(0.0, "The share of each tree's step that is taken. 0 takes more for more rows.", high=1)
    l2: float = parameter(1.0, "The penalty on a leaf's step.", low=0.001)
    cuts: int = parameter(0, "How many thresholds of a column each split tries. 0 takes more for more rows.", high=255)
    row_share: float = parameter(0.8, "The share of the rows that each tree is offered.", low=0.01, high=1)
    column_share: float = parameter(0.65, "The share of the columns that each tree is offered.", low=0.01, high=1)


class BoostedTrees(Booster[BoostedTreesParams, Forest]):
    """Many small trees that add up. The most accurate on most tables; explains by column, but is too large to read."""

    name = "boosted-trees"
    Params = BoostedTreesParams
    part_kind = "nodes"

    @classmethod
    def candidates(cls, data: Dataset) -> Iterable[Candidate]:
        return candidates_of(data, complexity=45)

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        return boosting_cost(data, a_cell=3e-7, an_output=2e-5)

    def fit_table(self, objective: Objective, prior: Floats) -> tuple[Forest, list[Floats]]:
        params, rows = self.params, len(self.data)
        growth = Growth(
            rounds=self.most_rounds(objective, MOST_ROUNDS),
            rate=params.rate or min(max((rows / 10**8) ** (1 / 3), 0.08), 0.2),
            leaves=params.leaves or MOST_LEAVES,
            first_leaves=params.leaves or max(round(rows ** (1 / 3) * 0.7), 4),
            l2=params.l2,
            least_rows=min(max(rows // 100, 1), 10),
            least_gain=0.0,
            row_share=params.row_share,
            column_share=params.column_share,
            cuts=params.cuts or max(rows // 1000, 8),
        )
        trees, held_out = grow_trees(objective, growth)
        return Forest(objective.axes, prior, trees, rows), held_out

    def fit_lessons(self, objective: Objective) -> Forest | None:
        trees, _ = grow_trees(objective, LESSONS)
        return Forest(objective.axes, np.zeros(self.outputs.count), trees, len(self.data)) if trees else None

    def roots(self) -> Iterator[BoostedNode]:
        """Yield the root of each tree."""
        for stage, (forest, _) in enumerate(self.stages):
            for tree in range(len(forest.layout.trees)):
                yield BoostedNode(self, stage, tree)

    def parts(self, kind: str) -> Iterator[BoostedNode]:
        return (node for root in self.roots() for node in root.walk()) if kind == "nodes" else iter(())

    def size(self) -> int:
        return sum(len(forest.layout.nodes) for forest, _ in self.stages)

    def describe(self, depth: int | None) -> Iterator[str]:
        trees = sum(len(forest.layout.trees) for forest, _ in self.stages)
        yield f"{counted(trees, 'tree')}, {counted(self.size(), 'node')}. A score is the sum of the leaves reached."
        yield from self.notes()
        for number, root in enumerate(self.roots(), 1):
            if depth is not None and number > SHOWN_TREES:
                yield f"... {counted(trees - SHOWN_TREES, 'more tree')}"
                return
            yield f"Tree {number:,}"
            yield from outline(root, depth)

    def draw(self, style: str, depth: int | None) -> Iterable[str]:
        """Draw the first tree, which takes the largest steps."""
        return picture(next(self.roots()), style, depth)
