"""`scorecard`: points for each range of a column, and for a few pairs of columns.

score = base + Σ points(range of column) + Σ points(ranges of pair)

It is an explainable boosting machine (EBM) whose ranges are merged until a person can read them. After Lou, Caruana,
Gehrke and Hooker, "Accurate Intelligible Models with Pairwise Interactions", KDD 2013.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..conditions import Condition
from ..contract import Candidate, Cost, Explanation, Part
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..explaining.additive import signed
from ..parameters import parameter
from ..rules.rule import Rule
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.errors import UsageError, counted, listing
from ..support.options import option
from ..tables.table import Case
from .alternatives import Alternatives
from .axes import NumberAxis
from .booster import Booster, BoostingParams, boosting_candidates, boosting_cost
from .card import HUNDREDTHS, Card, Scale, Term
from .card_merging import CardLimits
from .card_reasons import top_reasons
from .card_terms import TermHyperparameters
from .card_training import train_card
from .engine import TrainingSet
from .sheet import Sheet, sheet_lines, term_sheet

MAX_CLASSES_FOR_AUTO = 12
"""A card has a column of points for each class. With more of them, it is slow to train and no longer readable."""
MAX_ROUNDS, MAX_RATE = 800, 0.7
FOR_LESSONS = TermHyperparameters(
    max_rounds=10, learning_rate=0.6, max_learning_rate=0.6, cut_attempts=10, l2=2.0, nominal_l2=2.0, min_gain=0.05
)
MAX_CLASSES_IN_RULE = 4
MIN_PDO = 5
USUAL_SUPPORT, MAX_SUPPORT_SHARE = 20, 0.05
"""By default a line needs so many rows or, in a small table, this share of them."""
USUAL_SCALING = {"base_score": 600.0, "base_odds": 50.0, "pdo": 20.0}


@dataclass(frozen=True)
class ScorecardParams(BoostingParams):
    pairs: int = parameter(10, "The most pairs of columns that get points of their own.", high=1000)
    rate: float = parameter(0.0, "The learning rate. 0 chooses a higher one for more rows and later rounds.", high=1)
    min_support: float = parameter(0.0, "The fewest rows of a line, or below 1 their share. 0 is 20, or at most 5%.")
    terms: int = parameter(0, "The most terms: columns and pairs. 0 sets no limit.")
    lines: int = parameter(0, "The most lines that a column has in a term, from 2. 0 sets no limit.")
    base_score: float = parameter(0.0, "Scale the points: the score at base_odds. 0 is 600, if they are scaled.")
    base_odds: float = parameter(0.0, "Scale the points: the odds against the class at base_score. 0 is 50.")
    pdo: float = parameter(0.0, "Scale the points: how many of them double those odds. 0 is 20.", high=10_000)

    @property
    def scaling(self) -> dict[str, float]:
        """The three numbers of a lender's scale, if any of them was given."""
        given = {name: getattr(self, name) for name in USUAL_SCALING if getattr(self, name)}
        return USUAL_SCALING | given if given else {}


class Scorecard(Booster[ScorecardParams, Card]):
    """Points for each range of each column, and for a few pairs. Reads as a table; nearly the most accurate."""

    name = "scorecard"
    Params = ScorecardParams
    part_kind = "rules"
    honours_bins = True

    @classmethod
    def candidates(cls, data: Dataset) -> Iterable[Candidate]:
        if len(data.features.classes) > MAX_CLASSES_FOR_AUTO and not data.schema.monotone and not data.schema.bins:
            return []
        return boosting_candidates(data, complexity=15)

    @classmethod
    def small_data_candidates(cls) -> Iterable[Candidate]:
        """It comes last, since it smooths over single examples. Only it can take monotone columns."""
        return [Candidate({}, complexity=60)]

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        return boosting_cost(data, seconds_per_cell=3e-7, seconds_per_answer=1e-6)

    @property
    def is_scaled(self) -> bool:
        """Whether its points are as lenders write them: whole numbers, of which more make its class less likely."""
        return bool(self.params.scaling) and self.outputs.is_binary

    @property
    def temperature(self) -> float | None:
        """A scale promises the odds at each score. The classes score s and −s, so their log odds are the gap over 2."""
        return 2.0 if self.is_scaled else None

    def fit(self, previous: Self | None) -> None:
        if self.params.scaling:
            self._check_scalable()
        if self.params.lines == 1:
            raise UsageError("A term with one line tells no cases apart. The parameter lines takes 2 or more, or 0.")
        super().fit(previous)

    def can_add_lessons(self, data: Dataset) -> bool:
        """The lessons' own terms could take a card past the user's limits, so then it is trained afresh."""
        has_limits = self.params.terms or self.params.lines or self.params.min_support
        return not has_limits and super().can_add_lessons(data)

    def _limits(self, row_count: int) -> CardLimits:
        params = self.params
        rows = params.min_support * row_count if params.min_support < 1 else params.min_support
        usual = min(USUAL_SUPPORT, MAX_SUPPORT_SHARE * row_count)
        return CardLimits(
            pairs=params.pairs,
            min_support=math.ceil(rows or usual),
            terms=params.terms,
            lines=params.lines,
            is_tight=bool(params.lines) or rows > usual,
        )

    def _check_scalable(self) -> None:
        features, scaling = self.features, self.params.scaling
        if len(features.classes) > 2:
            raise UsageError(
                f"Scaled points are for two classes, and there are {len(features.classes):,}. "
                f"Leave out {listing(name for name in scaling if getattr(self.params, name))}."
            )
        if features.texts:
            ways = f"{option('ignore', features.texts[0])} or {option('nominal', features.texts[0])}"
            raise UsageError(f"A text has no lines of points, so this card cannot be scaled. Use {ways}.")
        if scaling["pdo"] < MIN_PDO:
            raise UsageError(f"Points are whole numbers, so pdo must be at least {MIN_PDO}, not {scaling['pdo']:g}.")

    def fit_table(self, training: TrainingSet, prior: Floats) -> tuple[Card, list[Floats]]:
        # More rows allow a higher learning rate and a more careful choice of cuts, which a small table would overfit.
        hyperparameters = TermHyperparameters(
            max_rounds=self.max_rounds(training, MAX_ROUNDS, steps_per_round=self.outputs.count),
            learning_rate=self.params.rate or min(max(training.row_count / 35_000, 0.15), MAX_RATE),
            max_learning_rate=self.params.rate or MAX_RATE,
            cut_attempts=min(1 + training.row_count // 5000, 6),
            l2=1.0,
            nominal_l2=20.0 if training.held_out_count else 2.0,
            min_gain=0.02,
        )
        scale = Scale.of_lenders(**self.params.scaling) if self.is_scaled else HUNDREDTHS
        limits = self._limits(training.row_count)
        return train_card(training, prior, hyperparameters, limits, scale=scale, calibrate=self.is_scaled)

    def fit_lessons(self, training: TrainingSet) -> Card | None:
        scale = Scale(self.trained.factor)
        limits = CardLimits(pairs=0, min_support=1, screens_columns=False)
        card, _ = train_card(training, np.zeros(self.outputs.count), FOR_LESSONS, limits, scale=scale)
        return card if card.terms else None

    def parts(self, kind: str) -> Iterator["RangeRule"]:
        """Yield a rule for the base and for each cell, with its support among the present instances."""
        if kind != "rules":
            return
        for card, binner in self.stages:
            bins = binner.bins(self.data.cases)
            for term in (card.base_term, *card.terms):
                class_counts = np.zeros((*term.support.shape, len(self.features.classes)), np.int64)
                np.add.at(class_counts, (*term.cell_of(bins), self.data.y), 1)
                for cell in term.cells():
                    yield RangeRule(self, card, term, cell, class_counts[cell])

    def size(self) -> int:
        return sum(len(term.cells()) for card, _ in self.stages for term in (card.base_term, *card.terms))

    @derived
    def _alternatives(self) -> Alternatives:
        return Alternatives(self)

    def explain(self, case: Cases, winner: int) -> Explanation:
        reason = replace(super().explain(case, winner), alternatives=self._alternatives.of(case))
        if (points := self.scaled_points(case)) is None:
            return reason
        line = f"These are log odds. The card's own points add up to {points[0]}"
        return replace(reason, lines=[*reason.lines, line], facts=reason.facts | {"points": int(points[0])})

    def scaled_points(self, cases: Cases) -> Ints | None:
        if not self.is_scaled:
            return None
        totals: Ints = np.sum([card.totals(binner.bins(cases))[0] for card, binner in self.stages], axis=0)
        return totals

    def reasons(self, cases: Cases, classes: Ints, count: int) -> list[list[str]]:
        if self.text:
            return super().reasons(cases, classes, count)
        output_of_class, signs = self.outputs.outputs_and_signs(self.features.classes)
        towards = (signs * np.sign(self.trained.factor)).astype(np.int64)
        return top_reasons(self.stages, cases, output_of_class[classes], towards[classes], count)

    def sheet(self) -> Sheet:
        """Return the card in the user's words, the terms that matter most first.

        Its notes end at the score. `answering.card` adds how a version makes an answer of that.
        """
        terms = [
            term_sheet(card, term, self.features, taught=card is self.lessons)
            for card, _ in self.stages
            for term in card.terms
        ]
        if self.outputs.is_binary:
            how_to_add = "Add the base and the points that a case meets: that is its score."
        else:
            how_to_add = "For each class, add the base and the points that a case meets: that is its score."
        notes = [
            f"{counted(len(terms), 'term')}, {counted(self.size(), 'line')} with the base.",
            *self.notes(),
            f"{how_to_add} A value that is not listed gets 0.",
        ]
        if any(isinstance(axis, NumberAxis) and axis.whole for card, _ in self.stages for axis in card.axes):
            notes[-1] += " A fraction between two lines of whole numbers belongs to the lower one."
        base = np.sum([card.prior for card, _ in self.stages], axis=0)
        return Sheet(self.outputs.scored_labels, base=base, terms=terms, notes=notes, is_scaled=self.is_scaled)

    def describe(self, depth: int | None) -> Iterator[str]:
        return sheet_lines(self.sheet(), depth)


class RangeRule(Rule):
    """One range of a column, or of each of two, with its `points`. Its `label` is the class that gains most by them.

    A class's score is the sum of its points in every rule that the case meets. The base is a rule with no condition.
    """

    def __init__(self, owner: Scorecard, card: Card, term: Term, cell: tuple[int, int], class_counts: Ints) -> None:
        """`class_counts` are the training rows of each class in the cell."""
        self._v_owner, self._v_ranges = owner, card.bins_in(term, cell)
        self._v_position = card is owner.lessons, term.axes, cell
        classes, label = owner.features.classes, owner.outputs.favoured_class(term.points[cell] / card.factor)
        class_points = owner.by_class(term.points[cell][:, None] / card.factor)[0]
        self.points = dict(zip(classes, class_points.tolist(), strict=True))
        """What it adds to the score of each class."""
        self.scaled_points = int(term.points[cell][0]) if owner.is_scaled else None
        """Its points as a scaled card prints them."""
        covered = int(class_counts.sum())
        super().__init__(label, (), covered, errors=covered - int(class_counts[classes.index(label)]))

    @property
    def literals(self) -> list[Condition]:
        return [axis.condition(selected).spelled(self.owner.features) for axis, selected in self._v_ranges]

    @property
    def values(self) -> dict[str, list[str]]:
        """For each of its columns, every nominal value of its range. Its text names only the first few."""
        return {axis.column: axis.values_in(selected) for axis, selected in self._v_ranges}

    @property
    def conclusion(self) -> str:
        if self.scaled_points is not None:
            return f"{self.scaled_points:+d} points (support {self.covered:,})"
        labels = list(self.owner_as(Scorecard).outputs.scored_labels)
        if len(labels) > MAX_CLASSES_IN_RULE:
            labels = sorted(labels, key=lambda label: -abs(self.points[label]))[:MAX_CLASSES_IN_RULE]
        points = ", ".join(f"{signed(self.points[label])} for {label}" for label in labels)
        return f"{points} (support {self.covered:,})"

    def divergent(self, case: "Case | Part") -> list[Condition]:
        """Unlike a learned rule's, its conditions never read a missing number as the median."""
        encoded = self.owner.encode(case)
        return [literal for literal in self.literals if not literal.test(encoded)[0]]

    def mentions(self) -> Iterator[tuple[str, str]]:
        return ((column, value) for column, values in self.values.items() for value in values or [""])

    def identity(self) -> object:
        return self._v_position

    def signature(self) -> object:
        return tuple(self.literals), frozenset(self.points.items())

    def as_dict(self) -> dict[str, Any]:
        scaled = {} if self.scaled_points is None else {"scaled_points": self.scaled_points}
        return super().as_dict() | {"points": self.points, "values": self.values} | scaled
