"""Renewing locks and connections in a forked child, which inherits them but not the threads that use them."""

import os
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from .errors import KBError

T = TypeVar("T")

if not hasattr(os, "register_at_fork"):
    raise KBError("kb needs Linux or macOS. On Windows, run it in WSL.")

_renewals: "weakref.WeakKeyDictionary[Any, Callable[[Any], object]]" = weakref.WeakKeyDictionary()


def after_fork(owner: T, renew: Callable[[T], object]) -> None:
    """Call `renew(owner)` in every child that is forked while `owner` lives. `renew` must not refer to `owner`."""
    _renewals[owner] = renew


def _renew_all() -> None:
    for owner, renew in list(_renewals.items()):
        renew(owner)


os.register_at_fork(after_in_child=_renew_all)
