"""A rule in words, beside one case: a line for each column that it tests."""

from ..contract import Explanation
from ..encoding.cases import Cases
from ..phrasing import Remark, by_column, column_lines, explanation, instead_of, median_remarks, needs, phrase
from .literals import CompiledTests, takes_median
from .rule import DefaultRule, Rule


def explain(rule: Rule, case: Cases, tests: CompiledTests, winner: str) -> Explanation:
    """Explain how a case meets a rule. `winner` is the class that scored best, and need not be the rule's."""
    outcomes = list(zip(rule.literals, tests.satisfied(rule.conditions, case), strict=True))
    passed = [literal.statement for literal, holds in outcomes if holds]
    failed = [literal.statement for literal, holds in outcomes if not holds]
    remarks = median_remarks(case, [literal.statement for literal in rule.literals if takes_median(literal)])
    for column, own in by_column(failed).items():
        remarks.append(Remark(column, f", but the rule needs {needs(case, own)}"))
    facts = {"rule": rule.as_dict(), "approximate": len(failed) == 1, "failed": None}
    if failed:
        facts["failed"] = " and ".join(phrase(case.features, test) for test in failed)
    lines = column_lines(case, passed + instead_of(failed), remarks)
    return explanation(_summary(rule, len(failed), winner), lines, facts)


def _summary(rule: Rule, failures: int, winner: str) -> str:
    if isinstance(rule, DefaultRule):
        return f"No rule is satisfied, and {rule.label} is the default class."
    if not failures:
        outranked = "" if winner == rule.label else f", but a rule for {winner} goes first"
        return f"It satisfies a rule for {rule.conclusion}{outranked}."
    fail = "one test fails" if failures == 1 else f"{failures:,} tests fail"
    if winner == rule.label:
        return f"No rule is satisfied. The nearest is a rule for {rule.conclusion}, in which {fail}."
    return f"It satisfies no rule for {rule.label}. In the nearest ({rule.record}), {fail}."
