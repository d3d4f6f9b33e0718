import shutil
from pathlib import Path

import pytest
from support import EXAMPLES, ROOT, json_lines

import kbstore

INTENTS = EXAMPLES / "intents.csv"


def tickets(count=40, **extra):
    topics = {"billing": "my invoice is wrong", "shipping": "where is my parcel"}
    rows = [{"text": f"{text} {n}", "queue": queue} for n in range(count // 2) for queue, text in topics.items()]
    return [row | {name: f"{value}{n % 3}" for name, value in extra.items()} for n, row in enumerate(rows)]


def stored(text):
    return text.encode() in Path("kb.fs").read_bytes()


def test_an_ignored_column_stays_out_of_every_later_training(store):
    rows = tickets(email="private")
    store.train("m", rows, ignore="email")
    for options in ({}, {"learner": "bin-cat"}, {"fresh": True}):
        change = store.train("m", rows, **options)
        assert (change.label, list(change.columns)) == ("queue", ["text"])
    assert not stored("private")
    assert "email" in store.train("m", rows, use="email").columns


def test_an_ignored_column_stays_out_after_a_rollback_to_a_version_that_used_it(store):
    rows = tickets(email="private")
    store.train("m", rows, label="queue")
    store.train("m", rows, ignore="email")
    store.rollback("m")
    assert list(store.train("m", rows).columns) == ["text"]
    assert "email" in store.train("m", rows, unset="ignore").columns


def test_a_mistyped_column_to_ignore_is_refused(store):
    with pytest.raises(kbstore.UsageError, match="Did you mean 'email'"):
        store.train("m", tickets(email="private"), ignore="emial")


def test_the_learner_and_its_parameters_are_repeated_until_another_is_named(store, kb):
    store.train("m", INTENTS, learner="ib1", params={"k": 3, "metric": "mvdm"})
    assert "repeats the recipe: --learner ib1 --param k=3 --param metric=mvdm" in kb("train", "m", INTENTS).stdout
    assert store.train("m", INTENTS, params={"k": 5}).recipe["params"] == {"k": 5, "metric": "mvdm"}
    assert store.train("m", INTENTS, unset="k").params["k"] == 1
    assert store.train("m", INTENTS, learner="ib1-ig").params["metric"] == "overlap"
    assert store.train("m", INTENTS, unset="learner").recipe["learner"] == "auto"
    assert "recipe: --learner auto --label class" in kb("show", "m").stdout
    assert "Did you mean 'semantic'" in kb("train", "m", INTENTS, "--unset", "semantik", status=2).stderr


def test_out_of_scope_examples_are_kept_until_they_are_unset(store):
    store.train("m", INTENTS, out_of_scope=["order a pizza", "who won the match", "call home"])
    threshold = store.model("m").show().threshold
    store.train("m", INTENTS)
    assert store.model("m").show().threshold == threshold is not None
    store.train("m", INTENTS, unset="out-of-scope")
    assert store.model("m").show().threshold is None


def test_a_new_column_is_left_out_and_named_until_it_is_used(store, kb):
    store.train("m", tickets())
    store.learn("m", ["send it back"], label="shipping")
    for _ in range(2):
        change = store.train("m", tickets(customer_name="Somebody"))
        assert (change.label, list(change.ignored)) == ("queue", ["customer_name"])
        assert "use='customer_name'" in change.warnings[0]
    assert not stored("Somebody")
    change = store.train("m", tickets(customer_name="Somebody"), use="customer_name")
    assert (list(change.columns), change.reapplied["taught"]) == (["text", "customer_name"], 1)
    answer = store.model("m").classify({"text": "send it back", "customer_name": "Somebody1"})
    assert (answer.label, answer.confidence) == ("shipping", 1)


def test_data_that_lacks_a_column_or_most_rows_is_refused_before_anything_is_written(store):
    store.train("m", tickets(channel="c"), label="queue")
    store.learn("m", [{"text": f"lesson {n}", "queue": "billing"} for n in range(30)])
    before = Path("kb.fs").read_bytes()
    with pytest.raises(kbstore.InputError, match=r"lacks the column 'channel'.*ignore='channel'"):
        store.train("m", tickets())
    with pytest.raises(kbstore.InputError, match=r"18 labelled rows.*had 40.*force=True"):
        store.train("m", tickets(18, channel="c"))
    assert Path("kb.fs").read_bytes() == before
    assert store.train("m", tickets(20), ignore="channel").instances == 50
    assert store.train("m", tickets(4), force=True).instances == 34


def test_an_option_that_takes_one_value_is_refused_twice(kb):
    assert "--key is given 2 times" in kb("train", "m", INTENTS, "--key", "a", "--key=b", status=2).stderr
    assert not Path("kb.fs").exists()


def test_a_key_is_kept_and_is_no_input(store, kb):
    rows = [{"ticket": f"T-{n:03}"} | row for n, row in enumerate(tickets())]
    assert list(store.train("m", rows, key="ticket").columns) == ["text"]
    kb("learn", "m", "send it back", "--as", "shipping", "--key", "T-900")
    assert [line["id"] for line in json_lines(kb("query", "m", "instances", "--key", "T-900", "--json"))] == [41]
    assert store.forget("m", key="T-002").forgotten == [3]
    assert store.relabel("m", key="T-003", to="billing").relabelled == [4]
    edited = [row | {"text": row["text"] + " (edited)"} for row in rows[::-1]]
    assert store.train("m", edited).reapplied == {"taught": 1, "forgotten": 1, "relabelled": 1}
    assert [(each.id, each.label) for each in store.model("m").query("instances", key="T-003")] == [(4, "billing")]


def test_a_format_1_version_gets_a_recipe():
    old = kbstore.open(shutil.copy(ROOT / "tests" / "fixtures" / "format-1.fs", "old.fs"))
    assert old.model("pairs").show().recipe == {"learner": "svm-pro", "params": {"pairs": True}, "label": "class"}
    assert old.model("table").show().recipe["learner"] == "auto"
    assert Path("old.fs").read_bytes() == (ROOT / "tests" / "fixtures" / "format-1.fs").read_bytes()
    assert old.train("lexicon", INTENTS).recipe["interface"] == {"lines": 3}
    with pytest.raises(kbstore.InputError, match=r"out_of_scope=.*unset='out-of-scope'"):
        old.train("text", INTENTS)
    assert "out_of_scope" not in old.train("text", INTENTS, unset="out-of-scope").recipe
