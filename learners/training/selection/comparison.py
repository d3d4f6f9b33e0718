"""The comparative study of Winiwarter and Kambayashi (1997), on any data: every learner on the same splits."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...answering.classifier import Classifier
from ...answering.evaluating import class_indices, evaluation_of
from ...answering.evaluation import Evaluation, Predictions
from ...columns.inference import infer
from ...columns.roles import Roles
from ...columns.schema import Schema
from ...columns.weights import row_weights
from ...encoding.dataset import Dataset, Rows
from ...support.arrays import Flags, Floats, Ints
from ...support.errors import InputError, KBError, UsageError, counted, listing
from ...support.json_values import NOT_IN_JSON, Result, to_json
from ...support.threads import parallel_map
from ...tables.table import Table
from ..recipe import Recipe
from ..registry import LEARNERS
from .budget import too_slow
from .significance import holm, sign_test

log = logging.getLogger("kbstore.progress")
LEVEL = 0.05
WARM_UP_ROWS = 40
Fit = Callable[[Recipe, Schema, Rows, Sequence[str]], Classifier]
"""Trains as a recipe says on aligned rows, in which the kinds of some columns are undecided."""


@dataclass(frozen=True)
class LearnerResult(Result):
    """How one learner did. Size and training time are means over the folds, and times are processor seconds."""

    learner: str
    """As it was asked for, with any parameters."""
    evaluation: Evaluation = field(metadata=NOT_IN_JSON)
    size: float
    size_unit: str
    train_seconds: float
    answer_seconds: float
    """For each row, in a batch."""
    p_value: float = 1.0
    """For its difference from the best learner, corrected for the number of learners."""

    json_properties = ("within_noise",)

    @property
    def accuracy(self) -> float:
        return self.evaluation.accuracy

    @property
    def within_noise(self) -> bool:
        """Whether chance could explain its distance from the best learner."""
        return self.p_value >= LEVEL

    def as_dict(self) -> dict[str, Any]:
        """Return it as `--json` prints it, with the main figures of its evaluation."""
        names = "accuracy", "interval", "top3", "macro_f1", "ece", "auc", "log_loss"
        figures = {name: to_json(getattr(self.evaluation, name)) for name in names}
        return {"learner": self.learner, **figures, **super().as_dict()}


@dataclass(frozen=True)
class Comparison(Result):
    """Several learners, trained and tested on the same rows."""

    source: str
    method: str
    label: str
    columns: dict[str, str]
    rows: int
    """How many rows each learner answered."""
    baseline: float
    """The accuracy of always answering the commonest training class."""
    results: list[LearnerResult]
    """The most accurate first."""
    skipped: dict[str, str]
    """The learners that were left out, each with the reason."""
    warnings: list[str]


class _FoldResult(NamedTuple):
    predicted: Predictions
    trained_on: int
    """How many of the answered rows are copies of training rows."""
    confidences: Floats
    size: int
    size_unit: str
    train_seconds: float
    answer_seconds: float


def compare(
    table: Table, test: Table | None, asked: Mapping[str, Recipe], roles: Roles, folds: int, seed: int, fit: Fit
) -> Comparison:
    """Train and answer as `kb train` and `kb evaluate` would. With none `asked` for, take every suitable learner."""
    inferred = infer(table, roles)
    schema, warnings = inferred.schema, inferred.warnings
    data = Dataset(schema, Rows.of(schema, schema.align(inferred.table, labelled=True)))
    table = data.rows.table
    if test is None:
        test, splits = table, _folds(data, folds, seed)
        method = "the latest rows held out" if schema.time else f"{len(splits)}-fold cross-validation, seed {seed}"
        if rare := sorted(name for name, count in table.columns[schema.label].counts().items() if count == 1):
            warnings.append(f"Only one row has the class {listing(rare)}, so every learner gets it wrong.")
    elif test.rows:
        test = data.features.respell(schema.align(schema.labelled(test), labelled=True), label=schema.label)
        splits = [(np.arange(table.rows), np.arange(test.rows))]
        method = f"tested on {test.source}"
    else:
        raise InputError(f"{test.source} has no rows to test on.")
    classes, truth = class_indices(test, schema.label, data.features.classes)
    skipped = {} if asked else {name: why for name in LEARNERS if (why := too_slow(name, data, test.rows))}
    recipes = asked or {name: Recipe(name) for name in LEARNERS if name not in skipped}

    def attempt(name: str, train_rows: Ints, test_rows: Ints, clock: Callable[[], float]) -> _FoldResult | None:
        assert test is not None
        train = partial(fit, recipes[name], schema, data.rows.take(train_rows), inferred.undecided)
        try:
            return _trial(train, test.take(test_rows), classes, truth[test_rows], clock)
        except KBError as error:
            skipped.setdefault(name, str(error))
            return None

    def run(job: tuple[str, int]) -> _FoldResult | None:
        log.info("Comparing %s, split %d of %d", job[0], job[1] + 1, len(splits))
        # Jobs that share the process each keep to their own thread. A lone job uses all cores.
        return attempt(job[0], *splits[job[1]], time.thread_time if len(jobs) > 1 else time.process_time)

    for name in recipes:  # Loading kernels and dictionaries is no part of a learner's time.
        log.info("Preparing %s", name)
        attempt(name, data.order[:WARM_UP_ROWS], np.arange(min(test.rows, 2)), time.thread_time)
        skipped.pop(name, None)
    jobs = [(name, split) for name in recipes for split in range(len(splits))]
    trials = dict(zip(jobs, parallel_map(run, jobs), strict=True))
    answered = np.concatenate([tested for _, tested in splits])
    in_row_order = np.argsort(answered)
    rows = answered[in_row_order]  # By time, only the latest rows are answered.
    test, truth = test.take(rows), truth[rows]
    scored = []
    for name in recipes:
        if name not in skipped:
            own = [trial for split in range(len(splits)) if (trial := trials[name, split])]
            predicted = Predictions(
                *(np.concatenate(parts)[in_row_order] for parts in zip(*(t.predicted for t in own), strict=True))
            )
            confidences = np.concatenate([trial.confidences for trial in own])[in_row_order]
            evaluation = evaluation_of(
                name, test, schema.label, data.features.classes, predicted, confidences[:, : len(data.features.classes)]
            )
            evaluation = replace(evaluation, trained_on=sum(trial.trained_on for trial in own))
            scored.append((_result(evaluation, own), predicted.right(truth)))
    if not scored:
        raise InputError("No learner could be compared. " + " ".join(f"{n}: {why}" for n, why in skipped.items()))
    return Comparison(
        source=table.source,
        method=method,
        label=schema.label,
        columns=dict(schema.kinds),
        rows=test.rows,
        baseline=float(np.average(truth == data.class_weights.argmax(), weights=row_weights(test))),
        results=_ranked(scored),
        skipped=dict(sorted(skipped.items())),
        warnings=warnings,
    )


def _folds(data: Dataset, count: int, seed: int) -> list[tuple[Ints, Ints]]:
    if count < 2 or not 0 <= seed < 2**64:
        raise UsageError(f"Cross-validation takes 2 or more folds and a seed from 0, not {count} and {seed}.")
    if len(data) < 2:
        raise InputError(f"{data.rows.table.source} has {counted(len(data), 'row')}, too few to cross-validate.")
    return [(fold.train, fold.test) for fold in data.splits(min(count, len(data)), seed)]


def _trial(
    train: Callable[[], Classifier], test: Table, classes: list[str], truth: Ints, clock: Callable[[], float]
) -> _FoldResult:
    start = clock()
    classifier = train()
    classifier.warm_up()
    trained = clock()
    answers = classifier.answer(classifier.encode(test))
    answered = clock()
    index = {label: number for number, label in enumerate(classes)}
    overall = np.array([index[label] for label in answers.classes])
    local = np.full(len(classes), -1)
    local[overall] = np.arange(len(overall))
    predicted = Predictions.of(answers, local[truth])._replace(best=overall[answers.best])
    learner = classifier.learner
    copies = int(learner.data.holds_copy(answers.cases).sum())
    confidences = np.zeros((len(answers), len(classes)))
    confidences[:, overall] = answers.confidences
    return _FoldResult(
        predicted,
        copies,
        confidences,
        learner.size(),
        learner.part_kind or "instances",
        trained - start,
        answered - trained,
    )


def _result(evaluation: Evaluation, trials: Sequence[_FoldResult]) -> LearnerResult:
    sizes = [each.size for each in trials if each.size_unit == trials[0].size_unit]  # `auto` may choose anew each time.
    return LearnerResult(
        evaluation.model,
        evaluation,
        sum(sizes) / len(sizes),
        trials[0].size_unit,
        sum(each.train_seconds for each in trials) / len(trials),
        sum(each.answer_seconds for each in trials) / evaluation.rows,
    )


def _ranked(scored: list[tuple[LearnerResult, Flags]]) -> list[LearnerResult]:
    (best, best_right), *rest = sorted(scored, key=lambda each: -each[0].accuracy)
    p_values = holm([sign_test(best_right, right) for _, right in rest])
    return [best, *(replace(result, p_value=p) for (result, _), p in zip(rest, p_values, strict=True))]
