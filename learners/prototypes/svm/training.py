"""Fitting the prototypes of `svm-pro`: from scratch, after a lesson, and with unlabelled texts.

A class with few examples gets one more, made from its name. Unlabelled texts are used by self-training: the model gives
pseudo-labels to those that it is most confident of, and is trained on them too.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...encoding.cases import Cases
from ...encoding.dataset import Dataset
from ...encoding.features import Features
from ...support.arrays import Floats, Ints
from ...support.hashing import hashes
from ...tables.column import Cells
from ...tables.table import Table
from ...tables.words import words
from .prototypes import SvmPrototype
from .solver import NO_SUPPORT, TOLERANCE, MultiLabelProblem, Offset, Problem, Support
from .vectorizer import Vectors

SMALL_DATA_ROWS = 500
"""Up to this many rows, training from scratch is as quick as updating."""
MAX_STALE_SHARE, MAX_STALE_CHANGES = 0.1, 25
"""The vocabulary is rebuilt once the instances added or removed exceed both this share and this number."""
LARGE_DATA_ROWS, SAMPLED_ROWS, FULL_SOLVE_EVERY = 20_000, 256, 200
"""On large data, a lesson is solved among a sample of the rows. After so many lessons, all rows take part again."""

PSEUDO_LABEL_SHARES = (0.3, 0.5, 0.7, 0.9)
"""The share of the unlabelled rows that each round of self-training may use."""
MAX_HELD_OUT = 200
"""A tenth of the unlabelled rows, up to this many, are held out to measure how much the margins grew."""
PSEUDO_LABEL_COST = 0.4
"""The cost of an error on a pseudo-label, as a share of that on a real label."""

FEW_EXAMPLES = 20
"""Up to this many instances, a class's name serves as one more example."""
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_GENERIC_LABELS = frozenset({"class", "label", "category", "intent", "true", "false"})


class TrainingSet:
    """The solver's problem, with the conversion between its support vectors and stored prototypes.

    `vectors` has a row for each instance of `data`, and then one for the name of each of `named_classes`. With
    `balanced`, errors on a small class cost more. Among long texts, a large class would otherwise absorb it.
    """

    def __init__(
        self, data: Dataset, named_classes: list[str], vectors: Vectors, width: int, cost: float, *, balanced: bool
    ) -> None:
        self.classes, self.counts = data.features.classes, data.features.class_counts
        numbers = {label: number for number, label in enumerate(self.classes)}
        self.ids = np.append(data.rows.ids, class_name_ids(named_classes))
        self._by_id = np.argsort(self.ids, kind="stable")
        y = np.append(data.y, np.array([numbers[label] for label in named_classes], np.int32))
        order = np.append(data.order, np.arange(len(data), len(y)))
        costs = cost * np.append(data.weights, np.ones(len(named_classes)))
        if balanced:
            costs *= np.sqrt(self.counts.mean() / self.counts[y])
        self.problem = Problem(vectors, width, y, costs, order)
        if data.schema.multi_label:
            self.problem = MultiLabelProblem(vectors, width, y, costs, order, data.members)

    def support(self, prototype: SvmPrototype | None) -> Support:
        """Return those of a prototype's support vectors that still exist, and are still on the same side."""
        if prototype is None:
            return NO_SUPPORT
        ids, duals = prototype.support_vectors()
        rows = self._by_id.take(self.ids.searchsorted(ids, sorter=self._by_id), mode="clip")
        is_member = self.problem.members(self.classes.index(prototype.label))[rows]
        return Support(rows, duals).take((self.ids[rows] == ids) & (is_member == (duals > 0)))

    def supports(self, prototypes: Iterable[SvmPrototype]) -> dict[int, Support]:
        """Return the support of each class, from its prototype."""
        return dict(enumerate(map(self.support, prototypes)))

    def scores_without(self, prototypes: Sequence[SvmPrototype], rows: Ints, *, with_priors: bool = False) -> Floats:
        """Return held-out scores for some rows, by solving again without them, and by default without any prior."""
        order = self.problem.order
        problem = replace(self.problem, order=order[~np.isin(order, rows)])
        priors = {c: each.prior for c, each in enumerate(prototypes) if with_priors and each.prior}
        offsets = {c: Offset(prior.terms, prior.term_weights) for c, prior in priors.items()}
        return problem.scores(self.supports(prototypes), rows, solving_with=offsets)

    def solve(self, starts: Iterable[SvmPrototype]) -> list[SvmPrototype]:
        """Return a new prototype for each class. Its prototype in `starts`, if any, serves as a warm start."""
        found = {each.label: each for each in starts}
        supports = self.problem.solve({c: self.support(found.get(label)) for c, label in enumerate(self.classes)})
        return self.problem.map_weights(supports, lambda c, weights: self._prototype(c, supports[c], weights))

    def update(
        self, old: Mapping[str, SvmPrototype], classes_to_solve: Iterable[int], rewritten: set[str]
    ) -> list[SvmPrototype]:
        """Return each class's prototype, after solving `classes_to_solve` again from their `old` prototypes.

        A new prototype is stored as a difference from the old one, unless its label is in `rewritten`.
        """
        before = {c: old.get(self.classes[c]) for c in classes_to_solve}
        offsets = {
            c: Offset(each.prior.terms, each.prior.term_weights) for c, each in before.items() if each and each.prior
        }
        starts = {c: self.support(each) for c, each in before.items()}
        supports = self.problem.solve(starts, offsets, minimal_change=True)

        def prototype(c: int, weights: Floats) -> SvmPrototype:
            previous, support = before[c], supports[c]
            if previous is None or previous.label in rewritten:
                return self._prototype(c, support, weights, previous.prior if previous else None)
            return previous.updated(int(self.counts[c]), self.ids[support.rows], support.duals, weights)

        found = {**old, **{each.label: each for each in self.problem.map_weights(supports, prototype)}}
        return [found[label] for label in self.classes]

    def adjust(
        self, old: Mapping[str, SvmPrototype], classes_to_solve: Iterable[int], terms: Ints, width: int
    ) -> list[SvmPrototype]:
        """As `update`, where these rows are only some of the instances. The duals of the others stay as they are.

        The vectors number only their own `terms`, out of `width`.
        """
        problem, before = self.problem, {c: old[self.classes[c]] for c in classes_to_solve}
        starts = {c: self.support(each) for c, each in before.items()}
        own = dict(problem.map_weights(starts, lambda c, weights: (c, weights)))
        others = {c: Offset(np.arange(len(terms)), each.at(terms) - own[c]) for c, each in before.items()}
        supports = problem.solve(starts, others, minimal_change=True)

        def prototype(c: int, weights: Floats) -> SvmPrototype:
            change, (was, now) = np.zeros(width, np.float32), np.zeros((2, len(self.ids)), np.float32)
            change[terms] = weights - own[c]
            was[starts[c].rows], now[supports[c].rows] = starts[c].duals, supports[c].duals
            return before[c].adjusted(int(self.counts[c]), self.ids[was != now], now[was != now], change)

        found = {**old, **{each.label: each for each in problem.map_weights(supports, prototype)}}
        return [found[label] for label in self.classes]

    def solve_with_unlabelled(
        self, starts: Iterable[SvmPrototype], unlabelled: Vectors
    ) -> tuple[list[SvmPrototype], float]:
        """Return prototypes that have also learned from `unlabelled` rows, and the `SelfTraining.margin_ratio`.

        The part of the weights that comes from those rows is each prototype's prior.
        """
        problem, supports, margin_ratio = self_train(self.problem, self.supports(starts), unlabelled, self.counts)
        own = {c: each.take(each.rows < len(self.ids)) for c, each in supports.items()}
        pseudo_labelled = {c: each.take(each.rows >= len(self.ids)) for c, each in supports.items()}
        priors = problem.map_weights(pseudo_labelled, lambda c, weights: self._prototype(c, NO_SUPPORT, weights))
        return problem.map_weights(own, lambda c, weights: self._prototype(c, own[c], weights, priors[c])), margin_ratio

    def _prototype(self, c: int, support: Support, weights: Floats, prior: SvmPrototype | None = None) -> SvmPrototype:
        ids = self.ids[support.rows]
        return SvmPrototype(self.classes[c], int(self.counts[c]), ids, support.duals, weights, prior=prior)


class DataChange:
    """What a correction changed between the instances `before` and `after` it.

    `stale_changes` counts the instances that were added or removed since the vocabulary was built.
    """

    def __init__(self, before: Dataset, after: Dataset, stale_changes: int) -> None:
        self.before, self.after = before, after
        ids, known = after.rows.ids, before.rows.ids
        stays = np.isin(known, ids)
        self.kept_rows = np.flatnonzero(stays)
        """The rows of `before` that are still there."""
        self.removed_ids = known[~stays]
        """The ids of the instances that are gone."""
        self.added_rows = np.arange(len(self.kept_rows), len(ids))
        """The new rows of `after`."""
        self.keeps_order = np.array_equal(known[self.kept_rows], ids[: len(self.kept_rows)])
        self.relabelled_ids = np.empty(0, np.int64)
        """The ids of the instances that moved to another class."""
        if self.keeps_order:
            moved = before.identities[self.kept_rows] != after.identities[: len(self.kept_rows)]
            self.relabelled_ids = known[self.kept_rows][moved]
        self.stale_changes = stale_changes + len(self.added_rows) + len(self.removed_ids)
        self.is_small = len(after) <= SMALL_DATA_ROWS

    def can_keep_vocabulary(self, *, force: bool) -> bool:
        """Return whether the terms should keep their numbers and IDF. With `force`, they do wherever they can."""
        features = self.after.features
        if not self.keeps_order:
            return False
        if force:
            return True
        if self.stale_changes > max(MAX_STALE_SHARE * len(self.after), MAX_STALE_CHANGES):
            return False
        if len(self.removed_ids):  # A threshold may be a forgotten instance's number.
            return not (self.is_small or features.numeric)
        # A small table has few terms, so it is cheap to store again.
        return not self.is_small or bool(features.texts)

    def sampled_rows(self) -> Ints | None:
        """Return the rows among which a lesson to large data is solved, or None if all rows must take part.

        They are the latest lessons, and a sample that keeps the weights of common terms in balance.
        """
        data, added = self.after, len(self.added_rows)
        recent = self.stale_changes % FULL_SOLVE_EVERY
        if len(data) < LARGE_DATA_ROWS or data.schema.weight or not 0 < added <= recent:
            return None
        has_new_class = len(data.features.classes) > len(self.before.features.classes)
        if has_new_class or len(self.removed_ids) or len(self.relabelled_ids):
            return None
        sample = data.order.take(self.stale_changes * SAMPLED_ROWS + np.arange(SAMPLED_ROWS), mode="wrap")
        return np.union1d(sample, np.arange(len(data) - recent, len(data)))

    def classes_to_solve(self, old: Mapping[str, SvmPrototype], new: list[Vectors], rewritten: set[str]) -> list[int]:
        """Return the classes whose `old` prototypes may no longer be optimal. `new` holds the added rows.

        A prototype stays optimal if its class is unchanged and every new row lies beyond its margin. Those in
        `rewritten` depend on a forgotten instance, and are always solved again.
        """
        features, highest_score = self.after.features, dict.fromkeys(old, -1.0)
        is_full_solve_due = len(self.added_rows) > self.stale_changes % FULL_SOLVE_EVERY
        if len(self.relabelled_ids) or (is_full_solve_due and len(self.after) >= LARGE_DATA_ROWS):
            return list(range(len(features.classes)))
        if new:
            vectors = Vectors.stacked(new)
            terms, places = np.unique(vectors.indices, return_inverse=True)
            local = Vectors(vectors.starts, places, vectors.values)
            highest_score = {label: float(local.dot(each.at(terms)).max()) for label, each in old.items()}
        taught = set(self.after.memberships.take(self.added_rows).indices.tolist())
        counts = features.class_counts.tolist()
        affected = []
        for c, label in enumerate(features.classes):
            changed = c in taught or label in rewritten or old[label].instances != counts[c]
            if changed or highest_score[label] > TOLERANCE - 1:
                affected.append(c)
        return affected


class SelfTraining(NamedTuple):
    problem: Problem
    """The labelled rows, and after them the unlabelled ones with their pseudo-labels."""
    supports: dict[int, Support]
    margin_ratio: float
    """The factor by which the margin between the two best classes grew, on held-out rows."""


def self_train(
    labelled: Problem, supports: dict[int, Support], unlabelled: Vectors, class_counts: Ints
) -> SelfTraining:
    """Solve a problem again with some `unlabelled` rows, which are in random order, starting from `supports`.

    Each class gets pseudo-labels in proportion to its instances, or those that start well would absorb the others.
    """
    first, count = len(labelled.y), len(unlabelled)
    vectors, rows = Vectors.stacked([labelled.vectors, unlabelled]), np.arange(first, first + count)
    held_out = min(count // 10, MAX_HELD_OUT)
    costs = np.append(labelled.costs, np.full(count, PSEUDO_LABEL_COST * np.median(labelled.costs)))
    pseudo_labels = np.full(count, -1)
    problem = Problem(vectors, labelled.width, np.append(labelled.y, pseudo_labels), costs, labelled.order)
    scores = problem.scores(supports, rows)
    margins_before = _margins(scores[:held_out]).sum()
    for share in PSEUDO_LABEL_SHARES:
        pseudo_labels, quotas = scores.argmax(axis=1), np.ceil(share * count * class_counts / class_counts.sum())
        chosen = rows[held_out:][_most_confident(pseudo_labels[held_out:], _margins(scores[held_out:]), quotas)]
        y = np.append(labelled.y, pseudo_labels)
        problem = Problem(vectors, labelled.width, y, costs, np.append(labelled.order, chosen))
        supports = problem.solve(
            {c: support.take((support.duals > 0) == (y[support.rows] == c)) for c, support in supports.items()}
        )
        scores = problem.scores(supports, rows)
    margin_ratio = float(_margins(scores[:held_out]).sum() / margins_before) if margins_before else 1.0
    return SelfTraining(problem, supports, max(margin_ratio, 1.0))


def _margins(scores: Floats) -> Floats:
    """Return how far each row's best score is above its second."""
    best = np.sort(scores, axis=1)[:, -2:]
    margins: Floats = best[:, -1] - best[:, 0]
    return margins


def _most_confident(pseudo_labels: Ints, margins: Floats, quotas: Floats) -> Ints:
    """Return, for each class, the rows with that pseudo-label and the widest margins, up to its quota."""
    order = np.lexsort((-margins, pseudo_labels))
    ranks = np.arange(len(order)) - pseudo_labels[order].searchsorted(pseudo_labels[order])
    return order[ranks < quotas[pseudo_labels[order]]]


def name_as_text(label: str) -> str:
    """Return the words of a label, or "" if it is a code.

    >>> [name_as_text(label) for label in ("card_not_working", "PlayMusic", "天気", "c17", "label_3", "B")]
    ['card not working', 'play music', '天気', '', '', '']
    """
    found = words(_CAMEL_CASE.sub(" ", label))
    real = [word for word in found if not any(map(str.isdigit, word)) and len(word.encode()) > 2]
    return " ".join(found) if set(real) - _GENERIC_LABELS else ""


def classes_to_name(features: Features) -> list[str]:
    """Return the classes whose names serve as examples. That needs every column to be text."""
    if not features.reading.learns_from_class_names:
        return []
    if not features.texts or features.nominal or features.numeric or features.sets:
        return []
    counts = zip(features.classes, features.class_counts.tolist(), strict=True)
    return sorted(label for label, count in counts if count <= FEW_EXAMPLES and name_as_text(label))


def class_name_cases(features: Features, labels: list[str]) -> Cases:
    """Return a case for each label, with its words in every text column."""
    cells = Cells.of(map(name_as_text, labels))
    return Cases.encode(features, Table(dict.fromkeys(features.texts, cells), len(labels)))


def class_name_texts(features: Features, labels: list[str]) -> list[tuple[str, ...]]:
    return [(name_as_text(label),) * len(features.texts) for label in labels]


def class_name_ids(labels: list[str]) -> Ints:
    """Return an id for each name's example. It is negative, unlike an instance's."""
    ids: Ints = -1 - (hashes(labels) >> np.uint64(34)).astype(np.int64)
    return ids
