"""The business tables, and the boosting libraries that kb is measured beside."""

import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import kbstore

from .harness import DATA, data_file

DATES = ("date", "arrival_date")
"""Columns that a peer gets as numbers, if they hold text."""


class Outcome(NamedTuple):
    """A model's figures on a test file, in percent, and the seconds that it took to train."""

    auc: float
    accuracy: float
    seconds: float


def table_names() -> list[str]:
    return sorted(path.name.split(".")[0] for path in DATA.glob("business/*.train.*"))


def peer_frames(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the training and test rows, with dates as seconds and other text as categories."""
    parts = [pd.read_csv(data_file(f"business/{name}.{part}")) for part in ("train", "test")]
    both = pd.concat(parts, ignore_index=True)
    for column in both.drop(columns="class").select_dtypes(exclude="number"):
        if column in DATES:
            both[column] = (pd.to_datetime(both[column]) - pd.Timestamp(0)).dt.total_seconds()
        else:
            both[column] = both[column].fillna("").astype(str).astype("category")
    return both[: len(parts[0])], both[len(parts[0]) :]


def kb_outcome(store: kbstore.Store, name: str, learner: str) -> Outcome:
    """Train from the file and commit, as a user would."""
    start = time.perf_counter()
    store.train(name, data_file(f"business/{name}.train"), learner=learner, fresh=True)
    seconds = time.perf_counter() - start
    result = store.model(name).evaluate(data_file(f"business/{name}.test"))
    assert result.auc is not None
    return Outcome(100 * result.auc, 100 * result.accuracy, seconds)


def peer_outcome(name: str, make: Callable[[pd.DataFrame], Any]) -> Outcome:
    """Fit the estimator that `make` gives for the inputs. Reading the file is not timed."""
    train, test = peer_frames(name)
    inputs = train.drop(columns="class")
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        model = make(inputs).fit(inputs, train["class"])
    seconds = time.perf_counter() - start
    chances, truth = model.predict_proba(test[inputs.columns]), test["class"].to_numpy()
    auc = np.mean([roc_auc_score(truth == label, chances[:, n]) for n, label in enumerate(model.classes_)])
    return Outcome(100 * float(auc), 100 * float((model.classes_[chances.argmax(axis=1)] == truth).mean()), seconds)


def mean_outcome(outcomes: list[Outcome]) -> Outcome:
    return Outcome(*np.mean(outcomes, axis=0).tolist())


def lesson_cost(store: kbstore.Store, path: Path, name: str, rows: list[dict[str, Any]]) -> tuple[float, float]:
    """Teach the rows one at a time, and return the median seconds and kilobytes of a lesson."""
    costs = []
    for row in rows:
        size, start = path.stat().st_size, time.perf_counter()
        store.learn(name, [row])
        costs.append((time.perf_counter() - start, (path.stat().st_size - size) / 1000))
    seconds, kilobytes = np.median(costs, axis=0).tolist()
    return seconds, kilobytes
