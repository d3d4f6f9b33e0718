"""The cuts that a user fixes for a column with the option `bins`."""

import math
from itertools import pairwise

from ..support.errors import UsageError
from ..support.options import option
from ..tables.dates import seconds_of
from ..tables.durations import duration_seconds
from ..tables.typed import CellError, read_date, read_time
from ..tables.values import number
from .column import Column

MAX_CUTS = 254


def fixed_cuts(name: str, column: Column) -> list[float]:
    """Return the cuts that a column's option gives, with dates, times and durations in seconds. Each begins a range.

    Raises `UsageError` unless they are values of the column's kind, in ascending order.

    >>> fixed_cuts("age", Column({"bins": "18, 25,40"}, kind="numeric"))
    [18.0, 25.0, 40.0]
    """
    texts = [text.strip() for text in column.options["bins"].split(",")]
    cuts = [_value_of(text, column) for text in texts]
    needs = f"{option('bins')} for {name!r} needs"
    for text, cut in zip(texts, cuts, strict=True):
        if not math.isfinite(cut):
            kinds = "durations" if column.durations else "numbers" if column.kind == "numeric" else f"{column.kind}s"
            raise UsageError(f"{needs} {kinds} with commas between them, as in {name}=A,B. It has {text!r}.")
    if any(low >= high for low, high in pairwise(cuts)):
        raise UsageError(f"{needs} each cut to be above the one before. A comma always separates two cuts.")
    if len(cuts) > MAX_CUTS:
        raise UsageError(f"{needs} at most {MAX_CUTS} cuts, not {len(cuts):,}.")
    return cuts


def _value_of(text: str, column: Column) -> float:
    """Return NaN for a text that is no value of the column's kind."""
    if column.durations and (seconds := duration_seconds(text, column.durations)) is not None:
        return seconds
    if column.kind not in ("date", "time"):
        value = number(text)
        return math.nan if value is None else value
    try:
        cell = read_date(text, column.date_order) if column.kind == "date" else read_time(text)
    except CellError:
        return math.nan
    return float(seconds_of([cell], column.kind)[0])
