"""The command line and HTTP give the answers of the Python API."""

import pytest
from consistency.grid import CASES, write_csv
from serving import serving
from support import json_lines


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
