"""The interface of a storage, and its errors."""

import functools
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, ParamSpec, TypeVar

from ..learners.support.errors import NotFoundError, StoreError

P = ParamSpec("P")
T = TypeVar("T")
MAX_ATTEMPTS = 40
UNCHANGED = " The store is unchanged."


class Interrupted(StoreError):
    """Another writer, a pack or a lost connection got in the way. Nothing was stored, so the work may be done again."""


class Damage(StoreError):
    """Stored bytes are not what was written."""


def retrying(work: Callable[P, T]) -> Callable[P, T]:
    """Do `work` again when it is interrupted, after a random pause that grows with each attempt."""

    @functools.wraps(work)
    def with_retries(*arguments: P.args, **options: P.kwargs) -> T:
        for attempt in range(MAX_ATTEMPTS - 1):
            try:
                return work(*arguments, **options)
            except Interrupted:
                time.sleep(random.SystemRandom().uniform(0, min(0.01 * attempt**2, 0.5)))
        return work(*arguments, **options)

    return with_retries


class Storage(ABC):
    """Where a store keeps its records.

    Every method may be called from any thread, and after a fork. Failures are raised as `KBError`.
    """

    location: str
    """Its name in messages. It holds no password."""

    @abstractmethod
    def exists(self) -> bool:
        """Return whether there is a store. Raises `StoreError` if something else is in its place."""

    def require(self) -> None:
        """Raise `NotFoundError` if there is no store."""
        if not self.exists():
            raise self._not_found()

    def require_writable(self) -> None:  # noqa: B027
        """Raise now, before long work, if a commit is sure to fail."""

    def require_packable(self) -> None:
        """Raise now, before any version is deleted, if `pack` is sure to fail."""
        self.require_writable()

    @abstractmethod
    def stamp(self) -> object:
        """Return a change token: a value that differs once any process has committed.

        It can only be compared for equality. It must be cheap, since a model that follows a name asks for it before
        every answer.
        """

    @abstractmethod
    def reading(self) -> AbstractContextManager[Any]:
        """Open a connection that sees every commit so far, and no later one."""

    @abstractmethod
    def write_lock(self) -> AbstractContextManager[object]:
        """Wait for the write lock, and hold it. Readers go on.

        Where the storage has no such lock, a commit raises `Interrupted` if another writer has committed meanwhile.
        """

    @abstractmethod
    def writing(self) -> AbstractContextManager[Any]:
        """Open a connection on which the caller, who holds the write lock, commits. Anything else is aborted.

        A store that does not exist yet appears with its first commit, whole.
        """

    @abstractmethod
    def pack(self) -> None:
        """Drop every record that the root no longer reaches. The caller must hold the write lock."""

    @abstractmethod
    def size(self) -> int:
        """Return the bytes that the store takes."""

    def file_mode(self) -> int:
        """Return the widest permissions for a file that holds the store's data, such as an export or a report."""
        return 0o600

    def faults(self) -> Iterator[str]:
        """Describe any damage outside the current records, such as to outdated ones or to the file's structure."""
        return iter(())

    def close(self) -> None:  # noqa: B027
        """Release any connection that is kept between calls. A later call opens it again."""

    def _not_found(self, suggestion: str = "") -> NotFoundError:
        return NotFoundError(f"There is no store at {self.location}.{suggestion or ' `kb train` makes one.'}")
