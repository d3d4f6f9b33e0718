"""Where a value stands in a text, and what it can stand for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

Readings = dict[str, list[object]]
"""What a piece of text can stand for, by type. Several readings are an ambiguity, and none is an impossible date."""


@dataclass(frozen=True)
class Span:
    """`text[start:end]` is a value."""

    start: int
    end: int
    types: list[str]
    """Its entity types, or else its data type. They become features."""
    readings: Readings
    relative: str = ""
    """For a time such as `last month`, a name for it that is the same on any day and in any language."""
    is_assumed: bool = False
    """Whether it is a time whose year or week is left unsaid."""
    is_fuzzy: bool = False
    """Whether it is a fuzzy match, which only resembles the names in its readings."""


class Names(Protocol):
    """The names in an application's database. `kbstore.ask.name_index.NameIndex` implements and documents this."""

    def named(self, text: str) -> Readings: ...

    def find(self, text: str, language: str, is_common_word: Callable[[str], bool]) -> Iterator[Span]: ...


def without_overlaps(spans: list[Span], keep_first: int = 0) -> list[Span]:
    """Drop each span that overlaps a longer one, or one of the first `keep_first`, and sort the rest."""
    taken: set[int] = set()
    kept = []
    for span in spans[:keep_first] + sorted(spans[keep_first:], key=lambda span: (span.start - span.end, span.start)):
        if taken.isdisjoint(positions := range(span.start, span.end)):
            taken.update(positions)
            kept.append(span)
    return sorted(kept, key=lambda span: span.start)
