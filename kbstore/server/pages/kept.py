"""Reports on a model's logged answers. Over a large log they take seconds, so a page shows the last one made."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, NamedTuple, TypeVar

from ...answer_log.outcomes import has_more_than
from ...moments import iso_time
from ..service import Service

T = TypeVar("T")
MANY_ANSWERS = 50_000
"""Up to this many, each page gets a new report."""
FRESH_SECONDS, KEEP_SECONDS = 60, 3600
"""A report is made again when it is asked for after the first of these, and is not shown after the second."""
WAIT_SECONDS = 0.3


class Report(NamedTuple, Generic[T]):
    value: T
    as_of: str | None
    """When it was begun, if it is a kept one."""


class _Attempt(NamedTuple):
    started: float
    result: "Future[object]"


class KeptReports:
    def __init__(self, service: Service) -> None:
        self._service, self._thread, self._lock = service, ThreadPoolExecutor(1), threading.Lock()
        self._attempts: dict[tuple[str, ...], list[_Attempt]] = {}
        """For each report, the last attempt that finished and the one under way."""
        self._bans: list[int] = []

    def get(self, name: str, key: tuple[str, ...], make: Callable[[], T], *, may_wait: bool = True) -> Report[T] | None:
        """Return what `make` reports on the model `name`, or None if that is still being made."""
        if not has_more_than(self._service.recorder.log, name, MANY_ANSWERS):
            return Report(make(), None)
        attempts = self._start(key, make)
        wait([attempts[0].result], WAIT_SECONDS if may_wait else 0)
        for started, result in reversed(attempts):
            if result.done():
                value: T = result.result()  # type: ignore[assignment]
                return Report(value, iso_time(started))
        return None

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _start(self, key: tuple[str, ...], make: Callable[[], object]) -> list[_Attempt]:
        bans, now = [ban.number for ban in self._service.store.bans()], time.time()
        with self._lock:
            if bans != self._bans:  # A report quotes words and values, which may have been erased.
                self._attempts, self._bans = {}, bans
            self._attempts = {
                each: some for each, some in self._attempts.items() if now - some[-1].started < KEEP_SECONDS
            }
            attempts = self._attempts.get(key, [])
            last = attempts[-1] if attempts else None
            if last is None or (last.result.done() and now - last.started > FRESH_SECONDS):
                attempts = self._attempts[key] = [*attempts[-1:], _Attempt(now, self._thread.submit(make))]
            return attempts
