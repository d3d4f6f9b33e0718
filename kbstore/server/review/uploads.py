"""Reading a file into the upload queue, as `kb classify` reads it."""

import io
import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...answer_log.rows import logged_answers
from ...learners.answering.answers import Answers
from ...learners.corrections.bans import Bans
from ...learners.support.errors import InputError, counted
from ...learners.tables.table import Table
from ...readers import Reading, read
from .cases import Target

MAX_UPLOADED_ROWS = 50_000
_ADVICE = {
    r"[Pp]ass (--no-header|header=False)": "tick “No header row”",
    r"Name its encoding with (--encoding|encoding=).*": "Choose its encoding beside the file.",
}
"""A reader's advice for the command line, and the same for the page."""


class Uploaded(NamedTuple):
    """How many cases a file added to the queue, how many rows an erasure kept out, and what to tell the user."""

    rows: int
    banned: int
    warnings: list[str]


def upload(
    target: Target, bans: Callable[[], Bans], file_name: str, content: bytes, reading: Reading, author: str
) -> Uploaded:
    """Add a file's distinct cases, except those that are banned or known. Its name only tells its format."""
    schema, file = target.schema, io.BytesIO(content)
    file.name = file_name
    keep = [*bans().key_columns_beside(schema), *schema.label_columns]
    with _in_the_pages_words() as warnings:
        table = read(file, schema, keep=keep, to_answer=True, **reading)
        if table.rows > MAX_UPLOADED_ROWS:
            raise InputError(f"{file_name} has {table.rows:,} rows. Upload at most {MAX_UPLOADED_ROWS:,} at a time.")
        answers = target.model.classify_many(table)
    banned = bans().among_cases(schema, table)  # As they are now, since reading takes time.
    rows = logged_answers(target.asked, answers, "upload")
    rows = [each for row, each in enumerate(rows) if row not in banned and row not in answers.refused]
    hashes = target.hashes(rows)
    distinct = {hashes[each.id]: each for each in reversed(rows) if each.id in hashes}
    new = [each for each, is_known in zip(distinct.values(), target.knows(list(distinct)), strict=True) if not is_known]
    target.reviews.add_uploads(new, author)
    left_out = {
        "that had been erased": len(banned),
        "that another row repeats": len(rows) - len(distinct),
        "that the model has already": len(distinct) - len(new),
    }
    warnings += [f"Left out {counted(count, 'row')} {why}." for why, count in left_out.items() if count]
    return Uploaded(len(new), len(banned), [*warnings, *_unused(target, table, answers)])


def _unused(target: Target, table: Table, answers: Answers) -> Iterator[str]:
    if answers.refused:
        row, reason = min(answers.refused.items())
        yield f"Left out {counted(len(answers.refused), 'row')} with no answer, such as {table.where(row)}: {reason}"
    for column in target.schema.label_in(table)[:1]:
        if not table.columns[column].holds("").all():
            yield f"The labels in the column {column!r} are not used. Each case is taught the class that you choose."


@contextmanager
def _in_the_pages_words() -> Iterator[list[str]]:
    """Collect the warnings that this thread logs. In those and in an error, advice names the page's controls."""
    warnings: list[str] = []
    thread, logger = threading.get_ident(), logging.getLogger("kbstore")

    def divert(record: logging.LogRecord) -> bool:
        if record.thread == thread:  # It may quote the file, which must not reach the server's own log.
            warnings.append(_reworded(record.getMessage()))
        return record.thread != thread

    logger.addFilter(divert)
    try:
        yield warnings
    except InputError as error:
        raise InputError(_reworded(str(error))) from None
    finally:
        logger.removeFilter(divert)


def _reworded(message: str) -> str:
    for pattern, words in _ADVICE.items():
        message = re.sub(pattern, words, message)
    return message
