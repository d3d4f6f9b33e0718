"""How a boosted model's outputs stand for the classes."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ..encoding.dataset import Dataset
from ..encoding.features import Features
from ..support.arrays import Floats, Ints
from ..support.errors import UsageError, suggest
from ..support.stored import Stored, expect

AFFIRMATIVE = ("yes", "y", "true", "t", "1", "1.0", "positive")


class Outputs(Stored):
    """`labels` are the classes, the positive one last. They keep their order when lessons change the classes' sizes.

    Two classes have one output, the log odds of the positive one. Any other number of classes have an output each.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = tuple(labels)

    @classmethod
    def of(cls, features: Features, positive: str) -> Self:
        """Order the classes. With no `positive` given, it is the one of two that means yes, or else the rarest."""
        classes = features.classes
        if not positive:
            affirmative = (label for label in classes if len(classes) == 2 and label.lower() in AFFIRMATIVE)
            positive = next(affirmative, classes[-1])
        elif positive not in classes:
            raise UsageError(f"The parameter positive names no class: {positive!r}.{suggest(positive, classes)}")
        return cls([*(label for label in classes if label != positive), positive])

    def validate(self) -> None:
        expect(self.labels and all(type(label) is str for label in self.labels), "labels")

    @property
    def positive(self) -> str:
        return self.labels[-1]

    @property
    def named(self) -> tuple[str, ...]:
        """The class that each output speaks for."""
        return self.labels[1:] if len(self.labels) == 2 else self.labels

    @property
    def count(self) -> int:
        return len(self.named)

    @property
    def favour(self) -> Ints:
        """For each output, 1 if raising it makes the positive class likelier, and otherwise -1."""
        return np.array([1 if label == self.positive else -1 for label in self.named])

    def favoured(self, amounts: Floats | Ints) -> str:
        """Return the class that gains most from adding `amounts` to the outputs."""
        return self.labels[int(amounts[0] > 0) if len(self.labels) == 2 else int(amounts.argmax())]

    def of_classes(self, classes: Sequence[str]) -> tuple[Ints, Floats]:
        """Return, for each class, the output and the sign that make its score."""
        place = {label: number for number, label in enumerate(self.named)}
        signs = [1.0 if label in place else -1.0 for label in classes]
        return np.array([place.get(label, 0) for label in classes]), np.array(signs)

    def targets(self, data: Dataset) -> Floats:
        """Return float32 outputs by the rows in `data.order`: 1 where the row is of the output's class."""
        return np.equal.outer(self.numbers(data.features), data.y[data.order]).astype(np.float32)

    def prior(self, features: Features) -> Floats:
        """Return the outputs that give the classes' shares."""
        logs = np.log(features.class_counts)
        own = logs[self.numbers(features)]
        prior: Floats = 2 * own - logs.sum() if len(self.labels) == 2 else own - logs.mean()
        return prior

    def numbers(self, features: Features) -> Ints:
        """Return the number in `features.classes` of the class that each output speaks for."""
        number = {label: place for place, label in enumerate(features.classes)}
        return np.array([number[label] for label in self.named])
