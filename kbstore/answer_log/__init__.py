"""The answer log: what a server answered, and who is reviewing what.

It is a SQL table and not part of the store, because every commit to the store wakes every reader.
"""

from .erasure import SECTION, erase_logged
from .log import AnswerLog, LoggedAnswer

__all__ = ["SECTION", "AnswerLog", "LoggedAnswer", "erase_logged"]
