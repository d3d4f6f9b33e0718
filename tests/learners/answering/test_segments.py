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


def test_weighted_segments_are_those_of_the_repeated_rows_with_wider_intervals(model):
    test = people(900, 1).assign(w=lambda frame: np.where(frame["class"] == ">50K", 1, 4))
    weighted = model.evaluate(test, by="region", weight="w").segments
    repeated = model.evaluate(test.loc[test.index.repeat(test["w"])], by="region").segments
    assert [each.rows for each in weighted] == test.groupby("region").size().tolist()
    for ours, theirs in zip(weighted, repeated, strict=True):
        assert (ours.accuracy, ours.cost) == pytest.approx((theirs.accuracy, theirs.cost))
        assert [each.ratio for each in ours.answers] == pytest.approx([each.ratio for each in theirs.answers])
        assert ours.interval[0] < theirs.interval[0]


def test_many_dates_become_months(model):
    days = pd.date_range("2021-01-01", periods=900).strftime("%Y-%m-%d")
    segments = model.evaluate(people(900, 1).assign(opened=days[::-1]), by="opened").segments
    assert [(each.value, each.rows) for each in segments[:2]] == [("2021-01", 31), ("2021-02", 28)]
