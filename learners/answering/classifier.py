"""A trained model with its schema, calibration and policy: everything between the user's rows and the answers."""

from typing import TYPE_CHECKING, Any, Self

from ..columns.schema import Schema
from ..contract import Learner
from ..encoding.cases import Cases, encode_case, encode_table
from ..encoding.dataset import Dataset
from ..encoding.features import Features
from ..instances import InstanceBase
from ..language.analyser import Names
from ..support.arrays import Floats
from ..support.derived import derived
from ..support.object_graph import flatten, rebuild
from ..support.stored import Stored, expect
from ..tables.table import Case, Table
from .answers import Answers
from .calibration import Calibration, fit_temperature
from .column_summary import InputSummary
from .decisions import Decisions
from .estimate import Estimate
from .extras import NO_EXTRAS, Extras
from .held_out import HeldOut, held_out, held_out_everywhere, scores_of
from .lessons import LessonIndex
from .metrics import Curve, curves
from .missing_inputs import always_filled
from .policy import Policy
from .selection import Selection

if TYPE_CHECKING:
    from .written_rules import DecisionList


class Classifier(Stored):
    """Everything that one version needs to answer. `training.fitting` makes these."""

    def __init__(
        self,
        base: InstanceBase,
        learned: Learner[Any],
        calibration: Calibration,
        selection: Selection | None = None,
        estimate: Estimate | None = None,
        policy: Policy | None = None,
        input_summary: InputSummary | None = None,
    ) -> None:
        self.schema: Schema = learned.data.schema
        self.base, self.learned, self.calibration = base, learned, calibration
        self.vocabulary: Features | None = None if learned.lazy else learned.features
        self.selection = selection
        """Where `auto` chose the learner: why, and what else it tried."""
        self.stored_estimate = estimate
        """Read `estimate`, which completes it."""
        self.policy = policy
        self.stored_input_summary = input_summary
        """Read `input_summary`, which completes it."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle its objects as a flat list: following a deep tree's links would overflow the stack."""
        return rebuild, (list(flatten(self)),)

    def validate(self) -> None:
        expect(isinstance(self.schema, Schema) and isinstance(self.base, InstanceBase), "a schema and instances")
        expect(isinstance(self.learned, Learner), "a learner")
        expect(isinstance(self.calibration, Calibration), "a calibration")
        expect(self.calibration.votes == self.learned.votes, "a calibration for the learner's kind of score")
        expect(isinstance(self.stored_estimate, Estimate | None), "an estimate, or none")
        expect(isinstance(self.selection, Selection | None), "a selection, or none")
        expect(isinstance(self.policy, Policy | None), "a policy, or none")
        if (summary := self.stored_input_summary) is not None:
            expect(isinstance(summary, InputSummary), "a summary of the inputs, or none")
            expect(summary.columns.keys() == self.schema.kinds.keys(), "a summary of the schema's columns")
        expect(self.base.label == self.schema.label and len(self.base), "instances with the schema's label")
        expect(self.vocabulary is None if self.learned.lazy else isinstance(self.vocabulary, Features), "a vocabulary")
        data, features = self.learner.data, self.learner.features
        columns = {
            features.source(name) for name in features.nominal + features.numeric + features.texts + features.sets
        }
        expect(columns == self.schema.kinds.keys(), "the vocabulary to have the schema's columns")
        counts = dict(zip(features.classes, features.class_counts.tolist(), strict=True))
        stored_counts = self.schema.class_counts(data.rows.table.columns[self.schema.label])
        expect(stored_counts == counts, "the vocabulary to have the instances' classes and their counts")
        self._validate_labels()

    def _validate_labels(self) -> None:
        expect(not self.schema.multi_label and type(self.calibration) is Calibration, "one label for each instance")

    @derived
    def learner(self) -> Learner[Any]:
        """The learner, joined to its instances."""
        return self.learned.attach(lambda: Dataset(self.schema, self.base.rows, self.vocabulary))

    @derived
    def classes(self) -> list[str]:
        """Every label that it can answer: the learner's classes, and then those that only a rule gives."""
        rule_labels = [rule.label for rule in self.policy.rules] if self.policy else []
        return list(dict.fromkeys(self.learner.features.classes + rule_labels))

    @derived
    def decision_list(self) -> "DecisionList":
        """The rules of the policy, ready to run."""
        from .written_rules import DecisionList

        return DecisionList(self.policy.rules if self.policy else (), self.learner)

    @derived
    def lessons(self) -> LessonIndex | None:
        """The taught examples, if there are any."""
        rows = self.base.taught_rows()
        return None if rows is None else LessonIndex(rows, self.schema, self.learner.features)

    @derived
    def required_inputs(self) -> list[str]:
        """The input columns that training always had. They are found from the instances when a case first lacks one."""
        return always_filled(self.base.rows(), self.schema.kinds)

    @derived
    def estimate(self) -> Estimate | None:
        """What to expect of its decisions on new data, as of the last training or change of policy.

        None where measuring it would have been costly. A stored estimate with no coverage measured the learner's first
        class alone. If a policy or a threshold decides otherwise, it is measured again here, which takes a training.
        """
        stored = self.stored_estimate
        decides_otherwise = self.policy is not None or self.calibration.threshold is not None
        if stored is not None and stored.coverage is None and decides_otherwise:
            return self.remeasured().stored_estimate
        return stored

    @derived
    def input_summary(self) -> InputSummary:
        """What each input column held at the last training. An old version derives it from its instances.

        Weighted rows stand for a population, which is what traffic resembles, so they count by their weights.
        """
        summary = self.stored_input_summary or InputSummary.of(self.schema, self.learner.data.rows.table)
        return summary if self.schema.weight is None else summary.weighted(self.schema, self.learner.data.rows.table)

    def encode(self, table: Table, names: Names | None = None) -> Cases:
        """Encode the user's rows. `names` finds an interface's names. Raises `InputError` if they do not fit."""
        return encode_table(self.schema, self.learner.features, table, names)

    def encode_one(self, case: Case, names: Names | None = None) -> Cases:
        """Encode one string or dict, as `encode` would but faster."""
        return encode_case(self.schema, self.learner.features, case, names)

    def answer(
        self,
        cases: Cases,
        model: str = "",
        min_confidence: float | None = None,
        extras: Extras = NO_EXTRAS,
        refused: dict[int, str] | None = None,
    ) -> Answers:
        """Answer encoded cases as the version named `model`, abstaining below `min_confidence`.

        `refused` has the reason for each row that is to get no answer.
        """
        return Answers(self, cases, scores_of(self.learner, cases), min_confidence, model, extras, refused)

    def decide(self, cases: Cases, scores: Floats, *, use_lessons: bool = True) -> Decisions:
        """Return the decisions for cases that the learner gave these `scores`, which may be overwritten."""
        return Decisions(self, cases, scores, use_lessons=use_lessons)

    def confidences_of(self, scores: Floats) -> Floats:
        """Return the calibrated confidences for the learner's scores. Where it abstains, the class frequencies."""
        return self.calibration.with_abstentions(scores, self.learner.features.class_counts)

    def held_out(self) -> HeldOut:
        """Return enough held-out predictions to calibrate and to estimate."""
        return held_out(self.learner)

    def held_out_curves(self, held: HeldOut) -> dict[int, Curve]:
        """Return how well the confidences of held-out rows separate each class from the rest, by its number."""
        return curves(self.confidences_of(held.scores), held.truth)

    def recalibrated(self, held: HeldOut) -> Self:
        """Return it with its confidences fitted to the rows `held`. The out-of-scope threshold stays."""
        old, new = self.calibration, fit_temperature(held, self.learner.votes, len(self.base))
        return self.replace(calibration=new.replace(threshold=old.threshold, measure=old.measure))

    def decide_held_out(self, held: HeldOut) -> Decisions:
        """Return what it would decide for held-out rows if they were new cases, by its calibration and its policy.

        Taught examples decide none of them, since a held-out lesson would be answered by itself.
        """
        return self.decide(self.learner.data.cases.take(held.rows), held.scores.copy(), use_lessons=False)

    def measured(self, held: HeldOut, optimism: float = 0.0) -> Self:
        """Return it with the estimate of its decisions for the rows `held`. `optimism` is as for `Estimate.of`."""
        estimate = Estimate.of(self.learner.data, held, self.decide_held_out(held), optimism) if len(held) else None
        return self.replace(stored_estimate=estimate)

    def remeasured(self, held: HeldOut | None = None) -> Self:
        """Return it with its estimate, if it has one, measured again: on `held`, or on as many rows as before."""
        if (stored := self.stored_estimate) is None:
            return self
        return self.measured(held_out(self.learner, stored.rows) if held is None else held, stored.optimism)

    def cross_validated(self) -> tuple[HeldOut, Floats]:
        """Return the held-out predictions of every instance, and their confidences, rows by classes.

        `HeldOut.rows` indexes `learner.data`. Where the learner abstains, the confidences are the class frequencies.
        """
        held = held_out_everywhere(self.learner)
        calibration = fit_temperature(held, self.learner.votes, len(held))
        return held, calibration.of_held_out(held, self.learner.features.class_counts)

    def warm_up(self, names: Names | None = None) -> None:
        """Answer a case, so that whatever answering needs is loaded now, or fails now."""
        case = {name: "a" if kind == "text" else "" for name, kind in self.schema.kinds.items()}
        if self.learner.lazy:  # For a search, an empty case is the slowest of all: everything ties.
            case = {name: self.learner.data.rows.table.columns[name][0] for name in case}
        if self.schema.analyser:
            self.schema.analyser.load()
        self.answer(self.encode_one(case, names))
