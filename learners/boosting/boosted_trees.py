"""`boosted-trees`: the sum of many small trees (Friedman 2001), grown on histograms as LightGBM grows them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..conditions import Condition
from ..contract import Candidate, Cost, Part
from ..encoding.dataset import Dataset
from ..parameters import parameter
from ..prototypes.svm.rate_shift import platt_shift
from ..support.arrays import Floats
from ..support.errors import UsageError, counted
from ..tables.table import Case
from ..trees.node import Node, outline, picture
from .booster import MIN_FOLDS, Booster, BoostingParams, boosting_candidates, boosting_cost, round_work
from .engine import TrainingSet
from .forest import MAX_NODES, Forest
from .kernels.prediction import LEFT_CHILD
from .shared_forest import MAX_OUTPUTS, SharedForest
from .shared_training import SharedTreeTrainer
from .tree_training import TreeHyperparameters, TreeTrainer, train_trees

MAX_ROUNDS = 1500
MAX_LEAVES = 96
FOR_LESSONS = TreeHyperparameters(
    max_rounds=10,
    learning_rate=0.4,
    initial_leaves=8,
    max_leaves=8,
    l2=1.0,
    min_rows_in_leaf=1,
    min_gain=0.2,
    row_share=1.0,
    column_share=1.0,
    cuts_per_split=255,
)
SHOWN_TREES = 2

MIN_CLASSES_TO_SHARE, MIN_WORK_TO_SHARE = 8, 24_000
"""The classes share their trees from so many classes, if a tree for each would also be so much work in a round."""
SHARED_RATE = 0.25
MAX_SHARED_LEAVES, ROWS_OF_A_CLASS_PER_LEAF, CLASSES_PER_LEAF = 128, 5, 50
MIN_SHARED_ROUNDS, MAX_SHARED_ROUNDS, MAX_SCORES_READ = 200, 700, 3 * 10**9


@dataclass(frozen=True)
class BoostedTreesParams(BoostingParams):
    leaves: int = parameter(
        0, "The most leaves of a tree. 0 allows more for more rows and in later rounds.", high=(MAX_NODES + 1) // 2
    )
    rate: float = parameter(0.0, "The learning rate. 0 chooses a higher one for more rows.", high=1)
    l2: float = parameter(1.0, "The L2 penalty on a leaf's step.", low=0.001)
    cuts: int = parameter(0, "How many thresholds of a column each split tries. 0 tries more for more rows.", high=255)
    row_share: float = parameter(0.8, "The share of the rows that is sampled for each tree.", low=0.01, high=1)
    column_share: float = parameter(0.65, "The share of the columns that is sampled for each tree.", low=0.01, high=1)
    trees: str = parameter(
        "auto",
        "Whether a round grows a tree for each class, or one for all. auto shares where there are many classes.",
        choices=("auto", "per-class", "shared"),
    )


class BoostedTrees(Booster[BoostedTreesParams, Forest]):
    """Many small trees that add up. The most accurate on most tables; explains by column, but is too large to read."""

    name = "boosted-trees"
    Params = BoostedTreesParams
    part_kind = "nodes"

    @classmethod
    def candidates(cls, data: Dataset) -> Iterable[Candidate]:
        return boosting_candidates(data, complexity=45)

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        if not _suits_shared_trees(data):
            return boosting_cost(data, seconds_per_cell=3e-7, seconds_per_answer=2e-5)
        one_output = boosting_cost(data, seconds_per_cell=3e-6, seconds_per_answer=1e-4, shared=True)
        scores_read = MIN_FOLDS * _max_shared_rounds(data) * len(data) * len(data.features.classes)
        return Cost(one_output.training + 1.5e-9 * scores_read, one_output.answering)

    def fit_table(self, training: TrainingSet, prior: Floats) -> tuple[Forest, list[Floats]]:
        params, row_count = self.params, training.row_count
        hyperparameters = TreeHyperparameters(
            max_rounds=self.max_rounds(training, MAX_ROUNDS, steps_per_round=self.outputs.count),
            learning_rate=params.rate or min(max((row_count / 10**8) ** (1 / 3), 0.08), 0.2),
            initial_leaves=params.leaves or max(round(row_count ** (1 / 3) * 0.7), 4),
            max_leaves=params.leaves or MAX_LEAVES,
            l2=params.l2,
            min_rows_in_leaf=min(max(row_count // 100, 1), 10),
            min_gain=0.0,
            row_share=params.row_share,
            column_share=params.column_share,
            cuts_per_split=params.cuts or max(row_count // 1000, 8),
        )
        if self._shares_trees(training):
            hyperparameters = self._for_shared_trees(hyperparameters, training)
            shared_trees, test_scores = train_trees(SharedTreeTrainer, training, hyperparameters)
            return SharedForest(training.axes, prior, shared_trees, row_count), test_scores
        trees, test_scores = train_trees(TreeTrainer, training, hyperparameters)
        if self.outputs.is_binary and training.held_out_count and np.ptp(training.weights):
            # Trees overfit a thinly sampled class more than the other, and so drift from the true rate on new rows.
            rows, margins = np.concatenate([fold.test for fold in training.folds]), np.hstack(test_scores)[0]
            shift = platt_shift(margins, targets=training.targets[0, rows], weights=training.weights[rows])
            prior, test_scores = prior + shift, [scores + shift for scores in test_scores]
        return Forest(training.axes, prior, trees, row_count), test_scores

    def _shares_trees(self, training: TrainingSet) -> bool:
        if self.params.trees == "auto":
            return _suits_shared_trees(self.data)
        if self.params.trees == "shared" and training.directions.any():
            raise UsageError("Shared trees cannot keep a column monotone. Use trees=per-class.")
        return self.params.trees == "shared" and 1 < self.outputs.count <= MAX_OUTPUTS

    def _for_shared_trees(self, usual: TreeHyperparameters, training: TrainingSet) -> TreeHyperparameters:
        """A leaf needs rows of each class that it adds to, so trees are small where the classes are."""
        params, classes = self.params, self.outputs.count
        leaves = max(training.row_count // classes // ROWS_OF_A_CLASS_PER_LEAF, classes // CLASSES_PER_LEAF, 6)
        leaves = min(leaves, MAX_SHARED_LEAVES)
        return usual._replace(
            max_rounds=self.max_rounds(training, _max_shared_rounds(self.data), steps_per_round=1),
            learning_rate=params.rate or SHARED_RATE,
            initial_leaves=params.leaves or max(leaves // 4, 4),
            max_leaves=params.leaves or leaves,
            min_rows_in_leaf=min(usual.min_rows_in_leaf, 3),
            cuts_per_split=params.cuts or max(leaves // 24, 2),
        )

    def fit_lessons(self, training: TrainingSet) -> Forest | None:
        trees, _ = train_trees(TreeTrainer, training, FOR_LESSONS)
        return Forest(training.axes, np.zeros(self.outputs.count), trees, training.row_count) if trees else None

    def roots(self) -> Iterator["BoostedNode"]:
        """Yield the root of each tree."""
        for forest, _ in self.stages:
            for tree in range(len(forest.arrays.trees)):
                yield BoostedNode(self, forest, tree)

    def parts(self, kind: str) -> Iterator["BoostedNode"]:
        if kind == "nodes":
            for root in self.roots():
                yield from root.walk()

    def size(self) -> int:
        return sum(len(forest.arrays.nodes) for forest, _ in self.stages)

    def describe(self, depth: int | None) -> Iterator[str]:
        trees = sum(len(forest.arrays.trees) for forest, _ in self.stages)
        yield f"{counted(trees, 'tree')}, {counted(self.size(), 'node')}. A score is the sum of the leaves reached."
        yield from self.notes()
        for number, root in enumerate(self.roots(), 1):
            if depth is not None and number > SHOWN_TREES:
                yield f"... {counted(trees - SHOWN_TREES, 'more tree')}"
                return
            yield f"Tree {number:,}"
            yield from outline(root, depth)

    def draw(self, style: str, depth: int | None) -> Iterable[str]:
        """Draw the first tree, which takes the largest steps."""
        return picture(next(self.roots()), style, depth)


def _suits_shared_trees(data: Dataset) -> bool:
    """Return whether a tree for each class would be slow. Where it is not, it is a little more accurate."""
    classes, work = len(data.features.classes), round_work(data)
    return MIN_CLASSES_TO_SHARE <= classes <= MAX_OUTPUTS and work >= MIN_WORK_TO_SHARE and not data.schema.monotone


def _max_shared_rounds(data: Dataset) -> int:
    """Return the limit on the rounds, each of which reads a score for every row and class."""
    affordable = MAX_SCORES_READ // (len(data) * len(data.features.classes))
    return min(max(affordable, MIN_SHARED_ROUNDS), MAX_SHARED_ROUNDS)


class BoostedNode(Node):
    """A view of one node of a forest. Its `step` is what a case that ends here adds to the score of the class `scored`.

    An inner node's step is the mean over its training rows. Its `label` is the class that the step speaks for. In a
    tree that the classes share, a node adds to several: `steps` has them all by class, and `step` is the highest.
    """

    def __init__(self, owner: BoostedTrees, forest: Forest, tree: int, index: int = 0) -> None:
        """`index` counts from the tree's root, and `number` across the whole forest."""
        self._v_owner, self.forest, self.tree, self.index = owner, forest, tree, index
        self.number = int(forest.arrays.trees[tree, 0]) + index
        steps = sorted(forest.steps_at(tree, self.number).items(), key=lambda each: -each[1])
        self.steps: dict[str, float] = {owner.outputs.scored_labels[output]: step for output, step in steps}
        self.scored, self.step = next(iter(self.steps.items()))
        self.label = owner.outputs.favoured_class(np.array([self.step])) if owner.outputs.is_binary else self.scored

    @property
    def links(self) -> tuple[Self, ...]:  # type: ignore[override]
        left = int(self.forest.arrays.nodes[self.number, LEFT_CHILD])
        if not left:
            return ()
        owner = self.owner_as(BoostedTrees)
        return tuple(type(self)(owner, self.forest, self.tree, index) for index in (left, left + 1))

    @property
    def test(self) -> Condition | None:
        if self.parent is None:
            return None
        forest, parent = self.forest, self.parent.number
        is_left = self.index == forest.arrays.nodes[parent, LEFT_CHILD]
        selected = forest.left_bins(parent) if is_left else ~forest.left_bins(parent)
        return forest.split_axis(parent).condition(selected).spelled(self.owner.features)

    @property
    def support(self) -> float:
        return int(self.forest.support[self.number])

    @property
    def errors(self) -> float:
        data, node = self.owner.data, self
        is_error = data.y != data.features.classes.index(self.label)
        while node.parent is not None and (condition := node.test):
            is_error &= condition.test(data.cases)
            node = node.parent
        return int(is_error.sum())

    @property
    def verdict(self) -> str:
        steps = ", ".join(f"{step:+z.4f} for {label}" for label, step in self.steps.items())
        return f"{steps} ({self.support:,})"

    def traverse(self, case: "Case | Part") -> "BoostedNode":
        encoded, node = self.owner.encode(case), self
        while children := node.children:
            left, right = children
            goes_left = left.test
            node = left if goes_left and goes_left.test(encoded)[0] else right
        return node

    def identity(self) -> object:
        return self.forest is self.owner_as(BoostedTrees).lessons, self.number

    def signature(self) -> object:
        return tuple(self.path), tuple(self.steps.items())

    def as_dict(self) -> dict[str, Any]:
        return {
            "tree": self.tree + 1,
            "depth": self.depth,
            "test": self.phrase,
            "leaf": not self.links,
            "label": self.label,
            "support": self.support,
            "scored": self.scored,
            "step": self.step,
            "steps": self.steps,
        }
