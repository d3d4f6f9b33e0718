"""Dates and times: how they are written, and how they reach a learner."""

import random
from datetime import datetime, timedelta

import numpy as np
import pytest
from made_tables import roles_after

from kbstore import InputError
from kbstore.learners.columns.inference import infer
from kbstore.learners.columns.roles import Roles
from kbstore.learners.columns.schema import times
from kbstore.learners.encoding.cases import encode_case, encode_table
from kbstore.learners.encoding.features import Features
from kbstore.learners.tables.dates import date_readings, time_reading
from kbstore.learners.tables.table import Table
from kbstore.learners.training.options import roles_from


def table_of(days):
    return Table.of({"day": day, "class": "ab"[n % 2]} for n, day in enumerate(days))


def trained(days, **roles):
    table = table_of(days)
    schema = infer(table, roles_after(**roles)).schema
    return schema, Features(schema, schema.align(table, labelled=True))


@pytest.mark.parametrize(
    "written",
    [
        *("2021-03-25", "2021/3/25", "2021.03.25", "20210325", "2021-Mar-25", "2021-03-25 00:00:00.000"),
        *("2021‐03‐25", "2021-W12-4", "Mar 25, '21", "21年3月25日", "R3年3月25日", "令3.3.25", "25.3.21"),
        *("44280", "1616630400", "1616630400000"),
        *("25/03/2021", "3/25/21", "25-03-2021", "25-Mar-21", "25MAR2021", "25th of March 2021", "Mar. 25, 2021"),
        *("Thursday, March 25th, 2021", "25.03.2021", "25.3.2021", "25.03.21", "Do., 25. März 2021", "25. Mrz 2021"),
        *("2021年3月25日", "２０２１年３月２５日（木）", "令和3年3月25日", "R3.3.25", "2021年3月25日 木曜日"),
    ],
)
def test_a_day_is_read_however_it_is_written(written):
    assert set(date_readings(written).values()) == {"2021-03-25"}


@pytest.mark.parametrize(
    "written",
    [
        *("2021-03-25T14:30", "2021-03-25T14:30:00Z", "2021-03-25 23:30:00+09", "2021-03-25 14:30:00.123456789"),
        *("2021-03-25 14:30:00 UTC", "3/25/2021 2:30 PM", "March 25, 2021 at 2:30pm", "25/Mar/2021:15:30:00 +0100"),
        *("Thu, 25 Mar 2021 09:30:00 -0500", "Thu Mar 25 14:30:00 2021", "Thu Mar 25 15:30:00 CET 2021"),
        *("25.03.2021 14:30", "25. März 2021 um 14.30 Uhr", "2021年3月25日14時30分", "2021/03/25 午後2:30"),
        *("Thu Mar 25 2021 15:30:00 GMT+0100 (Central European Standard Time)", "2021-03-25 15:30:00 +0100 CET"),
        *("2021-03-25T15:30:00+01:00[Europe/Berlin]", "25-MAR-21 02.30.00.000000 PM", "2021-03-25-14.30.00"),
        *("Mar 25 2021 2:30:00:000PM", "20210325T143000Z", "20210325143000", "25.03.2021, 14 Uhr 30"),
        *("2021/3/25 14時半", "2021/03/25 2:30:00 午後", "25.03.2021 14.30", "14:30 25/03/2021"),
    ],
)
def test_an_instant_has_one_spelling(written):
    assert set(date_readings(written).values()) == {"2021-03-25 14:30:00"}


@pytest.mark.parametrize("written", ["1.2.3", "10-12", "555-12-3456", "May", "12:30", "192.168.1.1", "3/4", "2021"])
def test_other_things_are_no_dates(written):
    assert not date_readings(written)


def test_times_of_day():
    written = ["12 AM", "12:05 pm", "9:05:30", "14 Uhr", "午後3時", "9", "9:75"]
    assert list(map(time_reading, written)) == ["00:00:00", "12:05:00", "09:05:30", "14:00:00", "15:00:00", None, None]
    schema, features = trained(["8:30", "5:15 PM"])
    assert schema.kinds == {"day": "time"}
    assert encode_case(schema, features, {"day": "01:00"}).numbers.tolist() == [[3600]]


def test_the_parts_of_a_date_are_those_of_the_calendar():
    rng = random.Random(0)
    moments = [datetime(1950, 1, 1) + timedelta(seconds=rng.randrange(3_000_000_000)) for _ in range(200)]
    schema, features = trained(moments)
    assert (features.nominal, features.numeric) == (["day (month)", "day (weekday)"], ["day", "day (hour)"])
    assert {features.source(name) for name in features.nominal + features.numeric} == {"day"}
    cases = encode_table(schema, features, table_of(moments))
    for row, moment in enumerate(moments):
        month, weekday = (values[code] for values, code in zip(features.values, cases.codes[row], strict=True))
        assert (month, weekday, cases.numbers[row, 1]) == (f"{moment:%B}", f"{moment:%A}", moment.hour)
        assert features.spell("day", cases.numbers[row, 0]) == str(moment)
        alone = encode_case(schema, features, {"day": f"{moment:%d.%m.%Y %H:%M:%S}"})
        assert (alone.record(0), alone.numbers.tolist()) == (cases.record(row), [cases.numbers[row].tolist()])


@pytest.mark.parametrize(("proof", "meant"), [("25/03/2021", "2021-04-03"), ("03/25/2021", "2021-03-04")])
def test_the_column_shows_whether_the_day_comes_first(proof, meant):
    schema, _ = trained(["03/04/2021", proof])
    assert schema.record({"day": "3/4/2021"}) == {"day": meant}
    with pytest.raises(InputError, match="That column is read"):
        schema.record({"day": proof[3:6] + proof[:3] + "2021"})


def test_an_order_that_nothing_settles_is_asked_for():
    days = ["03/04/2021", "05/06/2021"]
    with pytest.raises(InputError, match=r"row 1 has '03/04/2021'.*day-first.*month-first"):
        trained(days)
    for roles in {"date": {"DAY": "day-first"}}, {"previous": {"day": "day-first"}}:
        assert trained(days, **roles)[0].record({"day": days[0]}) == {"day": "2021-04-03"}
    with pytest.raises(InputError, match="could be 2021-03-04 or 2021-04-03"):
        trained(["2021-01-01", "2021-02-01"])[0].record({"day": days[0]})
    with pytest.raises(InputError, match="one way"):
        trained(["25/03/2021", "03/25/2021"])


def test_a_word_among_dates_is_refused_and_an_impossible_day_is_missing():
    days = [f"2018-02-{day:02}" for day in range(1, 29)]
    with pytest.raises(InputError, match="row 29 has 'soon'"):
        trained([*days, "soon"])
    assert "No such day" in infer(table_of([*days, "2018-02-29"]), Roles()).warnings[0]
    schema, features = trained([*days, "2018-02-29", "n/a"])
    case = encode_case(schema, features, {"day": "2018-02-30"})
    assert np.isnan(case.numbers[0, 0])
    assert case.unseen(0) == {"day": "2018-02-30"}


def test_a_time_column_orders_the_rows_even_if_it_is_ignored():
    table = Table.of({"at": at, "x": "k", "class": "a"} for at in ["1.2.2021", "", "31.1.2021"])
    schema = infer(table, roles_from(time="at", ignore=["at"])).schema
    assert list(schema.kinds) == ["x"]
    later, missing, earlier = times(schema.align(schema.align(table, labelled=True), labelled=True))
    assert later - earlier == 86_400
    assert np.isnan(missing)


def test_a_threshold_is_as_round_as_its_gap_allows():
    _, features = trained(["2021-03-01 08:00", "2021-03-02 09:00"])
    low, high = features.medians[0] - 25 * 3600, features.medians[0]
    assert features.spell("day", features.round_between("day", low, high)) == "2021-03-02"
    gaps = [(0.4798, 0.4812), (-3.5, 7), (1040, 1290), (-0.3, -0.25), (0.1, 0.1 + 2e-17)]
    assert [features.round_between("day (hour)", *gap) for gap in gaps] == [0.48, 0, 1200, -0.25, 0.1 + 2e-17]


@pytest.mark.parametrize(
    ("other", "told", "read"),
    [
        ("05.06.2021", {}, "2021-04-03"),
        ("25.06.2021", {}, "2021-04-03"),
        ("06.25.2021", {}, "2021-03-04"),
        ("05.06.2021", {"day": "month-first"}, "2021-03-04"),
    ],
)
def test_dates_with_dots_are_day_first_unless_proved_or_told(store, other, told, read):
    store.train("m", [{"day": "03.04.2021", "class": "a"}, {"day": other, "class": "b"}], learner="ib1", date=told)
    assert next(store.model("m").query("instances")).values["day"] == read
    assert store.model("m").classify({"day": "03.04.2021"}).label == "a"
