"""From a table to a classifier."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .calibration import calibrate
from .classifier import Classifier
from .corrections import carry_over
from .dataset import Dataset, Rows
from .errors import counted, listing
from .instances import InstanceBase
from .kinds import Roles, infer
from .language.analyser import Analyser, Names
from .registry import learner_named
from .schema import Schema, spellings
from .selection.auto import choose, estimate
from .table import Table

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
    rows, name, params, selection = carried.rows, recipe.learner, recipe.params, None
    if name == "auto":
        name, params, kinds, selection = choose(Dataset(schema, rows), inferred.undecided, params)
        if kinds != schema.kinds:
            schema = Schema(kinds, schema.label)
            rows = rows._replace(keys=Rows.of(schema, rows.table).keys)
    kind = learner_named(name)
    log.info("Training %s on %s", kind.name, counted(rows.table.rows, "row"))
    if (texts := schema.named("text")) and (kind.reads_forms or recipe.interface is not None):
        sample = [text for column in texts for text in rows.table.columns[column].counts()]
        schema = Schema(schema.kinds, schema.label, Analyser(sample, recipe.interface))
        rows = rows._replace(table=schema.analyse(rows.table, recipe.names))
    schema.layout = tuple("" if column in inferred.ignored else column for column in table.columns)
    learner = kind.fitted(Dataset(schema, rows), params)
    outside = None if recipe.out_of_scope is None else schema.analyse(schema.align(recipe.out_of_scope), recipe.names)
    calibration = calibrate(learner, votes_too=recipe.learner == "auto", out_of_scope=outside)
    base = InstanceBase(schema.label, carried.next_id).added(rows, reuse=earlier.base.pages if earlier else ())
    classifier = Classifier(base, learner, calibration)
    if selection and not selection["estimate"]:  # Nothing was compared, so the rows held out to calibrate are unspent.
        selection["estimate"] = estimate(*calibration.held_out)
    classifier.selection = selection
    if earlier:
        classifier.forgotten, classifier.forgotten_classes = carried.forgotten, earlier.forgotten_classes
    reapplied = {"taught": carried.taught, "forgotten": carried.dropped}
    facts = {"ignored": inferred.ignored, "reapplied": reapplied, "estimate": selection and selection["estimate"]}
    warnings = inferred.warnings + _oddities(rows, schema.label) + (_omissions(earlier, classifier) if earlier else [])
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
