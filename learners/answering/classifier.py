"""A trained model, whole: the way from the user's rows to answers."""

from typing import Any

import numpy as np

from ..contract import Explanation, Learner
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.features import Features
from ..encoding.row_hashes import Keyer
from ..encoding.schema import FORMS, Schema
from ..instances import InstanceBase
from ..language.analyser import Names
from ..support.arrays import Floats, Words
from ..support.derived import derived
from ..support.errors import UsageError
from ..support.object_graph import flatten, rebuild
from ..support.stored import Stored
from ..tables.table import Case, Table
from ..tables.values import MISSING
from .answers import Answers
from .calibration import Calibration, fit_temperature
from .held_out import HeldOut, held_out_everywhere
from .scoring import MOST_SCORES_AT_ONCE as MOST_SCORES_AT_ONCE
from .scoring import scores_of


class Classifier(Stored):
    """Everything that one version needs to answer. `training` and `teaching` make these."""

    selection: dict[str, Any] | None = None
    """Where `auto` chose the learner: its leaderboard, and its estimate of the accuracy."""
    forgotten: Words = np.empty(0, np.uint64)
    """The identities of forgotten instances: enough to drop them from the next training, without their content."""
    forgotten_classes: tuple[int, ...] = ()
    """The hashes of forgotten labels."""

    def __init__(
        self,
        base: InstanceBase,
        learned: Learner[Any],
        calibration: Calibration,
        selection: dict[str, Any] | None = None,
    ) -> None:
        self.selection = selection
        self.schema: Schema = learned.data.schema
        self.base, self.learned, self.calibration = base, learned, calibration
        self.vocabulary: Features | None = None if learned.lazy else learned.features

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the objects side by side: following a deep tree's links would overflow the stack."""
        return rebuild, (list(flatten(self)),)

    @derived
    def learner(self) -> Learner[Any]:
        """The learner, joined to its instances."""
        return self.learned.attach(lambda: Dataset(self.schema, self.base.rows, self.vocabulary))

    def encode(self, table: Table, names: Names | None = None) -> Cases:
        return Cases.encode(self.learner.features, self.schema.analyse(self.schema.align(table), names))

    def encode_one(self, case: Case, names: Names | None = None) -> Cases:
        schema = self.schema
        record = schema.record(case)
        for name in schema.analysed:
            record[name + FORMS] = schema.forms([record[name]], names)[0]
        return Cases.encode_one(self.learner.features, record)

    def answer(self, cases: Cases, model: str = "", min_confidence: float | None = None) -> Answers:
        """Score the cases, and decide where to abstain and where a taught example overrules the learner."""
        learner, calibration = self.learner, self.calibration
        scores = scores_of(learner, cases)
        abstained = np.isnan(scores[:, 0])
        if cases.texts and learner.reads_forms:
            abstained |= cases.blank()
        elif cases.texts and not MISSING.isdisjoint(cases.texts[0]):
            abstained |= cases.blank() & [MISSING.issuperset(texts) for texts in zip(*cases.texts, strict=True)]
        if np.count_nonzero(abstained):
            scores[abstained] = self._prior
        if calibration.threshold is not None:
            abstained |= calibration.out_of_scope(scores)
        answers = Answers(self, model, cases, scores, abstained, self._recall(cases))
        if min_confidence is not None:
            if not 0 <= min_confidence <= 1:
                raise UsageError(f"The least confidence must be from 0 to 1, not {min_confidence}.")
            abstained |= answers.confidences.max(axis=1) < min_confidence
        if answers.taught:
            abstained[list(answers.taught)] = False
        return answers

    def cross_validated(self) -> tuple[HeldOut, Floats]:
        """Return the held-out predictions of every instance, and their confidences, rows by classes.

        `HeldOut.rows` indexes `learner.data`. Where the learner abstains, the confidences are the class frequencies.
        """
        held = held_out_everywhere(self.learner)
        calibration = fit_temperature(held, self.learner.votes, len(held))
        return held, calibration.of_held_out(held, self.learner.features.class_counts)

    def rehearse(self, names: Names | None = None) -> None:
        """Answer a case, so that whatever answering needs is loaded now, or fails now."""
        case = {name: "a" if kind == "text" else "" for name, kind in self.schema.kinds.items()}
        if self.learner.lazy:  # For a search, an empty case is the slowest of all: everything ties.
            case = {name: self.learner.data.rows.table.columns[name][0] for name in case}
        if self.schema.analyser:
            self.schema.analyser.load()
        self.answer(self.encode_one(case, names))

    def explain(self, answers: Answers, row: int = 0) -> Explanation:
        """The reason for one of this classifier's answers."""
        answer, winner = answers[row], int(answers.best[row])
        if row in answers.taught:
            instance, label = answers.taught[row][1], answers.classes[winner]
            return Explanation(f"It is identical to example #{instance}, taught as {label}.", [], {"taught": instance})
        if answer.label is None and np.array_equal(answers.scores[row], self._prior):
            return Explanation("No answer: the model knows too little of this text.", [], {"abstained": True})
        reason = self.learner.explain(answers.cases.take(np.array([row])), winner)
        notes = [f"{name} = {value} was not seen in training" for name, value in answer.unseen.items()]
        if answer.label is None:
            summary = f"No answer: the best class, {answers.classes[winner]}, is too uncertain."
            return Explanation(summary, [reason.summary, *reason.lines, *notes], {**reason.facts, "abstained": True})
        return Explanation(reason.summary, reason.lines + notes, reason.facts)

    @derived
    def _prior(self) -> Floats:
        """Scores whose confidences are the class frequencies."""
        return self.calibration.scores_for(self.learner.features.class_counts)

    @derived
    def _taught(self) -> tuple[Keyer, dict[int, tuple[int, int]]] | None:
        rows = self.base.taught_rows()
        if rows is None:
            return None
        features = self.learner.features
        classes = Dataset(self.schema, rows).classes_in(features).tolist()
        latest = dict(zip(rows.keys.tolist(), zip(classes, rows.ids.tolist(), strict=True), strict=True))
        return Keyer(features), latest

    def _recall(self, cases: Cases) -> dict[int, tuple[int, int]]:
        if self._taught is None:
            return {}
        keyer, latest = self._taught
        return {row: latest[key] for row, key in enumerate(keyer(cases).tolist()) if key in latest}
