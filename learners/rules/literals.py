"""The tests that rules are made of, and their outcome on cases."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..encoding.cases import Cases
from ..encoding.features import Feature, Features
from ..encoding.schema import FORMS
from ..support.arrays import Ints, Sparse, Words

Plain = tuple[str, str, str, bool]
"""A literal as it is stored."""


class Literal(NamedTuple):
    """A feature test with its sign, in the user's terms, so that it means the same in every version.

    Beside the relations of `Feature` there are C4.5's `<=` and `>`, which a missing number fails.
    """

    column: str
    relation: str
    value: str
    holds: bool = True

    def __str__(self) -> str:
        return Feature(*self[:3]).phrase(self.holds)


class Tests:
    """The distinct tests of some literals, laid out for the kernels.

    A literal's code is twice the number of its test, plus one if its sign is negative.
    """

    def __init__(self, features: Features, literals: Iterable[Plain]) -> None:
        numbers: dict[tuple[str, str, str], int] = {}
        self.codes = {each: 2 * numbers.setdefault(each[:3], len(numbers)) + (not each[3]) for each in set(literals)}
        self.count = len(numbers)
        nominal, numeric = ({name: n for n, name in enumerate(names)} for names in (features.nominal, features.numeric))
        sets = {name.removesuffix(FORMS): n for n, name in enumerate(features.sets)}
        of_bit, intervals = np.full(features.count, self.count, np.int32), []
        for (column, relation, value), test in numbers.items():
            if relation == "=":
                of_bit[features.starts[nominal[column]] + features.coders[nominal[column]][value]] = test
            elif relation == "has":
                of_bit[features.first_token + features.token_numbers[sets[column]][value]] = test
            else:
                intervals.append(
                    (test, numeric[column], *_interval(relation, value, features.medians[numeric[column]]))
                )
        self.layout = features.starts, of_bit, np.array(intervals, np.float64).reshape(-1, 5), features.first_token

    def outcomes(self, cases: Cases, start: int = 0, stop: int | None = None) -> Words:
        """Tests by blocks of 64 cases: bit i of a word says whether the test holds for the block's case i."""
        from .kernels.matching import outcomes

        codes, numbers, tokens = cases.codes[start:stop], cases.numbers[start:stop], cases.tokens
        return outcomes(codes, numbers, tokens.starts[start:], tokens.indices, *self.layout, self.count)

    def cover(self, literals: Iterable[Plain], outcomes: Words) -> Words:
        """The cases that satisfy all the literals. The bits past the last case mean nothing."""
        cases = np.full(outcomes.shape[1], 2**64 - 1, np.uint64)
        for code in map(self.codes.__getitem__, literals):
            cases &= ~outcomes[code >> 1] if code & 1 else outcomes[code >> 1]
        return cases

    def failed(self, literals: Iterable[Plain], case: Cases) -> list[Literal]:
        """The literals that one case does not satisfy."""
        outcomes = self.outcomes(case)
        return [Literal(*each) for each in literals if not self.cover([each], outcomes).item() & 1]


def class_sets(y: Ints) -> Words:
    """For each class, its instances in blocks of 64."""
    return Sparse.pairs(y, np.arange(len(y)), int(y.max()) + 1).packed(len(y))


def sizes(sets: Words) -> Ints:
    """How many instances each bit set holds."""
    counts: Ints = np.bitwise_count(sets).sum(axis=-1)
    return counts


def _interval(relation: str, value: str, median: float) -> tuple[float, float, bool]:
    """The least and the greatest number that pass a test, and whether a missing number does."""
    if relation == "is missing":
        return math.inf, -math.inf, True
    cut = float(value)
    if relation == ">=":
        return cut, math.inf, median >= cut
    return (-math.inf, cut, False) if relation == "<=" else (math.nextafter(cut, math.inf), math.inf, False)
