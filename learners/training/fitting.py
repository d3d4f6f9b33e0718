"""From labelled rows to a classifier: choosing a learner, fitting it, calibrating it and measuring it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..answering.calibration import Calibration, fit_temperature, fit_threshold
from ..answering.classifier import Classifier
from ..answering.column_summary import InputSummary
from ..answering.decisions import uninformed
from ..answering.diagnosis import leakage_warnings, weak_model_warnings
from ..answering.held_out import ENOUGH_ROWS, HeldOut, held_out, scores_of
from ..answering.policy import Policy
from ..columns.schema import Schema
from ..contract import Learner
from ..encoding.cases import Cases, encode_table
from ..encoding.dataset import Dataset, Rows
from ..encoding.folds import FOLDS
from ..instances import InstanceBase
from ..language.analyser import Analyser, Names
from ..support.errors import InputError, UsageError, counted
from ..support.options import option
from ..tables.table import Table
from .policies import ENOUGH_FOR_A_PROMISE, with_policy
from .registry import LEARNERS, learner_named
from .selection.auto import Choice, choose

log = logging.getLogger("kbstore.progress")
CHEAP_SECONDS = 0.25
"""The budget, in the seconds of `Learner.cost`, for held-out predictions that only the accuracy estimate needs."""


@dataclass(frozen=True)
class Method:
    """How to fit a classifier: the recipe's learner and parameters, with its files already read."""

    learner: str = "auto"
    params: Mapping[str, object] = field(default_factory=dict)
    out_of_scope: Table | None = None
    unlabelled: Table | None = None
    interface: str | None = None
    """The text of the interface file."""
    names: Names | None = None
    policy: Policy | None = None
    """The policy to keep. Its rules are counted and its threshold is fitted again."""
    policy_on: Table | None = None
    """The rows at the path `policy.on`, if it has one."""
    model: str = "NAME"
    """The model's name, for the commands that a warning suggests."""


class Fitted(NamedTuple):
    """A new classifier, and what its user should know about it."""

    classifier: Classifier
    warnings: list[str]


def fit(
    schema: Schema,
    rows: Rows,
    method: Method,
    *,
    undecided: Sequence[str] = (),
    earlier: Classifier | None = None,
    next_id: int = 1,
) -> Fitted:
    """Fit a classifier on aligned rows.

    `auto` may read the `undecided` columns as another kind. `earlier` is the version before, whose unchanged
    objects are shared. No later instance gets an id below `next_id`. Raises `InputError` if the policy cannot be
    kept, and `UsageError` if the learner does not suit the options.
    """
    data = Dataset(schema, rows)
    if method.learner == "auto":
        choice = choose(data, undecided, method.params, text_only=method.unlabelled is not None)
    else:
        choice = Choice(learner_named(method.learner), dict(method.params), data)
    if choice.fitted is None or _needs_forms(choice.kind, schema, method) or method.unlabelled is not None:
        learner, held = fit_learner(choice.kind, choice.params, choice.data, method, earlier), None
    else:
        learner, held = choice.fitted, choice.held_out
    if held is None:
        held = _held_out_if_worthwhile(learner, method)
    data = learner.data
    calibration = _fit_calibration(learner, held, method)
    base = InstanceBase(schema.label, next_id).added(data.rows, reuse=earlier.base.pages if earlier else ())
    summary = InputSummary.of(data.schema, data.rows.table)
    classifier = Classifier(base, learner, calibration, choice.selection, input_summary=summary)
    if held is not None:
        classifier = classifier.measured(held, choice.optimism)
    before_policy = classifier.estimate
    classifier, policy_warnings = with_kept_policy(classifier, method, held)
    warnings = list(leakage_warnings(data))
    if held is not None and before_policy is not None:
        warnings += weak_model_warnings(classifier, held, before_policy, method.model)
    if schema.group and not data.splits():
        warnings.append(f"There is no estimate: by {schema.group!r} the rows are one group, so none is held out.")
    return Fitted(classifier, warnings + policy_warnings)


def with_kept_policy(classifier: Classifier, method: Method, held: HeldOut | None) -> Fitted:
    """Return a new classifier with the policy of the version before. Raises `InputError` if it cannot keep that."""
    if method.policy is None:
        return Fitted(classifier, [])
    try:
        classifier, _, warnings = with_policy(classifier, method.policy, method.policy_on, method.names, held)
    except InputError as error:
        raise InputError(
            f"The new model cannot keep the policy. {error} Change the policy first, or unset it."
        ) from None
    return Fitted(classifier, warnings)


def _needs_forms(kind: type[Learner[Any]], schema: Schema, method: Method) -> bool:
    """Return whether texts must be analysed into deep forms, for the learner or for an interface."""
    return bool(schema.named("text")) and (kind.reads_forms or method.interface is not None)


def fit_learner(
    kind: type[Learner[Any]], params: Mapping[str, object], data: Dataset, method: Method, earlier: Classifier | None
) -> Learner[Any]:
    """Fit one learner, on deep forms if it needs them. Raises `UsageError` if it does not suit the options."""
    schema = data.schema
    if unmet := kind.unmet_options(schema):
        able = " or ".join(option("learner", name) for name, each in LEARNERS.items() if not each.unmet_options(schema))
        raise UsageError(f"{kind.name} cannot keep to {option(unmet[0])}. Use {able}, or let auto choose.")
    log.info("Training %s on %s", kind.name, counted(len(data), "row"))
    if _needs_forms(kind, schema, method):
        sample = [text for column in schema.named("text") for text in data.rows.table.columns[column].counts()]
        schema = schema.replace(analyser=Analyser(sample, method.interface))
        data = Dataset(schema, data.rows._replace(table=schema.analyse(data.rows.table, method.names)))
    unlabelled = (
        None if method.unlabelled is None else _encode_examples(method.unlabelled, "unlabelled", data, method.names)
    )
    return kind.fitted(data, params, earlier=earlier.learner if earlier else None, unlabelled=unlabelled)


def _uses_vote_shares(learner: Learner[Any], method: Method) -> bool:
    """Return whether the confidences are the shares of the votes, as they are for a voting learner that was named."""
    return learner.votes and method.learner != "auto"


def _held_out_if_worthwhile(learner: Learner[Any], method: Method) -> HeldOut | None:
    """Return held-out predictions: of all folds if that is cheap, else of a few if cheap or needed, else None."""
    data = learner.data
    cost, fold_rows = type(learner).cost(data), max(len(data) / FOLDS, 1)
    seconds_per_fold = cost.training * (1 - 1 / FOLDS) + cost.answering * fold_rows
    if 0 < FOLDS * seconds_per_fold <= CHEAP_SECONDS and not data.features.texts:
        return held_out(learner, ENOUGH_FOR_A_PROMISE)
    needed = not _uses_vote_shares(learner, method) or method.out_of_scope is not None
    if needed or seconds_per_fold * min(np.ceil(ENOUGH_ROWS / fold_rows), FOLDS) <= CHEAP_SECONDS:
        return held_out(learner)
    return None


def _fit_calibration(learner: Learner[Any], held: HeldOut | None, method: Method) -> Calibration:
    if learner.temperature is not None:
        calibration = Calibration(learner.votes, learner.temperature, rows=len(learner.data))
    elif held is None or _uses_vote_shares(learner, method):
        calibration = Calibration(votes=True)
    else:
        calibration = fit_temperature(held, learner.votes, len(learner.data))
    if held is None or method.out_of_scope is None:
        return calibration
    cases = _encode_examples(method.out_of_scope, "out-of-scope", learner.data, method.names)
    scores = scores_of(learner, cases)
    scores[uninformed(learner, cases, scores)] = np.nan
    return fit_threshold(calibration, held, scores, len(learner.data))


def _encode_examples(table: Table, kind: str, data: Dataset, names: Names | None) -> Cases:
    if not table.rows:
        raise InputError(f"{table.source} has no {kind} examples. Add some, or leave the option out.")
    return encode_table(data.schema, data.features, table, names)
