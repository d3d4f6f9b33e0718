import csv
import json
import random
import subprocess
import sys
from itertools import product
from pathlib import Path

import literal_svm
import numpy as np
import pytest
from support import EXAMPLES, data_file

import kbstore
from kbstore.learners.prototypes.svm import solver, svm_prototype, weights

INTENTS = EXAMPLES / "intents.csv"
SYLLABLES = ["ka", "lo", "mi", "nu", "st", "ö", "e", "電", "気", "を", "して", "ライ", "7"]


def sentences(count, classes, seed):
    """Random sentences in which each class favours a few words."""
    lexicon = random.Random(0)
    words = ["".join(lexicon.choices(SYLLABLES, k=lexicon.randint(1, 4))) for _ in range(3 * classes + 40)]
    chance, rows = random.Random(seed), []
    for row in range(count):
        label = row % classes
        chosen = chance.choices(words[3 * label : 3 * label + 3], k=2) + chance.choices(words, k=chance.randint(0, 8))
        rows.append({"text": " ".join(chance.sample(chosen, len(chosen))), "class": f"c{label}"})
    return rows


def column(rows, name="text"):
    return [row[name] for row in rows]


def learner(store, ref="m"):
    return next(store.model(ref).query("prototypes")).owner


@pytest.mark.parametrize(("classes", "cost", "dense"), [(2, 1, 10**6), (19, 0.3, 10**6), (5, 4, 500)])
def test_scores_are_those_of_the_literal_definition(store, monkeypatch, classes, cost, dense):
    monkeypatch.setattr(solver, "TOLERANCE", 0.002)
    monkeypatch.setattr(svm_prototype, "PRECISION", 0.0002)
    monkeypatch.setattr(weights, "MOST_DENSE", dense)
    train, texts = sentences(120, classes, 1), column(sentences(30, classes, 2))
    texts += [" ".join(texts), texts[0] + " unheard of"]
    store.train("m", train, learner="svm-pro", params={"cost": cost})
    model = store.model("m")
    answers = model.classify_many(texts)
    expected = literal_svm.scores(column(train), column(train, "class"), texts, answers.classes, cost)
    np.testing.assert_allclose(answers.scores, expected, atol=0.01)
    assert [model.classify(text) for text in texts] == answers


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


def test_an_explanation_names_features_and_the_nearest_examples(kb):
    kb("train", "m", INTENTS)
    reason = json.loads(kb("classify", "m", "will it rain today", "--explain", "--json").stdout)["explanation"]
    assert any("rain" in phrase or "will" in phrase for phrase in reason["features"])
    assert reason["examples"][0]["values"] == {"text": "will it rain tomorrow"}
    same = kbstore.open().model("m").explain("kill the lights", content=True).facts["examples"][0]
    assert (same["values"]["text"], same["similarity"]) == ("kill the lights", pytest.approx(1, abs=1e-3))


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


@pytest.fixture
def large(store):
    """A model with enough instances for teaching to be a warm restart."""
    rows = sentences(900, 30, 1)
    store.train("m", rows)
    return rows


def test_teaching_and_forgetting_stay_close_to_a_fresh_training(store, large):
    lessons = [*sentences(30, 30, 3), {"text": "wholly novel words", "class": "new"}]
    for lesson in lessons:
        store.learn("m", [lesson])
    store.forget("m", range(1, 11), label="c20")
    store.train("fresh", [row for row in large[10:] + lessons if row["class"] != "c20"])
    assert learner(store).drift > 0
    texts = [*column(sentences(300, 20, 4)), "novel words"]
    taught, fresh = (kbstore.open().model(name).classify_many(texts) for name in ("m", "fresh"))
    assert taught.classes == fresh.classes
    assert np.abs(taught.scores - fresh.scores).max() < 0.1
    assert taught.labels[-1] == "new"


def test_teaching_gives_the_same_in_a_new_process(store, large):
    store.train("n", large)
    for lesson in sentences(3, 30, 3):
        store.learn("m", [lesson])
        kbstore.open().learn("n", [lesson])
    texts = column(sentences(50, 30, 4))
    np.testing.assert_array_equal(*(store.model(name).classify_many(texts).scores for name in "mn"))


def test_a_lesson_stores_only_the_prototypes_that_it_moves(store, large):
    size = Path("kb.fs").stat().st_size
    store.learn("m", sentences(1, 30, 3))
    assert Path("kb.fs").stat().st_size - size < size / 4


@pytest.mark.parametrize("count", [100, 900])
@pytest.mark.parametrize("taught", [False, True])
def test_a_forgotten_sentence_leaves_no_term_and_no_weight(store, count, taught):
    rows, secret = sentences(count, 30, 1), {"text": "my password is xyzzy", "class": "c3"}
    store.train("clean", rows)
    store.train("m", rows if taught else [*rows, secret])
    if taught:
        store.learn("m", [secret])
    clean, before = set(learner(store, "clean").vocabulary.keys.tolist()), learner(store).vocabulary.keys.tolist()
    assert len(set(before) - clean) > 30
    store.forget("m", count + 1)
    after = learner(kbstore.open())
    assert set(after.vocabulary.keys.tolist()) == clean
    assert all(after.vocabulary.keys[each.terms].all() and count + 1 not in each.ids for each in after.prototypes)
    assert store.model("m").classify("xyzzy password").label is None


def test_pairs_learn_what_single_values_cannot(store):
    rows = [{"a": a, "b": b, "c": c, "class": str(a == b)} for a, b, c in product("xyz", "xyz", "pqrs")] * 2
    for pairs in (False, True):
        store.train("m", rows, learner="svm-pro", params={"pairs": pairs})
        assert (store.model("m").evaluate(rows).accuracy == 1) == pairs
    assert "a = x and b = x" in store.model("m").explain(rows[0]).facts["features"]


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
