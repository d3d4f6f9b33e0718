"""The command line, HTTP and SQL give the answers of the Python API."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from consistency.grid import CASES, write_csv
from serving import serving
from support import json_lines

import kbstore


@pytest.fixture(scope="module")
def server(grid):
    grid.version("c45", "plain")
    with serving(grid.store, grid.location, "--workers", 1) as running:
        yield running


def assert_same_answers(records, version):
    assert [record["label"] for record in records] == version.answers.labels
    assert [record["confidence"] for record in records] == pytest.approx(version.answers.best_confidence)


def test_a_single_case_is_answered_as_in_a_batch(version):
    assert_same_answers([version.model.classify(case).as_dict() for case in CASES], version)


def test_the_command_line(version, kb):
    done = kb("classify", version.ref, "--input", write_csv("cases.csv", CASES), "--json", "--store", version.location)
    assert_same_answers(json_lines(done), version)


def test_http(version, server):
    assert_same_answers(server.post("/v1/classify", model=version.ref, cases=CASES)["answers"], version)


def test_sql_gives_the_same_labels_or_is_refused(version):
    if version.model.classifier.learner.part_kind not in ("nodes", "rules"):
        with pytest.raises(kbstore.KBError, match="cannot be written as SQL"):
            version.store.export(version.ref, "model.sql")
        return
    version.store.export(version.ref, "model.sql")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE cases (income REAL, late INTEGER, home TEXT)")
        database.executemany("INSERT INTO cases VALUES (:income, :late, :home)", CASES)
        found = database.execute(f"SELECT {Path('model.sql').read_text()} FROM cases ORDER BY rowid")
        assert [label for (label,) in found] == version.answers.labels
