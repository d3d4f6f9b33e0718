"""The persistent summary of one class."""

from collections.abc import Iterator
from typing import Any, Protocol

from ..contract import Part
from ..encoding.features import Feature
from ..support.stored import expect
from ..tables.table import Case

SHOWN_FEATURES = 8


class PrototypeOwner(Protocol):
    """A learner whose parts are prototypes."""

    def prototype_weights(self, label: str, top: int | None) -> list[tuple[Feature, float]]:
        """Return the `top` features that speak for a class, strongest first; None returns all."""


class Prototype(Part):
    """A class, as a weight for each feature. Each learner has a subclass, which holds what it stores."""

    def __init__(self, label: str, instances: int) -> None:
        self.label, self.instances = label, instances

    @property
    def support(self) -> float:
        return self.instances

    def similarity(self, case: "Case | Part") -> float:
        """Return this class's score for `case`, a text, a dict of columns or an instance, as classification does."""
        owner = self.owner
        return float(owner.scores(owner.encode(case))[0, owner.features.classes.index(self.label)])

    def weights(self, top: int | None = None) -> list[tuple[Feature, float]]:
        """Return the features that speak for the class with their weights, strongest first: the `top`, or all."""
        return self.owner_as(PrototypeOwner).prototype_weights(self.label, top)

    def mentions(self) -> Iterator[tuple[str, str]]:
        return ((feature.column, feature.value) for feature, _ in self.weights())

    def as_dict(self) -> dict[str, Any]:
        features = {feature.phrase(): round(weight, 4) for feature, weight in self.weights(SHOWN_FEATURES)}
        return super().as_dict() | {"features": features}

    def __str__(self) -> str:
        features = ", ".join(f"{feature.phrase()} {weight:+.2f}" for feature, weight in self.weights(SHOWN_FEATURES))
        return f"{self.label} ({self.instances:,}): {features}"

    def validate(self) -> None:
        expect(isinstance(self.label, str) and isinstance(self.instances, int), "a prototype's label and size")


def similarity_summary(label: str, leader: str) -> str:
    """Return the first sentence of the reason for the class `label`, where `leader` has the best score."""
    if label == leader:
        return f"It is most similar to the prototype of {label}."
    return f"It is less similar to the prototype of {label} than to that of {leader}."
