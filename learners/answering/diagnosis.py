"""Warnings that a trained model is of less use than it seems. Each says what to do."""

import shlex
from collections.abc import Collection, Iterator

import numpy as np

from ..encoding.dataset import Dataset
from ..support.arrays import Floats, Ints
from ..support.errors import counted, listing
from ..support.options import option
from ..tables.values import MISSING
from .estimate import Estimate
from .held_out import HeldOut

FEWEST_ROWS = 30
"""Fewer held-out rows cannot tell a useless model from an unlucky one."""
FEWEST_OF_A_CLASS = 5
USEFUL_AUC = 0.7
LEAK_SAMPLE = 4000
FEWEST_CHANGES = 15
"""A label that changes less often than this from row to row, as with under eight rare rows, cannot show a leak."""
LEAK_CHANGES = 0.04
"""In the order of a column that gives the label away, the label changes at most this much as often as by chance."""


def weaknesses(data: Dataset, held: HeldOut, estimate: Estimate, model: str, costly: Collection[str]) -> Iterator[str]:
    """Yield a warning if the model named `model` is no better than the baseline, or never answers some class.

    The classes in `costly` have a cost in the policy, which is the remedy for being overlooked.
    """
    classes, counts = data.features.classes, data.features.class_counts
    if len(held) < FEWEST_ROWS or len(classes) < 2 or estimate.baseline is None:
        return
    rows = np.bincount(held.truth, minlength=len(classes))
    answers = np.bincount(held.scores[held.answered].argmax(axis=1), minlength=len(classes))
    never = np.flatnonzero((rows >= FEWEST_OF_A_CLASS) & (answers == 0)).tolist()
    overlooked = [c for c in never if classes[c] not in costly]
    ranks_well = (estimate.auc or 0) >= USEFUL_AUC
    findings = []
    if estimate.interval[0] <= estimate.baseline < 1 and not (costly and ranks_well):
        findings.append(
            f"The model is no better than the baseline: its estimated accuracy is {estimate.accuracy:.1%}, "
            f"and always answering {classes[0]!r} gets {estimate.baseline:.1%}."
        )
    if overlooked:
        had = counted(int(rows[overlooked].sum()), "held-out row")
        findings.append(f"The model never answers {listing(classes[c] for c in overlooked)}, which {had} had.")
    if not findings:
        return
    if ranks_well:
        findings.append(f"Its confidences do rank the rows (AUC {estimate.auc:.1%}), so you can sort by them.")
    else:
        findings.append("Add columns that bear on the label, or more examples, and check the labels.")
    if overlooked or ranks_well:
        # At this cost, the class weighs about as much as the commonest.
        rare = overlooked[0] if overlooked else len(classes) - 1
        cost = shlex.quote(f"{classes[rare]}={max(round(counts[0] / counts[rare]), 2)}")
        findings.append(f"If missing {classes[rare]!r} is costly, run: kb policy {model} --cost {cost}")
    yield " ".join(findings)


def leaks(data: Dataset) -> Iterator[str]:
    """Yield a warning if, among several columns, one gives the label away: by its value, or a text by being there."""
    features = data.features
    rows = data.order[data.counted[data.order]]
    # Equal rows are neighbours in `order`, which would pass for a pattern.
    rows = np.random.default_rng(0).permutation(rows)
    enough_rare = np.cumsum(data.y[rows] > 0).searchsorted(FEWEST_ROWS)
    rows = rows[: max(LEAK_SAMPLE, int(enough_rare))]
    y = data.y[rows]
    counts = np.bincount(y)
    by_chance = len(y) - (counts**2).sum() / len(y)
    if len(data.schema.kinds) < 2 or by_chance < FEWEST_CHANGES:
        return
    columns = [*(_by_class(codes, y) for codes in data.cases.codes[rows].T), *data.cases.numbers[rows].T]
    columns += [np.array([cells[row] in MISSING for row in rows.tolist()]) for cells in data.cases.texts]
    allowed = np.count_nonzero(counts) - 1 + LEAK_CHANGES * by_chance
    leaking = [
        features.source(name)
        for name, values in zip(features.nominal + features.numeric + features.texts, columns, strict=True)
        if np.count_nonzero(np.diff(y[np.argsort(values, kind="stable")])) <= min(allowed, by_chance / 4)
    ]
    if leaking:
        yield (
            f"The column {listing(dict.fromkeys(leaking))} gives the label away by itself. If it is filled in only "
            "once the outcome is known, the model will fail on new cases: "
            f"train again with {option('ignore', leaking[0])}."
        )


def _by_class(codes: Ints, y: Ints) -> Floats:
    """Return a number for each nominal value that puts it beside those of its class. Single ones share a number."""
    _, value, counts = np.unique(codes, return_inverse=True, return_counts=True)
    value = np.where(counts[value] > 1, value, len(counts))
    mean_class: Floats = np.bincount(value, y)[value] / np.bincount(value)[value]
    return mean_class
