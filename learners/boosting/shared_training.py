"""Training boosted trees for many classes: each round grows one tree, which all outputs share.

The splits are searched on a sketch of the gradients (Iosipoi and Vakhrushev 2022). Each class gets a random sign, and
the tree is grown for the one direction that raises the classes of one sign and lowers the others. For a row whose class
has the sign s, and whose expected sign is m, the residual in that direction is s − m and the Hessian is 1 − m².

Each leaf then takes a Newton step for the few outputs that gain most there. So neither the search nor the size of a
tree grows with the number of classes.
"""

import numpy as np

from ..support.arrays import Floats, Ints
from .engine import TrainingSet
from .kernels.prediction import find_leaves
from .kernels.shared_trees import (
    MIN_ODDS,
    PADDED_TO,
    add_shared_trees,
    choose_steps,
    expected_signs,
    multiply_odds,
    sum_gradients,
)
from .kernels.trees import HESSIAN_BITS, grow_tree
from .loss import probabilities
from .shared_forest import SharedTree, steps_per_node
from .tree_training import SMALL_GRADIENT_SHARE, FoldTrainer, TreeHyperparameters


class SharedTreeTrainer(FoldTrainer[SharedTree]):
    """Grows the shared trees of one fold. Its targets must be 0 or 1, and no axis may be monotone."""

    def __init__(
        self, training: TrainingSet, fold_number: int, hyperparameters: TreeHyperparameters, bins_by_row: Ints
    ) -> None:
        super().__init__(training, fold_number, hyperparameters, bins_by_row)
        self.output_count, test = len(training.targets), self.fold.test
        self.truth = training.targets.argmax(axis=0)
        self.odds = np.zeros((training.row_count, self.output_count + -self.output_count % PADDED_TO), np.float32)
        self.odds[:, : self.output_count] = np.maximum(probabilities(training.initial_scores).T, MIN_ODDS)
        self.totals = self.odds.sum(axis=1, dtype=np.float64)
        self.true_cells = self.fold.train * self.odds.shape[1] + self.truth[self.fold.train]
        self.train_weights = training.weights[self.fold.train]
        self.test_bins = training.bins.take(test, axis=1)
        self.test_scores = np.ascontiguousarray(training.initial_scores[:, test].T, np.float64)

    def held_out_scores(self) -> Floats:
        return np.ascontiguousarray(self.test_scores.T, np.float32)

    def boost_round(self) -> None:
        rows, weights = self._sample()
        node_count, run_count = self._grow(rows, weights)
        self.rounds += 1
        if node_count > 1:
            nodes, runs = self.buffers.nodes[:node_count].copy(), self.buffers.runs[:run_count].copy()
            self._add_tree(nodes, runs, rows, weights)

    def _sample(self) -> tuple[Ints, Floats]:
        """Return some training rows and their weights. A row that is fitted well is taken seldom, and weighs more."""
        errors = self.train_weights * (1 - self.odds.take(self.true_cells) / self.totals.take(self.fold.train)) + 1e-9
        chances = np.minimum(errors / (SMALL_GRADIENT_SHARE * errors.mean()), 1)
        offset = self.random.integers(self.training.row_count)
        taken = np.flatnonzero(self.uniform[offset : offset + len(chances)] < self.hyperparameters.row_share * chances)
        return self.train_rows[taken], (self.train_weights[taken] / chances[taken]).astype(np.float32)

    def _grow(self, rows: Ints, weights: Floats) -> tuple[int, int]:
        """Grow a tree on a new sketch into the buffers, and return its numbers of nodes and of runs."""
        signs, expected = np.zeros(self.odds.shape[1], np.float32), np.empty(len(rows))
        signs[: self.output_count] = self.random.permutation(self.output_count) % 2 * 2 - 1
        expected_signs(rows, self.odds, self.totals, signs, expected)
        residuals = weights * (signs[self.truth[rows]] - expected)
        hessians = weights * np.maximum(1 - expected**2, 0)
        scale = 2.0**30 / (float(np.abs(residuals).sum() + hessians.sum()) + 1e-6)
        self.packed[rows] = ((residuals * scale).astype(np.int64) << HESSIAN_BITS) + (hessians * scale).astype(np.int64)
        axis_numbers = self.sample_axes(1)[0]
        return grow_tree(
            self.bins_by_row,
            self.training.bins,
            axis_numbers,
            self.axes[axis_numbers],
            rows.copy(),
            self.packed,
            self.growth_settings(scale),
            self.buffers,
        )

    def _add_tree(self, nodes: Ints, runs: Ints, rows: Ints, weights: Floats) -> None:
        """Fit a grown tree's steps on the sample, and add it to the model, the odds and the held-out scores."""
        leaves, width, chosen = self.leaf_of_row, steps_per_node(self.output_count), self.hyperparameters
        find_leaves(nodes, runs, self.training.bins, 0, leaves)
        residuals, hessians = np.zeros((2, len(nodes), self.odds.shape[1]), np.float32)
        sum_gradients(rows, weights, self.truth, self.odds, self.totals, leaves, residuals, hessians)
        support = np.bincount(leaves, minlength=len(nodes)).astype(np.uint32)
        outputs, steps = np.zeros((len(nodes), width), np.uint16), np.zeros((len(nodes), width), np.float32)
        l2, rate = float(chosen.l2), float(chosen.learning_rate)
        choose_steps(nodes, support, residuals, hessians, l2, rate, outputs, steps, np.empty(width))
        multiply_odds(self.train_rows, leaves, outputs, np.exp(steps), self.odds, self.totals)
        bounds, first_runs = np.array([[0, len(nodes)]]), np.zeros(1, np.uint32)
        test_leaves = leaves[: len(self.test_scores)]
        add_shared_trees(
            bounds, nodes, runs, first_runs, outputs, steps, self.test_bins, 0, test_leaves, self.test_scores
        )
        self.trees.append(SharedTree(nodes=nodes, runs=runs, outputs=outputs, steps=steps, support=support))
