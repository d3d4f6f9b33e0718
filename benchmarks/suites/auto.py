"""`auto` on the business tables beside CatBoost, and on the ten classic tables.

CatBoost runs on a few of the business tables. With KB_BENCHMARK_ALL=1 it runs on all of them.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import pandas as pd
from catboost import CatBoostClassifier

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


def _catboost(inputs: pd.DataFrame) -> CatBoostClassifier:
    categories = list(inputs.select_dtypes("category"))
    return CatBoostClassifier(thread_count=CORES, cat_features=categories, verbose=False, allow_writing_files=False)
