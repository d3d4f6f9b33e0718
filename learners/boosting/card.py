"""The model of `scorecard` as it is stored: a grid of points for each term."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ..conditions import Condition
from ..expression import Call, Conditional, Expression, Sum
from ..support.arrays import Flags, Floats, Ints
from ..support.derived import derived
from ..support.stored import Stored, expect, expect_array
from .axes import MAX_BINS, Axis, ValueAxis
from .booster import BoostedModel, OutputEffect

LOOKUPS_PER_BLOCK = 200_000


class Scale(NamedTuple):
    """What a card's whole points stand for: total points = `offset` + `factor` × the log odds of the class.

    Points are rounded once, in training. So the printed card is the model, and its sums are exact.
    """

    factor: float
    offset: float = 0.0

    @classmethod
    def of_lenders(cls, *, base_score: float, base_odds: float, pdo: float) -> Self:
        """Return the scale on which the odds against the class are `base_odds` at `base_score`, and double each `pdo`.

        >>> round(Scale.of_lenders(base_score=600, base_odds=50, pdo=20).log_odds(620), 4)  # ln(1 / 100)
        -4.6052
        """
        factor = -pdo / math.log(2)
        return cls(factor, offset=base_score + factor * math.log(base_odds))

    def log_odds(self, total: Any) -> Any:
        """Return the log odds that a total of points, or an array of totals, stands for."""
        return (total - self.offset) / self.factor


HUNDREDTHS = Scale(100.0)
"""The scale of a card that is not scaled for lenders. Its points are printed as log odds, with two decimals."""


class Term(Stored):
    """The points for each range of one axis, or for each pair of ranges of two.

    A *range* is a group of bins: an interval of numbers, or some nominal values. Range 0 is bin 0 alone. A *cell* is a
    range of the first axis, down the grid, with a range of the second, across it.
    """

    is_fixed = False
    """Whether the user fixed its cuts. Then each range is a line, even with no rows and no points."""

    def __init__(
        self, axes: tuple[int, ...], down: Ints, across: Ints, points: Ints, support: Ints, *, is_fixed: bool = False
    ) -> None:
        self.is_fixed = is_fixed
        self.axes = axes
        """Their numbers among the card's axes."""
        self.down, self.across = down.astype(np.uint8), across.astype(np.uint8)
        """The range of each bin of the first axis, and of the second. With one axis, `across` is a single 0."""
        self.points = points.astype(np.int64)
        """Ranges down, by ranges across, by outputs."""
        self.support = support.astype(np.int64)
        """How many training rows each cell had. It is 0 for a cell that had too few to be a line."""

    def validate(self) -> None:
        expect(len(self.axes) in (1, 2) and all(type(axis) is int for axis in self.axes), "one or two axes")
        expect_array(self.points, np.int64, (None, None, None), "the points")
        expect_array(self.support, np.int64, self.points.shape[:2], "the support")
        expect_array(self.down, np.uint8, (None,), "the ranges down", (0, self.points.shape[0]))
        expect_array(self.across, np.uint8, (None,), "the ranges across", (0, self.points.shape[1]))

    @property
    def importance(self) -> float:
        """The mean size of its points over the training rows."""
        return float(np.average(np.abs(self.points).mean(axis=2), weights=self.support + 1e-9))

    @property
    def sides(self) -> list[tuple[int, Ints]]:
        """Each of its axes, with the range of each bin."""
        return list(zip(self.axes, (self.down, self.across), strict=False))

    def cell_of(self, bins: Ints) -> tuple[Ints, Ints]:
        """Return the range down and the range across of each case. A side with no axis has only the range 0."""
        ranges = [np.zeros(bins.shape[1], np.uint8)] * 2
        for side, (axis, range_of_bin) in enumerate(self.sides):
            ranges[side] = range_of_bin[bins[axis]]
        return ranges[0], ranges[1]

    def cells(self) -> list[tuple[int, int]]:
        """Return the cells that are lines of the card, in the order in which they are printed."""
        is_line = self.points.any(axis=2) | (self.support > 0)
        is_line[1:] |= self.is_fixed
        cells = [(down, across) for down, across in np.argwhere(is_line).tolist()]
        return sorted(cells, key=lambda cell: (unknown_last(cell[0]), unknown_last(cell[1])))


def unknown_last(range_number: int) -> tuple[bool, int]:
    """A sort key that puts range 0, which holds what is missing or new, after the others."""
    return range_number == 0, range_number


class CardArrays(NamedTuple):
    """All terms joined, so that one lookup scores them all.

    A case's row of `points` for a term is the entry of `down` for its first bin, plus that of `across` for its second.
    """

    first_axes: Ints
    second_axes: Ints
    offsets: Ints
    """Where each term's bins begin in `down` and `across`."""
    down: Ints
    across: Ints
    points: Ints


class Card(BoostedModel):
    """`prior` plus the points of one cell of each term."""

    factor, offset = HUNDREDTHS
    """Its `scale`, as it is stored."""

    def __init__(self, axes: tuple[Axis, ...], prior: Ints, terms: Sequence[Term], scale: Scale = HUNDREDTHS) -> None:
        self.axes, self.prior, self.outputs, self.terms = axes, prior.astype(np.int64), len(prior), tuple(terms)
        self.factor, self.offset = scale

    @derived
    def scale(self) -> Scale:
        return Scale(self.factor, self.offset)

    def validate(self) -> None:
        expect(all(type(each) is float and math.isfinite(each) for each in self.scale) and self.factor, "a scale")
        expect_array(self.prior, np.int64, (self.outputs,), "the prior")
        expect(all(isinstance(axis, Axis) for axis in self.axes), "axes")
        for term in self.terms:
            expect(isinstance(term, Term), "terms")
            term.validate()
            expect(term.points.shape[2] == self.outputs, "points for each output")
            expect(all(0 <= axis < len(self.axes) for axis in term.axes), "terms on the card's axes")
            expect(all(len(ranges) == self.axes[axis].size for axis, ranges in term.sides), "a range for each bin")
            expect(len(term.axes) == 2 or len(term.across) == 1, "one range across a term of one axis")

    @derived
    def arrays(self) -> CardArrays:
        down, across = np.zeros((2, len(self.terms), MAX_BINS), np.int64)
        points, first_cell = [np.empty((0, self.outputs), np.int64)], 0
        for number, term in enumerate(self.terms):
            height, width, _ = term.points.shape
            down[number, : len(term.down)] = first_cell + term.down.astype(np.int64) * width
            across[number, : len(term.across)] = term.across
            points.append(term.points.reshape(-1, self.outputs))
            first_cell += height * width
        return CardArrays(
            first_axes=np.array([term.axes[0] for term in self.terms], np.int64),
            second_axes=np.array([term.axes[-1] for term in self.terms], np.int64),
            offsets=MAX_BINS * np.arange(len(self.terms))[:, None],
            down=down.ravel(),
            across=across.ravel(),
            points=np.concatenate(points),
        )

    @property
    def base_term(self) -> Term:
        """The prior as a term of no axis, whose one cell holds every case."""
        one_range, points = np.zeros(1, np.uint8), self.prior.reshape(1, 1, -1)
        return Term(axes=(), down=one_range, across=one_range, points=points, support=np.ones((1, 1), np.int64))

    @property
    def base(self) -> Floats:
        base: Floats = self.scale.log_odds(self.prior)
        return base

    def scores(self, bins: Ints) -> Floats:
        scores: Floats = self.scale.log_odds(self.totals(bins))
        return scores

    def totals(self, bins: Ints) -> Ints:
        """Return the sum of the prior and the points, as outputs by cases."""
        lookups_per_case = max(len(self.terms) * self.outputs, 1)
        block = max(LOOKUPS_PER_BLOCK // lookups_per_case, 1)
        totals = np.empty((bins.shape[1], self.outputs), np.int64)
        for start in range(0, len(totals), block):
            self._points(bins[:, start : start + block]).sum(axis=0, out=totals[start : start + block])
        return (totals + self.prior).T

    def effects(self, bins: Ints) -> Iterator[OutputEffect]:
        points = self._points(bins)[:, 0] / self.factor
        for term, amounts in zip(self.terms, points.tolist(), strict=True):
            conditions: list[Condition] = []
            for number, range_of_bin in term.sides:
                axis = self.axes[number]
                if not isinstance(axis, ValueAxis):  # The case's own value says enough, and its group may be long.
                    conditions += axis.condition(range_of_bin == range_of_bin[bins[number, 0]]).bounds
            yield OutputEffect(self.columns_of(term), amounts, conditions)

    def columns_of(self, term: Term) -> tuple[str, ...]:
        """Return the names of a term's columns."""
        return tuple(self.axes[axis].column for axis in term.axes)

    def bins_in(self, term: Term, cell: tuple[int, int]) -> list[tuple[Axis, Flags]]:
        """Return each axis of a term, with the bins that belong to one cell."""
        return [(self.axes[axis], range_of_bin == cell[side]) for side, (axis, range_of_bin) in enumerate(term.sides)]

    def expression(self, output: int) -> Expression:
        terms = [self.points_expression(term, output) for term in self.terms]
        return Call("divide", [Sum([float(self.prior[output]) - self.offset, *terms]), self.factor])

    def points_expression(self, term: Term, output: int) -> Expression:
        """Return an expression for the whole points that one term gives one output."""

        def lookup(sides: Sequence[tuple[int, Ints]], points: Ints) -> Expression:
            if not sides or points.min() == points.max():
                return float(points.flat[0])
            (axis, range_of_bin), *other_sides = sides
            branches = [
                (self.axes[axis].condition(range_of_bin == number), lookup(other_sides, points[number]))
                for number in range(1, len(points))
            ]
            return Conditional(branches, otherwise=lookup(other_sides, points[0]))

        return lookup(term.sides, term.points[..., output])

    def _points(self, bins: Ints) -> Ints:
        """Return terms by cases by outputs."""
        first_axes, second_axes, offsets, down, across, points = self.arrays
        cells = down.take(bins[first_axes] + offsets) + across.take(bins[second_axes] + offsets)
        return points.take(cells, axis=0)
