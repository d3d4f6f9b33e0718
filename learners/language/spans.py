"""The values that are found in a text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

Readings = dict[str, list[object]]
"""What a piece of text can stand for, by type. Two of one type are an ambiguity; none is a date that does not exist."""


@dataclass(frozen=True)
class Span:
    """`text[start:end]` is a value."""

    start: int
    end: int
    types: list[str]
    """Its entity types, or else its data type. They become features."""
    readings: Readings
    relative: str = ""
    """For a time that depends on the clock, a name that is the same on any day and in any language."""
    assumed: bool = False
    """Whether it is a time whose year or week was not said."""
    near: bool = False
    """Whether it only resembles the names that are its readings."""


class Names(Protocol):
    """The names of an application's database. `names.NameIndex` implements this, and documents the methods."""

    def named(self, text: str) -> Readings: ...

    def find(self, text: str, language: str, is_ordinary: Callable[[str], bool]) -> Iterator[Span]: ...


def apart(spans: list[Span], certain: int = 0) -> list[Span]:
    """Drop each span that overlaps a longer one, or one of the first `certain`, and put the rest in order."""
    taken: set[int] = set()
    kept = []
    for span in spans[:certain] + sorted(spans[certain:], key=lambda span: (span.start - span.end, span.start)):
        if taken.isdisjoint(places := range(span.start, span.end)):
            taken.update(places)
            kept.append(span)
    return sorted(kept, key=lambda span: span.start)
