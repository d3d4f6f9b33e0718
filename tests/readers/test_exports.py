"""Files as issue trackers, surveys, labelling tools and reports export them."""

import json
import random
import re
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from babel.dates import format_date
from pyarrow import feather

from kbstore import InputError, UsageError
from kbstore.learners.columns.inference import infer
from kbstore.learners.columns.roles import Roles
from kbstore.learners.tables.label_sets import labels_of
from kbstore.learners.tables.month_names import LANGUAGES
from kbstore.learners.tables.reading_settings import ReadingSettings
from kbstore.learners.tables.table import Table
from kbstore.learners.tables.typed import read_date
from kbstore.readers import read

ANSWERS = [f"{3200 + n},{20 + n * 7 % 40},{'Yes' if n % 3 else 'No'}" for n in range(30)]


@pytest.fixture
def saved(tmp_path):
    def save(*lines):
        path = tmp_path / "export.csv"
        path.write_text("\n".join(lines) + "\n")
        return path

    return save


def cells(table):
    return {name: column.tolist() for name, column in table.columns.items()}


def schema_of(values):
    return infer(Table.of([{"a": value, "class": "xy"[n % 2]} for n, value in enumerate(values)]), Roles()).schema


@pytest.mark.parametrize(
    ("top", "named"),
    [
        (["id,age,back", ",Open-Ended Response,Response"], "Open-Ended Response"),
        (["id,age,back", "Response ID,How old are you?,Would you return?", "{ImportId:_id},{ImportId:Q1},{Q2}"], "Q1"),
        (["Person,,Outcome", "id,age,back"], "Person, Outcome"),
        (["Person,Person,Outcome", "id,age,back"], "group names"),
    ],
)
def test_extra_header_rows_are_skipped_and_named(saved, caplog, top, named):
    plain = read(saved("id,age,back", *ANSWERS))
    schema = infer(plain, Roles()).schema
    assert cells(read(saved(*top, *ANSWERS))) == cells(read(saved(*top, *ANSWERS), schema)) == cells(plain)
    assert named in caplog.text


@pytest.mark.parametrize("first", ["3100,unknown,Maybe", ",unknown,Yes", "NA,n/a,Maybe", ",,Yes"])
def test_an_odd_first_row_of_data_is_kept(saved, first):
    assert read(saved("id,age,back", first, *ANSWERS)).rows == 31


def test_a_first_case_with_new_values_gets_its_answer(store, saved):
    rows = [f"{'ab'[n % 2]},{'cd'[n % 3 > 0]}" for n in range(30)]
    store.train("m", saved("p,q,class", *(f"{row},{row[0]}" for row in rows)), learner="ib1")
    assert len(store.model("m").classify_many(saved("p,q", "new,new", *rows))) == 31


def test_repeated_headings_are_not_guessed_to_be_the_label(saved):
    with pytest.raises(InputError, match="Name the label column"):
        read(saved("Type,Comment,Comment", "bug,again,", "task,,"))


def test_tick_boxes_under_one_question_are_named_by_their_second_heading(saved):
    rows = [f"{n},{'Mail' * (n % 2)},{'Chat' * (n % 3 > 0)},{'Yes' if n % 4 else 'No'}" for n in range(30)]
    table = read(saved("id,Used?,,back", ",Mail,Chat,Response", *rows))
    assert (list(table.columns), table.rows, table.unused) == (["id", "Used?", "Used? Chat", "back"], 30, {})


SURVEY = [f"my story {n},{'Web' * (n % 2)},{'iOS' * (n % 3 > 0)},{'bug' if n % 4 else 'billing'}" for n in range(30)]


def test_tick_boxes_show_a_second_header_row_in_a_survey_with_no_numbers(saved, caplog):
    path = saved("What?,Used?,,Area?", "Open-Ended Response,Web,iOS,Response", *SURVEY)
    table = read(path)
    assert (list(table.columns), table.rows) == (["What?", "Used?", "Used? iOS", "Area?"], 30)
    assert "Open-Ended Response" in caplog.text


def test_a_survey_to_answer_has_its_second_header_row_skipped_too(store, saved):
    lines = ["What?,Used?,,Area?", "Open-Ended Response,Web,iOS,Response", *SURVEY]
    store.train("m", saved(*lines), learner="ib1")
    assert len(store.model("m").classify_many(saved(*(line.rpartition(",")[0] for line in lines)))) == 30


@pytest.mark.parametrize(
    "top",
    [
        ["What?,Used?,,Area?", "my story,Web,iOS,bug"],
        ["What?,Used?,,Area?", "my story,Web,,rare"],
        ["What?,Web,iOS,Area?", "my story,Web,iOS,rare"],
        ["What?,Used?,,Area?", "Open-Ended Response,Web,iOS,Response", "my story,Web,iOS,rare"],
    ],
)
def test_a_first_respondent_who_ticks_boxes_is_kept(saved, top):
    assert read(saved(*top, *SURVEY)).rows == 31


def test_repeated_headings_that_list_values_are_one_column_however_many_there_are(saved, caplog):
    table = read(saved("Labels,Labels,class", "web,,a", "web,vip,b", ",,a"))
    assert cells(table)["Labels"] == ["web", "web, vip", ""]
    assert "one column of several values" in caplog.text
    later = read(saved("Labels,Labels,Labels", "web,vip,"), infer(table, Roles()).schema)
    assert cells(later) == {"Labels": ["web, vip"]}


def test_repeated_headings_as_the_label_are_several_labels_a_row(store, saved):
    path = saved("Summary,Labels,Labels", "slow page,web,", "slow for the boss,web,vip", "a question,,")
    store.train("m", path, label="Labels")
    model = store.model("m")
    assert [model.classify(text).label for text in ("slow for the boss", "a question")] == [["vip", "web"], []]
    assert model.evaluate(path).accuracy == 1


def test_other_repeated_headings_are_numbered(saved, caplog):
    path = saved("score,score,class", "1,,a", "2,3,b")
    table = read(path)
    assert cells(table) == {"score": ["1", "2"], "score (2)": ["", "3"], "class": ["a", "b"]}
    assert "numbered" in caplog.text
    assert cells(read(path, infer(table, Roles()).schema)) == cells(table)


def test_a_second_column_with_the_name_of_a_trained_one_is_refused(saved):
    schema = infer(read(saved("sky,wind,class", "sun,weak,a", "rain,strong,b")), Roles()).schema
    with pytest.raises(InputError, match="two columns named 'sky'"):
        read(saved("sky,wind,sky", "sun,weak,rain"), schema)


def test_a_folder_with_a_subfolder_for_each_class(kb):
    texts = {"billing/1.txt": "my invoice\nis wrong", "login/old/2": "I cannot sign in", "login/.DS_Store": "x"}
    for name, text in {**texts, "login/logo.png": "x"}.items():
        Path("mail", name).parent.mkdir(parents=True, exist_ok=True)
        Path("mail", name).write_text(text)
    assert cells(read("mail"))["class"] == ["billing", "login"]
    assert "logo.png" in kb("train", "m", "mail").stderr
    assert kb("classify", "m", "wrong invoice").stdout.splitlines()[1].startswith("billing")
    assert "1.txt" in kb("classify", "m", "--input", "mail/billing", "--keep", "file").stdout
    with pytest.raises(InputError, match="no subfolders"):
        read("mail/billing")


def test_label_studios_bookkeeping_is_left_out(store, saved):
    texts = [("bad", "it broke at once"), ("good", "it works very well")]
    rows = [
        f"{n},{1 + n % 2},2024-05-0{n + 1}T10:00:00Z,{n},{n}.5,{texts[n % 2][0]},{texts[n % 2][1]} {n},2024-06-01"
        for n in range(8)
    ]
    store.train("m", saved("annotation_id,annotator,created_at,id,lead_time,sentiment,text,updated_at", *rows))
    assert store.model("m").classify("it works well").label == "good"


CHOSEN = {"my invoice": ["billing"], "my password": ["login"], "invoice and password": ["billing", "login"]}


def short_task(text, choices):
    topics = {"choices": choices} if len(choices) > 1 else choices[0]
    return {"themen": topics, "text": text, "source": "mail", "annotator": 1, "annotation_id": 7}


def full_task(text, choices):
    annotations = [
        {"result": [{"from_name": "themen", "type": "choices", "value": {"choices": each}}], "was_cancelled": cancelled}
        for each, cancelled in ((["outdated"], False), (choices, False), (["cancelled"], True))
    ]
    return {"id": 1, "annotations": annotations, "data": {"text": text, "source": "mail"}, "meta": {}}


@pytest.mark.parametrize("task", [short_task, full_task])
def test_label_studios_only_annotation_is_the_label_whatever_its_name(tmp_path, task):
    path = tmp_path / "export.json"
    path.write_text(json.dumps([task(text, choices) for text, choices in CHOSEN.items()]))
    table = read(path)
    assert table.label == "themen"
    assert [list(labels_of(cell)) for cell in cells(table)["themen"]] == list(CHOSEN.values())


def test_label_studios_task_with_no_annotation_is_not_trained_on(tmp_path):
    path = tmp_path / "export.json"
    path.write_text(json.dumps([full_task("my invoice", ["billing"]), {"annotations": [], "data": {"text": "new"}}]))
    assert cells(read(path))["text"] == ["my invoice"]


def test_one_of_label_studios_several_annotations_must_be_named():
    with pytest.raises(InputError, match=r"annotations 'themen'.* 'mood'"):
        read([short_task("hello", ["a", "b"]) | {"mood": {"choices": ["glad", "calm"]}}])


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
def test_a_feather_file_in_several_batches(tmp_path, compression):
    kinds = pa.array(["big", None, "big"]).dictionary_encode()
    table = pa.table({"a": [1.5, None, 3], "kind": kinds, "class": [["y", "x"], [], ["x"]]})
    feather.write_feather(table, tmp_path / "rows.feather", compression=compression, chunksize=2)
    assert {name: cells.tolist() for name, cells in read(tmp_path / "rows.feather").columns.items()} == {
        "a": ["1.5", "", "3"],
        "kind": ["big", "", "big"],
        "class": ['["x", "y"]', "[]", '["x"]'],
    }


@pytest.mark.parametrize("decimal", [pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256])
def test_decimals_of_every_width(decimal):
    table = pa.table({"a": pa.array([Decimal("1.25"), None], decimal(5, 2)), "class": ["x", "y"]})
    assert cells(read(table))["a"] == ["1.25", ""]


@pytest.mark.parametrize("language", LANGUAGES)
def test_month_names_in_other_languages(language):
    for day in (datetime(2024, month, 14) for month in range(1, 13)):
        for width in ("long", "full", *(["medium"] if language in ("bg", "ca") else [])):
            written = format_date(day, width, language)
            assert read_date(written) == f"{day:%Y-%m-%d}", written


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        (["33:06:28", "0:00:05", "n/a"], ["119188", "5", ""]),
        (["59:30", "1:02:03", "0"], ["3570", "3723", "0"]),
        (["37:30", "8:15", "-1:00"], ["135000", "29700", "-3600"]),
        ([timedelta(days=1, seconds=1), timedelta(hours=-1), timedelta(seconds=1.5)], ["86401", "-3600", "1.5"]),
        (["0 days 01:00:00", "-1 days +23:00:00", "2 days 00:00:00"], ["3600", "-3600", "172800"]),
        (["1.00:01:04", "-2.00:00:00.5", "00:00:05"], ["86464", "-172800.5", "5"]),
        (["PT1H30M", "P1DT2S", "2h 5m"], ["5400", "86402", "7500"]),
    ],
)
def test_durations_are_seconds(written, seconds):
    schema = schema_of(written)
    aligned = schema.align(Table.of([{"a": value} for value in written]))
    assert aligned.columns["a"].tolist() == [schema.record({"a": value})["a"] for value in written] == seconds
    assert schema.align(aligned).columns["a"].tolist() == seconds


@pytest.mark.parametrize("learner", ["c45", "c45-rules", "scorecard", "svm-pro"])
def test_explanations_write_durations_as_people_do(store, learner):
    rows = [{"open": f"{30 + n // 2}:{n % 2 * 30:02}:00", "class": "late" if n > 40 else "ok"} for n in range(80)]
    store.train("m", rows, learner=learner)
    model = store.model("m")
    explanation = str(model.explain({"open": "60:10:00"}))
    assert "open = 2d 12h 10m" in explanation
    assert not re.search(r"\d{6}", explanation)
    assert re.search(r"(open [<>]=?|<) \dd \d+h", str(model.show()))


def test_a_card_cuts_durations_at_round_hours(store):
    rows = [{"open": f"{30 + 4 * n}:00:07", "class": "late" if n > 40 else "ok"} for n in range(80)]
    store.train("m", rows, learner="scorecard")
    assert re.search(r"< \d+d( \d+h)?  ", str(store.model("m").show()))


def test_your_own_cuts_may_be_durations_or_seconds(store):
    rows = [{"open": f"{n}:00:07", "class": "late" if n > 40 else "ok"} for n in range(80)]
    store.train("m", rows, learner="scorecard", bins={"open": "3600,12:30,2d"})
    assert "1h to < 12h 30m" in (card := str(store.model("m").show())) and ">= 2d" in card
    with pytest.raises(UsageError, match="needs durations"):
        store.train("m", rows, bins={"open": "soon"})


def test_times_of_day_and_lengths_are_no_durations():
    assert schema_of(["08:30", "23:15:01"]).kinds["a"] == "time"
    assert schema_of(["5m", "10m"]).kinds["a"] == "nominal"


def test_an_erased_row_with_a_duration_stays_out(store):
    rows = [{"open": f"{30 + n}:00:00", "who": f"name{n % 4}", "class": "ab"[n > 9]} for n in range(20)]
    store.train("m", rows, learner="ib1", numeric="open")
    store.erase("name1")
    assert store.train("m", rows).instances == 15
    assert store.model("m").classify({"open": "2 days", "who": "name0"}).label == "b"


def test_hour_and_weekday_are_as_written(store):
    chance = random.Random(0)
    moments = [datetime(2024, 1, 1) + timedelta(hours=chance.randrange(9000)) for _ in range(300)]
    zones = ["-08:00", "+09:00", "Z"]
    rows = [{"at": f"{at}{chance.choice(zones)}", "class": "day" if 8 <= at.hour < 18 else "night"} for at in moments]
    store.train("m", rows, learner="c45")
    model = store.model("m")
    cases = [{"at": "2024-06-01T12:00:00-11:00"}, {"at": "1 June 2024 2:00 +1200"}]
    assert [model.classify(case).label for case in cases] == list(model.classify_many(cases).labels) == ["day", "night"]
    older = model.classifier.schema.replace(reading_settings=ReadingSettings(keeps_zones=False)._asdict())
    assert older.record(cases[0])["at"] == "2024-06-01 23:00:00"
