"""Maintenance of a store: reclaiming the space of deleted versions, and finding damage."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime

from ..learners.support.errors import StoreError, UsageError, listing
from ..learners.support.json_values import Result
from ..storages import UNCHANGED, retrying
from .checking import Inspection
from .history import History
from .repository import Repository
from .salvage import of_sound_models


@dataclass(frozen=True)
class Packed(Result):
    """What `Store.pack` did. The sizes are in bytes."""

    deleted: list[str]
    size_before: int
    size_after: int


@dataclass(frozen=True)
class Checked(Result):
    """What `Store.check` read, and a sentence on each problem.

    `damaged` lists the versions that cannot be loaded, as NAME@N, and the models whose history cannot, as NAME.
    """

    models: int
    versions: int
    objects: int
    problems: list[str]
    damaged: list[str]

    json_properties = ("ok",)

    @property
    def ok(self) -> bool:
        return not self.problems


def check(repository: Repository) -> Checked:
    """Read and validate every stored object. See `Store.check`."""
    repository.storage.require()
    found = retrying(lambda: Inspection(repository))()
    return Checked(found.models, len(found.versions), found.objects, found.problems, found.damaged)


def pack(repository: Repository, keep: int | None = None, keep_days: float | None = None, author: str = "") -> Packed:
    """Drop what no version needs, after deleting those that neither `keep` nor `keep_days` spares. See `Store.pack`."""
    if keep is not None and (not isinstance(keep, int) or keep < 1):
        raise UsageError(f"The number of versions to keep must be 1 or more, not {keep!r}.")
    if keep_days is not None and not (isinstance(keep_days, int | float) and 0 <= keep_days < math.inf):
        raise UsageError(f"The number of days to keep must be 0 or more, not {keep_days!r}.")
    storage = repository.storage
    storage.require()
    storage.require_packable()
    before = storage.size()
    deleted = _delete_older(repository, keep, keep_days, author)
    try:
        with storage.write_lock():
            storage.pack()
    except StoreError as error:
        if deleted:
            reason = str(error).removesuffix(UNCHANGED)
            raise StoreError(f"Deleted {listing(deleted)}, but did not pack. {reason}") from error
        raise
    return Packed(deleted, before, storage.size())


@retrying
def _delete_older(repository: Repository, keep: int | None, keep_days: float | None, author: str) -> list[str]:
    if keep is None and keep_days is None:
        with repository.reading():  # Opening the catalog refuses a store that is foreign, or too new to pack.
            return []
    with repository.writing() as catalog:
        deleted = []
        for history, older in of_sound_models(catalog, lambda history: (history, _older(history, keep, keep_days))):
            history.delete(older, author)
            deleted += [f"{history.name}@{number}" for number in older]
    return deleted


def _older(history: History, keep: int | None, keep_days: float | None) -> list[int]:
    numbers, spared = list(history.versions), {history.target(), *history.tags()}
    if keep is not None:
        numbers = numbers[:-keep]
    if keep_days is not None:
        numbers = [number for number in numbers if _age_in_days(history.versions[number].created) > keep_days]
    return [number for number in numbers if number not in spared]


def _age_in_days(time: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds() / 86_400
