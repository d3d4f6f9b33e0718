"""The confidence threshold that keeps a promised precision.

Trying every threshold and keeping the lowest that passes would find one that passed by luck. So a coarse grid is tested
in a fixed order, from the surest answers down, and the search stops at the first threshold that fails. The chance of
any false pass is then that of a single test (Angelopoulos et al., "Learn then Test", 2021).
"""

import math
from typing import NamedTuple

import numpy as np

from ..support.arrays import Flags, Floats, Ints
from ..support.errors import InputError, counted
from .metrics import wilson_lower

PROMISE_Z = 1.96
"""The z-score of each test, which bounds the true precision with a one-sided confidence of 97.5%.

A new sample of the same size varies as much as the measured one, so it reaches the bound with a z-score that is √2
times smaller: a little over nine times in ten.
"""
RESTART_Z = 3.72
"""A threshold that passes at this z-score may start the search itself, so that bad luck at the first is not final.

It is a chance of 0.5% shared among the whole grid, by Bonferroni's correction.
"""
STEPS = 50
"""Each threshold of the grid answers one more fiftieth of the rows."""
FIRST_SHARE, FIRST_ERRORS = 0.1, 2
"""The first threshold answers this share of the rows, and enough of them to pass despite this many errors."""


class TooFewRows(InputError):
    """More rows might prove the precision."""


class PrecisionThreshold(NamedTuple):
    """A confidence `threshold`, and how many of the measured rows are `answered` at or above it."""

    threshold: float
    answered: int


def threshold_for_precision(
    confidence: Floats,
    right: Flags,
    precision: float,
    source: str,
    design_effect: float = 1.0,
    weights: Floats | None = None,
) -> PrecisionThreshold:
    """Return the last threshold of the grid at which a lower confidence bound on the precision reaches `precision`.

    The measured precision alone would miss on new rows half of the time. Raises `InputError` if the first threshold
    fails, saying how many rows would be needed; `source` names the rows in that message. Where the rows come in
    groups or have unequal `weights`, `design_effect` of them count as one independent row.
    """
    order = np.argsort(-confidence)
    descending = confidence[order]
    last_of_each_value = np.flatnonzero(np.diff(descending, append=-np.inf))
    weights = np.ones(len(order)) if weights is None else weights[order]
    precisions = np.cumsum(weights * right[order]) / np.cumsum(weights)
    hits = precisions[last_of_each_value] * (last_of_each_value + 1)
    cuts = _Cuts(last_of_each_value + 1.0, hits, PROMISE_Z * math.sqrt(design_effect))
    answered = cuts.most_answered(precision)
    if not answered:
        raise _refusal(cuts, precision, source)
    if answered == len(descending):
        return PrecisionThreshold(0.0, answered)
    return PrecisionThreshold(float(descending[answered - 1] + descending[answered]) / 2, answered)


class _Cuts(NamedTuple):
    """Each distinct confidence as a threshold, highest first: the rows `answered` at it, and the `hits` in those."""

    answered: Floats
    hits: Floats
    z: float

    @property
    def rows(self) -> int:
        return int(self.answered[-1]) if len(self.answered) else 0

    def grid(self, precision: float) -> Ints:
        """Return the cuts to test, in order. They do not depend on which rows are right."""
        counts = np.arange(1.0, self.rows + 1)

        def rows_to_pass(errors: int) -> int:
            passes = wilson_lower(np.maximum(counts - errors, 0), counts, self.z) >= precision
            return int(passes.argmax()) + 1 if passes.any() else self.rows

        # The first cut has enough rows to pass with a few errors, unless that would take over half of the rows.
        first = max(rows_to_pass(0), min(rows_to_pass(FIRST_ERRORS), self.rows // 2), FIRST_SHARE * self.rows)
        steps = np.arange(1, STEPS + 1) * self.rows / STEPS
        return np.unique(self.answered.searchsorted([first, *steps[steps > first]]))

    def most_answered(self, precision: float) -> int:
        """Return how many rows are answered at the last cut before one fails, or 0 if none passes."""
        if not self.rows:
            return 0
        grid = self.grid(precision)
        hits, answered = self.hits[grid], self.answered[grid]
        passes = wilson_lower(hits, answered, self.z) >= precision
        if passes[-1]:  # Answering every row is no threshold that was searched for, so it is tested by itself.
            return self.rows
        beyond_doubt = np.flatnonzero(wilson_lower(hits, answered, self.z * RESTART_Z / PROMISE_Z) >= precision)
        step = int(beyond_doubt[-1]) if len(beyond_doubt) else 0
        while step < len(grid) and passes[step]:
            step += 1
        return int(answered[step - 1]) if step else 0


def _refusal(cuts: _Cuts, precision: float, source: str) -> InputError:
    """Say why no threshold is safe. Where one reaches the precision as measured, more rows would prove it."""
    rows, promise = cuts.rows, f"a precision of {100 * precision:g}%"
    too_few = f"{counted(rows, 'row')} of {source} are too few to promise {promise}."
    min_rows = _rows_to_prove(1.0, precision, cuts.z)
    if rows:
        first_cut = int(cuts.grid(precision)[0])
        answered = cuts.answered[: first_cut + 1]
        measured = cuts.hits[: first_cut + 1] / answered
        # A run of right answers at the very top is luck unless it is long, so a short one does not count.
        promising = (measured > precision) & (answered >= max(min(min_rows, rows) / 2, FIRST_SHARE * rows))
        if promising.any():
            shares = zip(measured[promising].tolist(), (answered[promising] / rows).tolist(), strict=True)
            needed = min(_rows_to_prove(share, precision, cuts.z) / coverage for share, coverage in shares)
            return TooFewRows(f"{too_few} About {_round_up(max(needed, rows + 1))} are needed.")
    if rows < min_rows:
        return TooFewRows(f"{too_few} About {math.ceil(min_rows):,} are needed even if every answer is right.")
    lower_percents = range(math.ceil(100 * precision) - 1, 0, -1)
    reachable = next((percent for percent in lower_percents if cuts.most_answered(percent / 100)), 0)
    return InputError(
        f"The model is not right often enough to promise {promise}, even where it is surest. "
        f"{counted(rows, 'row')} of {source} support at most {reachable}%. Ask for less, or improve the model."
    )


def _rows_to_prove(measured: float, precision: float, z: float) -> float:
    """Return the rows at which Wilson's lower bound for the share `measured` is `precision`."""
    return z * z * precision * (1 - precision) / (measured - precision) ** 2


def _round_up(rows: float) -> str:
    """Round up to two significant digits."""
    step = 10 ** max(len(str(math.ceil(rows))) - 2, 0)
    return f"{math.ceil(rows / step) * step:,}"
