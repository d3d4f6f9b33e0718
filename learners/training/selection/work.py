"""What a learner would cost, counted in work and not in seconds, so that every machine decides alike."""

from collections.abc import Iterable

from ...analogy.apc import Apc
from ...encoding.dataset import Dataset
from ..registry import LEARNERS

FIRST_CELLS = 3_000_000
"""How many cells the candidates together may train on in the first round of `auto`."""
FEWEST_SHARES = 12
ROUND_COMPARISONS = 10**10
"""How many cells a search for neighbours may have to compare in one trial."""
ROW_OVERHEAD = 40
"""However narrow a row is, it counts as this many cells."""
SEARCHERS = ("ib1", "ib1-ig", "bin-cat")
MOST_SEARCHED = 2 * 10**10
MOST_ANALOGY_SECONDS = 60
MOST_ANALOGY_TEXTS = 300
"""Texts have no features until they are analysed, so the analogy learners cannot count their work on them yet."""


def width(data: Dataset) -> int:
    """How many cells a row has. A token is a cell, and so is every second letter of a text, for its n-grams."""
    features = data.features
    cells = len(features.nominal) + len(features.numeric)
    if features.sets or features.texts:
        letters = sum(len(text) for column in data.cases.texts for text in column)
        cells += (len(data.cases.tokens.indices) + letters // 2) // len(data)
    return max(cells, 1)


def first_allowance(data: Dataset, candidates: int) -> int:
    """How many rows each candidate may train on in the first round: fewer where each is more work."""
    classes = len(data.features.classes)
    a_row = max(width(data), ROW_OVERHEAD) * -(-classes // 32)  # Prototypes are trained a block of classes at a time.
    return max(FIRST_CELLS // max(candidates, FEWEST_SHARES) // a_row, 500, 5 * classes)


def most_tested(data: Dataset, allowance: int, learners: Iterable[str]) -> int:
    """How many rows a trial may answer. A search for neighbours costs these times the rows that it trained on."""
    if set(learners).isdisjoint(SEARCHERS):
        return allowance // 3
    return min(allowance // 3, ROUND_COMPARISONS // (min(allowance, len(data)) * width(data)) + 1)


def analogy_seconds(learner: str, data: Dataset, cases: int) -> float:
    """The analogy learners' own count of their work, in nominal seconds; 0 for the others."""
    kind = LEARNERS[learner]
    return kind.estimate(data).seconds * cases if issubclass(kind, Apc) else 0


def too_slow(learner: str, data: Dataset, cases: int) -> str | None:
    """Why `compare` leaves a learner out unless it is asked for, if it does."""
    if learner in SEARCHERS and len(data) * cases > MOST_SEARCHED:
        reason = f"it would search {len(data):,} instances for each of {cases:,} rows"
    elif issubclass(LEARNERS[learner], Apc) and data.features.texts and len(data) > MOST_ANALOGY_TEXTS:
        reason = f"its search is slow on more than {MOST_ANALOGY_TEXTS} texts"
    elif (seconds := analogy_seconds(learner, data, cases)) > MOST_ANALOGY_SECONDS:
        reason = f"its search would take about {seconds / 60:,.0f} min for {cases:,} rows"
    else:
        return None
    return f"{reason}. Name it with --learner to try it anyway."
