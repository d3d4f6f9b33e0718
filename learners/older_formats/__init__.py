"""Converting the records of older stores and exports as they are read. Nothing is written back.

Each module holds the conversions from one format to the next, so a record of format 1 passes through `format_1` and
then `format_2`. This package is imported only when an older record is met.
"""

from ..support.stored import CLASSES, PLUGIN_PREFIX
from . import format_1, format_2
from .conversions import convert

__all__ = ["convert", "current_class_name", "format_1", "format_2"]


def current_class_name(stored_name: str) -> str:
    """Return today's name of the class that an older record names."""
    name = format_2.RENAMED_CLASSES.get(stored_name, stored_name)
    if name in CLASSES:
        return name
    return PLUGIN_PREFIX + name  # Format 1 stored a plug-in's classes without the prefix.
