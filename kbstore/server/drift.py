"""Whether a model's recent traffic is unlike what it was trained on.

The latest answers are compared with two references. Training is there from the start, but its held-out rows are few
and were answered by models that saw less data. The first logged answers after that training show a smaller change.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..answer_log import LoggedAnswer
from ..answer_log.log import AnswerLog
from ..answer_log.records import AnswerSummary
from ..learners.answering.classifier import Classifier
from ..learners.support.json_values import Result
from ..results import VersionInfo
from ..store import Store
from .models import LiveModels
from .topics import Topic, new_topics, terms_of, text_of

Judged = LoggedAnswer | AnswerSummary
RECENT, EARLIEST, FEWEST = 1000, 5000, 200
"""How many recent answers are tested, how many earlier ones they are compared with, and the minimum for a test."""
LOW_PERCENTILE = 15
MANY_CLASSES, FULL_TRAINING_GAIN = 10, 0.9
"""Held-out rows were answered by models that saw four fifths of the data.

For text with at least this many classes, training on all of it leaves about this share of their unsure answers.
"""
STANDARD_ERRORS = 2.75
MIN_RISE = 0.02
MAX_TOPICS = 20
MIN_SHIFT_FROM_TRAINING, MIN_SHIFT_FROM_EARLIER = 0.25, 0.1
"""The share of answers that must have moved to other classes. Training data is often balanced on purpose."""


class Share(NamedTuple):
    value: float
    rows: int


@dataclass(frozen=True)
class Signal:
    """One measure of traffic, as a share of answers. More is worse. None means that there is no data for it."""

    name: str
    training: float | None
    earlier: float | None
    recent: float | None
    alert: bool


@dataclass(frozen=True)
class ClassShare:
    label: str
    training: float
    earlier: float | None
    recent: float


@dataclass(frozen=True)
class Drift(Result):
    model: str
    answers: int
    """How many recent answers were judged."""
    low_confidence: float | None
    """The confidence below which an answer counts as unsure."""
    training_confidence: float | None
    """The mean confidence of the held-out rows."""
    signals: list[Signal]
    topics: list[Topic]
    classes: list[ClassShare]
    """Those whose share changed most come first."""

    json_properties = ("alert", "judged")

    @property
    def alert(self) -> bool:
        return any(signal.alert for signal in self.signals)

    @property
    def judged(self) -> bool:
        """Whether there are enough answers to raise an alert."""
        return self.answers >= FEWEST

    def in_training(self, signal: str) -> float | None:
        return next(each.training for each in self.signals if each.name == signal)


def drift_of(name: str, store: Store, models: LiveModels, log: AnswerLog) -> Drift:
    """Judge the answers that were given since the last training of the version that traffic goes to."""
    latest = log.newest(name, RECENT)
    model = models.get_or_current(latest[0].ref if latest else name)
    versions = {info.version: info for info in [model.info, *store.log(name)]}
    trainings = _trainings(versions)
    training = versions[trainings[model.info.version]]
    recent = [each for each in latest if trainings.get(each.version) == training.version]
    earlier = []
    if len(latest) == RECENT:
        first = log.oldest(name, datetime.fromisoformat(training.created).timestamp(), EARLIEST)
        earlier = [it for it in first if it.time < latest[-1].time and trainings.get(it.version) == training.version]
    return judge(model.info.model, model.classifier, recent, earlier)


def judge(model: str, classifier: Classifier, recent: Sequence[LoggedAnswer], earlier: Sequence[Judged]) -> Drift:
    """Compare recent answers with the classifier's training, and with earlier answers."""
    if len(earlier) < FEWEST:
        earlier = []
    estimate, features = classifier.estimate, classifier.learner.features
    low = mean = unsure = None
    if estimate is not None and len(quantiles := estimate.confidence_quantiles):
        low, mean = float(quantiles[LOW_PERCENTILE]), float(np.trapezoid(quantiles, dx=0.01))
        percent = min(np.count_nonzero(quantiles < low) + 0.5, LOW_PERCENTILE)  # Less where confidences tie.
        gain = FULL_TRAINING_GAIN if features.texts and len(features.classes) >= MANY_CLASSES else 1
        unsure = Share(float(percent) / 100 * gain, estimate.rows)
    elif earlier:
        low = float(np.percentile([each.confidence for each in earlier], LOW_PERCENTILE))

    def signal(name: str, training: Share | None, counts: Callable[[Judged], bool]) -> Signal:
        before, now = _share(earlier, counts), _share(recent, counts)
        was_trained, was, has_become = (None if share is None else share.value for share in (training, before, now))
        return Signal(name, was_trained, was, has_become, alert=_rose(training, now) or _rose(before, now))

    trained = _expected_classes(classifier)
    before, now = (Counter(each.best for each in rows) for rows in (earlier, recent))

    def is_unsure(answer: Judged) -> bool:
        return low is not None and answer.confidence < low - 1e-6

    signals = [
        signal("abstentions", _expected_abstentions(classifier), lambda each: not each.answered),
        signal("low_confidence", unsure, is_unsure),
        signal("unseen_values", _expected_unseen(classifier), lambda each: each.unseen),
        _class_mix(trained, before, now),
    ]
    topics = []
    if features.texts and len(recent) >= FEWEST:
        texts = [text_of(classifier, each.cells) for each in recent]
        topics = new_topics(classifier, texts, compress(texts, map(is_unsure, recent)))
        terms = {topic.term for topic in topics}
        share = sum(not terms.isdisjoint(terms_of(text)) for text in texts) / len(texts) if topics else 0.0
        signals.append(Signal("new_topics", None, None, share, alert=bool(topics)))
    return Drift(model, len(recent), low, mean, signals, topics[:MAX_TOPICS], _class_shares(trained, before, now))


def _trainings(versions: Mapping[int, VersionInfo]) -> dict[int, int]:
    """For each version, the training that it descends from."""
    trainings: dict[int, int] = {}
    for number, info in sorted(versions.items()):
        is_training = info.action in ("train", "import")
        trainings[number] = number if is_training else trainings.get(info.parent or 0, number)
    return trainings


def _share(outcomes: Sequence[Judged], counts: Callable[[Judged], bool]) -> Share | None:
    return Share(sum(map(counts, outcomes)) / len(outcomes), len(outcomes)) if outcomes else None


def _rose(before: Share | None, now: Share | None) -> bool:
    """A one-sided test of two proportions, which also asks that the rise be large enough to matter."""
    if before is None or now is None or now.rows < FEWEST:
        return False
    pooled = (before.value * before.rows + now.value * now.rows) / (before.rows + now.rows)
    error = math.sqrt(pooled * (1 - pooled) * (1 / before.rows + 1 / now.rows))
    return now.value - before.value > max(STANDARD_ERRORS * error, MIN_RISE)


def _expected_abstentions(classifier: Classifier) -> Share | None:
    """The share with no answer among the rows that a promise was measured on, if there is one."""
    policy = classifier.policy
    return None if policy is None or policy.coverage is None else Share(1 - policy.coverage, policy.rows)


def _expected_classes(classifier: Classifier) -> Counter[str]:
    """How many held-out rows had each class first, which costs and rules move far from the classes' own sizes."""
    estimate, features = classifier.estimate, classifier.learner.features
    if estimate is None or not estimate.class_shares:
        return Counter(dict(zip(features.classes, features.class_counts.tolist(), strict=True)))
    return Counter({label: round(share * estimate.rows) for label, share in estimate.class_shares.items() if share})


def _expected_unseen(classifier: Classifier) -> Share | None:
    """Good and Turing's estimate: new rows hold an unseen value as often as training rows hold a unique one."""
    if classifier.learner.features.texts:  # A text counts as unseen by its words, which that does not cover.
        return None
    codes = classifier.learner.data.cases.codes
    unique = np.zeros(len(codes), bool)
    for column in codes.T:
        _, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        unique |= (counts[which] == 1) & (column >= 0)
    return Share(float(unique.mean()), len(classifier.base))


def _class_shares(trained: Counter[str], before: Counter[str], now: Counter[str]) -> list[ClassShare]:
    in_training, earlier, recent = trained.total(), before.total(), max(now.total(), 1)
    shares = [
        ClassShare(
            label, trained[label] / in_training, before[label] / earlier if earlier else None, now[label] / recent
        )
        for label in trained | now
    ]
    return sorted(shares, key=lambda it: -abs(it.recent - (it.training if it.earlier is None else it.earlier)))


def _class_mix(trained: Counter[str], before: Counter[str], now: Counter[str]) -> Signal:
    if not now:
        return Signal("class_mix", 0.0, None, None, alert=False)
    shift = _shift(trained, now)
    moved = shift > MIN_SHIFT_FROM_TRAINING or (bool(before) and _shift(before, now) > MIN_SHIFT_FROM_EARLIER)
    earlier = _shift(trained, before) if before else None
    return Signal("class_mix", 0.0, earlier, shift, alert=moved and now.total() >= FEWEST)


def _shift(first: Counter[str], second: Counter[str]) -> float:
    """The total variation distance of two class mixes, less what sampling alone would give."""
    counts = np.array([[first[label], second[label]] for label in first | second], float)
    sizes = counts.sum(axis=0)
    shares, pooled = counts / sizes, counts.sum(axis=1) / sizes.sum()
    by_chance = np.sqrt(2 / math.pi * pooled * (1 - pooled) * (1 / sizes).sum())
    return max(float((np.abs(shares[:, 0] - shares[:, 1]) - by_chance).sum() / 2), 0.0)
