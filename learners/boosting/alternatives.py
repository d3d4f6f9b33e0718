"""The other values that a scorecard proposes for a case's columns: one for each of its ranges."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..encoding.cases import Cases
from ..explanation import Alternative
from ..support.arrays import Ints
from .axes import MISSING_VALUE, NumberAxis, ValueAxis
from .booster import Booster
from .card import Card


def alternatives(learner: Booster[Any, Card], case: Cases) -> list[Alternative]:
    """Return the alternatives for one case, the smallest change first."""
    return sorted(dict.fromkeys(_alternatives(learner, case)), key=lambda each: each.distance)


def _alternatives(learner: Booster[Any, Card], case: Cases) -> Iterator[Alternative]:
    """Yield a value in each range of each term. Dates are left alone, as their weekday and month move with them."""
    kinds = learner.data.schema.kinds
    for card, _ in learner.stages:
        for term in card.terms:
            for number, range_of_bin in term.sides:
                axis = card.axes[number]
                if isinstance(axis, NumberAxis) and kinds.get(axis.column) == "numeric":
                    present = case.numbers[0, learner.features.numeric.index(axis.column)]
                    yield from _other_numbers(axis, range_of_bin, present)
                elif isinstance(axis, ValueAxis) and kinds.get(axis.column) == "nominal":
                    yield from _other_values(axis, range_of_bin)


def _other_numbers(axis: NumberAxis, range_of_bin: Ints, present: float) -> Iterator[Alternative]:
    """Yield the number just across each cut that divides two ranges. A missing number has no neighbours."""
    if np.isnan(present):
        return
    cuts_reached = int(axis.cuts.searchsorted(present, side="right"))
    for cut in np.flatnonzero(np.diff(range_of_bin[1:])).tolist():
        value = float(axis.cuts[cut])
        if cut >= cuts_reached:
            relation, cell, cuts_crossed = ">=", value, cut - cuts_reached + 1
        else:
            just_below = value - 1 if axis.whole else math.nextafter(value, -math.inf)
            relation, cell, cuts_crossed = "<", just_below, cuts_reached - cut
        yield Alternative(axis.column, relation, value, cell=cell, distance=cuts_crossed / axis.size)


def _other_values(axis: ValueAxis, range_of_bin: Ints) -> Iterator[Alternative]:
    """Yield the first value of each range, other than the missing one."""
    known = np.flatnonzero([value != MISSING_VALUE for value in axis.values])
    _, firsts = np.unique(range_of_bin[axis.bins[known]], return_index=True)
    for index in known[firsts].tolist():
        yield Alternative(axis.column, "=", axis.values[index], cell=axis.values[index], distance=1.0)
