"""Axes: each sorts one column's cells into at most 256 bins, and says in the user's terms what a set of bins means.

Bin 0 is for what is unknown: a missing number, a value that training did not hold, or an absent token.
"""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from ..encoding.cases import Cases
from ..encoding.features import ABSENT, UNSEEN, Features
from ..explanation import Statement
from ..expression import All, AnyOf, Condition
from ..phrasing import listed
from ..support.arrays import Flags, Floats, Ints
from ..support.stored import Stored, expect, expect_array
from .kernels.bins import CUTS, fill_bins

MOST_BINS = 256
MISSING_VALUE = ""


class Axis(Stored):
    """A column with its bins. It holds names and not codes, so that it means the same in a later vocabulary."""

    column: str
    ordered: bool
    """Whether the bins from 1 are in an order that ranges must keep."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many bins there are."""

    @abstractmethod
    def condition(self, inside: Flags) -> Condition:
        """Return the condition that a case falls in one of the bins `inside`. On a numeric axis they are a range."""

    @abstractmethod
    def range_name(self, inside: Flags, features: Features) -> str:
        """Return the bins `inside` as they read under the column's name: `30 to < 45`."""

    @abstractmethod
    def phrase(self, inside: Flags, features: Features) -> str:
        """Return the bins `inside` as a test: `30 <= age < 45`."""

    def tests(self, inside: Flags) -> list[Statement]:
        """Return what an explanation adds to the value of a case in the bins `inside`."""
        return []

    def values_in(self, inside: Flags) -> list[str]:
        """Return the nominal values or tokens that the bins `inside` stand for."""
        return []


class NumberAxis(Axis):
    """Bin b holds the numbers that reach exactly b − 1 of the ascending `cuts`."""

    ordered = True

    def __init__(self, column: str, cuts: Floats, *, whole: bool) -> None:
        self.column, self.cuts = column, cuts
        self.whole = whole
        """Whether training had only whole numbers, so that a range reads as its first and its last."""

    @property
    def size(self) -> int:
        return len(self.cuts) + 2

    def validate(self) -> None:
        expect_array(self.cuts, np.float64, (None,), "the cuts")
        expect(self.size <= MOST_BINS and np.isfinite(self.cuts).all(), "at most 254 finite cuts")

    def tests(self, inside: Flags) -> list[Statement]:
        """Return the lower and the upper bound of a range of bins, where it has them."""
        bins = np.flatnonzero(inside[1:])
        bounds = []
        if len(bins) and bins[0] > 0:
            bounds.append(Statement(self.column, ">=", float(self.cuts[bins[0] - 1])))
        if len(bins) and bins[-1] < len(self.cuts):
            bounds.append(Statement(self.column, "<", float(self.cuts[bins[-1]])))
        return bounds

    def condition(self, inside: Flags) -> Condition:
        missing = Statement(self.column, "is missing")
        if not inside[1:].any():
            return missing
        known = All(self.tests(inside) or [missing.negated()])
        return AnyOf([known, missing]) if inside[0] else known

    def range_name(self, inside: Flags, features: Features) -> str:
        if not inside[1:].any():
            return "missing"
        bounds = self.tests(inside)
        ends = [features.spell(self.column, bound.threshold) for bound in bounds]
        if len(bounds) < 2:
            name = f"{bounds[0].relation} {ends[0]}" if bounds else "known"
        elif self.whole:
            name = " to ".join(dict.fromkeys([ends[0], features.spell(self.column, bounds[1].threshold - 1)]))
        else:
            name = f"{ends[0]} to < {ends[1]}"
        return f"{name} or missing" if inside[0] else name

    def phrase(self, inside: Flags, features: Features) -> str:
        bounds = self.tests(inside)
        if len(bounds) == 2:
            low, high = (features.spell(self.column, bound.threshold) for bound in bounds)
            return f"{low} <= {self.column} < {high}" + (" or missing" if inside[0] else "")
        return f"{self.column} {'' if bounds else 'is '}{self.range_name(inside, features)}"


class ValueAxis(Axis):
    """Each of `values` has the bin beside it in `bins`, and any other value has bin 0. A missing cell is ""."""

    def __init__(self, column: str, values: list[str], bins: Ints, count: int, *, ordered: bool = False) -> None:
        self.column, self.values, self.bins = column, values, bins.astype(np.uint8)
        self.count, self.ordered = count, ordered

    @property
    def size(self) -> int:
        return self.count

    def validate(self) -> None:
        expect(isinstance(self.count, int) and 0 < self.count <= MOST_BINS, "at most 256 bins")
        expect_array(self.bins, np.uint8, (len(self.values),), "the bins of the values", (0, self.count))

    def lookup(self, features: Features) -> Ints:
        """Return the bin of each code of the column, beginning with UNSEEN and ABSENT."""
        bin_of = dict(zip(self.values, self.bins.tolist(), strict=True))
        values = features.values[features.nominal.index(self.column)]
        lookup = np.zeros(len(values) - UNSEEN, np.uint8)
        lookup[ABSENT - UNSEEN :] = [bin_of.get(value, 0) for value in (MISSING_VALUE, *values)]
        return lookup

    def values_in(self, inside: Flags) -> list[str]:
        return [self.values[place] for place in np.flatnonzero(inside[self.bins]).tolist()]

    def condition(self, inside: Flags) -> Condition:
        named = self.values_in(~inside if inside[0] else inside)
        tests: list[Statement] = []
        if values := tuple(value for value in named if value != MISSING_VALUE):
            tests.append(Statement(self.column, "in", values))
        if MISSING_VALUE in named:
            tests.append(Statement(self.column, "is missing"))
        return All([test.negated() for test in tests]) if inside[0] else AnyOf(tests)

    def range_name(self, inside: Flags, features: Features) -> str:
        values = _listed(self.values_in(inside))
        if not inside[0]:
            return values or "none"
        return f"{values} or any new value" if values else "any new value"

    def phrase(self, inside: Flags, features: Features) -> str:
        values = self.values_in(~inside if inside[0] else inside)
        if values == [MISSING_VALUE]:
            return f"{self.column} is {'known' if inside[0] else 'missing'}"
        if len(values) == 1:
            return f"{self.column} {'!=' if inside[0] else '='} {values[0]}"
        return f"{self.column} {'not in' if inside[0] else 'in'} ({_listed(values)})"


class TokenAxis(Axis):
    """Bin 1 holds the cases that have `token` in a column of sets."""

    ordered = False

    def __init__(self, column: str, token: str) -> None:
        self.column, self.token = column, token

    @property
    def size(self) -> int:
        return 2

    def values_in(self, inside: Flags) -> list[str]:
        return [self.token]

    def tests(self, inside: Flags) -> list[Statement]:
        return [self.condition(inside)]

    def condition(self, inside: Flags) -> Statement:
        return Statement(self.column, "has" if inside[1] else "lacks", self.token)

    def range_name(self, inside: Flags, features: Features) -> str:
        return f"{self.condition(inside).relation} {self.token}"

    def phrase(self, inside: Flags, features: Features) -> str:
        return f"{self.column} {self.range_name(inside, features)}"


class Binner:
    """Finds the bins of cases that are in one vocabulary. Raises `ValueError` if that lacks an axis's column."""

    def __init__(self, axes: Sequence[Axis], features: Features) -> None:
        self.count = len(axes)
        numeric = [(place, axis) for place, axis in enumerate(axes) if isinstance(axis, NumberAxis)]
        nominal = [(place, axis) for place, axis in enumerate(axes) if isinstance(axis, ValueAxis)]
        cuts = np.full((len(numeric), CUTS), np.inf)
        for row, (_, axis) in enumerate(numeric):
            cuts[row, : len(axis.cuts)] = axis.cuts
        lookups = [axis.lookup(features) for _, axis in nominal]
        firsts = np.cumsum([-UNSEEN, *map(len, lookups)]).tolist()
        numbers = [(place, features.numeric.index(axis.column)) for place, axis in numeric]
        codes = [(place, features.nominal.index(axis.column), firsts[n]) for n, (place, axis) in enumerate(nominal)]
        self.layout = (
            np.array(numbers, np.int64).reshape(-1, 2),
            cuts,
            np.array(codes, np.int64).reshape(-1, 3),
            np.concatenate([np.empty(0, np.uint8), *lookups]),
        )
        self.axis_of_token = np.full(features.token_count, -1)
        for place, each in enumerate(axes):
            if isinstance(each, TokenAxis):
                self.axis_of_token[features.token_numbers[features.sets.index(each.column)][each.token]] = place

    def __call__(self, cases: Cases) -> Ints:
        """Return a uint8 matrix of axes by cases."""
        bins = np.zeros((self.count, len(cases)), np.uint8)
        fill_bins(cases.numbers, cases.codes, *self.layout, bins)
        if len(cases.tokens.indices):
            axes = self.axis_of_token[cases.tokens.indices]
            bins[axes[axes >= 0], cases.tokens.owners()[axes >= 0]] = 1
        return bins


def _listed(values: Sequence[str]) -> str:
    return listed([value or "missing" for value in values])
