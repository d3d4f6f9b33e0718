"""A lender's scorecard, with no pairs, beside optbinning's; a table of 2,000 columns; and row weights.

optbinning needs an older protobuf than the other peers do. KB_OPTBINNING_PYTHON names the Python of an environment
that has it, and without that its rows are left out.
"""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kbstore

from ..business import peer_frames, table_names
from ..harness import Row, data_file, threads

PEER = "optbinning's `Scorecard`"
WIDE_ROWS, WIDE_COLUMNS, USEFUL_COLUMNS = 5000, 2000, 10
SAMPLED_TABLES = ("bank_marketing", "credit_card_default", "hotel_reservations")
WEIGHING_LEARNERS = ("scorecard", "boosted-trees", "svm-pro", "c45")


def run(folder: Path) -> Iterator[Row]:
    with kbstore.open(folder / "kb.fs", create=True) as store, threads(1):
        yield from _beside_optbinning(store, folder)
        yield _wide_table(store)
        yield from _weights(store)


def _beside_optbinning(store: kbstore.Store, folder: Path) -> Iterator[Row]:
    names = []
    for name in table_names():
        train, test = peer_frames(name)
        if train["class"].nunique() == 2:
            train.to_csv(folder / f"{name}.train.csv", index=False)
            test.to_csv(folder / f"{name}.test.csv", index=False)
            names.append(name)
    _without_pairs(store, "sick")  # It loads the kernels.
    auc, seconds = np.mean([_without_pairs(store, name) for name in names], axis=0).tolist()
    work = f"`scorecard` with no pairs, mean of {len(names)}"
    yield Row(f"{work}: AUC", "%", auc, goal=89.4)
    if python := os.environ.get("KB_OPTBINNING_PYTHON"):
        command = [python, "-P", str(Path(__file__).parents[1] / "optbinning_peer.py"), str(folder), *names]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        peer = pd.DataFrame(json.loads(line) for line in printed.splitlines() if line.startswith("{")).mean()
        yield Row(f"{work}: AUC", "%", auc, PEER, peer["auc"], goal=0)
        yield Row(f"{work}: read, train and commit", "s", seconds, f"{PEER}, fit alone", peer["seconds"], goal=2)


def _without_pairs(store: kbstore.Store, name: str) -> tuple[float, float]:
    """Return the AUC on the test file, and the seconds to train from the file and commit."""
    start = time.perf_counter()
    store.train(name, data_file(f"business/{name}.train"), learner="scorecard", params={"pairs": 0}, fresh=True)
    seconds = time.perf_counter() - start
    return 100 * (store.model(name).evaluate(data_file(f"business/{name}.test")).auc or 0), seconds


def _wide_table(store: kbstore.Store) -> Row:
    chance = np.random.default_rng(0)
    numbers = chance.normal(size=(WIDE_ROWS, WIDE_COLUMNS)).round(2)
    table = pd.DataFrame(numbers).add_prefix("x")
    table["class"] = np.where(
        numbers[:, :USEFUL_COLUMNS].sum(axis=1) / 2 > chance.logistic(size=WIDE_ROWS), "yes", "no"
    )
    store.train("wide", table, learner="scorecard")
    terms = {tuple(rule.values) for rule in store.model("wide").query("rules") if rule.values}
    return Row(f"Terms kept of {WIDE_COLUMNS:,} columns, of which {USEFUL_COLUMNS} matter", "", len(terms), goal=30)


def _weights(store: kbstore.Store) -> Iterator[Row]:
    for name in SAMPLED_TABLES:
        rows = pd.read_csv(data_file(f"business/{name}.train"))
        is_common = rows["class"] == rows["class"].mode()[0]
        is_kept = ~is_common | (np.random.default_rng(0).random(len(rows)) < 0.1)
        sample = rows.assign(weight=np.where(is_common, 10, 1))[is_kept]
        for learner in WEIGHING_LEARNERS:
            store.train(f"{name}-sample", sample, label="class", weight="weight", learner=learner, fresh=True)
            rates = store.model(f"{name}-sample").evaluate(data_file(f"business/{name}.test")).cut_offs
            assert rates is not None
            work = (
                f"`{learner}` on a weighted tenth of the common class of {name}: relative error of the mean probability"
            )
            yield Row(work, "", abs(rates.predicted / rates.observed - 1), goal=0.1)
