"""A store notes where its logs are, so that erasing reaches every one."""

import os
import shlex
from collections.abc import Iterable
from contextlib import closing

from ..learners.support.errors import NotFoundError, StoreError, suggest
from ..store_settings import HasSettings
from .log import AnswerLog, Matches

SECTION = "answer_logs"
"""The section of the store's settings whose keys are the places of its logs."""


def note_log(store: HasSettings, place: str) -> None:
    """Note the place of a log, unless it is noted already."""
    if place not in store.settings(SECTION):
        store.update_settings(SECTION, lambda places: places.update({place: True}))


def forget_log(store: HasSettings, place: str) -> None:
    """Stop erasing from a log that is gone. Raises `NotFoundError` if the store has no note of `place`."""
    if place not in (noted := store.settings(SECTION)):
        raise NotFoundError(f"The store has no note of a log at {place!r}.{suggest(place, noted)}")
    store.update_settings(SECTION, lambda places: places.pop(place, None))


def erase_logged(places: Iterable[str], matches: Matches, *, dry_run: bool = False, store_url: str = "") -> int:
    """Remove the matching answers and uploaded cases from each log, and return their number.

    Args:
        places: `store.settings(SECTION)`.
        matches: Given a logged answer's model name, key and cells, whether to remove it.
        dry_run: Only count.
        store_url: The store's location. A place is noted with no password, so a log on PostgreSQL borrows that of
            `KB_LOG` or of the store where the account is the same, and otherwise needs `PGPASSWORD` or `~/.pgpass`.

    Raises:
        StoreError: A log cannot be reached.
    """
    count = 0
    for place in places:
        with closing(AnswerLog(place, create=False, other_urls=[os.environ.get("KB_LOG", ""), store_url])) as log:
            try:
                log.check()
            except StoreError as error:
                password = "If it needs a password, set KB_LOG to its whole URL. " if "://" in place else ""
                gone = f"If it is gone for good, run: kb serve --forget-log {shlex.quote(place)}"
                raise StoreError(f"{error}\nIt may hold what is to be erased. {password}{gone}") from error
            count += log.erase(matches, dry_run=dry_run)
    return count
