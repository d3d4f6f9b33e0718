"""The part of a `Store` that tokens and the answer log use. They lie below it, and so cannot import it."""

from collections.abc import Callable
from typing import Any, Protocol


class HasSettings(Protocol):
    def settings(self, section: str) -> dict[str, Any]: ...

    def update_settings(self, section: str, change: Callable[[dict[str, Any]], object]) -> object: ...
