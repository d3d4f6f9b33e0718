"""`kb serve` beside FastAPI around the scikit-learn pipeline, on Banking77. `KB_BENCHMARK_ALL=1` adds MLflow."""

import asyncio
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import joblib
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import kbstore

from ..harness import KB, Row, data_file
from ..load import Connection, Running, running, send

LESSONS, LESSON_SECONDS = 50, 0.2
SOAK = 100_000
PEER = """
import joblib
from fastapi import FastAPI
from pydantic import BaseModel

app, pipeline = FastAPI(), joblib.load("pipeline.joblib")

class Body(BaseModel):
    cases: list[str]

@app.post("/classify")
async def classify(body: Body):
    return {"answers": pipeline.predict(body.cases).tolist()}
"""
"""It answers on the event loop, which is quicker than the usual plain `def`."""


def run(folder: Path) -> Iterator[Row]:
    train, test = (pd.read_csv(data_file(f"intents/banking77.{part}")) for part in ("train", "test"))
    texts = test["text"].sample(frac=1, random_state=0).tolist()
    with kbstore.open(folder / "kb.fs", create=True) as store:
        store.train("m", train)
        token = store.tokens.add("benchmark", "review")
    peers = dict(_peers(folder, train, texts))

    def body(number: int) -> object:
        return {"model": "m", "cases": [texts[number % len(texts)]]}

    serve = [KB, "serve", "--store", folder / "kb.fs"]
    for title, options, count in [("", [], 10_000), (", logged", ["--log", folder / "answers.db"], SOAK)]:
        with running([*serve, *options]) as server:
            _speed(server, "/v1/classify", body, count, token)  # With a log, this also fills SQLite's cache.
            before = server.megabytes()
            rate, processor = _speed(server, "/v1/classify", body, count, token)
            for peer, (their_rate, their_processor) in peers.items():
                yield Row(f"Single sentences, one worker{title}", "/s", rate, peer, their_rate, 4)
                yield Row("The server's processor time for each", "s", processor, peer, their_processor)
            if count == SOAK:
                yield Row(f"Growth of memory over {SOAK:,} requests", "MB", server.megabytes() - before, goal=10)
    with running([*serve, "--workers", 2, "--log", folder / "answers.db"]) as server:
        yield from asyncio.run(_while_teaching(server, token, body, test.sample(2 * LESSONS, random_state=1)))
        yield from asyncio.run(_reviewing(server, token))


def _speed(
    server: Running, path: str, body: Callable[[int], object], count: int, token: str = ""
) -> tuple[float, float]:
    """Requests a second, and the server's processor time for each."""
    asyncio.run(send(server.port, path, body, 100, token=token))
    processor, start = server.processor_seconds(), time.perf_counter()
    asyncio.run(send(server.port, path, body, count, token=token))
    return count / (time.perf_counter() - start), (server.processor_seconds() - processor) / count


def _peers(folder: Path, train: pd.DataFrame, texts: list[str]) -> Iterator[tuple[str, tuple[float, float]]]:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    pipeline = make_pipeline(make_union(words, characters), LinearSVC()).fit(train["text"], train["class"])
    joblib.dump(pipeline, folder / "pipeline.joblib")
    (folder / "peer.py").write_text(PEER)
    with running([sys.executable, "-m", "uvicorn", "peer:app", "--no-access-log"], cwd=folder) as server:
        yield "FastAPI and the pipeline", _speed(server, "/classify", lambda n: {"cases": [texts[n]]}, 2000)
    if os.environ.get("KB_BENCHMARK_ALL"):
        os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
        import mlflow.sklearn

        options = {"pip_requirements": ["scikit-learn"], "serialization_format": "cloudpickle"}
        mlflow.sklearn.save_model(pipeline, folder / "saved", **options)
        command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", "saved", "--env-manager", "local"]
        with running([*command, "--workers", 1], cwd=folder) as server:
            yield "`mlflow models serve`", _speed(server, "/invocations", lambda n: {"inputs": [texts[n]]}, 1000)


async def _while_teaching(
    server: Running, token: str, body: Callable[[int], object], lessons: pd.DataFrame
) -> list[Row]:
    """Four clients ask without a pause, while a lesson is sent each fifth of a second, answered or not."""
    examples = [{"case": text, "label": label} for text, label in lessons[["text", "class"]].to_numpy()]

    async def teach(number: int, delay: float) -> float:
        await asyncio.sleep(delay)
        async with Connection(server.port, token) as connection:
            start = time.perf_counter()
            await connection.post("/v1/learn", {"model": "m", "examples": [examples[number]]})
            return time.perf_counter() - start

    await send(server.port, "/v1/classify", body, 2000, token=token)
    await asyncio.gather(*(teach(LESSONS + number, 0) for number in range(8)))
    teaching = asyncio.gather(*(teach(number, number * LESSON_SECONDS) for number in range(LESSONS)))
    times: list[float] = []
    while not teaching.done():
        times += await send(server.port, "/v1/classify", body, 500, token=token, connections=4)
    p99 = statistics.quantiles(times, n=100)[-1]
    return [
        Row(f"p99 of {len(times):,} requests, two workers, five lessons a second", "s", p99, goal=0.05),
        Row("A lesson's reply meanwhile, median", "s", statistics.median(teaching.result())),
    ]


async def _reviewing(server: Running, token: str) -> list[Row]:
    """What the review page's script asks for. It fetches ahead, so a reviewer waits for none of it."""
    sitting = {"model": "m", "queue": "log", "session": "0" * 32}
    fetching, going_live = [], []

    async def version() -> int:
        async with Connection(server.port, token) as connection:  # A new connection may reach either worker.
            reply = await connection.post("/v1/classify", {"model": "m", "cases": ["hello"]})
            return int(reply["answers"][0]["model"].partition("@")[2])

    async with Connection(server.port, token) as reviewer:
        for _ in range(15):
            before, start = await version(), time.perf_counter()
            [case] = (await reviewer.post("/review/next", sitting | {"count": 1}))["cases"]
            fetching.append(time.perf_counter() - start)
            start = time.perf_counter()
            deciding = asyncio.create_task(
                reviewer.post("/review/decide", sitting | {"id": case["id"], "label": "new"})
            )
            while (
                min(await asyncio.gather(*(version() for _ in range(8)))) == before and time.perf_counter() < start + 10
            ):
                await asyncio.sleep(0.02)
            going_live.append(time.perf_counter() - start)
            await deciding
            await asyncio.sleep(0.2)
    return [
        Row("Fetch a case to review, median", "s", statistics.median(fetching), goal=0.1),
        Row("From a decision until both workers answer by it, median", "s", statistics.median(going_live), goal=0.5),
    ]
