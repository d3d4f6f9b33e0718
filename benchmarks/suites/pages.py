"""The pages and review queues of `kb serve` on a large model with a large log, and `/metrics` with many models.

The log is in SQLite. `KB_BENCHMARK_ALL=1` adds one in PostgreSQL.
"""

import json
import os
import secrets
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import kbstore
from kbstore.answer_log.log import AnswerLog
from kbstore.answer_log.records import Row as LogRow
from kbstore.answer_log.records import new_ids
from kbstore.answer_log.rows import logged_answers

from ..harness import KB, Row, data_file
from ..load import HOST, Running, running

EXAMPLES, CORRECTIONS, ANSWERS, MODELS = 100_000, 10_000, 1_000_000, 1000
DISTINCT_CASES, BATCH = 50_000, 100_000
ANSWERS_PER_OUTCOME = 10
DECISIONS = 7
PAGES = {
    "Models, the first request after a start": "/",
    "Overview": "/model?model=m",
    "Examples": "/examples?model=m",
    "Examples, searched": "/examples?model=m&q=my+card",
    "One example": "/example?model=m&id=7",
    "Corrections": "/corrections?model=m",
    "History": "/history?model=m",
    "Learned": "/learned?model=m",
    "Changes of one lesson": "/diff?model=m&old=2&new=3",
    "Changes of all the corrections": "/diff?model=m&old=1&new=3",
    "Release": "/release?model=m&version=3&tag=prod",
    "Roll back": "/rollback?model=m&to=1",
    "Changes, with what they learned": "/diff?model=m&old=1&new=3&learned=true",
    "Monitor, its first report": "/monitor?model=m",
    "Monitor, later": "/monitor?model=m",
    "Review": "/review?model=m",
}
SLOW_PAGES = {"Changes, with what they learned", "Monitor, its first report"}
"""These show their frame within the goal, and their content later."""


class Reply(NamedTuple):
    """`begun` is the time until the first bytes, and `processor` is the server's CPU time."""

    body: bytes
    begun: float
    seconds: float
    processor: float

    def row(self, work: str, goal: float | None = None) -> Row:
        return Row(f"{work} ({self.processor * 1000:,.0f} ms of CPU)", "s", self.seconds, goal=goal)


class Browser(NamedTuple):
    server: Running
    token: str

    def request(self, path: str, body: object = None) -> Reply:
        """Get a page, or post `body`."""
        headers = {"Authorization": f"Bearer {self.token}", "Accept": "text/html"}
        processor, start = self.server.processor_seconds(), time.perf_counter()
        with closing(HTTPConnection(HOST, self.server.port)) as connection:
            if body is None:
                connection.request("GET", path, headers=headers)
            else:
                connection.request("POST", path, json.dumps(body), headers)
            reply = connection.getresponse()
            begun, content = time.perf_counter() - start, reply.read()
        seconds = time.perf_counter() - start
        if reply.status != 200 or b'<p role="alert">' in content:  # A slow page has its status before its error.
            raise RuntimeError(f"{path} replied with {reply.status}: {content[-600:]!r}")
        return Reply(content, begun, seconds, self.server.processor_seconds() - processor)

    def wait_until_idle(self) -> None:
        """Let the server's background work end, so that it is not counted against the next request."""
        before = -1.0
        while (now := self.server.processor_seconds()) > before + 0.025:
            before = now
            time.sleep(0.4)


def run(folder: Path) -> Iterator[Row]:
    with ExitStack() as stack:
        logs = {"SQLite": str(folder / "answers.db")}
        if os.environ.get("KB_BENCHMARK_ALL"):
            sys.path.append(str(Path(__file__).parents[2] / "tests"))
            from servers import postgresql

            logs["PostgreSQL"] = stack.enter_context(postgresql()).new_database()
        _fill(folder / "large.fs", list(logs.values()))
        for kind, log in logs.items():
            for row in _measure(folder / "large.fs", log):
                yield replace(row, work=f"{kind}: {row.work}") if len(logs) > 1 else row
    yield from _scrape(folder / "many.fs")


def _measure(location: Path, log: str) -> Iterator[Row]:
    """Each page is timed the first time that it is asked for."""
    with kbstore.open(location) as store:
        token = store.tokens.add(secrets.token_hex(4), "admin")
    with running([KB, "serve", "--store", location, "--log", log]) as server:
        browser, begun = Browser(server, token), []
        browser.request("/health")
        for name, path in PAGES.items():
            browser.wait_until_idle()
            reply = browser.request(path)
            begun.append(reply.begun)
            yield reply.row(f"{name}, complete", None if name in SLOW_PAGES else 1)
        yield Row("Until a page begins to show, the slowest", "s", max(begun), goal=1)
        for queue, name in {"log": "Answers", "spot": "Spot check", "suspect": "Suspect labels"}.items():
            yield from _review(browser, queue, name)


def _review(browser: Browser, queue: str, name: str) -> Iterator[Row]:
    """What the page's script asks for. It fetches ahead, so a reviewer waits only for the first cases."""
    session = {"model": "m", "queue": queue, "session": secrets.token_hex(16)}

    def cases(reply: Reply) -> Any:
        return json.loads(reply.body)["cases"]

    browser.wait_until_idle()
    first = browser.request("/review/next", session | {"count": 5})
    while not cases(first) and json.loads(first.body)["counts"]["preparing"]:
        more = browser.request("/review/next", session | {"count": 5})
        first = more._replace(seconds=first.seconds + more.seconds, processor=first.processor + more.processor)
    yield first.row(f"{name}, the first five cases", None if queue == "suspect" else 1)
    browser.wait_until_idle()
    later = [first]
    # Relabelling a suspect takes seconds at this size, and the page does not wait for it. So those are skipped.
    action, label = ("skip", {}) if queue == "suspect" else ("decide", {"label": "card_arrival"})
    for _ in range(DECISIONS):
        browser.request(f"/review/{action}", session | label | {"id": cases(later[-1])[0]["id"]})
        later.append(browser.request("/review/next", session | {"count": 1}))
    median = sorted(later[1:], key=lambda reply: reply.seconds)[DECISIONS // 2]
    yield median.row(f"{name}, the next case, median", 0.1)


def _fill(location: Path, logs: Sequence[str]) -> None:
    """Banking77's sentences, each with an order number. The least certain cases are taught, as in review.

    Teaching a batch solves the whole model again, so nearly all the corrections are made in one call.
    """

    def numbered(part: str, count: int) -> pd.DataFrame:
        rows = pd.read_csv(data_file(f"intents/banking77.{part}")).sample(count, replace=True, random_state=0)
        return rows.assign(text=[f"{text} order {number}" for number, text in enumerate(rows["text"])])

    cases = numbered("test", DISTINCT_CASES)
    with kbstore.open(location, create=True) as store:
        store.tag(store.train("m", numbered("train", EXAMPLES), learner="svm-pro", clean="none").model, "prod")
        answers = store.model("m", follow=False).classify_many(cases["text"].tolist())
        lessons = cases.iloc[np.argsort(answers.margins)[:CORRECTIONS]]
        store.learn("m", lessons[1:])
        store.learn("m", lessons[:1])
        distinct = [each.as_row() for each in logged_answers("m", answers)]
        for log in logs:
            store.outcomes("m", _log_repeats(log, distinct, cases["class"].tolist()), log=log)


def _log_repeats(location: str, distinct: Sequence[LogRow], truths: Sequence[str]) -> pd.DataFrame:
    """Log `ANSWERS` draws of some answers, which is far quicker than answering again. Return outcomes for some."""
    drawn, ids = np.random.default_rng(0).integers(len(distinct), size=ANSWERS).tolist(), new_ids(ANSWERS)
    with closing(AnswerLog(location)) as log:
        for first in range(0, ANSWERS, BATCH):
            now = time.time()
            log.add_rows(
                [(ids[n], now + (n - first) * 1e-6, *distinct[drawn[n]][2:]) for n in range(first, first + BATCH)]
            )
    known = range(0, ANSWERS, ANSWERS_PER_OUTCOME)
    return pd.DataFrame({"answer_id": [ids[n] for n in known], "class": [truths[drawn[n]] for n in known]})


def _scrape(location: Path) -> Iterator[Row]:
    with kbstore.open(location, create=True) as store:
        for number in range(MODELS):
            store.train(f"m{number}", [{"size": "s", "class": "a"}, {"size": "l", "class": "b"}], learner="ib1")
        token = store.tokens.add("benchmark", "answer")
        with running([KB, "serve", "--store", location]) as server:
            prometheus = Browser(server, token)
            prometheus.request("/health")
            prometheus.wait_until_idle()
            yield prometheus.request("/metrics").row(f"Scrape `/metrics`, {MODELS:,} models, the first time", 0.2)
            store.tag("m0", "prod")
            yield prometheus.request("/metrics").row("Scrape it after a commit", 0.2)
