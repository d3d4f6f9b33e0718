"""What kb needs of Windows, through pywin32. The functions are those of `posix.py`. Use it through `system.py`.

Windows does not let a rename replace a file that is open. It does let an open file be renamed, if everyone has opened
it with FILE_SHARE_DELETE, as kb does. So a pack replaces a store in steps, and its readers keep the file they have:

1. The new file, whole and locked, is named `kb.fs.packed`.
2. `kb.fs` is renamed to `kb.fs.removed-RANDOM`.
3. `kb.fs.packed` is renamed to `kb.fs`, and the old file is deleted.

Between steps 2 and 3 there is no `kb.fs`, and `kb.fs.packed` is the store. Readers look for it there. If the pack is
killed at that moment, the next writer does step 3.
"""

import sys

assert sys.platform == "win32"  # This also tells mypy to pass over the file on other systems.

import errno
import glob
import msvcrt
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import ntsecuritycon
import pywintypes
import win32api
import win32file
import win32security
import winerror

T = TypeVar("T")

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
EVENT_LOOP = "asyncio:SelectorEventLoop"
"""The default loop binds a listening socket to one process for good, so that no other worker could use it."""

PACKED_SUFFIX, REMOVED_SUFFIX = ".packed", ".removed-"
PATIENCE_SECONDS = 5
"""How long to wait for a file to be closed. Virus scanners and indexers open new files for a moment."""
_POLL_SECONDS = 0.005
_MAX_LINKS = 63
_LOCKED_BYTE = 1 << 43
"""Nobody else can read a locked byte, so the lock is on one that lies far beyond the end of any store."""
_SHARE_ALL = win32file.FILE_SHARE_READ | win32file.FILE_SHARE_WRITE | win32file.FILE_SHARE_DELETE
_seeking = threading.Lock()


def open_file(path: str | Path, flags: int, mode: int = 0o666) -> int:
    """Open a file as `os.open` does on POSIX: it is binary, and can be renamed or deleted while it is open.

    If `mode` keeps others out, a new file is for this user and the administrators. Otherwise it inherits the folder's
    access list.
    """
    access = win32file.GENERIC_READ
    if flags & (os.O_WRONLY | os.O_RDWR):
        access |= win32file.GENERIC_WRITE
    creation = win32file.OPEN_EXISTING
    if flags & os.O_CREAT:
        creation = win32file.CREATE_NEW if flags & os.O_EXCL else win32file.OPEN_ALWAYS
    with _as_os_error(path):
        security = None if mode & 0o007 else _private_security()
        handle = win32file.CreateFile(str(path), access, _SHARE_ALL, security, creation, 0, None)
    return msvcrt.open_osfhandle(handle.Detach(), os.O_NOINHERIT)


def read_at(descriptor: int, size: int, offset: int) -> bytes:
    with _seeking:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, size)


def replace(source: Path, target: Path) -> None:
    """Rename a file over another, which nobody may keep open for long. The rename is on disk when this returns."""
    flags = win32file.MOVEFILE_REPLACE_EXISTING | win32file.MOVEFILE_WRITE_THROUGH
    _patiently(source, lambda: win32file.MoveFileEx(str(source), str(target), flags))


def remove(path: Path) -> None:
    """Delete a file. It is renamed first, since a deleted file can keep its name for as long as it is open."""
    removed = path if REMOVED_SUFFIX in path.suffix else path.rename(_name_for_removal(path))
    with suppress(OSError):  # It is among the `leftovers` then.
        removed.unlink()


def open_store(path: str | Path, flags: int) -> int:
    return _even_between_renames(path, lambda name: open_file(name, flags))


def stat_store(path: str | Path) -> os.stat_result:
    return _even_between_renames(path, os.stat)


def real_path(store: str | Path) -> str:
    """Follow symbolic links. `os.path.realpath` asks an open file for its name, which a pack may just have changed."""
    path = Path(store)
    for _ in range(_MAX_LINKS):
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return str(path.parent.resolve() / path.name)


def replace_store(source: Path, store: Path) -> None:
    """Put a file in the place of a store that may be open. The caller must have locked both."""
    packed, removed = Path(f"{store}{PACKED_SUFFIX}"), _name_for_removal(store)
    replace(source, packed)
    try:
        replace(store, removed)
    except OSError:
        remove(packed)
        raise
    replace(packed, store)
    with suppress(OSError):  # It is among the `leftovers` then.
        removed.unlink()


def leftovers(store: Path) -> list[Path]:
    """Return the files that a killed `replace_store` or `remove` has left. The caller must have locked the store."""
    removed = store.parent.glob(f"{glob.escape(store.name)}*{REMOVED_SUFFIX}{'[0-9a-f]' * 8}")
    return [Path(f"{store}{PACKED_SUFFIX}"), *removed]


@contextmanager
def locked(path: Path, *, create: bool = False) -> Iterator[int]:
    """Open and lock a file, against other processes and threads. The system frees the lock if the process dies."""
    descriptor = open_file(path, os.O_RDWR | os.O_CREAT) if create else open_store(path, os.O_RDWR)
    try:
        os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
        while not _try_to_lock(descriptor):  # Ctrl-C could not interrupt a call that waits for the lock.
            time.sleep(_POLL_SECONDS)
        try:
            packed = Path(f"{path}{PACKED_SUFFIX}")
            with suppress(FileNotFoundError):
                if not path.exists() and os.path.samestat(os.fstat(descriptor), packed.stat()):
                    replace(packed, path)  # A pack was killed before its last step.
            yield descriptor
        finally:
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
    finally:
        os.close(descriptor)


def sync_to_disk(descriptor: int) -> None:
    os.fsync(descriptor)


def sync_folder(path: Path) -> None:
    """Do nothing, since `replace` has made the rename durable."""


def may_write(path: Path) -> bool:
    """Return whether a file lacks the read-only attribute. An access list that forbids writing shows only later."""
    return not path.exists() or os.access(path, os.W_OK)


def no_wider_mode(status: os.stat_result) -> int:
    """Return the mode of a private file, since a status does not tell who may read the given one."""
    return 0o600


def copy_permissions(source: Path, copy: BinaryIO, *, same_owner: bool) -> None:
    """Give a new file the access list of another, and its owner if `same_owner`. Raises `PermissionError`."""
    owner, access_list = win32security.OWNER_SECURITY_INFORMATION, win32security.DACL_SECURITY_INFORMATION
    with _as_os_error(copy.name):
        wanted = win32security.GetFileSecurity(str(source), owner | access_list)
        present = win32security.GetFileSecurity(str(copy.name), owner)
        if same_owner and wanted.GetSecurityDescriptorOwner() != present.GetSecurityDescriptorOwner():
            try:
                win32security.SetFileSecurity(str(copy.name), owner, wanted)
            except pywintypes.error:
                raise PermissionError("this user could not give the new file the same owner") from None
        win32security.SetFileSecurity(str(copy.name), access_list, wanted)


def require_replaceable(path: Path) -> None:
    """Raise `OSError` if a copy with the same owner could not take a store's place."""
    probe = _name_for_removal(path)

    def check(store: str | Path) -> None:
        # Renaming needs the right to delete, which is refused while another program has the file open.
        arguments = ntsecuritycon.DELETE, _SHARE_ALL, None, win32file.OPEN_EXISTING, 0, None
        _patiently(path, lambda: win32file.CreateFile(str(store), *arguments).Close())
        copy_permissions(Path(store), file, same_owner=True)

    try:
        with probe.open("xb") as file:
            _even_between_renames(path, check)
    finally:
        with suppress(OSError):
            probe.unlink()


def private_temporary_folder(name: str) -> Path:
    """Raise `OSError`. A service's temporary folder is shared, and kb does not check who may write to a folder."""
    raise PermissionError("the temporary folder may not be private")


def user_name() -> str:
    return os.environ.get("USERNAME") or str(win32api.GetUserName())


def is_broken_pipe(error: OSError) -> bool:
    """Return whether a write failed because the program that was reading has ended. Windows may call that EINVAL."""
    return isinstance(error, BrokenPipeError) or (error.errno == errno.EINVAL and error.filename is None)


def _even_between_renames(store: str | Path, call: Callable[[str | Path], T]) -> T:
    """Call a function with the name that a store has at this moment."""
    with suppress(FileNotFoundError):
        return call(store)
    with suppress(FileNotFoundError):
        return call(real_path(store) + PACKED_SUFFIX)
    return call(store)  # Either the pack has just finished, or there is no store.


def _name_for_removal(path: Path) -> Path:
    return Path(f"{path}{REMOVED_SUFFIX}{os.urandom(4).hex()}")


def _try_to_lock(descriptor: int) -> bool:
    try:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    except PermissionError:
        return False
    return True


def _patiently(path: Path, call: Callable[[], object]) -> None:
    """Make a call again and again while a file's being open may be what stops it, for up to `PATIENCE_SECONDS`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            with _as_os_error(path):
                call()
            return
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(_POLL_SECONDS)


@contextmanager
def _as_os_error(path: str | Path) -> Iterator[None]:
    """Raise an error of pywin32 as the `OSError` that Python has for its code."""
    try:
        yield
    except pywintypes.error as error:
        reason = error.strerror.rstrip(".")
        if error.winerror == winerror.ERROR_SHARING_VIOLATION:
            reason = "another program has it open"
        raise OSError(None, reason, str(path), error.winerror) from None


@cache
def _private_security() -> Any:
    """Return the security attributes of a file that inherits nothing, and is for this user and the administrators."""
    token = win32security.OpenProcessToken(win32api.GetCurrentProcess(), win32security.TOKEN_QUERY)
    user, _ = win32security.GetTokenInformation(token, win32security.TokenUser)
    # In SDDL, P stops inheritance, FA is full access, SY is the system and BA the administrators.
    entries = "".join(f"(A;;FA;;;{who})" for who in (win32security.ConvertSidToStringSid(user), "SY", "BA"))
    attributes = pywintypes.SECURITY_ATTRIBUTES()
    attributes.bInheritHandle = False
    attributes.SECURITY_DESCRIPTOR = win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(
        f"D:P{entries}", win32security.SDDL_REVISION_1
    )
    return attributes
