"""BIN-PRO (Winiwarter and Kambayashi 1997): one prototype a class, made of feature counts."""

from collections.abc import Iterator
from itertools import chain
from typing import Self

import numpy as np

from ..contract import Explanation, Learner, NoParams
from ..encoding.cases import Cases
from ..encoding.features import Feature
from ..statistics import sparse_strengths
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from .prototype import Prototype


class CountPrototype(Prototype):
    """How many instances of the class have each feature.

    It names its features, so that teaching another class, even a new word, leaves this record as it is.
    """

    def __init__(self, label: str, instances: int, features: list[str], counts: Ints) -> None:
        super().__init__(label, instances)
        self.features, self.counts = features, counts.astype(np.int32)

    def content(self) -> tuple[int, list[str], bytes]:
        return self.instances, self.features, self.counts.tobytes()


class BinPro(Learner[NoParams]):
    """One prototype a class, from weighted feature counts.

    score(X, C) = Σ_{f in X} n_C·p(f,C)·w_f − Σ_{f not in X} p(f,C)·w_f
    """

    name = "bin-pro"
    votes = False
    lazy = True
    suits_numbers = False
    part_kind = "prototypes"

    def fit(self, previous: Self | None) -> None:
        bits, names = self.data.cases.bits, self.features.names
        classes = np.repeat(self.data.y.astype(np.int64), bits.sizes)
        pairs, counts = np.unique(classes << 32 | bits.indices, return_counts=True)
        ends = np.searchsorted(pairs >> 32, np.arange(len(self.features.classes) + 1)).tolist()
        named = [names[f] for f in (pairs & 0xFFFFFFFF).tolist()]
        shared = {each.label: each for each in previous.prototypes} if previous else {}
        self.prototypes: list[CountPrototype] = []
        for c, label in enumerate(self.features.classes):
            own = slice(ends[c], ends[c + 1])
            new = CountPrototype(label, int(self.features.class_counts[c]), named[own], counts[own])
            old = shared.get(label, new)
            self.prototypes.append(old if old.content() == new.content() else new)

    @derived
    def strengths(self) -> Floats:
        """p(f,C)·w_f, features by classes."""
        numbers = {name: f for f, name in enumerate(self.features.names)}
        features = np.fromiter(map(numbers.__getitem__, chain(*(each.features for each in self.prototypes))), np.int64)
        classes = np.repeat(np.arange(len(self.prototypes)), [len(each.counts) for each in self.prototypes])
        counts = np.concatenate([each.counts for each in self.prototypes])
        strengths = np.zeros((self.features.count, len(self.prototypes)))
        strengths[features, classes] = sparse_strengths(features, counts, *strengths.shape)[1]
        return strengths

    @derived
    def totals(self) -> Floats:
        totals: Floats = self.strengths.sum(axis=0)
        return totals

    def scores(self, cases: Cases) -> Floats:
        from .kernels.sums import sum_rows

        # The second sum is the total less the features of X, so only those need to be visited.
        present = sum_rows(*cases.bits, self.strengths)
        scores: Floats = (present * (self.features.class_counts + 1) - self.totals).round(9)
        return scores

    def prototype_weights(self, label: str, top: int | None, among: Ints | None = None) -> list[tuple[Feature, float]]:
        strengths = self.strengths[:, self.features.classes.index(label)]
        bits = np.flatnonzero(strengths) if among is None else among[strengths[among] > 0]
        best = bits[np.argsort(-strengths[bits], kind="stable")][:top]
        return [(self.features.feature(f), float(strengths[f])) for f in best.tolist()]

    def explain(self, case: Cases, winner: int) -> Explanation:
        label = self.features.classes[winner]
        weights = {f.phrase(): round(w, 4) for f, w in self.prototype_weights(label, 8, case.bits.row(0))}
        lines = [f"{phrase} ({weight:+.2f})" for phrase, weight in weights.items()]
        return Explanation(f"It is most similar to the prototype of {label}.", lines, {"features": weights})

    def parts(self, kind: str) -> Iterator[Prototype]:
        return (each.owned_by(self) for each in self.prototypes if kind == "prototypes")

    def describe(self, depth: int | None) -> Iterator[str]:
        return map(str, self.parts("prototypes"))
