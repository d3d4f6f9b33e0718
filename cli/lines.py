"""What several commands print: a value on one line, and the version that they made."""

from typing import Any

from kbstore import Change
from kbstore.learners.support.errors import counted
from kbstore.learners.tables.values import spell

from .output import show, show_json


def as_text(value: Any) -> str:
    """Write a JSON value on one line, for a person."""
    if isinstance(value, dict):
        return "; ".join(f"{key}: {as_text(item)}" for key, item in value.items())
    return "; ".join(map(as_text, value)) if isinstance(value, list | tuple) else spell(value)


def report(change: Change, verb: str, lines: list[str], json: bool) -> None:
    """Print the version that a command made."""
    if json:
        show_json(change)
        return
    show(f"{verb} {change.model}: {change.learner}, {counted(change.instances, 'instance')}", *lines)
    if change.also:
        show(f"  {change.name}@{change.tags[0]} moved to it; the current version got the same, as {change.also}")
