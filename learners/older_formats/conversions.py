"""The registry of conversions, and how they are applied to a record."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

from ..support.object_graph import blank
from ..support.store_format import FORMAT, READABLE_FORMATS
from ..support.stored import CLASSES, FORMAT_KEY, State

Conversion = Callable[[State], None]

_conversions: dict[tuple[int, str], list[Conversion]] = defaultdict(list)
"""By the format that they convert from, and the name of the class."""


def converts(class_name: str, *, from_format: int) -> Callable[[Conversion], Conversion]:
    """Register a function that edits the attributes of a class, or of a subclass, into those of the next format.

    `class_name` is the name that the class has today. The objects that the attributes link to may not be loaded yet,
    so the function must not look into them.
    """

    def register(conversion: Conversion) -> Conversion:
        _conversions[from_format, class_name].append(conversion)
        return conversion

    return register


def convert(class_name: str, state: State, written_in: int) -> None:
    """Edit the attributes of a record of the format `written_in` into those of the current format."""
    if written_in not in READABLE_FORMATS:
        raise ValueError(f"a record names the format {written_in!r}, which does not exist")
    for conversion in _conversions_for(class_name, written_in):
        conversion(state)


def as_if_stored(class_name: str, state: State, *, written_in: int) -> Any:
    """Make the object that a record with this state would give.

    A conversion makes new objects in this way, so that it need not change when their classes do.
    """
    item = blank(class_name)
    item.__setstate__({**state, FORMAT_KEY: written_in})
    return item


@cache
def _conversions_for(class_name: str, written_in: int) -> list[Conversion]:
    """Return the conversions in order: the oldest format first, and within it a base class before its subclasses."""
    bases = reversed(CLASSES[class_name].__mro__)
    names = [vars(base)["stored_name"] for base in bases if "stored_name" in vars(base)]
    return [each for source in range(written_in, FORMAT) for name in names for each in _conversions[source, name]]
