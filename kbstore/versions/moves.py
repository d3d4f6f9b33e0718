"""The moves of a name or tag as they are stored, and what undoing some of them does to the corrections."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

Runs = tuple[tuple[int, int], ...]
"""A set of numbers, as the first and last of each run of consecutive ones. A call may make thousands of corrections."""


def _as_runs(numbers: Iterable[int]) -> Runs:
    groups = itertools.groupby(enumerate(sorted(set(numbers))), key=lambda pair: pair[1] - pair[0])
    runs = (list(group) for _, group in groups)
    return tuple((run[0][1], run[-1][1]) for run in runs)


def _from_runs(runs: Runs) -> set[int]:
    return {number for first, last in runs for number in range(first, last + 1)}


class Effect(NamedTuple):
    """The numbers of the corrections that a move made or reinstated, and of those that it retracted.

    Both are empty for a move of any other kind, even if its two versions have different corrections.
    """

    added: Runs = ()
    removed: Runs = ()

    @classmethod
    def of(cls, added: Iterable[int] = (), removed: Iterable[int] = ()) -> "Effect":
        return cls(_as_runs(added), _as_runs(removed))


class Step(NamedTuple):
    """A move as it is stored, in a plain tuple."""

    time: str
    action: str
    pointer: str
    start: int | None
    end: int | None
    undo: int
    """The earlier step whose end a rollback returns to. A pointer's steps thus form a stack, yet none is deleted."""
    author: str | None = None
    effect: tuple[Runs, Runs] | None = None
    """Its `Effect`, or None if that was not recorded."""
    returns_to: int = 0
    """For a rollback, the step whose end it returned to. The next rollback undoes that one."""
    gate: dict[str, Any] | None = None
    """For a release, the figures that it was judged by."""


class Undone(NamedTuple):
    """The net `Effect` of the moves that a rollback undoes."""

    added: set[int]
    removed: set[int]
    unnumbered: list[Step]
    """The moves that made corrections before those had numbers."""


def net_effect(steps: Iterable[Step]) -> Undone:
    """Return what undoing these moves undoes. It is nothing unless each of them made or retracted corrections."""
    undone = Undone(set(), set(), [])
    for step in steps:
        if step.effect is None and step.action in ("learn", "forget", "relabel"):
            undone.unnumbered.append(step)
        elif step.effect is not None and any(step.effect):
            added, removed = map(_from_runs, step.effect)
            cancelled = (added & undone.removed) | (removed & undone.added)
            undone.added.update(added)
            undone.added.difference_update(cancelled)
            undone.removed.update(removed)
            undone.removed.difference_update(cancelled)
        else:
            return Undone(set(), set(), [])
    return undone
