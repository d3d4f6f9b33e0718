"""A request for erasure from start to end: the versions, the answer logs, and then the storage's bytes."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from .answer_log import SECTION, opened_logs
from .answer_log.records import LoggedCase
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

    def matches(cases: Sequence[LoggedCase]) -> list[bool]:
        return [
            (case.name == request.model and case.key in request.keys)
            or any(map(request.mentioned_in, [*case.cells.values(), case.key or "", case.label]))
            for case in cases
        ]

    with opened_logs(_answer_logs(repository), location) as logs:
        if dry_run:
            result = erasure.find(repository, request)
        else:
            repository.storage.require_packable()
            result = erasure.erase(repository, request, act.author)
        logged = sum(log.erase(matches, dry_run=dry_run) for log in logs)
        if not dry_run:
            result.warnings.extend(remains for log in logs for remains in log.vacuum())
            maintenance.pack(repository)
            for warning in result.warnings:
                logging.getLogger("kbstore").warning("%s", warning)
    return replace(result, logged_answers=logged)


@retrying
def _answer_logs(repository: Repository) -> list[str]:
    with repository.reading() as catalog:
        return list(catalog.settings(SECTION))
