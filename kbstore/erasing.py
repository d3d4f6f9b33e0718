"""A request for erasure from start to end: the versions, the answer logs, and then the storage's bytes."""

import logging
from dataclasses import replace

from .answer_log import SECTION, erase_logged
from .learners.corrections.erasing import Request
from .learners.support.errors import UsageError
from .learners.support.options import option
from .results import Erased
from .storages import retrying
from .versions import erasure, maintenance
from .versions.history import Act
from .versions.repository import Repository


def request(repository: Repository, phrases: list[str], keys: list[str], model: str | None) -> Request:
    """Check what a caller asks to erase. Raises `UsageError` if it is empty, or if the keys' model is unclear."""
    if not all([*phrases, *keys]) or not (phrases or keys):
        raise UsageError(f"Say what to erase: a phrase, or a key with {option('key')}. Neither may be empty.")
    if model is not None and not keys:
        raise UsageError(f"A phrase is erased from every model. {option('model')} only says whose a key is.")
    repository.storage.require()
    return Request(phrases, keys, erasure.model_with_keys(repository, model) if keys else None)


def erase(repository: Repository, location: str, request: Request, act: Act, *, dry_run: bool) -> Erased:
    """Carry a request out. Each step can be done again, so a second call finishes what a kill interrupted."""
    places = _answer_logs(repository)

    def matches(model: str, key: str | None, cells: dict[str, str]) -> bool:
        by_key = model == request.model and key in request.keys
        return by_key or any(map(request.mentioned_in, [*cells.values(), key or ""]))

    # The logs are counted first, so that one which cannot be reached stops the erasure before it begins.
    logged = erase_logged(places, matches, dry_run=True, store_url=location)
    if dry_run:
        result = erasure.find(repository, request)
    else:
        repository.storage.require_packable()
        result = erasure.erase(repository, request, act.author)
        logged = erase_logged(places, matches, store_url=location)
        maintenance.pack(repository)
        for warning in result.warnings:
            logging.getLogger("kbstore").warning("%s", warning)
    return replace(result, logged_answers=logged)


@retrying
def _answer_logs(repository: Repository) -> list[str]:
    with repository.reading() as catalog:
        return list(catalog.settings(SECTION))
