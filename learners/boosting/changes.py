"""The smallest change to one column that would put another class first on a scorecard."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..encoding.cases import Cases
from ..tables.values import spell
from .axes import NumberAxis, ValueAxis
from .booster import Booster
from .card import Card


class Alternative(NamedTuple):
    """Another value for one column of a case."""

    column: str
    relation: str
    """`>=` or `<` for a number that reaches a cut or falls below it, and `=` for a nominal value."""
    value: float | str
    size: float
    """The share of the column's bins, which are about its quantiles, that the change crosses. 1 for another value."""


class SmallestChange(NamedTuple):
    alternative: Alternative
    label: str

    def sentence(self) -> str:
        column, relation, value, _ = self.alternative
        wording = {">=": "were raised to", "<": "were just below", "=": "were"}[relation]
        return f"If {column} {wording} {spell(value)}, {self.label} would come first."

    def as_dict(self) -> dict[str, Any]:
        column, relation, value, _ = self.alternative
        return {"column": column, "relation": relation, "value": value, "label": self.label}


def smallest_change(learner: Booster[Any, Card], case: Cases, wanted: int) -> SmallestChange | None:
    """Return the smallest change that puts the class `wanted` first or, if it is first already, any other class."""
    alternatives = sorted(dict.fromkeys(_alternatives(learner, case)), key=lambda each: each.size)
    features, changed = learner.features, case.take(np.zeros(len(alternatives) + 1, np.int64))
    for row, (column, relation, value, _) in enumerate(alternatives, 1):
        if relation == "=":
            place = features.nominal.index(column)
            changed.codes[row, place] = features.coders[place][str(value)]
        else:
            number = float(value) if relation == ">=" else np.nextafter(float(value), -np.inf)
            changed.numbers[row, features.numeric.index(column)] = number
    first, *after = learner.scores(changed).astype(np.float32).argmax(axis=1).tolist()
    for alternative, leader in zip(alternatives, after, strict=True):
        if leader != first and wanted in (first, leader):
            return SmallestChange(alternative, features.classes[leader])
    return None


def _alternatives(learner: Booster[Any, Card], case: Cases) -> Iterator[Alternative]:
    """Yield a value in each range of each term. Dates are left alone, as their weekday and month move with them."""
    kinds = learner.data.schema.kinds
    for card, _ in learner.stages:
        for term in card.terms:
            for place, ranges in zip(term.axes, (term.down, term.across), strict=False):
                axis = card.axes[place]
                if isinstance(axis, NumberAxis) and kinds.get(axis.column) == "numeric":
                    number = case.numbers[0, learner.features.numeric.index(axis.column)]
                    yield from _numbers(axis, np.flatnonzero(np.diff(ranges[1:])).tolist(), number)
                elif isinstance(axis, ValueAxis) and kinds.get(axis.column) == "nominal":
                    known = np.flatnonzero(list(map(bool, axis.values)))
                    _, firsts = np.unique(ranges[axis.bins[known]], return_index=True)
                    yield from (Alternative(axis.column, "=", axis.values[n], 1.0) for n in known[firsts].tolist())


def _numbers(axis: NumberAxis, places: list[int], number: float) -> Iterator[Alternative]:
    if np.isnan(number):
        return
    reached = int(axis.cuts.searchsorted(number, side="right"))
    for place in places:
        relation, crossed = (">=", place - reached + 1) if place >= reached else ("<", reached - place)
        yield Alternative(axis.column, relation, float(axis.cuts[place]), crossed / axis.size)
