"""A classifier with what outlives its training: the recipe and the corrections. This is what a version holds."""

from dataclasses import dataclass, field, fields

from ..answering.classifier import Classifier
from ..columns.labels import respell_labels
from ..corrections.log import Corrections
from ..corrections.refitting import Corrected, InstanceChanges
from ..support.stored import Stored, expect
from ..tables.table import Table
from ..tables.values import MISSING
from .recipe import Recipe


@dataclass(eq=False)
class Trained(Stored):
    """The content of a version, and the root of an export."""

    classifier: Classifier
    recipe: Recipe
    corrections: Corrections

    def renamed_classes(self) -> dict[str, str]:
        """Return the present name of each class that corrections renamed or merged into another."""
        names: dict[str, str] = {}
        for each in self.corrections:
            if each.action == "rename class" and each.old_label and each.label:
                names = {old: each.label if new == each.old_label else new for old, new in names.items()}
                names[each.old_label] = each.label
        return {old: new for old, new in names.items() if old not in self.classifier.classes}

    def with_present_names(self, table: Table) -> Table:
        """Return labelled rows, as they were read, with each renamed or merged class under its present name."""
        schema = self.classifier.schema
        if not schema.label_in(table) or not (names := self.renamed_classes()):
            return table
        table = schema.with_label_column(table)
        column = schema.label_in(table)[0]
        labels = respell_labels(table.columns[column].compact(), [*self.classifier.classes, *names])
        renamed = labels.map(lambda cell: cell if cell in MISSING else schema.renamed(schema.label_cell(cell), names))
        return table.having(table.columns | {column: renamed})

    def has_lost_unlabelled_gain(self, since: "Trained") -> bool:
        """Return whether it lacks what an earlier version had learned from unlabelled texts."""
        return since.classifier.learned.has_unlabelled_gain and not self.classifier.learned.has_unlabelled_gain

    def with_changes(self, corrected: Corrected) -> "NewVersion":
        """Return this version's recipe with a corrected classifier and its log."""
        trained = Trained(corrected.classifier, self.recipe, corrected.log)
        changes = {each.name: getattr(corrected, each.name) for each in fields(InstanceChanges)}
        if trained.has_lost_unlabelled_gain(since=self):
            lost = "This version lacks what was learned from the unlabelled texts. Train again to get that back."
            changes["warnings"] = [*corrected.warnings, lost]
        return NewVersion(trained, corrections=[each.number for each in corrected.made], **changes)

    def validate(self) -> None:
        expect(isinstance(self.classifier, Classifier), "a classifier")
        expect(isinstance(self.recipe, Recipe) and isinstance(self.corrections, Corrections), "a recipe and its log")


@dataclass(frozen=True, kw_only=True)
class ChangeSummary(InstanceChanges):
    """What the user should know about how a version was made. `NewVersion` and the public `Change` share it."""

    ignored: dict[str, str] = field(default_factory=dict)
    """The columns that training left out, each with the reason."""
    notes: dict[str, str] = field(default_factory=dict)
    """For each input column whose kind training had to infer: what it inferred, and how to override that."""
    unlabelled: int = 0
    """How many rows were left out for having no label."""
    unlabelled_texts: int = 0
    """How many different texts of the option `unlabelled` training learned from."""
    repeats_recipe: bool = False
    """Whether training took its options from the previous version."""
    reapplied: dict[str, int] = field(default_factory=dict)
    """How many rows training carried over as `taught`, left out as `forgotten` or `erased`, and `relabelled`."""
    banned: dict[int, int] = field(default_factory=dict)
    """How many rows of the training data each ban took, by its number."""
    corrections: list[int] = field(default_factory=list)
    """The numbers of the corrections that were made, by which they can be retracted."""


@dataclass(frozen=True)
class NewVersion(ChangeSummary):
    """The content of a new version, before it is committed, with the summary of how it was made."""

    trained: Trained
