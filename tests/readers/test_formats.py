"""Each format, on public files and on its own corners."""

import bz2
import datetime
import io
import lzma
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from doors import columns, labels, write
from support import EXAMPLES, data_file

from kbstore import InputError, UsageError
from kbstore.learners.columns.schema import Schema
from kbstore.learners.training.options import roles_from
from kbstore.readers import read

openpyxl = pytest.importorskip("openpyxl")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
arff = pytest.importorskip("scipy.io.arff")
load_svmlight_file = pytest.importorskip("sklearn.datasets").load_svmlight_file


@pytest.mark.parametrize(
    ("name", "rows", "width", "classes"),
    [
        ("weather.nominal.arff", 14, 5, 2),
        ("contact-lenses.arff", 24, 5, 3),
        ("breast-cancer.arff", 286, 10, 2),
        ("labor.arff", 57, 17, 2),
        ("car.data", 1728, 7, 4),
        ("car.c45-names", 1728, 7, 4),
        ("allhypo.data", 2800, 30, 4),
        ("dimin.train", 2999, 13, 5),
        ("hapax.test", 1000, 15, 371),
        ("a1a", 1605, 2, 2),
        ("heart_scale", 270, 14, 2),
        ("nlu.yml", 578, 2, 17),
        ("Raisin_Dataset.xlsx", 900, 8, 2),
        ("student-mat.csv", 395, 33, 18),
        ("breast-cancer-wisconsin.data", 699, 11, 2),
    ],
)
def test_a_public_file_trains_and_evaluates_whole(store, name, rows, width, classes):
    path = data_file(f"formats/{name}")
    change = store.train("m", path, learner="bin-pro", label="G3" if name == "student-mat.csv" else None)
    assert (change.instances, len(change.columns) + 1) == (rows, width)
    model = store.model("m")
    assert len(model.classify_many(path)[0].ranking) == classes
    assert model.evaluate(path).as_dict()["rows"] == rows


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("airline.arff", "is a date"),
        ("FilterTest.arff", "is a date"),
        ("medical-train.arff", "Name each of them with --label"),
    ],
)
def test_a_public_file_with_no_single_label_is_refused(door, name, reason):
    assert reason in door.refusal("train", data_file(f"formats/{name}"))


def test_arff_agrees_with_scipy():
    path = data_file("formats/contact-lenses.arff")
    theirs, _ = arff.loadarff(path)
    assert columns(read(path)) == {name: [cell.decode() for cell in theirs[name]] for name in theirs.dtype.names}


def test_sparse_arff_rows_are_filled_with_zeros_and_first_values():
    table = read(data_file("formats/FilterTest.arff"), roles_from(label="NominalAtt1"))
    assert list(table.record(19).values()) == ["wall", "r", "4.3", "the", "d", "0", ""]


def test_libsvm_agrees_with_scikit_learn():
    theirs, _ = load_svmlight_file(data_file("formats/heart_scale"))
    ours = columns(read(data_file("formats/heart_scale")))
    assert set(ours.pop("class")) == {"+1", "-1"}
    assert np.array_equal(np.array(list(ours.values()), float).T, theirs.toarray())
    theirs, _ = load_svmlight_file(data_file("formats/a1a"))
    ours = columns(read(data_file("formats/a1a")))["features"]
    assert [[int(index) - 1 for index in row.split()] for row in ours] == theirs.tolil().rows.tolist()


def test_a_sparse_file_is_read_to_fit_the_model(door):
    door.train(write("real.svm", "a 1:0.5 2:9 # note / b qid:3 1:7"))
    assert labels(door.classify(write("ask.svm", "1:6 2:1 7:1 / 1:5"))) == ["b", "b"]
    assert labels(door.classify(write("ask.svm", "2:9"))) == ["a"]
    door.train(write("bits.svm", "a 1:1 2:0 / b 2:1"), learner="bin-pro")
    assert labels(door.classify(write("ask", "2:1 9:1 / 1:1"))) == ["b", "a"]
    assert "0 and 1" in door.refusal("classify", "real.svm")


ARFF = "@relation r / @attribute x {a,b} / @attribute y {p,q} / @data / "


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.arff", ARFF + "a,p / c,q", "line 6 has 'c'"),
        ("t.arff", ARFF + "a,,", "line 5 has 1 value for 2"),
        ("t.arff", ARFF + "'a,p", "line 5 opens a quote"),
        ("t.arff", ARFF + "a,p,{5}", "weight 5"),
        ("t.arff", ARFF + "{0 a, 0 b}", "same index twice"),
        ("t.arff", "@relation r / @attribute bag relational", "line 2"),
        ("t.svm", "a 1:1 / b 1:x", "line 2 has '1:x'"),
        ("t.svm", "a 1:1 01:2", "same index twice"),
        ("t.yml", "nlu: / - intent: a /   examples: | /     hello", "line 4"),
        ("t.yml", "nlu: / - intent: a /   examples: [x] /   examples: [y]", "second time"),
        ("t.yml", "nlu: / - intnet: a /   examples: [x]", "line 2"),
        ("t.yml", "stories: []", "no `nlu:`"),
        ("t.json", '[{"a": 1}, / {"a": }]', "line 2"),
        ("t.jsonl", '{"a": "\\ud800", "y": 1}', "half a character"),
        ("t.jsonl", '{"a": 1, "y": 1} / [1, 2]', "line 2"),
        ("t.tsv", "size\ty / 1,234\ta", "could be 1234 or 1.234"),
        ("t.xlsx", "a,b", "not a sound xlsx"),
        ("t.parquet", "a,b", "not a sound Parquet"),
        ("t.xls", b"\xd0\xcf\x11\xe0", "Save it as xlsx"),
    ],
)
def test_a_fault_is_named_with_its_place(name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(name, content))


def test_c45_takes_escapes_ignored_columns_and_a_named_class():
    write("t.names", "kind. | the class / serial: label. / kind: x, y\\, z. / size: continuous. / town: discrete 9.")
    write("t.data", "1, x, 1.5, St\\. Ives. | first /  / 2,y\\, z,?,Bath")
    table = read(["t.names", "t.data"])
    assert columns(table) == {"kind": ["x", "y, z"], "size": ["1.5", "?"], "town": ["St. Ives", "Bath"]}
    assert (table.label, table.kinds["size"]) == ("kind", "numeric")
    with pytest.raises(InputError, match="line 1 has 'w'"):
        read(write("t.test", "3,w,2,Bath."))


def test_a_names_file_of_prose_is_set_aside(caplog):
    write("t.names", "1. Title: Plants / 2. Sources: / Nobody knows.")
    assert columns(read(write("t.data", "1,a / 2,a"))) == {"c1": ["1", "2"], "c2": ["a", "a"]}
    assert "read without it" in caplog.text


def test_rasa_markup_is_reduced_to_its_text():
    examples = '- pay [Ann](who) [5]{"entity": "sum"} [now][{"entity": "when"}] [sic]'
    content = f"nlu:\n- synonym: a\n  examples: |\n    - b\n- intent: pay\n  examples: |\n    {examples}\n"
    assert columns(read(write("t.yml", content))) == {"text": ["pay Ann 5 now [sic]"], "class": ["pay"]}


def test_fasttext_labels_may_stand_anywhere():
    table = read(write("t.train", "__label__a one two /  / three __label__b"))
    assert columns(table) == {"text": ["one two", "three"], "class": ["a", "b"]}


@pytest.mark.parametrize(
    "content",
    [
        '{"a": 1, "y": true} / {"y": false, "A": null}',
        '[ / {"a": 1, "y": true}, / {"y": false} / ]',
        '{"count": 2, "data": [{"a": 1, "y": true}, {"y": false, "a": NaN}]}',
        '{ / "a": 1, "y": true / } / { / "y": false / }',
    ],
)
def test_json_in_each_usual_layout(content):
    assert columns(read(write("t", content))) == {"a": ["1", ""], "y": ["true", "false"]}


def test_nested_json_matters_only_in_a_column_that_is_used():
    write("t.jsonl", '{"a": "x", "meta": {"by": [1]}, "y": "p"}')
    assert read("t.jsonl", roles_from(ignore=["meta"])).record(0)["a"] == "x"
    assert read("t.jsonl", Schema.of_kinds({"a": "nominal"}, "y")).record(0)["a"] == "x"
    with pytest.raises(InputError, match=r"line 1, column 'meta'.*--ignore"):
        read("t.jsonl")


@pytest.mark.parametrize(
    ("separator", "cells", "numbers"),
    [
        (";", ["1.234,5", "2.000", "-3,25 €"], [1234.5, 2000, -3.25]),
        (";", ["1,234", "0,5"], [1.234, 0.5]),
        (";", ["1.5", "2.125"], [1.5, 2.125]),
        (";", ["1.234.567", "2.000"], [1234567, 2000]),
        (",", ['"1,234"', "2"], [1234, 2]),
        (",", ['"$1,234.50"', "(3.5)", "4-"], [1234.5, -3.5, -4]),
        (",", ["12%", "0.5%"], [0.12, 0.005]),
        ("\t", ["1 234,5", "1,234"], [1234.5, 1.234]),
    ],
)
def test_numbers_as_spreadsheets_show_them(separator, cells, numbers):
    table = read(write("t.csv", " / ".join([f"size{separator}y", *(f"{cell}{separator}1%" for cell in cells)])))
    assert list(map(float, columns(table)["size"])) == numbers
    assert set(columns(table)["y"]) == {"1%"}


def test_a_point_that_might_mark_thousands_is_never_guessed():
    with pytest.raises(InputError, match=r"could be 1234 or 1\.2340"):
        read(write("t.csv", "size;y / 1.234;a"))
    with pytest.raises(InputError, match=r"line 2 has '1\.100'"):
        read(write("t.tsv", "size\ty / " + "1.100\ta / " * 600_000 + "3,25\tb"))
    assert columns(read(write("t.csv", "size;rate;y / 1.234;0,5;a")))["size"] == ["1234"]


def test_a_workbook_with_a_cover_sheet_a_title_and_merged_cells(caplog):
    book = openpyxl.Workbook()
    book.active["A1"] = "Read me"
    sheet = book.create_sheet("Data")
    day = datetime.date(2024, 3, 1)
    for row in [["Survey"], [], ["day", "n", "class"], [day, 1.234, "a"], [], [None, "1,5", "b"], [day, 4.0]]:
        sheet.append([None, *row])
    sheet.merge_cells("D6:D7")
    book.save("t.xlsx")
    table = read("t.xlsx")
    days = ["2024-03-01", "", "2024-03-01"]
    assert columns(table) == {"day": days, "n": ["1.234", "1.5", "4"], "class": ["a", "b", "b"]}
    assert table.where(1) == "t.xlsx, row 6"
    assert "'Data'" in caplog.text


def test_frames_and_tables_spell_their_cells_alike():
    arrow = pa.table(
        {
            "word": [" a", None, "NA"],
            "whole": [4, None, 7],
            "single": pa.array([0.1, None, 4], pa.float32()),
            "flag": [True, None, False],
            "day": [datetime.datetime(2024, 3, 1), None, datetime.datetime(2024, 3, 1, 9, 30)],
            "exact": [Decimal("1.10"), None, Decimal("2.00")],
            "kind": pa.array(["x", None, "x"]).dictionary_encode(),
            "none": [None] * 3,
        }
    )
    expected = {
        "word": ["a", "", "NA"],
        "whole": ["4", "", "7"],
        "single": ["0.1", "", "4"],
        "flag": ["true", "", "false"],
        "day": ["2024-03-01", "", "2024-03-01 09:30:00"],
        "exact": ["1.10", "", "2.00"],
        "kind": ["x", "", "x"],
        "none": ["", "", ""],
    }
    frame = arrow.to_pandas()
    frame.set_axis([5, 3, 9]).to_parquet("t.parquet")
    pieces = pa.concat_tables([arrow[:1], arrow[1:]])
    nullable = frame.astype({"word": "string", "whole": "Int64", "single": "Float32", "flag": "boolean"})
    for data in arrow, pieces, arrow.to_reader(), frame, nullable, pl.from_arrow(arrow), "t.parquet":
        assert columns(read(data)) == expected
    assert columns(read(arrow[1:])) == {name: cells[1:] for name, cells in expected.items()}


def test_an_index_outside_its_dictionary_is_refused():
    with pytest.raises(InputError, match="column 'a'"):
        read(pa.table({"a": pa.DictionaryArray.from_arrays([0, 9], ["x"], safe=False)}))


@pytest.mark.parametrize("width", [2, 20])
def test_true_is_not_one(width):
    rows = [dict.fromkeys(range(width), value) for value in (1, True, 1.0, np.True_, None)]
    assert columns(read(rows))["1"] == ["1", "true", "1", "true", ""]


def test_series_and_generators_of_strings_are_texts(store):
    store.train("m", EXAMPLES / "intents.csv", learner="bin-pro")
    model, texts = store.model("m"), ["turn the light on", "", "turn the light off"]
    expected = [model.classify(text).label for text in texts]
    for data in texts, iter(texts), np.array(texts), pd.Series(texts), pl.Series(texts), pa.chunked_array([texts]):
        assert [answer.label for answer in model.classify_many(data)] == expected
    assert len(model.classify_many([])) == len(model.classify_many(pd.DataFrame({"text": []}))) == 0


def test_open_and_packed_files():
    content = "a,y\nx,p\n"
    packed = write("t.csv.bz2", bz2.compress(content.encode())), write("t.csv.xz", lzma.compress(content.encode()))
    for data in io.StringIO(content), io.BytesIO(content.encode()), *packed:
        assert columns(read(data)) == {"a": ["x"], "y": ["p"]}


def test_the_format_can_be_named():
    assert columns(read(write("t.json", "a,b c"), input_format="columns")) == {"c1": ["a,b"], "c2": ["c"]}
    with pytest.raises(UsageError, match="'libsvm'"):
        read("t.json", input_format="libsmv")


def test_a_tiny_csv_loads_no_table_library_and_a_large_one_no_pandas():
    write("large.csv", "a,y\n" + "x,p\n" * 200_000)
    script = (
        "import sys; from kbstore.readers import read\n"
        "for path in sys.argv[1:]: read(path); print(sorted({'pyarrow', 'pandas', 'yaml'} & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, EXAMPLES / "tennis.csv", "large.csv"], text=True)
    assert printed.splitlines() == ["[]", "['pyarrow']"]
