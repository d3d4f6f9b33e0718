"""kb: a persistent, versioned object database of classifiers that people can read."""

import importlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING

# An installation has `learners` and `cli` inside this package. A clone has them beside it.
if not Path(__file__).with_name("learners").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

from .learners.support import stored  # noqa: F401  It lets pickle find the stored classes.

if TYPE_CHECKING:
    from .ask import Asked, NameCandidate
    from .comparing import compare
    from .learners.answering.answers import Answer, Answers, Ranked
    from .learners.contract import Explanation
    from .learners.support.errors import InputError, KBError, NotFoundError, StoreError, UsageError
    from .learners.training.registry import register
    from .model import Model
    from .policy import PolicyReport
    from .releasing import Release, ReleaseRefused
    from .reports.html import write_html
    from .results import BanInfo, Change, CorrectionInfo, Erased, Retraction, Rollback, VersionInfo
    from .store import Store, open
    from .warming import warmup

__all__ = [
    "Answer",
    "Answers",
    "Asked",
    "BanInfo",
    "Change",
    "CorrectionInfo",
    "Erased",
    "Explanation",
    "InputError",
    "KBError",
    "Model",
    "NameCandidate",
    "NotFoundError",
    "PolicyReport",
    "Ranked",
    "Release",
    "ReleaseRefused",
    "Retraction",
    "Rollback",
    "Store",
    "StoreError",
    "UsageError",
    "VersionInfo",
    "compare",
    "open",
    "register",
    "warmup",
    "write_html",
]

_MODULES = {
    ".comparing": ("compare",),
    ".ask": ("Asked", "NameCandidate"),
    ".learners.answering.answers": ("Answer", "Answers", "Ranked"),
    ".learners.contract": ("Explanation",),
    ".learners.support.errors": ("InputError", "KBError", "NotFoundError", "StoreError", "UsageError"),
    ".learners.training.registry": ("register",),
    ".model": ("Model",),
    ".policy": ("PolicyReport",),
    ".releasing": ("Release", "ReleaseRefused"),
    ".reports.html": ("write_html",),
    ".results": ("BanInfo", "Change", "CorrectionInfo", "Erased", "Retraction", "Rollback", "VersionInfo"),
    ".store": ("Store", "open"),
    ".warming": ("warmup",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import each public name when it is first used, so that a process which only answers starts quickly."""
        for module, names in _MODULES.items():
            if name in names:
                return globals().setdefault(name, getattr(importlib.import_module(module, __name__), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


logging.getLogger(__name__).addHandler(logging.NullHandler())
