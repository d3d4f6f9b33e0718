"""Each command, route and API call on small and large models; and the first use, when kernels compile.

Commands are whole processes, in processor time. Requests and calls are in wall time, which is finer.
"""

import gzip
import json
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import kbstore

from ..harness import KB, Row, data_file, process, seconds
from ..load import HOST, running
from ..workloads import EXAMPLES, Workload, commands, requests, workloads


def run(folder: Path) -> Iterator[Row]:
    yield Row(
        "Python importing numpy and ZODB alone",
        "s",
        process(sys.executable, "-c", "import numpy, ZODB", repeat=3).seconds,
    )
    yield Row("`kb --help`", "s", process(KB, "--help", repeat=3).seconds)
    for number, work in enumerate(workloads()):
        own_folder = folder / str(number)
        own_folder.mkdir()
        yield from _commands(work, own_folder)
        yield from _calls(work, own_folder)
        yield from _requests(work, own_folder)
    yield from _one_row(folder)
    yield from _first_minute(folder, EXAMPLES / "intents.csv")


def _one_row(folder: Path) -> Iterator[Row]:
    store, train, row = folder / "rows.fs", _adult(folder, 10_000), _adult(folder, 1)
    theirs = process(sys.executable, "-c", "import sklearn.tree", repeat=3).seconds
    for learner in ("c45", "c45-rules", "scorecard"):
        process(KB, "train", learner, train, "--learner", learner, "--store", store)
        ours = process(KB, "classify", learner, "--input", row, "--store", store, repeat=3).seconds
        yield Row(f"`kb classify` of one row, `{learner}`", "s", ours, "Importing scikit-learn's trees", theirs, 2)


def _first_minute(folder: Path, texts: Path) -> Iterator[Row]:
    for number, (what, data, goal) in enumerate(
        [
            ("50 texts", texts, None),
            ("100 rows of adult", _adult(folder, 100), 3),
            ("10,000 rows of adult", _adult(folder, 10_000), 10),
        ]
    ):
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / f"cache-{number}")):
            first = process(KB, "train", "m", data, "--store", folder / f"first-{number}.fs")
        yield Row(f"`kb train` with an empty kernel cache: {what}", "s", first.seconds, goal=goal)


def _adult(folder: Path, rows: int) -> Path:
    path = folder / f"adult-{rows}.csv"
    with gzip.open(data_file("tables/adult.train")) as lines:
        path.write_bytes(b"".join(islice(lines, rows + 1)))
    return path


def _commands(work: Workload, folder: Path) -> Iterator[Row]:
    for shown, arguments in commands(work, folder).items():
        done = process(KB, shown.split()[0].rstrip(","), *arguments, "--store", folder / "kb.fs")
        yield Row(f"`kb {shown}`, {work.name}", "s", done.processor_seconds)


def _calls(work: Workload, folder: Path) -> Iterator[Row]:
    """The calls that a program makes again and again. Each of the others is the whole work of a command."""
    with kbstore.open(folder / "kb.fs") as store:
        model, cases = store.model("m"), work.cases
        calls: dict[str, Callable[[], object]] = {
            "Opening, loading and one answer": lambda: _answer_once(folder / "kb.fs", cases[0]),
            "`classify`": lambda: model.classify(cases[0]).label,
            "`classify` with reasons": lambda: model.classify(cases[0], reasons=3).as_dict(),
            "`explain`": lambda: model.explain(cases[0]),
            f"`classify_many` of {len(cases):,} dicts": lambda: model.classify_many(cases).labels,
            "`search`": lambda: model.search("a1"),
        }
        for shown, call in calls.items():
            yield Row(f"{shown}, {work.name}", "s", seconds(call))


def _answer_once(path: Path, case: dict[str, str]) -> None:
    with kbstore.open(path) as store:
        store.model("m").classify(case)


def _requests(work: Workload, folder: Path) -> Iterator[Row]:
    with kbstore.open(folder / "kb.fs") as store:
        headers = {"Authorization": f"Bearer {store.tokens.add('benchmark', 'admin')}"}
    with running([KB, "serve", "--store", folder / "kb.fs", "--log", folder / "answers.db"]) as server:
        connection = HTTPConnection(HOST, server.port)

        def send(path: str, body: object) -> None:
            connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
            reply = connection.getresponse()
            content = reply.read()
            if reply.status != 200:
                raise RuntimeError(f"{path} failed: {content!r}")

        send("/v1/classify", {"model": "m", "cases": work.cases[:1]})  # It loads the model.
        for shown, body in requests(work).items():
            elapsed = seconds(partial(send, shown.split()[0], body), 1)
            yield Row(f"`{shown}`, {work.name}", "s", elapsed)
        connection.close()
