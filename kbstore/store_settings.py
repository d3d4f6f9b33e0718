"""The part of a `Store` that tokens and the answer log use. They are in a lower layer, and cannot import it."""

from collections.abc import Callable
from typing import Any, Protocol


class HasSettings(Protocol):
    """A store's own settings: a dict of plain values for each named section."""

    def settings(self, section: str) -> dict[str, Any]:
        """Return a copy of one section."""

    def update_settings(self, section: str, change: Callable[[dict[str, Any]], object]) -> object:
        """Call `change` to edit one section in place, and commit the result."""
