import pickle
from pathlib import Path

import numpy as np
import pytest
from made_tables import applicants, chances, trained

pytestmark = pytest.mark.parametrize("learner", ["scorecard", "boosted-trees"])
ROWS, TEST = applicants(3000, 1)[0], applicants(300, 2)[0]


def test_a_lesson_stores_little_and_leaves_other_answers_alone(store, learner):
    before = chances(trained(store, ROWS, learner=learner), TEST)
    size = Path("kb.fs").stat().st_size
    store.learn("m", [{"income": 50, "age": 40, "home": "rent", "shoe": 40, "class": "yes"}])
    assert Path("kb.fs").stat().st_size - size < 15_000
    assert np.abs(chances(store.model("m"), TEST) - before).max() < 0.03


@pytest.mark.slow
def test_lessons_with_a_new_value_carry_over_to_other_cases(store, learner):
    rich = [row | {"income": 85, "home": "boat"} for row in TEST]
    assert chances(trained(store, ROWS, learner=learner), rich).mean() < 0.3
    for row in rich[:12]:
        store.learn("m", [row | {"class": "yes"}])
    model = store.model("m")
    assert chances(model, rich[12:]).mean() > 0.6
    kind = "rules" if learner == "scorecard" else "nodes"
    changed = getattr(store.diff("m@1", "m"), kind)
    assert not changed.removed
    assert any("boat" in each["text"] for each in changed.added)
    facts = model.explain(rich[20]).facts
    assert facts["base"] + sum(facts["contributions"].values()) == pytest.approx(facts["score"])


@pytest.mark.parametrize("lessons", [applicants(400, 3)[0], [TEST[0] | {"class": "new"}]])
def test_many_lessons_or_a_new_class_train_it_afresh(store, learner, lessons):
    trained(store, ROWS, learner=learner)
    store.learn("m", lessons)
    store.train("fresh", ROWS + lessons, learner=learner)
    taught, fresh = (store.model(name).classify_many(TEST[1:]).scores for name in ("m", "fresh"))
    assert np.array_equal(taught, fresh)


def test_a_forgotten_row_leaves_no_trace(store, learner):
    trained(store, [ROWS[0] | {"home": "lighthouse"}, *ROWS[1:]], learner=learner)
    assert b"lighthouse" in pickle.dumps(store.model("m").classifier.learner.trained)
    store.forget("m", 1)
    store.train("fresh", ROWS[1:], learner=learner)
    assert np.array_equal(store.model("m").classify_many(TEST).scores, store.model("fresh").classify_many(TEST).scores)
    assert b"lighthouse" not in pickle.dumps(store.model("m").classifier)
