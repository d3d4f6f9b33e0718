"""Finding the stored instances that probably lack a label, or have one too many."""

import numpy as np

from ..answering.audit import MAX_REASONS, Audit, Suspect, contradictions
from ..answering.classifier import Classifier
from ..instances import Instance
from ..support.arrays import Flags, Floats
from .classifier import true_labels

MIN_CONFIDENCE = 0.7
"""A label is in doubt if a model that did not see the instance is this sure of the opposite."""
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
    doubtful = (doubt >= MIN_CONFIDENCE) & held.answered[:, None] & (is_learned | ~truth)
    suspicion = (-np.log(np.maximum(1 - doubt, 1e-12)) * np.where(truth, found, 1) * doubtful).max(axis=1, initial=0)
    ranked = np.lexsort((learner.data.rows.ids[held.rows], -suspicion))
    suspects = [
        _suspect(classifier, int(held.rows[place]), probabilities[place], truth[place], doubtful[place])
        for place in ranked[suspicion[ranked] > 0][:top].tolist()
    ]
    return Audit(suspects, contradictions(classifier, top), [])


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
    return Suspect(
        id=instance.id,
        key=instance.key,
        label=classifier.schema.as_answer(instance.label),
        suggested=sorted(labels[c] for c in np.flatnonzero(suggested).tolist()),
        confidence=float(np.where(suggested, probabilities, 1 - probabilities).prod()),
        label_confidence=float(np.where(has, probabilities, 1 - probabilities).prod()),
        values=instance.values,
        reason=reason,
    )
