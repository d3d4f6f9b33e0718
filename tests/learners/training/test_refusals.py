"""What `train` refuses, and what it keeps from one training to the next so that a model does not turn around."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kbstore import InputError, UsageError
from kbstore.sklearn import KBClassifier

ROWS = 200
RANDOM = np.random.default_rng(0)
NO_CLASSES = {
    "created": [str(datetime(2024, 1, 1) + timedelta(hours=7 * row)) for row in range(ROWS)],
    "day": [f"2024-01-{1 + row % 28:02}" for row in range(ROWS)],
    "amount": RANDOM.uniform(5, 900, ROWS).round(2),
    "price": [f"${value:,}" for value in RANDOM.integers(1000, 90_000, ROWS)],
    "discount": [f"{row % 40}%" for row in range(ROWS)],
    "fee": [f"${row % 40}" for row in range(ROWS)],
    "weight": [f"{row % 40} kg" for row in range(ROWS)],
    "waited": [f"{30 + row % 40}:10:00" for row in range(ROWS)],
    "age": RANDOM.integers(18, 60, ROWS),
    "body": [f"my order number {row} has not arrived" for row in range(ROWS)],
    "Remarks": [""] * ROWS,
    "note": ["called back", "sent a letter"] + [""] * (ROWS - 2),
    "follow-up": ["call back", "see mail"] * 5 + [""] * (ROWS - 10),
}


def table(rows=ROWS, seed=0, labels=("stay", "leave")):
    """The class follows the income, with some noise. About half of the rows have each."""
    random = np.random.default_rng(seed)
    income = random.integers(10, 90, rows)
    status = np.where(income + random.normal(0, 10, rows) > 50, *labels)
    return pd.DataFrame({"income": income, "debt": random.integers(0, 500, rows), "status": status})


@pytest.mark.parametrize("last", NO_CLASSES)
def test_a_guessed_label_that_is_no_set_of_classes_is_refused_before_anything_is_written(kb, last):
    table().assign(**{last: NO_CLASSES[last]}).to_csv("t.csv", index=False)
    said = kb("train", "m", "t.csv", status=1).stderr
    assert repr(last) in said and "--label status" in said
    assert not list(Path().glob("kb.fs*"))


@pytest.mark.parametrize("last", ["amount", "price"])
def test_amounts_are_refused_even_when_named(store, last):
    data = table().assign(**{last: NO_CLASSES[last]})
    with pytest.raises(InputError, match="not amounts"):
        store.train("m", data, label=last)
    assert store.train("m", data, label=last, learner="ib1", force=True).version == 1


def test_a_mostly_empty_label_column_is_taken_if_it_is_named_or_the_only_one(store):
    data = table().assign(kind=NO_CLASSES["follow-up"])
    assert store.train("given", data, label="kind", learner="ib1").instances == 10
    assert store.train("usual", data.rename(columns={"kind": "class"}), learner="ib1").instances == 10
    assert store.train("only", data[["debt", "kind"]], learner="ib1").instances == 10


def test_numbered_classes_are_no_amounts(store):
    assert store.train("ids", table().assign(kind=np.arange(ROWS) % 40), learner="ib1").label == "kind"
    assert store.train("grades", table().assign(grade=np.arange(ROWS) % 10 / 2), learner="ib1").label == "grade"
    descriptions = [{"text": text, "class": 7 * row} for row, text in enumerate(NO_CLASSES["body"][:60])]
    assert store.train("described", descriptions, learner="ib1").instances == 60


@pytest.mark.parametrize("learner", ["c45", "ib1", "svm-pro"])
def test_a_retraining_that_has_learned_nothing_is_refused(store, learner):
    data = table()
    store.train("m", data, learner=learner)
    assert store.train("m", table(seed=1)).version == 2
    shuffled = data.assign(status=np.random.default_rng(1).permutation(data["status"]))
    for spoiled in (shuffled, data.assign(status="stay")):
        with pytest.raises(InputError, match="not clearly learned anything"):
            store.train("m", spoiled)
    assert store.model("m").info.version == 2
    assert store.train("m", shuffled, force=True).version == 3
    assert store.train("m", shuffled).version == 4  # The version before was at chance too.
    store.train("m", data)
    assert store.train("m", shuffled, learner=learner, fresh=True).version == 6


@pytest.mark.parametrize("learner", ["c45", "scorecard"])
def test_lessons_do_not_hide_that_a_retraining_has_learned_nothing(store, learner):
    data = table()
    store.train("m", data, learner=learner)
    store.learn("m", table(400, seed=2))
    shuffled = data.assign(status=np.random.default_rng(1).permutation(data["status"]))
    for spoiled in (shuffled, data.assign(status="stay")):
        with pytest.raises(InputError, match="not clearly learned anything"):
            store.train("m", spoiled)
    assert store.train("m", table(seed=1)).version == 3
    assert store.train("m", pd.concat([table(400, seed=2), table(4, seed=3)])).version == 4  # Nearly all are lessons.


@pytest.mark.parametrize("texts_per_class", [1, 2])
def test_a_model_that_has_learned_from_its_lessons_alone_can_be_trained_again(store, texts_per_class):
    words = {"billing": "invoice", "shipping": "parcel", "access": "password"}
    described = [{"text": f"about {label[n:]}", "class": label} for label in words for n in range(texts_per_class)]
    store.train("m", described, text="text")
    store.learn("m", [{"text": f"my {word} number {n}", "class": c} for c, word in words.items() for n in range(30)])
    assert [store.train("m", described).version for _ in range(2)] == [3, 4]


def test_new_classes_of_one_row_do_not_make_a_good_retraining_look_like_chance(store):
    data = table()
    store.train("m", data, learner="c45")
    data.loc[:3, "status"] = ["a", "b", "c", "d"]
    assert store.train("m", data).version == 2


def chance_rises(model, label):
    low, high = (model.classify({"income": income, "debt": 100}).probability(label) for income in (15, 85))
    return high > low + 0.3


def test_monotone_asks_for_the_class_of_a_balanced_table_and_later_trainings_keep_it(store):
    data = table(400)
    with pytest.raises(UsageError, match="positive=stay"):
        store.train("m", data, monotone="income=up")
    store.train("m", data, monotone="income=up", params={"positive": "stay"})
    assert chance_rises(store.model("m"), "stay")

    few_stay, few_leave = (data.drop(data.index[data["status"] == label][:100]) for label in ("stay", "leave"))
    store.train("kept", few_stay, learner="scorecard", monotone="income=up")
    store.train("kept", few_leave)
    assert chance_rises(store.model("kept"), "stay")
    store.relabel("kept", label="stay", to="remain")
    assert chance_rises(store.model("kept"), "remain")

    KBClassifier("scorecard").fit(few_leave[["income", "debt"]], few_leave["status"]).save(store, "m")
    assert store.model("m").classifier.schema.monotone == {"income": "up"}
    assert chance_rises(store.model("m"), "stay")


@pytest.mark.parametrize("learner", ["scorecard", "c45", "svm-pro"])
def test_the_trend_of_a_time_column_is_no_input_unless_it_is_used(store, learner):
    days = [datetime(2024, 1, 1) + timedelta(days=row) for row in range(ROWS)]
    data = table().assign(day=days)
    data.loc[ROWS // 2 :, "status"] = "leave"
    data.loc[data["day"].dt.day_of_week == 6, "status"] = "stay"

    def confidence(day):
        return store.model("m").classify({"income": 80, "debt": 100, "day": day}).probability("stay")

    store.train("m", data, learner=learner, label="status", time="day", force=True)
    assert confidence("2024-01-08") == confidence("2029-01-08") != confidence("2024-01-07")
    assert store.model("m").classify({"income": 80, "debt": 100}).missing == ["day"]
    store.check()
    store.train("m", data, use="day", force=True)
    store.train("m", data, force=True)
    assert "day" in store.model("m").classifier.learner.features.numeric


def test_a_time_column_of_numbers_is_left_out(store):
    data = table().assign(week=np.arange(ROWS) // 4)
    change = store.train("m", data, learner="c45", label="status", time="week")
    assert "week" in change.ignored and change.estimate.time == "week"
    assert "week" not in store.train("m", data).columns
    assert "week" in store.train("m", data, use="week").columns
    assert "week" in store.train("m", data).columns
