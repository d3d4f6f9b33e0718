"""The lines of an explanation: one for each column, with the case's own value and rounded thresholds.

Each line comes with the statements that it makes, for `Explanation.statements`.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from typing import Any, NamedTuple

from .conditions import COMPARISONS, Condition, listed
from .encoding.cases import Cases
from .encoding.features import Feature, Features
from .explanation import Explanation
from .tables.dates import DAY, HOUR, MINUTE

SIGNIFICANT_DIGITS = 3
_IN_WORDS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least"}
_IN_WORDS_OF_TIME = {"<": "before", "<=": "no later than", ">": "after", ">=": "no earlier than"}


class Line(NamedTuple):
    """A line of an explanation, and what it says of the case."""

    text: str
    statements: Sequence[Condition] = ()

    def followed_by(self, text: str) -> "Line":
        """Return the line with more text, which must claim nothing further of the case."""
        return Line(self.text + text, self.statements)


class Remark(NamedTuple):
    """Text to end a column's line with. It claims nothing of the case."""

    column: str
    text: str


def explanation(summary: str, lines: Iterable[Line], facts: dict[str, Any]) -> Explanation:
    """Return an explanation with the text and the statements of `lines`."""
    lines = list(lines)
    statements = [statement for line in lines for statement in line.statements]
    return Explanation(summary, [line.text for line in lines], facts, statements)


def feature_statement(feature: Feature, *, holds: bool = True) -> Condition:
    """Return the condition that a case has a binary feature, or that it does not."""
    return Condition(*feature, holds=holds).statement


def column_lines(case: Cases, tests: Iterable[Condition], remarks: Iterable[Remark] = ()) -> list[Line]:
    """Return a `column_line` for each column that the tests or the remarks name, in the order of first mention."""
    lines = {column: column_line(case, column, own) for column, own in by_column(tests).items()}
    for column, text in remarks:
        lines[column] = (lines.get(column) or column_line(case, column)).followed_by(text)
    return _join_date_parts(case.features, lines)


def _join_date_parts(features: Features, lines: Mapping[str, Line]) -> list[Line]:
    """Return the line of each column, with those of a date and of its parts joined into one."""
    by_source: dict[str, list[Line]] = {}
    for column, line in lines.items():
        by_source.setdefault(features.source(column), []).append(line)
    return [
        Line("; ".join(line.text for line in own), [each for line in own for each in line.statements])
        for own in by_source.values()
    ]


def by_column(tests: Iterable[Condition]) -> dict[str, list[Condition]]:
    """Group tests by their column, in the order of each column's first test."""
    groups: dict[str, list[Condition]] = {}
    for test in tests:
        groups.setdefault(test.column, []).append(test)
    return groups


def column_line(case: Cases, column: str, tests: Sequence[Condition] = (), *, exact: bool = False) -> Line:
    """Return one case's value in a column, with the `tests` of that column, which the case must pass, merged.

    For example `age = 41 (> 30 and <= 45)`, `sky = rain (not sunny)`, `text has lamp and lacks off`. Where the cell
    is missing, the line is `age is missing`, whatever the tests. Thresholds are rounded, unless `exact`.
    """
    features = case.features
    tests = [bound for test in tests for bound in test.statement.bounds]
    if column not in features.nominal and column not in features.numeric and column not in features.dates:
        return _words_line(column, tests)
    cell = features.spell_cell(column, case.record(0)[column])
    if is_missing(case, column):
        is_no_date = cell and column in features.dates
        text = f"{column} = {cell}, which is not in the calendar" if is_no_date else f"{column} is missing"
        return Line(text, [Condition(column, "is missing")])
    if column in features.numeric:
        bounds = [bound if exact else rounded_bound(case, bound) for bound in tightest_bounds(tests)]
        remark = " and ".join(f"{bound.relation} {features.spell(column, bound.threshold)}" for bound in bounds)
        statements = [Condition(column, "=", number_in(case, column)), *bounds]
    else:
        remark, statements = _values_remark(tests), [Condition(column, "=", cell), *tests]
    return Line(f"{column} = {cell} ({remark})" if remark else f"{column} = {cell}", statements)


def requirement(case: Cases, failed: Sequence[Condition]) -> str:
    """Return what the failed tests of one column ask for: `at most 30`, `sunny`, `no lamp`.

    It is in words, so that nobody reads it as a claim about the case. The thresholds are exact: a rounded one would
    ask for too much or for too little.
    """
    wanted = [_required_value(test) for test in failed if test.relation not in COMPARISONS]
    if bounds := tightest_bounds(failed):
        wanted.append(bounds_in_words(case.features, bounds))
    return " and ".join(wanted)


def bounds_in_words(features: Features, bounds: Iterable[Condition]) -> str:
    """Return comparisons of one column in words, with exact thresholds: `at least 30 and below 45`."""
    phrases = []
    for bound in bounds:
        words = _IN_WORDS_OF_TIME if bound.column in features.dates else _IN_WORDS
        phrases.append(f"{words[bound.relation]} {features.spell(bound.column, bound.threshold)}")
    return " and ".join(phrases)


def opposite_word_tests(failed: Iterable[Condition]) -> list[Condition]:
    """Return the opposite of each failed test of a word, so that a line can say which words the case has or lacks.

    Other tests need no such help, since their line shows the case's own value.
    """
    return [test.negated() for test in failed if test.relation in ("has", "lacks")]


def median_remarks(case: Cases, tests: Iterable[Condition]) -> list[Remark]:
    """Return a remark on each missing number that the tests compare, for a learner that takes the median instead."""
    features = case.features
    remarks = []
    for column in by_column(test for test in tests if test.relation in COMPARISONS):
        if is_missing(case, column):
            median = features.spell(column, features.medians[features.numeric.index(column)])
            remarks.append(Remark(column, f", so it counts as its median, {median}"))
    return remarks


def is_missing(case: Cases, column: str) -> bool:
    """Return whether one case has no value in a nominal, numeric or date column."""
    return bool(case.lacks(column)[0])


def number_in(case: Cases, column: str) -> float:
    """Return one case's value in a numeric column; NaN if it is missing."""
    return float(case.exact[0, case.features.numeric.index(column)])


def tightest_bounds(tests: Iterable[Condition]) -> list[Condition]:
    """Return the highest lower bound and the lowest upper bound among tests of one column, where it has them."""
    bounds = [test for test in tests if test.relation in COMPARISONS]
    lower = [test for test in bounds if test.relation in (">", ">=")]
    upper = [test for test in bounds if test.relation in ("<", "<=")]
    lower.sort(key=lambda test: (-test.threshold, test.relation == ">="))
    upper.sort(key=lambda test: (test.threshold, test.relation == "<="))
    return lower[:1] + upper[:1]


def rounded_bound(case: Cases, bound: Condition) -> Condition:
    """Return a bound with its threshold rounded. If the case satisfies the bound, it satisfies the result too."""
    threshold = bound.threshold
    if not threshold or not abs(threshold) < 2**53:
        return bound
    step = _rounding_step(case.features, bound)

    def in_steps(unit: Decimal, direction: str) -> float:
        return float((Decimal(repr(threshold)) / unit).to_integral_value(direction) * unit) + 0.0

    shorter = in_steps(step, ROUND_HALF_EVEN)
    value, satisfies = number_in(case, bound.column), COMPARISONS[bound.relation]
    if satisfies(value, threshold) and not satisfies(value, shorter):
        # The case is close to the threshold, so a number gets one more digit. It is rounded away from the case.
        finer = step if bound.column in case.features.in_seconds else step / 10
        shorter = in_steps(finer, ROUND_FLOOR if bound.relation in (">", ">=") else ROUND_CEILING)
    return Condition(bound.column, bound.relation, shorter)


def _rounding_step(features: Features, bound: Condition) -> Decimal:
    """Return the unit to round a threshold to.

    It keeps the whole part and three significant digits, and shows differences of a hundredth of the column's range.
    """
    span = features.ranges[features.numeric.index(bound.column)] or math.inf
    if bound.column in features.durations:
        span = min(span, abs(bound.threshold))
    if bound.column in features.dates or (bound.column in features.durations and span >= 100):
        return Decimal(next((step for step in (DAY, HOUR, MINUTE) if 100 * step <= span), 1))
    magnitude = math.floor(math.log10(min(abs(bound.threshold), span)))
    return Decimal(1).scaleb(min(magnitude - SIGNIFICANT_DIGITS + 1, 0))


def _words_line(column: str, tests: Sequence[Condition]) -> Line:
    clauses = []
    for relation in ("has", "lacks"):
        if words := list(dict.fromkeys(str(test.value) for test in tests if test.relation == relation)):
            clauses.append(f"{relation} {listed(words)}")
    return Line(f"{column} {' and '.join(clauses)}".rstrip(), list(tests))


def _values_remark(tests: Sequence[Condition]) -> str:
    """Return what the tests of a nominal column add to its value."""
    if any(test.relation == "=" for test in tests):
        return ""
    if groups := [test.values for test in tests if test.relation == "in"]:
        allowed = [value for value in groups[0] if all(value in group for group in groups)]
        return f"one of {listed(allowed)}" if len(allowed) > 1 else ""
    excluded = [value for test in tests if test.relation in ("!=", "not in") for value in test.values]
    return f"not {listed(list(dict.fromkeys(excluded)))}" if excluded else ""


def _required_value(test: Condition) -> str:
    if test.relation in ("is missing", "is known"):
        return "no value" if test.relation == "is missing" else "a value"
    if test.relation in ("!=", "not in"):
        return "another value"
    if test.relation == "lacks":
        return f"no {test.value}"
    return test.values[0] if len(test.values) == 1 else f"one of {listed(test.values)}"
