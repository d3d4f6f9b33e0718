"""A tree as the learner that searches it. Nodes, explanations and expressions all read it through this class."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np

from ..conditions import Condition
from ..contract import Learner
from ..encoding.cases import Cases
from ..parameters import parameter
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.threads import in_blocks
from .kernels.packed import NO_RANKS, End, NodeArrays, PackedTree
from .kernels.search import Workspace, search
from .kernels.shape import Inputs, majorities

CASES_A_TASK = 8192


@dataclass(frozen=True)
class TreeParams:
    approximate: bool = parameter(True, "Rank further classes by the paths that have one wrong edge.")


P = TypeVar("P", bound=TreeParams)


class Searched(NamedTuple):
    """The search of one case."""

    scores: Floats
    """For each class, in the single precision in which a classifier compares them."""
    ends: list[End]


class SearchedTree(Learner[P]):
    """A subclass says what may be asked of a case, what each branch tests, and where the nodes are stored."""

    ranks: Ints = NO_RANKS
    """For an IGTree, the level of each question."""
    takes_medians: ClassVar[bool] = False
    """A missing number is compared as its column's median."""
    splits_unknowns: ClassVar[bool] = False
    """A case with a missing or unseen value goes down every branch."""

    @abstractmethod
    def inputs(self, cases: Cases) -> Inputs:
        """Return the cases as the kernels take them."""

    @abstractmethod
    def arities(self) -> Ints:
        """Return the number of branches of each question."""

    @abstractmethod
    def branch_test(self, question: int, threshold: float, branch: int) -> Condition:
        """Return what a case must satisfy to take a branch."""

    @abstractmethod
    def node_arrays(self) -> NodeArrays:
        """Return all of the stored nodes."""

    @derived
    def packed(self) -> PackedTree:
        return PackedTree.of(self.node_arrays(), self.ranks if self.features.token_count else NO_RANKS)

    @derived
    def labels(self) -> list[str]:
        """Each node's majority class."""
        tree, classes = self.packed, self.features.classes
        return [classes[label] for label in majorities(tree.starts, tree.classes, tree.counts).tolist()]

    def scores(self, cases: Cases) -> Floats:
        tree, inputs, approximate = self.packed, self.inputs(cases), self.params.approximate
        scores = np.zeros((len(cases), len(self.features.classes)))

        def search_block(start: int, stop: int) -> None:
            search(tree, inputs, self._workspace(), 0, approximate, scores, start, stop)

        in_blocks(search_block, len(scores), CASES_A_TASK)
        return scores

    def search_one(self, case: Cases, top: int = 0) -> Searched:
        """Search for one case, from the node `top` down."""
        scores, space = np.zeros((1, len(self.features.classes))), self._workspace()
        count = search(self.packed, self.inputs(case), space, top, self.params.approximate, scores, 0, 1)
        ends = map(End, *space.ends[:count].T.tolist(), space.end_fractions[:count].tolist())
        return Searched(scores[0].astype(np.float32), sorted(ends))

    def _workspace(self) -> Workspace:
        return Workspace.empty(len(self.packed.question), len(self.features.classes), self.features.token_count)

    def edge(self, node: int) -> Condition:
        """Return the test on the edge that leads to a node. Many nodes of a large tree have the same."""
        tree = self.packed
        parent = tree.parent.item(node)
        key = tree.question.item(parent), tree.threshold.item(parent), tree.branch.item(node)
        if (edge := self._edges.get(key)) is None:
            edge = self._edges[key] = self.branch_test(*key).spelled(self.features)
        return edge

    @derived
    def _edges(self) -> dict[tuple[int, float, int], Condition]:
        return {}
