"""An explanation that adds up: a base, and a signed contribution for each column or pair."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..encoding.cases import Cases
from ..explanation import Explanation, Statement
from ..phrasing import Line, column_line, explanation
from ..support.arrays import Floats
from ..support.errors import counted

MOST_LINES = 8
PAIR = " × "


class Contribution(NamedTuple):
    """What one or two columns add to the score of each class."""

    columns: tuple[str, ...]
    amounts: Floats
    tests: Sequence[Statement] = ()
    """The range that the case falls in."""


def explained(
    case: Cases, winner: int, base: Floats, contributions: Iterable[Contribution], scores: Floats
) -> Explanation:
    """Return the reason for one class's score, with a line for each of the largest contributions."""
    source = case.features.source
    amounts: dict[tuple[str, ...], float] = {}
    tests: dict[tuple[str, ...], dict[str, list[Statement]]] = {}
    for columns, of_class, own in contributions:
        key = tuple(sorted(set(map(source, columns))))  # A date's weekday and month count with the date.
        amounts[key] = amounts.get(key, 0.0) + float(of_class[winner])
        for column in dict.fromkeys([*key, *columns]):
            tests.setdefault(key, {}).setdefault(column, []).extend(test for test in own if test.column == column)
    ranked = sorted(amounts, key=lambda key: (-abs(amounts[key]), key))
    lines = [_line(case, amounts[key], tests[key]) for key in ranked[:MOST_LINES]]
    if rest := ranked[MOST_LINES:]:
        lines.append(Line(f"{signed(sum(amounts[key] for key in rest))}  {counted(len(rest), 'smaller term')}"))
    lines.append(Line(f"{signed(base[winner])}  base"))
    facts = {
        "base": float(base[winner]),
        "contributions": {PAIR.join(key): amounts[key] for key in ranked},
        "score": float(scores[winner]),
    }
    return explanation(_summary(case.features.classes, winner, scores), lines, facts)


def signed(amount: float) -> str:
    """Return an amount of log odds with its sign and two decimals."""
    return f"{amount:+z.2f}"


def _summary(classes: list[str], winner: int, scores: Floats) -> str:
    summary = f"{classes[winner]} scores {signed(scores[winner])}"
    if len(classes) > 1:
        rival = int(np.where(np.arange(len(classes)) == winner, -np.inf, scores).argmax())
        summary += f", against {signed(scores[rival])} for {classes[rival]}"
    return f"{summary}. Its score is the sum of:"


def _line(case: Cases, amount: float, tests: dict[str, list[Statement]]) -> Line:
    parts = [column_line(case, column, own) for column, own in tests.items()]
    statements = [statement for part in parts for statement in part.statements]
    return Line(f"{signed(amount)}  {' with '.join(part.text for part in parts)}", statements)
