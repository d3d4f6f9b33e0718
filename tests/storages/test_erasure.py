import os
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from stores import forked
from support import json_lines, run_kb

import kbstore
from kbstore.answer_log import LoggedAnswer, register_log
from kbstore.answer_log.log import AnswerLog

SECRET = {"text": "deliver to 14 Elm Terrace please", "class": "parcel"}
TEXTS = [{"text": f"{topic} number {n}", "class": topic} for n in range(70) for topic in ("parcel", "invoice")]


def everywhere(store):
    """Every text of every version of every model."""
    refs = [entry.model for info in store.models() for entry in store.log(info.name)]
    return {value for ref in refs for each in store.model(ref).query("instances") for value in each.values.values()}


def in_files(text):
    return any(text.encode() in path.read_bytes().lower() for path in Path().glob("kb.fs*"))


def test_a_phrase_leaves_every_model_and_version_while_readers_answer(location):
    store = kbstore.open(location, create=True)
    store.train("m", TEXTS, message="before the Elm terrace ticket")
    store.learn("m", [SECRET], author="support desk")
    store.tag("m", "prod")
    store.train("m", [*TEXTS, SECRET | {"class": "invoice"}])
    store.export("m", "m.kb")
    store.import_("m.kb", name="copy")
    store.train("other", TEXTS, learner="bin-cat")
    live, labels, done = store.model("m@prod"), [], threading.Event()

    def answer():
        while not done.wait(0.005):
            labels.append(live.classify("invoice number 3").label)

    assert store.erase("ELM  terrace", dry_run=True).deleted == ["copy@1", "m@2", "m@3"]
    reader = threading.Thread(target=answer)
    reader.start()
    try:
        erased = store.erase("ELM  terrace", author="privacy desk")
    finally:
        done.set()
        reader.join()
    assert set(labels) == {"invoice"}
    assert sorted((each.model, each.id) for each in erased.found) == [
        ("copy", 141),
        ("copy", 142),
        ("m", 141),
        ("m", 142),
    ]
    assert erased.rebuilt == {"copy": "copy@2", "m@prod": "m@4", "m": "m@5"}
    assert (live.info.model, store.info("m@1").message, store.info("other").version) == ("m@4", "", 1)
    assert everywhere(store) == {row["text"] for row in TEXTS}
    assert ("learn", 2, "support desk") in [(move.action, move.version, move.author) for move in store.moves("m")]
    assert store.check().ok
    assert not in_files("terrace")
    store.close()


def test_nothing_brings_an_erased_instance_back(store):
    store.train("m", [*TEXTS, SECRET], message="with 14 Elm Terrace")
    store.export("m", "m.kb")
    store.erase("elm terrace")
    again = [*TEXTS, {"text": "Deliver to 14 ELM Terrace  please", "class": "invoice"}]
    assert store.train("m", again).reapplied["erased"] == 1
    store.train("m", [row | {"channel": "mail"} for row in again], use="channel", fresh=True, label="class")
    store.train("new", [{"body": row["text"], "y": row["class"]} for row in again], text="body")
    assert "erased" in store.import_("m.kb", name="copy").warnings[0]
    with pytest.raises(kbstore.InputError, match="was erased"):
        store.learn("new", [SECRET["text"]], label="parcel")
    store.rollback("m")
    assert not in_files("terrace")
    some = store.learn("new", ["Elm Terrace is closed for road works", "the elm on the terrace"], label="parcel")
    assert (some.left_out, len(some.learned)) == ([0], 1)
    assert "ban 1 took 1 row" in some.warnings[0]


@pytest.mark.parametrize(("first", "second"), [("contacts", "none"), ("none", "contacts")])
def test_an_erased_text_stays_out_of_a_model_that_cleans_differently(store, first, second):
    rows = [*TEXTS, {"text": "<p>14 Elm Terrace, write to ann@example.org</p>", "class": "parcel"}]
    store.train("m", rows, clean=first)
    store.erase("elm terrace")
    assert store.train("other", rows, clean=second).reapplied["erased"] == 1


def test_a_row_of_a_table_stays_out_when_columns_come_and_go(store):
    rows = [{"town": f"t{n % 9}", "plan": "ab"[n % 2], "age": n % 7, "y": n % 2} for n in range(40)]
    rows[5] |= {"town": "Ambridge"}
    store.train("m", rows, learner="c45")
    store.erase("ambridge")
    assert store.train("m", [row | {"new": 1} for row in rows], use="new").instances == 39
    assert store.train("m", rows, ignore=["plan", "age", "new"], force=True).instances == 39
    assert not in_files("ambridge")


def test_a_key_is_erased_from_its_model_and_rows_with_the_same_cells_stay(store, kb):
    rows = [{"customer": f"cust-{n}", "plan": "ab"[n % 2], "y": n % 2} for n in range(10)]
    store.train("m", rows, key="customer", learner="ib1")
    store.train("other", rows, key="customer", learner="ib1")
    assert "'m', 'other' have keys" in kb("erase", "--key", "cust-3", "--yes", status=2).stderr
    (result,) = json_lines(kb("erase", "--key", "cust-3", "--model", "m", "--yes", "--json"))
    assert [(each["model"], each["id"]) for each in result["found"]] == [("m", 4)]
    assert store.train("m", [row | {"y": 1 - row["y"], "plan": row["plan"] * 2} for row in rows]).instances == 9
    assert store.train("m", rows).instances == 9
    assert store.info("other").instances == 10
    assert store.train("other", [row | {"plan": row["plan"] * 2} for row in rows]).instances == 10
    assert store.train("other", rows).banned == {1: 1}


def test_out_of_scope_examples_and_the_fingerprints_of_forgotten_rows_are_erased_too(store):
    store.train("m", [*TEXTS, SECRET], out_of_scope=["who lives at Elm Terrace", "order a pizza"])
    store.forget("m", 141)
    assert [each.id for each in store.erase("Elm Terrace").found] == [141, None]
    store.learn("m", ["a later lesson"], label="parcel")
    assert store.model("m").show().recipe["out_of_scope"] == {"examples": 1}
    assert not in_files("terrace")
    assert not next(iter(store.model("m")._current().trained.corrections)).fingerprints.cells.any()


def test_it_shows_what_it_found_and_asks(store):
    store.train("m", [*TEXTS, SECRET])
    before = Path("kb.fs").read_bytes()
    assert "m #141: deliver to 14 Elm Terrace" in run_kb("erase", "elm terrace", input="n\n", status=1).stderr
    assert "Found 1 instance" in run_kb("erase", "elm terrace", "--dry-run").stdout
    assert Path("kb.fs").read_bytes() == before
    assert "m is now m@2" in run_kb("erase", "elm terrace", input="y\n").stdout


def test_after_a_kill_between_the_commit_and_the_pack_a_second_run_finishes(store):
    store.train("m", [*TEXTS, SECRET])

    def erase_and_die():
        pytest.MonkeyPatch().setattr("kbstore.versions.maintenance.pack", lambda *_, **__: os.kill(os.getpid(), 9))
        kbstore.open().erase("elm terrace")

    with forked(erase_and_die) as result:
        result.process.join()
    assert in_files("terrace")
    assert store.erase("elm terrace").found == []
    assert not in_files("terrace")
    assert store.train("m", [*TEXTS, SECRET]).instances == 140


def test_a_model_that_holds_nothing_else_goes_with_its_tags(store):
    store.train("m", [SECRET])
    store.tag("m", "prod")
    assert store.erase("elm terrace").rebuilt == {"m": None, "m@prod": None}
    assert store.models() == []
    assert not in_files("terrace")


@pytest.mark.parametrize("first", [{"ignore": "id"}, {"nominal": "id"}])
def test_a_key_is_erased_from_versions_that_had_no_keys(store, first):
    rows = [{"id": f"T{n}"} | row for n, row in enumerate([*TEXTS, SECRET])]
    store.train("m", rows, **first)
    store.tag("m", "prod")
    store.train("m", rows, key="id")
    assert store.erase(key="T140").deleted == ["m@1", "m@2"]
    assert (store.info("m@prod").instances, store.info("m").instances) == (140, 140)
    assert not in_files("terrace")


def test_new_people_with_the_cells_of_an_erased_key_are_stored(store):
    rows = [{"id": f"C{n}", "plan": "gold" if n == 0 else "ab"[n % 2], "y": n % 2} for n in range(30)]
    store.train("m", rows, key="id", learner="ib1")
    store.erase(key="C0")
    assert store.train("m", [*rows, rows[0] | {"id": "N1"}, rows[0] | {"id": "N2"}]).instances == 31


def test_other_punctuation_or_another_column_name_does_not_bring_it_back(store):
    store.train("m", [*TEXTS, SECRET])
    rows = [{"amount": 100000.5 + 7 * n, "plan": "ab"[n % 2], "y": n % 3} for n in range(10)]
    store.train("table", rows, learner="ib1")
    store.erase(["elm terrace", "100007.5"])
    with pytest.raises(kbstore.InputError, match="was erased"):
        store.learn("m", ["Deliver to 14 Elm Terrace, please!"], label="parcel")
    renamed = [{"total": row["amount"], "plan": row["plan"], "y": row["y"]} for row in rows]
    assert store.train("table", renamed, ignore="amount", use="total").instances == 9


def test_an_emptied_model_still_ignores_its_columns(store):
    store.train("m", [SECRET | {"email": "private"}], ignore="email")
    store.erase("elm terrace")
    assert list(store.train("m", [row | {"email": "private"} for row in TEXTS]).columns) == ["text"]


@pytest.mark.parametrize("phrase", ["100037.50", "100,037.50", "0170 1234507"])
def test_a_number_is_found_however_it_is_written(store, phrase):
    rows = [{"amount": 100000.5 + n, "phone": 1701234470 + n, "y": n % 2} for n in range(40)]
    store.train("m", rows, learner="ib1", numeric=["amount", "phone"])
    assert [each.id for each in store.erase(phrase).found] == [38]


def test_a_key_stays_banned_in_a_copy_and_where_it_is_not_the_key(store):
    rows = [{"id": f"C{n}", "plan": "ab"[n % 2], "y": n % 2} for n in range(10)]
    store.train("m", rows, key="id", learner="ib1")
    store.export("m", "m.kb")
    store.import_("m.kb", name="copy")
    assert "The model copy has the same key" in store.erase(key="C5", model="m").warnings[0]
    assert "No instance of m has the key 'C77'" in store.erase(key="C77", model="m").warnings[0]
    assert store.import_("m.kb", name="later").instances == 9
    assert store.train("m", rows, fresh=True).instances == 9


def test_the_name_of_a_class_is_erased_from_the_corrections(store):
    store.train("m", TEXTS)
    store.relabel("m", 1, to="Elm Terrace")
    store.relabel("m", 1, to="invoice")
    assert store.erase("elm terrace").warnings == []
    assert store.info("m").instances == 140
    assert not in_files("terrace")


def towns(count, town="Jena"):
    return [{"city": town if n < count else f"c{n % 5}", "age": 20 + n % 40, "y": n % 2} for n in range(60)]


def test_a_phrase_that_takes_many_rows_is_refused_until_it_is_forced_or_lifted(store, kb):
    store.train("m", [*TEXTS, {"text": "a parcel to Jena", "class": "parcel"}])
    store.erase("Jena", author="privacy")
    assert store.train("few", towns(10), learner="ib1").banned == {1: 10}
    with pytest.raises(kbstore.InputError, match=r"Ban 1 would take 11 rows.*--lift 1"):
        store.train("many", towns(11), learner="ib1")
    assert store.train("many", towns(11), learner="ib1", force=True).instances == 49
    Path("towns.csv").write_text("city,age,y\n" + "".join("{city},{age},{y}\n".format(**row) for row in towns(20)))
    assert "20 rows by ban 1" in kb("train", "many", "towns.csv").stdout
    store.erase("Gera")
    with pytest.raises(kbstore.InputError, match="Ban 2 would take"):
        store.train("many", towns(20, "Gera"))

    listed = json_lines(kb("erase", "--list", "--json"))
    assert [(each["number"], each["model"]) for each in listed] == [(1, None), (2, None)]
    assert listed[0]["author"] == "privacy" and listed[0]["time"].endswith("Z")
    asked = run_kb("erase", "--lift", "1", input="n\n", status=1).stderr
    assert "1 erased instance of m" in asked and len(store.bans()) == 2
    kb("erase", "--lift", "1", "--yes")
    assert store.train("many", towns(20)).instances == 60
    assert "lifted already" in kb("erase", "--lift", "1", "--yes", status=1).stderr
    assert store.erase("Jena").bans == [3]
    assert store.erase("JENA").bans == [3]


def test_a_short_number_matches_words_and_no_numeric_cell(store):
    store.train("ages", towns(0), learner="ib1", numeric="age")
    store.train("m", TEXTS)
    assert [each.model for each in store.erase("42").found] == ["m", "m"]
    assert store.train("ages", towns(0)).instances == 60


def test_a_phrase_can_be_erased_in_one_model(store):
    for name in "ours", "theirs":
        store.train(name, [*TEXTS, SECRET], message="Elm Terrace")
    assert store.erase("elm terrace", model="ours").deleted == ["ours@1"]
    assert (store.bans()[0].model, store.info("theirs").message) == ("ours", "Elm Terrace")
    assert [store.train(name, [*TEXTS, SECRET]).instances for name in ("ours", "theirs")] == [140, 141]
    with pytest.raises(kbstore.NotFoundError):
        store.erase("elm terrace", model="nobody")


def tickets(prefix):
    return [
        {"id": f"{prefix}{n}"} | row for n, row in enumerate([*TEXTS, {"text": "reset my password", "class": "it"}])
    ]


def test_other_tenants_and_other_keys_keep_the_sentence_of_an_erased_key(store):
    store.train("a", tickets("A"), key="id")
    store.train("b", tickets("B"), key="id")
    store.train("keyless", tickets("A"), ignore="id")
    assert store.erase(key="A140", model="a").deleted == ["a@1"]
    assert store.train("b", tickets("B")).instances == 141
    assert store.train("keyless", tickets("C")).instances == 141
    assert store.learn("a", ["reset my password"], label="it", key="A500").learned
    with pytest.raises(kbstore.InputError, match="was erased"):
        store.learn("a", ["reset my password"], label="it")


def test_an_edited_row_stays_out_and_its_earlier_form_is_erased(store):
    rows = [{"id": f"C{n}", "note": f"note {n} of a customer", "age": 30.5 + n, "y": n % 2} for n in range(20)]
    store.train("m", rows, key="id", text="note", learner="ib1")
    store.train("m", [rows[0] | {"note": "write to a@example.org"}, *rows[1:]])
    assert store.erase("a@example.org").deleted == ["m@1", "m@2"]
    edits = [{"age": 99}, {"id": "new", "note": "please write to a@example.org"}, {"id": "x", "note": "ba@example.org"}]
    assert store.train("m", [*(rows[0] | edit for edit in edits), *rows[1:]]).banned == {1: 2}


def test_with_redacted_contacts_a_ticket_is_found_by_its_text_and_an_address_is_said_not_to_be_stored(store):
    own, others = "call Ann on 0170 1234567 today", ["mail ann@example.org", "mail bob@example.org", "0170 7654321"]
    rows = [*TEXTS, *({"text": text, "class": "parcel"} for text in [own, *others])]
    store.train("m", rows, clean="contacts")
    assert [each.id for each in store.erase(own).found] == [141]
    by_address = store.erase(["ann@example.org", "phone"])
    assert by_address.found == [] and "never stored" in by_address.warnings[0]
    assert store.train("m", rows).banned == {1: 1, 2: 1}
    with pytest.raises(kbstore.UsageError, match="matches no stored cell"):
        store.erase("[email]")


def answer(name, text, key=None, label="it", source="log"):
    new_id = LoggedAnswer.new_id()
    return LoggedAnswer(new_id, time.time(), source, name, 1, key, {"text": text}, label, True, False, 0.5, 0.5)


def test_the_key_and_text_of_an_erased_instance_leave_the_log_and_the_messages(store):
    store.train("a", tickets("A")[:-1], key="id", message="waiting for A140")
    store.train("a", tickets("A")[:-1], message='They wrote "Reset my password".')
    store.train("a", tickets("A")[:-1], message="nightly, with A14")
    store.train("a", tickets("A"))
    store.train("b", tickets("B"), key="id")
    gone = [
        answer("a", "edited since", "A140"),
        answer("a", "Reset my password!"),
        answer("a", "please reset my password", "A7", source="upload"),
        answer("b", "reset my password"),
        answer("b", "reset my password", "A140"),
        answer("a", "innocent", label="Mr Elm"),
    ]
    kept = [
        answer("b", "reset my password", "B140"),
        answer("b", "another tenant's ticket", "A140"),
        answer("a", "reset my router", "A14"),
        answer("b", "x", label="Mr Elm"),
    ]
    with closing(AnswerLog("answers.db")) as log:
        register_log(store, log.location)
        log.add([*gone, *kept])
        assert store.erase("mr elm", key="A140", model="a", dry_run=True).logged_answers == len(gone)
        erased = store.erase("mr elm", key="A140", model="a")
        assert log.find([each.id for each in [*gone, *kept]]) == kept
    assert (erased.logged_answers, erased.messages, erased.cleared_logs) == (6, ["a@1", "a@2"], [log.location])
    assert store.info("a@3").message == "nightly, with A14"


def test_a_reader_of_the_log_stops_nothing_and_each_run_says_what_it_did(store, kb, monkeypatch):
    monkeypatch.setattr("kbstore.databases.connections.LOCK_SECONDS", 0.1)
    store.train("m", [*TEXTS, SECRET])
    with closing(AnswerLog("answers.db")) as log, closing(sqlite3.connect("answers.db")) as reader:
        register_log(store, log.location)
        log.add([answer("m", SECRET["text"])])
        reader.execute("BEGIN").execute("SELECT * FROM kb_answers").fetchall()
        first = kb("erase", "elm terrace", "--yes")
        assert "Erased 1 instance" in first.stdout and "keeps deleted rows" in first.stderr
        assert "no deleted row is left" not in first.stdout and not in_files("terrace")
        reader.rollback()
        second = kb("erase", "elm terrace", "--yes")
        assert "no deleted row is left in the answer log" in second.stdout and not second.stderr
        assert not any(b"Terrace" in path.read_bytes() for path in Path().glob("answers.db*"))


@pytest.mark.posix
def test_an_open_snapshot_on_postgresql_is_reported(postgresql, caplog):
    url = postgresql.new_database()
    with kbstore.open(url, create=True) as store, closing(pytest.importorskip("psycopg2").connect(url)) as other:
        store.train("m", [*TEXTS, SECRET])
        other.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        store.erase("elm terrace")
        assert "an older transaction is open" in caplog.text
        other.rollback()
        caplog.clear()
        store.erase("elm terrace")
        assert not caplog.text


def test_one_step_of_rollback_still_works_and_still_retracts(store):
    store.train("m", [*TEXTS[:100], SECRET])
    store.tag("m", "prod")
    store.train("m", [*TEXTS, SECRET])
    store.tag("m", "prod")
    store.learn("m", ["a bad lesson"], label="invoice")
    assert store.erase("elm terrace").rebuilt_earlier == ["m@4"]
    assert store.erase("invoice number 7").rebuilt_earlier == ["m@7"]
    assert store.rollback("m@prod").version == 7
    assert store.info("m@prod").instances == 99
    assert [each.values for each in store.rollback("m").retracted] == [{"text": "a bad lesson"}]
    assert store.info("m").instances == store.train("m", [*TEXTS, SECRET]).instances == 139
    assert store.check().ok and not in_files("terrace")


def test_a_rollback_of_forgetting_restores_the_others_and_not_the_erased(store):
    store.train("m", [*TEXTS, SECRET])
    store.forget("m", [1, 141])
    assert store.erase("elm terrace").rebuilt == {}
    assert [each.values for each in store.corrections("m")] == [{"text": TEXTS[0]["text"]}, {}]
    store.retract("m", [1, 2])
    assert everywhere(store) == {row["text"] for row in TEXTS}
    assert store.info("m").instances == 140


def test_no_correction_lists_or_restores_an_erased_row_and_a_protected_tag_moves(store):
    rows = [{"id": f"T{n}"} | row for n, row in enumerate([*TEXTS, SECRET])]
    store.train("m", rows, key="id")
    store.learn("m", ["an edited text"], label="invoice", key="T140", author="ann")
    store.learn("m", ["a guess about Elm Terrace"], label="invoice", provisional=True, author="model")
    store.learn("m", ["a good lesson"], label="invoice", key="T3", author="bob")
    store.tag("m", "signed", protect=True)
    store.pack(keep=1)
    assert "m@signed is protected" in store.erase("elm terrace", dry_run=True).warnings[0]
    erased = store.erase("elm terrace")
    assert erased.rebuilt == {"m": "m@5", "m@signed": "m@5"}
    assert store.info("m@signed").protected_tags == ["signed"]
    listed = [(each.number, each.author, each.values) for each in store.corrections("m")]
    assert listed == [(1, "ann", {}), (2, "model", {}), (3, "bob", {"text": "a good lesson"})]
    assert not in_files("terrace") and not in_files("edited")
    store.retract("m", [1, 2, 3])
    assert {each.values["text"] for each in store.model("m").query("instances")} == {row["text"] for row in TEXTS}


def test_the_log_describes_a_version_that_was_rebuilt_for_a_tag_alone(store, kb):
    store.train("m", [*TEXTS, SECRET])
    store.tag("m", "signed", protect=True)
    store.learn("m", ["a good lesson"], label="invoice")
    store.erase("elm terrace")
    assert f"svm-pro,{len(TEXTS)},signed (protected),signed: 1 -> 3" in kb("log", "m").stdout
    assert "tags: signed (protected)" in kb("show", "m@signed").stdout


def test_an_import_brings_no_erased_row_that_a_lesson_had_replaced(store):
    store.train("m", [{"id": f"T{n}"} | row for n, row in enumerate([*TEXTS, SECRET])], key="id")
    store.learn("m", ["an edited text"], label="invoice", key="T140")
    store.export("m", "m.kb")
    store.delete("m", all_versions=True)
    store.erase("elm terrace")
    assert "ban 1 took 1 row" in store.import_("m.kb", name="copy").warnings[0]
    assert not in_files("terrace")


def test_a_key_is_banned_in_an_ignored_column_and_its_inputs_under_other_keys_are_not(store):
    rows = [{"id": f"C{n}", "plan": "ab"[n % 2], "y": n % 2} for n in range(10)]
    store.train("m", rows, key="id", learner="ib1")
    store.erase(key="C5")
    rows[5] |= {"plan": "edited"}
    assert store.train("m", rows, ignore="id").instances == 9
    assert store.learn("m", [rows[5], rows[7]]).left_out == [0]


def test_the_bans_are_not_listed_by_model(store, kb):
    assert "--model says where to erase" in kb("erase", "--list", "--model", "m", status=2).stderr


def test_a_key_that_was_taught_three_times_is_one_erased_instance(store, kb):
    store.train("keyed", [{"id": label, "text": f"about {label}", "class": label} for label in "abc"], key="id")
    for label in "abc":
        store.learn("keyed", [{"id": "T1", "text": f"my parcel, draft {label}", "class": label}])
    assert "Erased 1 instance, stored 3 times" in kb("erase", "--key", "T1", "--yes").stdout
    assert "1 erased instance of keyed" in kb("erase", "--list").stdout


def test_a_phrase_is_found_between_underscores_and_entities_but_not_within_a_label_or_an_address(store):
    named = ["_Elm Terrace_ it is", "see map_Elm_Terrace.pdf", "Elm&nbsp;Terrace again", "_ann@example.org_"]
    rows = [{"text": text, "class": "elm_terrace"} for text in [*named, "jo_ann@example.org"]]
    store.train("m", TEXTS + rows)
    store.erase(["elm terrace", "ann@example.org"])
    assert everywhere(store) == {"jo_ann@example.org", *(row["text"] for row in TEXTS)}
    assert store.train("m", TEXTS + rows).reapplied["erased"] == len(named)


def test_a_key_stays_in_the_messages_of_a_model_with_keys_of_its_own(store):
    for name in ("one", "other"):
        rows = [row | {"id": n, "text": f"{name} {row['text']}"} for n, row in enumerate(TEXTS)]
        store.train(name, rows, key="id", message="nightly for 3 March")
    store.train("keyless", TEXTS, message="without ticket 3")
    assert store.erase(key="3", model="one").messages == ["keyless@1"]


def test_a_deleted_model_has_its_logged_answers_erased_by_key(store):
    store.train("m", [row | {"id": n} for n, row in enumerate(TEXTS)], key="id")
    store.model("m", log="answers.db").classify_many([{"id": key, "text": "where is it"} for key in ("K1", "K2")])
    store.delete("m", all_versions=True)
    assert store.erase(key="K1", model="m").logged_answers == 1
    with closing(AnswerLog("answers.db")) as log:
        assert [each.key for each in log.newest("m", 5)] == ["K2"]


def test_training_warns_where_it_cannot_recognise_an_erased_key(store):
    rows = [{"id": f"K{n}", "size": n + 0.5, "town": "ab"[n % 2], "class": "xy"[n > 20]} for n in range(40)]
    store.train("m", rows, key="id")
    store.erase(key="K3")

    def warns(*columns):
        trained = store.train("m", [{name: row[name] for name in (*columns, "class")} for row in rows], fresh=True)
        return any("Ban 1 cannot recognise" in each for each in trained.warnings)

    assert [warns("id", "size"), warns("size", "town"), warns("size")] == [False, False, True]
