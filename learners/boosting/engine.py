"""The gradient engine: models that descend the log loss side by side, one for each fold, and stop together.

Two classes have one output, the log odds of the second. More classes have an output each, under a softmax.
"""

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

STRIDE = 10
"""The held-out loss is measured after every so many rounds."""
PATIENCE = 3
LEAST_SHARE, LEAST_GAIN = 0.0006, 0.0001
"""A stride is progress if it lowers the mean loss by this share of it, and by this much."""
WIDEST_SCORE = 30.0
"""Beyond this, single precision would underflow."""


@dataclass(frozen=True)
class Objective:
    """What to fit. Every matrix has a column for each row of the table."""

    axes: tuple[Axis, ...]
    bins: Ints
    """uint8, axes by rows."""
    targets: Floats
    """float32, outputs by rows: the probability to reach."""
    start: Floats
    """float32, outputs by rows: the scores to add to."""
    directions: Ints
    """int64, outputs by axes: 1 where the output may only rise along the axis, -1 where it may only fall, or 0."""
    folds: Sequence[Fold]
    """One model is fitted for each. With no test rows, nothing stops them early."""
    date_parts: Collection[str]
    """The columns that are derived from a date."""

    @derived
    def sizes(self) -> Ints:
        return np.array([axis.size for axis in self.axes], np.int64)

    @derived
    def ordered(self) -> Flags:
        return np.array([axis.ordered for axis in self.axes], np.bool_)

    @derived
    def held_out(self) -> int:
        """How many rows the folds hold out."""
        return sum(len(fold.test) for fold in self.folds)

    def out_of_fold(self, scores: Sequence[Floats]) -> Floats:
        """Join the folds' scores: each row's from the fold that held it out or, if none did, their mean."""
        joined: Floats = np.mean(scores, axis=0)
        for own, fold in zip(scores, self.folds, strict=True):
            joined[:, fold.test] = own[:, fold.test]
        return joined


class FoldFit(ABC):
    """One fold's model in the making."""

    def __init__(self, objective: Objective, number: int, start: Floats) -> None:
        self.objective, self.fold = objective, objective.folds[number]
        self.random = np.random.default_rng(number)
        self.best_scores = start
        self.test_targets = objective.targets.take(self.fold.test, axis=1)

    @abstractmethod
    def step(self) -> None:
        """Take one round of steps."""

    @abstractmethod
    def scores(self) -> Floats:
        """Return the present scores, as float32 outputs by rows. Later steps leave the array unchanged."""

    def mark_best(self) -> None:
        """Remember the present model as the best so far."""
        self.best_scores = self.scores()

    def advance(self, rounds: int) -> float:
        """Take some rounds, and return the total held-out loss."""
        for _ in range(rounds):
            checkpoint()
            self.step()
        return total_loss(self.scores().take(self.fold.test, axis=1), self.test_targets)


def descend(fits: Sequence[FoldFit], most_rounds: int) -> int:
    """Advance every fold until their held-out loss together stops falling. Return the best number of rounds.

    All keep the same number of rounds. Stopping each at its own best would flatter the held-out scores.
    """
    held_out = fits[0].objective.held_out
    best = reference = sum(each.advance(0) for each in fits)
    done = waited = best_rounds = 0
    while done < most_rounds and waited < PATIENCE:
        rounds = min(STRIDE, most_rounds - done)
        loss = sum(parallel_map(methodcaller("advance", rounds), fits))
        done += rounds
        if loss < best or not held_out:
            best, best_rounds = loss, done
            for each in fits:
                each.mark_best()
        if loss < reference - max(LEAST_SHARE * reference, LEAST_GAIN * held_out):
            reference, waited = loss, 0
        elif held_out:
            waited += 1
    return best_rounds


def probabilities(scores: Floats) -> Floats:
    """Return the probability that each output stands for, in an array of the same shape."""
    odds: Floats = -scores if len(scores) == 1 else scores - scores.max(axis=0)
    np.exp(np.minimum(np.maximum(odds, -WIDEST_SCORE, out=odds), WIDEST_SCORE, out=odds), out=odds)
    if len(scores) == 1:
        odds += 1
        np.reciprocal(odds, out=odds)
    else:
        odds /= odds.sum(axis=0)
    return odds


def derivatives(scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Return the residuals (the negative gradient of the log loss) and the curvatures (its diagonal Hessian)."""
    predicted = probabilities(scores)
    curvatures = predicted * (1 - predicted)
    if len(scores) > 1:  # All outputs step at once, which overshoots by this factor (Friedman 2001).
        curvatures *= len(scores) / (len(scores) - 1)
    return np.subtract(targets, predicted, out=predicted), curvatures


def losses(scores: Floats, targets: Floats) -> Floats:
    """Return the log loss of each row. The targets are 0 or 1."""
    if len(scores) == 1:
        chances = probabilities(np.where(targets > 0, scores, -scores))[0]
    else:
        chances = (probabilities(scores) * targets).sum(axis=0)
    each: Floats = -np.log(chances)
    return each


def total_loss(scores: Floats, targets: Floats) -> float:
    """Return the log loss, summed over the rows."""
    return float(losses(scores, targets).sum(dtype=np.float64))
