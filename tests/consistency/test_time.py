"""With `time`, only the parts of that date are inputs. What kb says about an answer still names the date itself."""

from datetime import date, timedelta

import numpy as np
import pytest
from consistency.test_ranked_reasons import ADDITIVE
from made_tables import drawn, records


def orders(count, seed):
    """Return rows whose class follows the weekday of `opened`."""
    chance = np.random.default_rng(seed)
    days = [date(2022, 1, 1) + timedelta(day) for day in chance.integers(0, 150, count).tolist()]
    log_odds = np.array([4 if day.weekday() > 3 else -4 for day in days])
    return records(
        {"opened": list(map(str, days)), "size": chance.integers(0, 50, count), "class": drawn(log_odds, chance)}
    )


LINES = {
    "2023-01-07": "opened = 2023-01-07",
    "": "opened is missing",
    "2023-02-30": "opened = 2023-02-30, which is not in the calendar",
}
CASES = [{"opened": cell, "size": 7} for cell in LINES]


def test_every_answer_has_an_explanation_and_an_impossible_date_is_unseen(store, learner):
    store.train("m", orders(150, seed=1), learner=learner, time="opened")
    answers = store.model("m").classify_many(CASES)
    assert [answer.unseen for answer in answers] == [{}, {}, {"opened": "2023-02-30"}]
    assert all(answer.explain(why=why).summary for answer in answers for why in (None, "yes", "no"))


@pytest.mark.parametrize("name", ADDITIVE)
def test_a_sum_counts_the_parts_under_the_date_and_gives_its_value(store, name):
    store.train("m", orders(150, seed=1), learner=name, time="opened")
    answers = store.model("m").classify_many(CASES, reasons=1)
    assert answers[0].reasons in (["opened is 2023-01-07"], ["opened (weekday) is Saturday"])
    for row, start in enumerate(LINES.values()):
        explanation = answers[row].explain()
        assert any(line.startswith(start) for line in explanation.lines)
        assert all(statement.test(answers.cases)[row] for statement in explanation.statements)


def test_rows_on_another_weekday_are_other_cases(store):
    store.train("m", orders(150, seed=1), learner="scorecard", time="opened")
    store.learn("m", [{"opened": "2023-01-07", "size": 77, "class": "no"}])
    later = [{"opened": day, "size": 77, "class": "yes"} for day in ("2023-01-06", "2023-01-07")]
    assert store.model("m").classify_many(later).labels == ["yes", "no"]
    assert store.model("m").evaluate(later).trained_on == 1
