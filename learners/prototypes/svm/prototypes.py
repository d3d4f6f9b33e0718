"""The weights of `svm-pro`: stored as one prototype for each class, and rearranged by term for answering."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.derived import derived
from ...support.stored import expect, expect_array
from ..prototype import Prototype
from .vectorizer import Vectors

MIN_WEIGHT = 0.002
"""A smaller weight, or a smaller change of a weight, is not stored."""
MAX_LAYERS = 12
"""After this many differences, the next is taken from the first prototype again, so that loading stays quick."""

MAX_DENSE_WEIGHTS = 2_000_000
"""At most this many weights are kept in a dense matrix."""


class SvmPrototype(Prototype):
    """One class's weights, and its support vectors: the instances `ids`, each with its α·y in `duals`.

    After a lesson, a prototype stores only a difference. Its weights are then added to those of the `earlier`
    prototypes, and its duals replace theirs. A `prior` holds further weights, which come from unlabelled texts. The
    terms that have a weight are stored as the gaps between their numbers.
    """

    def __init__(
        self,
        label: str,
        instances: int,
        ids: Ints,
        duals: Floats,
        weights: Floats,
        *,
        min_weight: float | None = None,
        earlier: tuple["SvmPrototype", ...] = (),
        prior: "SvmPrototype | None" = None,
    ) -> None:
        super().__init__(label, instances)
        terms = (np.abs(weights) > (_min_weight(weights) if min_weight is None else min_weight)).nonzero()[0]
        self.ids, self.duals = _in_smallest_type(ids), duals
        self.term_gaps, self.term_weights = (
            _in_smallest_type(np.diff(terms, prepend=0)),
            weights[terms].astype(np.float16),
        )
        self.earlier, self.prior = earlier, prior

    @property
    def terms(self) -> Ints:
        """The numbers of the terms that have `term_weights`, ascending."""
        return self.term_gaps.cumsum(dtype=np.int64)

    @derived
    def _cached_terms(self) -> Ints:
        """`terms`, kept for `at`, which every lesson calls for every class. Classifying does not need this memory."""
        return self.terms.astype(np.int32)

    @property
    def layers(self) -> tuple["SvmPrototype", ...]:
        """The prototypes whose `term_weights` add up to this class's weights."""
        return (self.prior, *self.earlier, self) if self.prior else (*self.earlier, self)

    def dense(self, width: int) -> Floats:
        """Return the weights of all `width` terms."""
        return _sum_layers(self.layers, width)

    def at(self, terms: Ints) -> Floats:
        """Return the weights of some terms."""
        weights = np.zeros(len(terms), np.float32)
        terms = terms.astype(np.int32, copy=False)
        for layer in self.layers:
            if len(own := layer._cached_terms):
                places = np.minimum(own.searchsorted(terms), len(own) - 1)
                weights += np.where(own[places] == terms, layer.term_weights[places], 0)
        return weights

    def support_vectors(self) -> tuple[Ints, Floats]:
        """Return the ids of the support vectors, and their duals."""
        return _latest_duals((*self.earlier, self)) if self.earlier else (self.ids, self.duals)

    def depends_on(self, ids: Ints) -> bool:
        """Return whether any of these instances is a support vector of this prototype or of an earlier one."""
        return bool(len(ids)) and any(np.isin(ids, layer.ids).any() for layer in (*self.earlier, self))

    def updated(self, instances: int, ids: Ints, duals: Floats, weights: Floats) -> "SvmPrototype":
        """Return the prototype with these duals and weights, stored as a difference where that is smaller."""
        earlier = (*self.earlier, self)
        if len(earlier) >= MAX_LAYERS:
            earlier = earlier[:1]
        old_ids, old_duals = _latest_duals(earlier)
        all_ids = np.union1d(old_ids, ids)
        before, after = np.zeros((2, len(all_ids)), np.float32)
        before[all_ids.searchsorted(old_ids)], after[all_ids.searchsorted(ids)] = old_duals, duals
        moved = before != after
        change = SvmPrototype(
            self.label,
            instances,
            all_ids[moved],
            after[moved],
            weights - _sum_layers(earlier, len(weights)),
            min_weight=_min_weight(weights),
            earlier=earlier,
            prior=self.prior,
        )
        if sum(len(layer.term_gaps) for layer in (*earlier[1:], change)) <= len(earlier[0].term_gaps):
            return change
        return SvmPrototype(self.label, instances, ids, duals, weights, prior=self.prior)

    def adjusted(self, instances: int, ids: Ints, duals: Floats, change: Floats) -> "SvmPrototype":
        """Return the prototype with new `duals` for some `ids`, and with `change` added to its weights."""
        earlier, least = (*self.earlier, self), _min_weight(change[change != 0])
        layer = SvmPrototype(
            self.label, instances, ids, duals, change, min_weight=least, earlier=earlier, prior=self.prior
        )
        if len(earlier) < MAX_LAYERS:
            return layer
        return self.updated(instances, *layer.support_vectors(), _sum_layers((*earlier, layer), len(change)))

    def validate(self) -> None:
        super().validate()
        expect_array(self.ids, np.integer, (None,), "the ids of a prototype")
        expect_array(self.duals, np.float32, self.ids.shape, "the duals of a prototype")
        expect_array(self.term_gaps, np.unsignedinteger, (None,), "the terms of a prototype", within=(0, 1 << 27))
        expect_array(self.term_weights, np.float16, self.term_gaps.shape, "the weights of a prototype")
        expect(all(isinstance(layer, SvmPrototype) for layer in self.layers), "prototypes as the layers of one")


def _min_weight(weights: Floats) -> float:
    """Return `MIN_WEIGHT`, or less where the weights themselves are small, as with a low cost or very long texts."""
    typical = float(np.sqrt(np.square(weights).sum() / max(np.count_nonzero(weights), 1)))
    return min(MIN_WEIGHT, typical / 5)


def _sum_layers(layers: tuple[SvmPrototype, ...], width: int) -> Floats:
    weights = np.zeros(width, np.float32)
    for layer in layers:
        weights[layer.terms] += layer.term_weights
    return weights


def _latest_duals(layers: tuple[SvmPrototype, ...]) -> tuple[Ints, Floats]:
    """Return the ids whose dual is not zero in the last layer that lists them, and those duals."""
    ids, latest = np.unique(np.concatenate([layer.ids for layer in layers[::-1]], dtype=np.int64), return_index=True)
    duals = np.concatenate([layer.duals for layer in layers[::-1]])[latest]
    return ids[duals != 0], duals[duals != 0]


def _in_smallest_type(numbers: Ints) -> Ints:
    least, most = int(numbers.min(initial=0)), int(numbers.max(initial=0))
    return numbers.astype(np.min_scalar_type(min(least, -most - 1) if least < 0 else most))


class WeightMatrix:
    """Terms by classes. The commonest terms have a dense row each; a rare term lists the few classes that weigh it."""

    def __init__(self, prototypes: Sequence[SvmPrototype], width: int) -> None:
        self.common_terms = min(width, MAX_DENSE_WEIGHTS // len(prototypes))
        self.dense = np.zeros((self.common_terms + 1, len(prototypes)), np.float32)
        """Its last row stands for all the rare terms."""
        # One number holds a rare term, its class and its weight, so that one sort orders all three.
        packed = np.empty(sum(len(layer.term_gaps) for each in prototypes for layer in each.layers), np.int64)
        count = 0
        for c, prototype in enumerate(prototypes):
            for layer in prototype.layers:
                terms, term_weights = layer.terms, layer.term_weights
                first_rare = terms.searchsorted(self.common_terms)
                self.dense[:, c][terms[:first_rare]] += term_weights[:first_rare]
                rare = terms[first_rare:] << 36 | (term_weights[first_rare:].view(np.uint16) | np.int64(c << 16))
                packed[count : count + len(rare)] = rare
                count += len(rare)
        # Most of the time to load a model goes into touching new memory, so what follows is done in place.
        packed = packed[:count]
        packed.sort()
        self.rare_weights = packed.astype(np.uint16).view(np.float16).astype(np.float32)
        packed >>= 16
        self.rare_classes = packed.astype(np.int32)
        self.rare_classes &= 0xFFFFF
        packed >>= 20
        self.rare_counts = np.bincount(packed, minlength=width)
        self.rare_stops = self.rare_counts.cumsum()

    def scores(self, vectors: Vectors) -> Floats:
        """Return the scores, as rows by classes."""
        starts, terms, values = vectors.starts, vectors.indices.astype(np.intp), vectors.values
        scores = np.empty((len(starts) - 1, self.dense.shape[1]), np.float32)
        take = self.dense.take
        # One row at a time, so that its weights stay in the cache, and a case gets the same sum alone and in a batch.
        for row, (start, stop) in enumerate(pairwise(starts.tolist())):
            values[start:stop].dot(take(terms[start:stop], 0, None, "clip"), scores[row])
        rare = (terms >= self.common_terms).nonzero()[0]
        if len(rare):
            terms = terms[rare]
            sizes = self.rare_counts[terms]
            entries = (self.rare_stops[terms] - np.add.accumulate(sizes)).repeat(sizes)
            entries += np.arange(len(entries))
            cells, products = self.rare_classes[entries], values[rare].repeat(sizes) * self.rare_weights[entries]
            if len(scores) > 1:
                cells = cells + (starts[1:].searchsorted(rare, "right") * scores.shape[1]).repeat(sizes)
            scores += np.bincount(cells, products, scores.size).reshape(scores.shape)
        return scores
