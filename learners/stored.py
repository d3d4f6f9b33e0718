"""The base of every persistent object, and the list of classes that a store may name.

A stored object is immutable once its version is committed. Its attributes are None, bool, int, float, str, bytes,
other stored objects, and tuples, lists and str-keyed dicts of those; a numpy array may be a direct attribute.
Attributes that are `derived`, or whose name begins with `_v_`, are not stored.
"""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

import numpy as np
from persistent import Persistent

from .derived import derived
from .errors import StoreError

CLASSES: dict[str, type["Stored"]] = {}
State = dict[str, Any]
_ARRAYS = "#arrays"
_PLAIN = frozenset({type(None), bool, int, float, str, bytes})


class Stored(Persistent):
    """A persistent object whose record names this module, wherever its class is defined, so that files can move."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if CLASSES.setdefault(cls.__name__, cls) is not cls:
            raise TypeError(f"Two stored classes are named {cls.__name__}.")
        cls.__module__, cls.__qualname__ = __name__, cls.__name__

    def __getstate__(self) -> State:
        attributes = self.__dict__.copy()
        state = {name: attributes[name] for name in _stored_names(type(self).__name__, *attributes)}
        if np.ndarray in map(type, state.values()):
            arrays = {name: state.pop(name) for name, value in list(state.items()) if type(value) is np.ndarray}
            state[_ARRAYS] = {name: (array.dtype.str, array.shape, array.tobytes()) for name, array in arrays.items()}
        return state

    def __setstate__(self, state: State) -> None:
        attributes = self.__dict__
        attributes.update(state)
        for name, (dtype, shape, data) in attributes.pop(_ARRAYS, {}).items():
            # Copied, because numba would compile each kernel a second time for read-only arrays.
            attributes[name] = np.frombuffer(data, dtype).reshape(shape).copy()

    def replace(self, **changes: Any) -> Self:
        """A new object that shares this one's stored attributes, but for `changes`."""
        twin: Self = type(self).__new__(type(self))
        twin.__setstate__(self.__getstate__())
        twin.__dict__.update(changes)
        return twin


@cache
def _stored_names(kind: str, *names: str) -> list[str]:
    own = (name for name in names if not isinstance(getattr(CLASSES[kind], name, None), derived))
    return [name for name in own if not name.startswith("_v_")]


def __getattr__(name: str) -> type[Stored]:
    """Let pickle find each stored class here."""
    if name not in CLASSES:
        raise AttributeError(name)
    return CLASSES[name]


@contextmanager
def in_bulk() -> Iterator[None]:
    """Hold off the cycle collector while many objects are made. It would scan them again and again, for nothing."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class Link(int):
    """In a flattened state, the number of another object."""


def relinked(value: Any, link: Callable[[Any], Any]) -> Any:
    """Copy a state, with `link(object)` in place of each stored object or `Link` in it."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is list or kind is tuple:
        return value if _PLAIN.issuperset(map(type, value)) else kind([relinked(item, link) for item in value])
    if kind is dict:
        return {key: item if type(item) in _PLAIN else relinked(item, link) for key, item in value.items()}
    if isinstance(value, Stored | Link):
        return link(value)
    raise StoreError(f"A {kind.__module__}.{kind.__name__} cannot be stored. Use plain Python values and arrays.")


def flatten(root: Stored) -> Iterator[tuple[str, State]]:
    """Yield the class name and state of each object that `root` reaches, itself first, without recursing.

    In a state, `Link(n)` stands for the n-th object.
    """
    queue, numbers = [root], {id(root): 0}

    def link(target: Stored) -> Any:
        if id(target) not in numbers:
            numbers[id(target)] = len(queue)
            queue.append(target)
        return Link(numbers[id(target)])

    for item in queue:
        yield type(item).__name__, relinked(item.__getstate__(), link)


def rebuild(records: Sequence[tuple[str, State]]) -> Stored:
    """The root of new objects made from what `flatten` gave."""
    objects: list[Stored] = [CLASSES[kind].__new__(CLASSES[kind]) for kind, _ in records]
    for item, (_, state) in zip(objects, records, strict=True):
        item.__setstate__(relinked(state, objects.__getitem__))
    return objects[0]
