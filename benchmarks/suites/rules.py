"""The rule learners: accuracy and size, building beside Weka, answering beside TiMBL and scikit-learn, large data."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import mean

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
from ..peers import frames, timbl, weka, weka_seconds

RULES = ["foil", "bin-rules", "c45-rules", "se-tree"]
LITERAL = {
    "foil": {"dimin": 96.0, "kr-vs-kp": 99.4, "car": 95.1},
    "bin-rules": {"dimin": 93.1, "kr-vs-kp": 97.0, "car": 96.8},
}
"""The accuracy of a literal program with the exact test."""


def run(folder: Path) -> Iterator[Row]:
    with threads(1), kbstore.open(folder / "rules.fs", create=True) as store:
        yield from _accuracy(store)
        yield from _beside_weka(store, folder, "nursery")
        yield from _speed(store, folder, "adult")
        if EVERYTHING:
            yield from _beside_c45(store)
            yield from _beside_weka(store, folder, "letter")
            yield from _speed(store, folder, "connect-4")
    yield from reading_rows(folder, ["foil", "se-tree"])
    if EVERYTHING:
        yield from large_data_rows(folder, RULES)


def _accuracy(store: kbstore.Store) -> Iterator[Row]:
    for learner, figures in LITERAL.items():
        for table, figure in figures.items():
            train, params = data_file(f"tables/{table}.train"), {"approximate": False}
            store.train("m", train, learner=learner, params=params, fresh=True, force=True)
            accuracy = store.model("m").evaluate(data_file(f"tables/{table}.test")).accuracy
            yield Row(f"`{learner}`, exact, accuracy on {table}", "%", 100 * accuracy, goal=figure - 1)


def _beside_c45(store: kbstore.Store) -> Iterator[Row]:
    ours, theirs, rules, leaves = [], [], [], []
    for table in TABLES:
        ours.append(accuracy_on(store, table, "c45-rules"))
        rules.append(sum(bool(rule.literals) for rule in store.model("m").query("rules")))
        theirs.append(accuracy_on(store, table, "c45"))
        leaves.append(sum(not node.children for node in store.model("m").query("nodes")))
    yield Row("`c45-rules`, mean accuracy on ten tables", "%", mean(ours), "`c45`", mean(theirs), -1)
    yield Row("`c45-rules`, rules on ten tables, defaults apart", "", sum(rules), "leaves of `c45`", sum(leaves), 1)
    for table, count, most in zip(TABLES, rules, leaves, strict=True):
        if count >= most:
            yield Row(f"`c45-rules`, rules on {table}, where they are no fewer", "", count, "leaves of `c45`", most)


def _beside_weka(store: kbstore.Store, folder: Path, table: str) -> Iterator[Row]:
    """PART is Weka's quicker rule learner: JRip takes several times as long."""
    peer = weka_seconds(folder, table, "rules.PART"), "Weka PART, warm"
    theirs, train = weka(folder, table, "rules.PART").accuracy, frames(table)[0]
    for learner in RULES[:3]:
        yield training_row(folder, table, learner, train, "a data frame", peer)
        yield Row(f"`{learner}`, accuracy on {table}", "%", accuracy_on(store, table, learner), "Weka PART", theirs)


def _speed(store: kbstore.Store, folder: Path, table: str) -> Iterator[Row]:
    train, test = frames(table)
    labels, test = train["class"], test.drop(columns="class")
    pipeline = tree_pipeline(test).fit(train[test.columns], labels)
    rates = {
        SKLEARN: len(test) / seconds(lambda: pipeline.predict(test), 5),
        "TiMBL IGTree": timbl(folder, table, "-a1", "-w2").cases_a_second,
    }
    faster, first = max(rates, key=rates.__getitem__), test[:1]
    alone = seconds(lambda: pipeline.predict(first), 20)
    for learner, exact in product(RULES, (True, False) if table == "connect-4" else (True,)):
        store.train("m", train, learner=learner, params={"approximate": not exact}, fresh=True, force=True)
        batch, each = answering_speed(store.model("m"), test, test[:1000].to_dict("records"))
        work = f"`{learner}` on {table}, {'exact' if exact else 'approximate'}"
        yield Row(f"{work}: a batch", "rows/s", batch, faster, rates[faster], 2 if exact else None)
        yield Row(f"{work}: one row", "s", each, SKLEARN, alone, 30 if exact else None)
