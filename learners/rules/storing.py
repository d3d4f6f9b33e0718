"""The two ways to store rules: a record for each of a few, and pages for many."""

from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np

from ..support.arrays import Sparse
from ..support.stored import Stored, expect, expect_array, reused
from .rule import Rule, expect_literals

MOST_RULE_RECORDS = 32
"""More rules are stored in pages. Beyond this, reading their records would be most of loading the model."""
PAGE_RULES = 1024


class RulePage(Stored):
    """A run of rules in one record. Rule `r` has the literals that `codes[starts[r]:starts[r + 1]]` number."""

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
    """Return the rules as pages. One that equals the `earlier` page in its place is that page."""
    pages = (RulePage(rules[start : start + PAGE_RULES]) for start in range(0, len(rules), PAGE_RULES))
    return tuple(map(reused, chain(earlier, repeat(None)), pages))


def to_records(rules: Sequence[Rule], earlier: Sequence[Rule]) -> list[Rule]:
    """Return the rules, with the `earlier` object in place of each that has not changed."""
    by_signature = {rule.signature(): rule for rule in earlier}
    return [reused(by_signature.get(rule.signature()), rule) for rule in rules]
