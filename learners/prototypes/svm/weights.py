"""The prototypes of `svm-pro`, and their weights rearranged by term for answering."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...support.arrays import Floats, Ints
from ..prototype import Prototype
from .vectors import Vectors

MOST_DENSE = 2_000_000
"""How many weights are kept in a full matrix."""


class SvmPrototype(Prototype):
    """A weight for each term, and the instances that the weights sum: `ids`, each with its α·y in `duals`."""

    def __init__(self, label: str, instances: int, ids: Ints, duals: Floats, weights: Floats) -> None:
        super().__init__(label, instances)
        terms = (weights != 0).nonzero()[0]
        self.ids, self.duals = _narrow(ids), duals
        self.gaps, self.strengths = _narrow(np.diff(terms, prepend=0)), weights[terms].astype(np.float16)

    @property
    def terms(self) -> Ints:
        """The terms that `strengths` are for, ascending."""
        return self.gaps.cumsum(dtype=np.int64)

    def at(self, terms: Ints) -> Floats:
        """The weights of some terms."""
        own, weights = self.terms, np.zeros(len(terms), np.float32)
        if len(own):
            places = np.minimum(own.searchsorted(terms), len(own) - 1)
            weights += self.strengths[places] * (own[places] == terms)
        return weights


class Weights:
    """Terms by classes. The commonest terms have a full row each; a rare one lists the few classes that weigh it."""

    def __init__(self, prototypes: Sequence[SvmPrototype], width: int) -> None:
        self.common = min(width, MOST_DENSE // len(prototypes))
        by_class = np.zeros((len(prototypes), self.common + 1), np.float32)  # The last term stands for all rare ones.
        rare = []
        for c, prototype in enumerate(prototypes):
            terms, strengths = prototype.terms, prototype.strengths
            cut = terms.searchsorted(self.common)
            by_class[c][terms[:cut]] = strengths[:cut]
            rare.append(terms[cut:] << 36 | (strengths[cut:].view(np.uint16) | np.int64(c << 16)))
        self.dense = np.ascontiguousarray(by_class.T)
        packed = np.concatenate(rare)
        packed.sort()
        self.classes = (packed >> 16).astype(np.int32) & 0xFFFFF
        self.strengths = packed.astype(np.uint16).view(np.float16).astype(np.float32)
        self.sizes = np.bincount(packed >> 36, minlength=width)
        self.stops = self.sizes.cumsum()

    def scores(self, vectors: Vectors) -> Floats:
        """Rows by classes."""
        starts, terms, values = vectors.starts, vectors.indices.astype(np.intp), vectors.values
        scores = np.empty((len(starts) - 1, self.dense.shape[1]), np.float32)
        take = self.dense.take
        # A row at a time, so that what it gathers stays in the cache, and a batch sums as a single case does.
        for row, (start, stop) in enumerate(pairwise(starts.tolist())):
            values[start:stop].dot(take(terms[start:stop], 0, None, "clip"), scores[row])
        rare = (terms >= self.common).nonzero()[0]
        if len(rare):
            terms = terms[rare]
            sizes = self.sizes[terms]
            entries = (self.stops[terms] - np.add.accumulate(sizes)).repeat(sizes)
            entries += np.arange(len(entries))
            cells, products = self.classes[entries], values[rare].repeat(sizes) * self.strengths[entries]
            if len(scores) > 1:
                cells = cells + (starts[1:].searchsorted(rare, "right") * scores.shape[1]).repeat(sizes)
            scores += np.bincount(cells, products, scores.size).reshape(scores.shape)
        return scores


def _narrow(numbers: Ints) -> Ints:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
