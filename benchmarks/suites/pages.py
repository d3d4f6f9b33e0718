"""The pages of `kb serve` on a large model with a large log, and a scrape of `/metrics` with many models."""

import random
import time
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path

import pandas as pd

import kbstore

from ..harness import KB, Row, data_file
from ..load import running

EXAMPLES, CORRECTIONS, ANSWERS, MODELS = 100_000, 10_000, 1_000_000, 1000
LESSON_CALLS, BATCH = 50, 20_000
ANSWERS_PER_OUTCOME = 10


def run(folder: Path) -> Iterator[Row]:
    yield from _pages(folder / "large.fs", folder / "answers.db")
    yield from _scrape(folder / "many.fs")


def _pages(location: Path, log: Path) -> Iterator[Row]:
    """Each page is asked for twice, and the slower time counts. Only loading the two versions is left out."""
    token, last = _fill(location, log)
    pages = {
        "Models": "/",
        "Overview": "/model?model=m",
        "Examples": "/examples?model=m",
        "Examples, searched": "/examples?model=m&q=my+card",
        "One example": "/example?model=m&id=7",
        "Corrections": "/corrections?model=m",
        "History": "/history?model=m",
        "Changes": f"/diff?model=m&old={last - 1}&new={last}",
        "Learned": "/learned?model=m",
        "Release": f"/release?model=m&version={last}&tag=prod",
        "Roll back": f"/rollback?model=m&to={last - 1}",
        "Monitor": "/monitor?model=m",
    }
    with running([KB, "serve", "--store", location, "--log", log]) as server:
        for ref in ("m", "m@prod"):
            _get(server.port, f"/examples?model={ref}", token)
        for name, path in pages.items():
            seconds = max(_get(server.port, path, token)[0] for _ in range(2))
            yield Row(f"The page {name}", "s", seconds, goal=1)
        start = time.perf_counter()
        while b"Counting the answers" in _get(server.port, "/monitor?model=m&span=month", token)[1]:
            time.sleep(0.1)
        yield Row(f"Until Monitor has a first report on {ANSWERS:,} answers", "s", time.perf_counter() - start)


def _fill(location: Path, log: Path) -> tuple[str, int]:
    """Make the store and the log from Banking77, with a reference number in each text. Return a token and a version."""
    source, chance = pd.read_csv(data_file("intents/banking77.train")), random.Random(0)

    def rows(count: int) -> pd.DataFrame:
        drawn = source.sample(count, replace=True, random_state=chance.randrange(2**32))
        return drawn.assign(text=[f"{text} ref{chance.randrange(10**7)}" for text in drawn["text"]])

    with kbstore.open(location, create=True) as store:
        store.tag(store.train("m", rows(EXAMPLES), learner="svm-pro", clean="none").model, "prod")
        for number in range(LESSON_CALLS):
            store.learn("m", rows(CORRECTIONS // LESSON_CALLS), author=f"reviewer {number % 5}")
        model = store.model("m", log=log)
        for _ in range(ANSWERS // BATCH):
            asked = rows(BATCH)
            answers = pd.DataFrame({"answer_id": model.classify_many(asked).ids, "class": asked["class"].tolist()})
            store.outcomes("m", answers[::ANSWERS_PER_OUTCOME], log=log)
        return store.tokens.add("benchmark", "admin"), store.info("m").version


def _scrape(location: Path) -> Iterator[Row]:
    with kbstore.open(location, create=True) as store:
        for number in range(MODELS):
            store.train(f"m{number}", [{"size": "s", "class": "a"}, {"size": "l", "class": "b"}], learner="ib1")
        token = store.tokens.add("benchmark", "answer")
        with running([KB, "serve", "--store", location]) as server:
            _get(server.port, "/metrics", token)
            store.tag("m0", "prod")
            seconds, _ = _get(server.port, "/metrics", token)
            yield Row(f"Scrape `/metrics` after a commit, {MODELS:,} models", "s", seconds, goal=0.2)


def _get(port: int, path: str, token: str) -> tuple[float, bytes]:
    connection, start = HTTPConnection("127.0.0.1", port), time.perf_counter()
    try:
        connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
        reply = connection.getresponse()
        body = reply.read()
    finally:
        connection.close()
    if reply.status != 200:
        raise RuntimeError(f"{path} replied with {reply.status}: {body[:300]!r}")
    return time.perf_counter() - start, body
