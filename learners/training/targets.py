"""Moved to `corrections.targets`."""

from ..corrections.targets import Targets

__all__ = ["Targets"]
