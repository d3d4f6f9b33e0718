"""Training boosted trees: each round samples rows and axes, and grows one tree for each output.

`shared_training` grows one for all outputs instead.
"""

from abc import abstractmethod
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from ..support.arrays import Floats, Ints
from .axes import MAX_BINS
from .engine import Trainer, TrainingSet, boost_with_early_stopping
from .forest import Tree
from .kernels.prediction import add_tree
from .kernels.trees import DIRECTION, GrowthBuffers, GrowthSettings, grow_tree, sample_rows
from .loss import residuals_and_hessians, total_loss

MIN_AXES_PER_TREE, MAX_AXES_PER_TREE = 4, 128
SMALL_GRADIENT_SHARE = 0.5
"""A row whose |residual| + Hessian is below this share of the mean is sampled less often."""
ROUNDS_PER_EXTRA_LEAF = 4
HISTOGRAM_PADDING = 8
"""It keeps the histograms of different axes from sharing the same few lines of the processor's cache."""


class TreeHyperparameters(NamedTuple):
    """How trees are grown."""

    max_rounds: int
    learning_rate: float
    initial_leaves: int
    """The first trees have so many leaves, and later ones more. On a noisy table, early stopping keeps trees small."""
    max_leaves: int
    l2: float
    min_rows_in_leaf: int
    min_gain: float
    row_share: float
    column_share: float
    cuts_per_split: int
    """About how many cuts of an ordered axis each node tries. A random few make a smoother model than all would."""


class HasSteps(Protocol):
    @property
    def steps(self) -> Floats: ...


T = TypeVar("T", bound=HasSteps)


class FoldTrainer(Trainer, Generic[T]):
    """Grows the trees of one fold. The fold's number seeds its random choices."""

    def __init__(
        self, training: TrainingSet, fold_number: int, hyperparameters: TreeHyperparameters, bins_by_row: Ints
    ) -> None:
        self.training, self.fold = training, training.folds[fold_number]
        self.random = np.random.default_rng(fold_number)
        self.best_scores = training.initial_scores.take(self.fold.test, axis=1)
        self.hyperparameters, self.bins_by_row = hyperparameters, bins_by_row
        self.trees: list[T] = []
        self.rounds = self.best_tree_count = 0
        row_count, axis_count = bins_by_row.shape
        wanted = round(hyperparameters.column_share * axis_count)
        self.axes_per_tree = min(max(wanted, MIN_AXES_PER_TREE), MAX_AXES_PER_TREE, axis_count)
        no_directions = np.zeros(axis_count, np.int64)
        self.axes = np.column_stack([np.arange(axis_count), training.bin_counts, training.is_ordered, no_directions])
        self.train_rows = self.fold.train.astype(np.uint32)
        # Drawing a number for each row of each tree would be slow. Each tree reads these from a random offset instead.
        self.uniform = self.random.random(2 * row_count, np.float32)
        self.packed = np.empty(row_count, np.int64)
        self.leaf_of_row = np.empty(row_count, np.uint8)
        self.buffers = _growth_buffers(hyperparameters.max_leaves, self.axes_per_tree, row_count)

    @abstractmethod
    def held_out_scores(self) -> Floats:
        """Return a copy of the scores of the fold's test rows."""

    def held_out_loss(self) -> float:
        test = self.fold.test
        return total_loss(self.held_out_scores(), self.training.targets.take(test, axis=1), self.training.weights[test])

    def mark_best(self) -> None:
        self.best_scores = self.held_out_scores()
        self.best_tree_count = len(self.trees)

    def sample_axes(self, tree_count: int) -> Ints:
        """Return a row for each tree: the axes that it may split on."""
        shuffled_axes = self.random.random((tree_count, len(self.axes))).argsort(axis=1)
        return np.sort(shuffled_axes[:, : self.axes_per_tree]).astype(np.uint32)

    def growth_settings(self, scale: float) -> GrowthSettings:
        """Return the settings of this round's trees, whose gradients were multiplied by `scale`."""
        chosen = self.hyperparameters
        leaves = min(chosen.initial_leaves + self.rounds // ROUNDS_PER_EXTRA_LEAF, chosen.max_leaves)
        return GrowthSettings(
            scale=scale,
            l2=float(chosen.l2),
            min_rows_in_leaf=chosen.min_rows_in_leaf,
            min_gain=chosen.min_gain,
            learning_rate=float(chosen.learning_rate),
            cuts_per_split=chosen.cuts_per_split,
            max_nodes=2 * leaves - 1,
        )


def train_trees(
    kind: type[FoldTrainer[T]], training: TrainingSet, hyperparameters: TreeHyperparameters
) -> tuple[list[T], list[Floats]]:
    """Return the trees of the mean of the folds' models, and each fold's scores for its test rows."""
    bins_by_row = np.ascontiguousarray(training.bins.T)
    trainers = [kind(training, number, hyperparameters, bins_by_row) for number in range(len(training.folds))]
    if training.axes:
        boost_with_early_stopping(trainers, hyperparameters.max_rounds)
    trees = [tree for trainer in trainers for tree in trainer.trees[: trainer.best_tree_count]]
    for tree in trees:
        np.divide(tree.steps, len(trainers), out=tree.steps)
    return trees, [trainer.best_scores for trainer in trainers]


class TreeTrainer(FoldTrainer[Tree]):
    """Grows a tree for each output in each round."""

    def __init__(
        self, training: TrainingSet, fold_number: int, hyperparameters: TreeHyperparameters, bins_by_row: Ints
    ) -> None:
        super().__init__(training, fold_number, hyperparameters, bins_by_row)
        self.current_scores = training.initial_scores.copy()
        self.axes_of_output = [np.column_stack([self.axes[:, :DIRECTION], each]) for each in training.directions]
        self.sampled_rows = np.empty(training.row_count, np.uint32)

    def held_out_scores(self) -> Floats:
        return self.current_scores.take(self.fold.test, axis=1)

    def boost_round(self) -> None:
        residuals, hessians = residuals_and_hessians(self.current_scores, self.training.targets, self.training.weights)
        output_count, row_count = len(residuals), self.training.row_count
        sampled_axes = self.sample_axes(output_count)
        offsets = self.random.integers(row_count, size=(output_count,)).tolist()
        gradient_sums = (np.abs(residuals).sum(axis=1) + hessians.sum(axis=1)).tolist()
        for output in range(output_count):
            gradient_sum = gradient_sums[output] + 1e-6
            scale = 2.0**30 / gradient_sum  # A weighted sample sums to at most 1.5 times as much, which fits 31 bits.
            small_gradient = SMALL_GRADIENT_SHARE * gradient_sum / row_count
            sample_size = sample_rows(
                self.train_rows,
                residuals[output],
                hessians[output],
                self.uniform[offsets[output] :],
                self.hyperparameters.row_share,
                small_gradient,
                scale,
                self.sampled_rows,
                self.packed,
            )
            self._add_tree(output, sampled_axes[output], self.sampled_rows[:sample_size], self.growth_settings(scale))
        self.rounds += 1

    def _add_tree(self, output: int, axis_numbers: Ints, rows: Ints, settings: GrowthSettings) -> None:
        """Grow a tree on a sample, and add it to the model and to the scores, unless it found no split."""
        bins, buffers, axes = self.training.bins, self.buffers, self.axes_of_output[output][axis_numbers]
        node_count, run_count = grow_tree(
            self.bins_by_row, bins, axis_numbers, axes, rows, self.packed, settings, buffers
        )
        if node_count == 1:
            return
        tree = Tree(
            output=output,
            nodes=buffers.nodes[:node_count].copy(),
            runs=buffers.runs[:run_count].copy(),
            steps=buffers.steps[:node_count].copy(),
            support=np.zeros(node_count, np.uint32),
        )
        add_tree(tree.nodes, tree.runs, tree.steps, bins, self.leaf_of_row, self.current_scores[output], tree.support)
        self.trees.append(tree)


def _growth_buffers(max_leaves: int, axis_count: int, row_count: int) -> GrowthBuffers:
    max_nodes = 2 * max_leaves - 1
    return GrowthBuffers(
        histograms=np.empty((max_leaves, axis_count, MAX_BINS + HISTOGRAM_PADDING), np.int64),
        node_ints=np.empty((max_nodes, 6), np.int64),
        node_floats=np.empty((max_nodes, 3)),
        goes_left=np.empty((max_nodes, MAX_BINS), np.bool_),
        spare_rows=np.empty(row_count, np.uint32),
        bin_order=np.empty(MAX_BINS + 1, np.int64),
        sort_keys=np.empty(MAX_BINS),
        nodes=np.empty((max_nodes, 3), np.uint16),
        steps=np.empty(max_nodes, np.float32),
        runs=np.empty((max_leaves * MAX_BINS // 2, 2), np.uint8),
    )
