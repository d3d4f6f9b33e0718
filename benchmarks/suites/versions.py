"""Teaching beside refitting with scikit-learn, and publishing beside MLflow's registry."""

import itertools
import logging
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import joblib
import mlflow
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import kbstore
from kbstore.learners.training import training
from kbstore.learners.training.recipe import Recipe
from kbstore.readers import read
from kbstore.versions.history import Act
from kbstore.versions.refs import Ref
from kbstore.versions.repository import Draft, Repository

from ..harness import Row, data_file, seconds
from ..peers import frames

LESSONS = 15
CORRECTIONS = 10_000


def run(folder: Path) -> Iterator[Row]:
    texts, lessons = (pd.read_csv(data_file(f"intents/clinc150.{part}")) for part in ("train", "val"))
    table, more = frames("connect-4")
    live = {}
    for learner, train, extra, what in [
        ("svm-pro", texts, lessons, "texts"),
        ("bin-cat", texts, lessons, "texts"),
        ("bin-pro", texts, lessons, "texts"),
        ("ib1-ig", texts, lessons, "texts"),
        ("ib1-ig", table[:15_000], more, "rows of 42 columns"),
    ]:
        elapsed, growth = _teach(folder / f"{learner}-{what}.fs", learner, train, extra)
        live[learner] = elapsed
        yield Row(f"Teach one to `{learner}`, 15,000 {what}, until another process answers", "s", elapsed, goal=0.05)
        yield Row("The store's growth", "KB", growth / 1024, goal=50)

    def refit(*steps: object) -> Callable[[], object]:
        def work() -> object:
            joblib.dump(make_pipeline(*steps).fit(texts["text"], texts["class"]), folder / "model")
            return joblib.load(folder / "model").predict(["lights out"])

        return work

    grams = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    for name, work in {
        "the text pipeline": refit(make_union(grams, characters), LinearSVC()),
        "nearest neighbour on words": refit(TfidfVectorizer(), KNeighborsClassifier(1)),
    }.items():
        yield Row("Teach one to `bin-cat`", "s", live["bin-cat"], f"Refit, dump and load {name}", seconds(work, 2), 100)
    yield Row(
        "Teach one to `svm-pro`", "s", live["svm-pro"], "`partial_fit`, dump and load", _partial_fit(folder, texts)
    )
    yield from _many_corrections(folder, texts)
    yield from _beside_mlflow(folder)


def _many_corrections(folder: Path, texts: pd.DataFrame) -> Iterator[Row]:
    """A third of the texts are the training data, and the rest are taught in 100 calls, as 10,000 corrections."""
    store, texts = kbstore.open(folder / "corrections.fs", create=True), texts.sample(frac=1, random_state=0)
    store.train("m", texts[CORRECTIONS:], learner="bin-cat")
    for start in range(0, CORRECTIONS, 100):
        store.learn("m", texts[start : start + 100])
    listing = seconds(lambda: kbstore.open(folder / "corrections.fs").corrections("m"), 3)
    yield Row("Open the store and list 10,000 corrections", "s", listing, goal=0.5)
    numbers, ids = itertools.count(1, 1000), itertools.count(1)
    retracting, forgetting = (
        seconds(lambda: store.retract("m", next(numbers)), 5),
        seconds(lambda: store.forget("m", next(ids)), 5),
    )
    yield Row("Retract one of them", "s", retracting, "kb's own `forget`", forgetting, 1)
    lessons = (f"one more lesson {n}" for n in itertools.count())
    yield Row(
        "Teach one more", "s", seconds(lambda: store.learn("m", [next(lessons)], label="extra"), LESSONS), goal=0.05
    )


def _partial_fit(folder: Path, texts: pd.DataFrame) -> float:
    """One step of a hashed linear model. Unlike a lesson, it does not make sure of the taught answer."""
    hasher = HashingVectorizer(ngram_range=(1, 2), n_features=1 << 16)
    model = SGDClassifier(random_state=0).fit(hasher.transform(texts["text"]), texts["class"])

    def work() -> object:
        model.partial_fit(hasher.transform(["lights out"]), texts["class"][:1])
        joblib.dump(model, folder / "model")
        return joblib.load(folder / "model").predict(hasher.transform(["lights out"]))

    return seconds(work)


def _follow(path: Path, pipe: Connection) -> None:
    model = kbstore.open(path).model("m")
    while case := pipe.recv():
        answer = model.classify(case)
        pipe.send((answer.model, answer.label))


def _teach(path: Path, learner: str, train: pd.DataFrame, extra: pd.DataFrame) -> tuple[float, float]:
    """The medians of the time until a second process gives the taught answer, and of the file's growth."""
    store = kbstore.open(path, create=True)
    store.train("m", train, learner=learner)
    ours, theirs = multiprocessing.Pipe()
    follower = multiprocessing.get_context("spawn").Process(target=_follow, args=(path, theirs))
    follower.start()
    times, sizes = [], []
    for lesson in extra.sample(LESSONS, random_state=0).to_dict("records"):
        size, start = path.stat().st_size, time.perf_counter()
        change = store.learn("m", [lesson])
        ours.send(lesson)
        assert ours.recv() == (change.model, lesson["class"])
        times.append(time.perf_counter() - start)
        sizes.append(path.stat().st_size - size)
    ours.send(None)
    follower.join()
    return statistics.median(times), statistics.median(sizes)


def _beside_mlflow(folder: Path) -> Iterator[Row]:
    """Each side is given a fitted tree. MLflow runs with its defaults, and again spared its slowest steps."""
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    train, path = frames("car")[0], folder / "car.fs"
    tree = DecisionTreeClassifier(random_state=0)
    peer = make_pipeline(OneHotEncoder(), tree).fit(train.drop(columns="class"), train["class"])
    mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
    experiment = mlflow.create_experiment("e", artifact_location=(folder / "artifacts").as_uri())

    def register(name: str, options: dict[str, object]) -> None:
        with mlflow.start_run(experiment_id=experiment):
            mlflow.sklearn.log_model(peer, name=name, registered_model_name=name, **options)

    fitted = [training.train(read(train), Recipe("c45")) for _ in range(5)]
    repository, act = Repository(str(path)), Act("train", "benchmark")
    publishing = seconds(
        lambda: repository.change(Ref("m"), act, lambda _: [Draft(fitted.pop())], needs="protections"), 5
    )
    loading = seconds(lambda: kbstore.open(path).model("m@1"), 5)
    usual: dict[str, object] = {"skops_trusted_types": ["sklearn.tree._tree.Tree"]}
    quick = {"pip_requirements": ["scikit-learn"], "serialization_format": "cloudpickle"}
    for name, options, title in [
        ("usual", usual, "MLflow on SQLite"),
        ("quick", quick, "MLflow, given requirements and pickle"),
    ]:
        yield Row("Publish a tree on car", "s", publishing, title, seconds(partial(register, name, options), 3), 10)
        theirs = seconds(partial(mlflow.sklearn.load_model, f"models:/{name}/1"), 5)
        yield Row("Open the store and load that version", "s", loading, title, theirs, 5)
