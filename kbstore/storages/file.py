"""The default store: one FileStorage file, opened for each reading and each commit."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import transaction
from ZODB import DB
from ZODB.FileStorage import FileStorage

from ..learners.errors import NotFoundError, StoreError, suggest
from .base import Storage
from .guard import allowed_class


class File(Storage):
    def __init__(self, location: str) -> None:
        self.location, self.path = location, os.path.realpath(location)

    def exists(self) -> bool:
        try:
            with Path(self.path).open("rb") as file:
                magic = file.read(4)
        except FileNotFoundError:
            return False
        if magic != b"FS30":
            raise StoreError(f"{self.location} is not a kb store.")
        return True

    def require(self) -> None:
        if not self.exists():
            near = suggest(Path(self.path).name, [path.name for path in Path(self.path).parent.glob("*.fs")])
            raise NotFoundError(f"There is no store at {self.location}.{near or ' `kb train` makes one.'}")

    def stamp(self) -> object:
        status = os.stat(self.path)  # noqa: PTH116
        return status.st_ino, status.st_size, status.st_mtime_ns

    @contextmanager
    def reading(self) -> Iterator[Any]:
        self.require()
        with self._lock(".rwlock", fcntl.LOCK_SH), self._connect(read_only=True) as connection:
            yield connection

    def turn(self) -> AbstractContextManager[object]:
        self.exists()
        return self._lock(".turn", fcntl.LOCK_EX)

    @contextmanager
    def writing(self) -> Iterator[Any]:
        with self._lock(".rwlock", fcntl.LOCK_EX), self._connect(read_only=False) as connection:
            yield connection

    @contextmanager
    def _lock(self, suffix: str, mode: int) -> Iterator[None]:
        descriptor = os.open(self.path + suffix, os.O_RDONLY | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, mode)
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)

    @contextmanager
    def _connect(self, *, read_only: bool) -> Iterator[Any]:
        database = DB(FileStorage(self.path, read_only=read_only), class_factory=lambda _, m, n: allowed_class(m, n))
        manager = transaction.TransactionManager()
        try:
            yield database.open(manager)
        finally:
            manager.abort()
            database.close()
