"""Whole jobs through real processes, which must go the same way on every system. `.ci/windows` runs them too."""

import csv
import io
import os
import socket
import subprocess
from pathlib import Path

import pytest
from serving import eventually, serving
from support import KB, json_lines, run_kb

import kbstore

TEXTS = [
    {"text": f"{topic} number {n}", "class": label}
    for n in range(20)
    for topic, label in (("Größe", "größe"), ("请求", "请求"))
]


@pytest.mark.slow
def test_text_passes_unchanged_through_paths_arguments_and_pipes():
    Path("données 表").mkdir()
    location = "données 表/kb.fs"
    with kbstore.open(location, create=True) as store:
        store.train("m", TEXTS)
        message = "* %PATH% $PATH ~ 请求"
        for each in ("*", message):
            run_kb("learn", "m", f"Größe {each}", "--as", "größe", "--message", each, "--store", location)
            assert store.info("m").message == each
    command = [KB, "classify", "m", "--store", location]
    printed = subprocess.run(command, input="Größe number\r\n请求 number\r\n".encode(), capture_output=True).stdout
    assert b"\r" not in printed
    assert [row["label"] for row in csv.DictReader(io.StringIO(printed.decode()))] == ["größe", "请求"]
    for _ in range(2):  # The second replaces the first.
        run_kb("export", "m", "données 表/m.kb", "--store", location)
    run_kb("import", "données 表/m.kb")
    assert json_lines(run_kb("classify", "m", "请求 number", "--json"))[0]["label"] == "请求"


def test_a_reader_that_has_left_causes_no_message(store):
    store.train("m", TEXTS)
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([KB, "classify", "m", "Größe number"], stdout=writing, stderr=subprocess.PIPE, timeout=300)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.slow
def test_a_server_answers_learns_and_logs_beside_a_pack_and_an_erasure(store):
    store.train("m", TEXTS)
    with serving(store, "kb.fs", "--workers", 2, "--log", "answers.db") as server:
        assert server.classify("m", "请求 number")["label"] == "请求"
        server.learn("m", "deliver to Elm Terrace", "parcel")
        eventually(lambda: server.classify("m", "deliver to Elm Terrace")["label"] == "parcel")
        eventually(lambda: any(b"Elm Terrace" in path.read_bytes() for path in Path().glob("answers.db*l")))
        run_kb("pack", "--keep", 1)
        run_kb("erase", "elm terrace", "--yes")
        eventually(lambda: server.classify("m", "deliver to")["label"] != "parcel")
        eventually(lambda: [path.name for path in Path().glob("kb.fs*")] == ["kb.fs"])
        assert b"terrace" not in Path("kb.fs").read_bytes().lower()
        assert server.classify("m", "Größe number")["label"] == "größe"

    def port_is_free():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(server.url.rpartition(":")[2]))) != 0

    eventually(port_is_free)
