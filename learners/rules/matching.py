"""Matching many rules against many cases at once, 64 cases to a machine word.

The outcome of each literal is that of `Condition.test`, after `as_tested`.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from operator import eq, itemgetter
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..columns.schema import FORMS
from ..encoding.cases import Cases
from ..encoding.features import Features
from ..support.arrays import Ints, Sparse, Words
from ..support.threads import in_blocks
from .kernels.matching import best_rules, outcomes
from .rule import StoredLiteral

CASES_PER_TASK = 8192
T = TypeVar("T")


class CompiledTests:
    """The distinct tests of some literals, laid out for the kernels.

    A literal's code is twice the number of its test, plus one if its sign is negative. Raises `KeyError` for a column
    or value that `features` lacks.
    """

    def __init__(self, features: Features, literals: Iterable[StoredLiteral]) -> None:
        tests: dict[tuple[str, str, str], int] = {}
        self.codes: dict[StoredLiteral, int] = {}
        for column, relation, value, holds in set(literals):
            test = tests.setdefault((column, relation, value), len(tests))
            self.codes[column, relation, value, holds] = 2 * test if holds else 2 * test + 1
        self.features, self.count = features, len(tests)

        nominal = {name: place for place, name in enumerate(features.nominal)}
        numeric = {name: place for place, name in enumerate(features.numeric)}
        sets = {name.removesuffix(FORMS): place for place, name in enumerate(features.sets)}
        self.of_feature = np.full(features.count, self.count, np.int32)
        """The test of each nominal value and token; `count` where there is none."""
        intervals = []
        for (column, relation, value), test in tests.items():
            if relation == "=":
                if (code := features.coders[nominal[column]][value]) < 0:
                    raise KeyError(value)
                self.of_feature[features.starts[nominal[column]] + code] = test
            elif relation == "has":
                self.of_feature[features.first_token + features.token_numbers[sets[column]][value]] = test
            else:
                place = numeric[column]
                intervals.append((test, place, *_interval(relation, value, features.medians[place])))
        self.intervals = np.array(intervals, np.float64).reshape(-1, 5)
        """A row for each numeric test: its number, its column, and what `_interval` returns."""

    def outcomes(self, cases: Cases, start: int = 0, stop: int | None = None) -> Words:
        """Return tests by blocks of 64 cases: bit i of a word says whether the test holds for the block's case i."""
        features, tokens = self.features, cases.tokens
        rows = cases.codes[start:stop], cases.numbers[start:stop], tokens.starts[start:], tokens.indices
        return outcomes(*rows, features.starts, self.of_feature, self.intervals, features.first_token, self.count)

    def cover(self, literals: Iterable[StoredLiteral], outcomes: Words) -> Words:
        """Return the cases that satisfy all the literals. The bits past the last case mean nothing."""
        cases = np.full(outcomes.shape[1], 2**64 - 1, np.uint64)
        for code in map(self.codes.__getitem__, literals):
            cases &= ~outcomes[code >> 1] if code & 1 else outcomes[code >> 1]
        return cases

    def satisfied(self, literals: Iterable[StoredLiteral], case: Cases) -> list[bool]:
        """Return whether one case satisfies each of the literals."""
        held = self.outcomes(case)[:, 0]
        return [held.item(code >> 1) & 1 != code & 1 for code in map(self.codes.__getitem__, literals)]


def class_sets(y: Ints) -> Words:
    """Return, for each class, its instances in blocks of 64."""
    return Sparse.pairs(y, np.arange(len(y)), int(y.max()) + 1).packed(len(y))


def sizes(sets: Words) -> Ints:
    """Return how many instances each bit set holds."""
    counts: Ints = np.bitwise_count(sets).sum(axis=-1)
    return counts


def _interval(relation: str, value: str, median: float) -> tuple[float, float, bool]:
    """Return the least and the greatest number that pass a test, and whether a missing number does."""
    if relation == "is missing":
        return math.inf, -math.inf, True
    cut = float(value)
    if relation == ">=":
        return cut, math.inf, median >= cut
    return (-math.inf, cut, False) if relation == "<=" else (math.nextafter(cut, math.inf), math.inf, False)


class Branch(NamedTuple, Generic[T]):
    """Literals to test after the first `level` of the branch before, and the rules that they complete."""

    level: int
    literals: Sequence[T]
    rules: Sequence[int]


def share_prefixes(paths: Iterable[Sequence[T]]) -> Iterator[Branch[T]]:
    """Yield a branch for each rule's literals, such that rules which begin alike share those tests."""
    before: Sequence[T] = ()
    for rule, path in sorted(enumerate(paths), key=itemgetter(1)):
        level = sum(takewhile(bool, map(eq, before, path)))
        yield Branch(level, path[level:], [rule])
        before = path


class Matcher:
    """Finds each class's best rule for each case. A list of rules and a prefix tree both arrive as branches.

    Rules are numbered from the best. With n of them, rule r has the priority 2n − r where it is satisfied, and n − r
    where one literal diverges; 0 is no rule. A step of the program is (level, literal code, where to go when no case
    is left), or (level, ~class, n − r) at the end of a rule.
    """

    def __init__(
        self, tests: CompiledTests, branches: Iterable[Branch[StoredLiteral]], classes: list[int], *, approximate: bool
    ) -> None:
        steps: list[int] = []
        path: list[int] = []
        for level, literals, rules in [*branches, Branch(0, (), ())]:
            for start in path[level:]:
                steps[start + 2] = len(steps) // 3
            del path[level:]
            for literal in literals:
                path.append(len(steps))
                steps += len(path) - 1, tests.codes[literal], 0
            for rule in rules:
                steps += len(path), ~classes[rule], len(classes) - rule
        self.tests, self.steps = tests, np.array(steps, np.int32).reshape(-1, 3)
        self.depth = int(self.steps[:, 0].max(initial=0)) + 1
        self.rule_count, self.approximate = len(classes), approximate

    def priorities(self, cases: Cases) -> Ints:
        """Return cases by classes: the priority of the class's best rule."""
        best = np.zeros((len(cases), len(cases.features.classes)), np.int32)

        def match(start: int, stop: int) -> None:
            outcomes = self.tests.outcomes(cases, start, stop)
            best_rules(outcomes, self.steps, self.depth, self.rule_count, self.approximate, best[start:stop])

        in_blocks(match, len(best), CASES_PER_TASK)
        return best
