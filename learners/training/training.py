"""From a table to a classifier."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..answering.classifier import Classifier
from ..encoding.dataset import Rows
from ..encoding.inference import Roles, infer
from ..encoding.schema import Schema, spellings
from ..language.analyser import Names
from ..support.errors import counted, listing
from ..tables.table import Table
from .corrections import carry_over
from .fitting import Method, fit
from .registry import learner_named

log = logging.getLogger("kbstore.progress")


@dataclass(frozen=True)
class Recipe:
    """What the user asked of a training."""

    learner: str = "auto"
    params: Mapping[str, object] = field(default_factory=dict)
    roles: Roles = field(default_factory=Roles)
    out_of_scope: Table | None = None
    interface: str | None = None
    """The text of the interface file."""
    names: Names | None = None

    def check(self) -> None:
        """Refuse an unknown learner or parameter before any data is read."""
        if self.learner != "auto":
            learner_named(self.learner)(self.params)


@dataclass
class Outcome:
    """A new classifier, and what the user should know about how it was made."""

    classifier: Classifier
    warnings: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)


def train(table: Table, recipe: Recipe, earlier: Classifier | None = None) -> Outcome:
    """Train on `table`. What was taught to or forgotten by `earlier` is applied again, and its ids are kept."""
    inferred = infer(table, recipe.roles)
    schema = inferred.schema
    carried = carry_over(table, schema, earlier, [name for name, why in inferred.ignored.items() if why != "ignored"])
    rows = carried.rows
    method = Method(recipe.learner, recipe.params, recipe.out_of_scope, None, recipe.interface, recipe.names)
    classifier, cautions = fit(
        schema, rows, method, undecided=inferred.undecided, earlier=earlier, next_id=carried.next_id
    )
    selection = classifier.selection
    if earlier:
        classifier.forgotten, classifier.forgotten_classes = carried.forgotten, earlier.forgotten_classes
    reapplied = {"taught": carried.taught, "forgotten": carried.dropped}
    facts = {"ignored": inferred.ignored, "reapplied": reapplied, "estimate": selection and selection["estimate"]}
    warnings = (
        inferred.warnings
        + cautions
        + _oddities(rows, schema.label)
        + (_omissions(earlier, classifier) if earlier else [])
    )
    return Outcome(classifier, warnings, facts)


def schema_for(table: Table, roles: Roles) -> Schema:
    """The columns that training on `table` starts from."""
    return infer(table, roles).schema


def _omissions(old: Classifier, new: Classifier) -> list[str]:
    """Warnings of options that the version before was trained with and this one was not. None is remembered."""

    def options(classifier: Classifier) -> dict[str, bool]:
        return {
            "--interface": classifier.schema.interface is not None,
            "--out-of-scope": classifier.calibration.threshold is not None,
            "--semantic": bool(classifier.learned.settings.get("semantic")),
        }

    now = options(new)
    warnings = [
        f"The version before had {key}, and this one has not." for key, had in options(old).items() if had > now[key]
    ]
    came = [name for name in new.schema.kinds if not spellings(name, [*old.schema.kinds, old.schema.label])]
    if came and "" in old.schema.layout:
        warnings.append(f"This version uses and stores {listing(came)}, unlike the one before. Is --ignore missing?")
    return warnings


def _oddities(rows: Rows, label: str) -> list[str]:
    """Warnings about the classes, and about rows that contradict each other."""
    warnings = []
    counts = rows.table.columns[label].counts()
    if len(counts) == 1:
        warnings.append(f"Every row has the class {listing(counts)}, so that will be every answer.")
    elif single := [name for name, count in counts.items() if count == 1]:
        warnings.append(f"Only one row has the class {listing(single)}.")
    order = np.argsort(rows.keys, kind="stable")
    keys, identities = rows.keys[order], rows.identities(label)[order]
    clashes = np.flatnonzero((keys[1:] == keys[:-1]) & (identities[1:] != identities[:-1]) & ~rows.taught[order][1:])
    if len(clashes):
        first = clashes[order[clashes].argmin()]
        labels = rows.table.columns[label]
        pair = " and ".join(f"#{rows.ids[row]} ({labels[row]!r})" for row in order[first : first + 2].tolist())
        cases = counted(len(np.unique(keys[clashes])), "case")
        warnings.append(f"Identical rows have different labels in {cases}, such as {pair}.")
    return warnings
