import itertools
import json
import random

import numpy as np
import pytest
from made_tables import applicants, chances, crossed, records, trained
from support import EXAMPLES, data_file

import kbstore
from kbstore.checks import examples
from kbstore.learners.contract import Candidate, Cost, Learner
from kbstore.learners.training.registry import LEARNERS
from kbstore.learners.training.selection import budget
from kbstore.learners.training.selection.significance import first_tie_with_best


def table(count, seed, concept, values="abc", columns=6):
    chance = random.Random(seed)
    rows = [[chance.choice(values) for _ in range(columns)] for _ in range(count)]
    return [{f"c{n}": cell for n, cell in enumerate(row)} | {"class": str(concept(row, chance))} for row in rows]


def noisy_vote(row, chance):
    return (row.count("a") > row.count("b")) != (chance.random() < 0.15)


def test_of_learners_that_are_all_right_it_takes_the_tree(store):
    shown = trained(store, table(600, 1, lambda row, _: row[0] == "a")).show()
    assert shown.learner == "c45"
    assert len({each["learner"] for each in shown.selection["leaderboard"] if each["accuracy"] == 1}) > 2


def test_one_threshold_gets_a_tree_although_others_lose_a_row_less(store):
    income = np.random.default_rng(0).integers(10_000, 90_000, 200)
    assert trained(store, records({"income": income, "class": income > 42_000})).info.learner == "c45"


@pytest.mark.slow
def test_many_classes_are_first_compared_on_a_few_of_them(store, caplog):
    generator, labels = np.random.default_rng(0), np.arange(1200) % 120
    x = (3 * generator.normal(size=(120, 4)))[labels] + generator.normal(size=(1200, 4))
    rows = records({f"x{n}": column for n, column in enumerate(x.T)} | {"class": [f"c{n}" for n in labels]})
    with caplog.at_level("INFO", "kbstore.progress"):
        leaderboard = trained(store, rows).show().selection["leaderboard"]
    assert "scorecard" not in {each["learner"] for each in leaderboard}
    assert 0 < max(each["trained_on"] for each in leaderboard if each["round"] == 1) <= 40 * 10
    assert max(each["accuracy"] for each in leaderboard if each["chosen"]) > 0.5
    assert f"({len(leaderboard)} of {len(leaderboard)})" in caplog.text


def test_a_sum_of_columns_gets_a_scorecard(store):
    shown = trained(store, applicants(4000, 1)[0]).show()
    assert (shown.learner, shown.selection["readable"]) == ("scorecard", None)


@pytest.mark.slow
def test_where_no_readable_model_ties_it_says_what_one_would_cost(store, kb):
    def rows(count, seed):
        x = np.random.default_rng(seed).normal(size=(5, count)).round(2)
        labels = (x[0] * x[1] * x[2] + x[3] * x[4] / 2 + x[0] / 2 + x[1] * x[2] / 2) > 0
        return records({f"x{n}": column for n, column in enumerate(x)} | {"class": labels})

    model, test = trained(store, rows(3000, 1)), rows(3000, 2)
    readable, accuracy = model.show().selection["readable"], model.evaluate(test).accuracy
    assert model.info.learner == "boosted-trees"
    assert f"would cost: accuracy {-100 * readable['accuracy']:.1f} points" in kb("show", "m").stdout
    simpler = trained(store, rows(3000, 1), learner=readable["learner"], params=readable["params"])
    assert accuracy - simpler.evaluate(test).accuracy == pytest.approx(readable["accuracy"], abs=0.025)


@pytest.mark.parametrize("count", [20, 100, 1000])
def test_with_a_monotone_column_only_learners_that_honour_it_enter(store, count):
    model = trained(store, applicants(count, 1)[0], monotone={"income": "down"})
    assert {each["learner"] for each in model.show().selection["leaderboard"]} <= {"scorecard", "boosted-trees"}
    assert np.diff(chances(model, [{"income": income} for income in range(100)])).max() <= 0


@pytest.fixture
def parity(monkeypatch):
    class Parity(Learner):
        """Knows the rule of `crossed`."""

        name = "parity"
        votes = False
        seconds = 0.0

        @classmethod
        def candidates(cls, data):
            return [Candidate({}, complexity=5)]

        @classmethod
        def cost(cls, data):
            return Cost(answering=cls.seconds)

        def scores(self, cases):
            odd = cases.numbers[:, :2].astype(int).sum(axis=1) % 2
            return np.equal.outer(np.array(["p", "q"])[odd], self.features.classes).astype(float)

    monkeypatch.setitem(LEARNERS, "parity", Parity)
    return Parity


def test_if_every_learner_is_too_costly_the_cheapest_is_still_cross_validated(store, monkeypatch):
    monkeypatch.setattr(budget, "TRAINING_SECONDS", 0)
    monkeypatch.setattr(budget, "SECONDS_PER_CELL", 0)
    selection = trained(store, applicants(200, 1)[0], monotone={"income": "up"}).show().selection
    assert [each["learner"] for each in selection["leaderboard"]] == ["scorecard"]
    assert list(selection["skipped"]) == ["boosted-trees"]


def test_a_plug_in_can_win_unless_it_is_too_slow_to_answer(store, parity):
    assert trained(store, crossed(300, 1)).info.learner == "parity"
    parity.seconds = 0.1
    shown = trained(store, crossed(300, 1)).show()
    assert shown.learner != "parity"
    assert shown.selection["skipped"] == {"parity": "an answer would take about 100 ms"}


def test_monk_2_goes_to_analogy(store):
    model = trained(store, data_file("paper/monks-2.train.csv"))
    assert model.info.learner == "wapc"
    assert model.evaluate(data_file("paper/monks-2.test.csv")).accuracy > 0.95


@pytest.mark.slow
def test_small_integers_are_ordered_where_that_helps_and_nobody_said_otherwise(store):
    def rows(concept):
        return table(200, 3, concept, values=range(12), columns=4)

    ordered = rows(lambda row, _: min(row[:3]) > 2)
    assert trained(store, ordered).show().columns["c0"] == "numeric"
    columns = trained(store, ordered, nominal="c3").show().columns
    assert (columns["c0"], columns["c3"]) == ("numeric", "nominal")
    codes = rows(lambda row, _: (row[0] % 2 == 0) != (row[1] % 2 == 0))
    assert trained(store, codes).show().columns["c0"] == "nominal"


def test_the_choice_depends_on_no_order_and_no_thread_count(store, monkeypatch):
    rows = table(2500, 4, noisy_vote)
    monkeypatch.setenv("KB_THREADS", "1")
    first = trained(store, rows).show().selection
    monkeypatch.setenv("KB_THREADS", "3")
    shuffled = [dict(reversed(row.items())) for row in random.Random(0).sample(rows, len(rows))]
    assert trained(store, shuffled).show().selection == first
    rounds = [each["round"] for each in first["leaderboard"]]
    assert rounds == sorted(rounds, reverse=True)
    assert set(rounds) == {1, 2}


def test_on_random_labels_the_estimate_does_not_share_the_winners_luck(store):
    estimates, winners = [], []
    for seed in range(12):
        labels = itertools.cycle("xy")
        selection = trained(store, table(60, seed, lambda *_, labels=labels: next(labels))).show().selection
        estimates.append(selection["estimate"]["accuracy"])
        winners.append(max(each["accuracy"] for each in selection["leaderboard"]))
    assert np.mean(estimates) < 0.54 < np.mean(winners)


@pytest.mark.slow
def test_the_estimate_holds_on_new_rows(store):
    new, gaps = table(5000, 0, noisy_vote), []
    for seed in (5, 6, 7):
        model = trained(store, table(3000, seed, noisy_vote))
        result = model.evaluate(new)
        gaps.append(result.accuracy - model.show().selection["estimate"]["accuracy"])
    assert abs(np.mean(gaps)) < 0.015


@pytest.mark.parametrize(
    "concept",
    [
        lambda row, chance: (row[0] == "a" or row[1] == "b") != (chance.random() < 0.15),
        lambda row, chance: row.count("a") - row.count("b") + chance.gauss(0, 1) > 0,
    ],
)
def test_confidences_are_calibrated(store, concept):
    assert trained(store, table(3000, 5, concept)).evaluate(table(5000, 0, concept)).ece < 0.04


@pytest.mark.parametrize(
    ("rows", "gap", "spread", "baseline", "chosen"),
    [
        (10_000, 0.006, 0, 0.69, 0),  # Within a fiftieth of the best.
        (10_000, 0.007, 0, 0.69, 1),
        (10_000, 0.007, 0, 1.5, 0),  # Within a hundredth of what the best gains.
        (10_000, 0.01, 1, 0.69, 0),  # Within a standard error.
        (10_000, 0.011, 1, 0.69, 1),
        (10_000, 0.004, 1, 0.32, 1),  # It is a fifth of all that the best gains.
        (200, 0.025, 0, 0.69, 0),  # One mistake.
    ],
)
def test_the_first_that_ties_with_the_best_is_picked(rows, gap, spread, baseline, chosen):
    best = np.full(rows, 0.3)
    assert first_tie_with_best([best + gap + np.resize([spread, -spread], rows), best], baseline) == chosen


@pytest.mark.parametrize(
    "cases", [["ax"], ["ax", "by"], ["0a0", "0b1", "1a1", "1b0"], [(f"v{n}", f"k{n}") for n in range(80)]]
)
def test_a_few_examples_are_reproduced(store, cases):
    rows = [dict(zip("pq", case[:-1], strict=False)) | {"class": case[-1]} for case in cases]
    assert trained(store, rows).evaluate(rows).accuracy == 1


def test_a_few_examples_get_a_tree_even_if_two_contradict(store):
    assert trained(store, EXAMPLES / "tennis.csv").info.learner == "c45"
    rows = [{"a": value, "class": label} for value, label in ["ax", "ax", "ay", "by", "by"]]
    assert trained(store, rows).info.learner == "c45"


def test_text_goes_straight_to_svm_pro_with_any_parameters(store):
    shown = trained(store, EXAMPLES / "intents.csv", params={"cost": 2}).show()
    assert (shown.learner, shown.params["cost"], shown.selection["leaderboard"]) == ("svm-pro", 2, [])
    assert shown.selection["estimate"]["rows"] == shown.instances
    assert shown.selection["estimate"]["accuracy"] < store.model("m").evaluate(EXAMPLES / "intents.csv").accuracy


def test_text_beside_columns_is_weighed_with_them(store):
    def rows(seed):
        plain = table(400, seed, lambda row, _: "urgent" if row[2] == "a" else row[0] == row[1], columns=3)
        return [row | {"c2": "", "text": "help me now" if row["c2"] == "a" else "no hurry"} for row in plain]

    assert trained(store, rows(1)).evaluate(rows(2)).accuracy == 1
    assert trained(store, examples(200, seed=1)).evaluate(examples(200, seed=2)).accuracy > 0.9


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"params": {"min-cases": 3}}, "add learner='c45'"),
        ({"params": {"q": 1}}, "kb learners"),
        ({"semantic": "x"}, "text"),
    ],
)
def test_parameters_for_a_table_need_a_learner(store, options, advice):
    with pytest.raises(kbstore.UsageError, match=advice):
        store.train("m", EXAMPLES / "tennis.csv", **options)


def test_show_prints_the_leaderboard_and_what_was_too_costly_and_learn_keeps_the_choice(store, kb, monkeypatch):
    monkeypatch.setattr(LEARNERS["svm-pro"], "cost", lambda data: Cost(training=1000))
    before = trained(store, table(600, 7, noisy_vote)).show()
    store.learn("m", table(300, 8, lambda row, _: row[0] == "a"))
    after = json.loads(kb("show", "m", "--json").stdout)
    assert (after["learner"], after["params"]) == (before.learner, before.params)
    assert after["selection"]["leaderboard"] == before.selection["leaderboard"]
    text = kb("show", "m").stdout
    assert f"estimated accuracy: {before.selection['estimate']['accuracy']:.1%}" in text
    assert "svm-pro (training would take about 1,000 s)" in text
    assert [line.split()[1].partition(":")[0] for line in text.splitlines() if line.startswith("* ")] == [
        before.learner
    ]
