import csv
from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES, data_file, json_lines

from kbstore import InputError
from kbstore.learners.answering.calibration import Calibration, fit_temperature, fit_threshold
from kbstore.learners.answering.held_out import HeldOut
from kbstore.learners.training.registry import LEARNERS

INTENTS = EXAMPLES / "intents.csv"
OUTSIDE = [
    "what is the capital of peru",
    "order me a pizza",
    "how do I boil an egg",
    "tell me a joke",
    "who won the match",
    "book a table for two",
    "is the bank open",
    "call my sister",
    "where is the nearest station",
    "can you translate this",
]


def held(scores, truth):
    return HeldOut(np.arange(len(truth)), truth, scores, np.ones(len(truth), bool), np.ones(len(truth)))


def test_the_temperature_that_drew_the_classes_is_found_again():
    chance = np.random.default_rng(0)
    scores = chance.normal(size=(4000, 6))
    truth = (scores / 0.4 + chance.gumbel(size=scores.shape)).argmax(axis=1)
    assert fit_temperature(held(scores, truth), False, 4000).temperature == pytest.approx(0.4, rel=0.07)


def test_unanimous_votes_become_as_sure_as_they_were_right():
    votes, truth = np.tile([5.0, 0, 0], (1000, 1)), np.repeat([0, 1, 2], [800, 100, 100])
    assert fit_temperature(held(votes, truth), True, 1000).confidences(votes)[0, 0] == pytest.approx(0.8, abs=0.01)


def test_a_few_rows_that_are_all_right_give_no_certainty():
    scores = np.array([[1.0, -1], [-1, 1], [1, -1]])
    assert 0.7 < fit_temperature(held(scores, np.array([0, 1, 0])), False, 3).confidences(scores).max() < 0.95


def test_the_threshold_uses_the_measure_that_separates():
    inside, outside = np.tile([3.0, 0], (50, 1)), np.tile([5.0, 4], (10, 1))
    fitted = fit_threshold(Calibration(votes=True), held(inside, np.zeros(50, int)), outside, 50)
    assert fitted.out_of_scope(outside).all()
    assert not fitted.out_of_scope(inside).any()


def test_no_threshold_is_set_where_none_would_help(caplog):
    scores = np.tile([1.0, 0], (20, 1))
    assert fit_threshold(Calibration(votes=True), held(scores, np.zeros(20, int)), scores, 20).threshold is None
    assert "no threshold" in caplog.text


def test_the_threshold_is_stored_and_survives_teaching_and_forgetting(kb):
    Path("outside.txt").write_text("\n".join(OUTSIDE))

    def refused(name):
        return [line["label"] for line in json_lines(kb("classify", name, *OUTSIDE, "--json"))].count(None)

    kb("train", "plain", INTENTS)
    kb("train", "m", INTENTS, "--out-of-scope", "outside.txt")
    assert refused("m") >= 6 > refused("plain")
    threshold = json_lines(kb("show", "m", "--json"))[0]["threshold"]
    kb("learn", "m", "--as", "light_off", "lights out")
    kb("forget", "m", "--id", 3)
    assert refused("m") > refused("plain")
    assert json_lines(kb("show", "m", "--json"))[0]["threshold"] == threshold
    assert json_lines(kb("classify", "m", "switch the lights off", "--json"))[0]["label"] == "light_off"


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_takes_out_of_scope_examples(store, learner):
    store.train("plain", INTENTS, learner=learner)
    store.train("m", INTENTS, learner=learner, out_of_scope=OUTSIDE)
    before, after = (store.model(name).classify_many(OUTSIDE).labels.count(None) for name in ("plain", "m"))
    assert after > before if store.model("m").show().threshold is not None else after == before
    store.learn("m", ["lights out"], label="light_off")
    assert store.model("m").classify("lights out").label == "light_off"
    assert store.model("m").evaluate(INTENTS).accuracy > 0.3


def test_out_of_scope_needs_examples_of_both_kinds(store):
    with pytest.raises(InputError):
        store.train("m", INTENTS, out_of_scope=[])
    with pytest.raises(InputError, match="at least two examples"):
        store.train("m", [{"text": "turn it on", "class": "on"}], learner="svm-pro", out_of_scope=OUTSIDE)


@pytest.mark.slow
def test_on_clinc_the_threshold_refuses_much_and_costs_little(store):
    with data_file("intents/clinc150.oos-val.csv").open(encoding="utf-8") as file:
        outside = [row["text"] for row in csv.DictReader(file)]
    store.train("m", data_file("intents/clinc150.train.csv"), out_of_scope=outside[::2])
    assert store.model("m").evaluate(data_file("intents/clinc150.val.csv")).accuracy > 0.925
    assert store.model("m").classify_many(outside[1::2]).labels.count(None) >= 21
