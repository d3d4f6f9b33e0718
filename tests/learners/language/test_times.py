"""Dates, periods and numbers in words."""

from datetime import date, timedelta

import pytest

from kbstore.learners.language.sentences import SentenceReader

pytest.importorskip("sudachipy")
READER = SentenceReader("", ["en", "de", "ja"])
WEDNESDAY = date(2027, 3, 17)


def readings(text, kind, today=WEDNESDAY):
    return [str(each) for value in READER.analyse(text, None, today).unknown_values for each in value.readings[kind]]


@pytest.mark.parametrize(
    ("period", "texts"),
    [
        ("2027-03-16", ["yesterday", "von gestern", "昨日の分", "a day ago", "last Tuesday", "1日前"]),
        (
            "2027-03-19",
            ["the day after tomorrow", "bis übermorgen", "明後日", "next Friday", "in two days", "am Freitag"],
        ),
        ("2027-03-26", ["on Friday next week", "am Freitag nächster Woche", "来週の金曜日"]),
        ("2027-03-31", ["the end of the month", "bis Ende März", "zum Monatsende", "今月末", "月末まで"]),
        ("2027-05-03", ["on May 3", "am 3.5. bitte", "am 3. Mai", "5月3日まで", "五月三日"]),
        ("2027-03-08 to 2027-03-14", ["the last week", "in der letzten Woche", "先週"]),
        ("2027-02-01 to 2027-02-28", ["last month", "im Vormonat", "先月", "in February", "im Februar", "2月の分"]),
        ("2026-03-01 to 2026-03-31", ["March 2026", "im März letzten Jahres", "2026年3月", "去年の3月", "in 2026-03"]),
        ("2026-01-01 to 2026-12-31", ["in 2026", "im Jahr 2026", "2026年", "last year", "昨年"]),
        ("2026-10-01 to 2026-12-31", ["in Q4 2026", "the last quarter", "im vierten Quartal 2026", "2026年第4四半期"]),
        ("2027-03-11 to 2027-03-17", ["the last 7 days", "the past week", "die letzten sieben Tage", "過去7日間"]),
        ("2027-01-01 to 2027-03-17", ["the year to date"]),
        (
            "2027-03-01 to 2027-03-15",
            ["1 to 15 March", "the March 1-15", "between the 1st and the 15th of March", "vom 1. bis 15. März"],
        ),
        ("2027-03-01 to 2027-03-15", ["zwischen dem 1. und dem 15.3.2027", "3月1日から15日まで", "am 1.-15. März"]),
        ("2026-01-01 to 2026-03-31", ["from January to March 2026", "2026年1月から3月まで"]),
    ],
)
def test_a_time_is_its_first_and_last_day(period, texts):
    assert {text: readings(text, "period") for text in texts} == {text: [period] for text in texts}


@pytest.mark.parametrize("text", ["may I see it", "guten Morgen", "the last ones", "which one is it", "einen Auftrag"])
def test_words_that_only_look_like_times_and_numbers_are_none(text):
    assert READER.analyse(text).unknown_values == []


def test_an_id_that_is_moved_to_a_date_is_no_range():
    assert [value.surface for value in READER.analyse("move order 12 to 15 March").unknown_values] == ["12", "15 March"]


def test_on_any_day_last_month_ends_where_this_one_begins_and_features_stay_the_same():
    features = READER.analyse("from last month", None, WEDNESDAY).features
    for today in (date(2027, 12, 1) + timedelta(days) for days in range(0, 500, 3)):
        last = today.replace(day=1) - timedelta(1)
        assert readings("from last month", "period", today) == [f"{last.replace(day=1)} to {last}"]
        assert READER.analyse("from last month", None, today).features == features


def test_a_time_beyond_the_calendar_has_no_reading():
    assert readings("it was 9999 years ago", "period") == []


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("it is fifty", [50]),
        ("it is two hundred and twenty-five", [225]),
        ("it is a thousand", [1000]),
        ("it is two point five", [2.5]),
        ("between five and ten", [5, 10]),
        ("it is nine fifty", []),
        ("it is the third", []),
        ("it is 1k or 2.5K", [1000, 2500]),
        ("es sind dreihundertfünfzig", [350]),
        ("es sind 1,5k", [1500]),
        ("五十より安い", [50]),
        ("三つください", [3]),
    ],
)
def test_numbers_in_words(text, numbers):
    assert list(map(float, readings(text, "number"))) == numbers


def test_a_reader_without_meanings_reads_none_of_these():
    reader = SentenceReader("", ["en"], reads_meanings=False)
    features = reader.analyse("not fifty or 1k before last month or May 3").features
    assert features == ["not", "fifty", "or", "before", "last", "month", "or", "<identifier>", "<date>"]
