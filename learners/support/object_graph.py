"""Copying the graph of stored objects that a root reaches. Nothing here recurses along links, so depth is no limit."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from .errors import StoreError
from .stored import State, Stored, class_named

T = TypeVar("T")
_PLAIN_TYPES = frozenset({type(None), bool, int, float, str, bytes})


class Link(int):
    """In a flattened state, the number of another object."""


@contextmanager
def without_gc() -> Iterator[None]:
    """Pause the cycle collector while many objects are made. It would scan them again and again, for nothing."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def relinked(value: Any, link: Callable[[Any], Any]) -> Any:
    """Copy a state, with `link(object)` in place of each stored object or `Link` in it.

    Raises `StoreError` for a value that cannot be stored.
    """
    kind = type(value)
    if kind in _PLAIN_TYPES:
        return value
    if kind is list or kind is tuple:
        return value if _PLAIN_TYPES.issuperset(map(type, value)) else kind([relinked(item, link) for item in value])
    if kind is dict:
        return {key: item if type(item) in _PLAIN_TYPES else relinked(item, link) for key, item in value.items()}
    if isinstance(value, Stored | Link):
        return link(value)
    raise StoreError(f"A {kind.__module__}.{kind.__name__} cannot be stored. Use plain Python values and arrays.")


def walk(
    root: Stored, substitute: Callable[[Stored, int], T], known: Callable[[Stored], T | None] = lambda _: None
) -> Iterator[tuple[Stored, T, State]]:
    """Yield each object that `root` reaches, itself first, with its substitute and its state.

    In a state, each link is replaced by `substitute(target, position in the walk)`. Where `known(target)` gives a
    substitute, the walk uses that one and does not enter the target.
    """
    queue = [root]
    substitutes = {id(root): substitute(root, 0)}

    def link(target: Stored) -> T:
        if id(target) not in substitutes:
            found = known(target)
            if found is None:
                found = substitute(target, len(queue))
                queue.append(target)
            substitutes[id(target)] = found
        return substitutes[id(target)]

    for item in queue:
        yield item, substitutes[id(item)], relinked(item.__getstate__(), link)


def reachable(root: Stored) -> list[Stored]:
    """Return `root` and every object that it reaches."""
    return [item for item, _, _ in walk(root, lambda _, number: number)]


def flatten(root: Stored) -> Iterator[tuple[str, State]]:
    """Yield the class name and state of each object that `root` reaches. `Link(n)` stands for the n-th object."""
    return ((item.stored_name, state) for item, _, state in walk(root, lambda _, number: Link(number)))


def blank(stored_name: str) -> Stored:
    """Return an object of the named class, to be given a state. Raises `StoreError` if there is no such class."""
    kind = class_named(stored_name)
    if kind is None:
        raise StoreError(f"There is no stored class {stored_name!r}. If it is a learner of your own, import it first.")
    item: Stored = kind.__new__(kind)
    return item


def rebuild(records: Sequence[tuple[str, State]]) -> Stored:
    """Make new objects from what `flatten` gave, and return the root."""
    objects = [blank(stored_name) for stored_name, _ in records]
    for item, (_, state) in zip(objects, records, strict=True):
        item.__setstate__(relinked(state, objects.__getitem__))
    return objects[0]
