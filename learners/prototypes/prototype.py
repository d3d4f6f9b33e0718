"""The persistent summary of one class."""

from collections.abc import Iterator
from typing import Any

from ..contract import Part
from ..encoding.features import Feature
from ..tables.table import Case


class Prototype(Part):
    """A class, as a weight for each feature. Each learner has a subclass, which holds what it stores."""

    def __init__(self, label: str, instances: int) -> None:
        self.label, self.instances = label, instances

    @property
    def support(self) -> float:
        return self.instances

    def similarity(self, case: "Case | Part") -> float:
        """This class's score for a case, exactly as classification computes it."""
        owner = self.owner
        return float(owner.scores(owner.encode(case))[0, owner.features.classes.index(self.label)])

    def weights(self, top: int | None = None) -> list[tuple[Feature, float]]:
        """The features that speak for the class, strongest first."""
        weights: list[tuple[Feature, float]] = self.owner.prototype_weights(self.label, top)
        return weights

    def mentions(self) -> Iterator[tuple[str, str]]:
        return ((feature.column, feature.value) for feature, _ in self.weights())

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"features": {f.phrase(): round(weight, 4) for f, weight in self.weights(8)}}

    def __str__(self) -> str:
        return f"{self.label} ({self.instances:,}): " + ", ".join(f"{f.phrase()} {w:+.2f}" for f, w in self.weights(8))
