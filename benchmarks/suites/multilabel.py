"""Several labels a row, beside scikit-learn's one-vs-rest SVM; with embeddings; and how it grows with the labels."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import kbstore

from ..harness import KB, Row, data_file, process, seconds, threads
from .semantic import ONNX

MICRO_F1_GOALS = {"nlupp_banking": 88.0, "goemotions": 58.0}
PEER, TUNED_PEER = "One-vs-rest SVM", "The same, tuned"
LESSONS = 9


def run(folder: Path) -> Iterator[Row]:
    with threads(1), threadpool_limits(1):
        kbstore.open(folder / "warm.fs", create=True).train("m", _read("nlupp_banking.train"))
        for name in MICRO_F1_GOALS:
            yield from _one_set(folder / f"{name}.fs", name)
        yield from _growth(folder)
    for name in MICRO_F1_GOALS:
        yield from _with_embeddings(folder / f"{name}-semantic.fs", name)


def _with_embeddings(path: Path, name: str) -> Iterator[Row]:
    train, test, store = _read(f"{name}.train"), _read(f"{name}.test"), kbstore.open(path, create=True)
    store.train("m", train, semantic=ONNX)
    binarizer = MultiLabelBinarizer().fit([*train["class"], *test["class"]])
    truth = binarizer.transform(test["class"])
    given = binarizer.transform(labels or [] for labels in store.model("m").classify_many(test[["text"]]).labels)
    yield Row(f"Micro F1 on {name} with MiniLM", "%", _f1(truth, given, "micro"))
    yield Row("Its macro F1", "%", _f1(truth, given, "macro"))


def _read(name: str) -> pd.DataFrame:
    rows = pd.read_csv(data_file(f"multilabel/{name}"), dtype=str, keep_default_na=False)
    rows["class"] = [cell.split("|") if cell else [] for cell in rows["class"]]
    return rows


def _one_set(path: Path, name: str) -> Iterator[Row]:
    train, test, store = _read(f"{name}.train"), _read(f"{name}.test"), kbstore.open(path, create=True)
    binarizer, peer = MultiLabelBinarizer().fit([*train["class"], *test["class"]]), _peer(1.0)
    known, truth = binarizer.transform(train["class"]), binarizer.transform(test["class"])
    ours, theirs = seconds(lambda: store.train("m", train), 1), seconds(lambda: peer.fit(train["text"], known), 1)
    model = store.model("m")
    given = binarizer.transform(labels or [] for labels in model.classify_many(test[["text"]]).labels)
    tuned = _tuned_answers(train["text"], known, test["text"])
    yield Row(f"Micro F1 on {name}", "%", _f1(truth, given, "micro"), goal=MICRO_F1_GOALS[name])
    yield Row("The same, beside the peer", "%", _f1(truth, given, "micro"), TUNED_PEER, _f1(truth, tuned, "micro"))
    yield Row("Macro F1", "%", _f1(truth, given, "macro"), TUNED_PEER, _f1(truth, tuned, "macro"), 0)
    yield Row("Training, calibration and commit included", "s", ours, PEER, theirs, 2)
    ours = seconds(lambda: model.classify_many(test[["text"]]).labels)
    theirs = seconds(lambda: peer.predict(test["text"]))
    yield Row("A batch", "texts/s", len(test) / ours, PEER, len(test) / theirs, 3)
    lessons = test.sample(LESSONS, random_state=0).to_dict("records")
    times = [seconds(lambda lesson=lesson: store.learn("m", [lesson]), 1) for lesson in lessons]
    yield Row("A lesson (median)", "s", statistics.median(times), goal=0.1)


def _f1(truth: Any, given: Any, average: str) -> float:
    return 100 * float(f1_score(truth, given, average=average, zero_division=0))


def _peer(cost: float) -> Any:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    return make_pipeline(make_union(words, letters), OneVsRestClassifier(LinearSVC(C=cost)))


def _tuned_answers(texts: Any, known: Any, new_texts: Any) -> Any:
    """Take the cost and one threshold from three folds. Give at least one label if every training row has one."""

    def chosen(scores: Any, threshold: float) -> Any:
        is_best = scores == scores.max(axis=1, keepdims=True)
        return (scores > threshold) | (is_best & known.any(axis=1).all())

    trials = []
    for cost in (0.1, 1.0):
        vectorizer, svms = _peer(cost)
        vectors, folds = vectorizer.fit_transform(texts), KFold(3, shuffle=True, random_state=0)
        scores = np.column_stack(
            [cross_val_predict(svms.estimator, vectors, y, cv=folds, method="decision_function") for y in known.T]
        )
        trials += [(_f1(known, chosen(scores, cut), "micro"), cost, cut) for cut in np.arange(-0.8, 0.2, 0.05)]
    _, cost, threshold = max(trials)
    return chosen(_peer(cost).fit(texts, known).decision_function(new_texts), threshold)


def _growth(folder: Path) -> Iterator[Row]:
    done, sizes = {}, {}
    for labels in (100, 1000):
        data, store = folder / f"{labels}.csv", folder / f"{labels}.fs"
        made_up(10_000, labels).to_csv(data, index=False)
        done[labels] = process(KB, "train", "m", data, "--multi-label", "|", "--store", store)
        sizes[labels] = store.stat().st_size / 1e6
    few, many, peer = done[100], done[1000], "Ten times 100"
    yield Row("Training 1,000 labels on 10,000 made-up sentences", "s", many.seconds, peer, 10 * few.seconds, 1)
    yield Row("Its memory", "MB", many.megabytes, peer, 10 * few.megabytes, 1)
    yield Row("Its store", "MB", sizes[1000], peer, 10 * sizes[100], 1)


def made_up(rows: int, labels: int) -> pd.DataFrame:
    """Six random words, and for each of a row's one to three labels, two of the four words that it favours."""
    chance, letters = np.random.default_rng(0), list("abcdefghijklmnoprstu")
    lexicon = np.array(["".join(chance.choice(letters, chance.integers(3, 10))) for _ in range(10_000)])
    favoured = chance.choice(lexicon, (labels, 4))
    sets = [chance.choice(labels, chance.integers(1, 4), replace=False) for _ in range(rows)]
    texts = [[*chance.choice(lexicon, 6), *(w for c in each for w in chance.choice(favoured[c], 2))] for each in sets]
    return pd.DataFrame({"text": map(" ".join, texts), "class": ["|".join(f"c{c}" for c in each) for each in sets]})
