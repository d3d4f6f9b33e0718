"""A record that lacks an input is flagged, and one that seems to have it under another name is refused."""

import json
from pathlib import Path

import numpy as np
import pytest

from kbstore import InputError

WHOLE = {"income": 20, "home": "rent", "pets": "cat"}
RENAMED = {"salary": 20, "home": "rent", "pets": "cat"}


@pytest.fixture
def loans(store):
    """Every row has an income and a home, some have no pets, and the notes are ignored."""
    incomes = np.random.default_rng(0).integers(10, 90, 120).tolist()
    rows = [
        {
            "income": income,
            "home": ["rent", "own"][row % 2],
            "pets": ["cat", "dog", ""][row % 3],
            "notes": "none",
            "class": "yes" if income < 40 else "no",
        }
        for row, income in enumerate(incomes)
    ]
    store.train("loans", rows, learner="c45", ignore="notes")
    return store.model("loans")


@pytest.mark.parametrize("case", [{}, {"income": None, "home": "?"}, {"notes": "x"}, {"income": "n/a"}])
def test_a_record_with_no_input_gets_no_answer_even_from_a_rule(store, loans, case):
    store.policy("loans", rules=[{"when": {"home": {"not": "own"}}, "then": "no"}])
    for answer in (loans.classify(case), loans.classify_many([case])[0], loans.classify_many([WHOLE, case])[1]):
        assert (answer.label, answer.missing) == (None, ["home", "income"])
        assert "no input" in answer.reason and "no input" in answer.explain().summary


@pytest.mark.parametrize("extra", [{}, {"income": None}, {"notes": "x", "class": "no"}, {"income": "", "other": 1}])
def test_a_column_that_training_always_had_is_flagged(loans, extra):
    case = {"home": "rent", **extra}
    for answer in (loans.classify(case), loans.classify_many([case])[0], loans.classify_many([WHOLE, case])[1]):
        assert answer.label is not None and answer.as_dict()["missing"] == ["income"]
    assert loans.classify_many([WHOLE, case]).columns()["unseen"] == ["", "income is missing"]


def test_a_partial_lesson_does_not_make_a_column_optional(store, loans):
    store.learn("loans", [{"home": "own", "class": "no"}])
    assert loans.classify({"home": "rent"}).missing == ["income"]


def test_an_unknown_name_is_harmless_unless_a_required_column_is_absent(loans):
    assert "missing" not in loans.classify({"income": 20, "home": "rent", "request": 7}).as_dict()
    assert loans.classify(RENAMED, keep="salary").missing == ["income"]
    assert loans.classify_many([RENAMED], keep="salary")[0].label is not None


def test_a_misnamed_column_refuses_a_call_and_only_its_own_record_in_a_batch(loans):
    with pytest.raises(InputError, match=r"'income'.*'salary'"):
        loans.classify(RENAMED)
    answers = loans.classify_many([WHOLE, RENAMED, {"income": 20, "home": "own", "petz": "cat"}, WHOLE])
    assert answers.labels == ["yes", None, None, "yes"]
    assert "'income'" in answers[1].reason and "'salary'" in answers[1].reason and "'pets'" in answers[2].reason
    assert loans.classify_many([RENAMED, RENAMED]).labels == [None, None]
    assert loans.evaluate([WHOLE | {"class": "yes"}, RENAMED | {"class": "yes"}]).coverage == 0.5


def test_the_command_line_flags_and_refuses_as_the_api_does(kb, loans):
    cases = [WHOLE, RENAMED, {"home": "own"}, {}]
    Path("cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    printed = kb("classify", "loans", "--input", "cases.jsonl", "--json").stdout.splitlines()
    for line, answer in zip(map(json.loads, printed), loans.classify_many(cases), strict=True):
        assert (line["label"], line.get("missing", []), "reason" in line) == (
            answer.label,
            answer.missing,
            answer.reason is not None,
        )
    assert "'salary'" in kb("classify", "loans", "--input", "cases.jsonl").stderr
    refusal = kb("classify", "loans", "--set", "salary=20", "--set", "home=own", status=1).stderr
    assert "'income'" in refusal and "'salary'" in refusal
