"""`scorecard` beside EBM, `boosted-trees` beside LightGBM, and what a lesson costs. Everything has one thread.

EBM runs on a few of the business tables. With KB_BENCHMARK_ALL=1 it runs on all of them, and 500 lessons are taught
one at a time and not in batches.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier
from lightgbm import LGBMClassifier

import kbstore
from kbstore.learners.boosting.boosted_trees import BoostedTrees

from ..business import kb_outcome, lesson_cost, mean_outcome, peer_frames, peer_outcome, table_names
from ..harness import Row, data_file, seconds, threads

QUICK = ("phoneme", "telco_churn", "jm1", "mammography")
TREES, LEAVES = 500, 31
TAUGHT_ROWS, LESSONS, TIMED_LESSONS, EXPLAINED = 30_000, 500, 10, 100
EVERYTHING = bool(os.environ.get("KB_BENCHMARK_ALL"))


def run(folder: Path) -> Iterator[Row]:
    with kbstore.open(folder / "kb.fs", create=True) as store, threads(1):
        yield from _scorecard(store)
        for name in ("bank_marketing", "electricity"):
            yield from _trees(store, name)
        for learner in ("scorecard", "boosted-trees"):
            yield from _lessons(store, folder / "kb.fs", learner)


def _scorecard(store: kbstore.Store) -> Iterator[Row]:
    kb_outcome(store, "sick", "scorecard")  # It loads the kernels.
    ours = {name: kb_outcome(store, name, "scorecard") for name in table_names()}
    yield Row(f"`scorecard`: AUC, mean of the {len(ours)}", "%", mean_outcome(list(ours.values())).auc, goal=92.0)
    compared = list(ours) if EVERYTHING else QUICK
    own = mean_outcome([ours[name] for name in compared])
    peer = mean_outcome([peer_outcome(name, _ebm) for name in compared])
    work = f"`scorecard`, mean of {len(compared)}"
    yield Row(f"{work}: AUC", "%", own.auc, "EBM, one bag", peer.auc, goal=0)
    yield Row(f"{work}: read, train and commit", "s", own.seconds, "EBM, one bag", peer.seconds, goal=10)


def _ebm(inputs: pd.DataFrame) -> ExplainableBoostingClassifier:
    return ExplainableBoostingClassifier(outer_bags=1, n_jobs=1)


def _trees(store: kbstore.Store, name: str) -> Iterator[Row]:
    """Both get the same data frames, and offer every tree all rows, columns and cuts."""
    train, test = peer_frames(name)
    inputs, asked = train.drop(columns="class"), test.drop(columns="class")
    params = {"rounds": TREES, "leaves": LEAVES, "rate": 0.1, "row_share": 1, "column_share": 1, "cuts": 255}
    peer = LGBMClassifier(n_estimators=TREES, num_leaves=LEAVES, n_jobs=1, verbose=-1)
    work = f"`boosted-trees`, {TREES} trees of {LEAVES} leaves on {name}"
    own = seconds(lambda: store.train("trees", train, learner="boosted-trees", params=params, fresh=True), 2)
    theirs = seconds(lambda: peer.fit(inputs, train["class"]), 2)
    model = store.model("trees")
    fitting = seconds(lambda: BoostedTrees.fitted(model.classifier.learner.data, params), 2)
    yield Row(f"{work}: fit", "s", fitting, "LightGBM", theirs, goal=1)
    yield Row(f"{work}: read, fit, estimate and commit", "s", own, "LightGBM's fit", theirs)
    accuracy = 100 * model.evaluate(test).accuracy
    yield Row(f"{work}: accuracy", "%", accuracy, "LightGBM", 100 * peer.score(asked, test["class"]))
    own, theirs = seconds(lambda: model.classify_many(asked).labels), seconds(lambda: peer.predict(asked))
    yield Row(f"{work}: a batch", "rows/s", len(asked) / own, "LightGBM", len(asked) / theirs, goal=2)
    case, frame = asked.iloc[0].to_dict(), asked[:1]
    own, theirs = seconds(lambda: model.classify(case).label, 300), seconds(lambda: peer.predict(frame), 50)
    yield Row(f"{work}: one row", "s", own, "LightGBM", theirs, goal=10)
    own = seconds(lambda: [answer.explain() for answer in model.classify_many(asked[:EXPLAINED])])
    theirs = seconds(lambda: peer.predict(asked[:EXPLAINED], pred_contrib=True))
    yield Row(f"{work}: {EXPLAINED} explanations", "s", own, "LightGBM's `pred_contrib`", theirs, goal=10)


def _lessons(store: kbstore.Store, path: Path, learner: str) -> Iterator[Row]:
    rows = pd.read_csv(data_file("business/bank_marketing.train"))[: TAUGHT_ROWS + LESSONS]
    lessons, single = rows[TAUGHT_ROWS:].to_dict("records"), LESSONS if EVERYTHING else TIMED_LESSONS
    store.train("taught", rows[:TAUGHT_ROWS], learner=learner, fresh=True)
    model, case = store.model("taught"), rows.drop(columns="class").iloc[0].to_dict()
    yield Row(f"`{learner}`: answer and explain one row", "s", seconds(lambda: model.classify(case).explain(), 300))
    if single < LESSONS:
        store.learn("taught", lessons[:-single])
    time, size = lesson_cost(store, path, "taught", lessons[-single:])
    yield Row(f"`{learner}`: a lesson on {TAUGHT_ROWS:,} rows", "s", time, goal=0.5)
    yield Row(f"`{learner}`: what that lesson stores", "KB", size, goal=200)
    store.train("fresh", rows, learner=learner, fresh=True)
    test = data_file("business/bank_marketing.test")
    taught, fresh = (100 * store.model(name).evaluate(test).accuracy for name in ("taught", "fresh"))
    yield Row(f"`{learner}`: accuracy after {LESSONS} lessons", "%", taught, "a fresh training", fresh, goal=-0.5)
