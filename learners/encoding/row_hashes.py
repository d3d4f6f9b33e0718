"""Moved to `same_case` and `support.hashing`."""

from ..support.hashing import hashes, mix
from .same_case import RowHasher

__all__ = ["RowHasher", "hashes", "mix"]
