"""Where a store lives, and how processes take turns on it."""

from .base import Storage

__all__ = ["Storage", "storage_at"]


def storage_at(location: str) -> Storage:
    """The storage for a path or URL. Nothing is opened or made yet."""
    from .file import File

    return File(location)
