"""An *axis* is a column with its bins: it sorts the column's cells into at most 256 of them. Models read only bins.

Bin 0 is for what is unknown: a missing number, a value that training did not hold, or an absent token. A set of bins is
given as `selected`, an array with a flag for each bin.
"""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from ..conditions import Condition
from ..encoding.cases import Cases
from ..encoding.features import ABSENT, UNSEEN, Features
from ..support.arrays import Flags, Floats, Ints
from ..support.stored import Stored, expect, expect_array
from .kernels.prediction import PADDED_CUTS, BinTables, fill_bins

MAX_BINS = 256
MISSING_VALUE = ""


class Axis(Stored):
    """It holds names and not codes, so that it means the same in a later vocabulary."""

    column: str
    ordered: bool
    """Whether the bins from 1 are in an order that ranges must keep."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many bins there are."""

    @abstractmethod
    def condition(self, selected: Flags) -> Condition:
        """Return the condition that a case is in a selected bin. On a numeric axis, those from 1 must be neighbours."""

    def narrowest_condition(self, selected: Flags) -> Condition:
        """Return `condition`, but as `=` where it holds only one whole number. It is for people, and is not tested."""
        return self.condition(selected)

    @property
    def subject(self) -> object:
        """What it reads. Two axes with the same subject differ only in their bins."""
        return self.column

    def values_in(self, selected: Flags) -> list[str]:
        """Return the nominal values or the token that the selected bins stand for."""
        return []


class NumberAxis(Axis):
    """Bin b holds the numbers that reach exactly b − 1 of the ascending `cuts`."""

    ordered = True

    def __init__(self, column: str, cuts: Floats, *, whole: bool) -> None:
        self.column, self.cuts = column, cuts
        self.whole = whole
        """Whether training had only whole numbers, so that a range can be named by its first and its last."""

    @property
    def size(self) -> int:
        return len(self.cuts) + 2

    def validate(self) -> None:
        expect_array(self.cuts, np.float64, (None,), "the cuts")
        expect(self.size <= MAX_BINS and np.isfinite(self.cuts).all(), "at most 254 finite cuts")

    def condition(self, selected: Flags) -> Condition:
        cuts_reached = np.flatnonzero(selected[1:])
        if not len(cuts_reached):
            return Condition(self.column, "is missing")
        first, last, or_missing = cuts_reached[0], cuts_reached[-1], bool(selected[0])
        has_low, has_high = first > 0, last < len(self.cuts)
        if has_low and has_high:
            bounds = float(self.cuts[first - 1]), float(self.cuts[last])
            return Condition(self.column, "between", bounds, or_missing=or_missing)
        if has_low:
            return Condition(self.column, ">=", float(self.cuts[first - 1]), or_missing=or_missing)
        if has_high:
            return Condition(self.column, "<", float(self.cuts[last]), or_missing=or_missing)
        return Condition(self.column, "is known")

    def narrowest_condition(self, selected: Flags) -> Condition:
        condition = self.condition(selected)
        if self.whole and condition.relation == "between" and np.ptp(condition.thresholds) == 1:
            return Condition(self.column, "=", condition.thresholds[0])
        return condition


class ValueAxis(Axis):
    """Each of `values` has the bin beside it in `bins`, and any other value has bin 0. A missing cell is ""."""

    def __init__(self, column: str, values: list[str], bins: Ints, count: int, *, ordered: bool = False) -> None:
        self.column, self.values, self.bins = column, values, bins.astype(np.uint8)
        self.count, self.ordered = count, ordered

    @property
    def size(self) -> int:
        return self.count

    def validate(self) -> None:
        expect(isinstance(self.count, int) and 0 < self.count <= MAX_BINS, "at most 256 bins")
        expect_array(self.bins, np.uint8, (len(self.values),), "the bins of the values", (0, self.count))

    def lookup(self, features: Features) -> Ints:
        """Return the bin of each code of the column, beginning with UNSEEN and ABSENT."""
        bin_of = dict(zip(self.values, self.bins.tolist(), strict=True))
        values = features.values[features.nominal.index(self.column)]
        lookup = np.zeros(len(values) - UNSEEN, np.uint8)
        lookup[ABSENT - UNSEEN :] = [bin_of.get(value, 0) for value in (MISSING_VALUE, *values)]
        return lookup

    def values_in(self, selected: Flags) -> list[str]:
        return [self.values[index] for index in np.flatnonzero(selected[self.bins]).tolist()]

    def condition(self, selected: Flags) -> Condition:
        if selected[0]:  # New values cannot be listed, so the condition names those that are left out.
            return self.condition(~selected).negated()
        values = self.values_in(selected)
        if values == [MISSING_VALUE]:
            return Condition(self.column, "is missing")
        if len(values) == 1:
            return Condition(self.column, "=", values[0])
        return Condition(self.column, "in", tuple(values))


class TokenAxis(Axis):
    """Bin 1 holds the cases that have `token` in a column of sets."""

    ordered = False

    def __init__(self, column: str, token: str) -> None:
        self.column, self.token = column, token

    @property
    def size(self) -> int:
        return 2

    @property
    def subject(self) -> object:
        return self.column, self.token

    def values_in(self, selected: Flags) -> list[str]:
        return [self.token]

    def condition(self, selected: Flags) -> Condition:
        return Condition(self.column, "has" if selected[1] else "lacks", self.token)


class Binner:
    """Finds the bins of cases that are in one vocabulary. Raises `ValueError` if that lacks an axis's column."""

    def __init__(self, axes: Sequence[Axis], features: Features) -> None:
        self.axis_count = len(axes)
        self.axis_of_token = np.full(features.token_count, -1)
        numeric: list[tuple[int, int]] = []
        nominal: list[tuple[int, int, int]] = []
        lookups: list[Ints] = [np.empty(0, np.uint8)]
        cuts = np.full((sum(isinstance(axis, NumberAxis) for axis in axes), PADDED_CUTS), np.inf)
        lookup_size = 0
        for number, axis in enumerate(axes):
            if isinstance(axis, NumberAxis):
                cuts[len(numeric), : len(axis.cuts)] = axis.cuts
                numeric.append((number, features.numeric.index(axis.column)))
            elif isinstance(axis, ValueAxis):
                nominal.append((number, features.nominal.index(axis.column), lookup_size - UNSEEN))
                lookups.append(axis.lookup(features))
                lookup_size += len(lookups[-1])
            elif isinstance(axis, TokenAxis):
                token_numbers = features.token_numbers[features.sets.index(axis.column)]
                self.axis_of_token[token_numbers[axis.token]] = number
        self.tables = BinTables(
            numeric=np.array(numeric, np.int64).reshape(-1, 2),
            cuts=cuts,
            nominal=np.array(nominal, np.int64).reshape(-1, 3),
            lookup=np.concatenate(lookups),
        )

    def bins(self, cases: Cases) -> Ints:
        """Return a uint8 matrix of axes by cases."""
        bins = np.zeros((self.axis_count, len(cases)), np.uint8)
        fill_bins(cases.numbers, cases.codes, *self.tables, bins)
        if len(cases.tokens.indices):
            axes = self.axis_of_token[cases.tokens.indices]
            has_axis = axes >= 0
            bins[axes[has_axis], cases.tokens.owners()[has_axis]] = 1
        return bins
