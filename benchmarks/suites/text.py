"""`svm-pro` on intents: accuracy, calibration and abstention, and its speed beside scikit-learn's pipeline."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import joblib
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import kbstore

from ..harness import KB, Row, data_file, process, seconds, threads

GOALS = {"clinc150": 93.0, "banking77": 91.5, "massive-en": 85.5, "massive-de": 83.5, "massive-ja": 84.5}
LESSONS = 300
TRAIN_PIPELINE = """
import csv, sys, joblib
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
with open(sys.argv[1], encoding="utf-8") as file:
    texts, labels = zip(*((row["text"], row["class"]) for row in csv.DictReader(file)))
words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
joblib.dump(make_pipeline(make_union(words, characters), LinearSVC()).fit(texts, labels), sys.argv[2])
"""
ASK_PIPELINE = "import sys, joblib; print(joblib.load(sys.argv[1]).predict([sys.argv[2]]))"
ASK_API = "import sys, kbstore; print(kbstore.open(sys.argv[1]).model('m').classify(sys.argv[2]).label)"


def intents(name: str) -> pd.DataFrame:
    return pd.read_csv(data_file(f"intents/{name}"), usecols=["text", "class"], keep_default_na=False)


def run(folder: Path) -> Iterator[Row]:
    store = kbstore.open(folder / "accuracy.fs", create=True)
    for name, goal in GOALS.items():
        store.train(name, intents(f"{name}.train"))
        result = store.model(name).evaluate(intents(f"{name}.test"))
        yield Row(f"Accuracy on {name}", "%", 100 * result.accuracy, goal=goal)
        yield Row("Its expected calibration error", "", result.ece, goal=0.05)
    yield from out_of_scope(store, 92, 42)
    yield from _real_traffic(store)
    yield from _taught(store)
    with threads(1), threadpool_limits(1):
        yield from _speed(folder)


def out_of_scope(store: kbstore.Store, kept: float | None, refused: float | None, semantic: str = "") -> Iterator[Row]:
    outside = intents("clinc150.oos-val")
    store.train("guarded", intents("clinc150.train"), out_of_scope=outside, semantic=semantic or None)
    inside, outside = (store.model("guarded").evaluate(intents(f"clinc150.{part}")) for part in ("test", "oos-test"))
    yield Row("With a threshold: accuracy in scope on clinc150", "%", 100 * inside.accuracy, goal=kept)
    yield Row("With a threshold: out-of-scope recall", "%", 100 * outside.abstained, goal=refused)


def _real_traffic(store: kbstore.Store) -> Iterator[Row]:
    """The test file is what people typed to a live chatbot. More than half of it belongs to no trained class."""
    train, test = intents("hint3_curekart.train"), intents("hint3_curekart.test")
    inside = test[test["class"].isin(train["class"])]
    store.train("hint3", train)
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    pipeline = make_pipeline(make_union(words, characters), LinearSVC()).fit(train["text"], train["class"])
    ours, theirs = store.model("hint3").evaluate(inside).accuracy, pipeline.score(inside["text"], inside["class"])
    yield Row("Accuracy on hint3_curekart, in scope", "%", 100 * ours, "The pipeline", 100 * theirs)
    labels = store.model("hint3").classify_many(test["text"].tolist(), min_confidence=0.7).labels
    wanted = test["class"].where(test["class"].isin(train["class"]), "")
    right = statistics.mean((label or "") == truth for label, truth in zip(labels, wanted, strict=True))
    yield Row("On all of its traffic, abstaining below 0.7: answered or refused rightly", "%", 100 * right)


def _taught(store: kbstore.Store) -> Iterator[Row]:
    rows, test = intents("banking77.train").sample(frac=1, random_state=0), intents("banking77.test")
    store.train("taught", rows[LESSONS:])
    for start in range(0, LESSONS, 5):
        store.learn("taught", rows[start : start + 5])
    taught, fresh = (100 * store.model(name).evaluate(test).accuracy for name in ("taught", "banking77"))
    yield Row(f"Accuracy on banking77, {LESSONS} rows taught in fives", "%", taught, "A fresh training", fresh, -0.5)


def _speed(folder: Path) -> Iterator[Row]:
    train, path, saved, peer = data_file("intents/clinc150.train"), folder / "kb.fs", folder / "joblib", "The pipeline"
    ours = min(process(KB, "train", "m", train, "--store", each).seconds for each in (folder / "warm.fs", path))
    theirs = process(sys.executable, "-c", TRAIN_PIPELINE, train, saved).seconds
    yield Row("`kb train` on clinc150, calibration included", "s", ours, peer, theirs, 2)
    size, compressed = path.stat().st_size / 1e6, folder / "joblib.gz"
    joblib.dump(joblib.load(saved), compressed, compress=3)
    yield Row("Its size, instances included", "MB", size, peer, saved.stat().st_size / 1e6, 5)
    yield Row("Its size, instances included", "MB", size, f"{peer}, compressed", compressed.stat().st_size / 1e6)

    test = intents("clinc150.test")
    texts, store, pipeline = test["text"].tolist(), kbstore.open(path), joblib.load(saved)
    model = store.model("m")
    accuracies = 100 * model.evaluate(test).accuracy, 100 * pipeline.score(texts, test["class"])
    yield Row("Its accuracy", "%", accuracies[0], peer, accuracies[1], 0)
    ours, theirs = seconds(lambda: model.classify_many(texts).labels), seconds(lambda: pipeline.predict(texts))
    yield Row("A batch", "texts/s", len(texts) / ours, peer, len(texts) / theirs, 2)
    few = texts[::15]
    ours = seconds(lambda: [model.classify(text).label for text in few]) / len(few)
    theirs = seconds(lambda: [pipeline.predict([text]) for text in few]) / len(few)
    yield Row("One sentence", "s", ours, peer, theirs, 10)
    ours = process(KB, "classify", "m", texts[0], "--store", path, repeat=3).seconds
    theirs = process(sys.executable, "-c", ASK_PIPELINE, saved, texts[0], repeat=3).seconds
    yield Row("Start, load and answer once", "s", ours, peer, theirs, 5)
    ours = process(sys.executable, "-c", ASK_API, path, texts[0], repeat=3).seconds
    yield Row("The same through the API", "s", ours, peer, theirs, 5)

    lessons, size = intents("clinc150.val").sample(15, random_state=0).to_dict("records"), path.stat().st_size
    times = [seconds(lambda lesson=lesson: store.learn("m", [lesson]), 1) for lesson in lessons]
    rows = intents("clinc150.train")
    theirs = seconds(lambda: joblib.dump(pipeline.fit(rows["text"], rows["class"]), saved), 1)
    yield Row("Teach one example and commit (median)", "s", statistics.median(times), "Refit and dump", theirs, 50)
    yield Row("The first lesson in a process", "s", times[0], "Refit and dump", theirs)
    yield Row("The store's growth for each", "KB", (path.stat().st_size - size) / len(lessons) / 1024)
