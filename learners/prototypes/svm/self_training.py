"""Learning from unlabelled texts: the model labels those that it is surest of, and is trained on them too."""

import numpy as np

from ...support.arrays import Floats, Ints
from .solver import Problem, Support
from .vectors import Vectors

SHARES = (0.3, 0.5, 0.7, 0.9)
"""How much of the unlabelled rows each round may take."""
GUESS_COST = 0.4
"""The price of an error on a guessed label, as a share of that on a given one."""


def self_trained(
    labelled: Problem, supports: dict[int, Support], unlabelled: Vectors, class_counts: Ints
) -> tuple[Problem, dict[int, Support]]:
    """Return the problem with the `unlabelled` rows after its own, and its solution, starting from `supports`.

    Each class takes at most its share of the instances, or else the classes that start well would swallow the others.
    """
    first, count = len(labelled.y), len(unlabelled)
    vectors, rows = Vectors.stacked([labelled.vectors, unlabelled]), np.arange(first, first + count)
    costs = np.append(labelled.costs, np.full(count, GUESS_COST * np.median(labelled.costs)))
    guesses = np.full(count, -1)
    problem = Problem(vectors, labelled.width, np.append(labelled.y, guesses), costs, labelled.order)
    for share in SHARES:
        scores = problem.scores(supports, rows)
        guesses = scores.argmax(axis=1)
        chosen = _surest(guesses, _leads(scores), np.ceil(share * count * class_counts / class_counts.sum()))
        y = np.append(labelled.y, guesses)
        problem = Problem(vectors, labelled.width, y, costs, np.append(labelled.order, rows[chosen]))
        supports = problem.solve({c: own.take((own.duals > 0) == (y[own.rows] == c)) for c, own in supports.items()})
    return problem, supports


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
