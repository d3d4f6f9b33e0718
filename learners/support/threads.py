"""Spreading work over the cores. Threads last for one call, so a fork inherits none."""

import math
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

from .errors import UsageError

T = TypeVar("T")
R = TypeVar("R")
_local = threading.local()


def thread_count() -> int:
    """Return `KB_THREADS`, or else the cores that this process may use. Work that is already on a worker gets one."""
    if hasattr(_local, "cancelled"):
        return 1
    if setting := os.environ.get("KB_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise UsageError(f"KB_THREADS must be a whole number from 1, not {setting!r}.")
        return int(setting)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *cpu_quotas()])


@cache
def cpu_quotas(root: Path = Path("/")) -> list[int]:
    """Return the limits in cores, rounded up, that Linux's control groups set. A container's CPU limit is one."""
    mount, quotas = root / "sys/fs/cgroup", []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        group_path = Path(group.lstrip("/"))
        for folder in (group_path, *group_path.parents):
            if not controllers:  # Version 2.
                limit = _read(mount / folder / "cpu.max").split()
            elif "cpu" in controllers.split(","):
                limit = [_read(mount / "cpu" / folder / f"cpu.cfs_{part}_us") for part in ("quota", "period")]
            else:
                break
            if limit and limit[0].isdecimal():  # No limit is written as max, or -1.
                quotas.append(math.ceil(int(limit[0]) / int(limit[1])))
    return quotas


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def parallel_map(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return `work(item)` for each item, in order, using all cores.

    Ctrl-C cancels the items that have not begun. Long work should call `checkpoint`, so that it stops too.
    """
    items = list(items)
    threads = min(len(items), thread_count()) if len(items) > 1 else 1
    if threads == 1:
        return [work(item) for item in items]
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_local, "cancelled", cancelled))
    try:
        return list(pool.map(work, items))
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def checkpoint() -> None:
    """On a worker thread, raise `CancelledError` if the caller was interrupted or has failed.

    A worker has to ask, since Ctrl-C reaches only the main thread.
    """
    if hasattr(_local, "cancelled") and _local.cancelled.is_set():
        raise CancelledError


def in_blocks(work: Callable[[int, int], object], count: int, block: int) -> None:
    """Call `work(start, stop)` for each block of `range(count)`, on all cores."""
    if count <= block:
        work(0, count)
    else:
        parallel_map(lambda start: work(start, min(start + block, count)), range(0, count, block))
