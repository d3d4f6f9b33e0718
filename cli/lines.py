"""The lines that several commands print about a version."""

import shlex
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


def column_lines(label: str, columns: dict[str, str]) -> list[str]:
    """List the columns, a line for each kind."""
    by_kind: dict[str, list[str]] = {"label": [label]}
    for column, kind in columns.items():
        by_kind.setdefault(kind, []).append(column)
    return [f"  {kind}: {', '.join(names)}" for kind, names in by_kind.items()]


def recipe_text(recipe: dict[str, Any]) -> str:
    """Write a recipe as the options of `kb train`."""
    words = []
    for name, value in recipe.items():
        flag = "--param" if name == "params" else "--" + name.replace("_", "-")
        if name in ("interface", "out_of_scope"):
            ((unit, size),) = value.items()
            words.append(f"{flag} ({counted(size, unit.removesuffix('s'))} stored)")
            continue
        if isinstance(value, dict):
            value = [f"{key}={spell(setting)}".removesuffix("=") for key, setting in value.items()]
        words += [f"{flag} {shlex.quote(item)}" for item in (value if isinstance(value, list) else [value])]
    return " ".join(words)


def report(change: Change, verb: str, lines: list[str], json: bool) -> None:
    """Print the version that a command made."""
    if json:
        show_json(change)
        return
    show(f"{verb} {change.model}: {change.learner}, {counted(change.instances, 'instance')}", *lines)
    if change.also:
        show(f"  {change.name}@{change.tags[0]} moved to it; the current version got the same, as {change.also}")
