"""What `Decisions` does for a case, as expressions for the SQL export."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..conditions import Condition
from ..encoding.cases import Cases
from ..encoding.features import ABSENT, Features
from ..expression import (
    All,
    AnyOf,
    Call,
    Compare,
    Conditional,
    Expression,
    InexpressibleError,
    Not,
    Predicate,
    Product,
    Shared,
    Sum,
    best,
    difference,
    single_precision,
)
from ..support.derived import derived
from ..tables.values import MISSING
from .calibration import Calibration
from .classifier import Classifier
from .policy import Policy
from .reasons import TAUGHT_REASON

NOT_OVERRULED = ""
MIN_EXPONENT = -500.0
"""A database raises an error where `exp` underflows."""


class Override(NamedTuple):
    """A rule of the policy or a taught example, which decides before the learner does."""

    condition: Predicate
    label: str
    reason: str


class DecisionExpressions:
    """The parts of `Decisions` that the export writes, under the same names. Common subexpressions are shared.

    They hold for a case with some input. Each raises `InexpressibleError` if no expression is exact.
    """

    def __init__(self, classifier: Classifier) -> None:
        self.classifier, self.policy = classifier, classifier.policy or Policy()
        self.learner, self.calibration = classifier.learner, classifier.calibration
        self.classes = self.learner.features.classes
        self.overrides = [*self._rules(), *self._lessons()]
        self.overruled = Shared(Conditional([(each.condition, each.label) for each in self.overrides], NOT_OVERRULED))

    def label(self, *, alone: bool) -> Expression:
        """Return the label, which is None for an abstention. If it is wanted `alone`, the scores may not be needed."""
        if alone and not self.policy.costs and not self.policy.threshold and self.calibration.threshold is None:
            return self._unless_overruled(self.learner.label_expression(), self.overruled)
        return self._unless_overruled(Conditional([(self.abstained, None)], self.learners_best), self.overruled)

    def confidence(self, label: str | None) -> Expression:
        """Return the confidence in one class, or for None, in the first class even where the model abstains."""
        if label is None:
            return self._unless_overruled(self.of_learners_best(self._confidences), 1.0)
        learned = self._confidences[self.classes.index(label)] if label in self.classes else 0.0
        return self._unless_overruled(learned, Conditional([(Compare(self.overruled, "=", label), 1.0)], 0.0))

    @derived
    def learners_best(self) -> Shared:
        """The first class by the scores and the costs."""
        if not self.policy.costs:
            return Shared(best(self._scores, self.classes))
        weighted = zip(self._confidences, self.policy.weights(self.classes).tolist(), strict=True)
        return Shared(best([Shared(Product([confidence, cost])) for confidence, cost in weighted], self.classes))

    def of_learners_best(self, values: Sequence[Expression]) -> Expression:
        """Given a value for each of the learner's classes, return the value of the class `learners_best`."""
        branches = [
            (Compare(self.learners_best, "=", label), each) for label, each in zip(self.classes, values, strict=True)
        ]
        return Conditional(branches[:-1], values[-1])

    @derived
    def abstained(self) -> Predicate:
        """Whether the model abstains, where nothing overrules the learner."""
        causes = []
        if self.calibration.threshold is not None:
            causes.append(Compare(_measure(self._scores, self.calibration), "<", self.calibration.threshold))
        if self.policy.threshold:
            causes.append(Compare(Shared(self.of_learners_best(self._confidences)), "<", self.policy.threshold))
        return AnyOf(causes)

    @derived
    def _scores(self) -> list[Shared]:
        return [single_precision(score) for score in self.learner.score_expressions()]

    @derived
    def _confidences(self) -> list[Shared]:
        return _confidences(self._scores, self.calibration)

    def _unless_overruled(self, learned: Expression, overruled: Expression) -> Expression:
        if not self.overrides:
            return learned
        return Conditional([(Not(Compare(self.overruled, "=", NOT_OVERRULED)), overruled)], learned)

    def _rules(self) -> Iterator[Override]:
        for tests, rule in zip(self.classifier.decision_list.tests, self.policy.rules, strict=True):
            condition = All([_expressible(test, self.learner.features) for test in tests])
            yield Override(condition, rule.label, " and ".join(rule.premises))

    def _lessons(self) -> Iterator[Override]:
        """Yield the condition of being identical to each taught example, the latest first."""
        schema, features, taught = self.classifier.schema, self.learner.features, self.classifier.base.taught_rows()
        if taught is None or not self.classifier.lessons:
            return
        cases, labels = Cases.encode(features, taught.table), taught.table.columns[schema.label]
        for row in reversed(range(len(cases))):
            tests = []
            for column, values, code in zip(features.nominal, features.values, cases.codes[row].tolist(), strict=True):
                tests.append(
                    Condition(column, "is missing") if code == ABSENT else Condition(column, "=", values[code])
                )
            for column, number in zip(features.numeric, cases.exact[row].tolist(), strict=True):
                tests.append(Condition(column, "is missing") if math.isnan(number) else Condition(column, "=", number))
            # A date's parts follow from the date. Columns that were added after the lesson are not compared.
            skipped = {*features.parts, *schema.added_after(int(taught.ids[row]))}
            if tests := [test for test in tests if test.column not in skipped]:
                yield Override(All(tests), labels[row], TAUGHT_REASON)


def _confidences(scores: list[Shared], calibration: Calibration) -> list[Shared]:
    if calibration.temperature is None:
        return _normalised(scores)
    logits = scores
    if calibration.votes:
        logits = [Shared(Call("ln", [Sum([share, calibration.floor])])) for share in _normalised(scores)]
    highest, odds = Shared(Call("greatest", logits)), []
    for logit in logits:
        gap: Expression = difference(highest, logit)
        if calibration.power != 1:
            gap = Call("power", [gap, calibration.power])
        exponent = Call("divide", [gap, -calibration.temperature])
        odds.append(Shared(Call("exp", [Call("greatest", [exponent, MIN_EXPONENT])])))
    return _normalised(odds)


def _normalised(values: list[Shared]) -> list[Shared]:
    total = Shared(Sum(values))
    return [Shared(Call("divide", [value, total])) for value in values]


def _measure(scores: list[Shared], calibration: Calibration) -> Expression:
    highest = Call("greatest", scores)
    if calibration.measure == "score":
        return highest
    # SQL has no second maximum. Leave out each score in turn, and take the smallest of the remaining maxima.
    second = Call("least", [Call("greatest", scores[:c] + scores[c + 1 :]) for c in range(len(scores))])
    lead = difference(highest, second)
    return Call("divide", [lead, Sum(scores)]) if calibration.votes else lead


def _expressible(written: Condition, features: Features) -> Condition:
    """Return a written rule's condition with its nominal values as training spelled them, if SQL can test it."""
    if written.relation == "is missing" or written.column in features.numeric:
        return written
    if written.relation not in ("=", "in") or written.column not in features.nominal:
        raise InexpressibleError(
            f"The rule's condition '{written}' cannot be written as SQL. List the values with `in`."
        )
    coder = features.coders[features.nominal.index(written.column)]
    values = dict.fromkeys(coder.as_trained(value) for value in written.statement.values if value not in MISSING)
    return Condition(written.column, "in", tuple(values), written.holds)
