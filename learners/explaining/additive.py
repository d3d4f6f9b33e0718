"""The explanation of a score that is a sum: a base, plus a contribution for each column, pair of columns or word.

`scorecard`, `boosted-trees` and `svm-pro` each work out their own amounts. This module names, ranks and phrases them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..conditions import COMPARISONS, Condition
from ..encoding.cases import Cases
from ..encoding.features import Features
from ..explanation import Explanation
from ..phrasing import Line, bounds_in_words, column_line, explanation, is_missing

MOST_LINES = 8
PAIR = " × "
"""What joins the names of two columns, wherever a pair is named."""


class Contribution(NamedTuple):
    """One part of a class's score."""

    name: str
    """Its key in the explanation's `contributions`."""
    amount: float
    line: Line | None
    """What it says of the case. Without a line, it is counted under "everything else"."""
    reason: str = ""
    """The same in words for a letter, where they differ from the line's. Only a positive amount is a reason."""


class ColumnEffect(NamedTuple):
    """What one part of a model, which reads one column or a pair, adds to a class's score."""

    columns: tuple[str, ...]
    amount: float
    conditions: Sequence[Condition] = ()
    """The ranges that the case falls in, where the model has ranges. They are not rounded, so as to match its card."""


def column_contributions(case: Cases, effects: Iterable[ColumnEffect]) -> list[Contribution]:
    """Add up the effects into one contribution for each of the user's columns, and one for each pair of them.

    A derived column, such as a date's weekday, counts with the column that it is derived from. Only those that are
    large enough to be shown get a line, since phrasing takes most of an explanation's time.
    """
    groups: dict[tuple[str, ...], list[ColumnEffect]] = {}
    amounts: dict[tuple[str, ...], float] = {}
    for effect in effects:
        columns = tuple(sorted(set(map(case.features.source, effect.columns))))
        groups.setdefault(columns, []).append(effect)
        amounts[columns] = amounts.get(columns, 0) + effect.amount
    largest = sorted(amounts, key=lambda columns: -abs(amounts[columns]))[:MOST_LINES]
    contributions = []
    for columns, amount in amounts.items():
        line = _line(case, columns, groups[columns]) if columns in largest else None
        reason = " and ".join([_value_in_words(case, column) for column in columns]) if amount > 0 else ""
        contributions.append(Contribution(PAIR.join(columns), amount, line, reason))
    return contributions


def additive_explanation(
    summary: str, *, base: float, contributions: Sequence[Contribution], score: float
) -> Explanation:
    """Return a line for each of the largest contributions, and a last line that completes the sum.

    The facts have every contribution, the largest first. With `base`, they must add up to `score`.
    """
    shown = shown_contributions(contributions)
    lines = [line.followed_by(f" ({signed(amount)})") for line, amount in shown]
    totals = [f"base {signed(base)}"]
    if len(shown) < len(contributions):
        rest = score - base - sum(amount for _, amount in shown)
        totals.append(f"everything else {signed(rest)}")
    totals.append(f"score {signed(score)}")
    amounts = {each.name: each.amount for each in _largest_first(contributions)}
    facts = {"base": base, "contributions": amounts, "score": score}
    return replace(explanation(summary, [*lines, Line(", ".join(totals))], facts), reasons=reasons_for(contributions))


def reasons_for(contributions: Sequence[Contribution]) -> list[str]:
    """Return the words for each contribution that raises the score, the largest first."""
    raising = [each for each in _largest_first(contributions) if each.amount > 0]
    phrases = [each.reason or (each.line.text if each.line else "") for each in raising]
    return [phrase for phrase in phrases if phrase]


def shown_contributions(contributions: Sequence[Contribution]) -> list[tuple[Line, float]]:
    """Return the line and the amount of each contribution that an explanation prints, the largest first."""
    return [(each.line, each.amount) for each in _largest_first(contributions) if each.line is not None][:MOST_LINES]


def signed(amount: float) -> str:
    """Return an amount with its sign and two decimals."""
    return f"{amount:+z.2f}"


def in_words(condition: Condition, features: Features) -> str:
    """Return a test of a number or of a token as a letter would say it: `age is at least 30 and below 45`."""
    if condition.relation == "=":
        return f"{condition.column} is {features.spell(condition.column, condition.threshold)}"
    if condition.relation in (*COMPARISONS, "between"):
        return f"{condition.column} is {bounds_in_words(features, condition.bounds)}"
    return condition.phrase


def _value_in_words(case: Cases, column: str) -> str:
    features = case.features
    if column in features.texts or column in features.sets:
        return f"the content of {column}"
    value = "missing" if is_missing(case, column) else features.spell_cell(column, case.record(0)[column])
    return f"{column} is {value}"


def _largest_first(contributions: Sequence[Contribution]) -> list[Contribution]:
    return sorted(contributions, key=lambda each: -abs(each.amount))


def _line(case: Cases, sources: tuple[str, ...], effects: list[ColumnEffect]) -> Line:
    """Return the case's value and range in each of the columns `sources`, and in the derived ones that count."""
    conditions: dict[str, list[Condition]] = {column: [] for column in sources}
    for effect in effects:
        for column in effect.columns:
            conditions.setdefault(column, []).extend(each for each in effect.conditions if each.column == column)
    parts = [column_line(case, column, own, exact=True) for column, own in conditions.items()]
    if len(parts) == 1:
        return parts[0]
    return Line(" and ".join(part.text for part in parts), [each for part in parts for each in part.statements])
