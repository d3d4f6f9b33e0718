"""The rows that `svm-pro` is trained on, and the way between the solver's supports and stored prototypes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ...encoding.dataset import Dataset
from ...support.arrays import Floats, Ints
from .class_names import name_ids
from .self_training import self_trained
from .solver import NO_SUPPORT, Offset, Problem, Support
from .svm_prototype import SvmPrototype
from .vectors import Vectors


class Examples:
    """The instances of `data`, and after them the names of the classes in `named`. `vectors` has a row for each.

    With `balanced`, errors on a small class cost more. Otherwise, among long texts, a large class swallows it.
    """

    def __init__(
        self, data: Dataset, named: list[str], vectors: Vectors, width: int, cost: float, *, balanced: bool
    ) -> None:
        self.classes, self.counts = data.features.classes, data.features.class_counts
        numbers = {label: number for number, label in enumerate(self.classes)}
        self.ids = np.append(data.rows.ids, name_ids(named))
        self._by_id = np.argsort(self.ids, kind="stable")
        y = np.append(data.y, np.array([numbers[label] for label in named], np.int32))
        order = np.append(data.order, np.arange(len(data), len(y)))
        costs = cost * np.sqrt(self.counts.mean() / self.counts[y]) if balanced else np.full(len(y), float(cost))
        self.problem = Problem(vectors, width, y, costs, order)

    def support(self, prototype: SvmPrototype | None) -> Support:
        """Return those of a prototype's rows that are here, and still on the same side."""
        if prototype is None:
            return NO_SUPPORT
        ids, duals = prototype.supporting()
        rows = self._by_id.take(self.ids.searchsorted(ids, sorter=self._by_id), mode="clip")
        is_member = self.problem.y[rows] == self.classes.index(prototype.label)
        return Support(rows, duals).take((self.ids[rows] == ids) & (is_member == (duals > 0)))

    def supports(self, prototypes: Iterable[SvmPrototype]) -> dict[int, Support]:
        """Return the support of each class, from its prototype."""
        return dict(enumerate(map(self.support, prototypes)))

    def scores_without(self, prototypes: Iterable[SvmPrototype], rows: Ints) -> Floats:
        """Return the scores of some rows, from a warm restart that leaves them out, and any prior too."""
        order = self.problem.order
        problem = replace(self.problem, order=order[~np.isin(order, rows)])
        return problem.scores(problem.solve(self.supports(prototypes)), rows)

    def solved(self, starts: Iterable[SvmPrototype]) -> list[SvmPrototype]:
        """Return a new prototype for each class. The search for it begins at the one in `starts`, if any."""
        found = {each.label: each for each in starts}
        supports = self.problem.solve({c: self.support(found.get(label)) for c, label in enumerate(self.classes)})
        return self.problem.weigh(supports, lambda c, weights: self._prototype(c, supports[c], weights))

    def continued(
        self, old: Mapping[str, SvmPrototype], unsettled: Iterable[int], rewritten: set[str]
    ) -> list[SvmPrototype]:
        """Return each class's prototype, after solving the `unsettled` classes again from their `old` ones.

        A prototype is stored as a change to the old one, unless its label is in `rewritten`.
        """
        before = {c: old.get(self.classes[c]) for c in unsettled}
        offsets = {
            c: Offset(each.prior.terms, each.prior.strengths) for c, each in before.items() if each and each.prior
        }
        supports = self.problem.solve({c: self.support(each) for c, each in before.items()}, offsets, gently=True)

        def prototype(c: int, weights: Floats) -> SvmPrototype:
            was, support = before[c], supports[c]
            if was is None or was.label in rewritten:
                return self._prototype(c, support, weights, was.prior if was else None)
            return was.followed_by(int(self.counts[c]), self.ids[support.rows], support.duals, weights)

        found = {**old, **{each.label: each for each in self.problem.weigh(supports, prototype)}}
        return [found[label] for label in self.classes]

    def self_trained(self, starts: Iterable[SvmPrototype], unlabelled: Vectors) -> tuple[list[SvmPrototype], float]:
        """Return prototypes that have also learned from `unlabelled` rows, and how much that widened their leads.

        The part of the weights that comes from those rows is each prototype's prior.
        """
        problem, supports, widening = self_trained(self.problem, self.supports(starts), unlabelled, self.counts)
        own = {c: each.take(each.rows < len(self.ids)) for c, each in supports.items()}
        guessed = {c: each.take(each.rows >= len(self.ids)) for c, each in supports.items()}
        priors = problem.weigh(guessed, lambda c, weights: self._prototype(c, NO_SUPPORT, weights))
        return problem.weigh(own, lambda c, weights: self._prototype(c, own[c], weights, priors[c])), widening

    def _prototype(self, c: int, support: Support, weights: Floats, prior: SvmPrototype | None = None) -> SvmPrototype:
        ids = self.ids[support.rows]
        return SvmPrototype(self.classes[c], int(self.counts[c]), ids, support.duals, weights, prior=prior)
