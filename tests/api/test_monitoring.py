"""Outcomes, their export, and the monitor's report."""

import json
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from servers import postgresql
from sklearn.metrics import precision_score, recall_score

import kbstore
from kbstore.answer_log import LoggedAnswer
from kbstore.answer_log.log import AnswerLog
from kbstore.answer_log.rows import logged_answers
from kbstore.moments import iso_time

DAY = 86_400


def customers(count, seed, prefix="c"):
    """Those with a high fee leave, but for some near the limit."""
    random = np.random.default_rng(seed)
    fees, plans = random.integers(0, 100, count).tolist(), random.choice(["a", "b"], count).tolist()
    leaves = np.array(fees) + random.normal(0, 12, count) > 60
    return [
        {"id": f"{prefix}{n}", "fee": fees[n], "plan": plans[n], "left": "yes" if leaves[n] else "no"}
        for n in range(count)
    ]


@pytest.fixture
def store(store):
    store.train("m", customers(1000, 0, "t"), label="left", key="id", learner="scorecard")
    store.tag("m", "prod")
    return store


@pytest.fixture(scope="module")
def database():
    with postgresql() as server:
        yield server


@pytest.fixture
def log(request, monkeypatch):
    on_server = getattr(request, "param", None) == "postgresql"
    location = request.getfixturevalue("database").new_database() if on_server else "answers.db"
    monkeypatch.setenv("KB_LOG", location)
    return location


on_both = pytest.mark.parametrize("log", ["sqlite", "postgresql"], indirect=True)


def answer(store, log, rows, *, ref="m", days_ago=0):
    """Log the answers to `rows` as if they were given some days ago."""
    entries = logged_answers(ref, store.model(ref).classify_many(rows))
    with closing(AnswerLog(log)) as opened:
        opened.add([replace(each, time=each.time - days_ago * DAY) for each in entries])
    return entries


def exported(store, name="m", **span):
    return [(row["id"], row["fee"], row["left"]) for row in store.export_outcomes(name, **span)]


def case(key, fee):
    return {"id": key, "fee": fee, "plan": "a"}


@on_both
def test_a_key_joins_the_latest_answer_of_each_reference_up_to_its_time(store, log):
    for fee, ref, days_ago in [(1, "m", 9), (2, "m", 6), (3, "m@prod", 7), (4, "m", 2), (5, "m@prod", 1)]:
        answer(store, log, [case("k", fee)], ref=ref, days_ago=days_ago)
    day = iso_time(time.time() - 6 * DAY)[:10]
    rows = [{"id": "k", "left": "yes", "on": day}, {"id": "k", "left": "no", "on": "2001-02-03"}]
    recorded = store.outcomes("m", rows, time="on")
    assert (recorded.matched, recorded.unmatched) == (1, 1)
    assert exported(store) == [("k", "3", "yes"), ("k", "2", "yes")]

    store.outcomes("m", [{"id": "k", "left": "yes"}, {"id": "k", "left": "no"}])
    assert exported(store, since="1h") == [("k", "4", "no"), ("k", "5", "no")]
    assert exported(store, "m@prod", until="1h") == [("k", "3", "yes")]
    store.outcomes("m", [{"id": "k", "left": "yes"}])
    assert exported(store, since="1h") == [("k", "4", "yes"), ("k", "5", "yes")]
    assert store.info("m").version == 1


@on_both
def test_any_text_can_be_a_key_and_another_models_key_is_not_joined(store, log):
    keys = ["007", "7", 'a", {"b', "a, {", "a", "é🎉\0%s", "long" * 2000, "[1]", "0" * 32]
    answer(store, log, [case(key, fee) for fee, key in enumerate(keys)])
    store.train("other", customers(100, 1), label="left", key="id", learner="c45")
    assert store.outcomes("other", [{"id": "a", "left": "no"}]).unmatched == 1
    for count, key in enumerate(keys, 1):
        assert store.outcomes("m", [{"id": key, "left": "yes"}]).matched == 1
        assert {row[0] for row in exported(store)} == set(keys[:count])


@on_both
def test_an_outcome_may_have_the_old_name_of_a_class(store, log):
    answer(store, log, [case("a", 1)])
    store.relabel("m", label="no", to="stayed")
    assert store.outcomes("m", [{"id": "a", "left": "no"}]).warnings == []


@on_both
def test_an_undated_outcome_that_an_earlier_answer_has_gets_a_warning(store, log, caplog):
    def record(**labels):
        caplog.clear()
        store.outcomes("m", [{"id": key, "left": label} for key, label in labels.items()])
        return caplog.text

    answer(store, log, [case("a", 1), case("b", 2), case("c", 3)])
    assert record(a="no", b="no", c="no") == ""
    answer(store, log, [case("a", 90), case("b", 91)])
    assert "1 answer got the outcome that an earlier answer" in record(a="no", b="yes", c="no")
    assert record(a="no", b="yes", c="no") == ""


@on_both
def test_an_outcome_waits_for_its_answer_and_a_newer_one_replaces_it(store, log):
    answer(store, log, [case("other", 0)])
    late = logged_answers("m", store.model("m").classify_many([case("by id", 3)]))
    rows = [{"id": "a", "left": "yes"}, {"id": "b", "left": "yes"}, {"answer_id": late[0].id, "left": "no"}]
    recorded = store.outcomes("m", [*rows, {"id": "other", "left": ""}])
    assert (recorded.matched, recorded.unmatched, recorded.skipped) == (0, 3, 1)
    assert recorded.first_unmatched == ["a", "b", late[0].id]
    assert store.monitor("m").waiting == 3

    answer(store, log, [case("a", 1), case("b", 2)])
    with closing(AnswerLog(log)) as opened:
        opened.add(late)
    store.outcomes("m", [{"id": "b", "left": "no"}])
    answer(store, log, [case("a", 9)])
    assert sorted(exported(store)) == [("a", "1", "yes"), ("b", "2", "no"), ("by id", "3", "no")]
    assert store.monitor("m").waiting == 0


def test_a_model_with_no_key_gets_outcomes_by_the_ids_that_classify_prints(store, log, kb):
    rows = [{name: row[name] for name in ("fee", "plan", "left")} for row in customers(60, 1)]
    store.train("keyless", rows, label="left", learner="c45")
    Path("new.jsonl").write_text("\n".join(map(json.dumps, rows)))
    scored = kb("classify", "keyless", "--input", "new.jsonl", "--log", log, "--keep", "left").stdout
    Path("scored.csv").write_text(scored)
    assert json.loads(kb("outcomes", "keyless", "scored.csv", "--json").stdout)["matched"] == 60

    Path("scored.csv").write_text(kb("classify", "keyless", "--input", "new.jsonl", "--log", log).stdout)
    assert "own answers" in kb("outcomes", "keyless", "scored.csv", status=1).stderr
    one = store.model("keyless", log=log).classify(rows[0])
    assert store.outcomes("keyless", [{"id": one.id, "truth": "no"}], label="truth").matched == 1


def test_outcomes_come_from_a_query_with_its_own_spelling_of_times(store, log, kb):
    answer(store, log, [case("1", 1), case("2", 2), case("3", 3)], days_ago=3)
    with closing(sqlite3.connect("app.db")) as app, app:
        app.execute("CREATE TABLE closed (id INTEGER, result TEXT, at)")
        local = time.strftime("%d %b %Y", time.gmtime(time.time() - DAY))
        app.executemany(
            "INSERT INTO closed VALUES (?, 'no', ?)", [(1, int(time.time())), (2, local), (3, "2001-01-01")]
        )
    options = "--query", "SELECT * FROM closed", "--database", "app.db", "--label", "result", "--time", "at"
    recorded = json.loads(kb("outcomes", "m", *options, "--since", "30d", "--json").stdout)
    assert (recorded["matched"], recorded["unmatched"], recorded["skipped"]) == (2, 0, 1)


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ({"left": "no"}, {}, "row 2 does not say which answer"),
        ({"answer_id": "17", "left": "no"}, {}, "32 hexadecimal"),
        ({"id": "k", "left": "no", "on": "soon"}, {"time": "on"}, "row 2.*soon"),
        ({"id": "k", "left": "no", "on": "2024-02-30"}, {"time": "on"}, "no such day"),
        ({"id": "k", "left": "no"}, {"label": "lift"}, "no column 'lift'"),
        ({"id": "k", "left": "no"}, {"since": "7d"}, "name the column"),
        ({"id": "k", "left": "no"}, {"log": "typo.db"}, "no answer log at"),
    ],
)
def test_bad_input_is_named_and_records_nothing(store, log, row, options, message):
    answer(store, log, [case("k", 1)])
    with pytest.raises(kbstore.KBError, match=message):
        store.outcomes("m", [{"id": "k", "left": "yes"}, row], **options)
    assert exported(store) == []


@on_both
def test_outcomes_expire_with_their_answers_and_the_report_says_so(store, log):
    answer(store, log, [case("old", 1)], days_ago=20)
    store.outcomes("m", [{"id": "old", "left": "no"}])
    store.model("m", log=log, log_days=10).classify(case("new", 2))
    recorded = store.outcomes("m", [{"id": "old", "left": "no"}])
    assert (recorded.unmatched, recorded.expired_before[:10]) == (1, iso_time(time.time() - 10 * DAY)[:10])
    assert "have expired" in recorded.lines()[-1]
    assert exported(store) == []


def test_erasing_leaves_nothing_of_an_outcome(store, log):
    store.model("m", log=log).classify_many([case("ada-lovelace", 1), case("stays", 2), case("labelled", 3)])
    labels = {"ada-lovelace": "private reason", "charles-babbage": "no", "stays": "no", "labelled": "Elm Terrace"}
    store.outcomes("m", [{"id": key, "left": label} for key, label in labels.items()])
    store.erase(key=["ada-lovelace", "charles-babbage"], model="m")
    store.erase("Elm Terrace")
    assert exported(store) == [("stays", "2", "no")]
    left = b"".join(path.read_bytes() for path in Path().glob("answers.db*"))
    assert [word for word in (b"lovelace", b"babbage", b"private reason", b"Elm Terrace") if word in left] == []


def test_an_erased_outcome_does_not_return_when_it_is_sent_again(store, log, kb):
    store.model("m", log=log).classify_many([case("ada-lovelace", 1), case("stays", 2), case("labelled", 3)])
    Path("known.csv").write_text("id,left\nada-lovelace,yes\nstays,no\nlabelled,Elm Terrace\n007,no\n")
    store.outcomes("m", "known.csv")
    store.erase(key=["ada-lovelace", "007"], model="m")
    store.erase("Elm Terrace")
    recorded = store.outcomes("m", "known.csv")
    assert (recorded.matched, recorded.unmatched, recorded.skipped, recorded.banned) == (1, 0, 0, 3)
    assert "Left out 3 rows" in kb("outcomes", "m", "known.csv").stdout
    left = b"".join(path.read_bytes() for path in Path().glob("answers.db*"))
    assert b"lovelace" not in left and b"Elm Terrace" not in left


def test_the_export_is_a_table_that_evaluate_and_train_read(store, log, kb):
    rows = [row | {"id": f"-{row['id']}", "plan": f"={row['plan']}"} for row in customers(300, 1)]
    for ref in ("m", "m@prod"):
        store.model(ref, log=log).classify_many(rows)
    store.outcomes("m", rows)
    Path("live.csv").write_text(kb("outcomes", "m", "--export").stdout)
    assert ",=" not in Path("live.csv").read_text()
    evaluation = store.model("m").evaluate("live.csv")
    assert (evaluation.rows, evaluation.accuracy) == (300, store.monitor("m@prod").accuracy)
    store.train("m", "live.csv", force=True)
    stored = {(each.key, each.values["plan"], each.label) for each in store.model("m").query("instances")}
    assert stored == {(row["id"], row["plan"], row["left"]) for row in rows}


def test_the_export_has_the_columns_that_the_recipe_needs_besides_the_inputs(store, log, kb):
    extra = [{"home": f"h{n // 2}", "worth": 1 + n % 3, "on": f"2024-01-{1 + n % 28:02}"} for n in range(200)]
    rows = [row | more for row, more in zip(customers(200, 1), extra, strict=True)]
    for name, roles in {"a": {"group": "home", "weight": "worth"}, "b": {"time": "on"}}.items():
        unused = [column for column in extra[0] if column not in roles.values() or column == "on"]
        store.train(name, rows, label="left", key="id", learner="scorecard", ignore=unused, **roles)
        store.model(name, log=log).classify_many(rows)
        store.outcomes(name, rows)
        Path("live.csv").write_text(kb("outcomes", name, "--export").stdout)
        assert store.train(name, "live.csv").instances == store.model(name).evaluate("live.csv").rows == 200


@on_both
def test_the_figures_are_those_of_the_answers_with_an_outcome(store, log):
    store.policy("m", precision=0.92, cost={"yes": 3})
    rows = customers(1200, 1)
    entries = answer(store, log, rows[:400], days_ago=5)
    store.policy("m", precision=0.9)
    entries += answer(store, log, rows[400:])
    answer(store, log, rows[:50], ref="m@prod")
    before = store.monitor("m")
    assert (before.answers, before.outcomes, before.accuracy, before.alert) == (1200, 0, None, False)
    assert before.implied_accuracy == pytest.approx(np.mean([each.confidence * each.answered for each in entries]))

    store.outcomes("m", rows[:900])
    report = store.monitor("m")
    truth = np.array([row["left"] for row in rows[:900]])
    given = np.array([each.best if each.answered else "" for each in entries[:900]])
    right = given == truth
    assert (report.outcomes, report.outcome_share, report.promise, report.alert) == (900, 0.75, 0.9, False)
    assert (report.accuracy, report.precision) == pytest.approx((right.mean(), right[given != ""].mean()))
    assert report.coverage == pytest.approx(np.mean([each.answered for each in entries])) != 1
    assert report.cost == pytest.approx(np.mean(~right * np.where(truth == "yes", 3, 1)))
    assert report.cost_interval[0] < report.cost < report.cost_interval[1]
    assert [(each.version, each.promise, each.outcomes) for each in report.versions] == [(2, 0.92, 400), (3, 0.9, 500)]
    assert [each.accuracy for each in report.periods] == pytest.approx([right[:400].mean(), right[400:].mean()])
    for each in report.classes:
        scores = [score(truth == each.label, given == each.label) for score in (precision_score, recall_score)]
        assert [each.precision, each.recall] == pytest.approx(scores)
    surest = [
        each.best == row["left"] for each, row in zip(entries[:900], rows, strict=False) if each.confidence >= 0.9
    ]
    assert report.calibration[-1][::2] == pytest.approx((len(surest), np.mean(surest)))
    assert (store.monitor("m", since="2d").answers, store.monitor("m@2").answers) == (800, 400)


def test_a_renamed_class_is_the_same_class_before_and_after(store, log):
    rows = customers(200, 1)
    answer(store, log, rows)
    store.outcomes("m", rows)
    accuracy = store.monitor("m").accuracy
    store.relabel("m", label="yes", to="gone")
    store.relabel("m", label="gone", to="left us")
    store.outcomes("m", [row | {"left": row["left"].replace("yes", "left us")} for row in rows[:100]])
    report = store.monitor("m")
    assert (report.accuracy, {each.label for each in report.classes}) == (accuracy, {"no", "left us"})
    assert {row[2] for row in exported(store)} == {"no", "yes", "left us"}
    assert store.model("m").evaluate(store.export_outcomes("m")).accuracy == pytest.approx(accuracy, abs=0.02)


def test_release_and_diff_know_an_old_name_in_the_export_once_both_versions_have_the_new_one(store, log):
    rows = customers(500, 1)
    answer(store, log, rows)
    store.outcomes("m", rows)
    store.relabel("m@prod", label="yes", to="gone")
    store.train("m", customers(1000, 0, "t"))
    known, sure = store.export_outcomes("m"), [{"id": "k", "fee": 1000, "plan": "a", "left": "yes"}]
    release = store.release("m", "prod", on=known, must_pass=sure, dry_run=True)
    assert release.passed and release.new.accuracy > 0.8
    assert store.diff("m@prod", "m", on=known).performance.new.accuracy == store.model("m").evaluate(known).accuracy


def test_a_tag_is_not_wrong_for_an_outcome_under_a_new_name_that_it_lacks(store, log):
    rows = customers(200, 1)
    answer(store, log, rows, ref="m@prod")
    store.relabel("m", label="yes", to="gone")
    store.outcomes("m", [row | {"left": row["left"].replace("yes", "gone")} for row in rows])
    assert store.monitor("m@prod").accuracy == pytest.approx(store.model("m@prod").evaluate(rows).accuracy)


def test_rows_of_the_export_get_their_class_back_when_a_renaming_is_retracted(store, log):
    rows = customers(200, 1)
    answer(store, log, rows)
    store.outcomes("m", rows)
    store.relabel("m", label="yes", to="gone")
    store.train("m", customers(1000, 0, "t") + store.export_outcomes("m"))
    store.retract("m", [1])
    assert set(store.model("m").classifier.classes) == {"no", "yes"}


def test_answers_under_a_renaming_that_was_undone_keep_their_accuracy(store, log):
    rows = customers(200, 1)
    accuracy = store.model("m").evaluate(rows).accuracy
    store.relabel("m", label="yes", to="gone")
    answer(store, log, rows)
    store.rollback("m")
    store.outcomes("m", rows)
    assert store.monitor("m").accuracy == pytest.approx(accuracy, abs=0.02)


def test_renaming_a_class_is_no_drift_and_neither_is_undoing_that(store, log):
    answer(store, log, customers(1500, 1))
    assert store.monitor("m").alerts == []
    store.relabel("m", label="yes", to="gone")
    assert store.monitor("m").alerts == []
    answer(store, log, customers(1000, 2))
    store.rollback("m")
    assert store.monitor("m").alerts == []


def flipped(rows, every):
    return [
        row | {"left": "no" if row["left"] == "yes" else "yes"} if n % every == 0 else row for n, row in enumerate(rows)
    ]


def test_a_recent_break_of_the_promise_is_an_alert_until_enough_good_answers_follow(store, log, kb):
    store.policy("m", precision=0.9)
    good, bad, mended = customers(20_000, 1, "g"), customers(1500, 2, "b"), customers(1500, 3, "n")
    answer(store, log, good, days_ago=9)
    answer(store, log, bad, days_ago=3)
    store.outcomes("m", [*good, *flipped(bad, 8)])
    report = json.loads(kb("monitor", "m", "--json", status=1).stdout)
    assert report["precision"] > 0.9
    assert (report["alert"], report["columns"], report["answers"], report["outcomes"]) == (True, [], 21_500, 21_500)
    assert "ALERT: The promise is broken" in kb("monitor", "m", status=1).stdout

    answer(store, log, mended)
    store.outcomes("m", mended)
    assert "ALERT" not in kb("monitor", "m").stdout


@pytest.mark.parametrize(("later", "alerts"), [(None, True), (0.8, False)])
def test_a_deleted_version_is_held_to_its_own_promise_and_not_to_a_later_one(store, log, later, alerts):
    store.policy("m", precision=0.6 if later else 0.9)
    rows = customers(1500, 1)
    answer(store, log, rows)
    store.outcomes("m", flipped(rows, 5))
    store.train("m", customers(1000, 0, "t"))
    if later:
        store.policy("m", precision=later)
    store.pack(keep=1)
    assert (store.monitor("m").broken_promise is not None) == alerts


def test_a_case_is_exported_once_however_its_numbers_were_spelled(store, log):
    for ref, fee in (("m", "0.50"), ("m@prod", "0.5")):
        store.model(ref, log=log).classify({"id": "k", "fee": fee, "plan": "a"})
    store.outcomes("m", [{"id": "k", "left": "no"}])
    assert len(exported(store)) == 1


@on_both
def test_what_a_rule_or_a_lesson_decided_is_no_part_of_the_promise(store, log):
    store.policy("m", precision=0.9, rules=[{"when": {"plan": "a"}, "then": "yes"}])
    store.learn("m", [{"id": "l", "fee": 1, "plan": "b", "left": "yes"}])
    rows = customers(1000, 1)
    entries = answer(store, log, rows)
    store.outcomes("m", rows)
    right = [
        each.best == row["left"]
        for each, row in zip(entries, rows, strict=True)
        if each.answered and row["plan"] == "b" and row["fee"] != 1
    ]
    report = store.monitor("m")
    assert (report.broken_promise, report.precision) == (None, pytest.approx(np.mean(right)))
    assert report.accuracy < 0.7
    with closing(AnswerLog(log)) as opened:
        assert opened.periods("m", 1000 * DAY, 2)[-1].coverage == pytest.approx(report.coverage)


def test_a_few_errors_are_no_alert_but_a_drifted_column_is(store, log, kb):
    store.policy("m", precision=0.9)
    rows = customers(600, 1)
    answer(store, log, rows)
    store.outcomes("m", flipped(rows[:12], 6))
    assert store.monitor("m").precision < 0.9
    assert not store.monitor("m").alert
    answer(store, log, [row | {"fee": row["fee"] * 100} for row in rows], ref="m@prod")
    assert json.loads(kb("monitor", "m@prod", "--json", status=1).stdout)["columns"] == ["fee"]
    assert "not measured" in kb("monitor", "m@prod", status=1).stdout


@pytest.mark.parametrize("source", ["sorted.csv", "list"])
def test_a_sorted_batch_is_no_drift(store, log, monkeypatch, source):
    monkeypatch.setattr("kbstore.readers.sources.CHUNK_SIZE", 10_000)
    rows = sorted(customers(7000, 1), key=lambda row: row["fee"])
    Path("sorted.csv").write_text("id,fee,plan\n" + "".join("{id},{fee},{plan}\n".format(**row) for row in rows))
    model = store.model("m", log=log)
    if source == "list":
        model.classify_many(rows)
    else:
        assert len(list(model.classify_stream(source))) > 5
    drift = store.monitor("m").drift
    assert (drift.answers, drift.findings) == (1000, [])
    model.classify_many([row | {"fee": row["fee"] * 100} for row in rows])
    assert store.monitor("m").drift.columns == ["fee"]


def test_an_outcome_is_for_the_later_of_two_rows_with_its_key_in_a_large_batch(store, log):
    rows = customers(200, 1)
    store.model("m", log=log).classify_many([row | {"fee": -1} for row in rows] + rows)
    store.outcomes("m", rows)
    assert sorted(exported(store)) == sorted((row["id"], str(row["fee"]), row["left"]) for row in rows)


def test_the_report_names_the_references_that_have_answers_and_its_page_escapes_labels(store, log, kb):
    answer(store, log, customers(30, 1), ref="m@prod")
    assert "these have some: 'm@prod'" in kb("monitor", "m", "--html", "empty.html").stdout
    assert (
        "does not have" in kb("outcomes", "m", "--query", "SELECT 'c1' AS id, '<b>x' AS left", "--database", log).stderr
    )
    kb("monitor", "m@prod", "--html", "report.html")
    page = Path("report.html").read_text()
    assert "&lt;b&gt;x" in page
    assert "<b>" not in page


def test_a_log_from_before_outcomes_gets_them_and_keeps_its_answers(store, log):
    old = LoggedAnswer(
        LoggedAnswer.new_id(), 7.5, "log", "m", 1, "k", {"fee": "1", "plan": "a"}, "no", True, False, 1, 1
    )
    with closing(sqlite3.connect(log)) as file, file:
        file.execute(f"CREATE TABLE kb_answers ({', '.join(old.as_row()._fields[:13])}, PRIMARY KEY (id))")
        file.execute(f"INSERT INTO kb_answers VALUES ({', '.join('?' * 13)})", old.as_row()[:13])
    store.model("m", log=log).classify(case("new", 2))
    assert store.outcomes("m", [{"id": "k", "left": "no"}]).matched == 1
    assert (store.monitor("m").answers, store.monitor("m").accuracy) == (2, 1)


def test_skipped_rows_are_put_down_to_a_time_only_if_one_was_given(store, log):
    rows = Path("closed.csv")
    rows.write_text("id,left,closed\nc1,,2024-01-01\nc2,no,2024-01-01\n")
    answer(store, log, customers(3, 1))
    assert "Skipped 1 row with no label." in store.outcomes("m", rows).lines()
    said = store.outcomes("m", rows, time="closed", since="2024-06-01").lines()[-1]
    assert said.startswith("Skipped 2 rows with no label, or from before 2024-")


def test_an_outcome_given_as_a_dict_may_have_other_fields(store, log):
    answer(store, log, [case("c1", 90)])
    assert store.outcomes("m", [{"id": "c1", "left": "yes", "closed_by": "support"}]).matched == 1
