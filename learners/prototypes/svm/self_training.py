"""Learning from unlabelled texts: the model labels those that it is surest of, and is trained on them too."""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints
from .solver import Problem, Support
from .vectors import Vectors

SHARES = (0.3, 0.5, 0.7, 0.9)
"""How much of the unlabelled rows each round may take."""
MOST_WITHHELD = 200
"""A tenth of the unlabelled rows, up to this many, are never taken. They show how much surer the model became."""
GUESS_COST = 0.4
"""The price of an error on a guessed label, as a share of that on a given one."""


class SelfTrained(NamedTuple):
    problem: Problem
    """The labelled rows, and after them the unlabelled ones with their guessed classes."""
    supports: dict[int, Support]
    widening: float
    """How many times as far the best class leads as it did before, on rows that were not trained on."""


def self_trained(
    labelled: Problem, supports: dict[int, Support], unlabelled: Vectors, class_counts: Ints
) -> SelfTrained:
    """Solve a problem again with some `unlabelled` rows, which are in random order, starting from `supports`.

    Each class takes at most its share of the instances, or else the classes that start well would swallow the others.
    """
    first, count = len(labelled.y), len(unlabelled)
    vectors, rows = Vectors.stacked([labelled.vectors, unlabelled]), np.arange(first, first + count)
    withheld = min(count // 10, MOST_WITHHELD)
    costs = np.append(labelled.costs, np.full(count, GUESS_COST * np.median(labelled.costs)))
    guesses = np.full(count, -1)
    problem = Problem(vectors, labelled.width, np.append(labelled.y, guesses), costs, labelled.order)
    scores = problem.scores(supports, rows)
    leads_before = _leads(scores[:withheld]).sum()
    for share in SHARES:
        guesses, quotas = scores.argmax(axis=1), np.ceil(share * count * class_counts / class_counts.sum())
        chosen = rows[withheld:][_surest(guesses[withheld:], _leads(scores[withheld:]), quotas)]
        y = np.append(labelled.y, guesses)
        problem = Problem(vectors, labelled.width, y, costs, np.append(labelled.order, chosen))
        supports = problem.solve({c: own.take((own.duals > 0) == (y[own.rows] == c)) for c, own in supports.items()})
        scores = problem.scores(supports, rows)
    widening = float(_leads(scores[:withheld]).sum() / leads_before) if leads_before else 1.0
    return SelfTrained(problem, supports, max(widening, 1.0))


def _leads(scores: Floats) -> Floats:
    """Return how far each row's best score is above its second."""
    best = np.sort(scores, axis=1)[:, -2:]
    leads: Floats = best[:, -1] - best[:, 0]
    return leads


def _surest(guesses: Ints, leads: Floats, quotas: Floats) -> Ints:
    """Return, for each class, up to its quota of the rows that were guessed to be in it."""
    order = np.lexsort((-leads, guesses))
    ranks = np.arange(len(order)) - guesses[order].searchsorted(guesses[order])
    return order[ranks < quotas[guesses[order]]]
