"""An explanation that adds up: a base, and a signed contribution for each column or pair."""

from collections.abc import Iterable

from ..encoding.cases import Cases
from ..explanation import Explanation, Statement
from ..phrasing import Line, column_line, explanation
from ..support.errors import counted
from .additive import Contribution

MOST_LINES = 8
PAIR = " × "


def explained(
    case: Cases, winner: int, base: float, terms: Iterable[tuple[Contribution, float]], scores: list[float]
) -> Explanation:
    """Return the reason for one class's score, from each contribution with its amount for that class."""
    source = case.features.source
    amounts: dict[tuple[str, ...], float] = {}
    members: dict[tuple[str, ...], list[Contribution]] = {}
    for contribution, amount in terms:
        key = tuple(sorted(set(map(source, contribution.columns))))  # A date's weekday and month count with the date.
        amounts[key] = amounts.get(key, 0.0) + amount
        members.setdefault(key, []).append(contribution)
    ranked = sorted(amounts, key=lambda key: -abs(amounts[key]))
    lines = [_line(case, key, amounts[key], members[key]) for key in ranked[:MOST_LINES]]
    if rest := ranked[MOST_LINES:]:
        lines.append(Line(f"{signed(sum(amounts[key] for key in rest))}  {counted(len(rest), 'smaller term')}"))
    lines.append(Line(f"{signed(base)}  base"))
    facts = {
        "base": base,
        "contributions": {PAIR.join(key): amounts[key] for key in ranked},
        "score": scores[winner],
    }
    return explanation(_summary(case.features.classes, winner, scores), lines, facts)


def signed(amount: float) -> str:
    """Return an amount of log odds with its sign and two decimals."""
    return f"{amount:+z.2f}"


def _summary(classes: list[str], winner: int, scores: list[float]) -> str:
    summary = f"{classes[winner]} scores {signed(scores[winner])}"
    if len(classes) > 1:
        rival = max((each for each in range(len(classes)) if each != winner), key=scores.__getitem__)
        summary += f", against {signed(scores[rival])} for {classes[rival]}"
    return f"{summary}. Its score is the sum of:"


def _line(case: Cases, sources: tuple[str, ...], amount: float, members: list[Contribution]) -> Line:
    tests: dict[str, list[Statement]] = {column: [] for column in sources}
    for columns, _, own in members:
        for column in columns:
            tests.setdefault(column, []).extend(test for test in own if test.column == column)
    parts = [column_line(case, column, own) for column, own in tests.items()]
    statements = [statement for part in parts for statement in part.statements]
    return Line(f"{signed(amount)}  {' with '.join(part.text for part in parts)}", statements)
