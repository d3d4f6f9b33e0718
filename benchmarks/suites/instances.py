"""The instance-based learners beside TiMBL, faiss and scikit-learn. Each has one thread, unless the row says so."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import kbstore

from ..harness import KB, Row, data_file, process, seconds, threads
from ..models import EVERYTHING
from ..peers import frames, timbl

SETTINGS = {
    "ib1": (["-w0"], {}),
    "ib1-ig": (["-w2"], {"weighting": "ig"}),
    "ib1 with mvdm": (["-mM", "-k5", "-dID"], {"metric": "mvdm", "weighting": "gr", "k": 5, "voting": "inverse"}),
}
SPEED_GOALS = {("ib1", "connect-4"): 20} | {(name, t): 2 for name in [*SETTINGS][1:] for t in ("connect-4", "splice")}


def run(folder: Path) -> Iterator[Row]:
    store = kbstore.open(folder / "kb.fs", create=True)
    with threads(1):
        yield from _beside_timbl(store, folder)
        yield from _beside_faiss(store)
        yield from _beside_sklearn(store)
    if EVERYTHING:
        yield from _a_million_rows(folder)


def _beside_timbl(store: kbstore.Store, folder: Path) -> Iterator[Row]:
    for name, (options, params) in SETTINGS.items():
        gaps = []
        for table in ["dimin", "nursery", "splice", "kr-vs-kp", *(["connect-4"] if EVERYTHING else [])]:
            store.train(table, data_file(f"tables/{table}.train"), learner="ib1", params=params, fresh=True)
            model, test, peer = store.model(table), data_file(f"tables/{table}.test"), timbl(folder, table, *options)
            result = model.evaluate(test)
            gaps.append((100 * result.accuracy - peer.accuracy, table, peer.accuracy))
            if goal := SPEED_GOALS.get((name, table)):
                rate = result.rows / seconds(lambda model=model, test=test: model.classify_many(test).labels)
                yield Row(f"`{name}` on {table}, file to labels", "cases/s", rate, "TiMBL", peer.cases_a_second, goal)
        gap, table, theirs = min(gaps)
        yield Row(
            f"`{name}` accuracy, the worst of {len(gaps)} tables ({table})", "%", theirs + gap, "TiMBL", theirs, -0.5
        )


def _beside_faiss(store: kbstore.Store) -> Iterator[Row]:
    train, test = frames("connect-4")
    bits = np.packbits(pd.get_dummies(pd.concat([train, test]).drop(columns="class")).to_numpy(), axis=1)
    faiss.omp_set_num_threads(1)
    index = faiss.IndexBinaryFlat(8 * bits.shape[1])
    index.add(np.ascontiguousarray(bits[: len(train)]))
    theirs = len(test) / seconds(partial(index.search, np.ascontiguousarray(bits[len(train) :]), 1))
    store.train("m", train, learner="ib1")
    answers = store.model("m").classify_many(test)
    ours = len(test) / seconds(partial(answers.classifier.learner.scores, answers.cases))
    yield Row("`ib1` on connect-4, search and vote alone", "cases/s", ours, "faiss, search alone", theirs, 2)


def _beside_sklearn(store: kbstore.Store) -> Iterator[Row]:
    train, test = (pd.read_csv(data_file(f"intents/clinc150.{part}")) for part in ("train", "test"))
    peer = make_pipeline(CountVectorizer(binary=True), KNeighborsClassifier(1, algorithm="brute", metric="cosine"))
    peer.fit(train["text"], train["class"])
    store.train("text", train, learner="bin-cat")
    model, texts = store.model("text"), list(test["text"])
    ours, theirs = seconds(lambda: model.classify_many(texts).labels), seconds(lambda: peer.predict(texts))
    name = "scikit-learn, sparse nearest neighbour"
    yield Row("`bin-cat` on CLINC150", "texts/s", len(texts) / ours, name, len(texts) / theirs, 2)
    accuracy = 100 * peer.score(texts, test["class"])
    yield Row("`bin-cat` accuracy on CLINC150", "%", 100 * model.evaluate(test).accuracy, name, accuracy)


def _a_million_rows(folder: Path) -> Iterator[Row]:
    """Rows of connect-4 drawn at random, with one cell in twenty drawn again so that few are identical."""
    chance, train = np.random.default_rng(0), frames("connect-4")[0]
    rows = train.sample(1_000_000, replace=True, random_state=0).reset_index(drop=True)
    for name in rows.columns[:-1]:
        rows[name] = rows[name].where(chance.random(len(rows)) > 0.05, chance.choice(list("box"), len(rows)))
    rows.to_csv(folder / "big.csv", index=False)
    rows.to_csv(folder / "big", index=False, header=False)
    rows[:1].to_csv(folder / "one", index=False, header=False)
    theirs = process("timbl", "-f", folder / "big", "-t", folder / "one", "-o", folder / "out", "-w2")
    where = "--store", folder / "big.fs"
    with threads(1):
        ours = process(KB, "train", "m", folder / "big.csv", "--learner", "ib1-ig", *where)
        first = process(KB, "classify", "m", "--set", f"{rows.columns[0]}=b", *where)
    yield Row("`kb train`, `ib1-ig`, 1,000,000 rows of 42 columns", "s", ours.seconds, "TiMBL", theirs.seconds, 2)
    yield Row("Its peak memory", "MB", ours.megabytes, goal=1024)
    yield Row("That, then `kb classify` of one row", "s", ours.seconds + first.seconds, "TiMBL", theirs.seconds)
    yield Row("Peak memory of `kb classify`", "MB", first.megabytes)
