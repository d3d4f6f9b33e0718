"""A 64-bit hash, or key, of each row's content. It says whether two rows are the same case, and orders rows repeatably.

A key is the sum of a hash for each known cell, so the order of the columns does not matter. A number hashes alike in a
nominal and in a numeric column. Keys are stored, so these functions are part of the store's format.
"""

from collections.abc import Iterable
from functools import partial
from hashlib import blake2b

import numpy as np

from ..support.arrays import Floats, Words
from ..tables.values import number, spell
from ..tables.words import read_words
from .cases import Cases
from .features import Features
from .schema import FORMS


def hashes(texts: Iterable[str]) -> Words:
    """Return a 64-bit hash of each text."""
    digests = b"".join([blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in texts])
    return np.frombuffer(digests, "<u8").copy()


def mix(keys: Words) -> Words:
    """Scatter the bits of each key: the finishing step of SplitMix64."""
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)


class RowHasher:
    """Computes the keys of cases in one vocabulary."""

    def __init__(self, features: Features) -> None:
        self.features = features
        # Each column has two places in front of its values, for the codes UNSEEN and ABSENT.
        self.offsets = features.starts[: len(features.nominal)] + 2 * np.arange(1, len(features.nominal) + 1)
        cells = [
            (name, value) for name, values in zip(features.nominal, features.values, strict=True) for value in values
        ]
        numbers = np.array([x if (x := number(v)) is not None and spell(x) == v else None for _, v in cells], float)
        columns, sizes = hashes(features.nominal), np.diff(features.starts[: len(features.nominal) + 1])
        hashed = np.where(np.isnan(numbers), hashes(map("\0".join, cells)), _hashed(numbers, columns.repeat(sizes)))
        fronts = np.column_stack([columns, np.zeros_like(columns)]).ravel()
        self.of_value = np.insert(hashed, features.starts[: len(columns)].repeat(2), fronts)
        self.of_column = hashes(features.numeric)
        # A date's parts follow from the date, and which of them a model has depends on its other rows.
        self.nominal = [column for column, name in enumerate(features.nominal) if name not in features.parts]
        self.numeric = [column for column, name in enumerate(features.numeric) if name not in features.parts]

    def __call__(self, cases: Cases) -> Words:
        keys = np.zeros(len(cases), np.uint64)
        for start in range(0, len(cases), 8192):
            block = slice(start, start + 8192)
            keys[block] = self.of_value[cases.codes[block] + self.offsets][:, self.nominal].sum(axis=1)
            if self.features.numeric:
                keys[block] += _hashed(cases.exact[block], self.of_column)[:, self.numeric].sum(axis=1)
        for name, texts in zip(self.features.texts, cases.texts, strict=True):
            read = partial(read_words, signs_are_words=self.features.reading.signs_are_words)
            keys += hashes(f"{name}\0{' '.join(read(text))}" for text in texts)
        for name in self.features.sets:
            if not name.endswith(FORMS):
                keys += hashes(" ".join([name, *sorted({*cases.record(r)[name].split()})]) for r in range(len(cases)))
        return keys


def _hashed(numbers: Floats, column: Words) -> Words:
    return np.where(np.isnan(numbers), np.uint64(0), mix(mix(numbers.view(np.uint64)) ^ column))
