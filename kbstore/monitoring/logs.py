"""Opening the answer log that a call to record outcomes, or to monitor, names."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..answer_log import SECTION
from ..answer_log.log import AnswerLog
from ..answer_log.recorder import flush_all
from ..learners.support.errors import NotFoundError, UsageError, listing
from ..learners.support.options import option
from ..versions.repository import Repository

LogLocation = str | os.PathLike[str] | None


@contextmanager
def existing_log(repository: Repository, location: LogLocation) -> Iterator[AnswerLog]:
    """Open the log at `location`, or else at `KB_LOG`, once this process has written all its answers to it.

    Raises `UsageError` if neither names one, and `NotFoundError` if there is no such file.
    """
    if not (location := os.fspath(location or os.environ.get("KB_LOG", ""))):
        raise UsageError(f"Name the answer log with {option('log')}, or in KB_LOG.{_known_logs(repository)}")
    with closing(AnswerLog(location, create=False, other_urls=[repository.given_location])) as log:
        flush_all(log.location)
        if log.dialect == "sqlite" and not Path(log.location).exists():
            raise NotFoundError(f"There is no answer log at {log.location}.{_known_logs(repository)}")
        log.check()
        yield log


def _known_logs(repository: Repository) -> str:
    if known := repository.settings(SECTION):
        return f" This store's answers were logged in {listing(known)}."
    return " `kb classify --log` and `kb serve --log` make one."
