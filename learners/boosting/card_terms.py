"""The terms of a scorecard in training: boosting their points on fine grids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..support.arrays import Flags, Floats, Ints
from .axes import MAX_BINS
from .engine import Trainer, TrainingSet, boost_with_early_stopping
from .kernels.folds import LANES
from .kernels.terms import RowArrays, StepBuffers, TermArrays, against_others, among_others, boost_round
from .loss import MAX_LOG_ODDS, residuals_and_hessians, total_loss

DOWN, ACROSS = 0, 1
"""The two sides of a grid."""
HESSIAN_FLOOR = 0.1
"""In merging, each row's Hessian is raised by this share of the mean. A row that the model is sure of has hardly any
Hessian, yet the term that is being merged may be the only reason for that."""
ROUNDS_TO_DOUBLE_RATE = 60
"""The learning rate rises with the rounds. A noisy table stops early, and only a strong signal lasts long."""
INITIAL_REFERENCE_GAIN = 20.0
"""It stands for the previous round's best gain in the first round."""


class TermHyperparameters(NamedTuple):
    """How terms are boosted."""

    max_rounds: int
    learning_rate: float
    max_learning_rate: float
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
    special_bins: tuple[int, ...] = ()
    """The bins of the first axis whose points are fitted apart from their neighbours'."""

    @classmethod
    def of_bins(cls, axis: int, is_special: Flags) -> Self:
        """Return the grid that has a cell for each bin of one axis."""
        down, special_bins = np.arange(len(is_special)).astype(np.uint8), np.flatnonzero(is_special).tolist()
        return cls((axis,), down=down, across=np.zeros(1, np.uint8), special_bins=tuple(special_bins))

    @property
    def special_ranges(self) -> list[int]:
        return sorted({int(self.down[each]) for each in self.special_bins})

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
    weights: Floats
    """Their total weight."""

    def mean_points(self) -> Floats:
        """Return, for each output, the mean of the points over the folds and the training rows."""
        fold_count = self.points.shape[2]
        means: Floats = np.einsum("ijfo,ij->o", self.points, self.weights) / self.weights.sum() / fold_count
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


class TermTrainer(Trainer):
    """Boosts terms in all folds at once. A round takes a step on each term, in a random order, by output.

    The learning rate is scaled by the term's gain, relative to the previous round's best. So a column that matters is
    fitted before one that does not has time to fit noise.
    """

    def __init__(
        self,
        training: TrainingSet,
        fold_scores: Sequence[Floats],
        grids: Sequence[Grid],
        is_fitted: Flags,
        hyperparameters: TermHyperparameters,
    ) -> None:
        """`fold_scores` are the initial scores. `is_fitted` is grids by folds: which terms each fold's model has."""
        self.training, self.hyperparameters = training, hyperparameters
        self.random = np.random.default_rng(0)
        self.cells = np.stack([grid.cells(training.bins) for grid in grids])
        self.fold_count, output_count = len(fold_scores), len(training.targets)
        self.odds = np.ones((output_count, training.row_count, LANES), np.float32)
        """Outputs, by rows, by folds: the exponential of the score."""
        held_out_by = np.full(training.row_count, LANES, np.uint8)
        for lane, (fold, scores) in enumerate(zip(training.folds, fold_scores, strict=True)):
            self.odds[:, :, lane] = np.exp(scores.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))
            held_out_by[fold.test] = lane
        test_rows = np.flatnonzero(held_out_by < LANES)
        self.test_places = test_rows * LANES + held_out_by[test_rows]
        self.test_targets, self.test_weights = training.targets[:, test_rows], training.weights[test_rows]
        trains_on = 1 - np.eye(LANES + 1, LANES, dtype=np.float32)
        self.rows_of_output = [
            RowArrays(targets, training.weights, held_out_by, trains_on)
            for targets in np.ascontiguousarray(training.targets, np.float32)
        ]

        axes = np.array([(grid.axes[0], grid.axes[-1]) for grid in grids])
        sizes = np.array([grid.shape for grid in grids])
        special_ranges = np.zeros((len(grids), MAX_BINS), np.int64)
        for own, grid in zip(special_ranges, grids, strict=True):
            own[: len(grid.special_ranges)] = grid.special_ranges
        self.points = np.zeros((output_count, len(grids), self.fold_count, sizes.prod(axis=1).max()))
        """Outputs, by terms, by folds, by cells."""
        self.terms_of_output = [
            TermArrays(
                cells=self.cells,
                shapes=np.column_stack([sizes, training.is_ordered[axes]]),
                directions=directions[axes[:, 0]],
                l2=np.where(training.is_ordered[axes].all(axis=1), hyperparameters.l2, hyperparameters.nominal_l2),
                special_ranges=special_ranges,
                is_fitted=is_fitted,
                points=points,
                gains=np.full((len(grids), self.fold_count), INITIAL_REFERENCE_GAIN),
            )
            for directions, points in zip(training.directions, self.points, strict=True)
        ]
        self.buffers, self.rounds = StepBuffers.empty(), 0
        self.mark_best()

    def mark_best(self) -> None:
        self.best_points, self.best_odds = self.points.copy(), self.odds.copy()

    def best_scores(self) -> list[Floats]:
        """Return the scores of each fold's best model."""
        return [np.log(self.best_odds[:, :, lane]) for lane in range(self.fold_count)]

    def held_out_loss(self) -> float:
        scores = np.log(self.odds.reshape(len(self.odds), -1).take(self.test_places, axis=1))
        return total_loss(scores, self.test_targets, self.test_weights)

    def boost_round(self) -> None:
        output_count, term_count, fold_count, _ = self.points.shape
        order = self.random.permutation(term_count)
        random_cuts = self.random.random((output_count, term_count, fold_count, self.hyperparameters.cut_attempts, 4))
        self.rounds += 1
        rising_rate = self.hyperparameters.learning_rate * (1 + self.rounds / ROUNDS_TO_DOUBLE_RATE)
        rate, is_binary = min(rising_rate, self.hyperparameters.max_learning_rate), output_count == 1
        # Of two classes, the negative one has the score 0, so the exponentials are the odds already.
        totals = np.empty(0) if is_binary else self.odds.sum(axis=0, dtype=np.float64).ravel()
        for output, odds in enumerate(self.odds):
            terms, rows = self.terms_of_output[output], self.rows_of_output[output]
            if not is_binary:
                against_others(odds.ravel(), totals)
            reference_gains = terms.gains.max(axis=0) + 1e-9
            boost_round(terms, rows, odds, order, random_cuts[output], rate, reference_gains, self.buffers)
            if not is_binary:
                among_others(odds.ravel(), totals)


def boost_terms(
    training: TrainingSet, fold_scores: Sequence[Floats], grids: Sequence[Grid], hyperparameters: TermHyperparameters
) -> list[DraftTerm]:
    """Fit the points of `grids` for each fold, on top of that fold's scores."""
    if not grids:
        return []
    in_every_fold = np.ones((len(grids), len(fold_scores)), np.bool_)
    trainer = TermTrainer(training, fold_scores, grids, in_every_fold, hyperparameters)
    boost_with_early_stopping([trainer], hyperparameters.max_rounds)
    output_count, _, fold_count, _ = trainer.best_points.shape
    # Pairs refine scores that are nearly right, so their Hessians are taken at the scores that they began with.
    if len(grids[0].axes) == 1:
        fold_scores = trainer.best_scores()
    _, hessians = residuals_and_hessians(training.out_of_fold(fold_scores), training.targets, training.weights)
    hessians = hessians + HESSIAN_FLOOR * hessians.mean(axis=1, keepdims=True, dtype=np.float64)
    terms = []
    for number, grid in enumerate(grids):
        height, width = grid.shape
        cell_count, cell_of_row = height * width, trainer.cells[number].astype(np.intp)
        cell_points = trainer.best_points[:, number, :, :cell_count].transpose(2, 1, 0)
        cell_hessians = np.column_stack([np.bincount(cell_of_row, each, cell_count) for each in hessians])
        term = DraftTerm(
            grid,
            points=cell_points.reshape(height, width, fold_count, output_count),
            hessians=cell_hessians.reshape(height, width, output_count) + 1e-9,
            support=np.bincount(cell_of_row, minlength=cell_count).reshape(height, width),
            weights=np.bincount(cell_of_row, training.weights, cell_count).astype(np.float64).reshape(height, width),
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
    distinct = {grid.axes: grid for grids in fold_grids for grid in grids}
    axes_of_fold = [{grid.axes for grid in grids} for grids in fold_grids]
    is_fitted = np.array([[axes in own for own in axes_of_fold] for axes in distinct])
    trainer = TermTrainer(training, fold_scores, list(distinct.values()), is_fitted, hyperparameters)
    return boost_with_early_stopping([trainer], hyperparameters.max_rounds), trainer.best_scores()
