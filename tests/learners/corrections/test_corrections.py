from pathlib import Path

import pytest
from support import EXAMPLES, json_lines

import kbstore

TENNIS, INTENTS = EXAMPLES / "tennis.csv", EXAMPLES / "intents.csv"
TEXTS = [{"text": f"{topic} number {n}", "class": topic} for n in range(10) for topic in ("parcel", "invoice", "login")]


def labels(store, ref="m", column="text"):
    return {each.values[column]: each.label for each in store.model(ref).query("instances")}


def test_a_lesson_has_an_author_a_time_and_a_version(store, kb):
    store.train("m", TEXTS, author="the nightly job")
    kb("learn", "m", "send it back", "--as", "parcel", "--author", "support desk")
    store.train("m", TEXTS)
    (lesson,) = json_lines(kb("query", "m", "instances", "--taught", "--json"))
    assert (lesson["author"], lesson["version"]) == ("support desk", 2)
    assert store.info("m@1").created <= lesson["time"] <= store.info("m@2").created
    store.delete("m@2")
    assert [move.author for move in store.moves("m")][1:] == ["support desk", "the nightly job"]


def test_teaching_a_tag_releases_nothing_that_was_trained_since(store):
    store.train("m", TEXTS)
    store.tag("m", "prod")
    live = store.model("m@prod")
    store.train("m", [*TEXTS, {"text": "not released", "class": "draft"}])
    store.relabel("m", label="parcel", to="shipping")
    change = store.learn("m@prod", ["send it back"], label="parcel")
    assert (change.model, change.parent, change.tags, change.also) == ("m@4", 1, ["prod"], "m@5")
    assert live.classify("send it back").label == "parcel"
    assert "not released" not in labels(store, "m@prod")
    assert labels(store).items() >= {("not released", "draft"), ("send it back", "shipping")}
    store.train("m", TEXTS)
    assert store.model("m").classify("send it back").label == "shipping"
    assert store.rollback("m@prod").version == 1


def test_teaching_a_tag_on_the_current_version_makes_one_version(store):
    store.train("m", TEXTS)
    store.tag("m", "prod")
    change = store.learn("m@prod", ["send it back"], label="parcel")
    assert (change.version, change.current, change.tags, change.also) == (2, True, ["prod"], None)
    with pytest.raises(kbstore.UsageError, match="m@1 cannot be changed"):
        store.learn("m@1", ["x"], label="parcel")


def test_a_lesson_reports_the_stored_examples_whose_answer_it_changed(store, kb):
    store.train("m", TENNIS, learner="c45")
    rows = [each.values for each in store.model("m").query("instances")]
    before = store.model("m").classify_many(rows).labels
    change = store.learn("m", [rows[0] | {"play": "yes"}])
    after = store.model("m").classify_many(rows).labels
    expected = {n + 1: (was, now) for n, (was, now) in enumerate(zip(before, after, strict=True)) if was != now}
    assert {each.id: (each.old, each.new) for each in change.changed_answers} == expected != {}
    assert change.as_dict()["changed_answers"][0]["verdict"] == "worse"


def test_a_rollback_names_what_it_leaves_behind_and_keeps_it_on_request(store, kb):
    store.train("m", TEXTS)
    store.train("m", [row | {"class": "wrong"} if n % 2 else row for n, row in enumerate(TEXTS)], force=True)
    store.learn("m", ["send it back"], label="parcel", author="support desk")
    store.forget("m", 1)
    store.relabel("m", 3, to="invoice")
    assert "taught 'send it back' as 'parcel' (support desk" in kb("rollback", "m", "--to", 1).stdout
    assert "send it back" not in labels(store)
    store.rollback("m", to=5)
    move = store.rollback("m", to=1, keep_corrections=True)
    assert (move.previous, move.version, len(move.kept), move.left_behind) == (5, 6, 3, [])
    expected = {row["text"]: row["class"] for row in TEXTS[1:]} | {
        "send it back": "parcel",
        "login number 0": "invoice",
    }
    assert labels(store) == expected
    store.train("m", TEXTS)
    assert labels(store) == expected


def test_a_forgotten_text_stays_out_if_it_was_taught_or_its_class_changes(store):
    store.train("m", TEXTS)
    store.forget("m", [1, *store.learn("m", ["send it back"], label="parcel").learned])
    export = [{"text": "Parcel  number 0", "class": "login"}, {"text": "send it back", "class": "parcel"}, *TEXTS[1:]]
    assert store.train("m", export).reapplied["forgotten"] == 2
    assert len(labels(store)) == 29


def test_a_lesson_that_is_taken_back_bans_nothing(store):
    store.train("m", TEXTS)
    store.forget("m", store.learn("m", ["send it back"], label="login").learned, keep_out=False)
    store.train("m", [*TEXTS, {"text": "send it back", "class": "parcel"}])
    assert labels(store)["send it back"] == "parcel"


def test_forgetting_one_of_two_equal_rows_keeps_the_other(store):
    rows = [*TEXTS, TEXTS[0] | {"class": "login"}]
    store.train("m", rows)
    store.forget("m", 31)
    store.train("m", rows[::-1])
    assert (store.info("m").instances, labels(store)["parcel number 0"]) == (30, "parcel")


def test_corrections_survive_added_and_removed_columns(store):
    rows = [{"a": f"a{n % 7}", "b": f"b{n % 5}", "c": "xy"[n % 2], "d": "pq"[n > 9], "y": n % 2} for n in range(30)]
    store.train("m", rows, learner="ib1")
    store.forget("m", 4)
    store.relabel("m", 5, to="other")
    store.learn("m", [{"a": "a9", "b": "b9", "c": "x", "d": "p", "y": "taught"}])
    changed = [{"e": "uv"[n % 2], "a": row["a"], "b": row["b"], "y": row["y"]} for n, row in enumerate(rows)]
    change = store.train("m", changed, ignore=["c", "d"], use="e")
    assert change.reapplied == {"taught": 1, "forgotten": 1, "relabelled": 1}
    found = {each.id: each.label for each in store.model("m").query("instances")}
    assert (4 in found, found[5], found[31]) == (False, "other", "taught")


def test_a_renamed_class_holds_for_lessons_and_for_files_with_either_name(store, kb):
    store.train("m", TEXTS)
    store.learn("m", ["send it back"], label="parcel")
    renamed = [row | {"class": row["class"].replace("parcel", "shipping")} for row in TEXTS]
    assert "kb relabel m --class parcel --as NEW" in " ".join(store.train("m", renamed).warnings)
    assert "moved 1 instance" in kb("relabel", "m", "--class", "parcel", "--as", "shipping").stdout
    for rows in (TEXTS, renamed):
        store.train("m", rows)
        assert store.model("m").show().classes == {"shipping": 11, "invoice": 10, "login": 10}
    store.relabel("m", label=["invoice", "login"], to="account")
    store.train("m", TEXTS)
    assert store.model("m").show().classes == {"account": 20, "shipping": 11}


def test_teaching_a_forgotten_class_lifts_its_ban(store):
    store.train("m", TEXTS)
    store.forget("m", label="login")
    store.learn("m", ["cannot sign in"], label="login")
    store.train("m", TEXTS)
    assert store.model("m").show().classes["login"] == 11


def test_a_lesson_that_overrules_the_data_is_reported_with_the_command_that_settles_it(store, kb):
    store.train("m", TEXTS)
    store.learn("m", ["send it back"], label="login")
    rows = TEXTS + [{"text": "send it back", "class": "parcel"}] * 5
    (warning,) = [each for each in store.train("m", rows).warnings if "overrules 5 rows" in each]
    kb(*warning.rpartition("run: kb ")[2].split())
    store.train("m", rows)
    assert (store.info("m").instances, store.model("m").classify("send it back").label) == (35, "parcel")


@pytest.mark.parametrize("phrase", ["14 elm  terrace", "ann@example.org", "text=Elm Terrace"])
def test_query_finds_a_phrase(store, phrase):
    others = [{"text": "114 Elm Terraces, jo.ann@example.org", "class": "login"}]
    store.train("m", [*TEXTS, {"text": "Send it to 14 Elm Terrace (Ann@example.org).", "class": "parcel"}, *others])
    assert [each.id for each in store.model("m").query("instances", feature=phrase)] == [31]


def test_a_lesson_to_an_older_version_stores_nothing_that_is_now_protected(store):
    rows = [row | {"email": f"user{n % 2}"} for n, row in enumerate(TEXTS)]
    store.train("m", rows)
    store.tag("m", "prod")
    store.train("m", rows, ignore="email", clean="contacts")
    change = store.learn("m@prod", [{"text": "write to bob@secret.org", "email": "private", "class": "login"}])
    assert "ignored or redacted" in change.warnings[0]
    stored = Path("kb.fs").read_bytes()
    assert (b"secret" in stored, b"private" in stored) == (False, False)


def test_a_relabelling_that_overrules_a_later_class_is_reported(store):
    rows = [{"id": f"T{n}"} | row for n, row in enumerate(TEXTS)]
    store.train("m", rows, key="id")
    store.relabel("m", key="T0", to="invoice")
    assert not any("relabelled" in each for each in store.train("m", rows).warnings)
    warnings = store.train("m", [rows[0] | {"class": "login"}, *rows[1:]]).warnings
    assert any("row 1 now has the class 'login', but was relabelled 'invoice'" in each for each in warnings)


def test_a_class_that_was_guarded_for_spreadsheets_comes_back_as_it_was(store, kb):
    store.train("m", TEXTS)
    Path("suspects.csv").write_text("id,suggested\n1,'=odd\n2,'quoted\n")
    kb("relabel", "m", "--input", "suspects.csv")
    assert {"=odd", "'quoted"} < store.model("m").show().classes.keys()


def test_a_tag_is_corrected_alone_where_the_current_version_has_another_label(store):
    rows = [row | {"urgent": "ny"[n % 2]} for n, row in enumerate(TEXTS)]
    store.train("m", rows, ignore="urgent")
    store.tag("m", "prod")
    store.train("m", rows, label="urgent", ignore="class", force=True)
    change = store.learn("m@prod", ["send it back"], label="parcel")
    assert (change.also, store.info("m").version) == (None, 2)
    assert "Only m@prod was corrected" in change.warnings[0]


def test_forgetting_on_a_tag_spares_a_lesson_of_the_current_version(store):
    store.train("m", TEXTS)
    store.tag("m", "prod")
    store.learn("m", [TEXTS[0]["text"]], label="login")
    store.forget("m@prod", 1)
    assert (store.info("m").instances, labels(store)[TEXTS[0]["text"]]) == (30, "login")


def test_a_lesson_that_is_taken_back_lifts_no_ban_on_its_class(store):
    store.train("m", TEXTS)
    store.forget("m", label="login")
    store.forget("m", store.learn("m", ["a slip"], label="login").learned, keep_out=False)
    assert store.train("m", TEXTS).instances == 20


def test_an_import_that_does_not_redact_is_refused_where_the_name_does(store):
    store.train("plain", TEXTS)
    store.export("plain", "plain.kb")
    store.train("m", TEXTS, clean="contacts")
    with pytest.raises(kbstore.InputError, match="which m redacts"):
        store.import_("plain.kb", name="m")
