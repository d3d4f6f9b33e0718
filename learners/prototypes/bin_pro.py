"""BIN-PRO (Winiwarter and Kambayashi 1997): one prototype a class, made of feature counts."""

from collections.abc import Iterator
from itertools import chain
from typing import Self

import numpy as np

from ..contract import Explanation, Learner, NoParams
from ..encoding.cases import Cases
from ..encoding.features import Feature
from ..phrasing import by_column, column_line, explanation, feature_statement
from ..statistics import sparse_strengths
from ..support.arrays import Floats, Ints
from ..support.derived import derived
from ..support.jit import kernel
from ..support.stored import expect, expect_array
from .prototype import SHOWN_FEATURES, Prototype, similarity_summary


@kernel(work=lambda starts, indices, weights, sums: len(indices) * weights.shape[1])
def _sum_rows(starts: Ints, indices: Ints, weights: Floats, sums: Floats) -> None:
    """Add sparse binary cases times a dense features-by-classes matrix to `sums`."""
    for case in range(len(starts) - 1):
        for entry in range(starts[case], starts[case + 1]):
            feature = indices[entry]
            for c in range(weights.shape[1]):
                sums[case, c] += weights[feature, c]


class CountPrototype(Prototype):
    """How many instances of the class have each feature.

    It names its features, so that teaching another class, even a new word, leaves this record as it is.
    """

    def __init__(self, label: str, instances: int, features: list[str], counts: Ints) -> None:
        super().__init__(label, instances)
        self.features, self.counts = features, counts.astype(np.int32)

    def has_same_counts(self, other: "CountPrototype") -> bool:
        """Compare directly. A lesson does this for every class, where comparing stored states would take longer."""
        same_features = self.instances == other.instances and self.features == other.features
        return same_features and self.counts.tobytes() == other.counts.tobytes()

    def validate(self) -> None:
        super().validate()
        expect_array(self.counts, np.int32, (len(self.features),), "a count for each feature", within=(1, 1 << 31))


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
        # A pair of a class and a feature is one number, of 32 bits where that fits, since those sort faster.
        offsets = np.arange(len(self.features.classes) + 1) * len(names)
        offsets = offsets.astype(np.int32 if offsets[-1] < 2**31 else np.int64)
        pairs, counts = np.unique(np.repeat(offsets[self.data.y], bits.sizes) + bits.indices, return_counts=True)
        ends = np.searchsorted(pairs, offsets).tolist()
        named = np.array(names, object)[pairs % len(names)].tolist()
        shared = {each.label: each for each in previous.prototypes} if previous else {}
        self.prototypes: list[CountPrototype] = []
        for c, label in enumerate(self.features.classes):
            own = slice(ends[c], ends[c + 1])
            new = CountPrototype(label, int(self.features.class_counts[c]), named[own], counts[own])
            old = shared.get(label)
            self.prototypes.append(old if old is not None and old.has_same_counts(new) else new)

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
        # The second sum is the total less the features of X, so only those need to be visited.
        present = np.zeros((len(cases), len(self.prototypes)))
        _sum_rows(*cases.bits, self.strengths, present)
        scores: Floats = (present * (self.features.class_counts + 1) - self.totals).round(9)
        return scores

    def prototype_weights(self, label: str, top: int | None) -> list[tuple[Feature, float]]:
        c = self.features.classes.index(label)
        strongest = self._strongest(c, np.arange(self.features.count), top)
        return [(self.features.shown(feature), weight) for feature, weight in strongest]

    def explain(self, case: Cases, winner: int) -> Explanation:
        classes, leader = self.features.classes, int(self.scores(case)[0].astype(np.float32).argmax())
        strongest = self._strongest(winner, case.bits.row(0), None)
        tested = {feature_statement(feature): weight for feature, weight in strongest}
        amounts = []
        for column, tests in by_column(tested).items():
            is_words = tests[0].relation == "has"
            for group in [[test] for test in tests] if is_words else [tests]:
                amounts.append((sum(map(tested.__getitem__, group)), column_line(case, column, group)))
        shown = sorted(amounts, key=lambda each: -each[0])[:SHOWN_FEATURES]
        lines = [line.followed_by(f" ({amount:+.2f})") for amount, line in shown]
        features = {line.text: round(amount, 4) for amount, line in shown}
        return explanation(similarity_summary(classes[winner], classes[leader]), lines, {"features": features})

    def _strongest(self, c: int, among: Ints, top: int | None) -> list[tuple[Feature, float]]:
        """Return the `top` of some binary features by their strength in a class, leaving out those that it lacks."""
        strengths = self.strengths[:, c]
        bits = among[strengths[among] > 0]
        best = bits[np.argsort(-strengths[bits], kind="stable")][:top]
        return [(self.features.feature(f), float(strengths[f])) for f in best.tolist()]

    def parts(self, kind: str) -> Iterator[Prototype]:
        return (each.owned_by(self) for each in self.prototypes if kind == "prototypes")

    def describe(self, depth: int | None) -> Iterator[str]:
        return map(str, self.parts("prototypes"))

    def validate(self) -> None:
        expect([each.label for each in self.prototypes] == self.features.classes, "a prototype for each class")
        known = set(self.features.names)
        expect(all(known.issuperset(each.features) for each in self.prototypes), "prototypes of known features")
