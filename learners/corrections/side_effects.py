"""Which stored examples a lesson changed the answer to. A lesson that mends one case often breaks a similar one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..answering.classifier import Classifier
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..support.arrays import Flags, Floats
from ..support.json_values import Result
from ..tables.label_sets import Label
from ..tables.words import words

MOST_CHECKED = 1000
"""Of more instances, only so many are answered again: those most like the lessons."""
MOST_LESSONS = 20


@dataclass(frozen=True)
class SideEffect(Result):
    """A stored example of the class `label`, which was answered `old` and is now answered `new`."""

    id: int
    label: Label
    old: Label | None
    new: Label | None
    verdict: str
    """`better`, `worse` or `still wrong`."""


def verdict(truth: Label, old: Label | None, new: Label | None) -> str:
    """Judge an answer that changed."""
    if new == truth:
        return "better"
    return "worse" if old == truth else "still wrong"


def side_effects(old: Classifier, new: Classifier, learned: Sequence[int]) -> list[SideEffect]:
    """Return the instances that `new` answers differently from `old`, those that got worse first.

    `learned` are the ids of the lessons, which are not reported themselves.
    """
    data = new.learner.data
    is_lesson = np.isin(data.rows.ids, learned)
    chosen = np.flatnonzero(~is_lesson)
    if len(chosen) > MOST_CHECKED:
        chosen = np.sort(chosen[np.argsort(-_similarity(data, is_lesson)[chosen], kind="stable")[:MOST_CHECKED]])
    rows = data.rows.take(chosen)
    before, after = (each.answer(Cases.encode(each.learner.features, rows.table)).labels for each in (old, new))
    labels = map(new.schema.as_answer, rows.table.columns[new.schema.label].tolist())
    changed = [
        SideEffect(id_, label, was, now, verdict(label, was, now))
        for id_, label, was, now in zip(rows.ids.tolist(), labels, before, after, strict=True)
        if was != now
    ]
    return sorted(changed, key=lambda each: each.verdict != "worse")


def _similarity(data: Dataset, is_lesson: Flags) -> Floats:
    """For each instance: how many cells it shares with the nearest lesson, and how many rare words with any."""
    cases, lessons = data.cases, np.flatnonzero(is_lesson)
    spans = np.array([span or 1.0 for span in data.features.ranges])
    similarity = np.full(len(data), -np.inf)
    for lesson in lessons[:MOST_LESSONS].tolist():
        distance = np.nan_to_num(np.abs(cases.numbers - cases.numbers[lesson]) / spans, nan=0.5).sum(axis=1)
        np.maximum(similarity, (cases.codes == cases.codes[lesson]).sum(axis=1) - distance, out=similarity)
    for texts in cases.texts:
        taught = {word for lesson in lessons.tolist() for word in words(texts[lesson])}
        shared = [taught.intersection(text.lower().split()) for text in texts]
        counts = Counter(word for some in shared for word in some)
        rarity = {word: np.log(len(texts) / count) for word, count in counts.items()}
        similarity += [sum(map(rarity.__getitem__, some)) for some in shared]
    return similarity
