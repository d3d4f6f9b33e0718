"""The default store: one file, opened for each reading and each commit.

Commits are only ever appended, and a pack puts a new file in the old one's place. So a reader needs no lock: what it
has opened stays as it is. Writers lock the file itself.
"""

import itertools
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from ..learners.support.errors import NotFoundError, StoreError, suggest
from ..learners.support.system import system
from .base import Damage, Storage
from .commits import BEFORE_FIRST_COMMIT, MAGIC, CommitFile
from .connections import DB, translated
from .guard import verified
from .index import Index
from .snapshot import Snapshot, log, translating_os_errors

INDEX_SUFFIX, CREATING_SUFFIX, REPLACING_SUFFIX = ".index", ".creating", ".replacing"
"""The side files: the index, the draft of a store before its first commit, and a file that will replace another."""


class File(Storage):
    """A store in one file."""

    def __init__(self, location: str) -> None:
        self.location, self.path = location, Path(location).absolute()
        self._name = str(self.path)
        self._index = Index.empty()
        self._saved_compact: object = None  # The `compact` positions that the index file is known to hold.

    def exists(self) -> bool:
        with translating_os_errors("read", self.location):
            try:
                if stat.S_ISREG(system.stat_store(self._name).st_mode):
                    with open(self._name, "rb", buffering=0, opener=system.open_store) as file:
                        if file.read(len(MAGIC)) == MAGIC:
                            return True
            except FileNotFoundError:
                return False
            if self.path.is_dir():
                what = "a folder"
            elif self.size():
                what = "another kind of file"
            else:
                what = "an empty file"
        raise StoreError(f"{self.location} is {what}, not a kb store. It was left as it is.")

    def require_writable(self) -> None:
        folder = self._side_file().parent
        if not folder.is_dir():
            raise StoreError(f"Cannot make {self.location}: there is no folder {folder}.")
        if not system.may_write(self.path if self.exists() else folder):
            raise StoreError(f"Cannot write to {self.location}: it is read-only for this user or on this file system.")

    def require_packable(self) -> None:
        self.require_writable()
        with translating_os_errors("pack", self.location):
            system.require_replaceable(self._side_file())

    def stamp(self) -> object:
        try:
            status = system.stat_store(self._name)
        except OSError:
            with translating_os_errors("read", self.location):
                raise
        return status.st_ino, status.st_size, status.st_mtime_ns

    def size(self) -> int:
        with translating_os_errors("read", self.location):
            return system.stat_store(self._name).st_size

    def file_mode(self) -> int:
        with translating_os_errors("read", self.location):
            return system.no_wider_mode(system.stat_store(self._name))

    @contextmanager
    def reading(self) -> Iterator[Any]:
        self.require()
        with (
            self._opened(self.path, "rb") as commits,
            self._connected(Snapshot(commits, self._current_index(commits))) as connection,
        ):
            yield connection

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """Lock the store, or if there is none yet, its draft. The lock stays with the draft as it becomes the store."""
        while True:
            with ExitStack() as stack:
                with translating_os_errors("write to", self.location):
                    creating = not self.exists()
                    path = self._side_file(CREATING_SUFFIX if creating else "")
                    descriptor = stack.enter_context(system.locked(path, create=creating))
                    if not _is_same_file(descriptor, path):  # It was replaced or removed during the wait.
                        continue
                    if creating:
                        stack.callback(_remove_draft, descriptor, path)
                        # Start again if another process has made the store, or a killed one has left a draft.
                        if self.exists() or os.fstat(descriptor).st_size:
                            continue
                    else:
                        _remove_leftovers(path)
                yield
                return

    @contextmanager
    def writing(self) -> Iterator[Any]:
        if not self.exists():
            yield from self._creating()
            return
        with self._opened(self.path, "r+b") as commits:
            snapshot = Snapshot(commits, self._current_index(commits))
            with self._connected(snapshot) as connection:
                yield connection
            self._save_index(snapshot.index)

    def pack(self) -> None:
        with self._opened(self.path, "rb") as old, translating_os_errors("pack", self.location), ExitStack() as stack:
            with translated(self.location):
                headers = Snapshot(old, Index.empty().updated(old)).reachable()
            with self._replacing(self._side_file(), is_store=True) as file:
                # The write lock passes to the new file.
                stack.enter_context(system.locked(self._side_file(REPLACING_SUFFIX)))
                new, last = CommitFile(file.fileno(), self.location), BEFORE_FIRST_COMMIT
                file.write(MAGIC)
                file.flush()
                # Records keep their ids and serials, by which loaded models know what they already hold.
                for tid, group in itertools.groupby(headers, lambda header: header.tid):
                    last = new.append(last, tid, [(header.oid, 0, old.data(header)) for header in group], sync=False)
                system.sync_to_disk(file.fileno())
                index = Index.empty().updated(new)
            system.sync_folder(self._side_file())
            self._save_index(index)

    def faults(self) -> Iterator[str]:
        with self._opened(self.path, "rb") as commits, translating_os_errors("read", self.location):
            try:
                index = self._scan(commits, Index.empty())
                if extra := os.fstat(commits.descriptor).st_size - index.last.end:
                    log.warning(
                        "%s ends with %d bytes of an unfinished commit, which do not count.", self.location, extra
                    )
                for commit, headers in commits.after(BEFORE_FIRST_COMMIT):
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
        """Yield a connection to the draft, and rename the draft to the store if the caller commits."""
        draft = self._side_file(CREATING_SUFFIX)
        with self._opened(draft, "r+b") as commits:
            with translating_os_errors("write to", self.location):
                os.ftruncate(commits.descriptor, 0)
                os.write(commits.descriptor, MAGIC)
            snapshot = Snapshot(commits, Index.empty())
            with self._connected(snapshot) as connection:
                empty = snapshot.lastTransaction()
                yield connection
            if snapshot.lastTransaction() != empty:
                with translating_os_errors("write to", self.location):
                    system.replace(draft, self._side_file())
                    system.sync_folder(draft)
                self._save_index(snapshot.index)

    @contextmanager
    def _opened(self, path: Path, mode: str) -> Iterator[CommitFile]:
        with translating_os_errors("open", self.location):
            file = open(path, mode, buffering=0, opener=system.open_store)  # noqa: SIM115
        with file:
            yield CommitFile(file.fileno(), self.location)

    @contextmanager
    def _connected(self, snapshot: Snapshot) -> Iterator[Any]:
        with translated(self.location):
            database = DB(snapshot)
            try:
                with database.connected() as connection:
                    yield connection
            finally:
                database.close()

    def _current_index(self, commits: CommitFile) -> Index:
        """Return the index as of the file's last whole commit."""
        with translating_os_errors("read", self.location):
            index = self._index
            if index.last is BEFORE_FIRST_COMMIT or not commits.contains(index.last):
                index = self._load_index(commits)
            self._index = index = self._scan(commits, index)
        if not index.position(bytes(8)):
            raise Damage(f"{self.location} is cut short: it holds no whole commit. Restore a backup.")
        return index

    def _scan(self, commits: CommitFile, index: Index) -> Index:
        """Bring an index up to date by reading the commits that follow it."""
        while True:
            before = self.stamp()
            try:
                return index.updated(commits)
            except Damage:
                if self.stamp() == before:  # Otherwise a writer may just have replaced an unfinished commit.
                    raise

    def _load_index(self, commits: CommitFile) -> Index:
        with suppress(Exception):  # The index is a cache, so whatever is wrong with it, it is simply rebuilt.
            index = Index.loads(self._side_file(INDEX_SUFFIX).read_bytes())
            if commits.contains(index.last):
                self._saved_compact = index.compact
                return index
        return Index.empty()

    def _save_index(self, index: Index) -> None:
        """Cache the index, and write it if it changed; a failure is ignored. The caller must hold the write lock."""
        self._index, path = index, self._side_file(INDEX_SUFFIX)
        with suppress(OSError):
            if index.is_worth_saving():
                if (
                    index.compact is self._saved_compact
                    and path.exists()
                    and path.stat().st_mode == self.path.stat().st_mode
                ):
                    return
                with self._replacing(path, is_store=False) as file:
                    file.write(index.dumps())
                self._saved_compact = index.compact
            else:
                path.unlink(missing_ok=True)

    @contextmanager
    def _replacing(self, target: Path, *, is_store: bool) -> Iterator[BinaryIO]:
        """Yield a file with the store's permissions, which takes the target's place once it is written."""
        copy = self._side_file(REPLACING_SUFFIX)
        file = open(copy, "x+b", opener=lambda name, flags: system.open_file(name, flags, 0o600))  # noqa: SIM115
        try:
            with file:
                system.copy_permissions(self.path, file, same_owner=is_store)
                yield file
            if is_store:
                system.replace_store(copy, target)
            else:
                system.replace(copy, target)
        except BaseException:
            copy.unlink(missing_ok=True)
            raise

    def _side_file(self, suffix: str = "") -> Path:
        """Return the path of the real file, wherever a symbolic link points now, with a suffix added."""
        return Path(system.real_path(self.path) + suffix)

    def _not_found(self, suggestion: str = "") -> NotFoundError:
        return super()._not_found(suggest(self.path.name, sorted(path.name for path in self.path.parent.glob("*.fs"))))


def _is_same_file(descriptor: int, path: Path) -> bool:
    """Whether `path` still names an open file."""
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def _remove_draft(descriptor: int, path: Path) -> None:
    with translating_os_errors("remove", str(path)), suppress(FileNotFoundError):
        if _is_same_file(descriptor, path):
            system.remove(path)


def _remove_leftovers(store: Path) -> None:
    """Remove the side files that a killed writer has left. The caller must hold the write lock."""
    for path in (Path(f"{store}{REPLACING_SUFFIX}"), Path(f"{store}{CREATING_SUFFIX}"), *system.leftovers(store)):
        with suppress(OSError):
            system.remove(path)
