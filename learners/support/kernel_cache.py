"""The cache of compiled kernels on disk.

numba checks only a kernel's own file for changes, although its machine code also holds the kernels that it calls and
the constants that it imports. This cache checks all of those. It uses numba's private names.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache

_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


class KernelCache(FunctionCache):
    """One kernel's cache. A damaged entry is compiled again. Raises `RuntimeError` if no folder can be written."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = source_digest(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # An empty or truncated pickle can raise almost anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # A full disk or a damaged index costs a compilation next time, and no more.
            super().save_overload(signature, compiled)


@cache
def source_digest(module: Path) -> bytes:
    """Return a digest of a kernel module, the kernel modules that it reaches, and what any of them imports."""
    sources = [module]
    for source in sources:
        if source == module or source.parent.name == "kernels":
            sources += sorted(set(_imported_files(source)).difference(sources))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()


def _imported_files(source: Path) -> Iterator[Path]:
    for dots, module, names in _RELATIVE_IMPORT.findall(source.read_text(encoding="utf-8")):
        target = source.parents[len(dots) - 1].joinpath(*module.split("."))
        for candidate in (target, *(target / name for name in re.findall(r"\w+", names))):
            if candidate.with_suffix(".py").is_file():
                yield candidate.with_suffix(".py")
