import json
import random
from pathlib import Path

import numpy as np
import pytest

import kbstore
from kbstore.checks import examples
from kbstore.comparing import compare
from kbstore.learners.contract import Learner
from kbstore.learners.training.registry import LEARNERS
from kbstore.learners.training.selection import budget
from kbstore.learners.training.selection.significance import holm, sign_test

ROWS = examples(120, seed=3)


def accuracies(comparison):
    return {each.learner: each.accuracy for each in comparison.results}


def test_with_a_test_file_it_reports_what_train_and_evaluate_would(store):
    test = [*examples(90, seed=4), ROWS[0] | {"class": "pink"}]
    comparison = compare(ROWS, test=test, learners=["bin-pro", "ib1:k=3,metric=mvdm"])
    found = {each.learner: each for each in comparison.results}
    for name, learner, params in [
        ("bin-pro", "bin-pro", {}),
        ("ib1:k=3,metric=mvdm", "ib1", {"k": 3, "metric": "mvdm"}),
    ]:
        store.train("m", ROWS, learner=learner, params=params)
        expected = store.model("m").evaluate(test).as_dict() | {"model": name}
        assert found[name].evaluation.as_dict() == expected
    assert (found["bin-pro"].size, found["bin-pro"].size_unit) == (3, "prototypes")


def test_no_row_is_answered_by_a_model_that_saw_it():
    chance = random.Random(1)
    rows = [{"x": chance.random(), "class": chance.choice("ab")} for _ in range(400)]
    assert 0.4 < compare(rows, learners="ib1").results[0].accuracy < 0.6


def test_wrong_rows_keep_their_place_and_tiny_classes_are_named():
    rows = [{"x": label, "class": label} for label in "aaaaabzbbbcc"]
    comparison = compare(rows, learners="ib1")
    assert [(e.row, e.label, e.cells) for e in comparison.results[0].evaluation.errors] == [(6, "z", {"x": "z"})]
    assert comparison.baseline == 5 / 12
    assert "'z'" in comparison.warnings[0]
    assert compare(rows[:2], learners="ib1").method.startswith("2-fold")


def test_the_seed_changes_the_folds_but_order_and_threads_do_not(monkeypatch):
    def figures(rows, seed):
        return [
            (r.accuracy, round(r.evaluation.ece, 9))
            for r in compare(rows, learners=["ib1", "bin-pro"], seed=seed).results
        ]

    monkeypatch.setenv("KB_THREADS", "3")
    first = figures(ROWS, 0)
    monkeypatch.setenv("KB_THREADS", "1")
    assert figures([dict(reversed(row.items())) for row in reversed(ROWS)], 0) == first
    assert figures(ROWS, 1) != first


def test_it_tells_a_real_difference_from_noise():
    results = compare(ROWS, learners=["ib1:k=1000", "ib1", "ib1:k=1"]).results
    assert [(r.learner, r.within_noise) for r in results] == [("ib1", True), ("ib1:k=1", True), ("ib1:k=1000", False)]


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (5, 5), (3, 12), (2100, 2000)])
def test_the_sign_test_is_the_exact_binomial_one(wins, losses):
    stats = pytest.importorskip("scipy.stats")
    these, those = np.repeat([[True, False, True], [False, True, True]], [wins, losses, 9], axis=1)
    assert sign_test(these, those) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


def test_holm_raises_the_smallest_chance_most():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


class Refusing(Learner):
    name = "refusing"

    def fit(self, previous):
        raise kbstore.InputError("It wants other data.")


def test_a_learner_that_refuses_is_named_with_its_reason(monkeypatch):
    monkeypatch.setitem(LEARNERS, "refusing", Refusing)
    comparison = compare(ROWS, learners=["refusing", "ib1"])
    assert (list(accuracies(comparison)), comparison.skipped) == (["ib1"], {"refusing": "It wants other data."})
    with pytest.raises(kbstore.InputError, match="wants other data"):
        compare(ROWS, learners="refusing")


def test_slow_learners_are_skipped_unless_they_are_asked_for(monkeypatch):
    monkeypatch.setattr(budget, "MAX_COMPARED_SECONDS", 0)
    comparison = compare(ROWS, folds=2)
    assert comparison.skipped.keys() >= {"apc", "bin-cat", "ib1", "ib1-ig", "wapc"}
    assert "to answer 120 rows" in comparison.skipped["ib1"]
    assert accuracies(comparison).keys() == LEARNERS.keys() - comparison.skipped.keys()
    assert not compare(ROWS, learners="ib1").skipped


def test_the_command_covers_every_learner_and_makes_no_store(kb):
    Path("d.csv").write_text("sky,y\n" + "<b>sun,<i>yes\nrain,no\n" * 10)
    result = json.loads(kb("compare", "d.csv", "--json", "--html", "r.html").stdout)
    assert {each["learner"] for each in result["results"]} == set(LEARNERS)
    assert result["results"][0]["accuracy"] == 1
    page = Path("r.html").read_text(encoding="utf-8")
    assert page.count('aria-label="Confusion matrix"') == len(LEARNERS)
    assert "<i>" not in page
    assert "commonest class gets 50.0%" in kb("compare", "d.csv", "--learner", "auto").stdout
    assert sorted(path.name for path in Path().iterdir()) == ["d.csv", "r.html"]


@pytest.mark.parametrize(("learner", "hint"), [("ib2", "'ib1'"), ("ib1:k", "KEY=VALUE"), ("ib1:k=0", "from 1")])
def test_a_wrong_learner_is_refused_before_any_reading(kb, learner, hint):
    assert hint in kb("compare", "absent.csv", "--learner", learner, status=2).stderr


def test_one_row_is_too_few():
    with pytest.raises(kbstore.InputError, match="too few"):
        compare(ROWS[:1])
