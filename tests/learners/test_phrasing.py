"""The shared lines of explanations."""

from hypothesis import given, settings
from hypothesis import strategies as st

import kbstore
from kbstore.checks import LOANS
from kbstore.learners.conditions import COMPARISONS, Condition
from kbstore.learners.phrasing import column_lines, requirement, rounded_bound

NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-2, 2)


def encoder():
    with kbstore.open("kb.fs", create=True) as store:
        store.train("m", LOANS, learner="c45")
        return store.model("m").classifier.encode_one


def test_a_rounded_threshold_is_short_near_and_still_true_of_the_case():
    encode = encoder()

    @settings(derandomize=True, deadline=None, max_examples=300, database=None)
    @given(NUMBERS, st.sampled_from([0, 1e-12, -1e-12, 1e-4, -1e-4]), st.sampled_from(list(COMPARISONS)))
    def check(threshold, gap, relation):
        value, satisfies = threshold + gap, COMPARISONS[relation]
        shown = rounded_bound(encode({"ratio": value}), Condition("ratio", relation, threshold)).threshold
        assert satisfies(value, shown) or not satisfies(value, threshold)
        assert abs(shown - threshold) <= 0.0101 * abs(threshold) + 5e-324
        assert not 0.01 < abs(threshold) < 100 or len(str(abs(shown))) <= 7

    check()


def test_each_column_has_one_line_with_its_tests_merged():
    case = encoder()({"ratio": 0.479878698, "home": "Own", "opened": "2021-03-12 08:30", "text": "old car"})
    tests = [
        Condition("ratio", ">", 0.1),
        Condition("home", "!=", "rent"),
        Condition("ratio", ">=", 0.479878698),
        Condition("opened", "<", 1_620_000_123.0),
        Condition("text", "has", "car"),
        Condition("ratio", "<", 0.912345),
        Condition("income", "is missing"),
        Condition("opened (weekday)", "=", "Friday"),
        Condition("home", "!=", "share"),
        Condition("text", "lacks", "boat"),
    ]
    assert [line.text for line in column_lines(case, tests)] == [
        "ratio = 0.479878698 (>= 0.4798 and < 0.912)",
        "home = Own (not rent, share)",
        "opened = 2021-03-12 08:30:00 (< 2021-05-03); opened (weekday) = Friday",
        "text has car and lacks boat",
        "income is missing",
    ]
    assert requirement(case, [Condition("ratio", "<", 0.4798)]) == "below 0.4798"


def test_a_day_that_the_calendar_lacks_is_not_called_missing():
    [line] = column_lines(encoder()({"opened": "2021-02-30"}), [Condition("opened", "is missing")])
    assert line.text == "opened = 2021-02-30, which is not in the calendar"


def test_a_printed_threshold_is_true_of_the_split():
    rows = [{"amount": amount + 0.5, "class": "high" if amount > 500 else "low"} for amount in range(0, 1000, 4)]
    with kbstore.open("kb.fs", create=True) as store:
        store.train("m", rows, learner="c45")
        model = store.model("m")
        assert model.classify({"amount": 500.3}).explain().lines == [
            "amount = 500.3 (<= 500.5); nearly high, which needs above 500.5"
        ]
        assert [model.classify({"amount": amount}).label for amount in (500.5, 500.51)] == ["low", "high"]
