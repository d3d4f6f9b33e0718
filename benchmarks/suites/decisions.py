"""The policy: how often a promised precision is missed, and the total cost beside a tuned threshold on LightGBM."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

import kbstore
from kbstore.learners.answering.promise import threshold_for_precision
from kbstore.learners.support.arrays import Flags, Floats

from ..harness import Row, data_file

PRECISION, SPLITS, COST = 0.95, 200, 10
PROMISED = ["intents/banking77", "intents/clinc150", "business/bank_marketing", "business/hotel_reservations"]
COSTLY = ["business/bank_marketing", "business/credit_card_default", "business/telco_churn", "business/mammography"]


def run(folder: Path) -> Iterator[Row]:
    yield from map(_gentle_fall, (2000, 5000, 20_000))
    with kbstore.open(folder / "kb.fs", create=True) as store:
        for path in dict.fromkeys(PROMISED + COSTLY):
            name = path.split("/")[1]
            store.train(name, data_file(f"{path}.train"))
            if path in PROMISED:
                yield from _promises(store, name, data_file(f"{path}.test"))
            if path in COSTLY:
                yield _costs(store, name, data_file(f"{path}.train"), data_file(f"{path}.test"))


def _gentle_fall(rows: int) -> Row:
    """Promise 90% where the true precision falls evenly from 93% to 85%, and try new samples of the same size."""
    chance, granted, misses = np.random.default_rng(0), 0, list[float]()
    confidence, truth = np.linspace(1, 0, rows), np.linspace(0.93, 0.85, rows)
    for _ in range(1000):
        with suppress(kbstore.InputError):
            answered = threshold_for_precision(confidence, chance.random(rows) < truth, 0.9, "rows").answered
            granted += 1
            misses.append(float(np.mean(chance.binomial(answered, truth[:answered].mean(), 100) < 0.9 * answered)))
    work = f"New samples in 100 that miss a granted 90%, on {rows:,} rows; {granted / 10:.0f}% of promises are granted"
    return Row(work, "", 100 * float(np.mean(misses)), goal=12)


def _promises(store: kbstore.Store, name: str, test: Path) -> Iterator[Row]:
    """Set the threshold on half of the test file, as `--on` does, and try it on the other half."""
    answers = store.model(name).classify_many(test)
    confidence = np.where(answers.abstained, -1, answers.best_confidence)
    right = np.array(answers.labels) == pd.read_csv(test, dtype=str)["class"].to_numpy()
    tries = []
    for seed in range(SPLITS):
        known, new = np.array_split(np.random.default_rng(seed).permutation(len(right)), 2)
        known = known[confidence[known] >= 0]
        bounded = threshold_for_precision(confidence[known], right[known], PRECISION, name).threshold
        given = [confidence[new] >= cut for cut in (bounded, _naive_threshold(confidence[known], right[known]))]
        tries.append([(right[new][each].mean() < PRECISION, each.mean()) for each in given])
    (misses, coverage), (naive_misses, naive_coverage) = 100 * np.mean(tries, axis=0)
    work = f"Splits in 100 that miss 95% precision on {name}; {naive_misses:.0f} with the naive threshold"
    yield Row(work, "", misses, goal=15)
    goal = -3 if name == "banking77" else None
    yield Row(f"Coverage at 95% precision on {name}", "%", coverage, "the naive threshold", naive_coverage, goal)
    for path in [None, *test.parent.glob(f"{name}.val.*")]:
        source = "held-out rows" if path is None else "the validation file"
        store.policy(name, precision=PRECISION, on=path)
        result = store.model(name).evaluate(test)
        work = f"Precision on {name} with the threshold from {source}, answering {result.coverage:.1%}"
        yield Row(work, "%", 100 * (result.precision or 0), goal=100 * PRECISION)
    store.policy(name, unset="precision")


def _naive_threshold(confidence: Floats, right: Flags) -> float:
    """Return the lowest confidence from which the measured precision is high enough."""
    order = np.argsort(-confidence)
    enough = np.cumsum(right[order]) >= PRECISION * np.arange(1, len(order) + 1)
    return float(confidence[order][enough][-1])


def _costs(store: kbstore.Store, name: str, train_file: Path, test_file: Path) -> Row:
    both = pd.concat([pd.read_csv(path, dtype={"class": str}) for path in (train_file, test_file)], keys=[0, 1])
    labels = both.pop("class")
    rare = labels.value_counts().idxmin()
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number").columns, "category"))
    both.columns = [f"x{number}" for number in range(both.shape[1])]
    scorer = make_scorer(_total_cost, greater_is_better=False)
    peer = TunedThresholdClassifierCV(LGBMClassifier(verbose=-1, n_jobs=1), scoring=scorer, random_state=0)
    peer.fit(both.loc[0], labels.loc[0] == rare)
    store.policy(name, cost={rare: COST})
    ours = np.array(store.model(name).classify_many(test_file).labels) == rare
    own, theirs = (_total_cost(labels.loc[1] == rare, flagged) for flagged in (ours, peer.predict(both.loc[1])))
    return Row(f"Total cost on {name}, a miss of {rare!r} costing {COST}", "", own, "tuned LightGBM", theirs, goal=1)


def _total_cost(truth: Flags, flagged: Flags) -> float:
    return float(COST * (truth & ~flagged).sum() + (~truth & flagged).sum())
