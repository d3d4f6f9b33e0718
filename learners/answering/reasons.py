"""The reason for a decision: a rule, a taught example, or the learner's own reason with what the policy made of it."""

from dataclasses import replace

import numpy as np

from ..conditions import NO_RULE
from ..explanation import Explanation
from ..support.errors import shortened
from ..support.json_values import to_json
from .decisions import Decisions, class_number
from .suggested_change import smallest_change

MAX_CELL_LENGTH = 60
TAUGHT_REASON = "the case is identical to a taught example"


def explain(decisions: Decisions, row: int, *, why: object = None, content: bool = False) -> Explanation:
    """Return the reason for one row's decision, or for how it scores in the class `why`.

    Stored instances are cited by id, unless `content`. Raises `UsageError` if the model has no class `why`.
    """
    winner = int(decisions.best[row])
    asked = None if why is None else class_number(decisions.classes, why)
    if refusal := decisions.refused.get(row):
        return Explanation(f"No answer. {refusal}", [], {"abstained": True})
    if asked is not None and asked != winner:
        return _reason_for_other_class(decisions, row, asked, content=content)
    if override := _rule_or_lesson_reason(decisions, row):
        return override
    if decisions.uninformed[row]:
        return Explanation("No answer: the model knows too little of this text.", [], {"abstained": True})
    reason = _learners_reason(decisions, row, asked, content=content)
    if winner != decisions.scores[row].argmax():
        reason = _with_summary(reason, _cost_summary(decisions, row), policy="cost")
    if decisions.abstained[row]:
        return _abstention_reason(decisions, row, reason)
    return reason


def ranked_reasons(decisions: Decisions, count: int, why: object = None) -> list[list[str]]:
    """Return, for each row, up to `count` terms that count most towards its answer, or towards the class `why`.

    A rule or a taught example that gives that class is the only reason for it. With no `why`, an abstention has
    none. Raises `UsageError` if the learner's score is no sum, or the model has no class `why`.
    """
    classifier = decisions.classifier
    if why is None:
        classes, has_terms = decisions.best, ~decisions.abstained
    else:
        classes = np.full(len(decisions), class_number(decisions.classes, why))
        has_terms = ~decisions.uninformed & (classes < decisions.scores.shape[1])
    is_given = decisions.overruled == classes
    is_given[list(decisions.refused)] = has_terms[list(decisions.refused)] = False
    reasons: list[list[str]] = [[] for _ in range(len(decisions))]
    rows = np.flatnonzero(has_terms & ~is_given)
    found = classifier.learner.reasons(decisions.cases.take(rows), classes[rows], count)
    for row, own in zip(rows.tolist(), found, strict=True):
        reasons[row] = own
    for row in np.flatnonzero(is_given).tolist():
        if classifier.policy and decisions.rule is not None and decisions.rule[row] != NO_RULE:
            reasons[row] = [" and ".join(classifier.policy.rules[decisions.rule[row]].premises)]
        else:
            reasons[row] = [TAUGHT_REASON]
    return reasons


def _rule_or_lesson_reason(decisions: Decisions, row: int) -> Explanation | None:
    """Return the reason of the rule or the taught example that decides a row, if one does."""
    policy, label = decisions.classifier.policy, decisions.classes[decisions.best[row]]
    if policy and decisions.rule is not None and (number := int(decisions.rule[row])) != NO_RULE:
        summary = f"Rule {number + 1} of the policy decides that it is {label}."
        return Explanation(summary, policy.rules[number].premises, {"policy": "rule", "rule_number": number + 1})
    if lesson := decisions.taught.get(row):
        summary = f"It is identical to example #{lesson.instance_id}, taught as {label}."
        return Explanation(summary, [], {"taught": lesson.instance_id})
    return None


def _learners_reason(decisions: Decisions, row: int, asked: int | None, *, content: bool) -> Explanation:
    """Explain the class `asked`, with a change that gets it. With None, the first class, and any other answer."""
    number = int(decisions.best[row]) if asked is None else asked
    reason = decisions.classifier.learner.explain(decisions.cases.take(np.array([row])), number)
    if content and reason.quoting:
        reason = reason.quoting
    if reason.alternatives is not None:
        wanted = None if asked is None else decisions.classes[asked]
        change = smallest_change(decisions, row, reason.alternatives, wanted)
        lines = [*reason.lines, change.sentence(decisions.cases.features)] if change else reason.lines
        reason = replace(reason, lines=lines, facts=reason.facts | {"change": to_json(change)}, alternatives=None)
    unseen = decisions.unseen.get(row, {}).items()
    notes = [f"{column} = {shortened(cell, MAX_CELL_LENGTH)} was not seen in training" for column, cell in unseen]
    return replace(reason, lines=reason.lines + notes, quoting=None)


def _reason_for_other_class(decisions: Decisions, row: int, asked: int, *, content: bool) -> Explanation:
    label, answer = decisions.classes[asked], decisions.labels[row]
    outcome = "There is no answer" if answer is None else f"The answer is {answer}"
    summary = f"{outcome}, and {label} has a confidence of {decisions.confidences[row, asked]:.2f}."
    if override := _rule_or_lesson_reason(decisions, row):
        summary += f" {override.summary}"
    if asked >= decisions.scores.shape[1]:
        return Explanation(summary, [f"Only a rule of the policy gives {label}."], {"why": label})
    if decisions.uninformed[row]:
        return Explanation(summary, ["The model knows too little of this text."], {"why": label})
    return _with_summary(_learners_reason(decisions, row, asked, content=content), summary, why=label)


def _cost_summary(decisions: Decisions, row: int) -> str:
    policy, confidences = decisions.classifier.policy, decisions.confidences[row]
    assert policy is not None

    def described(number: int) -> str:
        label = decisions.classes[number]
        return f"{label} (confidence {confidences[number]:.2f}, cost {policy.costs.get(label, 1):g})"

    chosen, likeliest = int(decisions.best[row]), int(decisions.scores[row].argmax())
    rival = "likelier" if confidences[likeliest] > confidences[chosen] else "equally likely"
    preference = f"The policy prefers {described(chosen)} to the {rival} {described(likeliest)}"
    return f"{preference}, since its expected cost is lower."


def _abstention_reason(decisions: Decisions, row: int, reason: Explanation) -> Explanation:
    policy, label = decisions.classifier.policy, decisions.classes[decisions.best[row]]
    confidence = decisions.best_confidence[row]
    if policy and policy.threshold and policy.precision and confidence < policy.threshold:
        summary = (
            f"No answer: {label} has a confidence of {confidence:.3f}, and the policy needs {policy.threshold:.3f} "
            f"to keep a precision of {100 * policy.precision:g}%."
        )
        return _with_summary(reason, summary, abstained=True, policy="precision")
    return _with_summary(reason, f"No answer: the best class, {label}, is too uncertain.", abstained=True)


def _with_summary(reason: Explanation, summary: str, **facts: object) -> Explanation:
    """Return a reason with a new summary and more facts. The old summary becomes its first line."""
    return replace(reason, summary=summary, lines=[reason.summary, *reason.lines], facts=reason.facts | facts)
