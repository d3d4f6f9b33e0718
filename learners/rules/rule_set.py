"""The base of the rule learners: storing, testing, explaining and showing a set of rules.

A few rules are stored as a record each, and many as pages.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, repeat
from typing import ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from ..contract import Cost, Explanation, Learner, Part
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset
from ..expression import Expression
from ..parameters import parameter
from ..statistics import row_width
from ..support.arrays import Floats, Ints, Sparse
from ..support.derived import derived
from ..support.drawing import Arrow, Box, graph
from ..support.errors import counted
from ..support.object_graph import without_gc
from ..support.stored import Stored, expect, expect_array, reused
from .expressions import NEAR, SATISFIED, RuleExpressions
from .matching import Branch, CompiledTests, Matcher, share_prefixes
from .rule import DefaultRule, Rule, StoredLiteral, expect_literals, explain_rule

MOST_RULE_RECORDS = 32
"""More rules are stored in pages. Beyond this, reading their records would be most of loading the model."""
PAGE_RULES = 1024


class RulePage(Stored):
    """Consecutive rules in one record. Rule `r` has the literals that `codes[starts[r]:starts[r + 1]]` number."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.literals = list(dict.fromkeys(chain.from_iterable(rule.conditions for rule in rules)))
        numbers = {literal: number for number, literal in enumerate(self.literals)}
        starts, codes = Sparse.of([[numbers[literal] for literal in rule.conditions] for rule in rules])
        self.starts, self.codes = starts.astype(np.int32), codes.astype(np.min_scalar_type(len(numbers)))
        self.labels = [rule.label for rule in rules]
        self.covered = np.array([rule.covered for rule in rules], np.int32)
        self.errors = np.array([rule.errors for rule in rules], np.int32)

    def rules(self) -> list[Rule]:
        """Return its rules as new objects."""
        literals, starts = tuple(map(self.literals.__getitem__, self.codes.tolist())), self.starts.tolist()
        conditions = map(literals.__getitem__, map(slice, starts, starts[1:]))
        return list(map(Rule, self.labels, conditions, self.covered.tolist(), self.errors.tolist()))

    def validate(self) -> None:
        expect_literals(self.literals)
        expect(isinstance(self.labels, list), "a page's labels to be a list")
        expect_array(self.codes, np.integer, (None,), "a page's literals", (0, len(self.literals)))
        expect_array(self.starts, np.int32, (len(self.labels) + 1,), "a page's rules", (0, len(self.codes) + 1))
        for counts in (self.covered, self.errors):
            expect_array(counts, np.int32, (len(self.labels),), "a page's counts")


def to_pages(rules: Sequence[Rule], earlier: Sequence[RulePage]) -> tuple[RulePage, ...]:
    """Return the rules as pages. A page that has not changed is shared with the `earlier` version."""
    pages = (RulePage(rules[start : start + PAGE_RULES]) for start in range(0, len(rules), PAGE_RULES))
    return tuple(map(reused, chain(earlier, repeat(None)), pages))


def to_records(rules: Sequence[Rule], earlier: Sequence[Rule]) -> list[Rule]:
    """Return the rules, with the `earlier` object in place of each that has not changed."""
    by_signature = {rule.signature(): rule for rule in earlier}
    return [reused(by_signature.get(rule.signature()), rule) for rule in rules]


@dataclass(frozen=True)
class RuleParams:
    approximate: bool = parameter(True, "Rank the rules with one divergent literal after the satisfied ones.")


P = TypeVar("P", bound=RuleParams)


class OmittedRules(NamedTuple):
    """The rules of a class that a limited view leaves out."""

    label: str
    rules: int

    def __str__(self) -> str:
        return f"... {counted(self.rules, 'more rule')} for {self.label}"


class RuleSet(Learner[P]):
    """A class scores 2 + the Laplace accuracy of its best satisfied rule.

    Failing that, it scores 1 + that of its best rule with one divergent literal, or else its share of the instances.
    """

    Params: ClassVar[type] = RuleParams
    votes = False
    part_kind = "rules"
    pages: tuple[RulePage, ...] = ()
    rules: list[Rule]
    """The rules after those in `pages`, a record each: all of a small set, and of a large one only a default rule."""

    @abstractmethod
    def induce(self) -> Iterable[Rule]:
        """Yield the rules of `self.data`. Each class's rules are together, with the most accurate first."""

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        """On noisy data the rules grow in number with the rows, and growing each one reads the rows."""
        rows = len(data)
        return Cost(training=rows * row_width(data) * (2e-7 + 2e-11 * rows), answering=1e-6 + 1e-10 * rows)

    def fit(self, previous: Self | None) -> None:
        with without_gc():
            rules = list(self.induce())
        if len(rules) > MOST_RULE_RECORDS:
            paged = [rule for rule in rules if not isinstance(rule, DefaultRule)]
            self.pages, rules = to_pages(paged, previous.pages if previous else ()), rules[len(paged) :]
        self.rules = to_records(rules, previous.rules if previous else ())

    def validate(self) -> None:
        super().validate()
        expect(all(type(page) is RulePage for page in self.pages), "pages of rules")
        expect(all(type(rule) in (Rule, DefaultRule) for rule in self.rules), "rules")
        for rule in self.rules:
            expect_literals(rule.conditions)
            expect(type(rule.covered) is type(rule.errors) is int, "whole counts")
        classes = set(self.features.classes)
        for rule in self.all_rules:
            expect(rule.label in classes and 0 <= rule.errors <= rule.covered, "each rule to fit the instances")
        try:
            self.matcher  # noqa: B018
        except KeyError as error:
            raise ValueError(f"expected the rules to test known columns and values, not {error}") from error

    @property
    def is_ordered(self) -> bool:
        """Whether the first satisfied rule answers, rather than the most accurate."""
        return False

    @derived
    def all_rules(self) -> list[Rule]:
        """Every rule, in the order of `induce`."""
        with without_gc():
            return [*chain.from_iterable(page.rules() for page in self.pages), *self.rules]

    @derived
    def tests(self) -> CompiledTests:
        return CompiledTests(self.features, chain.from_iterable(rule.conditions for rule in self.all_rules))

    def branches(self) -> Iterable[Branch[StoredLiteral]]:
        """Return the rules in the order in which their literals are tested."""
        return share_prefixes(rule.conditions for rule in self.all_rules if not isinstance(rule, DefaultRule))

    @derived
    def matcher(self) -> Matcher:
        return self.matcher_for(self.branches())

    def matcher_for(self, branches: Iterable[Branch[StoredLiteral]]) -> Matcher:
        """Return a matcher for some of the rules."""
        numbers = {label: number for number, label in enumerate(self.features.classes)}
        classes = [numbers[rule.label] for rule in self.all_rules]
        return Matcher(self.tests, branches, classes, approximate=self.params.approximate)

    @derived
    def score_of_priority(self) -> Floats:
        """The score of each priority that `Matcher` defines."""
        accuracies = np.array([rule.accuracy for rule in reversed(self.all_rules)])
        return np.concatenate([[0], NEAR + accuracies, SATISFIED + accuracies])

    @derived
    def frequencies(self) -> Floats:
        shares: Floats = self.features.class_counts / self.features.class_counts.sum()
        return shares

    def priorities(self, cases: Cases) -> Ints:
        """Return cases by classes: the priority of the class's best rule."""
        return self.matcher.priorities(cases)

    def scored(self, priorities: Ints) -> Floats:
        """Return the scores that go with some `priorities`."""
        scores: Floats = self.score_of_priority.take(priorities)
        return np.maximum(scores, self.frequencies, out=scores)

    def scores(self, cases: Cases) -> Floats:
        return self.scored(self.priorities(cases))

    def rule_at(self, priority: int) -> Rule | None:
        """Return the rule that has a priority; None for 0."""
        return self.all_rules[-priority % len(self.all_rules)] if priority else None

    def explain(self, case: Cases, winner: int) -> Explanation:
        classes, priorities = self.features.classes, self.priorities(case)
        label, best = classes[winner], classes[self.scored(priorities).astype(np.float32).argmax()]
        rule = self.rule_at(int(priorities[0, winner]))
        if rule is None and label == best:
            return Explanation(f"No rule applies, and {label} is the most frequent class.", [], {"rule": None})
        if rule is None and (rule := self._nearest_rule(case, label)) is None:
            return Explanation(f"No rule gives {label} to this case, and {best} scores best.", [], {"rule": None})
        return explain_rule(rule.owned_by(self), case, self.tests.satisfied(rule.conditions, case), best)

    def _nearest_rule(self, case: Cases, label: str) -> Rule | None:
        """Return the rule of a class with the fewest literals that a case fails; of equals, the most accurate."""
        rules = [rule for rule in self.all_rules if rule.label == label and not isinstance(rule, DefaultRule)]
        literals = list({literal for rule in rules for literal in rule.conditions})
        satisfied = dict(zip(literals, self.tests.satisfied(literals, case), strict=True))
        return min(rules, key=lambda rule: sum(not satisfied[each] for each in rule.conditions), default=None)

    def label_expression(self) -> Expression:
        return self._expressions().label()

    def score_expressions(self) -> Sequence[Expression]:
        return self._expressions().scores()

    def _expressions(self) -> RuleExpressions:
        approximate = self.params.approximate
        return RuleExpressions(self.all_rules, self.features, approximate=approximate, ordered=self.is_ordered)

    def parts(self, kind: str) -> Iterator[Part]:
        return (rule.owned_by(self) for rule in self.all_rules) if kind == "rules" else iter(())

    def size(self) -> int:
        return sum(len(page.labels) for page in self.pages) + len(self.rules)

    def describe(self, depth: int | None) -> Iterator[str]:
        deciding = "first" if self.is_ordered else "most accurate"
        yield f"{counted(len(self.all_rules), 'rule')}. The {deciding} one that a case satisfies answers."
        yield from map(str, self._shown(depth))

    def draw(self, style: str, depth: int | None) -> Iterator[str]:
        """Draw a box for each rule, with an arrow to its class."""
        numbers = {label: number for number, label in enumerate(self.features.classes)}
        items: list[Box | Arrow] = [Box(number, [label], answers=True) for label, number in numbers.items()]
        for number, each in enumerate(self._shown(depth), len(numbers)):
            lines, text = (each.premises or ["true"], each.record) if isinstance(each, Rule) else ([str(each)], "")
            items += Box(number, lines), Arrow(number, numbers[each.label], text)
        return graph(style, items)

    def _shown(self, depth: int | None) -> Sequence[Rule | OmittedRules]:
        """Return the first `depth` rules of each class, and a default rule if there is one."""
        shown: list[Rule | OmittedRules] = []
        for (label, _), group in groupby(self.all_rules, lambda rule: (rule.label, type(rule))):
            own = list(group)
            shown += [rule.owned_by(self) for rule in own[:depth]]
            if depth is not None and depth < len(own):
                shown.append(OmittedRules(label, len(own) - depth))
        return shown
