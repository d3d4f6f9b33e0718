"""How logged answers fared against their outcomes, from the log's tallies. Intervals are 95% intervals."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from ..answer_log.outcomes import Tally
from ..learners.answering.evaluation import Bin
from ..learners.answering.metrics import Z, wilson
from ..learners.answering.performance import row_costs
from ..learners.answering.policy import Policy
from ..learners.columns.schema import Schema
from ..learners.support.json_values import Result
from ..learners.tables.column import Cells

Interval = tuple[float, float]
Key = TypeVar("Key", int, str)
LATEST_OUTCOMES = 1000
"""The promise is also tested on about this many of the latest answers, so that a good past hides no recent failure."""


@dataclass(frozen=True)
class Figures(Result):
    """The figures of some answers. Shares are from 0 to 1, and a figure with nothing to go on is None."""

    answers: int
    """How many cases were logged, abstentions included."""
    outcomes: int
    """How many of those have an outcome."""
    outcome_share: float | None
    accuracy: float | None
    """The share of the cases with an outcome that were answered with it. An abstention counts as wrong."""
    accuracy_interval: Interval | None
    implied_accuracy: float | None
    """The accuracy that the confidences of all the answers imply. It is no measurement, and drift can mislead it."""
    precision: float | None
    """As the accuracy, but of the cases that were not abstained on. With a promise, only of what that covers."""
    precision_interval: Interval | None
    recall: float | None
    """With several labels a row: the share of the outcomes' labels that were given."""
    recall_interval: Interval | None
    micro_f1: float | None
    """With several labels a row: the F1 of all the labels, also of those that a promise does not cover."""
    coverage: float | None
    """The share of all the cases that were not abstained on."""
    coverage_interval: Interval | None
    cost: float | None
    """The mean cost of a case with an outcome. An abstention costs as an error does."""
    cost_interval: Interval | None

    @classmethod
    def of(cls, tallies: Sequence[Tally], schema: Schema, policy: Policy | None, **own_fields: object) -> Self:
        """Sum up tallies, by the costs of `policy`. `own_fields` are those of a subclass."""
        given, judged = [each for each in tallies if each.answered], _with_outcome(tallies)
        answers, outcomes, right = _count(tallies), _count(judged), _count(filter(_is_right, judged))
        has_promise = policy is not None and policy.precision is not None
        all_labels = _given_labels(judged, schema)
        labels = _promised_labels(judged, schema) if has_promise else all_labels
        given_and_judged, right_labels = _count(labels), _count(filter(_is_right, labels))
        recall = recall_interval = micro_f1 = None
        if schema.multi_label:
            found, true_labels = _count(filter(_is_right, all_labels)), _true_labels(judged, schema).total()
            recall, recall_interval = _share(found, true_labels), _interval(found, true_labels)
            micro_f1 = _share(2 * found, true_labels + _count(all_labels))
        cost, cost_interval = _mean_cost(judged, policy)
        return cls(
            answers=answers,
            outcomes=outcomes,
            outcome_share=_share(outcomes, answers),
            accuracy=_share(right, outcomes),
            accuracy_interval=_interval(right, outcomes),
            implied_accuracy=_share(sum(each.total_confidence for each in given), answers),
            precision=_share(right_labels, given_and_judged),
            precision_interval=_interval(right_labels, given_and_judged),
            recall=recall,
            recall_interval=recall_interval,
            micro_f1=micro_f1,
            coverage=_share(_count(given), answers),
            coverage_interval=_interval(_count(given), answers),
            cost=cost,
            cost_interval=cost_interval,
            **own_fields,
        )


@dataclass(frozen=True)
class PeriodFigures(Figures):
    """The figures of the answers that were given in an hour, a day or a week."""

    start: str


@dataclass(frozen=True)
class VersionFigures(Figures):
    """The figures of the answers that one version gave."""

    version: int
    promise: float | None
    """The precision that its policy promised. None also if it has been deleted."""


@dataclass(frozen=True)
class ClassFigures(Result):
    label: str
    answers: int
    """How often it was the answer."""
    outcome_share: float | None
    """The share of those answers that have an outcome."""
    precision: float | None
    precision_interval: Interval | None
    outcomes: int
    """How often it was the outcome."""
    recall: float | None
    recall_interval: Interval | None


def grouped(tallies: Iterable[Tally], key: Callable[[Tally], Key]) -> dict[Key, list[Tally]]:
    """Return the tallies for each value of `key`, in ascending order of that."""
    groups = defaultdict(list)
    for tally in tallies:
        groups[key(tally)].append(tally)
    return {value: groups[value] for value in sorted(groups)}


def class_figures(tallies: Sequence[Tally], schema: Schema) -> list[ClassFigures]:
    """Return the figures of each class that was an answer or an outcome, those with the most errors first."""
    answers, judged, right = (Counter[str]() for _ in range(3))
    outcomes = _true_labels(tallies, schema)
    for tally in _given_labels(tallies, schema):
        answers[tally.best] += tally.answers
        judged[tally.best] += tally.answers * (tally.outcome is not None)
        right[tally.best] += tally.answers * _is_right(tally)

    def errors(label: str) -> int:
        return judged[label] + outcomes[label] - 2 * right[label]

    return [
        ClassFigures(
            label=label,
            answers=answers[label],
            outcome_share=_share(judged[label], answers[label]),
            precision=_share(right[label], judged[label]),
            precision_interval=_interval(right[label], judged[label]),
            outcomes=outcomes[label],
            recall=_share(right[label], outcomes[label]),
            recall_interval=_interval(right[label], outcomes[label]),
        )
        for label in sorted(answers | outcomes, key=lambda label: (-errors(label), -answers[label], label))
    ]


def calibration(tallies: Sequence[Tally]) -> list[Bin]:
    """Return, for each band of confidence, how often the first class was the outcome, whether or not it was given."""
    bins = []
    for group in grouped(_with_outcome(tallies), lambda each: each.confidence_bin).values():
        rows, hits = _count(group), _count(each for each in group if each.best == each.outcome)
        bins.append(Bin(rows, sum(each.total_confidence for each in group) / rows, hits / rows))
    return bins


def broken_promise(
    tallies: Sequence[Tally], schema: Schema, promises: Mapping[int, float | None], version: int
) -> str | None:
    """Return a sentence if the precision is clearly below the promise: if its whole interval is.

    `version` is the one that answers now, and there is no alert unless it promises. Its own answers are tested, and so
    are the latest of all versions, since one that is replaced every night gets its outcomes too late. Each answer is
    held to the promise of its version, if that is known.
    """
    if promises[version] is None:
        return None
    promise_of = {each.version: promises.get(each.version) or 0.0 for each in tallies}
    judged = [each for each in _with_outcome(_promised_labels(tallies, schema)) if promise_of[each.version]]
    latest: list[Tally] = []
    for period in reversed(grouped(judged, lambda each: each.period).values()):
        for group in reversed(grouped(period, lambda each: each.version).values()):
            if _count(latest) < LATEST_OUTCOMES:
                latest += group
    own = [each for each in judged if each.version == version]
    for group, which in ((own, f"answers of version {version}"), (latest, "latest answers")):
        if rows := _count(group):
            right = _count(filter(_is_right, group))
            promised = sum(promise_of[each.version] * each.answers for each in group) / rows
            if (highest := wilson(right, rows)[1]) < promised - 1e-9:
                return (
                    f"The promise is broken: of the {rows:,} {which} that have an outcome, {right / rows:.1%} are "
                    f"right (at most {highest:.1%}, allowing for chance), and {promised:.1%} was promised."
                )
    return None


def _mean_cost(judged: Sequence[Tally], policy: Policy | None) -> tuple[float | None, Interval | None]:
    """Return the mean cost and its interval. With no costs in the policy, that is a share of errors."""
    if not judged:
        return None, None
    rows = np.array([each.answers for each in judged])
    truth = Cells.of(each.outcome or "" for each in judged)
    costs = row_costs(policy, truth, np.array([_is_right(each) for each in judged]))
    total, mean = int(rows.sum()), float(np.average(costs, weights=rows))
    if policy is None or not policy.costs:
        return mean, wilson(mean * total, total)
    # As in Agresti and Coull's interval, add Z²/2 right rows and as many of the dearest errors.
    costs, weights = np.append(costs, [0, max(1, *policy.costs.values())]), np.append(rows, [Z * Z / 2] * 2)
    centre = float(np.average(costs, weights=weights))
    error = math.sqrt(np.average((costs - centre) ** 2, weights=weights) / weights.sum())
    return mean, (max(centre - Z * error, 0.0), centre + Z * error)


def _true_labels(tallies: Iterable[Tally], schema: Schema) -> Counter[str]:
    """Return how many outcomes have each label."""
    counts = Counter[str]()
    for tally in tallies:
        for label in () if tally.outcome is None else schema.classes_of(tally.outcome):
            counts[label] += tally.answers
    return counts


def _given_labels(tallies: Iterable[Tally], schema: Schema) -> list[Tally]:
    """Return a tally for each label that was given. One of a set is right if the outcome has it too."""
    return [
        tally._replace(
            best=label, outcome=label if tally.outcome and label in schema.classes_of(tally.outcome) else tally.outcome
        )
        for tally in tallies
        if tally.answered
        for label in schema.classes_of(tally.best)
    ]


def _promised_labels(tallies: Iterable[Tally], schema: Schema) -> list[Tally]:
    """Return the given labels that a promise covers: the learner's, and not those of a rule or a taught example."""
    return [each for each in _given_labels(tallies, schema) if each.best not in schema.classes_of(each.overruled)]


def _is_right(tally: Tally) -> bool:
    return tally.answered and tally.best == tally.outcome


def _with_outcome(tallies: Iterable[Tally]) -> list[Tally]:
    return [each for each in tallies if each.outcome is not None]


def _count(tallies: Iterable[Tally]) -> int:
    return sum(each.answers for each in tallies)


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def _interval(part: int, whole: int) -> Interval | None:
    return wilson(part, whole) if whole else None
