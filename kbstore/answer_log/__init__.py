"""The answer log: what a server answered, and who is reviewing what.

It is a SQL table and not part of the store, because every commit to the store wakes every reader.
"""

from .log import AnswerLog, LoggedAnswer
from .places import SECTION, erase_logged, forget_log, note_log

__all__ = ["SECTION", "AnswerLog", "LoggedAnswer", "erase_logged", "forget_log", "note_log"]
