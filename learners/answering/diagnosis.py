"""Warnings after training: a model no better than the baseline, a class that it never answers, and label leakage."""

import shlex
from collections.abc import Iterator

import numpy as np

from ..encoding.dataset import Dataset
from ..support.arrays import Floats, Ints
from ..support.errors import counted, listing
from ..support.options import option
from ..tables.values import MISSING
from .classifier import Classifier
from .estimate import Estimate
from .held_out import HeldOut

MIN_ROWS = 30
"""Fewer held-out rows cannot tell a useless model from an unlucky one."""
MIN_CLASS_ROWS = 5
USEFUL_AUC = 0.7
LEAK_SAMPLE = 4000
MIN_LABEL_CHANGES = 15
"""A leak cannot be detected if the label of shuffled rows changes less often, as with under eight rare rows."""
MAX_LEAK_CHANGE_RATIO = 0.04
"""With rows sorted by a leaking column, the label changes at most this fraction as often as with shuffled rows."""


def weak_model_warnings(classifier: Classifier, held: HeldOut, estimate: Estimate, model: str) -> Iterator[str]:
    """Yield a warning if the model named `model` is no better than the baseline, or never answers some class.

    `estimate` is the learner's, before any policy, since costs and abstentions give up accuracy on purpose. A class
    with a cost is not reported, as that is already the remedy for one that is never answered.
    """
    data, policy = classifier.learner.data, classifier.policy
    costly = policy.costs if policy else {}
    classes, counts = data.features.classes, data.features.class_counts
    if len(held) < MIN_ROWS or len(classes) < 2 or estimate.baseline is None:
        return
    rows = np.bincount(held.truth, minlength=len(classes))
    decisions = classifier.decide_held_out(held)
    answers = np.bincount(decisions.best[~decisions.abstained], minlength=len(classes))[: len(classes)]
    never = np.flatnonzero((rows >= MIN_CLASS_ROWS) & (answers == 0)).tolist()
    never_answered = [c for c in never if classes[c] not in costly]
    ranks_well = (estimate.auc or 0) >= USEFUL_AUC
    findings = []
    if estimate.interval[0] <= estimate.baseline < 1 and not (costly and ranks_well):
        figure = "its estimated accuracy before the policy" if policy else "its estimated accuracy"
        commonest = classes[int(data.class_weights.argmax())]
        findings.append(
            f"The model is no better than the baseline: {figure} is {estimate.accuracy:.1%}, "
            f"and always answering {commonest!r} gets {estimate.baseline:.1%}."
        )
    if never_answered:
        had = counted(int(rows[never_answered].sum()), "held-out row")
        findings.append(f"The model never answers {listing(classes[c] for c in never_answered)}, which {had} had.")
    if not findings:
        return
    if ranks_well:
        findings.append(f"Its confidences do rank the rows (AUC {estimate.auc:.1%}), so you can sort by them.")
    else:
        findings.append("Add columns that help to predict the label, or more examples, and check the labels.")
    if never_answered or ranks_well:
        # At this cost, the class weighs about as much as the commonest.
        rare = never_answered[0] if never_answered else len(classes) - 1
        cost = shlex.quote(f"{classes[rare]}={max(round(counts[0] / counts[rare]), 2)}")
        findings.append(f"If missing {classes[rare]!r} is costly, run: kb policy {model} --cost {cost}")
    yield " ".join(findings)


def leakage_warnings(data: Dataset) -> Iterator[str]:
    """Yield a warning if one of several columns leaks the label, by its value or, for a text, by being present.

    This is a runs test: sort the rows by the column, and count how often the label changes from one row to the next.
    """
    features = data.features
    rows = data.order[data.counted[data.order]]
    # Equal rows are neighbours in `order`, which would look like a leak, so shuffle them.
    rows = np.random.default_rng(0).permutation(rows)
    enough_rare = np.cumsum(data.y[rows] > 0).searchsorted(MIN_ROWS)
    rows = rows[: max(LEAK_SAMPLE, int(enough_rare))]
    y = data.y[rows]
    counts = np.bincount(y)
    changes_by_chance = len(y) - (counts**2).sum() / len(y)
    if len(data.schema.kinds) < 2 or changes_by_chance < MIN_LABEL_CHANGES:
        return
    columns = [*(_target_encoded(codes, y) for codes in data.cases.codes[rows].T), *data.cases.numbers[rows].T]
    columns += [np.array([cells[row] in MISSING for row in rows.tolist()]) for cells in data.cases.texts]
    allowed = np.count_nonzero(counts) - 1 + MAX_LEAK_CHANGE_RATIO * changes_by_chance
    leaking = [
        features.source(name)
        for name, values in zip(features.nominal + features.numeric + features.texts, columns, strict=True)
        if np.count_nonzero(np.diff(y[np.argsort(values, kind="stable")])) <= min(allowed, changes_by_chance / 4)
    ]
    if leaking:
        yield (
            f"The column {listing(dict.fromkeys(leaking))} gives the label away by itself. If it is filled in only "
            "once the outcome is known, the model will fail on new cases: "
            f"train again with {option('ignore', leaking[0])}."
        )


def _target_encoded(codes: Ints, y: Ints) -> Floats:
    """Replace each nominal value by its mean class number. Values that occur only once are pooled."""
    _, value, counts = np.unique(codes, return_inverse=True, return_counts=True)
    value = np.where(counts[value] > 1, value, len(counts))
    mean_class: Floats = np.bincount(value, y)[value] / np.bincount(value)[value]
    return mean_class
