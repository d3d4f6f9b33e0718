"""What a search will cost, in steps of about a nanosecond. Nothing here needs a kernel."""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Ints

SECOND = 1e9
MOST_MEGABYTES = 1000


class SearchCost(NamedTuple):
    """The cost of a model, known before it is trained."""

    seconds: float
    """To answer one typical case on one core."""
    megabytes: float
    problem: str | None = None
    """Why training would refuse, and what to do; None if it would not."""


def worst_work(count: int, words: int) -> float:
    """Return the work of the exact search where its bounds discard nothing."""
    return float(count) ** 3 * (words + 1) / 2 + 1


def exact_ceiling(sizes: Ints, words: int, *, weighted: bool) -> SearchCost:
    """Return the most that the exact search can cost on classes of these sizes. Memory is for two threads."""
    count = int(sizes.sum())
    memory = (56 * words + 600) * count
    if weighted:
        memory += 8 * 64 * words * len(sizes)
    return SearchCost(worst_work(count, words) / SECOND, memory / 1e6)


def fadana_cost(sizes: Ints, words: int, bp: int, *, weighted: bool) -> SearchCost:
    """FADANA* looks every triplet up in its table, whatever the case, and computes a share of them."""
    pairs = float(np.square(sizes, dtype=np.float64).sum())
    table = 4 * pairs * (2 + min(bp, pairs) * (len(sizes) if weighted else 1))
    work = int(sizes.sum()) * pairs * (6 + words * (6 if weighted else 1))
    return SearchCost(work / SECOND, table / 1e6 + exact_ceiling(sizes, words, weighted=weighted).megabytes)


def duration(seconds: float) -> str:
    """Return a rough time, to two figures.

    >>> duration(0.0314), duration(9000)
    ('31 ms', '2.5 hours')
    """
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{_two_figures(seconds / size)} {unit}"
    return f"{_two_figures(seconds)} s" if seconds >= 1 else f"{_two_figures(seconds * 1000)} ms"


def _two_figures(number: float) -> str:
    return f"{float(f'{number:.2g}'):,g}"
