"""Logging, recording outcomes and monitoring: a million answers on SQLite and PostgreSQL, and Evidently's reports.

Evidently needs pandas 2, so `KB_EVIDENTLY_PYTHON` names the Python of an environment of its own that has it.
"""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kbstore

from ..harness import KB, Row, data_file, process, seconds

ANSWERS, PEER_ROWS, SINGLE_ANSWERS = 1_000_000, 100_000, 20_000
EVIDENTLY = """
import sys, time
import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.presets import ClassificationPreset, DataDriftPreset

reference, current = (pd.read_parquet(path) for path in sys.argv[1:3])
inputs = reference.drop(columns=["class", "answer", "probability"])
numeric = list(inputs.select_dtypes("number"))
task = BinaryClassification(
    target="class", prediction_labels="answer", prediction_probas="probability", pos_label=sys.argv[3]
)
nominal = [name for name in inputs if name not in numeric]
definition = DataDefinition(numerical_columns=numeric, categorical_columns=nominal, classification=[task])
times = []
for _ in range(2):
    start = time.perf_counter()
    data = [Dataset.from_pandas(frame, data_definition=definition) for frame in (current, reference)]
    Report([DataDriftPreset(columns=list(inputs)), ClassificationPreset()]).run(*data).save_html(sys.argv[4])
    times.append(time.perf_counter() - start)
print(min(times))
"""


def run(folder: Path) -> Iterator[Row]:
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    from servers import postgresql

    train, test = (pd.read_csv(data_file(f"tables/adult.{part}")) for part in ("train", "test"))
    texts = pd.read_csv(data_file("intents/banking77.test"))["text"].tolist()
    traffic = test.sample(ANSWERS, replace=True, random_state=0, ignore_index=True)
    traffic["id"] = [f"C{number:07}" for number in np.random.default_rng(0).permutation(ANSWERS)]
    traffic[["id", "class"]].to_csv(folder / "outcomes.csv", index=False)
    with kbstore.open(folder / "kb.fs", create=True) as store, postgresql() as server:
        store.train("adult", train.assign(id=train.index), label="class", key="id", learner="scorecard")
        store.train("banking", data_file("intents/banking77.train"), learner="svm-pro")
        yield _logging(store, "banking", texts * (SINGLE_ANSWERS // len(texts) + 1), folder)
        yield _logging(store, "adult", traffic[:SINGLE_ANSWERS].to_dict("records"), folder)
        for database, log in (("SQLite", str(folder / "million.db")), ("PostgreSQL", server.new_database())):
            yield from _million(store, traffic, database, log, folder)
        yield _beside_evidently(store, train, traffic[:PEER_ROWS], folder)


def _logging(store: kbstore.Store, name: str, cases: list[object], folder: Path) -> Row:
    """The time that logging adds to an answer, in a loop that does nothing else and ends when all are written."""

    def answer_all(model: kbstore.Model) -> None:
        for case in cases:
            _ = model.classify(case).label
        store.close()

    plain, logging = store.model(name), store.model(name, log=folder / f"{name}.db")
    added = seconds(lambda: answer_all(logging)) - seconds(lambda: answer_all(plain))
    return Row(f"{name}: what logging adds to one answer", "s", added / len(cases), goal=20e-6)


def _million(store: kbstore.Store, traffic: pd.DataFrame, database: str, log: str, folder: Path) -> Iterator[Row]:
    start = time.perf_counter()
    for first in range(0, len(traffic), 50_000):
        store.model("adult", log=log).classify_many(traffic[first : first + 50_000])
    store.close()
    work = f"{len(traffic):,} answers on {database}"
    yield Row(f"{work}: scoring and logging", "s", time.perf_counter() - start)
    options = "--log", log, "--store", folder / "kb.fs"
    recorded = process(KB, "outcomes", "adult", folder / "outcomes.csv", *options)
    assert f"Recorded {len(traffic):,} outcomes" in recorded.output
    yield Row(f"{work}: kb outcomes", "s", recorded.seconds, goal=30)
    monitored = process(KB, "monitor", "adult", *options, repeat=2)
    yield Row(f"{work}: kb monitor", "s", monitored.seconds, goal=5)
    yield Row(f"{work}: kb monitor's memory", "MB", monitored.megabytes, goal=500)


def _beside_evidently(store: kbstore.Store, train: pd.DataFrame, traffic: pd.DataFrame, folder: Path) -> Row:
    """Both write a page, and imports are not timed. kb reads the log, and Evidently has its rows in memory."""
    log, positive = folder / "peer.db", store.model("adult").classifier.classes[-1]
    store.model("adult", log=log).classify_many(traffic)
    store.outcomes("adult", traffic, log=log)
    ours = seconds(lambda: kbstore.write_html(store.monitor("adult", log=log), folder / "kb.html"), repeat=2)
    work = f"{len(traffic):,} answers: the report"
    if not (python := os.environ.get("KB_EVIDENTLY_PYTHON")):
        return Row(work, "s", ours)
    files = folder / "reference.parquet", folder / "current.parquet"
    for rows, file in zip((train, traffic.drop(columns="id")), files, strict=True):
        answers = store.model("adult").classify_many(rows, probability=positive).columns()
        labels = {"class": rows["class"].astype(str), "answer": answers["label"]}
        rows.assign(**labels, probability=answers[f"probability_{positive}"]).to_parquet(file)
    done = process(
        "env", "DO_NOT_TRACK=1", python, "-W", "ignore", "-c", EVIDENTLY, *files, positive, folder / "peer.html"
    )
    return Row(work, "s", ours, "Evidently", float(done.output.split()[0]), goal=5)
