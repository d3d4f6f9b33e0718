"""Finding the stored instances that probably lack a label, or have one too many."""

import numpy as np

from ..answering.audit import MAX_REASONS, Audit, Suspect, contradictions
from ..answering.classifier import Classifier
from ..instances import Instance
from ..support.arrays import Flags, Floats
from .calibration import set_probabilities
from .classifier import true_labels

MIN_CONFIDENCE = 0.7
"""No label is in doubt unless a model that did not see the instance is this sure of the opposite."""
SURELY_MISSING = 0.95
"""A label is missing if its probability is this high."""
SURELY_EXTRA = 0.01
"""A label is one too many if its probability is below this share of its mean among the instances that have it."""
MIN_ROWS = 5
"""A label with fewer instances is hardly learned without one of them, so missing it shows nothing."""


def audit_label_sets(classifier: Classifier, top: int | None) -> Audit:
    """As `audit`. Each suspect's `suggested` is its whole set, with the doubtful labels added or taken out."""
    learner = classifier.learner
    held, probabilities = classifier.cross_validated()
    truth = true_labels(learner, held)
    doubt = np.where(truth, 1 - probabilities, probabilities)
    # Some labels are often missed even where they are right. Their doubt counts by how well they are found elsewhere.
    found = (probabilities * truth).sum(axis=0) / np.maximum(truth.sum(axis=0), 1)
    is_learned = learner.features.class_counts >= MIN_ROWS
    doubtful = np.where(truth, probabilities < SURELY_EXTRA * found, probabilities >= SURELY_MISSING)
    doubtful |= _explained_by_mistakes(probabilities, truth)
    doubtful &= (doubt >= MIN_CONFIDENCE) & held.answered[:, None] & (is_learned | ~truth)
    suspicion = (-np.log(np.maximum(1 - doubt, 1e-12)) * np.where(truth, found, 1) * doubtful).max(axis=1, initial=0)
    ranked = np.lexsort((learner.data.rows.ids[held.rows], -suspicion))
    suspects = [
        _suspect(classifier, int(held.rows[place]), probabilities[place], truth[place], doubtful[place])
        for place in ranked[suspicion[ranked] > 0][:top].tolist()
    ]
    return Audit(suspects, contradictions(classifier, top), [])


def _explained_by_mistakes(probabilities: Floats, truth: Flags) -> Flags:
    """Return which labels of which rows are likelier to be a mistake than a hard case, by the rates of mistakes.

    With many labels, the model misses a right one in many rows, so a low probability alone shows little. But where
    labels are often wrong, no probability comes near 0 or 1: a clear case without the label keeps the rate at which it
    is added by mistake, and a clear case with it falls short by the rate at which it is left out. A label whose
    probability is under twice that rate is there by mistake more often than not, and likewise for a missing one.
    """
    mistaken = np.zeros(truth.shape, np.bool_)
    for label, (probability, has) in enumerate(zip(probabilities.T, truth.T, strict=True)):
        # A label that the model mostly misses has no clear cases.
        if has.any() and not has.all() and np.median(probability[has]) > 0.5:
            added_rate = np.median(probability[~has])
            left_out_rate = 1 - np.quantile(probability[has], 0.9)
            mistaken[:, label] = np.where(has, probability < 2 * added_rate, 1 - probability < 2 * left_out_rate)
    return mistaken


def _suspect(classifier: Classifier, row: int, probabilities: Floats, has: Flags, doubtful: Flags) -> Suspect:
    learner, labels = classifier.learner, classifier.learner.features.classes
    instance, suggested = Instance.at(learner, row), has ^ doubtful
    findings = [
        f"{labels[c]} {probabilities[c]:.2f}, which it {'has' if has[c] else 'lacks'}"
        for c in np.flatnonzero(doubtful).tolist()
    ]
    reason = f"Trained without it, the model gives {'; '.join(findings)}."
    for c in np.flatnonzero(doubtful & ~has)[:1].tolist():
        if lines := learner.explain(learner.data.cases.take(np.array([row])), c).lines[:MAX_REASONS]:
            reason += f" On {labels[c]}: {'; '.join(lines)}."
    confidence, label_confidence = set_probabilities(
        probabilities, np.stack([suggested, has]), always_labelled=classifier.always_labelled
    ).tolist()
    return Suspect(
        id=instance.id,
        key=instance.key,
        label=classifier.schema.as_answer(instance.label),
        suggested=sorted(labels[c] for c in np.flatnonzero(suggested).tolist()),
        confidence=confidence,
        label_confidence=label_confidence,
        values=instance.values,
        reason=reason,
    )
