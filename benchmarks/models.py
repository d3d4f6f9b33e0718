"""The measurements that the tree and rule suites share."""

import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import kbstore
from kbstore.learners.training import training
from kbstore.readers import read

from .harness import KB, Row, data_file, process, seconds

SKLEARN = "scikit-learn encoder and tree"


def accuracy_on(store: kbstore.Store, table: str, learner: str) -> float:
    store.train("m", data_file(f"tables/{table}.train"), learner=learner, fresh=True)
    return 100 * store.model("m").evaluate(data_file(f"tables/{table}.test")).accuracy


def tree_pipeline(inputs: pd.DataFrame) -> Pipeline:
    """With dense single-precision columns, which scikit-learn's tree fits several times sooner than sparse ones."""
    nominal = [name for name, column in inputs.items() if column.dtype.kind not in "if"]
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype="float32")
    columns = make_column_transformer((encoder, nominal), remainder="passthrough")
    return make_pipeline(columns, DecisionTreeClassifier(random_state=0))


def answering_speed(model: kbstore.Model, test: pd.DataFrame, records: list[dict[str, object]]) -> tuple[float, float]:
    batch = seconds(lambda: model.classify_many(test).labels, 5)
    return len(test) / batch, seconds(lambda: [model.classify(record).label for record in records]) / len(records)


def building_rows(
    store: kbstore.Store, table: str, learner: str, data: object, source: str, peer: tuple[float, str]
) -> Iterator[Row]:
    recipe = training.Recipe(learner)
    building = seconds(lambda: training.train(read(data, recipe.roles), recipe))
    yield Row(f"Building `{learner}` on {table}, from {source}", "s", building, peer[1], peer[0], 2)
    start = time.perf_counter()
    store.train("m", data, learner=learner, fresh=True)
    yield Row(f"Committing `{learner}` on {table}", "s", max(time.perf_counter() - start - building, 0))


def large_data_rows(folder: Path, learners: list[str]) -> Iterator[Row]:
    for name, file in {"CLINC150": "intents/clinc150.train", "connect-4": "tables/connect-4.train"}.items():
        for learner in learners:
            store = folder / f"{name}-{learner}.fs"
            done = process(KB, "train", "m", data_file(file), "--learner", learner, "--store", store)
            yield Row(f"`kb train` of `{learner}` on {name}", "s", done.seconds, goal=60)
            yield Row(f"`kb train` of `{learner}` on {name}, peak memory", "MB", done.megabytes, goal=1024)
