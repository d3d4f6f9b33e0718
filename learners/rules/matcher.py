"""Rules as a program for the kernel that matches them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from operator import eq, itemgetter
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..encoding.cases import Cases
from ..support.arrays import Ints
from ..support.threads import in_blocks
from .kernels.matching import best_rules
from .literals import CompiledTests, StoredLiteral

CASES_A_TASK = 8192
T = TypeVar("T")


class Branch(NamedTuple, Generic[T]):
    """Literals to test after the first `level` of the branch before, and the rules that they complete."""

    level: int
    literals: Sequence[T]
    rules: Sequence[int]


def merged(paths: Iterable[Sequence[T]]) -> Iterator[Branch[T]]:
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

        in_blocks(match, len(best), CASES_A_TASK)
        return best
