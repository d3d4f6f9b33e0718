"""Following a name or a tag: noticing a commit, and loading the new version beside the answering."""

import logging
import math
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any, Generic, Protocol, TypeVar
from weakref import WeakValueDictionary

from ..learners.support.forks import after_fork

log = logging.getLogger("kbstore")
RETRY_SECONDS = 1.0
BUSY_SECONDS = 0.25
"""A model is busy if a call found its version current within this time."""

_followers: "WeakValueDictionary[int, Follower[Any]]" = WeakValueDictionary()


class Stamped(Protocol):
    """A version in memory, with the storage's stamp from no later than its reading."""

    @property
    def ref(self) -> str: ...
    @property
    def stamp(self) -> object: ...


V = TypeVar("V", bound=Stamped)


class Follower(Generic[V]):
    """The newest loaded version of a reference. The first call that notices a commit loads it.

    While it does, other threads go on with the old version if the model was busy. After a pause they wait, since that
    version may be long out of date. A commit in this process ends with `catch_up`, so its author always sees it.
    """

    def __init__(self, ref: str, loaded: V, stamp: Callable[[], object], load_next: Callable[[V], V]) -> None:
        self.loaded = loaded
        self._ref, self._stamp, self._load_next = ref, stamp, load_next
        self._lock = threading.Lock()
        self._confirmed = -math.inf
        """When a call last found `loaded` current."""
        self._loading_beside = False
        """Whether a load is under way that other threads need not wait for."""
        self._failed: tuple[object, float] | None = None
        after_fork(self, Follower._after_fork)
        _followers[id(self)] = self

    def current(self, *, wait: bool = False) -> V:
        """Return the version to answer from. With `wait`, never one that another thread is replacing.

        If the new version cannot be loaded, the error is logged and the old one is returned.
        """
        stamp = None
        try:
            stamp = self._stamp()
            if stamp == self.loaded.stamp:
                self._confirmed = monotonic()
            elif (wait or not self._loading_beside) and self._worth_trying(stamp):
                self._reload(wait=wait)
        except Exception as error:
            if self._worth_trying(stamp):
                log.error("%s could not be reloaded, so %s goes on answering: %s", self._ref, self.loaded.ref, error)
                self._failed = stamp, monotonic()
        return self.loaded

    @property
    def may_lag(self) -> bool:
        """Whether a call could now get a version that a commit has replaced."""
        return self._lock.locked() or self._is_busy

    @property
    def _is_busy(self) -> bool:
        return monotonic() - self._confirmed < BUSY_SECONDS

    def _reload(self, *, wait: bool) -> None:
        if not self._lock.acquire(blocking=wait or not self._is_busy):
            return
        try:
            self._loading_beside = self._is_busy
            if self._stamp() != self.loaded.stamp:
                self.loaded, self._failed = self._load_next(self.loaded), None
        finally:
            self._loading_beside = False
            self._lock.release()

    def _worth_trying(self, stamp: object) -> bool:
        failed = self._failed
        return failed is None or failed[0] != stamp or monotonic() - failed[1] > RETRY_SECONDS

    def _after_fork(self) -> None:
        self._lock, self._loading_beside = threading.Lock(), False


def catch_up() -> None:
    """Bring this process's busy models up to date. Call it after a commit, holding no lock."""
    for reference in _followers.valuerefs():
        if (follower := reference()) is not None and follower.may_lag:
            follower.current(wait=True)
