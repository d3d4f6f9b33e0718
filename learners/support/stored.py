"""The base of every persistent object, and the classes that a store may name.

A stored object is complete when it is constructed, and does not change afterwards. Its attributes are None, bool, int,
float, str, bytes, other stored objects, and tuples, lists and str-keyed dicts of those; a numpy array may be a direct
attribute. Attributes that are `derived`, or whose name begins with `_v_`, are not stored.
"""

import importlib
import sys
from functools import cache
from types import ModuleType
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from persistent import Persistent

from .derived import derived
from .store_format import FORMAT, PLUGIN_MODULE, STORED_MODULE

State = dict[str, Any]
S = TypeVar("S", bound="Stored")

CLASSES: dict[str, type["Stored"]] = {}
"""Every stored class, by its `stored_name`."""
PLUGIN_PREFIX = "plugin."
_DEFINING_MODULES = (
    *(f"kbstore.learners.{family}" for family in ("prototypes", "trees", "rules", "boosting", "instance_based")),
    "kbstore.learners.answering.written_rules",
    "kbstore.learners.multilabel.classifier",
    "kbstore.changes",
)
"""They are imported in turn until a record's class is found. The last of them imports every class."""
FORMAT_KEY = "#format"
"""Under this key, a record holds the number of the format that it was written in."""
_ARRAYS = "#arrays"


class Stored(Persistent):
    """A persistent object. Its record names no source file, so files can move.

    A plug-in's classes have a namespace of their own. Defining one again, as a notebook does, replaces it.
    """

    stored_name: ClassVar[str]
    _defined_in: ClassVar[str]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        built_in = cls.__module__.startswith("kbstore.")
        cls._defined_in = cls.__module__
        cls.stored_name = cls.__name__ if built_in else PLUGIN_PREFIX + cls.__name__
        if earlier := CLASSES.get(cls.stored_name):
            modules = {earlier._defined_in, cls._defined_in} - {"__main__"}
            if built_in or len(modules) > 1:
                raise TypeError(f"{earlier._defined_in} already has a stored class {cls.__name__}. Rename one.")
            _stored_names.cache_clear()
        CLASSES[cls.stored_name] = cls
        publish(cls, STORED_MODULE if built_in else PLUGIN_MODULE)

    def __getstate__(self) -> State:
        attributes = self.__dict__.copy()
        state = {name: attributes[name] for name in _stored_names(self.stored_name, *attributes)}
        if np.ndarray in map(type, state.values()):
            arrays = {name: state.pop(name) for name, value in list(state.items()) if type(value) is np.ndarray}
            state[_ARRAYS] = {name: (array.dtype.str, array.shape, array.tobytes()) for name, array in arrays.items()}
        state[FORMAT_KEY] = FORMAT
        return state

    def __setstate__(self, state: State) -> None:
        attributes = self.__dict__
        attributes.update(state)
        for name, (dtype, shape, data) in attributes.pop(_ARRAYS, {}).items():
            # Copied, because numba would compile each kernel a second time for read-only arrays.
            attributes[name] = np.frombuffer(data, dtype).reshape(shape).copy()
        written_in = attributes.pop(FORMAT_KEY, 1)
        if written_in < FORMAT:
            _older_formats().convert(self.stored_name, attributes, written_in)

    def replace(self, **changes: Any) -> Self:
        """Return a new object with this one's stored attributes, except for `changes`."""
        attributes = self.__dict__.copy()
        copy: Self = type(self).__new__(type(self))
        copy.__dict__.update(
            {name: attributes[name] for name in _stored_names(self.stored_name, *attributes)}, **changes
        )
        return copy

    def validate(self) -> None:
        """Raise `ValueError` unless the stored types, shapes and indices are sound.

        `import` and `check` call it on every object before any kernel runs, since kernels trust their indices.
        """


def publish(cls: type, module: str) -> None:
    """Make pickle write and find a class under `module`, one of the names that the store format fixes."""
    cls.__module__, cls.__qualname__ = module, cls.__name__
    setattr(sys.modules.setdefault(module, ModuleType(module)), cls.__name__, cls)


def class_named(stored_name: str) -> type[Stored] | None:
    """Return the stored class with this name, or that had it in an older format, or None."""
    for module in _DEFINING_MODULES:
        if stored_name in CLASSES:
            return CLASSES[stored_name]
        importlib.import_module(module)
    return CLASSES.get(stored_name) or CLASSES.get(_older_formats().current_class_name(stored_name))


@cache
def _older_formats() -> ModuleType:
    """Import the conversions. That is done by name, since they know of every class and so lie above this module."""
    return importlib.import_module("kbstore.learners.older_formats")


def reused(old: S | None, new: S) -> S:
    """Return `old` if it stores the same as `new`, so that versions share its record; otherwise `new`."""
    if old is not None and type(old) is type(new) and old.__getstate__() == new.__getstate__():
        return old
    return new


def expect(condition: object, what: str) -> None:
    """For `validate`: raise `ValueError`, saying what should hold, unless it does."""
    if not condition:
        raise ValueError(f"expected {what}")


def expect_array(
    array: object, dtype: Any, shape: tuple[int | None, ...], what: str, within: tuple[int, int] | None = None
) -> None:
    """For `validate`: raise `ValueError` unless `array` has this dtype and shape, and its items are in range.

    `dtype` may be abstract, such as `np.integer`. None in `shape` is any length. `within` is as for `range`.
    """
    if not isinstance(array, np.ndarray) or not np.issubdtype(array.dtype, dtype) or not array.dtype.isnative:
        raise ValueError(f"expected {what} to be an array of {dtype.__name__}")
    fits = array.ndim == len(shape) and all(size in (None, has) for size, has in zip(shape, array.shape, strict=True))
    expect(fits, f"{what} to have the shape {shape}")
    if within is not None and array.size:
        expect(within[0] <= array.min() and array.max() < within[1], f"{what} from {within[0]} to below {within[1]}")


@cache
def _stored_names(stored_name: str, *names: str) -> list[str]:
    cls = CLASSES[stored_name]
    return [name for name in names if not name.startswith("_v_") and not isinstance(getattr(cls, name, None), derived)]


def _for_pickle(name: str) -> type[Stored]:
    if name.startswith("__") or (found := class_named(name)) is None:
        raise AttributeError(name)
    return found


vars(sys.modules.setdefault(STORED_MODULE, ModuleType(STORED_MODULE)))["__getattr__"] = _for_pickle
