"""Spreading work over the cores. Threads last for one call, so a fork inherits none."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

from .errors import UsageError

T = TypeVar("T")
R = TypeVar("R")
_local = threading.local()


def thread_count() -> int:
    """`KB_THREADS`, or else the cores that this process may use. Work that is already on a worker gets one."""
    if hasattr(_local, "ended"):
        return 1
    if setting := os.environ.get("KB_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise UsageError(f"KB_THREADS must be a whole number from 1, not {setting!r}.")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`work` on each item, in order. Ctrl-C drops the items that have not begun; a long one calls `checkpoint`."""
    items = list(items)
    threads = min(len(items), thread_count()) if len(items) > 1 else 1
    if threads == 1:
        return [work(item) for item in items]
    ended = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_local, "ended", ended))
    try:
        return list(pool.map(work, items))
    finally:
        ended.set()
        pool.shutdown(cancel_futures=True)


def checkpoint() -> None:
    """Stop work on a worker whose caller was interrupted or has failed: Ctrl-C reaches the main thread alone."""
    if hasattr(_local, "ended") and _local.ended.is_set():
        raise CancelledError


def in_blocks(work: Callable[[int, int], object], count: int, block: int) -> None:
    """Call `work(start, stop)` for each block of `range(count)`, on all cores."""
    if count <= block:
        work(0, count)
    else:
        parallel_map(lambda start: work(start, min(start + block, count)), range(0, count, block))
