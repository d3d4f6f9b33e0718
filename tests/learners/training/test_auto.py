import itertools
import json
import random

import numpy as np
import pytest
from support import EXAMPLES, data_file

import kbstore
from kbstore.checks import examples
from kbstore.learners.training.selection import auto, work
from kbstore.learners.training.selection.halving import pick


def table(count, seed, concept, values="abc", columns=6):
    chance = random.Random(seed)
    rows = [[chance.choice(values) for _ in range(columns)] for _ in range(count)]
    return [{f"c{n}": cell for n, cell in enumerate(row)} | {"class": str(concept(row, chance))} for row in rows]


def noisy_vote(row, chance):
    return (row.count("a") > row.count("b")) != (chance.random() < 0.15)


def trained(store, rows, **options):
    store.train("m", rows, fresh=True, **options)
    return store.model("m")


def test_of_learners_that_are_all_right_it_takes_the_tree(store):
    shown = trained(store, table(600, 1, lambda row, _: row[0] == "a")).show()
    assert shown.learner == "c45"
    assert len({each["learner"] for each in shown.selection["leaderboard"] if each["accuracy"] == 1}) > 2


def test_a_sum_of_many_columns_goes_to_prototypes(store):
    def concept(row, _):
        return row.count("a") > row.count("b")

    model = trained(store, table(700, 1, concept, columns=14))
    assert (model.info.learner, model.info.params["pairs"]) == ("svm-pro", False)
    assert model.evaluate(table(500, 2, concept, columns=14)).accuracy > 0.97


def test_a_sum_of_interactions_goes_to_pairs(store):
    def concept(row, _):
        return sum(row[n] == row[n + 1] for n in range(0, 10, 2)) >= 2

    model = trained(store, table(2000, 1, concept, columns=10))
    assert (model.info.learner, model.info.params["pairs"]) == ("svm-pro", True)
    assert model.evaluate(table(500, 2, concept, columns=10)).accuracy > 0.9


def test_monk_2_goes_to_analogy(store):
    model = trained(store, data_file("paper/monks-2.train.csv"))
    assert model.info.learner == "wapc"
    assert model.evaluate(data_file("paper/monks-2.test.csv")).accuracy > 0.95


def test_small_integers_are_ordered_where_that_helps_and_nobody_said_otherwise(store):
    def rows(concept):
        return table(200, 3, concept, values=range(12), columns=4)

    ordered = rows(lambda row, _: min(row[:3]) > 2)
    assert trained(store, ordered).show().columns["c0"] == "numeric"
    columns = trained(store, ordered, nominal="c3").show().columns
    assert (columns["c0"], columns["c3"]) == ("numeric", "nominal")
    assert trained(store, rows(lambda row, _: row[0] in (1, 4, 6, 9, 11))).show().columns["c0"] == "nominal"


def test_the_choice_depends_on_no_order_and_no_thread_count(store, monkeypatch):
    monkeypatch.setattr(work, "FIRST_CELLS", 0)
    rows = table(2500, 4, noisy_vote)
    monkeypatch.setenv("KB_THREADS", "1")
    first = trained(store, rows).show().selection
    monkeypatch.setenv("KB_THREADS", "3")
    shuffled = [dict(reversed(row.items())) for row in random.Random(0).sample(rows, len(rows))]
    assert trained(store, shuffled).show().selection == first
    stages = [(each["round"], each["trained_on"]) for each in first["leaderboard"]]
    assert stages == [(3, 2000)] * 3 + [(2, 1500)] * 3 + [(1, 500)] * 6


def test_on_random_labels_the_estimate_does_not_share_the_winners_luck(store):
    estimates, winners = [], []
    for seed in range(12):
        labels = itertools.cycle("xy")
        selection = trained(store, table(60, seed, lambda *_, labels=labels: next(labels))).show().selection
        estimates.append(selection["estimate"]["accuracy"])
        winners.append(selection["leaderboard"][0]["accuracy"])
    assert np.mean(estimates) < 0.54 < np.mean(winners)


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
    ("wins", "losses", "chosen"), [(10, 10, 0), (10, 13, 0), (0, 3, 1), (100, 105, 0), (100, 106, 1), (5, 0, 0)]
)
def test_a_tie_is_within_half_a_point_and_a_standard_error(wins, losses, chosen):
    flags = np.repeat([[True, False, True], [False, True, True]], [wins, losses, 1000 - wins - losses], axis=1)
    assert pick(flags) == chosen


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
        ({"params": {"min-cases": 3}}, "add --learner c45"),
        ({"params": {"q": 1}}, "kb learners"),
        ({"semantic": "x"}, "--text"),
    ],
)
def test_parameters_for_a_table_need_a_learner(store, options, advice):
    with pytest.raises(kbstore.UsageError, match=advice):
        store.train("m", EXAMPLES / "tennis.csv", **options)


def test_show_prints_the_leaderboard_and_what_was_too_costly_and_learn_keeps_the_choice(store, kb, monkeypatch):
    monkeypatch.setattr(auto, "MOST_SVM_CELLS", 1000)
    before = trained(store, table(600, 7, noisy_vote)).show()
    store.learn("m", table(300, 8, lambda row, _: row[0] == "a"))
    after = json.loads(kb("show", "m", "--json").stdout)
    assert (after["learner"], after["params"], after["selection"]) == (before.learner, before.params, before.selection)
    text = kb("show", "m").stdout
    assert f"estimated accuracy: {before.selection['estimate']['accuracy']:.1%}" in text
    assert "svm-pro (over 1,000 cells)" in text
    assert [line.split()[1].partition(":")[0] for line in text.splitlines() if line.startswith("* ")] == [
        before.learner
    ]
