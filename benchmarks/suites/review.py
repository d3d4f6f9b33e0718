"""The review page with 100,000 examples, 10,000 corrections and a million logged answers, on SQLite and PostgreSQL."""

import asyncio
import secrets
import statistics
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kbstore

from ..harness import KB, Row, data_file
from ..load import HOST, Connection, Running, running

EXAMPLES, CORRECTIONS, ANSWERS = 100_000, 10_000, 1_000_000
DECISIONS = 20


def run(folder: Path) -> Iterator[Row]:
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    from servers import postgresql

    with kbstore.open(folder / "kb.fs", create=True) as store, postgresql() as database:
        logs = {"SQLite": str(folder / "answers.db"), "PostgreSQL": database.new_database()}
        _fill(store, list(logs.values()))
        token = store.tokens.add("benchmark", "review")
        for name, log in logs.items():
            with running([KB, "serve", "--store", folder / "kb.fs", "--log", log]) as server:
                for queue in ("log", "spot"):
                    yield from asyncio.run(_reviewing(server, token, queue, f"{name}, queue={queue}"))


def _fill(store: kbstore.Store, logs: list[str]) -> None:
    """Banking77's sentences, each with an order number. The least certain cases are taught, as in review."""
    chance = np.random.default_rng(0)

    def numbered(part: str, count: int) -> pd.DataFrame:
        rows = pd.read_csv(data_file(f"intents/banking77.{part}")).sample(count, replace=True, random_state=0)
        return rows.assign(text=[f"{text} order {number}" for number, text in enumerate(rows["text"])])

    store.train("m", numbered("train", EXAMPLES), learner="svm-pro")
    cases = numbered("test", ANSWERS // 5)
    traffic = cases["text"].to_numpy()[chance.integers(len(cases), size=ANSWERS)].tolist()
    for log in logs:
        for first in range(0, ANSWERS, 50_000):
            store.model("m", log=log).classify_many(traffic[first : first + 50_000])
        store.close()
    margins = store.model("m").classify_many(cases["text"].tolist()).margins
    store.learn("m", cases.iloc[np.argsort(margins)[:CORRECTIONS]])


async def _reviewing(server: Running, token: str, queue: str, title: str) -> list[Row]:
    """What the page's script asks for. It fetches ahead, so a reviewer waits only for the first case."""
    sitting = {"model": "m", "queue": queue, "session": secrets.token_hex(16)}
    page = urllib.request.Request(
        f"http://{HOST}:{server.port}/review?model=m&queue={queue}", headers={"Authorization": f"Bearer {token}"}
    )
    opening, fetching = [], []
    async with Connection(server.port, token) as reviewer:
        await reviewer.post("/v1/classify", {"model": "m", "cases": ["hello"]})  # A server in use has loaded its model.
        for _ in range(3):
            start = time.perf_counter()
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(page).read()
            await reviewer.post("/review/next", sitting | {"count": 5})
            opening.append(time.perf_counter() - start)
            await reviewer.post("/review/leave", sitting)
    for _ in range(DECISIONS):
        async with Connection(server.port, token) as reviewer:
            start = time.perf_counter()
            [case] = (await reviewer.post("/review/next", sitting | {"count": 1}))["cases"]
            fetching.append(time.perf_counter() - start)
            await reviewer.post("/review/decide", sitting | {"id": case["id"], "label": "card_arrival"})
    return [
        Row(f"{title}: the page with its cases, first after a start", "s", opening[0], goal=1),
        Row(f"{title}: the page with its cases, later", "s", max(opening[1:]), goal=1),
        Row(f"{title}: the next case after a decision, median", "s", statistics.median(fetching), goal=0.1),
        Row(f"{title}: the next case, slowest of {DECISIONS}", "s", max(fetching)),
    ]
