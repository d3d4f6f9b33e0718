"""The default store: one file, opened for each reading and each commit.

Commits are only ever appended, and a pack puts a new file in the old one's place. So a reader needs no lock: what it
has opened stays as it is. Writers lock the file itself.
"""

import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from ..learners.support.errors import NotFoundError, StoreError, suggest
from ..learners.support.files import ANYONE, sync_to_disk
from .base import Damage, Storage
from .commits import MAGIC, ORIGIN, Commits
from .connections import DB, translated
from .guard import verified
from .index import Positions
from .posix import change_owner, is_at, locked, mount_of, sync_folder
from .snapshot import Snapshot, failing, log

INDEX, DRAFT, COPY = ".index", ".creating", ".replacing"
"""The side files: the index, a store until its first commit is whole, and a file that is about to replace another."""


class File(Storage):
    def __init__(self, location: str) -> None:
        self.location, self.path = location, Path(location).absolute()
        self._name = str(self.path)
        self._index = Positions.empty()
        self._saved: object = None  # The `folded` positions that the index file is known to hold.

    def exists(self) -> bool:
        with failing("read", self.location):
            try:
                if stat.S_ISREG(self.path.stat().st_mode):
                    with self.path.open("rb", buffering=0) as file:
                        if file.read(len(MAGIC)) == MAGIC:
                            return True
            except FileNotFoundError:
                return False
            what = "a folder" if self.path.is_dir() else "another kind of file" if self.size() else "an empty file"
        raise StoreError(f"{self.location} is {what}, not a kb store. It was left as it is.")

    def require_writable(self) -> None:
        folder = self._beside().parent
        if not folder.is_dir():
            raise StoreError(f"Cannot make {self.location}: there is no folder {folder}.")
        if not os.access(self.path if self.exists() else folder, os.W_OK, effective_ids=True):
            raise StoreError(f"Cannot write to {self.location}: it is read-only for this user or on this file system.")

    def require_packable(self) -> None:
        self.require_writable()
        path = self._beside()
        with failing("pack", self.location):
            if mount_of(path) != mount_of(path.parent):
                raise OSError("it is mounted as a single file, which cannot be replaced. Mount its folder instead")
            with tempfile.TemporaryFile(dir=path.parent) as trial:
                change_owner(trial.fileno(), path.stat().st_uid, path.stat().st_gid)

    def stamp(self) -> object:
        try:
            status = os.stat(self._name)  # noqa: PTH116
        except OSError:
            with failing("read", self.location):
                raise
        return status.st_ino, status.st_size, status.st_mtime_ns

    def size(self) -> int:
        with failing("read", self.location):
            return self.path.stat().st_size

    def file_mode(self) -> int:
        with failing("read", self.location):
            status = self.path.stat()
        if status.st_mode & stat.S_IROTH:
            return ANYONE
        # A new file gets this process's group, whose members may not be able to read the store.
        return 0o660 if status.st_mode & stat.S_IRGRP and status.st_gid == os.getegid() else 0o600

    @contextmanager
    def reading(self) -> Iterator[Any]:
        self.require()
        with self._opened(self.path, "rb") as commits, self._connected(Snapshot(commits, self._read(commits))) as each:
            yield each

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """Lock the store, or if there is none yet, its draft. The lock stays with the draft as it becomes the store."""
        while True:
            with ExitStack() as stack:
                with failing("write to", self.location):
                    creating = not self.exists()
                    path = self._beside(DRAFT if creating else "")
                    descriptor = stack.enter_context(locked(path, create=creating))
                    if not is_at(descriptor, path):  # It was packed, renamed or given up during the wait.
                        continue
                    if creating:
                        stack.callback(_remove, descriptor, path)
                        if self.exists() or os.fstat(descriptor).st_size:  # Too late, or left by a killed process.
                            continue
                    else:
                        for leftover in (COPY, DRAFT):
                            with suppress(OSError):
                                Path(f"{path}{leftover}").unlink()
                yield
                return

    @contextmanager
    def writing(self) -> Iterator[Any]:
        if not self.exists():
            yield from self._creating()
            return
        with self._opened(self.path, "r+b") as commits:
            snapshot = Snapshot(commits, self._read(commits))
            with self._connected(snapshot) as connection:
                yield connection
            self._save_index(snapshot.index)

    def pack(self) -> None:
        with self._opened(self.path, "rb") as old, failing("pack", self.location), ExitStack() as stack:
            with translated(self.location):
                headers = Snapshot(old, Positions.empty().advanced(old)).reachable()
            with self._replacing(self._beside(), same_owner=True) as file:
                stack.enter_context(locked(self._beside(COPY)))  # So that the write lock passes to the new file.
                new, last = Commits(file.fileno(), self.location), ORIGIN
                file.write(MAGIC)
                file.flush()
                # Records keep their ids and serials, by which loaded models know what they already hold.
                for tid, group in itertools.groupby(headers, lambda header: header.tid):
                    last = new.append(last, tid, [(header.oid, 0, old.data(header)) for header in group], sync=False)
                sync_to_disk(file.fileno())
                index = Positions.empty().advanced(new)
            sync_folder(self._beside())
            self._save_index(index)

    def faults(self) -> Iterator[str]:
        with self._opened(self.path, "rb") as commits, failing("read", self.location):
            try:
                index = self._scan(commits, Positions.empty())
                if extra := os.fstat(commits.descriptor).st_size - index.last.end:
                    log.warning(
                        "%s ends with %d bytes of an unfinished commit, which do not count.", self.location, extra
                    )
                for commit, headers in commits.after(ORIGIN):
                    for header in headers:
                        try:
                            verified(header.oid, commits.data(header))
                        except Damage:
                            if header.position != index.position(header.oid):
                                yield f"The outdated record at byte {header.position} is damaged. `kb pack` drops it."
                    if commit == index.last:
                        break
            except Damage as error:
                yield str(error)

    def _creating(self) -> Iterator[Any]:
        draft = self._beside(DRAFT)
        with self._opened(draft, "r+b") as commits:
            with failing("write to", self.location):
                os.ftruncate(commits.descriptor, 0)
                os.write(commits.descriptor, MAGIC)
            snapshot = Snapshot(commits, Positions.empty())
            with self._connected(snapshot) as connection:
                empty = snapshot.lastTransaction()
                yield connection
            if snapshot.lastTransaction() != empty:
                with failing("write to", self.location):
                    draft.rename(self._beside())
                    sync_folder(draft)
                self._save_index(snapshot.index)

    @contextmanager
    def _opened(self, path: Path, mode: str) -> Iterator[Commits]:
        with failing("open", self.location):
            file = path.open(mode, buffering=0)
        with file:
            yield Commits(file.fileno(), self.location)

    @contextmanager
    def _connected(self, snapshot: Snapshot) -> Iterator[Any]:
        with translated(self.location):
            database = DB(snapshot)
            try:
                with database.connected() as connection:
                    yield connection
            finally:
                database.close()

    def _read(self, commits: Commits) -> Positions:
        """The index as of the file's last whole commit."""
        with failing("read", self.location):
            index = self._index
            if index.last is ORIGIN or not commits.holds(index.last):
                index = self._saved_index(commits)
            self._index = index = self._scan(commits, index)
        if not index.position(bytes(8)):
            raise Damage(f"{self.location} is cut short: it holds no whole commit. Restore a backup.")
        return index

    def _scan(self, commits: Commits, index: Positions) -> Positions:
        while True:
            before = self.stamp()
            try:
                return index.advanced(commits)
            except Damage:
                if self.stamp() == before:  # Otherwise a writer may just have replaced an unfinished commit.
                    raise

    def _saved_index(self, commits: Commits) -> Positions:
        with suppress(Exception):  # Absent, unreadable, damaged or foreign: it is all the same for a shortcut.
            index = Positions.loads(self._beside(INDEX).read_bytes())
            if commits.holds(index.last):
                self._saved = index.folded
                return index
        return Positions.empty()

    def _save_index(self, index: Positions) -> None:
        """Cache the index, and write it if it changed; a failure is ignored. The caller must hold the write lock."""
        self._index, path = index, self._beside(INDEX)
        with suppress(OSError):
            if index.is_large():
                if index.folded is self._saved and path.exists() and path.stat().st_mode == self.path.stat().st_mode:
                    return
                with self._replacing(path, same_owner=False) as file:
                    file.write(index.dumps())
                self._saved = index.folded
            else:
                path.unlink(missing_ok=True)

    @contextmanager
    def _replacing(self, target: Path, *, same_owner: bool) -> Iterator[BinaryIO]:
        """A file with the store's permissions, which takes the target's place once it is written."""
        copy, status = self._beside(COPY), self.path.stat()
        file = open(copy, "x+b", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        try:
            with file:
                change_owner(file.fileno(), status.st_uid if same_owner or os.geteuid() == 0 else -1, status.st_gid)
                shutil.copystat(self.path, copy)
                yield file
            copy.replace(target)
        except BaseException:
            copy.unlink(missing_ok=True)
            raise

    def _beside(self, suffix: str = "") -> Path:
        """A side file. It lies by the real file, wherever a symbolic link points now."""
        return Path(os.path.realpath(self.path) + suffix)

    def _absent(self, suggestion: str = "") -> NotFoundError:
        return super()._absent(suggest(self.path.name, sorted(path.name for path in self.path.parent.glob("*.fs"))))


def _remove(descriptor: int, path: Path) -> None:
    with failing("remove", str(path)):
        if is_at(descriptor, path):
            path.unlink(missing_ok=True)
