"""The tests that rules are made of, and their outcome on cases."""

import math
from collections.abc import Iterable

import numpy as np

from ..conditions import Condition
from ..encoding.cases import Cases
from ..encoding.features import Features
from ..encoding.schema import FORMS
from ..support.arrays import Ints, Sparse, Words
from .kernels.matching import outcomes

StoredLiteral = tuple[str, str, str, bool]
"""The column, relation, value and sign of a `Condition`. A store holds plain tuples only."""
_NEGATIVE = ("!=", "<", "is known", "lacks")


def stored_literal(test: Condition) -> StoredLiteral:
    """Return a test with one value in the form in which a rule stores it."""
    test = test.statement
    if test.relation in _NEGATIVE:
        return test.column, test.negated().relation, test.values[0], False
    return test.column, test.relation, test.values[0], True


def takes_median(literal: Condition) -> bool:
    """Return whether a learned literal compares a missing number as its column's median.

    A binary feature `x >= t` does. C4.5's `<=` and `>` do not, and a missing number fails both.
    """
    return literal.relation == ">="


def as_tested(literal: Condition, features: Features) -> Condition:
    """Return a learned literal with the outcome that classification gives it for a missing number."""
    return literal.with_median(features) if takes_median(literal) else literal


class CompiledTests:
    """The distinct tests of some literals, laid out for the kernels.

    A literal's code is twice the number of its test, plus one if its sign is negative. Raises `KeyError` for a column
    or value that `features` lacks.
    """

    def __init__(self, features: Features, literals: Iterable[StoredLiteral]) -> None:
        tests: dict[tuple[str, str, str], int] = {}
        self.codes: dict[StoredLiteral, int] = {}
        for column, relation, value, holds in set(literals):
            test = tests.setdefault((column, relation, value), len(tests))
            self.codes[column, relation, value, holds] = 2 * test if holds else 2 * test + 1
        self.features, self.count = features, len(tests)

        nominal = {name: place for place, name in enumerate(features.nominal)}
        numeric = {name: place for place, name in enumerate(features.numeric)}
        sets = {name.removesuffix(FORMS): place for place, name in enumerate(features.sets)}
        self.of_feature = np.full(features.count, self.count, np.int32)
        """The test of each nominal value and token; `count` where there is none."""
        intervals = []
        for (column, relation, value), test in tests.items():
            if relation == "=":
                if (code := features.coders[nominal[column]][value]) < 0:
                    raise KeyError(value)
                self.of_feature[features.starts[nominal[column]] + code] = test
            elif relation == "has":
                self.of_feature[features.first_token + features.token_numbers[sets[column]][value]] = test
            else:
                place = numeric[column]
                intervals.append((test, place, *_interval(relation, value, features.medians[place])))
        self.intervals = np.array(intervals, np.float64).reshape(-1, 5)
        """A row for each numeric test: its number, its column, and what `_interval` returns."""

    def outcomes(self, cases: Cases, start: int = 0, stop: int | None = None) -> Words:
        """Return tests by blocks of 64 cases: bit i of a word says whether the test holds for the block's case i."""
        features, tokens = self.features, cases.tokens
        rows = cases.codes[start:stop], cases.numbers[start:stop], tokens.starts[start:], tokens.indices
        return outcomes(*rows, features.starts, self.of_feature, self.intervals, features.first_token, self.count)

    def cover(self, literals: Iterable[StoredLiteral], outcomes: Words) -> Words:
        """Return the cases that satisfy all the literals. The bits past the last case mean nothing."""
        cases = np.full(outcomes.shape[1], 2**64 - 1, np.uint64)
        for code in map(self.codes.__getitem__, literals):
            cases &= ~outcomes[code >> 1] if code & 1 else outcomes[code >> 1]
        return cases

    def satisfied(self, literals: Iterable[StoredLiteral], case: Cases) -> list[bool]:
        """Return whether one case satisfies each of the literals."""
        held = self.outcomes(case)[:, 0]
        return [held.item(code >> 1) & 1 != code & 1 for code in map(self.codes.__getitem__, literals)]


def class_sets(y: Ints) -> Words:
    """Return, for each class, its instances in blocks of 64."""
    return Sparse.pairs(y, np.arange(len(y)), int(y.max()) + 1).packed(len(y))


def sizes(sets: Words) -> Ints:
    """Return how many instances each bit set holds."""
    counts: Ints = np.bitwise_count(sets).sum(axis=-1)
    return counts


def _interval(relation: str, value: str, median: float) -> tuple[float, float, bool]:
    """Return the least and the greatest number that pass a test, and whether a missing number does."""
    if relation == "is missing":
        return math.inf, -math.inf, True
    cut = float(value)
    if relation == ">=":
        return cut, math.inf, median >= cut
    return (-math.inf, cut, False) if relation == "<=" else (math.nextafter(cut, math.inf), math.inf, False)


Literal = Condition
