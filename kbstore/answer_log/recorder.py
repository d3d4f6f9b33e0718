"""Writing answers to the log on a background thread, so that a slow, full or absent log fails no answer."""

import logging
import multiprocessing
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from ..learners.answering.answers import Answers
from ..learners.corrections.bans import Bans, Erasures
from ..learners.support.errors import KBError, NotFoundError, counted, log_warnings
from ..learners.support.forks import at_fork
from ..store_settings import HasSettings
from .log import AnswerLog, check_days
from .records import LoggedAnswer, new_ids
from .registry import register_log
from .rows import Queue

BATCH_DAYS = 400
"""How long a log that batch scoring or an embedded model makes keeps answers: an outcome may take a year."""
SERVER_DAYS = 30
FLUSH_SECONDS = 0.05
BUSY_FLUSH_SECONDS = 1
"""Outside a server, answers that keep coming are collected for this long, since a larger batch costs less for each."""
EXPIRY_SECONDS = 3600
WARNING_SECONDS = 60
MAX_WAITING_CHARACTERS = 50_000_000
OVERHEAD_CHARACTERS = 1000
"""The memory that a queued answer is assumed to take besides its text."""
WRITE_DELAY_SECONDS = 2
"""An answer that is younger than this may still be in some worker's queue."""

logger = logging.getLogger("kbstore")


class HasBans(Protocol):
    """The part of a `Store` that says what has been erased."""

    def stamp(self) -> object:
        """Return a cheap value that differs once any process has committed."""

    def bans_for(self, name: str) -> Bans:
        """Return the bans as they apply to a model."""


class Recorder:
    """Collects answers, and writes them in batches. What cannot be written is dropped and counted, with a warning.

    Threads may share it, and it works after a fork. Its thread runs only while answers are queued, and is no daemon,
    so Python waits for it at exit. That holds in a `multiprocessing` worker too, which runs no `atexit` handler.

    Args:
        log: Where to write.
        store: The store in which to register the log before anything is written. None if that has been done.
        days: How long the log is to keep answers from now on. None leaves that as it is.
        serving: Whether a server is answering. It drops answers when the queue is full, where other callers wait.
        count_dropped: Called with the number of answers that were dropped.
        bans_of: The store whose bans are read at each write. A queued answer may be older than an erasure, and so
            may the version that gave it.
    """

    def __init__(
        self,
        log: AnswerLog,
        store: HasSettings | None,
        days: float | None = None,
        *,
        serving: bool = False,
        count_dropped: Callable[[int], object] | None = None,
        bans_of: HasBans | None = None,
    ) -> None:
        self.log, self._unregistered_in, self._days = log, store, check_days(days)
        self._serving, self._count_dropped = serving, count_dropped
        self._bans_of = bans_of
        self._erasures: Erasures | None = None
        self._erasures_stamp: object = None
        self._is_prepared = self._is_failing = False
        self._expire_at = self._quiet_until = 0.0
        self._reset()
        _recorders.add(self)

    def _reset(self) -> None:
        self._waiting = Queue()
        self._characters = 0
        self._has_writer = False
        self._queueing, self._writing = threading.Lock(), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy for a worker. That has no store to register the log in, so it logs nothing unless that is done."""
        if self._unregistered_in is not None:
            return type(None), ()
        return _recorder_of_worker, (self.log.given_location, self._current_erasures())

    def prepare(self) -> None:
        """Create and register the log now. If that fails, it warns, and the next write tries again."""
        with self._writing:
            try:
                self._current_erasures()  # So that they are known even if the store is closed before the first write.
                self._prepare()
            except Exception as error:
                self._warn(f"{str(error).rstrip('.')}. Answers go unlogged until the log can be used.")

    def add(self, ref: str, answers: Answers, file_began: float | None = None) -> None:
        """Queue the answers that were asked of `ref`, and give them their `ids`. Those that are dropped get none.

        A banned case is left out when the queue is written. `file_began` is as for `Queue.add`.
        """
        ids = new_ids(len(answers.scores))
        size = OVERHEAD_CHARACTERS * len(ids) + answers.cases.characters()
        if self._characters > MAX_WAITING_CHARACTERS:
            if self._serving or self._is_failing:
                self._drop(len(ids), "The answer log is not keeping up")
                return
            self.flush()
        answers.ids = ids
        with self._queueing:
            self._waiting.add(ref, answers, ids, file_began)
            self._characters += size
            will_be_written = self._has_writer or self._start_writer()
        if not will_be_written:
            self.flush()

    def flush(self) -> None:
        """Write what is queued, and return once every answer that was added before is written or dropped."""
        with self._writing:
            with self._queueing:
                queued, self._waiting, self._characters = self._waiting, Queue(), 0
            if not queued.answers:
                return
            try:
                self._prepare()
                written = self._write(queued)
            except Exception as error:
                self._is_failing = True
                self._drop(queued.answers, str(error).rstrip("."))
            else:
                self._is_failing = False
                if banned := queued.answers - written:
                    self._warn(f"{counted(banned, 'answer')} went unlogged because of a ban. See `kb erase --list`.")
        self.expire()

    def expire(self) -> None:
        """Delete the answers that are too old, unless that was tried within the last hour."""
        if time.time() < self._expire_at:
            return
        with self._writing:
            self._expire_at = time.time() + EXPIRY_SECONDS
            try:
                self._prepare()
                self.log.expire()
            except Exception as error:
                self._warn(f"{str(error).rstrip('.')}. Old answers were not deleted.")

    def close(self) -> None:
        """Write what is queued, and release the connections. It can still be used."""
        self.flush()
        self.log.close()

    def find(self, answer_id: str) -> LoggedAnswer:
        """A logged answer. One that was given a moment ago, perhaps by another worker, is waited for."""
        while not (found := self.log.find([answer_id])):
            if not 0 <= time.time() - LoggedAnswer.time_of(answer_id) < WRITE_DELAY_SECONDS:
                kept = "" if (days := self.log.days()) is None else f" It keeps them for {days:g} days."
                raise NotFoundError(f"The log has no answer {answer_id!r}.{kept}")
            time.sleep(FLUSH_SECONDS / 2)
        return found[0]

    def _write(self, queued: Queue) -> int:
        """Write the answers that are not banned, and return how many those are."""
        erasures = self._current_erasures()
        rows = queued.rows(erasures=erasures)
        self.log.add_rows(rows)
        if (newer := self._current_erasures()) is erasures:
            return len(rows)
        # An erasure was committed meanwhile, and may have searched the log before these rows were in it.
        allowed = {answer_id for answer_id, *_ in queued.rows(erasures=newer)}
        if banned := [answer_id for answer_id, *_ in rows if answer_id not in allowed]:
            self.log.remove(banned)
            log_warnings(self.log.vacuum())
        return len(rows) - len(banned)

    def _current_erasures(self) -> Erasures | None:
        """Return the store's bans. While it cannot be read, return those that were read last."""
        if self._bans_of is not None:
            with suppress(KBError):
                if (stamp := self._bans_of.stamp()) != self._erasures_stamp:
                    self._erasures, self._erasures_stamp = self._bans_of.bans_for("").erasures, stamp
        return self._erasures

    def _prepare(self) -> None:
        if self._is_prepared:
            return
        self.log.check()  # First, so that a mistyped location is not registered, where it would block every erasure.
        if self._unregistered_in is not None:
            register_log(self._unregistered_in, self.log.location)
            self._unregistered_in = None
        if self._days is not None:
            self.log.keep_for(self._days)
        elif self.log.days() is None and self._serving:
            self.log.keep_for(SERVER_DAYS)
        elif self.log.days() is None and not self.log.newest_times():
            # Only a new log gets the default. One with answers and no days is from an earlier kb, and keeps them all.
            self.log.keep_for(BATCH_DAYS)
        self._is_prepared = True

    def _start_writer(self) -> bool:
        """Start the thread, unless the process may end before that has written. A pool kills its workers when done."""
        may_be_killed = multiprocessing.current_process().daemon and not self._serving
        if not may_be_killed and threading.main_thread().is_alive():
            with suppress(RuntimeError):  # The system has no more threads.
                threading.Thread(target=self._write_until_idle, name="kb answer log", daemon=False).start()
                self._has_writer = True
        return self._has_writer

    def _write_until_idle(self) -> None:
        is_done = False
        while not is_done:
            self._collect()
            with self._queueing:
                is_done = not self._waiting.answers or not threading.main_thread().is_alive()
                self._has_writer = not is_done
            self.flush()

    def _collect(self) -> None:
        """Sleep until it is time to write: when answers stop coming, or enough of them have come."""
        deadline = time.monotonic() + (0 if self._serving else BUSY_FLUSH_SECONDS)
        while True:
            before = self._characters
            time.sleep(FLUSH_SECONDS)
            is_enough = time.monotonic() >= deadline or self._characters > MAX_WAITING_CHARACTERS / 10
            if is_enough or self._characters == before:
                return

    def _drop(self, count: int, reason: str) -> None:
        if self._count_dropped is not None:
            self._count_dropped(count)
        self._warn(f"{reason}. {counted(count, 'answer')} went unlogged.")

    def _warn(self, message: str) -> None:
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + WARNING_SECONDS
            logger.warning("%s", message)


_recorders: "weakref.WeakSet[Recorder]" = weakref.WeakSet()
_of_worker: dict[str, Recorder] = {}
_paused: list[Recorder] = []
_forking = threading.Lock()


def flush_all(location: str) -> None:
    """Write every answer that this process has queued for the log at `location`."""
    for recorder in list(_recorders):
        if recorder.log.location == location:
            recorder.flush()


def _recorder_of_worker(location: str, erasures: Erasures | None) -> Recorder:
    """A worker may be sent the model with each task. It keeps one recorder, with the bans that it was sent last."""
    if location not in _of_worker:
        _of_worker[location] = Recorder(AnswerLog(location), None)
    _of_worker[location]._erasures = erasures
    return _of_worker[location]


def _before_fork() -> None:
    """Close each log. A child that inherits an open SQLite file believes that it holds the parent's locks on it."""
    _forking.acquire()
    for recorder in list(_recorders):
        recorder._writing.acquire()
        _paused.append(recorder)
        recorder.log.close()


def _after_fork_in_parent() -> None:
    while _paused:
        _paused.pop()._writing.release()
    _forking.release()


def _after_fork_in_child() -> None:
    """The parent writes what was queued."""
    while _paused:
        _paused.pop()._reset()
    _forking.release()


at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
