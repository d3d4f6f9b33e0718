"""A classifier with what outlives its training: the recipe and the corrections. This is what a version holds."""

from dataclasses import dataclass, field

from ..answering.classifier import Classifier
from ..support.stored import Stored, expect
from .corrections import Corrections
from .recipe import Recipe


@dataclass(eq=False)
class Trained(Stored):
    """The content of a version, and the root of an export."""

    classifier: Classifier
    recipe: Recipe
    corrections: Corrections

    def validate(self) -> None:
        expect(isinstance(self.classifier, Classifier), "a classifier")
        expect(isinstance(self.recipe, Recipe) and isinstance(self.corrections, Corrections), "a recipe and its log")


@dataclass(frozen=True)
class Outcome:
    """The content of a new version, and what its user should know about how it was made."""

    trained: Trained
    warnings: list[str] = field(default_factory=list)
    ignored: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    unlabelled: int = 0
    reapplied: dict[str, int] = field(default_factory=dict)
    repeats_recipe: bool = False
    learned: list[int] = field(default_factory=list)
    forgotten: list[int] = field(default_factory=list)
    left_out: list[int] = field(default_factory=list)
    relabelled: list[int] = field(default_factory=list)
