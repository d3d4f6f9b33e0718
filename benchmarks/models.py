"""The measurements that the tree and rule suites share."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import kbstore

from .harness import KB, Row, data_file, process, seconds

EVERYTHING = bool(os.environ.get("KB_BENCHMARK_ALL"))
"""Also run the comparisons that take minutes."""
SKLEARN = "scikit-learn encoder and tree"


def accuracy_on(store: kbstore.Store, table: str, learner: str) -> float:
    store.train("m", data_file(f"tables/{table}.train"), learner=learner, fresh=True, force=True)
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


def training_row(folder: Path, table: str, learner: str, data: object, source: str, peer: tuple[float, str]) -> Row:
    """Each training is the first in a new store, so that it shares no records and commits everything."""

    def train() -> None:
        with tempfile.TemporaryDirectory(dir=folder) as new, kbstore.open(Path(new) / "kb.fs", create=True) as store:
            store.train("m", data, learner=learner)

    return Row(
        f"Training and committing `{learner}` on {table}, from {source}", "s", seconds(train), peer[1], peer[0], 2
    )


def reading_rows(folder: Path, learners: list[str]) -> Iterator[Row]:
    """`kb show` and `kb diff` of a large model, before and after one lesson."""
    where = "--store", folder / "reading.fs"
    with kbstore.open(where[1], create=True) as store:
        for learner in learners:
            store.train(learner, data_file("intents/clinc150.train"), learner=learner)
            store.learn(learner, [{"text": "what is the weather for my card", "class": "balance"}])
    for learner in learners:
        yield Row(f"`kb show` of `{learner}` on CLINC150", "s", process(KB, "show", learner, *where, repeat=2).seconds)
        compared = process(KB, "diff", f"{learner}@1", f"{learner}@2", *where, repeat=2)
        yield Row(f"`kb diff` of `{learner}` on CLINC150, after a lesson", "s", compared.seconds)


def large_data_rows(folder: Path, learners: list[str]) -> Iterator[Row]:
    for name, file in {"CLINC150": "intents/clinc150.train", "connect-4": "tables/connect-4.train"}.items():
        for learner in learners:
            store = folder / f"{name}-{learner}.fs"
            done = process(KB, "train", "m", data_file(file), "--learner", learner, "--store", store)
            yield Row(f"`kb train` of `{learner}` on {name}", "s", done.seconds, goal=60)
            yield Row(f"`kb train` of `{learner}` on {name}, peak memory", "MB", done.megabytes, goal=1024)
