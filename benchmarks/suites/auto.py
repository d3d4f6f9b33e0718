"""`auto` beside a random forest for accuracy, and beside scikit-learn's grid search for time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import kbstore

from ..harness import KB, TABLES, Row, data_file, process, seconds, threads
from ..peers import frames

CORES = 2
TIMED = {"dimin": 5, "splice": 5, "connect-4": 60}
"""The most seconds for the whole command. The first two tables have up to 3,000 rows."""


def run(folder: Path) -> Iterator[Row]:
    with kbstore.open(folder / "kb.fs", create=True) as store, threads(CORES):
        ours, theirs = [], []
        for table in TABLES:
            train, test = frames(table)
            chosen = store.train(table, data_file(f"tables/{table}.train")).learner
            ours.append(100 * store.model(table).evaluate(data_file(f"tables/{table}.test")).accuracy)
            forest = _pipeline(RandomForestClassifier(random_state=0, n_jobs=CORES)).fit(*_split(train))
            theirs.append(100 * forest.score(*_split(test)))
            yield Row(f"auto on {table}, which chose {chosen}", "%", ours[-1], "random forest", theirs[-1])
        yield Row("auto, mean of the ten tables", "%", mean(ours), "random forest", mean(theirs), goal=0)
        yield Row("auto, mean of the ten tables", "%", mean(ours), goal=94.5)
        for table, most in TIMED.items():
            path, repeat = data_file(f"tables/{table}.train"), 1 if most > 5 else 3
            command = process(KB, "train", table, path, "--fresh", "--store", folder / "kb.fs", repeat=repeat)
            yield Row(f"`kb train` with auto on {table}, as a process", "s", command.seconds, goal=most)
            own = seconds(partial(store.train, table, path, fresh=True), repeat)
            peer = seconds(partial(_search, frames(table)[0]), repeat)
            yield Row(f"auto on {table}, in a warm process", "s", own, "five-fold search", peer, goal=2)


def _search(train: pd.DataFrame) -> None:
    """The smallest search there is: a tree, nearest neighbours and a forest, each with its defaults."""
    models = [DecisionTreeClassifier(random_state=0), KNeighborsClassifier(), RandomForestClassifier(random_state=0)]
    GridSearchCV(_pipeline(models[0]), {"model": models}, cv=5, n_jobs=CORES).fit(*_split(train))


def _pipeline(model: object) -> Pipeline:
    values = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype="float32")
    columns = make_column_transformer((MinMaxScaler(), make_column_selector(dtype_include="number")), remainder=values)
    return Pipeline([("columns", columns), ("model", model)])


def _split(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    return frame.drop(columns="class"), frame["class"]
