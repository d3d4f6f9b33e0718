"""The lines of an explanation: one for each column, with the case's own value and rounded thresholds.

Each line comes with the statements that it makes, for `Explanation.statements`.
"""

import math
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any, NamedTuple

from .encoding.cases import Cases
from .encoding.features import ABSENT, Feature
from .explanation import COMPARISONS, Explanation, Relation, Statement
from .tables.values import spell

SIGNIFICANT_DIGITS = 3
MOST_LISTED = 6
_FEATURE_RELATIONS: dict[str, Relation] = {"=": "=", ">=": ">=", "is missing": "is missing", "has": "has"}
_IN_WORDS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least"}


class Line(NamedTuple):
    """A line of an explanation, and what it says of the case."""

    text: str
    statements: Sequence[Statement] = ()

    def followed_by(self, text: str) -> "Line":
        """Return the line with more text, which must claim nothing further of the case."""
        return Line(self.text + text, self.statements)


def explanation(summary: str, lines: Iterable[Line], facts: dict[str, Any]) -> Explanation:
    """Return an explanation with the text and the statements of `lines`."""
    lines = list(lines)
    statements = [statement for line in lines for statement in line.statements]
    return Explanation(summary, [line.text for line in lines], facts, statements)


def feature_statement(feature: Feature, *, holds: bool = True) -> Statement:
    """Return the statement that a case has a binary feature, or that it does not."""
    relation = _FEATURE_RELATIONS[feature.relation]
    statement = Statement(feature.column, relation, float(feature.value) if relation == ">=" else feature.value)
    return statement if holds else statement.negated()


def column_lines(case: Cases, tests: Iterable[Statement]) -> list[Line]:
    """Return a `column_line` for each column that the tests name, in the order of each column's first test."""
    return [column_line(case, column, own) for column, own in by_column(tests).items()]


def by_column(tests: Iterable[Statement]) -> dict[str, list[Statement]]:
    """Group tests by their column, in the order of each column's first test."""
    groups: dict[str, list[Statement]] = {}
    for test in tests:
        groups.setdefault(test.column, []).append(test)
    return groups


def column_line(case: Cases, column: str, tests: Sequence[Statement] = ()) -> Line:
    """Return one case's value in a column, with the `tests` of that column, which the case must pass, merged.

    For example `age = 41 (> 30 and <= 45)`, `sky = rain (not sunny)`, `text has lamp and lacks off`. Where the cell
    is missing, the line is `age is missing`, whatever the tests.
    """
    features = case.features
    if column not in features.nominal and column not in features.numeric:
        return _words_line(column, tests)
    if is_missing(case, column):
        return Line(f"{column} is missing", [Statement(column, "is missing")])
    cell = case.record(0)[column]
    if column in features.numeric:
        bounds = [rounded(case, bound) for bound in tightest(tests)]
        remark = " and ".join(f"{bound.relation} {spell(bound.value)}" for bound in bounds)
        statements = [Statement(column, "=", number_in(case, column)), *bounds]
    else:
        remark, statements = _values_remark(tests), [Statement(column, "=", cell), *tests]
    return Line(f"{column} = {cell} ({remark})" if remark else f"{column} = {cell}", statements)


def failed_line(case: Cases, failed: Sequence[Statement], needer: str) -> Line:
    """Return the line for some tests of one column that a case fails: `age = 41, but the rule needs at most 30`."""
    column, features = failed[0].column, case.features
    if column not in features.nominal and column not in features.numeric:
        line = _words_line(column, [test.negated() for test in failed])
        return line.followed_by(f", but {needer} needs the opposite")
    needs = [_needed(test) for test in failed if test.relation not in COMPARISONS]
    for bound in tightest(failed):
        needs.append(f"{_IN_WORDS[bound.relation]} {spell(rounded(case, bound.negated()).value)}")
    return column_line(case, column).followed_by(f", but {needer} needs {' and '.join(needs)}")


def is_missing(case: Cases, column: str) -> bool:
    """Return whether one case has no value in a nominal or numeric column."""
    if column in case.features.numeric:
        return math.isnan(number_in(case, column))
    return bool(case.codes[0, case.features.nominal.index(column)] == ABSENT)


def number_in(case: Cases, column: str) -> float:
    """Return one case's value in a numeric column; NaN if it is missing."""
    return float(case.numbers[0, case.features.numeric.index(column)])


def tightest(tests: Iterable[Statement]) -> list[Statement]:
    """Return the highest lower bound and the lowest upper bound among tests of one column, where it has them."""
    bounds = [test for test in tests if test.relation in COMPARISONS]
    lower = [test for test in bounds if test.relation in (">", ">=")]
    upper = [test for test in bounds if test.relation in ("<", "<=")]
    lower.sort(key=lambda test: (-test.threshold, test.relation == ">="))
    upper.sort(key=lambda test: (test.threshold, test.relation == "<="))
    return lower[:1] + upper[:1]


def rounded(case: Cases, bound: Statement) -> Statement:
    """Return a bound that one case satisfies, with a threshold of few digits that the case still satisfies.

    It keeps the whole part, three significant digits, and enough more to show a hundredth of the column's range.
    """
    threshold = bound.threshold
    if threshold.is_integer() or not math.isfinite(threshold):
        return bound
    span = case.features.ranges[case.features.numeric.index(bound.column)]
    magnitude = math.floor(math.log10(min(abs(threshold), span or math.inf)))
    step = Decimal(1).scaleb(min(magnitude - SIGNIFICANT_DIGITS + 1, 0))
    exact, digits = Decimal(repr(threshold)), Context(prec=1000)
    shorter = float(exact.quantize(step, context=digits))
    value = number_in(case, bound.column)
    if not math.isnan(value) and not COMPARISONS[bound.relation](value, shorter):
        outward = ROUND_FLOOR if bound.relation in (">", ">=") else ROUND_CEILING
        shorter = float(exact.quantize(step, outward, digits))
    return bound._replace(value=shorter)


def listed(values: Sequence[str]) -> str:
    """Join the first few values with commas, and count the rest."""
    shown = ", ".join(values[:MOST_LISTED])
    return f"{shown} and {len(values) - MOST_LISTED:,} more" if len(values) > MOST_LISTED else shown


def _words_line(column: str, tests: Sequence[Statement]) -> Line:
    clauses = []
    for relation in ("has", "lacks"):
        if words := list(dict.fromkeys(str(test.value) for test in tests if test.relation == relation)):
            clauses.append(f"{relation} {listed(words)}")
    return Line(f"{column} {' and '.join(clauses)}".rstrip(), list(tests))


def _values_remark(tests: Sequence[Statement]) -> str:
    """Return what the tests of a nominal column add to its value."""
    if any(test.relation == "=" for test in tests):
        return ""
    if groups := [test.values for test in tests if test.relation == "in"]:
        allowed = [value for value in groups[0] if all(value in group for group in groups)]
        return f"one of {listed(allowed)}" if len(allowed) > 1 else ""
    excluded = [value for test in tests if test.relation in ("!=", "not in") for value in test.values]
    return f"not {listed(list(dict.fromkeys(excluded)))}" if excluded else ""


def _needed(test: Statement) -> str:
    if test.relation in ("is missing", "is known"):
        return "no value" if test.relation == "is missing" else "a value"
    if test.relation in ("!=", "not in"):
        return "another value"
    return test.values[0] if len(test.values) == 1 else f"one of {listed(test.values)}"
