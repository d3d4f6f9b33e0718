"""The terms of a scorecard in training: boosting their points on fine grids, and then merging their ranges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..support.arrays import Floats, Ints
from .engine import FoldTrainer, TrainingSet, boost_with_early_stopping
from .kernels.terms import HISTOGRAM_COPIES, MAX_CELLS, StepBuffers, TermArrays, boost_round, ward_merges
from .loss import residuals_and_hessians

DOWN, ACROSS = 0, 1
"""The two sides of a grid."""
HESSIAN_FLOOR = 0.1
"""In merging, each row's Hessian is raised by this share of the mean. A row that the model is sure of has hardly any
Hessian, yet the term that is being merged may be the only reason for that."""
INITIAL_REFERENCE_GAIN = 20.0
"""It stands for the previous round's best gain in the first round."""
READABLE_RANGES = {1: 10, 2: 8}
"""By a term's number of axes: how many ranges each side may have before further ones must lower the loss by more."""
EXTRA_RANGE_GAINS = (np.inf, 3e-4, 1e-4, 3e-5, 1e-5)
"""What such a further range must gain, as a share of the total loss. The first that keeps the accuracy is used."""
LOSS_TOLERANCE = 0.01
"""Merging keeps the accuracy if it raises the loss by at most this share."""


class TermHyperparameters(NamedTuple):
    """How terms are boosted."""

    max_rounds: int
    learning_rate: float
    cut_attempts: int
    """Each step takes the best of so many random sets of cuts."""
    l2: float
    nominal_l2: float
    """The penalty for a term with a nominal axis, where each value has a step of its own."""
    min_gain: float
    """A range or a term that lowers the total loss by less than this is merged away."""


@dataclass(frozen=True)
class Grid:
    """The cells of a term: the range of each bin of its first axis, and of its second. Range 0 is bin 0 alone."""

    axes: tuple[int, ...]
    down: Ints
    across: Ints

    @classmethod
    def of_bins(cls, axis: int, bin_count: int) -> Self:
        """Return the grid that has a cell for each bin of one axis."""
        return cls((axis,), down=np.arange(bin_count).astype(np.uint8), across=np.zeros(1, np.uint8))

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.down.max()) + 1, int(self.across.max()) + 1

    def cells(self, bins: Ints) -> Ints:
        """Return the cell of each row, as a uint16."""
        cells: Ints = self.down.astype(np.uint16).take(bins[self.axes[0]])
        if len(self.axes) == 2:
            cells = cells * np.uint16(self.shape[1]) + self.across.take(bins[self.axes[1]])
        return cells


@dataclass(frozen=True)
class DraftTerm:
    """A term with each fold's points, before they are averaged and rounded."""

    grid: Grid
    points: Floats
    """Ranges down, by ranges across, by folds, by outputs."""
    hessians: Floats
    """Ranges down, by ranges across, by outputs: the sum over each cell's rows, which is never quite zero."""
    support: Ints
    """How many training rows each cell has."""

    def mean_points(self) -> Floats:
        """Return, for each output, the mean of the points over the folds and the training rows."""
        fold_count = self.points.shape[2]
        means: Floats = np.einsum("ijfo,ij->o", self.points, self.support) / self.support.sum() / fold_count
        return means

    def gain(self) -> float:
        """Return how much the loss would rise, to second order, if the term gave every case the same points."""
        points = self.points.mean(axis=2)
        mean = np.average(points, axis=(0, 1), weights=self.hessians)
        return float((self.hessians * (points - mean) ** 2).sum() / 2)


def add_terms(training: TrainingSet, fold_scores: Sequence[Floats], terms: Sequence[DraftTerm]) -> list[Floats]:
    """Return each fold's scores plus the points that the fold's own model of `terms` gives the rows."""
    totals = [scores.copy() for scores in fold_scores]
    for term in terms:
        cells = term.grid.cells(training.bins)
        for fold, scores in enumerate(totals):
            points = term.points[:, :, fold].reshape(-1, len(scores)).T.astype(np.float32)
            scores += points.take(cells, axis=1)
    return totals


class TermTrainer(FoldTrainer):
    """Boosts the terms of one fold. Each round takes one step on each term, in a random order, for each output.

    The learning rate is scaled by the term's gain, relative to the previous round's best. So a column that matters is
    fitted before one that does not has time to fit noise.
    """

    def __init__(
        self,
        training: TrainingSet,
        fold_number: int,
        initial_scores: Floats,
        grids: Sequence[Grid],
        cells: Ints,
        hyperparameters: TermHyperparameters,
    ) -> None:
        super().__init__(training, fold_number, initial_scores)
        self.hyperparameters = hyperparameters
        axes = np.array([(grid.axes[0], grid.axes[-1]) for grid in grids])
        sizes = np.array([grid.shape for grid in grids])
        shapes = np.column_stack([sizes, training.is_ordered[axes]])
        l2 = np.where(training.is_ordered[axes].all(axis=1), hyperparameters.l2, hyperparameters.nominal_l2)
        self.points = np.zeros((len(initial_scores), len(grids), sizes.prod(axis=1).max()))
        """Outputs, by terms, by cells."""
        self.best_points = self.points.copy()
        self.terms_of_output = [
            TermArrays(
                cells=cells,
                shapes=shapes,
                directions=directions[axes[:, 0]],
                l2=l2,
                points=points,
                gains=np.full(len(grids), INITIAL_REFERENCE_GAIN),
            )
            for directions, points in zip(training.directions, self.points, strict=True)
        ]
        self.weights = np.zeros(training.row_count)
        self.weights[self.fold.train] = training.weights[self.fold.train]
        self.targets = training.targets.astype(np.float64)
        self.odds = np.exp(initial_scores, dtype=np.float64)
        self.buffers = StepBuffers(
            histograms=np.empty((HISTOGRAM_COPIES, MAX_CELLS, 2)),
            down_groups=np.empty(MAX_CELLS, np.int64),
            across_groups=np.empty(MAX_CELLS, np.int64),
            block_of_cell=np.empty(MAX_CELLS, np.int64),
            block_sums=np.empty((MAX_CELLS, 2)),
            block_steps=np.empty((MAX_CELLS, 2)),
            cell_steps=np.empty((MAX_CELLS, 2)),
        )

    def scores(self) -> Floats:
        return np.log(self.odds).astype(np.float32)

    def mark_best(self) -> None:
        super().mark_best()
        self.best_points = self.points.copy()

    def boost_round(self) -> None:
        output_count, term_count, _ = self.points.shape
        order = self.random.permutation(term_count)
        random_cuts = self.random.random((output_count, term_count, self.hyperparameters.cut_attempts, 4))
        total_odds = self.odds.sum(axis=0)
        if output_count == 1:
            total_odds += 1  # The negative class has the score 0.
        for output, terms in enumerate(self.terms_of_output):
            odds = self.odds[output]
            other_odds = np.maximum(total_odds - odds, 1e-12 * total_odds)
            reference_gain = float(terms.gains.max()) + 1e-9
            boost_round(
                terms,
                order,
                random_cuts[output],
                self.hyperparameters.learning_rate,
                reference_gain,
                self.targets[output],
                self.weights,
                odds,
                other_odds,
                self.buffers,
            )
            total_odds = other_odds + odds


def boost_terms(
    training: TrainingSet, fold_scores: Sequence[Floats], grids: Sequence[Grid], hyperparameters: TermHyperparameters
) -> list[DraftTerm]:
    """Fit the points of `grids` for each fold, on top of that fold's scores."""
    if not grids:
        return []
    cells = _cells(training, grids)
    trainers = [
        TermTrainer(training, number, scores, grids, cells, hyperparameters)
        for number, scores in enumerate(fold_scores)
    ]
    boost_with_early_stopping(trainers, hyperparameters.max_rounds)
    points = np.stack([trainer.best_points for trainer in trainers])
    fold_count, output_count = points.shape[:2]
    # Pairs refine scores that are nearly right, so their Hessians are taken at the scores that they began with.
    if len(grids[0].axes) == 1:
        fold_scores = [trainer.best_scores for trainer in trainers]
    _, hessians = residuals_and_hessians(training.out_of_fold(fold_scores), training.targets, training.weights)
    hessians = hessians + HESSIAN_FLOOR * hessians.mean(axis=1, keepdims=True, dtype=np.float64)
    terms = []
    for number, grid in enumerate(grids):
        height, width = grid.shape
        cell_count, cell_of_row = height * width, cells[number].astype(np.intp)
        cell_points = points[:, :, number, :cell_count].transpose(2, 0, 1)
        cell_hessians = np.column_stack([np.bincount(cell_of_row, each, cell_count) for each in hessians])
        term = DraftTerm(
            grid,
            points=cell_points.reshape(height, width, fold_count, output_count),
            hessians=cell_hessians.reshape(height, width, output_count) + 1e-9,
            support=np.bincount(cell_of_row, minlength=cell_count).reshape(height, width),
        )
        terms.append(term)
    return terms


def cross_validate_terms(
    training: TrainingSet,
    fold_scores: Sequence[Floats],
    fold_grids: Sequence[Sequence[Grid]],
    hyperparameters: TermHyperparameters,
) -> tuple[int, list[Floats]]:
    """Fit each fold's own grids on top of its scores. Return the best number of rounds, and each fold's new scores."""
    trainers = [
        TermTrainer(training, number, scores, grids, _cells(training, grids), hyperparameters)
        for number, (scores, grids) in enumerate(zip(fold_scores, fold_grids, strict=True))
    ]
    best_rounds = boost_with_early_stopping(trainers, hyperparameters.max_rounds)
    return best_rounds, [trainer.best_scores for trainer in trainers]


def _cells(training: TrainingSet, grids: Sequence[Grid]) -> Ints:
    return np.stack([grid.cells(training.bins) for grid in grids])


class MergePlan(NamedTuple):
    """The order in which the ranges of one side of a term would merge, until one is left beside range 0."""

    merges: Ints
    """A row for each merge: the range that stays, and the range that joins it."""
    costs: Floats
    """How much each merge raises the loss."""


def simplify_terms(training: TrainingSet, terms: Sequence[DraftTerm], loss: float, min_gain: float) -> list[DraftTerm]:
    """Merge ranges until the terms are short enough to read, and drop the terms that gain less than `min_gain`.

    `loss` is the total held-out loss with the terms as they are, or infinite if it is not known.
    """
    terms = [term for term in terms if _is_worth_keeping(term, min_gain)]
    plans = [_plan_merges(training, term, DOWN) for term in terms]
    gain_to_keep = sum(term.gain() for term in terms) - LOSS_TOLERANCE * loss
    for share in EXTRA_RANGE_GAINS:
        extra_range_gain = max(share * loss, min_gain)
        merged = []
        for term, plan in zip(terms, plans, strict=True):
            shorter = _merge_ranges(term, DOWN, plan, min_gain, extra_range_gain)
            if len(term.grid.axes) == 2:
                across_plan = _plan_merges(training, shorter, ACROSS)
                shorter = _merge_ranges(shorter, ACROSS, across_plan, min_gain, extra_range_gain)
            merged.append(shorter)
        if sum(term.gain() for term in merged) >= gain_to_keep:
            break
    return [term for term in merged if _is_worth_keeping(term, min_gain)]


def _reading_cost(term: DraftTerm) -> int:
    """Return the factor on the gains that a term and its ranges need. A pair is harder to read than one column."""
    return 4 if len(term.grid.axes) == 2 else 1


def _is_worth_keeping(term: DraftTerm, min_gain: float) -> bool:
    """Return whether a term gains enough, and still tells cases apart by each of its columns."""
    if np.count_nonzero(term.support.sum(axis=ACROSS)) < 2:
        return False
    if len(term.grid.axes) == 2 and np.count_nonzero(term.support.sum(axis=DOWN)) < 2:
        return False
    return term.gain() > min_gain * _reading_cost(term)


def _plan_merges(training: TrainingSet, term: DraftTerm, side: int) -> MergePlan:
    """Range 0, which holds what is missing or unknown, never merges."""
    count = term.support.shape[side] - 1

    def by_range(array: Floats) -> Floats:
        return array.swapaxes(0, side)[1:].reshape(count, -1).copy()

    points, hessians = by_range(term.points.mean(axis=2)), by_range(term.hessians)
    ordered = bool(training.is_ordered[term.grid.axes[side]])
    merges, costs = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    ward_merges(points, hessians, ordered, np.empty((count, count)), np.arange(count), merges, costs)
    return MergePlan(merges + 1, costs)


def _merge_ranges(term: DraftTerm, side: int, plan: MergePlan, min_gain: float, extra_range_gain: float) -> DraftTerm:
    """Follow a plan up to the first merge that costs too much. A side that is still long allows a higher cost."""
    range_count = term.support.shape[side]
    ranges_before_merge = np.arange(range_count - 1, 1, -1)
    is_too_long = ranges_before_merge > READABLE_RANGES[len(term.grid.axes)]
    is_cheap = plan.costs < np.where(is_too_long, extra_range_gain, min_gain) * _reading_cost(term)
    merge_count = len(is_cheap) if is_cheap.all() else int(is_cheap.argmin())
    merged_into = np.arange(range_count)
    for kept, joining in reversed(plan.merges[:merge_count].tolist()):  # `kept` may itself join another range later.
        merged_into[joining] = merged_into[kept]
    _, new_ranges = np.unique(merged_into, return_inverse=True)
    return _with_ranges(term, side, new_ranges)


def _with_ranges(term: DraftTerm, side: int, new_ranges: Ints) -> DraftTerm:
    """Renumber the ranges of one side. Those with the same new number get their mean points, weighted by Hessian."""
    order = np.argsort(new_ranges, kind="stable")
    starts = new_ranges[order].searchsorted(np.arange(new_ranges.max() + 1))

    def summed(array: Floats) -> Floats:
        return np.add.reduceat(array.take(order, axis=side), starts, axis=side)

    if side == DOWN:
        grid = replace(term.grid, down=new_ranges[term.grid.down].astype(np.uint8))
    else:
        grid = replace(term.grid, across=new_ranges[term.grid.across].astype(np.uint8))
    hessians = summed(term.hessians)
    points = summed(term.points * term.hessians[:, :, None]) / hessians[:, :, None]
    return DraftTerm(grid, points, hessians, summed(term.support))  # type: ignore[arg-type]
