import json

import numpy as np
import pandas as pd
import pytest

import kbstore


def people(count, seed):
    chance = np.random.default_rng(seed)
    frame = pd.DataFrame({"region": chance.choice(["north", "south", ""], count), "age": chance.uniform(18, 80, count)})
    frame["income"] = chance.normal(50, 15, count) + 10 * (frame["region"] == "north")
    return frame.assign(**{"class": np.where(chance.normal(frame["income"], 8) > 55, ">50K", "<=50K")})


@pytest.fixture
def model(store):
    store.train("m", people(600, 0).drop(columns=["region", "age"]), learner="c45")
    people(900, 1).to_csv("test.csv", index=False)
    return store.model("m")


def test_segments_of_a_column_that_is_no_input_match_pandas(model, kb):
    test = people(900, 1)
    test["answer"] = model.classify_many(test).labels
    accuracy = (test["answer"] == test["class"]).groupby(test["region"]).mean()
    share = (test["answer"] == ">50K").groupby(test["region"]).mean()
    segments = json.loads(kb("evaluate", "m", "test.csv", "--by", "region", "--json").stdout)["segments"]
    assert [each["value"] for each in segments] == ["", "north", "south"]
    for each in segments:
        rich = next(answer for answer in each["answers"] if answer["label"] == ">50K")
        expected = accuracy[each["value"]], share[each["value"]], share[each["value"]] / share.max()
        assert (each["accuracy"], rich["share"], rich["ratio"]) == pytest.approx(expected)
    assert "(missing)" in kb("evaluate", "m", "test.csv", "--by", "region", "--html", "report.html").stdout


def test_many_numbers_become_ranges_and_an_absent_column_is_named(model):
    segments = model.evaluate("test.csv", by=["age", "income"]).segments
    assert [(each.column, each.rows) for each in segments] == [("age", 180)] * 5 + [("income", 180)] * 5
    with pytest.raises(kbstore.InputError, match="no column 'regoin'"):
        model.evaluate("test.csv", by="regoin")


def test_the_gates_on_auc_and_recall(model, kb):
    kb("evaluate", "m", "test.csv", "--min-auc", 0.7, "--min-recall", "<=50K=0.6", "--min-recall", ">50K=0.6")
    assert "The AUC of m@1" in kb("evaluate", "m", "test.csv", "--min-auc", 0.999, status=1).stderr
    assert "recall of '>50K'" in kb("evaluate", "m", "test.csv", "--min-recall", ">50K=0.999", status=1).stderr
    assert "cannot be measured" in kb("evaluate", "m", "test.csv", "--min-recall", "rich=0", status=1).stderr
    kb("evaluate", "m", "test.csv", "--min-recall", ">50K=90", status=2)
