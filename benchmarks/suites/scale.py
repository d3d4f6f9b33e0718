"""Every learner through the API on made-up data of growing size, beside scikit-learn's learner of the same family.

Then `auto` on half a million rows of real numbers, as a command.
"""

import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import kbstore
from kbstore.learners.training.registry import LEARNERS

from ..harness import KB, Row, process, seconds, threads

PEERS: dict[str, Callable[[], Any]] = {
    "neighbours": lambda: KNeighborsClassifier(1),
    "naive Bayes": MultinomialNB,
    "linear SVM": LinearSVC,
    "boosting": HistGradientBoostingClassifier,
    "tree": lambda: DecisionTreeClassifier(random_state=0),
}
FAMILIES = dict.fromkeys(["ib1", "ib1-ig", "bin-cat", "apc", "wapc"], "neighbours")
FAMILIES |= {"bin-pro": "naive Bayes", "svm-pro": "linear SVM", "scorecard": "boosting", "boosted-trees": "boosting"}
AT_A_MILLION = ["ib1", "ib1-ig", "bin-pro", "svm-pro", "c45"]
TESTED, LARGE = 1000, 500_000
LOADING = """
import sys, time
from kbstore import open
start = time.perf_counter()
open(sys.argv[1]).model(sys.argv[2]).classify({"x0": 1})
print(time.perf_counter() - start)
"""


def table(count: int, seed: int) -> pd.DataFrame:
    """Twelve columns of five values. The class depends on four of them, and is wrong in one row of a hundred."""
    chance = np.random.default_rng(seed)
    codes = chance.integers(5, size=(count, 12))
    labels = np.where(codes[:, 0] < 2, codes[:, 1] % 2, 2 + (codes[:, 2] > codes[:, 3]))
    labels = np.where(chance.random(count) < 0.01, chance.integers(4, size=count), labels)
    columns = {f"c{c}": np.array(list("vwxyz"))[codes[:, c]] for c in range(12)}
    return pd.DataFrame(columns | {"class": np.array(list("abcd"))[labels]})


def texts(count: int, seed: int) -> pd.DataFrame:
    """Nine words of 5,000, by Zipf's law. Three of them follow a ranking that each of 20 classes has for itself."""
    letters = np.random.default_rng(0).choice(list("abcdefghiklmnoprstu"), size=(5000, 6))
    chance, vocabulary = np.random.default_rng(seed), np.array(["".join(word) for word in letters])
    labels, ranks = chance.integers(20, size=count), chance.zipf(1.3, size=(count, 9))
    ranks[:, :3] += 200 * (labels[:, None] + 1)
    return pd.DataFrame({"text": list(map(" ".join, vocabulary[ranks % 5000])), "class": [f"k{c}" for c in labels]})


def measurements(count: int, seed: int) -> pd.DataFrame:
    """Thirty real numbers. The class depends on ten of them, through curves, a sum and a product, and on chance."""
    chance = np.random.default_rng(seed)
    x = chance.normal(size=(30, count))
    log_odds = 2 * np.sin(2 * x[0]) + x[1] ** 2 - 1 + x[2:7].sum(axis=0) / 2 + 2 * x[7] * x[8] * (x[9] > 0)
    labels = np.where(chance.logistic(size=count) < log_odds, "yes", "no")
    return pd.DataFrame({f"x{n}": column.round(6) for n, column in enumerate(x)} | {"class": labels})


def run(folder: Path) -> Iterator[Row]:
    with threads(2):
        yield from large_table(folder)
    with threads(1), threadpool_limits(1):
        for make, count in [(table, 100), (table, 10_000), (texts, 10_000), (table, 1_000_000)]:
            yield from _learners(folder, make, count)


def large_table(folder: Path) -> Iterator[Row]:
    path, work = folder / "large.fs", f"`auto`, {LARGE:,} rows of 30 real numbers"
    for count in (10_000, LARGE):  # The first loads the kernels.
        pyarrow.csv.write_csv(pyarrow.table(measurements(count, 1)), folder / "large.csv")
        training = process(KB, "train", f"rows-{count}", folder / "large.csv", "--store", path)
    yield Row(f"{work}: `kb train`", "s", training.seconds, goal=60)
    yield Row(f"{work}: its memory", "MB", training.megabytes, goal=2000)
    loading = process(sys.executable, "-c", LOADING, path, f"rows-{LARGE}", repeat=3)
    yield Row(f"{work}: open, load and answer once", "s", float(loading.output), goal=0.5)
    with kbstore.open(path) as store:
        model, test = store.model(f"rows-{LARGE}"), measurements(10 * TESTED, 2)
        case, accuracy = test.iloc[0].drop("class").to_dict(), model.evaluate(test).accuracy
        yield Row(f"{work}: one answer", "s", seconds(lambda: model.classify(case).label, 300), goal=0.0003)
        yield Row(f"{work}: accuracy of {model.info.learner}", "%", 100 * accuracy)


def _learners(folder: Path, make: Callable[[int, int], pd.DataFrame], count: int) -> Iterator[Row]:
    train, test, repeat = make(count, 1), make(TESTED, 2).drop(columns="class"), 2 if count < 10**6 else 1
    first = test.iloc[0].to_dict()

    @cache
    def peer(family: str) -> tuple[float, float, float]:
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=family == "linear SVM", dtype="float32")
        inputs, asked = (train["text"], test["text"]) if make is texts else (train[test.columns], test)
        model = make_pipeline(CountVectorizer(binary=True) if make is texts else encoder, PEERS[family]())
        fitting = seconds(lambda: model.fit(inputs, train["class"]), repeat)
        return fitting, seconds(lambda: model.predict(asked), repeat), seconds(lambda: model.predict(asked[:1]), 5)

    for learner in LEARNERS if count < 10**6 else AT_A_MILLION:
        if learner.endswith("apc") and count > 100:  # The analogy suite has their large sizes.
            continue
        if FAMILIES.get(learner) == "boosting" and make is texts:  # The peer takes no sparse rows.
            continue
        family, store = FAMILIES.get(learner, "tree"), kbstore.open(folder / f"{learner}.fs", create=True)
        work = f"`{learner}`, {count:,} {'texts' if make is texts else 'rows'}"
        ours = _ours(store, learner, train, test, first, repeat)
        for step, own, theirs in zip(
            ("train and commit", f"{TESTED:,} cases", "one case"), ours, peer(family), strict=True
        ):
            yield Row(f"{work}: {step}", "s", own, f"scikit-learn {family}", theirs)


def _ours(
    store: kbstore.Store, learner: str, train: pd.DataFrame, test: pd.DataFrame, case: dict[str, str], repeat: int
) -> tuple[float, float, float]:
    training = seconds(lambda: store.train("m", train, learner=learner, fresh=True), repeat)
    model = store.model("m")
    model.classify(case)
    return training, seconds(lambda: model.classify_many(test).labels), seconds(lambda: model.classify(case).label, 20)
