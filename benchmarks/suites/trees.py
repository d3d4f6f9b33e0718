"""The trees: accuracy and size beside J48 and TiMBL, the time to build and to answer, and large data."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import kbstore
from kbstore.learners import training
from kbstore.readers import read

from ..harness import KB, TABLES, Row, data_file, process, seconds, threads
from ..peers import Timbl, Weka, frames, timbl, weka

TREES = ["bs-tree", "bd-tree", "igtree", "c45"]
PAPER = {"bs-tree": (92.7, 96.2, 92.8), "bd-tree": (89.2, 98.9, 95.4)}
"""The accuracy of a literal program on dimin, kr-vs-kp and car. Ties between features move it by two points or so."""
SKLEARN = "scikit-learn encoder and tree"


def run(folder: Path) -> Iterator[Row]:
    with threads(1), kbstore.open(folder / "trees.fs", create=True) as store:
        j48 = {table: weka(folder, table, "trees.J48") for table in TABLES}
        tables = ("dimin", "nursery", "splice", "kr-vs-kp", "adult", "connect-4")
        igtree = {table: timbl(folder, table, "-a1", "-w2") for table in tables}
        yield from _accuracy(store, j48, igtree)
        for table in ("connect-4", "adult"):
            yield from _speed(store, table, j48[table], igtree[table])
    yield from _large(folder)


def _tested(store: kbstore.Store, table: str, learner: str) -> float:
    store.train("m", data_file(f"tables/{table}.train"), learner=learner, fresh=True)
    return 100 * store.model("m").evaluate(data_file(f"tables/{table}.test")).accuracy


def _accuracy(store: kbstore.Store, j48: dict[str, Weka], igtree: dict[str, Timbl]) -> Iterator[Row]:
    accuracies, sizes = [], []
    for table in TABLES:
        accuracies.append(_tested(store, table, "c45"))
        sizes.append(_size_as_j48_counts(store.model("m"), frames(table)[0]))
    theirs = mean(each.accuracy for each in j48.values())
    yield Row("`c45`, mean accuracy on ten tables", "%", mean(accuracies), "Weka J48", theirs, -0.5)
    ratios = [size / each.size for size, each in zip(sizes, j48.values(), strict=True)]
    yield Row("`c45`, nodes on ten tables", "nodes", sum(sizes), "Weka J48", sum(e.size for e in j48.values()), 0.8)
    yield Row("`c45`, its largest size relative to J48's on any table", "times", max(ratios), goal=1.25)
    for table, peer in igtree.items():
        ours = _tested(store, table, "igtree")
        yield Row(f"`igtree`, accuracy on {table}", "%", ours, "TiMBL IGTree", peer.accuracy, -0.5)
    for learner, figures in PAPER.items():
        ours = mean(_tested(store, table, learner) for table in ("dimin", "kr-vs-kp", "car"))
        yield Row(f"`{learner}`, mean accuracy on dimin, kr-vs-kp and car", "%", ours, goal=round(mean(figures) - 1, 1))


def _size_as_j48_counts(model: kbstore.Model, train: pd.DataFrame) -> int:
    """J48 counts a leaf for each value that no instance of a node has. kb stores none, so they are added here."""
    kinds = model.show(depth=1).columns
    branches = {name: len(set(train[name]) - {"?"}) if kind == "nominal" else 2 for name, kind in kinds.items()}
    return 1 + sum(branches.get(node.as_dict()["asks"], 0) for node in model.query("nodes"))


def _pipeline(inputs: pd.DataFrame) -> Pipeline:
    """With dense single-precision columns, which scikit-learn's tree fits several times sooner than sparse ones."""
    nominal = [name for name, column in inputs.items() if column.dtype.kind not in "if"]
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype="float32")
    columns = make_column_transformer((encoder, nominal), remainder="passthrough")
    return make_pipeline(columns, DecisionTreeClassifier(random_state=0))


def _speed(store: kbstore.Store, table: str, j48: Weka, igtree: Timbl) -> Iterator[Row]:
    train, test = frames(table)
    inputs, test = train.drop(columns="class"), test.drop(columns="class")
    pipeline = _pipeline(inputs)
    fitting = min(
        (seconds(lambda: pipeline.fit(inputs, train["class"]), 2), SKLEARN), (j48.training_seconds, "Weka J48")
    )
    yield from _building(store, table, "c45", train, "a data frame", fitting)
    if table == "connect-4":  # TiMBL's time includes reading its file, so kb reads one too.
        file = data_file(f"tables/{table}.train")
        yield from _building(store, table, "igtree", file, "its file", (igtree.training_seconds, "TiMBL IGTree"))

    rate, peer = max(
        (len(test) / seconds(lambda: pipeline.predict(test), 5), SKLEARN), (igtree.cases_a_second, "TiMBL IGTree")
    )
    one, records = test[:1], test[:1000].to_dict("records")
    alone = seconds(lambda: pipeline.predict(one), 20)
    for learner in TREES:
        for approximate in (False, True):
            store.train("m", train, learner=learner, params={"approximate": approximate}, fresh=True)
            batch, each = _answering(store.model("m"), test, records)
            work = f"`{learner}` on {table}, {'approximate' if approximate else 'exact'}"
            yield Row(f"{work}: a batch", "rows/s", batch, peer, rate, None if approximate else 2)
            yield Row(f"{work}: one row", "s", each, SKLEARN, alone, None if approximate else 30)


def _answering(model: kbstore.Model, test: pd.DataFrame, records: list[dict[str, object]]) -> tuple[float, float]:
    batch = seconds(lambda: model.classify_many(test).labels, 5)
    return len(test) / batch, seconds(lambda: [model.classify(record).label for record in records]) / len(records)


def _building(
    store: kbstore.Store, table: str, learner: str, data: object, source: str, peer: tuple[float, str]
) -> Iterator[Row]:
    recipe = training.Recipe(learner)
    building = seconds(lambda: training.train(read(data, recipe.roles), recipe))
    yield Row(f"Building `{learner}` on {table}, from {source}", "s", building, peer[1], peer[0], 2)
    start = time.perf_counter()
    store.train("m", data, learner=learner, fresh=True)
    yield Row(f"Committing `{learner}` on {table}", "s", max(time.perf_counter() - start - building, 0))


def _large(folder: Path) -> Iterator[Row]:
    for name, file in {"CLINC150": "intents/clinc150.train", "connect-4": "tables/connect-4.train"}.items():
        for learner in TREES:
            store = folder / f"{name}-{learner}.fs"
            done = process(KB, "train", "m", data_file(file), "--learner", learner, "--store", store)
            yield Row(f"`kb train` of `{learner}` on {name}", "s", done.seconds, goal=60)
            yield Row(f"`kb train` of `{learner}` on {name}, peak memory", "MB", done.megabytes, goal=1024)
