"""kb: a persistent, versioned object database of classifiers that people can read."""

import logging

from .comparing import compare
from .interface import Asked, Candidate
from .learners.answering.answers import Answer, Answers, Ranked
from .learners.contract import Explanation
from .learners.support.errors import InputError, KBError, NotFoundError, StoreError, UsageError
from .learners.training.registry import register
from .model import Model
from .policy import PolicyReport
from .reports.html import write_html
from .results import Change, Erased, Rollback, VersionInfo
from .store import Store, open
from .warming import warmup

__all__ = [
    "Answer",
    "Answers",
    "Asked",
    "Candidate",
    "Change",
    "Erased",
    "Explanation",
    "InputError",
    "KBError",
    "Model",
    "NotFoundError",
    "PolicyReport",
    "Ranked",
    "Rollback",
    "Store",
    "StoreError",
    "UsageError",
    "VersionInfo",
    "compare",
    "open",
    "register",
    "warmup",
    "write_html",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())
