"""Standard input, and input too large to hold."""

import gzip
import itertools
import json
import select
import signal
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from doors import write
from support import EXAMPLES, KB, json_lines, run_kb

from kbstore import InputError
from kbstore.learners.columns.schema import Schema
from kbstore.readers import read, sources, stream

SCHEMA = Schema.of_kinds({"sky": "nominal", "wind": "nominal"}, "y")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}


@pytest.fixture
def models(store):
    store.train("text", write("t.csv", "text,y / lights on,on / all off,off"), learner="bin-pro")
    store.train("table", write("t.csv", "sky,wind,y / sun,weak,on / rain,gale,off"), learner="bin-pro")


def answer_to(process, line):
    process.stdin.write(line.encode())
    assert select.select([process.stdout], [], [], 300)[0], "The answer waits for more input."
    return json.loads(process.stdout.readline())["label"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "first", "second"),
    [
        ("text", "lights on\n", "all off\r\n"),
        ("text", "id,text\n1,lights on\n", '2,"all\noff"\n'),
        ("table", "wind;sky\nweak;sun\n", "gale;rain\n"),
        ("table", '{"sky": "sun"}\n', '{"sky": "rain", "wind": "gale"}\n'),
    ],
)
def test_a_line_is_answered_as_it_arrives_and_ctrl_c_is_quiet(models, model, first, second):
    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [KB, "classify", model, "--input", "-", "--json"]
    with subprocess.Popen(command, preexec_fn=interruptible, **PIPES) as process:
        assert [answer_to(process, first), answer_to(process, second)] == ["on", "off"]
        process.send_signal(signal.SIGINT)
        assert process.wait(300) == 130
        assert b"Traceback" not in process.stderr.read()


def test_a_closed_pipe_ends_quietly(models):
    write("ask.txt", "lights on\n" * 50_000)
    with subprocess.Popen([KB, "classify", "text", "--input", "ask.txt"], **PIPES) as process:
        process.stdout.readline()
        process.stdout.close()
        assert b"rror" not in process.stderr.read()


def test_packed_standard_input_trains():
    write("t.gz", gzip.compress((EXAMPLES / "tennis.csv").read_bytes()))
    with Path("t.gz").open("rb") as file:
        (change,) = json_lines(run_kb("train", "m", "-", "--learner", "bin-pro", "--json", stdin=file))
    assert change["instances"] == 14


def test_an_endless_iterable_is_answered_in_batches(models, store):
    batch = next(store.model("text").classify_stream(itertools.cycle(["lights on", "all off"])))
    assert [answer.label for answer in batch[:3]] == ["on", "off", "on"]


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [("t.csv", "sky,wind\n", "sun{},weak\n"), ("t.jsonl", "", '{{"sky": "sun{}", "wind": "weak"}}\n')],
)
def test_memory_does_not_grow_with_the_file(monkeypatch, name, header, row):
    def peak(rows):
        write(name, header + "".join(map(row.format, range(rows))))
        tracemalloc.start()
        assert sum(table.rows for table in stream(name, SCHEMA)) == rows
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    monkeypatch.setattr(sources, "CHUNK_SIZE", 10_000)
    peak(10)
    assert peak(30_000) < 1.5 * peak(3000)


def test_a_large_file_has_narrow_codes_and_true_line_numbers():
    body = "sun,weak,go\n" * 300_000
    table = read(write("t.csv", f'sky,wind,y\n{body}\n"two\nlines",weak,go\n{body}fog,gale,stay\n'))
    assert table.where(table.rows - 1) == "t.csv, line 600005"
    assert table.columns["sky"].counts() == {"sun": 600_000, "two\nlines": 1, "fog": 1}
    assert table.columns["sky"].codes.dtype == np.uint8
    with pytest.raises(InputError, match="line 300002 has 4 cells"):
        read(write("t.csv", f"sky,wind,y\n{body}a,b,c,d\n"))
