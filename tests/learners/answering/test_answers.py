import csv
import json
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from support import EXAMPLES, json_lines

from kbstore import InputError, UsageError
from kbstore.versions.repository import Repository

ROWS = [{"id": f"k{n}", "size": n, "colour": "rb"[n % 2], "class": "big" if n > 20 else "small"} for n in range(40)]
ASKED = [
    {"id": "007", "size": "3", "colour": "r", "label": "=1+1", "price": "12.50"},
    {"id": "008", "size": "33", "colour": "<b>", "label": "x", "price": "1"},
]


@pytest.fixture
def model(store):
    store.train("m", ROWS, learner="svm-pro", key="id", numeric="size")
    with Path("asked.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ASKED[0])
        writer.writeheader()
        writer.writerows(ASKED)
    return store.model("m")


def test_the_key_and_kept_columns_come_through_as_they_were(model, kb):
    done = kb("classify", "m", "--input", "asked.csv", "--keep", "label", "--keep", "price", "--probability", "big")
    small, big = csv.DictReader(done.stdout.splitlines())
    assert [small[name] for name in ("id", "input_label", "price", "label")] == ["007", "'=1+1", "12.50", "small"]
    assert (small["probability_big"], big["probability_big"]) == (small["confidence_2"], big["confidence"])
    assert "Did you mean 'price'" in kb("classify", "m", "--input", "asked.csv", "--keep", "prize", status=1).stderr
    assert kb("classify", "m", "--input", "asked.csv", "--probability", "bog", status=2).stdout == ""


def test_every_interface_gives_the_same_json(model, kb):
    options = {"keep": "price", "probability": "big"}
    printed = json_lines(
        kb("classify", "m", "--input", "asked.csv", "--keep", "price", "--probability", "big", "--json")
    )
    assert printed == model.classify_many(ASKED, **options).as_dicts(3)
    assert printed == [model.classify(case, **options).as_dict(3) for case in ASKED]
    assert printed[1]["kept"] == {"id": "008", "price": "1"}
    assert printed[1]["unseen"] == {"colour": "<b>"}
    assert "kept" not in model.classify({"size": 1, "colour": "r"}).as_dict()
    with pytest.raises(InputError):
        model.classify({"size": 1, "colour": "r"}, keep="price")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_answers_become_a_frame(model, library):
    frame = pytest.importorskip(library).DataFrame(ASKED)
    answers = model.classify_many(frame, keep="price", probability="big")
    result = getattr(answers, f"to_{library}")()
    assert list(result.columns) == ["id", "price", "label", "confidence", "probability_big", "model", "unseen"]
    assert list(result["id"]) == ["007", "008"]
    assert list(result["label"]) == ["small", "big"]
    assert list(result["probability_big"]) == [answer.probability("big") for answer in answers]


@pytest.mark.parametrize("dtype", ["int64", "bool", "float64", "str"])
def test_a_frame_of_answers_has_the_callers_types(store, dtype):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"id": range(100, 140), "size": range(40), "churn": [0] * 20 + [1] * 20})
    frame = frame.astype({"churn": dtype})
    store.train("churn", frame, learner="c45", key="id", numeric="size")
    model = store.model("churn")
    for cases in (frame, frame.drop(columns="churn"), frame.set_index("id").drop(columns="churn")):
        answers = model.classify_many(cases, keep="size").to_pandas(top=2)
        for ours, theirs in (("id", "id"), ("size", "size"), ("label", "churn")):
            assert answers[ours].dtype == frame[theirs].dtype and answers[ours].tolist() == frame[theirs].tolist()
        assert answers["label_2"].dtype == frame["churn"].dtype
    labels = model.classify_many(pandas.DataFrame({"size": [39, None]})).to_pandas()["label"]
    assert labels[0] == frame["churn"][39] and labels.isna().tolist() == [False, True]


def test_answers_join_a_filtered_pandas_frame(model):
    frame = pytest.importorskip("pandas").DataFrame(ROWS).iloc[[35, 2]]
    assert frame.join(model.classify_many(frame).to_pandas()["label"])["label"].tolist() == ["big", "small"]


def test_a_notebook_shows_users_text_as_text(model):
    assert "<td>colour=&lt;b&gt;</td>" in model.classify_many(ASKED)._repr_html_()
    assert "<td>baseline</td><td>52.5%</td>" in model.evaluate(ROWS)._repr_html_()


def test_why_explains_a_class_that_did_not_win(model, kb):
    reason = model.explain(ASKED[0], why="big")
    assert reason.summary.startswith("The answer is small, and big has a confidence of 0.")
    assert reason.lines != model.explain(ASKED[0]).lines
    assert model.explain(ASKED[0], why="small") == model.explain(ASKED[0])
    printed = json_lines(kb("classify", "m", "--input", "asked.csv", "--why", "big", "--json"))
    assert printed[0]["explanation"]["why"] == "big"
    with pytest.raises(UsageError, match="Did you mean 'big'"):
        model.explain(ASKED[0], why="bigg")


@pytest.mark.parametrize("learner", ["svm-pro", "ib1", "bin-cat"])
def test_the_api_cites_ids_and_the_command_line_quotes(store, kb, learner):
    rows = [{"text": "refund for Ottoline", "class": "refund"}, {"text": "where is my parcel", "class": "parcel"}]
    store.train("m", rows, learner=learner)
    cited = json.dumps(store.model("m").explain("a refund").as_dict())
    assert "#1" in cited
    assert "ottoline" not in cited.lower()
    assert "Ottoline" in str(store.model("m").explain("a refund", content=True))
    assert "Ottoline" in kb("classify", "m", "a refund", "--explain").stdout


def test_others_answer_on_during_a_reload_and_the_teacher_sees_its_lesson(store, monkeypatch):
    monkeypatch.setattr("kbstore.versions.following.BUSY_SECONDS", 3600)
    store.train("m", EXAMPLES / "intents.csv")
    model, load = store.model("m"), Repository.load
    model.classify("lamp on")
    loading, may_finish, seen = threading.Event(), threading.Event(), []

    def slow_load(*arguments):
        loading.set()
        assert may_finish.wait(30)
        return load(*arguments)

    def teach():
        store.learn("m", ["bedtime"], label="light_off")
        seen.append(model.classify("bedtime"))

    monkeypatch.setattr(Repository, "load", slow_load)
    teacher = threading.Thread(target=teach)
    teacher.start()
    assert loading.wait(30)
    assert model.classify("lamp on").model == "m@1"
    assert not seen
    may_finish.set()
    teacher.join()
    assert (seen[0].model, seen[0].label) == ("m@2", "light_off")


def test_after_a_pause_every_thread_gets_the_new_version(store, monkeypatch):
    monkeypatch.setattr("kbstore.versions.following.BUSY_SECONDS", 0)
    store.train("m", EXAMPLES / "intents.csv")
    model, together, seen = store.model("m"), threading.Barrier(6), []
    store.learn("m", ["bedtime"], label="light_off")

    def ask():
        together.wait()
        seen.append(model.classify("bedtime").model)

    threads = [threading.Thread(target=ask) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == ["m@2"] * 6


def test_a_query_is_classified_and_evaluated(model, kb):
    with closing(sqlite3.connect("shop.db")) as database, database:
        database.execute("CREATE TABLE things AS SELECT 'k9' AS id, 30 AS size, 'r' AS colour, 'big' AS class")
    source = "--query", "SELECT * FROM things", "--database", "sqlite:///shop.db", "--json"
    [answer] = json_lines(kb("classify", "m", *source))
    assert (answer["label"], answer["kept"]) == ("big", {"id": "k9"})
    assert json_lines(kb("evaluate", "m", *source))[0]["accuracy"] == 1
    kb("classify", "m", "--input", "asked.csv", *source, status=2)


def test_a_lesson_still_decides_after_the_model_gains_a_column(store, model):
    store.learn("m", [{"size": 3, "colour": "r"}], label="big")
    store.train("m", [row | {"shape": "xyz"[n % 3]} for n, row in enumerate(ROWS)], use="shape")
    assert model.classify({"size": 3, "colour": "r", "shape": "y"}).label == "big"
    store.learn("m", [{"size": 3, "colour": "r", "shape": "y"}], label="odd")
    assert model.classify_many([{"size": 3, "colour": "r", "shape": shape} for shape in "xy"]).labels == ["big", "odd"]


def test_the_first_few_classes_are_those_of_the_whole_ranking(store):
    rows = [{"a": place % 4, "class": f"c{place % 8}"} for place in range(32)]
    store.train("m", rows, learner="c45")  # Most of its votes tie, at 0 or at a half.
    store.policy("m", rules=[{"when": {"a": 3}, "then": "ruled"}])
    answers = store.model("m").classify_many(rows)
    assert [each["ranking"] for each in answers.as_dicts(4)] == [each["ranking"][:4] for each in answers.as_dicts()]


def test_an_unknown_text_is_flagged_whatever_was_answered_before(store):
    store.train("m", [{"text": f"paid {word} 12", "class": word} for word in ("rent", "fuel", "food")])
    model, texts = store.model("m"), ["paid rent 12", "paid zork 12", "zork rent", "paid zork 12"]
    assert [bool(model.classify(text).unseen) for text in texts] == [False, True, False, True]
