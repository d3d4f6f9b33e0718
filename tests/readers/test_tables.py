"""Tables as users bring them."""

import gzip
import json
import random
from pathlib import Path

import pytest
from doors import labels, write

import kbstore
from kbstore.learners.training.registry import LEARNERS

openpyxl = pytest.importorskip("openpyxl")
pd = pytest.importorskip("pandas")

CLEAN = "sky,wind,y\nsunny,weak,go\nsunny,strong,sail\nrain,weak,read\nrain,strong,hide\n"
ANSWERS = ["go", "sail", "read", "hide"]


@pytest.fixture
def weather(door):
    door.train(write("clean.csv", CLEAN))
    return door


@pytest.mark.parametrize(
    "asked",
    [
        "wind,sky / strong,sunny",
        "day,wind,sky,note / 1,strong,sunny,x",
        "y,wind,sky / hide,strong,sunny",
        "Sky ,WIND / sunny,strong",
        "sky,wind /  sunny , strong ",
        'sky, wind / "sunny", "strong"',
        "sky,wind / Sunny,STRONG",
        "Forecast for today / sky;wind / sunny;strong",
    ],
)
def test_columns_match_by_name_and_values_by_spelling(weather, asked):
    (answer,) = weather.classify(write("ask.csv", asked))
    assert answer["label"] == "sail"
    assert not answer.get("unseen")


def test_a_trained_column_that_the_file_lacks_is_named(weather):
    assert "'wind'" in weather.refusal("classify", write("ask.csv", "sky,y / sunny,go"))
    assert "--no-header" in weather.refusal("classify", write("ask.csv", "sunny,weak / rain,weak"))


def test_an_empty_cell_and_an_absent_key_are_missing_values(weather):
    empty = weather.classify(write("ask.csv", "sky,wind / rain, / rain,?"))
    absent = weather.classify(write("ask.jsonl", '{"sky": "rain"} / {"sky": "rain", "wind": null}'))
    assert empty == absent
    assert set(labels(empty)) <= {"read", "hide"}
    assert not empty[0].get("unseen")


def test_a_mistyped_column_is_refused_with_the_right_one(weather):
    assert "Did you mean 'wind'" in weather.refusal("ask", wnid="weak")
    batch = write("ask.jsonl", '{"sky": "rain", "wind": "weak"} / {"sky": "rain", "wnid": "weak"}')
    answered, refused = weather.classify(batch)
    assert (answered["label"] is None, refused["label"] is None) == (False, True)
    message = refused["reason"]
    assert "line 2" in message
    assert "'wind'" in message
    assert "line 2" in weather.classify(write("ask.jsonl", '{"sky": "rain"} / {"colour": "red"}'))[1]["reason"]


def test_values_that_differ_in_case_in_training_stay_two(door):
    assert "'E' and 'e'" in door.train(write("t.csv", "vowel,y / E,long / e,short")).said
    assert labels([door.ask(vowel="E"), door.ask(vowel="e")]) == ["long", "short"]


def test_na_none_and_null_are_values(door):
    door.train(write("t.csv", "region,y / NA,None / EU,null / ?,other"))
    assert labels(door.classify(write("ask.csv", "region / NA / EU"))) == ["None", "null"]


@pytest.mark.parametrize("gap", ["NA", "n/a", "#DIV/0!"])
def test_na_among_numbers_is_a_missing_number(door, gap):
    rows = [f"{n * 1.5},{'big' if n > 100 else 'small'}" for n in range(200)]
    assert door.train(write("t.csv", " / ".join(["size,y", *rows, f"{gap},big"]))).columns == {"size": "numeric"}
    assert door.ask(size="3.1")["label"] == "small"


def test_a_word_among_measurements_is_refused_by_its_line(door):
    rows = [f"{n}.5,a" for n in range(30)]
    message = door.refusal("train", write("t.csv", " / ".join(["size,y", "about 3,b", *rows])))
    assert "line 2 has 'about 3'" in message
    assert door.train("t.csv", nominal=["size"]).columns == {"size": "nominal"}


@pytest.mark.parametrize(("odd", "kind"), [("NA", "numeric"), ("007", "nominal"), ("9" * 17, "nominal")])
def test_one_cell_decides_the_kind_of_a_long_column(door, odd, kind):
    rows = [f"{n % 1500},a" for n in range(1600)]
    assert door.train(write("t.csv", " / ".join(["size,y", *rows, f"{odd},b"]))).columns == {"size": kind}


def test_leading_zeros_make_a_code(door):
    assert door.train(write("t.csv", "code,y / 007,a / 7,b")).columns == {"code": "nominal"}
    assert labels([door.ask(code="007"), door.ask(code="7")]) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "x,y / a,1 / b,1.0 / c,1.10"),
        ("t.jsonl", '{"x": "a", "y": 1} / {"x": "b", "y": 1.0} / {"x": "c", "y": 1.10}'),
    ],
)
def test_labels_stay_as_typed(door, name, content):
    door.train(write(name, content))
    assert labels(door.classify(name)) == ["1", "1.0", "1.10"]


def test_a_number_is_the_same_in_every_format(door):
    door.train(write("t.csv", "doors,y / 2,coupe / 4,saloon / 5,estate"))
    book = openpyxl.Workbook()
    book.active.append(["doors"])
    book.active.append([4])
    book.save("ask.xlsx")
    frame = pd.DataFrame({"doors": [4.0]})
    frame.to_parquet("ask.parquet")
    files = [write("a.csv", "doors / 4"), write("a.json", '[{"doors": 4}]'), write("b.jsonl", '{"doors": "4"}')]
    answers = [door.classify(file)[0] for file in [*files, "ask.xlsx", "ask.parquet"]]
    assert answers[0]["label"] == "saloon"
    assert all(answer["ranking"] == answers[0]["ranking"] for answer in answers)
    model = kbstore.open().model("m")
    assert model.classify_many(frame)[0] == model.classify({"doors": "4"})


def test_whole_numbers_are_ordered_and_flags_override(door):
    write("t.csv", " / ".join(["few,many,y", *(f"{n % 12},{n % 13},{'ab'[n % 2]}" for n in range(40))]))
    assert door.train("t.csv").columns == {"few": "numeric", "many": "numeric"}
    assert door.train("t.csv", numeric=["few"], nominal=["MANY"]).columns == {"few": "numeric", "many": "nominal"}
    assert door.train("t.csv", ignore=["few"], text=["many"]).columns == {"many": "text"}
    assert "both" in door.refusal("train", "t.csv", numeric=["few"], ignore=["few"])
    assert "'many'" in door.refusal("train", "t.csv", numeric=["mnay"])


def test_train_prints_each_kind(kb):
    printed = kb("train", "m", write("t.csv", "sky,size,y / sun,1.5,a / rain,2.5,b"), "--learner", "ib1").stdout
    assert "nominal: sky" in printed
    assert "numeric: size" in printed


def test_ids_are_left_out_but_not_texts_or_measurements(door):
    prices = random.Random(0).sample(range(10_000, 900_000), 50)
    rows = [f"{n + 1},T-{n * 7919:x},{prices[n]},{n / 7:.4f},please see case {n},{'ab'[n % 2]}" for n in range(50)]
    header = "row,ticket,price,weight,note,y"
    trained = door.train(write("t.csv", " / ".join([header, *rows])), learner="bin-pro")
    assert trained.columns == {"price": "numeric", "weight": "numeric", "note": "text"}
    assert set(trained.ignored) == {"row", "ticket"}
    assert "an id" in trained.ignored["row"]
    assert door.train(write("t.csv", " / ".join([header, *rows[:49]])), learner="bin-pro").ignored == {}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.csv", "\ufeff" + CLEAN),
        ("windows.csv", CLEAN.replace("\n", "\r\n")),
        ("mac.csv", CLEAN.replace("\n", "\r")),
        ("gaps.csv", "\n" + CLEAN.replace("\n", "\n\n,,\n")),
        ("open.csv", CLEAN.rstrip()),
        ("title.csv", "Weather\n" + CLEAN),
        ("padded-title.csv", "Weather,,\n,,\n" + CLEAN),
        ("two-part-title.csv", "Weather, by day\n\n" + CLEAN),
        ("hint.csv", "sep=;\n" + CLEAN.replace(",", ";")),
        ("trailing.csv", CLEAN.replace("\n", ",\n")),
        ("margin.csv", "".join("," + line for line in CLEAN.splitlines(keepends=True))),
        ("joined.csv", CLEAN.replace("rain,weak", "sky,wind,y\nrain,weak")),
        ("bars.txt", CLEAN.replace(",", "|")),
        ("TABS.TSV", CLEAN.replace(",", "\t")),
        ("packed.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value and "\r" not in value else "",
)
def test_a_file_as_it_is_saved_reads_as_the_clean_one(door, name, content):
    trained = door.train(write(name, content))
    assert (trained.instances, trained.label, list(trained.columns)) == (4, "y", ["sky", "wind"])
    assert labels(door.classify(name)) == labels(door.classify(write("clean.csv", CLEAN))) == ANSWERS


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_decimal_comma_makes_a_fraction(door, separator):
    trained = door.train(write("t.csv", "Größe;y / 1,5;klein / 9,5;groß / 15;riesig".replace(";", separator)))
    assert trained.columns == {"Größe": "numeric"}
    assert labels([door.ask(Größe="1.6"), door.ask(Größe="1,6")]) == ["klein", "klein"]
    assert labels(door.classify("t.csv")) == ["klein", "groß", "riesig"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_bytes_than_utf8_need_the_encoding(door, encoding):
    write("old.csv", "Größe,y\nklein,a\ngroß,b\n".encode(encoding))
    message = door.refusal("train", "old.csv")
    assert "old.csv" in message
    assert "--encoding" in message
    assert door.train("old.csv", encoding=encoding).columns == {"Größe": "nominal"}
    assert "'rot13'" in door.refusal("train", "old.csv", encoding="rot13")


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("t.csv", "size,y,y / a,b,c", "'y'"),
        ("t.jsonl", '{"size": 1, "size": 2, "y": "a"}', "'size'"),
        ("t.csv", "a,b,y / p,q,r / s,t,u,v", "line 3"),
        ("t.csv", "a,b,y / p,q,r,s / t,u,v,w", "line 2"),
        ("t.csv", 'a,b,y / "two / lines",q,r /  / s,t', "line 5"),
        ("t.csv", "a,b,y / p,q,r / s,t", "line 3"),
        ("t.jsonl", '{"a": "p", "y": "q"} /  / {"a": ["r"]}', "line 3"),
        ("t.csv", 'text,y / "open,a / next,b', "line 2"),
        ("t.csv", 'text,y / "open,a / next,b / "other",c', "line 2"),
        ("t.csv", "", "no rows"),
        ("t.csv", "a,b,y\n", "no rows"),
        ("t.json", "[]", "no rows"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged"),
        ("t.csv", "text,tags / stew,food / gin,drink / punch,food|drink", "seems to join several labels"),
        ("t.jsonl", '{"text": ["punch"], "labels": ["food", "drink"]}', "a list only in the label column"),
        ("t.jsonl", '{"text": "punch", "labels": [["food"], "drink"]}', "line 1"),
    ],
)
def test_a_bad_file_is_refused_and_makes_no_store(door, name, content, named):
    assert named in door.refusal("train", write(name, content))
    assert not Path("kb.fs").exists()


def test_a_refused_file_leaves_the_store_as_it_was(weather):
    before = Path("kb.fs").read_bytes()
    weather.refusal("train", write("t.csv", "sky,wind,y\n"))
    assert "'clean.csv'" in weather.refusal("train", "claen.csv")
    assert Path("kb.fs").read_bytes() == before


def test_a_value_never_seen_is_answered_and_flagged(weather):
    answer = weather.ask(sky="fog", wind="strong")
    assert answer["label"] in ("sail", "hide")
    assert answer["unseen"] == {"sky": "fog"}


def test_text_is_known_by_its_name_or_its_cells(door):
    rows = ["a,my card is lost,カードをなくした,New York,x", "b,where is it,どこですか,New York,y"]
    rows += ["a,thank you,ありがとう,Los Angeles,x", "b,help,助けて,Los Angeles,y"]
    trained = door.train(write("t.csv", " / ".join(["Utterance,note,memo,city,class", *rows])), learner="bin-pro")
    assert trained.columns == {"Utterance": "text", "note": "text", "memo": "text", "city": "nominal"}
    assert "by name" in door.refusal("ask", "my card is lost")


def test_an_empty_column_trains_with_a_warning(door):
    assert "'note' is empty" in door.train(write("t.csv", "sky,note,y / sun,,go / rain,?,stay")).said
    assert door.ask(sky="rain")["label"] == "stay"


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_takes_odd_classes(door, learner):
    assert "'go'" in door.train(write("t.csv", "sky,wind,y / sun,weak,go / rain,weak,go"), learner=learner).said
    assert door.ask(sky="rain", wind="weak")["label"] == "go"
    rows = "sky,wind,y / sun,weak,go / sun,weak,stay / sun,weak,go / rain,weak,stay / fog,gale,hide"
    said = door.train(write("t.csv", rows), learner=learner).said
    assert "Only one row has the class 'hide'" in said
    assert "Identical rows" in said
    assert door.ask(sky="sun", wind="weak")["label"] in ("go", "stay")


def test_arff_reads_as_weka_reads_it(door):
    header = "@RELATION r / @ATTRIBUTE colour {'red, dark',blue} / @Attribute n REAL / @ATTRIBUTE y {a,b,c} / @DATA"
    trained = door.train(write("t.arff", header + " / 'red, dark',9,b, / blue,5,c % note / {0 blue}"))
    assert trained.columns == {"colour": "nominal", "n": "numeric"}
    asked = [door.ask(colour="red, dark", n=9), door.ask(colour="blue", n=5), door.ask(colour="blue", n=0)]
    assert labels(asked) == ["b", "c", "a"]


def test_a_file_with_no_header_keeps_its_first_row(door):
    rows = "sun,weak,go / sun,gale,stay / rain,weak,go / rain,gale,stay"
    trained = door.train(write("t.csv", rows))
    assert (trained.instances, trained.label) == (4, "c3")
    assert "--no-header" in trained.said
    assert "header" not in door.train("t.csv", header=False).said
    assert labels(door.classify(write("ask.csv", "sun,gale / rain,weak"))) == ["stay", "go"]
    assert door.evaluate("t.csv")["rows"] == 4
    assert door.train("t.csv", header=True).instances == 3


def test_a_first_row_with_a_rare_label_is_not_lost_silently(door):
    rows = [f"say thing {n},k{n // 2}" for n in range(300)]
    options = {"learner": "bin-pro", "force": True}  # So many small classes are otherwise refused.
    assert door.train(write("t.csv", " / ".join(["switch it on,on", *rows])), **options).instances == 301
    trained = door.train(write("t.csv", " / ".join(["hello,greet", *rows, "hi,greet"])), **options)
    assert "If it is data, pass --no-header" in trained.said


def test_a_name_that_is_also_a_value_stays_a_header(door):
    assert door.train(write("t.csv", "sky,wind,y / sun,weak,y / rain,gale,n")).instances == 2


def test_rows_with_no_header_follow_the_order_of_the_training_file(door):
    door.train(write("t.csv", "class,who,sky,wind / go,ann,sun,weak / stay,bob,rain,gale"), ignore=["who"])
    for rows in ("?,cy,rain,gale", "cy,rain,gale", "rain,gale"):
        (answer,) = door.classify(write("ask.csv", rows), header=False)
        assert (answer["label"], answer.get("unseen") or {}) == ("stay", {})


def test_several_files_train_as_one(door):
    write("a.csv", "sky,wind,class / sun,weak,go")
    write("b.jsonl", json.dumps({"WIND": "gale", "sky": "rain", "label": "stay"}))
    trained = door.train("a.csv", "b.jsonl")
    assert (trained.instances, list(trained.columns)) == (2, ["sky", "wind"])
    assert door.ask(sky="fog", wind="gale")["label"] == "stay"
    assert "c.csv lacks the column 'wind'" in door.refusal("train", "a.csv", write("c.csv", "sky,class / fog,go"))
    assert "line 2 of a.csv" in door.refusal("train", "a.csv", "b.jsonl", numeric=["sky"])


def test_one_description_for_each_class_is_no_cause_for_a_warning(store):
    texts = {"billing": "Charges and invoices", "delivery": "Late or lost parcels", "account": "Passwords and logins"}
    rows = [{"text": text, "class": label} for label, text in texts.items()]
    assert "Only one row" not in " ".join(store.train("described", rows).warnings)
    more = [{"text": f"Where is parcel number {number}?", "class": "delivery"} for number in range(20)]
    assert "Only one row" in " ".join(store.train("mixed", rows + more).warnings)
