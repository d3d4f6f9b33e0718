"""Fitting a policy to a classifier: checking its costs and rules, and setting its threshold."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..answering.classifier import Classifier
from ..answering.decisions import Decisions
from ..answering.evaluating import labelled_rows
from ..answering.held_out import HeldOut, held_out
from ..answering.policy import Policy, RuleReport, counted_rules
from ..answering.promise import TooFewRows, threshold_for_precision
from ..columns.weights import row_weights
from ..language.analyser import Names
from ..support.arrays import Floats
from ..support.errors import InputError, KBError, counted, guess, listing
from ..support.options import option
from ..tables.column import Cells
from ..tables.table import Table
from .trained import Trained

ENOUGH_FOR_A_PROMISE = 20_000
"""More held-out rows than this hardly tighten the bound."""


class FittedPolicy(NamedTuple):
    """A classifier with its new policy, and what the user should know about that."""

    classifier: Classifier
    rules: list[RuleReport]
    warnings: list[str]


class _Trial(NamedTuple):
    """The decisions for the labelled rows of `source`, and the labels of those rows."""

    source: str
    decisions: Decisions
    truth: Cells
    weights: Floats
    design_effect: float = 1.0
    lessons: int = 0


def with_policy(
    classifier: Classifier, asked: Policy, traffic: Table | None, names: Names | None, held: HeldOut | None = None
) -> FittedPolicy:
    """Return the classifier with the policy `asked`: its rules are counted, and its threshold and estimate are new.

    The threshold comes from `traffic`, labelled rows as they were read, in which `names` finds an interface's names.
    Without those it comes from held-out predictions. `held` spares making those again for the estimate.
    Raises `InputError` if a rule does not suit the model's columns, or the precision cannot be promised.
    """
    if asked.is_empty:
        return FittedPolicy(classifier.replace(policy=None).remeasured(held), [], [])
    if asked.costs and classifier.schema.multi_label:
        raise InputError("Costs choose between classes, so they do not work with several labels a row.")
    policy, reports = counted_rules(asked, classifier.learner)
    policy = policy.replace(threshold=None, coverage=None, rows=0, lessons=0)
    warnings = list(_unknown_class_warnings(policy, reports, classifier.learner.features.classes))
    if policy.precision is not None:
        unfitted = classifier.replace(policy=policy)
        if traffic is None:
            held = held_out(classifier.learner, ENOUGH_FOR_A_PROMISE)
            policy = _promised_on_held_out(unfitted, policy, held)
        else:
            policy = _promised(policy, _on_traffic(unfitted, traffic, names, warnings))
    return FittedPolicy(classifier.replace(policy=policy).remeasured(held), reports, warnings)


def kept_rows(policy: Policy | None, read: Callable[[str], Table], trained: Trained | None) -> Table | None:
    """Return the rows at the path that a policy keeps, if it has one, with the class names of `trained`.

    Raises `InputError` if `read` fails on it.
    """
    if policy is None or policy.on is None:
        return None
    try:
        table = read(policy.on)
    except (KBError, OSError) as error:
        advice = f"Give the policy another file with {option('on')}, or drop it with {option('unset', 'on')}."
        raise InputError(f"The policy's threshold is fitted on {policy.on}. {error} {advice}") from None
    return table if trained is None else trained.with_present_names(table)


def _promised(policy: Policy, trial: _Trial) -> Policy:
    """Return the policy with the threshold that keeps its precision in a trial. Raises `InputError` if none does."""
    assert policy.precision is not None
    decisions = trial.decisions
    rows, confidence, right = decisions.claims(trial.truth)
    try:
        cut = threshold_for_precision(
            confidence, right, policy.precision, trial.source, trial.design_effect, trial.weights[rows]
        )
    except InputError as error:
        if policy.costs:
            raise type(error)(f"{error} Costs lower the precision, since they prefer less likely classes.") from None
        raise
    coverage = float(np.average(decisions.answered_at(cut.threshold), weights=trial.weights))
    return policy.replace(threshold=cut.threshold, coverage=coverage, rows=len(decisions), lessons=trial.lessons)


def _promised_on_held_out(classifier: Classifier, policy: Policy, held: HeldOut) -> Policy:
    """Fit the threshold on held-out rows.

    Lessons are mostly hard cases, so they are left out, unless they are the majority or the other rows are too few.
    """
    data = classifier.learner.data
    if not len(held) and data.descriptions.any():
        raise InputError(
            "No precision can be promised: with one text for each class, there is nothing to hold out and measure. "
            f"Teach real cases first, or give labelled ones with {option('on')}."
        )
    held = held.distinct(data)
    taught = data.rows.taught[held.rows]
    if 2 * np.count_nonzero(taught) <= len(held):
        try:
            return _promised(policy, _on_held_out(classifier, held.take(~taught)))
        except TooFewRows:
            if not taught.any():
                raise
    return _promised(policy, _on_held_out(classifier, held))


def _on_held_out(classifier: Classifier, held: HeldOut) -> _Trial:
    data, decisions = classifier.learner.data, classifier.decide_held_out(held)
    lessons = int(np.count_nonzero(data.rows.taught[held.rows]))
    truth = data.rows.table.columns[data.schema.label].take(held.rows)
    return _Trial("held-out data", decisions, truth, held.weights, held.design_effect(data), lessons)


def _on_traffic(classifier: Classifier, traffic: Table, names: Names | None, warnings: list[str]) -> _Trial:
    """Try the labelled rows that are no copies of instances. It may add a warning."""
    table = labelled_rows(classifier, traffic)
    new = np.flatnonzero(~classifier.learner.data.holds_copy(classifier.encode(table, names)))
    if len(new) < table.rows:
        if not len(new):
            raise InputError(f"The model was trained on every row of {table.source}. Give rows that it has not seen.")
        warnings.append(
            f"Left out {counted(table.rows - len(new), 'row')} of {table.source} that the model was trained on, "
            "since they would flatter it."
        )
        table = table.take(new)
    answers = classifier.answer(classifier.encode(table, names))
    weights = row_weights(table)
    design_effect = float(np.mean(weights**2))  # Kish's, for unequal weights of mean 1.
    return _Trial(traffic.source, answers, table.columns[classifier.schema.label], weights, design_effect)


def _unknown_class_warnings(policy: Policy, reports: list[RuleReport], classes: list[str]) -> Iterator[str]:
    if gone := sorted(policy.costs.keys() - set(classes)):
        yield f"The policy has a cost for {listing(gone)}, but the model has no such class."
    for report in reports:
        if report.label not in classes and (question := guess(report.label, classes)):
            yield f"Rule {report.number} gives {report.label!r}, a class with no examples.{question}"
