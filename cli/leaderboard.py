"""Printing how learners compared."""

from typing import Any

from .output import show


def show_selection(selection: dict[str, Any]) -> None:
    """What `auto` tried, for `kb show`."""
    show(*(f"  {key}: {value}" for key, value in selection.items()))
