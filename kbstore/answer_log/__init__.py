"""The answer log: what was answered, what turned out to be true, and who is reviewing what.

It is a SQL table and not part of the store, because every commit to the store wakes every reader.
`AnswerLog` is in the module `log`, which is not imported here because it loads SQLAlchemy.
"""

from .records import LoggedAnswer
from .registry import SECTION, forget_log, log_locations, open_log, opened_logs, register_log, review_file

__all__ = [
    "SECTION",
    "LoggedAnswer",
    "forget_log",
    "log_locations",
    "open_log",
    "opened_logs",
    "register_log",
    "review_file",
]
