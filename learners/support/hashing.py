"""64-bit hashes of texts and of other hashes. They are stored, so these functions are part of the store format."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from .arrays import Words


def hashes(texts: Iterable[str]) -> Words:
    """Return a 64-bit hash of each text."""
    digests = b"".join([blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in texts])
    return np.frombuffer(digests, "<u8").copy()


def mix(keys: Words) -> Words:
    """Scatter the bits of each key: the finishing step of SplitMix64."""
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)
