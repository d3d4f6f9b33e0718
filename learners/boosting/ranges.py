"""The cells of a card, as rules."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..contract import Part
from ..explaining.additive import signed
from ..rules.literals import Literal
from ..rules.rule import Rule
from ..support.arrays import Flags, Ints
from ..tables.table import Case
from .axes import Axis
from .booster import Booster
from .card import UNIT, Card, Term


class RangeRule(Rule):
    """One range of a column, or of each of two, with its `points`. Its `label` is the class that gains most by them.

    A class's score is the sum of its points in every rule that the case meets. The base is a rule with no condition.
    """

    def __init__(self, owner: Booster[Any, Card], stage: int, term: Term, cell: tuple[int, int], counts: Ints) -> None:
        """`counts` are the training rows of each class in the cell."""
        self._v_owner, self.stage, self.term, self.cell = owner, stage, term, cell
        classes, label = owner.features.classes, owner.outputs.favoured(term.points[cell])
        self.points = dict(zip(classes, owner.by_class(term.points[cell][:, None] / UNIT)[0].tolist(), strict=True))
        """What it adds to the score of each class."""
        ranges = ((axis.column, "in", axis.range_name(inside, owner.features), True) for axis, inside in self._ranges)
        super().__init__(label, tuple(ranges), int(counts.sum()), int(counts.sum() - counts[classes.index(label)]))

    @property
    def premises(self) -> list[str]:
        return [axis.phrase(inside, self.owner.features) for axis, inside in self._ranges]

    @property
    def conclusion(self) -> str:
        named = self._learner.outputs.named
        shown = named if len(named) <= 4 else sorted(named, key=lambda label: -abs(self.points[label]))[:4]
        return f"{', '.join(f'{signed(self.points[label])} for {label}' for label in shown)} (support {self.covered:,})"

    def divergent(self, case: "Case | Part") -> list[Literal]:
        cell = self.term.cell_of(self._learner.stages[self.stage].binner(self.owner.encode(case)))
        return [literal for literal, own, its in zip(self.literals, self.cell, cell, strict=False) if own != its[0]]

    @property
    def values(self) -> dict[str, list[str]]:
        """For each of its columns, every nominal value of its range. Its text names only the first few."""
        return {axis.column: axis.values_in(inside) for axis, inside in self._ranges}

    def mentions(self) -> Iterator[tuple[str, str]]:
        return ((column, value) for column, values in self.values.items() for value in values or [""])

    def signature(self) -> object:
        values = frozenset(self.mentions())
        return self.conditions, values, frozenset(self.points.items())

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"points": self.points, "values": self.values}

    @property
    def _learner(self) -> Booster[Any, Card]:
        return self.owner_as(Booster[Any, Card])

    @property
    def _ranges(self) -> list[tuple[Axis, Flags]]:
        axes = self._learner.stages[self.stage].model.axes
        return [(axes[axis], inside) for axis, inside in zip(self.term.axes, self.term.insides(self.cell), strict=True)]


def rules_of(learner: Booster[Any, Card]) -> Iterator[RangeRule]:
    """Yield the rules of a scorecard, with their support among its present instances."""
    data = learner.data
    for stage, (card, binner) in enumerate(learner.stages):
        bins = binner(data.cases)
        for term in (card.base_term, *card.terms):
            counts = np.zeros((*term.support.shape, len(data.features.classes)), np.int64)
            np.add.at(counts, (*term.cell_of(bins), data.y), 1)
            yield from (RangeRule(learner, stage, term, cell, counts[cell]) for cell in term.cells())
