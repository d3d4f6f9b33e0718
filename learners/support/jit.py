"""How kernels are compiled. Importing this loads numba, so a learner imports its kernels only where it calls them."""

import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic

from .kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])
log = logging.getLogger("kbstore")


class _Announcer(event.Listener):
    """Says once that a compilation has begun. Loading a cached kernel raises no such event."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("kbstore."):
            self.said = True
            log.info("Compiling kernels for this machine. This happens once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: F, **options: Any) -> F:
    """Compile a function on first use, release the GIL in it, and cache the result on disk."""
    dispatcher = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
    try:
        dispatcher._cache = KernelCache(function)
    except RuntimeError:  # Neither the install folder nor the home folder can be written.
        if _use_temporary_cache():
            dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)


def inlined(function: F) -> F:
    """A small helper that kernels call, compiled into each of them."""
    return kernel(function, inline="always")


def _use_temporary_cache() -> bool:
    """Cache in a temporary folder, if there is one that only this user can write: the cache holds code."""
    try:
        folder = Path(tempfile.gettempdir()) / f"kb-kernels-{os.getuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except (OSError, AttributeError):
        return False
    if status.st_uid != os.getuid() or status.st_mode & 0o077 or not os.access(folder, os.W_OK):
        return False
    numba.config.CACHE_DIR = str(folder)
    return True


def _popcount(context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


def _lowest_bit(context: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), build


popcount: Callable[[Any], int] = intrinsic(_popcount)
"""In a kernel: the number of bits set in a uint64, by the processor's own instruction."""
lowest_bit: Callable[[Any], int] = intrinsic(_lowest_bit)
"""In a kernel: the position of the lowest bit set in a uint64; 64 for zero."""
