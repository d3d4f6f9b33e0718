"""A term's key: its group in 8 bits, and then 44 bits of a hash of its name. Keys are part of the store's format."""

import numpy as np

from ...support.arrays import Ints, Words

HASH_BITS, GROUP_BITS = 44, 8
KEY_BITS = HASH_BITS + GROUP_BITS
PLAIN_GROUP, TOKEN_GROUP, FIRST_TEXT_GROUP = range(3)
"""Plain terms come from a table's columns and from embeddings, and have values of their own."""
BIAS = 1
"""The key of the term that is 1 in every case."""
_SPARE_BITS = np.array(64 - HASH_BITS, np.uint64)  # As an array, it costs numpy half as much to use.


def hash_bits(hashed: Words) -> Words:
    return hashed >> _SPARE_BITS


def group_bits(groups: Ints | int) -> Words:
    return np.asarray(groups, np.uint64) << np.uint64(HASH_BITS)
