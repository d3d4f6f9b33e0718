"""Teaching and forgetting in `svm-pro`."""

import random
from pathlib import Path

import numpy as np
import pytest
from made_up_texts import column, documents, learner, sentences

import kbstore
from kbstore.learners.prototypes.svm import prototypes as svm_prototypes
from kbstore.learners.prototypes.svm import svm_pro, training


@pytest.fixture
def large(store):
    """A model with enough instances for teaching to be a warm restart."""
    rows = sentences(900, 30, 1)
    store.train("m", rows)
    return rows


@pytest.fixture(params=["all rows", "a sample"])
def solved_among(request, monkeypatch):
    """Lessons are solved as on small data, or as on large data."""
    if request.param == "a sample":
        monkeypatch.setattr(training, "LARGE_DATA_ROWS", 600)
    return request.param


def test_a_lesson_to_large_data_reads_only_a_sample_until_a_full_solve_is_due(store, large, monkeypatch):
    monkeypatch.setattr(training, "LARGE_DATA_ROWS", 600)
    monkeypatch.setattr(training, "FULL_SOLVE_EVERY", 3)
    sizes, vectorize = [], svm_pro.vectorize
    monkeypatch.setattr(svm_pro, "vectorize", lambda *given: sizes.append(len(found := vectorize(*given))) or found)
    lessons = [{"text": f"wholly novel {word}", "class": "c1"} for word in ("words", "phrases", "things")]
    for lesson in lessons:
        kbstore.open().learn("m", [lesson])
        assert kbstore.open().model("m").classify("wholly novel").label == "c1"
    assert max(sizes[:2]) < 300 < sizes[2]


def test_teaching_and_forgetting_stay_close_to_a_fresh_training(store, large, solved_among):
    lessons = [*sentences(30, 30, 3), {"text": "wholly novel words", "class": "new"}]
    for lesson in lessons:
        store.learn("m", [lesson])
    store.forget("m", range(1, 11), label="c20")
    store.train("fresh", [row for row in large[10:] + lessons if row["class"] != "c20"])
    assert learner(store).stale_changes > 0
    texts = [*column(sentences(300, 20, 4)), "novel words"]
    taught, fresh = (kbstore.open().model(name).classify_many(texts) for name in ("m", "fresh"))
    assert taught.classes == fresh.classes
    assert np.abs(taught.scores - fresh.scores).max() < (0.1 if solved_among == "all rows" else 0.15)
    assert taught.labels[-1] == "new"


@pytest.mark.usefixtures("solved_among")
def test_teaching_gives_the_same_in_a_new_process(store, large):
    store.train("n", large)
    for lesson in sentences(3, 30, 3):
        store.learn("m", [lesson])
        kbstore.open().learn("n", [lesson])
    texts = column(sentences(50, 30, 4))
    np.testing.assert_array_equal(*(store.model(name).classify_many(texts).scores for name in "mn"))


def with_numbers(rows):
    chance = random.Random(0)
    return [row | {"amount": chance.random()} for row in rows]


@pytest.mark.parametrize(
    "rows", [sentences(905, 30, 1), sentences(155, 30, 1), documents(305, 8, 1), with_numbers(documents(605, 8, 1))]
)
def test_a_lesson_stores_a_small_part_of_what_training_did(store, rows):
    store.train("m", rows[5:], learner="svm-pro")
    size = Path("kb.fs").stat().st_size
    for row in rows[:5]:
        store.learn("m", [row])
    assert (Path("kb.fs").stat().st_size - size) / 5 < size / 6


def test_weights_stay_the_sum_of_the_duals_through_many_lessons(store, large, monkeypatch, solved_among):
    monkeypatch.setattr(svm_prototypes, "MAX_LAYERS", 4)
    for lesson in sentences(12, 30, 3):
        store.learn("m", [lesson | {"class": "c0"}])
    model = learner(kbstore.open())
    assert 1 < max(len(each.layers) for each in model.prototypes) <= 4
    vectors, width = model.vectors, len(model.vocabulary)
    for prototype in model.prototypes:
        ids, duals = prototype.support_vectors()
        by_row = np.zeros(len(vectors))
        by_row[ids - 1] = duals
        exact = np.bincount(vectors.indices, vectors.values * by_row.repeat(np.diff(vectors.starts)), width)
        # Among a sample, what each lesson rounds away adds up until the next full solve.
        np.testing.assert_allclose(prototype.dense(width), exact, atol=0.003 if solved_among == "all rows" else 0.01)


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
    layers = [layer for each in after.prototypes for layer in each.layers]
    assert all(after.vocabulary.keys[each.terms].all() and count + 1 not in each.ids for each in layers)
    assert store.model("m").classify("xyzzy password").label is None


def test_an_erased_sentence_leaves_not_even_a_count(store, large):
    store.train("clean", large)
    store.learn("m", [{"text": f"xyzzy {large[0]['text']}", "class": "c3"}])
    store.erase("xyzzy")
    texts = column(sentences(50, 30, 4))
    np.testing.assert_array_equal(*(store.model(name).classify_many(texts).scores for name in ("m", "clean")))
