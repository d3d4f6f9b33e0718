"""`--reasons` gives the largest contributions of the explanation, in words that are true of the case."""

import csv
import io
import re

import pytest
from consistency.grid import CASES

import kbstore

ADDITIVE = ["scorecard", "boosted-trees", "svm-pro"]


def assert_true_of(case, reason):
    """Return the name of the reason's columns, as the contributions have it."""
    columns = []
    for column, claim in re.findall(r"(\w+) is (.+?)(?= and \w+ is |$)", reason):
        columns.append(column)
        for part in claim.split(" and "):
            if part.startswith("below "):
                assert case[column] < float(part.removeprefix("below "))
            elif part.startswith("at least "):
                assert case[column] >= float(part.removeprefix("at least "))
            else:
                assert case[column] == type(case[column])(part)
    return " × ".join(sorted(columns))


@pytest.mark.parametrize("why", [None, "yes"])
@pytest.mark.parametrize("name", ADDITIVE)
def test_the_reasons_are_the_largest_contributions_towards_the_class(grid, name, setting, why):
    answers = grid.version(name, setting).model.classify_many(CASES, reasons=2, why=why)
    assert any(answers.reasons)
    for case, answer in zip(CASES, answers, strict=True):
        explanation = answer.explain(why=why)
        facts = explanation.facts
        if why is None and answer.label is None:
            assert answer.reasons == []
        elif facts.get("policy") == "rule":
            assert answer.reasons == [" and ".join(explanation.lines)]
        elif "taught" in facts:
            assert answer.reasons == ["the case is identical to a taught example"]
        else:
            largest = sorted((amount for amount in facts["contributions"].values() if amount > 0), reverse=True)[:2]
            named = [facts["contributions"][assert_true_of(case, reason)] for reason in answer.reasons]
            assert named == pytest.approx(largest)


def test_the_command_line_prints_them_as_columns(grid, kb):
    version = grid.version("scorecard", "everything")
    cells = [word for name, cell in CASES[0].items() for word in ("--set", f"{name}={cell}")]
    printed = kb("classify", version.ref, *cells, "--reasons", 4, "--why", "no", "--store", version.location).stdout
    [row] = csv.DictReader(io.StringIO(printed))
    reasons = version.model.classify(CASES[0], reasons=4, why="no").reasons
    assert [row[f"reason_{place}"] for place in range(1, 5)] == reasons + [""] * (4 - len(reasons))
    assert "explanation" not in row


def test_a_learner_whose_score_is_no_sum_says_so(grid):
    with pytest.raises(kbstore.UsageError, match="c45 is not a sum"):
        grid.version("c45", "plain").model.classify_many(CASES, reasons=2)
