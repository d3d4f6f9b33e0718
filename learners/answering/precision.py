"""The least confidence at which answers keep a promised precision."""

import math
from typing import NamedTuple

import numpy as np

from ..support.arrays import Flags, Floats
from ..support.errors import InputError, counted
from .metrics import wilson_lower

Z = 1.2816 * math.sqrt(2)
"""Nine times in ten, as many new rows reach the bound: they vary as much as the measured rows do, hence the √2.

For the true precision, that is a one-sided confidence of 96.5%.
"""


class Cut(NamedTuple):
    """Answering from the confidence `threshold` upwards answers so many of the measured rows."""

    threshold: float
    answered: int


def promised_cut(confidence: Floats, right: Flags, precision: float, source: str, design_effect: float = 1.0) -> Cut:
    """Return the lowest cut at which a lower confidence bound on the precision still reaches `precision`.

    The measured precision alone would miss on new rows half of the time. Raises `InputError` if there is no such
    cut, saying how many rows would be needed; `source` names the rows in that message. Where the rows come in groups,
    it takes `design_effect` of them to be worth one.
    """
    z = Z * math.sqrt(design_effect)
    order = np.argsort(-confidence)
    levels = confidence[order]
    last_of_level = np.flatnonzero(np.diff(levels, append=-np.inf))
    answered, hits = last_of_level + 1.0, np.cumsum(right[order], dtype=np.float64)[last_of_level]
    safe = last_of_level[wilson_lower(hits, answered, z) >= precision]
    if not len(safe):
        raise InputError(_shortfall(hits, answered, precision, source, z))
    last = int(safe[-1])
    if last + 1 == len(levels):
        return Cut(0.0, len(levels))
    return Cut(float(levels[last] + levels[last + 1]) / 2, last + 1)


def _shortfall(hits: Floats, answered: Floats, precision: float, source: str, z: float) -> str:
    """Say why no cut is safe. Where some cut reaches the precision as measured, more rows would prove it."""
    rows, promise = int(answered[-1]) if len(answered) else 0, f"a precision of {100 * precision:g}%"
    fewest = _rows_to_prove(1.0, precision, z)
    measured = hits / answered
    # A run of right answers at the very top is luck unless it is long, so it is no ground for hope.
    hopeful = (measured > precision) & (answered >= min(fewest, rows) / 2)
    if hopeful.any():
        shares = zip(measured[hopeful].tolist(), (answered[hopeful] / rows).tolist(), strict=True)
        needed = min(_rows_to_prove(share, precision, z) / coverage for share, coverage in shares)
        return (
            f"{counted(rows, 'row')} of {source} are too few to promise {promise}. About {_round(needed)} are needed."
        )
    if rows < fewest:
        return (
            f"{counted(rows, 'row')} of {source} are too few to promise {promise}. "
            f"About {math.ceil(fewest):,} are needed even if every answer is right."
        )
    reachable = math.floor(100 * wilson_lower(hits, answered, z).max())
    return (
        f"The model is not right often enough to promise {promise}, even where it is surest. "
        f"{counted(rows, 'row')} of {source} support at most {max(reachable, 0)}%. Ask for less, or improve the model."
    )


def _rows_to_prove(measured: float, precision: float, z: float) -> float:
    """Return the rows at which Wilson's lower bound for the share `measured` is `precision`."""
    return z * z * precision * (1 - precision) / (measured - precision) ** 2


def _round(rows: float) -> str:
    """Round up to two significant digits."""
    step = 10 ** max(len(str(math.ceil(rows))) - 2, 0)
    return f"{math.ceil(rows / step) * step:,}"
