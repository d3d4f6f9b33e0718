import pandas as pd
import pytest
from made_tables import applicants

ROWS, _ = applicants(120, seed=1)


def test_dropping_a_column_changes_no_instance(store):
    store.train("m", ROWS, learner="c45")
    store.train("m", ROWS[1:], ignore=["shoe"])
    diff = store.diff("m@1", "m@2")
    assert diff.settings["column shoe"] == ("numeric", None)
    assert diff.instances.added == []
    assert [each.row["id"] for each in diff.instances.removed] == [1]


def test_rows_with_no_label_are_listed_and_not_judged(store):
    store.train("m", ROWS, learner="scorecard")
    store.policy("m", cost={"yes": 20})
    rows = [row | {"class": ""} if number % 2 else row for number, row in enumerate(ROWS)]
    diff = store.diff("m@1", "m@2", on=rows)
    assert {each.verdict for each in diff.answers if each.row % 2 == 0} == {None}
    compared = diff.performance
    assert compared.rows == 60
    assert compared.new.cost == pytest.approx(store.model("m").evaluate(rows).cost)
    assert diff.cost_of("better") - diff.cost_of("worse") == pytest.approx(60 * (compared.old.cost - compared.new.cost))
    assert store.diff("m@1", "m@2", on=[row | {"class": ""} for row in ROWS]).performance is None


def test_a_renamed_class_is_the_same_answer_and_the_same_label(store):
    rows = [{"size": n, "class": "big" if n > 20 else "small"} for n in range(40)]
    store.train("m", rows, learner="c45")
    store.relabel("m", label="big", to="large")
    diff = store.diff("m@1", "m@2", on=rows)
    assert (diff.answers, diff.performance.old.accuracy, diff.performance.new.accuracy) == ([], 1, 1)
    assert store.diff("m@2", "m@1", on=rows).answers == []


def test_it_says_which_version_was_trained_on_the_rows(store, kb):
    rows = [{"size": n, "class": "big" if n > 20 else "small"} for n in range(40)]
    store.train("m", rows[::2], learner="c45")
    store.train("m", rows)
    pd.DataFrame(rows[1::2]).to_csv("odd.csv", index=False)
    printed = kb("diff", "m@1", "m@2", "--on", "odd.csv").stdout
    assert "m@2 was trained on 20 of these rows" in printed and "m@1 was trained" not in printed


def test_the_cost_sums_weigh_the_rows_and_so_agree_with_the_verdict(store, kb):
    store.train("m", [row | {"w": 1} for row in ROWS], label="class", learner="scorecard", weight="w")
    store.policy("m", cost={"yes": 5})
    rows = [row | {"w": 1 if row["class"] == "yes" else 40} for row in ROWS]
    pd.DataFrame(rows).to_csv("weighted.csv", index=False)
    diff, mean_weight = store.diff("m@1", "m@2", on=rows), sum(row["w"] for row in rows) / len(rows)
    saved, added = 5 * diff.count("better") / mean_weight, 40 * diff.count("worse") / mean_weight
    assert (diff.cost_of("better"), diff.cost_of("worse")) == pytest.approx((saved, added))
    assert saved - added == pytest.approx(len(rows) * (diff.performance.old.cost - diff.performance.new.cost))
    assert f"save a cost of {round(saved, 3)}," in kb("diff", "m@1", "m@2", "--on", "weighted.csv").stdout
