"""FOIL and BIN-rules (Winiwarter and Kambayashi 1997): separate and conquer, one class at a time.

A rule grows until it covers no instance of another class; the instances that it covers are then dropped. b⁺ and b⁻
count the covered positives and negatives, and b⁺_f and b⁻_f count them after adding a literal. Where no literal has a
gain, b⁺_f·(b⁻ − b⁻_f) decides. Of equal literals, a positive test wins, and then the first by name.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from ..contract import Candidate
from ..encoding.dataset import Dataset
from ..statistics import class_shares, feature_counts, feature_weights
from ..support.arrays import Floats, Ints, Sparse
from ..support.threads import parallel_map
from .kernels.growing import FeatureIndex, grow_rules, index_rows
from .matching import class_sets
from .rule import Rule, StoredLiteral
from .rule_set import RuleParams, RuleSet

MOST_ROWS_FOR_AUTO = 5000
"""On more rows, boosting wins."""
MIN_ROWS_PER_CLASS_FOR_AUTO = 5
"""With fewer, most rules cover one row, and a tree is as good and much quicker to grow."""
COMMON = 1 / 64
"""The share of the instances from which a feature is cheaper to count in a bit set."""


class Covering(RuleSet[RuleParams]):
    """A subclass says how a literal's gain is weighted."""

    @abstractmethod
    def literal_weights(self, counts: Ints) -> Callable[[int], Floats]:
        """Return a function that gives, for a class, v of each feature's positive and negative test.

        `counts` is features by classes. An empty array of weights selects FOIL's gain.
        """

    def induce(self) -> Iterator[Rule]:
        data, features = self.data, self.features
        counts, order = feature_counts(data), np.argsort(data.y, kind="stable")
        index, by_name = _index(data.cases.bits, order, counts.sum(axis=1))
        counts, members = counts[index.bits], class_sets(data.y[order])
        everyone = np.bitwise_or.reduce(members)
        totals, weights = counts.sum(axis=1), self.literal_weights(counts)

        def rules_of(c: int) -> Ints:
            own = np.ascontiguousarray(counts[:, c])
            return grow_rules(index, members[c], everyone ^ members[c], own, totals - own, weights(c), by_name)

        @cache
        def literal(code: int) -> StoredLiteral:
            return (*features.feature(code >> 1), not code & 1)

        for label, grown in zip(features.classes, parallel_map(rules_of, range(len(features.classes))), strict=True):
            codes, rules, start = grown.tolist(), [], 0
            for end in np.flatnonzero(grown < 0)[::2].tolist():  # A rule ends with ~covered and ~errors.
                rules.append(Rule(label, tuple(map(literal, codes[start:end])), ~codes[end], ~codes[end + 1]))
                start = end + 2
            yield from sorted(rules, key=lambda rule: -rule.accuracy)


class Foil(Covering):
    """If-then rules, grown by FOIL's information gain.

    gain = b⁺_f·[log2(b⁺_f / (b⁺_f + b⁻_f)) − log2(b⁺ / (b⁺ + b⁻))]
    """

    name = "foil"

    @classmethod
    def candidates(cls, data: Dataset) -> list[Candidate]:
        suits = MIN_ROWS_PER_CLASS_FOR_AUTO * len(data.features.classes) <= len(data) <= MOST_ROWS_FOR_AUTO
        return [Candidate({}, complexity=30)] if suits and not data.features.texts else []

    def literal_weights(self, counts: Ints) -> Callable[[int], Floats]:
        return lambda _: np.empty((0, 0))


class BinRules(Covering):
    """If-then rules, grown by weighted counts of what a test keeps and rules out.

    gain = b⁺_f·(b⁻ − b⁻_f)·v, with v = w_f·p(f,C) for a positive test and w_f·(1 − p(f,C)) for a negative one
    """

    name = "bin-rules"

    def literal_weights(self, counts: Ints) -> Callable[[int], Floats]:
        shares = class_shares(counts)
        weights = feature_weights(shares)
        return lambda c: np.array([shares[:, c], 1 - shares[:, c]]) * weights


def _index(rows: Sparse, order: Ints, totals: Ints) -> tuple[FeatureIndex, Ints]:
    """Return the index of the rows in `order`, and its number for each feature of the vocabulary."""
    is_rare = totals < COMMON * len(order)
    bits = np.argsort(is_rare, kind="stable")
    by_name = np.argsort(bits)
    common = np.zeros(((len(order) + 63) // 64, np.count_nonzero(~is_rare)), np.uint64)
    entries = np.empty(totals[is_rare].sum(), np.int32)
    rare = Sparse(index_rows(*rows, order, by_name, common, entries), entries)
    return FeatureIndex(common, *rare, *rare.transposed(len(bits)), bits), by_name
