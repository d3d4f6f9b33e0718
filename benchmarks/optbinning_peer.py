"""Fits optbinning's `Scorecard` on some tables, and prints each one's AUC and seconds as a line of JSON.

It runs as a script, since optbinning needs an environment of its own: python optbinning_peer.py FOLDER NAME...
"""

import json
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score


def measure(folder: Path, name: str) -> dict[str, float]:
    train, test = (pd.read_csv(folder / f"{name}.{part}.csv") for part in ("train", "test"))
    inputs = train.drop(columns="class").dropna(axis="columns", how="all")  # It fails on an empty column.
    positive = train["class"].value_counts().index[-1]
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        card = Scorecard(BinningProcess(list(inputs.columns)), LogisticRegression(max_iter=1000))
        card.fit(inputs, (train["class"] == positive).astype(int))
    seconds = time.perf_counter() - start
    auc = roc_auc_score(test["class"] == positive, card.predict_proba(test[inputs.columns])[:, 1])
    return {"auc": 100 * auc, "seconds": seconds}


if __name__ == "__main__":
    tables, *names = sys.argv[1:]
    measure(Path(tables), names[0])  # It loads the solver.
    for each in names:
        print(json.dumps(measure(Path(tables), each)))
