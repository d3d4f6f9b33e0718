"""SVM-PRO: one prototype a class, whose weights are those of a linear support vector machine."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Floats, Ints
from ..cases import Cases
from ..contract import Explanation, Learner
from ..derived import derived
from ..features import Feature
from ..parameters import parameter
from ..threads import parallel_map
from .columns import choose_pairs
from .prototype import Prototype
from .solver import NO_SUPPORT, TOLERANCE, Problem, Support
from .terms import BIAS, Batch, Reader, name_terms, split
from .vectors import Vectors
from .vocabulary import Vocabulary

FEW_ROWS = 500
"""Up to this many, teaching trains afresh."""
MOST_DRIFT = 0.1
"""The share of the instances that may be taught or forgotten before the terms' rarities are counted again."""
MOST_DENSE = 1 << 26


@dataclass(frozen=True)
class SvmParams:
    cost: float = parameter(1.0, "The price of a training error; more fits the examples closer.", low=0.001, high=1000)
    pairs: bool = parameter(False, "On tables, also weigh pairs of values from two columns.")


class SvmPrototype(Prototype):
    """A weight for each term, and the instances that the weights sum: `ids`, each with its α·y in `duals`."""

    def __init__(self, label: str, instances: int, ids: Ints, duals: Floats, weights: Floats) -> None:
        super().__init__(label, instances)
        halves = weights.astype(np.float16)
        terms = np.flatnonzero(halves)
        self.ids, self.duals = _narrow(ids), duals
        self.gaps, self.strengths = _narrow(np.diff(terms, prepend=0)), halves[terms]

    @derived
    def terms(self) -> Ints:
        """The terms that `strengths` are for, ascending."""
        return self.gaps.cumsum(dtype=np.int32)

    def at(self, terms: Ints) -> Floats:
        """The weights of some terms."""
        if not len(self.gaps):
            return np.zeros(len(terms), np.float16)
        places = self.terms.searchsorted(terms)
        weights: Floats = self.strengths.take(places, mode="clip") * (self.terms.take(places, mode="clip") == terms)
        return weights


class SvmPro(Learner[SvmParams]):
    """One prototype a class, learned as a linear SVM on words and n-grams, or on values and their pairs.

    score(X, C) = w_C·x, where w_C = Σ_i α_i·y_i·x_i separates the instances of C from all others.
    """

    name = "svm-pro"
    Params = SvmParams
    votes = False
    reads_forms = False
    part_kind = "prototypes"

    def fit(self, previous: Self | None) -> None:
        data = self.data
        self.paired = choose_pairs(data) if self.params.pairs and self.features.first_token else []
        if len(data) <= FEW_ROWS or (previous and previous.settings != self.settings):
            previous = None
        settled = self._continue(previous) if previous else None
        if settled is None:
            batches = self._batches(data.cases)
            self.vocabulary = Vocabulary.of((batch.keys for batch in batches), len(data))
            SvmPro.vectors.give(self, self._vectors(batches))
            self.drift = 0
        old = {each.label: each for each in previous.prototypes} if previous else {}
        classes, counts = self.features.classes, self.features.class_counts.tolist()
        unsettled = [c for c, label in enumerate(classes) if label not in (settled or ())]

        def prototype(c: int, support: Support, weights: Floats) -> SvmPrototype:
            return SvmPrototype(classes[c], counts[c], data.rows.ids[support.rows], support.duals, weights)

        starts = [self._support(old.get(classes[c])) for c in unsettled]
        new = old | {each.label: each for each in self._problem(data.order).solve(unsettled, starts, prototype)}
        self.prototypes: list[SvmPrototype] = [new[label] for label in classes]

    def _continue(self, previous: Self) -> set[str] | None:
        """Take over the vocabulary and vectors of `previous`, and say which of its prototypes are still optimal.

        None if the instances' vectors must be made anew.
        """
        data, ids, known = self.data, self.data.rows.ids, previous.data.rows.ids
        stays = np.isin(known, ids)
        kept, gone = np.flatnonzero(stays), known[~stays]
        added = np.arange(len(kept), len(ids))
        self.drift = previous.drift + len(added) + len(gone)
        moved = self.features.numeric or self.paired != previous.paired
        if moved or self.drift > MOST_DRIFT * len(data) or not np.array_equal(known[kept], ids[: len(kept)]):
            return None
        batches = self._batches(data.cases.take(added))
        self.vocabulary = previous.vocabulary.extended((batch.keys for batch in batches), len(data))
        new = [batch.vectors(self.vocabulary) for batch in batches]
        SvmPro.vectors.give(self, Vectors.stacked([previous.vectors.take(kept), *new]))
        previous.__dict__.pop("vectors", None)
        if len(gone):
            self.vocabulary = self.vocabulary.only(
                np.bincount(self.vectors.indices, minlength=len(self.vocabulary)) > 0
            )
        highest = np.full(len(previous.prototypes), -np.inf)
        for vectors in new:
            highest = np.maximum(highest, previous._products(vectors, sparse=True).max(axis=0))
        counts = dict(zip(self.features.classes, self.features.class_counts.tolist(), strict=True))
        taught = {self.features.classes[c] for c in data.y[added].tolist()}
        return {
            each.label
            for each, score in zip(previous.prototypes, highest.tolist(), strict=True)
            if each.label not in taught
            and each.instances == counts.get(each.label)
            and score <= TOLERANCE - 1
            and not (len(gone) and np.isin(gone, each.ids).any())
        }

    def _problem(self, order: Ints) -> Problem:
        return Problem(self.vectors, len(self.vocabulary), self.data.y, order, self.params.cost)

    def _support(self, prototype: SvmPrototype | None) -> Support:
        """Those of a prototype's instances that this model has."""
        if prototype is None:
            return NO_SUPPORT
        ids, by_id = self.data.rows.ids, self._by_id
        rows = by_id.take(ids.searchsorted(prototype.ids, sorter=by_id), mode="clip")
        there = ids[rows] == prototype.ids
        return Support(rows[there], prototype.duals[there])

    @derived
    def _by_id(self) -> Ints:
        return np.argsort(self.data.rows.ids, kind="stable")

    @derived
    def reader(self) -> Reader:
        return Reader(self.features, self.paired)

    @derived
    def vectors(self) -> Vectors:
        """The training instances."""
        return self._vectors(self._batches(self.data.cases))

    def _batches(self, cases: Cases) -> list[Batch]:
        return parallel_map(lambda some: Batch(self.reader, some), split(cases))

    def _vectors(self, batches: list[Batch]) -> Vectors:
        return Vectors.stacked(parallel_map(lambda batch: batch.vectors(self.vocabulary), batches))

    def scores(self, cases: Cases) -> Floats:
        def score(some: Cases) -> Floats:
            return self._products(Batch(self.reader, some).vectors(self.vocabulary))

        parts = list(map(score, split(cases)))
        return (
            parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, len(self.prototypes)), np.float32), *parts])
        )

    def _products(self, vectors: Vectors, *, sparse: bool = False) -> Floats:
        if not sparse and len(self.vocabulary) * len(self.prototypes) <= MOST_DENSE:
            return vectors.times(self._dense)
        terms, places = np.unique(vectors.indices, return_inverse=True)
        weights = np.stack([each.at(terms) for each in self.prototypes], axis=1, dtype=np.float32)
        return Vectors(vectors.starts, places, vectors.values).times(weights)

    @derived
    def _dense(self) -> Floats:
        """Terms by classes."""
        weights = np.zeros((len(self.vocabulary), len(self.prototypes)), np.float32)
        for column, each in zip(weights.T, self.prototypes, strict=True):
            column[each.terms] = each.strengths
        return weights

    @derived
    def _names(self) -> dict[int, Feature]:
        return name_terms(self.reader, self.data.cases, self.vocabulary)

    def prototype_weights(self, label: str, top: int | None) -> list[tuple[Feature, float]]:
        prototype = self.prototypes[self.features.classes.index(label)]
        best = np.argsort(-prototype.strengths.astype(np.float32), kind="stable")[: (prototype.strengths > 0).sum()]
        named = zip(
            map(self._names.get, prototype.terms[best].tolist()), prototype.strengths[best].tolist(), strict=True
        )
        return [(name, weight) for name, weight in named if name and name != BIAS][:top]

    def explain(self, case: Cases, winner: int) -> Explanation:
        prototype, vector = self.prototypes[winner], Batch(self.reader, case).vectors(self.vocabulary)
        names, shares = name_terms(self.reader, case, self.vocabulary), prototype.at(vector.indices) * vector.values
        best = np.argsort(-shares, kind="stable")[:8].tolist()
        weights = {names[int(vector.indices[k])].phrase(): round(float(shares[k]), 4) for k in best if shares[k] > 0}
        lines = [f"{phrase} ({weight:+.2f})" for phrase, weight in weights.items()]
        return Explanation(f"It is most similar to the prototype of {prototype.label}.", lines, {"features": weights})

    def parts(self, kind: str) -> Iterator[Prototype]:
        return (each.owned_by(self) for each in self.prototypes if kind == "prototypes")

    def describe(self, depth: int | None) -> Iterator[str]:
        return map(str, self.parts("prototypes"))


def _narrow(numbers: Ints) -> Ints:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
