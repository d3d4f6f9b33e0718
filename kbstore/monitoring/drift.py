"""Whether a model's recent traffic is unlike what it was trained on.

The latest answers are compared with two references. Training is there from the start, but its held-out rows are few
and were answered by models that saw less data. The first logged answers after that training show a smaller change.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import compress

import numpy as np

from ..answer_log import LoggedAnswer
from ..answer_log.log import AnswerLog
from ..answer_log.records import AnswerSummary
from ..learners.answering.classifier import Classifier
from ..learners.columns.weights import row_weights
from ..learners.support.errors import listing
from ..learners.support.json_values import Result
from ..learners.training.trained import Trained
from ..results import Move, VersionInfo
from ..versions.refs import Ref
from .column_drift import ColumnChange, column_changes
from .shares import Share, rose, total_variation
from .topics import Topic, new_topics, terms_of, text_of

Judged = LoggedAnswer | AnswerSummary
RECENT, EARLIEST, FEWEST = 1000, 5000, 200
"""How many recent answers are tested, how many earlier ones they are compared with, and the minimum for a test."""
LOW_PERCENTILE = 15
MANY_CLASSES, FULL_TRAINING_GAIN = 10, 0.9
"""Held-out rows were answered by models that saw four fifths of the data.

For text with at least this many classes, training on all of it leaves about this share of their unsure answers.
"""
ALPHA = 0.003
"""The significance level of each test of a share: 2.75 standard errors. There are up to six such tests."""
MIN_RISE = 0.02
MODEL_GAP = 0.03
"""How far a share may differ between a model and those that answered its held-out rows, however many rows there are.

A table's confidences come in lumps, and each training puts them a little elsewhere. Those of texts are smooth.
"""
ROUNDING = 1e-6
MAX_TOPICS = 20
MIN_SHIFT_FROM_TRAINING, MIN_SHIFT_FROM_EARLIER = 0.25, 0.1
"""The share of answers that must have moved to other classes. Training data is often balanced on purpose."""

TRAININGS = ("train", "import")
"""The actions whose version has other training data than the one before."""
_ONLY_MOVES = ("tag", "release", "delete")
"""These make no version, so they say nothing of where one came from."""
_WHAT_ROSE = {
    "abstentions": "get no answer",
    "low_confidence": "get an unsure answer",
    "unseen_values": "have a value that training lacked",
}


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
    ref: str
    """The name, tag or version whose traffic was judged."""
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
    column_changes: list[ColumnChange]

    json_properties = ("alert", "judged", "columns", "findings")

    @property
    def alert(self) -> bool:
        return bool(self.column_changes) or any(signal.alert for signal in self.signals)

    @property
    def columns(self) -> list[str]:
        """The input columns that drifted."""
        return list(dict.fromkeys(change.column for change in self.column_changes))

    @property
    def findings(self) -> list[str]:
        """A sentence on each thing that drifted, the columns first."""
        of_answers = [self._sentence(signal) for signal in self.signals if signal.alert]
        return [change.message for change in self.column_changes] + of_answers

    @property
    def judged(self) -> bool:
        """Whether there are enough answers to raise an alert."""
        return self.answers >= FEWEST

    def in_training(self, signal: str) -> float | None:
        return next(each.training for each in self.signals if each.name == signal)

    def _sentence(self, signal: Signal) -> str:
        if signal.name == "new_topics":
            terms = listing([topic.term for topic in self.topics], most=5)
            return f"{signal.recent:.1%} of the cases are on topics that training lacked: {terms}."
        if signal.name == "class_mix":
            most = self.classes[0]
            change = _reference_text(most.training, most.earlier)
            return f"The mix of answers has changed: {most.label!r} is {most.recent:.0%} of them, against {change}."
        change = _reference_text(signal.training, signal.earlier)
        return f"{signal.recent:.0%} of the cases {_WHAT_ROSE[signal.name]}, against {change}."


def _reference_text(training: float | None, earlier: float | None) -> str:
    references = {"in training": training, "earlier": earlier}
    return " and ".join(f"{share:.0%} {when}" for when, share in references.items() if share is not None)


def drift_of(log: AnswerLog, ref: Ref, info: VersionInfo, trained: Trained, moves: Sequence[Move]) -> Drift:
    """Judge the latest answers that were asked of `ref`, given its version, and its model's `moves`, newest first.

    Only answers from versions with the same training count. The earlier ones must also have had the same policy.
    """
    same_training = versions_with_same_origin(info.version, moves, TRAININGS)
    same_policy = versions_with_same_origin(info.version, moves, (*TRAININGS, "policy"))
    if trained.classifier.learner.data.descriptions.any():
        same_policy = {info.version}  # Its lessons alone calibrate it, so earlier confidences are on another scale.
    latest = log.newest(ref.name, RECENT, ref=str(ref))
    cases = [answer for answer in latest if answer.version in same_training]
    recent = [answer for answer in cases if answer.version in same_policy]
    earlier = []
    if len(latest) == RECENT:
        arrivals = [move for move in moves if move.version in same_policy and (ref.number or move.tag == ref.tag)]
        since = datetime.fromisoformat(arrivals[-1].time).timestamp() if arrivals else 0.0
        first = log.oldest(ref.name, since, EARLIEST, ref=str(ref))
        earlier = [answer for answer in first if answer.time < latest[-1].time and answer.version in same_policy]
    return judge(
        info.model, trained.classifier, recent, earlier, ref=str(ref), cases=cases, renamed=trained.renamed_classes()
    )


def judge(
    model: str,
    classifier: Classifier,
    recent: Sequence[LoggedAnswer],
    earlier: Sequence[Judged],
    *,
    ref: str | None = None,
    cases: Sequence[LoggedAnswer] = (),
    renamed: Mapping[str, str] | None = None,
) -> Drift:
    """Compare recent answers with the classifier's training, and with earlier answers.

    The columns are tested on `cases`, if there are more of those than of answers that can be compared.
    `renamed` has the present name of any class that had another when it was the answer.
    """
    cases = cases or recent
    if len(earlier) < FEWEST:
        earlier = []
    estimate, features = classifier.estimate, classifier.learner.features
    low = mean = unsure = None
    if estimate is not None and len(quantiles := estimate.confidence_quantiles):
        low, mean = float(quantiles[LOW_PERCENTILE]), float(np.trapezoid(quantiles, dx=0.01))
        percent = min(np.count_nonzero(quantiles < low) + 0.5, LOW_PERCENTILE)  # Fewer rows are below if some tie.
        gain = FULL_TRAINING_GAIN if features.texts and len(features.classes) >= MANY_CLASSES else 1
        share = max(float(percent) / 100 * gain, _unsure_instances(classifier, low))
        unsure = Share(share, _effective_rows(classifier, estimate.rows))
    elif earlier:
        low = float(np.percentile([each.confidence for each in earlier], LOW_PERCENTILE))

    model_gap = 0.0 if features.texts else MODEL_GAP

    def signal(name: str, training: Share | None, counts: Callable[[Judged], bool], gap: float = 0.0) -> Signal:
        before, now = _share(earlier, counts), _share(recent, counts)
        was_trained, was, has_become = (None if share is None else share.value for share in (training, before, now))
        highest = training and Share(min(training.value + gap, 1.0), training.rows)
        return Signal(name, was_trained, was, has_become, alert=_rose(highest, now) or _rose(before, now))

    trained = _expected_classes(classifier)
    before, now = (_answered_classes(classifier, answers, renamed or {}) for answers in (earlier, recent))

    def is_unsure(answer: Judged) -> bool:
        return low is not None and answer.confidence < low - ROUNDING

    signals = [
        signal("abstentions", _expected_abstentions(classifier), lambda each: not each.answered, model_gap),
        signal("low_confidence", unsure, is_unsure, model_gap),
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
    return Drift(
        model=model,
        ref=ref or model,
        answers=len(cases),
        low_confidence=low,
        training_confidence=mean,
        signals=signals,
        topics=topics[:MAX_TOPICS],
        classes=_class_shares(trained, before, now),
        column_changes=column_changes(classifier, [case.cells for case in cases]) if len(cases) >= FEWEST else [],
    )


def versions_with_same_origin(version: int, moves: Sequence[Move], fresh_starts: Collection[str]) -> set[int]:
    """Return the versions that share with `version` their latest ancestor made by an action in `fresh_starts`.

    The moves tell this even of deleted versions, since the first move to a version is the one that made it.
    """
    origins: dict[int, int] = {}
    for move in reversed(moves):
        if move.version is not None and move.version not in origins:
            is_fresh = move.action in (*fresh_starts, *_ONLY_MOVES) or move.previous is None
            origins[move.version] = move.version if is_fresh else origins.get(move.previous or 0, move.version)
    return {version} | {number for number, origin in origins.items() if origin == origins.get(version)}


def _share(outcomes: Sequence[Judged], counts: Callable[[Judged], bool]) -> Share | None:
    return Share(sum(map(counts, outcomes)) / len(outcomes), len(outcomes)) if outcomes else None


def _rose(before: Share | None, now: Share | None) -> bool:
    return before is not None and now is not None and now.rows >= FEWEST and rose(before, now, ALPHA, MIN_RISE)


def _unsure_instances(classifier: Classifier, low: float) -> float:
    """Return the share of a table's own instances that are answered with a confidence below `low`.

    A leaf or a rule gives many rows one confidence, which may lie just below `low` in this model and in no fold's.
    """
    data = classifier.learner.data
    if classifier.learned.lazy or data.features.texts:
        return 0.0
    rows = data.order[:EARLIEST]
    is_unsure = classifier.answer(data.cases.take(rows)).best_confidence < low - ROUNDING
    return float(np.average(is_unsure, weights=data.weights[rows]))


def _effective_rows(classifier: Classifier, rows: int) -> int:
    """Return how many rows of equal weight measure a share as precisely as so many of the model's weighted ones."""
    if classifier.schema.weight is None:
        return rows
    return max(round(rows * classifier.input_summary.rows / len(classifier.base)), 1)


def _expected_abstentions(classifier: Classifier) -> Share | None:
    """The share with no answer among the rows that a promise was measured on, if there is one."""
    policy = classifier.policy
    if policy is None or policy.coverage is None:
        return None
    return Share(1 - policy.coverage, _effective_rows(classifier, policy.rows))


def _expected_classes(classifier: Classifier) -> Counter[str]:
    """Return how many held-out rows had each class first. Costs and rules can move that far from the class sizes."""
    estimate, features = classifier.estimate, classifier.learner.features
    if estimate is None or not estimate.class_shares:
        sizes = classifier.learner.data.class_weights if classifier.schema.weight else features.class_counts
        return Counter(dict(zip(features.classes, map(round, sizes.tolist()), strict=True)))
    return Counter({label: round(share * estimate.rows) for label, share in estimate.class_shares.items() if share})


def _answered_classes(classifier: Classifier, answers: Sequence[Judged], renamed: Mapping[str, str]) -> Counter[str]:
    """Return how many answers had each class, under its present name.

    A version that gave a class which the model now lacks is left out, since its answers were divided differently.
    """
    schema, classes = classifier.schema, set(classifier.classes)
    by_version: dict[int, Counter[str]] = defaultdict(Counter)
    for each in answers:
        by_version[each.version].update(schema.classes_of(schema.renamed(each.best, renamed)))
    return sum((counts for counts in by_version.values() if counts.keys() <= classes), Counter())


def _expected_unseen(classifier: Classifier) -> Share | None:
    """Good and Turing's estimate: new rows hold an unseen value as often as training rows hold a unique one."""
    if classifier.learner.features.texts:  # The estimate does not cover the unseen words of a text.
        return None
    codes = classifier.learner.data.cases.codes
    unique = np.zeros(len(codes), bool)
    for column in codes.T:
        _, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        unique |= (counts[which] == 1) & (column >= 0)
    weights = row_weights(classifier.learner.data.rows.table)
    return Share(float(np.average(unique, weights=weights)), _effective_rows(classifier, len(codes)))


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
    counts = np.array([[first[label], second[label]] for label in first | second])
    return total_variation(counts[:, 0], counts[:, 1])
