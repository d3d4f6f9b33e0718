"""Real columns, from every kind of input."""

import csv
import io
import json
import random
import uuid
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest
from doors import columns, labels, write
from pyarrow import parquet

from kbstore import InputError
from kbstore.learners.columns.inference import infer
from kbstore.learners.columns.labels import respell_labels
from kbstore.learners.columns.names import as_written
from kbstore.learners.columns.roles import Roles
from kbstore.learners.columns.schema import Schema
from kbstore.learners.tables.column import Cells, NumberCells
from kbstore.learners.tables.reading_settings import ReadingSettings
from kbstore.learners.training.options import roles_from
from kbstore.readers import bulk_csv, delimited, read, sources, stream

pd = pytest.importorskip("pandas")


def aligned(data, **roles):
    inferred = infer(read(data, roles_from(**roles)), roles_from(**roles))
    return inferred.schema.kinds, columns(inferred.schema.align(inferred.table))


@pytest.mark.parametrize(
    "written",
    [
        ["1.200,00 EUR", "-35,50 EUR"],
        ["1.200,- €", "-35,50 Euro"],
        ["CHF 1'200", "CHF -35.50"],
        ["1,200円", "▲35.5円"],
        ["￥１，２００", "－￥３５．５"],
        ["US$1,200", "$(35.50)"],
    ],
)
def test_money_is_a_number_in_any_currency(written):
    rows = [{"sum": cell, "class": "a"} for cell in [*written, "\\N", "k.A."]]
    assert aligned(rows) == ({"sum": "numeric"}, {"sum": ["1200", "-35.5", "", ""]})


def test_euros_with_a_lone_point_follow_the_training_or_are_refused():
    with pytest.raises(InputError, match=r"could be 1200 or 1\.2"):
        aligned([{"sum": "1.200 €", "class": "a"}, {"sum": "950 €", "class": "b"}])
    schema = infer(read([{"sum": "2.500,50 €", "class": "a"}], Roles()), Roles()).schema
    case = {"sum": "1.200 €"}
    assert columns(schema.align(read([case], schema)))["sum"] == [schema.record(case)["sum"]] == ["1200"]


def test_a_record_follows_the_trained_decimal_mark_whatever_its_other_columns_show():
    schema = Schema.of_kinds({"sum": "numeric", "share": "numeric"}, "class").with_settings(["sum"], decimal_mark=",")
    case = {"sum": "1,200", "share": "12.5%"}
    assert columns(schema.align(read([case], schema)))["sum"] == [schema.record(case)["sum"]] == ["1.2"]


@pytest.mark.parametrize("written", [["1", "0"], ["t", "f"], ["WAHR", "FALSCH"], ["1.0", "0.0"]])
def test_boolean_labels_match_as_any_program_writes_them(written):
    assert respell_labels(Cells.of(written), ["False", "True"]).tolist() == ["True", "False"]
    assert respell_labels(Cells.of([*written, "2"]), ["False", "True"]).tolist() == [*written, "2"]


def test_a_kept_number_stays_as_it_was_written():
    schema = Schema.of_kinds({"sum": "numeric"}, "class")
    table = read([{"Sum": "$1,200.50"}, {"Sum": "3.10"}], schema, keep=["sum"])
    assert as_written(table, ["Sum"]).tolist() == ["$1,200.50", "3.10"]
    assert columns(schema.align(table)) == {"sum": ["1200.5", "3.1"]}


def test_no_format_changes_what_is_trained_on():
    frame = pd.DataFrame(
        {
            "price": ["$1,037.50", "$12.00", None],
            "sold": ["1,250", "900", "950"],
            "preis": ["1.234,50", "2.000", "3,5"],
            "ratio": [0.1, np.inf, np.nan],
            "vip": [True, False, True],
            "day": pd.to_datetime(["2024-03-01", None, "2024-03-05"]),
            "class": ["a", "b", "a"],
        }
    )
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    frame.to_excel("t.xlsx", index=False)
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    write("t.jsonl", "\n".join(json.dumps(record, default=str) for record in records))
    expected = {
        "price": ["1037.5", "12", ""],
        "sold": ["1250", "900", "950"],
        "preis": ["1234.5", "2000", "3.5"],
        "ratio": ["0.1", "inf", ""],
        "vip": ["true", "false", "true"],
        "day": ["2024-03-01", "", "2024-03-05"],
    }
    kinds = {**dict.fromkeys(expected, "numeric"), "vip": "nominal", "day": "date"}
    for data in "t.csv", "t.parquet", "t.xlsx", "t.jsonl", frame, records, pa.Table.from_pandas(frame):
        assert aligned(data) == (kinds, expected)


def test_a_record_is_read_by_the_decimal_mark_of_training():
    for content, meant in ('n,y / "1,250",a / 900,b', "2500"), ("n;y / 1,250;a / 0,5;b", "2.5"):
        schema = infer(read(write("t.csv", content)), Roles()).schema
        batch = schema.align(read([{"n": "2,500"}], schema))
        assert schema.record({"n": "2,500"}) == batch.record(0) == {"n": meant}


def test_a_comma_that_nothing_explains_is_refused_where_marks_are_inferred():
    write("t.csv", "n;y / 1,250;a / 900;b / 950;b")
    with pytest.raises(InputError, match="whether the comma marks thousands or decimals"):
        read("t.csv")
    settings = ReadingSettings(infers_decimal_marks=False)._asdict()
    assert read("t.csv", Schema.of_kinds({"n": "numeric"}, "y", reading_settings=settings)).record(0)["n"] == "1.250"


@pytest.mark.parametrize("classes", [[True, False], [1.0, 2.0], ["caf\u00e9", "tea"]])
def test_labels_match_across_formats(door, classes):
    frame = pd.DataFrame({"x": ["p", "q"], "y": classes})
    frame.to_csv("t.csv", index=False)
    frame.replace("caf\u00e9", "cafe\u0301").to_parquet("t.parquet")
    door.train("t.csv")
    assert door.evaluate("t.parquet")["accuracy"] == 1
    assert read(["t.csv", "t.parquet"]).columns["y"].tolist() == 2 * list(map(str, classes))


def test_a_pandas_index_is_a_column_only_if_it_is_named():
    frame = pd.DataFrame({"x": ["p", "q"], "y": ["a", "b"]}, index=pd.Index(["k1", "k2"], name="ref"))
    frame.to_parquet("t.parquet")
    for data in frame, "t.parquet":
        assert list(read(data).columns) == ["x", "y"]
        schema = infer(read(data, roles_from(key="ref")), roles_from(key="ref")).schema
        assert (schema.key, schema.label) == ("ref", "y")


def test_parquet_uuid_and_json_columns():
    key = uuid.UUID(int=7)
    arrays = {"u": pa.array([key.bytes, None], pa.uuid()), "j": pa.array(['{"a": 1}', None], pa.json_())}
    parquet.write_table(pa.table({**arrays, "y": ["a", "b"]}), "t.parquet")
    assert columns(read("t.parquet")) == {"u": [str(key), ""], "j": ['{"a": 1}', ""], "y": ["a", "b"]}


def test_any_table_from_the_csv_module_reads_back():
    rng = random.Random(0)
    lines = ["x = load();", "a | b | c", "if a:\tb", 'say "hi", twice', "1;2;3;4", "", "plain"]
    for _ in range(300):
        names = [f"name{at}" for at in range(rng.randrange(2, 5))]
        cells = ["start " + "\n".join(rng.choices(lines, k=rng.choice([1, 2, 9, 80]))) + " end" for _ in range(12)]
        rows = [rng.choices(cells, k=len(names)) for _ in range(rng.randrange(1, 5))]
        csv.writer(text := io.StringIO(), delimiter=rng.choice(",;|")).writerows([names, *rows])
        table = read(write("t.csv", text.getvalue().encode()), header=True)
        assert columns(table) == dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def test_unnamed_columns_are_left_out_and_named(door):
    trained = door.train(write("t.csv", ",v1,v2,, / 0,p,a,, / 1,q,b,spilled,over / 2,q,b"))
    assert (list(trained.columns), trained.label, list(trained.ignored)) == (["v1"], "v2", ["c1", "c4", "c5"])
    assert labels(door.classify("t.csv")) == ["a", "b", "b"]
    assert list(aligned(pd.read_csv("t.csv"))[0]) == ["v1"]


def test_classes_may_come_before_their_texts(door):
    rows = "v1,v2 / ham,see you at six / ham,running late / spam,claim your prize / spam,free tones for you"
    assert door.train(write("t.csv", rows)).label == "v1"


def test_half_a_sheet_of_labels_trains(door):
    assert door.train(write("t.csv", "x,y / p,a / q, / r,b / s,?")).instances == 2
    header = "@relation r / @attribute x {p,'?'} / @attribute y {a,b,'?'} / @data"
    assert door.train(write("t.arff", f"{header} / p,a / '?',b / p,? / ?,'?'")).instances == 3
    assert columns(read("t.arff")) == {"x": ["p", "'?'", "p", "?"], "y": ["a", "b", "", "?"]}


@pytest.mark.parametrize("learner", ["ib1", "c45", "bin-pro", "svm-pro", "scorecard"])
def test_dates_counts_and_infinities_are_ordered(door, learner):
    rng = random.Random(0)
    days = [date(2020, 1, 1) + timedelta(rng.randrange(1000)) for _ in range(300)]
    rows = [f"{day:%d.%m.%Y},{'new' if day.year > 2020 else 'old'}" for day in days]
    door.train(write("t.csv", " / ".join(["bought,y", *rows])), learner=learner)
    assert labels([door.ask(bought="2020-02-02"), door.ask(bought="1 May 2022")]) == ["old", "new"]
    rows = [f"{n % 7},{'risky' if n % 7 > 3 else 'fine'}" for n in range(140)]
    door.train(write("t.csv", " / ".join(["late,y", *rows, "-inf,fine"])), learner=learner)
    assert labels(door.ask(late=late) for late in (20, "inf", "-Infinity")) == ["risky", "risky", "fine"]


def test_c5_files_are_read_as_c5_defines_them():
    names = "good, bad. / class: first, second. / size:\t[ordered] small, large. / noise: continuous."
    write("t.names", f"{names} / case weight: continuous. / attributes excluded: noise.")
    write("t.data", "first,small,1,2,good / second,N/A,N/A,1,bad")
    assert aligned("t.data")[1] == {"class": ["first", "second"], "size": ["small", "N/A"]}
    write("t.names", "class. / class: first, second. / a: continuous. / b: continuous. / attributes included: b.")
    write("t.data", "first,1.5,2.5 / second,2,N/A")
    assert aligned("t.data")[1] == {"b": ["2.5", ""]}


def test_a_rasa_intent_with_no_examples_is_skipped(caplog):
    write("t.yml", "nlu: / - intent: later / - intent: empty /   examples: / - intent: hi /   examples: | /     - hey")
    assert columns(read("t.yml")) == {"text": ["hey"], "class": ["hi"]}
    assert "'later' has no examples" in caplog.text


def test_a_piped_header_is_announced(caplog):
    assert read(io.BytesIO(b"text\nhello\n"), Schema.of_kinds({"text": "text"}, "class")).rows == 1
    assert "read as a header" in caplog.text


def test_kept_columns_stay_as_they_were_written():
    schema = Schema.of_kinds({"x": "numeric"}, "y", key="ref")
    write("t.jsonl", '{"x": 12.50, "ref": "007", "big": 1234567890123456789, "tags": ["a"]}')
    assert read("t.jsonl", schema, keep=["big"]).record(0) == {
        "x": "12.50",
        "ref": "007",
        "big": "1234567890123456789",
        "tags": "",
    }
    assert next(stream("t.jsonl", schema, keep=None)).record(0)["tags"] == '["a"]'


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", ".")])
@pytest.mark.parametrize("odd", ["", "NA", "inf", "007", "9" * 17, " 5", "1e3", '"7"', "-", "5x"])
def test_numbers_in_bulk_are_those_of_the_slow_reader(separator, mark, odd, monkeypatch):
    rng = random.Random(0)
    rows = [[repr(rng.gauss(0, 9)).replace(".", mark), str(rng.randrange(10**6)), f"{n}.10"] for n in range(900)]
    rows[700][1] = odd
    write("t.csv", "\n".join(map(separator.join, [["fraction", "whole", "class"], *rows])))
    monkeypatch.setattr(sources, "CHUNK_SIZE", 9000)
    monkeypatch.setattr(delimited, "SMALL_BLOCK", 1 << 30)
    slowly = aligned("t.csv", use=["whole"])
    monkeypatch.setattr(delimited, "SMALL_BLOCK", 5000)
    monkeypatch.setattr(delimited, "SMALL_FILE", 0)
    table = read("t.csv")
    assert isinstance(table.columns["fraction"], NumberCells)
    assert table.record(1)["class"] == "1.10"
    assert aligned("t.csv", use=["whole"]) == slowly


def test_numbers_in_bulk_are_rounded_as_python_rounds_them():
    rng = random.Random(0)
    cells = ["4503599627370497.5", "4503599627370498.5", "-0.0", "5.", "0." + "0" * 30 + "1", "1." + "1" * 30]
    for _ in range(30_000):
        cells.append(repr(rng.gauss(0, 1) * 10.0 ** rng.randrange(-8, 15)))
        cells.append(f"{rng.randrange(10 ** rng.randrange(1, 9))}.{rng.randrange(10**10):010}")
    text = "".join(f'"a,""b",{cell},c"d\n' for cell in cells)
    quoted, numbers, bare = bulk_csv.parse_csv(text, ",", 3, {1: "."})
    assert numbers.per_row.tolist() == list(map(float, cells))
    assert (quoted.values, bare.values) == (['a,"b'], ['c"d'])
