"""`svm-pro` on long texts, beside scikit-learn's SVM on words; and how it grows with rows and classes."""

import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import kbstore

from ..harness import KB, Row, data_file, process, seconds, threads

SETS = ["newsgroups20", "complaints", "complaints_mixed", "clothing_reviews"]
PEER = "Word SVM"
LESSONS, ARTICLES = 9, 300
FIRST_BATCH = """
import json, sys, time
texts = json.load(open(sys.argv[1]))
{load}
start = time.perf_counter()
{answer}
print(time.perf_counter() - start)
"""
OUR_FIRST_BATCH = FIRST_BATCH.format(
    load="import kbstore; model = kbstore.open(sys.argv[2]).model('m')", answer="model.classify_many(texts).labels"
)
PEERS_FIRST_BATCH = FIRST_BATCH.format(
    load="import joblib; model = joblib.load(sys.argv[2])", answer="model.predict(texts)"
)


class Accuracies(NamedTuple):
    kb: float
    peer: float


def run(folder: Path) -> Iterator[Row]:
    accuracies: list[Accuracies] = []
    with threads(1), threadpool_limits(1):
        kbstore.open(folder / "warm.fs", create=True).train("m", _read("complaints.train"))
        for name in SETS:
            yield from _one_set(folder / f"{name}.fs", name, accuracies)
        ours, theirs = map(statistics.mean, zip(*accuracies, strict=True))
        yield Row("Mean accuracy", "%", ours, goal=85.0)
        yield Row("The same, beside the peer", "%", ours, PEER, theirs)
        yield from _articles(folder)
        yield from _growth(folder)


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(data_file(f"documents/{name}"), dtype=str, keep_default_na=False)


def _one_set(path: Path, name: str, accuracies: list[Accuracies]) -> Iterator[Row]:
    train, test, store = _read(f"{name}.train"), _read(f"{name}.test"), kbstore.open(path, create=True)
    pipeline: Any = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC())
    ours = seconds(lambda: store.train("m", train), 1)
    theirs = seconds(lambda: pipeline.fit(train["text"], train["class"]), 1)
    model, is_text_alone = store.model("m"), len(train.columns) == 2
    accuracy = Accuracies(100 * model.evaluate(test).accuracy, 100 * pipeline.score(test["text"], test["class"]))
    accuracies.append(accuracy)
    yield Row(f"Accuracy on {name}", "%", accuracy.kb, PEER, accuracy.peer)
    yield Row("Training, calibration and commit included", "s", ours, PEER, theirs, 1 if is_text_alone else None)
    cases = test.drop(columns="class")
    ours, theirs = seconds(lambda: model.classify_many(cases).labels), seconds(lambda: pipeline.predict(test["text"]))
    yield Row("A batch", "texts/s", len(test) / ours, PEER, len(test) / theirs, 2)
    size, text = path.stat().st_size, len("".join(train["text"]).encode())
    yield Row("The store", "MB", size / 1e6, "The text", text / 1e6, 0.5)
    lessons = test.sample(LESSONS, random_state=0).to_dict("records")
    times = [seconds(lambda lesson=lesson: store.learn("m", [lesson]), 1) for lesson in lessons]
    yield Row("A lesson (median)", "s", statistics.median(times), goal=0.2)
    ours, theirs = seconds(lambda: model.classify_many(cases).labels), seconds(lambda: pipeline.predict(test["text"]))
    yield Row("A batch after those lessons", "texts/s", len(test) / ours, PEER, len(test) / theirs, 2)
    yield Row("The store's growth for each", "KB", (path.stat().st_size - size) / LESSONS / 1000, goal=200)


def _articles(folder: Path) -> Iterator[Row]:
    """The long posts of 20 Newsgroups by their top-level group, as they are and with a newspaper's punctuation."""
    posts = pd.concat([_read("newsgroups20.train"), _read("newsgroups20.test")])
    posts = posts[posts["text"].str.len().between(1200, 12_000)].sample(frac=1, random_state=0)
    posts["class"] = posts["class"].str.partition(".")[0]
    train, plain = posts[ARTICLES:], posts["text"][:ARTICLES].tolist()
    pipeline: Any = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC()).fit(train["text"], train["class"])
    path, saved, asked = folder / "articles.fs", folder / "articles.joblib", folder / "articles.json"
    joblib.dump(pipeline, saved)
    store = kbstore.open(path, create=True)
    store.train("m", train)
    model, typeset = store.model("m"), [text.translate(str.maketrans("'\"$", "’“£")) for text in plain]
    for kind, texts in {"in ASCII": plain, "with curly quotes": typeset}.items():
        ours = seconds(lambda texts=texts: model.classify_many(texts).labels)
        theirs = seconds(lambda texts=texts: pipeline.predict(texts))
        yield Row(f"A batch of {ARTICLES} articles {kind}", "texts/s", ARTICLES / ours, PEER, ARTICLES / theirs, 2)
        asked.write_text(json.dumps(texts))
        ours = float(process(sys.executable, "-c", OUR_FIRST_BATCH, asked, path, repeat=2).output)
        theirs = float(process(sys.executable, "-c", PEERS_FIRST_BATCH, asked, saved, repeat=2).output)
        yield Row("The same, as a process's first batch", "texts/s", ARTICLES / ours, PEER, ARTICLES / theirs, 2)


def _growth(folder: Path) -> Iterator[Row]:
    _made_up(20_000, 300, 20).to_csv(folder / "long.csv", index=False)
    done = process(KB, "train", "m", folder / "long.csv", "--store", folder / "long.fs")
    yield Row("Memory to train on 20,000 made-up texts of 300 words", "MB", done.megabytes, goal=1000)
    store, times = kbstore.open(folder / "classes.fs", create=True), {}
    for classes in (200, 2000):
        rows = _made_up(10_000, 10, classes)
        times[classes] = seconds(lambda rows=rows, classes=classes: store.train(f"m{classes}", rows), 1)
    yield Row("Training 2,000 classes on 10,000 sentences", "s", times[2000], "Ten times 200", 10 * times[200], 1)


def _made_up(rows: int, words: int, classes: int) -> pd.DataFrame:
    """Words by Zipf's law, of which the last few in each text are among eight that its class favours."""
    chance, count = np.random.default_rng(0), 50_000
    letters = list("abcdefghijklmnoprstu")
    lexicon = np.array(["".join(chance.choice(letters, chance.integers(3, 10))) for _ in range(count)], object)
    shares, labels = 1 / np.arange(1, count + 1), np.arange(rows) % classes
    chosen = chance.choice(count, (rows, words), p=shares / shares.sum())
    favoured, telling = chance.integers(count, size=(classes, 8)), max(2, words // 30)
    chosen[:, -telling:] = favoured[labels[:, None], chance.integers(8, size=(rows, telling))]
    return pd.DataFrame({"text": [" ".join(lexicon[row]) for row in chosen], "class": [f"c{each}" for each in labels]})
