from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES, json_lines

import kbstore
from kbstore.answer_log.rows import logged_answers

TENNIS, INTENTS = EXAMPLES / "tennis.csv", EXAMPLES / "intents.csv"
FIRST_DAY = {"sky": "sunny", "temperature": "hot", "humidity": "high", "wind": "weak"}


def numbered(count):
    return [{"a": f"a{n % 37}", "b": f"b{n % 101}", "class": f"c{n % 3}"} for n in range(count)]


def ids(store, name="m"):
    return [each.id for each in store.model(name).query("instances")]


def test_the_latest_taught_label_wins_and_the_explanation_says_so(store):
    store.train("m", TENNIS, learner="bin-pro")
    store.learn("m", [FIRST_DAY | {"play": "yes"}])
    change = store.learn("m", [FIRST_DAY | {"sky": "Sunny"}], label="maybe")
    answer = store.model("m").classify(FIRST_DAY | {"wind": " WEAK "})
    assert (answer.label, answer.confidence, answer.ranking[0].label) == ("maybe", 1, "maybe")
    assert "#16, taught as maybe" in str(answer.explain())
    assert [word in " ".join(change.warnings) for word in ("#1,", "#15,", "new class")] == [True] * 3


def test_a_taught_text_is_recognised_whatever_its_case_and_punctuation(store, kb):
    store.train("m", INTENTS, learner="bin-cat")
    assert json_lines(kb("learn", "m", "--as", "weather", "Lights, off please", "--json"))[0]["model"] == "m@2"
    assert store.model("m").classify_many(["lights off please!", "kill the lights"]).labels == ["weather", "light_off"]


def test_a_training_reapplies_what_was_taught_and_forgotten(store, kb):
    store.train("m", TENNIS, learner="ib1")
    store.learn("m", [FIRST_DAY | {"sky": "fog", "play": "maybe"}])
    store.forget("m", [2, 5])
    kept = ids(store)
    assert "1 taught, 2 forgotten" in kb("train", "m", TENNIS, "--learner", "bin-cat").stdout
    assert store.train("m", TENNIS, learner="ib1").reapplied == {"taught": 1, "forgotten": 2}
    assert ids(store) == kept == [1, 3, 4, *range(6, 16)]
    assert store.model("m").classify(FIRST_DAY | {"sky": "fog"}).label == "maybe"
    assert store.train("m", TENNIS, learner="ib1", fresh=True).instances == 14


def test_a_forgotten_class_stays_out_of_later_trainings(store):
    store.train("m", INTENTS, learner="bin-cat")
    assert store.forget("m", label="weather").instances == 40
    store.train("m", INTENTS, learner="bin-cat")
    assert "weather" not in store.model("m").show().classes


def test_corrections_survive_a_change_of_column_kind_and_order(store):
    rows = [{"size": n, "shade": "ab"[n % 2], "class": "pq"[n > 2]} for n in range(6)]
    store.train("m", rows, learner="ib1", nominal="size")
    store.forget("m", 2)
    store.learn("m", [rows[5] | {"class": "p"}])
    store.train("m", [dict(reversed(row.items())) for row in rows[::-1]], learner="ib1", numeric="size", label="class")
    assert sorted(ids(store)) == [1, 3, 4, 5, 6, 7]
    assert store.model("m").classify({"size": 5.0, "shade": "b"}).label == "p"


def test_a_rollback_takes_its_corrections_back_too(store):
    store.train("m", TENNIS, learner="ib1")
    store.learn("m", [FIRST_DAY | {"play": "yes"}])
    store.rollback("m")
    assert store.train("m", TENNIS, learner="ib1").instances == 14
    assert store.learn("m", [FIRST_DAY | {"play": "no"}]).learned == [16]  # 15 is the example that was taken back.


def test_forget_names_the_older_versions_that_hold_the_instance(store, kb):
    store.train("m", numbered(300), learner="ib1")
    store.learn("m", [{"a": "secret", "class": "c0"}])
    store.learn("m", [{"a": "other", "class": "c0"}])
    assert store.forget("m", 301).still_in == [2, 3]
    assert "m@1, m@2, m@3, m@4" in kb("forget", "m", "--id", 7).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["forget", "m", "--id", "99"], "No instance has the id 99"),
        (["forget", "m", "--class", "yse"], "Did you mean 'yes'?"),
        (["forget", "m", "--class", "yes", "--class", "no"], "no instances"),
        (["learn", "m", "--as", "yes", "--set", "wnid=weak"], "Did you mean 'wind'?"),
        (["learn", "m", "--as", "yes", "sunny"], "by name"),
        (["learn", "m", "--as", " ", "--set", "wind=weak"], "no label"),
        (["learn", "m", "--as", "yes", "--set", "wind="], "empty"),
    ],
)
def test_a_mistake_makes_no_version(store, kb, arguments, message):
    store.train("m", TENNIS, learner="ib1")
    assert message in kb(*arguments, status=1).stderr
    assert store.info("m").version == 1


def test_instances_keep_their_ids_and_values_as_the_tail_is_sealed(store):
    rows = numbered(1500)
    store.train("m", rows[:1100], learner="ib1")
    for start in range(1100, 1500, 40):
        store.learn("m", rows[start : start + 40])
    store.forget("m", [1, 1090, 1499])
    found = {each.id: each.values | {"class": each.label} for each in kbstore.open().model("m").query("instances")}
    assert found == {n: row for n, row in enumerate(rows, 1) if n not in (1, 1090, 1499)}


@pytest.mark.parametrize("learner", ["ib1", "bin-cat", "bin-pro"])
def test_versions_share_what_did_not_change(store, learner):
    rows = numbered(15_000)
    store.train("m", rows, learner=learner)
    size = Path("kb.fs").stat().st_size
    store.learn("m", [{"a": "new", "b": "b1", "class": "c1"}])
    store.train("m", rows, learner=learner)
    assert Path("kb.fs").stat().st_size - size < 40_000 < size / 4


def test_an_ignored_column_is_never_stored(store):
    store.train("m", [row | {"note": "confidential"} for row in numbered(20)], learner="ib1", ignore="note")
    store.learn("m", [{"a": "x", "note": "confidential", "class": "c0"}])
    assert b"confidential" not in Path("kb.fs").read_bytes()


def test_an_id_or_a_label_may_come_as_any_type(store):
    store.train("m", [row | {"class": n % 3} for n, row in enumerate(numbered(20))], learner="ib1")
    assert (store.forget("m", "12").forgotten, store.forget("m", np.int64(3)).forgotten) == ([12], [3])
    assert store.forget("m", label=0).forgotten == list(range(1, 21, 3))


def test_corrections_are_not_carried_to_another_label_column(store):
    rows = [row | {"other": f"k{n % 2}"} for n, row in enumerate(numbered(20))]
    store.train("m", rows, learner="ib1", ignore="other")
    store.learn("m", [{"a": "w", "class": "c1"}])
    with pytest.raises(kbstore.InputError, match="label is 'other' and was 'class'"):
        store.train("m", rows, learner="ib1", label="other", ignore="class")
    renamed = [{"a": row["a"], "b": row["b"], "y": row["class"]} for row in rows]
    assert store.train("m", renamed, label="y").reapplied["taught"] == 1


def test_corrections_survive_a_column_that_turns_out_to_be_an_id(store):
    rows = [{"id": f"T{n}"} | row | {"b": f"b{n % 5}"} for n, row in enumerate(numbered(80))]
    store.train("m", rows[:40], learner="ib1")
    store.learn("m", [{"id": "T999", "a": "new", "b": "b1", "class": "c1"}])
    store.forget("m", 5)
    for count in (60, 80):
        change = store.train("m", rows[:count], learner="ib1")
        assert (list(change.columns), change.reapplied) == (["a", "b"], {"taught": 1, "forgotten": 1})


def test_a_mistyped_column_and_corrections_that_an_import_lacks_are_named(store):
    store.train("m", TENNIS, learner="ib1")
    store.export("m", "m.kb")
    assert "'hmdt'" in store.learn("m", [{"sky": "fog", "hmdt": "high", "play": "no"}]).warnings[0]
    assert "lacks 1 correction" in store.import_("m.kb").warnings[0]


@pytest.mark.parametrize("learner", ["svm-pro", "bin-cat"])
def test_texts_without_words_are_told_apart_and_an_empty_one_still_abstains(store, learner):
    store.train(
        "m",
        [{"text": text, "class": label} for text, label in [(":)", "p"), (":(", "q"), ("", "q")] * 3],
        learner=learner,
    )
    assert store.model("m").classify_many([":)", ":(", "", "  ", None]).labels == ["p", "q", None, None, None]


def test_the_review_queue_and_lessons_agree_on_which_cases_are_the_same(store):
    store.train("m", EXAMPLES / "intents.csv")
    texts = ["time for bed", "Time  for bed!", "time for a bed", "time for bed :("]
    store.learn("m", texts[:1], label="light_off")
    answers = store.model("m").classify_many(texts)
    items = [each.item for each in logged_answers("m", answers)]
    assert [row for row, item in enumerate(items) if item == items[0]] == sorted(answers.taught) == [0, 1]
