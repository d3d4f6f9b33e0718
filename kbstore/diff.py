"""What changed between two versions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .ask import Lookups
from .learners.answering.classifier import Classifier
from .learners.columns.column import KIND_OPTIONS
from .learners.contract import Part
from .learners.corrections.side_effects import verdict
from .learners.encoding.same_case import pair_up
from .learners.instances import Instance
from .learners.support.arrays import Ints
from .learners.support.json_values import KeyedResult, Result, to_json
from .learners.training.options import ColumnOptions, declared
from .learners.training.trained import Trained
from .model import Model
from .readers import Data, Reading, read
from .versions.refs import Ref
from .versions.repository import Loaded, Repository


@dataclass(frozen=True, eq=False)
class ChangedPart(KeyedResult):
    """An instance or another part that only one version has: its `row` in `kb query`, and a line of `text`."""

    row: dict[str, Any]
    text: str

    def as_dict(self) -> dict[str, Any]:
        return {**to_json(self.row), "text": self.text}


@dataclass(frozen=True)
class Changed:
    """The objects of one kind that only the new version has, and those that only the old one has."""

    added: list[ChangedPart]
    removed: list[ChangedPart]


@dataclass(frozen=True)
class ChangedAnswer:
    """A row that the two versions answer differently."""

    row: int
    """Counted from 1."""
    values: dict[str, str]
    old: str | None
    new: str | None
    truth: str | None
    verdict: str | None
    """`better`, `worse` or `still wrong`; None where the rows have no labels."""


@dataclass(frozen=True)
class Diff(Result):
    """What differs between the versions `old` and `new`."""

    old: str
    new: str
    settings: dict[str, tuple[Any, Any]]
    """The learner, parameters, column kinds and the like that differ, each as (old, new)."""
    instances: Changed
    parts: dict[str, Changed]
    """For each kind of part that either learner has."""
    answers: list[ChangedAnswer] | None = None
    """The rows whose answer changed, if rows were given."""

    json_properties = ("rules", "nodes", "prototypes")

    @property
    def rules(self) -> Changed:
        return self.parts.get("rules", Changed([], []))

    @property
    def nodes(self) -> Changed:
        return self.parts.get("nodes", Changed([], []))

    @property
    def prototypes(self) -> Changed:
        return self.parts.get("prototypes", Changed([], []))

    def count(self, verdict: str) -> int:
        """Return how many changed answers are `better`, `worse` or `still wrong`."""
        return sum(each.verdict == verdict for each in self.answers or ())

    def as_dict(self) -> dict[str, Any]:
        """Return it as `--json` prints it, with a key for each kind of part."""
        values = super().as_dict()
        values |= values.pop("parts")
        if self.answers is not None:
            values |= {"better": self.count("better"), "worse": self.count("worse")}
        return values


def diff_versions(repository: Repository, old_ref: Ref, new_ref: Ref, on: Data | None, reading: Reading) -> Diff:
    """Return the settings, instances and parts in which two versions differ, and their changed answers `on` data."""
    old, new = repository.load(old_ref), repository.load(new_ref)
    before, after = _settings(old.trained), _settings(new.trained)
    settings = {key: (before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)}
    instances = Changed(
        added=_instances_only_in(new.classifier, old.classifier),
        removed=_instances_only_in(old.classifier, new.classifier),
    )
    parts = {}
    for kind in dict.fromkeys([*old.classifier.learned.part_kinds(), *new.classifier.learned.part_kinds()]):
        old_parts, new_parts = list(_parts(old.classifier, kind)), list(_parts(new.classifier, kind))
        parts[kind] = Changed(added=_parts_only_in(new_parts, old_parts), removed=_parts_only_in(old_parts, new_parts))
    answers = None if on is None else _changed_answers(old, new, on, reading)
    return Diff(old.ref, new.ref, settings, instances, parts, answers)


def _changed_answers(old: Loaded, new: Loaded, data: Data, reading: Reading) -> list[ChangedAnswer]:
    """Return the rows that two versions answer differently."""
    schema, lookups = new.classifier.schema, Lookups(reading.get("database"))
    table = read(data, schema, **reading)
    old_labels = Model(Ref.parse(old.ref), old, lookups).classify_many(table).labels
    new_labels = Model(Ref.parse(new.ref), new, lookups).classify_many(table).labels
    inputs = schema.align(table)
    truths = schema.align(table, labelled=True).columns[schema.label] if schema.label_in(table) else None
    changed = []
    for row, (was, now) in enumerate(zip(old_labels, new_labels, strict=True)):
        if was != now:
            truth = None if truths is None else truths[row]
            judged = None if truth is None else verdict(truth, was, now)
            changed.append(ChangedAnswer(row + 1, inputs.record(row), was, now, truth, judged))
    return changed


def _settings(trained: Trained) -> dict[str, Any]:
    classifier, recipe = trained.classifier, trained.recipe.as_dict()
    schema, learner = classifier.schema, classifier.learned
    settings = {"learner": learner.name, **learner.settings, "label": schema.label}
    settings |= {f"column {name}": kind for name, kind in schema.kinds.items()}
    settings |= {
        name: recipe.get(name) for name in declared(ColumnOptions) if name not in ("label", "use", *KIND_OPTIONS)
    }
    settings |= classifier.policy.settings() if classifier.policy else {}
    return settings | {"threshold": classifier.calibration.threshold, "interface": schema.interface}


def _instances_only_in(this: Classifier, that: Classifier) -> list[ChangedPart]:
    """Match instances by content, so that unrelated models compare too. Among copies, equal ids are paired first."""
    here, there = this.learner.data.rows, that.learner.data.rows
    ours, theirs = here.identities(this.schema.label), there.identities(that.schema.label)
    pairs = pair_up(ours + here.ids.astype(np.uint64), theirs + there.ids.astype(np.uint64))
    left: Ints = np.flatnonzero(pairs < 0)
    left = left[pair_up(ours[left], np.delete(theirs, pairs[pairs >= 0])) < 0]
    instances = (Instance.at(this.learner, row) for row in left.tolist())
    return [ChangedPart(each.as_dict(), str(each)) for each in instances]


def _parts(classifier: Classifier, kind: str) -> Iterator[tuple[object, Part]]:
    if kind in classifier.learned.part_kinds():
        yield from ((part.signature(), part) for part in classifier.learner.parts(kind))


def _parts_only_in(these: list[tuple[object, Part]], those: list[tuple[object, Part]]) -> list[ChangedPart]:
    theirs, only = Counter(signature for signature, _ in those), []
    for signature, part in these:
        theirs[signature] -= 1
        if theirs[signature] < 0:
            only.append(ChangedPart(part.as_dict(), part.in_context()))
    return only
