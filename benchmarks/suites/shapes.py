"""`auto` on many classes, beside a random forest, and on many columns. Everything has two threads.

With KB_BENCHMARK_ALL=1 it also times the shapes that take longest.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import kbstore

from ..harness import Row, data_file, threads

CORES, TREES = 2, 100


def run(folder: Path) -> Iterator[Row]:
    with kbstore.open(folder / "kb.fs", create=True) as store, threads(CORES):
        _train(store, _clusters(40, 2000)[0])  # It loads the kernels.
        yield from _many_classes(store)
        yield Row("Train on 1,000 rows of 2,000 columns", "s", _train(store, _wide(classes=2)), goal=15)
        if os.environ.get("KB_BENCHMARK_ALL"):
            yield from _slowest_shapes(store)


def _train(store: kbstore.Store, rows: pd.DataFrame, **options: Any) -> float:
    """Train the model `m`, and return the seconds that it took."""
    start = time.perf_counter()
    store.train("m", rows, fresh=True, **options)
    return time.perf_counter() - start


def _many_classes(store: kbstore.Store) -> Iterator[Row]:
    letter = [pd.read_csv(data_file(f"tables/letter.{part}")) for part in ("train", "test")]
    tables = {"letter": letter, "100 clusters": _clusters(100, 5000), "1,000 clusters": _clusters(1000, 5000)}
    for name, (train, test) in tables.items():
        seconds, model = _train(store, train), store.model("m")
        forest_accuracy, forest_seconds = _forest(train, test)
        work, accuracy = f"Accuracy on {name}, with {model.info.learner}", 100 * model.evaluate(test).accuracy
        yield Row(work, "%", accuracy, "random forest", forest_accuracy, goal=0)
        yield Row(f"Train on {name}", "s", seconds, "random forest", forest_seconds, goal=1 / 3)


def _forest(train: pd.DataFrame, test: pd.DataFrame) -> tuple[float, float]:
    """Return its accuracy and seconds. A forest for 1,000 classes takes gigabytes, so that is grown in parts."""
    trees_per_part, seconds, votes = TREES if train["class"].nunique() <= 100 else 10, 0.0, 0
    for part in range(TREES // trees_per_part):
        forest, start = RandomForestClassifier(trees_per_part, n_jobs=CORES, random_state=part), time.perf_counter()
        forest.fit(train.drop(columns="class"), train["class"])
        seconds += time.perf_counter() - start
        votes += forest.predict_proba(test.drop(columns="class"))
    return 100 * float((forest.classes_[np.argmax(votes, axis=1)] == test["class"]).mean()), seconds


def _slowest_shapes(store: kbstore.Store) -> Iterator[Row]:
    yield Row("Train on 1,000 rows of 2,000 columns and 10 classes", "s", _train(store, _wide(classes=10)))
    clusters, _ = _clusters(300, 5000)
    yield Row("Train on 300 clusters with fixed cuts", "s", _train(store, clusters, bins={"x0": [0, 1]}))
    generator = np.random.default_rng(1)
    inputs = generator.normal(size=(500_000, 12)).round(3)
    is_positive = inputs[:, 0] * inputs[:, 1] + inputs[:, 2] + generator.normal(size=len(inputs)) > 0
    long = pd.DataFrame(inputs).add_prefix("x").assign(**{"class": is_positive})
    yield Row("Train on 500,000 rows of 12 columns", "s", _train(store, long))
    shops = [f"s{number}" for number in generator.integers(50_000, size=150_000)]
    yield Row("Train on 150,000 rows with 50,000 nominal values", "s", _train(store, long[:150_000].assign(shop=shops)))


def _clusters(classes: int, rows: int) -> list[pd.DataFrame]:
    """Return `rows` training rows and 2,000 test rows of overlapping Gaussian clusters in ten dimensions."""
    generator, labels = np.random.default_rng(1), np.arange(rows + 2000) % classes
    points = 1.5 * generator.normal(size=(classes, 10))[labels] + generator.normal(size=(len(labels), 10))
    frame = pd.DataFrame(points.round(4)).add_prefix("x").assign(**{"class": [f"c{label}" for label in labels]})
    return [frame[:rows], frame[rows:]]


def _wide(classes: int) -> pd.DataFrame:
    """Return 1,000 rows of 2,000 columns, of which ten decide the class."""
    inputs = np.random.default_rng(1).normal(size=(1000, 2000)).round(3)
    labels = inputs[:, :10].sum(axis=1) > 0 if classes == 2 else inputs[:, :classes].argmax(axis=1)
    return pd.DataFrame(inputs).add_prefix("x").assign(**{"class": labels})
