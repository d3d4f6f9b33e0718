"""The cache of compiled kernels on disk, in place of numba's own. It uses numba's private names.

numba checks only a kernel's own file for changes, although its machine code also holds the kernels that it calls and
the constants that it imports. It also fails on a damaged file, and cannot read from a folder that it may not write.
Here each entry is one file with a checksum, named for everything that went into it.
"""

import hashlib
import logging
import os
import pickle
import platform
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from .files import replacing
from .system import system

log = logging.getLogger("kbstore")

X86_LEVELS = {
    "x86-64-v3": ("avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"),
    "x86-64-v2": ("cx16", "popcnt", "sse4.2"),
}
"""LLVM's names for whole generations of processors, newest first, with the instructions that each needs."""
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache:
    """One kernel's entries, with the methods that a numba dispatcher calls. A damaged entry is compiled again.

    `source` is the kernel's file, and `digest` is a hash of all the code and constants that the kernel reaches.
    """

    def __init__(self, name: str, source: Path, digest: str) -> None:
        self.name, self.prefix = name, f"{name}-{digest[:16]}-"
        self.folders = _folders(os.environ.get("NUMBA_CACHE_DIR") or source.with_name("__pycache__"))
        self.cache_path = str(self.folders[-1])

    def has_entries(self) -> bool:
        """Whether the kernel has been compiled before, for any types. This does not load numba."""
        return any(any(folder.glob(self.prefix + "*.nbc")) for folder in self.folders)

    def load_overload(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        triple, *processor = context.codegen().magic_tuple()
        for target in [(triple, *processor), *((triple, name, "") for name in portable_processors())]:
            for folder in self.folders:
                if payload := _read_verified(folder / self._file_name(signature, target)):
                    # numba's cache would also load all that it needs to compile, which takes longer than its import.
                    rtsys.initialize(context)
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        _log_compiling_once()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        if compiled.library.has_dynamic_globals:  # It holds addresses of this process.
            return
        folder, payload = self.folders[-1], dumps(compiled._reduce())
        with suppress(OSError):  # A full disk costs a compilation next time, and no more.
            with replacing(folder / self._file_name(signature, compiled.codegen.magic_tuple()), sync=False) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
            if folder.name == "__pycache__":  # Any other folder may also serve another release of kb.
                for entry in folder.glob(f"{self.name}-*.nbc"):
                    if not entry.name.startswith(self.prefix):
                        entry.unlink()

    def _file_name(self, signature: Any, target: tuple[str, ...]) -> str:
        import llvmlite
        import numba
        import numpy

        releases = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, numpy.__version__
        key = releases, numba.config.BOUNDSCHECK, int(numba.config.OPT), target, list(map(_describe_type, signature))
        return f"{self.prefix}{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc"


@cache
def portable_processors() -> list[str]:
    """Return LLVM's names for the kinds of processor whose code this one can run, the fastest first."""
    if platform.machine() not in ("x86_64", "AMD64"):
        return ["generic"]
    from llvmlite.binding import get_host_cpu_features

    has = get_host_cpu_features()
    return [level for level, needs in X86_LEVELS.items() if all(map(has.get, needs))] or ["generic"]


def _describe_type(kind: Any) -> object:
    """Describe a numba type. Its own name leaves out the fields of a named tuple."""
    return str(kind), getattr(kind, "fields", ()), [_describe_type(part) for part in getattr(kind, "types", ())]


def _read_verified(entry: Path) -> bytes | None:
    with suppress(OSError):
        data = entry.read_bytes()
        if hashlib.sha256(payload := data[_CHECKSUM_BYTES:]).digest() == data[:_CHECKSUM_BYTES]:
            return payload
    return None


@cache
def _log_compiling_once() -> None:
    log.info("Compiling kernels for this machine. This happens once.")


def _folders(preferred: str | Path) -> list[Path]:
    """Return the folders to read, of which the last is the one to write."""
    folders = []
    for folder in _candidate_folders(Path(preferred)):
        folders.append(folder)
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                break
    return folders


def _candidate_folders(preferred: Path) -> Iterator[Path]:
    yield preferred
    with suppress(RuntimeError):  # The user has no home folder.
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kb", "kernels")
    with suppress(OSError):
        yield system.private_temporary_folder("kb-kernels")  # It holds code, so it must be private.
