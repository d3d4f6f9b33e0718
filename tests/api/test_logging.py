"""Batch scoring and embedded models write to the answer log."""

import json
import pickle
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import kbstore
from kbstore.answer_log import SECTION, recorder
from kbstore.answer_log.log import AnswerLog

ROWS = [
    {"id": f"k{n}", "plan %s": "ab"[n % 2], "amount": n, "note": f"{word} thing number {n}", "kind": word}
    for n, word in enumerate(["good", "bad", "ugly"] * 20)
]


@pytest.fixture
def store():
    with kbstore.open("kb.fs", create=True) as opened:
        opened.train("m", ROWS, label="kind", key="id", text="note", learner="svm-pro")
        opened.tag("m", "prod")
        yield opened


def logged():
    with closing(AnswerLog("answers.db", create=False)) as log:
        return log.newest("m", 100_000)


def test_single_answers_and_batches_are_logged_as_they_were_given(store):
    cases = [*ROWS[:5], {"id": 'é"\0', "plan %s": "new", "amount": 2.5, "note": "zzz 🎉 100%"}, ROWS[7] | {"id": ""}]
    store.learn("m@prod", [ROWS[1]], label="ugly")
    model = store.model("m@prod", log="answers.db")
    answers = [*(model.classify(case, min_confidence=0.9) for case in cases), *model.classify_many(cases)]
    store.close()

    with closing(AnswerLog("answers.db")) as log, closing(sqlite3.connect("answers.db")) as file:
        found = log.find([answer.id for answer in answers])
        assert sorted(file.execute("SELECT * FROM kb_answers")) == sorted(each.as_row() for each in found)
    for entry, answer, case in zip(found, answers, cases * 2, strict=True):
        first, second, _ = answer.ranking
        assert (entry.ref, entry.model, entry.key) == ("m@prod", answer.model, case["id"] or None)
        assert entry.cells == {name: str(case[name]) for name in ("plan %s", "amount", "note")}
        assert (entry.best, entry.answered, entry.unseen) == (first.label, bool(answer.label), bool(answer.unseen))
        assert (entry.confidence, entry.margin) == pytest.approx(
            (first.confidence, first.confidence - second.confidence)
        )
    assert {each.answered for each in found} == {each.unseen for each in found} == {True, False}


def test_only_live_traffic_is_logged_and_under_the_reference_that_was_asked(store):
    model = store.model("m@prod", log="answers.db")
    model.evaluate(ROWS), model.suggest(ROWS), model.explain(ROWS[0])
    list(model.classify_stream(ROWS[:2]))
    model.pinned().classify(ROWS[0])
    assert store.model("m").classify(ROWS[0]).id is None
    store.close()
    assert [each.ref for each in logged()] == ["m@prod"] * 3


def test_the_command_logs_only_where_asked_and_prints_the_ids(store, kb, monkeypatch):
    Path("new.jsonl").write_text("\n".join(map(json.dumps, ROWS[:3])))
    monkeypatch.setenv("KB_LOG", "answers.db")
    assert "answer_id" not in kb("classify", "m", "--input", "new.jsonl").stdout
    assert not Path("answers.db").exists()
    header, *lines = kb("classify", "m", "--input", "new.jsonl", "--log", "answers.db").stdout.splitlines()
    assert header.endswith(",answer_id")
    assert {line.split(",")[-1] for line in lines} == {each.id for each in logged()}
    assert list(store.settings(SECTION)) == [str(Path("answers.db").resolve())]


def test_the_log_keeps_its_days_until_they_are_changed(store):
    store.model("m", log="answers.db").classify(ROWS[0])
    store.close()
    with closing(AnswerLog("answers.db")) as log:
        recorder.Recorder(log, store, serving=True).expire()
        assert log.days() == 400
        log.add([replace(logged()[0], id="old", time=time.time() - 10 * 86_400)])
        store.model("m", log="answers.db", log_days=7).classify(ROWS[0])
        store.close()
        assert (log.days(), len(logged()), log.find(["old"])) == (7, 2, [])
    for wrong in ({"log": "answers.db", "log_days": 0}, {"log_days": 3}):
        with pytest.raises(kbstore.UsageError, match="log"):
            store.model("m", **wrong)


def test_a_log_that_cannot_be_written_fails_no_answer_and_is_used_once_it_can_be(store, caplog):
    model = store.model("m", log="later/answers.db")
    assert model.classify(ROWS[0]).label == "good"
    store.close()
    assert "unlogged" in caplog.text
    assert not store.settings(SECTION)
    Path("later").mkdir()
    answer = model.classify(ROWS[0])
    store.close()
    with closing(AnswerLog(*store.settings(SECTION))) as log:
        assert [each.id for each in log.newest("m", 9)] == [answer.id]


def test_threads_lose_nothing_even_when_the_queue_is_full(store, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_WAITING_CHARACTERS", 20_000)
    model = store.model("m", log="answers.db")
    with ThreadPoolExecutor(4) as pool:
        ids = {answer.id for answer in pool.map(model.classify, ROWS * 10)}
    store.close()
    assert len(ids) == 600
    assert {each.id for each in logged()} == ids


@pytest.mark.slow
def test_forked_and_pooled_workers_lose_nothing_at_exit(store):
    script = """if __name__ == "__main__":
    import atexit, multiprocessing, os, sys, kbstore
    model = kbstore.open("kb.fs").model("m", log="answers.db")
    case = {"plan %s": "a", "amount": 1, "note": "good"}
    def answer(times):
        for _ in range(times):
            model.classify(case)
    answer(100)
    forking = multiprocessing.get_context("fork")
    worker = forking.Process(target=answer, args=[20])
    worker.start()
    with forking.Pool(2) as pool:
        pool.map(answer, [3] * 10)
        pool.starmap(label, [(model.pinned(), case)] * 4)
    worker.join()
    if not os.fork():
        answer(7)
        sys.exit()
    os.wait()
    atexit.register(answer, 2)
    answer(1000)
    assert "fastapi" not in sys.modules
    """
    Path("job.py").write_text("def label(model, case):\n    return model.classify(case).label\n" + script)
    subprocess.run([sys.executable, "job.py"], check=True, timeout=60)
    assert len(logged()) == 100 + 20 + 30 + 4 + 7 + 2 + 1000


@pytest.mark.parametrize("request_", [{"key": "k3"}, {"text": "thing number 3"}])
def test_an_erased_case_is_answered_but_not_logged_until_its_ban_is_lifted(store, caplog, request_):
    model = store.model("m@prod", log="answers.db")
    (ban,) = store.erase(**request_).bans
    assert model.classify(ROWS[3]).label == model.classify_many(ROWS[2:5]).labels[1] == "good"
    store.close()
    assert sorted(each.key for each in logged()) == ["k2", "k4"]
    assert "went unlogged because of a ban" in caplog.text
    with kbstore.open("kb.fs") as reopened:
        reopened.lift(ban)
        reopened.model("m@prod", log="answers.db").classify(ROWS[3])
    assert sorted(each.key for each in logged()) == ["k2", "k3", "k4"]


def in_the_log_files(text):
    return any(text.encode() in path.read_bytes() for path in Path().glob("answers.db*"))


@pytest.fixture
def queue_waits(monkeypatch):
    """Answers stay queued until something flushes them."""
    monkeypatch.setattr(recorder.Recorder, "_start_writer", lambda self: True)


def test_an_erasure_counts_and_removes_the_answers_that_this_process_has_queued(store, queue_waits):
    store.model("m@prod", log="answers.db").classify(ROWS[0] | {"note": "purple walrus"})
    assert store.erase("purple walrus", dry_run=True).logged_answers == 1
    assert store.erase("purple walrus").logged_answers == 1
    store.close()
    assert not in_the_log_files("walrus")


def test_an_answer_that_another_process_queued_before_an_erasure_is_not_written(store, queue_waits, monkeypatch):
    monkeypatch.setattr(recorder, "flush_all", lambda location: None)
    store.model("m@prod", log="answers.db").classify_many([ROWS[0] | {"note": "purple walrus"}, ROWS[1]])
    assert store.erase("purple walrus").logged_answers == 0
    store.close()
    assert [each.key for each in logged()] == ["k1"]
    assert not in_the_log_files("walrus")


def test_answers_that_are_written_just_after_an_erasure_has_searched_the_log_are_removed(
    store, queue_waits, monkeypatch
):
    add_rows = AnswerLog.add_rows

    def erase_first(log, rows):
        store.erase("purple walrus")
        add_rows(log, rows)

    monkeypatch.setattr(recorder, "flush_all", lambda location: None)
    monkeypatch.setattr(AnswerLog, "add_rows", erase_first)
    store.model("m@prod", log="answers.db").classify_many([ROWS[0] | {"note": "purple walrus"}, ROWS[1]])
    store.close()
    assert [each.key for each in logged()] == ["k1"]
    assert not in_the_log_files("walrus")


def test_a_model_that_is_pinned_or_has_lost_its_tag_obeys_later_bans(store):
    model = store.model("m@prod", log="answers.db")
    pinned = model.pinned()
    store.untag("m", "prod")
    store.erase("purple walrus")
    for each in (model, pinned):
        each.classify_many([ROWS[0] | {"note": "purple walrus"}, ROWS[1]])
    store.close()
    assert [each.key for each in logged()] == ["k1", "k1"]


@pytest.mark.parametrize("deleted_earlier", [False, True])
def test_a_model_can_be_deleted_with_its_answers_and_no_others(store, kb, caplog, deleted_earlier):
    store.train("leaver", ROWS, label="kind", key="id", text="note", learner="svm-pro")
    for name, note in (("leaver", "purple walrus"), ("m", "green heron")):
        store.model(name, log="answers.db").classify(ROWS[0] | {"note": note})
        store.outcomes(name, [ROWS[0], {"id": f"unmatched-{name}", "kind": "bad"}], log="answers.db")
    with pytest.raises(kbstore.UsageError, match="whole model"):
        store.delete("leaver", answers=True)
    if deleted_earlier:
        store.delete("leaver", all_versions=True)
        assert "would count for a new model" in caplog.text
        assert in_the_log_files("walrus")
    assert "the logged answers of leaver" in kb("delete", "leaver", "--all", "--answers", "--yes").stdout
    assert [each.name for each in store.models()] == ["m"]
    assert not in_the_log_files("walrus")
    assert not in_the_log_files("leaver")
    assert [row["note"] for row in store.export_outcomes("m", log="answers.db")] == ["green heron"]
    assert in_the_log_files("unmatched-m")


def test_an_export_warns_of_the_bans_that_it_leaves_behind(store, caplog):
    store.train("other", ROWS[:30], label="kind", key="id", text="note", learner="svm-pro")
    store.erase(key="k50", model="m")
    store.export("other", "other.kb")
    assert "ban" not in caplog.text
    store.export("m", "m.kb")
    assert "lacks the 1 ban on m" in caplog.text


def test_a_model_takes_the_bans_with_it_to_a_worker(store):
    store.erase(key="k3")
    copy = pickle.loads(pickle.dumps(store.model("m@prod", log="answers.db").pinned()))
    copy.classify_many(ROWS[2:5])
    recorder.flush_all(AnswerLog("answers.db").location)
    assert sorted(each.key for each in logged()) == ["k2", "k4"]
