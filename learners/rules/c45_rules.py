"""C4.5rules (Quinlan 1993): the paths of an unpruned tree, with literals and then whole rules pruned away."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..columns.schema import FORMS
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.features import Features
from ..parameters import parameter
from ..support.arrays import Floats, Ints, Words
from ..support.derived import derived
from ..support.stored import expect
from ..support.threads import parallel_map
from ..trees.c45 import branch_test, grow_unpruned
from ..trees.kernels.arrays import LEAF, TreeArrays
from ..trees.kernels.pruning import z_score
from .kernels.pruning import drop_literals, select_rules
from .matching import CompiledTests, class_sets, sizes
from .rule import DefaultRule, Rule, StoredLiteral, stored_literal
from .rule_set import RuleParams, RuleSet

STARTS = (0, 0.5, 1)
"""The description length has many local minima. A search starts from each of these shares of the best rules."""


@dataclass(frozen=True)
class C45RulesParams(RuleParams):
    confidence: float = parameter(0.25, "The confidence of pruning: less drops more literals.", low=0.0001, high=0.5)
    min_cases: int = parameter(2, "The instances that two branches of the tree must each have.", low=1)
    ordered: bool = parameter(False, "The first satisfied rule of the list answers, rather than the most accurate.")


class C45Rules(RuleSet[C45RulesParams]):
    """A short list of if-then rules, pruned from the paths of a C4.5 tree.

    Each path loses literals while its pessimistic error does not rise. Each class keeps the subset of its rules with
    the least description length. The class with the fewest false positives comes first, and a default class last.
    """

    name = "c45-rules"
    Params = C45RulesParams

    def induce(self) -> Iterator[Rule]:
        paths = TreePaths(self.data, grow_unpruned(self.data, self.params.min_cases), self.params.confidence)
        chosen = parallel_map(paths.choose_rules, range(len(self.features.classes)))
        false_positives = np.array([each.cover for each in chosen]) & ~paths.members
        uncovered = paths.everyone.copy()
        waiting = [c for c, each in enumerate(chosen) if each.rules]
        while waiting:
            c = waiting.pop(int(sizes(false_positives[waiting] & uncovered).argmin()))
            uncovered &= ~chosen[c].cover
            yield from chosen[c].rules
        counts = sizes(paths.members & uncovered)
        label = self.features.classes[counts.argmax()]
        yield DefaultRule(label, (), int(counts.sum()), int(counts.sum() - counts.max()))

    def validate(self) -> None:
        super().validate()
        expect(self.rules and isinstance(self.rules[-1], DefaultRule), "the last rule to be the default")

    @property
    def is_ordered(self) -> bool:
        return self.params.ordered

    @derived
    def default(self) -> int:
        """The number of the default class."""
        return self.features.classes.index(self.rules[-1].label)

    def priorities(self, cases: Cases) -> Ints:
        """The default is the last of the rules, and is satisfied where no other is."""
        priorities, lowest_satisfied = super().priorities(cases), len(self.all_rules) + 1
        priorities[priorities.max(axis=1) < lowest_satisfied, self.default] = lowest_satisfied
        return priorities

    def scored(self, priorities: Ints) -> Floats:
        scores = super().scored(priorities)
        if self.is_ordered:
            scores[np.arange(len(scores)), priorities.argmax(axis=1)] += 1
        return scores


class ClassRules(NamedTuple):
    """The rules that a class keeps, and the instances that they cover."""

    rules: list[Rule]
    cover: Words


class TreePaths:
    """The paths of a tree, and the training instances as bit sets."""

    def __init__(self, data: Dataset, tree: TreeArrays, confidence: float) -> None:
        features = self.features = data.features
        self.instances, self.confidence = len(data), confidence
        # With the instances of a class together, a rule's bit set is mostly whole words of zeros.
        order = np.argsort(data.y, kind="stable")
        self.members = class_sets(data.y[order])
        self.everyone = np.bitwise_or.reduce(self.members)
        self.parents, self.edges = tree.parent.tolist(), _edges(features, tree)
        self.leaves = np.flatnonzero((tree.question == LEAF) & (tree.parent >= 0))
        self.labels = tree.labels()[self.leaves]
        self.tests = CompiledTests(features, self.edges.values())
        self.holds = self.tests.outcomes(data.cases.take(order))
        self.bits = _literal_bits(data)

    def choose_rules(self, c: int) -> ClassRules:
        """Return the subset of a class's rules with the least description length."""
        rules = sorted(self._generalised(c), key=lambda rule: -rule.accuracy)
        covers = np.empty((len(self.everyone), len(rules)), np.uint64)
        for number, rule in enumerate(rules):
            covers[:, number] = self.tests.cover(rule.conditions, self.holds) & self.everyone
        costs = np.array([self._rule_bits(rule.conditions) for rule in rules])
        subsets = [(np.arange(len(rules)) < share * len(rules)).astype(np.int64) for share in STARTS]
        bits = [round(select_rules(covers, self.members[c], self.instances, costs, subset), 6) for subset in subsets]
        chosen = subsets[bits.index(min(bits))]
        cover = np.bitwise_or.reduce(covers, axis=1, where=chosen > 0, initial=0)
        return ClassRules(list(compress(rules, chosen)), cover)

    def _generalised(self, c: int) -> list[Rule]:
        """Return a rule from each path that ends in a class, without repeats."""
        rules: dict[frozenset[StoredLiteral], Rule] = {}
        limit = self.confidence, z_score(self.confidence)
        for node in self.leaves[self.labels == c].tolist():
            path = []
            while node:
                path.append(self.edges[node])
                node = self.parents[node]
            path.reverse()
            codes, kept = np.array([self.tests.codes[each] for each in path]), np.ones(len(path), np.int64)
            covered, errors = drop_literals(self.holds, self.everyone, self.members[c], codes, *limit, kept)
            conditions = tuple(compress(path, kept.tolist()))
            rules.setdefault(
                frozenset(conditions), Rule(self.features.classes[c], conditions, int(covered), int(errors))
            )
        return list(rules.values())

    def _rule_bits(self, conditions: tuple[StoredLiteral, ...]) -> float:
        """Return a rule's description length. The order of its literals does not matter, which saves bits."""
        size = len(conditions)
        return sum(self.bits[column] for column, *_ in conditions) - math.lgamma(size) / math.log(2)


def _edges(features: Features, tree: TreeArrays) -> dict[int, StoredLiteral]:
    """Return the literal that leads to each node but the root."""

    @cache
    def literal(question: int, threshold: float, branch: int) -> StoredLiteral:
        return stored_literal(branch_test(features, question, threshold, branch))

    above = tree.parent[1:]
    asked = tree.question[above].tolist(), tree.threshold[above].tolist(), tree.branch[1:].tolist()
    return dict(enumerate(map(literal, *asked), 1))


def _literal_bits(data: Dataset) -> dict[str, float]:
    """Return, for each column, the bits to name a test of it: one of the questions, then one of its answers."""
    features = data.features
    question = math.log2(max(len(features.nominal) + len(features.numeric) + features.token_count, 1))
    bits = {name.removesuffix(FORMS): question + 1 for name in features.numeric + features.sets}
    for name, values in zip(features.nominal, features.values, strict=True):
        bits[name] = question + math.log2(max(len(values), 1))
    for name, numbers in zip(features.numeric, data.cases.numbers.T, strict=True):
        bits[name] += math.log2(max(len(np.unique(numbers[~np.isnan(numbers)])), 1)) / 2
    return bits
