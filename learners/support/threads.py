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


class _Job:
    """What the workers of one `parallel_map` share."""

    def __init__(self, item_count: int) -> None:
        self.threads, self.item_count = thread_count(), item_count
        self.parent: _Job | None = getattr(_local, "job", None)
        self.finished: list[None] = []
        self.cancelled = False

    def threads_per_item(self) -> int:
        """Return 1 while there are items for all threads. The last items get the threads that have become idle."""
        return max(self.threads // (self.item_count - len(self.finished)), 1)

    def is_cancelled(self) -> bool:
        return self.cancelled or (self.parent is not None and self.parent.is_cancelled())


def thread_count() -> int:
    """Return `KB_THREADS`, or else the cores that this process may use. A worker gets its share of them."""
    if hasattr(_local, "job"):
        job: _Job = _local.job
        return job.threads_per_item()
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
    job = _Job(len(items))

    def work_and_count(item: T) -> R:
        result = work(item)
        job.finished.append(None)  # Appending is atomic, where adding to a number is not.
        return result

    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_local, "job", job))
    try:
        return list(pool.map(work_and_count, items))
    finally:
        job.cancelled = True
        pool.shutdown(cancel_futures=True)


def checkpoint() -> None:
    """On a worker thread, raise `CancelledError` if the caller was interrupted or has failed.

    A worker has to ask, since Ctrl-C reaches only the main thread.
    """
    if hasattr(_local, "job") and _local.job.is_cancelled():
        raise CancelledError


def in_blocks(work: Callable[[int, int], object], count: int, block: int) -> None:
    """Call `work(start, stop)` for each block of `range(count)`, on all cores."""
    if count <= block:
        work(0, count)
    else:
        parallel_map(lambda start: work(start, min(start + block, count)), range(0, count, block))
