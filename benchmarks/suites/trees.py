"""The trees: accuracy and size beside J48 and TiMBL, the time to build and to answer, and large data."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import pandas as pd

import kbstore

from ..harness import TABLES, Row, data_file, seconds, threads
from ..models import (
    EVERYTHING,
    SKLEARN,
    accuracy_on,
    answering_speed,
    large_data_rows,
    reading_rows,
    training_row,
    tree_pipeline,
)
from ..peers import Timbl, frames, timbl, weka, weka_seconds

TREES = ["bs-tree", "bd-tree", "igtree", "c45"]
PAPER = {"bs-tree": (92.7, 96.2, 92.8), "bd-tree": (89.2, 98.9, 95.4)}
"""The accuracy of a literal program on dimin, kr-vs-kp and car. Ties between features move it by two points or so."""


def run(folder: Path) -> Iterator[Row]:
    with threads(1), kbstore.open(folder / "trees.fs", create=True) as store:
        for table in ("connect-4", "adult"):
            yield from _speed(store, folder, table, timbl(folder, table, "-a1", "-w2"))
        if EVERYTHING:
            yield from _accuracy(store, folder)
    yield from reading_rows(folder, ["c45", "bd-tree"])
    if EVERYTHING:
        yield from large_data_rows(folder, TREES)


def _accuracy(store: kbstore.Store, folder: Path) -> Iterator[Row]:
    j48 = {table: weka(folder, table, "trees.J48") for table in TABLES}
    tables = ("dimin", "nursery", "splice", "kr-vs-kp", "adult", "connect-4")
    igtree = {table: timbl(folder, table, "-a1", "-w2") for table in tables}
    accuracies, sizes = [], []
    for table in TABLES:
        accuracies.append(accuracy_on(store, table, "c45"))
        sizes.append(_size_as_j48_counts(store.model("m"), frames(table)[0]))
    theirs = mean(each.accuracy for each in j48.values())
    yield Row("`c45`, mean accuracy on ten tables", "%", mean(accuracies), "Weka J48", theirs, -0.5)
    ratios = [size / each.size for size, each in zip(sizes, j48.values(), strict=True)]
    yield Row("`c45`, nodes on ten tables", "nodes", sum(sizes), "Weka J48", sum(e.size for e in j48.values()), 0.8)
    yield Row("`c45`, its largest size relative to J48's on any table", "times", max(ratios), goal=1.25)
    for table, peer in igtree.items():
        ours = accuracy_on(store, table, "igtree")
        yield Row(f"`igtree`, accuracy on {table}", "%", ours, "TiMBL IGTree", peer.accuracy, -0.5)
    for learner, figures in PAPER.items():
        ours = mean(accuracy_on(store, table, learner) for table in ("dimin", "kr-vs-kp", "car"))
        yield Row(f"`{learner}`, mean accuracy on dimin, kr-vs-kp and car", "%", ours, goal=round(mean(figures) - 1, 1))


def _size_as_j48_counts(model: kbstore.Model, train: pd.DataFrame) -> int:
    """J48 counts a leaf for each value that no instance of a node has. kb stores none, so they are added here."""
    kinds = model.show(depth=1).columns
    branches = {name: len(set(train[name]) - {"?"}) if kind == "nominal" else 2 for name, kind in kinds.items()}
    return 1 + sum(branches.get(node.as_dict()["asks"], 0) for node in model.query("nodes"))


def _speed(store: kbstore.Store, folder: Path, table: str, igtree: Timbl) -> Iterator[Row]:
    train, test = frames(table)
    inputs, test = train.drop(columns="class"), test.drop(columns="class")
    pipeline = tree_pipeline(inputs)
    fitting = [
        (seconds(lambda: pipeline.fit(inputs, train["class"]), 2), SKLEARN),
        (weka_seconds(folder, table, "trees.J48"), "Weka J48, warm"),
    ]
    yield training_row(folder, table, "c45", train, "a data frame", min(fitting))
    if table == "connect-4":  # TiMBL's time includes reading its file, so kb reads one too.
        file = data_file(f"tables/{table}.train")
        yield training_row(folder, table, "igtree", file, "its file", (igtree.training_seconds, "TiMBL IGTree"))

    rate, peer = max(
        (len(test) / seconds(lambda: pipeline.predict(test), 5), SKLEARN), (igtree.cases_a_second, "TiMBL IGTree")
    )
    one, records = test[:1], test[:1000].to_dict("records")
    alone = seconds(lambda: pipeline.predict(one), 20)
    for learner in TREES:
        for approximate in (False, True):
            store.train("m", train, learner=learner, params={"approximate": approximate}, fresh=True, force=True)
            batch, each = answering_speed(store.model("m"), test, records)
            work = f"`{learner}` on {table}, {'approximate' if approximate else 'exact'}"
            yield Row(f"{work}: a batch", "rows/s", batch, peer, rate, None if approximate else 2)
            yield Row(f"{work}: one row", "s", each, SKLEARN, alone, None if approximate else 30)
