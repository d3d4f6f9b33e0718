"""Finding the stored instances whose label is probably wrong, from models that were trained without them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from ..instances import Instance
from ..support.arrays import Flags, Floats, Ints
from ..support.json_values import Result
from ..tables.label_sets import Label
from .classifier import Classifier
from .held_out import HeldOut

MIN_OVERLAP_SHARE, MIN_CONFUSED = 0.1, 3
"""Two classes overlap if this share of their instances, and this many, are taken for the other."""
MAX_REASONS = 3

RARE_SHARE = 0.15
"""A class is rare if it has less than this share of the rows or of their weight, and under half the largest's."""
MAX_LISTED_SHARE = 0.2
"""No more of a rare class than this is listed, unless more of it is clearly wrong."""
STANDARD_ERRORS = 1.5
MIN_LIFT = 2.0
"""The model knows a class if the mean confidence of its own rows is this many times its share."""
UNLIKELY_SHARE_PER_LIFT, MAX_UNLIKELY_SHARE = 0.1, 0.5
"""The better the model knows a class, the larger the share of all rows that can be taken to be unlike it."""


@dataclass(frozen=True)
class Suspect(Result):
    """An instance of the class `label` that is likelier to be `suggested`."""

    id: int
    key: str | None
    label: Label
    suggested: Label
    confidence: float
    """The confidence in `suggested`, from a model that did not see the instance."""
    label_confidence: float
    values: dict[str, str]
    reason: str


@dataclass(frozen=True)
class Contradiction:
    """Instances with the same cells and different classes: the ids of each class."""

    values: dict[str, str]
    ids: dict[str, list[int]]


@dataclass(frozen=True)
class Overlap:
    """Two classes that the model cannot tell apart well: `confused` of their `instances` are taken for the other."""

    classes: tuple[str, str]
    confused: int
    instances: int


@dataclass(frozen=True)
class Audit(Result, Sequence[Suspect]):
    """The suspect instances, most suspect first, and the problems that involve several instances."""

    suspects: list[Suspect]
    contradictions: list[Contradiction]
    overlaps: list[Overlap]

    def __len__(self) -> int:
        return len(self.suspects)

    @overload
    def __getitem__(self, index: int) -> Suspect: ...
    @overload
    def __getitem__(self, index: slice) -> list[Suspect]: ...
    def __getitem__(self, index: int | slice) -> Suspect | list[Suspect]:
        return self.suspects[index]


def audit(classifier: Classifier, top: int | None) -> Audit:
    """Return at most `top` each of suspects, contradictions and overlaps; with None, all of them."""
    held, confidences = classifier.cross_validated()
    best = confidences.argmax(axis=1)
    misclassified = held.learnable & held.answered & (best != held.truth)
    suspicion = _suspicion(confidences, held.truth)
    ids = classifier.learner.data.rows.ids[held.rows]
    ranked = np.lexsort((ids, -suspicion))
    order = _with_few_of_rare_classes(ranked[misclassified[ranked]], confidences, held)[:top].tolist()
    suspects = [_suspect(classifier, int(held.rows[p]), int(best[p]), confidences[p], held.truth[p]) for p in order]
    overlaps = _overlaps(classifier, held.truth[misclassified], best[misclassified])
    return Audit(suspects, contradictions(classifier, top), overlaps[:top])


def _with_few_of_rare_classes(suspects: Ints, confidences: Floats, held: HeldOut) -> Ints:
    """Return the ranked `suspects`, with only as many of each rare class as are probably wrong.

    A model takes most rows of a rare class for a common one even if every label is right, so that alone shows nothing.
    """
    truth = held.truth
    counts = np.bincount(truth, minlength=confidences.shape[1])
    is_rare = _is_rare(counts) | _is_rare(np.bincount(truth, held.weights, len(counts)))
    # As in confident learning (Northcutt et al., 2021), a class's threshold is the mean confidence of its own rows.
    own = confidences[np.arange(len(truth)), truth]
    thresholds = np.bincount(truth, own, minlength=len(counts)) / np.maximum(counts, 1)
    reaches_other_class = confidences[suspects].max(axis=1) >= thresholds[confidences[suspects].argmax(axis=1)]
    listed = np.ones(len(suspects), np.bool_)
    for rare in np.flatnonzero(is_rare).tolist():
        places = np.flatnonzero(truth[suspects] == rare)
        limit = max(MAX_LISTED_SHARE * int(counts[rare]), 1.0)
        confident_errors = float(np.count_nonzero(reaches_other_class[places]))
        wrong, margin = _estimate_mislabelled(confidences[:, rare], truth == rare, held.weights)
        count = wrong + margin if wrong - margin > limit else min(max(confident_errors, wrong), limit)
        listed[places[int(count) :]] = False
    return suspects[listed]


def _is_rare(sizes: Floats | Ints) -> Flags:
    is_rare: Flags = (sizes > 0) & (sizes < RARE_SHARE * sizes.sum()) & (2 * sizes < sizes.max())
    return is_rare


def _estimate_mislabelled(confidence: Floats, has_label: Flags, weights: Floats) -> tuple[float, float]:
    """Estimate how many rows got this label by mistake, with a margin of error. Both are 0 if the model is too weak.

    Mistakes are spread over all rows, while true members of the class are rare among the rows that are least like it.
    So the rate of the label among those rows estimates the rate of mistakes. Shares are by weight, as confidences are.
    """
    lift = float(np.average(confidence[has_label], weights=weights[has_label]) / np.average(has_label, weights=weights))
    if lift < MIN_LIFT:
        return 0.0, 0.0
    share = min(UNLIKELY_SHARE_PER_LIFT * lift, MAX_UNLIKELY_SHARE)
    ascending = np.argsort(confidence, kind="stable")
    least_likely = ascending[weights[ascending].cumsum() <= share * weights.sum()]
    strays = int(np.count_nonzero(has_label[least_likely]))
    return strays / share, STANDARD_ERRORS * math.sqrt(strays) / share


def _suspicion(confidences: Floats, truth: Ints) -> Floats:
    """Return −log(P(given label) × √c), where c is how often that class and the predicted one are confused.

    An instance between two similar classes is more likely hard than mislabelled.
    """
    classes = confidences.shape[1]
    confusion = np.zeros((classes, classes))
    np.add.at(confusion, truth, confidences)
    confusion /= np.maximum(np.bincount(truth, minlength=classes), 1)[:, None]
    usual = (confusion + confusion.T)[confidences.argmax(axis=1), truth]
    own = confidences[np.arange(len(truth)), truth]
    suspicion: Floats = -np.log(np.maximum(own * np.sqrt(usual), 1e-300))
    return suspicion


def _suspect(classifier: Classifier, row: int, suggested: int, confidences: Floats, given: int) -> Suspect:
    learner = classifier.learner
    instance, label = Instance.at(learner, row), learner.features.classes[suggested]
    confidence, label_confidence = float(confidences[suggested]), float(confidences[given])
    reason = (
        f"Trained without it, the model gives {label} {confidence:.2f} and {instance.label} {label_confidence:.2f}."
    )
    if lines := learner.explain(learner.data.cases.take(np.array([row])), suggested).lines[:MAX_REASONS]:
        reason += f" On {label}: {'; '.join(lines)}."
    return Suspect(
        instance.id, instance.key, instance.label, label, confidence, label_confidence, instance.values, reason
    )


def contradictions(classifier: Classifier, top: int | None) -> list[Contradiction]:
    """Return the `top` largest groups of instances that have the same cells and different labels."""
    learner = classifier.learner
    data = learner.data
    order = np.lexsort((data.rows.ids, data.y, data.rows.keys))
    labels = data.rows.table.columns[data.schema.label]
    hashes, classes = data.rows.keys[order], data.identities[order]
    conflicting = np.unique(hashes[1:][(hashes[1:] == hashes[:-1]) & (classes[1:] != classes[:-1])])
    starts, stops = hashes.searchsorted(conflicting), hashes.searchsorted(conflicting, "right")
    found = []
    for run in np.argsort(starts - stops, kind="stable")[:top].tolist():
        rows = order[starts[run] : stops[run]].tolist()
        ids: dict[str, list[int]] = {}
        for row in rows:
            ids.setdefault(labels[row], []).append(int(data.rows.ids[row]))
        found.append(Contradiction(Instance.at(learner, rows[0]).values, ids))
    return found


def _overlaps(classifier: Classifier, truth: Ints, answers: Ints) -> list[Overlap]:
    features = classifier.learner.features
    pairs, counts = np.unique(np.sort(np.column_stack([truth, answers]), axis=1), axis=0, return_counts=True)
    overlaps = [
        Overlap((features.classes[a], features.classes[b]), confused, int(features.class_counts[[a, b]].sum()))
        for (a, b), confused in zip(pairs.tolist(), counts.tolist(), strict=True)
    ]
    overlaps = [each for each in overlaps if each.confused >= max(MIN_CONFUSED, MIN_OVERLAP_SHARE * each.instances)]
    return sorted(overlaps, key=lambda each: -each.confused / each.instances)
