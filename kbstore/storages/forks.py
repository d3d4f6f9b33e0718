"""Descriptors that a forked child must let go of.

A lock lasts while any process has its descriptor open. So a child that was forked while another thread held one
would, if the parent were then killed, keep every writer waiting for as long as it lived.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..learners.support.forks import after_fork

_private: set[int] = set()


@contextmanager
def not_inherited(descriptor: int) -> Iterator[None]:
    """Keep an open descriptor from any child that is forked meanwhile."""
    _private.add(descriptor)
    try:
        yield
    finally:
        _private.discard(descriptor)


def _let_go(_: object) -> None:
    # Replaced, not closed: the objects that own these numbers still exist in the child.
    while _private:
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, _private.pop(), inheritable=False)
        os.close(null)


after_fork(not_inherited, _let_go)
