"""What the store needs of a storage."""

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
ATTEMPTS = 40
UNCHANGED = " The store is unchanged."


class Interrupted(StoreError):
    """Another writer, a pack or a lost connection got in the way. Nothing was stored, so the work may be done again."""


class Damage(StoreError):
    """Stored bytes are not what was written."""


def retrying(work: Callable[P, T]) -> Callable[P, T]:
    """Do `work` again when it is interrupted, after a pause that grows and that differs among rivals."""

    @functools.wraps(work)
    def attempts(*arguments: P.args, **options: P.kwargs) -> T:
        for attempt in range(ATTEMPTS - 1):
            try:
                return work(*arguments, **options)
            except Interrupted:
                time.sleep(random.SystemRandom().uniform(0, min(0.01 * attempt**2, 0.5)))
        return work(*arguments, **options)

    return attempts


class Storage(ABC):
    """Every method may be called from any thread, and after a fork. Failures are `KBError`s."""

    location: str
    """Its name in messages. It holds no password."""

    @abstractmethod
    def exists(self) -> bool:
        """Whether there is a store. Something that is not a store is an error."""

    def require(self) -> None:
        """Raise `NotFoundError` if there is no store."""
        if not self.exists():
            raise self._absent()

    def require_writable(self) -> None:  # noqa: B027
        """Raise now, before long work, if it is plain that a commit would fail."""

    def require_packable(self) -> None:
        """Raise now, before any version is deleted, if it is plain that `pack` would fail."""
        self.require_writable()

    @abstractmethod
    def stamp(self) -> object:
        """Return a value that differs once any process has committed. It is cheap: every answer asks for it."""

    @abstractmethod
    def reading(self) -> AbstractContextManager[Any]:
        """Open a connection that sees every commit so far, and no later one."""

    @abstractmethod
    def write_lock(self) -> AbstractContextManager[object]:
        """Wait for the write lock, and hold it. Readers go on.

        Where the storage has no such lock, the commit of a writer that is overtaken raises `Interrupted`.
        """

    @abstractmethod
    def writing(self) -> AbstractContextManager[Any]:
        """Open a connection on which the caller, who holds the write lock, commits. The rest is dropped.

        A store that does not exist yet appears with its first commit, whole.
        """

    @abstractmethod
    def pack(self) -> None:
        """Drop every record that the root no longer reaches. The caller must hold the write lock."""

    @abstractmethod
    def size(self) -> int:
        """Return the bytes that the store takes."""

    def file_mode(self) -> int:
        """Return the most permissions for a file that holds the store's data, such as an export or a report."""
        return 0o600

    def faults(self) -> Iterator[str]:
        """Describe any damage to what surrounds the current records."""
        return iter(())

    def close(self) -> None:  # noqa: B027
        """Release what is held between calls. A later call opens it again."""

    def _absent(self, suggestion: str = "") -> NotFoundError:
        return NotFoundError(f"There is no store at {self.location}.{suggestion or ' `kb train` makes one.'}")
