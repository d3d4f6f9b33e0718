"""Periods, lists, optional slots, and names that need confirming."""

import json
import os
import pty
import subprocess
from datetime import UTC, date, datetime
from pathlib import Path

import hotel
import pytest
from planning import Factory, train_small
from support import KB

import kbstore
from kbstore import KBError, UsageError

pytest.importorskip("rapidfuzz")
pytest.importorskip("sudachipy")


@pytest.fixture(params=["sqlite", "psycopg2", "psycopg"])
def anywhere(request, trained):
    """The hotel, with a database of its own through each driver."""
    if request.param == "sqlite":
        url = hotel.make_database("hotel.db")
    else:
        pytest.importorskip(request.param)
        server = request.getfixturevalue("server")
        server.execute(hotel.SCRIPT, url := server.new_database())
        url = url.replace("postgresql:", f"postgresql+{request.param}:")
    return kbstore.open(trained).model("hotel", database=url)


def test_periods_lists_and_optional_slots_run_on_every_database(anywhere):
    def rows(text):
        return anywhere.ask(text, now=hotel.TODAY).rows

    assert rows("revenue this year") == [(930 + 260 + 197 + 1200 + 620 + 225,)]
    assert rows("revenue of the Tower Suite this year") == [(930 + 620,)]
    assert [row[1] for row in rows("who arrives next week")] == ["佐藤健一"]
    assert rows("prices of the Tower Suite and the Lake Cabin") == [("Lake Cabin", 130), ("Tower Suite", 310)]
    assert [len(rows(text)) for text in ("our best guests", "the two best guests")] == [3, 2]
    assert anywhere.ask("set the rate of the Lake Cabin to 99.5", execute=True).changed == 1
    assert rows("price of the Lake Cabin") == [("Lake Cabin", 99.5)]


def test_rows_are_limited_on_every_database(anywhere):
    cut, exact, whole = (anywhere.ask("list all rooms", max_rows=most) for most in (2, 5, 0))
    assert (cut.rows, cut.truncated) == (whole.rows[:2], True)
    assert (len(exact.rows), exact.truncated, whole.truncated) == (5, False, False)


@pytest.mark.parametrize("driver", ["sqlite", "psycopg2", "psycopg"])
def test_an_endless_query_is_cut_short_or_stopped(store, request, driver):
    pytest.importorskip("sqlite3" if driver == "sqlite" else driver)
    url = Factory(None if driver == "sqlite" else request.getfixturevalue("server")).url
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
    interface = f"""
commands:
  a: {endless} SELECT i FROM n
  b: {endless} SELECT MAX(i) FROM n
  c: UPDATE materials SET price = ROUND(price * (100 + :number) / 100.0, 2)
"""
    sentences = {"walk": "a", "climb": "b", "inflate 5": "c"}
    model = train_small(store, interface, sentences, url.replace("postgresql:", f"postgresql+{driver}:"))
    assert len(model.ask("walk").rows) == 1000
    with pytest.raises(KBError, match=r"took more than 0\.05 s"):
        model.ask("climb", timeout=0.05)
    assert model.ask("inflate 3", execute=True).changed == 7


@pytest.mark.parametrize(
    "url", ["duckdb:///a.db", "mysql://u:secret@localhost/a", "mssql+pyodbc://u:secret@localhost/a"]
)
def test_other_databases_are_refused_by_name(trained, url):
    with pytest.raises(UsageError, match=f"{url[:5]}.* is not supported") as refusal:
        kbstore.open(trained).model("hotel", database=url).ask("list all rooms")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "parameters"),
    [
        ("orders due before tomorrow", {"date": date(2027, 3, 18)}),
        ("orders due before May 3", {"date": date(2027, 5, 3)}),
        ("orders due before next month", {"date": date(2027, 4, 1)}),
        ("orders due between 1 and 15 March 2027", {"first": date(2027, 3, 1), "last": date(2027, 3, 15)}),
        ("Aufträge, die nächste Woche fällig sind", {"first": date(2027, 3, 22), "last": date(2027, 3, 28)}),
        ("来月が納期の注文", {"first": date(2027, 4, 1), "last": date(2027, 4, 30)}),
        ("materials cheaper than fifty", {"number": 50}),
    ],
)
def test_relative_dates_and_number_words_run_and_are_shown(planning, text, parameters):
    asked = planning.ask(text, now=hotel.TODAY)
    assert (asked.status, asked.parameters) == ("ran", parameters)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("arrivals from 20 April 2027 to 2 April 2027", "runs backwards"),
        ("revenue between 15 and 1 March", "runs backwards"),
        ("top -1 guests", "cannot be -1"),
        ("move booking 5007 to 3 January", "with its year"),
        ("move booking 5007 to next month", "date is missing"),
        ("hello", "No command fits"),
    ],
)
def test_values_that_make_no_sense_are_refused(desk, text, problem):
    asked = desk.ask(text, now=hotel.TODAY)
    assert asked.status == "unclear"
    assert problem in asked.message


def test_the_clock_and_the_time_zone_can_be_set(desk, store):
    late = datetime(2027, 3, 17, 23, 30, tzinfo=UTC)
    days = [desk.ask("arrivals today", now=late, time_zone=zone).parameters["first"] for zone in ("UTC", "Asia/Tokyo")]
    assert days == [date(2027, 3, 17), date(2027, 3, 18)]
    interface = "settings: {time_zone: Asia/Tokyo}\ncommands: {a: SELECT :date}"
    model = train_small(store, interface, {"go 2027-01-01": "a"}, Factory().url)
    assert model.ask("go today", now="2027-03-17T23:30Z").parameters == {"date": date(2027, 3, 18)}
    for options in ({"time_zone": "Mars/Base"}, {"now": "soon"}, {"max_rows": -1}, {"timeout": -1}):
        with pytest.raises(UsageError):
            model.ask("go today", **options)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("who supplies coper wire", ["Copper Wire"]),
        ("who supplies copper", ["Copper Wire"]),
        ("what does steel cost", ["Steel Bolt", "Steel Tube"]),
        ("what does Mueller und Soehne supply", ["Müller & Söhne"]),
        ("what does Aoba Kinzoku supply", ["青葉金属"]),
        ("ベロシティの注文", ["Velo City"]),
        ("who supplies unobtainium", []),
        ("who supplies copper wire cheaply", []),
        ("show order 7009", []),
    ],
)
def test_a_near_name_gives_candidates_and_runs_only_when_one_is_chosen(planning, text, names):
    asked = planning.ask(text)
    assert (asked.status, sorted(each.name for each in asked.candidates)) == ("unclear", names)
    for each in asked.candidates:
        assert each.name in asked.message
        for choice in (each.value, each.name.lower()):
            chosen = planning.ask(text, choose={each.slot: choice})
            assert (chosen.status, chosen.parameters) == ("ran", {each.slot: each.value})


def test_a_choice_must_be_one_of_the_candidates(desk):
    text = "phone number of Maria Santos"
    assert [(each.name, each.value) for each in desk.ask(text).candidates] == [("Maria Santos", 5), ("Maria Santos", 6)]
    assert desk.ask(text, choose={"guest": 6}).rows == [("Maria Santos", "555-0106")]
    for choose in ({"guest": 1}, {"guest": "Maria Santos"}, {"guest": 6, "room": "Lake Cabin"}):
        assert desk.ask(text, choose=choose).status == "unclear"


def test_each_name_of_a_list_is_confirmed(desk):
    text = "prices of the Lake Cabbin, the Tower Suite and the Atic Studio"
    assert desk.ask(text, choose={"rooms": "Lake Cabin"}).status == "unclear"
    assert len(desk.ask(text, choose={"rooms": ["Lake Cabin", "Attic Studio"]}).rows) == 3


@pytest.mark.parametrize(
    ("text", "status"),
    [("open bookings", "open"), ("Zeige die offenen Buchungen", "open"), ("Zeige stornierte Buchungen", "cancelled")],
)
def test_a_common_word_is_a_name_where_the_command_needs_one(desk, text, status):
    assert desk.ask(text).parameters == {"status": status}


def test_the_command_line_takes_a_choice_a_clock_and_a_limit(kb, own_copy):
    unclear = kb("ask", "hotel", "price of the suite", "--json", status=1)
    assert {each["name"] for each in json.loads(unclear.stdout)["candidates"]} == {"Garden Suite", "Tower Suite"}
    assert "--choose rooms=NAME" in unclear.stderr
    assert "310" in kb("ask", "hotel", "price of the suite", "--choose", "rooms=Tower Suite").stdout
    assert ':period_end = "2027-02-28"' in kb("ask", "hotel", "revenue last month", "--now", hotel.TODAY).stdout
    assert "more than these 2 rows" in kb("ask", "hotel", "list all rooms", "--max-rows", 2).stderr


def test_a_terminal_asks_which_candidate_is_meant(own_copy):
    ours, theirs = pty.openpty()
    os.write(ours, b"2\n")
    command = [KB, "ask", "hotel", "phone number of Maria Santos"]
    done = subprocess.run(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, text=True, timeout=120)
    assert (done.returncode, "555-0106" in done.stdout) == (0, True)
    assert "2. 'Maria Santos' (6)" in os.read(ours, 4096).decode()


def test_evaluate_scores_commands_with_their_values_and_runs_none(kb, own_copy):
    Path("test.csv").write_text(
        "text,class,slots\n"
        "revenue yesterday,revenue,period_start=2027-03-16; room=\n"
        "bookings of Ana Beker,bookings_of_guest,guest=1\n"
        "rooms over 100,other,\n"
        "rooms with a view,list_rooms,\n"
        "rooms under 100,rooms_cheaper_than,number=10\n"
        "cancel booking 5007,other,\n"
    )
    before, command = (
        Path("hotel.db").read_bytes(),
        ("evaluate", "hotel", "test.csv", "--commands", "--now", hotel.TODAY),
    )
    result = json.loads(kb(*command, "--json").stdout)
    assert (set(result["counts"].values()), result["accuracy"]) == ({1}, 0.5)
    assert [(each["row"], each["verdict"]) for each in result["failures"]] == [
        (6, "wrong write"),
        (5, "wrong query"),
        (4, "unclear"),
    ]
    assert "rooms under 100" in kb(*command, "--min-accuracy", 0.9, status=1).stdout
    assert Path("hotel.db").read_bytes() == before
    Path("test.csv").write_text("text,class,slots\nrooms under 5,rooms_cheaper_than,numbr=5\n")
    assert "Did you mean 'number'" in kb(*command, status=1).stderr
    Path("test.csv").write_text("text,class\nrooms over 5,none\nrooms,list_room\n")
    assert "Did you mean 'list_rooms'" in kb(*command, status=1).stderr
