import csv
import random
import subprocess
import sys
from itertools import product

import literal_svm
import numpy as np
import pytest
from made_up_texts import column, documents, learner, sentences
from support import EXAMPLES, data_file

from kbstore.learners.prototypes.svm import prototypes, solver

INTENTS = EXAMPLES / "intents.csv"


@pytest.mark.parametrize(("classes", "cost", "dense"), [(2, 1, 10**6), (19, 0.3, 10**6), (5, 4, 500)])
def test_scores_are_those_of_the_literal_definition(store, monkeypatch, classes, cost, dense):
    monkeypatch.setattr(solver, "TOLERANCE", 0.002)
    monkeypatch.setattr(prototypes, "MIN_WEIGHT", 0.0002)
    monkeypatch.setattr(prototypes, "MAX_DENSE_WEIGHTS", dense)
    train, texts = sentences(120, classes, 1), column(sentences(30, classes, 2))
    texts += [" ".join(texts), texts[0] + " unheard of"]
    store.train("m", train, learner="svm-pro", params={"cost": cost})
    model = store.model("m")
    answers = model.classify_many(texts)
    expected = literal_svm.scores(column(train), column(train, "class"), texts, answers.classes, cost)
    np.testing.assert_allclose(answers.scores, expected, atol=0.01)
    assert [model.classify(text) for text in texts] == answers


def test_documents_score_as_the_literal_definition_says(store, monkeypatch):
    monkeypatch.setattr(solver, "TOLERANCE", 0.002)
    monkeypatch.setattr(prototypes, "MIN_WEIGHT", 0.0002)
    train, texts = documents(60, 4, 1), [*column(documents(10, 4, 2)), *column(sentences(5, 4, 2))]
    store.train("m", train)
    model = store.model("m")
    answers = model.classify_many(texts)
    labels, terms = column(train, "class"), literal_svm.document_terms
    expected = literal_svm.scores(column(train), labels, texts, answers.classes, terms=terms)
    np.testing.assert_allclose(answers.scores, expected, atol=0.01)
    assert [model.classify(text) for text in texts] == answers


def test_each_text_column_is_read_by_its_own_length(store):
    columns = {"subject": sentences(40, 4, 1), "summary": documents(40, 4, 2, 50), "body": documents(40, 4, 3)}
    rows = [{name: each[row]["text"] for name, each in columns.items()} | {"class": f"c{row % 4}"} for row in range(40)]
    store.train("m", rows, learner="svm-pro")
    assert learner(store).styles == {"subject": "sentences", "summary": "paragraphs", "body": "documents"}
    assert store.model("m").evaluate(rows).accuracy == 1


def test_threads_and_the_size_of_a_batch_change_nothing(store, monkeypatch):
    rows = sentences(1200, 40, 1)
    for threads in "13":
        monkeypatch.setenv("KB_THREADS", threads)
        store.train(f"m{threads}", rows)
    texts = column(sentences(1500, 40, 2))
    whole = store.model("m1").classify_many(texts).scores
    parts = [store.model("m3").classify_many(texts[start : start + 70]).scores for start in range(0, 1500, 70)]
    np.testing.assert_array_equal(whole, np.concatenate(parts))


def test_text_columns_are_told_apart(store):
    rows = [{"from": a, "to": b, "class": a} for a, b in product(["old town", "the port", "main hall"], repeat=2)]
    store.train("m", rows, learner="svm-pro", text=["from", "to"])
    assert store.model("m").classify_many(rows).labels == column(rows, "class")


def test_it_abstains_on_gibberish_but_not_on_typing_mistakes(store):
    store.train("m", INTENTS)
    model = store.model("m")
    junk = ["asdf qwer zxcv", "xqzt vrrp glorb", "", "?!", "ぬゑゐ", "🎉🎉", "z" * 200_000]
    assert model.classify_many(junk).labels == [None] * len(junk)
    assert "No answer" in model.explain(junk[0]).summary
    real = {"wether forcast": "weather", "could you play Sigur Rós": "play_music", "alarms": "set_alarm"}
    assert model.classify_many(list(real)).labels == list(real.values())


def test_gibberish_beside_a_known_cell_is_answered(store):
    rows = [{"desk": desk, "text": "please help me now", "class": desk} for desk in "ab" * 5]
    store.train("m", rows, learner="svm-pro", text="text")
    assert store.model("m").classify({"desk": "b", "text": "qxzv"}).label == "b"


def test_a_prototype_scores_as_the_model_does_and_lists_its_words(store):
    store.train("m", INTENTS)
    model = store.model("m")
    answers = model.classify_many(["wake me at four"])
    similarities = [each.similarity("wake me at four") for each in model.query("prototypes")]
    assert similarities == answers.scores[0].tolist()
    assert [each.label for each in model.query("prototypes", feature="umbrella")] == ["weather"]


def test_answering_loads_no_compiler(store):
    store.train("m", INTENTS)
    script = "import sys, kbstore; print(kbstore.open().model('m').classify('play jazz').label, *sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert printed[0] == "play_music"
    assert not {"numba", "sklearn", "scipy", "simplemma", "torch"} & set(printed)


def test_pairs_learn_what_single_values_cannot(store):
    rows = [{"a": a, "b": b, "c": c, "class": str(a == b)} for a, b, c in product("xyz", "xyz", "pqrs")] * 2
    for pairs in (False, True):
        store.train("m", rows, learner="svm-pro", params={"pairs": pairs})
        assert (store.model("m").evaluate(rows).accuracy == 1) == pairs
    assert "a = x and b = x" in store.model("m").explain(rows[0]).facts["features"]


def test_a_forged_weight_for_a_term_that_does_not_exist_is_refused(store):
    store.train("m", INTENTS)
    model = learner(store)
    model.validate()
    model.prototypes[0].term_gaps[-1] = 200
    model.prototypes[0].term_gaps[:50] = 200
    with pytest.raises(ValueError, match="known terms"):
        model.validate()


def test_numbers_give_bands_and_pairs_of_ranges(store):
    chance = random.Random(0)

    def points(rule, count):
        drawn = [(chance.uniform(0, 1e6), chance.uniform(-1, 1)) for _ in range(count)]
        return [{"x": x, "y": y, "class": str(rule(x, y))} for x, y in drawn]

    for pairs, rule in {False: lambda x, y: 3e5 < x < 6e5, True: lambda x, y: (x > 5e5) == (y > 0)}.items():
        store.train("m", points(rule, 600), learner="svm-pro", params={"pairs": pairs})
        assert store.model("m").evaluate(points(rule, 300)).accuracy > 0.88
    assert store.model("m").classify({"x": 1e300, "y": ""}).label is not None


def test_it_is_accurate_and_calibrated_on_japanese_with_no_dictionary(store):
    store.train("m", data_file("intents/massive-ja.train.csv.gz"), ignore=["annotated", "lang"])
    with data_file("intents/massive-ja.val.csv").open(encoding="utf-8") as file:
        result = store.model("m").evaluate(list(csv.DictReader(file)))
    assert result.accuracy > 0.85
    assert result.ece < 0.05
    assert result.abstained < 0.01
