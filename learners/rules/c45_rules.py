"""C4.5rules (Quinlan 1993): the paths of an unpruned tree, made general and then sifted."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np

from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..encoding.features import Features
from ..parameters import parameter
from ..support.arrays import Floats, Ints, Words
from ..support.derived import derived
from ..support.threads import parallel_map
from ..tables.values import spell
from ..trees.c45 import unpruned
from ..trees.shape import LEAF, Shape
from .literals import Plain, Tests, class_sets, sizes
from .matcher import Branch, merged
from .rule import Rule
from .rule_set import Omitted, RuleParams, RuleSet

STARTS = (0, 0.5, 1)
"""The description length has many valleys. A search starts from each of these shares of the most accurate rules."""


@dataclass(frozen=True)
class C45RulesParams(RuleParams):
    confidence: float = parameter(0.25, "The confidence of pruning: less drops more literals.", low=0.0001, high=0.5)
    min_cases: int = parameter(2, "The instances that two branches of the tree must each have.", low=1)
    ordered: bool = parameter(False, "The first satisfied rule of the list answers, rather than the most accurate.")


class DefaultRule(Rule):
    """The class of a case that satisfies no other rule. It covers the instances that they all leave."""

    reason = "No rule is satisfied, and {} is the default class."

    @property
    def premises(self) -> list[str]:
        return ["no other rule is satisfied"]

    def __str__(self) -> str:
        return f"otherwise {self.conclusion}"


class C45Rules(RuleSet[C45RulesParams]):
    """A short list of if-then rules, pruned from the paths of a C4.5 tree.

    Each path loses literals while its pessimistic error does not rise. Each class keeps the subset of its rules with
    the least description length. The class with the fewest false positives comes first, and a default class last.
    """

    name = "c45-rules"
    Params = C45RulesParams

    def induce(self) -> Iterator[Rule]:
        data, classes = self.data, range(len(self.features.classes))
        shape = unpruned(data, self.params.min_cases)
        training = Training(data, shape, self.params.confidence)
        sifted = parallel_map(training.rules_of, classes)
        covers, members = np.array([cover for _, cover in sifted]), training.members
        left, waiting = training.everyone.copy(), [c for c in classes if sifted[c][0]]
        false = covers & ~members
        while waiting:
            c = waiting.pop(int(sizes(false[waiting] & left).argmin()))
            left &= ~covers[c]
            yield from sifted[c][0]
        counts = sizes(members & left)
        label = self.features.classes[counts.argmax()]
        yield DefaultRule(label, (), int(counts.sum()), int(counts.sum() - counts.max()))

    def branches(self) -> Iterator[Branch[Plain]]:
        return merged(rule.conditions for rule in self.rules[:-1])

    @derived
    def default(self) -> int:
        return self.features.classes.index(self.rules[-1].label)

    def standings(self, cases: Cases) -> Ints:
        """The default is the last of the rules, and is satisfied where no other is."""
        standings, last = super().standings(cases), len(self.rules) + 1
        standings[standings.max(axis=1) < last, self.default] = last
        return standings

    def scored(self, standings: Ints) -> Floats:
        scores = super().scored(standings)
        if self.params.ordered:
            scores[np.arange(len(scores)), standings.argmax(axis=1)] += 1
        return scores

    def describe(self, depth: int | None) -> Iterator[str]:
        return self.listed(depth, "first" if self.params.ordered else "most accurate")

    def shown(self, rules: list[Rule], depth: int | None) -> list[Rule | Omitted]:
        return [*super().shown(rules[:-1], depth), rules[-1]]


class Training:
    """The paths of a tree, and the instances as bit sets."""

    def __init__(self, data: Dataset, shape: Shape, confidence: float) -> None:
        features = self.features = data.features
        self.instances, self.confidence = len(data), confidence
        # With the instances of a class together, a rule's bit set is mostly whole words of zeros.
        order = np.argsort(data.y, kind="stable")
        self.members = class_sets(data.y[order])
        self.everyone = np.bitwise_or.reduce(self.members)
        self.parents, self.edges = shape.parent.tolist(), _edges(features, shape)
        self.leaves = np.flatnonzero((shape.question == LEAF) & (shape.parent >= 0))
        self.labels = shape.labels()[self.leaves]
        self.tests = Tests(features, self.edges.values())
        self.holds = self.tests.outcomes(data.cases.take(order))
        self.bits = _literal_bits(data)

    def rules_of(self, c: int) -> tuple[list[Rule], Words]:
        """The rules that a class keeps, and the instances that they cover."""
        from .kernels.sifting import climb

        rules = sorted(self._generalised(c), key=lambda rule: -rule.accuracy)
        covers = np.empty((len(self.everyone), len(rules)), np.uint64)
        for number, rule in enumerate(rules):
            covers[:, number] = self.tests.cover(rule.conditions, self.holds) & self.everyone
        costs = np.array([self._rule_bits(rule.conditions) for rule in rules])
        subsets = [(np.arange(len(rules)) < share * len(rules)).astype(np.int64) for share in STARTS]
        bits = [round(climb(covers, self.members[c], self.instances, costs, subset), 6) for subset in subsets]
        chosen = subsets[bits.index(min(bits))]
        return list(compress(rules, chosen)), np.bitwise_or.reduce(covers, axis=1, where=chosen > 0, initial=0)

    def _generalised(self, c: int) -> list[Rule]:
        """A rule from each path that ends in a class, without repeats."""
        from ..trees.kernels.pruning import deviate
        from .kernels.generalising import generalise

        rules: dict[frozenset[Plain], Rule] = {}
        limit = self.confidence, deviate(self.confidence)
        for node in self.leaves[self.labels == c].tolist():
            path = []
            while node:
                path.append(self.edges[node])
                node = self.parents[node]
            path.reverse()
            codes, kept = np.array([self.tests.codes[each] for each in path]), np.ones(len(path), np.int64)
            counts = generalise(self.holds, self.everyone, self.members[c], codes, *limit, kept)
            conditions = tuple(compress(path, kept.tolist()))
            rules.setdefault(frozenset(conditions), Rule(self.features.classes[c], conditions, *counts))
        return list(rules.values())

    def _rule_bits(self, conditions: tuple[Plain, ...]) -> float:
        """The bits of the literals and of their number, less those of their order, which says nothing."""
        size = len(conditions)
        return sum(self.bits[column] for column, *_ in conditions) - math.lgamma(size) / math.log(2)


def _edges(features: Features, shape: Shape) -> dict[int, Plain]:
    """The literal that leads to each node but the root."""

    @cache
    def literal(question: int, threshold: float, branch: int) -> Plain:
        column = question - len(features.nominal)
        if column < 0:
            return (*features.feature(int(features.starts[question]) + branch), True)
        if column < len(features.numeric):
            return features.numeric[column], ">" if branch else "<=", spell(threshold), True
        return (*features.feature(features.first_token + column - len(features.numeric)), not branch)

    above = shape.parent[1:]
    asked = shape.question[above].tolist(), shape.threshold[above].tolist(), shape.branch[1:].tolist()
    return dict(enumerate(map(literal, *asked), 1))


def _literal_bits(data: Dataset) -> dict[str, float]:
    """For each column, the bits to name a test of it: one of the questions, then one of its answers."""
    features = data.features
    question = math.log2(max(len(features.nominal) + len(features.numeric) + features.token_count, 1))
    bits = dict.fromkeys(data.schema.kinds, question + 1)
    for name, values in zip(features.nominal, features.values, strict=True):
        bits[name] = question + math.log2(max(len(values), 1))
    for name, numbers in zip(features.numeric, data.cases.numbers.T, strict=True):
        bits[name] += math.log2(max(len(np.unique(numbers[~np.isnan(numbers)])), 1)) / 2
    return bits
