"""A classifier with what outlives its training: the recipe and the corrections. This is what a version holds."""

from dataclasses import dataclass, field

from ..answering.classifier import Classifier
from ..parameters import declared
from ..support.stored import Stored, expect
from .corrections import Correction, Corrections, ForgottenRows
from .recipe import OutOfScope, Recipe


@dataclass(eq=False)
class Trained(Stored):
    """The content of a version, and the root of an export."""

    classifier: Classifier
    recipe: Recipe
    corrections: Corrections

    @classmethod
    def from_format_1(cls, classifier: Classifier) -> "Trained":
        """Work out the recipe and the corrections of a format 1 version, which stored its classifier alone."""
        schema, learner = classifier.schema, classifier.learned
        defaults = {parameter.name: parameter.default for parameter in declared(learner.Params)}
        params = {name: value for name, value in learner.settings.items() if value != defaults.get(name)}
        semantic = params.pop("semantic", None)
        taught = classifier.base.taught_rows()
        lessons = [] if taught is None else taught.ids.tolist()
        recipe = Recipe(
            learner="auto" if classifier.selection else learner.name,
            params={} if classifier.selection and not schema.named("text") else params,
            label=schema.label,
            interface=schema.interface,
            out_of_scope=None if classifier.calibration.threshold is None else OutOfScope({}),
            semantic=semantic,
            columns=dict.fromkeys(schema.kinds, ""),
            left_out=None if "" in schema.layout else {},
            rows=len(classifier.base) - len(lessons),
        )
        log = [Correction("forget class", None, None, None, classes=(each,)) for each in classifier.forgotten_classes]
        log += [Correction("learn", None, None, None, ids=(id_,)) for id_ in lessons]
        forgotten = None
        if len(classifier.forgotten):
            forgotten = ForgottenRows(schema.replace(analyser=None), classifier.forgotten)
        return cls(classifier, recipe, Corrections(forgotten_rows=forgotten).added(log))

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
