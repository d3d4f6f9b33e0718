"""Moved to `corrections.log`."""

from ..corrections.log import Authorship as Signature

__all__ = ["Signature"]
