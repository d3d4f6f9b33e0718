"""What the four trees share once they are grown: searching, explaining and showing."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from ..contract import Cost, Explanation, Learner
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..parameters import parameter
from ..statistics import row_width
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.errors import counted
from ..support.object_graph import without_gc
from ..support.threads import in_blocks
from .node import Test, outline, picture
from .packed import End, Packed, SplitNode
from .reasons import explained
from .shape import Inputs, Shape

BLOCK = 8192


@dataclass(frozen=True)
class TreeParams:
    approximate: bool = parameter(True, "Rank further classes by the paths that have one wrong edge.")


P = TypeVar("P", bound=TreeParams)


class Tree(Learner[P]):
    """A subclass says what may be asked of a case, how a split is chosen, and how a test reads."""

    part_kind = "nodes"
    ranks: Ints = np.empty(0, np.int64)

    @abstractmethod
    def inputs(self, cases: Cases) -> Inputs: ...

    @abstractmethod
    def grown(self) -> Shape: ...

    @abstractmethod
    def test(self, question: int, threshold: float, branch: int) -> Test: ...

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        """Each level of the tree reads every cell once."""
        return Cost(training=1e-8 * len(data) * row_width(data) * math.log2(len(data) + 1), answering=1e-6)

    def fit(self, previous: Self | None) -> None:
        shape = self.grown()
        with without_gc():
            self.root = SplitNode.linked(shape, self.features.classes)

    @derived
    def packed(self) -> Packed:
        return Packed.of(self.root, self.ranks if self.features.token_count else Tree.ranks)

    def scores(self, cases: Cases) -> Floats:
        from .kernels.search import search

        tree, inputs, approximate = self.packed, self.inputs(cases), self.params.approximate
        scores = np.zeros((len(cases), len(self.features.classes)))
        in_blocks(lambda start, stop: search(tree, inputs, 0, approximate, scores, start, stop), len(scores), BLOCK)
        return scores

    def ends(self, case: Cases, root: int = 0) -> tuple[Floats, list[End]]:
        """One case's scores from the node `root` down, and the ends that they come from."""
        from .kernels.search import search

        scores = np.zeros((1, len(self.features.classes)))
        ends, fractions = search(self.packed, self.inputs(case), root, self.params.approximate, scores, 0, 1)
        return scores[0].astype(np.float32), sorted(map(End, *ends.T.tolist(), fractions.tolist()))

    def explain(self, case: Cases, winner: int) -> Explanation:
        return explained(self, case, winner)

    def assumptions(self, case: Cases, columns: set[str]) -> list[str]:
        """What was assumed about the columns that a path tests, for an explanation."""
        return []

    def parts(self, kind: str) -> Iterator[SplitNode]:
        return self.root.owned_by(self).walk() if kind == "nodes" else iter(())

    def size(self) -> int:
        return len(self.packed.question)

    def describe(self, depth: int | None) -> Iterator[str]:
        first = self.packed.first
        leaves, deepest = int((np.diff(first) == 0).sum()), self.root.owned_by(self).descendant(self.size() - 1).depth
        yield f"{counted(self.size(), 'node')}, {leaves:,} {'leaf' if leaves == 1 else 'leaves'}, depth {deepest:,}"
        yield from outline(self.root.owned_by(self), depth)

    def draw(self, style: str, depth: int | None) -> Iterator[str]:
        return picture(self.root.owned_by(self), style, depth)

    def feature_test(self, bit: int, branch: int) -> Test:
        feature = self.features.feature(bit)
        return Test(feature.phrase(holds=branch == 0), feature.column, feature.value)
