"""Changing the store one change at a time, without slowing the requests that are being answered."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from ..learners.corrections.refitting import refit
from ..learners.support.errors import InputError, StoreError, UsageError
from ..learners.support.json_values import Result
from ..learners.support.system import system
from ..store import Store
from .background import when_closed

T = TypeVar("T")
Rows = list[dict[str, Any]]


class LessonSettings(NamedTuple):
    """Where a lesson goes, and who sent it. Only lessons with equal settings can be batched into one version."""

    ref: str
    author: str
    message: str
    changed_answers: bool = False
    provisional: bool = False


@dataclass
class PendingLesson:
    rows: Rows
    reply: "Future[dict[str, Any]]" = field(default_factory=Future)


class Teacher:
    """With `own_process`, changes are made in a child process, where refitting cannot hold this process's GIL."""

    def __init__(self, store: Store, location: str, *, own_process: bool) -> None:
        self._store, self._location, self._own_process = store, location, own_process
        self._thread = ThreadPoolExecutor(1)
        self._process: ProcessPoolExecutor | None = None
        self._waiting: dict[LessonSettings, list[PendingLesson]] = {}
        self._lock = threading.Lock()
        self._prepared: set[str | None] = set()

    def prepare(self, ref: str | None = None) -> None:
        """Start the process and, given a model, load what teaching it needs, so that the first lesson is quick too."""
        if ref not in self._prepared:
            self._prepared.add(ref)
            self._thread.submit(self._call, _prepare, ref)

    async def change(self, method: Callable[..., Result], *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Call a method of `Store`, after the changes that are already queued. Returns what `--json` prints."""
        return await asyncio.wrap_future(self._thread.submit(self._call, _as_dict, method, *args, **kwargs))

    async def learn(self, settings: LessonSettings, rows: Rows) -> dict[str, Any]:
        """Teach labelled rows, with any others that are waiting. Returns what `kb learn --json` prints."""
        lesson = PendingLesson(rows)
        lesson.reply.set_running_or_notify_cancel()  # It is taught even if its sender stops waiting.
        with self._lock:
            self._waiting.setdefault(settings, []).append(lesson)
        self._thread.submit(self._teach_waiting, settings)
        return await asyncio.wrap_future(lesson.reply)

    def close(self) -> None:
        """Finish the changes that are under way."""
        self._thread.shutdown()
        if self._process is not None:
            self._process.shutdown()

    def _teach_waiting(self, settings: LessonSettings) -> None:
        with self._lock:
            lessons = self._waiting.pop(settings, [])
        if lessons:
            self._teach(settings, lessons)

    def _teach(self, settings: LessonSettings, lessons: list[PendingLesson]) -> None:
        """Teach a batch of lessons as one version, and give each sender its own part of the result."""
        rows = [row for lesson in lessons for row in lesson.rows]
        try:
            change = self._call(_learn, settings, rows)
        except Exception as error:
            for lesson in lessons:
                if len(lessons) > 1 and isinstance(error, InputError | UsageError):
                    self._teach(settings, [lesson])  # One bad lesson must not fail the others.
                else:
                    lesson.reply.set_exception(error)
            return
        ids, numbers, first = iter(sorted(change["learned"] + change["unused"])), iter(change["corrections"]), 0
        unused = set(change["unused"])
        for lesson in lessons:
            count = len(lesson.rows)
            left_out = [row - first for row in change["left_out"] if first <= row < first + count]
            own_ids = list(islice(ids, count - len(left_out)))
            first += count
            if own_ids or len(lessons) == 1:
                own_part = {
                    "learned": [id_ for id_ in own_ids if id_ not in unused],
                    "unused": [id_ for id_ in own_ids if id_ in unused],
                    "corrections": list(islice(numbers, len(own_ids))),
                    "left_out": left_out,
                }
                lesson.reply.set_result(change | own_part)
            else:
                self._teach(settings, [lesson])  # Alone, it gets the error that says why.

    def _call(self, change: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        if not self._own_process:
            return change(self._store, *args, **kwargs)
        work = partial(_in_child, self._location, change, *args, **kwargs)
        try:
            running = self._child().submit(work)
        except BrokenProcessPool:  # It died while it was idle.
            self._process = None
            running = self._child().submit(work)
        try:
            return running.result()
        except BrokenProcessPool as error:
            raise StoreError(
                "The teaching process died. See the model's log for whether the change was made."
            ) from error

    def _child(self) -> ProcessPoolExecutor:
        if self._process is None:
            self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_child)
        return self._process


def _as_dict(store: Store, method: Callable[..., Result], /, *args: Any, **kwargs: Any) -> dict[str, Any]:
    return method(store, *args, **kwargs).as_dict()


def _learn(store: Store, settings: LessonSettings, rows: Rows) -> dict[str, Any]:
    change = store.learn(
        settings.ref, rows, provisional=settings.provisional, author=settings.author, message=settings.message
    )
    return change.as_dict(changed_answers=settings.changed_answers)


def _prepare(store: Store, ref: str | None) -> None:
    """Load the code and data that teaching needs, by refitting without one instance and discarding the result."""
    if ref is not None:
        classifier = store.model(ref, follow=False).classifier
        refit(classifier, classifier.base.without(classifier.learner.data.rows.ids[-1:]))


def _start_child() -> None:
    """Ignore the signals that reach the whole process group. The parent ends this process after the last lesson."""
    for each in system.STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    if parent := multiprocessing.parent_process():  # A killed server must leave no process behind.
        when_closed(parent.sentinel, lambda: os._exit(1))


def _in_child(location: str, change: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    return change(_opened(location), *args, **kwargs)


@cache
def _opened(location: str) -> Store:
    return Store(location)
