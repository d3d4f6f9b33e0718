"""`auto` on the business tables beside CatBoost, on the ten classic tables, and on many classes or columns.

It also times a first training, with no compiled kernels.

CatBoost runs on a few of the business tables. With KB_BENCHMARK_ALL=1 it runs on all of them.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.ensemble import RandomForestClassifier

import kbstore

from ..business import kb_outcome, mean_outcome, peer_outcome, table_names
from ..harness import TABLES, Row, data_file, threads

CORES = 2
READABLE = ("scorecard", "c45", "c45-rules", "foil")
QUICK = ("california_housing", "jm1", "telco_churn", "steel_plates")


def run(folder: Path) -> Iterator[Row]:
    with kbstore.open(folder / "kb.fs", create=True) as store, threads(CORES):
        yield from _business(store)
        accuracies = []
        for table in TABLES:
            chosen = store.train(table, data_file(f"tables/{table}.train")).learner
            accuracies.append(100 * store.model(table).evaluate(data_file(f"tables/{table}.test")).accuracy)
            yield Row(f"Accuracy on {table}, where auto chose {chosen}", "%", accuracies[-1])
        yield Row("Accuracy, mean of the ten tables", "%", mean(accuracies), goal=94.9)
        yield from _many_classes(store)
        yield from _many_columns(store)
        yield from _first_training(folder)


def _business(store: kbstore.Store) -> Iterator[Row]:
    names = table_names()
    compared = names if os.environ.get("KB_BENCHMARK_ALL") else QUICK
    kb_outcome(store, "sick", "auto")  # It loads the kernels.
    ours, theirs = {}, {}
    for name in names:
        ours[name] = kb_outcome(store, name, "auto")
        work = f"AUC on {name}, where auto chose {store.model(name).info.learner}"
        if name in compared:
            theirs[name] = peer_outcome(name, _catboost)
            yield Row(work, "%", ours[name].auc, "CatBoost", theirs[name].auc, goal=-1)
        else:
            yield Row(work, "%", ours[name].auc)
    whole, count = mean_outcome(list(ours.values())), len(names)
    yield Row(f"AUC, mean of the {count}", "%", whole.auc, goal=92.8)
    yield Row(f"Accuracy, mean of the {count}", "%", whole.accuracy, goal=89.8)
    unreadable = sum(store.model(name).info.learner not in READABLE for name in names)
    yield Row(f"Tables of the {count} whose model is too large to read", "", unreadable, goal=count - 7)
    own, peer = mean_outcome([ours[name] for name in compared]), mean_outcome(list(theirs.values()))
    yield Row(f"AUC, mean of {len(compared)}", "%", own.auc, "CatBoost", peer.auc, goal=0)
    yield Row(f"Accuracy, mean of {len(compared)}", "%", own.accuracy, "CatBoost", peer.accuracy)
    yield Row(f"Read, train and commit, mean of {len(compared)}", "s", own.seconds, "CatBoost", peer.seconds, goal=5)


def _many_classes(store: kbstore.Store) -> Iterator[Row]:
    letter = [pd.read_csv(data_file(f"tables/letter.{part}")) for part in ("train", "test")]
    tables = {"letter": letter, "100 clusters": _clusters(100, 5000), "1,000 clusters": _clusters(1000, 5000)}
    for name, (train, test) in tables.items():
        start = time.perf_counter()
        chosen = store.train("classes", train, fresh=True).learner
        seconds, start = time.perf_counter() - start, time.perf_counter()
        forest = RandomForestClassifier(n_jobs=CORES, random_state=0).fit(train.iloc[:, :-1], train.iloc[:, -1])
        forest_seconds = time.perf_counter() - start
        accuracy = 100 * store.model("classes").evaluate(test).accuracy
        forest_accuracy = 100 * forest.score(test.iloc[:, :-1], test.iloc[:, -1])
        yield Row(f"Accuracy on {name}, with {chosen}", "%", accuracy, "random forest", forest_accuracy, goal=0)
        yield Row(f"Train on {name}", "s", seconds, "random forest", forest_seconds, goal=1 / 3)


def _clusters(classes: int, rows: int) -> list[pd.DataFrame]:
    """Return `rows` training rows and 2,000 test rows of overlapping Gaussian clusters in ten dimensions."""
    generator, labels = np.random.default_rng(1), np.arange(rows + 2000) % classes
    points = 1.5 * generator.normal(size=(classes, 10))[labels] + generator.normal(size=(len(labels), 10))
    frame = pd.DataFrame(points.round(4)).add_prefix("x").assign(**{"class": [f"c{label}" for label in labels]})
    return [frame[:rows], frame[rows:]]


def _many_columns(store: kbstore.Store) -> Iterator[Row]:
    inputs = np.random.default_rng(1).normal(size=(1000, 2000)).round(3)
    frame = pd.DataFrame(inputs).add_prefix("x").assign(**{"class": inputs[:, :10].sum(axis=1) > 0})
    start = time.perf_counter()
    store.train("columns", frame)
    yield Row("Train on 1,000 rows of 2,000 columns", "s", time.perf_counter() - start, goal=15)


def _first_training(folder: Path) -> Iterator[Row]:
    program = "import kbstore; kbstore.open('kb.fs', create=True).train('m', 'rows.csv')"
    for table in ("letter", "nursery"):
        for rows, goal in ((100, 3), (10_000, 10)):
            place = folder / f"{table}-{rows}"
            place.mkdir()
            sample = pd.read_csv(data_file(f"tables/{table}.train")).sample(rows, random_state=0)
            sample.to_csv(place / "rows.csv", index=False)
            settings, start = os.environ | {"NUMBA_CACHE_DIR": str(place / "kernels")}, time.perf_counter()
            subprocess.run([sys.executable, "-c", program], cwd=place, env=settings, check=True)
            work = f"Start and train on {rows:,} rows of {table}, with an empty kernel cache"
            yield Row(work, "s", time.perf_counter() - start, goal=goal)


def _catboost(inputs: pd.DataFrame) -> CatBoostClassifier:
    categories = list(inputs.select_dtypes("category"))
    return CatBoostClassifier(thread_count=CORES, cat_features=categories, verbose=False, allow_writing_files=False)
