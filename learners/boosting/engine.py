"""The boosting loop. One model is trained for each fold, side by side, and early stopping ends them all together."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import methodcaller

import numpy as np

from ..encoding.folds import Fold
from ..support.arrays import Flags, Floats, Ints
from ..support.derived import derived
from ..support.threads import checkpoint, parallel_map
from .axes import Axis

log = logging.getLogger("kbstore.progress")
ROUNDS_PER_CHECK = 10
"""The held-out loss is measured after every so many rounds."""
PATIENCE = 3
"""Training stops after so many checks in a row without progress."""
MIN_RELATIVE_PROGRESS, MIN_PROGRESS_PER_ROW = 0.0006, 0.0001
"""Progress is a fall in the mean held-out loss both by this share of it, and by this amount."""


@dataclass(frozen=True)
class TrainingSet:
    """A binned table and what to fit on it. Every matrix but `directions` has a column for each row of the table."""

    axes: tuple[Axis, ...]
    bins: Ints
    """uint8, axes by rows."""
    targets: Floats
    """float32, outputs by rows: the probability to reach."""
    weights: Floats
    """float32, for each row: how much it counts. Their mean is 1."""
    initial_scores: Floats
    """float32, outputs by rows: the scores that the model adds to."""
    directions: Ints
    """int64, outputs by axes: 1 where the output may only rise along the axis, -1 where it may only fall, or 0."""
    folds: Sequence[Fold]
    """One model is trained for each. If they have no test rows, there is no early stopping."""
    date_parts: Collection[str]
    """The columns that are derived from a date."""
    fixed_columns: Collection[str]
    """The columns whose cuts the user fixed."""

    @property
    def row_count(self) -> int:
        return int(self.bins.shape[1])

    @derived
    def bin_counts(self) -> Ints:
        return np.array([axis.size for axis in self.axes], np.int64)

    @derived
    def is_ordered(self) -> Flags:
        return np.array([axis.ordered for axis in self.axes], np.bool_)

    @derived
    def is_fixed(self) -> Flags:
        return np.array([axis.column in self.fixed_columns for axis in self.axes], np.bool_)

    @derived
    def held_out_count(self) -> int:
        """How many rows the folds hold out."""
        return sum(len(fold.test) for fold in self.folds)

    def out_of_fold(self, fold_scores: Sequence[Floats]) -> Floats:
        """Join the folds' scores: each row's from the fold that held it out or, if none did, their mean."""
        joined: Floats = np.mean(fold_scores, axis=0)
        for scores, fold in zip(fold_scores, self.folds, strict=True):
            joined[:, fold.test] = scores[:, fold.test]
        return joined

    def test_scores(self, fold_scores: Sequence[Floats]) -> list[Floats]:
        """Return each fold's scores for its own test rows."""
        return [scores.take(fold.test, axis=1) for scores, fold in zip(fold_scores, self.folds, strict=True)]


class Trainer(ABC):
    """Trains the models of one fold or more."""

    training: TrainingSet

    @abstractmethod
    def boost_round(self) -> None:
        """Add one round to the models."""

    @abstractmethod
    def mark_best(self) -> None:
        """Remember the present models as the best so far."""

    @abstractmethod
    def held_out_loss(self) -> float:
        """Return the total log loss of the folds' test rows."""

    def boost(self, rounds: int) -> float:
        """Add some rounds, and return the held-out loss after them."""
        for _ in range(rounds):
            checkpoint()
            self.boost_round()
        return self.held_out_loss()


def boost_with_early_stopping(trainers: Sequence[Trainer], max_rounds: int) -> int:
    """Boost every fold until the sum of their held-out losses stops falling. Return the best number of rounds.

    All keep the same number of rounds. Stopping each at its own best would flatter the held-out scores.
    """
    held_out_count = trainers[0].training.held_out_count
    best_loss = loss_at_last_progress = sum(trainer.held_out_loss() for trainer in trainers)
    rounds_done = best_rounds = checks_without_progress = 0
    while rounds_done < max_rounds and checks_without_progress < PATIENCE:
        rounds = min(ROUNDS_PER_CHECK, max_rounds - rounds_done)
        loss = sum(parallel_map(methodcaller("boost", rounds), trainers))
        rounds_done += rounds
        log.info("Boosting: round %d of at most %d", rounds_done, max_rounds)
        if loss < best_loss or not held_out_count:
            best_loss, best_rounds = loss, rounds_done
            for trainer in trainers:
                trainer.mark_best()
        min_progress = max(MIN_RELATIVE_PROGRESS * loss_at_last_progress, MIN_PROGRESS_PER_ROW * held_out_count)
        if loss < loss_at_last_progress - min_progress:
            loss_at_last_progress, checks_without_progress = loss, 0
        elif held_out_count:
            checks_without_progress += 1
    return best_rounds
