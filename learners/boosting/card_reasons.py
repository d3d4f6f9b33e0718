"""The reasons that a scorecard gives for a class: the columns whose points count most towards it, in words.

They are ranked as an explanation's contributions are, but for a whole batch at once, and SQL can mirror them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..conditions import Condition
from ..encoding.cases import Cases
from ..encoding.features import UNSEEN, Features
from ..explaining.additive import in_words
from ..expression import Conditional, Expression
from ..support.arrays import Ints
from .axes import MISSING_VALUE, Axis, ValueAxis
from .booster import Stage
from .card import Card, Term


class Wording(NamedTuple):
    """What a reason says of one column: the range of a number, and otherwise the case's own value."""

    stage: int
    axis_number: int
    axis: Axis
    range_of_bin: Ints

    def texts(self, cases: Cases, stage_bins: Sequence[Ints]) -> NDArray[np.object_]:
        """Return the words for each case. `stage_bins` has the cases' bins for each card."""
        features = cases.features
        if isinstance(self.axis, ValueAxis):
            column = features.nominal.index(self.axis.column)
            codes, places = np.unique(cases.codes[:, column], return_inverse=True)
            values = [None, MISSING_VALUE, *features.values[column]]
            texts = [self._of_value(values[code - UNSEEN]) for code in codes.tolist()]
        else:
            places = self.range_of_bin[stage_bins[self.stage][self.axis_number]]
            texts = [self._of_range(number, features) for number in range(int(self.range_of_bin.max()) + 1)]
        return np.array(texts, np.object_).take(places)

    def expression(self, features: Features) -> Expression:
        """Return an expression for the same words."""
        axis = self.axis
        if isinstance(axis, ValueAxis):
            values = features.values[features.nominal.index(axis.column)]
            branches = [(Condition(axis.column, "is missing"), self._of_value(MISSING_VALUE))]
            branches += [(Condition(axis.column, "=", value), self._of_value(value)) for value in values]
            return Conditional(branches, otherwise=self._of_value(None))
        numbers = range(1, int(self.range_of_bin.max()) + 1)
        branches = [(axis.condition(self.range_of_bin == each), self._of_range(each, features)) for each in numbers]
        return Conditional(branches, otherwise=self._of_range(0, features))

    def _of_range(self, number: int, features: Features) -> str:
        return in_words(self.axis.narrowest_condition(self.range_of_bin == number), features)

    def _of_value(self, value: str | None) -> str:
        if value is None:
            return f"{self.axis.column} has a value that training did not hold"
        return f"{self.axis.column} is {value or 'missing'}"


class ReasonGroup(NamedTuple):
    """The terms on one of the user's columns, or on one pair of them. The sum of their points is one reason.

    There are several where a date has parts, or where lessons added points. The wordings are joined with "and".
    """

    terms: list[tuple[int, Term]]
    """Each with the number of its card among the stages."""
    wordings: list[Wording]


def reason_groups(cards: Sequence[Card], features: Features) -> list[ReasonGroup]:
    """Return the possible reasons. Of two with equal points, the earlier ranks first."""
    groups: dict[frozenset[str], ReasonGroup] = {}
    for stage, card in enumerate(cards):
        for term in card.terms:
            sources = frozenset(map(features.source, card.columns_of(term)))
            group = groups.setdefault(sources, ReasonGroup([], []))
            group.terms.append((stage, term))
            worded = {each.axis.subject for each in group.wordings}
            for number, range_of_bin in term.sides:
                if card.axes[number].subject not in worded:
                    group.wordings.append(Wording(stage, number, card.axes[number], range_of_bin))
    return list(groups.values())


def top_reasons(stages: Sequence[Stage[Card]], cases: Cases, outputs: Ints, signs: Ints, count: int) -> list[list[str]]:
    """Return up to `count` reasons for each case: those with the most points on its output, times its sign, above 0."""
    groups = reason_groups([card for card, _ in stages], cases.features)
    stage_bins = [binner.bins(cases) for _, binner in stages]
    points = np.zeros((len(groups), len(cases)), np.int64)
    for number, group in enumerate(groups):
        for stage, term in group.terms:
            points[number] += signs * term.points[(*term.cell_of(stage_bins[stage]), outputs)]
    ranked = np.argsort(-points, axis=0, kind="stable")[:count]
    ranked[np.take_along_axis(points, ranked, axis=0) <= 0] = -1
    reasons = np.full(ranked.shape, "", object)
    for number in np.unique(ranked[ranked >= 0]).tolist():
        places, rows = np.nonzero(ranked == number)
        parts = [wording.texts(cases, stage_bins)[rows] for wording in groups[number].wordings]
        reasons[places, rows] = list(map(" and ".join, zip(*parts, strict=True)))
    return [list(filter(None, own)) for own in reasons.T.tolist()]
