"""What changed between two versions."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .ask import Lookups
from .learners.answering.classifier import Classifier
from .learners.answering.decisions import Decisions
from .learners.answering.evaluating import labelled_rows
from .learners.answering.performance import Graded, Performance, row_costs
from .learners.answering.policy import Policy
from .learners.columns.column import KIND_OPTIONS
from .learners.columns.weights import row_weights
from .learners.contract import Part
from .learners.corrections.side_effects import verdict
from .learners.encoding.same_case import HashedRows, pair_up
from .learners.instances import Instance
from .learners.support.arrays import Floats, Ints, Words
from .learners.support.json_values import NOT_IN_JSON, KeyedResult, Result, to_json
from .learners.tables.column import Cells
from .learners.tables.label_sets import Label, label_text
from .learners.tables.table import Table
from .learners.tables.values import fold
from .learners.training.options import ColumnOptions, declared
from .learners.training.trained import Trained
from .model import Model
from .monitoring.gate import ClassChanges
from .readers import Data, Reading, read
from .storages import retrying
from .versions.following import Loaded
from .versions.refs import Ref
from .versions.repository import Repository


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
    old: Label | None
    new: Label | None
    truth: Label | None
    verdict: str | None
    """`better`, `worse` or `still wrong`; None where the row has no label."""
    weight: float = field(default=1.0, metadata=NOT_IN_JSON)
    """How much the row counts, where the mean of the labelled rows is 1."""


@dataclass(frozen=True)
class ComparedPerformance(Result):
    """How two versions fare on the same labelled `rows`. Both are judged by the `costs` of the version `costs_of`."""

    rows: int
    costs_of: str
    costs: dict[str, float]
    old: Performance
    new: Performance
    trained_on: tuple[int, int]
    """How many of the rows the old version was trained on, and how many the new one. Such rows flatter it."""

    json_properties = ("verdict",)

    @property
    def verdict(self) -> str:
        """Whether the new version's cost makes it `better` or `worse`, or is `equal`."""
        if math.isclose(self.new.cost, self.old.cost):
            return "equal"
        return "better" if self.new.cost < self.old.cost else "worse"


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
    performance: ComparedPerformance | None = None
    """The cost, accuracy, precision and coverage of both, if any of those rows has a label."""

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

    def cost_of(self, verdict: str) -> float:
        """Return the total cost that the `better` answers save, or that the `worse` ones add, each by its weight."""
        changed = [each for each in self.answers or () if each.verdict == verdict]
        truths = Cells.of(label_text(each.truth) for each in changed)
        policy = Policy(costs=self.performance.costs if self.performance else {})
        return float(row_costs(policy, truths, right=np.zeros(len(truths), bool)) @ [each.weight for each in changed])

    def as_dict(self) -> dict[str, Any]:
        """Return it as `--json` prints it, with a key for each kind of part."""
        values = super().as_dict()
        values |= values.pop("parts")
        if self.answers is not None:
            values |= {"better": self.count("better"), "worse": self.count("worse")}
        return values


def diff_versions(
    repository: Repository, old_ref: Ref, new_ref: Ref, on: Data | None, reading: Reading, *, with_parts: bool
) -> Diff:
    """Return the settings, instances and parts in which two versions differ, and their changed answers `on` data."""
    old, new = repository.load(old_ref), repository.load(new_ref)
    before, after = _settings(old.trained), _settings(new.trained)
    settings = {key: (before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)}
    instances = _changed_instances(old.classifier, new.classifier)
    parts = {}
    kinds = [*old.classifier.learned.part_kinds(), *new.classifier.learned.part_kinds()] if with_parts else []
    for kind in dict.fromkeys(kinds):
        old_parts, new_parts = list(_parts(old.classifier, kind)), list(_parts(new.classifier, kind))
        parts[kind] = Changed(added=_parts_only_in(new_parts, old_parts), removed=_parts_only_in(old_parts, new_parts))
    diff = Diff(old.ref, new.ref, settings, instances, parts)
    return diff if on is None else _with_answers(repository, diff, old, new, on, reading)


def _with_answers(repository: Repository, diff: Diff, old: Loaded, new: Loaded, data: Data, reading: Reading) -> Diff:
    """Add the rows that two versions answer differently and, if rows have labels, how each version fares on those.

    A renamed class is the same class under both names, in the answers and in the labels.
    """
    is_backwards = old.info.name == new.info.name and old.info.version > new.info.version
    older, newer = (new, old) if is_backwards else (old, new)
    renamed = _renamed_classes(repository, older, newer)

    def with_new_names(label: Label | None) -> Label | None:
        if isinstance(label, list):
            return sorted({renamed.get(each, each) for each in label})
        return label and renamed.get(label, label)

    schema, lookups = new.classifier.schema, Lookups(reading.get("database"))
    table = read(data, schema, **reading)
    old_answers, new_answers = (Model(each, lookups).classify_many(table) for each in (old, new))
    truths, weights = _true_labels(new.classifier, newer.trained.with_present_names(table))
    inputs, changed = schema.align(table), []
    for row, (was, now) in enumerate(zip(old_answers.labels, new_answers.labels, strict=True)):
        if was != now and with_new_names(was) != with_new_names(now):
            truth = with_new_names(schema.as_answer(truths[row])) if truths[row] else None
            judged = None if truth is None else verdict(truth, with_new_names(was), with_new_names(now))
            changed.append(ChangedAnswer(row + 1, inputs.record(row), was, now, truth, judged, weights.item(row)))
    performance = _compared(old_answers, new_answers, truths, weights, newer, renamed)
    return replace(diff, answers=changed, performance=performance)


@retrying
def _renamed_classes(repository: Repository, older: Loaded, newer: Loaded) -> dict[str, str]:
    """Return the name in `newer` of each class of `older` that was renamed or merged, as the release gate finds it."""
    if older.classifier.schema.multi_label != newer.classifier.schema.multi_label:
        return {}
    with repository.reading() as catalog:
        retracted = catalog.history(newer.info.name).retracted_uids()
    return ClassChanges.between(older.trained, newer.trained, retracted).renamed


def _true_labels(classifier: Classifier, table: Table) -> tuple[Cells, Floats]:
    """Return each row's label, spelled as the model's class, or "" where it has none; and its weight."""
    schema, labels, weights = classifier.schema, np.full(table.rows, "", object), np.ones(table.rows)
    table = schema.as_data_set(table)
    if schema.label_in(table) and (has_label := schema.has_label(table)).any():
        rows = labelled_rows(classifier, table)
        labels[has_label], weights[has_label] = rows.columns[schema.label].tolist(), row_weights(rows)
    return Cells.of(labels.tolist()), weights


def _compared(
    old: Decisions, new: Decisions, truths: Cells, weights: Floats, newer: Loaded, renamed: dict[str, str]
) -> ComparedPerformance | None:
    """Judge both versions' decisions for the rows that have a label, by the costs of the `newer` version."""
    has_label = ~truths.holds("")
    if not has_label.any():
        return None
    policy = newer.classifier.policy
    before, after = (
        Graded.of(each, truths, weights, renamed).where(has_label).performance(policy) for each in (old, new)
    )
    old_known, new_known = (
        int((each.classifier.learner.data.holds_copy(each.cases) & has_label).sum()) for each in (old, new)
    )
    costs = dict(policy.costs) if policy else {}
    return ComparedPerformance(int(has_label.sum()), newer.ref, costs, before, after, (old_known, new_known))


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


def _changed_instances(old: Classifier, new: Classifier) -> Changed:
    old_hashes, new_hashes = _instance_hashes(old, new), _instance_hashes(new, old)
    return Changed(
        added=_instances_only_in(new, new_hashes, old, old_hashes),
        removed=_instances_only_in(old, old_hashes, new, new_hashes),
    )


def _instance_hashes(this: Classifier, other: Classifier) -> Words:
    """Hash each instance's class and cells. Only the columns that both versions have count, if they share any."""
    rows = this.learner.data.rows
    hashed = HashedRows(this.schema, rows.table)
    shared = sorted(set(hashed.inputs) & set(map(fold, other.schema.kinds)))
    if shared and this.schema.kinds != other.schema.kinds:
        rows = rows._replace(keys=hashed.over(shared))
    return rows.identities(this.schema.label)


def _instances_only_in(this: Classifier, ours: Words, that: Classifier, theirs: Words) -> list[ChangedPart]:
    """Match instances by content, so that unrelated models compare too. Among copies, equal ids are paired first."""
    here, there = this.learner.data.rows, that.learner.data.rows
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
