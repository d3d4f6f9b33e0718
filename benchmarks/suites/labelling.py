"""Suggested labels beside random ones, and the audit beside cleanlab."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

import kbstore

from ..harness import KB, Row, data_file, process

INTENTS = ["intents/banking77", "intents/clinc150"]
TABLES = ["business/dry_bean", "business/telco_churn"]
RARE = ["business/mammography", "business/sick"]
ROUNDS, BATCH, SEEDS = 3, 150, 3


def run(folder: Path) -> Iterator[Row]:
    store = kbstore.open(folder / "kb.fs", create=True)
    for name in INTENTS + TABLES:
        train, test = (pd.read_csv(data_file(f"{name}.{part}")) for part in ("train", "test"))
        seeds = range(SEEDS if name in INTENTS else 1)
        suggested, random = np.mean([_active(store, train, test, seed) for seed in seeds], axis=0)
        yield Row(f"Accuracy after 450 suggested labels, {name}", "%", suggested, "900 random labels", random, 0)
        yield from _audit(store, name, train)
    for name in RARE:
        rows = pd.read_csv(data_file(f"{name}.train"), dtype={"class": str})
        counts = rows["class"].value_counts()
        store.train("m", rows, fresh=True)
        listed = sum(each.label == counts.idxmin() for each in store.model("m").audit(top=None))
        yield Row(
            f"Rows in 100 of the rare class that the audit lists, {name}", "", 100 * listed / counts.min(), goal=20
        )
        yield from _audit(store, name, rows)
    texts = pd.read_csv(data_file("intents/clinc150.train"))
    store.train("m", texts, fresh=True)
    pool = pd.concat([texts["text"] + f" {number}" for number in range(7)])[:100_000]
    pool.to_csv(folder / "pool.csv", index=False)
    done = process(KB, "suggest", "m", folder / "pool.csv", "--top", BATCH, "--store", folder / "kb.fs", repeat=2)
    yield Row("`kb suggest` from 100,000 texts", "s", done.seconds, goal=5)


def _active(store: kbstore.Store, train: pd.DataFrame, test: pd.DataFrame, seed: int) -> tuple[float, float]:
    """From five examples a class: the accuracy with suggested labels, and with twice as many random ones."""
    label, shuffled = train.columns[-1], train.sample(frac=1, random_state=seed)
    known = shuffled.groupby(label).head(5)
    pool = shuffled.drop(known.index)

    def accuracy(rows: pd.DataFrame) -> float:
        store.train("m", rows, fresh=True)
        return 100 * store.model("m").evaluate(test).accuracy

    random = accuracy(pd.concat([known, pool[: 2 * ROUNDS * BATCH]]))
    for _ in range(ROUNDS):
        store.train("m", known, fresh=True)
        picked = pool.iloc[[each.row - 1 for each in store.model("m").suggest(pool.drop(columns=label), top=BATCH)]]
        known, pool = pd.concat([known, picked]), pool.drop(picked.index)
    return accuracy(known), random


def _audit(store: kbstore.Store, name: str, rows: pd.DataFrame) -> Iterator[Row]:
    """One label in twenty is changed at random. Precision is among as many suspects as were planted."""
    label, chance = rows.columns[-1], np.random.default_rng(0)
    classes, y = np.unique(rows[label].astype(str), return_inverse=True)
    planted = chance.choice(len(rows), len(rows) // 20, replace=False)
    y[planted] = (y[planted] + chance.integers(1, len(classes), len(planted))) % len(classes)
    store.train("m", rows.assign(**{label: classes[y]}), fresh=True)
    start = time.perf_counter()
    ours = [each.id - 1 for each in store.model("m").audit(top=len(planted))]
    middle = time.perf_counter()
    if name in INTENTS:
        inputs, peer = rows["text"], make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10))
    else:
        inputs, peer = (
            pd.get_dummies(rows.drop(columns=label).dropna(axis=1, how="all")),
            HistGradientBoostingClassifier(random_state=0),
        )
    quality = get_label_quality_scores(y, cross_val_predict(peer, inputs, y, cv=5, method="predict_proba"))
    end = time.perf_counter()
    precisions = [100 * np.isin(planted, found).mean() for found in (ours, np.argsort(quality)[: len(planted)])]
    yield Row(f"Planted labels at the top of the audit, {name}", "%", precisions[0], "cleanlab", precisions[1], 0)
    yield Row("Its time", "s", middle - start, "cleanlab", end - middle, 2)
