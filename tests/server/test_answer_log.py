import multiprocessing
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from servers import postgresql

from kbstore import StoreError, UsageError
from kbstore.answer_log import LoggedAnswer, opened_logs
from kbstore.answer_log.log import AnswerLog
from kbstore.answer_log.reviews import Reviews


def logged(text, *, ref="m", key=None, source="log", age=0.0, margin=0.5, answered=True):
    when, cells = time.time() - age, {"text": text}
    return LoggedAnswer(LoggedAnswer.new_id(), when, source, ref, 3, key, cells, "a", answered, False, 0.75, margin)


def mentions_elm(cases):
    return ["Elm Terrace" in case.cells.get("text", "") for case in cases]


def erase_elm(location, store_url="", *, dry_run=False):
    with opened_logs([location], store_url) as (log,):
        count = log.erase(mentions_elm, dry_run=dry_run)
        assert log.vacuum() == []
    return count


@pytest.fixture(scope="module")
def database():
    with postgresql() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def log(request):
    location = "answers.db" if request.param == "sqlite" else request.getfixturevalue("database").new_database()
    with closing(AnswerLog(location)) as opened:
        yield opened


def test_an_answer_comes_back_as_it_was_written(log):
    answers = [logged("zero \0 byte, 100% '?' 🎉", ref="m@prod", key="k\0"), logged("other")]
    log.add(answers)
    assert log.find([answers[1].id, "absent", answers[0].id]) == answers[::-1]
    assert answers[0].model == "m@3"


def test_old_answers_expire(log):
    old, new = logged("old", age=31 * 86_400), logged("new", age=29 * 86_400)
    log.add([old, new])
    log.keep_for(30)
    log.expire()
    assert log.find([old.id, new.id]) == [new]


def test_periods_count_one_models_served_answers(log):
    log.add([logged("a", age=86_400), logged("b"), logged("c", answered=False)])
    log.add([logged("d", ref="other"), logged("e", source="upload"), logged("f", age=9 * 86_400)])
    yesterday, today = log.periods("m", 86_400, 7)
    assert (yesterday.answers, today.answers, today.coverage, today.confidence) == (1, 2, 0.5, 0.75)
    assert today.start == yesterday.start + 86_400 == time.time() // 86_400 * 86_400


def test_a_case_waits_once_and_is_held_by_one_reviewer(log):
    log.add([logged("sure", margin=0.9), logged("unsure", margin=0.1), logged("unsure", margin=0.1)])
    reviews = Reviews(log, "m")
    unsure, sure = reviews.least_certain("log", 10)
    assert [each.cells["text"] for each in log.find([unsure.id, sure.id])] == ["unsure", "sure"]
    assert (unsure.answers, sure.answers) == (2, 1)
    assert reviews.hold(unsure.item, "first", taking_from="first")
    assert not reviews.hold(unsure.item, "second", taking_from="second")
    reviews.release("first")
    assert reviews.hold(unsure.item, "reviewed by an earlier kb", taking_from="", seconds=365 * 86_400)
    assert reviews.holders() == {}
    assert reviews.hold(unsure.item, "third", taking_from="third")


def test_a_sample_takes_its_share_of_the_answers_that_one_reference_gave(log):
    given = [logged("a repeat") for _ in range(2000)]
    log.add([*given, logged("b", answered=False), logged("c", ref="m@prod"), logged("d", source="upload")])
    assert sorted(Reviews(log, "m").sample("m", 1)) == sorted(each.id for each in given)
    assert 380 < len(Reviews(log, "m").sample("m", 0.25)) < 620  # Six standard deviations.


def test_erasing_counts_and_then_removes_answers_and_uploads(log):
    kept = [logged(f"case {n}") for n in range(2200)]
    log.add([logged("at 14 Elm Terrace"), *kept, logged("Elm Terrace again", source="upload")])
    assert log.erase(mentions_elm, dry_run=True) == 2
    assert log.erase(mentions_elm) == 2
    assert log.erase(lambda cases: [True] * len(cases), dry_run=True) == len(kept)


def test_erasing_leaves_no_bytes_in_a_file_that_a_server_has_open():
    with closing(AnswerLog("answers.db")) as served:
        for n in range(40):
            served.add([logged(f"{n} Elm Terrace " * (1 + 30 * n)), *(logged(f"case {n} {k}") for k in range(20))])
        files = list(Path().glob("answers.db*"))
        assert any(b"Elm Terrace" in file.read_bytes() for file in files)
        assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
        assert erase_elm(served.location) == 40
        assert not any(b"Elm Terrace" in file.read_bytes() for file in Path().glob("answers.db*"))
        served.add([logged("it goes on")])


def test_a_reader_of_the_file_keeps_the_bytes_and_that_is_reported(monkeypatch):
    monkeypatch.setattr("kbstore.databases.connections.LOCK_SECONDS", 0.1)
    with closing(AnswerLog("answers.db")) as log, closing(sqlite3.connect("answers.db")) as reader:
        log.add([logged("Elm Terrace")])
        reader.execute("BEGIN").execute("SELECT * FROM kb_answers").fetchall()
        assert log.erase(mentions_elm) == 1
        assert "another program is reading it" in log.vacuum()[0]
        reader.rollback()
        assert log.vacuum() == []
        assert not any(b"Elm Terrace" in file.read_bytes() for file in Path().glob("answers.db*"))


@pytest.fixture
def served(database, monkeypatch):
    """A log on PostgreSQL that holds the address, and its URL."""
    monkeypatch.setattr("kbstore.databases.connections.LOCK_SECONDS", 0.1)
    url = database.new_database()
    with closing(AnswerLog(url)) as log:
        log.add([logged("Elm Terrace") for _ in range(5)])
        yield log, url


def in_table_file(database, url):
    database.execute("CHECKPOINT")
    [(content,)] = database.execute("SELECT pg_read_binary_file(pg_relation_filepath('kb_answers'))", url)
    return b"Elm Terrace" in bytes(content)


def in_statistics(database, url):
    return "Elm Terrace" in str(database.execute("SELECT pg_stats::text FROM pg_stats WHERE tablename ~ '^kb_'", url))


def test_postgresql_takes_no_samples_of_cases_and_those_of_an_older_log_are_dropped(database, served):
    log, url = served
    database.execute("ANALYZE", url)
    assert not in_statistics(database, url)
    database.execute("ALTER TABLE kb_answers ALTER content SET STATISTICS -1; ANALYZE kb_answers", url)
    assert in_statistics(database, url) and in_table_file(database, url)
    log.erase(mentions_elm)
    assert "VACUUM FULL pg_statistic" in log.vacuum()[-1]
    assert not in_statistics(database, url) and not in_table_file(database, url)
    assert log.vacuum() == []


@pytest.mark.parametrize(("query", "reason"), [("SELECT 1", "older transaction"), ("TABLE kb_answers", "lock timeout")])
def test_an_open_snapshot_or_a_lock_is_reported_and_not_waited_for(database, served, query, reason):
    log, url = served
    with closing(pytest.importorskip("psycopg2").connect(url)) as other:
        other.cursor().execute(f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; {query}")
        log.erase(mentions_elm)
        (remains,) = log.vacuum()
        assert reason in remains and in_table_file(database, url)
        other.rollback()
    assert log.vacuum() == []
    assert not in_table_file(database, url)


def test_a_user_who_does_not_own_the_tables_is_told_that_the_bytes_stay(database, served):
    _, url = served
    database.execute(f"CREATE USER clerk PASSWORD '{database.password}'")
    database.execute("GRANT SELECT, DELETE ON ALL TABLES IN SCHEMA public TO clerk", url)
    with closing(AnswerLog(url.replace("//kb:", "//clerk:"))) as log:
        assert log.erase(mentions_elm) == 5
        assert "kb_answers: must be owner" in log.vacuum()[0]


def test_erasing_fails_where_the_log_is_missing():
    with pytest.raises(StoreError, match="--forget-log"):
        erase_elm(str(Path("gone.db").resolve()), dry_run=True)
    assert not Path("gone.db").exists()


def test_a_place_has_no_password_and_erasing_borrows_one(database, monkeypatch):
    url = database.new_database()
    with closing(AnswerLog(url)) as log:
        log.add([logged("Elm Terrace")])
    in_query = url.replace(f":{database.password}", "") + f"?password={database.password}"
    assert database.password not in log.location
    assert AnswerLog(in_query).location == log.location
    with pytest.raises(StoreError, match="KB_LOG"):
        erase_elm(log.location)
    assert erase_elm(log.location, dry_run=True, store_url=database.url) == 1
    monkeypatch.setenv("KB_LOG", url)
    assert erase_elm(log.location) == 1


def test_a_log_outlives_a_restart_of_postgresql(database):
    with closing(AnswerLog(database.new_database())) as log:
        log.add([answer := logged("before")])
        database.stop()
        database.start()
        assert log.find([answer.id]) == [answer]


@pytest.mark.parametrize("location", ["mysql://kb:secret@127.0.0.1/x", "postgresql://kb:sec@ret@127.0.0.1/x"])
def test_an_unusable_url_is_refused_without_being_shown(location):
    with pytest.raises(UsageError) as refused:
        AnswerLog(location)
    assert "ret" not in str(refused.value)


def test_another_file_is_refused_and_untouched():
    Path("data.csv").write_text("text,class\n" * 100)
    with pytest.raises(StoreError, match="not a database"):
        AnswerLog("data.csv").check()
    assert Path("data.csv").read_text() == "text,class\n" * 100


def test_a_released_log_gets_what_it_lacks_and_a_released_server_can_still_write_to_it(log, request):
    def execute(sql):
        if log.dialect == "postgresql":
            request.getfixturevalue("database").execute(sql, log.given_location)
        else:
            with closing(sqlite3.connect(log.location)) as connection:
                connection.executescript(sql)

    def insert_as_released(answer_id):
        execute(f"""
            INSERT INTO kb_answers
            (id, time, source, name, ref, version, item, content, best, answered, unseen, confidence, margin)
            VALUES ('{answer_id}', 7.5, 'log', 'm', 'm@prod', 3, 'x', '["k", {{"text": "hi"}}]', '"a"', 1, 0, 0.75, 0.5)
        """)

    execute("""
        CREATE TABLE kb_answers (
            id TEXT PRIMARY KEY, time DOUBLE PRECISION NOT NULL, source TEXT NOT NULL, name TEXT NOT NULL,
            ref TEXT NOT NULL, version INTEGER NOT NULL, item TEXT NOT NULL, content TEXT NOT NULL,
            best TEXT NOT NULL, answered INTEGER NOT NULL, unseen INTEGER NOT NULL,
            confidence DOUBLE PRECISION NOT NULL, margin DOUBLE PRECISION NOT NULL);
        CREATE INDEX kb_answers_by_time ON kb_answers (name, source, time);
    """)
    insert_as_released("before")
    by_a_rule = replace(logged("new"), overruled="a")
    log.add([by_a_rule])
    insert_as_released("after")
    old = LoggedAnswer("before", 7.5, "log", "m@prod", 3, "k", {"text": "hi"}, "a", True, False, 0.75, 0.5, "x")
    assert log.find(["before", by_a_rule.id, "after"]) == [old, by_a_rule, replace(old, id="after")]
    assert Reviews(log, "m").hold("x", "reviewer", taking_from="reviewer")


def test_threads_may_create_the_tables_at_once(log):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: log.add([logged(f"case {n}")]), range(4)))
    assert Reviews(log, "m").count("log") == 4


def test_a_forked_child_and_its_parent_both_go_on_writing(log):
    def write_and_close():
        log.add([logged("child")])
        log.close()

    log.add([logged("before")])
    child = multiprocessing.get_context("fork").Process(target=write_and_close)
    child.start()
    child.join()
    log.add([logged("after")])
    assert [answer.cells["text"] for answer in log.newest("m", 5)] == ["after", "child", "before"]


def test_a_removed_file_is_made_again():
    with closing(AnswerLog("answers.db")) as log:
        log.add([logged("before")])
        for file in Path().glob("answers.db*"):
            file.unlink()
        log.add([answer := logged("after")])
    with closing(AnswerLog("answers.db", create=False)) as log:
        assert log.newest("m", 5) == [answer]
