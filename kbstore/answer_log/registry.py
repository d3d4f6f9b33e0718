"""A store records the locations of its answer logs, so that erasing reaches every one."""

import os
import shlex
from collections.abc import Iterable
from contextlib import closing

from ..learners.support.errors import NotFoundError, StoreError, suggest
from ..store_settings import HasSettings
from .records import Matches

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


def erase_logged(locations: Iterable[str], matches: Matches, *, dry_run: bool = False, store_url: str = "") -> int:
    """Remove the matching answers and uploaded cases from each log, and return their number.

    Args:
        locations: `store.settings(SECTION)`.
        matches: Given a logged answer's model name, key and cells, whether to remove it.
        dry_run: Only count.
        store_url: The store's location. A log's URL is recorded without its password. So it borrows that of
            `KB_LOG` or of the store where the account is the same, and otherwise needs `PGPASSWORD` or `~/.pgpass`.

    Raises:
        StoreError: A log cannot be reached.
    """
    from .log import AnswerLog

    count, other_urls = 0, [os.environ.get("KB_LOG", ""), store_url]
    for location in locations:
        with closing(AnswerLog(location, create=False, other_urls=other_urls)) as log:
            try:
                log.check()
            except StoreError as error:
                password = "If it needs a password, set KB_LOG to its whole URL. " if "://" in location else ""
                gone = f"If it is gone for good, run: kb serve --forget-log {shlex.quote(location)}"
                raise StoreError(f"{error}\nIt may hold what is to be erased. {password}{gone}") from error
            count += log.erase(matches, dry_run=dry_run)
    return count
