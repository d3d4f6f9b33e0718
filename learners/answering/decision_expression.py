"""What `Decisions` does for a case, as an expression for the SQL export."""

from collections.abc import Sequence

from ..conditions import Condition
from ..encoding.features import Features
from ..expression import (
    All,
    Call,
    Compare,
    Conditional,
    Expression,
    InexpressibleError,
    Predicate,
    Product,
    Shared,
    Sum,
    best,
    difference,
    single_precision,
)
from ..tables.values import MISSING
from .calibration import Calibration
from .classifier import Classifier
from .policy import Policy

MIN_EXPONENT = -500.0
"""A database raises an error where `exp` underflows."""


def decision_expression(classifier: Classifier, taught: Sequence[tuple[Predicate, str]]) -> Expression:
    """Return an expression for a classifier's label, which is None where it abstains.

    `taught` has a condition and a label for each taught example. Raises `InexpressibleError` if none is exact.
    """
    policy = classifier.policy or Policy()
    rules = zip(classifier.decision_list.tests, policy.rules, strict=True)
    features = classifier.learner.features
    branches = [
        *((All([_expressible(test, features) for test in tests]), rule.label) for tests, rule in rules),
        *taught,
    ]
    learned = _learners_decision(classifier, policy)
    return Conditional(branches, learned) if branches else learned


def _learners_decision(classifier: Classifier, policy: Policy) -> Expression:
    learner, calibration = classifier.learner, classifier.calibration
    if not policy.costs and not policy.threshold and calibration.threshold is None:
        return learner.label_expression()
    classes = learner.features.classes
    scores = [single_precision(score) for score in learner.score_expressions()]
    confidences = _confidences(scores, calibration)
    outcomes: list[Expression] = list(classes)
    if policy.threshold:
        outcomes = [
            Conditional([(Compare(confidence, "<", policy.threshold), None)], label)
            for confidence, label in zip(confidences, classes, strict=True)
        ]
    ranked_by = scores
    if policy.costs:
        weighted = zip(confidences, policy.weights(classes).tolist(), strict=True)
        ranked_by = [Shared(Product([confidence, cost])) for confidence, cost in weighted]
    decision = best(ranked_by, outcomes)
    if calibration.threshold is None:
        return decision
    return Conditional([(Compare(_measure(scores, calibration), "<", calibration.threshold), None)], decision)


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
