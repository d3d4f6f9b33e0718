"""apc and wapc as a user meets them."""

import csv
import itertools
import json
import random
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import literal_analogy as literal
import numpy as np
import pytest
from support import data_file

from kbstore import KBError, UsageError
from kbstore.learners.analogy import apc, search

ANIMALS = {"calf": "0001", "bull": "0110", "kitten": "1001", "tomcat": "1110"}
CALF, BULL, KITTEN, TOMCAT = (
    dict(zip(["claws", "adult", "male", "suckles"], bits, strict=True)) for bits in ANIMALS.values()
)
FARM = [CALF | {"class": "Ruminant"}, BULL | {"class": "Ruminant"}, KITTEN | {"class": "Feline"}]


def noise(count, columns, seed=0, labels="pq"):
    chance = random.Random(seed)
    return [
        {f"c{n}": chance.choice("abc") for n in range(columns)} | {"class": chance.choice(labels)} for _ in range(count)
    ]


def learner_of(store, name="m"):
    return next(store.model(name).query("instances")).owner


def test_the_tomcat_is_a_feline_by_analogy_and_a_ruminant_by_distance(store):
    for learner, label in {"apc": "Feline", "wapc": "Feline", "ib1": "Ruminant"}.items():
        store.train(learner, FARM, learner=learner, params={"k": 1})
        assert store.model(learner).classify(TOMCAT).label == label


@pytest.mark.parametrize("method", ["exact", "fadana"])
def test_the_explanation_names_the_triplet_and_the_columns_that_differ(store, method):
    store.train("m", FARM, learner="apc", params={"k": 1, "search": method})
    explanation = store.model("m").explain(TOMCAT)
    assert explanation.facts["votes"] == {"Feline": 2}
    assert explanation.lines[1:-1] == ["  in proportion: adult, male, suckles"]
    assert store.model("m").classify(TOMCAT).explain(content=True).lines[:-1] == [
        "#1 (Ruminant) is to #2 (Ruminant) as #3 (Feline) is to this case (dissimilarity 0)",
        "  adult: 0 -> 1 as 0 -> 1",
        "  male: 0 -> 1 as 0 -> 1",
        "  suckles: 1 -> 0 as 1 -> 0",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("rows", [30, 400])
def test_explained_triplets_have_the_stated_dissimilarity_and_solution(store, rows):
    store.train("m", noise(rows, 9, labels="pqr"), learner="apc")
    model = store.model("m")
    instances = {each.id: each for each in model.query("instances")}
    for case in noise(8, 9, seed=1):
        answer = model.classify(case)
        facts = answer.explain().facts
        assert facts["votes"][answer.label] / sum(facts["votes"].values()) == pytest.approx(answer.confidence)
        assert facts["triplets"]
        for triplet in facts["triplets"]:
            a, b, c = (instances[triplet[name]["id"]] for name in "abc")
            assert (a.label, c.label) == (b.label, answer.label)
            assert a.dissimilarity(b, c, case) == triplet["dissimilarity"]
            wrong = {n for n in a.values if Counter([a.values[n], case[n]]) != Counter([b.values[n], c.values[n]])}
            assert {each["column"] for each in triplet["columns"] if not each["in_proportion"]} == wrong


def test_dissimilarity_of_single_bits_follows_the_papers_table(store):
    store.train("m", [{"text": "on", "class": "p"}, {"text": "", "class": "q"}], learner="apc", text="text")
    on, off = store.model("m").query("instances")
    table = dict.fromkeys(["0000", "0011", "0101", "1010", "1100", "1111"], 0) | {"0110": 2, "1001": 2}
    for bits in map("".join, itertools.product("01", repeat=4)):
        a, *others = (on if bit == "1" else off for bit in bits)
        assert a.dissimilarity(*others) == table.get(bits, 1)


def test_dissimilarity_has_the_papers_four_properties(store):
    store.train("m", noise(12, 2), learner="ib1")
    instances, chance = list(store.model("m").query("instances")), random.Random(0)
    proportions = asymmetries = 0
    for _ in range(300):
        u, v, w, x, z, t = chance.choices(instances, k=6)
        ad = u.dissimilarity(v, w, x)
        columns = zip(*(each.values.values() for each in (u, v, w, x)), strict=True)
        assert (ad == 0) == all((a, c) == (b, d) or (a, b) == (c, d) for a, b, c, d in columns)
        assert ad == w.dissimilarity(x, u, v) == u.dissimilarity(w, v, x)
        assert u.dissimilarity(v, z, t) <= ad + w.dissimilarity(x, z, t)
        proportions += ad == 0
        asymmetries += ad != v.dissimilarity(u, w, x)
    assert proportions
    assert asymmetries


def test_near_numbers_stay_near(store):
    store.train(
        "m", [{"n": n, "class": "low" if n < 20 else "high"} for n in range(0, 40, 3)], learner="apc", numeric="n"
    )
    assert store.model("m").classify_many([{"n": 4.4}, {"n": 31.7}]).labels == ["low", "high"]
    zero = next(store.model("m").query("instances"))
    assert [zero.dissimilarity({"n": 6}, {"n": 21}, {"n": n}) for n in (21, 24, 39)] == [2, 3, 8]


def test_the_stored_matrix_is_the_chance_of_a_proportion(store):
    store.train("m", noise(40, 4, labels="pqr"), learner="wapc")
    learner = learner_of(store)
    expected = literal.weighting_matrix(literal.dense(learner.data.cases), learner.data.y)
    np.testing.assert_allclose(learner.matrix.array(), expected)


def test_show_prints_the_matrix(store, kb):
    store.train("m", FARM, learner="wapc")
    rows = [line.split() for line in kb("show", "m").stdout.splitlines()]
    assert ["feature", "Ruminant:Ruminant", "Ruminant:Feline", "Feline:Feline"] in rows
    assert ["adult", "=", "1", "0.375", "0.500", "1.000"] in rows
    assert "3 more features and 2 more class pairs" in kb("show", "m", "--depth", 1).stdout


def test_teaching_stores_little(store):
    store.train("m", noise(1024, 30, labels="pqrstuvw"), learner="wapc", params={"max_seconds": 100})
    before = Path("kb.fs").stat().st_size
    store.learn("m", noise(1, 30, seed=1))
    assert Path("kb.fs").stat().st_size - before < 6000


def test_fadana_counts_fewer_dissimilarities_with_more_base_pairs(store):
    counts = []
    for bp in (1, 20):
        store.train("m", noise(60, 8), learner="apc", params={"search": "fadana", "bp": bp})
        counts.append(store.model("m").explain(noise(1, 8, seed=1)[0]).facts["dissimilarities"])
    assert 100 < counts[1] < counts[0] < 60**3


@pytest.mark.parametrize(
    ("params", "advice"),
    [({"max_seconds": 0.02}, "for each case"), ({"search": "fadana", "bp": 500}, "GB of memory.*search=exact")],
)
def test_a_hopeless_training_is_refused_with_advice_that_works(store, params, advice):
    rows = noise(2000, 60)
    with pytest.raises(KBError, match=advice) as refusal:
        store.train("m", rows, learner="wapc", params=params)
    assert not store.models()
    size = int(str(refusal.value).partition("max_instances=")[2].split()[0])
    store.train("m", rows, learner="wapc", params=params | {"max_instances": size})


@pytest.mark.slow
def test_the_estimate_is_repeatable_and_near_the_work_done(store):
    rows = noise(1500, 24)
    for name, order in {"m": rows, "n": rows[::-1]}.items():
        store.train(name, order, learner="apc")
    learner = learner_of(store)
    estimate = apc.Apc.estimate(learner.data)
    assert estimate == apc.Apc.estimate(learner_of(store, "n").data)
    cases = [learner.packed(learner.encode(case))[0] for case in noise(7, 24, seed=1)]
    done = (
        np.median([learner.search.search_case(x, np.inf).state[search.WORK] for x in cases]) / search.STEPS_PER_SECOND
    )
    assert done / 3 < estimate.seconds < done * 3


def test_a_sample_is_stated_balanced_and_repeatable(store, caplog):
    rows = noise(200, 6, labels="ppppppqqq") + noise(3, 6, labels="r")
    samples = []
    for name, order in {"m": rows, "n": rows[::-1]}.items():
        store.train(name, order, learner="wapc", params={"max_instances": 43})
        learner = learner_of(store, name)
        samples.append(sorted(tuple(order[row].values()) for row in learner.sample))
    assert samples[0] == samples[1]
    assert Counter(row[-1] for row in samples[0]) == {"p": 20, "q": 20, "r": 3}
    model, statement = store.model("m"), "wapc uses a class-balanced sample of 43 of the 203 instances."
    assert statement in caplog.messages
    assert statement in model.show().learned
    assert statement in model.explain(rows[0]).lines

    store.train("alone", [order[row] for row in learner.sample], learner="wapc")
    for case in noise(10, 6, seed=1):
        assert model.explain(case).facts["votes"] == store.model("alone").explain(case).facts["votes"]


def test_a_sample_keeps_taught_examples_and_needs_room_for_every_class(store):
    store.train("m", noise(200, 6), learner="apc", params={"max_instances": 4})
    store.learn("m", noise(1, 6, seed=1))
    assert 200 in learner_of(store).sample
    with pytest.raises(UsageError, match="at least 2"):
        store.train("n", noise(20, 6), learner="apc", params={"max_instances": 1})


def test_a_case_that_would_take_too_long_gets_no_answer_and_a_warning(store, caplog, monkeypatch):
    rows = noise(3000, 9)
    store.train("m", rows, learner="apc")
    monkeypatch.setattr(apc, "TIME_LIMIT_FACTOR", 0.1)
    answers = store.model("m").classify_many([{"c0": ""}, rows[0]])
    assert [answer.label is None for answer in answers] == [True, False]
    assert "gave no answer for 1 case" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("cases", [1, 4])
def test_ctrl_c_stops_a_search_of_hours(store, cases, monkeypatch):
    store.train("m", noise(20_000, 14), learner="apc", params={"max_seconds": 10**6})
    Path("blank.jsonl").write_text((json.dumps({f"c{n}": "" for n in range(14)}) + "\n") * cases)
    monkeypatch.setenv("KB_THREADS", "2")
    program = (
        "from kbstore.cli.main import main; from kbstore.learners.analogy import search; import signal;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); search.REPORT_EVERY = 1e8; main()"
    )
    command = [sys.executable, "-c", program, "classify", "m", "--input", "blank.jsonl"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("Still searching" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 130
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("name", "percents"),
    [("monks-1", (95.4, 96.5)), ("monks-2", (99.8, 99.8)), ("monks-3", (96.3, 95.6)), ("spect", (65.2, 81.3))],
)
def test_accuracy_equals_that_of_a_separate_implementation(store, name, percents):
    for learner, percent in zip(("apc", "wapc"), percents, strict=True):
        store.train(learner, data_file(f"paper/{name}.train.csv"), learner=learner)
        assert round(100 * store.model(learner).evaluate(data_file(f"paper/{name}.test.csv")).accuracy, 1) == percent


@pytest.mark.slow
def test_the_indexed_search_gives_the_cubic_votes_on_real_rows(store):
    with data_file("tables/car.train.csv").open() as file:
        rows = list(csv.DictReader(file))
    store.train("m", rows[:270], learner="wapc")
    learner, case = learner_of(store), rows[300]
    assert len(learner.search.objects.bits) > search.FEW_OBJECTS
    encoded = learner.encode(case)
    expected = literal.votes(literal.dense(learner.data.cases), learner.data.y, literal.dense(encoded), 100, True)
    np.testing.assert_array_equal(learner.scores(encoded), expected)
