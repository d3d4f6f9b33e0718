"""From rows with several labels to a classifier: choosing a learner, and calibrating each label."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..answering.classifier import Classifier
from ..answering.column_summary import InputSummary
from ..answering.held_out import HeldOut, held_out
from ..answering.selection import CandidateResult, Selection
from ..columns.schema import Schema
from ..contract import Learner
from ..encoding.dataset import Dataset, Rows
from ..instances import InstanceBase
from ..multilabel.calibration import MIN_POSITIVES, LabelCalibration
from ..multilabel.classifier import ENOUGH_ROWS, MultiLabelClassifier, calibrate, true_labels
from ..multilabel.heads import HEADS
from ..prototypes.svm.svm_pro import SvmPro
from ..support.errors import InputError, UsageError, listing
from ..support.options import option
from .fitting import Fitted, Method, fit_learner, with_kept_policy
from .registry import learner_named
from .selection.budget import too_costly

TABLE_LEARNERS = ("scorecard", "svm-pro", "boosted-trees")
"""What `auto` compares on a table, the most readable first."""
TIE = 1.02
"""A log loss within this factor of the lowest ties with it."""
TEXT_COSTS = (1.0, 0.3, 0.1, 0.03)
NOISY_ACCURACY = 0.8
"""Lower costs are tried on text only if the likeliest label of fewer held-out rows than this is right."""


class _Trial(NamedTuple):
    """A fitted learner, and how it did on held-out rows."""

    learner: Learner[Any]
    params: Mapping[str, object]
    held: HeldOut
    calibration: LabelCalibration
    accuracy: float
    """How often the likeliest label is right."""
    log_loss: float
    """The mean over rows of the sum over labels."""


def fit_label_sets(
    schema: Schema, rows: Rows, method: Method, *, undecided: Sequence[str], earlier: Classifier | None, next_id: int
) -> Fitted:
    """As `fit`, for rows with several labels. The `undecided` columns keep the kind that they were given.

    Raises `UsageError` for an option or a learner that does not suit several labels.
    """
    _check_options(schema, method)
    data = Dataset(schema, rows)
    if not data.features.classes:
        raise InputError("No row has a label, so there is nothing to learn.")
    selection = None
    if method.learner != "auto":
        trial = _tried(_learner_for_label_sets(method.learner), method.params, data, method, earlier)
    else:
        trial, selection = _choose(data, method, earlier)
    learner = trial.learner
    base = InstanceBase(schema.label, next_id).added(learner.data.rows, reuse=earlier.base.pages if earlier else ())
    summary = InputSummary.of(learner.data.schema, learner.data.rows.table)
    classifier = MultiLabelClassifier(base, learner, trial.calibration, selection, input_summary=summary)
    return with_kept_policy(classifier.measured(trial.held), method, trial.held)


def _check_options(schema: Schema, method: Method) -> None:
    advice = {
        "out_of_scope": (method.out_of_scope, "Add those examples to the data as rows with no label."),
        "unlabelled": (method.unlabelled, ""),
        "interface": (method.interface, ""),
        "monotone": (schema.monotone or None, ""),
        "weight": (schema.weight, ""),
    }
    for name, (given, instead) in advice.items():
        if given is not None:
            drop = f"Leave it out, or drop it with {option('unset', name.replace('_', '-'))}."
            raise UsageError(f"{option(name)} does not work with several labels a row. {drop} {instead}".strip())


def _learner_for_label_sets(name: str) -> type[Learner[Any]]:
    kind = learner_named(name)
    if kind.scores_each_label:
        return kind
    if kind.name not in HEADS:
        raise UsageError(f"{kind.name} cannot learn several labels a row. These can: svm-pro, {', '.join(HEADS)}.")
    return HEADS[kind.name]


def _tried(
    kind: type[Learner[Any]], params: Mapping[str, object], data: Dataset, method: Method, earlier: Classifier | None
) -> _Trial:
    return _measured(fit_learner(kind, params, data, method, earlier), params)


def _measured(learner: Learner[Any], params: Mapping[str, object]) -> _Trial:
    held = held_out(learner, ENOUGH_ROWS)
    calibration = calibrate(learner, held)
    answered = held.take(held.answered)
    truth = true_labels(learner, answered)
    if not truth.any():
        return _Trial(learner, params, held, calibration, 0.0, 0.0)
    probabilities = calibration.table(learner.features.classes).probabilities(answered.scores)
    first_is_right = truth[np.arange(len(truth)), probabilities.argmax(axis=1)][truth.any(axis=1)]
    loss = -np.log(np.where(truth, probabilities, 1 - probabilities)).sum(axis=1).mean()
    return _Trial(learner, params, held, calibration, float(first_is_right.mean()), float(loss))


def _choose(data: Dataset, method: Method, earlier: Classifier | None) -> tuple[_Trial, Selection]:
    skipped: dict[str, str] = {}
    if data.features.texts and not data.schema.bins:
        trials = list(_text_trials(data, method, earlier))
        chosen = min(trials, key=lambda each: each.log_loss)
        reason = "the default for text, with the cost that had the lowest log loss on held-out rows"
    else:
        if method.params:
            advice = f"To set {listing(method.params)}, add {option('learner')}."
            raise UsageError(f"On a table, auto chooses the parameters itself. {advice}")
        kinds = [kind for kind in map(_learner_for_label_sets, TABLE_LEARNERS) if not kind.unmet_options(data.schema)]
        skipped = {kind.name: why for kind in kinds if (why := too_costly(kind, data))}
        if len(skipped) == len(kinds):
            del skipped[min(kinds, key=lambda kind: kind.cost(data).training).name]
        trials = [_tried(kind, {}, data, method, earlier) for kind in kinds if kind.name not in skipped]
        lowest = min(each.log_loss for each in trials)
        chosen = next(each for each in trials if each.log_loss <= TIE * lowest)
        reason = "the most readable of those that tie for the lowest log loss on held-out rows"
    if len(trials) == 1:
        return chosen, Selection("the default for several labels a row", len(data), skipped=skipped)
    leaderboard = [
        CandidateResult(
            learner=each.learner.name,
            params=dict(each.params),
            ordered=False,
            accuracy=each.accuracy,
            rows=len(each.held),
            trained_on=len(data),
            round=1,
            chosen=each is chosen,
            log_loss=each.log_loss,
        )
        for each in sorted(trials, key=lambda each: each.log_loss)
    ]
    return chosen, Selection(reason, len(data), leaderboard, skipped=skipped)


def _text_trials(data: Dataset, method: Method, earlier: Classifier | None) -> Iterator[_Trial]:
    """Try `svm-pro`. Noisy labels need a lower cost, so on those it is lowered for as long as that helps."""
    trial = _tried(SvmPro, method.params, data, method, earlier)
    yield trial
    can_judge = true_labels(trial.learner, trial.held).sum() >= MIN_POSITIVES
    if "cost" in method.params or trial.accuracy >= NOISY_ACCURACY or not can_judge:
        return
    for cost in TEXT_COSTS[1:]:
        params, before = {**method.params, "cost": cost}, trial
        assert isinstance(before.learner, SvmPro)
        trial = _measured(before.learner.with_cost(cost), params)
        yield trial
        if trial.log_loss >= before.log_loss:
            return
