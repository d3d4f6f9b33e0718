"""The log loss that boosting lowers, and how a model's outputs stand for the classes.

Two classes have one output, the log odds of the positive class. Any other number of classes have an output each, under
a softmax. Scores and targets are arrays of outputs by rows.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ..encoding.dataset import Dataset
from ..encoding.features import Features
from ..support.arrays import Floats, Ints
from ..support.errors import UsageError, suggest
from ..support.stored import Stored, expect

WORDS_FOR_YES = ("yes", "y", "true", "t", "1", "1.0", "positive")
MIN_CLASS_WEIGHT = 0.01
"""A class whose rows all weigh 0 still needs a finite prior."""
MAX_LOG_ODDS = 30.0
"""Scores are clipped to this before they are exponentiated, so that single precision does not underflow."""


class Outputs(Stored):
    """`labels` are the classes, the positive one last. They keep their order when lessons change the classes' sizes."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = tuple(labels)

    @classmethod
    def of(cls, features: Features, positive: str) -> Self:
        """Order the classes. With no `positive` given, it is the one of two that means yes, or else the rarest."""
        classes = features.classes
        if not positive:
            meaning_yes = [label for label in classes if label.lower() in WORDS_FOR_YES]
            positive = meaning_yes[0] if len(classes) == 2 and meaning_yes else classes[-1]
        elif positive not in classes:
            raise UsageError(f"The parameter positive names no class: {positive!r}.{suggest(positive, classes)}")
        return cls([*(label for label in classes if label != positive), positive])

    def validate(self) -> None:
        expect(self.labels and all(type(label) is str for label in self.labels), "labels")

    @property
    def positive(self) -> str:
        return self.labels[-1]

    @property
    def is_binary(self) -> bool:
        return len(self.labels) == 2

    @property
    def scored_labels(self) -> tuple[str, ...]:
        """The class that each output scores."""
        return (self.positive,) if self.is_binary else self.labels

    @property
    def count(self) -> int:
        return len(self.scored_labels)

    @property
    def signs_for_positive(self) -> Ints:
        """For each output, 1 if raising it makes the positive class likelier, and otherwise -1."""
        return np.array([1 if label == self.positive else -1 for label in self.scored_labels])

    def favoured_class(self, amounts: Floats | Ints) -> str:
        """Return the class that gains most from adding `amounts` to the outputs."""
        if self.is_binary:
            return self.positive if amounts[0] > 0 else self.labels[0]
        return self.labels[int(amounts.argmax())]

    def outputs_and_signs(self, classes: Sequence[str]) -> tuple[Ints, Floats]:
        """Return, for each of `classes`, the output and the sign whose product is its score."""
        output_of = {label: output for output, label in enumerate(self.scored_labels)}
        signs = [1.0 if label in output_of else -1.0 for label in classes]
        return np.array([output_of.get(label, 0) for label in classes]), np.array(signs)

    def class_numbers(self, features: Features) -> Ints:
        """Return the number in `features.classes` of the class that each output scores."""
        number_of = {label: number for number, label in enumerate(features.classes)}
        return np.array([number_of[label] for label in self.scored_labels])

    def targets(self, data: Dataset) -> Floats:
        """Return float32 outputs by the rows in `data.order`: 1 where the row is of the output's class."""
        return np.equal.outer(self.class_numbers(data.features), data.y[data.order]).astype(np.float32)

    def prior(self, data: Dataset) -> Floats:
        """Return the scores whose probabilities are the classes' shares of the training rows' weight."""
        all_logs = np.log(np.maximum(data.class_weights, MIN_CLASS_WEIGHT))
        logs = all_logs[self.class_numbers(data.features)]
        prior: Floats = 2 * logs - all_logs.sum() if self.is_binary else logs - all_logs.mean()
        return prior


def probabilities(scores: Floats) -> Floats:
    """Return the sigmoid of one output, or the softmax of several. It works in place on one new array, for speed."""
    is_binary = len(scores) == 1
    result: Floats = -scores if is_binary else scores - scores.max(axis=0)
    np.maximum(result, -MAX_LOG_ODDS, out=result)
    np.minimum(result, MAX_LOG_ODDS, out=result)
    np.exp(result, out=result)
    if is_binary:
        result += 1
        np.reciprocal(result, out=result)
    else:
        result /= result.sum(axis=0)
    return result


def residuals_and_hessians(scores: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the negative gradient of the log loss, weight × (target − probability), and its Hessian's diagonal."""
    predicted = probabilities(scores)
    hessians = predicted * (1 - predicted)
    hessians *= weights
    if len(scores) > 1:  # All outputs step at once, which overshoots by this factor (Friedman 2001).
        hessians *= len(scores) / (len(scores) - 1)
    residuals = np.subtract(targets, predicted, out=predicted)
    residuals *= weights
    return residuals, hessians


def row_losses(scores: Floats, targets: Floats, weights: Floats) -> Floats:
    """Return the log loss of each row, times its weight. The targets are 0 or 1."""
    if len(scores) == 1:
        of_true_class = probabilities(np.where(targets > 0, scores, -scores))[0]
    else:
        of_true_class = (probabilities(scores) * targets).sum(axis=0)
    losses: Floats = -np.log(of_true_class) * weights
    return losses


def total_loss(scores: Floats, targets: Floats, weights: Floats) -> float:
    """Return the log loss, summed over the rows."""
    return float(row_losses(scores, targets, weights).sum(dtype=np.float64))
