"""The command line and HTTP give the answers of the Python API."""

import json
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


def test_http_gives_the_ranked_reasons(grid, server):
    version = grid.version("scorecard", "everything")
    for cases in (CASES, CASES[:1]):
        served = server.post("/v1/classify", model=version.ref, cases=cases, reasons=2, why="yes")["answers"]
        assert [each["reasons"] for each in served] == version.model.classify_many(cases, reasons=2, why="yes").reasons
        assert "explanation" not in served[0]


def test_missing_and_misnamed_inputs_fare_alike_everywhere(version, server, kb):
    partial = {"income": 90.0, "home": "rent"}
    cases = [CASES[0], partial, {}, partial | {"arrears": 4}]
    expected = [([], False), (["late"], False), (["home", "income", "late"], True), (["late"], True)]
    in_python = version.model.classify_many(cases).as_dicts()
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    printed = json_lines(kb("classify", version.ref, "--input", "cases.jsonl", "--json", "--store", version.location))
    served = server.post("/v1/classify", model=version.ref, cases=cases)["answers"]
    for answers in (in_python, printed, served):
        assert [answer["label"] for answer in answers] == [answer["label"] for answer in in_python]
        for answer, (missing, is_refused) in zip(answers, expected, strict=True):
            assert (answer.get("missing", []), "reason" in answer) == (missing, is_refused)
            assert answer["label"] is None or not is_refused
    with pytest.raises(kbstore.InputError, match=r"'late'.*'arrears'"):
        version.model.classify(cases[3])
    server.post("/v1/classify", model=version.ref, cases=cases[3:], status=400)
