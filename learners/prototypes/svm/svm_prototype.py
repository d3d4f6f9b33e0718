"""The stored prototypes of `svm-pro`. After a lesson, one holds only its difference from the prototype before."""

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.stored import expect, expect_array
from ..prototype import Prototype

PRECISION = 0.002
"""A smaller weight, or change of a weight, is not stored."""
MOST_LAYERS = 12


class SvmPrototype(Prototype):
    """A weight for each term, and the instances that the weights sum: `ids`, each with its α·y in `duals`.

    Its weights are added to those of the `earlier` prototypes, and its duals replace theirs. A `prior` holds further
    weights, which come from unlabelled texts.
    """

    def __init__(
        self,
        label: str,
        instances: int,
        ids: Ints,
        duals: Floats,
        weights: Floats,
        *,
        precision: float | None = None,
        earlier: tuple["SvmPrototype", ...] = (),
        prior: "SvmPrototype | None" = None,
    ) -> None:
        super().__init__(label, instances)
        terms = (np.abs(weights) > (_precision(weights) if precision is None else precision)).nonzero()[0]
        self.ids, self.duals = _narrow(ids), duals
        self.gaps, self.strengths = _narrow(np.diff(terms, prepend=0)), weights[terms].astype(np.float16)
        self.earlier, self.prior = earlier, prior

    @property
    def terms(self) -> Ints:
        """The terms that `strengths` are for, ascending."""
        return self.gaps.cumsum(dtype=np.int64)

    @property
    def layers(self) -> tuple["SvmPrototype", ...]:
        """The prototypes whose `strengths` add up to this class's weights."""
        return (self.prior, *self.earlier, self) if self.prior else (*self.earlier, self)

    def dense(self, width: int) -> Floats:
        """Return the weights of all `width` terms."""
        return _summed(self.layers, width)

    def at(self, terms: Ints) -> Floats:
        """Return the weights of some terms."""
        weights = np.zeros(len(terms), np.float32)
        for layer in self.layers:
            if len(own := layer.terms):
                places = np.minimum(own.searchsorted(terms), len(own) - 1)
                weights += np.where(own[places] == terms, layer.strengths[places], 0)
        return weights

    def supporting(self) -> tuple[Ints, Floats]:
        """Return the ids of the instances that the weights sum, and their duals."""
        return _latest_duals((*self.earlier, self)) if self.earlier else (self.ids, self.duals)

    def ever_rested_on(self, ids: Ints) -> bool:
        """Return whether any of these instances has a part in a stored weight."""
        return bool(len(ids)) and any(np.isin(ids, layer.ids).any() for layer in (*self.earlier, self))

    def followed_by(self, instances: int, ids: Ints, duals: Floats, weights: Floats) -> "SvmPrototype":
        """Return the prototype with these duals and weights, stored as a change where that is smaller."""
        earlier = (*self.earlier, self)
        if len(earlier) >= MOST_LAYERS:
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
            weights - _summed(earlier, len(weights)),
            precision=_precision(weights),
            earlier=earlier,
            prior=self.prior,
        )
        if sum(len(layer.gaps) for layer in (*earlier[1:], change)) <= len(earlier[0].gaps):
            return change
        return SvmPrototype(self.label, instances, ids, duals, weights, prior=self.prior)

    def validate(self) -> None:
        super().validate()
        expect_array(self.ids, np.integer, (None,), "the ids of a prototype")
        expect_array(self.duals, np.float32, self.ids.shape, "the duals of a prototype")
        expect_array(self.gaps, np.unsignedinteger, (None,), "the terms of a prototype", within=(0, 1 << 27))
        expect_array(self.strengths, np.float16, self.gaps.shape, "the weights of a prototype")
        expect(all(isinstance(layer, SvmPrototype) for layer in self.layers), "prototypes as the layers of one")


def _precision(weights: Floats) -> float:
    """Return `PRECISION`, or less where the weights themselves are small, as with a low cost or very long texts."""
    typical = float(np.sqrt(np.square(weights).sum() / max(np.count_nonzero(weights), 1)))
    return min(PRECISION, typical / 5)


def _summed(layers: tuple[SvmPrototype, ...], width: int) -> Floats:
    weights = np.zeros(width, np.float32)
    for layer in layers:
        weights[layer.terms] += layer.strengths
    return weights


def _latest_duals(layers: tuple[SvmPrototype, ...]) -> tuple[Ints, Floats]:
    ids, latest = np.unique(np.concatenate([layer.ids for layer in layers[::-1]], dtype=np.int64), return_index=True)
    duals = np.concatenate([layer.duals for layer in layers[::-1]])[latest]
    return ids[duals != 0], duals[duals != 0]


def _narrow(numbers: Ints) -> Ints:
    least, most = int(numbers.min(initial=0)), int(numbers.max(initial=0))
    return numbers.astype(np.min_scalar_type(min(least, -most - 1) if least < 0 else most))
