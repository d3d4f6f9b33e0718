"""A scorecard's points and its `ranked_reasons`, as expressions for the SQL export."""

import math

from ..boosting.card_reasons import ReasonGroup, reason_groups
from ..boosting.scorecard import Scorecard
from ..expression import Call, Compare, Conditional, Expression, Joined, Not, Predicate, Product, Shared, Sum
from .decision_expression import NOT_OVERRULED, DecisionExpressions

REASON_COUNT = 4
"""A lender's letter usually gives up to four."""


def card_columns(decisions: DecisionExpressions, why: str | None) -> dict[str, Expression]:
    """Return `points`, `reason_1` and so on for a scorecard, and nothing for another learner.

    The reasons count towards the class `why`, or for None, towards the answer. Unused ones are None.
    """
    learner = decisions.learner
    if not isinstance(learner, Scorecard):
        return {}
    reasons = _with_overrides(decisions, why, _top_reasons(decisions, learner, why))
    return {"points": _points(decisions, learner, why)} | {
        f"reason_{place}": each for place, each in enumerate(reasons, 1)
    }


def _points(decisions: DecisionExpressions, learner: Scorecard, why: str | None) -> Expression:
    """Return the sum of the printed card. With more than two classes, that is the sum for one of them."""
    cards = [card for card, _ in learner.stages]

    def total(output: int) -> Expression:
        terms = [card.points_expression(term, output) for card in cards for term in card.terms]
        points = Sum([*(float(card.prior[output]) for card in cards), *terms])
        return Call("integer", [points]) if learner.is_scaled else Call("divide", [points, learner.trained.factor])

    if learner.outputs.is_binary:
        return total(0)
    outputs, _ = learner.outputs.outputs_and_signs(decisions.classes)
    return _of_class(decisions, why, [total(output) for output in outputs.tolist()])


def _top_reasons(decisions: DecisionExpressions, learner: Scorecard, why: str | None) -> list[Expression]:
    """Return the texts of the groups of terms with the most points above 0, as `top_reasons` ranks them."""
    groups = reason_groups([card for card, _ in learner.stages], learner.features)
    if not groups or why not in (None, *decisions.classes):
        return [None] * REASON_COUNT
    # Points are whole numbers, so adding a fraction breaks ties in favour of the earlier group.
    # A key of at least 1 then means that the group has points above 0.
    keys = [
        Shared(Sum([_of_class(decisions, why, _points_by_class(learner, group)), 1 / (place + 2)]))
        for place, group in enumerate(groups)
    ]
    texts = [Shared(_text(learner, group)) for group in groups]
    reasons: list[Expression] = []
    remaining: list[Expression] = list(keys)
    for _ in range(REASON_COUNT):
        highest = Shared(Call("greatest", [0.0, *remaining]))
        branches = [(Compare(key, "=", highest), text) for key, text in zip(keys, texts, strict=True)]
        reasons.append(Conditional([(Compare(highest, "<", 1.0), None), *branches], None))
        remaining = [Conditional([(Compare(key, "<", highest), key)], 0.0) for key in keys]
    return reasons


def _points_by_class(learner: Scorecard, group: ReasonGroup) -> list[Expression]:
    """Return how much a group's points count towards each class."""
    outputs, signs = learner.outputs.outputs_and_signs(learner.features.classes)
    points = [
        Sum([learner.stages[stage].model.points_expression(term, output) for stage, term in group.terms])
        for output in range(learner.outputs.count)
    ]
    direction = math.copysign(1, learner.trained.factor)
    return [
        Product([direction * sign, points[output]])
        for output, sign in zip(outputs.tolist(), signs.tolist(), strict=True)
    ]


def _text(learner: Scorecard, group: ReasonGroup) -> Expression:
    parts: list[Expression] = []
    for wording in group.wordings:
        parts += [" and ", wording.expression(learner.features)]
    return Joined(parts[1:])


def _with_overrides(decisions: DecisionExpressions, why: str | None, reasons: list[Expression]) -> list[Expression]:
    """A rule or a taught example that gives the class is its only reason. With no `why`, an abstention has none."""
    if why is None:
        reasons = [Conditional([(decisions.abstained, None)], reason) for reason in reasons]
    if not decisions.overrides:
        return reasons
    is_given: Predicate = Compare(decisions.overruled, "=", why or NOT_OVERRULED)
    if why is None:
        is_given = Not(is_given)
    given = Conditional([(each.condition, each.reason) for each in decisions.overrides], None)
    return [Conditional([(is_given, None if place else given)], reason) for place, reason in enumerate(reasons)]


def _of_class(decisions: DecisionExpressions, why: str | None, values: list[Expression]) -> Expression:
    """Given a value for each of the learner's classes, return that of `why`, or for None, of the best class."""
    if why is None:
        return decisions.of_learners_best(values)
    return values[decisions.classes.index(why)] if why in decisions.classes else None
