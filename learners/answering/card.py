"""What a version learned, as it is shown: a scorecard with the steps from its score to the probability and the answer.

The cut-offs are not worked out from the policy. They are read off the decisions for every score that the card can give.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..boosting.scorecard import Scorecard
from ..boosting.sheet import Sheet, sheet_lines
from ..tables.values import spell
from .calibration import Calibration
from .classifier import Classifier
from .decisions import Decisions
from .policy import Policy

POLICY_COMES_LAST = "This version has a policy, so its answer may differ from the class that is shown below."
MAX_TEXT_POINTS = 2000
"""A text's score has no limit, so cut-offs are looked for this far beyond what the terms can give."""


class ScoreRange(NamedTuple):
    """The totals of points from `low` to `high`, both included, and their answer. None stands for an abstention."""

    low: int
    high: int
    label: str | None


def card_of(classifier: Classifier) -> Sheet | None:
    """Return a version's scorecard, whose notes say how a score becomes its answer. None for another learner."""
    learner = classifier.learner
    if not isinstance(learner, Scorecard):
        return None
    sheet = learner.sheet()
    if learner.outputs.is_binary:
        if learner.is_scaled:
            steps = _scale_notes(learner.outputs.labels, **learner.params.scaling)
        else:
            steps = [_probability_of_two(classifier.calibration, learner.outputs.positive)]
        steps += _cut_off_notes(sheet, score_ranges(classifier, learner, sheet))
        steps += _reasons_for_cut_offs(classifier)
    else:
        steps = [_probability_of_several(classifier.calibration), *_choice_notes(classifier)]
    return sheet._replace(notes=[*sheet.notes, *steps, *_override_notes(classifier)])


def learned_lines(classifier: Classifier, depth: int | None) -> Iterable[str]:
    """Return what `kb show` prints of what a version learned, down to `depth`."""
    if card := card_of(classifier):
        return sheet_lines(card, depth)
    lines = list(classifier.learner.describe(depth))
    return [POLICY_COMES_LAST, *lines] if lines and classifier.policy else lines


def policy_notes(classifier: Classifier) -> list[str]:
    """Return the notes that stand above a tree, rules or weights, on how the policy may change their answer."""
    if classifier.policy is None:
        return []
    if classifier.schema.multi_label:
        return [POLICY_COMES_LAST, *_label_set_notes(classifier.policy)]
    return [POLICY_COMES_LAST, *_choice_notes(classifier), *_override_notes(classifier)]


def score_ranges(classifier: Classifier, learner: Scorecard, sheet: Sheet) -> list[ScoreRange]:
    """Return the answer to each range of a two-class card's score, lowest first, where no rule or lesson decides."""
    reach = sum(int(np.abs(term.points).max()) for term in sheet.terms)
    if learner.text:
        reach += MAX_TEXT_POINTS
    totals = sheet.base[0] + np.arange(-reach, reach + 1)
    scores = learner.by_class(learner.trained.scale.log_odds(totals[None]))
    # With no rules and no lessons, the case does not matter, provided that it is not blank.
    training_cases = learner.data.cases
    cases = training_cases.take(np.full(len(totals), training_cases.blank().argmin()))
    without_rules = classifier.replace(policy=(classifier.policy or Policy()).replace(rules=()))
    decisions = Decisions(without_rules, cases, scores.astype(np.float32), use_lessons=False)
    ranges = []
    for label, run in groupby(zip(totals.tolist(), decisions.labels, strict=True), key=lambda each: each[1]):
        own = [total for total, _ in run]
        ranges.append(ScoreRange(own[0], own[-1], label))
    return ranges


def _cut_off_notes(sheet: Sheet, ranges: list[ScoreRange]) -> Iterator[str]:
    for each in ranges:
        low, high = sheet.spell(each.low, is_total=True), sheet.spell(each.high, is_total=True)
        if len(ranges) == 1:
            scores = "At any score"
        elif each is ranges[0]:
            scores = f"At a score of {high} or less"
        elif each is ranges[-1]:
            scores = f"At a score of {low} or more"
        else:
            scores = f"At a score from {low} to {high}"
        yield f"{scores}, there is no answer." if each.label is None else f"{scores}, the answer is {each.label}."


def _reasons_for_cut_offs(classifier: Classifier) -> Iterator[str]:
    policy = classifier.policy or Policy()
    causes = [f"the policy's cost of {times:g} for missing {label}" for label, times in policy.costs.items()]
    if policy.threshold and policy.precision:
        causes.append(f"the policy's precision of {100 * policy.precision:g}%")
    if classifier.calibration.threshold is not None:
        causes.append("the out-of-scope examples")
    if causes:
        yield f"That follows from {' and '.join(causes)}."


def _scale_notes(labels: tuple[str, ...], *, base_score: float, base_odds: float, pdo: float) -> list[str]:
    negative, positive = labels
    score, odds, step = map(spell, (base_score, base_odds, pdo))
    return [
        f"The odds of {negative} to {positive} are {odds} to 1 at a score of {score}. Each {step} points double them.",
        f"The probability of {positive} is 1 / (1 + {odds} × 2^((score - {score}) / {step})).",
    ]


def _probability_of_two(calibration: Calibration, positive: str) -> str:
    """The two classes score s and −s, so the gap between them is 2|s|."""
    slope = 2**calibration.power / (calibration.temperature or 1)
    score = "score" if calibration.power == 1 else f"sign(score) × |score|^{calibration.power:g}"
    return f"The probability of {positive} is 1 / (1 + exp(-{slope:.6g} × {score}))."


def _probability_of_several(calibration: Calibration) -> str:
    gap = "gap" if calibration.power == 1 else f"gap^{calibration.power:g}"
    return (
        f"Each class weighs exp(-{1 / (calibration.temperature or 1):.6g} × {gap}), where the gap is how far its "
        "score is below the highest. Its probability is its share of all the weights."
    )


def _choice_notes(classifier: Classifier) -> Iterator[str]:
    """Say how the answer follows from the probabilities of any number of classes."""
    policy, calibration = classifier.policy or Policy(), classifier.calibration
    if policy.costs:
        costs = ", ".join(f"{times:g} for {label}" for label, times in policy.costs.items())
        yield f"The answer is the class with the highest probability × cost. The policy's costs are {costs}, else 1."
    else:
        yield "The answer is the class with the highest probability."
    if policy.threshold:
        yield f"By the policy, there is no answer if that class's probability is below {policy.threshold:.6g}."
    if calibration.threshold is not None:
        measure = "highest score" if calibration.measure == "score" else "lead of the highest score over the second"
        yield f"The case is out of scope, and gets no answer, if the {measure} is below {calibration.threshold:.6g}."


def _label_set_notes(policy: Policy) -> Iterator[str]:
    """Say how a set of labels follows from their probabilities and the policy."""
    yield "The answer has each label whose probability reaches that label's threshold."
    if policy.threshold:
        yield f"By the policy, a label is withheld if its probability is below {policy.threshold:.6g}."
    if policy.rules:
        yield "Every rule of the policy that a case meets adds its label:"
        yield from _rule_notes(policy)


def _rule_notes(policy: Policy) -> Iterator[str]:
    for number, rule in enumerate(policy.rules, 1):
        yield f"Rule {number}: {rule.text}."


def _override_notes(classifier: Classifier) -> Iterator[str]:
    """Say what decides before the scores do."""
    if classifier.policy and classifier.policy.rules:
        yield "Before all that, the first rule of the policy that a case meets decides it:"
        yield from _rule_notes(classifier.policy)
    if classifier.lessons:
        yield "A case that is identical to a taught example gets the class that was taught, unless a rule decides it."
