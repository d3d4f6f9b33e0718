"""Kernels: functions that numba compiles on demand, and that run as plain Python while their work is small.

Importing a kernel does not load numba. A kernel that declares its `work` runs uncompiled for as long as that is quicker
than loading or compiling it, and must then give the same bits both ways. So it, and the kernels that it calls:

- convert an integer narrower than 64 bits with `np.int64(...)` before arithmetic that could leave its type;
- keep uint64 apart from signed integers, and convert a float32 with `np.float64(...)` before it meets another type;
- use `math.log` and `math.exp`, and add floats in a loop: numpy's own functions round differently;
- divide by zero only numpy's floats, and do without `fastmath`.

Kernels are defined at the top of a module, call each other by their global names, and do not recurse.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, Literal, TypeVar, cast, overload

import numpy as np

from .derived import derived
from .errors import UsageError
from .kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])
Work = Callable[..., float | np.number[Any]]

STEP_SECONDS = 1e-6
"""About what one pass through an innermost loop takes, uncompiled."""
LOADING_SECONDS = 0.2
"""How long all kernels together may run uncompiled, so that the process need not import numba."""
COMPILING_SECONDS = 2.0
"""How long one kernel may run uncompiled, so that it need not be compiled, while numba is not yet imported."""
SMALL_CALL_SECONDS = 0.25
"""A longer call shows that the data is large, and that the kernel will have to be compiled sooner or later."""
FEW_CALLS = 64
"""A kernel that is called more often is probably in a long-lived process, so it is best loaded at once."""
_CONSTANT_TYPES = (int, float, str, tuple, np.generic, np.ndarray)
_compiler = threading.Lock()
"""It is held while this process compiles. numba compiles one kernel at a time, whatever the number of threads."""


class Kernel:
    """A function with a compiled and an uncompiled form, each made on first use. See `kernel`."""

    total_uncompiled_seconds = 0.0

    def __init__(self, function: Callable[..., Any], work: Work | None, options: dict[str, Any]) -> None:
        self.function, self.work = function, work
        self.options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        self.calls, self.seconds = 0, 0.0
        self.first_call = threading.Lock()
        self.run: Callable[..., Any] = self._choose_and_run
        update_wrapper(self, function, updated=())

    def __call__(self, *arguments: Any) -> Any:
        return self.run(*arguments)

    @derived
    def uncompiled(self) -> Callable[..., Any]:
        """The function as plain Python, which calls the plain forms of other kernels."""
        return self._with_callees(lambda callee: callee.uncompiled)

    @derived
    def callee(self) -> Any:
        """What compiled code calls. It has no entry from Python, which would take as long again to compile."""
        return self._dispatcher(no_cpython_wrapper=True)

    @derived
    def compiled(self) -> Any:
        """What Python calls: a numba dispatcher with the cache on disk."""
        dispatcher = self._dispatcher()
        dispatcher._cache = self.cache
        return dispatcher

    @derived
    def cache(self) -> KernelCache:
        name = f"{self.function.__module__.rpartition('.')[2]}.{self.function.__name__}"
        return KernelCache(name, _source_file(self.function), self.digest)

    @derived
    def digest(self) -> str:
        """A hash of all that the machine code depends on: source files, options, callees and imported constants."""
        names = _names_used(self.function.__code__)
        reached = [_fingerprint(value, names) for value in self._globals().values()]
        return sha256(_source_file(self.function).read_bytes() + repr([self.options, reached]).encode()).hexdigest()

    def _globals(self) -> dict[str, Any]:
        known = self.function.__globals__
        return {name: known[name] for name in _names_used(self.function.__code__) if known.get(name, self) is not self}

    def _with_callees(self, form_of: Callable[["Kernel | Intrinsic"], Any]) -> Callable[..., Any]:
        """Return a copy of the function that calls `form_of(callee)` in place of each kernel or intrinsic."""
        function = self.function
        callees = {
            name: form_of(each) for name, each in self._globals().items() if isinstance(each, Kernel | Intrinsic)
        }
        return FunctionType(function.__code__, function.__globals__ | callees, argdefs=function.__defaults__)

    def _dispatcher(self, **options: Any) -> Any:
        import numba

        return numba.njit(**self.options, **options)(self._with_callees(lambda each: each.callee))

    def _choose_and_run(self, *arguments: Any) -> Any:
        """Run the quicker form. Once that is the compiled one, later calls go straight to it."""
        if not self._is_quicker_uncompiled(arguments):
            result = self.compiled(*arguments) if self._is_cached else self._compile_and_run(arguments)
            self.run = self.compiled
            return result
        started = time.thread_time()
        with np.errstate(all="ignore"):
            result = self.uncompiled(*arguments)
        seconds = time.thread_time() - started
        self.calls += 1
        self.seconds += seconds
        Kernel.total_uncompiled_seconds += seconds
        return result

    def _compile_and_run(self, arguments: tuple[Any, ...]) -> Any:
        """While another thread has the compiler, a kernel with callees is large enough to get a process of its own."""
        with self.first_call:
            if not self.cache.has_entries():
                if _compiler.acquire(blocking=False):
                    try:
                        return self.compiled(*arguments)
                    finally:
                        _compiler.release()
                if any(isinstance(each, Kernel) for each in self._globals().values()):
                    self._compile_in_another_process(arguments)
        return self.compiled(*arguments)

    def _compile_in_another_process(self, arguments: tuple[Any, ...]) -> None:
        """Fill the cache. If that fails, the kernel is compiled here when it is called, and any error shows then."""
        if not sys.executable or getattr(sys, "frozen", False):  # A frozen program would start itself again.
            return
        signature = tuple(map(self.compiled.typeof_pyval, arguments))
        request = pickle.dumps((self.function.__module__, self.function.__name__, signature))
        command = [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.compile_requested()"]
        settings = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        with suppress(OSError):
            subprocess.run(command, input=request, env=settings, capture_output=True, check=False)

    def _is_quicker_uncompiled(self, arguments: tuple[Any, ...]) -> bool:
        if self.work is None:
            return False
        if (mode := _mode()) != "auto":
            return mode == "python"
        seconds = float(self.work(*arguments)) * STEP_SECONDS
        avoids_import = "numba" not in sys.modules and Kernel.total_uncompiled_seconds + seconds < LOADING_SECONDS
        if avoids_import and self.calls < FEW_CALLS:
            return True
        allowed = SMALL_CALL_SECONDS if "numba" in sys.modules else COMPILING_SECONDS
        return seconds < SMALL_CALL_SECONDS and self.seconds < allowed and not self._is_cached

    @derived
    def _is_cached(self) -> bool:
        return self.cache.has_entries()


class Intrinsic:
    """An operation that compiled kernels get as LLVM code, and uncompiled ones as a Python function."""

    def __init__(self, function: Callable[..., Any], typed: Callable[..., Any]) -> None:
        self.uncompiled, self.typed = function, typed

    @derived
    def callee(self) -> Any:
        import numba.extending

        return numba.extending.intrinsic(self.typed)


@overload
def kernel(function: F, /, *, work: Work | None = None, **options: Any) -> F: ...
@overload
def kernel(*, work: Work | None = None, **options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, *, work: Work | None = None, **options: Any) -> Any:
    """Make a function a kernel: compiled on first use, cached on disk, and run without the GIL.

    `work` takes the kernel's arguments and estimates its passes through an innermost loop, with those of its callees.
    Without it, a call from Python is always compiled. `options` go to `numba.njit`. Arguments are positional.
    """
    if function is None:
        return lambda function: Kernel(function, work, options)
    return Kernel(function, work, options)


def inlined(function: F) -> F:
    """Make a small helper a kernel that is compiled into each of its callers."""
    return kernel(function, inline="always")


def intrinsic(typed: Callable[..., Any]) -> Callable[[F], F]:
    """Give a function the LLVM code that replaces it in compiled kernels. Only kernels can call the result.

    `typed` is what `numba.extending.intrinsic` takes. It imports numba and llvmlite itself.
    """

    def decorate(function: F) -> F:
        return cast(F, Intrinsic(function, typed))

    return decorate


def compile_requested() -> None:
    """Compile into the cache the kernel and signature that the parent process wrote to standard input."""
    module, name, signature = pickle.load(sys.stdin.buffer)
    getattr(import_module(module), name).compiled.compile(signature)


def _mode() -> Literal["auto", "compiled", "python"]:
    mode = os.environ.get("KB_KERNELS") or "auto"
    if mode not in ("auto", "compiled", "python"):
        raise UsageError(f"KB_KERNELS must be auto, compiled or python, not {mode!r}.")
    return cast(Literal["auto", "compiled", "python"], mode)


def _names_used(code: CodeType) -> list[str]:
    """Return the names of the globals and attributes that some code uses."""
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names_used(each))
    return sorted({*code.co_names, *inner})


def _source_file(function: Callable[..., Any]) -> Path:
    return Path(function.__code__.co_filename)


def _fingerprint(value: Any, names: list[str]) -> object:
    """Describe a global as numba builds it into a kernel. Of a module, that is the attributes among `names`."""
    if isinstance(value, Kernel):
        return value.digest
    if isinstance(value, Intrinsic):
        return sha256(_source_file(value.typed).read_bytes()).hexdigest()
    if isinstance(value, ModuleType):
        return [
            _fingerprint(vars(value)[name], []) for name in names if isinstance(vars(value).get(name), _CONSTANT_TYPES)
        ]
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    return getattr(value, "_fields", None) if callable(value) else value


def _typed_popcount(context: Any, word: Any) -> Any:
    from numba import int64, uint64

    return int64(uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic(_typed_popcount)
def popcount(word: Any) -> int:
    """Return the number of bits set in a uint64."""
    return int(word).bit_count()


def _typed_lowest_bit(context: Any, word: Any) -> Any:
    from numba import boolean, int64, uint64

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(boolean, False))

    return int64(uint64), build


@intrinsic(_typed_lowest_bit)
def lowest_bit(word: Any) -> int:
    """Return the position of the lowest bit set in a uint64, or 64 for zero."""
    return (int(word) & -int(word)).bit_length() - 1 if word else 64
