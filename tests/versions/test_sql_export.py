"""An exported expression gives the model's own answers, on real SQLite, PostgreSQL and DuckDB."""

import random
import sqlite3
from contextlib import closing
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

import pytest
from sql_databases import REASONS, assert_same_as_answers, exported
from support import EXAMPLES

import kbstore
from kbstore.versions.sql.dialects import SQLiteDialect
from kbstore.versions.sql.writer import SqlWriter

LEARNERS = ["c45", "igtree", "bs-tree", "bd-tree", "foil", "bin-rules", "c45-rules", "se-tree"]
LEARNERS += ["scorecard", "boosted-trees"]
KIND, RATIO, COUNT, FLAG, DAY = 'it\'s "kind"; --', "select", "größe `%s` */", "kb_1", "opened on"
TYPES = {KIND: "TEXT", RATIO: "DOUBLE PRECISION", COUNT: "INTEGER", FLAG: "BOOLEAN", DAY: "DATE"}
KINDS = ["O'Brien", 'a "b"', "back\\slash", "100%", "München", "x'); DROP TABLE t; --", "a\nb", "上 🎉", "a", "A", "4"]
LABELS = ["it's fine", "NULL", 'b"ad\\']


def table(count, seed, missing=0.1):
    chance, rows = random.Random(seed), []
    for _ in range(count):
        day = date(2020, 1, 1) + timedelta(days=chance.randrange(800))
        row = {KIND: chance.choice(KINDS), RATIO: chance.random(), COUNT: chance.randrange(40)}
        row |= {FLAG: chance.random() < 0.5, DAY: day}
        points = [row[KIND] in KINDS[::2], row[RATIO] > 0.6, row[COUNT] > 30, row[FLAG], day.weekday() > 4]
        label = LABELS[sum(points) // 2 if chance.random() < 0.85 else chance.randrange(3)]
        rows.append({name: None if chance.random() < missing else cell for name, cell in row.items()} | {"y": label})
    return rows


TRAIN = table(400, seed=1)
ODD = [{KIND: kind} for kind in ("new", "", "?", " o'brien\t", "MÜNCHEN", "Mu\u0308nchen", "4.0", "BACK\\SLASH")]
ODD += [{RATIO: ratio} for ratio in (float("inf"), float("-inf"), float("nan"), -1e300, 5e-324)]
ODD += [dict.fromkeys(TYPES), {DAY: date(1900, 2, 28)}, {COUNT: -5}]
CASES = [*TRAIN, *table(150, seed=2, missing=0.25), *(row | odd for row in TRAIN[:6] for odd in ODD)]


def assert_same_answers(store, sql_engines, rows=CASES, types=TYPES):
    model = store.model("m")
    expected = model.classify_many([{name: row[name] for name in types} for row in rows]).labels
    assert len(set(expected)) > 1
    for database in sql_engines:
        database.load(rows, types)
        for dialect in database.dialects:
            assert database.values(exported(store, "m", dialect=dialect)) == expected, dialect
    return expected


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS)
def test_the_answers_are_the_models_with_its_taught_examples(store, sql_engines, learner):
    store.train("m", TRAIN, learner=learner, label="y", params={"rounds": 10} if learner == "boosted-trees" else {})
    before = store.model("m").classify_many(CASES[395:405]).labels
    lessons = [row | {"y": LABELS[LABELS.index(was) - 1]} for row, was in zip(CASES[395:405], before, strict=True)]
    store.learn("m", lessons)
    assert assert_same_answers(store, sql_engines)[395:405] == [lesson["y"] for lesson in lessons]


def test_trees_that_the_classes_share_give_the_models_answers(store, sql_engines):
    rows = [row | {"y": f"{row['y']} {(row[COUNT] or 0) // 10}"} for row in TRAIN]
    store.train("m", rows, learner="boosted-trees", label="y", params={"rounds": 10, "trees": "shared"})
    assert_same_answers(store, sql_engines)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "params"),
    [
        ("scorecard", {}),
        ("foil", {}),
        ("c45-rules", {"ordered": True}),
        ("c45-rules", {}),
        ("c45", {"approximate": False}),
        ("c45", {}),
        ("igtree", {}),
    ],
)
def test_the_policy_decides_in_sql_too(store, sql_engines, learner, params):
    store.train("m", TRAIN, learner=learner, params=params, label="y")
    plain = assert_same_answers(store, sql_engines)
    Path("rules.yaml").write_text(
        f"- {{when: {{{RATIO}: {{above: 0.95}}}}, then: review}}\n"
        '- {when: {"it\'s \\"kind\\"; --": {in: [NEW, a]}}, then: review}\n'
    )
    store.policy("m", cost={LABELS[2]: 4}, rules="rules.yaml")
    decided = assert_same_answers(store, sql_engines)
    assert "review" in decided
    assert any(now not in (was, "review") for was, now in zip(plain, decided, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize(("learner", "params"), [("scorecard", {}), ("foil", {}), ("c45", {})])
def test_a_row_below_the_policys_precision_gets_null(store, sql_engines, learner, params):
    store.train("m", TRAIN, learner=learner, params=params, label="y")
    held_out = table(6000, seed=5)
    store.policy("m", precision=store.model("m").evaluate(held_out).accuracy, on=held_out)
    assert None in assert_same_answers(store, sql_engines)


@pytest.mark.parametrize("learner", LEARNERS[:-1])
def test_each_class_scores_in_sql_as_in_the_model(store, sql_engines, learner):
    store.train("m", TRAIN[:120], learner=learner, label="y")
    answers = store.model("m").classify_many(CASES[350:])
    model = answers.classifier
    sql_engines[0].load(CASES[350:], TYPES)
    for label, score in enumerate(model.learner.score_expressions()):
        sql = SqlWriter(model.schema, model.learner.features, SQLiteDialect()).expression(score)
        expected = [None if row in answers.refused else score for row, score in enumerate(answers.scores[:, label])]
        assert sql_engines[0].values(sql) == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_a_deep_tree_fits_sqlites_parser(store, sql_engines):
    chance = random.Random(0)
    noise = [{f"c{n}": chance.choice("pq") for n in range(30)} | {"y": chance.choice("abc")} for _ in range(600)]
    gaps = [{name: cell if chance.random() < 0.9 else None for name, cell in row.items()} for row in noise[:100]]
    for learner, params in [("c45", {"prune": False, "min_cases": 1}), ("bd-tree", {}), ("igtree", {})]:
        store.train("m", noise, learner=learner, params=params, fresh=True, force=True)
        assert max(node.depth for node in store.model("m").query("nodes")) > 10
        assert_same_answers(store, sql_engines, noise[:100] + gaps, {f"c{n}": "TEXT" for n in range(30)})


def test_a_threshold_is_read_to_the_last_bit(store, sql_engines):
    with closing(sqlite3.connect(":memory:")) as sqlite:
        numbers = (round(random.Random(seed).random(), 9) for seed in range(50_000))
        cut = next((x for x in numbers if sqlite.execute(f"SELECT {x!r}").fetchone()[0] < x), 0.123456789)
    rows = [{"x": cut + step / 10, "y": "high" if step > 0 else "low"} for step in range(-4, 5)]
    store.train("m", rows, learner="c45")
    assert_same_answers(store, sql_engines, rows, {"x": "DOUBLE PRECISION"})


def test_columns_may_be_text_or_single_precision(store, sql_engines):
    rows = [{"x": n / 10, "y": "low" if n <= 3 else "high"} for n in range(1, 9)]
    store.train("m", rows, learner="c45")
    assert_same_answers(store, sql_engines, rows, {"x": "REAL"})
    texts = [{"x": cell} for cell in ("0.3", " .31 ", "1e-2", "-inf", "N/A", "-", "", None)]
    assert_same_answers(store, sql_engines, texts, {"x": "TEXT"})


def test_timestamps_are_read_with_their_parts_as_the_session_writes_them(store, sql_engines):
    chance = random.Random(3)
    moments = [datetime(1968, 1, 1) + timedelta(seconds=chance.randrange(2 * 10**9)) for _ in range(500)]
    rows = [
        {"at": at, "clock": str(at.time()), "y": "abc"[(at.month in (2, 3, 12)) + (at.hour > 15 or at.weekday() == 0)]}
        for at in moments
    ]
    store.train("m", rows, learner="foil")
    assert_same_answers(store, sql_engines, rows, {"at": "TIMESTAMP", "clock": "TIME"})
    sessions_zone = timezone(timedelta(hours=9))
    zoned = [row | {"at": row["at"].replace(tzinfo=sessions_zone, microsecond=999_999)} for row in rows]
    assert_same_answers(store, sql_engines, zoned, {"at": "TIMESTAMP WITH TIME ZONE", "clock": "TIME"})
    written = ["2024-02-29T23:30-01:00", "2023-02-29", "2000-02-29 10:00:00Z", "2024-04-01 01:00:00+0530", "2024-01-01"]
    texts = [{"at": at, "clock": clock} for at in written for clock in ("08:30", "17:00:01", "")]
    assert_same_answers(store, sql_engines, texts, {"at": "TEXT", "clock": "TEXT"})


def test_a_lesson_ignores_the_columns_that_came_after_it(store, sql_engines):
    store.train("m", [{"a": a, "y": a} for a in "pq" * 5], learner="c45")
    store.learn("m", [{"a": "p", "y": "taught"}])
    rows = [{"a": a, "b": b, "y": a} for a in "pq" * 5 for b in "rs"]
    store.train("m", rows, use=["b"])
    assert assert_same_answers(store, sql_engines, rows, {"a": "TEXT", "b": "TEXT"})[:2] == ["taught", "taught"]


@pytest.mark.parametrize(
    ("rows", "learner", "dialect", "why"),
    [
        (EXAMPLES / "intents.csv", "c45", None, "words"),
        (EXAMPLES / "tennis.csv", "ib1", None, "ib1 cannot be written as SQL"),
        (EXAMPLES / "tennis.csv", "c45", "oracle", "no SQL dialect 'oracle'.*sqlite"),
        ([{"a": value, "y": value} for value in ["p\0q", "r"] * 3], "c45", None, "cannot hold"),
        ([{"n" * 63 + "a": a, "n" * 63 + "b": b, "y": a + b} for a in "pqp" for b in "rsr"], "foil", None, "same name"),
    ],
)
def test_what_cannot_be_exact_is_refused_and_no_file_is_written(store, rows, learner, dialect, why):
    store.train("m", rows, learner=learner)
    with pytest.raises(kbstore.UsageError, match=why):
        store.export("m", "m.sql", dialect=dialect)
    assert not Path("m.sql").exists()


def test_an_export_replaces_an_earlier_one_and_no_other_file(kb):
    kb("train", "m", EXAMPLES / "tennis.csv", "--learner", "c45")
    for _ in range(2):
        kb("export", "m", "m.sql", "--dialect", "sqlite")
    with closing(sqlite3.connect(":memory:")) as sqlite:
        sqlite.execute("CREATE TABLE days AS SELECT 'rain' sky, 'hot' temperature, 'high' humidity, 'strong' wind")
        assert sqlite.execute(f"SELECT {Path('m.sql').read_text()} FROM days").fetchall() == [("no",)]
    Path("mine.sql").write_text("SELECT 1")
    assert "not a kb export" in kb("export", "m", "mine.sql", status=1).stderr
    assert Path("mine.sql").read_text() == "SELECT 1"


@pytest.mark.parametrize("dialect", ["standard", "sqlite"])
def test_a_column_that_the_table_lacks_is_an_error_in_sqlite(store, dialect):
    store.train("m", EXAMPLES / "tennis.csv", learner="c45")
    with closing(sqlite3.connect(":memory:")) as sqlite:
        sqlite.execute("CREATE TABLE days AS SELECT 'rain' outlook, 'hot' temperature, 'high' humidity, 'strong' wind")
        with pytest.raises(sqlite3.OperationalError, match="no such column: sky"):
            sqlite.execute(f"SELECT {exported(store, 'm', dialect=dialect)} FROM days")


def test_the_standard_file_is_refused_by_duckdb(store, sql_engines):
    store.train("m", TRAIN, learner="c45", label="y")
    duckdb = sql_engines[2]
    duckdb.load(TRAIN, TYPES)
    with pytest.raises(duckdb.Error):
        duckdb.values(exported(store, "m"))


@pytest.mark.parametrize("classes", [LABELS, [LABELS[0], LABELS[1], LABELS[1]]])
def test_a_query_gives_the_key_the_probability_and_a_scorecards_reasons(store, sql_engines, classes):
    rows = [row | {"id": f"k{n}", "y": classes[LABELS.index(row["y"])]} for n, row in enumerate(TRAIN)]
    scaled = len(set(classes)) == 2
    store.train("m", rows, learner="scorecard", label="y", key="id", params={"pdo": 20} if scaled else {})
    store.learn("m", [row | {"y": LABELS[0]} for row in rows[:8]])
    store.policy("m", cost={LABELS[1]: 2}, rules=[{"when": {RATIO: {"above": 0.95}}, "then": "review"}])
    cases = [row | {"id": f"k{n:03}"} for n, row in enumerate(CASES[:40] + CASES[-150:])]
    for why in (None, LABELS[1], "review"):
        answers = store.model("m").classify_many(cases, reasons=4, why=why)
        assert max(map(len, answers.reasons)) >= (1 if why == "review" else 3)
        for database in sql_engines:
            database.load(cases, TYPES | {"id": "TEXT"})
            for dialect in database.dialects:
                found = database.rows(exported(store, "m", dialect=dialect, table="cases", probability=why))
                found.sort(key=lambda row: row["id"])
                assert list(found[0]) == ["id", "label", "probability", "points", *REASONS]
                assert_same_as_answers(found, answers, why)
                assert [[row[name] for name in REASONS if row[name]] for row in found] == answers.reasons
                if scaled:
                    assert [row["points"] for row in found] == answers.points


def test_with_no_key_a_query_repeats_the_inputs(kb, sql_engines):
    rows = [{"label": kind, "n": n, "y": f"{kind}{n > 4}"} for kind in "pq" for n in range(10)]
    with kbstore.open(create=True) as store:
        store.train("m", rows, learner="c45", label="y")
    kb("export", "m", "m.sql", "--table", "main.cases", "--probability", "pTrue", "--dialect", "duckdb")
    sql_engines[2].load(rows[5:6], {"label": "TEXT", "n": "INTEGER"})
    (found,) = sql_engines[2].rows(Path("m.sql").read_text())
    assert found.pop("probability") > 0.5
    assert found == {"input_label": "p", "n": 5, "label": "pTrue"}
    assert "no class 'r'" in kb("export", "m", "m.sql", "--probability", "r", status=2).stderr
    assert "not the name of a table" in kb("export", "m", "m.sql", "--table", "main.", status=2).stderr
    assert "--table is for an export to SQL" in kb("export", "m", "m.kb", "--table", "t", status=2).stderr


def test_a_row_with_no_input_gets_null_even_if_a_rule_matches(store, sql_engines):
    store.train("m", [{"a": a, "b": b, "y": a} for a in "pqp" for b in (1.5, 2.5)], learner="c45", label="y")
    store.policy("m", rules=[{"when": {"a": {"missing": True}}, "then": "ask"}])
    rows = [{"a": a, "b": b} for a, b in [(None, None), (" ?", "n/a"), (None, "3"), ("q", None)]]
    assert assert_same_answers(store, sql_engines, rows, {"a": "TEXT", "b": "TEXT"}) == [None, None, "ask", "q"]


def test_a_rule_may_be_negated(store, sql_engines):
    store.train("m", TRAIN, learner="c45", label="y")
    when = {KIND: {"not_in": ["münchen", "NEW", "4.0"]}, COUNT: {"not": 7}, FLAG: {"missing": False}}
    store.policy("m", rules=[{"when": when, "then": "review"}])
    assert "review" in assert_same_answers(store, sql_engines)


def test_a_time_column_may_give_only_its_parts(store, sql_engines):
    rows = [row | {"y": str(row[DAY].weekday() > 4)} for row in TRAIN if row[DAY]]
    store.train("m", rows, learner="scorecard", label="y", time=DAY)
    assert DAY not in store.model("m").classifier.learner.features.numeric
    assert_same_answers(store, sql_engines)


def test_an_export_warns_that_durations_must_be_seconds(store, tmp_path, caplog):
    store.train("m", [{"open": f"{n}:00:00", "class": "ab"[n > 20]} for n in range(40)], learner="c45")
    store.export("m", tmp_path / "m.sql")
    assert "needs 'open' as a number of seconds" in caplog.text
