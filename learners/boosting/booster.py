"""What the two boosting learners share: folds, lessons, scores and their explanation."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from ..conditions import Condition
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
from ..support.stored import Stored, expect
from .axes import Axis, Binner
from .binning import MAX_TOKENS, BinnedTable, bin_for_lessons, bin_table
from .engine import TrainingSet
from .loss import WORDS_FOR_YES, Outputs, probabilities
from .text_score import TextScore

MIN_ROWS_FOR_EARLY_STOPPING, ROUNDS_WITHOUT_EARLY_STOPPING = 50, 60
LARGE_TABLE = 150_000
"""Above so many rows, the limit on the rounds falls in proportion, down to a fifth."""
MANY_OUTPUTS, MIN_ROUNDS = 24, 20
"""So it does above so many outputs that each take a step of their own, down to so many rounds."""
MAX_FOLD_WORK, MIN_FOLDS = 200_000, 2
"""Fewer folds get a model where a round of all would be more work than this: a large table gains little by them."""
STEP_OVERHEAD_IN_ROWS = 700
NARROW_AXES, MAX_WIDTH_FACTOR = 40, 4
"""A wider row counts as more work, up to this factor: trees sample a wide table's axes, and cards screen them."""
MIN_ROWS_FOR_AUTO = 150
"""On fewer rows, other learners do as well, and need no kernel compiled."""
TEXT_COMPLEXITY = 60
"""With text, a model is harder to read than the model of the text that is in it."""
MAX_ROWS_ALWAYS_RETRAINED = 500
"""A table of up to so many rows is trained afresh for each lesson."""
MAX_LESSON_SHARE = 0.1
"""A larger one is trained afresh once the lessons since its training pass this share of its rows."""
IMPORTANCE_ROWS = 200
DIRECTIONS = {"up": 1, "down": -1}


@dataclass(frozen=True)
class BoostingParams:
    rounds: int = parameter(0, "Boost one model for exactly this many rounds. 0 stops early, and averages the folds.")
    positive: str = parameter("", "The class that points and monotone columns speak of. By default yes, or the rarest.")


class OutputEffect(NamedTuple):
    """What one column, or a pair, adds to each output for one case."""

    columns: tuple[str, ...]
    amounts: list[float]
    conditions: Sequence[Condition] = ()
    """The ranges that the case falls in."""


class BoostedModel(Stored):
    """A card or a forest: a sum of small functions of the bins. A case's scores are `base` plus its effects."""

    axes: tuple[Axis, ...]
    outputs: int

    @property
    @abstractmethod
    def base(self) -> Floats:
        """The part of each output that no axis accounts for."""

    @abstractmethod
    def scores(self, bins: Ints) -> Floats:
        """Return float64 outputs by cases."""

    @abstractmethod
    def effects(self, bins: Ints) -> Iterable[OutputEffect]:
        """Return what each column or pair adds for one case."""

    @abstractmethod
    def expression(self, output: int) -> Expression:
        """Return an expression that equals one output."""


P = TypeVar("P", bound=BoostingParams)
M = TypeVar("M", bound=BoostedModel)


class Stage(NamedTuple, Generic[M]):
    """The trained model or the lessons' model, with what bins cases for it."""

    model: M
    binner: Binner


class Booster(Learner[P], Generic[P, M]):
    """A model that is `trained` on a table, plus a small one for the `lessons` taught since.

    The small one is fitted anew for each lesson, on all of them. In that fit, each older row's target is the
    probability that `trained` gives it. So those rows begin with no gradient, and resist change where they are many.
    """

    votes = False
    reads_forms = False
    honours_monotone = True
    honours_weight = True
    text_score: ClassVar[type[TextScore]] = TextScore
    outputs: Outputs
    table: tuple[int, int, int]
    """The last id of the rows that `trained` saw, their number, and a checksum of their content."""
    trained: M
    lessons: M | None
    text: TextScore | None
    _v_out_of_fold: Floats | None

    @abstractmethod
    def fit_table(self, training: TrainingSet, prior: Floats) -> tuple[M, list[Floats]]:
        """Return the mean of the folds' models, with `prior` in it, and each fold's scores for its test rows."""

    @abstractmethod
    def fit_lessons(self, training: TrainingSet) -> M | None:
        """Return a small model to add to `training.initial_scores`, or None if it would add nothing."""

    def max_rounds(self, training: TrainingSet, usual: int, *, steps_per_round: int) -> int:
        """Return the limit on the rounds: the user's, or else the `usual`, which a very large table gets less of."""
        if self.params.rounds:
            return self.params.rounds
        if not training.held_out_count:
            return ROUNDS_WITHOUT_EARLY_STOPPING
        share = min(max(LARGE_TABLE / len(self.data), 0.2), 1) * min(MANY_OUTPUTS / steps_per_round, 1)
        return max(round(usual * share), MIN_ROUNDS)

    def fit(self, previous: Self | None) -> None:
        if previous is not None and previous.can_add_lessons(self.data):
            self.outputs, self.trained, self.table = previous.outputs, previous.trained, previous.table
            self.text = previous.text.with_lessons(previous.data, self.data) if previous.text else None
            self.lessons = self._train_on_lessons()
        else:
            self.outputs = self._outputs(kept=previous.outputs.positive if previous else self.data.schema.positive)
            self.table = _fingerprint(self.data, last_id=int(self.data.rows.ids.max()))
            self.trained, self.text, self._v_out_of_fold = self._train_on_table()
            self.lessons = None

    def validate(self) -> None:
        self.outputs.validate()
        expect(sorted(self.outputs.labels) == sorted(self.features.classes), "an output for each class")
        expect(len(self.table) == 3 and all(type(each) is int for each in self.table), "the table's fingerprint")
        for model in self._models:
            expect(isinstance(model, BoostedModel) and model.outputs == self.outputs.count, "a model of those outputs")
            model.validate()
            for axis in model.axes:
                axis.validate()
            Binner(model.axes, self.features)  # It raises if an axis names no column.
        if self.text:
            self.text.validate()
            expect(self.text.vocabulary.texts == self.features.texts, "a score for the text columns")
            self.text.validate_model(self.data)

    @derived
    def stages(self) -> list[Stage[M]]:
        return [Stage(model, Binner(model.axes, self.features)) for model in self._models]

    def scores(self, cases: Cases) -> Floats:
        (model, binner), *later_stages = self.stages
        totals = model.scores(binner.bins(cases))
        for model, binner in later_stages:
            totals += model.scores(binner.bins(cases))
        if self.text:
            # A text that says nothing adds 0. If the case has no other input either, it keeps NaN, and so abstains.
            amounts = self.text.amounts(self.data, cases)
            totals += np.where(np.isnan(amounts) & ~cases.blank(), 0, amounts)
        return self.by_class(totals)

    def unknown_texts(self, cases: Cases) -> Flags:
        if self.text is None:
            return super().unknown_texts(cases)
        return self.text.attached(self.data).unknown_texts(self.text.texts_only(cases))

    def out_of_fold(self) -> Floats | None:
        if "_v_out_of_fold" not in self.__dict__:
            _, _, self._v_out_of_fold = self._train_on_table()
        return self._v_out_of_fold

    @classmethod
    def scores_of_fold(cls, data: Dataset, given: Mapping[str, object], fold: Fold) -> Floats | None:
        """Train one model, where `fit` trains one for each fold."""
        learner = cls(given).attach(lambda: data)
        if learner.params.rounds or len(data) < MIN_ROWS_FOR_EARLY_STOPPING:
            return None  # Then `fit` trains one model too.
        learner.outputs = learner._outputs(kept=data.schema.positive)
        _, _, scores = learner._train_on_table(fold)
        return None if scores is None else scores[fold.test]

    def scores_without(self, rows: Ints) -> Floats | None:
        others = np.delete(np.arange(len(self.data)), rows)
        return self.scores_of_fold(self.data, self.settings, Fold(train=others, test=rows))

    def by_class(self, outputs: Floats) -> Floats:
        """Turn outputs by cases into cases by `features.classes`."""
        output_of_class, signs = self._outputs_and_signs
        return outputs.T.take(output_of_class, axis=1) * signs

    def effects(self, case: Cases) -> Iterator[OutputEffect]:
        """Yield what each term or column adds to each output for one case."""
        for model, binner in self.stages:
            yield from model.effects(binner.bins(case))
        if self.text:
            amounts = np.nan_to_num(self.text.amounts(self.data, case))
            yield OutputEffect(tuple(self.features.texts), amounts[:, 0].tolist())

    def explain(self, case: Cases, winner: int) -> Explanation:
        effects = list(self.effects(case))
        base = np.sum([model.base for model in self._models], axis=0)
        totals = base + [sum(effect.amounts[output] for effect in effects) for output in range(len(base))]
        scores = self.by_class(totals[:, None])[0].tolist()
        output_of_class, signs = self._outputs_and_signs
        output, sign = int(output_of_class[winner]), float(signs[winner])
        on_winner = [ColumnEffect(each.columns, sign * each.amounts[output], each.conditions) for each in effects]
        return additive_explanation(
            _summary(self.features.classes, winner, scores),
            base=sign * float(base[output]),
            contributions=column_contributions(case, on_winner),
            score=scores[winner],
        )

    def column_importances(self) -> Mapping[str, float]:
        """Return the mean size of each column's effects, on a sample of the rows. A pair's columns share its effect.

        The sample has no lesson in it, so that it stays the same until the next training.
        """
        importances: dict[str, float] = {}
        last_trained_id, row_count, _ = self.table
        trained_rows = self.data.order[self.data.rows.ids[self.data.order] <= last_trained_id]
        rows = trained_rows[:: math.ceil(row_count / IMPORTANCE_ROWS)]
        for row in rows:
            for effect in self.effects(self.data.cases.take(np.array([row]))):
                size = sum(map(abs, effect.amounts)) / len(effect.columns) / len(rows)
                for column in map(self.features.source, effect.columns):
                    importances[column] = importances.get(column, 0) + size
        return importances

    def score_expressions(self) -> Sequence[Expression]:
        if self.text:
            raise InexpressibleError(f"This {self.name} model reads text, which SQL cannot score.")
        outputs = [
            Shared(Sum([model.expression(output) for model in self._models])) for output in range(self.outputs.count)
        ]
        return [
            outputs[output] if sign > 0 else Product([-1.0, outputs[output]])
            for output, sign in zip(*self._outputs_and_signs, strict=True)
        ]

    def advice(self) -> Iterator[str]:
        positive = self.outputs.positive
        if self.data.schema.monotone and not self.params.positive and positive.lower() not in WORDS_FOR_YES:
            another = option("params", "positive=LABEL", flag="param")
            yield f"Monotone refers to the class {positive!r}. To name another, use {another}."

    def notes(self) -> Iterator[str]:
        """Yield what `describe` says of the text and of the monotone columns."""
        if self.text:
            yield f"The score of {listing(self.features.texts)} by svm-pro is added, times {self.text.weight:.3g}."
        for column, direction in sorted(self.data.schema.monotone.items()):
            never = "falls" if direction == "up" else "rises"
            promise = f"As {column} rises, the chance of {self.outputs.positive} never {never}"
            yield f"{promise}, except where a rule of the policy or a taught example decides."

    @property
    def _models(self) -> list[M]:
        return [self.trained] if self.lessons is None else [self.trained, self.lessons]

    @derived
    def _outputs_and_signs(self) -> tuple[Ints, Floats]:
        return self.outputs.outputs_and_signs(self.features.classes)

    def can_add_lessons(self, data: Dataset) -> bool:
        """Return whether `data` is the table that `trained` saw, unchanged, and a few more rows of the same classes."""
        last_id, row_count, _ = self.table
        return (
            MAX_ROWS_ALWAYS_RETRAINED < row_count <= len(data) <= row_count * (1 + MAX_LESSON_SHARE)
            and sorted(data.features.classes) == sorted(self.outputs.labels)
            and _fingerprint(data, last_id) == self.table
        )

    def _outputs(self, *, kept: str) -> Outputs:
        """Unless the parameters name a positive class, it stays the `kept` one, where that matters."""
        # Among more classes, each has points of its own, so only a monotone constraint needs the same one.
        is_needed = len(self.features.classes) == 2 or self.data.schema.monotone
        positive = self.params.positive or (kept if is_needed and kept in self.features.classes else "")
        return Outputs.of(self.features, positive)

    def _train_on_table(self, only_fold: Fold | None = None) -> tuple[M, TextScore | None, Floats | None]:
        """Train a model for each fold, or for `only_fold`. Return their mean, the text's score and `out_of_fold`."""
        data, row_count = self.data, len(self.data)
        splits = data.splits(every_period=True) if row_count >= MIN_ROWS_FOR_EARLY_STOPPING else []
        text, prior = None, self.outputs.prior(data)
        text_amounts: Floats = np.zeros((1, row_count))
        if self.features.texts:
            # Provisional rows are trained on, so they need a held-out score of their text too.
            text_splits = data.splits(every_period=True, provisional=True) if splits else []
            text, prior, text_amounts = self.text_score.fitted(data, self.outputs, text_splits, prior)
        if splits and only_fold:
            splits = [only_fold]
        splits = [] if self.params.rounds else splits[: _max_folds(data)]
        training = self._training_set(
            bin_table(data),
            targets=self.outputs.targets(data),
            initial_scores=(prior[:, None] + text_amounts).astype(np.float32),
            folds=[Fold(np.sort(data.rank[split.train]), data.rank[split.test]) for split in splits],
        )
        model, test_scores = self.fit_table(training, prior)
        if not splits:
            return model, text, None
        out_of_fold = np.full((row_count, len(self.features.classes)), np.nan, np.float32)
        for split, scores in zip(splits, test_scores, strict=True):
            out_of_fold[split.test] = self.by_class(scores)
        return model, text, out_of_fold

    def _train_on_lessons(self) -> M | None:
        data, (last_trained_id, _, _) = self.data, self.table
        is_taught = data.rows.ids > last_trained_id
        if not is_taught.any():
            return None
        scores = self.trained.scores(Binner(self.trained.axes, self.features).bins(data.cases))
        if self.text:
            scores += np.nan_to_num(self.text.amounts(data, data.cases))
        scores = scores.astype(np.float32).take(data.order, axis=1)
        training = self._training_set(
            bin_for_lessons(data, self.trained.axes, taught_rows=np.flatnonzero(is_taught)),
            targets=np.where(is_taught[data.order], self.outputs.targets(data), probabilities(scores)),
            initial_scores=scores,
            folds=[],
        )
        return self.fit_lessons(training)

    def _training_set(
        self, table: BinnedTable, *, targets: Floats, initial_scores: Floats, folds: list[Fold]
    ) -> TrainingSet:
        """With no `folds`, one model is trained on all rows."""
        monotone = self.data.schema.monotone
        directions = [DIRECTIONS[monotone[axis.column]] if axis.column in monotone else 0 for axis in table.axes]
        return TrainingSet(
            axes=table.axes,
            bins=table.bins,
            targets=targets,
            weights=self.data.weights[self.data.order].astype(np.float32),
            initial_scores=initial_scores,
            directions=np.outer(self.outputs.signs_for_positive, np.array(directions, np.int64)),
            folds=folds or [Fold(train=np.arange(len(self.data)), test=np.arange(0))],
            date_parts=self.features.parts,
            fixed_columns=self.data.schema.bins,
        )


def boosting_cost(data: Dataset, *, seconds_per_cell: float, seconds_per_answer: float, shared: bool = False) -> Cost:
    """Estimate the cost from the nominal seconds that one output takes to train on one cell, and to answer one case.

    With `shared`, all outputs together take that long.
    """
    output_count, fold_count = 1 if shared else _output_count(data), min(_max_folds(data), FOLDS)
    text = SvmPro.cost(data) if data.features.texts else Cost()
    return Cost(
        training=seconds_per_cell * len(data) * _axis_count(data) * output_count * fold_count + 3 * text.training,
        answering=seconds_per_answer * output_count + text.answering,
    )


def boosting_candidates(data: Dataset, complexity: int) -> list[Candidate]:
    """Return a learner's one candidate for `auto`, or none on a small table with no monotone column or fixed cuts."""
    if len(data) < MIN_ROWS_FOR_AUTO and not data.schema.monotone and not data.schema.bins:
        return []
    return [Candidate({}, complexity + (TEXT_COMPLEXITY if data.features.texts else 0))]


def round_work(data: Dataset) -> float:
    """Return the work of one step for each output in one fold, counted in rows of a narrow table."""
    width_factor = min(max(_axis_count(data) / NARROW_AXES, 1), MAX_WIDTH_FACTOR)
    return _output_count(data) * (len(data) + STEP_OVERHEAD_IN_ROWS) * width_factor


def _max_folds(data: Dataset) -> int:
    return max(int(MAX_FOLD_WORK / round_work(data)), MIN_FOLDS)


def _output_count(data: Dataset) -> int:
    return 1 if len(data.features.classes) == 2 else len(data.features.classes)


def _axis_count(data: Dataset) -> int:
    features = data.features
    return len(features.nominal) + len(features.numeric) + min(features.token_count, MAX_TOKENS)


def _fingerprint(data: Dataset, last_id: int) -> tuple[int, int, int]:
    identities = data.rows.identities(data.schema.label)[data.rows.ids <= last_id]
    return last_id, len(identities), int(identities.sum())


def _summary(classes: list[str], winner: int, scores: list[float]) -> str:
    summary = f"{classes[winner]} scores {signed(scores[winner])}"
    if len(classes) > 1:
        rival = max((each for each in range(len(classes)) if each != winner), key=lambda each: scores[each])
        summary += f", against {signed(scores[rival])} for {classes[rival]}"
    return f"{summary}."
