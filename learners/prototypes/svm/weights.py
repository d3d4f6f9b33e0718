"""The weights of `svm-pro`'s prototypes, rearranged by term for answering."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...support.arrays import Floats
from .svm_prototype import SvmPrototype
from .vectors import Vectors

MOST_DENSE = 2_000_000
"""How many weights are kept in a full matrix."""


class Weights:
    """Terms by classes. The commonest terms have a full row each; a rare one lists the few classes that weigh it."""

    def __init__(self, prototypes: Sequence[SvmPrototype], width: int) -> None:
        self.common = min(width, MOST_DENSE // len(prototypes))
        by_class = np.zeros((len(prototypes), self.common + 1), np.float32)  # The last term stands for all rare ones.
        rare = []
        for c, prototype in enumerate(prototypes):
            for layer in prototype.layers:
                terms, strengths = layer.terms, layer.strengths
                cut = terms.searchsorted(self.common)
                np.add.at(by_class[c], terms[:cut], strengths[:cut].astype(np.float32))
                # One number holds the term, the class and the weight, so that one sort orders all three.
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
