"""The nodes of boosted trees, as views of their pages."""

from typing import Any, Self

import numpy as np

from ..contract import Part
from ..support.arrays import Flags, Ints
from ..tables.table import Case
from ..trees.node import Node, Test
from .booster import Booster
from .forest import Forest
from .kernels.routing import AXIS, CHILD


class BoostedNode(Node):
    """A node of a regression tree. Its `step` is what a case that ends here adds to the score of `scored`.

    An inner node's step is the mean over its training rows. Its `label` is the class that the step speaks for.
    """

    def __init__(self, owner: Booster[Any, Forest], stage: int, tree: int, place: int = 0) -> None:
        self._v_owner, self.stage, self.tree, self.place = owner, stage, tree, place
        root, _, output = self._forest.layout.trees[tree].tolist()
        self.number: int = root + place
        self.step = float(self._forest.layout.steps[self.number])
        self.scored: str = owner.outputs.named[output]
        self.label = owner.outputs.favoured(np.array([self.step])) if len(owner.outputs.labels) == 2 else self.scored

    @property
    def links(self) -> tuple[Self, ...]:  # type: ignore[override]
        first = int(self._forest.layout.nodes[self.number, CHILD])
        return tuple(type(self)(self._learner, self.stage, self.tree, first + n) for n in range(2 if first else 0))

    @property
    def test(self) -> Test | None:
        if self.parent is None:
            return None
        axis, inside = self._forest.axis_of(self.parent.number), self._bins_from(self.parent)
        named = axis.values_in(~inside if inside[0] else inside)
        return Test(axis.phrase(inside, self.owner.features), axis.column, named[0] if named else "")

    @property
    def support(self) -> float:
        return int(self._forest.support[self.number])

    @property
    def errors(self) -> float:
        data, node = self.owner.data, self
        bins = self._learner.stages[self.stage].binner(data.cases)
        wrong = data.y != data.features.classes.index(self.label)
        while node.parent is not None:
            wrong &= node._admits(node.parent, bins)
            node = node.parent
        return int(wrong.sum())

    @property
    def verdict(self) -> str:
        return f"{self.step:+z.4f} for {self.scored} ({self.support:,})"

    def traverse(self, case: "Case | Part") -> "BoostedNode":
        bins, node = self._learner.stages[self.stage].binner(self.owner.encode(case)), self
        while children := node.children:
            node = next(child for child in children if child._admits(node, bins)[0])
        return node

    def signature(self) -> object:
        return tuple(self.path), self.scored, self.step

    def as_dict(self) -> dict[str, Any]:
        test = self.test
        place = {"tree": self.tree + 1, "depth": self.depth, "test": test and test.phrase, "leaf": not self.links}
        return place | {"label": self.label, "support": self.support, "scored": self.scored, "step": self.step}

    @property
    def _learner(self) -> Booster[Any, Forest]:
        return self.owner_as(Booster[Any, Forest])

    @property
    def _forest(self) -> Forest:
        return self._learner.stages[self.stage].model

    def _bins_from(self, parent: "BoostedNode") -> Flags:
        """Return which bins of the parent's axis lead here."""
        first = self._forest.first_bins(parent.number)
        return first if self.place == self._forest.layout.nodes[parent.number, CHILD] else ~first

    def _admits(self, parent: "BoostedNode", bins: Ints) -> Flags:
        admitted: Flags = self._bins_from(parent)[bins[self._forest.layout.nodes[parent.number, AXIS]]]
        return admitted
