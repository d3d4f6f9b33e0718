"""A store records the locations of its answer logs, so that erasing reaches every one."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..learners.support.errors import NotFoundError, StoreError, suggest
from ..store_settings import HasSettings

if TYPE_CHECKING:
    from .log import AnswerLog

SECTION = "answer_logs"
"""The section of the store's settings whose keys are the locations of its logs."""


def register_log(store: HasSettings, location: str) -> None:
    """Record the location of a log in the store, unless it is there already."""
    if location not in store.settings(SECTION):
        store.update_settings(SECTION, lambda locations: locations.update({location: True}))


def forget_log(store: HasSettings, location: str) -> None:
    """Stop erasing from a log that is gone. Raises `NotFoundError` if the store has no record of `location`."""
    if location not in (known := store.settings(SECTION)):
        raise NotFoundError(f"The store has no record of a log at {location!r}.{suggest(location, known)}")
    store.update_settings(SECTION, lambda locations: locations.pop(location, None))


def review_file(store_url: str) -> str | None:
    """Return where a server with no log keeps its review queues: beside a file store. A server store has no such file.

    The store does not record it, so the two can be moved together, and the file can be deleted.
    """
    return None if "://" in store_url else f"{os.path.realpath(store_url)}.review"


def log_locations(registered: Iterable[str], store_url: str) -> list[str]:
    """Return the locations in `store.settings(SECTION)`, and the store's `review_file` if it exists."""
    beside = review_file(store_url) if store_url else None
    return list(dict.fromkeys([*registered, *([beside] if beside and Path(beside).exists() else [])]))


def open_log(location: str, store_url: str) -> "AnswerLog":
    """Return a log of a store, with the password of `KB_LOG` or of the store if it needs one. No file is made."""
    from .log import AnswerLog

    return AnswerLog(location, create=False, other_urls=[os.environ.get("KB_LOG", ""), store_url])


@contextmanager
def opened_logs(locations: Iterable[str], store_url: str = "") -> Iterator[list["AnswerLog"]]:
    """Connect to every log of a store, in order to erase from them.

    Args:
        locations: `store.settings(SECTION)`.
        store_url: The store's location. A log's URL is recorded without its password. So it borrows that of
            `KB_LOG` or of the store where the account is the same, and otherwise needs `PGPASSWORD` or `~/.pgpass`.

    Raises:
        StoreError: A log cannot be reached.
    """
    with ExitStack() as stack:
        yield [
            stack.enter_context(closing(_reached(location, store_url)))
            for location in log_locations(locations, store_url)
        ]


def _reached(location: str, store_url: str) -> "AnswerLog":
    log = open_log(location, store_url)
    try:
        log.check()
    except StoreError as error:
        log.close()
        password = "If it needs a password, set KB_LOG to its whole URL. " if "://" in location else ""
        gone = f"If it is gone for good, run: kb serve --forget-log {shlex.quote(location)}"
        raise StoreError(f"{error}\nIt may hold what is to be erased. {password}{gone}") from error
    return log
