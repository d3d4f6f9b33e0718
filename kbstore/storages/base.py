"""What the store needs of a storage."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any


class Storage(ABC):
    """Every method may be called from any thread, and after a fork. Failures are `KBError`s."""

    location: str
    """Its name in messages. It holds no password."""

    @abstractmethod
    def exists(self) -> bool:
        """Whether there is a store. Something that is not a store is an error."""

    @abstractmethod
    def require(self) -> None:
        """Raise `NotFoundError`, suggesting near names, if there is no store."""

    @abstractmethod
    def stamp(self) -> object:
        """A value that differs once any process has committed. It is cheap: every answer asks for it."""

    @abstractmethod
    def reading(self) -> AbstractContextManager[Any]:
        """A ZODB connection that sees every commit so far, and that no pack disturbs."""

    @abstractmethod
    def turn(self) -> AbstractContextManager[object]:
        """Wait until no other writer is at work, and keep them out. Readers go on."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Any]:
        """Within a turn: a connection on which the caller commits. What it does not commit is dropped.

        A store that does not exist yet appears with its first commit, whole.
        """

    def close(self) -> None:  # noqa: B027
        """Release what is held between calls. A later call opens it again."""
