"""Making forks safe. A child inherits locks, connections and descriptors, but not the threads that use them."""

import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

_renewals: "weakref.WeakKeyDictionary[Any, Callable[[Any], object]]" = weakref.WeakKeyDictionary()
_private_descriptors: set[int] = set()


def at_fork(**hooks: Callable[[], object]) -> None:
    """Register hooks as `os.register_at_fork` does. Windows cannot fork, so there it does nothing."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


def after_fork(owner: T, renew: Callable[[T], object]) -> None:
    """Call `renew(owner)` in every child that is forked while `owner` lives. `renew` must not refer to `owner`."""
    _renewals[owner] = renew


def _renew_all() -> None:
    for owner, renew in list(_renewals.items()):
        renew(owner)


@contextmanager
def not_inherited(descriptor: int) -> Iterator[None]:
    """Keep an open file descriptor from any child that is forked during the block.

    A file lock lasts while any process has its descriptor open. Without this, a child that was forked while another
    thread held the lock would, if the parent were then killed, keep every writer waiting for as long as it lived.
    """
    _private_descriptors.add(descriptor)
    try:
        yield
    finally:
        _private_descriptors.discard(descriptor)


def _release_private_descriptors() -> None:
    """Point them at /dev/null. They are not closed, since the objects that own the numbers still exist in the child."""
    while _private_descriptors:
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, _private_descriptors.pop(), inheritable=False)
        os.close(null)


at_fork(after_in_child=_release_private_descriptors)
at_fork(after_in_child=_renew_all)
