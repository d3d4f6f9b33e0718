"""A version in memory, and following a reference as it moves: the old version answers while the new one loads.

An embedded model calls `Follower.current` before each answer. The server calls `Follower.update` from a background
thread, so that no request waits for the store.
"""

import logging
import math
import threading
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple
from weakref import WeakValueDictionary

from ..learners.answering.classifier import Classifier
from ..learners.support.forks import after_fork
from ..learners.training.trained import Trained
from ..results import VersionInfo

log = logging.getLogger("kbstore")
RETRY_SECONDS = 1.0
BUSY_SECONDS = 0.25
"""A model is busy if a call found its version up to date within this time."""

_followers: "WeakValueDictionary[int, Follower]" = WeakValueDictionary()


class Loaded(NamedTuple):
    """A version in memory. `stamp` is the storage's change marker, taken just before the version was read."""

    info: VersionInfo
    ref: str
    trained: Trained
    stamp: object

    @property
    def classifier(self) -> Classifier:
        return self.trained.classifier


class Follower:
    """The newest loaded version of a reference. The first call that notices a commit loads the new version.

    Meanwhile, other threads go on with the old version if the model was busy. If it was idle they wait, since that
    version may be long out of date. A commit in this process ends with `catch_up`, so its author always sees it.
    """

    def __init__(
        self, ref: str, loaded: Loaded, stamp: Callable[[], object], load_next: Callable[[Loaded], Loaded]
    ) -> None:
        self.loaded = loaded
        self._ref, self._stamp, self._load_next = ref, stamp, load_next
        self._lock = threading.Lock()
        self._up_to_date_at = -math.inf
        """When `current` last found `loaded` up to date."""
        self._others_may_skip_wait = False
        """Whether a load is under way that other threads need not wait for."""
        self._failure: tuple[object, float] | None = None
        """The stamp for which a load last failed, and when."""
        after_fork(self, Follower._after_fork)
        _followers[id(self)] = self

    def current(self, *, wait: bool = False) -> Loaded:
        """Return the version to answer from. With `wait`, never one that another thread is replacing.

        If the new version cannot be loaded, the error is logged and the old version is returned.
        """
        stamp = None
        try:
            stamp = self._stamp()
            if stamp == self.loaded.stamp:
                self._up_to_date_at, self._failure = monotonic(), None
            elif wait or not self._others_may_skip_wait:
                self.update(stamp, wait=wait)
        except Exception as error:
            self.report_failure(stamp, error)
        return self.loaded

    def update(self, stamp: object, *, wait: bool = True) -> None:
        """Load the reference again, unless it was loaded at the storage's `stamp`. Raises whatever loading raises.

        After `report_failure`, the same stamp is not tried again for `RETRY_SECONDS`.
        """
        if stamp == self.loaded.stamp or self._failed_lately(stamp):
            return
        if not self._lock.acquire(blocking=wait or not self._is_busy):
            return
        try:
            self._others_may_skip_wait = self._is_busy
            if self._stamp() != self.loaded.stamp:  # Another thread may have loaded it while this one waited.
                self.loaded, self._failure = self._load_next(self.loaded), None
        finally:
            self._others_may_skip_wait = False
            self._lock.release()

    def report_failure(self, stamp: object, error: Exception) -> None:
        """Put off the next attempt, and log the error unless this is a retry that failed too."""
        failure = self._failure
        if failure is None or failure[0] != stamp:
            log.error("%s could not be reloaded, so %s goes on answering: %s", self._ref, self.loaded.ref, error)
        self._failure = stamp, monotonic()

    @property
    def may_lag(self) -> bool:
        """Whether a call could now get a version that a commit has replaced."""
        return self._lock.locked() or self._is_busy

    @property
    def _is_busy(self) -> bool:
        return monotonic() - self._up_to_date_at < BUSY_SECONDS

    def _failed_lately(self, stamp: object) -> bool:
        failure = self._failure
        return failure is not None and failure[0] == stamp and monotonic() - failure[1] <= RETRY_SECONDS

    def _after_fork(self) -> None:
        self._lock, self._others_may_skip_wait = threading.Lock(), False


def catch_up() -> None:
    """Bring this process's busy models up to date. Call it after a commit, holding no lock."""
    for reference in _followers.valuerefs():
        if (follower := reference()) is not None and follower.may_lag:
            follower.current(wait=True)
