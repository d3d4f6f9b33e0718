"""A scorecard as it is stored: a grid of points for each term."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..encoding.features import Features
from ..expression import Call, Conditional, Expression, Sum
from ..support.arrays import Flags, Floats, Ints
from ..support.derived import derived
from ..support.stored import Stored, expect, expect_array
from .additive import Additive, Contribution
from .axes import MOST_BINS, Axis

UNIT = 100
"""Points are stored as whole hundredths of the log odds. So the printed card is the model, and its sums are exact."""
CELLS_AT_ONCE = 200_000


class Term(Stored):
    """The points for each range of one axis, or for each pair of ranges of two: a page of rules."""

    def __init__(self, axes: tuple[int, ...], down: Ints, across: Ints, points: Ints, support: Ints) -> None:
        self.axes = axes
        """Their places in the card's axes."""
        self.down, self.across = down.astype(np.uint8), across.astype(np.uint8)
        """The range of each bin of the first axis, and of the second. With one axis, `across` is a single 0."""
        self.points = points.astype(np.int64)
        """Ranges down, by ranges across, by outputs."""
        self.support = support.astype(np.int64)
        """How many training rows each cell had."""

    def validate(self) -> None:
        expect(len(self.axes) in (1, 2) and all(type(axis) is int for axis in self.axes), "one or two axes")
        expect_array(self.points, np.int64, (None, None, None), "the points")
        expect_array(self.support, np.int64, self.points.shape[:2], "the support")
        expect_array(self.down, np.uint8, (None,), "the ranges down", (0, self.points.shape[0]))
        expect_array(self.across, np.uint8, (None,), "the ranges across", (0, self.points.shape[1]))

    @property
    def importance(self) -> float:
        """The mean size of its points over the training rows, in log odds."""
        return float(np.average(np.abs(self.points).mean(axis=2), weights=self.support)) / UNIT

    def insides(self, cell: Sequence[int | Ints]) -> list[Flags]:
        """Return, for each of its axes, which bins belong to a cell."""
        return [self.down == cell[0], self.across == cell[1]][: len(self.axes)]

    def cell_of(self, bins: Ints) -> tuple[Ints, Ints]:
        """Return the range down and the range across of each case."""
        first = np.zeros(bins.shape[1:], np.uint8)
        down, across, *_ = *(bins[axis] for axis in self.axes), first, first
        return self.down[down], self.across[across]

    def cells(self) -> list[tuple[int, int]]:
        """Return the cells that have points or had rows. The ranges of bin 0, for what is unknown, come last."""
        used = np.argwhere(self.points.any(axis=2) | (self.support > 0)).tolist()
        return sorted(
            [(down, across) for down, across in used], key=lambda cell: (cell[0] == 0, cell[0], cell[1] == 0, cell[1])
        )


class CardLayout(NamedTuple):
    """All terms joined. A case's row of `points` for a term is its entry of `down` plus its entry of `across`."""

    firsts: Ints
    seconds: Ints
    offsets: Ints
    down: Ints
    across: Ints
    points: Ints


class Card(Additive):
    """`prior` plus the points of one cell of each term."""

    def __init__(self, axes: tuple[Axis, ...], prior: Ints, terms: Sequence[Term]) -> None:
        self.axes, self.prior, self.outputs, self.terms = axes, prior.astype(np.int64), len(prior), tuple(terms)

    def validate(self) -> None:
        expect_array(self.prior, np.int64, (self.outputs,), "the prior")
        expect(all(isinstance(axis, Axis) for axis in self.axes), "axes")
        for term in self.terms:
            expect(isinstance(term, Term), "terms")
            term.validate()
            expect(term.points.shape[2] == self.outputs, "points for each output")
            expect(all(0 <= axis < len(self.axes) for axis in term.axes), "terms on the card's axes")
            sizes = [*(self.axes[axis].size for axis in term.axes), 1]
            expect([len(term.down), len(term.across)] == sizes[:2], "a range for each bin")

    @derived
    def layout(self) -> CardLayout:
        down, across = np.zeros((2, len(self.terms), MOST_BINS), np.int64)
        points, first = [np.empty((0, self.outputs), np.int64)], 0
        for number, term in enumerate(self.terms):
            down[number, : len(term.down)] = first + term.down.astype(np.int64) * term.points.shape[1]
            across[number, : len(term.across)] = term.across
            points.append(term.points.reshape(-1, self.outputs))
            first += len(points[-1])
        firsts, seconds = (np.array([term.axes[end] for term in self.terms], np.int64) for end in (0, -1))
        offsets = MOST_BINS * np.arange(len(self.terms))[:, None]
        return CardLayout(firsts, seconds, offsets, down.ravel(), across.ravel(), np.concatenate(points))

    @property
    def base_term(self) -> Term:
        """The prior as a term of no axis, whose one cell holds every case."""
        only = np.zeros(1, np.uint8)
        return Term((), only, only, self.prior.reshape(1, 1, -1), np.ones((1, 1), np.int64))

    @property
    def base(self) -> Floats:
        return self.prior / UNIT

    def scores(self, bins: Ints) -> Floats:
        block = max(CELLS_AT_ONCE // max(len(self.terms) * self.outputs, 1), 1)
        totals = np.empty((bins.shape[1], self.outputs), np.int64)
        for start in range(0, len(totals), block):
            self._points(bins[:, start : start + block]).sum(axis=0, out=totals[start : start + block])
        return ((totals + self.prior) / UNIT).T

    def contributions(self, bins: Ints) -> Iterator[Contribution]:
        for term, amounts in zip(self.terms, (self._points(bins)[:, 0] / UNIT).tolist(), strict=True):
            axes, insides = [self.axes[axis] for axis in term.axes], term.insides(term.cell_of(bins[:, 0]))
            tests = [test for axis, inside in zip(axes, insides, strict=True) for test in axis.tests(inside)]
            yield Contribution(tuple(axis.column for axis in axes), amounts, tests)

    def expression(self, output: int, features: Features) -> Expression:
        def points(axes: Sequence[int], ranges: Sequence[Ints], grid: Ints) -> Expression:
            if not axes or grid.min() == grid.max():
                return float(grid.flat[0])
            condition = self.axes[axes[0]].condition
            values = [points(axes[1:], ranges[1:], line) for line in grid]
            return Conditional(
                [(condition(ranges[0] == each), values[each]) for each in range(1, len(grid))], values[0]
            )

        terms = (points(term.axes, (term.down, term.across), term.points[..., output]) for term in self.terms)
        return Call("divide", [Sum([float(self.prior[output]), *terms]), float(UNIT)])

    def _points(self, bins: Ints) -> Ints:
        """Return terms by cases by outputs."""
        firsts, seconds, offsets, down, across, points = self.layout
        return points.take(down.take(bins[firsts] + offsets) + across.take(bins[seconds] + offsets), axis=0)
