"""A condition means the same on encoded cases, on one cell, in words and in SQL."""

import math
import sqlite3
from contextlib import closing

import pytest
from support import EXAMPLES

from kbstore import checks
from kbstore.learners.conditions import Condition

NUMBERS = [1.0, 2.0, 3.0, None]
COLOURS = ["red", "blue", "mauve", ""]
"""Training has no mauve."""
TEXTS = ["old car", "car", "old lamp", ""]

# Each condition, how it reads, and the rows above that pass it.
CONDITIONS = [
    (Condition("size", "<", 2.0), "size < 2", [0]),
    (Condition("size", "<=", 2.0), "size <= 2", [0, 1]),
    (Condition("size", ">", 2.0, or_missing=True), "size > 2 or missing", [2, 3]),
    (Condition("size", ">=", "2", holds=False), "size < 2", [0]),
    (Condition("size", "between", (1.5, 3.0)), "1.5 <= size < 3", [1]),
    (Condition("size", "between", (2.0, 3.0), or_missing=True), "2 <= size < 3 or missing", [1, 3]),
    (Condition("size", "not between", (2.0, 3.0)), "size < 2 or >= 3", [0, 2]),
    (Condition("size", "!=", 2.0), "size != 2", [0, 2, 3]),
    (Condition("size", "in", (1.0, 3.0)), "size in (1, 3)", [0, 2]),
    (Condition("size", "is missing"), "size is missing", [3]),
    (Condition("colour", "=", "red"), "colour = red", [0]),
    (Condition("colour", "=", "red", holds=False), "colour != red", [1, 2, 3]),
    (Condition("colour", "in", ("blue", "")), "colour in (blue, missing)", [1, 3]),
    (Condition("colour", "not in", ("blue", "")), "colour not in (blue, missing)", [0, 2]),
    (Condition("colour", "in", ("red", "mauve"), handwritten=True), "colour in red, mauve", [0, 2]),
    (Condition("colour", "is known"), "colour is known", [0, 1, 2]),
    (Condition("text", "has", "old"), "text has old", [0, 2]),
    (Condition("text", "lacks", ("lamp", "old")), "text lacks lamp and old", [1, 3]),
    (Condition("text", "has", "old car", handwritten=True), "text has old car", [0]),
]
each_condition = pytest.mark.parametrize(("condition", "phrase", "passing"), CONDITIONS, ids=str)
ROWS = [
    {"size": size, "colour": colour, "text": text} for size, colour, text in zip(NUMBERS, COLOURS, TEXTS, strict=True)
]


@each_condition
def test_a_condition_reads_as_it_tests_a_cell(condition, phrase, passing):
    cells = [math.nan if row[condition.column] is None else row[condition.column] for row in ROWS]
    assert str(condition) == condition.statement.phrase == phrase
    assert [row for row, cell in enumerate(cells) if condition.passes(cell)] == passing
    assert [condition.negated().passes(cell) for cell in cells[:3]] == [row not in passing for row in range(3)]


def test_conditions_test_encoded_cases(store):
    rows = [row | {"colour": COLOURS[n % 2], "class": "ab"[n % 2]} for n, row in enumerate(ROWS * 3)]
    store.train("m", rows, learner="c45", numeric=["size"], nominal=["colour"], text=["text"])
    cases = list(map(store.model("m").classifier.learner.encode, ROWS))
    for condition, phrase, passing in CONDITIONS:
        assert [row for row, case in enumerate(cases) if condition.test(case)[0]] == passing, phrase


@pytest.mark.parametrize(("condition", "phrase", "passing"), [each for each in CONDITIONS if each[0].column != "text"])
def test_a_database_agrees(condition, phrase, passing):
    sql = condition.numeric_sql("size", repr) if condition.column == "size" else condition.nominal_sql("colour", repr)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (size REAL, colour TEXT)")
        database.executemany("INSERT INTO t VALUES (:size, :colour)", ROWS)
        assert [row for (row,) in database.execute(f"SELECT rowid - 1 FROM t WHERE {sql}")] == passing


@pytest.mark.parametrize("learner", ["foil", "c45-rules", "scorecard"])
def test_the_statement_of_a_learned_literal_is_true_where_the_literal_is_satisfied(store, learner):
    store.train("m", checks.LOANS, learner=learner)
    rows = [row for row in checks.LOANS if "" not in row.values()][:5]
    outcomes = set()
    for rule in store.model("m").query("rules"):
        for row in rows:
            failed = [literal for literal in rule.literals if not checks.holds(literal.statement, row)]
            assert rule.divergent(row) == failed
            outcomes.add(bool(failed))
    assert outcomes == {True, False}


def test_the_literals_of_a_written_rule_have_statements(store, tmp_path):
    rules = tmp_path / "rules.yaml"
    rules.write_text("- {when: {sky: {not_in: [rain, overcast]}, wind: weak, humidity: {missing: false}}, then: 'no'}")
    store.train("m", EXAMPLES / "tennis.csv", learner="c45")
    store.policy("m", rules=rules)
    [rule] = store.model("m").classifier.policy.rules
    assert [(each.statement.relation, each.statement.value) for each in rule.literals] == [
        ("not in", ("rain", "overcast")),
        ("=", "weak"),
        ("is known", ""),
    ]


def test_a_written_value_that_is_read_as_empty_matches_no_missing_cell(store):
    store.train("m", EXAMPLES / "tennis.csv", learner="c45")
    written = Condition("sky", "in", ("<b>", "fog"), read_as=("", "fog"), handwritten=True)
    cases = [store.model("m").classifier.learner.encode({"sky": sky, "wind": "weak"}) for sky in ("fog", "")]
    assert [written.test(case)[0] for case in cases] == [True, False]
