"""What kb needs of Linux and macOS: locks, permissions and durable renames. Use it through `system.py`."""

import fcntl
import os
import re
import shutil
import signal
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .forks import not_inherited

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
"""The signals that ask a process to end, and that can reach all of a terminal's processes at once."""
EVENT_LOOP = "auto"
"""The server's event loop, as uvicorn names it. This is uvloop."""

open_file = os.open
read_at = os.pread
replace = os.replace
remove = os.unlink

# A store needs no special care here, since one rename replaces a file even while it is open.
open_store = os.open
stat_store = os.stat
real_path = os.path.realpath
replace_store = os.replace


def leftovers(store: Path) -> list[Path]:
    """Return the files that a killed `replace_store` or `remove` has left. Each is one step, so there are none."""
    return []


@contextmanager
def locked(path: Path, *, create: bool = False) -> Iterator[int]:
    """Open and lock a file, against other processes and threads. The system frees the lock if the process dies."""
    descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW | (os.O_CREAT if create else 0), 0o666)
    try:
        with not_inherited(descriptor):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            try:
                yield descriptor
            finally:
                fcntl.flock(descriptor, fcntl.LOCK_UN)
    finally:
        os.close(descriptor)


def sync_to_disk(descriptor: int) -> None:
    """Return when the file's bytes would survive a power cut. On macOS, `fsync` leaves them in the drive's cache."""
    if hasattr(fcntl, "F_FULLFSYNC"):
        with suppress(OSError):  # Network file systems refuse it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(path: Path) -> None:
    """Make a rename in the folder of `path` durable. The rename has happened, so an error here is ignored."""
    with suppress(OSError):
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            sync_to_disk(descriptor)
        finally:
            os.close(descriptor)


def may_write(path: Path) -> bool:
    """Return whether this process may write to a file or folder."""
    return os.access(path, os.W_OK, effective_ids=True)


def no_wider_mode(status: os.stat_result) -> int:
    """Return the widest permissions for a new file that lets in no reader whom the given file keeps out."""
    if status.st_mode & stat.S_IROTH:
        return 0o666
    # A new file gets this process's group, whose members may not be able to read the given file.
    return 0o660 if status.st_mode & stat.S_IRGRP and status.st_gid == os.getegid() else 0o600


def copy_permissions(source: Path, copy: BinaryIO, *, same_owner: bool) -> None:
    """Give a new file the mode and group of another, and its owner if `same_owner`. Raises `PermissionError`."""
    status = source.stat()
    with _explaining_refused_owner():
        os.fchown(copy.fileno(), status.st_uid if same_owner or os.geteuid() == 0 else -1, status.st_gid)
    shutil.copystat(source, copy.name)


def require_replaceable(path: Path) -> None:
    """Raise `OSError` if a copy with the same owner could not take a file's place."""
    if _mount_id(path) != _mount_id(path.parent):
        raise OSError("it is mounted as a single file, which cannot be replaced. Mount its folder instead")
    with tempfile.TemporaryFile(dir=path.parent) as probe, _explaining_refused_owner():
        os.fchown(probe.fileno(), path.stat().st_uid, path.stat().st_gid)


@contextmanager
def _explaining_refused_owner() -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise PermissionError("this user could not give the new file the same owner and group") from None


def _mount_id(path: Path) -> list[str]:
    """Return Linux's id of the mount that holds `path`. A device number would miss a bind mount."""
    if not Path("/proc/self/fdinfo").is_dir():
        return []
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return re.findall(r"mnt_id:\s*(\d+)", Path(f"/proc/self/fdinfo/{descriptor}").read_text())
    finally:
        os.close(descriptor)


def private_temporary_folder(name: str) -> Path:
    """Return a lasting folder in the temporary one that only this user can write. Raises `OSError` if there is none."""
    folder = Path(tempfile.gettempdir()) / f"{name}-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private")
    return folder


def user_name() -> str:
    """Return the system's name for the user."""
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user who has no name.
        return f"uid {os.getuid()}"


def is_broken_pipe(error: OSError) -> bool:
    """Return whether a write failed because the program that was reading has ended."""
    return isinstance(error, BrokenPipeError)
