import csv
import io
import random
from pathlib import Path

import numpy as np
import pytest
from support import json_lines

TOPICS = {"parcel": ["parcel", "courier", "delivery"], "invoice": ["invoice", "charge", "receipt"]}
TOPICS["login"] = ["password", "login", "account"]


def tickets(count, seed):
    chance = random.Random(seed)
    labels = [list(TOPICS)[n % 3] for n in range(count)]
    return [{"text": f"{' '.join(chance.sample(TOPICS[c], 2))} case {n}", "queue": c} for n, c in enumerate(labels)]


@pytest.fixture
def model(store):
    store.train("m", tickets(90, 1))
    return store.model("m")


def test_suggestions_are_uncertain_and_unlike_each_other(model):
    clear = [row["text"] for row in tickets(60, 2)]
    alike = [f"the courier sent a receipt {word}" for word in ("today", "again", "twice", "late")]
    texts = [*clear, *alike, alike[0], "", "password for the charge"]
    first, second = model.suggest(texts, top=2)
    assert {first.values["text"] in alike, second.values["text"] in alike} == {True, False}
    assert "password for the charge" in (texts[first.row - 1], texts[second.row - 1])
    assert len(model.suggest(texts, top=1000)) == len(set(texts) - {"", *(row["text"] for row in tickets(90, 1))})


def test_batches_change_nothing_and_labelled_rows_are_passed_over(model):
    rows = [row | {"queue": row["queue"] if n % 2 else ""} for n, row in enumerate(tickets(30_000, 3))]
    Path("pool.csv").write_text("text,queue\n" + "".join(f"{r['text']},{r['queue']}\n" for r in rows))
    picked = model.suggest("pool.csv", top=5)
    assert picked == model.suggest(rows, top=5)
    assert [(each.row % 2, each.values["text"]) for each in picked] == [(1, rows[e.row - 1]["text"]) for e in picked]


def test_the_sheet_can_be_filled_in_and_taught(store, model, kb):
    Path("inbox.csv").write_text('id,text,note\n7,"the courier\nsent a receipt",=1+1\n8,password for the charge,\n')
    sheet = list(csv.DictReader(io.StringIO(kb("suggest", "m", "inbox.csv").stdout)))
    assert list(sheet[0]) == ["id", "text", "note", "guess", "queue"]
    assert sorted((row["id"], row["note"], row["queue"]) for row in sheet) == [("7", "'=1+1", ""), ("8", "", "")]
    with Path("filled.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, sheet[0])
        writer.writeheader()
        writer.writerows(row | {"queue": "login" if row["id"] == "7" else ""} for row in sheet)
    assert "Left out 1 row with no label" in kb("learn", "m", "filled.csv").stderr
    assert model.classify("the courier\nsent a receipt").confidence == 1
    assert [line["row"] for line in json_lines(kb("suggest", "m", "inbox.csv", "--json"))] == [2]


def test_cells_that_the_sheet_guards_are_taught_as_they_were(store, kb):
    rows = [
        {"sender": ["@ann", "@bob"][n % 2], "grade": ["+A", "-B", "C"][n % 3], "class": "ab"[n % 2]} for n in range(30)
    ]
    store.train("grades", rows, learner="c45", nominal=["sender", "grade"])
    Path("inbox.csv").write_text("sender,grade\n@cy,+A\n")
    sheet = kb("suggest", "grades", "inbox.csv").stdout
    assert "'@cy,'+A" in sheet
    Path("filled.csv").write_text(f"{sheet.rstrip()}new\n")
    kb("learn", "grades", "filled.csv")
    [taught] = store.model("grades").query("instances", taught=True)
    assert taught.values == {"sender": "@cy", "grade": "+A"}
    assert store.model("grades").classify({"sender": "@cy", "grade": "+A"}).label == "new"


def test_an_audit_finds_planted_labels_and_its_output_relabels_them(store, kb):
    rows = tickets(150, 4)
    planted = {10: "login", 50: "parcel", 99: "invoice"}
    store.train("m", [row | {"queue": planted.get(n, row["queue"])} for n, row in enumerate(rows, 1)])
    found = json_lines(kb("audit", "m", "--top", 3, "--json"))
    assert {each["id"]: (each["label"], each["suggested"]) for each in found} == {
        n: (label, rows[n - 1]["queue"]) for n, label in planted.items()
    }
    Path("suspects.csv").write_text(kb("audit", "m", "--top", 3).stdout)
    kb("relabel", "m", "--input", "suspects.csv")
    assert [each.label for each in store.model("m").query("instances")] == [row["queue"] for row in rows]
    assert list(store.model("m").audit()) == []
    assert "Run `kb audit` again" in kb("forget", "m", "--input", "suspects.csv", status=1).stderr
    store.rollback("m")
    assert json_lines(kb("forget", "m", "--input", "suspects.csv", "--json"))[0]["forgotten"] == [10, 50, 99]


def test_rows_that_the_model_holds_are_not_suggested(model):
    texts = [row["text"] for row in tickets(90, 1)]
    assert [each.values["text"] for each in model.suggest([*texts, "a new parcel"], top=50)] == ["a new parcel"]


def risks(strength):
    """Return 1,500 rows, of which the 6% with the highest risk plus noise are bad."""
    chance = np.random.default_rng(3)
    risk, age = chance.normal(size=1500).round(2), chance.integers(18, 80, 1500)
    score = strength * risk + chance.logistic(size=1500)
    labels = np.where(score > np.quantile(score, 0.94), "bad", "ok")
    return [{"risk": r, "age": a, "class": c} for r, a, c in zip(risk.tolist(), age.tolist(), labels, strict=True)]


@pytest.mark.parametrize("strength", [0, 1, 2])
def test_an_audit_spares_a_rare_class_that_is_rightly_labelled(store, strength):
    store.train("m", risks(strength), learner="scorecard")
    assert sum(each.label == "bad" for each in store.model("m").audit(top=None)) <= 90 / 5


@pytest.mark.parametrize("strength", [1, 2])
def test_an_audit_spares_a_class_that_is_rare_by_weight(store, strength):
    store.train("m", with_a_tenth_of_the_common_class(risks(strength)), learner="scorecard", weight="w")
    assert sum(each.label == "bad" for each in store.model("m").audit(top=None)) <= 90 / 5


def with_a_tenth_of_the_common_class(rows):
    kept = [row for number, row in enumerate(rows) if row["class"] == "bad" or number % 10 == 0]
    return [{"w": 1 if row["class"] == "bad" else 10} | row for row in kept]


def test_an_audit_finds_planted_labels_in_a_class_that_is_rare_by_weight(store):
    rows = [
        row | {"class": "bad", "age": 17} if n % 25 == 1 and row["class"] == "ok" else row
        for n, row in enumerate(risks(6))
    ]
    rows = with_a_tenth_of_the_common_class(rows)
    planted = {number for number, row in enumerate(rows, 1) if row["age"] == 17}
    store.train("m", rows, learner="scorecard", weight="w", ignore="age")
    found = {each.id for each in store.model("m").audit(top=None)}
    assert len(found & planted) >= 0.8 * len(planted)
    assert len(found - planted) < len(found) / 2


def test_an_audit_lists_more_of_a_rare_class_where_much_of_it_is_wrong(store):
    rows = risks(6)
    planted = [number for number, row in enumerate(rows, 1) if number % 20 == 0 and row["class"] == "ok"]
    store.train(
        "m", [row | {"class": "bad"} if n in planted else row for n, row in enumerate(rows, 1)], learner="scorecard"
    )
    found = {each.id for each in store.model("m").audit(top=len(planted))}
    assert len(found.intersection(planted)) >= 0.8 * len(planted)


def test_an_audit_names_contradictions_and_classes_that_overlap(store, kb):
    rows = [row | {"queue": "sign-in"} if n % 6 == 2 else row for n, row in enumerate(tickets(120, 5))]
    store.train("m", [*rows, rows[0] | {"queue": "invoice"}])
    found = store.model("m").audit()
    assert [each.ids for each in found.contradictions] == [{"parcel": [1], "invoice": [121]}]
    assert [set(each.classes) for each in found.overlaps] == [{"login", "sign-in"}]
    assert "login and sign-in" in kb("audit", "m").stderr


@pytest.mark.parametrize("learner", ["svm-pro", "scorecard"])
def test_the_audit_finds_wrong_provisional_labels(store, learner):
    store.train("m", tickets(90, 1), learner=learner)
    guesses = tickets(120, 2)[90:]
    guesses[0] |= {"queue": "login"}
    wrong = store.learn("m", guesses, provisional=True).learned[0]
    assert [(each.id, each.suggested) for each in store.model("m").audit()] == [(wrong, "parcel")]


def test_a_provisional_case_is_still_suggested_and_listed_in_its_columns(store, kb):
    store.train("m", tickets(9, 1))
    store.learn("m", ["a late parcel"], label="login", provisional=True)
    known = tickets(9, 1)[0]["text"]
    assert [each.values["text"] for each in store.model("m").suggest([known, "a late parcel"])] == ["a late parcel"]
    Path("known.csv").write_text(f"text\n{known}\n")
    assert "nothing to suggest" in kb("suggest", "m", "known.csv").stderr
    listed = list(csv.DictReader(io.StringIO(kb("query", "m", "instances").stdout)))
    assert [(row["provisional"], row["text"]) for row in (listed[0], listed[-1])] == [
        ("false", known),
        ("true", "a late parcel"),
    ]
