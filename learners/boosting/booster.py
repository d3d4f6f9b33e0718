"""What the two boosting learners share: folds, lessons, scores and their parts."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from ..contract import Candidate, Cost, Explanation, Learner
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.folds import FOLDS, Fold
from ..explaining.additive import ColumnEffect, additive_explanation, column_contributions, signed
from ..expression import Expression, InexpressibleError, Product, Shared, Sum
from ..parameters import parameter
from ..prototypes.svm.svm_pro import SvmPro
from ..support.arrays import Flags, Floats, Ints
from ..support.derived import derived
from ..support.errors import listing
from ..support.options import option
from ..support.stored import expect
from .additive import Additive, Contribution
from .axes import Axis, Binner, NumberAxis
from .binning import MOST_TOKENS, binned
from .engine import Objective, probabilities
from .outputs import AFFIRMATIVE, Outputs
from .text_score import TextScore

FEWEST_TO_HOLD_OUT, ROUNDS_WITHOUT_FOLDS = 50, 60
LARGE_TABLE = 150_000
FEWEST_FOR_AUTO = 150
"""On fewer rows, other learners do as well, and need no kernel compiled."""
BESIDE_TEXT = 60
MOST_FOLDED_SCORES, FEWEST_FOLDS = 200_000, 2
"""Fewer folds get a model where rows times outputs times folds would pass this: a large table gains little by them."""
ALWAYS_RETRAINED = 500
"""A table of up to so many rows is trained afresh for each lesson."""
MOST_LESSONS = 0.1
"""A larger one is, once the lessons since its training pass this share of its rows."""
IMPORTANCE_ROWS = 200
DIRECTIONS = {"up": 1, "down": -1}


@dataclass(frozen=True)
class BoostingParams:
    rounds: int = parameter(0, "Boost one model for exactly this many rounds. 0 stops early, and averages the folds.")
    positive: str = parameter("", "The class that points and monotone columns speak of. By default yes, or the rarest.")


P = TypeVar("P", bound=BoostingParams)
M = TypeVar("M", bound=Additive)


class Stage(NamedTuple, Generic[M]):
    """A model, with the means to bin cases for it."""

    model: M
    binner: Binner


class Booster(Learner[P], Generic[P, M]):
    """A model that is `trained` on a table, plus a small one for the `lessons` taught since.

    The small one is fitted anew for each lesson, on all of them. In that fit, each older row's target is the
    probability that `trained` gives it. So those rows pull nowhere, and hold the scores in place where they are many.
    """

    votes = False
    reads_forms = False
    honours_monotone = True
    outputs: Outputs
    table: tuple[int, int, int]
    """The last id of the rows that `trained` saw, their number, and a checksum of their content."""
    trained: M
    lessons: M | None
    text: TextScore | None
    _v_out_of_fold: Floats | None

    @abstractmethod
    def fit_table(self, objective: Objective, prior: Floats) -> tuple[M, list[Floats]]:
        """Return the mean of the folds' models, with `prior` in it, and each fold's scores for its test rows."""

    @abstractmethod
    def fit_lessons(self, objective: Objective) -> M | None:
        """Return a small model to add to `objective.start`, or None if it would add nothing."""

    def most_rounds(self, objective: Objective, usual: int) -> int:
        """Return the limit on the rounds: the user's, or else the `usual`, which a very large table gets less of."""
        if self.params.rounds or not objective.held_out:
            return self.params.rounds or ROUNDS_WITHOUT_FOLDS
        return round(usual * min(max(LARGE_TABLE / len(self.data), 0.2), 1))

    def fit(self, previous: Self | None) -> None:
        if previous is not None and previous._can_continue_on(self.data):
            self.outputs, self.trained, self.table = previous.outputs, previous.trained, previous.table
            self.text = previous.text and previous.text.taught(previous.data, self.data)
            self.lessons = self._fitted_lessons()
        else:
            self.outputs = Outputs.of(self.features, self.params.positive)
            self.table = _fingerprint(self.data, int(self.data.rows.ids.max()))
            self.trained, self.text, self._v_out_of_fold = self._fitted_table()
            self.lessons = None

    def validate(self) -> None:
        self.outputs.validate()
        expect(sorted(self.outputs.labels) == sorted(self.features.classes), "an output for each class")
        expect(len(self.table) == 3 and all(type(each) is int for each in self.table), "the table's fingerprint")
        for model in self._models:
            expect(isinstance(model, Additive) and model.outputs == self.outputs.count, "a model of those outputs")
            model.validate()
            for axis in model.axes:
                axis.validate()
            Binner(model.axes, self.features)
        if self.text:
            self.text.validate()
            expect(self.text.vocabulary.texts == self.features.texts, "a score for the text columns")
            self.text.attached(self.data).validate()

    @derived
    def stages(self) -> list[Stage[M]]:
        return [Stage(model, Binner(model.axes, self.features)) for model in self._models]

    def scores(self, cases: Cases) -> Floats:
        (model, binner), *later = self.stages
        totals = model.scores(binner(cases))
        for model, binner in later:
            totals += model.scores(binner(cases))
        if self.text:
            amounts = self.text.amounts(self.data, cases)
            totals += np.where(np.isnan(amounts) & ~cases.blank(), 0, amounts)  # With nothing to go by, it abstains.
        return self.by_class(totals)

    def unknown_texts(self, cases: Cases) -> Flags:
        if self.text is None:
            return super().unknown_texts(cases)
        return self.text.attached(self.data).unknown_texts(self.text.narrowed(cases))

    def out_of_fold(self) -> Floats | None:
        if "_v_out_of_fold" not in self.__dict__:
            self._v_out_of_fold = self._fitted_table()[2]
        return self._v_out_of_fold

    def by_class(self, outputs: Floats) -> Floats:
        """Turn outputs by cases into cases by `features.classes`."""
        places, signs = self._of_class
        return outputs.T.take(places, axis=1) * signs

    def contributions(self, case: Cases) -> Iterator[Contribution]:
        """Yield what each term or column adds to each output for one case."""
        for model, binner in self.stages:
            yield from model.contributions(binner(case))
        if self.text:
            amounts = np.nan_to_num(self.text.amounts(self.data, case))
            yield Contribution(tuple(self.features.texts), amounts[:, 0].tolist())

    def explain(self, case: Cases, winner: int) -> Explanation:
        contributions = list(self.contributions(case))
        base = sum((model.base for model in self._models), np.zeros(1))
        totals = base + [sum(each.amounts[n] for each in contributions) for n in range(len(base))]
        output, sign = (each[winner].item() for each in self._of_class)
        effects = [ColumnEffect(each.columns, sign * each.amounts[output], each.tests) for each in contributions]
        scores = self.by_class(totals[:, None])[0].tolist()
        return additive_explanation(
            _summary(self.features.classes, winner, scores),
            base=sign * float(base[output]),
            contributions=column_contributions(case, effects),
            score=scores[winner],
        )

    def column_importances(self) -> Mapping[str, float]:
        """Return the mean size of each column's contributions. A pair's is shared between its columns."""
        importances: dict[str, float] = {}
        rows = self.data.order[:: -(-len(self.data) // IMPORTANCE_ROWS)]
        for case in map(self.data.cases.take, rows[:, None]):
            for columns, amounts, _ in self.contributions(case):
                for column in map(self.features.source, columns):
                    size = sum(map(abs, amounts)) / len(columns) / len(rows)
                    importances[column] = importances.get(column, 0) + size
        return importances

    def score_expressions(self) -> Sequence[Expression]:
        if self.text:
            raise InexpressibleError(f"This {self.name} model reads text, which SQL cannot score.")
        outputs = [
            Shared(Sum([model.expression(output, self.features) for model in self._models]))
            for output in range(self.outputs.count)
        ]
        return [
            outputs[place] if sign > 0 else Product([-1.0, outputs[place]])
            for place, sign in zip(*self._of_class, strict=True)
        ]

    def advice(self) -> Iterator[str]:
        if self.data.schema.monotone and not self.params.positive and self.outputs.positive.lower() not in AFFIRMATIVE:
            another = f"{option('learner', self.name)} with the parameter positive"
            yield f"Monotone refers to the rarest class, {self.outputs.positive!r}. For another, use {another}."

    def notes(self) -> Iterator[str]:
        """Yield what `describe` says of the text and of the monotone columns."""
        if self.text:
            yield f"The score of {listing(self.features.texts)} by svm-pro is added, times {self.text.weight:.3g}."
        for column, direction in sorted(self.data.schema.monotone.items()):
            never = "falls" if direction == "up" else "rises"
            yield f"As {column} rises, the chance of {self.outputs.positive} never {never}."

    @property
    def _models(self) -> list[M]:
        return [self.trained] if self.lessons is None else [self.trained, self.lessons]

    @derived
    def _of_class(self) -> tuple[Ints, Floats]:
        return self.outputs.of_classes(self.features.classes)

    def _can_continue_on(self, data: Dataset) -> bool:
        """Return whether `data` is the table that `trained` saw, unchanged, and a few more rows of the same classes."""
        last_id, rows, _ = self.table
        return (
            ALWAYS_RETRAINED < rows <= len(data) <= rows * (1 + MOST_LESSONS)
            and sorted(data.features.classes) == sorted(self.outputs.labels)
            and _fingerprint(data, last_id) == self.table
        )

    def _fitted_table(self) -> tuple[M, TextScore | None, Floats | None]:
        """Train on all rows. The last result is `out_of_fold`."""
        data, count = self.data, len(self.data)
        splits = data.splits(every_period=True) if count >= FEWEST_TO_HOLD_OUT else []
        text, prior = None, self.outputs.prior(self.features)
        offsets: Floats = np.zeros((1, count))
        if self.features.texts:
            text, prior, offsets = TextScore.fitted(data, self.outputs, splits, prior)
        splits = [] if self.params.rounds else splits[: fold_count(count, self.outputs.count)]
        folds = [Fold(np.sort(data.rank[split.train]), data.rank[split.test]) for split in splits]
        start = (prior[:, None] + offsets).astype(np.float32)
        model, held_out = self.fit_table(self._problem(*binned(data), self.outputs.targets(data), start, folds), prior)
        if not splits:
            return model, text, None
        out_of_fold = np.full((count, len(self.features.classes)), np.nan, np.float32)
        for split, scores in zip(splits, held_out, strict=True):
            out_of_fold[split.test] = self.by_class(scores)
        return model, text, out_of_fold

    def _fitted_lessons(self) -> M | None:
        data, trained = self.data, self.trained
        taught = data.rows.ids > self.table[0]
        if not taught.any():
            return None
        scores = trained.scores(Binner(trained.axes, self.features)(data.cases))
        if self.text:
            scores += np.nan_to_num(self.text.amounts(data, data.cases))
        start = scores.astype(np.float32).take(data.order, axis=1)
        targets = np.where(taught[data.order], self.outputs.targets(data), probabilities(start))
        numbers = tuple(axis for axis in trained.axes if isinstance(axis, NumberAxis))
        own = binned(data, numbers=numbers, values_of=np.flatnonzero(taught))
        return self.fit_lessons(self._problem(*own, targets, start, []))

    def _problem(
        self, axes: tuple[Axis, ...], bins: Ints, targets: Floats, start: Floats, folds: list[Fold]
    ) -> Objective:
        monotone = self.data.schema.monotone
        rising = [DIRECTIONS[monotone[axis.column]] if axis.column in monotone else 0 for axis in axes]
        directions = np.outer(self.outputs.favour, np.array(rising, np.int64))
        folds = folds or [Fold(np.arange(len(self.data)), np.arange(0))]
        return Objective(axes, bins, targets, start, directions, folds, self.features.parts)


def boosting_cost(data: Dataset, *, a_cell: float, an_output: float) -> Cost:
    """Return the cost from the nominal seconds to train one output on one cell, and to answer with one output."""
    classes = len(data.features.classes)
    outputs = 1 if classes == 2 else classes
    folds = min(fold_count(len(data), outputs), FOLDS)
    width = len(data.features.nominal) + len(data.features.numeric) + min(data.features.token_count, MOST_TOKENS)
    text = SvmPro.cost(data) if data.features.texts else Cost()
    return Cost(a_cell * len(data) * width * outputs * folds + 3 * text.training, an_output * outputs + text.answering)


def candidates_of(data: Dataset, complexity: int) -> list[Candidate]:
    """Return a learner's one candidate. With text, it is harder to read than the model of the text that is in it."""
    if len(data) < FEWEST_FOR_AUTO and not data.schema.monotone:
        return []
    return [Candidate({}, complexity + (BESIDE_TEXT if data.features.texts else 0))]


def fold_count(rows: int, outputs: int) -> int:
    """Return for how many folds, at most, a model is trained."""
    return max(MOST_FOLDED_SCORES // (rows * outputs), FEWEST_FOLDS)


def _fingerprint(data: Dataset, last_id: int) -> tuple[int, int, int]:
    identities = data.rows.identities(data.schema.label)[data.rows.ids <= last_id]
    return last_id, len(identities), int(identities.sum())


def _summary(classes: list[str], winner: int, scores: list[float]) -> str:
    summary = f"{classes[winner]} scores {signed(scores[winner])}"
    if len(classes) > 1:
        rival = max((each for each in range(len(classes)) if each != winner), key=scores.__getitem__)
        summary += f", against {signed(scores[rival])} for {classes[rival]}"
    return f"{summary}."
