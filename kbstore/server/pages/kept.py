"""Reports on a model's logged answers. Over a large log they take seconds, so a page shows the last one made."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from ...answer_log.outcomes import has_more_than
from ..service import Service

MANY_ANSWERS = 50_000
"""Up to this many, each page gets a new report."""
FRESH_SECONDS, KEEP_SECONDS = 60, 3600
"""A report is made again when it is asked for after the first of these, and is not shown after the second."""


class Report(NamedTuple):
    result: Future[dict[str, Any]]
    """The values for a page's template."""
    started: float

    @property
    def age(self) -> float:
        return time.time() - self.started


class KeptReports:
    def __init__(self, service: Service) -> None:
        self._service, self._thread, self._lock = service, ThreadPoolExecutor(1), threading.Lock()
        self._reports: dict[tuple[str, ...], list[Report]] = {}
        """For each key, the last report that finished and the one under way."""
        self._bans: list[int] = []

    def get(self, name: str, key: tuple[str, ...], make: Callable[[], dict[str, Any]]) -> Report:
        """Return what `make` last reported on the model `name`. The first report on a large log may be unfinished."""
        if not has_more_than(self._service.recorder.log, name, MANY_ANSWERS):
            made = Future[dict[str, Any]]()
            made.set_result(make())
            return Report(made, time.time())
        bans = [ban.number for ban in self._service.store.bans()]
        with self._lock:
            if bans != self._bans:  # A report quotes words and values, which may have been erased.
                self._reports, self._bans = {}, bans
            self._reports = {each: some for each, some in self._reports.items() if some[-1].age < KEEP_SECONDS}
            reports = self._reports.get(key, [])
            if not reports or (reports[-1].result.done() and reports[-1].age > FRESH_SECONDS):
                reports = self._reports[key] = [*reports[-1:], Report(self._thread.submit(make), time.time())]
        return reports[-1] if reports[-1].result.done() else reports[0]

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
