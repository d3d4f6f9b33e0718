"""Background threads: periodic work, work that requests share, and watching the parent process."""

import asyncio
import logging
import multiprocessing.connection
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
log = logging.getLogger("kbstore")
ERROR_LOG_INTERVAL_SECONDS = 60


class PeriodicTask:
    """Calls `work` on a thread, with a pause of `seconds` between calls.

    A failure does not stop it. It is logged, at most once a minute, and `failing` is true until a call succeeds.
    """

    def __init__(self, work: Callable[[], object], seconds: float) -> None:
        self._work, self._seconds = work, seconds
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None
        self.failing = False

    def start(self) -> None:
        """Start the thread unless it is running. A forked child has none, so this is called for each request."""
        if self._thread is None or not self._thread.is_alive():
            self._thread = threading.Thread(target=self._run, daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread is not None:
            self._thread.join()

    def _run(self) -> None:
        quiet_until = 0.0
        while not self._stopped.wait(self._seconds):
            try:
                self._work()
                self.failing = False
            except Exception as error:
                self.failing = True
                if time.monotonic() >= quiet_until:
                    quiet_until = time.monotonic() + ERROR_LOG_INTERVAL_SECONDS
                    log.error("%s", error)


class SharedCall:
    """Calls `work` on a thread for requests that wait for it. Those that arrive together share one call."""

    def __init__(self, work: Callable[[], object]) -> None:
        self._work, self._thread = work, ThreadPoolExecutor(1)
        self._latest: Future[object] | None = None

    async def wait(self, seconds: float | None) -> None:
        """Wait for a call that begins after now, but no longer than `seconds`."""
        call = self._latest
        if call is None or call.running() or call.done():
            call = self._latest = self._thread.submit(self._work)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(call)), seconds)


def in_background(work: Callable[[], T]) -> Future[T]:
    """Call `work` on a thread that, unlike an executor's, does not hold up the server's shutdown."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def when_closed(pipe: Any, action: Callable[[], object]) -> None:
    """Call `action` on a thread once the other end of a pipe is closed, or the process of a sentinel has ended."""

    def watch() -> None:
        multiprocessing.connection.wait([pipe])
        action()

    threading.Thread(target=watch, daemon=True).start()
