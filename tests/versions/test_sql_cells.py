"""Whatever a column holds, the SQL export reads it as kb does or gives NULL, and the query never fails.

Each test compares the SQL with kb's answer to the value that the database's own driver returns.
"""

import random
import re
import unicodedata
from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest
from sql_databases import exported

import kbstore
from kbstore.learners.tables.values import loosely
from kbstore.versions.sql.nominal import SIMPLE_CHARACTERS

WORDS = [
    "Istanbul",
    "izmir",
    "München",
    "Straße",
    "Москва",
    "ΟΔΟΣ",
    "New York",
    "it's",
    "東京",
    "a",
    "A",
    "007",
    "नमस्ते",
]
CODES = ["4", "0", "2.5", "-7", "0.123456789", "1e+20", "12345678901234567890", "inf", "true"]
NOISE = [*"0123456789.,+-eE:TZ aI?'", "\u200b", "\t", "\n", "\x0b", "\u00a0", "\u0308", "İ", "ß", "４", "–", "’"]


def mutated(cells, seed, count=250):
    """Return texts that are each a few edits away from one of `cells`."""
    chance, found = random.Random(seed), []
    for _ in range(count):
        text = chance.choice([str, str, str.upper, str.lower, str.swapcase])(chance.choice(cells))
        for _ in range(chance.randrange(3)):
            at = chance.choice([0, len(text), chance.randrange(len(text) + 1)])
            text = text[:at] + chance.choice([chance.choice(NOISE), ""]) + text[at + chance.randrange(2) :]
        found.append(text)
    return found


def train(store, cells, label_of, learner="c45", **options):
    """Train on the column `x`. The constant column gives every row an input, so a missing cell has an answer."""
    rows = [{"x": cell, "other": "o", "y": label_of(cell)} for cell in cells * 3]
    store.train("m", rows, learner=learner, label="y", use=["other"], force=True, **options)


def check(store, database, column_type, readable, odd=(), as_kb_reads=None):
    """Hold the SQL to kb's label for the `readable` cells, and to that or NULL for the `odd` ones."""
    cells = [*readable, *odd]
    database.load([{"x": cell, "other": "o"} for cell in cells], {"x": column_type, "other": "TEXT"})
    model, expected = store.model("m"), []
    for value in as_kb_reads or database.values("x"):
        try:
            expected.append(model.classify({"x": value, "other": "o"}).label)
        except kbstore.InputError:
            expected.append(None)
    assert None not in expected[: len(readable)]
    for dialect in database.dialects:
        found = database.values(exported(store, "m", dialect=dialect))
        compared = enumerate(zip(cells, expected, found, strict=True))
        wrong = [(cell, kb, sql) for at, (cell, kb, sql) in compared if sql != kb and (sql or at < len(readable))]
        assert not wrong, (dialect, column_type)


@contextmanager
def setting(database, name, value):
    database.cursor.execute(f"SET {name} = '{value}'")
    try:
        yield
    finally:
        database.cursor.execute(f"RESET {name}")


def test_numbers(store, sql_engines):
    known = [-1e6, -3.5, -1, 0, 0.001, 0.3, 1, 1.234, 3.5, 10, 20, 1037.5, 1234567, 1e30]
    train(store, [*known, None], str, numeric=["x"])
    plain = [
        "0.3",
        " .31 ",
        "1e-2",
        "+4",
        "5.",
        "007",
        "-0",
        "1E+30",
        "1e-300",
        "-inf",
        "Infinity",
        "N/A",
        "-",
        "",
        None,
    ]
    odd = ["1.234.567", "3.5-", "10-20", "e", "1e999", "1e-999", "1e99999", ".", "+", "1e", "0x10", "1_0", "$0.35"]
    odd += ["1,5", "9" * 400, "0." + "0" * 20_000 + "1", "true", *mutated([*map(str, known), "1e5", "nan"], seed=1)]
    sqlite, postgresql, duckdb = sql_engines
    for database in sql_engines:
        check(store, database, "TEXT", plain, odd)
        for column_type in ("REAL", "DOUBLE PRECISION"):
            check(
                store, database, column_type, [-3.5, 0.25, 10, 1037.5, float("inf"), float("-inf"), float("nan"), None]
            )
        check(store, database, "NUMERIC(10,3)", [-3.5, 0.3, 1.234, 4, None])
        check(store, database, "BIGINT", [-(2**63), 0, 10, 2**63 - 1])
        check(store, database, "DATE", [None], ["2020-01-01"])
    check(store, sqlite, "", [1, 0.1 + 0.2, "20", *plain], [b"10", "1\x000", *odd])
    check(store, postgresql, "MONEY", ["1037.5", "-3.5", "0.3", "1234567", None])
    check(store, postgresql, "NUMERIC", ["NaN", "Infinity", "0.30000000000000000000001"], ["1e400", "1e-400"])
    for database in (postgresql, duckdb):
        check(store, database, "BOOLEAN", [None], [True])
        check(store, database, "INTEGER[]", [None], [[1]])


@pytest.mark.slow
def test_nominal_values(store, sql_engines):
    train(store, [*WORDS, *CODES, None], lambda cell: f"is {cell!r}", learner="igtree", nominal=["x"])
    store.policy("m", rules=[{"when": {"x": {"in": ["Ökonom", "8"]}}, "then": "ruled"}])
    plain = [*WORDS, *CODES, "ISTANBUL", "IZMIR", "ıstanbul", "mÜnChEn", "Mu\u0308nchen", "STRASSE", "мОСКВа", "οδος"]
    plain += [
        "it’s",
        " new york\t",
        "4.000",
        "+4",
        "40e-1",
        "04",
        "7",
        "-0",
        "8.0",
        "öKONOM",
        "Zürich",
        "大阪",
        "?",
        None,
    ]
    odd = ["Mün\u200bchen", "New  York", "New\nYork", "４", "Ａ", "İzmir", "–7", "1e-99999", "4,0"]
    odd += mutated(WORDS + CODES, seed=2, count=500)
    sqlite, postgresql, duckdb = sql_engines
    postgresql.cursor.execute(
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false);"
        "CREATE TYPE city AS ENUM ('Istanbul', 'izmir'); CREATE DOMAIN span AS INTERVAL; CREATE DOMAIN code AS REAL"
    )
    text_types = {
        sqlite: ["TEXT", "TEXT COLLATE NOCASE", ""],
        postgresql: ["TEXT", 'TEXT COLLATE "tr-x-icu"', "VARCHAR COLLATE blind", "CHAR(30)"],
        duckdb: ["TEXT", "TEXT COLLATE NOCASE.NOACCENT", "TEXT COLLATE tr"],
    }
    for database in sql_engines:
        for column_type in text_types[database]:
            check(store, database, column_type, plain, odd)
        check(store, database, "NUMERIC(10,3)", [4, 0, 2.5, -7, 8, 9, None])
        check(
            store, database, "DOUBLE PRECISION", [4, -0.0, 0.123456789, 1e20, 2.5 + 4e-16, float("inf"), float("nan")]
        )
        check(store, database, "BOOLEAN", [True, False])
    check(store, postgresql, "city", ["Istanbul", "izmir"])
    check(store, postgresql, "code", [4, float("nan")])
    check(store, duckdb, "ENUM ('Istanbul', 'izmir')", ["Istanbul", "izmir"])
    with setting(duckdb, "default_collation", "nocase"):
        check(store, duckdb, "TEXT", plain, odd)


def test_a_type_that_python_spells_differently_gives_null(store, sql_engines):
    spelled = [timedelta(days=1), timedelta(days=2, hours=3), datetime(2020, 3, 1, 8, 0, 0, 500_000), "2020-03-01"]
    train(store, spelled, str, learner="igtree", nominal=["x"])
    for database in sql_engines[1:]:
        check(store, database, "INTERVAL", [None], ["1 day", "2 days 03:00:00"])
        check(store, database, "TIMESTAMP", [None, "2020-03-01"], ["2020-03-01 08:00:00.5"])
        check(store, database, "DATE", ["2020-03-01", "2021-01-01"])


def test_nominal_timestamps_and_times(store, sql_engines):
    moments, clocks = ["2020-03-01", "2020-03-01 12:00:00"], ["00:00:00", "08:30:00"]
    zoned = ["2020-03-01 00:00:00+09:00", "2020-03-01 12:00:00+09:00"]  # In the sessions' zone.
    zoned_clocks = ["08:30:00+02:00", "08:30:00+05:30"]
    train(store, [*moments, *clocks, *zoned, *zoned_clocks], str, learner="igtree", nominal=["x"])
    for database in sql_engines[1:]:
        check(store, database, "TIMESTAMP", [*moments, "2021-01-01 01:00:00", None], ["infinity"])
        check(store, database, "TIME", [*clocks, None], ["08:30:00.5"])
        check(store, database, "TIME WITH TIME ZONE", zoned_clocks)
        check(store, database, "TIMESTAMP WITH TIME ZONE", zoned, as_kb_reads=zoned)


@pytest.mark.parametrize("spellings", [("false", "true"), ("0", "1"), ("N", "Y")])
@pytest.mark.parametrize("kind", ["nominal", "numeric"])
def test_booleans(store, sql_engines, spellings, kind):
    numeric = {"numeric": ["x"]} if kind == "numeric" and spellings[0] == "0" else {}
    train(store, [*spellings, None], lambda cell: f"is {cell!r}", learner="igtree", **numeric)
    plain = ["1.00", "0.0", "+1", "wahr", "FALSCH", "t", "No", "はい", "2", "NA", "", None]
    for database in sql_engines:
        check(store, database, "TEXT", plain, ["×", "○", "maybe", *mutated(plain[:-1], seed=3, count=100)])
        check(store, database, "BOOLEAN", [True, False, None])
        check(store, database, "NUMERIC(3,2)", [1, 0])


def test_simple_characters_are_folded_one_by_one():
    simple = re.findall(f"[{SIMPLE_CHARACTERS}]", "".join(map(chr, range(0x21, 0x20000))))
    assert not any(map(unicodedata.combining, simple))
    assert all(loosely(f"x{character}x") == f"x{loosely(character)}x" for character in simple)
    assert all(loosely(character) == character for character in simple if character > "\u2100")


def label_of_moment(moment):
    return "none" if moment is None else f"{moment.month < 4} {moment.hour // 8} {moment.weekday() > 4}"


@pytest.mark.slow
def test_dates(store, sql_engines):
    chance = random.Random(4)
    moments = [datetime(2019, 1, 1) + timedelta(seconds=chance.randrange(10**8)) for _ in range(300)]
    train(store, [*moments, None, None], label_of_moment)
    zoned = [f"{moment}{chance.choice(['+00:00', '-08:00', '+05:30', '+13:00'])}" for moment in moments[:40]]
    days = ["2020-03-01", "2021-12-25", "0001-01-01", "1900-02-28", None]
    plain = [*zoned, *days, "20210325", "2024-02-29T23:30-0100", "2020-03-01 23:59:59.999999Z", "2023-02-29", "n/a", ""]
    odd = ["2020-03-01 25:00", "2020-03-01 24:00:00", "2020-03-01 10:61", "2020-03-01 10:00+", "----------", "infinity"]
    odd += [
        "12.03.2021",
        "44000",
        "0001-01-01 00:30+01:00",
        *mutated([*zoned, *days[:2], "20210325"], seed=5, count=600),
    ]
    sqlite, postgresql, duckdb = sql_engines
    for database in sql_engines:
        check(store, database, "TEXT", plain, odd)
        check(store, database, "INTEGER", [20210325, 20201231, 20211399, None], [0, -1, 44000])
    check(store, sqlite, "DATE", [*days, 20210325], [2459000.5])
    for database in (postgresql, duckdb):
        check(store, database, "DATE", [*days, "infinity", "-infinity"])
        check(store, database, "TIMESTAMP", [*map(str, moments[:40]), "infinity", "-infinity"])
    for column_type, cells in {"DATE": days, "TIMESTAMP": zoned, "TIMESTAMP WITH TIME ZONE": zoned}.items():
        check(store, postgresql, column_type, cells)
        as_kb_reads = postgresql.values("x")
        check(store, duckdb, column_type, cells, as_kb_reads=as_kb_reads)
        for style in ("SQL, DMY", "Postgres, MDY", "German"):
            with setting(postgresql, "DateStyle", style):
                check(store, postgresql, column_type, cells, as_kb_reads=as_kb_reads)


def test_dates_as_numbers(store, sql_engines):
    start = 1_600_000_000
    train(store, list(range(start, start + 6)), str, date=["x"])  # Each second is a class, so rounding shows.
    seconds, milliseconds = [start + n for n in range(6)], [start * 1000 + 250 * n for n in range(24)]
    fractions = [*(each / 1000 for each in milliseconds), *(25569 + each / 86400 for each in seconds)]
    whole = [*seconds, *milliseconds, 20000, 44087, 69999, 20200913122642, None]
    odd = [19999, 70000, -44087, 3 * 10**9, 10**11, 3 * 10**12]
    for database in sql_engines:
        check(store, database, "BIGINT", whole, odd)
        check(store, database, "DOUBLE PRECISION", [*whole, *fractions], [*odd, start * 1000 + 0.5])
        texts = list(map(str, [*whole[:-1], *fractions]))
        check(store, database, "TEXT", texts, ["4.4e4", "44087.5e0", "44087.", "+44087", *mutated(texts, seed=7)])


def test_times(store, sql_engines):
    train(store, [f"{hour:02}:{minute:02}" for hour in range(24) for minute in (0, 30)], lambda cell: f"h{cell[:2]}")
    clocks = ["00:00", "8:30", "17:00:01", "23:59:59.5", None]
    zoned = ["01:00:00+05:30", "22:15:00-08:00"]
    for database in sql_engines:
        odd = ["24:00", "25:00", "8:30 PM", "8", *mutated([*clocks[:-1], *zoned], seed=6)]
        check(store, database, "TEXT", [*clocks, *zoned], odd)
    for database in sql_engines[1:]:
        check(store, database, "TIME", clocks)
        check(store, database, "TIME WITH TIME ZONE", zoned)
        check(store, database, "INTERVAL", clocks, ["1 day", "-01:00:00"])
