"""The smallest change to one column that would put another class first on a scorecard.

The card only proposes changes, one for each of its ranges. Each is then applied to the case, which is scored again.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..encoding.cases import Cases
from ..support.arrays import Ints
from ..tables.values import spell
from .axes import MISSING_VALUE, NumberAxis, ValueAxis
from .booster import Booster
from .card import Card

_WORDING = {">=": "were raised to", "<": "were just below", "=": "were"}


class Alternative(NamedTuple):
    """Another value for one column of a case."""

    column: str
    relation: str
    """`>=` or `<` for a number that reaches a cut or falls below it, and `=` for a nominal value."""
    value: float | str
    distance: float
    """The share of the column's bins, which are about its quantiles, that the change crosses. 1 for a nominal value."""


class SuggestedChange(NamedTuple):
    """An alternative with the class that it puts first. These are the fields of an explanation's `change`."""

    column: str
    relation: str
    value: float | str
    label: str

    def sentence(self) -> str:
        return f"If {self.column} {_WORDING[self.relation]} {spell(self.value)}, {self.label} would come first."


def smallest_change(learner: Booster[Any, Card], case: Cases, wanted: int) -> SuggestedChange | None:
    """Return the smallest change that puts the class `wanted` first or, if it is first already, any other class."""
    alternatives = sorted(dict.fromkeys(_alternatives(learner, case)), key=lambda each: each.distance)
    scores = learner.scores(_case_and_changes(case, alternatives))
    before, *after = scores.astype(np.float32).argmax(axis=1).tolist()
    for (column, relation, value, _), winner in zip(alternatives, after, strict=True):
        if winner != before and wanted in (before, winner):
            return SuggestedChange(column, relation, value, label=learner.features.classes[winner])
    return None


def _case_and_changes(case: Cases, alternatives: Sequence[Alternative]) -> Cases:
    """Return the case as it is, followed by a copy of it for each alternative."""
    features, cases = case.features, case.take(np.zeros(len(alternatives) + 1, np.int64))
    for row, (column, relation, value, _) in enumerate(alternatives, 1):
        if relation == "=":
            index = features.nominal.index(column)
            cases.codes[row, index] = features.coders[index][str(value)]
        else:
            number = float(value) if relation == ">=" else np.nextafter(float(value), -np.inf)
            cases.numbers[row, features.numeric.index(column)] = number
    return cases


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
        if cut >= cuts_reached:
            relation, cuts_crossed = ">=", cut - cuts_reached + 1
        else:
            relation, cuts_crossed = "<", cuts_reached - cut
        yield Alternative(axis.column, relation, float(axis.cuts[cut]), distance=cuts_crossed / axis.size)


def _other_values(axis: ValueAxis, range_of_bin: Ints) -> Iterator[Alternative]:
    """Yield the first value of each range, other than the missing one."""
    known = np.flatnonzero([value != MISSING_VALUE for value in axis.values])
    _, firsts = np.unique(range_of_bin[axis.bins[known]], return_index=True)
    for index in known[firsts].tolist():
        yield Alternative(axis.column, "=", axis.values[index], distance=1.0)
