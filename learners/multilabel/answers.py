"""The answers of a multi-label model: from each label's probability to a set of labels, with its reasons."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, Protocol

import numpy as np

from ..answering.answers import Answer, Answers
from ..answering.decisions import NO_INPUT, Decider, class_number, uninformed
from ..answering.extras import NO_EXTRAS, Extras
from ..answering.lessons import Lesson
from ..answering.reasons import TAUGHT_REASON
from ..encoding.cases import Cases
from ..explanation import Explanation
from ..support.arrays import Flags, Floats, Ints
from ..support.derived import derived
from ..support.errors import UsageError
from ..tables.column import Cells
from ..tables.label_sets import cell_of, labels_of
from .calibration import LabelTable, set_probabilities


class LabelSetDecider(Decider, Protocol):
    """What the answers need of a `MultiLabelClassifier`."""

    always_labelled: bool

    @property
    def label_table(self) -> LabelTable: ...
    @property
    def taught_labels(self) -> dict[int, list[int]]: ...


class LabelSetAnswers(Answers):
    """Each row's answer is a sorted list of labels, or None. `classes` are the single labels.

    `confidences` has each label's own probability, so its rows need not sum to 1.
    """

    def __init__(
        self,
        classifier: LabelSetDecider,
        cases: Cases,
        scores: Floats,
        min_confidence: float | None = None,
        model: str = "",
        extras: Extras = NO_EXTRAS,
        refused: dict[int, str] | None = None,
        *,
        use_lessons: bool = True,
    ) -> None:
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise UsageError(f"The minimum confidence must be from 0 to 1, not {min_confidence}.")
        self.classifier, self.cases, self.scores, self.classes = classifier, cases, scores, classifier.classes
        self.min_confidence, self.model, self.extras = min_confidence, model, extras
        self.uninformed = uninformed(classifier.learner, cases, scores)
        self.taught = classifier.lessons.find(cases) if use_lessons and classifier.lessons else {}
        self.rule, self._always_labelled = None, classifier.always_labelled
        self.refused = dict.fromkeys(cases.without_input(), NO_INPUT) | (refused or {})
        self.thresholds: Floats = classifier.label_table.thresholds
        """For each of the learner's labels, the probability from which it is given."""
        self.probabilities, self.chosen = self._learners_choice(classifier)
        """Rows by `classes`: each label's probability, and whether it is in the row's set, answered or not."""
        self.certain: Flags = np.zeros_like(self.chosen)
        """Where a lesson or a rule decides the label."""
        self._apply_lessons(classifier)
        self.matching_rules = self._apply_rules()
        """Rows by the rules of the policy."""
        is_decided = self.certain.any(axis=1)
        self.abstained = (self.uninformed | self._withhold_unsure_labels()) & ~is_decided
        if min_confidence is not None:
            self.abstained |= (self.best_confidence < min_confidence) & ~is_decided
        self.abstained[list(self.refused)] = True
        self.reasons = self._ranked_reasons(extras.reasons, extras.why) if extras.reasons else []

    def _learners_choice(self, classifier: LabelSetDecider) -> tuple[Floats, Flags]:
        probabilities = classifier.label_table.probabilities(self.scores)
        chosen = probabilities >= self.thresholds
        if classifier.always_labelled:
            chosen[np.arange(len(self)), probabilities.argmax(axis=1)] = True
        if self.uninformed.any():
            probabilities[self.uninformed] = self.cases.features.class_counts / len(classifier.learner.data)
            chosen[self.uninformed] = False
        return self._padded(probabilities, 0.0), self._padded(chosen, False)  # type: ignore[arg-type, return-value]

    def _apply_lessons(self, classifier: LabelSetDecider) -> None:
        for row, lesson in self.taught.items():
            self.chosen[row] = False
            self.chosen[row, classifier.taught_labels[lesson.instance_id]] = True
            self.probabilities[row], self.certain[row] = self.chosen[row], True

    def _apply_rules(self) -> Flags:
        """Every rule that a case satisfies adds its label."""
        policy = self.classifier.policy
        if not policy or not policy.rules:
            return np.zeros((len(self), 0), np.bool_)
        matches = self.classifier.decision_list.all_matches(self.cases)
        for rule, rows in zip(policy.rules, matches.T, strict=True):
            label = self.classes.index(rule.label)
            self.probabilities[rows, label], self.chosen[rows, label], self.certain[rows, label] = 1.0, True, True
        return matches

    def _withhold_unsure_labels(self) -> Flags:
        """Take out the labels below the threshold of a promised precision. Return the rows that lose all of theirs."""
        policy = self.classifier.policy
        if not policy or not policy.threshold:
            return np.zeros(len(self), np.bool_)
        sure = self.chosen & (self.probabilities >= policy.threshold)
        lose_all = np.asarray(self.chosen.any(axis=1) & ~sure.any(axis=1))
        self.chosen[~lose_all] = sure[~lose_all]
        return lose_all

    @derived
    def given(self) -> Flags:
        """Rows by `classes`: which labels are in the answer."""
        given: Flags = self.chosen & ~self.abstained[:, None]
        return given

    @derived
    def overruled(self) -> Ints:
        """0 where a taught example decides the whole row, and otherwise -1."""
        return np.where(self.certain.all(axis=1), 0, -1)

    @derived
    def confidences(self) -> Floats:
        return self.probabilities

    @derived
    def best(self) -> Ints:
        """Each row's first label in the ranking."""
        best: Ints = (self.probabilities + self.chosen).argmax(axis=1)
        return best

    @derived
    def best_confidence(self) -> Floats:
        """The probability that the whole set is right."""
        return set_probabilities(self.probabilities, self.chosen, always_labelled=self._always_labelled)

    @derived
    def margins(self) -> Floats:
        """How far from even odds the least certain label is."""
        margins: Floats = np.abs(2 * self.probabilities - 1).min(axis=1)
        return margins

    @derived
    def guesses(self) -> Cells:
        return self._as_sets(self.chosen)

    @property
    def promised_guesses(self) -> Cells:
        """Each row's set without the labels that a rule or a lesson gives."""
        return self._as_sets(self.chosen & ~self.certain)

    def _as_sets(self, chosen: Flags) -> Cells:
        packed = np.packbits(chosen, axis=1)
        keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
        _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
        sets = [[self.classes[label] for label in chosen[row].nonzero()[0].tolist()] for row in first.tolist()]
        return Cells(codes, list(map(cell_of, sets)))

    @derived
    def labels(self) -> list[list[str] | None]:  # type: ignore[override]
        """Each row's sorted labels; None where the model abstains."""
        rows = zip(self.guesses.tolist(), self.abstained.tolist(), strict=True)
        return [None if abstained else list(labels_of(cell)) for cell, abstained in rows]

    @derived
    def points(self) -> None:
        return None

    def holds(self, truth: Cells) -> Flags:
        """Return, as rows by `classes`, which labels the sets in `truth` hold."""
        return self.classifier.schema.memberships(truth, self.classes).dense(len(self.classes))

    def given_classes(self) -> tuple[Ints, Ints]:
        rows, labels = self.given.nonzero()
        return rows, labels

    def claims(self, truth: Cells) -> tuple[Ints, Floats, Flags]:
        own = self.given & ~self.certain
        return own.nonzero()[0], self.probabilities[own], self.holds(truth)[own]

    def answered_at(self, threshold: float) -> Flags:
        keeps_one = (self.chosen & (self.probabilities >= threshold)).any(axis=1)
        answered: Flags = ~self.abstained & (keeps_one | ~self.chosen.any(axis=1))
        return answered

    def ranks(self, top: int | None = None, rows: slice = slice(None)) -> Ints:
        """Return the first `top` labels of some `rows`: those of the set, then the others, each by probability."""
        return (-self.probabilities[rows] - self.chosen[rows]).argsort(axis=1, kind="stable")[:, :top]

    def as_dicts(self, top: int | None = None, rows: slice = slice(None)) -> list[dict[str, Any]]:
        """As for one label a row, but the ranking has at least every label of the answer."""
        sizes = self.chosen[rows].sum(axis=1).tolist()
        records = super().as_dicts(top and max([top, *sizes]), rows)
        for record, row, size in zip(records, range(len(self))[rows], sizes, strict=True):
            record |= {"label": self.labels[row], "confidence": self.best_confidence.item(row)}
            if top is not None:
                del record["ranking"][max(top, size) :]
        return records

    def columns(self, top: int | None = 1, rows: slice = slice(None)) -> dict[str, list[Any]]:
        """As for one label a row, with a list in `label`. There is no second-best set, so `top` adds nothing."""
        columns = super().columns(1, rows)
        for name in columns:
            if name.startswith("reason_") and name not in self.extras.kept:
                place = int(name.removeprefix("reason_")) - 1
                columns[name] = [_reasons_at(each, place, self.extras.why) for each in self.reasons[rows]]
        return columns

    def at(self, row: int) -> "LabelSetAnswer":
        return LabelSetAnswer(self, row)

    def _labels_in(self, row: int) -> list[str]:
        return [self.classes[label] for label in np.flatnonzero(self.chosen[row]).tolist()]

    def _rule_for(self, row: int, label: int) -> int | None:
        """Return the index of the first rule that adds a label to a row, if one does."""
        rules = self.classifier.policy.rules if self.classifier.policy else ()
        matching = np.flatnonzero(self.matching_rules[row]).tolist()
        return next((number for number in matching if rules[number].label == self.classes[label]), None)

    def _ranked_reasons(self, count: int, why: object) -> list[list[str]]:
        """Return, for each row, up to `count` terms for each of its labels, or for the label `why` alone."""
        wanted = self.given.copy()
        if why is not None:
            wanted[:] = False
            wanted[:, class_number(self.classes, why)] = True
            wanted[list(self.refused)] = False
        learned = wanted & ~(self.certain & self.chosen) & ~self.uninformed[:, None]
        rows, labels = learned[:, : self.scores.shape[1]].nonzero()
        found = self.classifier.learner.reasons(self.cases.take(rows), labels, count)
        terms = dict(zip(zip(rows.tolist(), labels.tolist(), strict=True), found, strict=True))
        reasons: list[list[str]] = [[] for _ in range(len(self))]
        for row, label in np.argwhere(wanted).tolist():
            own = terms.get((row, label), [])
            if (rule := self._rule_for(row, label)) is not None and self.classifier.policy:
                own = [" and ".join(self.classifier.policy.rules[rule].premises)]
            elif self.certain[row, label] and self.chosen[row, label]:
                own = [TAUGHT_REASON]
            reasons[row] += own if why is not None else [f"{self.classes[label]}: {term}" for term in own]
        return reasons

    def explain_set(self, row: int, *, content: bool) -> Explanation:
        """Return the reasons for all the labels of a row. Where it has none, they are for the likeliest one."""
        if refusal := self.refused.get(row):
            return Explanation(f"No answer. {refusal}", [], {"abstained": True})
        if self.abstained[row] and self.uninformed[row]:
            return Explanation("No answer: the model knows too little of this text.", [], {"abstained": True})
        names = sorted(self._labels_in(row))
        labels = [self.classes.index(name) for name in names] or [int(self.best[row])]
        reasons = {self.classes[label]: self.explain_label(row, label, content=content) for label in labels}
        lines = [line for each in reasons.values() for line in (each.summary, *(f"  {own}" for own in each.lines))]
        facts: dict[str, Any] = {"labels": {name: each.as_dict() for name, each in reasons.items()}}
        summary = f"It has the label{'s' * (len(names) > 1)} {', '.join(names)}." if names else "No label applies."
        if self.abstained[row]:
            summary = f"No answer: {', '.join(names) or 'having no label'} is too uncertain."
            facts["abstained"] = True
        if lesson := self.taught.get(row):
            facts["taught"] = lesson.instance_id
        return Explanation(summary, lines, facts, [claim for each in reasons.values() for claim in each.statements])

    def explain_label(self, row: int, label: int, *, content: bool) -> Explanation:
        """Return why a row has a label, or lacks it."""
        name, policy = self.classes[label], self.classifier.policy
        facts: dict[str, Any] = {
            "given": self.given.item(row, label),
            "probability": self.probabilities.item(row, label),
        }
        if (rule := self._rule_for(row, label)) is not None and policy:
            facts |= {"policy": "rule", "rule_number": rule + 1}
            return Explanation(f"{name}: rule {rule + 1} of the policy adds it.", policy.rules[rule].premises, facts)
        if lesson := self.taught.get(row):
            return _taught_reason(name, lesson, facts, has_it=self.chosen.item(row, label))
        if label >= self.scores.shape[1]:
            return Explanation(f"{name}: only a rule of the policy gives it.", [], facts)
        if self.uninformed[row]:
            return Explanation(f"{name}: the model knows too little of this text.", [], facts)
        threshold = facts["threshold"] = max(self.thresholds.item(label), (policy and policy.threshold) or 0)
        summary = f"{name} has a probability of {facts['probability']:.2f}, and needs {threshold:.2f}."
        if facts["given"] and facts["probability"] < threshold:
            summary = f"{name} is the likeliest label, at {facts['probability']:.2f}, and every training row has one."
        reason = self.classifier.learner.explain(self.cases.take(np.array([row])), label)
        if content and reason.quoting:
            reason = reason.quoting
        return Explanation(summary, reason.lines, reason.facts | facts, reason.statements, reasons=reason.reasons)


def _reasons_at(reasons: list[str], place: int, why: object) -> str:
    """Return one cell with the reason at `place` of each label. With no `why`, a reason begins with its label."""
    by_label = groupby(reasons, key=lambda reason: why or reason.partition(": ")[0])
    return "; ".join(reason for _, own in by_label for reason in list(own)[place : place + 1])


def _taught_reason(name: str, lesson: Lesson, facts: dict[str, Any], *, has_it: bool) -> Explanation:
    summary = (
        f"{name}: the case is identical to example #{lesson.instance_id}, taught {'with' if has_it else 'without'} it."
    )
    return Explanation(summary, [], facts | {"taught": lesson.instance_id})


class LabelSetAnswer(Answer):
    """The answer for one row of a multi-label model."""

    __slots__ = ()
    _batch: LabelSetAnswers

    @property
    def label(self) -> list[str] | None:  # type: ignore[override]
        """The labels, sorted; an empty list if none applies; None where the model abstains."""
        labels: Sequence[str] | None = self._batch.labels[self._row]
        return None if labels is None else list(labels)

    @property
    def confidence(self) -> float:
        """The probability that exactly these labels are right. `ranking` has each label's own."""
        return float(self._batch.best_confidence.item(self._row))

    def explain(self, *, why: object = None, content: bool = False) -> Explanation:
        """Return the reasons for each label of the answer, or for the label `why`, which it may lack."""
        batch = self._batch
        if why is None:
            return batch.explain_set(self._row, content=content)
        return batch.explain_label(self._row, class_number(batch.classes, why), content=content)
