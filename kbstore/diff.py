"""What changed between two versions."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .learners.answering.answers import Answers
from .learners.answering.classifier import Classifier
from .learners.instances import Instance
from .learners.support.arrays import Ints
from .learners.tables.table import Table
from .learners.training.corrections import partners

PART_KINDS = ("rules", "nodes", "prototypes")


@dataclass(frozen=True)
class Changed:
    """The objects of one kind that only the new version has, and those that only the old one has."""

    added: list[dict[str, Any]]
    removed: list[dict[str, Any]]


@dataclass(frozen=True)
class ChangedAnswer:
    row: int
    """Counted from 1."""
    values: dict[str, str]
    old: str | None
    new: str | None
    truth: str | None
    verdict: str | None
    """`better`, `worse` or `still wrong`; None where the rows have no labels."""


@dataclass(frozen=True)
class Diff:
    old: str
    new: str
    settings: dict[str, tuple[Any, Any]]
    """The learner, parameters, column kinds and the like that differ, each as (old, new)."""
    instances: Changed
    rules: Changed
    nodes: Changed
    prototypes: Changed
    answers: list[ChangedAnswer] | None = None
    """The rows whose answer changed, if rows were given."""

    def count(self, verdict: str) -> int:
        return sum(each.verdict == verdict for each in self.answers or ())

    def as_dict(self) -> dict[str, Any]:
        verdicts = {} if self.answers is None else {verdict: self.count(verdict) for verdict in ("better", "worse")}
        return asdict(self) | verdicts


def compare_versions(refs: tuple[str, str], old: Classifier, new: Classifier) -> Diff:
    before, after = _settings(old), _settings(new)
    settings = {key: (before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)}
    instances = Changed(_instances_only_in(new, old), _instances_only_in(old, new))
    parts = [Changed(_parts_only_in(new, old, kind), _parts_only_in(old, new, kind)) for kind in PART_KINDS]
    return Diff(*refs, settings, instances, parts[0], parts[1], parts[2])


def changed_answers(old: Answers, new: Answers, table: Table) -> list[ChangedAnswer]:
    schema = new.classifier.schema
    inputs = schema.align(table)
    truths = schema.align(table, labelled=True).columns[schema.label] if schema.label_in(table) else None
    changed = []
    for row, (was, now) in enumerate(zip(old.labels, new.labels, strict=True)):
        if was != now:
            truth = None if truths is None else truths[row]
            verdict = (
                None if truth is None else "better" if now == truth else "worse" if was == truth else "still wrong"
            )
            changed.append(ChangedAnswer(row + 1, inputs.record(row), was, now, truth, verdict))
    return changed


def _settings(classifier: Classifier) -> dict[str, Any]:
    schema, learner = classifier.schema, classifier.learned
    settings = {"learner": learner.name, **learner.settings, "label": schema.label}
    settings |= {f"column {name}": kind for name, kind in schema.kinds.items()}
    return settings | {"threshold": classifier.calibration.threshold, "interface": schema.interface}


def _instances_only_in(this: Classifier, that: Classifier) -> list[dict[str, Any]]:
    """By content, so that two unrelated models compare too. Of identical instances, equal ids are paired first."""
    here, there = this.learner.data.rows, that.learner.data.rows
    ours, theirs = here.identities(this.schema.label), there.identities(that.schema.label)
    pairs = partners(ours + here.ids.astype(np.uint64), theirs + there.ids.astype(np.uint64))
    left: Ints = np.flatnonzero(pairs < 0)
    left = left[partners(ours[left], np.delete(theirs, pairs[pairs >= 0])) < 0]
    instances = (Instance.at(this.learner, row) for row in left.tolist())
    return [each.as_dict() | {"text": str(each)} for each in instances]


def _parts_only_in(this: Classifier, that: Classifier, kind: str) -> list[dict[str, Any]]:
    theirs = Counter(part.signature() for part in that.learner.parts(kind))
    only = []
    for part in this.learner.parts(kind):
        theirs[signature := part.signature()] -= 1
        if theirs[signature] < 0:
            only.append(part.as_dict() | {"text": part.in_context()})
    return only
