"""Whether one learner's lead over another, on the same rows, is more than chance."""

from collections.abc import Sequence

import numpy as np

from ...support.arrays import Flags


def sign_test(these: Flags, those: Flags) -> float:
    """McNemar's exact test, two-sided. Only the rows that just one of the two gets right are evidence."""
    wins, losses = int((these & ~those).sum()), int((those & ~these).sum())
    steps = np.arange(min(wins, losses))
    log_binomials = np.cumsum([0, *np.log((wins + losses - steps) / (steps + 1))])
    return min(2 * float(np.exp(log_binomials - (wins + losses) * np.log(2)).sum()), 1.0)


def holm(chances: Sequence[float]) -> list[float]:
    """Holm's correction of several p-values: among many learners, some would differ by luck alone."""
    order = np.argsort(chances, kind="stable")
    raised = np.maximum.accumulate(np.array(chances)[order] * np.arange(len(chances), 0, -1))
    return [min(float(p), 1.0) for p in raised[np.argsort(order)]]
