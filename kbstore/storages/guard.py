"""Records are pickles, so only classes on an allow-list may be named in one."""

import importlib
import pickle
from typing import Any

from ..learners import stored
from ..learners.errors import StoreError

_CONTAINERS = {
    ("persistent.mapping", "PersistentMapping"),
    ("BTrees.OOBTree", "OOBTree"),
    ("BTrees.OOBTree", "OOBucket"),
    ("BTrees.IOBTree", "IOBTree"),
    ("BTrees.IOBTree", "IOBucket"),
}


def allowed_class(module: str, name: str) -> Any:
    if module == stored.__name__ and name in stored.CLASSES:
        return stored.CLASSES[name]
    if (module, name) in _CONTAINERS:
        return getattr(importlib.import_module(module), name)
    advice = " If it is a learner of your own, import it first." if module == stored.__name__ else ""
    raise StoreError(f"Refused to load {f'{module}.{name}'!r}, which is not one of kb's classes.{advice}")


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return allowed_class(module, name)
