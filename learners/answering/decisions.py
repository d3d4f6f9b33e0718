"""From scores to decisions: where a rule or a taught example decides, which class wins, and where to abstain."""

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..columns.labels import respell_labels
from ..columns.schema import Schema
from ..conditions import NO_RULE
from ..contract import Learner
from ..encoding.cases import Cases
from ..encoding.features import UNSEEN
from ..support.arrays import Flags, Floats, Ints
from ..support.derived import derived
from ..support.errors import UsageError, suggest
from ..tables.column import Cells
from ..tables.values import MISSING, spell
from .calibration import Calibration
from .lessons import LessonIndex
from .policy import Policy

if TYPE_CHECKING:
    from .written_rules import DecisionList

NO_INPUT = "The case has no input."
FEW_RANKS = 5
"""Up to this many top classes are found by repeated argmin, which for a batch is much quicker than a full sort."""


class Decider(Protocol):
    """What decisions need of a `Classifier`."""

    schema: Schema
    calibration: Calibration
    policy: Policy | None

    @property
    def learner(self) -> Learner[Any]: ...
    @property
    def classes(self) -> list[str]: ...
    @property
    def decision_list(self) -> "DecisionList": ...
    @property
    def lessons(self) -> LessonIndex | None: ...
    @property
    def required_inputs(self) -> list[str]: ...
    def decide(self, cases: Cases, scores: Floats, *, use_lessons: bool = True) -> "Decisions": ...


def class_number(classes: list[str], label: object) -> int:
    """Return the index in `classes` of a label as a caller wrote it. Raises `UsageError` if it is not there."""
    name = respell_labels(Cells.filled(spell(label), 1), classes)[0]
    if name not in classes:
        raise UsageError(f"The model has no class {name!r}.{suggest(name, classes)}")
    return classes.index(name)


def uninformed(learner: Learner[Any], cases: Cases, scores: Floats) -> Flags:
    """Return which cases give the learner no evidence: it abstains, or their texts have no term that it knows."""
    no_evidence: Flags = np.isnan(scores[:, 0])
    if cases.texts and learner.reads_forms:
        no_evidence |= cases.blank()
    elif cases.texts and not MISSING.isdisjoint(cases.texts[0]):
        no_evidence |= cases.blank() & [MISSING.issuperset(texts) for texts in zip(*cases.texts, strict=True)]
    return no_evidence


class Decisions:
    """What a classifier decides for a batch of cases, as arrays. It modifies the learner's `scores` in place.

    This is the one way from scores to decisions, and whatever kb says about a version is read from it. Without
    `use_lessons`, taught examples decide nothing. Raises `UsageError` unless `min_confidence` is None or from 0 to 1.
    """

    def __init__(
        self,
        classifier: Decider,
        cases: Cases,
        scores: Floats,
        min_confidence: float | None = None,
        *,
        use_lessons: bool = True,
        refused: dict[int, str] | None = None,
    ) -> None:
        self.classifier, self.cases, self.scores = classifier, cases, scores
        self.min_confidence = min_confidence
        self.classes = classifier.classes
        """The learner's classes, and then any that only a rule gives."""
        calibration, policy = classifier.calibration, classifier.policy
        self.uninformed = self.abstained = uninformed(classifier.learner, cases, scores)
        if np.count_nonzero(self.uninformed):
            scores[self.uninformed] = calibration.scores_for(cases.features.class_counts)
        self.taught = classifier.lessons.find(cases) if use_lessons and classifier.lessons else {}
        """The rows that are identical to a taught example. A rule of the policy takes precedence over the example."""
        self.rule: Ints | None = classifier.decision_list.first_match(cases) if policy and policy.rules else None
        """If there are rules: the number of the one that decides each row, or `NO_RULE`."""
        # Each of these makes a new array, since `abstained` starts as the same object as `uninformed`.
        if calibration.threshold is not None:
            self.abstained = self.abstained | calibration.out_of_scope(scores)
        if min_confidence is not None:
            if not 0 <= min_confidence <= 1:
                raise UsageError(f"The minimum confidence must be from 0 to 1, not {min_confidence}.")
            self.abstained = self.abstained | (self.best_confidence < min_confidence)
        if policy and policy.threshold:
            self.abstained = self.abstained | (self.best_confidence < policy.threshold)
        if self.taught or self.rule is not None:
            self.abstained = self.abstained & (self.overruled < 0)
        self.refused = refused or {}
        """The reason for each row that gets no answer even from a rule: it has no input, or a misnamed one."""
        if without_input := cases.without_input():
            self.refused = dict.fromkeys(without_input, NO_INPUT) | self.refused
        if self.refused:
            self.abstained = self.abstained.copy()
            self.abstained[list(self.refused)] = True

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def promised_guesses(self) -> Cells:
        """The part of each guess that a promised precision covers, in the rows that are not `overruled`."""
        return self.guesses

    @derived
    def overruled(self) -> Ints:
        """The class that a rule or a taught example gives each row; -1 where the learner decides."""
        given = np.full(len(self), -1)
        for row, lesson in self.taught.items():
            given[row] = lesson.class_number
        if self.rule is not None and (policy := self.classifier.policy):
            winners = np.array([self.classes.index(rule.label) for rule in policy.rules])
            given = np.where(self.rule == NO_RULE, given, winners[self.rule])
        return given

    @derived
    def best(self) -> Ints:
        """Each row's first class, as an index into `classes`, even where the model abstains."""
        policy = self.classifier.policy
        if policy and policy.costs:
            best: Ints = (self.confidences * policy.weights(self.classes)).argmax(axis=1)
        else:
            best = self.scores.argmax(axis=1)
        if self.taught or self.rule is not None:
            return np.where(self.overruled < 0, best, self.overruled)
        return best

    @derived
    def confidences(self) -> Floats:
        """Rows by `classes`. Each row sums to 1. A rule or a taught example is certain."""
        confidences = self.classifier.calibration.confidences(self.scores)
        if self.taught or self.rule is not None:
            confidences = self._padded(confidences, 0.0)
            rows = np.flatnonzero(self.overruled >= 0)
            confidences[rows] = 0.0
            confidences[rows, self.overruled[rows]] = 1.0
        return confidences

    @derived
    def best_confidence(self) -> Floats:
        """Each row's confidence in its first class."""
        return self.confidences[np.arange(len(self)), self.best]

    @derived
    def guesses(self) -> Cells:
        """Each row's first answer as a cell of the label column, even where the model abstains."""
        return Cells(self.best, self.classes)

    @derived
    def margins(self) -> Floats:
        """How far each row's first class is from the second in confidence. A small margin is worth a review."""
        if len(self.classes) == 1:
            return self.best_confidence
        margins: Floats = np.abs(self.best_confidence - self.confidences[np.arange(len(self)), self.ranks(2)[:, 1]])
        return margins

    @derived
    def labels(self) -> list[str | None]:
        """Each row's label; None where the model abstains."""
        names: list[str | None] = [*self.classes, None]
        return list(map(names.__getitem__, np.where(self.abstained, -1, self.best).tolist()))

    @derived
    def unseen(self) -> dict[int, dict[str, str]]:
        """For each row that has any: its cells whose value did not occur in training."""
        cases, features = self.cases, self.cases.features
        candidate_rows = set((cases.codes == UNSEEN).nonzero()[0].tolist()) if features.nominal else set()
        for date in features.dates:
            candidate_rows.update(cases.lacks(date).nonzero()[0].tolist())
        unseen = {row: cells for row in candidate_rows if (cells := cases.unseen(row))}
        if features.texts:
            rows, columns = self.classifier.learner.unknown_texts(cases).nonzero()
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
                unseen.setdefault(row, {})[features.texts[column]] = cases.texts[column][row]
        return unseen

    def right(self, truth: Cells) -> Flags:
        """Return which rows are answered with their label in `truth`, or their whole set. An abstention is not."""
        return self.guesses.equal(truth) & ~self.abstained

    def given_classes(self) -> tuple[Ints, Ints]:
        """Return the row and the class of each label that is given."""
        rows = np.flatnonzero(~self.abstained)
        return rows, self.best[rows]

    def claims(self, truth: Cells) -> tuple[Ints, Floats, Flags]:
        """Return, for each label that the learner itself gives: its row, its confidence, and whether it is right."""
        rows = np.flatnonzero((self.overruled < 0) & ~self.abstained)
        return rows, self.best_confidence[rows], self.right(truth)[rows]

    def answered_at(self, threshold: float) -> Flags:
        """Return which rows would get an answer if the policy had this threshold."""
        return ~self.abstained & (self.best_confidence >= threshold)

    @derived
    def missing(self) -> dict[int, list[str]]:
        """For each row that has any: the columns that it has no value in, although every training row had one."""
        return self.cases.missing_cells(lambda name: name in self.classifier.required_inputs)

    def ranks(self, top: int | None = None, rows: slice = slice(None)) -> Ints:
        """Return the first `top` classes of some `rows`: the best, and then the others by their scores."""
        keys = self._padded(-self.scores[rows], np.inf)
        keys[np.arange(len(keys)), self.best[rows]] = -np.inf
        if top is not None and top <= FEW_RANKS < min(keys.shape):
            return _smallest(keys, top)
        return keys.argsort(axis=1, kind="stable")[:, :top]

    def _padded(self, values: Floats, filler: float) -> Floats:
        """Return rows by the learner's classes, with a column added for each class that only a rule gives."""
        if extra := len(self.classes) - values.shape[1]:
            return np.hstack([values, np.full((len(values), extra), filler, values.dtype)])
        return values


def _smallest(keys: Floats, count: int) -> Ints:
    """Return the indices of each row's `count` smallest keys, as a stable sort would. It overwrites `keys`."""
    np.minimum(keys, np.finfo(keys.dtype).max, out=keys)
    places = np.empty((len(keys), count), np.int64)
    for rank in range(count):
        places[:, rank] = keys.argmin(axis=1)
        keys[np.arange(len(keys)), places[:, rank]] = np.inf
    return places
