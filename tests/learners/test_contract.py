"""Every learner passes the shared checks, and each check fails a learner that breaks its promise."""

import re
import subprocess
import sys

import numpy as np
import pytest

from kbstore import checks
from kbstore.learners.conditions import Condition
from kbstore.learners.contract import Explanation, Learner
from kbstore.learners.statistics import feature_counts
from kbstore.learners.training.registry import LEARNERS

BUILT_IN = list(LEARNERS)


@pytest.mark.parametrize("check", checks.CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("learner", BUILT_IN)
def test_every_learner_keeps_the_contract(learner, check, tmp_path):
    check(tmp_path / "kb.fs", learner)


@pytest.mark.parametrize("learner", BUILT_IN)
def test_the_lines_of_a_reason_are_true_and_quote_no_instance(learner, store):
    store.train("m", checks.LOANS, learner=learner)
    private = {str(row[name]) for row in checks.LOANS for name in ("ratio", "income", "opened")} - {""}
    for row in checks.APPLICANTS[5:]:
        answer = store.model("m").classify(row)
        for label, _ in answer.ranking:
            lines = answer.explain(why=label).lines
            assert not [cell for cell in private for line in lines if re.search(rf"= {re.escape(cell)}(?![\d.])", line)]
            for name in ("ratio", "income"):
                own = [line for line in lines if line.startswith(f"{name} = ") and " × " not in line]
                for line in own:
                    value, bounds = re.match(rf"{name} = ([^ ,;:]+)(?: \(([<>].*?)\))?", line).groups("")
                    assert float(value) == float(row[name])
                    for relation, threshold in re.findall(r"([<>]=?) ([-\d.]+)", bounds):
                        assert checks.holds(Condition(name, relation, float(threshold)), row)
                        assert len(threshold) <= 7


class Sound(Learner):
    """Naive Bayes, which passes every check."""

    name = "under-test"
    votes = False

    def fit(self, previous):
        counts = feature_counts(self.data) + 1.0
        self.weights, self.priors = np.log(counts / counts.sum(axis=0)), np.log(self.features.class_counts)

    def scores(self, cases):
        scores = np.tile(self.priors, (len(cases), 1))
        np.add.at(scores, cases.bits.owners(), self.weights[cases.bits.indices])
        return scores


class Backwards(Sound):
    def scores(self, cases):
        return -super().scores(cases)


class NegativeVotes(Sound):
    votes = True

    def scores(self, cases):
        return super().scores(cases) - super().scores(cases).mean(axis=1, keepdims=True) + 0.1


class Forgetful(Sound):
    def fit(self, previous):
        super().fit(previous)
        self._v_bonus = np.arange(len(self.priors))

    def scores(self, cases):
        return super().scores(cases) + self.__dict__.get("_v_bonus", 0)


class Sociable(Sound):
    def scores(self, cases):
        return super().scores(cases) + np.log(len(cases)) * np.arange(len(self.priors))


class FavoursTheFirstRow(Sound):
    def fit(self, previous):
        super().fit(previous)
        self.priors = self.priors + np.bincount(self.data.y[:5], minlength=len(self.priors))


class FavoursTheRare(Sound):
    def fit(self, previous):
        super().fit(previous)
        self.priors = -self.priors


class GivesArrays(Sound):
    def explain(self, case, winner):
        return Explanation("So it is.", [], {"scores": self.scores(case)})


class DeclaresRules(Sound):
    other_part_kinds = ("rules",)


class CallsEveryIncomeHigh(Sound):
    def explain(self, case, winner):
        return Explanation("income is high", statements=[Condition("income", ">=", 100.0)])


class LeavesOutATerm(Sound):
    def explain(self, case, winner):
        terms = {str(bit): float(self.weights[bit, winner]) for bit in case.bits.row(0)[1:]}
        facts = {"base": float(self.priors[winner]), "contributions": terms, "score": self.scores(case)[0, winner]}
        return Explanation("It is a sum.", [], facts)


class RefusesItself(Sound):
    def validate(self):
        raise ValueError("expected something else")


class Stubborn(Sound):
    def fit(self, previous):
        super().fit(previous)
        if previous is not None:
            self.priors = self.priors + 20 * (np.arange(len(self.priors)) == 0)


BROKEN = {
    Backwards: (checks.learns_a_simple_concept, "70%"),
    NegativeVotes: (checks.ranks_every_class_with_confidences_that_sum_to_one, "each class a confidence"),
    Forgetful: (checks.answers_the_same_after_reopening, "reopened"),
    Sociable: (checks.answers_the_same_alone_or_in_a_batch, "in a batch"),
    FavoursTheFirstRow: (checks.ignores_the_order_of_rows_and_columns, "order of rows"),
    FavoursTheRare: (checks.copes_with_one_class_one_row_and_contradictions, "majority"),
    GivesArrays: (checks.explains_and_shows_itself, "JSON"),
    DeclaresRules: (checks.explains_and_shows_itself, "rules"),
    CallsEveryIncomeHigh: (checks.gives_reasons_that_are_true_and_add_up, "nothing false"),
    LeavesOutATerm: (checks.gives_reasons_that_are_true_and_add_up, "add up"),
    RefusesItself: (checks.passes_its_own_validation, "something else"),
    Stubborn: (checks.learns_and_forgets_as_a_fresh_training_would, "fresh training"),
}


def test_a_sound_plug_in_passes(monkeypatch):
    monkeypatch.setitem(LEARNERS, Sound.name, Sound)
    checks.check_learner(Sound.name)
    assert {check for check, _ in BROKEN.values()} == set(checks.CHECKS)


@pytest.mark.parametrize("learner", BROKEN, ids=lambda learner: learner.__name__)
def test_a_broken_learner_fails_the_check_of_its_promise(learner, monkeypatch, tmp_path):
    monkeypatch.setitem(LEARNERS, learner.name, learner)
    check, promise = BROKEN[learner]
    with pytest.raises(AssertionError, match=promise):
        check(tmp_path / "kb.fs", learner.name)


def test_a_learner_that_forgets_its_lesson_on_reopening_fails(monkeypatch, tmp_path):
    monkeypatch.setitem(LEARNERS, Forgetful.name, Forgetful)
    with pytest.raises(AssertionError, match="lesson is reopened"):
        checks.learns_and_forgets_as_a_fresh_training_would(tmp_path / "kb.fs", Forgetful.name)


@pytest.mark.slow
def test_the_checks_fail_a_random_learner_without_assertions():
    program = """
import numpy as np, kbstore, kbstore.checks
from kbstore.learners.contract import Learner

@kbstore.register
class Dice(Learner):
    name = "dice"
    def scores(self, cases):
        return np.random.default_rng(0).random((len(cases), len(self.features.classes)))

kbstore.checks.check_learner("dice")
"""
    done = subprocess.run([sys.executable, "-O", "-c", program], capture_output=True, text=True, check=False)
    assert "AssertionError: A learner must get 70% of an easy task right" in done.stderr
