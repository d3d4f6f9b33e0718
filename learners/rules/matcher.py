"""Rules packed for the kernel, from the persistent objects."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from operator import eq, itemgetter
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..encoding.cases import Cases
from ..support.arrays import Ints
from ..support.threads import in_blocks
from .literals import Plain, Tests

CASES_A_TASK = 8192
T = TypeVar("T")


class Branch(NamedTuple, Generic[T]):
    """Literals to test after the first `level` of the branch before, and the rules that they complete."""

    level: int
    literals: Sequence[T]
    rules: Sequence[int]


def merged(paths: Iterable[Sequence[T]]) -> Iterator[Branch[T]]:
    """A branch for each rule's literals, such that rules which begin alike share those tests."""
    before: Sequence[T] = ()
    for rule, path in sorted(enumerate(paths), key=itemgetter(1)):
        level = sum(takewhile(bool, map(eq, before, path)))
        yield Branch(level, path[level:], [rule])
        before = path


class Matcher:
    """Finds each class's best rule for each case. A list of rules and a prefix tree both arrive as branches.

    Rules are numbered from the best. With n of them, rule r has the standing 2n − r where it is satisfied, and n − r
    where one literal diverges; 0 is no rule. A step is (level, literal code, where to go when no case is left), or
    (level, ~class, n − r) at the end of a rule.
    """

    def __init__(
        self, tests: Tests, branches: Iterable[Branch[Plain]], classes: list[int], *, approximate: bool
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
        self.options = int(self.steps[:, 0].max(initial=0)) + 1, len(classes), approximate

    def standings(self, cases: Cases) -> Ints:
        """Cases by classes."""
        from .kernels.matching import best_rules

        best = np.zeros((len(cases), len(cases.features.classes)), np.int32)

        def match(start: int, stop: int) -> None:
            best_rules(self.tests.outcomes(cases, start, stop), self.steps, *self.options, best[start:stop])

        in_blocks(match, len(best), CASES_A_TASK)
        return best
