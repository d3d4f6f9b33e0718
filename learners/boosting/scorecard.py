"""`scorecard`: points for each range of a column, and for a few pairs of columns.

score = base + Σ points(range of column) + Σ points(ranges of pair)

After Lou, Caruana, Gehrke and Hooker, "Accurate Intelligible Models with Pairwise Interactions", KDD 2013.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..contract import Candidate, Cost, Explanation
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..parameters import parameter
from ..support.arrays import Floats
from ..support.errors import counted
from .booster import Booster, BoostingParams, boosting_cost, candidates_of
from .card import Card
from .card_fitting import fit_card
from .changes import smallest_change
from .engine import Objective
from .grids import Pace
from .ranges import RangeRule, rules_of
from .sheet import Sheet, sheet_lines, term_sheet

TERMS_A_LEVEL = 10
MOST_ROUNDS = 800
LEAST_GAIN = 0.02
"""A range or a term must lower the total log loss by this much."""
LESSONS, LEAST_LESSON_GAIN = Pace(rounds=10, rate=0.6, attempts=10, l2=2.0, nominal_l2=2.0), 0.05


@dataclass(frozen=True)
class ScorecardParams(BoostingParams):
    pairs: int = parameter(10, "The most pairs of columns that get points of their own.", high=1000)
    rate: float = parameter(0.0, "The share of each step that is taken. 0 takes more for more rows.", high=1)


class Scorecard(Booster[ScorecardParams, Card]):
    """Points for each range of each column, and for a few pairs. Reads as a table; nearly the most accurate."""

    name = "scorecard"
    Params = ScorecardParams
    part_kind = "rules"

    @classmethod
    def candidates(cls, data: Dataset) -> Iterable[Candidate]:
        return candidates_of(data, complexity=15)

    @classmethod
    def small_data_candidates(cls) -> Iterable[Candidate]:
        """It comes last, since it smooths over single examples. Only it can take monotone columns."""
        return [Candidate({}, complexity=60)]

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        return boosting_cost(data, a_cell=3e-7, an_output=1e-6)

    def fit_table(self, objective: Objective, prior: Floats) -> tuple[Card, list[Floats]]:
        params = self.params
        rounds = self.most_rounds(objective, MOST_ROUNDS)
        # More rows bear longer steps and a more careful choice of cuts, which a small table would overfit.
        rate = params.rate or min(max(len(self.data) / 35_000, 0.15), 0.7)
        pace = Pace(
            rounds,
            rate,
            attempts=min(1 + len(self.data) // 5000, 6),
            l2=1.0,
            nominal_l2=20.0 if objective.held_out else 2.0,
        )
        return fit_card(objective, prior, pace, params.pairs, LEAST_GAIN)

    def fit_lessons(self, objective: Objective) -> Card | None:
        card, _ = fit_card(objective, np.zeros(self.outputs.count), LESSONS, 0, LEAST_LESSON_GAIN)
        return card if card.terms else None

    def parts(self, kind: str) -> Iterator[RangeRule]:
        return rules_of(self) if kind == "rules" else iter(())

    def size(self) -> int:
        return sum(len(term.cells()) for card, _ in self.stages for term in (card.base_term, *card.terms))

    def explain(self, case: Cases, winner: int) -> Explanation:
        reason = super().explain(case, winner)
        change = smallest_change(self, case, winner)
        lines = [*reason.lines, change.sentence()] if change else reason.lines
        return replace(reason, lines=lines, facts=reason.facts | {"change": change and change.as_dict()})

    def sheet(self) -> Sheet:
        """Return the card in the user's words, the terms that matter most first."""
        named, labels = self.outputs.named, self.outputs.labels
        terms = [
            term_sheet(card, term, self.features, taught=card is self.lessons)
            for card, _ in self.stages
            for term in card.terms
        ]
        notes = [f"{counted(len(terms), 'term')}, {counted(self.size(), 'rule')}."]
        if len(labels) == 2:
            notes.append(
                f"Add the base and the points that a case meets: above 0 it is {labels[1]}, below {labels[0]}."
            )
        else:
            notes.append("For each class, add the base and the points that a case meets. The highest total wins.")
        notes += ["Points are log odds. A value that is not listed gets 0.", *self.notes()]
        return Sheet(named, np.sum([card.base for card, _ in self.stages], axis=0), terms, notes)

    def describe(self, depth: int | None) -> Iterator[str]:
        return sheet_lines(self.sheet(), None if depth is None else TERMS_A_LEVEL * depth)
