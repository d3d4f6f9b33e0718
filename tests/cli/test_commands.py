import csv
import importlib
import io
import json
import os
import pickle
import pty
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from support import EXAMPLES, KB, data_file, json_lines, run_kb

from kbstore.cli.main import MODULES

TENNIS, INTENTS = EXAMPLES / "tennis.csv", EXAMPLES / "intents.csv"
HOSTILE = ["=1+1", "[bold]x", "\x1b[31mred", 'say "hi", <script>', "-1", "@sum"]


@pytest.fixture
def tennis(store):
    store.train("tennis", TENNIS, learner="ib1-ig")


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    subprocess.run([KB, *arguments], stdout=theirs, check=True)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as screen:
        return screen.read(100_000).decode()


def test_train_says_what_it_chose(kb):
    out = kb("train", "tennis", TENNIS, "--learner", "ib1", "--param", "k=3").stdout
    lines = out.splitlines()
    assert lines[0] == "Trained tennis@1: ib1, 14 instances"
    assert lines[1].startswith("  estimated accuracy: ")
    assert lines[-3:] == [
        "  label: play",
        "  nominal: sky, temperature, humidity, wind",
        "    sky, temperature, humidity, wind: nominal (categories); --text COL overrules",
    ]


@pytest.mark.usefixtures("tennis")
def test_classify_gives_the_same_answers_as_csv_and_as_json(kb):
    rows = list(csv.DictReader(io.StringIO(kb("classify", "tennis", "--input", TENNIS).stdout)))
    lines = json_lines(kb("classify", "tennis", "--input", TENNIS, "--json", "--explain", "--top", 1))
    truth = [row["play"] for row in csv.DictReader(io.StringIO(TENNIS.read_text()))]
    assert [row["label"] for row in rows] == [line["label"] for line in lines] == truth
    assert lines[0]["ranking"] == [{"label": "no", "confidence": 1.0}]
    assert (lines[0]["model"], lines[0]["explanation"]["instances"][0]["id"]) == ("tennis@1", 1)


@pytest.mark.usefixtures("tennis")
def test_an_unseen_value_is_flagged_and_a_low_confidence_abstains(kb):
    (line,) = json_lines(kb("classify", "tennis", "--set", "sky=fog", "--min-confidence", 0.9, "--json"))
    assert (line["label"], line["unseen"], line["ranking"][0]["label"]) == (None, {"sky": "fog"}, "yes")


@pytest.mark.usefixtures("tennis")
def test_a_terminal_gets_a_table():
    lines = on_a_terminal("classify", "tennis", "--set", "sky=overcast").splitlines()
    assert [line.split()[:4] for line in lines] == [
        ["case", "label", "confidence", "then"],
        ["row", "1", "yes", "1.00"],
    ]


def test_users_text_stays_text(store, kb):
    store.train("m", [{"a": f"v{n}", "class": label} for n, label in enumerate(HOSTILE)], learner="ib1")
    cases = [f"v{n}" for n in range(len(HOSTILE))]
    assert [line["label"] for line in json_lines(kb("classify", "m", *cases, "--json"))] == HOSTILE
    safe = ["'=1+1", "[bold]x", "\\x1b[31mred", 'say "hi", <script>', "-1", "'@sum"]
    for command in (["classify", "m", *cases], ["query", "m", "instances"]):
        assert [row["label"] for row in csv.DictReader(io.StringIO(kb(*command).stdout))] == safe
    screen = on_a_terminal("classify", "m", *cases, "--explain") + kb("show", "m").stdout
    assert "\x1b" not in screen
    assert "[bold]x" in screen


def test_query_filters_by_class_and_by_feature(store, kb):
    store.train("m", INTENTS, learner="bin-pro")
    found = json_lines(kb("query", "m", "instances", "--class", "light_off", "--feature", "Kitchen", "--json"))
    assert [each["values"] for each in found] == [{"text": "switch off the kitchen lights"}]
    found = json_lines(kb("query", "m", "prototypes", "--feature", "text=lamp", "--json"))
    assert [each["label"] for each in found] == ["light_off", "light_on"]


@pytest.mark.usefixtures("tennis")
@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["train", "tennis", TENNIS, "--learner", "ib2"], 2, "Did you mean 'ib1'"),
        (["train", "tennis", TENNIS, "--learner", "ib1", "--param", "k=0"], 2, "k takes a whole number from 1"),
        (["train", "tennis", TENNIS, "--learner", "ib1", "--param", "metrik=mvdm"], 2, "Did you mean 'metric'"),
        (["train", "tennis", TENNIS, "--param", "k"], 2, "NAME=VALUE"),
        (["train", "tennis@2", TENNIS], 2, "name alone"),
        (["train", "tennis", "absent.csv"], 1, "absent.csv"),
        (["classify", "tennis", "--set", "wnid=weak"], 1, "Did you mean 'wind'"),
        (["classify", "tennis", "sunny"], 1, "by name"),
        (["classify", "tennis@9", "--set", "sky=rain"], 1, "does not exist"),
        (["query", "tennis", "rules"], 2, "has no rules"),
        (["query", "tennis", "instance"], 2, "Did you mean 'instances'"),
        (["rollback", "tennis@1"], 2, "--to 1"),
        (["rollback", "tennis"], 1, "nowhere earlier"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_the_store_as_it_was(kb, arguments, status, message):
    before = Path("kb.fs").read_bytes()
    done = kb(*arguments, status=status)
    assert (done.stdout, done.stderr.count("\n"), Path("kb.fs").read_bytes()) == ("", 1, before)
    assert message in done.stderr


@pytest.mark.usefixtures("tennis")
def test_delete_asks_first(store):
    for reply in ("n\n", ""):
        run_kb("delete", "tennis", input=reply, status=1)
    assert len(store.models()) == 1
    assert "Delete tennis@1, the current version?" in run_kb("delete", "tennis", input="y\n").stderr
    assert store.models() == []


def test_a_store_that_is_a_csv_file_is_refused_untouched(kb, tmp_path):
    Path("data.csv").write_text("a,class\nx,p\n")
    assert "not a kb store" in kb("train", "m", "data.csv", "--store", "data.csv", status=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a,class\nx,p\n"]


@pytest.mark.slow
def test_two_commands_at_once_both_land(store):
    store.train("m", INTENTS, learner="bin-cat")
    teachers = [subprocess.Popen([KB, "learn", "m", "--as", "weather", f"sleet {n}"]) for n in range(2)]
    assert [teacher.wait(120) for teacher in teachers] == [0, 0]
    assert [(entry.version, entry.instances) for entry in store.log("m")] == [(3, 52), (2, 51), (1, 50)]


@pytest.mark.slow
@pytest.mark.usefixtures("tennis")
@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["log", "tennis"]])
def test_quick_commands_import_neither_numba_nor_a_table_library(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", KB, *arguments], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "pyarrow", "pandas", "yaml", "simplemma", "python_calamine"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("train", "test", "learner", "accuracy"),
    [
        ("tables/connect-4.train.csv.gz", "tables/connect-4.test.csv.gz", "ib1-ig", 0.6957),  # TiMBL's
        ("intents/clinc150.train.csv", "intents/clinc150.test.csv", "bin-cat", 0.853),
    ],
)
def test_the_main_job_on_real_data_from_separate_processes(train, test, learner, accuracy):
    run_kb("train", "m", data_file(train), "--learner", learner)
    result = json.loads(run_kb("evaluate", "m", data_file(test), "--json").stdout)
    assert result["accuracy"] == pytest.approx(accuracy, abs=0.01)
    assert len(run_kb("classify", "m", "--input", data_file(test)).stdout.splitlines()) == result["rows"] + 1


def test_every_command_of_every_module_is_listed():
    for module, names in MODULES.items():
        group = typer.main.get_group(importlib.import_module(f"kbstore.cli.{module}").app)
        assert sorted(group.commands) == sorted(names)


def test_a_stored_object_can_be_unpickled_in_a_new_process(store):
    store.train("m", TENNIS, learner="apc")
    script = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer)).__name__)"
    learner = pickle.dumps(store.model("m").classifier.learned)
    assert subprocess.run([sys.executable, "-c", script], input=learner, capture_output=True).stdout == b"Apc\n"
