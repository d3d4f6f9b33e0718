"""Fitting a classifier's learner again after its instances changed. The learner and its parameters stay."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..answering.classifier import Classifier
from ..answering.column_summary import InputSummary
from ..answering.policy import counted_rules
from ..encoding.dataset import Dataset, Rows
from ..encoding.features import Features
from ..instances import InstanceBase
from ..support.errors import InputError
from .log import Correction, Corrections


def refit(old: Classifier, base: InstanceBase, *, afresh: bool = False) -> Classifier:
    """Fit the learner of `old` on slightly different instances. The thresholds and the policy stay.

    A learner may start from its old weights. With `afresh` it does not, and the estimate, the rules' counts and the
    temperature are computed again too, so that nothing remains of an erased instance.
    """
    previous = None if afresh else old.learner
    data = Dataset(old.schema, base.rows)
    if old.schema.multi_label and not data.features.classes:
        raise InputError("That would leave no instance with a label. Use `kb delete` to remove a model.")
    learner = old.learner.fitted(data, old.learner.settings, previous, earlier=old.learner)
    calibration, estimate, policy = old.calibration, old.stored_estimate, old.policy
    # A promised precision is a threshold on the confidence, which holds only at the temperature it was fitted with.
    is_fitted = calibration.is_fitted and learner.temperature is None
    adjustable = is_fitted and not (policy and policy.threshold)
    recalibrate = adjustable and (afresh or not calibration.still_fits(len(base)))
    # The label column is asked and not `features`, which a lazy learner would have to build from all its instances.
    old_labels, new_labels = (each.data.rows.table.columns[old.schema.label] for each in (old.learner, learner))
    lost_a_class = not old_labels.occurring <= new_labels.occurring
    remeasure = estimate is not None and (afresh or lost_a_class)
    # A model of descriptions has nothing but its lessons to be measured on.
    remeasure = remeasure or (recalibrate and bool(learner.data.descriptions.any()))
    if policy and afresh:
        policy, _ = counted_rules(policy, learner)
    summary = InputSummary.of(old.schema, learner.data.rows.table) if afresh else old.stored_input_summary
    new = type(old)(base, learner, calibration, old.selection, estimate, policy, summary)
    if not recalibrate and not remeasure:
        return new
    held = new.held_out()
    if recalibrate:
        new = new.recalibrated(held)
    return new.measured(held) if remeasure else new


def fit_from_scratch(old: Classifier, rows: Rows, corrections: Sequence[Correction] = ()) -> Classifier:
    """Fit the learner of `old` on these rows with no warm start. Classes that `corrections` rename keep their costs."""
    for correction in corrections:
        if correction.action == "rename class" and correction.old_label and correction.label:
            old = old.replace(policy=old.policy and old.policy.renamed(correction.old_label, correction.label))
            if old.schema.positive == correction.old_label:
                old = old.replace(schema=old.schema.replace(positive=correction.label))
    return refit(old, _base_of(old, rows), afresh=True)


def refit_relabelled(old: Classifier, rows: Rows, corrections: Sequence[Correction]) -> Classifier:
    """Fit the learner of `old` on these rows, some of which have another class than before.

    What it learned from unlabelled texts cannot be learned again, so it is kept unless the classes themselves change.
    """
    before, after = (each.table.columns[old.schema.label].occurring for each in (old.learner.data.rows, rows))
    renames = any(each.action == "rename class" for each in corrections)
    if old.learner.has_unlabelled_gain and before == after and not renames:
        return refit(old, _base_of(old, rows))
    return fit_from_scratch(old, rows, corrections)


def _base_of(old: Classifier, rows: Rows) -> InstanceBase:
    return InstanceBase(old.schema.label, old.base.next_id).added(rows, reuse=old.base.pages)


def vocabulary_of(classifier: Classifier) -> Features:
    """Return the classes and values of a classifier, without analysing the texts of one that stores no vocabulary."""
    schema = classifier.schema
    return classifier.vocabulary or Features(schema.replace(analyser=None), classifier.learner.data.rows.table)


@dataclass(frozen=True, kw_only=True)
class InstanceChanges:
    """What corrections did to a version's instances."""

    warnings: list[str] = field(default_factory=list)
    learned: list[int] = field(default_factory=list)
    """The ids of the instances that were taught."""
    unused: list[int] = field(default_factory=list)
    """The ids of the provisional examples that are recorded but not used, since the model has their case already."""
    replaced: list[int] = field(default_factory=list)
    """The ids of the instances that the taught ones replaced."""
    left_out: list[int] = field(default_factory=list)
    """The given examples, counted from 0, that were not taught: they had no label, or had been erased."""
    forgotten: list[int] = field(default_factory=list)
    """The ids of the instances that were removed."""
    relabelled: list[int] = field(default_factory=list)
    """The ids of the instances that moved to another class."""


@dataclass(frozen=True)
class Corrected(InstanceChanges):
    """A classifier after corrections, with its new log."""

    classifier: Classifier
    log: Corrections
    made: list[Correction] = field(default_factory=list)
    """The corrections that are new to the model."""
