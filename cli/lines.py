"""Output that several commands share: a value on one line, a new version, and corrections."""

from collections.abc import Sequence
from typing import Any

from kbstore import Change, CorrectionInfo
from kbstore.learners.support.errors import counted, listing
from kbstore.learners.tables.values import spell

from .output import show, show_json

MAX_CORRECTIONS = 20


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
    if change.corrections:
        show(f"  correction number: {listing(change.corrections)}")
    if change.also:
        show(f"  {change.name}@{change.tags[0]} moved to it; the current version got the same, as {change.also}")


def correction_lines(verb: str, corrections: Sequence[CorrectionInfo]) -> list[str]:
    """Return a heading and a line for each of the latest corrections, or nothing if there are none."""
    if not corrections:
        return []
    lines = [f"{verb} {counted(len(corrections), 'correction')}:"]
    if len(corrections) > MAX_CORRECTIONS:
        lines.append(f"  {len(corrections) - MAX_CORRECTIONS:,} earlier ones, which --json lists, and")
    return lines + [f"  {each}" for each in corrections[-MAX_CORRECTIONS:]]


def answers_from_lines(now: dict[str, str]) -> list[str]:
    """Return a line for the name and for each tag, with its version."""
    return [f"{ref} answers from {version}" for ref, version in now.items()]
