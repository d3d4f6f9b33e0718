"""Writing a file atomically: whole or not at all."""

import os
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .errors import KBError
from .system import system

ANYONE = 0o666
"""The permissions of an ordinary new file, before the umask."""


def write_file(path: Path, content: str | bytes, mode: int = ANYONE) -> None:
    """Write a file for a user, as `replacing` does, and finish even if SIGTERM comes. Text is written as UTF-8.

    Raises `KBError` if that fails.
    """
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
            path.write_bytes(data)
            return
        with _deferring_sigterm(), replacing(path.resolve(), mode) as file:
            file.write(data)
    except OSError as error:
        raise KBError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def _deferring_sigterm() -> Iterator[None]:
    """Let SIGTERM end the process only after the block, unless the program handles that signal itself."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    received = []
    signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if received:
            signal.raise_signal(signal.SIGTERM)


@contextmanager
def replacing(path: Path, mode: int = ANYONE, *, sync: bool = True) -> Iterator[IO[bytes]]:
    """Yield a new file, which takes the place of `path` once it is written.

    It gets only the permissions that `mode`, the umask and any earlier file at `path` all allow. On Linux it has no
    name until it is whole, so a process that is killed while it writes leaves nothing.
    """
    with suppress(FileNotFoundError):
        mode &= stat.S_IMODE(path.stat().st_mode)
    temporary = path.with_name(f".kb-{os.urandom(6).hex()}")
    try:
        anonymous = _open_anonymous(path.parent, mode)
        if anonymous is None:
            descriptor = system.open_file(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        else:
            descriptor = anonymous
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            if sync:
                system.sync_to_disk(descriptor)
            if anonymous is not None:
                # Any `src_dir_fd` makes Python call linkat, which follows the link in /proc.
                os.link(f"/proc/self/fd/{descriptor}", temporary, src_dir_fd=descriptor)
        system.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def _open_anonymous(folder: Path, mode: int) -> int | None:
    """Return a file with no name in `folder`, or None where the system has no such files."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_WRONLY | os.O_TMPFILE, mode)
    return None
