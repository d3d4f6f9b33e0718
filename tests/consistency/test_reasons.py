"""A reason names what really decided, and a suggested change alters the answer."""

import pytest
from consistency.grid import CASES, LESSONS, inputs


def changed(case, change):
    value = change["value"]
    if change["relation"] == "<":
        value -= 1 if change["column"] == "late" else 1e-6
    return case | {change["column"]: value}


def test_a_reason_says_what_decided(version):
    has_rules, has_lessons = (version.setting in (name, "everything") for name in ("rules", "lessons"))
    for case, answer in zip(CASES[:25], version.answers, strict=False):
        reason = answer.explain()
        facts = reason.facts
        by_rule = has_rules and (case["late"] > 3 or (case["home"] == "rent" and case["income"] >= 85))
        by_lesson = has_lessons and not by_rule and case in map(inputs, LESSONS)
        assert (facts.get("policy") == "rule") == by_rule
        assert ("taught" in facts) == by_lesson
        assert facts.get("abstained", False) == (answer.label is None)
        has_likelier = answer.confidence < max(each.confidence for each in answer.ranking)
        assert ("to the likelier" in str(reason)) == has_likelier


@pytest.mark.parametrize("why", [None, "no", "yes"])
def test_a_suggested_change_gets_the_answer_that_it_names(version, why):
    offers_changes = "change" in version.answers[-1].explain(why=version.answers[-1].ranking[1].label).facts
    assert offers_changes == (version.learner == "scorecard")
    if not offers_changes:
        return
    outcomes = set()
    for case, answer in zip(CASES, version.answers, strict=True):
        if change := answer.explain(why=why).facts.get("change"):
            assert version.model.classify(changed(case, change)).label == change["label"] != answer.label
            assert why in (None, change["label"])
            outcomes.add(change["label"])
    assert outcomes >= ({why} if why else {"yes", "no"})


def test_a_suggested_change_reaches_the_confidence_that_the_caller_asked_for(grid):
    model = grid.version("scorecard", "plain").model
    answers = model.classify_many(CASES, min_confidence=0.8)
    changes = [(case, answer.explain().facts["change"]) for case, answer in zip(CASES, answers, strict=True)]
    confidences = [model.classify(changed(case, change)).confidence for case, change in changes if change]
    assert len(confidences) > 20
    assert min(confidences) >= 0.8
