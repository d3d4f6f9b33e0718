"""What the file store needs of the operating system: locks, owners, mounts and durable renames."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..learners.support.files import sync_to_disk
from ..learners.support.forks import not_inherited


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


def change_owner(descriptor: int, owner: int, group: int) -> None:
    """Give a new file the store's owner and group. Raises `PermissionError`."""
    try:
        os.fchown(descriptor, owner, group)
    except PermissionError:
        raise PermissionError("this user could not give the new file the same owner and group") from None


def mount_id(path: Path) -> list[str]:
    """Return Linux's id of the mount that holds `path`. A device number would miss a bind mount."""
    if not Path("/proc/self/fdinfo").is_dir():
        return []
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return re.findall(r"mnt_id:\s*(\d+)", Path(f"/proc/self/fdinfo/{descriptor}").read_text())
    finally:
        os.close(descriptor)


def is_same_file(descriptor: int, path: Path) -> bool:
    """Whether `path` still names an open file."""
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def sync_folder(path: Path) -> None:
    """Make a rename in the folder of `path` durable. The rename has happened, so an error here is ignored."""
    with suppress(OSError):
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            sync_to_disk(descriptor)
        finally:
            os.close(descriptor)
