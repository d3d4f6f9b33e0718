"""The other values that a scorecard proposes for a case's columns: one for each of its ranges."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..encoding.cases import Cases
from ..explanation import Alternative
from ..support.arrays import Ints
from .axes import MISSING_VALUE, NumberAxis, ValueAxis
from .booster import Booster
from .card import Card


class Boundary(NamedTuple):
    """A cut that divides two ranges of a numeric column. `number` is its place among the cuts of its axis."""

    axis: NumberAxis
    number: int


class Alternatives:
    """A value in each range of each term. Dates are left alone, as their weekday and month move with them."""

    def __init__(self, learner: Booster[Any, Card]) -> None:
        kinds, found = learner.data.schema.kinds, list[Boundary | Alternative]()
        for card, _ in learner.stages:
            for term in card.terms:
                for number, range_of_bin in term.sides:
                    axis = card.axes[number]
                    if isinstance(axis, NumberAxis) and kinds.get(axis.column) == "numeric":
                        found += [Boundary(axis, cut) for cut in np.flatnonzero(np.diff(range_of_bin[1:])).tolist()]
                    elif isinstance(axis, ValueAxis) and kinds.get(axis.column) == "nominal":
                        found += _other_values(axis, range_of_bin)
        self.options = list(dict.fromkeys(found))
        self.axes = {each.axis for each in self.options if isinstance(each, Boundary)}

    def of(self, case: Cases) -> list[Alternative]:
        """Return the alternatives for one case, the smallest change first. A missing number has none."""
        numbers = dict(zip(case.features.numeric, case.numbers[0].tolist(), strict=True))
        known = [axis for axis in self.axes if not math.isnan(numbers[axis.column])]
        cuts_reached = {axis: int(axis.cuts.searchsorted(numbers[axis.column], side="right")) for axis in known}
        found = []
        for each in self.options:
            if not isinstance(each, Boundary):
                found.append(each)
            elif each.axis in cuts_reached:
                found.append(_just_across(each, cuts_reached[each.axis]))
        return sorted(found, key=lambda each: each.distance)


def _just_across(boundary: Boundary, cuts_reached: int) -> Alternative:
    axis, cut = boundary
    value = float(axis.cuts[cut])
    if cut >= cuts_reached:
        relation, cell, cuts_crossed = ">=", value, cut - cuts_reached + 1
    else:
        just_below = value - 1 if axis.whole else math.nextafter(value, -math.inf)
        relation, cell, cuts_crossed = "<", just_below, cuts_reached - cut
    return Alternative(axis.column, relation, value, cell=cell, distance=cuts_crossed / axis.size)


def _other_values(axis: ValueAxis, range_of_bin: Ints) -> Iterator[Alternative]:
    """Yield the first value of each range, other than the missing one."""
    known = np.flatnonzero([value != MISSING_VALUE for value in axis.values])
    _, firsts = np.unique(range_of_bin[axis.bins[known]], return_index=True)
    for index in known[firsts].tolist():
        yield Alternative(axis.column, "=", axis.values[index], cell=axis.values[index], distance=1.0)
